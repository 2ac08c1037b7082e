//! One program running at the far end of a channel or a pipe.

use std::process::Stdio;
use std::sync::Arc;
use std::time::Duration;

use bytes::{Bytes, BytesMut};
use russh::{ChannelMsg, ChannelReadHalf, ChannelWriteHalf, Sig, client};
use tokio::io::{AsyncRead, AsyncReadExt, AsyncWrite};
use tokio::process::{Child, ChildStderr, ChildStdout};

use super::ssh::Connection;
use crate::error::{Context, Error, Result};

/// The `ssh` program exits with this when it, and not the command, has failed.
const SSH_FAILURE: i32 = 255;
/// How much of a program's complaints is kept for error messages.
const COMPLAINT_BYTES: usize = 2048;

pub type Writer = Box<dyn AsyncWrite + Send + Unpin>;

/// Dropping it closes the program's input and output.
pub struct Session {
    pub input: Writer,
    pub events: Events,
}

pub enum Event {
    Stdout(Bytes),
    Stderr(Bytes),
    /// The program has ended, and all its output has come.
    Exited(i32),
}

pub struct Events {
    source: Source,
    complaint: Vec<u8>,
}

enum Source {
    Channel {
        reader: ChannelReadHalf,
        writer: Option<ChannelWriteHalf<client::Msg>>,
        connection: Arc<Connection>,
        status: Option<i32>,
    },
    Process {
        child: Box<Child>,
        stdout: Option<ChildStdout>,
        stderr: Option<ChildStderr>,
        is_ssh: bool,
    },
    #[cfg(any(test, feature = "fuzzing"))]
    Recorded(std::vec::IntoIter<Bytes>),
}

impl Session {
    pub fn on_channel(channel: russh::Channel<client::Msg>, connection: Arc<Connection>) -> Self {
        let (reader, writer) = channel.split();
        let input = Box::new(Box::pin(writer.make_writer()));
        let source = Source::Channel { reader, writer: Some(writer), connection, status: None };
        Self { input, events: Events { source, complaint: Vec::new() } }
    }

    pub fn spawn(command: &mut tokio::process::Command, is_ssh: bool) -> Result<Self> {
        let program = command.as_std().get_program().display().to_string();
        // A local agent is left to notice its closed pipes, so that it tidies up.
        command.stdin(Stdio::piped()).stdout(Stdio::piped()).stderr(Stdio::piped()).kill_on_drop(is_ssh);
        let mut child = Box::new(command.spawn().with_context(|| format!("cannot run {program}"))?);
        let input = child.stdin.take().ok_or_else(|| Error::failed(format!("{program} has no input")))?;
        let source =
            Source::Process { stdout: child.stdout.take(), stderr: child.stderr.take(), child, is_ssh };
        Ok(Self { input: Box::new(input), events: Events { source, complaint: Vec::new() } })
    }
}

impl Events {
    /// A program that prints `chunks` and ends.
    #[cfg(any(test, feature = "fuzzing"))]
    pub fn recorded(chunks: Vec<Bytes>) -> Self {
        Self { source: Source::Recorded(chunks.into_iter()), complaint: Vec::new() }
    }

    /// Fails when the connection breaks. Safe to cancel.
    pub async fn next(&mut self) -> Result<Event> {
        let event = self.source.next().await?;
        match &event {
            Event::Stderr(bytes) => {
                self.complaint.extend_from_slice(bytes);
                self.complaint.drain(..self.complaint.len().saturating_sub(COMPLAINT_BYTES));
            }
            Event::Exited(SSH_FAILURE) if matches!(self.source, Source::Process { is_ssh: true, .. }) => {
                return Err(Error::unreachable(format!("ssh failed: {}", self.complaint())));
            }
            _ => {}
        }
        Ok(event)
    }

    /// The end of what the program has written to standard error.
    pub fn complaint(&self) -> String {
        printable(&self.complaint)
    }
}

/// A host's words made fit for a message, without the control characters that could drive a terminal.
pub fn printable(bytes: &[u8]) -> String {
    let tail = &bytes[bytes.len().saturating_sub(COMPLAINT_BYTES)..];
    String::from_utf8_lossy(tail).trim().replace(|c: char| c.is_control() && c != '\n', "")
}

impl Source {
    async fn next(&mut self) -> Result<Event> {
        match self {
            #[cfg(any(test, feature = "fuzzing"))]
            Self::Recorded(chunks) => Ok(chunks.next().map_or(Event::Exited(0), Event::Stdout)),
            Self::Channel { reader, connection, status, .. } => loop {
                match reader.wait().await {
                    Some(ChannelMsg::Data { data }) => return Ok(Event::Stdout(data)),
                    Some(ChannelMsg::ExtendedData { data, .. }) => return Ok(Event::Stderr(data)),
                    Some(ChannelMsg::ExitStatus { exit_status }) => *status = Some(exit_status as i32),
                    Some(ChannelMsg::ExitSignal { signal_name, .. }) => *status = Some(-number(&signal_name)),
                    Some(ChannelMsg::Failure) => {
                        return Err(Error::unreachable(
                            "the server refused to run a command or to give it a terminal",
                        ));
                    }
                    Some(ChannelMsg::Close) | None => {
                        return status.map(Event::Exited).ok_or_else(|| connection.loss());
                    }
                    Some(_) => {}
                }
            },
            Self::Process { child, stdout, stderr, .. } => loop {
                // A connection that ssh leaves in the background may hold standard error open.
                let (drained, grace) = (stdout.is_none(), if stderr.is_some() { 200 } else { 0 });
                let ended = async {
                    let status = child.wait().await;
                    tokio::time::sleep(Duration::from_millis(grace)).await;
                    status
                };
                tokio::select! {
                    biased;
                    bytes = read(stdout) => if !bytes.is_empty() { return Ok(Event::Stdout(bytes)) },
                    bytes = read(stderr) => if !bytes.is_empty() { return Ok(Event::Stderr(bytes)) },
                    status = ended, if drained => {
                        let status = status.context("cannot wait for a process")?;
                        return Ok(Event::Exited(status.code().unwrap_or(SSH_FAILURE)));
                    }
                }
            },
        }
    }
}

impl Drop for Source {
    fn drop(&mut self) {
        if let Self::Channel { writer, .. } = self
            && let (Some(writer), Ok(runtime)) = (writer.take(), tokio::runtime::Handle::try_current())
        {
            runtime.spawn(async move { writer.close().await });
        }
    }
}

/// The next bytes from a pipe, which is closed at its end and then stays silent.
pub async fn read(pipe: &mut Option<impl AsyncRead + Unpin>) -> Bytes {
    let Some(reader) = pipe else { return std::future::pending().await };
    let mut bytes = BytesMut::with_capacity(32 << 10);
    if !matches!(reader.read_buf(&mut bytes).await, Ok(1..)) {
        *pipe = None;
    }
    bytes.freeze()
}

fn number(signal: &Sig) -> i32 {
    match signal {
        Sig::HUP => 1,
        Sig::INT => 2,
        Sig::QUIT => 3,
        Sig::ILL => 4,
        Sig::ABRT => 6,
        Sig::FPE => 8,
        Sig::KILL => 9,
        Sig::USR1 => 10,
        Sig::SEGV => 11,
        Sig::PIPE => 13,
        Sig::ALRM => 14,
        Sig::TERM | Sig::Custom(_) => 15,
    }
}
