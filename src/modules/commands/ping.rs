//! `ping`

use crate::error::{Error, Result};
use crate::modules::{Action, Call, Conduct, Module, Outcome, Place, arguments};

pub const MODULE: Module = Module::action::<Ping>(
    "ansible.builtin.ping",
    "Check that the host can run tasks.",
    Place::Host,
    Conduct::Reads,
);

arguments! {
    struct Ping {
        /// The answer to give. `crash` fails the task.
        data: String = default("pong"),
    }
}

impl Action for Ping {
    const RUNS_IN_CHECK_MODE: bool = true;

    async fn run(self, call: &Call) -> Result<Outcome> {
        call.observer.ping().await?;
        if self.data == "crash" {
            return Err(Error::failed("boom"));
        }
        Ok(Outcome::ok().with("ping", self.data))
    }
}
