//! Playbooks, plays, roles and tasks, parsed and checked.
//!
//! Static imports are expanded here and tags are applied, so what remains is a tree of [`Step`]s in
//! which each task carries everything that it inherits.

mod action;
mod argument_specs;
mod catalog;
mod fields;
mod inherited;
mod play;
mod reader;
mod role;
mod tags;
mod task;

use std::path::{Path, PathBuf};
use std::sync::Arc;

pub use action::{Action, Meta, TaskArguments};
pub use catalog::Catalog;
pub use inherited::Inherited;
pub use play::{Play, Prompt, Strategy};
pub use reader::{Library, Reader};
pub use role::{Role, RoleFiles};
pub use tags::TagFilter;
pub use task::{Block, Loop, Step, Steps, Task};

use crate::error::{Error, Result};
use crate::value::{Map, Value};
use crate::vars::{PlayVars, Store};
use crate::yaml::{Node, NodeKind};
use fields::Fields;

pub struct Playbook {
    /// As the user wrote it.
    pub path: PathBuf,
    pub plays: Vec<Play>,
}

impl Playbook {
    pub fn load(path: &Path, library: &Library, store: &Arc<Store>) -> Result<Self> {
        if !path.exists() {
            return Err(Error::failed(format!("the playbook: {} could not be found", path.display())));
        }
        let mut plays = Vec::new();
        read_plays(&crate::files::absolute(path), &Import::default(), library, store, &mut plays)?;
        Ok(Self { path: path.to_owned(), plays })
    }

    /// For a play that no file holds. It counts as being at `path`.
    pub fn read(path: &Path, root: &Node, library: &Library, store: &Arc<Store>) -> Result<Self> {
        let read = Fields::of(root, "play")?;
        let play = Play::read(read, path.parent().unwrap_or(path), &Import::default(), library, store)?;
        Ok(Self { path: path.file_name().unwrap_or_default().into(), plays: vec![play] })
    }
}

/// What `import_playbook` hands down to the plays that it brings.
#[derive(Clone, Default)]
struct Import {
    inherited: Inherited,
    vars: Map,
    /// The only conditions that the gathering of facts heeds.
    outermost_when: Vec<Value>,
}

fn read_plays(
    path: &Path,
    import: &Import,
    library: &Library,
    store: &Arc<Store>,
    plays: &mut Vec<Play>,
) -> Result<()> {
    let root = library.loader.yaml(path)?;
    let entries = match &root.kind {
        NodeKind::List(entries) if !entries.is_empty() => entries,
        NodeKind::List(_) | NodeKind::Scalar(Value::Null) => {
            return Err(Error::parse(format!("the playbook {} is empty", path.display())));
        }
        _ => {
            let error = Error::parse("a playbook must be a list of plays").at(&root.position);
            return Err(error.with_hint("start each play with a dash: '- hosts: all'"));
        }
    };
    let folder = path.parent().unwrap_or(path);
    let bridge = &library.bridge;
    bridge.add_playbook_folder(folder);
    for entry in entries {
        let mut fields = Fields::of(entry, "play")?;
        let spellings =
            ["import_playbook", "ansible.builtin.import_playbook", "ansible.legacy.import_playbook"];
        let Some(target) = spellings.iter().find_map(|name| fields.take(name)) else {
            plays.push(Play::read(fields, folder, import, library, store)?);
            continue;
        };
        let mut vars = fields.variables()?.map(Arc::unwrap_or_clone).unwrap_or_default();
        vars.extend(import.vars.clone());
        let play_vars =
            PlayVars { folder: folder.to_owned(), vars: Arc::new(vars.clone()), ..PlayVars::default() };
        let reader = Reader::new(library, store, play_vars);
        let mut inherited = import.inherited.enter(&target.position, folder)?;
        inherited::skip_idle_keywords(&mut fields);
        let when = fields.list("when");
        let outermost_when =
            if import.outermost_when.is_empty() { &when } else { &import.outermost_when }.clone();
        inherited.when.extend(when);
        inherited.tags.extend(reader.tags(&mut fields, &inherited)?);
        fields.finish()?;
        let name =
            reader.static_text(&target.to_value(), &inherited).map_err(|error| error.at(&target.position))?;
        let imported = crate::files::absolute(&folder.join(crate::files::expand_home(&name)));
        let in_collection = (!imported.is_file()).then(|| bridge.collection_playbook(&name)).flatten();
        let imported = in_collection.unwrap_or(imported);
        if !imported.is_file() {
            return Err(Error::failed(format!("the playbook {} could not be found", imported.display()))
                .at(&target.position)
                .with_hint(bridge.collection_hint(&name)));
        }
        read_plays(&imported, &Import { inherited, vars, outermost_when }, library, store, plays)
            .map_err(|error| error.with_note("imported here", &target.position))?;
    }
    Ok(())
}
