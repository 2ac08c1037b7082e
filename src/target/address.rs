//! Where a host is, and who to be on it.

use std::fmt;
use std::path::PathBuf;
use std::time::Duration;

use serde::{Deserialize, Serialize};

use crate::error::{Error, Result};

/// Addresses that differ at most in their Python share their connections.
#[derive(Clone, Debug, PartialEq, Eq, Hash)]
pub struct Address {
    /// The host's name in the inventory.
    pub name: String,
    pub transport: Transport,
    /// The Python to use. Without one, rplay looks for it and falls back on `sh`.
    pub python: Option<String>,
}

#[derive(Clone, Debug, PartialEq, Eq, Hash)]
pub enum Transport {
    /// Commands and relative paths start in `folder`, or else in rplay's own.
    Local {
        folder: Option<PathBuf>,
    },
    Ssh(Box<SshAddress>),
}

/// What is not set here comes from the user's ssh configuration.
#[derive(Clone, Debug, PartialEq, Eq, Hash)]
pub struct SshAddress {
    pub host: String,
    pub port: Option<u16>,
    pub user: Option<String>,
    pub key_file: Option<PathBuf>,
    pub password: Option<Password>,
    /// Options as the `ssh` program takes them, already split into words.
    pub arguments: Vec<String>,
    /// An `ssh` program that the user chose.
    pub program: Option<String>,
    pub host_key_checking: bool,
    /// Bounds each step of connecting.
    pub timeout: Duration,
}

impl Address {
    pub fn local() -> Self {
        Self { name: "localhost".to_owned(), transport: Transport::Local { folder: None }, python: None }
    }

    pub fn is_local(&self) -> bool {
        matches!(self.transport, Transport::Local { .. })
    }
}

impl SshAddress {
    pub fn new(host: impl Into<String>) -> Self {
        Self {
            host: host.into(),
            port: None,
            user: None,
            key_file: None,
            password: None,
            arguments: Vec::new(),
            program: None,
            host_key_checking: true,
            timeout: Duration::from_secs(10),
        }
    }
}

#[derive(Clone, Debug, PartialEq, Eq, Hash)]
pub struct Become {
    pub method: BecomeMethod,
    pub user: String,
    pub password: Option<Password>,
    /// Replaces the method's usual flags; already split into words.
    pub flags: Option<Vec<String>>,
    pub exe: Option<String>,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash, Serialize, Deserialize)]
pub enum BecomeMethod {
    Sudo,
    Su,
    Doas,
}

impl BecomeMethod {
    /// Accepts Ansible's short and qualified names.
    pub fn parse(name: &str) -> Result<Self> {
        let short = ["ansible.builtin.", "ansible.legacy.", "community.general."]
            .iter()
            .find_map(|collection| name.strip_prefix(collection))
            .unwrap_or(name);
        [Self::Sudo, Self::Su, Self::Doas].into_iter().find(|method| method.name() == short).ok_or_else(
            || {
                Error::failed(format!("the become method '{name}' is not supported"))
                    .with_hint("use sudo, su or doas")
            },
        )
    }

    pub fn name(self) -> &'static str {
        match self {
            Self::Sudo => "sudo",
            Self::Su => "su",
            Self::Doas => "doas",
        }
    }
}

/// Text that stays out of debug output.
#[derive(Clone, PartialEq, Eq, Hash)]
pub struct Password(pub String);

impl fmt::Debug for Password {
    fn fmt(&self, formatter: &mut fmt::Formatter<'_>) -> fmt::Result {
        formatter.write_str("Password(..)")
    }
}
