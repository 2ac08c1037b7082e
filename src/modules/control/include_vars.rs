//! `include_vars`

use std::path::{Path, PathBuf};
use std::sync::Arc;

use crate::config::HashBehaviour;
use crate::error::{Context, Error, Result};
use crate::inputs;
use crate::modules::{Action, Call, Conduct, Effect, Module, Outcome, Place, arguments, choices};
use crate::python::regex::{self, Flags};
use crate::value::{Map, Value, map};
use crate::vars::mapping_in;

pub const MODULE: Module = Module::action::<IncludeVars>(
    "ansible.builtin.include_vars",
    "Load variables from a file or a folder.",
    Place::Engine,
    Conduct::Reads,
)
.derived()
.free_form("file");

choices! { enum Behaviour { Replace = "replace", Merge = "merge" } }

arguments! {
    struct IncludeVars {
        /// The file, looked for in `vars/` too. It may also follow the module's name.
        file: Option<String>,
        /// A folder whose files are loaded in order of their names.
        dir: Option<String>,
        /// Put all variables in a mapping of this name.
        name: Option<String>,
        /// How many levels of `dir` to read; 0 is all.
        depth: usize = default("0"),
        /// Read only files whose names match this regular expression.
        files_matching: Option<String>,
        /// Leave out files whose names end in a match of one of these regular expressions.
        ignore_files: Vec<String> = default(""),
        /// The extensions of the files in `dir`.
        extensions: Vec<String> = default("json,yaml,yml"),
        /// Pass over files with other extensions, which are otherwise an error.
        ignore_unknown_extensions: bool = default("false"),
        /// With `merge`, mappings are merged into the variables that exist.
        hash_behaviour: Option<Behaviour>,
    }
}

impl Action for IncludeVars {
    const RUNS_IN_CHECK_MODE: bool = true;

    async fn run(self, call: &Call) -> Result<Outcome> {
        let is_for_folder = self.dir.is_some() || self.depth > 0 || self.files_matching.is_some();
        let files = match (&self.file, &self.dir) {
            (Some(file), _) if !is_for_folder => vec![call.find_file("vars", file.trim_end_matches('\n'))?],
            (None, Some(folder)) => self.files_in(&find_folder(folder, call))?,
            _ => return Err(Error::failed("include_vars needs either 'file', or 'dir' and its options")),
        };
        let merges = self.hash_behaviour == Some(Behaviour::Merge);
        let behaviour = if merges { HashBehaviour::Merge } else { HashBehaviour::Replace };
        let mut loaded = Map::new();
        for file in &files {
            loaded.extend(Arc::unwrap_or_clone(mapping_in(file, &call.services.loader)?));
        }
        if let Some(name) = &self.name {
            loaded = map! { name => loaded };
        }
        let existing = loaded
            .keys()
            .filter(|_| merges)
            .filter_map(|name| Some((name, call.scope.variable(name.as_str()?)?)));
        let mut variables: Map = existing.collect();
        behaviour.combine(&mut variables, &loaded);
        Ok(Outcome::ok()
            .with("ansible_included_var_files", files.iter().map(PathBuf::as_path).collect::<Value>())
            .with("ansible_facts", variables.clone())
            .with_effect(Effect::IncludeVars(variables)))
    }
}

/// Unlike a file, a folder has only one place.
fn find_folder(name: &str, call: &Call) -> PathBuf {
    match call.scope.variable("role_path").map(|role| PathBuf::from(role.to_string())) {
        Some(role) if Path::new(name).starts_with("vars") => {
            Some(role.join(name)).filter(|folder| folder.exists()).unwrap_or_else(|| name.into())
        }
        Some(role) => role.join("vars").join(name),
        None => call.scope.search_path().first().map_or_else(|| name.into(), |folder| folder.join(name)),
    }
}

impl IncludeVars {
    /// Folder by folder, in the order of their paths as text.
    fn files_in(&self, root: &Path) -> Result<Vec<PathBuf>> {
        inputs::note_file(root);
        let (mut found, mut pending) = (Vec::new(), vec![(root.to_owned(), 1)]);
        while let Some((folder, level)) = pending.pop() {
            let listing = folder.read_dir().with_context(|| format!("cannot list {}", folder.display()))?;
            for entry in listing.flatten() {
                let path = entry.path();
                if path.is_dir() {
                    pending.extend((level != self.depth).then(|| (path, level + 1)));
                } else if path.exists() && self.wants(&path)? {
                    found.push((folder.clone().into_os_string(), entry.file_name()));
                }
            }
        }
        found.sort();
        Ok(found.into_iter().map(|(folder, name)| Path::new(&folder).join(name)).collect())
    }

    fn wants(&self, path: &Path) -> Result<bool> {
        let name = path.file_name().unwrap_or_default().to_string_lossy();
        let matches = |pattern: &str| regex::compile(pattern, Flags::default())?.is_match(&name);
        for ignored in self.ignore_files.iter().flat_map(|patterns| patterns.split_whitespace()) {
            if matches(&format!("{ignored}$"))? {
                return Ok(false);
            }
        }
        if !self.files_matching.as_deref().map_or(Ok(true), matches)? {
            return Ok(false);
        }
        let is_known =
            self.extensions.iter().any(|known| path.extension().unwrap_or_default() == known.as_str());
        if is_known || self.ignore_unknown_extensions {
            return Ok(is_known);
        }
        Err(Error::failed(format!(
            "{} does not have a valid extension: {}",
            path.display(),
            self.extensions.join(", ")
        ))
        .with_hint("set 'ignore_unknown_extensions: true' to pass over it"))
    }
}
