//! The read-only view of a host.

use std::collections::BTreeMap;
use std::io::Read;
use std::os::unix::fs::PermissionsExt;
use std::path::Path;
use std::sync::Arc;
use std::time::Duration;

use serde::Deserialize;
use tokio::io::{AsyncRead, AsyncWrite};

use super::connections::Route;
use super::request::{Capture, Input, MAX_CAPTURED_BYTES, Reply, Request, timed_out, unexpected_reply};
use super::{Address, Algorithm, Command, Entry, Filesystem, Guard, Guarded, Links, Output, Stat, expand};
use crate::error::{Context, Error, ErrorKind, Result};
use crate::files::TempFile;

/// Where administrators' programs are, which a login's PATH often leaves out.
const SYSTEM_FOLDERS: [&str; 3] = ["/sbin", "/usr/sbin", "/usr/local/sbin"];

/// The account in which requests are carried out.
#[derive(Clone, Debug, Default, Deserialize)]
pub struct Login {
    pub uid: u32,
    pub gid: u32,
    pub umask: u32,
    pub cwd: String,
    pub environment: BTreeMap<String, String>,
    /// As it was when the connection opened.
    pub uname: Uname,
}

#[derive(Clone, Debug, Default, PartialEq, Eq, Deserialize)]
pub struct Uname {
    pub system: String,
    pub node: String,
    pub release: String,
    pub version: String,
    pub machine: String,
}

#[derive(Clone, Debug, PartialEq, Eq, Deserialize)]
pub struct User {
    pub name: String,
    pub uid: u32,
    pub gid: u32,
    pub home: String,
}

impl User {
    /// Reads a line of /etc/passwd, or its longer form on macOS.
    pub(super) fn from_entry(entry: &str) -> Option<Self> {
        let [name, _, uid, gid, .., home, _] = entry.split(':').collect::<Vec<_>>()[..] else { return None };
        Some(Self {
            name: name.to_owned(),
            uid: uid.parse().ok()?,
            gid: gid.parse().ok()?,
            home: home.to_owned(),
        })
    }
}

pub trait Duplex: AsyncRead + AsyncWrite + Send + Unpin {}
impl<T: AsyncRead + AsyncWrite + Send + Unpin> Duplex for T {}

/// A TCP connection made by the host.
pub type Stream = Box<dyn Duplex>;

#[derive(Clone)]
pub struct Observer {
    pub(super) route: Arc<Route>,
    pub(super) environment: Arc<[(String, String)]>,
}

impl Observer {
    pub fn address(&self) -> &Address {
        self.route.address()
    }

    /// Whether [`super::EarlyReads`] can be fetched this way.
    pub fn can_read_early(&self) -> bool {
        self.route.can_read_early()
    }

    /// Makes one round trip, connecting first if need be.
    pub async fn ping(&self) -> Result<()> {
        self.ask(Request::Login).await.map(drop)
    }

    /// Costs nothing once connected.
    pub async fn login(&self) -> Result<Arc<Login>> {
        self.route.login().await
    }

    /// A variable of the task's environment, or else of the login's.
    pub async fn variable(&self, name: &str) -> Result<Option<String>> {
        Ok(self.variable_in(&*self.login().await?, name).map(str::to_owned))
    }

    /// Expands `$NAME`, `${NAME}`, `~` and `~user` as Ansible does in paths and command arguments.
    /// Once connected, only `~user` costs a round trip.
    pub async fn expand(&self, text: &str) -> Result<String> {
        if !text.starts_with('~') && !text.contains('$') {
            return Ok(text.to_owned());
        }
        let login = self.login().await?;
        let text = expand::variables(text, |name| self.variable_in(&login, name));
        let Some((user, rest)) = expand::split_tilde(&text) else { return Ok(text) };
        let home = match (user, self.variable_in(&login, "HOME")) {
            ("", Some(home)) => Some(home.to_owned()),
            ("", None) => self.user(&login.uid.to_string()).await?.map(|user| user.home),
            (name, _) => self.user(name).await?.map(|user| user.home),
        };
        Ok(home.map_or_else(|| text.clone(), |home| expand::join_home(&home, rest)))
    }

    /// `None` if nothing is there.
    pub async fn stat(&self, path: &str, links: Links) -> Result<Option<Stat>> {
        match self.ask(Request::Stat { path: path.into(), links }).await? {
            Reply::Stat(stat) => Ok(Some(stat)),
            Reply::Missing => Ok(None),
            _ => Err(unexpected_reply()),
        }
    }

    /// False for a broken link.
    pub async fn exists(&self, path: &str) -> Result<bool> {
        Ok(self.stat(path, Links::Follow).await?.is_some())
    }

    /// The absolute path with every link resolved. It need not exist.
    pub async fn realpath(&self, path: &str) -> Result<String> {
        self.ask_text(Request::Realpath { path: path.into() }).await?.ok_or_else(unexpected_reply)
    }

    /// `None` if nothing is there.
    pub async fn read(&self, path: &str) -> Result<Option<Vec<u8>>> {
        Ok(self.read_into(path, Capture::default()).await?.map(|capture| capture.stdout))
    }

    /// Replaces bytes that are not UTF-8, so use [`Observer::read`] for a file that will be written back.
    pub async fn read_text(&self, path: &str) -> Result<Option<String>> {
        Ok(self.read(path).await?.map(|bytes| String::from_utf8_lossy(&bytes).into_owned()))
    }

    /// Streams a file to the controller, where it appears whole or not at all. False if it is missing.
    pub async fn download(&self, path: &str, destination: &Path) -> Result<bool> {
        let Some(stat) = self.stat(path, Links::Follow).await? else { return Ok(false) };
        // A log may grow meanwhile, but an endless stream must not fill the controller's disk.
        let limit = stat.size.saturating_add(MAX_CAPTURED_BYTES as u64);
        let attempt = || format!("cannot write {}", destination.display());
        let mode = std::fs::metadata(destination).map_or(0o666, |old| old.permissions().mode());
        let staged = TempFile::beside(destination, mode).with_context(attempt)?;
        let file = staged.as_file().try_clone().with_context(attempt)?;
        let found = self
            .read_into(path, Capture { file: Some(file.take(limit)), ..Capture::default() })
            .await?
            .is_some();
        if found {
            let (file, path) = (staged.as_file().try_clone().with_context(attempt)?, destination.to_owned());
            staged.replace(destination).with_context(attempt)?;
            let closing = tokio::task::spawn_blocking(move || super::local::close_everywhere(file, &path));
            closing.await.with_context(attempt)?;
        }
        Ok(found)
    }

    /// The digest in hexadecimal; `None` unless `path` leads to a regular file that may be read.
    pub async fn hash(&self, path: &str, algorithm: Algorithm) -> Result<Option<String>> {
        self.ask_text(Request::Hash { path: path.into(), algorithm }).await
    }

    /// What a folder holds, sorted by path; `None` unless `path` leads to a folder.
    pub async fn list(&self, path: &str) -> Result<Option<Vec<Entry>>> {
        self.walk(path, Some(1), Links::Keep).await
    }

    /// Lists down to `depth` levels, parents first. It passes over subfolders that may not be read,
    /// and `links` says whether it enters links to folders.
    pub async fn walk(&self, path: &str, depth: Option<u32>, links: Links) -> Result<Option<Vec<Entry>>> {
        let depth = depth.unwrap_or(4096).max(1);
        let mut entries = match self.ask(Request::List { path: path.into(), depth, links }).await? {
            Reply::Entries(entries) => entries,
            Reply::Missing => return Ok(None),
            _ => return Err(unexpected_reply()),
        };
        // Modules join these to folders on the controller too, so none may lead outside.
        if entries.iter().flat_map(|entry| entry.path.split('/')).any(|part| matches!(part, "" | "." | ".."))
        {
            return Err(unexpected_reply());
        }
        entries.sort_by(|a, b| a.path.split('/').cmp(b.path.split('/')));
        Ok(Some(entries))
    }

    /// The sorted paths that match a shell pattern.
    pub async fn glob(&self, pattern: &str) -> Result<Vec<String>> {
        let Reply::Texts(mut paths) = self.ask(Request::Glob { pattern: pattern.into() }).await? else {
            return Err(unexpected_reply());
        };
        paths.sort();
        Ok(paths)
    }

    /// The path and text of each readable file that matches a shell pattern, sorted. Meant for small files.
    pub async fn read_glob(&self, pattern: &str) -> Result<Vec<(String, String)>> {
        let Reply::Files(mut files) = self.ask(Request::ReadGlob { pattern: pattern.into() }).await? else {
            return Err(unexpected_reply());
        };
        files.sort();
        Ok(files)
    }

    /// The size and use of the filesystem that holds `path`.
    pub async fn filesystem(&self, path: &str) -> Result<Filesystem> {
        match self.ask(Request::Filesystem { path: path.into() }).await? {
            Reply::Filesystem(filesystem) => Ok(filesystem),
            _ => Err(unexpected_reply()),
        }
    }

    /// Looks on the PATH, and then in the `sbin` folders.
    pub async fn find_program(&self, name: &str) -> Result<Option<String>> {
        let path = self.variable("PATH").await?.unwrap_or_default();
        let folders = path.split(':').filter(|folder| !folder.is_empty()).chain(SYSTEM_FOLDERS);
        let candidates = match name.contains('/') {
            true => vec![name.to_owned()],
            false => folders.map(|folder| format!("{}/{name}", folder.trim_end_matches('/'))).collect(),
        };
        self.ask_text(Request::FindProgram { candidates }).await
    }

    /// Looks up a user by name or number.
    pub async fn user(&self, name: &str) -> Result<Option<User>> {
        match self.ask(Request::User { name: name.into() }).await? {
            Reply::User(user) => Ok(Some(user)),
            Reply::Missing => Ok(None),
            _ => Err(unexpected_reply()),
        }
    }

    /// Looks up a group by name or number.
    pub async fn group_id(&self, name: &str) -> Result<Option<u32>> {
        match self.ask(Request::Group { name: name.into() }).await? {
            Reply::Id(gid) => Ok(Some(gid)),
            Reply::Missing => Ok(None),
            _ => Err(unexpected_reply()),
        }
    }

    /// Runs a command that changes nothing. A non-zero exit code is not an error; a missing program
    /// or folder is, with `os_kind` `NotFound`.
    pub async fn query(&self, command: Command) -> Result<Output> {
        match self.execute(command, Guard::default()).await? {
            Guarded::Ran(output) => Ok(output),
            _ => Err(unexpected_reply()),
        }
    }

    /// Opens a TCP connection from the host, which also resolves the name.
    pub async fn connect(&self, host: &str, port: u16, limit: Duration) -> Result<Stream> {
        self.login().await?;
        let connected = tokio::time::timeout(limit, self.route.connect(host, port)).await;
        connected
            .unwrap_or_else(|_| Err(timed_out(limit)))
            .with_context(|| format!("cannot connect to {host} port {port}"))
    }

    pub(super) async fn execute(&self, command: Command, guard: Guard) -> Result<Guarded> {
        let mut command = self.in_environment(command)?;
        let input = Input::Bytes(std::mem::take(&mut command.stdin));
        let capture = Capture { sink: command.sink.take(), ..Capture::default() };
        match self.exchange(Request::Run { command: command.into(), guard }, input, capture).await? {
            (Reply::Exited(rc), capture) => Ok(Guarded::Ran(capture.into_output(rc))),
            (Reply::AlreadyCreated, _) => Ok(Guarded::AlreadyCreated),
            (Reply::AlreadyRemoved, _) => Ok(Guarded::AlreadyRemoved),
            _ => Err(unexpected_reply()),
        }
    }

    pub(super) fn in_environment(&self, mut command: Command) -> Result<Command> {
        command.env.splice(..0, self.environment.iter().cloned());
        if command.program().is_empty() {
            return Err(Error::failed("the command is empty"));
        }
        match command.env.iter().find(|(name, _)| name.is_empty() || name.contains('=')) {
            Some((name, _)) => Err(Error::failed(format!("'{name}' cannot name an environment variable"))),
            None => Ok(command),
        }
    }

    pub(super) async fn ask(&self, request: Request) -> Result<Reply> {
        Ok(self.exchange(request, Input::None, Capture::default()).await?.0)
    }

    pub(super) async fn ask_text(&self, request: Request) -> Result<Option<String>> {
        match self.ask(request).await? {
            Reply::Text(text) => Ok(Some(text)),
            Reply::Missing => Ok(None),
            _ => Err(unexpected_reply()),
        }
    }

    pub(super) async fn exchange(
        &self,
        request: Request,
        input: Input,
        capture: Capture,
    ) -> Result<(Reply, Capture)> {
        let attempt = request.attempt();
        self.route.exchange(request, input, capture).await.map_err(|error| match error.kind() {
            ErrorKind::Unreachable => error,
            _ => error.context(format!("cannot {attempt}")),
        })
    }

    async fn read_into(&self, path: &str, capture: Capture) -> Result<Option<Capture>> {
        match self.exchange(Request::Read { path: path.into() }, Input::None, capture).await? {
            (Reply::Done, capture) => Ok(Some(capture)),
            (Reply::Missing, _) => Ok(None),
            _ => Err(unexpected_reply()),
        }
    }

    fn variable_in<'a>(&'a self, login: &'a Login, name: &str) -> Option<&'a str> {
        let from_task = self.environment.iter().rfind(|(key, _)| key == name).map(|(_, value)| value);
        from_task.or_else(|| login.environment.get(name)).map(String::as_str)
    }
}
