//! Applies what tasks returned: counters, variables, notifications and failures.

use std::sync::Arc;

use indexmap::IndexSet;

use super::Batch;
use super::failures::Trouble;
use super::wave::Wave;
use crate::engine::journal::is_about_lost_value;
use crate::engine::stats::record_custom;
use crate::engine::task::{Run, TaskResult};
use crate::engine::{Counters, Status};
use crate::error::Result;
use crate::inventory::split_port;
use crate::modules::Effect;
use crate::playbook::Task;

impl Batch<'_, '_> {
    pub(super) fn conclude(&mut self, wave: &Wave, results: Vec<(usize, TaskResult)>) -> Result<()> {
        self.advance(&wave.bystanders);
        let mut troubles = Vec::new();
        let mut including = Vec::new();
        for (host, result) in results {
            if let Some(error) =
                result.runs.iter().filter_map(|run| run.error.as_ref()).find(|it| is_about_lost_value(it))
            {
                return Err(wave.task.locate(error.clone().context("cannot resume")));
            }
            self.refuse_to_excuse_absence(wave, host, &result)?;
            if result.runs.iter().any(|run| run.has_acted) {
                self.note_update(wave, host);
            }
            let sharing = self.sharing(wave, host);
            if wave.task.control.registers() {
                let mut registered = result.projected.clone();
                registered.extend(
                    wave.task.control.register.iter().map(|name| (name.clone().into(), result.value.clone())),
                );
                sharing.iter().for_each(|host| self.runner.store_mut().set_vars(host, &registered));
            }
            if !matches!(result.status, Status::Skipped | Status::Unreachable) {
                self.note_role(host, &wave.task);
            }
            let is_troubled = matches!(result.status, Status::Failed | Status::Unreachable);
            let is_lost = is_troubled && !result.ignored;
            troubles.extend(is_troubled.then_some(Trouble {
                host,
                status: result.status,
                is_ignored: result.ignored,
            }));
            let counters = self.counters(wave.counted_for.unwrap_or(host));
            if is_lost {
                self.lose(host, wave, &result);
            } else if result.status == Status::Skipped {
                counters.skipped += 1;
            } else if is_troubled || !wave.task.is_include() {
                counters.ok += 1;
                counters.changed += usize::from(result.changed);
                counters.ignored += usize::from(result.ignored);
                // Ansible notifies before it learns that `add_host` or `group_by` changed something.
                let is_addition =
                    |effect: &Effect| matches!(effect, Effect::AddHost { .. } | Effect::JoinGroup { .. });
                let is_late = wave.task.control.changed_when.is_empty()
                    && result.runs.iter().flat_map(|run| &run.effects).any(is_addition);
                let mut notifies = result.changed && !is_late;
                for run in result.runs.iter().filter(|_| !result.ignored) {
                    self.apply(host, run, notifies, &sharing, &wave.task)
                        .map_err(|error| wave.task.locate(error))?;
                    notifies |= run.changed;
                }
            }
            result.held.into_iter().for_each(|report| self.runner.emit(report));
            if wave.task.is_include() {
                including.push((host, result.runs));
            } else if !is_lost {
                self.hosts[host].cursor.advance();
            }
        }
        self.include(wave, including, &mut troubles)?;
        self.spread_failures(wave, &troubles);
        self.list_added_hosts();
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
        notifies: bool,
        sharing: &[Arc<str>],
        task: &Task,
    ) -> Result<()> {
        if notifies {
            run.notifications.iter().try_for_each(|notification| self.notify(host, notification, task))?;
        }
        let owners = run.facts_owner.as_ref().map_or(sharing, std::slice::from_ref);
        let name = self.hosts[host].name.clone();
        for effect in &run.effects {
            let store = self.runner.store_mut();
            match effect {
                Effect::GatheredFacts(facts) => {
                    owners.iter().for_each(|owner| store.add_facts(owner, facts, task.gathers_facts()));
                    owners
                        .iter()
                        .filter(|_| !run.is_replayed)
                        .for_each(|owner| self.runner.keep_facts(owner));
                }
                Effect::Stats(stats) => record_custom(&mut self.runner.custom_stats, stats, sharing),
                Effect::IncludeVars(vars) => owners.iter().for_each(|owner| store.include_vars(owner, vars)),
                Effect::SetFacts(facts) => owners.iter().for_each(|owner| store.set_vars(owner, facts)),
                Effect::AddHost { name, groups, vars } => {
                    if store.inventory_mut().add_host(name, groups, vars.clone())? {
                        let name = split_port(name)?.0;
                        self.runner.recall_facts(vec![Arc::from(name)]);
                        self.added.push(name.into());
                    }
                }
                Effect::JoinGroup { group, parents } => {
                    self.play.is_stale |= store.inventory_mut().add_to_group(&name, group, parents)?;
                }
            }
        }
        Ok(())
    }

    /// As in Ansible, the rest of the batch finds added hosts in `ansible_play_hosts`, though they run nothing.
    fn list_added_hosts(&mut self) {
        if !self.added.is_empty() {
            let listed = self.play.everyone.as_list().unwrap_or_default().iter().cloned();
            let everyone: IndexSet<_> = listed.chain(self.added.drain(..)).collect();
            (self.play.everyone, self.play.is_stale) = (everyone.into_iter().collect(), true);
            self.publish_live_hosts();
        }
    }
}
