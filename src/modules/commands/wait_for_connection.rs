//! `wait_for_connection`

use tokio::time::{Instant, sleep};

use super::reconnect::reconnect_until;
use crate::error::Result;
use crate::modules::arguments::seconds;
use crate::modules::{Action, Call, Conduct, Module, Outcome, Place, arguments};
use crate::waiting::Deadline;

pub const MODULE: Module = Module::action::<WaitForConnection>(
    "ansible.builtin.wait_for_connection",
    "Wait until the host can run tasks.",
    Place::Host,
    Conduct::Reads,
);

arguments! {
    struct WaitForConnection {
        /// Seconds to wait in all, after `delay`.
        timeout: u32 = default("600"),
        /// Seconds to wait before the first attempt.
        delay: u32 = default("0"),
        /// Seconds between attempts.
        sleep: u32 = default("1"),
        /// Seconds that the first attempt may take. Each one that runs out of time gives the next as much again.
        connect_timeout: u32 = default("5"),
    }
}

impl Action for WaitForConnection {
    async fn run(self, call: &Call) -> Result<Outcome> {
        let started = Instant::now();
        call.report_progress("waiting for the host to accept a login");
        sleep(seconds(self.delay)).await;
        let deadline = Deadline::after(seconds(self.timeout)).pausing(seconds(self.sleep));
        let limit = seconds(self.connect_timeout);
        let outcome = match reconnect_until(call, deadline, limit, || call.observer.ping()).await {
            Ok(()) => Outcome::ok(),
            Err(last) => Outcome::failure(format!("timed out waiting for ping module test: {last}")),
        };
        Ok(outcome.with("elapsed", started.elapsed().as_secs()))
    }
}
