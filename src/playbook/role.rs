//! Roles on disk, and each use of one.

use std::path::{Path, PathBuf};
use std::sync::Arc;

use super::fields::Fields;
use super::inherited::skip_idle_keywords;
use crate::config::HashBehaviour;
use crate::error::{Context, Error, ErrorKind, Result};
use crate::secrets::Loader;
use crate::value::{Map, Value};
use crate::vars::mapping_in;
use crate::warnings::warn;
use crate::yaml::Node;

const EXTENSIONS: [&str; 4] = [".yml", ".yaml", ".json", ""];

/// One use of a role in a play.
pub struct Role {
    pub name: String,
    /// Without the name of its collection.
    pub short_name: String,
    pub path: PathBuf,
    /// Equal for two uses that count as the same, of which only the first runs.
    pub identity: Value,
    pub allow_duplicates: bool,
    pub(super) params: Arc<Map>,
    /// The defaults and the vars of the roles that led to this one, and then its own.
    pub(super) handed_down: (Vec<Arc<Map>>, Vec<Arc<Map>>),
}

/// Which file of each folder to read in place of `main`.
#[derive(Clone, Default)]
pub(super) struct EntryPoints {
    pub tasks: Option<String>,
    pub handlers: Option<String>,
    pub defaults: Option<String>,
    pub vars: Option<String>,
    /// Whether a missing file fails only the include, if that says so.
    pub is_rescuable: Option<bool>,
}

pub struct RoleFiles {
    pub(super) name: String,
    pub(super) path: PathBuf,
    pub(super) entry_points: EntryPoints,
    pub(super) defaults: Arc<Map>,
    pub(super) vars: Arc<Map>,
    /// Each with its entry in `meta/main.yml`.
    pub(super) dependencies: Vec<(Node, RoleFiles)>,
    pub(super) allow_duplicates: bool,
    /// The collection that holds the role. Its name then starts with the collection's.
    pub(super) collection: Option<String>,
    /// The `collections` in `meta/main.yml`.
    pub(super) collections: Vec<Value>,
    pub(super) argument_specs: Value,
}

impl RoleFiles {
    /// Reads all but the tasks and handlers. Also returns the entries of the role's dependencies.
    pub(super) fn read(
        name: String,
        path: PathBuf,
        entry_points: EntryPoints,
        loader: &Loader,
        behaviour: HashBehaviour,
    ) -> Result<(Self, Vec<Node>)> {
        let mut role = Self {
            name,
            path,
            entry_points,
            defaults: Arc::default(),
            vars: Arc::default(),
            dependencies: Vec::new(),
            allow_duplicates: false,
            collection: None,
            collections: Vec::new(),
            argument_specs: Value::Null,
        };
        role.defaults =
            role.variables("defaults", role.entry_points.defaults.as_deref(), loader, behaviour)?;
        role.vars = role.variables("vars", role.entry_points.vars.as_deref(), loader, behaviour)?;
        let mut dependencies = Vec::new();
        let meta = role.file("meta", None)?.map(|path| loader.yaml(&path)).transpose()?;
        if let Some(meta) = meta.filter(|meta| !meta.to_value().is_null()) {
            let mut fields = Fields::of(&meta, "role's meta file")?;
            dependencies = fields.nodes("dependencies")?.to_vec();
            role.allow_duplicates =
                fields.value("allow_duplicates").and_then(|value| value.to_flag()).unwrap_or(false);
            role.collections = fields.list("collections");
            role.argument_specs = fields.value("argument_specs").unwrap_or_default();
            fields.take("galaxy_info");
            skip_idle_keywords(&mut fields);
            fields.finish()?;
        }
        if let Some(path) = find(&role.path.join("meta"), "argument_specs", Path::is_file) {
            role.argument_specs =
                mapping_in(&path, loader)?.get("argument_specs").cloned().unwrap_or_default();
        }
        Ok((role, dependencies))
    }

    pub(super) fn short_name(&self) -> &str {
        &self.name[self.collection.as_ref().map_or(0, |collection| collection.len() + 1)..]
    }

    /// The role's dependencies, deepest first, and then the role.
    pub(super) fn with_dependencies(&self) -> Vec<&Self> {
        self.all_dependencies().into_iter().chain([self]).collect()
    }

    pub(super) fn all_dependencies(&self) -> Vec<&Self> {
        self.dependencies.iter().flat_map(|(_, role)| role.with_dependencies()).collect()
    }

    /// The `vars` folders of the dependencies and then of the role. An entry that comes twice counts where it comes first.
    pub(super) fn exported_vars(&self) -> Vec<Arc<Map>> {
        let mut layers = Vec::new();
        self.export_dependencies(&mut Vec::new(), &mut layers);
        layers.push(self.vars.clone());
        layers
    }

    fn export_dependencies(&self, seen: &mut Vec<Value>, layers: &mut Vec<Arc<Map>>) {
        for (entry, role) in &self.dependencies {
            role.export_dependencies(seen, layers);
            let entry = match entry.to_value() {
                Value::Map(entry) if entry.len() > 1 => Value::Map(entry),
                _ => Value::from(&role.name),
            };
            if !seen.contains(&entry) {
                seen.push(entry);
                layers.extend(role.with_dependencies().iter().map(|role| role.vars.clone()));
            }
        }
    }

    /// The file to read in `folder`. `main` may be missing; one that was asked for by name may not.
    pub(super) fn file(&self, folder: &str, named: Option<&str>) -> Result<Option<PathBuf>> {
        self.locate(folder, named, Path::is_file)
    }

    fn locate(
        &self,
        folder: &str,
        named: Option<&str>,
        accepts: fn(&Path) -> bool,
    ) -> Result<Option<PathBuf>> {
        let home = self.path.join(folder);
        let exact = named.map(|name| home.join(name)).filter(|path| accepts(path));
        match (exact.or_else(|| find(&home, named.unwrap_or("main"), accepts)), named) {
            (Some(path), Some(name)) if !crate::files::absolute(&path).starts_with(&home) => Err(
                Error::parse(format!("'{name}' is not inside the {folder} folder of the role {}", self.name)),
            ),
            (None, Some(name)) if home.is_dir() || self.entry_points.is_rescuable.is_some() => Err(
                Error::parse(format!("Could not find specified file in role {}: {folder}/{name}", self.name))
                    .with_kind(if self.entry_points.is_rescuable == Some(true) {
                        ErrorKind::Failed
                    } else {
                        ErrorKind::Parse
                    }),
            ),
            (None, Some(name)) => {
                warn(Error::failed(format!(
                    "the role {} has no folder {folder}, so '{name}' is not read",
                    self.name
                )));
                Ok(None)
            }
            (found, _) => Ok(found),
        }
    }

    /// `main` may also be a folder of files.
    fn variables(
        &self,
        folder: &str,
        named: Option<&str>,
        loader: &Loader,
        behaviour: HashBehaviour,
    ) -> Result<Arc<Map>> {
        let mut pending: Vec<_> = self.locate(folder, named, Path::exists)?.into_iter().collect();
        let mut variables = Map::new();
        while let Some(path) = pending.pop() {
            if !path.is_dir() {
                behaviour.combine(&mut variables, &*mapping_in(&path, loader)?);
                continue;
            }
            let listing = path.read_dir().with_context(|| format!("cannot list {}", path.display()))?;
            let mut entries: Vec<_> =
                listing.flatten().map(|entry| entry.path()).filter(|path| holds_variables(path)).collect();
            entries.sort();
            pending.extend(entries.into_iter().rev());
        }
        Ok(Arc::new(variables))
    }
}

fn find(folder: &Path, name: &str, accepts: fn(&Path) -> bool) -> Option<PathBuf> {
    EXTENSIONS.iter().map(|extension| folder.join(format!("{name}{extension}"))).find(|path| accepts(path))
}

fn holds_variables(path: &Path) -> bool {
    let name = path.file_name().unwrap_or_default().to_string_lossy();
    let extension = name.rfind('.').map_or("", |at| &name[at..]);
    !name.starts_with('.') && !name.ends_with('~') && EXTENSIONS.contains(&extension)
}
