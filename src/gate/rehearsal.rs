//! Work that is tried ahead of its turn, and so must leave no trace.
//!
//! Whatever has an effect, or depends on earlier work, calls [`forbid`] first. In a rehearsal that fails,
//! and the rehearsal then has no result even if something has swallowed the error.

use std::cell::Cell;
use std::sync::atomic::{AtomicU64, Ordering};

use crate::error::{Error, Result};

/// Rehearsals that run together, and so may share one line to a host.
#[derive(Clone, Copy, PartialEq, Eq)]
pub struct Group(u64);

struct Rehearsal {
    group: Group,
    is_spoilt: Cell<bool>,
}

tokio::task_local! {
    static CURRENT: Rehearsal;
}

impl Group {
    pub fn start() -> Self {
        static STARTED: AtomicU64 = AtomicU64::new(0);
        Self(STARTED.fetch_add(1, Ordering::Relaxed))
    }

    /// The result of `work`, unless it tried something forbidden.
    pub async fn rehearse<T>(self, work: impl Future<Output = T>) -> Option<T> {
        let checked = async { Some(work.await).filter(|_| !CURRENT.with(|it| it.is_spoilt.get())) };
        CURRENT.scope(Rehearsal { group: self, is_spoilt: Cell::new(false) }, checked).await
    }
}

/// The group of the rehearsal that the caller is in.
pub fn group() -> Option<Group> {
    CURRENT.try_with(|it| it.group).ok()
}

pub fn forbid() -> Result<()> {
    match CURRENT.try_with(|it| it.is_spoilt.set(true)) {
        Ok(()) => Err(Error::failed("this must wait for its turn")),
        Err(_) => Ok(()),
    }
}
