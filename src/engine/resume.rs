//! Opening and closing the journal, and what a resumed run settles before it changes anything.

use std::collections::{BTreeMap, HashMap, HashSet};
use std::io::IsTerminal;
use std::sync::Arc;

use super::journal::{History, Journal, Line, Mark, digest};
use super::{Event, Options, Runner};
use crate::error::{Error, Result};
use crate::playbook::{Play, Playbook};
use crate::secrets::{Loader, masker, prompt};
use crate::value::Value;
use crate::warnings::warn;

/// What to do about a task that is not safe to repeat, and whose work is in doubt.
#[derive(Clone, Copy, PartialEq, Eq, clap::ValueEnum)]
pub enum InFlight {
    /// Run it again
    Repeat,
    /// Take it as done
    Skip,
}

/// The state of a run that resumes another.
pub(super) struct Resumption {
    /// What has yet to be recalled.
    pub history: History,
    /// By entry.
    pub answers: HashMap<usize, InFlight>,
    /// The answers to `vars_prompt`, by play and name.
    pub prompted: HashMap<(usize, String), Value>,
    pub trial: Option<Trial>,
}

/// A first, silent pass through what had finished. It runs no task, and meets every refusal and question.
#[derive(Default)]
pub(super) struct Trial {
    /// The hosts that have come to the end of their record.
    pub arrived: HashSet<Arc<str>>,
    /// The finished tasks that must run again, each with its host.
    pub updates: Vec<(Arc<str>, Mark)>,
    pub refusal: Option<Error>,
}

pub(super) fn open(options: &Options, loader: &Arc<Loader>) -> Result<(Option<Journal>, Option<Resumption>)> {
    let Some(path) = options.journal_identity.as_deref().map(Journal::path_for) else {
        return Ok((None, None));
    };
    if options.resume {
        let (journal, history) = Journal::resume(path, loader.clone())?;
        let resumption =
            Resumption { history, answers: HashMap::new(), prompted: HashMap::new(), trial: None };
        return Ok((Some(journal), Some(resumption)));
    }
    let journal = Journal::create(path, loader.clone());
    Ok((journal.map_err(|error| warn(error.context("this run cannot be resumed"))).ok(), None))
}

impl Runner {
    pub(super) async fn begin_journal(&mut self, playbooks: &[Playbook]) -> Result<()> {
        let plays: Vec<_> = playbooks.iter().flat_map(|playbook| &playbook.plays).map(outline).collect();
        self.resumption.iter().try_for_each(|resumption| resumption.history.check_plays(&plays))?;
        self.begin_resuming(playbooks).await?;
        self.note(&Line::Plays(plays));
        Ok(())
    }

    async fn begin_resuming(&mut self, playbooks: &[Playbook]) -> Result<()> {
        let Some(Resumption { history, .. }) = &mut self.resumption else { return Ok(()) };
        for (entry, host, title) in history.in_flight() {
            let question = format!("'{title}' was cut off on {host}, so it may have run in part or in full");
            if decide(self.shared.options.in_flight, &question).await? == InFlight::Skip {
                history.assume_done(entry);
            }
        }
        let mut hosts: BTreeMap<_, Vec<&str>> = BTreeMap::new();
        history.unfinished().for_each(|(host, entry)| hosts.entry(&entry.task.title).or_default().push(host));
        let places: Vec<_> = hosts
            .iter()
            .map(|(title, hosts)| format!("'{}' on {}", masker().mask(title), hosts.join(", ")))
            .collect();
        let mut doubted = Vec::new();
        // With --step the user decides on the way which tasks count.
        while !self.stepping {
            let updates = self.try_resuming(playbooks).await?;
            let Some(Resumption { history, .. }) = &mut self.resumption else { break };
            let more: Vec<_> =
                updates.iter().flat_map(|(host, task)| way_back(history, host, task)).collect();
            if more.is_empty() {
                break;
            }
            history.doubt(&more);
            doubted.extend(more);
        }
        self.emit(Event::Notice(match places.is_empty() {
            true => "Resuming after the last finished task.".to_owned(),
            false => format!("Resuming at {}.", places.join("; ")),
        }));
        self.shared.journal.iter().for_each(Journal::record);
        self.note(&Line::Resumed);
        self.note(&Line::Doubted(doubted));
        Ok(())
    }

    async fn try_resuming(&mut self, playbooks: &[Playbook]) -> Result<Vec<(Arc<str>, Mark)>> {
        let Some(resumption) = &mut self.resumption else { return Ok(Vec::new()) };
        resumption.trial = Some(Trial::default());
        let history = resumption.history.clone();
        let before =
            (self.store.clone(), self.playbook_folder.clone(), self.seeking.clone(), self.announced.clone());
        let silence = self.shared.events.silence();
        for play in playbooks.iter().flat_map(|playbook| &playbook.plays) {
            let has_more =
                self.resumption.as_ref().is_some_and(|it| it.history.has_entries_after(self.plays_started));
            // Any error but a refusal is met again in its place, or comes of the tasks that were not run.
            if !has_more || !self.run_play(play).await.is_ok_and(|flow| flow.is_continue()) {
                break;
            }
        }
        drop(silence);
        (self.store, self.playbook_folder, self.seeking, self.announced) = before;
        (self.stats, self.failed, self.unreachable, self.ever_unreachable) = Default::default();
        self.custom_stats = Default::default();
        (self.plays_started, self.verdict) = (0, super::Verdict::Succeeded);
        let Some(resumption) = &mut self.resumption else { return Ok(Vec::new()) };
        resumption.history = history;
        let Trial { updates, refusal, .. } = resumption.trial.take().unwrap_or_default();
        refusal.map_or(Ok(updates), Err)
    }

    pub(super) fn trial(&mut self) -> Option<&mut Trial> {
        self.resumption.as_mut()?.trial.as_mut()
    }

    pub(super) fn note(&self, line: &Line) {
        self.shared.journal.iter().for_each(|journal| journal.append(line));
    }

    /// Removes the journal of a run that succeeded or never began. Returns whether the run can be resumed.
    pub fn close_journal(&self, succeeded: bool) -> bool {
        let Some(journal) = &self.shared.journal else { return false };
        if succeeded || (self.plays_started == 0 && self.resumption.is_none()) {
            journal.remove();
            return false;
        }
        journal.keep()
    }
}

fn outline(play: &Play) -> String {
    let mut titles =
        vec![play.name.as_deref().unwrap_or_default().to_owned(), Value::from(play.hosts.clone()).repr()];
    play.steps.iter().for_each(|step| step.for_each_task(true, &mut |task| titles.push(task.title())));
    digest(&titles.join("\n"))
}

/// To run `task` again in a block that has been cleaned up, the host must run that block again, and what follows it.
fn way_back(history: &History, host: &Arc<str>, task: &Mark) -> Vec<usize> {
    let block = history.in_cleaned_block(std::slice::from_ref(host), task);
    if block.iter().all(|entry| entry.is_in_doubt) {
        return Vec::new();
    }
    let block: Vec<_> = block.iter().map(|entry| entry.id).collect();
    let rest = history.rest_of(host).into_iter().skip_while(|entry| !block.contains(entry));
    rest.chain(block.iter().copied()).collect()
}

pub(super) async fn decide(given: Option<InFlight>, question: &str) -> Result<InFlight> {
    let answer = match given {
        Some(choice) => return Ok(choice),
        None if std::io::stdin().is_terminal() => {
            prompt::ask(format!("{}. (r)epeat it, (s)kip it or (Q)uit? ", masker().mask(question)), true)
                .await?
        }
        None => String::new(),
    };
    match answer.trim().to_lowercase().as_str() {
        "r" | "repeat" => Ok(InFlight::Repeat),
        "s" | "skip" => Ok(InFlight::Skip),
        _ => Err(Error::failed(question)
            .with_hint("look at the host, then add --in-flight repeat or --in-flight skip")),
    }
}
