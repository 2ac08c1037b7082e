//! `set_fact`

use crate::error::{Error, Result};
use crate::modules::arguments::Rest;
use crate::modules::{Action, Call, Conduct, Effect, Module, Outcome, Payload, Place, arguments};

pub const MODULE: Module = Module::action::<SetFact>(
    "ansible.builtin.set_fact",
    "Set variables on a host for the rest of the run.",
    Place::Engine,
    Conduct::Reads,
)
.carries(Payload::Variables);

arguments! {
    struct SetFact {
        /// Also store them as facts, under `ansible_facts`.
        cacheable: bool = default("false"),
        /// Any other argument names a variable.
        variables: Rest,
    }
}

impl Action for SetFact {
    const RUNS_IN_CHECK_MODE: bool = true;

    async fn run(self, _: &Call) -> Result<Outcome> {
        let Rest(facts) = self.variables;
        if facts.is_empty() {
            return Err(Error::failed(
                "No key/value pairs provided, at least one is required for this action to succeed",
            ));
        }
        facts.keys().try_for_each(crate::vars::check_name)?;
        let mut outcome = Outcome::ok().with("ansible_facts", facts.clone());
        outcome.effects.extend(self.cacheable.then(|| Effect::GatheredFacts(facts.clone())));
        Ok(outcome.with_effect(Effect::SetFacts(facts)))
    }
}
