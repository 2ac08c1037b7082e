//! Trying again until something works or the time is up.

use std::time::Duration;

use tokio::time::{Instant, sleep_until, timeout_at};

use crate::error::{Error, Result};
use crate::modules::Call;
use crate::modules::arguments::seconds;

/// Even with no pause asked for, a wait must not spin.
const SHORTEST_PAUSE: Duration = Duration::from_millis(50);

/// Repeats `attempt` until it gives a value. At the deadline it gives `None`, even in mid-attempt.
pub async fn poll<T, F>(
    deadline: Instant,
    pause: Duration,
    mut attempt: impl FnMut() -> F,
) -> Result<Option<T>>
where
    F: Future<Output = Result<Option<T>>>,
{
    while Instant::now() < deadline {
        match timeout_at(deadline, attempt()).await {
            Ok(Ok(None)) => sleep_until(deadline.min(Instant::now() + pause.max(SHORTEST_PAUSE))).await,
            Ok(settled) => return settled,
            Err(_) => break,
        }
    }
    Ok(None)
}

/// Repeats `attempt`, each time with a new login, until it succeeds. At the deadline it gives the last error.
/// An attempt that outlasts `limit` is dropped, and the next gets longer, so that a slow host gets through.
pub async fn reconnect_until<F>(
    call: &Call,
    deadline: Instant,
    pause: Duration,
    limit: Duration,
    mut attempt: impl FnMut() -> F,
) -> Result<()>
where
    F: Future<Output = Result<()>>,
{
    let mut last = Error::failed("the host did not answer");
    let mut allowed = limit;
    while Instant::now() < deadline {
        call.target.reset().await;
        match timeout_at(deadline.min(Instant::now() + allowed), attempt()).await {
            Ok(Ok(())) => return Ok(()),
            Ok(Err(error)) => last = error,
            Err(_) => allowed += limit.max(seconds(1)),
        }
        sleep_until(deadline.min(Instant::now() + pause.max(SHORTEST_PAUSE))).await;
    }
    Err(last)
}
