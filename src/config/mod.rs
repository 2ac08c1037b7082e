//! ansible.cfg and the `ANSIBLE_*` variables.

mod become_methods;
#[cfg(any(test, feature = "fuzzing"))]
pub mod fuzzing;
mod ini;
mod settings;
#[cfg(test)]
mod tests;
mod types;
mod unsupported;

use std::collections::HashMap;
use std::os::unix::fs::PermissionsExt;
use std::path::{Path, PathBuf};

use crate::error::{Error, Position, Result};
use crate::files;

pub use settings::Config;
pub use types::{Gathering, GroupNames, HashBehaviour, ResultFormat, SortOrder, Strictness};

impl Config {
    /// Reads the environment and the first ansible.cfg in Ansible's lookup order.
    pub fn load() -> Result<Self> {
        let variables = std::env::vars_os()
            .filter_map(|(name, value)| Some((name.into_string().ok()?, value.into_string().ok()?)));
        let mut sources = Sources { variables: variables.collect(), ..Sources::default() };
        if let Some(path) = sources.find_file() {
            sources.entries = ini::parse(&files::read_text(&path)?, &path)?;
            sources.path = Some(path);
        }
        Self::checked(sources)
    }

    /// Ansible would find no hosts in a source whose format is turned off.
    pub fn require_inventory_format(&self, format: &str) -> Result<()> {
        if self.inventory_enabled.iter().any(|name| name.rsplit('.').next() == Some(format)) {
            return Ok(());
        }
        Err(Error::usage(format!("an inventory source needs '{format}', which enable_plugins leaves out")))
    }

    fn checked(mut sources: Sources) -> Result<Self> {
        unsupported::check(&mut sources)?;
        Self::read(sources)
    }
}

/// The built-in values, whatever the environment says.
impl Default for Config {
    fn default() -> Self {
        Self::read(Sources::default()).expect("the defaults in the settings table are valid")
    }
}

#[derive(Default)]
struct Sources {
    path: Option<PathBuf>,
    /// By `section.key`.
    entries: ini::Entries,
    variables: HashMap<String, String>,
    warnings: Vec<Error>,
}

/// A setting as the user wrote it.
struct Written<'a> {
    text: &'a str,
    /// The variable or the key.
    name: &'a str,
    /// Absent for a variable.
    position: Option<&'a Position>,
}

impl Sources {
    fn find_file(&mut self) -> Option<PathBuf> {
        if let Some(named) = self.variables.get("ANSIBLE_CONFIG").filter(|named| !named.is_empty()) {
            let named = files::absolute(&files::expand_home(named));
            let named = if named.is_dir() { named.join("ansible.cfg") } else { named };
            if named.exists() {
                return Some(named);
            }
            self.warnings
                .push(Error::usage(format!("ANSIBLE_CONFIG names {}, which is missing", named.display())));
        }
        let local = files::absolute(Path::new("ansible.cfg"));
        if local.exists() {
            if Path::new(".").metadata().is_ok_and(|folder| folder.permissions().mode() & 0o002 == 0) {
                return Some(local);
            }
            let message = format!("ignoring {}, because anybody can write to its folder", local.display());
            self.warnings.push(Error::usage(message).with_hint("run `chmod o-w .`, or set ANSIBLE_CONFIG"));
        }
        ["~/.ansible.cfg", "/etc/ansible/ansible.cfg"]
            .map(files::expand_home)
            .into_iter()
            .find(|path| path.exists())
    }

    /// `places` are variables and `section.key` names, strongest first.
    fn find<'a>(&'a self, places: &[&'a str]) -> Option<Written<'a>> {
        places.iter().find_map(|place| match place.rsplit_once('.') {
            None => self.variables.get(*place).map(|text| Written { text, name: place, position: None }),
            Some((_, name)) => {
                let (text, position) = self.entries.get(*place)?;
                Some(Written { text: types::unquote(text), name, position: Some(position) })
            }
        })
    }
}
