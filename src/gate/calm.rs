//! Whether anything has happened that could have changed a host.
//!
//! There is one count for the whole run, since two hosts may be one machine, or share a filesystem.

use std::sync::atomic::{AtomicU64, Ordering};

static DISTURBANCES: AtomicU64 = AtomicU64::new(0);

#[derive(Clone, Copy)]
pub struct Calm(u64);

impl Calm {
    pub fn from_now() -> Self {
        Self(DISTURBANCES.load(Ordering::SeqCst))
    }

    pub fn lasts(self) -> bool {
        self.0 == Self::from_now().0
    }
}

/// Call this before a change, and after a change, a command, a wait or a lookup with effects.
pub fn disturb() {
    DISTURBANCES.fetch_add(1, Ordering::SeqCst);
}
