//! `import_tasks` and `include_tasks`.

use std::path::{Path, PathBuf};
use std::sync::Arc;

use super::Reader;
use crate::error::{Error, Position, Result, did_you_mean};
use crate::files;
use crate::playbook::fields::{Fields, items};
use crate::playbook::{Inherited, Step, TaskArguments};
use crate::value::{Map, Value};
use crate::yaml::{Node, NodeKind};

impl TaskArguments {
    /// The arguments of an import or include. `main` names the one that free-form text stands for.
    pub fn of_statement(&self, main: &str) -> Map {
        let mut arguments = self.fallback.as_ref().and_then(Value::as_map).cloned().unwrap_or_default();
        arguments.extend(self.named.clone());
        arguments.extend(self.free_form.clone().map(|text| (main.into(), text.into())));
        arguments
    }
}

/// Refuses any argument of `statement` that is not `known`.
pub(super) fn check_arguments(statement: &str, arguments: &Map, known: &[&str]) -> Result<()> {
    match arguments.keys().map(Value::to_string).find(|name| !known.contains(&name.as_str())) {
        Some(name) => Err(Error::parse(format!("Invalid options for {statement}: {name}"))
            .with_hint(did_you_mean(&name, known))),
        None => Ok(()),
    }
}

impl Reader<'_> {
    pub(super) fn import_tasks(
        &mut self,
        arguments: &TaskArguments,
        position: &Position,
        inherited: &Inherited,
    ) -> Result<Vec<Step>> {
        let find = || {
            let arguments = arguments.of_statement("file");
            check_arguments("import_tasks", &arguments, &["file"])?;
            let file =
                arguments.get("file").ok_or_else(|| Error::parse("No file specified for import_tasks"))?;
            self.find_task_file(&self.static_text(file, inherited)?, inherited)
        };
        let path = find().map_err(|error| error.at(position))?;
        self.task_file(&path, position, inherited)
    }

    /// Reads the file of an `include_tasks`, whose `arguments` have been templated for a host.
    pub fn include_tasks(
        &mut self,
        arguments: &Map,
        loop_vars: &Map,
        position: &Position,
        surroundings: &Inherited,
    ) -> Result<(String, Vec<Step>)> {
        check_arguments("include_tasks", arguments, &["file", "apply"])?;
        let file =
            arguments.get("file").ok_or_else(|| Error::parse("No file specified for include_tasks"))?;
        let path = self.find_task_file(file.to_string().trim(), surroundings)?;
        let inherited = self.applied(arguments, loop_vars, position, surroundings)?;
        let steps = self.task_file(&path, position, &inherited)?;
        Ok((path.display().to_string(), steps))
    }

    /// What included tasks inherit: the include's surroundings, its loop variables and its `apply`.
    pub(super) fn applied(
        &self,
        arguments: &Map,
        loop_vars: &Map,
        position: &Position,
        surroundings: &Inherited,
    ) -> Result<Inherited> {
        let mut inherited = surroundings.clone();
        if !loop_vars.is_empty() {
            inherited.vars_mut().include_params.push(Arc::new(loop_vars.clone()));
        }
        let Some(apply) = arguments.get("apply").filter(|apply| !apply.is_null()) else {
            return Ok(inherited);
        };
        let keywords = apply.as_map().ok_or_else(|| Error::parse("'apply' must be a mapping of keywords"))?;
        let leaf = |value: &Value| Node { kind: NodeKind::Scalar(value.clone()), position: position.clone() };
        let entries = keywords.iter().map(|(key, value)| (leaf(key), leaf(value))).collect();
        let block = Node { kind: NodeKind::Map(entries), position: position.clone() };
        let mut fields = Fields::of(&block, "block")?;
        fields.take("name");
        let inherited = inherited.extended(&mut fields, self)?;
        fields.finish().map(|()| inherited)
    }

    /// The steps in the file at `path`, which the statement at `position` brings in.
    pub(super) fn task_file(
        &mut self,
        path: &Path,
        position: &Position,
        outer: &Inherited,
    ) -> Result<Vec<Step>> {
        let inherited = outer.enter(position, path.parent().unwrap_or(path))?;
        let read = self
            .library
            .loader
            .yaml(path)
            .and_then(|root| self.steps(items(&root, "a file of tasks")?, &inherited));
        read.map_err(|error| error.with_note("included from", position))
    }

    fn find_task_file(&self, name: &str, inherited: &Inherited) -> Result<PathBuf> {
        let kind = if inherited.in_handlers { "handlers" } else { "tasks" };
        let role = inherited
            .role
            .iter()
            .flat_map(|role| [role.path.join(kind), role.path.join("tasks"), role.path.clone()]);
        let play = [self.play_vars.folder.clone(), self.play_vars.folder.join("tasks")];
        let beside = inherited.vars.file_folders.iter().cloned();
        let folders = beside.clone().take(1).chain(role).chain(beside).chain(play);
        let candidates: indexmap::IndexSet<_> =
            folders.map(|folder| files::absolute(&folder.join(files::expand_home(name)))).collect();
        candidates.iter().find(|path| path.is_file()).cloned().ok_or_else(|| {
            let looked: Vec<_> = candidates.iter().map(|path| path.display().to_string()).collect();
            Error::failed(format!("Could not find or access '{name}'"))
                .with_hint(format!("looked for {}", looked.join(", ")))
        })
    }
}
