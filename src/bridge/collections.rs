//! Where collections are, and what their `meta/runtime.yml` says. Their roles and playbooks need no Ansible.

use std::collections::{HashMap, HashSet};
use std::path::{Path, PathBuf};
use std::sync::{Arc, Mutex};

use super::Bridge;
use crate::error::{Context, Error, Result};
use crate::sync::lock;
use crate::value::Value;

pub(super) const BUILTIN: &str = "ansible.builtin";
pub(super) const LEGACY: &str = "ansible.legacy";
const ROOT_NAME: &str = "ansible_collections";

#[derive(Default)]
pub(super) struct Cache {
    runtimes: Mutex<HashMap<PathBuf, Value>>,
    pub groups: Mutex<HashMap<String, Arc<HashSet<String>>>>,
}

/// A full name's collection, and the rest.
pub(super) fn split(name: &str) -> Option<(&str, &str)> {
    let (second_dot, _) = name.match_indices('.').nth(1)?;
    let is_word = |part: &str| !part.is_empty() && !part.contains(['/', ' ']);
    name.split('.').all(is_word).then(|| (&name[..second_dot], &name[second_dot + 1..]))
}

impl Bridge {
    /// The first of: beside a playbook, in `collections_path`, and installed with Ansible.
    pub(super) fn collection(&self, name: &str) -> Option<PathBuf> {
        let (namespace, name) = name.split_once('.').filter(|(namespace, _)| *namespace != "rplay")?;
        let within = |root: &Path| {
            let root = if root.ends_with(ROOT_NAME) { root.to_owned() } else { root.join(ROOT_NAME) };
            Some(root.join(namespace).join(name)).filter(|folder| folder.is_dir())
        };
        let installed = || {
            let installation = self.config.collections_scan_sys_path.then(|| self.installation().ok())??;
            installation.path.iter().find_map(|root| within(root))
        };
        (self.own.playbook_folders().iter().find_map(|folder| within(&folder.join("collections"))))
            .or_else(|| self.config.collections_path.iter().find_map(|root| within(root)))
            .or_else(installed)
    }

    /// The collection that a folder is part of.
    pub fn collection_of(path: &Path) -> Option<String> {
        let parts: Vec<_> = path.iter().filter_map(|part| part.to_str()).collect();
        let [_, namespace, name] = parts.windows(3).rfind(|parts| parts[0] == ROOT_NAME)? else {
            return None;
        };
        Some(format!("{namespace}.{name}"))
    }

    /// Says what to install, if the full name `name` is in a collection that is missing.
    pub fn collection_hint(&self, name: &str) -> Option<String> {
        let (collection, _) = split(name).filter(|(collection, _)| self.collection(collection).is_none())?;
        Some(format!("install its collection: ansible-galaxy collection install {collection}"))
    }

    /// A role's collection and folder. A short name is looked for in each collection of `search`.
    pub fn collection_role(&self, name: &str, search: &[String]) -> Option<(String, PathBuf)> {
        let within = |collection: &str, role: &str| {
            let folder = self.collection(collection)?.join("roles").join(role.replace('.', "/"));
            folder.is_dir().then(|| (collection.to_owned(), folder))
        };
        match split(name) {
            Some((collection, role)) => within(collection, role),
            None if name.contains('/') => None,
            None => (search.iter().filter(|collection| ![BUILTIN, LEGACY].contains(&collection.as_str())))
                .find_map(|collection| within(collection, name)),
        }
    }

    /// The file of a playbook that is given by its full name.
    pub fn collection_playbook(&self, name: &str) -> Option<PathBuf> {
        let (collection, playbook) = split(name)?;
        let endings = [".yml", ".yaml"];
        let stem = endings.iter().find_map(|ending| playbook.strip_suffix(ending)).unwrap_or(playbook);
        let folder = self.collection(collection)?.join("playbooks");
        (endings.iter().chain(&[""]))
            .map(|ending| folder.join(format!("{}{ending}", stem.replace('.', "/"))))
            .find(|path| path.is_file())
    }

    /// A collection's redirects and action groups.
    pub(super) fn runtime(&self, collection: &str) -> Result<Value> {
        let path = match collection {
            BUILTIN => self.installation()?.package.join("config/ansible_builtin_runtime.yml"),
            _ => self.required_collection(collection)?.join("meta/runtime.yml"),
        };
        if let Some(runtime) = lock(&self.collections.runtimes).get(&path) {
            return Ok(runtime.clone());
        }
        let text = if path.is_file() { crate::files::read_text(&path)? } else { String::new() };
        let runtime: Value =
            serde_yaml::from_str(&text).with_context(|| format!("cannot read {}", path.display()))?;
        lock(&self.collections.runtimes).insert(path, runtime.clone());
        Ok(runtime)
    }

    pub(super) fn required_collection(&self, name: &str) -> Result<PathBuf> {
        self.collection(name).ok_or_else(|| {
            let command = format!("ansible-galaxy collection install {name}");
            match self.installation() {
                Ok(_) => Error::failed(format!("the collection {name} is not installed"))
                    .with_hint(format!("run '{command}'")),
                Err(error) => Error::failed(error.message()).with_hint(format!(
                    "{}; then, if need be, run '{command}'",
                    error.hint().unwrap_or_default()
                )),
            }
        })
    }
}
