//! `meta` tasks, which steer the run and count for nothing in the recap.

use std::sync::Arc;

use super::wave::Wave;
use super::{Batch, Ending};
use crate::engine::cursor::Cursor;
use crate::engine::journal::Line;
use crate::engine::task::{Run, Settings, TaskResult};
use crate::engine::{Event, Status, connection};
use crate::error::{Error, Result};
use crate::playbook::{Meta, Task};
use crate::value::Value;

impl Batch<'_, '_> {
    pub(super) async fn run_meta(&mut self, meta: Meta, mut wave: Wave) -> Result<()> {
        let is_per_host = matches!(
            meta,
            Meta::Noop | Meta::ResetConnection | Meta::EndHost | Meta::EndRole | Meta::FlushHandlers
        );
        wave.bystanders =
            wave.hosts.split_off(if is_per_host && !wave.run_once { wave.hosts.len() } else { 1 });
        if self.records_condition(&wave) {
            self.recall(&mut wave).await?;
        }
        self.advance(&wave.bystanders);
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
            Meta::Noop | Meta::FlushHandlers | Meta::ResetConnection => return Ok(()),
            Meta::EndBatch => self.ending = Some(Ending::Batch),
            Meta::EndPlay => self.ending = Some(Ending::Play),
            Meta::EndRole => self.hosts[host].leaving_role = task.inherited.role.clone(),
            Meta::EndHost => {
                self.hosts[host].cursor = Cursor::default();
                self.play.unlisted.insert(self.hosts[host].name.clone());
            }
            Meta::ClearFacts => {
                self.hosts.iter().for_each(|host| self.runner.store_mut().clear_facts(&host.name))
            }
            Meta::ClearHostErrors => {
                for host in &self.hosts {
                    self.runner.note(&Line::Forgiven { lane: host.name.clone() });
                    self.runner.failed.remove(&host.name);
                    self.runner.unreachable.remove(&host.name);
                }
            }
            Meta::RefreshInventory => {
                let loader = self.runner.library.loader.clone();
                self.runner.store_mut().inventory_mut().refresh(&loader)?;
                // New hosts are listed from now on, but run no task of this play.
                self.play.hosts = self.runner.select(&self.play.patterns)?;
                let listed: Value = self.play.hosts.iter().map(|host| &**host).collect();
                Arc::make_mut(&mut Arc::make_mut(&mut self.vars).magic)
                    .insert("ansible_play_hosts_all", listed);
            }
        }
        self.publish_live_hosts();
        Ok(())
    }

    /// Reports a failure that the coordinator itself met on a host's behalf.
    pub(super) fn report_failure(&self, wave: &Wave, host: usize, error: Error) -> TaskResult {
        self.report(wave, host, Run::from_error(error))
    }

    fn report(&self, wave: &Wave, host: usize, mut run: Run) -> TaskResult {
        self.runner.emit(run.report(&wave.task, &wave.info, &self.hosts[host].name));
        run.into()
    }
}
