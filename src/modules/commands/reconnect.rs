//! Logging in again until a host answers.

use std::time::Duration;

use tokio::time::timeout;

use crate::error::{Error, Result};
use crate::modules::Call;
use crate::modules::arguments::seconds;
use crate::waiting::Deadline;

/// Repeats `attempt`, each time with a new login, until it succeeds. At the deadline it gives the last error.
/// An attempt that outlasts `limit` is dropped, and the next gets longer, so that a slow host gets through.
pub async fn reconnect_until<F>(
    call: &Call,
    deadline: Deadline,
    limit: Duration,
    mut attempt: impl FnMut() -> F,
) -> Result<()>
where
    F: Future<Output = Result<()>>,
{
    let mut last = Error::failed("the host did not answer");
    let mut allowed = limit;
    while !deadline.has_passed() {
        call.target.reset().await;
        match timeout(allowed.min(deadline.remaining()), attempt()).await {
            Ok(Ok(())) => return Ok(()),
            Ok(Err(error)) => last = error,
            Err(_) => allowed += limit.max(seconds(1)),
        }
        deadline.pause().await;
    }
    Err(last)
}
