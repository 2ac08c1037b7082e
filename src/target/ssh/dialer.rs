//! Works out how to reach a host, and connects to it through any jump hosts.

use std::collections::HashMap;
use std::net::SocketAddr;
use std::path::Path;
use std::sync::{Arc, Mutex, Once};
use std::time::Duration;

use futures_util::FutureExt;
use futures_util::future::BoxFuture;
use russh::client;
use russh::keys::ssh_key::public::KeyData;
use rustix::process::{Resource, Rlimit, getrlimit, setrlimit};
use tokio::net::TcpStream;
use tokio::sync::{OnceCell, Semaphore};

use super::connection::{Connection, Findings, Watcher};
use super::host_key::{self, Trust};
use super::identities::Unlocked;
use super::options::Options;
use super::settings::Settings;
use super::socket::Socket;
use super::{algorithms, login, system};
use crate::error::{Error, Result};
use crate::sync::lock;
use crate::target::request::os_error;
use crate::target::{SshAddress, Stream};

/// A default sshd starts dropping connections when ten have not yet logged in.
const LOGINS_PER_SERVER: usize = 8;
const MAX_JUMPS: usize = 8;

/// What the connections of one run share.
#[derive(Default)]
pub struct Dialer {
    ssh_defaults: OnceCell<Options>,
    unlocked: Unlocked,
    logins: Mutex<HashMap<String, Arc<Semaphore>>>,
}

pub struct Plan {
    /// Jump hosts first, or else what only the `ssh` program can do.
    hops: Result<Vec<Arc<Settings>>, String>,
    user: Option<String>,
    /// The user's configuration shares connections already.
    pub(super) has_control_path: bool,
}

pub enum DialFailure {
    /// Holds what it is needed for.
    NeedsSystemSsh(String),
    Failed(Error),
}

impl From<Error> for DialFailure {
    fn from(error: Error) -> Self {
        Self::Failed(error)
    }
}

impl Plan {
    pub fn user(&self) -> Option<&str> {
        self.user.as_deref()
    }
}

impl Dialer {
    pub async fn plan(&self, address: &SshAddress) -> Result<Plan> {
        raise_file_limit();
        if let Some(program) = address.program.as_ref().filter(|program| *program != "ssh") {
            return Ok(Plan {
                hops: Err(format!("the program {program}")),
                user: address.user.clone(),
                has_control_path: true,
            });
        }
        let (host, arguments) = system::destination(address)?;
        let options = Options::read(host, &arguments, &self.ssh_defaults).await?;
        let user = options
            .get("user")
            .map(str::to_owned)
            .or_else(|| Some(crate::target::local::own_account().name.clone()));
        let control_path = options.given("controlpath");
        let has_control_path = control_path.is_some();
        // A shared connection that is already open may have needed a second factor.
        if has_control_path && system::has_open_master(host, &arguments, control_path.map(Path::new)).await {
            return Ok(Plan { hops: Err("a shared connection".to_owned()), user, has_control_path });
        }
        let hops = match self.hops(host, options, address.timeout, 0).await {
            Ok(mut hops) => {
                if let Some(last) = hops.last_mut() {
                    last.password = address.password.clone();
                }
                Ok(hops.into_iter().map(Arc::new).collect())
            }
            Err(DialFailure::NeedsSystemSsh(reason)) => Err(reason),
            Err(DialFailure::Failed(error)) => return Err(error),
        };
        Ok(Plan { hops, user, has_control_path })
    }

    fn hops<'a>(
        &'a self,
        host: &'a str,
        options: Options,
        timeout: Duration,
        depth: usize,
    ) -> BoxFuture<'a, Result<Vec<Settings>, DialFailure>> {
        async move {
            let settings = Settings::new(host, options, timeout).map_err(DialFailure::NeedsSystemSsh)?;
            let Some(jumps) = settings.options.given("proxyjump") else { return Ok(vec![settings]) };
            if depth == MAX_JUMPS {
                return Err(Error::failed(format!("the jump hosts of {host} lead in a circle")).into());
            }
            // As with OpenSSH, a jump host takes nothing from the arguments but the configuration file.
            let (earlier, last) =
                jumps.rsplit_once(',').map_or((None, jumps), |(earlier, last)| (Some(earlier), last));
            let (user, jump, port) = split_jump(last)
                .ok_or_else(|| DialFailure::NeedsSystemSsh(format!("the jump host {last}")))?;
            let flags = [
                ("-F", settings.options.config_file.as_deref()),
                ("-l", user),
                ("-p", port),
                ("-J", earlier),
            ];
            let arguments: Vec<String> = flags
                .into_iter()
                .filter_map(|(flag, value)| Some([flag.to_owned(), value?.to_owned()]))
                .flatten()
                .collect();
            let options = Options::read(jump, &arguments, &self.ssh_defaults).await?;
            let mut hops = self.hops(jump, options, timeout, depth + 1).await?;
            hops.push(settings);
            Ok(hops)
        }
        .boxed()
    }

    pub async fn dial(&self, plan: &Plan) -> Result<Connection, DialFailure> {
        let hops = plan.hops.as_ref().map_err(|reason| DialFailure::NeedsSystemSsh(reason.clone()))?;
        let mut reached = None;
        for settings in hops {
            reached = Some(self.dial_hop(settings, reached).await?);
        }
        reached.ok_or_else(|| Error::failed("there is no host to connect to").into())
    }

    async fn dial_hop(
        &self,
        settings: &Arc<Settings>,
        via: Option<Connection>,
    ) -> Result<Connection, DialFailure> {
        let gate = lock(&self.logins)
            .entry(settings.endpoint())
            .or_insert_with(|| Semaphore::new(LOGINS_PER_SERVER).into())
            .clone();
        let _permit = gate.acquire().await;
        let mut confirmed = None;
        loop {
            let findings = Arc::new(Findings::default());
            let shaken = shake_hands(settings, via.as_ref(), confirmed.clone(), &findings).await;
            match (findings.trust.get(), shaken) {
                (Some(Trust::Refused(error)), _) => return Err(error.clone().into()),
                // Asking between two connections keeps the server's patience out of it.
                (Some(Trust::Undecided(key)), _) => {
                    host_key::confirm(settings, key).await?;
                    confirmed = Some((**key).clone());
                }
                (_, Err(failure)) => return Err(failure),
                (trust, Ok(mut handle)) => {
                    login::log_in(&mut handle, settings, &self.unlocked, matches!(trust, Some(Trust::Full)))
                        .await?;
                    return Ok(Connection {
                        handle,
                        settings: settings.clone(),
                        findings: findings.clone(),
                        via: via.map(Box::new),
                    });
                }
            }
        }
    }
}

async fn shake_hands(
    settings: &Arc<Settings>,
    via: Option<&Connection>,
    confirmed: Option<KeyData>,
    findings: &Arc<Findings>,
) -> Result<client::Handle<Watcher>, DialFailure> {
    let known = host_key::load(settings)?;
    let config = client::Config {
        preferred: algorithms::preferred(settings, &known),
        keepalive_interval: Some(settings.keepalive_interval),
        keepalive_max: settings.keepalive_count,
        // Keepalives wait behind a write that a dead peer has blocked; this does not.
        inactivity_timeout: Some(
            (settings.keepalive_interval * (settings.keepalive_count as u32 + 2))
                .max(Duration::from_secs(120)),
        ),
        ..client::Config::default()
    };
    let failed = |error: Error| {
        let route = via.map(|jump| format!(" through {}", jump.settings.endpoint())).unwrap_or_default();
        DialFailure::Failed(error.context(format!("cannot connect to {}{route}", settings.endpoint())))
    };
    let mut stream = reach(settings, via).await;
    for _ in 1..settings.attempts {
        if stream.is_err() {
            tokio::time::sleep(Duration::from_secs(1)).await;
            stream = reach(settings, via).await;
        }
    }
    let watcher = Watcher { settings: settings.clone(), known, confirmed, findings: findings.clone() };
    let handshake = client::connect_stream(Arc::new(config), stream.map_err(failed)?, watcher);
    match tokio::time::timeout(settings.timeout, handshake).await {
        Ok(Ok(handle)) => Ok(handle),
        Ok(Err(russh::Error::NoCommonAlgo { .. })) => {
            Err(DialFailure::NeedsSystemSsh("this server's algorithms".to_owned()))
        }
        Ok(Err(error)) => Err(failed(Error::failed(format!("the SSH handshake failed: {error}")))),
        Err(_) => Err(failed(Error::failed(format!(
            "no SSH server answered within {} seconds",
            settings.timeout.as_secs()
        )))),
    }
}

async fn reach(settings: &Settings, via: Option<&Connection>) -> Result<Stream> {
    let (host, port, limit) = (settings.hostname.as_str(), settings.port, settings.timeout);
    let timed_out = || Error::failed(format!("Connection timed out after {} seconds", limit.as_secs()));
    if let Some(jump) = via {
        let forwarded =
            tokio::time::timeout(limit, jump.forward(host, port)).await.map_err(|_| timed_out())??;
        return forwarded.ok_or_else(|| Error::failed("the jump host does not allow forwarding"));
    }
    let is_wanted = |address: &SocketAddr| match settings.options.get("addressfamily") {
        Some("inet") => address.is_ipv4(),
        Some("inet6") => address.is_ipv6(),
        _ => true,
    };
    let found =
        tokio::time::timeout(limit, tokio::net::lookup_host((host, port))).await.map_err(|_| timed_out())?;
    let mut failure = Error::failed("the name has no address of the chosen family");
    for address in
        found.map_err(|error| os_error(error).context("Could not resolve hostname"))?.filter(is_wanted)
    {
        match tokio::time::timeout(limit, TcpStream::connect(address)).await {
            Ok(Ok(stream)) => return Ok(Box::new(Socket::new(stream).map_err(os_error)?)),
            Ok(Err(error)) => failure = os_error(error),
            Err(_) => failure = timed_out(),
        }
    }
    Err(failure.with_hint("check the host's address and port, and that sshd is running"))
}

/// Splits `user@host:port`. `None` for the forms that are left to `ssh`.
fn split_jump(jump: &str) -> Option<(Option<&str>, &str, Option<&str>)> {
    let (user, rest) = jump.rsplit_once('@').map_or((None, jump), |(user, rest)| (Some(user), rest));
    let (host, port) = match rest.strip_prefix('[') {
        Some(bracketed) => bracketed.split_once(']').map(|(host, tail)| (host, tail.strip_prefix(':')))?,
        None => rest.split_once(':').map_or((rest, None), |(host, port)| (host, Some(port))),
    };
    (!host.is_empty() && !jump.contains(['%', '/', ' '])).then_some((user, host, port))
}

/// Each host takes a descriptor, and the usual limit is 1,024 or 256.
fn raise_file_limit() {
    static RAISED: Once = Once::new();
    RAISED.call_once(|| {
        let Rlimit { current, maximum } = getrlimit(Resource::Nofile);
        // macOS refuses anything above 10,240.
        for wanted in [10_240, 65_536].map(|wanted| maximum.map_or(wanted, |maximum| maximum.min(wanted))) {
            if current.is_some_and(|current| current < wanted) {
                let _ = setrlimit(Resource::Nofile, Rlimit { current: Some(wanted), maximum });
            }
        }
    });
}
