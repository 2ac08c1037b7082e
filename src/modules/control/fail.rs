//! `fail`

use crate::error::Result;
use crate::modules::{Action, Call, Conduct, Module, Outcome, Place, arguments};
use crate::value::Value;

pub const MODULE: Module =
    Module::action::<Fail>("ansible.builtin.fail", "Fail with a message.", Place::Engine, Conduct::Reads)
        .derived();

arguments! {
    struct Fail {
        /// The message.
        msg: Value = default("Failed as requested from task"),
    }
}

impl Action for Fail {
    const RUNS_IN_CHECK_MODE: bool = true;

    async fn run(self, _: &Call) -> Result<Outcome> {
        Ok(Outcome { failed: true, ..Outcome::ok() }.with("msg", self.msg))
    }
}
