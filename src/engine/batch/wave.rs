//! One task, about to run on the hosts that have reached it.

use std::collections::HashMap;
use std::sync::Arc;

use futures_util::future::BoxFuture;
use tokio::task::JoinSet;

use super::Batch;
use crate::config::Gathering;
use crate::engine::cursor::Cursor;
use crate::engine::journal::{Mark, Recall};
use crate::engine::prompts::{self, StepAnswer};
use crate::engine::task::{Assignment, Memory, Settings, TaskResult};
use crate::engine::{Event, TaskInfo};
use crate::error::{Error, Result};
use crate::modules::registry;
use crate::playbook::{Action, Meta, Steps, Task};

pub struct Wave {
    pub task: Arc<Task>,
    pub info: TaskInfo,
    pub hosts: Vec<usize>,
    /// Hosts that reached the task, for which the first one acts.
    pub bystanders: Vec<usize>,
    pub run_once: bool,
    pub errors_are_fatal: bool,
    pub throttle: usize,
    /// Set when the run is recorded.
    pub mark: Option<Mark>,
    /// The journal's lane, if one host acts for the batch.
    pub shared_lane: Option<Arc<str>>,
    /// What the resumed run had done of the task, by host.
    pub recalled: HashMap<usize, Recall>,
    /// Whether every host had finished it, so that nothing is shown.
    pub is_replay: bool,
}

impl Batch<'_, '_> {
    /// Announces the task. Returns `None` if it was dealt with here, or left out.
    pub(super) async fn begin(
        &mut self,
        task: Arc<Task>,
        turns: Vec<(usize, Cursor)>,
    ) -> Result<Option<Wave>> {
        let mut hosts = Vec::with_capacity(turns.len());
        for (index, cursor) in turns {
            let host = &mut self.hosts[index];
            cursor.handler().map(|handler| host.due_handlers.remove(&handler));
            host.cursor = cursor;
            hosts.push(index);
        }
        if task.implicit && matches!(task.action, Action::Module) {
            let known: Vec<_> = hosts.extract_if(.., |host| !self.needs_facts(*host)).collect();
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
            return self.run_meta(meta, &wave).await.map(|()| None);
        }
        let module = registry::find(wave.task.native_name());
        if wave.run_once || module.is_some_and(|module| module.once_per_play) {
            wave.bystanders = wave.hosts.split_off(1);
            wave.shared_lane = Some(format!("once:{}", self.hosts[0].name).into());
        }
        self.recall(&mut wave)?;
        wave.info.hosts = wave.hosts.len();
        if !wave.is_replay {
            self.runner.emit(Event::TaskStarted(wave.info.clone()));
        }
        Ok(Some(wave))
    }

    fn recall(&mut self, wave: &mut Wave) -> Result<()> {
        wave.mark =
            self.runner.shared.journal.as_ref().map(|_| Mark::of(&wave.task, self.runner.plays_started));
        let Some(mark) = wave.mark.as_ref().filter(|_| self.runner.history.is_some()) else { return Ok(()) };
        for &host in &wave.hosts {
            let lane = self.lane(wave, host);
            let recall = self
                .runner
                .history
                .as_mut()
                .map(|history| history.recall(&lane, mark, &self.runner.library.loader));
            let recall = recall.transpose().map_err(|error| wave.task.locate(error))?.flatten();
            wave.recalled.extend(recall.map(|recall| (host, recall)));
        }
        wave.is_replay =
            wave.hosts.iter().all(|host| matches!(wave.recalled.get(host), Some(Recall::Finished(_))));
        Ok(())
    }

    pub(super) fn lane(&self, wave: &Wave, host: usize) -> Arc<str> {
        wave.shared_lane.as_ref().unwrap_or(&self.hosts[host].name).clone()
    }

    fn describe(&self, task: Arc<Task>, first: usize, hosts: Vec<usize>) -> Result<Wave> {
        let scope = self.scope(Some(first), &task)?;
        let settings = Settings::new(&task.inherited, &self.runner.library.templar, &scope);
        let title = task.title_with(task.name.as_ref().map(|name| settings.title(name)).as_deref());
        // A keyword that cannot be read fails the task on each host, where it is read again.
        let flag = |keyword| settings.get::<bool>(keyword).ok().flatten();
        let mut run_once = flag("run_once").unwrap_or(false);
        if run_once && self.play.is_free {
            run_once = false;
            let warning =
                Error::failed("the free strategy ignores 'run_once', so this task runs for every host");
            self.runner.library.loader.warn(warning.at(&task.position));
        }
        let fatal = flag("any_errors_fatal").unwrap_or(self.runner.library.config.any_errors_fatal);
        Ok(Wave {
            info: TaskInfo {
                title,
                is_handler: task.inherited.in_handlers,
                in_step: !self.play.is_free,
                hosts: hosts.len(),
                position: task.position.clone(),
            },
            errors_are_fatal: (fatal || run_once) && !self.play.is_free,
            throttle: settings
                .get::<usize>("throttle")
                .ok()
                .flatten()
                .filter(|limit| *limit > 0)
                .unwrap_or(usize::MAX),
            bystanders: Vec::new(),
            mark: None,
            shared_lane: None,
            recalled: HashMap::new(),
            is_replay: false,
            hosts,
            run_once,
            task,
        })
    }

    /// The run of the wave's task on `host`. With `in_parallel`, work that waits on a host gets a thread's share.
    pub(super) fn assign(
        &self,
        wave: &mut Wave,
        host: usize,
        in_parallel: bool,
    ) -> BoxFuture<'static, (usize, TaskResult)> {
        let (finished, finished_items, cut_off_items) = match wave.recalled.remove(&host) {
            Some(Recall::Finished(entry)) => (Some(entry), Vec::new(), Vec::new()),
            Some(Recall::Begun(items, cut_off)) => (None, items, cut_off),
            None => (None, Vec::new(), Vec::new()),
        };
        let assignment = Assignment {
            memory: wave.mark.clone().map(|task| Memory {
                lane: self.lane(wave, host),
                task,
                finished_items: finished_items.into(),
                cut_off_items,
            }),
            is_quiet: false,
            shared: self.runner.shared.clone(),
            store: self.runner.store.clone(),
            play: self.vars.clone(),
            task: wave.task.clone(),
            info: wave.info.clone(),
            host: self.hosts[host].name.clone(),
        };
        // Tasks that stay on the controller run in turn, so that their output keeps the hosts' order.
        let spawns = in_parallel
            && matches!(wave.task.action, Action::Module)
            && registry::find(wave.task.native_name()).is_none_or(|module| !module.is_control());
        // The large futures are boxed only once they start, because every host waits in line with this one.
        Box::pin(async move {
            if let Some(entry) = finished {
                return (host, Box::pin(assignment.replay(entry)).await);
            } else if !spawns {
                return (host, Box::pin(assignment.run()).await);
            }
            // Unlike a bare handle, a set stops its task when an interrupt drops it.
            let mut spawned = JoinSet::new();
            spawned.spawn(assignment.run());
            (host, spawned.join_all().await.remove(0))
        })
    }

    pub(super) fn advance(&mut self, hosts: &[usize]) {
        hosts.iter().for_each(|&host| self.hosts[host].cursor.advance());
    }

    fn needs_facts(&self, host: usize) -> bool {
        let policy = self.runner.library.config.gathering;
        let is_cached =
            policy == Gathering::Smart && self.runner.store.has_gathered_facts(&self.hosts[host].name);
        self.play.gather_facts.unwrap_or(policy != Gathering::Explicit) && !is_cached
    }

    fn run_implicit(&mut self, task: &Task, hosts: &[usize]) -> Result<()> {
        if matches!(task.action, Action::Meta(Meta::FlushHandlers)) {
            return hosts.iter().try_for_each(|&host| self.flush_handlers(host));
        }
        for &host in hosts {
            let host = &mut self.hosts[host];
            if let Action::RoleComplete(role) = &task.action {
                host.completed_roles
                    .extend(host.started_roles.extract_if(.., |started| Arc::ptr_eq(started, role)));
                host.leaving_role = None;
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
        let answer = prompts::step(&self.runner.library.loader.masker().mask(&wave.info.title)).await?;
        self.runner.stepping = !matches!(answer, StepAnswer::RunAll);
        Ok(!matches!(answer, StepAnswer::Skip))
    }
}

pub fn has_task_named(steps: &Steps, pattern: &str) -> bool {
    let mut found = false;
    steps.iter().for_each(|step| step.for_each_task(true, &mut |task| found |= is_named(task, pattern)));
    found
}

fn is_named(task: &Task, pattern: &str) -> bool {
    let glob = globset::Glob::new(pattern).map(|glob| glob.compile_matcher());
    let matches = |name: &str| name == pattern || glob.as_ref().is_ok_and(|glob| glob.is_match(name));
    !task.implicit && (task.name.as_deref().is_some_and(matches) || matches(&task.title()))
}
