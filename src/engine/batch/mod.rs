//! One batch of hosts, moved through a play's steps.

mod crew;
mod handlers;
mod includes;
mod meta;
mod recall;
mod results;
mod strategy;
mod wave;

use std::collections::BTreeSet;
use std::sync::Arc;

use super::Runner;
use super::cursor::Cursor;
use super::play::RunningPlay;
use crate::error::Result;
use crate::playbook::{Action, Role, Task};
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
    /// The journal's lane for the tasks that one host runs for all.
    shared_lane: Option<Arc<str>>,
}

struct Host {
    name: Arc<str>,
    cursor: Cursor,
    /// Notifications are matched to handlers only at the flush, since an include may add more until then.
    notifications: Vec<String>,
    due_handlers: BTreeSet<usize>,
    /// Roles in which a task has run, and which are not yet complete.
    started_roles: Vec<Arc<Role>>,
    completed_roles: Vec<Arc<Role>>,
    /// Set by `end_role`.
    leaving_role: Option<Arc<Role>>,
}

impl<'a, 'play> Batch<'a, 'play> {
    pub fn new(runner: &'a mut Runner, play: &'a mut RunningPlay<'play>, names: &[Arc<str>]) -> Self {
        let runs =
            runner.seeking.as_deref().is_none_or(|pattern| wave::has_task_named(&play.play.steps, pattern));
        let arrived = runner.trial().map(|trial| trial.arrived.clone()).unwrap_or_default();
        let host = |name: &Arc<str>| Host {
            name: name.clone(),
            cursor: if runs && !runner.failed.contains(name) && !arrived.contains(name) {
                Cursor::new(play.play.steps.clone())
            } else {
                Cursor::default()
            },
            notifications: Vec::new(),
            due_handlers: BTreeSet::new(),
            started_roles: Vec::new(),
            completed_roles: Vec::new(),
            leaving_role: None,
        };
        let hosts = names.iter().map(host).collect();
        let (vars, handlers) = (Arc::new(play.vars.clone()), Handlers::new(&play.play.handlers));
        let mut batch = Self { runner, play, vars, hosts, handlers, ending: None, shared_lane: None };
        batch.publish_live_hosts();
        batch
    }

    pub async fn run(mut self) -> Result<Option<Ending>> {
        if self.play.is_free {
            self.run_free().await?
        } else {
            self.run_linear().await?
        }
        Ok(self.ending)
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
        let gone = [&self.runner.failed, &self.runner.unreachable, &self.play.unlisted];
        let live = |names: &mut dyn Iterator<Item = &Arc<str>>| -> Value {
            names.filter(|name| !gone.iter().any(|set| set.contains(*name))).map(|name| &**name).collect()
        };
        let everyone =
            self.vars.magic.get("ansible_play_hosts_all").filter(|_| gone.iter().all(|set| set.is_empty()));
        let in_play = everyone.cloned().unwrap_or_else(|| live(&mut self.play.hosts.iter()));
        let in_batch = live(&mut self.hosts.iter().map(|host| &host.name));
        let lists = map! { "ansible_play_hosts" => in_play, "ansible_play_batch" => &in_batch, "play_hosts" => in_batch };
        Arc::make_mut(&mut Arc::make_mut(&mut self.vars).magic).extend(lists);
    }
}

impl Host {
    fn wants(&self, task: &Task, cursor: &Cursor) -> bool {
        if let Some(handler) = cursor.handler() {
            return self.due_handlers.contains(&handler);
        }
        if let Some(leaving) = &self.leaving_role {
            return matches!(&task.action, Action::RoleComplete(role) if Arc::ptr_eq(role, leaving));
        }
        let role =
            task.inherited.role.as_ref().filter(|role| !role.allow_duplicates && !task.inherited.in_handlers);
        role.is_none_or(|role| {
            !self.completed_roles.iter().any(|completed| completed.identity == role.identity)
        })
    }
}
