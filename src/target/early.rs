//! Answers that were fetched for a task before its turn. Each serves once, and only while nothing can have changed.

use std::collections::HashMap;
use std::sync::{Arc, Mutex};
use std::time::{Duration, Instant};

use super::remote::Recipe;
use super::request::{Capture, Input, Reply, Request};
use crate::error::{ErrorKind, Result};
use crate::gate::calm::Calm;
use crate::gate::rehearsal;
use crate::sync::lock;

type Answer = Result<(Reply, Capture)>;

pub struct EarlyReads {
    calm: Calm,
    started: Instant,
    answers: Mutex<HashMap<Question, Vec<(Recipe, Answer)>>>,
}

/// A host's address in memory, and a request as text.
type Question = (usize, String);

#[derive(Clone)]
pub(super) enum Phase {
    Fetching(Arc<EarlyReads>),
    Serving(Arc<EarlyReads>),
}

tokio::task_local! {
    static PHASE: Phase;
}

pub(super) fn phase() -> Option<Phase> {
    PHASE.try_with(Phase::clone).ok()
}

impl EarlyReads {
    /// Others change hosts too, so no answer is kept for longer.
    pub const LIFE: Duration = Duration::from_secs(5);
    /// A larger file is left for the task's own turn.
    pub const MAX_FILE_BYTES: u64 = 1 << 20;

    pub fn start() -> Arc<Self> {
        Arc::new(Self { calm: Calm::from_now(), started: Instant::now(), answers: Mutex::default() })
    }

    pub fn are_fresh(&self) -> bool {
        self.calm.lasts() && self.started.elapsed() < Self::LIFE
    }

    /// Keeps the answers that `rehearsal` gets.
    pub async fn fetch<T>(self: Arc<Self>, rehearsal: impl Future<Output = T>) -> T {
        PHASE.scope(Phase::Fetching(self), rehearsal).await
    }

    pub async fn serve<T>(self: Arc<Self>, work: impl Future<Output = T>) -> T {
        PHASE.scope(Phase::Serving(self), work).await
    }

    pub(super) fn take(&self, question: &Question, recipe: &Recipe) -> Option<Answer> {
        let mut answers = lock(&self.answers);
        let answers = answers.get_mut(question).filter(|_| self.are_fresh())?;
        Some(answers.remove(answers.iter().position(|(theirs, _)| theirs == recipe)?).1)
    }

    pub(super) fn keep(&self, question: Question, recipe: &Recipe, answer: &Answer) -> Result<()> {
        let copy = match answer {
            Ok((Reply::Declined, _)) => return rehearsal::forbid(),
            Ok((reply, Capture { stdout, stderr, .. })) => Ok((
                reply.clone(),
                Capture { stdout: stdout.clone(), stderr: stderr.clone(), ..Capture::default() },
            )),
            Err(error) if error.kind() == ErrorKind::Unreachable => return rehearsal::forbid(),
            Err(error) => Err(error.clone()),
        };
        lock(&self.answers).entry(question).or_default().push((recipe.clone(), copy));
        Ok(())
    }
}

/// `None` for a request that must wait for its task's turn.
pub(super) fn question(host: usize, request: &Request, input: &Input, capture: &Capture) -> Option<Question> {
    let is_small = match request {
        Request::List { depth, .. } => *depth == 1,
        // A command that changes something has stopped at the gate.
        Request::Run { .. } => matches!(input, Input::Bytes(bytes) if bytes.is_empty()),
        other => other.only_reads(),
    };
    let text = || serde_json::to_string(request).ok();
    (is_small && capture.file.is_none() && capture.sink.is_none())
        .then(text)
        .flatten()
        .map(|text| (host, text))
}

/// Has the host decline to read a large file, or one whose reading may have an effect.
pub(super) fn bounded(request: Request) -> Request {
    match request {
        Request::Read { .. } | Request::Hash { .. } => {
            Request::Bounded { request: Box::new(request), bytes: EarlyReads::MAX_FILE_BYTES }
        }
        other => other,
    }
}
