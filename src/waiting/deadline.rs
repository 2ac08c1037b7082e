//! The end of a wait, and the pauses on the way there.

use std::time::Duration;

use tokio::time::{Instant, sleep, timeout_at};

use crate::error::{Error, Result};

/// Even with no pause asked for, a wait must not spin.
const SHORTEST_PAUSE: Duration = Duration::from_millis(50);
const LONGEST_PAUSE: Duration = Duration::from_secs(1);
const LONGEST_WAIT: Duration = Duration::from_secs(100 * 365 * 24 * 3600);

#[derive(Clone, Copy, Debug)]
pub struct Deadline {
    start: Instant,
    length: Duration,
    fixed_pause: Option<Duration>,
}

impl Deadline {
    pub fn after(length: Duration) -> Self {
        Self { start: Instant::now(), length: length.min(LONGEST_WAIT), fixed_pause: None }
    }

    pub fn pausing(self, pause: Duration) -> Self {
        Self { fixed_pause: Some(pause), ..self }
    }

    pub fn has_passed(&self) -> bool {
        self.remaining().is_zero()
    }

    pub fn remaining(&self) -> Duration {
        self.length.saturating_sub(self.start.elapsed())
    }

    /// The whole length of the wait, for messages.
    pub fn seconds(&self) -> u64 {
        self.length.as_secs()
    }

    /// Unless it is fixed, the pause grows with the wait, so that it never adds more than a quarter to it.
    pub async fn pause(&self) {
        let pause = self.fixed_pause.unwrap_or_else(|| LONGEST_PAUSE.min(self.start.elapsed() / 4));
        sleep(pause.max(SHORTEST_PAUSE).min(self.remaining())).await;
    }

    /// Repeats `attempt` until it gives a value. At the deadline it gives `None`, even in mid-attempt.
    pub async fn poll<T, F>(&self, mut attempt: impl FnMut() -> F) -> Result<Option<T>>
    where
        F: Future<Output = Result<Option<T>>>,
    {
        while !self.has_passed() {
            match timeout_at(self.start + self.length, attempt()).await {
                Ok(Ok(None)) => self.pause().await,
                Ok(settled) => return settled,
                Err(_) => break,
            }
        }
        Ok(None)
    }
}

/// One attempt, for a question that is better left open than waited for.
pub async fn answer_within<T>(limit: Duration, attempt: impl Future<Output = Result<T>>) -> Result<T> {
    let silence = |_| Error::failed(format!("no answer within {} s", limit.as_secs()));
    tokio::time::timeout(limit, attempt).await.map_err(silence)?
}
