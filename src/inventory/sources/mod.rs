//! Works out what each inventory source is, and reads it.

#[cfg(any(test, feature = "fuzzing"))]
pub mod fuzzing;
mod ini;
mod plugin;
mod python_literal;
mod script;
mod yaml;

use std::path::Path;
use std::sync::Arc;

use fancy_regex::Regex;

use super::vars_folder::{self, MAX_FOLDER_DEPTH, VarsFolder};
use super::{GroupId, Inventory, UNGROUPED, address, as_identifier};
use crate::config::GroupNames;
use crate::error::{Context, Error, Result};
use crate::files;
use crate::secrets::Loader;
use crate::value::Map;
use crate::warnings::warn;

const DEFAULT_SOURCE: &str = "/etc/ansible/hosts";

/// Adds one source's content to the inventory.
struct Reader<'a> {
    inventory: &'a mut Inventory,
    loader: &'a Loader,
    path: &'a Path,
}

pub fn read_all(inventory: &mut Inventory, sources: &[String], loader: &Loader) -> Result<()> {
    let mut found_any = false;
    for source in sources.iter().filter(|source| !source.is_empty()) {
        let path = files::absolute(&files::expand_home(source));
        if source.contains(',') && !path.exists() {
            Reader { inventory, loader, path: Path::new(source) }.host_list(source)?;
            found_any = true;
            continue;
        }
        let mut reader = Reader { inventory, loader, path: &path };
        if path.is_dir() {
            found_any |= reader.folder(0)?;
        } else if path.exists() {
            reader.file()?;
            found_any = true;
        } else if source != DEFAULT_SOURCE {
            let hint =
                (!source.contains('/')).then(|| format!("for a single host, add a comma: -i {source},"));
            reader.skip(Error::parse("there is no such file or folder").with_hint(hint))?;
        }
        let folder = if path.is_dir() { &path } else { path.parent().unwrap_or(&path) };
        inventory.inventory_folders.push(Arc::new(VarsFolder::open(folder)?));
    }
    if !found_any && inventory.config.inventory_unparsed_is_failed {
        return Err(Error::failed("No inventory was parsed, and unparsed_is_failed is set"));
    }
    if !found_any && inventory.config.inventory_unparsed_warning {
        warn(Error::parse("No inventory was parsed, only implicit localhost is available"));
    }
    Ok(())
}

impl Reader<'_> {
    fn host_list(&mut self, list: &str) -> Result<()> {
        self.inventory.config.require_inventory_format("host_list")?;
        for entry in list.split(',').map(str::trim).filter(|entry| !entry.is_empty()) {
            let (name, port) = address::split_port(entry)?;
            let host = self.inventory.ensure_host(name, port, Some(self.path))?;
            self.inventory.join(host, UNGROUPED);
        }
        Ok(())
    }

    /// Returns whether the folder held any inventory.
    fn folder(&mut self, depth: usize) -> Result<bool> {
        if depth > MAX_FOLDER_DEPTH {
            return Err(Error::parse(format!(
                "{} is more than {MAX_FOLDER_DEPTH} folders deep",
                self.path.display()
            )));
        }
        let mut found_any = false;
        for name in vars_folder::list(self.path)? {
            if !self.is_ignored(&name)? {
                let path = self.path.join(&name);
                let mut entry = Reader { inventory: self.inventory, loader: self.loader, path: &path };
                found_any |=
                    if path.is_dir() { entry.folder(depth + 1)? } else { entry.file_in_folder(&name)? };
            }
        }
        Ok(found_any)
    }

    fn is_ignored(&self, name: &str) -> Result<bool> {
        let config = &self.inventory.config;
        for pattern in &config.inventory_ignore_patterns {
            let matches = Regex::new(pattern).and_then(|pattern| pattern.is_match(name));
            if matches.with_context(|| format!("cannot apply the inventory ignore pattern {pattern}"))? {
                return Ok(true);
            }
        }
        Ok(name.starts_with('.')
            || matches!(name, "group_vars" | "host_vars" | "vars_plugins")
            || config.inventory_ignore_extensions.iter().any(|ending| name.ends_with(ending)))
    }

    /// A broken inventory is an error, since `all:!prod` would mean something else without it.
    /// A stray file that is not named like one is skipped whole.
    fn file_in_folder(&mut self, name: &str) -> Result<bool> {
        let named_like_one = matches!(self.extension().as_str(), "ini" | "yml" | "yaml" | "json" | "toml")
            || matches!(name, "hosts" | "inventory");
        if named_like_one || script::is_script(self.path) {
            return self.file().map(|()| true);
        }
        let before = self.inventory.clone();
        let Err(error) = self.file() else { return Ok(true) };
        *self.inventory = before;
        self.skip(error).map(|()| false)
    }

    fn skip(&self, reason: Error) -> Result<()> {
        let warning =
            reason.context(format!("Unable to parse {} as an inventory source", self.path.display()));
        if self.inventory.config.inventory_any_unparsed_is_failed {
            return Err(warning);
        }
        warn(warning);
        Ok(())
    }

    fn extension(&self) -> String {
        self.path.extension().unwrap_or_default().to_string_lossy().to_lowercase()
    }

    fn file(&mut self) -> Result<()> {
        if script::is_script(self.path) {
            self.inventory.config.require_inventory_format("script")?;
            return self
                .script()
                .with_context(|| format!("cannot use the inventory script {}", self.path.display()));
        }
        if self.extension() == "toml" {
            return Err(Error::parse(format!(
                "{}: rplay does not read TOML inventories",
                self.path.display()
            ))
            .with_hint("convert it with `ansible-inventory --list --yaml --export`"));
        }
        let opened = self.loader.open(self.path)?;
        if !matches!(self.extension().as_str(), "" | "yml" | "yaml" | "json") {
            return self.ini(&opened);
        }
        // As in Ansible, these names may hold either format.
        let yaml_error = match self.loader.parse(&opened) {
            Ok(root) if yaml::is_inventory(&root) => return self.yaml(&root),
            Ok(root) => {
                Error::parse("a YAML inventory is a mapping of groups, each with hosts, vars or children")
                    .at(&root.position)
            }
            Err(error) => error,
        };
        let is_yaml_line = |line: &str| line == "---" || line.ends_with(':');
        let meant_as_yaml =
            !self.extension().is_empty() || opened.text.lines().map(str::trim).any(is_yaml_line);
        self.ini(&opened).map_err(|ini_error| if meant_as_yaml { yaml_error } else { ini_error })
    }

    fn group(&mut self, name: &str) -> Result<GroupId> {
        let consequence = match self.inventory.config.group_names {
            GroupNames::Warn => Some("but not replaced"),
            GroupNames::ReplaceAndWarn => Some("and replaced"),
            GroupNames::Keep | GroupNames::Replace => None,
        };
        if let Some(consequence) = consequence.filter(|_| as_identifier(name) != name) {
            warn(Error::parse(format!("Invalid characters were found in group names {consequence}")));
        }
        self.inventory.ensure_group(name)
    }

    /// Adds the hosts that `pattern`, with its ranges and port, stands for.
    fn hosts(&mut self, pattern: &str, group: GroupId, variables: &Map) -> Result<()> {
        let (pattern, port) = address::split_port(pattern)?;
        for name in address::expand(pattern)? {
            let host = self.inventory.ensure_host(&name, port, Some(self.path))?;
            self.inventory.join(host, group);
            self.inventory.set_host_variables(host, variables);
        }
        Ok(())
    }
}
