//! One request to a worker. Until it has finished, the worker may ask questions, one at a time.

use std::io::ErrorKind as IoKind;
use std::net::Shutdown;
use std::os::unix::net::UnixStream;
use std::sync::Arc;
use std::time::Duration;

use super::server::Server;
use super::wire::Message;
use crate::error::{Context, Error, ErrorKind, Result};
use crate::secrets::masker;
use crate::value::{Map, Value, map};
use crate::waiting;
use crate::warnings::warn;

/// For a filter, lookup or inventory plugin, which may wait for somebody to unlock a password manager.
const PATIENCE: Duration = Duration::from_secs(600);
const KINDS: [(&str, ErrorKind); 2] =
    [("undefined", ErrorKind::Undefined), ("unreachable", ErrorKind::Unreachable)];

/// Dropping an unfinished session ends its worker, and the programs that the worker started.
pub struct Session {
    server: Arc<Server>,
    stream: Arc<UnixStream>,
    setup: Map,
    is_new: bool,
    is_finished: bool,
    /// The last failure that the worker was told of, which has a position and a hint that its copy lacks.
    relayed: Option<Error>,
}

pub enum Turn {
    Question(Message),
    Finished { result: Result<Value>, warnings: Vec<String> },
}

impl Session {
    pub(super) fn open(server: Arc<Server>, setup: Map) -> Result<Self> {
        let idle = server.take_idle(&setup);
        let is_new = idle.is_none();
        let stream = Arc::new(idle.map_or_else(|| server.connect(), Ok)?);
        Ok(Self { server, stream, setup, is_new, is_finished: false, relayed: None })
    }

    /// The message that opens the session.
    pub fn request(&self, mut request: Map) -> Message {
        request.extend(self.is_new.then(|| ("setup".into(), self.setup.clone().into())));
        Value::from(request).into()
    }

    /// The message that answers a question.
    pub fn reply(&mut self, answer: Result<Message>) -> Message {
        match answer {
            Ok(Message { fields, data }) => Message { fields: map! { "value" => fields }.into(), data },
            Err(error) => {
                let kind = KINDS.iter().find(|(_, kind)| *kind == error.kind()).map(|(name, _)| *name);
                let fields = map! { "error" => error.message(), "kind" => kind };
                self.relayed = Some(error);
                Value::from(fields).into()
            }
        }
    }

    /// Sends `message`, and waits as long as a task may take: its `timeout` drops the session.
    pub async fn turn(&mut self, message: Message) -> Result<Turn> {
        let stream = self.stream.clone();
        let received = tokio::task::spawn_blocking(move || exchange(&stream, &message, None)).await;
        self.understand(received.context("the bridge stopped")?, PATIENCE)
    }

    pub(super) fn finish(mut self, request: Map, answer: impl Fn(&Value) -> Result<Value>) -> Result<Value> {
        let mut message = self.request(request);
        loop {
            let stream = self.stream.clone();
            let received = waiting::on_thread(move || exchange(&stream, &message, Some(PATIENCE)))?;
            match self.understand(received, PATIENCE)? {
                Turn::Question(question) => message = self.reply(answer(&question.fields).map(Message::from)),
                Turn::Finished { result, warnings } => {
                    warnings.into_iter().for_each(|warning| warn(Error::failed(warning)));
                    return result;
                }
            }
        }
    }

    /// Runs `request`, and keeps the worker for the next. Unlike other waits, this goes on after a signal.
    pub fn tell(&mut self, request: Map, limit: Duration) -> Result<Value> {
        let received = exchange(&self.stream, &self.request(request), Some(limit));
        let turn = self.understand(received, limit);
        // Its worker holds state of its own, so it serves nobody else afterwards.
        (self.is_new, self.is_finished) = (false, false);
        match turn? {
            Turn::Question(_) => Err(Error::failed("it has asked for a task's variables")),
            Turn::Finished { result, warnings } => {
                warnings.into_iter().for_each(|warning| warn(Error::failed(warning)));
                result
            }
        }
    }

    fn understand(&mut self, received: std::io::Result<Message>, limit: Duration) -> Result<Turn> {
        let message = received.map_err(|error| match error.kind() {
            IoKind::WouldBlock | IoKind::TimedOut => {
                Error::failed(format!("Ansible gave no answer within {} seconds", limit.as_secs()))
            }
            IoKind::InvalidData => Error::failed(format!("Ansible's answer cannot be read: {error}")),
            _ => self.server.ended(),
        })?;
        let fields = &message.fields;
        if fields.get("ask").is_some() {
            return Ok(Turn::Question(message));
        }
        fields.get("secrets").into_iter().for_each(|secrets| masker().add_value(secrets));
        let result = match fields.get("error").map(Value::to_string) {
            None => Ok(fields.get("value").cloned().unwrap_or_default()),
            Some(text) => {
                Err(self.relayed.take().filter(|ours| text.contains(ours.message())).unwrap_or_else(|| {
                    let kind = KINDS
                        .iter()
                        .find(|(name, _)| fields.get("kind").and_then(Value::as_str) == Some(name));
                    Error::new(kind.map_or(ErrorKind::Failed, |(_, kind)| *kind), text)
                }))
            }
        };
        // A new worker that failed may have done so half set up.
        self.is_finished = result.is_ok() || !self.is_new;
        let warnings = fields.get("warnings").and_then(Value::as_list).unwrap_or_default();
        Ok(Turn::Finished { result, warnings: warnings.iter().map(Value::to_string).collect() })
    }
}

fn exchange(stream: &UnixStream, message: &Message, limit: Option<Duration>) -> std::io::Result<Message> {
    stream.set_write_timeout(Some(PATIENCE))?;
    stream.set_read_timeout(limit)?;
    message.write(stream)?;
    Message::read(stream)
}

impl Drop for Session {
    fn drop(&mut self) {
        match self.stream.try_clone() {
            Ok(stream) if self.is_finished => self.server.keep_idle(std::mem::take(&mut self.setup), stream),
            _ => drop(self.stream.shutdown(Shutdown::Both)),
        }
    }
}
