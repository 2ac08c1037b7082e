//! `rplay.builtin.report`

use crate::error::Result;
use crate::modules::{Action, Call, Conduct, Module, Outcome, Part, PartState, Place, arguments};

pub const MODULE: Module = Module::action::<Report>(
    "rplay.builtin.report",
    "Print text for people, line by line and without quotes.",
    Place::Controller,
    Conduct::Reads,
)
.prints_message();

arguments! {
    struct Report {
        /// The text. It is returned as `msg`.
        text: String,
    }
}

impl Action for Report {
    const RUNS_IN_CHECK_MODE: bool = true;

    async fn run(self, _call: &Call) -> Result<Outcome> {
        let parts = vec![Part { state: PartState::Unchanged, text: self.text.trim_end().to_owned() }];
        Ok(Outcome { parts, ..Outcome::ok() }.with("msg", self.text))
    }
}
