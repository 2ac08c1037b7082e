//! Sessions through the `ssh` program, for what rplay's own SSH cannot do.

use std::os::unix::fs::PermissionsExt;
use std::path::Path;
use std::process::Stdio;
use std::time::Duration;

use tempfile::TempDir;
use tokio::process::Command;

use super::dialer::Plan;
use crate::error::{Context, Error, ErrorKind, Result};
use crate::target::session::Session;
use crate::target::{Password, SshAddress};

/// Gives ssh the password and declines its other questions. The password stays in the environment.
const ASKPASS: &str = r#"#!/bin/sh
case $1 in
  *yes/no*) echo no ;;
  *[Pp]assword*) printf '%s\n' "$RPLAY_SSH_PASSWORD" ;;
  *) exit 1 ;;
esac
"#;
const CONTROL_LIMIT: Duration = Duration::from_secs(5);

pub struct SystemSsh {
    program: String,
    host: String,
    arguments: Vec<String>,
    password: Option<Password>,
    /// What made the program necessary.
    reason: String,
    /// Holds the socket through which sessions share one login, and the password helper. It is no
    /// `TempFolder`: it holds no secret, and a duty for each host would slow every other duty.
    folder: TempDir,
    owns_master: bool,
}

/// The host, and the address as arguments for `ssh`. As in Ansible, the inventory's settings come
/// first, and so win.
pub fn destination(address: &SshAddress) -> Result<(&str, Vec<String>)> {
    let split = address.host.rsplit_once('@');
    let (user, host) = split.map_or((None, address.host.as_str()), |(user, host)| (Some(user), host));
    if host.is_empty()
        || host.starts_with('-')
        || host.contains(|c: char| c.is_whitespace() || "'`\"$\\;&<>|(){}".contains(c))
    {
        return Err(Error::failed(format!("'{host}' is not a host name")));
    }
    let flags = [
        ("-o", (!address.host_key_checking).then(|| "StrictHostKeyChecking=no".to_owned())),
        ("-p", address.port.map(|port| port.to_string())),
        ("-l", address.user.as_deref().or(user).map(str::to_owned)),
        ("-i", address.key_file.as_ref().map(|file| file.to_string_lossy().into_owned())),
    ];
    let given = flags.into_iter().filter_map(|(flag, value)| Some([flag.to_owned(), value?])).flatten();
    Ok((host, given.chain(address.arguments.iter().cloned()).collect()))
}

/// Whether the user's own `ssh` already shares a connection to the host.
pub async fn has_open_master(host: &str, arguments: &[String], socket: Option<&Path>) -> bool {
    let is_literal = |socket: &&Path| !socket.to_string_lossy().contains(['%', '~', '$']);
    socket.filter(is_literal).is_none_or(Path::exists) && control("ssh", "check", host, arguments).await
}

async fn control(program: &str, action: &str, host: &str, arguments: &[String]) -> bool {
    let mut ssh = Command::new(program);
    ssh.args(["-O", action]).args(arguments).args(["--", host]).kill_on_drop(true);
    let status = ssh.stdin(Stdio::null()).stdout(Stdio::null()).stderr(Stdio::null()).status();
    matches!(tokio::time::timeout(CONTROL_LIMIT, status).await, Ok(Ok(status)) if status.success())
}

impl SystemSsh {
    pub fn new(address: &SshAddress, plan: &Plan, reason: String) -> Result<Self> {
        // A socket's path must be short, which TMPDIR often is not.
        let mut builder = tempfile::Builder::new();
        let private = builder.prefix("rplay-").permissions(PermissionsExt::from_mode(0o700));
        let folder = private
            .tempdir_in("/tmp")
            .or_else(|_| private.tempdir())
            .context("cannot create a temporary folder")?;
        let (host, mut arguments) = destination(address)?;
        let mut options = vec![
            format!("ConnectTimeout={}", address.timeout.as_secs().max(1)),
            "ServerAliveInterval=15".to_owned(),
        ];
        if !plan.has_control_path {
            let socket = format!("ControlPath={}/socket", folder.path().display());
            options.extend(["ControlMaster=auto".to_owned(), "ControlPersist=10".to_owned(), socket]);
        }
        if address.password.is_some() {
            crate::files::write_atomically(&folder.path().join("askpass"), ASKPASS.as_bytes(), 0o700)?;
            options.push("NumberOfPasswordPrompts=1".to_owned());
        } else {
            options.extend([
                "PasswordAuthentication=no".to_owned(),
                "KbdInteractiveAuthentication=no".to_owned(),
            ]);
        }
        arguments.extend(options.into_iter().flat_map(|option| ["-o".to_owned(), option]));
        Ok(Self {
            program: address.program.clone().unwrap_or_else(|| "ssh".to_owned()),
            host: host.to_owned(),
            arguments,
            password: address.password.clone(),
            reason,
            folder,
            owns_master: !plan.has_control_path,
        })
    }

    pub fn open(&self, line: &str, terminal: bool) -> Result<Session> {
        let mut ssh = Command::new(&self.program);
        ssh.args(["-o", "RemoteCommand=none"]).args(&self.arguments);
        ssh.args(["-e", "none", if terminal { "-tt" } else { "-T" }, "--", &self.host, line]);
        if let Some(password) = &self.password {
            ssh.env("SSH_ASKPASS", self.folder.path().join("askpass"));
            ssh.env("SSH_ASKPASS_REQUIRE", "force").env("RPLAY_SSH_PASSWORD", &password.0);
        }
        Session::spawn(&mut ssh, true).map_err(|error| {
            error.context(format!("{} needs the ssh program", self.reason)).with_kind(ErrorKind::Unreachable)
        })
    }

    pub async fn disconnect(&self) {
        if self.owns_master && self.folder.path().join("socket").exists() {
            control(&self.program, "exit", &self.host, &self.arguments).await;
        }
    }
}
