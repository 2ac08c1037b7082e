//! What a failure does to its host, and to the others.

use std::collections::HashSet;

use super::wave::Wave;
use super::{Batch, Ending};
use crate::bridge::Route;
use crate::engine::journal::{Line, Rewind};
use crate::engine::task::TaskResult;
use crate::engine::{Event, Status};
use crate::error::{Error, Result};
use crate::modules::registry;
use crate::playbook::Task;
use crate::value::{Map, Value, map};

/// A host on which a task failed, or which it could not reach.
pub struct Trouble {
    pub host: usize,
    pub status: Status,
    pub is_ignored: bool,
}

impl Batch<'_, '_> {
    /// Counts a failure that was not ignored, and moves the host on from it.
    pub(super) fn lose(&mut self, host: usize, wave: &Wave, result: &TaskResult) {
        self.note_loss(host, wave, result);
        let name = self.hosts[host].name.clone();
        if result.status == Status::Unreachable {
            self.counters(host).unreachable += 1;
            self.unlisted.insert(name.clone());
            self.runner.unreachable.insert(name);
            return self.hosts[host].cursor.advance();
        }
        if self.hosts[host].cursor.is_guarded() {
            self.counters(host).rescued += 1;
            let failure = map! { "ansible_failed_task" => describe(&wave.task), "ansible_failed_result" => &result.value };
            self.runner.store_mut().set_vars(&name, &failure);
            self.hosts[host].cursor.fail();
        } else {
            self.counters(host).failed += 1;
            self.fail(host);
            // As in Ansible, a host with an `always` section to run does not count against `max_fail_percentage`.
            self.written_off.extend(self.next_task(host).is_none().then_some(host));
        }
        if wave.run_once {
            (0..self.hosts.len()).filter(|other| *other != host).for_each(|other| self.fail(other));
        }
    }

    /// Ansible would have run a module that rplay lacks, or refused the file. Neither leads to a `rescue`, or on.
    pub(super) fn refuse_to_excuse_absence(
        &self,
        wave: &Wave,
        host: usize,
        result: &TaskResult,
    ) -> Result<()> {
        let (task, bridge) = (&wave.task, &self.runner.library.bridge);
        if result.status != Status::Failed || !(result.ignored || self.hosts[host].cursor.is_guarded()) {
            return Ok(());
        }
        // A task may have installed the collection since it was read.
        let route = task
            .route
            .as_ref()
            .map(|_| bridge.route(&task.action_name, &task.inherited.collections, registry::full_name));
        let is_absent = match route {
            Some(Route::Missing(_)) => true,
            Some(Route::Bridged(_)) => bridge.usable().is_err(),
            Some(Route::Native(_)) | None => false,
        };
        if is_absent {
            let error = Error::parse(format!(
                "the lack of the module '{}' cannot be rescued or ignored",
                task.action_name
            ));
            return Err(task.locate(error.with_hint("install what it needs, or skip the task with 'when'")));
        }
        Ok(())
    }

    pub(super) fn note_loss(&self, host: usize, wave: &Wave, result: &TaskResult) {
        let (lane, cursor) = (self.hosts[host].name.clone(), &self.hosts[host].cursor);
        // Such a task fails by the playbook's own verdict, and would do so again.
        let passes_on = cursor.is_rescuing()
            && wave.is_about_the_run()
            && result.runs.iter().all(|run| run.error.is_none());
        let rewind = if passes_on { Rewind::EarlierFailure } else { Rewind::LastTask };
        self.runner.note(&match result.status == Status::Unreachable || !cursor.is_guarded() {
            true => Line::Stopped { lane, rewind },
            false => Line::Rescued { lane, rewind },
        });
    }

    pub(super) fn fail(&mut self, host: usize) {
        let host = &mut self.hosts[host];
        self.unlisted.insert(host.name.clone());
        if host.cursor.has_ended() || self.runner.unreachable.contains(&host.name) {
            return;
        }
        if !host.cursor.is_guarded() {
            self.runner.note(&Line::Stopped { lane: host.name.clone(), rewind: Rewind::NextTask });
        }
        host.cursor.fail();
    }

    pub(super) fn write_off(&mut self, host: usize) {
        self.written_off.insert(host);
        self.fail(host);
    }

    /// `any_errors_fatal`, `run_once` and `max_fail_percentage` let some hosts' failure stop the others.
    pub(super) fn spread_failures(&mut self, wave: &Wave, troubles: &[Trouble]) {
        let stands = |trouble: &Trouble| trouble.status == Status::Failed && !trouble.is_ignored;
        let is_fatal = match wave.may_ignore_errors {
            true => wave.errors_are_fatal && troubles.iter().any(stands),
            false => (wave.errors_are_fatal || wave.is_shared) && !troubles.is_empty(),
        };
        if is_fatal {
            self.write_off_bystanders(troubles);
        }
        self.enforce_limit(troubles);
        if !troubles.is_empty() {
            self.publish_live_hosts();
        }
    }

    /// Once the limit is passed, each further task fails the hosts again, until all are written off.
    pub(super) fn enforce_limit(&mut self, troubles: &[Trouble]) {
        let share = self.written_off.len() as f64 / self.hosts.len() as f64;
        if !self.play.is_free && self.play.max_fail_percentage.is_some_and(|limit| share > limit / 100.0) {
            self.write_off_bystanders(troubles);
            self.publish_live_hosts();
            if !std::mem::replace(&mut self.is_over_limit, true) {
                self.runner.emit(Event::NoHostsLeft);
            }
        }
        if self.is_over_limit && self.written_off.len() >= self.reachable {
            self.ending = Some(Ending::Run);
        }
    }

    fn write_off_bystanders(&mut self, troubles: &[Trouble]) {
        let with = |status| -> HashSet<_> {
            troubles.iter().filter(|trouble| trouble.status == status).map(|trouble| trouble.host).collect()
        };
        let (failed, just_lost) = (with(Status::Failed), with(Status::Unreachable));
        for host in (0..self.hosts.len()).filter(|host| !failed.contains(host)) {
            if just_lost.contains(&host) || !self.runner.unreachable.contains(&self.hosts[host].name) {
                self.write_off(host);
            }
        }
    }
}

/// `ansible_failed_task`.
fn describe(task: &Task) -> Map {
    let mut described = map! {
        "name" => task.name.clone().unwrap_or_default(),
        "action" => task.action_name.unmarked(),
        "args" => task.arguments.named.clone(),
        "tags" => task.inherited.tags.clone(),
        "register" => task.control.register.as_ref().map(|name| name.unmarked()),
    };
    let unmarked =
        |value: &Value| value.as_text().map_or_else(|| value.clone(), |text| text.unmarked().into());
    let control = &task.control;
    let conditions = [
        ("when", &task.inherited.when),
        ("changed_when", &control.changed_when),
        ("failed_when", &control.failed_when),
        ("until", &control.until),
    ];
    described.extend(conditions.map(|(name, list)| (name.into(), list.iter().map(unmarked).collect())));
    let settings = ["become", "become_user", "delegate_to", "ignore_errors", "run_once"];
    described
        .extend(settings.map(|name| (name.into(), task.inherited.setting(name).next().map(unmarked).into())));
    described
}
