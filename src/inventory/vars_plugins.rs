//! Vars plugins other than those for group_vars, host_vars and SOPS, which run in the user's Ansible.

use std::sync::Arc;

use super::Inventory;
use super::vars_folder::{Owner, VarsFolder};
use crate::bridge::PluginKind;
use crate::error::Result;
use crate::value::{Map, Value, map};

const NATIVE: [&str; 3] = ["host_group_vars", "ansible.builtin.host_group_vars", "community.sops.sops"];

impl Inventory {
    pub fn has_vars_plugins(&self) -> bool {
        let is_foreign = |name: &String| !NATIVE.contains(&name.as_str());
        self.config.vars_plugins_enabled.iter().any(is_foreign) || self.bridge.has_own(PluginKind::Vars)
    }

    /// The `native` layers, among those that the plugins give for `names` in `folder`.
    pub(super) fn with_plugin_layers(
        &self,
        mut native: Vec<Arc<Map>>,
        folder: &VarsFolder,
        owner: Owner,
        names: &[&str],
    ) -> Result<Vec<Arc<Map>>> {
        if !self.has_vars_plugins() || self.config.skips_inventory_plugins {
            return Ok(native);
        }
        let of_host = matches!(owner, Owner::Host);
        let inline = |name: &&str| {
            let variables = match owner {
                Owner::Host => &self.hosts.get(*name)?.variables,
                Owner::Group => &self.groups.get(*name)?.variables,
            };
            Some((Value::from(*name), Value::Map(variables.clone())))
        };
        let request = map! {
            "do" => "vars",
            "path" => folder.path(),
            "of_host" => of_host,
            "names" => names.to_vec(),
            "variables" => names.iter().filter_map(inline).collect::<Map>(),
            "groups" => names.iter().filter(|_| of_host).flat_map(|host| self.group_names(host)).collect::<Value>(),
            "native" => NATIVE.to_vec(),
        };
        let ask = || self.bridge.call(request, |_| Ok(Value::Null));
        let answer = folder
            .plugins_answer(of_host, names, ask)
            .map_err(|error| error.context("cannot run the vars plugins"))?;
        let mut layers = Vec::new();
        for layer in answer.as_list().unwrap_or_default() {
            match layer {
                Value::Map(variables) => layers.push(variables.clone()),
                _ => layers.append(&mut native),
            }
        }
        Ok(layers)
    }
}
