//! The counters of the recap.

use std::collections::BTreeMap;
use std::sync::Arc;

#[derive(Clone, Copy, Default, serde::Serialize)]
pub struct Counters {
    pub ok: usize,
    pub changed: usize,
    pub unreachable: usize,
    pub failed: usize,
    pub skipped: usize,
    pub rescued: usize,
    pub ignored: usize,
}

pub type Stats = BTreeMap<Arc<str>, Counters>;
