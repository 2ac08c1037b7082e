//! One task, about to run on the hosts that have reached it.

use std::collections::{HashMap, HashSet};
use std::sync::{Arc, OnceLock};

use futures_util::future::BoxFuture;

use super::{Batch, Host};
use crate::config::Gathering;
use crate::engine::cursor::Cursor;
use crate::engine::journal::{Course, Entry, Mark, Printer};
use crate::engine::prompts::{self, StepAnswer};
use crate::engine::task::{Assignment, Memory, Settings, TaskResult};
use crate::engine::{Event, TaskInfo};
use crate::error::{Error, Result};
use crate::modules::{Place, registry};
use crate::playbook::{Action, Meta, Role, Steps, Task};
use crate::python::fnmatch::{self, Syntax};
use crate::secrets::masker;
use crate::value::Value;
use crate::waiting::interrupt;
use crate::warnings::warn;

pub struct Wave {
    pub task: Arc<Task>,
    pub info: TaskInfo,
    pub hosts: Vec<usize>,
    /// Hosts that reached the task, for which the first one acts.
    pub bystanders: Vec<usize>,
    pub run_once: bool,
    /// What is left of `run_once` under the free strategy: a failure that stands stops the other hosts.
    pub stops_free_hosts: bool,
    pub errors_are_fatal: bool,
    /// Whether `ignore_errors` is true or a template.
    pub may_ignore_errors: bool,
    pub throttle: usize,
    /// Set when the run is recorded.
    pub mark: Option<Mark>,
    pub printer: Arc<Printer>,
    /// Whether one host acts for the batch.
    pub is_shared: bool,
    /// What earlier runs had done of the task, by host.
    pub recalled: HashMap<usize, (Entry, Course)>,
    /// What it had changed as clean-up after a failure, by host.
    pub void_changes: HashMap<usize, HashSet<String>>,
    /// The host in whose recap it counts, if a resumed run lets another act for the batch.
    pub counted_for: Option<usize>,
    /// The hosts that had finished it, and run it again because it has changed.
    pub updated: Vec<usize>,
    /// Whether every host had finished it, so that nothing is shown.
    pub is_replay: bool,
}

impl Wave {
    pub fn is_about_the_run(&self) -> bool {
        registry::find(self.task.native_name()).is_some_and(|module| module.place == Place::Engine)
    }

    /// Whether it has no host to wait for.
    pub fn is_light(&self) -> bool {
        self.is_replay || !matches!(self.task.action, Action::Module) || self.is_about_the_run()
    }
}

impl Batch<'_, '_> {
    /// Announces the task. Returns `None` if it was dealt with here, or left out.
    pub(super) async fn begin(
        &mut self,
        task: Arc<Task>,
        turns: Vec<(usize, Cursor)>,
    ) -> Result<Option<Wave>> {
        interrupt::checkpoint().await;
        let mut hosts = Vec::with_capacity(turns.len());
        for (index, cursor) in turns {
            let host = &mut self.hosts[index];
            cursor.handler().map(|handler| host.due_handlers.remove(&handler));
            host.cursor = cursor;
            hosts.push(index);
        }
        if task.implicit && matches!(task.action, Action::Module) {
            let gathers = task.gathers_facts();
            let known: Vec<_> =
                hosts.extract_if(.., |host| gathers && !self.needs_facts(*host, &task)).collect();
            self.advance(&known);
        } else if task.implicit {
            self.run_implicit(&task, &hosts)?;
            return Ok(None);
        }
        let Some(&first) = hosts.first() else { return Ok(None) };
        if !self.is_reached(&task) {
            self.advance(&hosts);
            return Ok(None);
        }
        let mut wave = self.describe(task, first, hosts)?;
        if !self.is_approved(&wave).await? {
            self.advance(&wave.hosts);
            return Ok(None);
        }
        if let Action::Meta(meta) = wave.task.action {
            return self.run_meta(meta, wave).await.map(|()| None);
        }
        if wave.run_once || is_once_per_play(&wave.task) {
            wave.bystanders = wave.hosts.split_off(1);
            // Under the free strategy each host comes to the task alone, and in no fixed order.
            wave.is_shared = !self.play.is_free;
            if wave.is_shared {
                self.withdraw_handler(first);
            }
        }
        self.recall(&mut wave).await?;
        if wave.hosts.is_empty() {
            return Ok(None);
        }
        wave.info.hosts = wave.hosts.len();
        if !wave.is_replay {
            self.runner.emit(Event::TaskStarted(wave.info.clone()));
        }
        Ok(Some(wave))
    }

    fn describe(&mut self, task: Arc<Task>, first: usize, hosts: Vec<usize>) -> Result<Wave> {
        let scope = self.scope(Some(first), &task)?;
        let templar = self.runner.library.templar.clone();
        let settings = Settings::new(&task.inherited, &templar, &scope);
        // As in Ansible, the name of a `meta` task is templated only by a search for a handler.
        let name = task.name.as_ref().map(|name| match task.action {
            Action::Meta(_) => self.settled_handler_name(first).unwrap_or(name).to_owned(),
            _ => settings.title(name),
        });
        let title = task.title_with(name.as_deref());
        self.settle_handler_name(first, name.filter(|_| !matches!(task.action, Action::Meta(_))));
        // A keyword that cannot be read fails the task on each host, where it is read again.
        let flag = |keyword| settings.get::<bool>(keyword).ok().flatten();
        let run_once = flag("run_once").unwrap_or(false);
        if self.play.is_free && (run_once || is_once_per_play(&task)) {
            let warning =
                Error::failed("the free strategy runs no task just once, so this one runs for every host");
            warn(warning.at(&task.position));
        }
        // Ansible goes by these two as they are written, so any template counts as true.
        let written_flag = |keyword| task.inherited.setting(keyword).next().map(Value::is_truthy);
        let fatal = written_flag("any_errors_fatal").unwrap_or(self.runner.library.config.any_errors_fatal);
        Ok(Wave {
            info: TaskInfo {
                in_step: !self.play.is_free,
                hosts: hosts.len(),
                ..TaskInfo::new(&task, title, self.runner.shared.events.is_detailed())
            },
            errors_are_fatal: fatal && !self.play.is_free,
            may_ignore_errors: written_flag("ignore_errors").unwrap_or(false),
            throttle: settings
                .get::<usize>("throttle")
                .ok()
                .flatten()
                .filter(|limit| *limit > 0)
                .unwrap_or(usize::MAX),
            bystanders: Vec::new(),
            mark: None,
            printer: Arc::default(),
            is_shared: false,
            void_changes: HashMap::new(),
            counted_for: None,
            updated: Vec::new(),
            recalled: HashMap::new(),
            is_replay: false,
            hosts,
            run_once: run_once && !self.play.is_free,
            stops_free_hosts: run_once && self.play.is_free,
            task,
        })
    }

    pub(super) fn assignment(&self, wave: &Wave, host: usize) -> Assignment {
        Assignment {
            memory: wave
                .mark
                .clone()
                .map(|task| Memory::new(self.lane(wave, host), task, wave.printer.clone())),
            shared: self.runner.shared.clone(),
            store: self.runner.store.clone(),
            play: self.vars.clone(),
            task: wave.task.clone(),
            info: wave.info.clone(),
            host: self.hosts[host].name.clone(),
            scope: OnceLock::new(),
            is_debugged: self.play.is_debugged,
            edits: Default::default(),
            additions: Default::default(),
            growth: Default::default(),
        }
    }

    /// The run of the wave's task on `host`, which `is_queued` if it must wait for a fork.
    pub(super) fn assign(
        &self,
        wave: &mut Wave,
        host: usize,
        is_queued: bool,
    ) -> BoxFuture<'static, (usize, TaskResult)> {
        let mut assignment = self.assignment(wave, host);
        match (wave.recalled.remove(&host), &mut assignment.memory) {
            (Some((entry, _)), _) if entry.run.is_some() => {
                return Box::pin(async move { (host, TaskResult::replayed(&entry)) });
            }
            (Some((entry, course)), Some(memory)) => {
                wave.updated.extend((course == Course::Update).then_some(host));
                memory.take_over(entry);
            }
            (None, Some(memory)) => {
                memory.changed_items = wave.void_changes.remove(&host).unwrap_or_default()
            }
            (_, None) => {}
        }
        if !is_queued {
            assignment.announce();
        }
        let Host { cursor, outlook, .. } = &self.hosts[host];
        let ahead =
            self.reads_ahead(wave).then(|| (outlook.get_or_init(Arc::default).clone(), cursor.clone()));
        // The large future is boxed only once it starts, because every host waits in line with this one.
        Box::pin(async move {
            is_queued.then(|| assignment.announce());
            match ahead {
                Some((outlook, cursor)) => {
                    (host, Box::pin(outlook.lock().await.run(assignment, cursor)).await)
                }
                None => (host, Box::pin(assignment.run()).await),
            }
        })
    }

    /// Only where the coming tasks can be told from the playbook, and this one may have nothing to do.
    fn reads_ahead(&self, wave: &Wave) -> bool {
        let runner = &self.runner;
        let is_foreseeable =
            !runner.stepping && runner.resumption.is_none() && !wave.task.inherited.in_handlers;
        let module = registry::find(wave.task.native_name());
        runner.library.config.read_ahead
            && is_foreseeable
            && module.is_some_and(|module| module.is_rehearsable)
    }

    pub(super) fn advance(&mut self, hosts: &[usize]) {
        hosts.iter().for_each(|&host| self.hosts[host].cursor.advance());
    }

    fn needs_facts(&mut self, host: usize, gathering: &Task) -> bool {
        let (policy, name) = (self.runner.library.config.gathering, self.hosts[host].name.clone());
        let is_cached = policy == Gathering::Smart && {
            // The cache has changed since, so a resumed run does as the earlier one did.
            let next = self.history().and_then(|history| history.next_in(&name));
            let earlier = next.map(|next| *next.task.title != gathering.title());
            earlier.unwrap_or_else(|| self.runner.store.has_gathered_facts(&name))
        };
        self.play.gather_facts.unwrap_or(policy != Gathering::Explicit) && !is_cached
    }

    fn run_implicit(&mut self, task: &Task, hosts: &[usize]) -> Result<()> {
        if matches!(task.action, Action::Meta(Meta::FlushHandlers)) {
            return hosts.iter().try_for_each(|&host| self.flush_handlers(host));
        }
        for &host in hosts {
            let host = &mut self.hosts[host];
            if let Action::RoleComplete(role) = &task.action
                && self.runner.library.tags.allows(&task.inherited.tags)
            {
                let is_same = |started: &mut Arc<Role>| started.identity == role.identity;
                host.completed_roles.extend(host.started_roles.extract_if(.., is_same));
            }
            host.cursor.advance();
        }
        Ok(())
    }

    /// False while `--start-at-task` has not found its task.
    fn is_reached(&mut self, task: &Task) -> bool {
        self.runner.seeking.take_if(|pattern| is_named(task, pattern));
        task.implicit || self.runner.seeking.is_none()
    }

    async fn is_approved(&mut self, wave: &Wave) -> Result<bool> {
        if !self.runner.stepping || matches!(wave.task.action, Action::Meta(_)) {
            return Ok(true);
        }
        let answer = prompts::step(&masker().mask(&wave.info.title)).await?;
        self.runner.stepping = !matches!(answer, StepAnswer::RunAll);
        Ok(!matches!(answer, StepAnswer::Skip))
    }
}

fn is_once_per_play(task: &Task) -> bool {
    registry::find(task.native_name()).is_some_and(|module| module.once_per_play)
}

pub fn has_task_named(steps: &Steps, pattern: &str) -> bool {
    let mut found = false;
    steps.iter().for_each(|step| step.for_each_task(true, &mut |task| found |= is_named(task, pattern)));
    found
}

fn is_named(task: &Task, pattern: &str) -> bool {
    let matches = |name: &str| name == pattern || fnmatch::matches(pattern, name, Syntax::Shell);
    !task.implicit && (task.name.as_deref().is_some_and(matches) || matches(&task.title()))
}
