//! The keywords that pass from a play through its roles, imports and blocks to each task.

use std::path::{Path, PathBuf};
use std::sync::Arc;

use super::fields::Fields;
use super::{Reader, Role};
use crate::error::{Error, Position, Result};
use crate::template::is_template;
use crate::value::Value;
use crate::vars::TaskVars;
use crate::warnings::warn;

/// How deep includes, imports and role dependencies may nest, together.
const MAX_DEPTH: usize = 500;

/// The innermost value of each of these wins.
const SETTINGS: [&str; 18] = [
    "any_errors_fatal",
    "become",
    "become_exe",
    "become_flags",
    "become_method",
    "become_user",
    "check_mode",
    "connection",
    "debugger",
    "diff",
    "ignore_errors",
    "ignore_unreachable",
    "no_log",
    "port",
    "remote_user",
    "run_once",
    "throttle",
    "timeout",
];

const DEBUGGER: [&str; 5] = ["always", "never", "on_failed", "on_unreachable", "on_skipped"];

/// Settings that a play cannot have.
const INNER_SETTINGS: [&str; 2] = ["delegate_facts", "delegate_to"];

/// Lists run from the outermost level to the innermost.
#[derive(Clone, Default)]
pub struct Inherited {
    settings: Vec<(&'static str, Value)>,
    /// Within an imported or included role: how many settings and environments come from its dependencies' entries.
    pub(super) underlying: Option<(usize, usize)>,
    pub when: Vec<Value>,
    pub tags: Vec<String>,
    pub environment: Vec<Value>,
    /// By a module's full name, or `group/NAME`.
    pub module_defaults: Vec<(String, Value)>,
    /// Where short names of modules and roles are looked for first.
    pub collections: Arc<[String]>,
    /// The collection that holds the playbook, which is always searched.
    pub(super) home_collection: Option<String>,
    pub vars: Arc<TaskVars>,
    pub role: Option<Arc<Role>>,
    /// The imports and includes that led here.
    pub trail: Vec<Position>,
    /// The folder that each of them named, as it was written, or its role's.
    pub(super) includers: Vec<PathBuf>,
    /// The names that looped includes among them were written with, by their place. An import templates these anew.
    pub(super) looped_includers: Vec<(usize, Value)>,
    /// How many of those an import cannot search, as its role is read before it is put in place.
    pub(super) hidden_includers: usize,
    pub in_handlers: bool,
}

impl Inherited {
    /// The values given for a setting, innermost first. Outer ones matter when an inner one is `omit`.
    pub fn setting<'a>(&'a self, keyword: &'a str) -> impl Iterator<Item = &'a Value> {
        self.settings.iter().rev().filter(move |(name, _)| *name == keyword).map(|(_, value)| value)
    }

    pub(super) fn set(&mut self, keyword: &'static str, value: Value) {
        self.settings.push((keyword, value));
    }

    /// Replaces the collections that are searched. `role` is the collection of a role that is entered.
    pub(super) fn search_collections(&mut self, role: Option<&String>, listed: &[Value]) {
        let first = role.or(self.home_collection.as_ref()).cloned();
        // A collection's role does not see the playbook's own modules.
        let last = role.map(|_| "ansible.builtin".to_owned());
        self.collections = first.into_iter().chain(listed.iter().map(Value::to_string)).chain(last).collect();
    }

    pub(super) fn vars_mut(&mut self) -> &mut TaskVars {
        Arc::make_mut(&mut self.vars)
    }

    /// What the content of a file in `folder` inherits, when the statement at `position` brings it in.
    pub(super) fn enter(&self, position: &Position, folder: &Path) -> Result<Self> {
        if self.trail.len() >= MAX_DEPTH {
            return Err(Error::parse(format!(
                "includes, imports and roles are nested more than {MAX_DEPTH} deep"
            ))
            .at(position)
            .with_hint("look for a file or role that brings itself in"));
        }
        let mut inner = self.clone();
        inner.trail.push(position.clone());
        if inner.vars.file_folders.first().is_none_or(|first| first != folder) {
            inner.vars_mut().file_folders.insert(0, folder.to_owned());
        }
        Ok(inner)
    }

    /// Takes the keywords that every level may have, apart from `vars`.
    pub(super) fn take_common(&mut self, fields: &mut Fields, reader: &Reader) -> Result<()> {
        self.take_settings(fields, &SETTINGS);
        let environment = fields.list("environment");
        if !environment.is_empty() {
            self.environment.extend(environment);
            self.show_environment();
        }
        let collections = fields.list("collections");
        if !collections.is_empty() {
            self.search_collections(None, &collections);
        }
        for defaults in fields.list("module_defaults") {
            let refusal = || {
                Error::parse("'module_defaults' must map module names to their arguments").at(fields.position)
            };
            for (name, arguments) in defaults.as_map().ok_or_else(refusal)? {
                let name = reader.defaults_key(name.as_text().ok_or_else(refusal)?, self)?;
                self.module_defaults.retain(|(existing, _)| *existing != name);
                self.module_defaults.push((name, arguments.clone()));
            }
        }
        let debugger = self.setting("debugger").next().map(Value::to_string);
        if let Some(odd) = debugger.filter(|when| !DEBUGGER.contains(&when.as_str()) && !is_template(when)) {
            return Err(Error::parse(format!("'debugger' cannot be '{odd}'"))
                .at(fields.position)
                .with_hint(format!("use {}", DEBUGGER.join(", "))));
        }
        let tags = reader.tags(fields, self)?;
        self.tags.extend(tags);
        Ok(())
    }

    /// Takes the keywords of a role entry, block, import or task, apart from `vars`.
    pub(super) fn take_inner(&mut self, fields: &mut Fields, reader: &Reader) -> Result<()> {
        self.take_settings(fields, &INNER_SETTINGS);
        self.when.extend(fields.list("when"));
        self.take_common(fields, reader)
    }

    /// Takes the keywords of an entry in `roles` or `dependencies`. As in Ansible, the dependency of an imported or
    /// included role cannot override what surrounds that statement.
    pub(super) fn take_entry(&mut self, fields: &mut Fields, reader: &Reader) -> Result<()> {
        let before = (self.settings.len(), self.environment.len());
        self.take_inner(fields, reader)?;
        if let Some((settings, layers)) = self.underlying {
            let added = (self.settings.len() - before.0, self.environment.len() - before.1);
            self.settings[settings..].rotate_right(added.0);
            self.environment[layers..].rotate_right(added.1);
            self.underlying = Some((settings + added.0, layers + added.1));
            self.show_environment();
        }
        Ok(())
    }

    /// Sets the variable `environment`.
    fn show_environment(&mut self) {
        let layers = Value::from(self.environment.clone());
        Arc::make_mut(&mut self.vars_mut().magic).insert("environment", layers);
    }

    /// What a block, import or task with these `fields` hands down.
    pub(super) fn extended(&self, fields: &mut Fields, reader: &Reader) -> Result<Self> {
        let mut inner = self.clone();
        if let Some(vars) = fields.variables()? {
            inner.vars_mut().vars.push(vars);
        }
        // On a role's entry, this is a parameter like any other.
        inner.take_settings(fields, &["notify"]);
        inner.take_inner(fields, reader)?;
        Ok(inner)
    }

    fn take_settings(&mut self, fields: &mut Fields, keywords: &[&'static str]) {
        self.settings.extend(keywords.iter().filter_map(|&keyword| Some((keyword, fields.value(keyword)?))));
    }
}

/// Ansible accepts these in a role's meta file and on an `import_playbook`, and does nothing with them.
pub(super) fn skip_idle_keywords(fields: &mut Fields) {
    let others = ["environment", "module_defaults", "name", "vars"];
    while let Some((name, key, _)) =
        fields.take_matching(|name| SETTINGS.contains(&name) || others.contains(&name))
    {
        if name != "name" {
            warn(Error::failed(format!("'{name}' has no effect here")).at(&key.position));
        }
    }
}
