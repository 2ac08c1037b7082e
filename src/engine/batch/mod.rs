//! One batch of hosts, moved through a play's steps.

mod crew;
mod failures;
mod handlers;
mod includes;
mod meta;
mod recall;
mod results;
mod strategy;
mod wave;

use std::collections::{BTreeSet, HashSet};
use std::sync::{Arc, OnceLock};

use super::cursor::Cursor;
use super::play::RunningPlay;
use super::task::Outlook;
use super::{Runner, Verdict};
use crate::error::Result;
use crate::playbook::{Action, Meta, Role, Task};
use crate::template::Scope;
use crate::value::{Value, map};
use crate::vars::{PlayVars, Variables};
use handlers::Handlers;

/// What stops early.
#[derive(Clone, Copy)]
pub enum Ending {
    Batch,
    Play,
    Run,
}

pub struct Batch<'a, 'play> {
    runner: &'a mut Runner,
    play: &'a mut RunningPlay<'play>,
    vars: Arc<PlayVars>,
    hosts: Vec<Host>,
    handlers: Handlers,
    ending: Option<Ending>,
    /// Hosts that count against `max_fail_percentage` and sit out later plays, even if a `rescue` lets them finish this one.
    written_off: HashSet<usize>,
    /// Whether `max_fail_percentage` has been passed.
    is_over_limit: bool,
    /// How many hosts were within reach when the current task began.
    reachable: usize,
    /// The hosts that the current task has added to the inventory, or changed there.
    added: Vec<Value>,
    /// Hosts that have left `ansible_play_hosts`.
    unlisted: HashSet<Arc<str>>,
    /// The journal's lane for the tasks that one host runs for all.
    shared_lane: Option<Arc<str>>,
}

struct Host {
    name: Arc<str>,
    cursor: Cursor,
    /// Made when it is first needed.
    outlook: OnceLock<Arc<tokio::sync::Mutex<Outlook>>>,
    /// Notifications are matched to handlers only at the flush, since an include may add more until then.
    notifications: Vec<String>,
    due_handlers: BTreeSet<usize>,
    /// Roles in which a task has run.
    started_roles: Vec<Arc<Role>>,
    completed_roles: Vec<Arc<Role>>,
}

impl<'a, 'play> Batch<'a, 'play> {
    pub fn new(runner: &'a mut Runner, play: &'a mut RunningPlay<'play>, names: &[Arc<str>]) -> Self {
        let runs =
            runner.seeking.as_deref().is_none_or(|pattern| wave::has_task_named(&play.play.steps, pattern));
        let arrived = runner.trial().map(|trial| trial.arrived.clone()).unwrap_or_default();
        let host = |name: &Arc<str>| Host {
            name: name.clone(),
            cursor: match runs && !arrived.contains(name) {
                _ if runner.failed.contains(name) => Cursor::failed(),
                true => Cursor::new(play.play.steps.clone()),
                false => Cursor::default(),
            },
            outlook: OnceLock::new(),
            notifications: Vec::new(),
            due_handlers: BTreeSet::new(),
            started_roles: Vec::new(),
            completed_roles: Vec::new(),
        };
        let hosts = names.iter().map(host).collect();
        let (vars, handlers) = (
            Arc::new(play.vars.clone()),
            Handlers::new(&play.play.handlers, std::mem::take(&mut play.handler_names)),
        );
        let mut batch = Self {
            unlisted: runner.failed.union(&runner.unreachable).cloned().collect(),
            runner,
            play,
            vars,
            hosts,
            handlers,
            ending: None,
            written_off: HashSet::new(),
            is_over_limit: false,
            reachable: names.len(),
            added: Vec::new(),
            shared_lane: None,
        };
        batch.publish_live_hosts();
        batch
    }

    pub async fn run(mut self) -> Result<Option<Ending>> {
        if self.play.is_free {
            self.run_free().await?
        } else {
            self.run_linear().await?
        }
        self.runner.verdict = self.settle_failures();
        self.play.handler_names = self.handlers.into_names();
        Ok(if self.is_over_limit { Some(Ending::Run) } else { self.ending })
    }

    /// Tells the run which hosts have failed. Only a failure that stands decides the verdict.
    fn settle_failures(&mut self) -> Verdict {
        let Runner { failed, unreachable, .. } = &mut *self.runner;
        self.hosts.iter().for_each(|host| _ = failed.remove(&host.name));
        let mut has_failures = !failed.is_empty();
        for (index, host) in self.hosts.iter_mut().enumerate() {
            if matches!(self.ending, Some(Ending::Batch | Ending::Play)) {
                host.cursor.end();
            }
            let is_failed = host.cursor.is_doomed() && !unreachable.contains(&host.name);
            has_failures |= is_failed;
            failed.extend((is_failed || self.written_off.contains(&index)).then(|| host.name.clone()));
        }
        match (self.is_over_limit, unreachable.is_empty()) {
            (false, false) => Verdict::HostsUnreachable,
            (false, true) if !has_failures => Verdict::Succeeded,
            _ => Verdict::HostsFailed,
        }
    }

    /// The host's next task, and the cursor that rests on it. The host's own cursor stays where it
    /// is, since another host's failure may yet send it to a `rescue`.
    fn next_task(&self, host: usize) -> Option<(Arc<Task>, Cursor)> {
        let host = &self.hosts[host];
        if self.runner.unreachable.contains(&host.name) {
            return None;
        }
        let mut cursor = host.cursor.clone();
        loop {
            let task = cursor.settle()?;
            if host.wants(&task, &cursor) {
                return Some((task, cursor));
            }
            cursor.advance();
        }
    }

    fn scope(&self, host: Option<usize>, task: &Task) -> Result<Arc<dyn Scope>> {
        let mut variables = Variables::new(&self.runner.store);
        if let Some(host) = host {
            variables = variables.on_host(&self.hosts[host].name)?;
        }
        Ok(variables
            .in_play(&self.vars, &self.runner.library.templar)?
            .in_task(&task.inherited.vars)
            .into_scope())
    }

    /// Updates `ansible_play_hosts` and its kin.
    fn publish_live_hosts(&mut self) {
        let listed = |name: &&Arc<str>| !self.unlisted.contains(*name);
        let everyone = &self.play.everyone;
        let in_play = match everyone.as_list() {
            Some(names) if !self.unlisted.is_empty() => names
                .iter()
                .filter(|name| name.as_str().is_none_or(|name| !self.unlisted.contains(name)))
                .cloned()
                .collect(),
            _ => everyone.clone(),
        };
        let in_batch: Value =
            self.hosts.iter().map(|host| &host.name).filter(listed).map(|name| &**name).collect();
        let lists = map! {
            "ansible_play_hosts_all" => everyone,
            "ansible_play_hosts" => in_play,
            "ansible_play_batch" => &in_batch,
            "play_hosts" => in_batch,
        };
        Arc::make_mut(&mut Arc::make_mut(&mut self.vars).magic).extend(lists);
    }
}

impl Host {
    fn wants(&self, task: &Task, cursor: &Cursor) -> bool {
        if let Some(handler) = cursor.handler() {
            return self.due_handlers.contains(&handler);
        }
        if task.implicit && matches!(task.action, Action::Meta(Meta::FlushHandlers)) {
            return !self.notifications.is_empty() || !self.due_handlers.is_empty();
        }
        let role =
            task.inherited.role.as_ref().filter(|role| !role.allow_duplicates && !task.inherited.in_handlers);
        role.is_none_or(|role| {
            !self.completed_roles.iter().any(|completed| completed.identity == role.identity)
        })
    }
}
