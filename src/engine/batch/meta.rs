//! `meta` tasks, which steer the run and count for nothing in the recap.

use std::collections::HashSet;
use std::sync::Arc;

use super::wave::Wave;
use super::{Batch, Ending};
use crate::engine::cursor::Cursor;
use crate::engine::journal::Line;
use crate::engine::task::{Run, Settings, TaskResult};
use crate::engine::{Event, Status, connection};
use crate::error::{Error, Result};
use crate::playbook::{Action, Meta, Task};

impl Batch<'_, '_> {
    pub(super) async fn run_meta(&mut self, meta: Meta, mut wave: Wave) -> Result<()> {
        let is_per_host = matches!(
            meta,
            Meta::Noop | Meta::ResetConnection | Meta::EndHost | Meta::EndRole | Meta::FlushHandlers
        );
        wave.bystanders = wave.hosts.split_off(if is_per_host { wave.hosts.len() } else { 1 });
        if self.records_condition(&wave) {
            self.recall(&mut wave).await?;
        }
        self.advance(&wave.bystanders);
        if !is_per_host {
            self.withdraw_handler(wave.hosts[0]);
        }
        for host in wave.hosts.clone() {
            self.runner.emit(Event::TaskStarted(wave.info.clone()));
            let verdict = match wave.recalled.remove(&host).and_then(|(entry, _)| entry.run) {
                Some(earlier) => earlier.restore(&wave.info.title),
                None => self
                    .assignment(&wave, host)
                    .judge_conditions()
                    .await
                    .map_err(|error| wave.task.locate(error))?,
            };
            if verdict.status() == Status::Skipped {
                self.report(&wave, host, verdict);
            } else if meta == Meta::FlushHandlers {
                self.flush_handlers(host)?;
                continue;
            } else if meta == Meta::ResetConnection {
                let scope = self.scope(Some(host), &wave.task)?;
                let settings = Settings::new(&wave.task.inherited, &self.runner.library.templar, &scope);
                let sources = connection::Sources {
                    keywords: &settings,
                    variables: &settings,
                    shared: &self.runner.shared,
                };
                let address = sources.address(&self.hosts[host].name, &self.vars.folder)?;
                self.runner.shared.connections.reset(&address).await;
            } else {
                self.steer(meta, host, &wave.task)?;
            }
            self.hosts[host].cursor.advance();
        }
        if matches!(meta, Meta::EndHost | Meta::RefreshInventory) {
            self.publish_live_hosts();
        }
        Ok(())
    }

    /// A condition may look at what the run has changed since, so a resumed run goes by the earlier verdict if there is one.
    fn records_condition(&mut self, wave: &Wave) -> bool {
        let lane = self.lane(wave, wave.hosts[0]);
        let next = self.history().and_then(|history| history.next_in(&lane));
        !wave.task.inherited.when.is_empty() && next.is_none_or(|next| *next.task.title == wave.task.title())
    }

    fn steer(&mut self, meta: Meta, host: usize, task: &Task) -> Result<()> {
        match meta {
            Meta::Noop | Meta::FlushHandlers | Meta::ResetConnection => {}
            Meta::EndBatch => self.ending = Some(Ending::Batch),
            Meta::EndPlay => self.ending = Some(Ending::Play),
            Meta::EndRole => leave_role(&mut self.hosts[host].cursor, task),
            Meta::EndHost => {
                self.hosts[host].cursor.end();
                self.unlisted.insert(self.hosts[host].name.clone());
            }
            Meta::ClearFacts => self.hosts.iter().for_each(|host| self.runner.clear_facts(&host.name)),
            Meta::ClearHostErrors => {
                self.written_off.clear();
                for host in &mut self.hosts {
                    self.runner.note(&Line::Forgiven { lane: host.name.clone() });
                    self.runner.unreachable.remove(&host.name);
                    host.cursor.forgive();
                }
            }
            Meta::RefreshInventory => {
                let loader = self.runner.library.loader.clone();
                self.runner.store_mut().inventory_mut().refresh(&loader)?;
                self.runner.recall_facts(self.runner.every_host());
                // New hosts are listed from now on, but run no task of this play.
                let present = self.runner.select(&self.play.patterns)?;
                self.play.everyone = present.iter().map(|host| &**host).collect();
                let present: HashSet<_> = present.into_iter().collect();
                for host in self.hosts.iter_mut().filter(|host| !present.contains(&host.name)) {
                    host.cursor.end();
                    self.unlisted.insert(host.name.clone());
                }
            }
        }
        Ok(())
    }

    /// Reports a failure that the coordinator itself met on a host's behalf.
    pub(super) fn report_failure(&self, wave: &Wave, host: usize, error: Error) -> TaskResult {
        self.report(wave, host, Run::from_error(error))
    }

    fn report(&self, wave: &Wave, host: usize, mut run: Run) -> TaskResult {
        let whole = run.whole(&[]);
        self.runner.emit(run.report(&wave.task, &wave.info, &self.hosts[host].name, whole, true));
        run.into()
    }
}

/// Moves to the last step before the end of the role that `task` belongs to.
fn leave_role(cursor: &mut Cursor, task: &Task) {
    let is_end = |next: &Task| match (&next.action, &task.inherited.role) {
        (Action::RoleComplete(role), Some(own)) => Arc::ptr_eq(role, own),
        _ => false,
    };
    loop {
        let mut ahead = cursor.clone();
        ahead.advance();
        if ahead.settle().is_none_or(|next| is_end(&next)) {
            return;
        }
        *cursor = ahead;
    }
}
