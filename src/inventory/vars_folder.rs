//! The group_vars and host_vars beside an inventory or a playbook.

use std::collections::{BTreeSet, HashMap};
use std::path::{Path, PathBuf};
use std::sync::{Arc, Mutex};

use crate::error::{Context, Error, Result};
use crate::secrets::{Loader, sops};
use crate::sync::lock;
use crate::value::{Map, Value};
use crate::warnings::warn;

/// A link can lead back to its own folder.
pub const MAX_FOLDER_DEPTH: usize = 20;

#[derive(Clone, Copy)]
pub enum Owner {
    Group,
    Host,
}

/// Files are read when a host first needs them, so a secret that the run does not use needs no key.
pub struct VarsFolder {
    path: PathBuf,
    groups: Listing,
    hosts: Listing,
    /// What vars plugins gave, by whether it is for a host, and the names.
    answers: Mutex<HashMap<(bool, String), Value>>,
}

struct Listing {
    folder: PathBuf,
    entries: BTreeSet<String>,
    loaded: Mutex<HashMap<String, Arc<[File]>>>,
}

struct File {
    variables: Arc<Map>,
    is_sops: bool,
}

impl VarsFolder {
    pub fn open(path: &Path) -> Result<Self> {
        let listing = |name| {
            let folder = path.join(name);
            if folder.is_file() {
                warn(Error::parse(format!("skipping {}, which is not a folder", folder.display())));
            }
            let entries = if folder.is_dir() { list(&folder)? } else { BTreeSet::new() };
            Result::<_>::Ok(Listing { folder, entries, loaded: Mutex::default() })
        };
        Ok(Self {
            path: path.to_owned(),
            groups: listing("group_vars")?,
            hosts: listing("host_vars")?,
            answers: Mutex::default(),
        })
    }

    pub fn path(&self) -> &Path {
        &self.path
    }

    /// Plugins are asked once, since one may ask a server or a person.
    pub fn plugins_answer(
        &self,
        of_host: bool,
        names: &[&str],
        ask: impl FnOnce() -> Result<Value>,
    ) -> Result<Value> {
        let key = (of_host, names.join(","));
        let known = lock(&self.answers).get(&key).cloned();
        known.map_or_else(ask, Ok).inspect(|answer| _ = lock(&self.answers).insert(key, answer.clone()))
    }

    /// Weakest first. SOPS files come last, as their plugin runs after Ansible's own.
    pub fn layers(&self, owner: Owner, names: &[&str], loader: &Loader) -> Result<Vec<Arc<Map>>> {
        let listing = match owner {
            Owner::Group => &self.groups,
            Owner::Host => &self.hosts,
        };
        if listing.entries.is_empty() {
            return Ok(Vec::new());
        }
        let found = names.iter().map(|name| listing.files(name, loader)).collect::<Result<Vec<_>>>()?;
        let mut files: Vec<_> = found.iter().flat_map(|files| files.iter()).collect();
        files.sort_by_key(|file| file.is_sops);
        Ok(files.into_iter().map(|file| file.variables.clone()).collect())
    }
}

impl Listing {
    fn files(&self, name: &str, loader: &Loader) -> Result<Arc<[File]>> {
        let mut loaded = lock(&self.loaded);
        if let Some(files) = loaded.get(name) {
            return Ok(files.clone());
        }
        let mut paths = Vec::new();
        for endings in [&["", ".yml", ".yaml", ".json"][..], &[".sops.yaml", ".sops.yml", ".sops.json"]] {
            let mut present =
                endings.iter().filter_map(|ending| self.entries.get(&format!("{name}{ending}")));
            let Some(first) = present.next() else { continue };
            collect(self.folder.join(first), 0, &mut paths)?;
            for hidden in present {
                let hidden = self.folder.join(hidden);
                warn(Error::parse(format!("{} is not read, because {first} is beside it", hidden.display())));
            }
        }
        let files: Arc<[File]> = paths.iter().map(|path| read(path, loader)).collect::<Result<_>>()?;
        loaded.insert(name.to_owned(), files.clone());
        Ok(files)
    }
}

pub fn list(folder: &Path) -> Result<BTreeSet<String>> {
    let names = folder.read_dir().and_then(|entries| {
        entries
            .map(|entry| Ok(entry?.file_name().to_string_lossy().into_owned()))
            .collect::<std::io::Result<_>>()
    });
    names.with_context(|| format!("cannot list {}", folder.display()))
}

fn collect(path: PathBuf, depth: usize, files: &mut Vec<PathBuf>) -> Result<()> {
    if !path.is_dir() {
        files.push(path);
        return Ok(());
    }
    if depth > MAX_FOLDER_DEPTH {
        return Err(Error::parse(format!("{} is more than {MAX_FOLDER_DEPTH} folders deep", path.display())));
    }
    for name in list(&path)?.iter().filter(|name| !name.starts_with('.') && !name.ends_with('~')) {
        let entry = path.join(name);
        let is_yaml = |extension| ["yml", "yaml", "json"].iter().any(|known| extension == *known);
        if entry.extension().is_none_or(|extension: &std::ffi::OsStr| is_yaml(extension) && !entry.is_dir()) {
            collect(entry, depth + 1, files)?;
        }
    }
    Ok(())
}

fn read(path: &Path, loader: &Loader) -> Result<File> {
    let root = loader.yaml(path)?;
    let variables = match root.to_value() {
        Value::Map(variables) => variables,
        empty if !empty.is_truthy() => Arc::default(),
        other => {
            let message =
                format!("{} must hold a mapping of variables, not a {}", path.display(), other.type_name());
            return Err(Error::parse(message)
                .at(&root.position)
                .with_hint("write each one as `name: value`"));
        }
    };
    Ok(File { variables, is_sops: sops::has_vars_name(path) })
}
