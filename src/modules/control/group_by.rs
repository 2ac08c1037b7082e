//! `group_by`

use crate::error::Result;
use crate::modules::{Action, Call, Conduct, Effect, Module, Outcome, Place, arguments};

pub const MODULE: Module = Module::action::<GroupBy>(
    "ansible.builtin.group_by",
    "Put the host in a group for the rest of the run.",
    Place::Engine,
    Conduct::Reads,
);

arguments! {
    struct GroupBy {
        /// The group's name. Spaces become dashes.
        key: String,
        /// The group's parents.
        parents: Vec<String> = default("all"),
    }
}

impl Action for GroupBy {
    const RUNS_IN_CHECK_MODE: bool = true;

    /// The engine tells whether this is a change.
    async fn run(self, _: &Call) -> Result<Outcome> {
        let group = self.key.replace(' ', "-");
        let parents: Vec<_> = self.parents.iter().map(|parent| parent.replace(' ', "-")).collect();
        let outcome = Outcome::ok().with("add_group", &group).with("parent_groups", parents.clone());
        Ok(outcome.with_effect(Effect::JoinGroup { group, parents }))
    }
}
