//! The view of a host that may change it. Each change passes the gate.

use std::ops::Deref;

use super::request::{Capture, Input, Reply, Request, staging_name, unexpected_reply};
use super::{Command, Content, Guard, Guarded, Links, Observer, Output, WriteOptions};
use crate::error::{Context, Error, Result};
use crate::gate;

/// A host, as one user and with one task's environment. It connects on first use.
#[derive(Clone)]
pub struct Target(pub(super) Observer);

impl Deref for Target {
    type Target = Observer;

    fn deref(&self) -> &Observer {
        &self.0
    }
}

impl Target {
    pub fn observer(&self) -> &Observer {
        &self.0
    }

    /// Replaces or creates a file in one step, with its owner and mode already set.
    pub async fn write(&self, path: &str, content: impl Into<Content>, options: &WriteOptions) -> Result<()> {
        match self.write_with(path, content.into(), options, None).await? {
            (Reply::Done, _) => Ok(()),
            _ => Err(unexpected_reply()),
        }
    }

    /// Runs `validate` first, with `%s` in its arguments standing for a file with the new content.
    /// The file is written only if the returned output has succeeded.
    pub async fn write_validated(
        &self,
        path: &str,
        content: impl Into<Content>,
        options: &WriteOptions,
        validate: Command,
    ) -> Result<Output> {
        match self.write_with(path, content.into(), options, Some(self.in_environment(validate)?)).await? {
            (Reply::Exited(rc), capture) => Ok(capture.into_output(rc)),
            _ => Err(unexpected_reply()),
        }
    }

    /// Works within one filesystem, and replaces a file at `to`.
    pub async fn rename(&self, path: &str, to: &str) -> Result<()> {
        self.change(Request::Rename { path: path.into(), to: to.into() }).await
    }

    /// Fails if `path` exists or its parent does not.
    pub async fn mkdir(&self, path: &str) -> Result<()> {
        self.change(Request::Mkdir { path: path.into(), parents: false }).await
    }

    /// Creates whichever of `path` and its parents are missing.
    pub async fn mkdir_all(&self, path: &str) -> Result<()> {
        self.change(Request::Mkdir { path: path.into(), parents: true }).await
    }

    /// Makes `path` a link to `to`, replacing in one step any file or link that is there.
    pub async fn symlink(&self, path: &str, to: &str) -> Result<()> {
        self.change(Request::Link {
            path: path.into(),
            staging: staging_name(path, false),
            to: to.into(),
            hard: false,
        })
        .await
    }

    /// Makes `path` another name of the file `to`, replacing in one step any file or link that is there.
    pub async fn hard_link(&self, path: &str, to: &str) -> Result<()> {
        self.change(Request::Link {
            path: path.into(),
            staging: staging_name(path, false),
            to: to.into(),
            hard: true,
        })
        .await
    }

    /// Follows links.
    pub async fn chmod(&self, path: &str, mode: u32) -> Result<()> {
        self.change(Request::Chmod { path: path.into(), mode }).await
    }

    /// Takes names or numbers. The system may clear setuid and setgid, so set the mode afterwards.
    pub async fn chown(
        &self,
        path: &str,
        owner: Option<&str>,
        group: Option<&str>,
        links: Links,
    ) -> Result<()> {
        let (owner, group) = (owner.map(Into::into), group.map(Into::into));
        self.change(Request::Chown { path: path.into(), owner, group, links }).await
    }

    /// Takes seconds since 1970, and follows links.
    pub async fn set_times(&self, path: &str, atime: f64, mtime: f64) -> Result<()> {
        self.change(Request::SetTimes { path: path.into(), atime, mtime }).await
    }

    /// Sets both times to the host's present time.
    pub async fn touch(&self, path: &str) -> Result<()> {
        self.run(Command::from_argv(["touch", "-c", "--", path])).await?.require_success("touch").map(drop)
    }

    /// Removes a file, a link, or a folder with all it holds. A missing path is fine.
    pub async fn remove(&self, path: &str) -> Result<()> {
        // With a final slash, a link to a folder would be taken for the folder.
        match path.trim_end_matches('/') {
            "" => Err(Error::failed(format!("rplay refuses to remove '{path}'"))),
            path => self.change(Request::Remove { path: path.into() }).await,
        }
    }

    /// A non-zero exit code is not an error; a missing program or folder is, with `os_kind`
    /// `NotFound`. Dropping the future kills the command's process group.
    pub async fn run(&self, command: Command) -> Result<Output> {
        gate::pass()?;
        self.query(command).await
    }

    /// Has a resident fork for `order`, with the command's input. `command` starts the resident, unless the same one
    /// has done so before; `agent.py` says what is asked of it. `None` means that nothing has run.
    pub async fn fork(&self, command: Command, order: String) -> Result<Option<Output>> {
        gate::pass()?;
        let mut command = self.in_environment(command)?;
        let input = Input::Bytes(std::mem::take(&mut command.stdin));
        match self.exchange(Request::Fork { command: command.into(), order }, input, Capture::default()).await
        {
            Ok((Reply::Exited(rc), capture)) => Ok(Some(capture.into_output(rc))),
            Ok((Reply::Declined, _)) => Ok(None),
            Ok(_) => Err(unexpected_reply()),
            Err(error) if error.os_kind() == Some(std::io::ErrorKind::Unsupported) => Ok(None),
            Err(error) => Err(error),
        }
    }

    /// Checks the guard and runs the command in one round trip.
    pub async fn run_guarded(&self, command: Command, guard: Guard) -> Result<Guarded> {
        gate::pass()?;
        self.execute(command, guard).await
    }

    /// Gives a command line to the login shell, with nothing else needed on the host.
    pub async fn raw(&self, line: &str) -> Result<Output> {
        if self.route.r#become().is_some() || self.address().is_local() {
            return self.run_line(line, None).await;
        }
        gate::pass()?;
        self.route.raw(line).await
    }

    /// Gives a command line to the host's chosen shell. The output is as `raw` would have it.
    pub async fn run_line(&self, line: &str, folder: Option<&str>) -> Result<Output> {
        let workplace = &self.address().workplace;
        let mut command = folder.into_iter().fold(workplace.shell_command(line), Command::cwd);
        if !workplace.has_terminal {
            return self.run(command).await;
        }
        command.argv.splice(..0, Command::script(r#"exec "$@" 2>&1"#).argv);
        let output = self.run(command).await?;
        let lines: Vec<_> = output.stdout.split(|byte| *byte == b'\n').collect();
        Ok(Output { stdout: lines.join(&b"\r\n"[..]), ..output })
    }

    /// Drops the host's connections, so that the next request logs in afresh.
    pub async fn reset(&self) {
        self.route.reset().await;
    }

    async fn change(&self, request: Request) -> Result<()> {
        gate::pass()?;
        match self.ask(request).await? {
            Reply::Done => Ok(()),
            _ => Err(unexpected_reply()),
        }
    }

    async fn write_with(
        &self,
        path: &str,
        content: Content,
        options: &WriteOptions,
        validate: Option<Command>,
    ) -> Result<(Reply, Capture)> {
        let (input, source) = match content {
            Content::Bytes(bytes) => (Input::Bytes(bytes), None),
            Content::HostFile(source) => (Input::None, Some(source)),
            Content::LocalFile(local) => {
                (Input::open(&local).with_context(|| format!("cannot read {}", local.display()))?, None)
            }
        };
        gate::pass()?;
        let staging = staging_name(path, validate.is_some());
        let request = Request::Write {
            path: path.into(),
            staging,
            source,
            options: options.clone().into(),
            validate: validate.map(Box::new),
        };
        self.exchange(request, input, Capture::default()).await
    }
}
