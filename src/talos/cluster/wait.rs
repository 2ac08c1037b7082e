//! A wait that has a reason to show at every moment.

use std::sync::Arc;
use std::time::Duration;

use crate::error::{Error, Result};
use crate::waiting::Deadline;

pub type Progress = Arc<dyn Fn(String) + Send + Sync>;

pub struct Wait {
    goal: String,
    deadline: Deadline,
    progress: Progress,
    shown: String,
}

impl Wait {
    pub(super) fn new(goal: String, timeout: Duration, progress: Progress) -> Self {
        Self { goal, deadline: Deadline::after(timeout), progress, shown: String::new() }
    }

    /// Pauses before the next look. After the deadline, fails with `obstacle` and its hint instead.
    pub async fn again(&mut self, obstacle: impl Into<Error>) -> Result<()> {
        let obstacle = obstacle.into();
        if self.deadline.has_passed() {
            let seconds = self.deadline.seconds();
            return Err(obstacle.context(format_args!("gave up waiting for {} after {seconds} s", self.goal)));
        }
        if self.shown != obstacle.message() {
            obstacle.message().clone_into(&mut self.shown);
            (self.progress)(format!("waiting for {}: {obstacle}", self.goal));
        }
        self.deadline.pause().await;
        Ok(())
    }
}
