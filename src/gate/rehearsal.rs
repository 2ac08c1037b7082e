//! Work that is tried ahead of its turn, and so must leave no trace.
//!
//! Whatever has an effect, or depends on earlier work, calls [`forbid`] first. In a rehearsal that fails,
//! and the rehearsal then has no result even if something has swallowed the error.

use std::cell::Cell;
use std::sync::atomic::{AtomicU64, Ordering};

use crate::error::{Error, Result};

/// Rehearsals that run together, and so may share one line to a host.
#[derive(Clone, Copy, PartialEq, Eq)]
pub struct Group {
    number: u64,
    /// Whether they are of later tasks, which may never run.
    is_early: bool,
}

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
        Self { number: STARTED.fetch_add(1, Ordering::Relaxed), is_early: false }
    }

    pub fn start_early() -> Self {
        Self { is_early: true, ..Self::start() }
    }

    /// The result of `work`, unless it tried something forbidden.
    pub async fn rehearse<T>(self, work: impl Future<Output = T>) -> Option<T> {
        let checked = async { Some(work.await).filter(|_| !is_spoilt()) };
        CURRENT.scope(Rehearsal { group: self, is_spoilt: Cell::new(false) }, checked).await
    }
}

/// The group of the rehearsal that the caller is in.
pub fn group() -> Option<Group> {
    CURRENT.try_with(|it| it.group).ok()
}

pub fn is_spoilt() -> bool {
    CURRENT.try_with(|it| it.is_spoilt.get()).unwrap_or(false)
}

pub fn forbid() -> Result<()> {
    match CURRENT.try_with(|it| it.is_spoilt.set(true)) {
        Ok(()) => Err(Error::failed("this must wait for its turn")),
        Err(_) => Ok(()),
    }
}

/// For what a task that may never run must not do, such as reading much.
pub fn forbid_early() -> Result<()> {
    if group().is_some_and(|group| group.is_early) { forbid() } else { Ok(()) }
}
