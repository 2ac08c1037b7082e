//! Looks through a playbook without running it, to name the tasks that go through the bridge.

use std::collections::HashSet;
use std::path::Path;
use std::sync::Arc;

use super::{Event, Runner};
use crate::bridge::Route;
use crate::error::{Error, ErrorKind, Position, Result};
use crate::modules::registry;
use crate::playbook::{Action, Playbook, Reader, Step, Task};
use crate::python::fnmatch::{self, Syntax};
use crate::template::is_template;
use crate::value::{Map, Value, map};
use crate::vars::PlayVars;

#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord, Hash)]
pub enum Standing {
    Native,
    Bridged,
    /// Only the run can tell.
    Unknown,
    NeedsCompat,
    Missing,
}

/// One thing that a playbook uses, in one place.
pub struct Finding {
    pub standing: Standing,
    pub subject: String,
    pub hint: Option<String>,
    pub position: Position,
}

impl Finding {
    pub(super) fn new(standing: Standing, subject: impl Into<String>, position: &Position) -> Self {
        Self { standing, subject: subject.into(), hint: None, position: position.clone() }
    }

    /// For what cannot be read. An import may need a variable that the run sets.
    pub(super) fn of_error(error: &Error, fallback: &Position) -> Self {
        let standing =
            if error.kind() == ErrorKind::Undefined { Standing::Unknown } else { Standing::Missing };
        let finding = Self::new(standing, error.message(), error.position().unwrap_or(fallback));
        Self { hint: error.hint().map(str::to_owned), ..finding }
    }

    /// For something that is not native: bridged if that `can` be done, and otherwise missing.
    pub(super) fn foreign(subject: String, can: Result<()>, position: &Position) -> Self {
        match can {
            Ok(()) => Self::new(Standing::Bridged, subject, position),
            Err(reason) => Self {
                hint: reason.hint().map(str::to_owned),
                ..Self::new(Standing::Missing, format!("{subject}: {reason}"), position)
            },
        }
    }
}

/// The tasks of a playbook, with those of the includes that can be read in advance.
#[derive(Default)]
pub(super) struct ForeseenTasks {
    /// Whether an include whose name is a template stands for every file that could match.
    guesses: bool,
    pub tasks: Vec<(Arc<Task>, Arc<PlayVars>)>,
    /// The includes that could not be read.
    pub gaps: Vec<Finding>,
    followed: HashSet<String>,
}

impl ForeseenTasks {
    pub fn of(playbooks: &[Playbook], runner: &Runner, guesses: bool) -> Self {
        let mut foreseen = Self { guesses, ..Self::default() };
        for play in playbooks.iter().flat_map(|playbook| &playbook.plays) {
            let mut next = foreseen.tasks.len();
            foreseen.add(&play.steps, &play.handlers, &play.vars);
            while let Some((task, vars)) = foreseen.tasks.get(next).cloned() {
                foreseen.follow(&task, &vars, runner);
                next += 1;
            }
        }
        foreseen
    }

    fn add(&mut self, steps: &[Step], handlers: &[Vec<Arc<Task>>], vars: &Arc<PlayVars>) {
        self.tasks.extend(tasks_in(steps, handlers).into_iter().map(|task| (task, vars.clone())));
    }

    fn follow(&mut self, task: &Task, vars: &Arc<PlayVars>, runner: &Runner) {
        let is_role = match &task.action {
            Action::IncludeTasks { .. } => false,
            Action::IncludeRole { .. } => true,
            _ => return,
        };
        if !self.followed.insert(task.position.to_string()) {
            return;
        }
        let mut written = task.arguments.of_statement(if is_role { "name" } else { "file" });
        written.remove("apply");
        if let Some(Value::Str(name)) = written.get_mut("file") {
            *name = with_known_folders(name, task, vars).into();
        }
        let is_guess = written.values().any(|value| value.as_str().is_some_and(is_template));
        let candidates = match written.get("file") {
            _ if !is_guess => vec![written],
            Some(file) if self.guesses => files_like(&file.to_string(), task.position.path()),
            _ => Vec::new(),
        };
        let results: Vec<_> =
            candidates.iter().map(|arguments| self.read(arguments, task, vars, runner)).collect();
        if is_guess && !results.iter().any(Result::is_ok) {
            self.gaps.push(Finding::new(
                Standing::Unknown,
                format!("{} of a templated name", task.action_name),
                &task.position,
            ));
        } else if let Some(Err(error)) = results.into_iter().next().filter(|_| !is_guess) {
            self.gaps.push(Finding::of_error(&error, &task.position));
        }
    }

    fn read(&mut self, arguments: &Map, task: &Task, vars: &Arc<PlayVars>, runner: &Runner) -> Result<()> {
        let mut reader = Reader::new(&runner.library, &runner.store, vars.clone());
        let (_, steps) = reader.include(task, arguments, &Map::new())?;
        self.add(&steps, &reader.handlers, &reader.play_vars);
        Ok(())
    }
}

/// Fills in the two variables with which a file's name often starts, since no host can change them.
fn with_known_folders(name: &str, task: &Task, vars: &PlayVars) -> String {
    let filled = || {
        let (variable, rest) = name.strip_prefix("{{")?.split_once("}}")?;
        let folder = match variable.trim() {
            "playbook_dir" => &vars.folder,
            "role_path" => &task.inherited.role.as_ref()?.path,
            _ => return None,
        };
        Some(format!("{}{rest}", folder.display()))
    };
    filled().unwrap_or_else(|| name.to_owned())
}

/// The arguments for each file near `includer` that a templated `name` could stand for.
fn files_like(name: &str, includer: &Path) -> Vec<Map> {
    let mut pattern = String::new();
    for (index, piece) in name.split("{{").enumerate() {
        pattern += &if index == 0 {
            piece.to_owned()
        } else {
            format!("*{}", piece.rsplit("}}").next().unwrap_or_default())
        };
    }
    let (subfolder, pattern) = pattern.rsplit_once('/').unwrap_or(("", &pattern));
    let folder = includer.with_file_name(if subfolder.contains('*') { "" } else { subfolder });
    let mut paths: Vec<_> =
        folder.read_dir().into_iter().flatten().flatten().map(|entry| entry.path()).collect();
    paths.retain(|path| {
        path.extension().is_some_and(|ending| ending == "yml" || ending == "yaml")
            && path
                .file_name()
                .is_some_and(|name| fnmatch::matches(pattern, &name.to_string_lossy(), Syntax::Shell))
    });
    paths.sort();
    paths.iter().map(|path| map! { "file" => path.as_path() }).collect()
}

fn tasks_in(steps: &[Step], handlers: &[Vec<Arc<Task>>]) -> Vec<Arc<Task>> {
    let mut tasks = Vec::new();
    steps.iter().for_each(|step| step.for_each_task(true, &mut |task| tasks.push(task.clone())));
    tasks.extend(handlers.iter().flatten().cloned());
    tasks
}

impl Runner {
    /// What keeps the task from being native, and whether there are files to run in its place.
    pub(super) fn foreign_part(&self, task: &Task) -> Option<(String, Result<()>)> {
        match task.route.as_ref()? {
            Route::Bridged(name) => Some((name.trim_start_matches("ansible.legacy.").to_owned(), Ok(()))),
            Route::Missing(reason) => Some((task.action_name.to_string(), Err(reason.clone()))),
            Route::Native(name) => {
                let defaults = task.inherited.module_defaults.iter().filter(|(module, _)| module == name);
                let layers = defaults
                    .map(|(_, layer)| layer)
                    .chain(&task.arguments.fallback)
                    .filter_map(Value::as_map);
                let module = registry::find(name)?;
                let may_be_omitted =
                    |value: &Value| value.as_str().is_some_and(|it| is_template(it) && it.contains("omit"));
                let given = |layer: &Map| layer.iter().filter(|(_, value)| !may_be_omitted(value)).collect();
                let lacking =
                    layers.chain([&task.arguments.named]).find_map(|layer| module.lacks(&given(layer)))?;
                let can = self.library.bridge.check_parameter(name, &lacking);
                Some((format!("{name} with '{lacking}'"), can))
            }
        }
    }

    /// Names the bridged tasks, and those that will fail if they are reached.
    pub(super) fn announce_bridged(&mut self, playbooks: &[Playbook]) {
        let foreseen = self.library.bridge.looking_ahead(|| ForeseenTasks::of(playbooks, self, false));
        self.announce(foreseen.tasks.into_iter().map(|(task, _)| task));
    }

    /// For what an include brings in that could not be foreseen.
    pub(super) fn announce_included(&mut self, steps: &[Step], handlers: &[Vec<Arc<Task>>]) {
        self.announce(tasks_in(steps, handlers).into_iter());
    }

    fn announce(&mut self, tasks: impl Iterator<Item = Arc<Task>>) {
        let bridge = &self.library.bridge;
        let (mut bridged, mut doomed) = (String::new(), String::new());
        for task in tasks {
            let Some((subject, can)) = self.foreign_part(&task) else { continue };
            if self.announced.insert(task.position.to_string()) {
                let place = task.position.brief();
                match can.and_then(|()| bridge.usable()) {
                    Ok(_) => bridged += &format!("\n  {place}  {subject}"),
                    Err(reason) => doomed += &format!("\n  {place}  {subject}: {reason}"),
                }
            }
        }
        if let Some(Ok(ansible)) = (!bridged.is_empty()).then(|| bridge.usable()) {
            bridge.warm_up();
            self.emit(Event::Notice(format!(
                "These tasks run through ansible-core {}:{bridged}",
                ansible.version
            )));
        }
        if !doomed.is_empty() {
            self.emit(Event::Warning(
                Error::failed(format!("these tasks will fail if they are reached:{doomed}")).into(),
            ));
        }
    }
}
