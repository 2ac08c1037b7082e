//! Opening and closing the journal, and settling what to do about tasks that were cut off.

use std::io::IsTerminal;
use std::sync::Arc;

use super::journal::{History, Journal, Line};
use super::{Event, Options, Runner};
use crate::error::{Error, Result};
use crate::secrets::{Loader, prompt};

/// What to do about a task that was cut off and is not safe to repeat.
#[derive(Clone, Copy, PartialEq, Eq, clap::ValueEnum)]
pub enum InFlight {
    /// Run it again
    Repeat,
    /// Take it as done
    Skip,
}

pub(super) fn open(options: &Options, loader: &Arc<Loader>) -> Result<(Option<Journal>, Option<History>)> {
    let Some(path) = options.journal_identity.as_deref().map(Journal::path_for) else {
        return Ok((None, None));
    };
    if options.resume {
        return Journal::resume(path, loader.clone())
            .map(|(journal, history)| (Some(journal), Some(history)));
    }
    let journal = Journal::create(path, loader.clone());
    Ok((journal.map_err(|error| loader.warn(error.context("this run cannot be resumed"))).ok(), None))
}

impl Runner {
    pub(super) async fn begin_resuming(&mut self) -> Result<()> {
        let Some(history) = &mut self.history else { return Ok(()) };
        for (lane, title) in history.in_flight() {
            let question = format!(
                "'{title}' was cut off on {}, so it may have run in part or in full",
                lane.trim_start_matches("once:")
            );
            if decide(self.shared.options.in_flight, &question).await? == InFlight::Skip {
                history.assume_done(&lane);
            }
        }
        let mut places: Vec<_> = history
            .unfinished()
            .iter()
            .map(|(title, hosts)| format!("'{title}' on {}", hosts.join(", ")))
            .collect();
        places.sort();
        let notice = if places.is_empty() {
            "Resuming after the last finished task.".to_owned()
        } else {
            format!("Resuming at {}.", places.join("; "))
        };
        self.emit(Event::Notice(notice));
        self.note(&Line::Resumed);
        Ok(())
    }

    pub(super) fn note(&self, line: &Line) {
        self.shared.journal.iter().for_each(|journal| journal.append(line));
    }

    /// Removes the journal of a run that succeeded or never began. Returns whether the run can be resumed.
    pub fn close_journal(&self, succeeded: bool) -> bool {
        let Some(journal) = &self.shared.journal else { return false };
        if succeeded || (self.plays_started == 0 && self.history.is_none()) {
            journal.remove();
            return false;
        }
        journal.keep()
    }
}

async fn decide(given: Option<InFlight>, question: &str) -> Result<InFlight> {
    let answer = match given {
        Some(choice) => return Ok(choice),
        None if std::io::stdin().is_terminal() => {
            prompt::ask(format!("{question}. (r)epeat it, (s)kip it or (Q)uit? "), true).await?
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
