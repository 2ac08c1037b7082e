//! `meta` tasks, which steer the run and count for nothing in the recap.

use std::sync::Arc;

use super::wave::Wave;
use super::{Batch, Ending};
use crate::engine::cursor::Cursor;
use crate::engine::journal::Line;
use crate::engine::task::{Run, Settings, TaskResult};
use crate::engine::{Event, connection};
use crate::error::{Error, Result};
use crate::playbook::{Meta, Task};
use crate::value::Value;

impl Batch<'_, '_> {
    pub(super) async fn run_meta(&mut self, meta: Meta, wave: &Wave) -> Result<()> {
        let is_per_host = matches!(
            meta,
            Meta::Noop | Meta::ResetConnection | Meta::EndHost | Meta::EndRole | Meta::FlushHandlers
        );
        let (acting, bystanders) =
            wave.hosts.split_at(if is_per_host && !wave.run_once { wave.hosts.len() } else { 1 });
        self.advance(bystanders);
        for &host in acting {
            self.runner.emit(Event::TaskStarted(wave.info.clone()));
            let scope = self.scope(Some(host), &wave.task)?;
            let settings = Settings::new(&wave.task.inherited, &self.runner.library.templar, &scope);
            if let Some(condition) =
                settings.first_false(&wave.task.inherited.when).map_err(|error| wave.task.locate(error))?
            {
                self.report(wave, host, Run::skipped(condition));
            } else if meta == Meta::FlushHandlers {
                self.flush_handlers(host)?;
                continue;
            } else if meta == Meta::ResetConnection {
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
