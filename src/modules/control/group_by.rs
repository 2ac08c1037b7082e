//! `group_by`

use crate::error::Result;
use crate::modules::{Action, Call, Conduct, Effect, Module, Outcome, Place, arguments};
use crate::value::Value;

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

    async fn run(self, call: &Call) -> Result<Outcome> {
        let group = self.key.replace(' ', "-");
        let parents: Vec<_> = self.parents.iter().map(|parent| parent.replace(' ', "-")).collect();
        let member_of = call.scope.variable("group_names").unwrap_or_default();
        let is_member = |name: &String| {
            name == "all" || member_of.as_list().is_some_and(|names| names.contains(&Value::from(name)))
        };
        let changed = !parents.iter().chain([&group]).all(is_member);
        let outcome =
            Outcome::changed_if(changed).with("add_group", &group).with("parent_groups", parents.clone());
        Ok(outcome.with_effect(Effect::JoinGroup { group, parents }))
    }
}
