//! Which of a task's `module_defaults` are meant for a module.

use super::{Module, registry};
use crate::bridge::Bridge;
use crate::value::Value;

impl Module {
    /// Its layers among `defaults`, as they are written, weakest first. `full_name` tells bridged modules apart.
    pub fn default_layers(
        &self,
        full_name: &str,
        defaults: &[(String, Value)],
        bridge: &Bridge,
    ) -> Vec<Value> {
        let stands_for = self.shares_defaults_with.unwrap_or(full_name);
        let is_in_group = |group: &str| {
            let members = bridge.action_group(group, registry::full_name);
            self.is_in_group(group)
                || members.is_ok_and(|members| members.contains(full_name) || members.contains(stands_for))
        };
        let of_groups =
            defaults.iter().filter(|(key, _)| key.strip_prefix("group/").is_some_and(is_in_group));
        let shared = defaults.iter().filter(|(key, _)| Some(key.as_str()) == self.shares_defaults_with);
        let own = defaults.iter().filter(|(key, _)| key == full_name);
        of_groups.chain(shared).chain(own).map(|(_, layer)| layer.clone()).collect()
    }

    /// Whether `module_defaults` for `group/GROUP` apply, also where no collection is installed.
    fn is_in_group(&self, group: &str) -> bool {
        let group = registry::short_name(group);
        ["k8s", "helm"].contains(&group)
            && self.name.strip_prefix("kubernetes.core.").is_some_and(|name| name.starts_with(group))
    }
}
