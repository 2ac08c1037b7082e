//! Waiting where nothing can be awaited, as in a template.
//!
//! Such a wait cannot be dropped as a future can, so it asks [`check`] now and then whether to go on.

use std::cell::Cell;
use std::sync::Arc;
use std::sync::mpsc::{self, RecvTimeoutError};
use std::time::Duration;

use super::Deadline;
use super::interrupt;
use crate::error::{Context, Error, Result};

const CHECK_EVERY: Duration = Duration::from_millis(10);

struct Limit {
    deadline: Deadline,
    has_struck: Cell<bool>,
}

tokio::task_local! {
    static LIMIT: Limit;
    static RELIEF: Arc<dyn Fn() + Send + Sync>;
}

/// Fails after a signal, and when the time of [`within`] is up.
pub fn check() -> Result<()> {
    if interrupt::has_come() {
        return Err(Error::failed("the run was interrupted"));
    }
    let has_struck = |limit: &Limit| {
        limit.has_struck.set(limit.deadline.has_passed());
        limit.has_struck.get()
    };
    if LIMIT.try_with(has_struck).unwrap_or(false) {
        return Err(Error::failed("the task has run out of time"));
    }
    Ok(())
}

/// The result of `work`, unless it takes longer than `length`. That holds even if it swallows the error of [`check`].
pub async fn within<T>(length: Duration, work: impl Future<Output = T>) -> Option<T> {
    let limit = Limit { deadline: Deadline::after(length), has_struck: Cell::new(false) };
    let checked = async { Some(work.await).filter(|_| !LIMIT.with(|limit| limit.has_struck.get())) };
    tokio::time::timeout(length, LIMIT.scope(limit, checked)).await.ok().flatten()
}

/// Calls `relief` whenever `work` is about to block, so that it can hand on whatever is queued behind it.
pub async fn with_relief<T>(relief: Arc<dyn Fn() + Send + Sync>, work: impl Future<Output = T>) -> T {
    RELIEF.scope(relief, work).await
}

/// Runs `wait` while other threads take over this one's tasks.
pub fn blocking<T>(wait: impl FnOnce() -> Result<T>) -> Result<T> {
    check()?;
    let _ = RELIEF.try_with(|relief| relief());
    tokio::task::block_in_place(wait)
}

/// For `work` that cannot call [`check`]. If that fails, `work` is left to end by itself.
pub fn on_thread<T: Send + 'static>(work: impl FnOnce() -> T + Send + 'static) -> Result<T> {
    blocking(|| {
        let (sender, receiver) = mpsc::channel();
        std::thread::Builder::new()
            .spawn(move || sender.send(work()).is_ok())
            .context("cannot start a thread")?;
        loop {
            match receiver.recv_timeout(CHECK_EVERY) {
                Err(RecvTimeoutError::Timeout) => check()?,
                ended => return ended.context("a thread has stopped"),
            }
        }
    })
}
