//! The way to run a command line on one host: our own SSH, the `ssh` program, a container's program, or a local shell.

use std::sync::Arc;
use std::time::{Duration, Instant};

use tokio::io::AsyncWriteExt;
use tokio::sync::{Mutex, OnceCell};

use super::request::{Capture, os_error};
use super::session::{Event, Session};
use super::ssh::{Connection, DialFailure, Dialer, Plan, SystemSsh};
use super::{Address, Output, OutputStream, SshAddress, Stream, Transport, quote_all, remote};
use crate::error::{Error, Result};

/// A default sshd allows ten sessions on a connection, and is slow to forget closed ones.
const SESSIONS_PER_CONNECTION: usize = 8;
/// What a busy host may add to the connection timeout, for steps that start programs on it.
const SLACK: Duration = Duration::from_secs(50);

pub struct Link {
    address: Address,
    dialer: Arc<Dialer>,
    plan: OnceCell<Plan>,
    open: Mutex<Open>,
}

#[derive(Default)]
struct Open {
    connections: Vec<Arc<Connection>>,
    /// Once the `ssh` program has proved necessary, it stays in use.
    system: Option<Arc<SystemSsh>>,
    last_failure: Option<(Instant, Error)>,
}

enum Carrier {
    Native(Arc<Connection>),
    System(Arc<SystemSsh>),
}

impl Link {
    pub fn new(address: Address, dialer: Arc<Dialer>) -> Self {
        Self { address, dialer, plan: OnceCell::new(), open: Mutex::default() }
    }

    pub fn address(&self) -> &Address {
        &self.address
    }

    /// How long to wait for a program to start on the host.
    pub fn patience(&self) -> Duration {
        self.address.transport.carrier().map_or(SLACK, |ssh| ssh.timeout.saturating_add(SLACK))
    }

    pub async fn login_user(&self) -> Result<Option<String>> {
        match &self.address.transport {
            Transport::Ssh(ssh) => Ok(self.plan(ssh).await?.user().map(str::to_owned)),
            Transport::Container(container) => Ok(container.user.clone()),
            Transport::Local { .. } => Ok(None),
        }
    }

    /// Gives `line` to the login shell, connecting first if need be.
    pub async fn open(&self, line: &str, terminal: bool) -> Result<Session> {
        match &self.address.transport {
            Transport::Ssh(ssh) => self.open_over(ssh, line, terminal).await,
            other if terminal => Err(Error::failed(format!(
                "this become method needs a terminal, which a {} connection lacks",
                other.kind()
            ))
            .with_hint("use sudo, or connect by SSH")),
            Transport::Local { folder } => {
                let mut shell = tokio::process::Command::new("/bin/sh");
                shell.args(["-c", line]).current_dir(folder.as_deref().unwrap_or(".".as_ref()));
                Session::spawn(&mut shell, false)
            }
            Transport::Container(container) => {
                let argv: Vec<_> =
                    container.entry.iter().map(String::as_str).chain(["/bin/sh", "-c", line]).collect();
                if let Some(ssh) = &container.host {
                    return self.open_over(ssh, &quote_all(argv), false).await;
                }
                let mut entry = tokio::process::Command::new(argv[0]);
                entry
                    .args(&argv[1..])
                    .envs(container.environment.iter().map(|(name, value)| (name, &value.0)));
                Session::spawn(&mut entry, false).map_err(unreachable)
            }
        }
    }

    async fn open_over(&self, ssh: &SshAddress, line: &str, terminal: bool) -> Result<Session> {
        loop {
            let (connection, is_new) = match self.carrier(ssh, SESSIONS_PER_CONNECTION).await? {
                (Carrier::System(system), _) => return system.open(line, terminal),
                (Carrier::Native(connection), is_new) => (connection, is_new),
            };
            match connection.open(line, terminal, self.patience()).await {
                // An older connection may have died unnoticed, or reached the server's limit.
                Err(_) if !is_new => {
                    self.open.lock().await.connections.retain(|kept| !Arc::ptr_eq(kept, &connection))
                }
                opened => return opened,
            }
        }
    }

    /// Runs a command line with no agent.
    pub async fn raw(&self, line: &str, terminal: bool) -> Result<Output> {
        let Session { mut input, mut events } = self.open(line, terminal).await?;
        // The command may have ended already.
        let _ = input.shutdown().await;
        drop(input);
        let mut capture = Capture::default();
        let unknown = |error| Error::unreachable(format!("{error}; the outcome of the command is unknown"));
        loop {
            match events.next().await.map_err(unknown)? {
                Event::Stdout(bytes) => capture.accept(OutputStream::Stdout, &bytes)?,
                Event::Stderr(bytes) => capture.accept(OutputStream::Stderr, &bytes)?,
                Event::Exited(rc) => return Ok(capture.into_output(rc)),
            }
        }
    }

    pub async fn connect(&self, host: &str, port: u16) -> Result<Stream> {
        if self.address.is_local() {
            return Ok(Box::new(tokio::net::TcpStream::connect((host, port)).await.map_err(os_error)?));
        }
        if let Transport::Ssh(ssh) = &self.address.transport
            && let (Carrier::Native(connection), _) = self.carrier(ssh, usize::MAX).await?
            && let Some(stream) = connection.forward(host, port).await?
        {
            return Ok(stream);
        }
        remote::relay(self, host, port).await
    }

    pub async fn disconnect(&self) {
        let mut open = self.open.lock().await;
        for connection in std::mem::take(&mut open.connections) {
            connection.disconnect().await;
        }
        if let Some(system) = &open.system {
            system.disconnect().await;
        }
    }

    async fn plan(&self, ssh: &SshAddress) -> Result<&Plan> {
        let plan = self.plan.get_or_try_init(|| self.dialer.plan(ssh)).await;
        plan.map_err(unreachable)
    }

    /// A way in that has fewer than `limit` sessions, and whether it was made just now.
    async fn carrier(&self, ssh: &SshAddress, limit: usize) -> Result<(Carrier, bool)> {
        let (plan, asked) = (self.plan(ssh).await?, Instant::now());
        let mut open = self.open.lock().await;
        if let Some(system) = &open.system {
            return Ok((Carrier::System(system.clone()), false));
        }
        open.connections.retain(|connection| !connection.is_closed());
        // Apart from this list, each holder of a connection is a session on it.
        if let Some(connection) =
            open.connections.iter().find(|connection| Arc::strong_count(connection) <= limit)
        {
            return Ok((Carrier::Native(connection.clone()), false));
        }
        // Those who waited behind a failed attempt share its fate, rather than each waiting as long again.
        if let Some((_, error)) = open.last_failure.as_ref().filter(|(when, _)| *when > asked) {
            return Err(error.clone());
        }
        match self.dialer.dial(plan).await {
            Ok(connection) => {
                let connection = Arc::new(connection);
                open.connections.push(connection.clone());
                Ok((Carrier::Native(connection), true))
            }
            Err(DialFailure::NeedsSystemSsh(reason)) => {
                tracing::debug!(host = self.address.name, reason, "using the ssh program");
                let system = Arc::new(SystemSsh::new(ssh, plan, reason)?);
                Ok((Carrier::System(open.system.insert(system).clone()), true))
            }
            Err(DialFailure::Failed(error)) => {
                let error = unreachable(error);
                open.last_failure = Some((Instant::now(), error.clone()));
                Err(error)
            }
        }
    }
}

/// Leaves out the `os_kind`, which a module would take for the answer to its own request.
fn unreachable(error: Error) -> Error {
    Error::unreachable(error.message()).with_hint(error.hint())
}
