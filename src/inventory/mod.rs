//! Hosts, groups and their variables.

mod address;
mod pattern;
mod sources;
#[cfg(test)]
mod tests;
mod variables;
mod vars_folder;
mod vars_plugins;

use std::path::Path;
use std::sync::{Arc, OnceLock};

use indexmap::{IndexMap, IndexSet};

use crate::bridge::Bridge;
use crate::config::{Config, GroupNames};
use crate::error::{Error, Position, Result};
use crate::secrets::Loader;
use crate::value::{Map, Value, map};
use crate::warnings::warn;

pub use address::split_port;
pub use pattern::Selection;
#[cfg(any(test, feature = "fuzzing"))]
pub use sources::fuzzing;
use vars_folder::VarsFolder;

const MAX_HOSTS: usize = 1_000_000;
const LOCALHOST_NAMES: [&str; 3] = ["localhost", "127.0.0.1", "::1"];

/// Hosts and groups are never removed, so their places in the inventory's maps identify them.
type HostId = usize;
type GroupId = usize;
const ALL: GroupId = 0;
const UNGROUPED: GroupId = 1;

#[derive(Clone)]
pub struct Inventory {
    config: Arc<Config>,
    bridge: Arc<Bridge>,
    /// Each source that is a plugin's configuration: the plugin's name, and where it is named.
    pub plugins: Vec<(String, Position)>,
    is_refreshed: bool,
    sources: Vec<String>,
    hosts: IndexMap<Arc<str>, Host>,
    groups: IndexMap<Arc<str>, Group>,
    inventory_folders: Vec<Arc<VarsFolder>>,
    playbook_folder: Option<Arc<VarsFolder>>,
    /// What tasks have added, to be added again after a refresh.
    additions: Vec<Addition>,
    groups_variable: OnceLock<Value>,
}

#[derive(Clone, Default)]
struct Host {
    variables: Arc<Map>,
    groups: IndexSet<GroupId>,
    /// The localhost that no source lists. It has an entry only once a task has put it in a group.
    implicit: bool,
}

#[derive(Clone)]
struct Group {
    variables: Arc<Map>,
    hosts: Vec<HostId>,
    children: IndexSet<GroupId>,
    parents: Vec<GroupId>,
    /// The longest way up to `all`. The variables of a deeper group win.
    depth: usize,
    priority: i64,
}

#[derive(Clone)]
enum Addition {
    Host { name: String, groups: Vec<String>, variables: Map },
    Membership { host: String, group: String, parents: Vec<String> },
}

impl Inventory {
    /// `sources` are files, folders, scripts and comma-separated host lists.
    pub fn load(sources: &[String], loader: &Loader, bridge: &Arc<Bridge>) -> Result<Self> {
        Self::read(sources, loader, bridge, false)
    }

    fn read(sources: &[String], loader: &Loader, bridge: &Arc<Bridge>, is_refreshed: bool) -> Result<Self> {
        let mut inventory = Self {
            config: bridge.config().clone(),
            bridge: bridge.clone(),
            plugins: Vec::new(),
            is_refreshed,
            sources: sources.to_vec(),
            hosts: IndexMap::new(),
            groups: IndexMap::new(),
            inventory_folders: Vec::new(),
            playbook_folder: None,
            additions: Vec::new(),
            groups_variable: OnceLock::new(),
        };
        inventory.ensure_group("all")?;
        inventory.ensure_group("ungrouped")?;
        inventory.link(ALL, UNGROUPED)?;
        sources::read_all(&mut inventory, sources, loader)?;
        inventory.adopt_strays()?;
        for name in inventory.groups.keys().filter(|name| inventory.hosts.contains_key(*name)) {
            warn(Error::parse(format!("Found both group and host with same name: {name}")));
        }
        Ok(inventory)
    }

    /// Reads the sources again, and keeps what tasks have added.
    pub fn refresh(&mut self, loader: &Loader) -> Result<()> {
        let mut fresh = Self::read(&self.sources, loader, &self.bridge, true)?;
        if let Some(folder) = &self.playbook_folder {
            fresh.add_vars_folder(folder.path())?;
        }
        for addition in &self.additions {
            match addition {
                Addition::Host { name, groups, variables } => {
                    fresh.add_host(name, groups, variables.clone())?
                }
                Addition::Membership { host, group, parents } => {
                    fresh.has_host(host) && fresh.add_to_group(host, group, parents)?
                }
            };
        }
        *self = fresh;
        Ok(())
    }

    /// In the order of their first mention, without the implicit localhost.
    pub fn host_names(&self) -> impl Iterator<Item = &Arc<str>> {
        self.hosts.iter().filter(|(_, host)| !host.implicit).map(|(name, _)| name)
    }

    /// Also true of the implicit localhost.
    pub fn has_host(&self, name: &str) -> bool {
        self.hosts.contains_key(name) || LOCALHOST_NAMES.contains(&name)
    }

    /// The host that `name` stands for: `localhost` means a listed `127.0.0.1`, if there is one.
    pub fn canonical_name(&self, name: &str) -> Option<Arc<str>> {
        match self.host_id(name) {
            Some(host) => Some(self.host_name(host).clone()),
            None => LOCALHOST_NAMES.contains(&name).then(|| name.into()),
        }
    }

    /// The `group_names` variable: sorted, and without `all`.
    pub fn group_names(&self, host: &str) -> Vec<String> {
        let groups = self.host_id(host).map(|host| self.groups_of(host)).unwrap_or_default();
        let mut names: Vec<_> = groups.into_iter().map(|group| self.group_name(group).to_string()).collect();
        names.sort();
        names
    }

    /// The `groups` variable.
    pub fn groups(&self) -> Value {
        let members =
            |group| self.members(group).into_iter().map(|host| &**self.host_name(host)).collect::<Value>();
        let groups = || self.groups.keys().enumerate().map(|(group, name)| (&**name, members(group)));
        self.groups_variable.get_or_init(|| groups().collect::<Map>().into()).clone()
    }

    /// The groups and the hosts that are directly in `group`.
    pub fn children(&self, group: &str) -> Option<(Vec<&str>, Vec<&str>)> {
        let (id, _, group) = self.groups.get_full(group)?;
        let groups = group.children.iter().map(|child| &**self.group_name(*child));
        Some((groups.collect(), self.own_hosts(id).map(|host| &**self.host_name(host)).collect()))
    }

    /// What the `add_host` module does. `name` may end in a port. Returns whether anything changed.
    pub fn add_host(&mut self, name: &str, groups: &[String], mut variables: Map) -> Result<bool> {
        let (name, port) = address::split_port(name)?;
        if let Some(port) = port {
            variables.insert("ansible_ssh_port", port);
        }
        let mut changed = self.hosts.get(name).is_none_or(|host| host.implicit);
        let host = self.ensure_host(name, None, None)?;
        if changed {
            self.hosts[host].implicit = false;
            self.join(host, ALL);
        }
        let before = self.hosts[host].variables.clone();
        self.set_host_variables(host, &variables);
        changed |= before != self.hosts[host].variables;
        for group in groups {
            let group = self.ensure_group(group)?;
            self.adopt_groups([group])?;
            changed |= self.join(host, group);
        }
        self.adopt_host(host);
        if changed {
            self.additions.push(Addition::Host { name: name.to_owned(), groups: groups.to_vec(), variables });
        }
        Ok(changed)
    }

    /// What the `group_by` module does. Returns whether anything changed.
    pub fn add_to_group(&mut self, host: &str, group: &str, parents: &[String]) -> Result<bool> {
        let host_id = match self.host_id(host) {
            Some(id) => id,
            None if self.has_host(host) => {
                let entry =
                    Host { variables: variables::of_implicit_localhost(), implicit: true, ..Host::default() };
                self.hosts.insert_full(host.into(), entry).0
            }
            None => return Err(Error::failed(format!("{host} is not in the inventory"))),
        };
        let group_id = self.ensure_group(group)?;
        let mut changed = false;
        for parent in parents {
            let parent = self.ensure_group(parent)?;
            changed |= self.link(parent, group_id)?;
            self.adopt_groups([parent])?;
        }
        self.adopt_groups([group_id])?;
        if group_id != ALL && !self.groups_of(host_id).contains(&group_id) {
            changed |= self.join(host_id, group_id);
        }
        if changed {
            let (host, group) = (host.to_owned(), group.to_owned());
            self.additions.push(Addition::Membership { host, group, parents: parents.to_vec() });
        }
        Ok(changed)
    }

    fn host_id(&self, name: &str) -> Option<HostId> {
        let other_names = if LOCALHOST_NAMES.contains(&name) { &LOCALHOST_NAMES[..] } else { &[] };
        let alias = || other_names.iter().filter_map(|name| self.hosts.get_index_of(*name)).min();
        self.hosts.get_index_of(name).or_else(alias)
    }

    fn host_name(&self, host: HostId) -> &Arc<str> {
        self.hosts.get_index(host).expect("hosts are never removed").0
    }

    fn group_name(&self, group: GroupId) -> &Arc<str> {
        self.groups.get_index(group).expect("groups are never removed").0
    }

    /// As in Ansible, only a host's first mention decides its port and its `inventory_file`.
    fn ensure_host(&mut self, name: &str, port: Option<u16>, file: Option<&Path>) -> Result<HostId> {
        if let Some(host) = self.hosts.get_index_of(name) {
            return Ok(host);
        }
        if name.is_empty() {
            return Err(Error::parse("a host's name cannot be empty"));
        }
        if self.hosts.len() >= MAX_HOSTS {
            return Err(Error::parse(format!("the inventory has more than {MAX_HOSTS} hosts")));
        }
        let folder = file.filter(|file| file.is_absolute()).and_then(Path::parent);
        let mut variables = map! { "inventory_file" => file, "inventory_dir" => folder };
        variables.extend(port.map(|port| ("ansible_port".into(), port.into())));
        self.groups_variable.take();
        Ok(self.hosts.insert_full(name.into(), Host { variables: variables.into(), ..Host::default() }).0)
    }

    fn stored_group_name(&self, name: &str) -> String {
        match self.config.group_names {
            GroupNames::Replace | GroupNames::ReplaceAndWarn => as_identifier(name),
            GroupNames::Keep | GroupNames::Warn => name.to_owned(),
        }
    }

    fn ensure_group(&mut self, name: &str) -> Result<GroupId> {
        if name.is_empty() {
            return Err(Error::parse("a group's name cannot be empty"));
        }
        let name = self.stored_group_name(name);
        if let Some(group) = self.groups.get_index_of(name.as_str()) {
            return Ok(group);
        }
        let group = Group {
            variables: Arc::default(),
            hosts: Vec::new(),
            children: IndexSet::new(),
            parents: Vec::new(),
            depth: 0,
            priority: 1,
        };
        self.groups_variable.take();
        Ok(self.groups.insert_full(name.into(), group).0)
    }

    fn join(&mut self, host: HostId, group: GroupId) -> bool {
        let is_new = self.hosts[host].groups.insert(group);
        if is_new {
            self.groups[group].hosts.push(host);
            self.groups_variable.take();
        }
        is_new
    }

    fn link(&mut self, parent: GroupId, child: GroupId) -> Result<bool> {
        if self.groups[parent].children.contains(&child) {
            return Ok(false);
        }
        if child == ALL || self.reach([parent], |group| &group.parents).contains(&child) {
            let (child, parent) = (self.group_name(child), self.group_name(parent));
            return Err(Error::parse(format!("making group {child} a child of {parent} creates a loop")));
        }
        self.groups[parent].children.insert(child);
        self.groups[child].parents.push(parent);
        let mut pending = std::collections::VecDeque::from([(child, self.groups[parent].depth + 1)]);
        while let Some((group, depth)) = pending.pop_front() {
            let group = &mut self.groups[group];
            if group.depth < depth {
                group.depth = depth;
                pending.extend(group.children.iter().map(|child| (*child, depth + 1)));
            }
        }
        self.groups_variable.take();
        Ok(true)
    }

    /// Finds a place for every group and host that the sources gave none.
    fn adopt_strays(&mut self) -> Result<()> {
        self.adopt_groups(0..self.groups.len())?;
        (0..self.hosts.len()).for_each(|host| self.adopt_host(host));
        Ok(())
    }

    /// Puts those of `groups` that have no parent under `all`.
    fn adopt_groups(&mut self, groups: impl IntoIterator<Item = GroupId>) -> Result<()> {
        for group in groups {
            if group != ALL && self.groups[group].parents.is_empty() {
                self.link(ALL, group)?;
            }
        }
        Ok(())
    }

    fn adopt_host(&mut self, host: HostId) {
        if self.is_ungrouped(host) {
            self.join(host, UNGROUPED);
        }
    }

    fn is_ungrouped(&self, host: HostId) -> bool {
        self.hosts[host].groups.iter().all(|group| matches!(*group, ALL | UNGROUPED))
    }

    /// `start` and every group that `next` leads to from there, nearest first.
    fn reach<'a, I: IntoIterator<Item = &'a GroupId>>(
        &'a self,
        start: impl IntoIterator<Item = GroupId>,
        next: impl Fn(&'a Group) -> I,
    ) -> IndexSet<GroupId> {
        let mut reached: IndexSet<_> = start.into_iter().collect();
        let mut visited = 0;
        while let Some(&group) = reached.get_index(visited) {
            reached.extend(next(&self.groups[group]));
            visited += 1;
        }
        reached
    }

    /// Every group that `host` is in, directly or not, apart from `all`.
    fn groups_of(&self, host: HostId) -> IndexSet<GroupId> {
        let own = self.hosts[host].groups.iter().copied();
        let own = own.filter(|group| *group != UNGROUPED || self.is_ungrouped(host));
        self.reach(own, |group| &group.parents).into_iter().filter(|group| *group != ALL).collect()
    }

    /// A host leaves `ungrouped` by joining any other group.
    fn own_hosts(&self, group: GroupId) -> impl Iterator<Item = HostId> {
        self.groups[group]
            .hosts
            .iter()
            .copied()
            .filter(move |host| group != UNGROUPED || self.is_ungrouped(*host))
    }

    fn members(&self, group: GroupId) -> IndexSet<HostId> {
        let hosts =
            self.reach([group], |group| &group.children).into_iter().flat_map(|group| self.own_hosts(group));
        hosts.filter(|host| group != ALL || !self.hosts[*host].implicit).collect()
    }
}

/// `name` with an underscore for each character that a variable's name could not have there.
fn as_identifier(name: &str) -> String {
    let fits = |index, character: char| character.is_alphabetic() || (index > 0 && character.is_numeric());
    name.char_indices()
        .map(|(index, character)| if fits(index, character) { character } else { '_' })
        .collect()
}
