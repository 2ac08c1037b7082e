//! Where a host is, and who to be on it.

use std::fmt;
use std::path::PathBuf;
use std::time::Duration;

use serde::{Deserialize, Serialize};

use super::Command;
use crate::error::{Error, Result};

/// Addresses that differ at most in their Python and their workplace share their connections.
#[derive(Clone, Debug, PartialEq, Eq, Hash)]
pub struct Address {
    /// The host's name in the inventory.
    pub name: String,
    pub transport: Transport,
    /// The Python to use. Without one, rplay looks for it and falls back on `sh`.
    pub python: Option<String>,
    pub workplace: Workplace,
}

/// How commands start on a host, and where they keep their files. Folders may hold `~` and `$NAME`.
#[derive(Clone, Debug, Default, PartialEq, Eq, Hash)]
pub struct Workplace {
    /// The shell and its options; empty for `/bin/sh`.
    pub shell: Vec<String>,
    /// Whether `raw` and `script` print to a terminal.
    pub has_terminal: bool,
    pub remote_tmp: Option<String>,
    /// The temporary folders that all users share; empty for the usual ones.
    pub system_tmpdirs: Vec<String>,
    pub async_dir: Option<String>,
}

impl Workplace {
    /// Has the shell run `line`.
    pub fn shell_command(&self, line: impl Into<String>) -> Command {
        let shell =
            if self.shell.is_empty() { Command::new("/bin/sh") } else { Command::from_argv(&self.shell) };
        shell.arg("-c").arg(line)
    }

    /// Whether the shell leaves the environment of what it starts as it is.
    pub(super) fn has_plain_shell(&self) -> bool {
        match self.shell.as_slice() {
            [] => true,
            [shell] => matches!(shell.rsplit('/').next(), Some("sh" | "bash" | "dash")),
            _ => false,
        }
    }
}

#[derive(Clone, Debug, PartialEq, Eq, Hash)]
pub enum Transport {
    /// Commands and relative paths start in `folder`, or else in rplay's own.
    Local {
        folder: Option<PathBuf>,
    },
    Ssh(Box<SshAddress>),
    Container(Box<Container>),
}

/// A place that a program enters, such as `podman exec` or `chroot`.
#[derive(Clone, PartialEq, Eq, Hash)]
pub struct Container {
    /// The connection's short name.
    pub kind: &'static str,
    /// What tells it from the others of its kind.
    pub name: String,
    /// Runs the command that follows it in the container, with its standard streams.
    pub entry: Vec<String>,
    /// For the entry's program, which keeps secrets out of its arguments.
    pub environment: Vec<(String, Password)>,
    /// Who commands run as, if that is known.
    pub user: Option<String>,
    /// The machine that the entry runs on, if not the controller.
    pub host: Option<SshAddress>,
}

impl fmt::Debug for Container {
    fn fmt(&self, formatter: &mut fmt::Formatter<'_>) -> fmt::Result {
        write!(formatter, "{}:{}", self.kind, self.name)
    }
}

impl Transport {
    /// The connection's short name.
    pub fn kind(&self) -> &'static str {
        match self {
            Self::Local { .. } => "local",
            Self::Ssh(_) => "ssh",
            Self::Container(container) => container.kind,
        }
    }

    /// What is reached, under whatever name the inventory has for it. `None` is the controller.
    pub fn machine(&self) -> Option<String> {
        match self {
            Self::Local { .. } => None,
            Self::Ssh(ssh) => Some(ssh.host.clone()),
            Self::Container(container) => Some(format!("{container:?}")),
        }
    }

    /// The SSH connection that carries it, which may end outside a container.
    pub(super) fn carrier(&self) -> Option<&SshAddress> {
        match self {
            Self::Local { .. } => None,
            Self::Ssh(ssh) => Some(ssh),
            Self::Container(container) => container.host.as_ref(),
        }
    }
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
        Self {
            name: "localhost".to_owned(),
            transport: Transport::Local { folder: None },
            python: None,
            workplace: Workplace::default(),
        }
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
    /// The folder in which the method is run.
    pub folder: Option<String>,
    /// Use the method even to become the user who has logged in.
    pub allows_same_user: bool,
}

impl Become {
    pub fn new(method: BecomeMethod, user: impl Into<String>) -> Self {
        Self {
            method,
            user: user.into(),
            password: None,
            flags: None,
            exe: None,
            folder: None,
            allows_same_user: false,
        }
    }

    pub(super) fn is_unprivileged(&self) -> bool {
        !matches!(self.user.as_str(), "root" | "toor" | "#0")
    }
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
