//! Dynamic includes. Hosts that ask for the same thing share one reading of it, and so stay in step.

use std::collections::{HashMap, VecDeque};

use indexmap::IndexMap;

use super::Batch;
use super::wave::Wave;
use crate::engine::Event;
use crate::engine::task::{Inclusion, Run, TaskResult};
use crate::error::{ErrorKind, Result};
use crate::playbook::{Action, Reader, Steps};

impl Batch<'_, '_> {
    /// Returns the hosts whose include failed.
    pub(super) fn include(
        &mut self,
        wave: &Wave,
        requests: Vec<(usize, Vec<Run>)>,
    ) -> Result<Vec<(usize, TaskResult)>> {
        let hosts: Vec<_> = requests.iter().map(|(host, _)| *host).collect();
        let mut parts: HashMap<usize, VecDeque<(usize, Steps)>> = HashMap::new();
        let mut lost: Vec<(usize, TaskResult)> = Vec::new();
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
                    let newly: Vec<_> = askers
                        .into_iter()
                        .filter(|host| !lost.iter().any(|(lost, _)| lost == host))
                        .collect();
                    lost.extend(
                        newly.into_iter().map(|host| (host, self.report_failure(wave, host, error.clone()))),
                    );
                }
            }
        }
        for host in hosts {
            match lost.iter().find(|(lost, _)| *lost == host) {
                Some((_, result)) => self.lose(host, wave, result),
                None => self.hosts[host].cursor.include(parts.remove(&host).unwrap_or_default()),
            }
        }
        Ok(lost)
    }

    /// The name of what was included, and its steps.
    fn read(&mut self, wave: &Wave, inclusion: &Inclusion) -> Result<(String, Steps)> {
        let Inclusion { arguments, loop_vars, .. } = inclusion;
        let position = &wave.task.position;
        let mut reader = Reader::new(&self.runner.library, &self.runner.store, self.vars.clone());
        let (what, steps) = match &wave.task.action {
            Action::IncludeRole { surroundings } => {
                reader.include_role(arguments, loop_vars, position, surroundings)?
            }
            Action::IncludeTasks { surroundings } => {
                reader.include_tasks(arguments, loop_vars, position, surroundings)?
            }
            _ => Default::default(),
        };
        let Reader { handlers, play_vars, .. } = reader;
        self.runner.announce_included(&steps, &handlers);
        self.handlers.add(&handlers);
        self.vars = play_vars;
        Ok((what, steps.into()))
    }
}

/// Each distinct inclusion, with the hosts that ask for it. Every host keeps the order of its own items.
fn group(requests: Vec<(usize, Vec<Run>)>) -> Vec<(Inclusion, Vec<usize>)> {
    let mut groups: Vec<(Inclusion, Vec<usize>)> = Vec::new();
    let mut by_content: IndexMap<String, Vec<usize>> = IndexMap::new();
    for (host, runs) in requests {
        let mut earliest = 0;
        for inclusion in runs.into_iter().filter_map(|run| run.inclusion) {
            let candidates = by_content.entry(inclusion.fingerprint()).or_default();
            let index = candidates.iter().copied().find(|index| *index >= earliest).unwrap_or_else(|| {
                groups.push((inclusion, Vec::new()));
                candidates.push(groups.len() - 1);
                groups.len() - 1
            });
            groups[index].1.push(host);
            earliest = index + 1;
        }
    }
    groups
}
