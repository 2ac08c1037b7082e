//! One SSH connection that has logged in, and the channels on it.

use std::io::ErrorKind;
use std::sync::{Arc, OnceLock};
use std::time::Duration;

use russh::client::{self, DisconnectReason, Handle};
use russh::keys::PublicKeyOrCertificate;
use russh::keys::ssh_key::public::KeyData;
use russh::{ChannelOpenFailure, Disconnect};

use super::host_key::{self, Trust};
use super::known_hosts::KnownHosts;
use super::settings::Settings;
use crate::error::{Error, Result};
use crate::target::Stream;
use crate::target::session::{Session, printable};

/// A dead peer must not hold up the end of a run.
const FAREWELL_LIMIT: Duration = Duration::from_secs(1);

pub struct Connection {
    pub(super) handle: Handle<Watcher>,
    pub(super) settings: Arc<Settings>,
    pub(super) findings: Arc<Findings>,
    /// The jump host that carries this connection.
    pub(super) via: Option<Box<Connection>>,
}

/// What the connection's own task has learnt.
#[derive(Default)]
pub struct Findings {
    pub trust: OnceLock<Trust>,
    pub loss: OnceLock<String>,
}

/// Receives russh's callbacks.
pub struct Watcher {
    pub settings: Arc<Settings>,
    pub known: KnownHosts,
    /// A key that the user has just agreed to trust.
    pub confirmed: Option<KeyData>,
    pub findings: Arc<Findings>,
}

impl client::Handler for Watcher {
    type Error = russh::Error;

    async fn check_server_key(&mut self, shown: &PublicKeyOrCertificate) -> Result<bool, russh::Error> {
        let trust = match host_key::assess(&self.settings, &std::mem::take(&mut self.known), shown) {
            Trust::Undecided(key) if self.confirmed.as_ref() == Some(&*key) => Trust::Full,
            trust => trust,
        };
        let accepted = matches!(trust, Trust::Full | Trust::KeysOnly);
        Ok(self.findings.trust.set(trust).is_ok() && accepted)
    }

    async fn disconnected(&mut self, reason: DisconnectReason<russh::Error>) -> Result<(), russh::Error> {
        self.findings.loss.get_or_init(|| match reason {
            DisconnectReason::ReceivedDisconnect(info) => printable(info.message.as_bytes()),
            DisconnectReason::Error(russh::Error::KeepaliveTimeout | russh::Error::InactivityTimeout) => {
                "it stopped answering keepalives".to_owned()
            }
            DisconnectReason::Error(russh::Error::IO(error)) if error.kind() != ErrorKind::UnexpectedEof => {
                error.to_string()
            }
            DisconnectReason::Error(russh::Error::IO(_) | russh::Error::Disconnect) => {
                "it was closed".to_owned()
            }
            DisconnectReason::Error(error) => error.to_string(),
        });
        Ok(())
    }
}

impl Connection {
    pub fn is_closed(&self) -> bool {
        self.handle.is_closed()
    }

    /// The error for a connection that has broken.
    pub fn loss(&self) -> Error {
        let reason = self.findings.loss.get().map_or("it was closed", String::as_str);
        Error::unreachable(format!("lost the connection to {}: {reason}", self.settings.endpoint()))
    }

    /// Starts `line` without waiting to hear that it has started.
    pub async fn open(self: &Arc<Self>, line: &str, terminal: bool, limit: Duration) -> Result<Session> {
        let opening = async {
            let channel = self.handle.channel_open_session().await?;
            for (name, value) in &self.settings.environment {
                channel.set_env(false, name, value).await?;
            }
            if terminal {
                channel.request_pty(true, "dumb", 0, 0, 0, 0, &[]).await?;
            }
            channel.exec(true, line).await?;
            Ok(channel)
        };
        let refused = || Error::unreachable(format!("{} did not open a session", self.settings.endpoint()));
        match tokio::time::timeout(limit, opening).await {
            Ok(Ok(channel)) => Ok(Session::on_channel(channel, self.clone())),
            Ok(Err(russh::Error::ChannelOpenFailure(_))) | Err(_) => Err(refused()),
            Ok(Err(_)) => Err(self.loss()),
        }
    }

    /// Has the server open a TCP connection. `None` if its configuration forbids that.
    pub async fn forward(&self, host: &str, port: u16) -> Result<Option<Stream>> {
        match self.handle.channel_open_direct_tcpip(host, port.into(), "127.0.0.1", 0).await {
            Ok(channel) => Ok(Some(Box::new(channel.into_stream()))),
            // The protocol does not tell a refusal from an unknown name or a missing route.
            Err(russh::Error::ChannelOpenFailure(ChannelOpenFailure::ConnectFailed)) => {
                Err(Error::failed("Connection refused, or no such host")
                    .with_os_kind(ErrorKind::ConnectionRefused))
            }
            Err(russh::Error::ChannelOpenFailure(_)) => Ok(None),
            Err(_) => Err(self.loss()),
        }
    }

    pub async fn disconnect(&self) {
        for hop in std::iter::successors(Some(self), |hop| hop.via.as_deref()) {
            let farewell = hop.handle.disconnect(Disconnect::ByApplication, "done", "en");
            let _ = tokio::time::timeout(FAREWELL_LIMIT, farewell).await;
        }
    }
}
