//! The shapes in which `ansible-inventory` shows an inventory.

use std::collections::HashSet;
use std::sync::Arc;

use crate::config::Config;
use crate::error::{Error, Result};
use crate::inventory::Inventory;
use crate::secrets::Loader;
use crate::value::{Map, Value, map};

pub struct Views<'a> {
    pub inventory: &'a Inventory,
    pub loader: &'a Loader,
    pub config: &'a Config,
    pub extra: Map,
    pub export: bool,
}

type Names<'a> = HashSet<&'a str>;

impl<'a> Views<'a> {
    pub fn host_variables(&self, host: &str) -> Result<Map> {
        if self.export {
            return Ok(self.flatten(&self.inventory.own_host_layers(host, self.loader)?));
        }
        let mut variables = self.flatten(&self.inventory.host_layers(host, self.loader)?);
        self.config.hash_behaviour.combine(&mut variables, &self.extra);
        Ok(variables)
    }

    fn group_variables(&self, group: &str) -> Result<Map> {
        Ok(self.flatten(&self.inventory.own_group_layers(group, self.loader)?))
    }

    fn flatten(&self, layers: &[Arc<Map>]) -> Map {
        let mut variables = Map::new();
        layers.iter().for_each(|layer| self.config.hash_behaviour.combine(&mut variables, layer));
        variables.remove("inventory_file");
        variables.remove("inventory_dir");
        variables
    }

    /// The groups and the hosts to show under `group`. Hosts are never shown directly under `all`.
    fn children(&self, group: &str) -> (Vec<&'a str>, Vec<&'a str>) {
        let (groups, hosts) = self.inventory.children(group).unwrap_or_default();
        (groups, if group == "all" { Vec::new() } else { hosts })
    }

    /// Every group once, parents first.
    fn groups(&self) -> Vec<&'a str> {
        let (mut seen, mut pending) = (indexmap::IndexSet::new(), vec!["all"]);
        while let Some(group) = pending.pop() {
            if seen.insert(group) {
                pending.extend(self.children(group).0.into_iter().rev());
            }
        }
        seen.into_iter().collect()
    }

    /// A group's entry, without its empty parts.
    fn entry(&self, group: &str, children: impl Into<Value>, hosts: impl Into<Value>) -> Result<Map> {
        let variables = if self.export { self.group_variables(group)? } else { Map::new() };
        let parts = map! { "children" => children.into(), "hosts" => hosts.into(), "vars" => variables };
        Ok(parts.into_iter().filter(|(_, part)| part.is_truthy()).collect())
    }

    /// The hosts of `group` that are in `wanted`, each with its variables the first time that it is shown.
    fn hosts_once(&self, group: &str, wanted: &Names<'_>, shown: &mut Names<'a>) -> Result<Map> {
        let hosts = self.children(group).1.into_iter().filter(|host| wanted.contains(host));
        hosts
            .map(|host| Ok((host, if shown.insert(host) { self.host_variables(host)? } else { Map::new() })))
            .collect()
    }

    /// For JSON.
    pub fn listing(&self, wanted: &Names<'_>) -> Result<Map> {
        let mut listing = Map::new();
        for group in self.groups() {
            let (children, mut hosts) = self.children(group);
            hosts.retain(|host| wanted.contains(host));
            listing.insert(group, self.entry(group, children, hosts)?);
        }
        let mut variables = Map::new();
        for host in self.inventory.host_names().filter(|host| wanted.contains(&***host)) {
            variables.insert(&**host, self.host_variables(host)?);
        }
        listing.insert(
            "_meta",
            map! { "hostvars" => without_empty(variables), "profile" => "inventory_legacy" },
        );
        Ok(without_empty(listing))
    }

    /// For YAML.
    pub fn nested(&self, wanted: &Names<'_>) -> Result<Map> {
        let all = self.nested_group("all", wanted, &mut Default::default(), 0)?;
        Ok(without_empty(map! { "all" => all }))
    }

    /// `shown` holds the groups and the hosts that have appeared already.
    fn nested_group(
        &self,
        group: &str,
        wanted: &Names<'_>,
        shown: &mut [Names<'a>; 2],
        depth: usize,
    ) -> Result<Map> {
        check_depth(depth)?;
        let mut children = Map::new();
        for child in self.children(group).0 {
            let is_new = shown[0].insert(child);
            let entry = if is_new { self.nested_group(child, wanted, shown, depth + 1)? } else { Map::new() };
            if !(is_new && entry.is_empty()) {
                children.insert(child, entry);
            }
        }
        self.entry(group, children, self.hosts_once(group, wanted, &mut shown[1])?)
    }

    /// For TOML.
    pub fn tables(&self, wanted: &Names<'_>) -> Result<Map> {
        let (mut tables, mut shown) = (Map::new(), Names::new());
        for group in self.groups() {
            let children = if group == "all" { Vec::new() } else { self.children(group).0 };
            tables.insert(group, self.entry(group, children, self.hosts_once(group, wanted, &mut shown)?)?);
        }
        Ok(without_empty(tables))
    }

    pub fn graph(&self, group: &str, with_variables: bool) -> Result<String> {
        if self.inventory.children(group).is_none() {
            return Err(Error::usage(format!(
                "--graph needs the name of a group, and there is no group {group}"
            )));
        }
        let mut text = String::new();
        self.draw(group, with_variables, 0, &mut text)?;
        Ok(text)
    }

    fn draw(&self, group: &str, with_variables: bool, depth: usize, text: &mut String) -> Result<()> {
        check_depth(depth)?;
        *text += &line(depth, &format!("@{group}:"));
        let (groups, hosts) = self.children(group);
        for child in groups {
            self.draw(child, with_variables, depth + 1, text)?;
        }
        for host in hosts {
            *text += &line(depth + 1, host);
            if with_variables {
                *text += &self.variable_lines(depth + 2, &self.host_variables(host)?)?;
            }
        }
        if with_variables {
            *text += &self.variable_lines(depth + 1, &self.group_variables(group)?)?;
        }
        Ok(())
    }

    fn variable_lines(&self, depth: usize, variables: &Map) -> Result<String> {
        let mut entries: Vec<_> = variables.iter().collect();
        entries.sort_by_cached_key(|(name, _)| name.to_string());
        let lines = entries.into_iter().map(|(name, value)| {
            let value = match value {
                Value::Vault(ciphertext) => self.loader.open_vault(ciphertext)?.into(),
                other => other.clone(),
            };
            Ok(line(depth, &format!("{{{name} = {value}}}")))
        });
        lines.collect()
    }
}

fn line(depth: usize, label: &str) -> String {
    format!("{}{}{label}\n", "  |".repeat(depth), if depth > 0 { "--" } else { "" })
}

fn without_empty(map: Map) -> Map {
    map.into_iter().filter(|(_, value)| value.is_truthy()).collect()
}

fn check_depth(depth: usize) -> Result<()> {
    const MAX_DEPTH: usize = 90;
    if depth > MAX_DEPTH {
        return Err(
            Error::failed(format!("groups are nested more than {MAX_DEPTH} deep")).with_hint("use --list")
        );
    }
    Ok(())
}
