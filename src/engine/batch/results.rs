//! Applies what tasks returned: counters, variables, notifications and failures.

use std::sync::Arc;

use super::wave::Wave;
use super::{Batch, Ending};
use crate::engine::journal::{Line, Rewind, is_about_lost_value};
use crate::engine::task::{Run, TaskResult};
use crate::engine::{Counters, Event, Status};
use crate::error::Result;
use crate::modules::Effect;
use crate::playbook::{Action, Task};
use crate::value::{Map, Value, map};

impl Batch<'_, '_> {
    pub(super) fn conclude(&mut self, wave: &Wave, results: Vec<(usize, TaskResult)>) -> Result<()> {
        let mut lost = Vec::new();
        let mut including = Vec::new();
        for (host, result) in results {
            if let Some(error) =
                result.runs.iter().filter_map(|run| run.error.as_ref()).find(|it| is_about_lost_value(it))
            {
                return Err(wave.task.locate(error.clone().context("cannot resume")));
            }
            if result.runs.iter().any(|run| run.has_acted) {
                self.note_update(wave, host);
            }
            let sharing = self.sharing(wave, host);
            if let Some(name) = &wave.task.control.register {
                let registered = map! { name.clone() => &result.value };
                sharing.iter().for_each(|host| self.runner.store_mut().set_vars(host, &registered));
            }
            if !matches!(result.status, Status::Skipped | Status::Unreachable) {
                self.note_role(host, &wave.task);
            }
            let counters = self.counters(wave.counted_for.unwrap_or(host));
            match result.status {
                Status::Failed | Status::Unreachable if !result.ignored => {
                    self.lose(host, wave, &result);
                    lost.push((host, result));
                    continue;
                }
                Status::Skipped => counters.skipped += 1,
                Status::Ok | Status::Changed if !matches!(wave.task.action, Action::Module) => {
                    including.push((host, result.runs));
                    continue;
                }
                Status::Ok | Status::Changed | Status::Failed | Status::Unreachable => {
                    counters.ok += 1;
                    counters.changed += usize::from(result.changed);
                    counters.ignored += usize::from(result.ignored);
                    for run in result.runs.iter().filter(|_| !result.ignored) {
                        self.apply(host, run, result.changed, &sharing, &wave.task)
                            .map_err(|error| wave.task.locate(error))?;
                    }
                }
            }
            self.hosts[host].cursor.advance();
        }
        self.advance(&wave.bystanders);
        lost.extend(self.include(wave, including)?);
        self.spread_failures(wave, &lost);
        Ok(())
    }

    /// The hosts that get the result's variables. As in Ansible, `run_once` shares them with the whole batch.
    fn sharing(&self, wave: &Wave, host: usize) -> Vec<Arc<str>> {
        let hosts = if wave.run_once { &self.hosts[..] } else { &self.hosts[host..=host] };
        hosts.iter().map(|host| host.name.clone()).collect()
    }

    pub(super) fn counters(&mut self, host: usize) -> &mut Counters {
        self.runner.stats.entry(self.hosts[host].name.clone()).or_default()
    }

    fn note_role(&mut self, host: usize, task: &Task) {
        let started = &mut self.hosts[host].started_roles;
        if let Some(role) =
            task.inherited.role.as_ref().filter(|role| !started.iter().any(|other| Arc::ptr_eq(other, role)))
        {
            started.push(role.clone());
        }
    }

    fn apply(
        &mut self,
        host: usize,
        run: &Run,
        task_changed: bool,
        sharing: &[Arc<str>],
        task: &Task,
    ) -> Result<()> {
        if task_changed {
            run.notifications.iter().try_for_each(|notification| self.notify(host, notification, task))?;
        }
        let owners = run.facts_owner.as_ref().map_or(sharing, std::slice::from_ref);
        let name = self.hosts[host].name.clone();
        for effect in &run.effects {
            let store = self.runner.store_mut();
            match effect {
                Effect::GatheredFacts(facts) => owners.iter().for_each(|owner| store.add_facts(owner, facts)),
                Effect::IncludeVars(vars) => owners.iter().for_each(|owner| store.include_vars(owner, vars)),
                Effect::SetFacts(facts) => owners.iter().for_each(|owner| store.set_vars(owner, facts)),
                Effect::AddHost { name, groups, vars } => {
                    store.inventory_mut().add_host(name, groups, vars.clone())?;
                }
                Effect::JoinGroup { group, parents } => {
                    store.inventory_mut().add_to_group(&name, group, parents)?;
                }
            }
        }
        Ok(())
    }

    /// Counts a failure that was not ignored, and moves the host on from it.
    pub(super) fn lose(&mut self, host: usize, wave: &Wave, result: &TaskResult) {
        let (task, cursor) = (&wave.task, &self.hosts[host].cursor);
        // Such a task fails by the playbook's own verdict, and would do so again.
        let passes_on = cursor.is_rescuing()
            && wave.is_about_the_run()
            && result.runs.iter().all(|run| run.error.is_none());
        let (lane, rewind) = (
            self.hosts[host].name.clone(),
            if passes_on { Rewind::EarlierFailure } else { Rewind::LastTask },
        );
        self.runner.note(&match result.status == Status::Unreachable || !cursor.is_guarded() {
            true => Line::Stopped { lane, rewind },
            false => Line::Rescued { lane, rewind },
        });
        if result.status == Status::Unreachable {
            self.counters(host).unreachable += 1;
            self.runner.unreachable.insert(self.hosts[host].name.clone());
            return self.hosts[host].cursor.advance();
        }
        let is_rescued = self.hosts[host].cursor.is_guarded();
        let counters = self.counters(host);
        *(if is_rescued { &mut counters.rescued } else { &mut counters.failed }) += 1;
        self.fail(host, task, &result.value);
    }

    fn fail(&mut self, host: usize, task: &Task, result: &Value) {
        let host = &mut self.hosts[host];
        if host.cursor.is_guarded() {
            let failure = map! { "ansible_failed_task" => describe(task), "ansible_failed_result" => result };
            self.runner.store_mut().set_vars(&host.name, &failure);
        } else {
            self.runner.note(&Line::Stopped { lane: host.name.clone(), rewind: Rewind::NextTask });
            self.runner.failed.insert(host.name.clone());
            self.play.unlisted.insert(host.name.clone());
        }
        host.cursor.fail();
    }

    /// `any_errors_fatal`, `run_once` and `max_fail_percentage` let some hosts' failure stop the others.
    pub(super) fn spread_failures(&mut self, wave: &Wave, lost: &[(usize, TaskResult)]) {
        let Some((_, first)) = lost.first() else { return };
        let failed = self.hosts.iter().filter(|host| self.runner.failed.contains(&host.name)).count();
        let share = failed as f64 / self.hosts.len() as f64;
        let too_many =
            !self.play.is_free && self.play.max_fail_percentage.is_some_and(|limit| share > limit / 100.0);
        if wave.errors_are_fatal || too_many {
            for host in 0..self.hosts.len() {
                let name = self.hosts[host].name.clone();
                let is_out = self.hosts[host].cursor.has_ended() || self.runner.unreachable.contains(&name);
                if is_out || lost.iter().any(|(lost, _)| *lost == host) {
                    continue;
                }
                // As in Ansible, those for whom `run_once` failed also fail the section that they fall into.
                for _ in 0..=usize::from(wave.run_once && first.status == Status::Failed) {
                    self.fail(host, &wave.task, &first.value);
                }
                // They count as failed for later plays, even when a `rescue` lets them finish this one.
                self.runner.failed.insert(name.clone());
                self.play.unlisted.insert(name);
            }
        }
        if too_many {
            self.runner.emit(Event::NoHostsLeft);
            self.ending = Some(Ending::Run);
        }
        self.publish_live_hosts();
    }
}

/// `ansible_failed_task`.
fn describe(task: &Task) -> Map {
    map! {
        "name" => task.name.clone().unwrap_or_default(),
        "action" => task.action_name.unmarked(),
        "args" => task.arguments.named.clone(),
        "tags" => task.inherited.tags.clone(),
        "register" => task.control.register.as_ref().map(|name| name.unmarked()),
    }
}
