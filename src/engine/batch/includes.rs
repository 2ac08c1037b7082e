//! Dynamic includes. Hosts that ask for the same thing share one reading of it, and so stay in step.

use std::collections::{HashMap, HashSet, VecDeque};

use indexmap::IndexMap;

use super::Batch;
use super::failures::Trouble;
use super::wave::Wave;
use crate::engine::task::{Inclusion, Run};
use crate::engine::{Event, Status};
use crate::error::{ErrorKind, Result};
use crate::playbook::{Reader, Steps};

impl Batch<'_, '_> {
    /// Adds the hosts whose include could not be read to `troubles`.
    pub(super) fn include(
        &mut self,
        wave: &Wave,
        requests: Vec<(usize, Vec<Run>)>,
        troubles: &mut Vec<Trouble>,
    ) -> Result<()> {
        let hosts: Vec<_> = requests.iter().map(|(host, _)| *host).collect();
        let mut parts: HashMap<usize, VecDeque<(usize, Steps)>> = HashMap::new();
        let mut refused = IndexMap::new();
        for (part, (inclusion, askers)) in group(requests).into_iter().enumerate() {
            match self.read(wave, &inclusion) {
                Ok((what, steps)) => {
                    for &host in &askers {
                        self.counters(host).ok += 1;
                        parts.entry(host).or_default().push_back((part, steps.clone()));
                    }
                    let hosts = askers.iter().map(|&host| self.hosts[host].name.clone()).collect();
                    if !wave.is_replay {
                        self.runner.emit(Event::Included {
                            task: wave.info.clone(),
                            what,
                            hosts,
                            item: inclusion.label,
                        });
                    }
                }
                Err(error) if error.kind() == ErrorKind::Parse => return Err(error.at(&wave.task.position)),
                Err(error) => {
                    for host in askers {
                        self.counters(host).failed += 1;
                        refused.insert(host, self.report_failure(wave, host, error.clone()));
                    }
                }
            }
        }
        // As in Ansible, this is a failure in the recap and for later plays, whatever `rescue` or `ignore_errors` say.
        for (host, result) in refused {
            self.note_loss(host, wave, &result);
            self.write_off(host);
            troubles.push(Trouble { host, status: Status::Failed, is_ignored: false });
        }
        let lost: HashSet<_> = troubles.iter().filter(|it| !it.is_ignored).map(|it| it.host).collect();
        for host in hosts.into_iter().filter(|host| !lost.contains(host)) {
            self.hosts[host].cursor.include(parts.remove(&host).unwrap_or_default());
        }
        Ok(())
    }

    /// The name of what was included, and its steps.
    fn read(&mut self, wave: &Wave, inclusion: &Inclusion) -> Result<(String, Steps)> {
        let Inclusion { arguments, loop_vars, .. } = inclusion;
        let mut reader = Reader::new(&self.runner.library, &self.runner.store, self.vars.clone());
        let (what, steps) = reader.include(&wave.task, arguments, loop_vars)?;
        let Reader { handlers, play_vars, .. } = reader;
        self.runner.announce_included(&steps, &handlers);
        self.handlers.add(&handlers);
        self.vars = play_vars;
        Ok((what, steps.into()))
    }
}

/// Each distinct inclusion in the order of its first mention, with the hosts that ask for it.
fn group(requests: Vec<(usize, Vec<Run>)>) -> Vec<(Inclusion, Vec<usize>)> {
    let mut groups: Vec<(Inclusion, Vec<usize>)> = Vec::new();
    let mut by_content: IndexMap<String, Vec<usize>> = IndexMap::new();
    for (host, runs) in requests {
        let runs = runs.into_iter().filter(|run| run.status() != Status::Failed);
        for inclusion in runs.filter_map(|run| run.inclusion) {
            let candidates = by_content.entry(inclusion.fingerprint()).or_default();
            let is_open = |index: &usize| groups[*index].1.last() != Some(&host);
            let index = candidates.iter().copied().find(is_open).unwrap_or_else(|| {
                groups.push((inclusion, Vec::new()));
                candidates.push(groups.len() - 1);
                groups.len() - 1
            });
            groups[index].1.push(host);
        }
    }
    groups
}
