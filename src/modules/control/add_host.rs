//! `add_host`

use crate::error::Result;
use crate::inventory::split_port;
use crate::modules::arguments::Rest;
use crate::modules::{Action, Call, Conduct, Effect, Module, Outcome, Place, arguments};
use crate::value::map;

pub const MODULE: Module = Module::action::<AddHost>(
    "ansible.builtin.add_host",
    "Add a host to the inventory for the rest of the run.",
    Place::Engine,
    Conduct::Reads,
)
.once_per_play();

arguments! {
    struct AddHost {
        /// The host's name, which may end in `:PORT`.
        name: String = aliases(&["host", "hostname"]),
        /// The groups to put it in.
        groups: Vec<String> = default("").aliases(&["group", "groupname"]),
        /// Any other argument becomes a variable of the host.
        variables: Rest,
    }
}

impl Action for AddHost {
    const RUNS_IN_CHECK_MODE: bool = true;

    /// The engine tells whether this is a change.
    async fn run(self, _: &Call) -> Result<Outcome> {
        let (name, Rest(vars)) = (self.name, self.variables);
        let groups: Vec<_> = self
            .groups
            .iter()
            .map(|group| group.trim().to_owned())
            .filter(|group| !group.is_empty())
            .collect();
        let (host, port) = split_port(&name)?;
        let mut host_vars = vars.clone();
        host_vars.extend(port.map(|port| ("ansible_ssh_port".into(), port.into())));
        let added = map! { "host_name" => host, "groups" => groups.clone(), "host_vars" => host_vars };
        Ok(Outcome::ok().with("add_host", added).with_effect(Effect::AddHost { name, groups, vars }))
    }
}
