//! Proving who we are.

use std::fs;
use std::os::unix::fs::PermissionsExt;
use std::path::Path;
use std::process::{Child, Command, Stdio};

use rplay::error::ErrorKind;
use rplay::target::{Password, SshAddress};

use super::{assert_says, eventually, refusal, sh, target};
use crate::lab::hosts::{Host, generate_key};
use crate::support::run;

const USER: &str = "useradd -m user; echo user:s3cret | chpasswd -c SHA256";

/// Knows the host's key, and has no identity but those in `options`.
fn bare(host: &Host, options: &[&str]) -> SshAddress {
    let known = format!("UserKnownHostsFile={}", host.known_hosts().display());
    let options =
        [options, &[&known, "IdentityAgent=none", "IdentityFile=/nonexistent/.ssh/id_rsa"]].concat();
    let mut address = super::ssh(host, &options);
    *address.arguments.last_mut().unwrap() = "/dev/null".into();
    address
}

fn with_key(host: &Host, key: &Path) -> SshAddress {
    SshAddress { key_file: Some(key.to_owned()), ..bare(host, &[]) }
}

fn with_password(address: SshAddress, password: &str) -> SshAddress {
    SshAddress { user: Some("user".into()), password: Some(Password(password.into())), ..address }
}

struct Agent(Child);

impl Agent {
    async fn start(socket: &Path, keys: &[&Path]) -> Self {
        let agent =
            Self(Command::new("ssh-agent").arg("-Da").arg(socket).stdout(Stdio::null()).spawn().unwrap());
        let add =
            async || run(Command::new("ssh-add").args(keys).env("SSH_AUTH_SOCK", socket)).code == Some(0);
        eventually("the agent has the keys", add).await;
        agent
    }
}

impl Drop for Agent {
    fn drop(&mut self) {
        let _ = self.0.kill().and_then(|()| self.0.wait());
    }
}

#[tokio::test]
async fn every_type_of_key_logs_in_from_a_file_or_an_agent() {
    let (host, folder) = (Host::start("keys"), tempfile::tempdir().unwrap());
    for kind in ["ed25519", "ecdsa", "rsa"] {
        let (key, socket) = (folder.path().join(kind), folder.path().join(format!("{kind}.socket")));
        host.write("/root/.ssh/authorized_keys", generate_key(&key, kind, ""));
        assert_eq!(sh(&target(with_key(&host, &key)), "id -un").await, "root");

        let _agent = Agent::start(&socket, &[&key]).await;
        let agent = format!("IdentityAgent={}", socket.display());
        target(bare(&host, &[&agent])).ping().await.unwrap();
        assert_says(
            &refusal(&target(bare(&host, &[&agent, "IdentitiesOnly=yes"]))).await,
            "Permission denied",
        );
        let public = format!("IdentityFile={}.pub", key.display());
        target(bare(&host, &[&agent, "IdentitiesOnly=yes", &public])).ping().await.unwrap();
    }
}

#[tokio::test]
async fn a_key_that_fails_is_explained() {
    let (host, folder) = (Host::start("refusing"), tempfile::tempdir().unwrap());
    let [stranger, exposed, locked] = ["stranger", "exposed", "locked"].map(|name| folder.path().join(name));
    generate_key(&stranger, "ed25519", "");
    fs::copy(host.key(), &exposed).unwrap();
    fs::set_permissions(&exposed, fs::Permissions::from_mode(0o644)).unwrap();
    host.write("/root/.ssh/authorized_keys", generate_key(&locked, "ed25519", "passphrase"));
    for (key, reason) in [
        (stranger, "Permission denied (publickey)"),
        (exposed, "others may read it"),
        (locked, "needs a passphrase"),
        (folder.path().join("missing"), "missing: No such file"),
    ] {
        let error =
            refusal(&target(SshAddress { key_file: Some(key), ..bare(&host, &["BatchMode=yes"]) })).await;
        assert_says(&error, reason);
        assert_eq!(error.kind(), ErrorKind::Unreachable);
    }
}

#[tokio::test]
async fn a_certificate_logs_in_from_a_file_or_an_agent() {
    let folder = tempfile::tempdir().unwrap();
    let authority = folder.path().join("authority");
    let host = Host::builder("certified")
        .file("/etc/lab/authority", generate_key(&authority, "ed25519", ""), 0o644)
        .sshd_config("TrustedUserCAKeys /etc/lab/authority")
        .start();
    for kind in ["ed25519", "rsa"] {
        let (key, socket) = (folder.path().join(kind), folder.path().join(format!("{kind}.socket")));
        generate_key(&key, kind, "");
        assert_says(&refusal(&target(with_key(&host, &key))).await, "Permission denied");
        run(Command::new("ssh-keygen").arg("-s").arg(&authority).args(["-I", "lab", "-n", "root"]).arg(&key))
            .succeeds();
        target(with_key(&host, &key)).ping().await.unwrap();
        let _agent = Agent::start(&socket, &[&key]).await;
        target(bare(&host, &[&format!("IdentityAgent={}", socket.display())])).ping().await.unwrap();
    }
}

#[tokio::test]
async fn a_password_logs_in_by_either_method_and_through_the_ssh_program() {
    let checks = ["PasswordAuthentication yes", "KbdInteractiveAuthentication yes"].map(async |method| {
        let host = Host::builder("password").sshd_config(method).setup(USER).start();
        for options in [&[][..], &["ForwardAgent=yes"]] {
            assert_eq!(sh(&target(with_password(bare(&host, options), "s3cret")), "id -un").await, "user");
            let error = refusal(&target(with_password(bare(&host, options), "not-it"))).await;
            assert_says(&error, "Permission denied");
            assert!(!format!("{error:?}").contains("not-it"));
        }
        let without = refusal(&target(bare(&host, &["User=user"]))).await;
        assert!(without.hint().unwrap().contains("--ask-pass"));
    });
    futures_util::future::join_all(checks).await;
}

#[tokio::test]
async fn a_server_may_want_both_a_key_and_a_password() {
    let config = "PasswordAuthentication yes\nAuthenticationMethods publickey,password";
    let host = Host::builder("twice").sshd_config(config).setup(USER).start();
    target(with_password(with_key(&host, &host.key()), "s3cret")).ping().await.unwrap();
    assert_says(
        &refusal(&target(with_password(bare(&host, &[]), "s3cret"))).await,
        "Permission denied (publickey)",
    );
}
