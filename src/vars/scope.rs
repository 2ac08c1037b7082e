//! Precedence. A name is looked up through the layers when a template asks for it; nothing is copied.

use std::collections::BTreeSet;
use std::path::PathBuf;
use std::sync::Arc;

use indexmap::IndexSet;

use super::store::{Layers, Learnt};
use super::{PlayVars, Store, TaskVars};
use crate::config::HashBehaviour;
use crate::error::{Position, Result};
use crate::template::{Scope, Templar};
use crate::value::{Map, Value};
use crate::warnings::warn;

const HOST_MAGIC: [&str; 4] =
    ["inventory_hostname", "inventory_hostname_short", "group_names", "ansible_facts"];

/// The variables seen from one place: any of a host, a play and a task.
#[derive(Clone)]
pub struct Variables {
    store: Arc<Store>,
    host: Option<Host>,
    play: Option<Arc<PlayVars>>,
    files: Vec<Arc<Map>>,
    task: Option<Arc<TaskVars>>,
}

/// One of the places that set a variable.
pub struct Definition {
    pub value: Value,
    pub position: Option<Position>,
}

#[derive(Clone)]
struct Host {
    name: Arc<str>,
    inventory: Layers,
    learnt: Arc<Learnt>,
}

impl Variables {
    pub fn new(store: &Arc<Store>) -> Self {
        Self { store: store.clone(), host: None, play: None, files: Vec::new(), task: None }
    }

    pub fn on_host(mut self, name: &Arc<str>) -> Result<Self> {
        let inventory = self.store.inventory_layers(name)?;
        self.host = Some(Host { name: name.clone(), inventory, learnt: self.store.learnt(name) });
        Ok(self)
    }

    /// Call this after `on_host`: the names in `vars_files` may use the host's variables.
    pub fn in_play(mut self, play: &Arc<PlayVars>, templar: &Templar) -> Result<Self> {
        self.play = Some(play.clone());
        let facts_are_known =
            self.host.as_ref().is_some_and(|host| self.store.has_gathered_facts(&host.name));
        for entry in 0..play.files.len() {
            let layer = play.files.load(
                entry,
                || self.clone().into_scope(),
                templar,
                &self.store.loader,
                facts_are_known,
            )?;
            self.files.extend(layer);
        }
        Ok(self)
    }

    pub fn in_task(mut self, task: &Arc<TaskVars>) -> Self {
        self.task = Some(task.clone());
        self
    }

    pub fn into_scope(self) -> Arc<dyn Scope> {
        Arc::new(self)
    }

    /// The names that the user has set, sorted.
    pub fn defined_names(&self) -> Vec<String> {
        let is_magic = |name: &str| {
            self.store.magic.contains(name) || self.play.iter().any(|play| play.magic.contains(name))
        };
        let names: BTreeSet<_> = self
            .layers()
            .flat_map(Map::keys)
            .filter_map(Value::as_str)
            .filter(|name| !is_magic(name))
            .collect();
        names.into_iter().map(str::to_owned).collect()
    }

    /// Every definition of `name`, strongest first.
    pub fn definitions(&self, name: &str) -> Vec<Definition> {
        let entries =
            self.layers().rev().filter_map(|layer| layer.entries().get_key_value(&Value::from(name)));
        let position = |value: &Value| value.as_text()?.position().cloned();
        let mut definitions: Vec<_> = entries
            .map(|(key, value)| Definition {
                value: value.clone(),
                position: position(key).or_else(|| position(value)),
            })
            .collect();
        // Files beside both the inventory and the playbook count twice.
        let mut seen = BTreeSet::new();
        definitions.retain(|definition| {
            definition.position.as_ref().is_none_or(|position| seen.insert(position.to_string()))
        });
        definitions
    }

    /// Ansible's precedence, from lowest to highest.
    fn layers(&self) -> impl DoubleEndedIterator<Item = &Map> {
        let learnt = self.host.as_ref().map(|host| &*host.learnt);
        (self.play.iter().map(|play| &*play.role_defaults))
            .chain(self.task.iter().flat_map(|task| &task.role_defaults).map(Arc::as_ref))
            .chain(self.host.iter().flat_map(|host| host.inventory.iter().map(Arc::as_ref)))
            .chain(learnt.filter(|_| self.store.injects_facts).map(|learnt| &learnt.facts))
            .chain(self.layers_above_facts())
    }

    fn layers_above_facts(&self) -> impl DoubleEndedIterator<Item = &Map> {
        let (play, task) = (self.play.as_deref(), self.task.as_deref());
        let learnt = self.host.as_ref().map(|host| &*host.learnt);
        let of_task =
            move |pick: fn(&TaskVars) -> &[Arc<Map>]| task.map_or(&[][..], pick).iter().map(Arc::as_ref);
        (play.map(|play| &*play.vars).into_iter())
            .chain(self.files.iter().map(Arc::as_ref))
            .chain(play.map(|play| &*play.role_vars))
            .chain(of_task(|task| &task.role_vars))
            .chain(of_task(|task| &task.vars))
            .chain(learnt.into_iter().flat_map(|learnt| [&learnt.included, &learnt.set]))
            .chain(of_task(|task| &task.role_params))
            .chain(of_task(|task| &task.include_params))
            .chain([&*self.store.extra, &*self.store.magic])
            .chain(play.map(|play| &*play.magic))
            .chain(task.map(|task| &*task.magic))
    }

    fn strongest<'a>(&self, mut definitions: impl DoubleEndedIterator<Item = &'a Value>) -> Option<Value> {
        if self.store.hash_behaviour == HashBehaviour::Replace {
            return definitions.next_back().cloned();
        }
        definitions.cloned().reduce(|mut lower, upper| match (lower.as_map_mut(), upper.as_map()) {
            (Some(merged), Some(map)) => {
                HashBehaviour::Merge.combine(merged, map);
                lower
            }
            _ => upper,
        })
    }

    fn computed(&self, name: &str) -> Option<Value> {
        let host = self.host.as_ref();
        Some(match name {
            "groups" => self.store.inventory().groups(),
            "inventory_hostname" => Value::from(&*host?.name),
            "inventory_hostname_short" => short_name(&host?.name).into(),
            "group_names" => self.store.inventory().group_names(&host?.name).into(),
            "ansible_facts" => Value::Map(host?.learnt.namespaced_facts.clone()),
            "ansible_search_path" if self.task.is_some() => {
                self.search_path().iter().map(PathBuf::as_path).collect()
            }
            _ => return None,
        })
    }
}

fn short_name(host: &str) -> &str {
    if host.parse::<std::net::IpAddr>().is_ok() { host } else { host.split('.').next().unwrap_or(host) }
}

impl Scope for Variables {
    fn variable(&self, name: &str) -> Option<Value> {
        match self.computed(name) {
            None => self.strongest(self.layers().filter_map(|layer| layer.get(name))),
            // These rank with the facts, so a play's variables can stand in for them.
            Some(value) if HOST_MAGIC.contains(&name) => {
                let above = self.layers_above_facts().filter_map(|layer| layer.get(name));
                self.strongest([&value].into_iter().chain(above))
            }
            value => value,
        }
    }

    fn names(&self) -> Vec<String> {
        let mut names: IndexSet<&str> = self.layers().flat_map(Map::keys).filter_map(Value::as_str).collect();
        names.extend(self.host.iter().flat_map(|_| HOST_MAGIC).chain(["groups"]));
        names.into_iter().map(str::to_owned).collect()
    }

    fn host(&self, name: &str) -> Option<Arc<dyn Scope>> {
        let variables = Self::new(&self.store).on_host(&self.store.inventory().canonical_name(name)?);
        variables.map_err(warn).ok().map(Self::into_scope)
    }

    fn host_names(&self) -> Vec<String> {
        self.store.inventory().host_names().map(|name| name.to_string()).collect()
    }

    fn search_path(&self) -> Vec<PathBuf> {
        let task =
            self.task.iter().flat_map(|task| task.role_folders.iter().chain(task.file_folders.first()));
        let playbook = match &self.play {
            Some(play) => Some(play.folder.clone()),
            None => self.store.magic.get("playbook_dir").map(|folder| folder.to_string().into()),
        };
        task.cloned().chain(playbook).collect::<IndexSet<_>>().into_iter().collect()
    }

    fn select_hosts(&self, pattern: &str) -> Result<Vec<String>> {
        Ok(self.store.inventory().select(pattern)?.hosts.iter().map(|name| name.to_string()).collect())
    }
}
