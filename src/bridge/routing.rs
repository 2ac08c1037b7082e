//! What a plugin's name stands for, after `collections`, redirects and the repository's own.

use std::collections::HashSet;
use std::path::PathBuf;
use std::sync::Arc;

use super::collections::{BUILTIN, LEGACY, split};
use super::{Bridge, PluginKind};
use crate::error::{Error, Result};
use crate::sync::lock;
use crate::value::Value;

const MAX_REDIRECTS: usize = 20;

/// The full name of the native module that a name stands for.
type Native = fn(&str) -> Option<&'static str>;

#[derive(Clone)]
pub enum Route {
    /// With the module's full name, as for `Bridged`.
    Native(&'static str),
    /// Its files are there, but Ansible may not be.
    Bridged(String),
    /// With the reason.
    Missing(Error),
}

impl Route {
    pub fn full_name(&self) -> Option<&str> {
        match self {
            Self::Native(name) => Some(name),
            Self::Bridged(name) => Some(name),
            Self::Missing(_) => None,
        }
    }
}

impl Bridge {
    /// `search` is the `collections` keyword.
    pub fn route(&self, name: &str, search: &[String], native: Native) -> Route {
        let kind = PluginKind::Module;
        if search.is_empty() || name.contains('.') {
            return self.follow(kind, name, native);
        }
        let mut routes =
            search.iter().map(|collection| self.follow(kind, &format!("{collection}.{name}"), native));
        routes.find(|route| route.full_name().is_some()).unwrap_or_else(|| self.follow(kind, name, native))
    }

    /// Whether there are files for a lookup or an inventory plugin.
    pub fn find(&self, kind: PluginKind, name: &str) -> Result<()> {
        match self.follow(kind, name, |_| None) {
            Route::Missing(reason) => Err(reason),
            _ => Ok(()),
        }
    }

    fn follow(&self, kind: PluginKind, name: &str, native: Native) -> Route {
        let (collection, short) = split(name).unwrap_or((LEGACY, name));
        if collection == LEGACY && self.own.has_file(kind, short) {
            return Route::Bridged(format!("{LEGACY}.{short}"));
        } else if let Some(full_name) = native(name) {
            return Route::Native(full_name);
        }
        let mut name = if collection == LEGACY { format!("{BUILTIN}.{short}") } else { name.to_owned() };
        for _ in 0..MAX_REDIRECTS {
            match self.redirect(kind, &name) {
                Ok(Some(next)) => name = next,
                Ok(None) => return Route::Bridged(name),
                Err(reason) => return Route::Missing(reason),
            }
            if let Some(full_name) = native(&name) {
                return Route::Native(full_name);
            }
        }
        Route::Missing(Error::failed(format!("the redirects of {name} form a loop")))
    }

    /// Where the full name `name` leads. `None` if it is the plugin's own.
    fn redirect(&self, kind: PluginKind, name: &str) -> Result<Option<String>> {
        let lacks = |owner: &str| Error::failed(format!("{owner} has no such {} either", kind.name()));
        let (collection, short) = split(name).ok_or_else(|| lacks("Ansible"))?;
        let sections: &[&str] =
            if kind == PluginKind::Module { &["modules", "action"] } else { &[kind.name()] };
        let folders: Vec<PathBuf> = if collection == BUILTIN {
            let package = &self.installation()?.package;
            let home = |section| if section == "modules" { package.clone() } else { package.join("plugins") };
            sections.iter().map(|section| home(*section).join(section)).collect()
        } else {
            let plugins = self.required_collection(collection)?.join("plugins");
            sections.iter().map(|section| plugins.join(section)).collect()
        };
        let file = short.replace('.', "/");
        let has_file = |folder: &PathBuf| {
            ["py", "ps1", "sh", ""]
                .iter()
                .any(|extension| folder.join(&file).with_extension(extension).is_file())
        };
        let exists = folders.iter().any(has_file);
        // ansible-core's own table is large, and never redirects a plugin that it still has.
        if exists && collection == BUILTIN {
            return Ok(None);
        }
        let runtime = self.runtime(collection)?;
        // An action may be redirected to another action while the module stays where it is.
        let sections = if exists { &sections[..1] } else { sections };
        let rule = sections.iter().find_map(|section| runtime.path(&["plugin_routing", section, short]));
        if let Some(tombstone) = rule.and_then(|rule| rule.get("tombstone")) {
            let advice = tombstone.get("warning_text").map(Value::to_string);
            return Err(Error::failed(format!("{name} has been removed")).with_hint(advice));
        }
        match rule.and_then(|rule| rule.get("redirect")) {
            Some(next) => Ok(Some(next.to_string())),
            None if exists => Ok(None),
            None => Err(lacks(if collection == BUILTIN { "Ansible" } else { collection })),
        }
    }

    /// The full names of the modules in an action group of `module_defaults`. It is empty if the
    /// group's collection is not installed, since its modules then fail anyway.
    pub fn action_group(&self, group: &str, native: Native) -> Result<Arc<HashSet<String>>> {
        if let Some(members) = lock(&self.collections.groups).get(group) {
            return Ok(members.clone());
        }
        let qualified =
            |name: &str, home: &str| split(name).map_or(format!("{home}.{name}"), |_| name.to_owned());
        let (mut members, mut groups) =
            (HashSet::new(), indexmap::IndexSet::from([qualified(group, BUILTIN)]));
        let mut visited = 0;
        while let Some(current) = groups.get_index(visited).cloned() {
            visited += 1;
            let Some((collection, short)) = split(&current) else { continue };
            let Ok(runtime) = self.runtime(collection) else { continue };
            let entries =
                [short, &current].into_iter().find_map(|name| runtime.path(&["action_groups", name]));
            if entries.is_none() && visited == 1 {
                return Err(Error::parse(format!("could not resolve the module_defaults group {current}")));
            }
            for entry in entries.and_then(Value::as_list).unwrap_or_default() {
                if let Some(name) = entry.as_str() {
                    let route = self.follow(PluginKind::Module, &qualified(name, collection), native);
                    members.extend(route.full_name().map(str::to_owned));
                } else if let Some(others) = entry.path(&["metadata", "extend_group"]) {
                    let others = others.as_list().unwrap_or(std::slice::from_ref(others));
                    groups.extend(others.iter().map(|other| qualified(&other.to_string(), collection)));
                }
            }
        }
        let members = Arc::new(members);
        lock(&self.collections.groups).insert(group.to_owned(), members.clone());
        Ok(members)
    }
}
