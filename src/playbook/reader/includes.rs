//! `import_tasks` and `include_tasks`.

use std::path::{Path, PathBuf};
use std::sync::Arc;

use super::Reader;
use super::search::Search;
use super::steps::handlers_in;
use crate::error::{Error, Position, Result, did_you_mean};
use crate::playbook::fields::{Fields, items};
use crate::playbook::{Action, Inherited, Step, Task, TaskArguments};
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
            let name = self.static_text(file, inherited)?;
            Ok((self.find_import(&name, inherited)?, name))
        };
        let (path, name) = find().map_err(|error: Error| error.at(position))?;
        let mut inherited = inherited.clone();
        inherited.includers.push(folder_of(&name).into());
        self.task_file(&path, position, &inherited)
    }

    /// As in Ansible, a search that comes to a looped include templates its name once more, and without the host.
    fn find_import(&self, name: &str, inherited: &Inherited) -> Result<PathBuf> {
        let search =
            |includers: &[PathBuf]| Search::new(&self.play_vars.folder, inherited).import(name, includers);
        let mut includers = inherited.includers.clone();
        let looped =
            inherited.looped_includers.iter().filter(|(place, _)| *place >= inherited.hidden_includers);
        for (place, written) in looped.rev() {
            match self.static_text(written, inherited) {
                Ok(file) => includers[*place] = folder_of(&file).into(),
                Err(error) => {
                    let inner = &includers[place + 1..];
                    return search(inner).ok().filter(|_| !inner.is_empty()).ok_or_else(|| {
                        error.context("the name of the looped include above this import_tasks")
                    });
                }
            }
        }
        search(&includers[inherited.hidden_includers..])
    }

    /// Reads what `task` includes, given its `arguments` as a host has templated them. Also returns its name.
    pub fn include(&mut self, task: &Task, arguments: &Map, loop_vars: &Map) -> Result<(String, Vec<Step>)> {
        match &task.action {
            Action::IncludeTasks { surroundings } => {
                self.include_tasks(task, arguments, loop_vars, surroundings)
            }
            Action::IncludeRole { surroundings } => {
                self.include_role(task, arguments, loop_vars, surroundings)
            }
            _ => Ok(Default::default()),
        }
    }

    fn include_tasks(
        &mut self,
        task: &Task,
        arguments: &Map,
        loop_vars: &Map,
        surroundings: &Inherited,
    ) -> Result<(String, Vec<Step>)> {
        let position = &task.position;
        check_arguments("include_tasks", arguments, &["file", "apply"])?;
        let file = arguments
            .get("file")
            .ok_or_else(|| Error::parse("No file specified for include_tasks"))?
            .to_string();
        let path = Search::new(&self.play_vars.folder, surroundings).include(file.trim())?;
        let mut inherited = self.applied(arguments, loop_vars, position, surroundings)?;
        let written = task.arguments.of_statement("file").remove("file").filter(|_| !loop_vars.is_empty());
        inherited.looped_includers.extend(written.map(|name| (inherited.includers.len(), name)));
        inherited.includers.push(folder_of(file.trim()).into());
        inherited.hidden_includers = 0;
        let mut steps = self.task_file(&path, position, &inherited)?;
        if inherited.in_handlers {
            steps = steps.iter().flat_map(handlers_in).map(Step::Task).collect();
        }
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
            .and_then(|root| self.blocks(items(&root, "a file of tasks")?, &inherited));
        read.map_err(|error| error.with_note("included from", position))
    }
}

fn folder_of(name: &str) -> &Path {
    Path::new(name).parent().unwrap_or(Path::new(""))
}
