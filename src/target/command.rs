//! A program to run on a host, and what came of it.

use std::sync::Arc;
use std::time::Duration;

use serde::Serialize;

use crate::error::{Error, Result};

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum OutputStream {
    Stdout,
    Stderr,
}

pub(super) type Sink = Arc<dyn Fn(OutputStream, &[u8]) + Send + Sync>;

/// An argument list, which no shell interprets. It runs in a process group of its own.
#[derive(Clone, Default, Serialize)]
pub struct Command {
    pub(super) argv: Vec<String>,
    pub(super) cwd: Option<String>,
    pub(super) env: Vec<(String, String)>,
    #[serde(skip)]
    pub(super) stdin: Vec<u8>,
    #[serde(serialize_with = "in_seconds")]
    pub(super) deadline: Option<Duration>,
    pub(super) is_beside: bool,
    #[serde(skip)]
    pub(super) sink: Option<Sink>,
}

fn in_seconds<S: serde::Serializer>(limit: &Option<Duration>, serializer: S) -> Result<S::Ok, S::Error> {
    limit.map(|limit| limit.as_secs_f64()).serialize(serializer)
}

impl Command {
    pub fn new(program: impl Into<String>) -> Self {
        Self::from_argv([program])
    }

    pub fn from_argv(argv: impl IntoIterator<Item = impl Into<String>>) -> Self {
        Self::default().args(argv)
    }

    /// Runs `script` with `/bin/sh`. Arguments added afterwards are its `$1`, `$2` and so on.
    pub fn script(script: impl Into<String>) -> Self {
        Self::new("/bin/sh").arg("-c").arg(script).arg("sh")
    }

    pub fn arg(mut self, argument: impl Into<String>) -> Self {
        self.argv.push(argument.into());
        self
    }

    pub fn args(mut self, arguments: impl IntoIterator<Item = impl Into<String>>) -> Self {
        self.argv.extend(arguments.into_iter().map(Into::into));
        self
    }

    pub fn cwd(mut self, folder: impl Into<String>) -> Self {
        self.cwd = Some(folder.into());
        self
    }

    /// Adds to the task's environment. Values never appear in a process's arguments.
    pub fn env(mut self, name: impl Into<String>, value: impl Into<String>) -> Self {
        self.env.push((name.into(), value.into()));
        self
    }

    pub fn stdin(mut self, input: impl Into<Vec<u8>>) -> Self {
        self.stdin = input.into();
        self
    }

    /// After `limit` the process group is killed, and the error's `os_kind` is `TimedOut`.
    pub fn deadline(mut self, limit: Duration) -> Self {
        self.deadline = Some(limit);
        self
    }

    /// For a query without input that no other request depends on. The host may run it beside those that follow.
    pub fn beside(mut self) -> Self {
        self.is_beside = true;
        self
    }

    /// Shows output to `sink` as it arrives. The [`Output`] still holds all of it.
    pub fn sink(mut self, sink: impl Fn(OutputStream, &[u8]) + Send + Sync + 'static) -> Self {
        self.sink = Some(Arc::new(sink));
        self
    }

    pub fn argv(&self) -> &[String] {
        &self.argv
    }

    pub(super) fn program(&self) -> &str {
        self.argv.first().map_or("", String::as_str)
    }
}

#[derive(Clone, Debug, Default, PartialEq, Eq)]
pub struct Output {
    /// The exit code, or the negated number of the signal that ended the program.
    pub rc: i32,
    pub stdout: Vec<u8>,
    pub stderr: Vec<u8>,
}

impl Output {
    pub fn succeeded(&self) -> bool {
        self.rc == 0
    }

    pub fn stdout_text(&self) -> String {
        String::from_utf8_lossy(&self.stdout).into_owned()
    }

    pub fn stderr_text(&self) -> String {
        String::from_utf8_lossy(&self.stderr).into_owned()
    }

    /// Turns a non-zero exit code into an error that names `program` and repeats its complaint.
    pub fn require_success(self, program: &str) -> Result<Self> {
        if self.succeeded() {
            return Ok(self);
        }
        let complaint = if self.stderr.trim_ascii().is_empty() { &self.stdout } else { &self.stderr };
        let complaint = String::from_utf8_lossy(complaint.trim_ascii());
        let separator = if complaint.is_empty() { "" } else { ": " };
        Err(Error::failed(format!("{program} exited with code {}{separator}{complaint}", self.rc)))
    }
}

/// Glob patterns, relative to the command's folder, that decide whether it runs.
#[derive(Clone, Debug, Default, Serialize)]
pub struct Guard {
    pub creates: Option<String>,
    pub removes: Option<String>,
}

#[derive(Clone, Debug, PartialEq, Eq)]
pub enum Guarded {
    Ran(Output),
    /// Something matches `creates`.
    AlreadyCreated,
    /// Nothing matches `removes`.
    AlreadyRemoved,
}
