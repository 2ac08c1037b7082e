//! What a resumed run does about a task that an earlier run had begun: keep its work, do it again, ask or refuse.

use std::collections::HashSet;
use std::sync::Arc;

use super::Batch;
use super::wave::Wave;
use crate::engine::cursor::Cursor;
use crate::engine::journal::{Course, Entry, History, Line, Mark, Membership, StoredRun, refusal};
use crate::engine::resume::{InFlight, decide};
use crate::engine::task::Staleness;
use crate::error::{Error, Result};
use crate::modules::{Conduct, Module, Place, registry};
use crate::playbook::{Action, Task};
use crate::warnings::warn;

/// How a task's work can be had again.
#[derive(Clone, Copy, PartialEq)]
enum Nature {
    /// It follows from variables and files.
    Derived,
    /// It is about the run itself, but may come out differently each time.
    Internal,
    Host(Conduct),
}

impl Nature {
    fn of(task: &Task) -> Self {
        match registry::find(task.native_name()) {
            _ if !matches!(task.action, Action::Module) => Self::Internal,
            Some(Module { is_derived: true, .. }) => Self::Derived,
            Some(Module { place: Place::Engine, .. }) => Self::Internal,
            module => Self::Host(module.map_or(Conduct::Unrepeatable, |module| module.conduct)),
        }
    }
}

impl Batch<'_, '_> {
    /// Enters the wave in the journal, and finds what its hosts had done of it. In a trial, it drops those with work to do.
    pub(super) async fn recall(&mut self, wave: &mut Wave) -> Result<()> {
        if self.runner.shared.journal.is_none() {
            return Ok(());
        }
        let mark = Mark::of(&wave.task, self.runner.plays_started, &self.hosts[wave.hosts[0]].cursor);
        wave.mark = Some(mark.clone());
        if let Err(error) = self.recall_entries(wave, &mark).await {
            let error = wave.task.locate(error);
            self.runner.trial().into_iter().for_each(|trial| trial.refusal = Some(error.clone()));
            return Err(error);
        }
        let is_finished = |host| wave.recalled.get(host).is_some_and(|(entry, _)| entry.run.is_some());
        wave.is_replay = wave.hosts.iter().all(is_finished);
        Ok(())
    }

    async fn recall_entries(&mut self, wave: &mut Wave, mark: &Mark) -> Result<()> {
        let batch = wave.is_shared.then(|| self.membership());
        batch.iter().for_each(|batch| self.claim_shared_lane(batch));
        for (place, mut host) in wave.hosts.clone().into_iter().enumerate() {
            let lane = self.lane(wave, host);
            let mut entry = self.history().map(|history| history.recall(&lane, mark)).transpose()?.flatten();
            let mut course = None;
            if let Some(entry) = &mut entry {
                if wave.is_shared {
                    self.doubt_for_latecomers(wave, entry);
                    // The host that ran it for all has been notified, and its handlers may have run.
                    host =
                        hand_over(wave, place, |other| Some(&self.hosts[other].name) == entry.actor.as_ref());
                }
                course = Some(self.course(wave, host, entry, mark).await?);
                if course == Some(Course::Update) {
                    self.require_set_up(host, entry, Nature::of(&wave.task))?;
                } else if wave.is_shared && (course == Some(Course::Redo) || entry.run.is_none()) {
                    host = hand_over(wave, place, |other| self.has_work(other));
                }
            }
            if let Some(batch) = batch.clone() {
                let hosts = [&wave.hosts, &wave.bystanders].into_iter().flatten();
                let hosts = hosts.map(|host| self.hosts[*host].name.clone()).collect();
                self.runner.note(&Line::Shared { lane: lane.clone(), hosts, batch });
            }
            if let Some((mut entry, course)) = entry.zip(course) {
                self.runner.note(&Line::Recalled {
                    lane: lane.clone(),
                    task: mark.clone(),
                    entry: entry.id,
                    course,
                });
                let nature = Nature::of(&wave.task);
                match (course, self.runner.trial().is_some() && nature != Nature::Derived) {
                    (Course::Keep, _) | (Course::Redo, true) => {}
                    (_, false) => entry.forget_results(),
                    (Course::Update, true) if nature == Nature::Internal => {}
                    (Course::Update, true) => self.doubt_rest_of(&lane),
                }
                wave.recalled.insert(host, (entry, course));
            } else if let Some(history) = self.history() {
                wave.void_changes.insert(host, history.take_void_changes(&lane, mark));
            }
        }
        if self.runner.trial().is_some() {
            self.drop_hosts_with_work(wave);
        }
        Ok(())
    }

    fn drop_hosts_with_work(&mut self, wave: &mut Wave) {
        let is_derived = Nature::of(&wave.task) == Nature::Derived;
        let is_idle = |(entry, course): &(Entry, Course)| {
            entry.run.is_some() || (is_derived && *course != Course::Keep)
        };
        let mut busy: Vec<_> =
            wave.hosts.extract_if(.., |host| !wave.recalled.get(host).is_some_and(is_idle)).collect();
        busy.extend(wave.bystanders.extract_if(.., |_| wave.hosts.is_empty()));
        for host in busy {
            let name = self.hosts[host].name.clone();
            // A task may have been added among those that the host had finished.
            if self.history().is_some_and(|history| history.next_in(&name).is_some()) {
                self.hosts[host].cursor.advance();
            } else {
                self.hosts[host].cursor = Cursor::default();
                self.runner.trial().map(|trial| trial.arrived.insert(name));
            }
        }
    }

    async fn course(&mut self, wave: &Wave, host: usize, entry: &Entry, mark: &Mark) -> Result<Course> {
        let (nature, name, title) = (Nature::of(&wave.task), self.hosts[host].name.clone(), &mark.title);
        let is_edited = entry.task.digest != mark.digest;
        let sets_variables = entry.runs().any(StoredRun::has_effects);
        if entry.runs().next().is_none() && entry.run.is_none() {
            return Ok(Course::Keep);
        } else if nature == Nature::Derived && entry.is_format_1 && sets_variables {
            // That format does not tell which files were read.
            return Ok(Course::Redo);
        } else if entry.runs().any(StoredRun::lacks_structure) {
            return Err(Error::failed(format!(
                "cannot resume: the journal withheld the result of '{title}'"
            ))
            .with_hint("run again without --resume"));
        }
        let has_other_actor = entry.actor.as_ref().is_some_and(|actor| *actor != name);
        let staleness = match is_edited || has_other_actor {
            true => None,
            false => self.assignment(wave, host).staleness(entry).await?,
        };
        // The run itself may have removed a file once it was loaded.
        let change = staleness
            .filter(|it| !(it.is_gone && nature == Nature::Derived))
            .map(|Staleness { input, .. }| input);
        let is_changed = is_edited || change.is_some();
        let again = if entry.is_in_doubt { Course::Redo } else { Course::Update };
        let did_nothing = entry.runs().all(|run| run.skipped);
        let gives_values =
            (wave.task.control.registers() || sets_variables) && wave.task.control.until.is_empty();
        let doubt = match (nature, &change) {
            _ if !is_changed && !entry.is_in_doubt => return Ok(Course::Keep),
            (Nature::Derived, _) if is_changed => return Ok(again),
            (_, Some(input)) if entry.is_final => {
                return Err(refusal(format!(
                    "{input}, which the finished task '{title}' used on {name}, has changed"
                )));
            }
            (Nature::Internal, _) => return Ok(if is_changed { again } else { Course::Keep }),
            _ if did_nothing => return Ok(if is_changed { again } else { Course::Keep }),
            (Nature::Host(Conduct::Converges), _) => return Ok(again),
            _ if entry.is_in_doubt && entry.runs().all(|run| run.is_failure()) => return Ok(again),
            // What a task found out stands, since the host may have changed because of it.
            (Nature::Derived | Nature::Host(Conduct::Reads), _) if entry.is_in_doubt => {
                return Ok(if is_changed || !gives_values || entry.has_lost_job {
                    again
                } else {
                    Course::Keep
                });
            }
            _ if entry.is_in_doubt => "its work may have been undone since".to_owned(),
            (_, Some(input)) => format!("{input} has changed since"),
            // The edit mends the task for another host. This one got through it, and a command runs once.
            (_, None) if entry.stopped_another => {
                warn(Error::failed(format!(
                    "'{title}' has been edited; the hosts that had finished it do not run it again"
                )));
                return Ok(Course::Keep);
            }
            (_, None) => "it has been edited since".to_owned(),
        };
        let question = format!("'{title}' had finished on {name}, but {doubt}");
        let known = self.runner.resumption.as_ref().and_then(|resumption| resumption.answers.get(&entry.id));
        let answer = decide(known.copied().or(self.runner.shared.options.in_flight), &question).await?;
        self.runner
            .resumption
            .iter_mut()
            .for_each(|resumption| _ = resumption.answers.insert(entry.id, answer));
        match answer {
            InFlight::Skip => Ok(Course::Keep),
            InFlight::Repeat if wave.is_shared && !entry.is_in_doubt => {
                Err(Error::failed(format!("cannot resume: {question}, and it is to run only once"))
                    .with_hint("add --in-flight skip to let it stand, or run again without --resume"))
            }
            InFlight::Repeat => Ok(again),
        }
    }

    /// Later work may have built on what this task did before.
    pub(super) fn note_update(&mut self, wave: &Wave, host: usize) {
        if wave.updated.contains(&host) {
            self.doubt_rest_of(&self.lane(wave, host));
        }
    }

    fn doubt_rest_of(&mut self, lane: &str) {
        self.history().into_iter().for_each(|history| history.doubt(&history.rest_of(lane)));
    }

    /// Whether the host has come to the end of its finished work.
    fn has_work(&self, host: usize) -> bool {
        let next = self.runner.resumption.as_ref().and_then(|it| it.history.next_in(&self.hosts[host].name));
        next.is_none_or(|next| next.run.is_none() || next.is_in_doubt)
    }

    /// What a block set up once for all, and has cleaned up since, is not there for a host that had stopped before the
    /// block or was lost within it.
    fn doubt_for_latecomers(&mut self, wave: &Wave, entry: &mut Entry) {
        let (Some((outermost, _)), Some(resumption)) =
            (entry.task.blocks.first(), &mut self.runner.resumption)
        else {
            return;
        };
        let present = wave.hosts.iter().chain(&wave.bystanders).map(|host| &self.hosts[*host].name);
        let arrived = resumption.trial.iter().flat_map(|trial| &trial.arrived);
        let (batch, sharers): (HashSet<_>, HashSet<_>) =
            (self.hosts.iter().map(|host| &host.name).collect(), entry.sharers.iter().collect());
        let history = &mut resumption.history;
        let is_within = |task: &Mark| task.play == entry.task.play && task.section_of(*outermost).is_some();
        let is_late =
            present.chain(arrived.filter(|host| batch.contains(host))).any(|host| !sharers.contains(host));
        let is_lost = || {
            history
                .unfinished()
                .any(|(host, other)| other.is_lost && sharers.contains(host) && is_within(&other.task))
        };
        let block = if is_late || is_lost() {
            history.in_cleaned_block(&entry.sharers, &entry.task)
        } else {
            Vec::new()
        };
        if !block.is_empty() {
            let shared: Vec<_> = block.iter().filter(|it| it.actor.is_some()).map(|it| it.id).collect();
            history.doubt(&shared);
            entry.doubt();
            self.runner.note(&Line::Doubted([&shared[..], &[entry.id]].concat()));
        }
    }

    /// A task cannot run again where its block has been cleaned up. A trial notes that the block must run again too.
    fn require_set_up(&mut self, host: usize, entry: &Entry, nature: Nature) -> Result<()> {
        let (name, task) = (self.hosts[host].name.clone(), &entry.task);
        let is_cleaned =
            |history: &mut History| !history.in_cleaned_block(std::slice::from_ref(&name), task).is_empty();
        if !matches!(nature, Nature::Host(_)) || !self.history().is_some_and(is_cleaned) {
            return Ok(());
        }
        let Some(trial) = self.runner.trial() else {
            let what =
                format!("'{}' must run again on {name}, where its block has been cleaned up", task.title);
            return Err(Error::failed(format!("cannot resume: {what}"))
                .with_hint("resume once more, to run that block again"));
        };
        trial.updates.push((name, task.clone()));
        Ok(())
    }

    pub(super) fn history(&mut self) -> Option<&mut History> {
        self.runner.resumption.as_mut().map(|resumption| &mut resumption.history)
    }

    pub(super) fn lane(&self, wave: &Wave, host: usize) -> Arc<str> {
        self.shared_lane.as_ref().filter(|_| wave.is_shared).unwrap_or(&self.hosts[host].name).clone()
    }

    fn membership(&self) -> Membership {
        let hosts: Vec<_> = self.hosts.iter().map(|host| host.name.clone()).collect();
        Membership {
            play: self.runner.plays_started,
            is_whole_play: hosts.len() >= self.play.hosts.len(),
            hosts,
        }
    }

    fn claim_shared_lane(&mut self, batch: &Membership) {
        if self.shared_lane.is_none() {
            let earlier = self.history().and_then(|history| history.claim_lane(batch));
            self.shared_lane = earlier.or_else(|| Some(format!("once {:x}", rand::random::<u64>()).into()));
        }
    }
}

/// Lets the first host that `suits` act in the wave's `place`, and returns the one that does.
fn hand_over(wave: &mut Wave, place: usize, suits: impl Fn(usize) -> bool) -> usize {
    if let Some(other) =
        wave.bystanders.iter_mut().find(|other| suits(**other)).filter(|_| !suits(wave.hosts[place]))
    {
        wave.counted_for.get_or_insert(wave.hosts[place]);
        std::mem::swap(other, &mut wave.hosts[place]);
    }
    wave.hosts[place]
}
