//! YAML and JSON inventories.

use super::Reader;
use crate::error::{Error, Result, did_you_mean};
use crate::inventory::GroupId;
use crate::value::{Map, Value};
use crate::warnings::warn;
use crate::yaml::{Node, NodeKind};

/// An INI line such as `web motd="a: b"` is also a YAML mapping, but not of groups.
pub fn is_inventory(root: &Node) -> bool {
    let is_group = |(_, body): &(Node, Node)| body.is_null() || body.as_map().is_some();
    root.is_null()
        || root.get("plugin").is_some()
        || root.as_map().is_some_and(|groups| groups.is_empty() || groups.iter().any(is_group))
}

impl Reader<'_> {
    pub(super) fn yaml(&mut self, root: &Node) -> Result<()> {
        if let Some(plugin) = root.get("plugin").filter(|plugin| plugin.as_str().is_some()) {
            return self.plugin(plugin);
        }
        self.inventory.config.require_inventory_format("yaml")?;
        for (name, body) in root.as_map().unwrap_or_default() {
            if body.is_null() || body.as_map().is_some() {
                self.yaml_group(name, body)?;
            } else {
                let message = format!("skipping {}, which is not a group's definition", name.to_value());
                warn(Error::parse(message).at(&name.position));
            }
        }
        Ok(())
    }

    fn yaml_group(&mut self, name: &Node, body: &Node) -> Result<GroupId> {
        let group = self.group(name_of(name, "group")?).map_err(|error| error.at(&name.position))?;
        if !body.is_null() && body.as_map().is_none() {
            return Err(Error::parse("a group is a mapping with hosts, vars or children").at(&body.position));
        }
        for (key, section) in body.as_map().unwrap_or_default() {
            let Some(kind @ ("hosts" | "vars" | "children")) = key.as_str() else {
                let key_name = key.to_value().to_string();
                let warning =
                    Error::parse(format!("skipping the key {key_name} in group {}", name.to_value()))
                        .with_hint(did_you_mean(&key_name, ["hosts", "vars", "children"]))
                        .with_hint("a group has only hosts, vars and children");
                warn(warning.at(&key.position));
                continue;
            };
            let nothing = Node { kind: NodeKind::Scalar(Value::Null), position: section.position.clone() };
            let entries: Vec<_> = match section.as_map() {
                Some(entries) => entries.iter().map(|(name, body)| (name, body)).collect(),
                None if section.is_null() => Vec::new(),
                None if section.as_str().is_some() => vec![(section, &nothing)],
                None => {
                    return Err(Error::parse(format!("{kind} must be a mapping"))
                        .at(&section.position)
                        .with_hint("write each entry as `name:`, without a dash"));
                }
            };
            for (name, body) in entries {
                self.yaml_entry(group, kind, name, body).map_err(|error| error.at(&name.position))?;
            }
        }
        Ok(group)
    }

    fn yaml_entry(&mut self, group: GroupId, section: &str, name: &Node, body: &Node) -> Result<()> {
        match section {
            "vars" => self.inventory.set_group_variable(group, &name.to_value(), &body.to_value()),
            "children" => {
                let child = self.yaml_group(name, body)?;
                self.inventory.link(group, child).map(drop)
            }
            _ => match body.to_value() {
                Value::Map(variables) => self.hosts(name_of(name, "host")?, group, &variables),
                empty if !empty.is_truthy() => self.hosts(name_of(name, "host")?, group, &Map::new()),
                _ => Err(Error::parse("a host's variables must be a mapping")
                    .at(&body.position)
                    .with_hint("its address goes on the next line, as `ansible_host: ...`")),
            },
        }
    }
}

fn name_of<'a>(node: &'a Node, kind: &str) -> Result<&'a str> {
    node.as_str().ok_or_else(|| {
        Error::parse(format!(
            "the name of a {kind} must be text, and YAML reads this one as {}",
            node.to_value()
        ))
        .at(&node.position)
        .with_hint("put it in quotes")
    })
}
