//! The variables that the inventory gives a host, in Ansible's order of precedence.

use std::path::Path;
use std::sync::Arc;

use super::vars_folder::{Owner, VarsFolder};
use super::{ALL, GroupId, HostId, Inventory};
use crate::error::{Error, Result};
use crate::program;
use crate::secrets::Loader;
use crate::value::{Map, Value, map};

const PRIORITY: &str = "ansible_group_priority";

impl Inventory {
    /// Uses the group_vars and host_vars in `playbook_dir`, in place of the previous playbook's.
    pub fn add_vars_folder(&mut self, playbook_dir: &Path) -> Result<()> {
        if self.playbook_folder.as_ref().is_none_or(|folder| folder.path() != playbook_dir) {
            self.playbook_folder = Some(Arc::new(VarsFolder::open(playbook_dir)?));
        }
        Ok(())
    }

    /// Weakest first. A host that is not in the inventory gets the variables of `all`.
    pub fn host_layers(&self, host: &str, loader: &Loader) -> Result<Vec<Arc<Map>>> {
        let mut groups =
            Vec::from_iter(self.host_id(host).map(|host| self.groups_of(host)).unwrap_or_default());
        groups.sort_by_key(|id| (self.groups[*id].depth, self.groups[*id].priority, self.group_name(*id)));
        let names: Vec<&str> = groups.iter().map(|group| &**self.group_name(*group)).collect();

        let inline = [ALL].into_iter().chain(groups).map(|group| self.groups[group].variables.clone());
        let mut layers: Vec<_> = inline.filter(|layer| !layer.is_empty()).collect();
        layers.extend(self.file_layers(Owner::Group, &["all"], loader)?);
        layers.extend(self.file_layers(Owner::Group, &names, loader)?);
        layers.extend(self.own_host_layers(host, loader)?);
        Ok(layers)
    }

    /// The layers that are set on `host` itself.
    pub fn own_host_layers(&self, host: &str, loader: &Loader) -> Result<Vec<Arc<Map>>> {
        let (name, inline) = match self.host_id(host) {
            Some(id) => (&**self.host_name(id), Some(self.hosts[id].variables.clone())),
            None => (host, self.has_host(host).then(of_implicit_localhost)),
        };
        Ok(inline.into_iter().chain(self.file_layers(Owner::Host, &[name], loader)?).collect())
    }

    /// The layers that are set on `group` itself.
    pub fn own_group_layers(&self, name: &str, loader: &Loader) -> Result<Vec<Arc<Map>>> {
        let Some(group) = self.groups.get(name) else { return Ok(Vec::new()) };
        let mut layers = vec![group.variables.clone()];
        layers.extend(self.file_layers(Owner::Group, &[name], loader)?);
        layers.extend((group.priority != 1).then(|| Arc::new(map! { PRIORITY => group.priority })));
        Ok(layers)
    }

    fn file_layers(&self, owner: Owner, names: &[&str], loader: &Loader) -> Result<Vec<Arc<Map>>> {
        let mut layers = Vec::new();
        for folder in self.inventory_folders.iter().chain(&self.playbook_folder) {
            layers.extend(self.with_plugin_layers(
                folder.layers(owner, names, loader)?,
                folder,
                owner,
                names,
            )?);
        }
        Ok(layers)
    }

    pub(super) fn set_host_variables(&mut self, host: HostId, variables: &Map) {
        if !variables.is_empty() {
            self.config.hash_behaviour.combine(Arc::make_mut(&mut self.hosts[host].variables), variables);
        }
    }

    pub(super) fn set_group_variable(&mut self, group: GroupId, name: &Value, value: &Value) -> Result<()> {
        let group = &mut self.groups[group];
        if name.as_str() == Some(PRIORITY) {
            let priority = value.to_string().trim().parse();
            group.priority =
                priority.map_err(|_| Error::parse(format!("{PRIORITY} must be a whole number")))?;
        } else {
            self.config.hash_behaviour.set(Arc::make_mut(&mut group.variables), name, value);
        }
        Ok(())
    }
}

pub(super) fn of_implicit_localhost() -> Arc<Map> {
    static VARIABLES: std::sync::LazyLock<Arc<Map>> = std::sync::LazyLock::new(|| {
        let python = program::python();
        Arc::new(map! { "ansible_python_interpreter" => python.as_path(), "ansible_connection" => "local" })
    });
    VARIABLES.clone()
}
