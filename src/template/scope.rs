//! What a template can see: variables, other hosts, and the folders where files are looked for.

use std::path::{Path, PathBuf};
use std::sync::Arc;

use crate::error::{Error, Result};
use crate::files;
use crate::gate::rehearsal;
use crate::inputs::{self, Input};
use crate::value::{Map, Value};

pub trait Scope: Send + Sync {
    /// The variable as it was written. The templar resolves trusted strings inside it, when they are read.
    fn variable(&self, name: &str) -> Option<Value>;
    fn names(&self) -> Vec<String>;
    /// `hostvars[name]`. The templar itself provides `hostvars`, `vars` and `omit`.
    fn host(&self, name: &str) -> Option<Arc<dyn Scope>>;
    fn host_names(&self) -> Vec<String>;
    /// Role folders, the task file's folder, the playbook's folder. The last one is where commands run.
    fn search_path(&self) -> Vec<PathBuf>;
    fn select_hosts(&self, pattern: &str) -> Result<Vec<String>>;
}

/// `scope` with `extra` on top of its variables.
pub fn with_variables(scope: &Arc<dyn Scope>, extra: Map) -> Arc<dyn Scope> {
    Arc::new(Extended { base: scope.clone(), extra, withheld: None, listed: &[], defaults: |_: &str| None })
}

/// `scope` for a rehearsal, which reading the variable `name` spoils.
pub fn withholding(scope: &Arc<dyn Scope>, name: &str) -> Arc<dyn Scope> {
    let withheld = Some(name.to_owned());
    Arc::new(Extended {
        base: scope.clone(),
        extra: Map::new(),
        withheld,
        listed: &[],
        defaults: |_: &str| None,
    })
}

/// `scope` with variables below its own that are worked out only if they are read. Its names include those `listed`.
pub fn with_defaults(
    scope: &Arc<dyn Scope>,
    listed: &'static [&'static str],
    defaults: impl Fn(&str) -> Option<Value> + Send + Sync + 'static,
) -> Arc<dyn Scope> {
    Arc::new(Extended { base: scope.clone(), extra: Map::new(), withheld: None, listed, defaults })
}

struct Extended<F> {
    base: Arc<dyn Scope>,
    extra: Map,
    withheld: Option<String>,
    listed: &'static [&'static str],
    defaults: F,
}

impl<F: Fn(&str) -> Option<Value> + Send + Sync> Scope for Extended<F> {
    fn variable(&self, name: &str) -> Option<Value> {
        if self.withheld.as_deref() == Some(name) {
            rehearsal::forbid().ok()?;
        }
        self.extra.get(name).cloned().or_else(|| self.base.variable(name)).or_else(|| (self.defaults)(name))
    }

    fn names(&self) -> Vec<String> {
        if self.withheld.is_some() {
            rehearsal::forbid().ok();
        }
        let mut names = self.base.names();
        names.retain(|name| !self.extra.contains(name));
        names.extend(self.extra.keys().map(Value::to_string));
        let is_missing =
            |name: &&&str| !names.iter().any(|known| known == **name) && (self.defaults)(name).is_some();
        let defaults: Vec<_> = self.listed.iter().filter(is_missing).map(ToString::to_string).collect();
        names.extend(defaults);
        names
    }

    fn host(&self, name: &str) -> Option<Arc<dyn Scope>> {
        self.base.host(name)
    }

    fn host_names(&self) -> Vec<String> {
        self.base.host_names()
    }

    fn search_path(&self) -> Vec<PathBuf> {
        self.base.search_path()
    }

    fn select_hosts(&self, pattern: &str) -> Result<Vec<String>> {
        self.base.select_hosts(pattern)
    }
}

/// Finds a file or folder as Ansible does: in each search folder's `subfolder`, then in the folder itself.
pub fn find_file(scope: &dyn Scope, subfolder: &str, name: &str) -> Result<PathBuf> {
    let candidates = candidates(&scope.search_path(), subfolder, name);
    let exists = |path: &&PathBuf| {
        inputs::note(|| Input::Presence(path.to_path_buf()));
        path.exists()
    };
    candidates.iter().find(exists).cloned().ok_or_else(|| {
        let places: Vec<_> = candidates.iter().map(|path| path.display().to_string()).collect();
        Error::failed(format!("cannot find '{name}' on the controller; looked for {}", places.join(", ")))
    })
}

fn candidates(folders: &[PathBuf], subfolder: &str, name: &str) -> Vec<PathBuf> {
    if name.starts_with(['/', '~']) {
        let expanded = super::python::paths::expand_variables(name);
        return vec![files::absolute(&files::expand_home(expanded.as_deref().unwrap_or(name)))];
    }
    let mut found = Vec::new();
    for folder in folders.iter().map(|folder| files::absolute(folder)) {
        let mut places = Vec::new();
        // A task file one folder below a role's `tasks` still sees that role's files.
        if let Some(tasks) = folder.parent().filter(|parent| parent.ends_with("tasks")) {
            places.extend([tasks.parent().unwrap_or(Path::new("/")).join(subfolder), tasks.to_owned()]);
        }
        places.extend([folder.join(subfolder), folder]);
        for path in places.into_iter().map(|place| place.join(name)) {
            if !found.contains(&path) {
                found.push(path);
            }
        }
    }
    found
}
