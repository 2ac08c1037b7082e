//! The controller's end of one agent: requests go out as they come, and answers return in order.
//!
//! There is no message that cancels a request. The session is closed instead, upon which the agent
//! kills its command and removes its staged file, exactly as when the connection is lost.

use std::sync::atomic::{AtomicUsize, Ordering};
use std::sync::{Arc, OnceLock};
use std::time::Duration;

use tokio::io::{AsyncReadExt, AsyncWriteExt, BufWriter};
use tokio::sync::{mpsc, oneshot, watch};

use super::reader::{Reader, garbled, overdue};
use super::start::{Agent, Recipe, start};
use super::{Body, Dialect};
use crate::error::{Context, Error, ErrorKind, Result};
use crate::target::Login;
use crate::target::link::Link;
use crate::target::request::{Capture, Input, Reply, Request, timed_out};
use crate::target::session::Writer;

/// Bounds work on files, which can hang on a dead network mount while the connection stays up.
const FILE_LIMIT: Duration = Duration::from_secs(3600);
/// How long after a command's deadline the agent may take to report it.
const DEADLINE_GRACE: Duration = Duration::from_secs(30);

pub struct Worker {
    queue: mpsc::UnboundedSender<Box<Job>>,
    state: watch::Sender<State>,
    unanswered: Arc<AtomicUsize>,
}

#[derive(Clone)]
enum State {
    Starting,
    Ready { login: Arc<Login>, is_python: bool },
    Ended(Error),
}

/// Travels in a box, because a channel sets aside room for dozens of messages.
struct Job {
    request: Request,
    input: Input,
    capture: Capture,
    /// Set by whoever comes first: true by the sender, false by a caller who has lost interest.
    sent: Arc<OnceLock<bool>>,
    /// Tells the sender that the agent wants the body, and by closing that it has answered.
    progress: Option<mpsc::Sender<()>>,
    count: Count,
    answer: oneshot::Sender<Result<(Reply, Capture)>>,
}

struct Count(Arc<AtomicUsize>);

impl Drop for Count {
    fn drop(&mut self) {
        self.0.fetch_sub(1, Ordering::SeqCst);
    }
}

/// A request on its way. Dropping it gives the request up.
pub struct Pending {
    state: watch::Sender<State>,
    sent: Arc<OnceLock<bool>>,
    answer: Option<oneshot::Receiver<Result<(Reply, Capture)>>>,
    /// The request may go on for long, so giving it up must stop it.
    lengthy: bool,
    /// What the request does, if that may change the host.
    change: Option<String>,
}

impl Worker {
    /// Returns at once; requests wait in line while the agent starts.
    pub fn start(link: Arc<Link>, recipe: Recipe) -> Self {
        let (queue, mut jobs) = mpsc::unbounded_channel();
        let state = watch::Sender::new(State::Starting);
        let worker = Self { queue, state: state.clone(), unanswered: Arc::default() };
        tokio::spawn(async move {
            let work = async {
                // Boxed, so that the task does not keep room for the login once it is over.
                let agent = Box::pin(start(&link, &recipe)).await?;
                let is_python = matches!(agent.dialect, Dialect::Python);
                advance(&state, State::Ready { login: agent.login.clone(), is_python });
                serve(agent, &mut jobs, &state).await
            };
            tokio::select! {
                biased;
                _ = ending(&state) => {}
                result = work => advance(&state, State::Ended(result.err().unwrap_or_else(closed))),
            }
        });
        worker
    }

    /// Has the agent tidy up and end, and waits until its processes have gone.
    pub async fn dismiss(self) {
        let quitting = self.submit(Request::Quit, Input::None, Capture::default());
        // The end of the session is the only answer.
        let _ = tokio::time::timeout(DEADLINE_GRACE, quitting.answer()).await;
    }

    pub fn is_idle(&self) -> bool {
        self.unanswered.load(Ordering::SeqCst) == 0
    }

    pub fn is_ready(&self) -> bool {
        matches!(*self.state.borrow(), State::Ready { .. })
    }

    pub fn is_ready_in_python(&self) -> bool {
        matches!(*self.state.borrow(), State::Ready { is_python: true, .. })
    }

    pub fn has_ended(&self) -> bool {
        matches!(*self.state.borrow(), State::Ended(_))
    }

    pub fn login(&self) -> impl Future<Output = Result<Arc<Login>>> + use<> {
        let mut state = self.state.subscribe();
        async move {
            match state.wait_for(|state| !matches!(state, State::Starting)).await.as_deref() {
                Ok(State::Ready { login, .. }) => Ok(login.clone()),
                Ok(State::Ended(error)) => Err(error.clone()),
                _ => Err(closed()),
            }
        }
    }

    pub fn submit(&self, request: Request, input: Input, capture: Capture) -> Pending {
        let lengthy =
            request.command().is_some() || matches!(input, Input::File(_)) || capture.file.is_some();
        let change = (!request.only_reads()).then(|| request.attempt());
        let ((answer, receiver), sent) = (oneshot::channel(), Arc::new(OnceLock::new()));
        self.unanswered.fetch_add(1, Ordering::SeqCst);
        let count = Count(self.unanswered.clone());
        // If the worker has ended, the job is dropped, and the caller finds the reason in the state.
        let _ = self.queue.send(Box::new(Job {
            request,
            input,
            capture,
            sent: sent.clone(),
            progress: None,
            count,
            answer,
        }));
        Pending { state: self.state.clone(), sent, answer: Some(receiver), lengthy, change }
    }
}

impl Drop for Worker {
    fn drop(&mut self) {
        advance(&self.state, State::Ended(closed()));
    }
}

impl Pending {
    pub async fn answer(mut self) -> Result<(Reply, Capture)> {
        let received = match &mut self.answer {
            Some(receiver) => receiver.await.ok(),
            None => None,
        };
        self.answer = None;
        if let Some(answer) = received {
            return answer;
        }
        let error = ending(&self.state).await;
        Err(match self.change.as_ref().filter(|_| self.sent.get() == Some(&true)) {
            Some(change) => {
                Error::unreachable(format!("{error}; the outcome of the attempt to {change} is unknown"))
                    .with_hint("rplay does not repeat it; check the host before running this again")
            }
            None => error,
        })
    }
}

impl Drop for Pending {
    fn drop(&mut self) {
        let unanswered = self.answer.as_mut().is_some_and(|receiver| receiver.try_recv().is_err());
        if *self.sent.get_or_init(|| false) && unanswered && self.lengthy {
            advance(&self.state, State::Ended(closed()));
        }
    }
}

fn closed() -> Error {
    Error::unreachable("rplay closed the session")
}

/// The first reason for ending is the one that stays.
fn advance(state: &watch::Sender<State>, next: State) {
    state.send_modify(|state| {
        if !matches!(state, State::Ended(_)) {
            *state = next;
        }
    });
}

async fn ending(state: &watch::Sender<State>) -> Error {
    match state.subscribe().wait_for(|state| matches!(state, State::Ended(_))).await.as_deref() {
        Ok(State::Ended(error)) => error.clone(),
        _ => closed(),
    }
}

async fn serve(
    agent: Agent,
    jobs: &mut mpsc::UnboundedReceiver<Box<Job>>,
    state: &watch::Sender<State>,
) -> Result<()> {
    let (sent, mut awaited) = mpsc::unbounded_channel();
    let Agent { dialect, input, mut reader, .. } = agent;
    tokio::select! {
        result = send_all(&dialect, input, jobs, &sent) => result,
        result = receive_all(&dialect, &mut reader, &mut awaited, state) => result,
    }
}

async fn send_all(
    dialect: &Dialect,
    mut input: Writer,
    jobs: &mut mpsc::UnboundedReceiver<Box<Job>>,
    sent: &mpsc::UnboundedSender<Box<Job>>,
) -> Result<()> {
    while let Some(first) = jobs.recv().await {
        // The buffer lasts for one burst of requests, so that an idle host holds none.
        let mut input = BufWriter::new(&mut input);
        send(dialect, &mut input, first, sent).await?;
        while let Ok(job) = jobs.try_recv() {
            send(dialect, &mut input, job, sent).await?;
        }
        written(input.flush()).await;
    }
    Ok(())
}

async fn send(
    dialect: &Dialect,
    input: &mut BufWriter<&mut Writer>,
    mut job: Box<Job>,
    sent: &mpsc::UnboundedSender<Box<Job>>,
) -> Result<()> {
    match dialect.encode(&job.request, std::mem::take(&mut job.input)) {
        Err(error) => drop(job.answer.send(Err(error))),
        Ok(_) if !job.sent.get_or_init(|| true) => {}
        Ok(message) => {
            let (report, mut progress) = mpsc::channel(1);
            job.progress = message.in_lockstep.then_some(report);
            let _ = sent.send(job);
            written(input.write_all(&message.head)).await;
            if message.in_lockstep {
                written(input.flush()).await;
            }
            if let Some(body) = message.body
                && (!message.in_lockstep || progress.recv().await.is_some())
            {
                send_body(body, input).await?;
                while progress.recv().await.is_some() {}
            }
        }
    }
    Ok(())
}

async fn send_body(body: Body, input: &mut BufWriter<&mut Writer>) -> Result<()> {
    let mut reader = body.reader.take(body.size);
    let mut buffer = vec![0; body.size.min(256 << 10) as usize];
    while reader.limit() > 0 {
        match reader.read(&mut buffer).await.context("cannot read the source")? {
            0 => return Err(Error::failed("the source became shorter while it was being sent")),
            length => written(input.write_all(&buffer[..length])).await,
        }
    }
    written(input.flush()).await;
    Ok(())
}

/// A failed write means that the session has ended. The receiving side will say why.
async fn written(write: impl Future<Output = std::io::Result<()>>) {
    if write.await.is_err() {
        std::future::pending().await
    }
}

async fn receive_all(
    dialect: &Dialect,
    reader: &mut Reader,
    awaited: &mut mpsc::UnboundedReceiver<Box<Job>>,
    state: &watch::Sender<State>,
) -> Result<()> {
    loop {
        if !reader.buffer.is_empty() && awaited.is_empty() {
            return Err(garbled());
        }
        // Reading while idle notices a lost connection before the next task is sent into it.
        let job = tokio::select! {
            biased;
            job = awaited.recv() => job,
            filled = reader.fill() => { filled?; continue }
        };
        let Some(Job { request, mut capture, progress, count, answer, .. }) = job.map(|job| *job) else {
            return Ok(());
        };
        let deadline = request.command().map(|command| command.deadline);
        let limit = deadline
            .map_or(FILE_LIMIT, |deadline| deadline.unwrap_or(Duration::MAX).saturating_add(DEADLINE_GRACE));
        let go_ahead = || {
            let _ = progress.as_ref().map(|progress| progress.try_send(()));
        };
        let reading = dialect.read_answer(reader, &request, &mut capture, go_ahead);
        let reply = match tokio::time::timeout(limit, reading).await.unwrap_or_else(|_| Err(overdue(limit))) {
            Ok(Ok(Reply::TimedOut)) => Err(timed_out(deadline.flatten().unwrap_or_default())),
            Ok(reply) => reply,
            Err(error) => {
                advance(state, State::Ended(error.clone()));
                // The controller could take no more, which fails the request but not the host.
                if error.kind() != ErrorKind::Unreachable {
                    let _ = answer.send(Err(error.clone()));
                }
                return Err(error);
            }
        };
        // The worker must count as idle by the time the caller makes its next request.
        drop(count);
        let _ = answer.send(reply.map(|reply| (reply, capture)));
    }
}
