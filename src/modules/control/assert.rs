//! `assert`

use crate::error::Result;
use crate::modules::{Action, Call, Conduct, Module, Outcome, Payload, Place, arguments};
use crate::template::is_template;
use crate::value::Value;

pub const MODULE: Module = Module::action::<Assert>(
    "ansible.builtin.assert",
    "Fail unless conditions hold.",
    Place::Engine,
    Conduct::Reads,
)
.derived()
.carries(Payload::Conditions("that"));

arguments! {
    struct Assert {
        /// A condition, or a list of them, written as for `when`.
        that: Value = verbatim(),
        /// The message on failure.
        fail_msg: Value = default("Assertion failed").aliases(&["msg"]),
        /// The message on success.
        success_msg: Value = default("All assertions passed"),
        /// Keep the output short.
        quiet: bool = default("false"),
    }
}

impl Action for Assert {
    const RUNS_IN_CHECK_MODE: bool = true;

    async fn run(self, call: &Call) -> Result<Outcome> {
        let outcome = Outcome { always_shown: !self.quiet, ..Outcome::ok() };
        for condition in conditions(self.that, call) {
            if !call.services.templar.condition(&condition, &call.scope)? {
                let failure = Outcome { failed: true, ..outcome }
                    .with("assertion", condition)
                    .with("evaluated_to", false);
                return Ok(failure.with("msg", self.fail_msg));
            }
        }
        Ok(outcome.with("msg", self.success_msg))
    }
}

/// `that: "{{ checks }}"` may stand for a list of conditions. Any error shows when it is evaluated as one.
fn conditions(that: Value, call: &Call) -> Vec<Value> {
    let resolved = that
        .as_str()
        .filter(|text| is_template(text))
        .map(|_| call.services.templar.resolve(&that, &call.scope));
    match (resolved, that) {
        (Some(Ok(Some(Value::List(items)))), _) | (_, Value::List(items)) => items.to_vec(),
        (_, single) => vec![single],
    }
}
