//! The one gate that every change passes, whether to a host, a cluster or the controller's files.
//!
//! It stays shut in a dry run, in a rehearsal, for a module that says it only reads, and after a signal.
//! Otherwise it tells the journal first, so that a resumed run knows what may have changed.

pub mod calm;
pub mod rehearsal;

use std::sync::{Arc, Once};

use crate::error::{Error, Result};
use crate::waiting;

#[derive(Clone, Copy, PartialEq, Eq)]
pub enum Stance {
    Open,
    DryRun,
    ReadOnly,
}

/// The gate of one run of a module.
pub struct Gate {
    stance: Stance,
    notice: Box<dyn Fn() + Send + Sync>,
    noticed: Once,
}

tokio::task_local! {
    static CURRENT: Arc<Gate>;
}

impl Gate {
    /// `notice` is called before the first change.
    pub fn new(stance: Stance, notice: impl Fn() + Send + Sync + 'static) -> Arc<Self> {
        Arc::new(Self { stance, notice: Box::new(notice), noticed: Once::new() })
    }

    pub async fn guard<T>(self: Arc<Self>, work: impl Future<Output = T>) -> T {
        CURRENT.scope(self, work).await
    }

    /// Whether changes were allowed, and none came this way.
    pub fn is_unused(&self) -> bool {
        self.stance == Stance::Open && !self.noticed.is_completed()
    }
}

/// Call this before every change.
pub fn pass() -> Result<()> {
    rehearsal::forbid()?;
    waiting::check()?;
    calm::disturb();
    let admit = |gate: &Arc<Gate>| match gate.stance {
        Stance::Open => {
            gate.noticed.call_once(&gate.notice);
            Ok(())
        }
        Stance::DryRun => Err(Error::failed("rplay stopped the module from making a change in a dry run")),
        Stance::ReadOnly => {
            Err(Error::failed("rplay stopped a module that should only read from making a change"))
        }
    };
    CURRENT.try_with(admit).unwrap_or(Ok(()))
}

pub fn is_open() -> bool {
    CURRENT.try_with(|gate| gate.stance == Stance::Open).unwrap_or(true)
}

/// For work that leaves nothing behind, such as a scratch file. It counts as no change, and a dry run may do it.
pub async fn aside<T>(work: impl Future<Output = T>) -> T {
    Gate::new(Stance::Open, || {}).guard(work).await
}

/// Keeps `work` behind the caller's gate when it is spawned.
pub fn carried<T>(work: impl Future<Output = T>) -> impl Future<Output = T> {
    CURRENT.try_with(Arc::clone).unwrap_or_else(|_| Gate::new(Stance::Open, || {})).guard(work)
}

#[cfg(test)]
mod tests {
    use std::sync::atomic::{AtomicUsize, Ordering};

    use super::*;

    #[tokio::test]
    async fn only_an_open_gate_admits_changes_and_it_gives_notice_once() {
        for (stance, expected) in [(Stance::Open, 1), (Stance::DryRun, 0), (Stance::ReadOnly, 0)] {
            let notices = Arc::new(AtomicUsize::new(0));
            let counter = notices.clone();
            let gate = Gate::new(stance, move || _ = counter.fetch_add(1, Ordering::Relaxed));
            gate.guard(async {
                aside(async { pass() }).await.unwrap();
                assert_eq!(notices.load(Ordering::Relaxed), 0);
                assert_eq!(pass().and(pass()).is_ok(), stance == Stance::Open);
                assert!(rehearsal::Group::start().rehearse(async { pass() }).await.is_none());
            })
            .await;
            assert_eq!(notices.load(Ordering::Relaxed), expected);
        }
    }
}
