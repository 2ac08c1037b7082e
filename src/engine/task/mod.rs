//! One task on one host. It reads a snapshot and changes no run state.

mod additions;
mod arguments;
mod attempts;
mod connection_variables;
mod debugger;
mod delegate;
mod growth;
mod invocation;
mod lookahead;
mod looping;
mod memory;
mod outlook;
mod output;
mod registering;
mod result;
mod settings;
mod staleness;
mod watched;

use std::sync::{Arc, Mutex, OnceLock};

pub use memory::Memory;
pub use outlook::Outlook;
pub use result::{Ending, Inclusion, Run, TaskResult};
pub use settings::Settings;
pub use staleness::Staleness;

use super::journal::{self, Basis};
use super::{Event, Shared, TaskInfo};
use crate::error::{Error, ErrorKind, Result};
use crate::gate::calm;
use crate::inputs::{self, Input};
use crate::playbook::{Action, Task};
use crate::sync::lock;
use crate::template::{Scope, Templar};
use crate::value::Map;
use crate::vars::{PlayVars, Store, Variables};
use crate::waiting::interrupt;
use crate::warnings::warn;
use connection_variables::Stage;
use delegate::Delegate;
use invocation::Invocation;
use watched::Watched;

pub struct Assignment {
    pub(super) shared: Arc<Shared>,
    pub store: Arc<Store>,
    pub play: Arc<PlayVars>,
    pub task: Arc<Task>,
    pub info: TaskInfo,
    pub host: Arc<str>,
    pub memory: Option<Memory>,
    /// Whether the play's strategy asks for the debugger.
    pub is_debugged: bool,
    pub edits: debugger::Edits,
    pub additions: Mutex<additions::Additions>,
    pub growth: Mutex<growth::Growth>,
    /// The host's variables, once they are needed.
    pub scope: OnceLock<Result<Arc<dyn Scope>>>,
}

/// A task or item with everything templated.
enum Prepared {
    /// It is skipped, is no module, or cannot start.
    Finished(Box<Run>),
    Module(Box<Invocation>),
}

impl Assignment {
    pub async fn run(mut self) -> TaskResult {
        loop {
            let ((mut summary, mut runs), read) = self.noting(self.execute()).await;
            interrupt::checkpoint().await;
            if let Some(run) = summary.as_mut().or(runs.first_mut()) {
                run.basis.inputs.extend(self.prints(read));
            }
            let stop = summary.as_ref().or(runs.first()).filter(|run| self.needs_debugger(run));
            let stop = stop.map(|run| run.whole(&runs));
            if stop.is_none() {
                self.note_end(summary.as_ref(), &runs);
            }
            let is_held = self.info.is_handler
                && self.shared.events.is_detailed()
                && stop.is_none()
                && runs.iter().any(|run| !run.notifications.is_empty());
            let mut held = match &mut summary {
                Some(summary) => self.report(summary, &runs),
                None => runs.first_mut().and_then(|run| self.report(run, &[])),
            };
            held.take_if(|_| !is_held).into_iter().for_each(|report| self.shared.events.emit(report));
            if let Some(result) = stop {
                let verdict = Box::pin(self.debug(result)).await;
                calm::disturb();
                if verdict == debugger::Verdict::Redo {
                    continue;
                }
                self.note_end(summary.as_ref(), &runs);
            }
            let mut result = TaskResult { held, ..TaskResult::new(summary, runs) };
            result.lighten(self.task.control.registers());
            return result;
        }
    }

    pub fn announce(&self) {
        if self.shared.events.is_detailed() {
            self.shared.events.emit(Event::HostStarted { task: self.info.clone(), host: self.host.clone() });
        }
    }

    /// For a `meta` task, which the coordinator carries out unless the run is a skipped one.
    pub async fn judge_conditions(self) -> Result<Run> {
        let run = self.run_item(&self.scope_of(&self.host)?, &Map::new()).await;
        if let Some(error) = run.error {
            return Err(error);
        }
        self.note_end(None, std::slice::from_ref(&run));
        Ok(run)
    }

    /// A loop's summary and its items' runs, or else no summary and one run.
    async fn execute(&self) -> (Option<Run>, Vec<Run>) {
        let scope = match self.scope_of(&self.host) {
            Ok(scope) => self.edits.laid_over(scope),
            Err(error) => return (None, vec![Run::from_error(error)]),
        };
        let mut run = match &self.task.control.looping {
            None => self.run_item(&scope, &Map::new()).await,
            Some(looping) => match self.run_loop(looping, &scope).await {
                Ok((summary, runs)) => return (Some(summary), runs),
                Err(error) => self.with_keywords(&scope, self.without_items(error, &scope)),
            },
        };
        if !self.task.control.projections.is_empty() {
            self.project(&mut run, None, &scope);
            run.ignored = self.is_ignored(&run, &scope);
        }
        (None, vec![run])
    }

    /// `when: list is defined` may guard a loop over that very list, but hides no other error.
    fn without_items(&self, error: Error, scope: &Arc<dyn Scope>) -> Run {
        let scope = self.with_connection_variables(scope, None, Stage::Preparing);
        let judge = || self.settings(&scope).first_false(&self.task.inherited.when).ok().flatten();
        match (error.kind() == ErrorKind::Undefined).then(judge).flatten() {
            Some(condition) => Run::skipped(condition),
            None => Run::from_error(error),
        }
    }

    /// Runs the task, or one item of its loop.
    async fn run_item(&self, scope: &Arc<dyn Scope>, loop_vars: &Map) -> Run {
        if let Some(run) = self.finished_earlier(loop_vars) {
            return run;
        }
        interrupt::checkpoint().await;
        let work = async {
            inputs::note(|| Input::Keywords);
            let prepared = self.prepare(scope, loop_vars);
            let basis = self.memory.as_ref().map(|_| (self.prints(inputs::take()), self.shape(&prepared)));
            let run = match prepared {
                Ok(Prepared::Finished(run)) => Ok(*run),
                Ok(Prepared::Module(invocation)) => Box::pin(self.run_module(*invocation, loop_vars)).await,
                Err(error) => Err(error),
            };
            (self.with_keywords(scope, run.unwrap_or_else(Run::from_error)), basis.unwrap_or_default())
        };
        let ((run, (shaping, shape)), read) = self.noting(work).await;
        // A lookup that the signal cut short has no result, whatever the task made of it.
        interrupt::checkpoint().await;
        Run { basis: Basis { shaping, shape, inputs: self.prints(read) }, ..run }
    }

    async fn noting<T>(&self, work: impl Future<Output = T>) -> (T, Vec<Input>) {
        inputs::noting(self.memory.is_some(), work).await
    }

    fn prepare(&self, scope: &Arc<dyn Scope>, loop_vars: &Map) -> Result<Prepared> {
        let finished = |run| Prepared::Finished(Box::new(run));
        if let Action::Meta(_) = self.task.action {
            let condition = self.settings(scope).first_false(&self.task.inherited.when)?;
            return Ok(finished(condition.map(Run::skipped).unwrap_or_default()));
        }
        // As in Ansible, a delegate that cannot be named fails even a skipped task.
        let delegate = self.delegate(scope, loop_vars)?;
        let running = self.with_connection_variables(scope, delegate.clone(), Stage::Running);
        let scope = &self.with_connection_variables(scope, delegate.clone(), Stage::Preparing);
        let settings = self.settings(scope);
        if let Some(condition) = settings.first_false(&self.task.inherited.when)? {
            return Ok(finished(Run::skipped(condition)));
        }
        // The coordinator has acted on these already, and leaves their errors to be reported here.
        settings.get::<bool>("run_once")?;
        settings.get::<bool>("any_errors_fatal")?;
        settings.get::<usize>("throttle")?;
        match self.task.action {
            Action::IncludeTasks { .. } => self.inclusion("file", scope, loop_vars).map(finished),
            Action::IncludeRole { .. } => self.inclusion("name", scope, loop_vars).map(finished),
            _ => Ok(match self.invocation(scope, running, delegate.clone()) {
                Ok(invocation) => Prepared::Module(Box::new(invocation)),
                Err(error) => {
                    let delegate = delegate
                        .map(|it| it.name.to_string())
                        .filter(|name| !name.is_empty() && **name != *self.host);
                    finished(Run { delegate, ..Run::from_error(error) })
                }
            }),
        }
    }

    /// Adds what `no_log` and the `ignore_` keywords say, which count even for a task that could not start.
    fn with_keywords(&self, scope: &Arc<dyn Scope>, mut run: Run) -> Run {
        let settings = self.settings(scope);
        let no_log = inputs::unnoted(|| settings.get("no_log"))
            .unwrap_or_else(|error| self.assuming(true, error.context("hiding the result")));
        let action_hides = run.fields.remove("_ansible_no_log").is_some_and(|flag| flag.is_truthy());
        run.no_log = no_log.unwrap_or(self.shared.services.config.no_log) || action_hides;
        run.ignored = self.is_ignored(&run, scope);
        // Playbooks test for this, and print it. It is what Ansible has there unless it is asked for tracebacks.
        run.fields
            .extend(run.ignoring_keyword().map(|_| ("exception".into(), "(traceback unavailable)".into())));
        run
    }

    fn is_ignored(&self, run: &Run, scope: &Arc<dyn Scope>) -> bool {
        let needs_lost_value = run.error.as_ref().is_some_and(journal::is_about_lost_value);
        run.ignoring_keyword().filter(|_| !needs_lost_value).is_some_and(|keyword| {
            self.settings(scope).get(keyword).unwrap_or_else(|error| self.assuming(false, error))
                == Some(true)
        })
    }

    /// For a keyword that cannot be read.
    fn assuming(&self, value: bool, error: Error) -> Option<bool> {
        warn(error.at(&self.task.position));
        Some(value)
    }

    /// A host's variables, of which the task's reading is noted.
    fn scope_of(&self, host: &Arc<str>) -> Result<Arc<dyn Scope>> {
        let other = Some(host.clone()).filter(|host| *host != self.host);
        let scope = if other.is_some() { self.variables_of(host) } else { self.own_scope() }?;
        Ok(if self.memory.is_some() { Arc::new(Watched { scope, host: other }) } else { scope })
    }

    fn own_scope(&self) -> Result<Arc<dyn Scope>> {
        self.scope.get_or_init(|| self.variables_of(&self.host)).clone()
    }

    fn variables_of(&self, host: &Arc<str>) -> Result<Arc<dyn Scope>> {
        let load = || Variables::new(&self.store).on_host(host)?.in_play(&self.play, self.templar());
        Ok(inputs::unnoted(load)?.in_task(&self.task.inherited.vars).into_scope())
    }

    fn templar(&self) -> &Templar {
        &self.shared.services.templar
    }

    fn settings<'a>(&'a self, scope: &'a Arc<dyn Scope>) -> Settings<'a> {
        Settings::new(&self.task.inherited, self.templar(), scope)
    }

    fn report(&self, run: &mut Run, items: &[Run]) -> Option<Event> {
        if run.is_replayed {
            return None;
        }
        for warning in run.warnings.drain(..).filter(|_| !run.no_log) {
            warn(Error::failed(warning));
        }
        let events = &self.shared.events;
        let whole = if events.is_detailed() { run.whole(items) } else { Map::new() };
        Some(run.report(&self.task, &self.info, &self.host, whole, events.is_verbose))
    }

    /// A digest of all that decides what the task does.
    fn shape(&self, prepared: &Result<Prepared>) -> String {
        journal::of_value(&match prepared {
            Ok(Prepared::Finished(run)) => match (&run.inclusion, &run.error) {
                (Some(inclusion), _) => inclusion.arguments.clone().into(),
                (_, Some(error)) => error.message().into(),
                _ => (run.ending == Ending::Skipped).into(),
            },
            Ok(Prepared::Module(invocation)) => invocation.shape(&lock(&self.growth)),
            Err(error) => error.message().into(),
        })
    }
}
