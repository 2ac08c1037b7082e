//! Polling with a deadline, and with a reason to show at every moment.

use std::sync::Arc;
use std::time::Duration;

use tokio::time::{Instant, sleep};

use crate::error::{Error, Result};

const LONGEST_PAUSE: Duration = Duration::from_secs(2);

pub type Progress = Arc<dyn Fn(String) + Send + Sync>;

pub struct Wait {
    goal: String,
    started: Instant,
    timeout: Duration,
    progress: Progress,
    shown: String,
}

impl Wait {
    pub(super) fn new(goal: String, timeout: Duration, progress: Progress) -> Self {
        Self { goal, started: Instant::now(), timeout, progress, shown: String::new() }
    }

    /// Pauses before the next look. After the deadline, fails with `obstacle` and its hint instead.
    pub async fn again(&mut self, obstacle: impl Into<Error>) -> Result<()> {
        let (obstacle, waited) = (obstacle.into(), self.started.elapsed());
        if waited >= self.timeout {
            let seconds = self.timeout.as_secs();
            return Err(obstacle.context(format_args!("gave up waiting for {} after {seconds} s", self.goal)));
        }
        if self.shown != obstacle.message() {
            obstacle.message().clone_into(&mut self.shown);
            (self.progress)(format!("waiting for {}: {obstacle}", self.goal));
        }
        // The pause grows with the wait, so that it never adds more than a quarter to it.
        sleep((waited / 4).clamp(Duration::from_millis(50), LONGEST_PAUSE)).await;
        Ok(())
    }
}
