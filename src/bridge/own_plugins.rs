//! The modules and plugins that a repository brings along, beside its playbooks and in its roles.

use std::collections::{HashMap, HashSet};
use std::path::{Path, PathBuf};
use std::sync::Mutex;
use std::sync::atomic::{AtomicBool, Ordering};

use super::Bridge;
use crate::config::Config;
use crate::sync::lock;
use crate::value::{Value, map};

#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub enum PluginKind {
    /// Or an action.
    Module,
    Filter,
    Test,
    Lookup,
    Inventory,
    Vars,
    Callback,
}

impl PluginKind {
    pub fn name(self) -> &'static str {
        match self {
            Self::Module => "module",
            Self::Filter => "filter",
            Self::Test => "test",
            Self::Lookup => "lookup",
            Self::Inventory => "inventory",
            Self::Vars => "vars",
            Self::Callback => "callback",
        }
    }
}

const FOLDERS: [(&str, Option<PluginKind>); 10] = [
    ("library", Some(PluginKind::Module)),
    ("action_plugins", Some(PluginKind::Module)),
    ("filter_plugins", Some(PluginKind::Filter)),
    ("test_plugins", Some(PluginKind::Test)),
    ("lookup_plugins", Some(PluginKind::Lookup)),
    ("inventory_plugins", Some(PluginKind::Inventory)),
    ("vars_plugins", Some(PluginKind::Vars)),
    ("callback_plugins", Some(PluginKind::Callback)),
    ("cache_plugins", None),
    ("module_utils", None),
];
/// Documentation and leftovers, which may share a plugin's name.
const NOT_CODE: [&str; 9] = ["bak", "json", "md", "orig", "pyc", "rst", "txt", "yaml", "yml"];

#[derive(Default)]
pub(super) struct OwnPlugins {
    index: Mutex<Index>,
    /// Spares each filter and task of a repository without plugins the lock.
    has_any: AtomicBool,
}

#[derive(Clone, Default)]
struct Index {
    seen: HashSet<PathBuf>,
    /// The folders with plugin folders in them, in the order in which Ansible would search them.
    homes: Vec<PathBuf>,
    playbook_folders: Vec<PathBuf>,
    /// Each file's kind, and its name without the extension.
    files: Vec<(PluginKind, String, PathBuf)>,
    /// Whether a name is one of these plugins.
    verdicts: HashMap<(PluginKind, String), bool>,
}

impl OwnPlugins {
    pub fn new(config: &Config) -> Self {
        let own = Self::default();
        for (kind, folders) in [
            (PluginKind::Module, &config.library),
            (PluginKind::Module, &config.action_plugins),
            (PluginKind::Filter, &config.filter_plugins),
            (PluginKind::Test, &config.test_plugins),
            (PluginKind::Lookup, &config.lookup_plugins),
            (PluginKind::Inventory, &config.inventory_plugins),
            (PluginKind::Vars, &config.vars_plugins),
            (PluginKind::Callback, &config.callback_plugins),
        ] {
            folders.iter().for_each(|folder| own.add_files(kind, folder, 2));
        }
        own
    }

    fn add_files(&self, kind: PluginKind, folder: &Path, depth: usize) {
        for path in folder.read_dir().into_iter().flatten().flatten().map(|entry| entry.path()) {
            if path.is_dir() {
                (depth > 0).then(|| self.add_files(kind, &path, depth - 1));
            } else if path
                .extension()
                .is_none_or(|extension| NOT_CODE.iter().all(|other| extension != *other))
            {
                let name = path.file_stem().unwrap_or_default().to_string_lossy().into_owned();
                let mut index = lock(&self.index);
                index.files.push((kind, name, path));
                index.verdicts.clear();
                self.has_any.store(true, Ordering::Relaxed);
            }
        }
    }

    pub fn add_collections_home(&self, playbook_folder: &Path) {
        let folders = &mut lock(&self.index).playbook_folders;
        if playbook_folder.join("collections").is_dir()
            && !folders.iter().any(|known| known == playbook_folder)
        {
            folders.push(playbook_folder.to_owned());
        }
    }

    pub fn playbook_folders(&self) -> Vec<PathBuf> {
        lock(&self.index).playbook_folders.clone()
    }

    /// The homes of plugins, and the playbooks' folders that hold collections.
    pub fn folders(&self) -> (Value, Value) {
        let index = lock(&self.index);
        let list = |folders: &[PathBuf]| folders.iter().map(PathBuf::as_path).collect();
        (list(&index.homes), list(&index.playbook_folders))
    }

    /// For modules and lookups, which are named after their files.
    pub fn has_file(&self, kind: PluginKind, name: &str) -> bool {
        self.has_any.load(Ordering::Relaxed)
            && lock(&self.index).files.iter().any(|file| file.0 == kind && file.1 == name)
    }
}

impl Bridge {
    /// Makes the plugins in a playbook's or a role's folder visible, for the rest of the run.
    pub fn add_plugin_home(&self, home: &Path) {
        if !lock(&self.own.index).seen.insert(home.to_owned()) {
            return;
        }
        let present: Vec<_> = FOLDERS.iter().filter(|(name, _)| home.join(name).is_dir()).collect();
        lock(&self.own.index).homes.extend((!present.is_empty()).then(|| home.to_owned()));
        for (name, kind) in present {
            kind.iter().for_each(|kind| self.own.add_files(*kind, &home.join(name), 0));
        }
    }

    pub fn has_own(&self, kind: PluginKind) -> bool {
        self.own.has_any.load(Ordering::Relaxed)
            && lock(&self.own.index).files.iter().any(|file| file.0 == kind)
    }

    /// The names of the repository's own callback plugins.
    pub fn own_callbacks(&self) -> Vec<String> {
        let index = lock(&self.own.index);
        let is_plugin = |(kind, name, path): &&(PluginKind, String, PathBuf)| {
            *kind == PluginKind::Callback
                && name != "__init__"
                && path.extension().is_some_and(|it| it == "py")
        };
        index.files.iter().filter(is_plugin).map(|file| file.1.clone()).collect()
    }

    /// Runs `read`, and forgets the plugins that it came across. A role that never runs must not lend its own.
    pub fn looking_ahead<T>(&self, read: impl FnOnce() -> T) -> T {
        let before = lock(&self.own.index).clone();
        let result = read();
        *lock(&self.own.index) = before;
        result
    }

    /// Whether the repository has a plugin of its own with the name of a native one, which it then replaces.
    pub fn is_replaced(&self, kind: PluginKind, name: &str) -> bool {
        if kind == PluginKind::Lookup || !self.own.has_any.load(Ordering::Relaxed) {
            return self.own.has_file(kind, name);
        }
        let key = (kind, name.to_owned());
        let files: Vec<_> = {
            let index = lock(&self.own.index);
            if let Some(verdict) = index.verdicts.get(&key) {
                return *verdict;
            }
            index.files.iter().filter(|file| file.0 == kind).map(|file| file.2.clone()).collect()
        };
        // Only Python knows which filters a file holds, but a file that lacks the word holds no such filter.
        let spellings = [format!("'{name}'"), format!("\"{name}\""), format!("{name}=")];
        let mentions = |path: &PathBuf| {
            std::fs::read_to_string(path).is_ok_and(|text| spellings.iter().any(|word| text.contains(word)))
        };
        let verdict = files.iter().any(mentions)
            && self.plugin_file(kind, name).is_ok_and(|file| {
                let file = file.and_then(|file| file.canonicalize().ok());
                file.is_some() && files.iter().any(|own| own.canonicalize().ok() == file)
            });
        lock(&self.own.index).verdicts.insert(key, verdict);
        verdict
    }

    /// The file from which Ansible would take a filter or a test.
    pub fn plugin_file(&self, kind: PluginKind, name: &str) -> crate::error::Result<Option<PathBuf>> {
        let request = map! { "do" => "locate", "kind" => kind.name(), "name" => name };
        Ok(self.call(request, |_| Ok(Value::Null))?.as_str().map(PathBuf::from))
    }
}
