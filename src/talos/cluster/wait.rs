//! A wait that has a reason to show at every moment.

use std::sync::Arc;
use std::time::Duration;

use super::{Cluster, Node};
use crate::error::{Error, Result};
use crate::waiting::Deadline;

pub type Progress = Arc<dyn Fn(String) + Send + Sync>;

pub struct Wait<'a> {
    cluster: &'a Cluster,
    goal: String,
    deadline: Deadline,
    shown: String,
    /// The node that is awaited, and the service to suspect if none of its services is failing.
    subject: Option<(&'a Node, &'static str)>,
}

impl<'a> Wait<'a> {
    pub(super) fn new(cluster: &'a Cluster, goal: String, timeout: Duration) -> Self {
        Self { cluster, goal, deadline: Deadline::after(timeout), shown: String::new(), subject: None }
    }

    /// Makes a failure show the log of what is failing on `node`, or else that of `suspect`.
    pub fn on(self, node: &'a Node, suspect: &'static str) -> Self {
        Self { subject: Some((node, suspect)), ..self }
    }

    /// Pauses before the next look. After the deadline, fails with `obstacle` and its hint instead.
    pub async fn again(&mut self, obstacle: impl Into<Error>) -> Result<()> {
        let obstacle = obstacle.into();
        if self.deadline.has_passed() {
            let seconds = self.deadline.seconds();
            let error = obstacle.context(format_args!("gave up waiting for {} after {seconds} s", self.goal));
            let Some((node, suspect)) = self.subject else { return Err(error) };
            return Err(self.cluster.with_logs(error, std::slice::from_ref(node), Some(suspect)).await);
        }
        if self.shown != obstacle.message() {
            obstacle.message().clone_into(&mut self.shown);
            (self.cluster.progress)(format!("waiting for {}: {obstacle}", self.goal));
        }
        self.deadline.pause().await;
        Ok(())
    }
}
