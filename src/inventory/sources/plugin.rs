//! Inventory plugins, which run in the user's Ansible.

use super::Reader;
use crate::error::{Error, Result};
use crate::inventory::Inventory;
use crate::value::{Map, Value, map};
use crate::yaml::Node;

impl Reader<'_> {
    /// `name` is the value of the file's `plugin` key.
    pub(super) fn plugin(&mut self, name: &Node) -> Result<()> {
        self.inventory.plugins.push((name.to_value().to_string(), name.position.clone()));
        if self.inventory.config.skips_inventory_plugins {
            return Ok(());
        }
        let mut request = self.inventory.described();
        let earlier = self.inventory.sources.iter().take_while(|source| !self.path.starts_with(source));
        let folder = self.inventory.sources.iter().find(|source| self.path.parent() == Some(source.as_ref()));
        request.extend(map! {
            "do" => "inventory",
            "path" => self.path,
            "earlier_sources" => earlier.chain(folder).collect::<Value>(),
            "cache" => !self.inventory.is_refreshed,
        });
        let found = self.inventory.bridge.call(request, |_| Ok(Value::Null));
        found.and_then(|found| self.add_found(&found)).map_err(|error| {
            let hint = self.inventory.bridge.collection_hint(name.as_str().unwrap_or_default());
            Error::parse(format!("cannot run the inventory plugin {}: {error}", name.to_value()))
                .at(&name.position)
                .with_hint(error.hint())
                .with_hint(hint)
        })
    }

    fn add_found(&mut self, found: &Value) -> Result<()> {
        let entries =
            |holder: &Value, key| holder.get(key).and_then(Value::as_map).cloned().unwrap_or_default();
        let names = |group: &Value, key| -> Vec<String> {
            group.get(key).and_then(Value::as_list).unwrap_or_default().iter().map(Value::to_string).collect()
        };
        for (name, variables) in entries(found, "hosts") {
            let host = self.inventory.ensure_host(&name.to_string(), None, Some(self.path))?;
            variables
                .as_map()
                .iter()
                .for_each(|variables| self.inventory.set_host_variables(host, variables));
        }
        let groups = entries(found, "groups");
        groups.keys().try_for_each(|name| self.inventory.ensure_group(&name.to_string()).map(drop))?;
        for (name, body) in &groups {
            let group = self.inventory.ensure_group(&name.to_string())?;
            for (name, value) in &entries(body, "vars") {
                self.inventory.set_group_variable(group, name, value)?;
            }
            self.inventory.groups[group].priority = body.get("priority").and_then(Value::as_i64).unwrap_or(1);
            for host in names(body, "hosts") {
                let host = self.inventory.ensure_host(&host, None, Some(self.path))?;
                self.inventory.join(host, group);
            }
            for child in names(body, "children") {
                let child = self.inventory.ensure_group(&child)?;
                self.inventory.link(group, child)?;
            }
        }
        Ok(())
    }
}

impl Inventory {
    /// What has been read so far, which a plugin such as `constructed` builds on.
    fn described(&self) -> Map {
        let hosts = self.hosts.iter().map(|(name, host)| (&**name, Value::Map(host.variables.clone())));
        let groups = self.groups.iter().map(|(name, group)| {
            let body = map! {
                "vars" => Value::Map(group.variables.clone()),
                "priority" => group.priority,
                "hosts" => group.hosts.iter().map(|host| &**self.host_name(*host)).collect::<Value>(),
                "children" => group.children.iter().map(|child| &**self.group_name(*child)).collect::<Value>(),
            };
            (&**name, body)
        });
        map! { "hosts" => hosts.collect::<Map>(), "groups" => groups.collect::<Map>() }
    }
}
