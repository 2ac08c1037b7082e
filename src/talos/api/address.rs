//! Where a node's API listens.

use std::fmt;
use std::net::{IpAddr, SocketAddr};

use rustls::pki_types::ServerName;

use crate::error::{Error, Result};

pub(super) const DEFAULT_PORT: u16 = 50000;

#[derive(Clone, Debug, PartialEq, Eq)]
pub struct Address {
    host: String,
    port: u16,
    pub(super) server_name: ServerName<'static>,
}

impl Address {
    /// Reads a name or an IP address, with or without a port.
    pub fn parse(text: &str) -> Result<Self> {
        let refuse = || {
            Error::failed(format!("'{text}' is not the address of a Talos node"))
                .with_hint("write a host name or an IP address, with :PORT if it is not 50000")
        };
        let bare = text.trim().trim_start_matches("https://");
        let (host, port) = if let Ok(socket) = bare.parse::<SocketAddr>() {
            (socket.ip().to_string(), socket.port())
        } else if let Ok(ip) = bare.trim_matches(['[', ']']).parse::<IpAddr>() {
            (ip.to_string(), DEFAULT_PORT)
        } else if let Some((name, port)) = bare.split_once(':') {
            (name.to_ascii_lowercase(), port.parse().map_err(|_| refuse())?)
        } else {
            (bare.to_ascii_lowercase(), DEFAULT_PORT)
        };
        let server_name = ServerName::try_from(host.clone()).map_err(|_| refuse())?;
        Ok(Self { host, port, server_name })
    }

    pub fn host(&self) -> &str {
        &self.host
    }

    pub fn port(&self) -> u16 {
        self.port
    }

    /// `host:port` for another service of the same machine.
    pub fn authority(&self, port: u16) -> String {
        if self.host.contains(':') {
            format!("[{}]:{port}", self.host)
        } else {
            format!("{}:{port}", self.host)
        }
    }
}

impl fmt::Display for Address {
    fn fmt(&self, formatter: &mut fmt::Formatter<'_>) -> fmt::Result {
        match self.port {
            DEFAULT_PORT => formatter.write_str(&self.host),
            port => formatter.write_str(&self.authority(port)),
        }
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn reads_the_forms_of_a_talosconfig() {
        for (text, shown) in [
            ("192.0.2.1", "192.0.2.1"),
            ("192.0.2.1:50000", "192.0.2.1"),
            ("https://Node.example:50001", "node.example:50001"),
            ("2001:db8:0::1", "2001:db8::1"),
            ("[2001:db8::1]:7", "[2001:db8::1]:7"),
        ] {
            assert_eq!(Address::parse(text).unwrap().to_string(), shown);
        }
    }

    #[test]
    fn refuses_what_is_no_address() {
        for text in ["", "192.0.2.1/24", "192.0.2.300", "a b", "node:port", "node:70000", "a,b"] {
            assert!(Address::parse(text).is_err(), "{text}");
        }
    }
}
