//! Where the file of an `import_tasks` or `include_tasks` is looked for. Ansible's order differs between the two.

use std::path::{Path, PathBuf};

use indexmap::IndexSet;

use crate::error::{Error, Result};
use crate::files;
use crate::playbook::Inherited;

pub(super) struct Search<'a> {
    playbook: &'a Path,
    inherited: &'a Inherited,
    role: Option<&'a Path>,
    /// A role's folder for files of this kind.
    kind: &'static Path,
    folders: IndexSet<PathBuf>,
}

impl<'a> Search<'a> {
    pub fn new(playbook: &'a Path, inherited: &'a Inherited) -> Self {
        let kind = Path::new(if inherited.in_handlers { "handlers" } else { "tasks" });
        let role = inherited.role.as_ref().map(|role| role.path.as_path());
        Self { playbook, inherited, role, kind, folders: IndexSet::new() }
    }

    /// An import looks beside the files that led to it first, which are in `includers`.
    pub fn import(mut self, name: &str, includers: &[PathBuf]) -> Result<PathBuf> {
        for way in ways(includers) {
            match self.role {
                Some(role) => self.add(&role.join(self.kind).join(way), self.kind, false),
                None => self.add(self.playbook, &way, false),
            }
        }
        match self.role {
            Some(role) => self.add(role, self.kind, false),
            None => _ = self.folders.insert(self.playbook.to_owned()),
        }
        self.find(name)
    }

    /// In a role, an include tries the role's own folders and the playbook's before those.
    pub fn include(mut self, name: &str) -> Result<PathBuf> {
        self.role.into_iter().for_each(|role| self.add(role, self.kind, true));
        for way in ways(&self.inherited.includers) {
            match self.role {
                Some(role) => self.add(&role.join(self.kind).join(way), self.kind, true),
                None => self.add(self.playbook, &way, false),
            }
        }
        self.folders.insert(self.playbook.to_owned());
        self.find(name)
    }

    /// Adds the places that `subfolder` of `folder` stands for.
    fn add(&mut self, folder: &Path, subfolder: &Path, is_role: bool) {
        let is_role = is_role || looks_like_role(folder);
        let base = if is_role && folder.ends_with("tasks") { above(folder) } else { folder };
        let places = [
            Some(folder.join(subfolder)),
            Some(base.join(subfolder)),
            is_role.then(|| base.join("tasks")),
            Some(Path::new(".").join(subfolder)),
            Some(base.to_owned()),
            Some(self.playbook.join(subfolder)),
            Some(self.playbook.to_owned()),
        ];
        self.folders.extend(places.iter().flatten().map(|place| files::absolute(place)));
    }

    fn find(self, name: &str) -> Result<PathBuf> {
        let name_at_home = files::expand_home(name);
        let candidates: IndexSet<_> =
            self.folders.iter().map(|folder| files::absolute(&folder.join(&name_at_home))).collect();
        candidates.iter().find(|path| path.is_file()).cloned().ok_or_else(|| {
            let looked: Vec<_> = candidates.iter().map(|path| path.display().to_string()).collect();
            Error::failed(format!("Could not find or access '{name}'"))
                .with_hint(format!("looked for {}", looked.join(", ")))
        })
    }
}

/// The innermost includer's folder, and then that folder as seen from each includer further out.
fn ways(includers: &[PathBuf]) -> impl Iterator<Item = PathBuf> {
    includers.iter().rev().scan(None, |way: &mut Option<PathBuf>, outer| {
        *way = Some(match way.take() {
            Some(inner) if inner.is_relative() => outer.join(inner),
            Some(_) | None => outer.clone(),
        });
        way.clone()
    })
}

/// Python's `dirname`, which only takes the slash off a path that ends in one.
fn above(folder: &Path) -> &Path {
    folder.parent().filter(|_| !folder.as_os_str().as_encoded_bytes().ends_with(b"/")).unwrap_or(folder)
}

fn looks_like_role(folder: &Path) -> bool {
    let has_main =
        |folder: &Path| ["main.yml", "main.yaml", "main"].iter().any(|name| folder.join(name).exists());
    (folder.ends_with("tasks") && has_main(folder))
        || [folder, above(folder)]
            .iter()
            .any(|role| has_main(&role.join("tasks")) || has_main(&role.join("meta")))
}
