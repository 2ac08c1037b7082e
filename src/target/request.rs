//! The primitives as data, which each kind of target carries out in its own way.

use std::fs::File;
use std::io::{self, Read, Write};
use std::time::Duration;

use serde::{Deserialize, Serialize};

use super::command::Sink;
use super::{
    Algorithm, Command, Entry, Filesystem, Guard, Links, Login, Output, OutputStream, Stat, TempKind, User,
    WriteOptions,
};
use crate::error::{Context, Error, Result};

/// The most that one request may bring into memory.
pub const MAX_CAPTURED_BYTES: usize = 256 << 20;

/// Its large parts are boxed, because each future that waits for an answer holds several of these.
#[derive(Clone, Serialize)]
#[serde(tag = "op", rename_all = "snake_case")]
pub enum Request {
    Login,
    /// Ends an agent.
    Quit,
    Stat {
        path: String,
        links: Links,
    },
    Realpath {
        path: String,
    },
    Read {
        path: String,
    },
    Hash {
        path: String,
        algorithm: Algorithm,
    },
    List {
        path: String,
        depth: u32,
        links: Links,
    },
    Glob {
        pattern: String,
    },
    ReadGlob {
        pattern: String,
    },
    Filesystem {
        path: String,
    },
    FindProgram {
        candidates: Vec<String>,
    },
    User {
        name: String,
    },
    Group {
        name: String,
    },
    /// The content is that of `source`, or else the request's input.
    Write {
        path: String,
        staging: String,
        source: Option<String>,
        options: Box<WriteOptions>,
        validate: Option<Box<Command>>,
    },
    Rename {
        path: String,
        to: String,
    },
    Mkdir {
        path: String,
        parents: bool,
    },
    Link {
        path: String,
        staging: String,
        to: String,
        hard: bool,
    },
    Chmod {
        path: String,
        mode: u32,
    },
    Chown {
        path: String,
        owner: Option<String>,
        group: Option<String>,
        links: Links,
    },
    SetTimes {
        path: String,
        atime: f64,
        mtime: f64,
    },
    Remove {
        path: String,
    },
    Temp {
        folder: String,
        name: String,
        kind: TempKind,
    },
    Run {
        command: Box<Command>,
        guard: Guard,
    },
    /// Declines `request` unless its path leads to nothing, a folder, or a regular file of at most this size.
    Bounded {
        request: Box<Request>,
        bytes: u64,
    },
    /// Gives `order` to the resident that `command` starts.
    Fork {
        command: Box<Command>,
        order: String,
    },
}

#[derive(Clone, Debug, Deserialize)]
#[serde(rename_all = "snake_case")]
pub enum Reply {
    Done,
    Missing,
    Login(Login),
    Stat(Stat),
    Text(String),
    Texts(Vec<String>),
    Entries(Vec<Entry>),
    Files(Vec<(String, String)>),
    Filesystem(Filesystem),
    User(User),
    Id(u32),
    Exited(i32),
    TimedOut,
    AlreadyCreated,
    AlreadyRemoved,
    /// Nothing was done.
    Declined,
}

impl Request {
    /// Completes the phrase "cannot ...".
    pub fn attempt(&self) -> String {
        match self {
            Self::Login => "read the login's environment".to_owned(),
            Self::Quit => "end the session".to_owned(),
            Self::Stat { path, .. } | Self::Realpath { path } | Self::Filesystem { path } => {
                format!("inspect {path}")
            }
            Self::Read { path } | Self::ReadGlob { pattern: path } | Self::Hash { path, .. } => {
                format!("read {path}")
            }
            Self::List { path, .. } | Self::Glob { pattern: path } => format!("list {path}"),
            Self::FindProgram { .. } => "search the PATH".to_owned(),
            Self::User { name } => format!("look up the user {name}"),
            Self::Group { name } => format!("look up the group {name}"),
            Self::Write { path, source: Some(source), .. } => format!("copy {source} to {path}"),
            Self::Write { path, .. } => format!("write {path}"),
            Self::Rename { path, to } => format!("rename {path} to {to}"),
            Self::Mkdir { path, .. } => format!("create the directory {path}"),
            Self::Link { path, to, .. } => format!("link {path} to {to}"),
            Self::Chmod { path, .. } => format!("change the mode of {path}"),
            Self::Chown { path, .. } => format!("change the owner of {path}"),
            Self::SetTimes { path, .. } => format!("set the times of {path}"),
            Self::Remove { path } => format!("remove {path}"),
            Self::Temp { folder, .. } => format!("create a temporary file in {folder}"),
            Self::Bounded { request, .. } => request.attempt(),
            Self::Run { command, .. } | Self::Fork { command, .. } => match &command.cwd {
                Some(folder) => format!("run {} in {folder}", command.program()),
                None => format!("run {}", command.program()),
            },
        }
    }

    /// Whether doing this twice can do no harm.
    pub fn only_reads(&self) -> bool {
        matches!(
            self,
            Self::Login
                | Self::Stat { .. }
                | Self::Realpath { .. }
                | Self::Read { .. }
                | Self::Hash { .. }
                | Self::List { .. }
                | Self::Glob { .. }
                | Self::ReadGlob { .. }
                | Self::Filesystem { .. }
                | Self::FindProgram { .. }
                | Self::User { .. }
                | Self::Group { .. }
                | Self::Bounded { .. }
        )
    }

    pub fn command(&self) -> Option<&Command> {
        match self {
            Self::Run { command, .. } | Self::Fork { command, .. } => Some(command),
            Self::Write { validate, .. } => validate.as_deref(),
            _ => None,
        }
    }

    /// Makes relative paths start in `folder`. Patterns are left to whoever matches them.
    pub fn anchor(&mut self, folder: &std::path::Path) {
        let anchor = |path: &mut String| {
            if !path.is_empty() && !path.starts_with('/') {
                *path = folder.join(&*path).to_string_lossy().into_owned();
            }
        };
        let anchor_command = |command: &mut Command| match &mut command.cwd {
            Some(cwd) => anchor(cwd),
            None => command.cwd = Some(folder.to_string_lossy().into_owned()),
        };
        match self {
            Self::Login
            | Self::Quit
            | Self::User { .. }
            | Self::Group { .. }
            | Self::Glob { .. }
            | Self::ReadGlob { .. } => {}
            Self::Rename { path, to } | Self::Link { path, to, hard: true, .. } => {
                [path, to].into_iter().for_each(anchor)
            }
            Self::Stat { path, .. }
            | Self::Realpath { path }
            | Self::Read { path }
            | Self::Hash { path, .. }
            | Self::List { path, .. }
            | Self::Filesystem { path }
            | Self::Mkdir { path, .. }
            | Self::Link { path, .. }
            | Self::Chmod { path, .. }
            | Self::Chown { path, .. }
            | Self::SetTimes { path, .. }
            | Self::Remove { path } => anchor(path),
            Self::FindProgram { candidates } => candidates.iter_mut().for_each(anchor),
            Self::Temp { folder, .. } => anchor(folder),
            Self::Write { path, source, validate, .. } => {
                source.iter_mut().chain([path]).for_each(anchor);
                validate.as_deref_mut().into_iter().for_each(anchor_command);
            }
            Self::Run { command, .. } | Self::Fork { command, .. } => anchor_command(command),
            Self::Bounded { request, .. } => request.anchor(folder),
        }
    }
}

/// The bytes that go with a request: a file's content or a command's standard input.
#[derive(Default)]
pub enum Input {
    #[default]
    None,
    Bytes(Vec<u8>),
    File(File),
}

impl Input {
    /// Only a large file is streamed. The size of a small one may be untrue, as under /proc.
    pub fn open(path: &std::path::Path) -> io::Result<Self> {
        let file = File::open(path)?;
        if file.metadata()?.len() > 128 << 10 {
            return Ok(Self::File(file));
        }
        let mut bytes = Vec::new();
        match file.take(MAX_CAPTURED_BYTES as u64).read_to_end(&mut bytes)? {
            MAX_CAPTURED_BYTES => Err(io::ErrorKind::FileTooLarge.into()),
            _ => Ok(Self::Bytes(bytes)),
        }
    }
}

/// Gathers the bytes that a request brings back.
#[derive(Default)]
pub struct Capture {
    pub stdout: Vec<u8>,
    pub stderr: Vec<u8>,
    /// Receives standard output instead of memory, up to its limit.
    pub file: Option<io::Take<File>>,
    pub sink: Option<Sink>,
    /// The agent has seen a change in the files that shape a login.
    pub outdates_logins: bool,
}

impl Capture {
    pub fn accept(&mut self, stream: OutputStream, bytes: &[u8]) -> Result<()> {
        if let (OutputStream::Stdout, Some(file)) = (stream, &mut self.file) {
            let room = file.limit().checked_sub(bytes.len() as u64);
            file.set_limit(room.ok_or_else(|| Error::failed("the host sent far more than the file's size"))?);
            return file.get_mut().write_all(bytes).context("cannot store the data on the controller");
        }
        if self.stdout.len() + self.stderr.len() + bytes.len() > MAX_CAPTURED_BYTES {
            return Err(Error::failed(format!("the host sent more than {} MiB", MAX_CAPTURED_BYTES >> 20)));
        }
        if let Some(sink) = &self.sink {
            sink(stream, bytes);
        }
        match stream {
            OutputStream::Stdout => self.stdout.extend_from_slice(bytes),
            OutputStream::Stderr => self.stderr.extend_from_slice(bytes),
        }
        Ok(())
    }

    pub fn into_output(self, rc: i32) -> Output {
        Output { rc, stdout: self.stdout, stderr: self.stderr }
    }
}

/// Words a refusal the same way on every kind of target.
pub fn os_error(error: io::Error) -> Error {
    let text = error.to_string();
    let reason = text.split(" (os error ").next().unwrap_or(&text);
    Error::failed(reason).with_os_kind(error.kind())
}

pub fn timed_out(limit: Duration) -> Error {
    Error::failed(format!("it did not finish within {} seconds", limit.as_secs_f64()))
        .with_os_kind(io::ErrorKind::TimedOut)
}

pub fn unexpected_reply() -> Error {
    Error::failed("the host's reply does not fit the request")
}

/// Makes a name unique, and impossible to guess.
pub fn random_name() -> String {
    format!("{:016x}", rand::random::<u64>())
}

/// The name of the file in which new content waits. It is hidden, so that programs which read a
/// whole folder pass over it, and keeps the extension only for a validator, which may need it.
pub fn staging_name(path: &str, validated: bool) -> String {
    let extension = std::path::Path::new(path).extension().and_then(|extension| extension.to_str());
    match extension.filter(|extension| validated && extension.len() <= 16) {
        Some(extension) => format!(".rplay-{}.{extension}", random_name()),
        None => format!(".rplay-{}", random_name()),
    }
}
