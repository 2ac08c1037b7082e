//! One task on one host. It reads a snapshot and changes no run state.

mod arguments;
mod attempts;
mod lookahead;
mod looping;
mod memory;
mod output;
mod result;
mod settings;

use std::sync::Arc;

pub use memory::Memory;
pub use result::{Inclusion, Run, TaskResult};
pub use settings::Settings;

use super::{Shared, TaskInfo};
use crate::error::{Error, Result};
use crate::playbook::{Action, Task};
use crate::template::{Scope, Templar, with_variables};
use crate::value::{Map, Value};
use crate::vars::{PlayVars, Store, Variables};

pub struct Assignment {
    pub(super) shared: Arc<Shared>,
    pub store: Arc<Store>,
    pub play: Arc<PlayVars>,
    pub task: Arc<Task>,
    pub info: TaskInfo,
    pub host: Arc<str>,
    pub memory: Option<Memory>,
    /// Set while a finished task is read again for what the journal withheld.
    pub is_quiet: bool,
}

impl Assignment {
    pub async fn run(self) -> TaskResult {
        let (mut summary, mut runs) = self.execute().await;
        self.note_end(summary.as_ref(), &runs);
        summary.as_mut().or(runs.first_mut()).into_iter().for_each(|run| self.report(run));
        TaskResult::new(summary, runs)
    }

    /// A loop's summary and its items' runs, or else no summary and one run.
    async fn execute(&self) -> (Option<Run>, Vec<Run>) {
        let run = match (self.scope_of(&self.host), &self.task.control.looping) {
            (Err(error), _) => Run::from_error(error),
            (Ok(scope), None) => self.run_once(&scope, &Map::new()).await,
            (Ok(scope), Some(looping)) => match self.run_loop(looping, &scope).await {
                Ok((summary, runs)) => return (Some(summary), runs),
                // `when: list is defined` may guard a loop over that very list.
                Err(error) => self.with_keywords(
                    &scope,
                    match self.settings(&scope).first_false(&self.task.inherited.when) {
                        Ok(Some(condition)) => Run::skipped(condition),
                        _ => Run::from_error(error),
                    },
                ),
            },
        };
        (None, vec![run])
    }

    /// Runs the task, or one item of its loop.
    async fn run_once(&self, scope: &Arc<dyn Scope>, loop_vars: &Map) -> Run {
        if let Some(run) = self.finished_earlier(loop_vars) {
            return run;
        }
        let run = self.try_once(scope, loop_vars).await.unwrap_or_else(Run::from_error);
        self.with_keywords(scope, run)
    }

    async fn try_once(&self, scope: &Arc<dyn Scope>, loop_vars: &Map) -> Result<Run> {
        // As in Ansible, a delegate that cannot be named fails even a skipped task.
        let delegate = self.settings(scope).get::<String>("delegate_to")?;
        let scope = &self.with_connection_variables(scope, delegate);
        let settings = self.settings(scope);
        if let Some(condition) = settings.first_false(&self.task.inherited.when)? {
            return Ok(Run::skipped(condition));
        }
        // The coordinator has acted on these already, and leaves their errors to be reported here.
        settings.get::<bool>("run_once")?;
        settings.get::<bool>("any_errors_fatal")?;
        settings.get::<usize>("throttle")?;
        match self.task.action {
            Action::IncludeTasks { .. } => self.inclusion("file", scope, loop_vars),
            Action::IncludeRole { .. } => self.inclusion("name", scope, loop_vars),
            _ => Box::pin(self.run_module(scope, loop_vars)).await,
        }
    }

    /// Adds what `no_log` and the `ignore_` keywords say, which count even for a task that could not start.
    fn with_keywords(&self, scope: &Arc<dyn Scope>, mut run: Run) -> Run {
        let settings = self.settings(scope);
        let unreadable = |error: Error, assumed| {
            self.shared.services.loader.warn(error.at(&self.task.position));
            Some(assumed)
        };
        let no_log = settings
            .get("no_log")
            .unwrap_or_else(|error| unreadable(error.context("hiding the result"), true));
        let action_hides = run.fields.remove("_ansible_no_log").is_some_and(|flag| flag.is_truthy());
        run.no_log = no_log.unwrap_or(self.shared.services.config.no_log) || action_hides;
        if let Some(keyword) = run.ignoring_keyword() {
            run.ignored =
                settings.get(keyword).unwrap_or_else(|error| unreadable(error, false)).unwrap_or(false);
        }
        run
    }

    /// A running task sees these three even when the inventory does not set them.
    fn with_connection_variables(&self, scope: &Arc<dyn Scope>, delegate: Option<String>) -> Arc<dyn Scope> {
        let config = &self.shared.services.config;
        let keyword = |name| self.task.inherited.setting(name).next().cloned();
        let host = scope
            .variable("ansible_ssh_host")
            .or(delegate.map(Value::from))
            .unwrap_or_else(|| Value::from(&*self.host));
        let defaults = [
            ("ansible_host", Some(host)),
            ("ansible_connection", keyword("connection").or_else(|| Some(Value::from(&config.transport)))),
            ("ansible_user", keyword("remote_user").or_else(|| config.remote_user.as_ref().map(Value::from))),
        ];
        let missing = defaults.into_iter().filter(|(name, _)| scope.variable(name).is_none());
        with_variables(scope, missing.filter_map(|(name, value)| Some((name, value?))).collect())
    }

    fn scope_of(&self, host: &Arc<str>) -> Result<Arc<dyn Scope>> {
        let variables = Variables::new(&self.store).on_host(host)?.in_play(&self.play, self.templar())?;
        Ok(variables.in_task(&self.task.inherited.vars).into_scope())
    }

    fn templar(&self) -> &Templar {
        &self.shared.services.templar
    }

    fn settings<'a>(&'a self, scope: &'a Arc<dyn Scope>) -> Settings<'a> {
        Settings::new(&self.task.inherited, self.templar(), scope)
    }

    fn report(&self, run: &mut Run) {
        if self.is_quiet || run.is_replayed {
            return;
        }
        for warning in run.warnings.drain(..).filter(|_| !run.no_log) {
            self.shared.services.loader.warn(Error::failed(warning));
        }
        self.shared.events.emit(run.report(&self.task, &self.info, &self.host));
    }
}
