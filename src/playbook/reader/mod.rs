//! Turns YAML into steps: at start-up for whole plays, and during the run for dynamic includes.

mod includes;
mod roles;
mod search;
mod steps;

use std::sync::Arc;

use indexmap::IndexSet;

pub(super) use roles::Content;
pub(super) use steps::{block_of, plain_block};

use super::action::{STATEMENTS, without_builtin_prefix};
use super::fields::Fields;
use super::{Catalog, Inherited, RoleFiles, TagFilter, Task};
use crate::bridge::{Bridge, Route};
use crate::config::Config;
use crate::error::{Error, ErrorKind, Result};
use crate::secrets::Loader;
use crate::template::{Templar, is_template};
use crate::value::{Map, Text, Value, map};
use crate::vars::{PlayVars, Store, Variables};
use crate::warnings::warn;

/// What reading needs for the whole run.
pub struct Library {
    pub loader: Arc<Loader>,
    pub templar: Arc<Templar>,
    pub bridge: Arc<Bridge>,
    pub config: Arc<Config>,
    pub tags: TagFilter,
    pub catalog: Catalog,
}

/// Reads steps for one play, and collects what they add to it.
pub struct Reader<'a> {
    library: &'a Library,
    store: &'a Arc<Store>,
    /// Grows by the defaults and vars of each public role.
    pub play_vars: Arc<PlayVars>,
    /// The groups of handlers that imported and included roles bring.
    pub handlers: Vec<Vec<Arc<Task>>>,
    tasks_read: usize,
}

impl<'a> Reader<'a> {
    pub fn new(library: &'a Library, store: &'a Arc<Store>, play_vars: impl Into<Arc<PlayVars>>) -> Self {
        Self { library, store, play_vars: play_vars.into(), handlers: Vec::new(), tasks_read: 0 }
    }

    /// Templates a value that is needed before any host is known.
    pub(super) fn static_value(&self, value: &Value, inherited: &Inherited) -> Result<Value> {
        if value.as_str().is_some_and(|text| !is_template(text)) {
            return Ok(value.clone());
        }
        let templar = &self.library.templar;
        let scope = Variables::new(self.store)
            .in_play(&self.play_vars, templar)?
            .in_task(&inherited.vars)
            .into_scope();
        templar.resolve(value, &scope).map(Option::unwrap_or_default).map_err(|error| match error.kind() {
            ErrorKind::Undefined => error.with_note(
                "this is read before the play starts, so it cannot use facts or inventory variables; an include can",
                None,
            ),
            _ => error,
        })
    }

    pub(super) fn static_text(&self, value: &Value, inherited: &Inherited) -> Result<String> {
        match self.static_value(value, inherited)? {
            Value::Str(text) if !text.trim().is_empty() => Ok(text.trim().to_owned()),
            Value::Int(number) => Ok(number.to_string()),
            other => Err(Error::parse(format!("expected a name, not {}", other.repr()))),
        }
    }

    pub(super) fn tags(&self, fields: &mut Fields, inherited: &Inherited) -> Result<Vec<String>> {
        let mut pending = match fields.value("tags") {
            None => Vec::new(),
            Some(Value::Str(text)) if !is_template(&text) || text.split(',').all(is_whole) => {
                let tags =
                    text.split(',').map(|tag| self.static_value(&text.derive(tag.trim()).into(), inherited));
                tags.collect::<Result<_>>().map_err(|error| error.at(fields.position))?
            }
            Some(value) => {
                vec![self.static_value(&value, inherited).map_err(|error| error.at(fields.position))?]
            }
        };
        let mut tags = Vec::new();
        while let Some(value) = pending.pop() {
            match value {
                Value::List(items) => pending.extend(items.iter().cloned()),
                Value::Map(_) => {
                    return Err(Error::parse("'tags' must be a name or a list of names").at(fields.position));
                }
                tag => tags.push(tag.to_string()),
            }
        }
        for tag in tags.iter().filter(|tag| ["all", "tagged", "untagged"].contains(&tag.as_str())) {
            warn(
                Error::failed(format!("the tag '{tag}' has a meaning of its own in --tags and --skip-tags"))
                    .at(fields.position),
            );
        }
        Ok(tags)
    }

    pub(super) fn is_action(&self, name: &str, inherited: &Inherited) -> bool {
        let catalog = &self.library.catalog;
        if (catalog.full_name)(name).is_some() || STATEMENTS.contains(&without_builtin_prefix(name)) {
            return true;
        }
        catalog.may_exist(name, !inherited.collections.is_empty())
            || self.route(name, inherited).full_name().is_some()
    }

    pub(super) fn route(&self, name: &str, inherited: &Inherited) -> Route {
        self.bridge().route(name, &inherited.collections, self.library.catalog.full_name)
    }

    pub(super) fn bridge(&self) -> &Bridge {
        &self.library.bridge
    }

    pub(super) fn unknown_action(&self, name: &str) -> Error {
        let removed =
            (without_builtin_prefix(name) == "include").then_some("use include_tasks or import_tasks");
        Error::parse(format!("couldn't resolve module/action '{name}'"))
            .with_hint(removed)
            .with_hint(self.library.catalog.suggest(name))
    }

    /// The one spelling under which `module_defaults` for `name` are kept.
    pub(super) fn defaults_key(&self, name: &Text, inherited: &Inherited) -> Result<String> {
        if let Some(group) = name.strip_prefix("group/") {
            let members = self.bridge().action_group(group, self.library.catalog.full_name);
            return members.map(|_| name.to_string()).map_err(|error| error.at(name.position()));
        }
        match self.route(name, inherited).full_name() {
            Some(full_name) => Ok(full_name.to_owned()),
            None if self.is_action(name, inherited) => Ok(name.to_string()),
            None => Err(self.unknown_action(name).context("'module_defaults'").at(name.position())),
        }
    }

    /// Shows a role's defaults and vars to the whole play.
    pub(super) fn publish(&mut self, role: &RoleFiles) {
        let play = Arc::make_mut(&mut self.play_vars);
        let combine = |all: &mut Arc<Map>, layers: Vec<Arc<Map>>| {
            layers.iter().for_each(|layer| self.store.hash_behaviour.combine(Arc::make_mut(all), layer));
        };
        combine(
            &mut play.role_defaults,
            role.with_dependencies().iter().map(|role| role.defaults.clone()).collect(),
        );
        combine(&mut play.role_vars, role.exported_vars());
    }

    /// Adds roles to `ansible_play_role_names` and its kin.
    pub(super) fn enlist<'r>(&mut self, roles: impl IntoIterator<Item = &'r RoleFiles>) {
        let magic = Arc::make_mut(&mut Arc::make_mut(&mut self.play_vars).magic);
        let listed = |name| magic.get(name).and_then(Value::as_list).unwrap_or_default().iter().cloned();
        let mut own: Vec<_> = listed("ansible_play_role_names").collect();
        let mut dependencies: IndexSet<_> = listed("ansible_dependent_role_names").collect();
        let mut all: IndexSet<_> = listed("ansible_role_names").collect();
        for role in roles {
            own.push(Value::from(&role.name));
            dependencies.extend(role.all_dependencies().iter().map(|role| Value::from(&role.name)));
            all.extend(role.with_dependencies().iter().map(|role| Value::from(&role.name)));
        }
        let own = Value::from(own);
        magic.extend(map! {
            "role_names" => &own,
            "ansible_play_role_names" => own,
            "ansible_dependent_role_names" => dependencies.into_iter().collect::<Value>(),
            "ansible_role_names" => all.into_iter().collect::<Value>(),
        });
    }
}

/// Whether a piece of text closes each expression that it opens.
fn is_whole(piece: &str) -> bool {
    !piece.contains("{%") && piece.matches("{{").count() == piece.matches("}}").count()
}
