//! Checking who the server is.

use std::fs;
use std::process::Command;

use rplay::error::ErrorKind;
use rplay::target::{Password, SshAddress};

use super::{assert_says, refusal, ssh, target};
use crate::lab::hosts::{Host, generate_key};
use crate::support::run;

/// Real `ssh` must come to the same verdict.
async fn assert_verdict(host: &Host, known_hosts: &str, problem: Option<&str>) {
    fs::write(host.known_hosts(), known_hosts).unwrap();
    let address = ssh(host, &["UpdateHostKeys=no"]);
    let mut reference = Command::new("ssh");
    reference.args(&address.arguments).args(["-n", "-p", &host.port().to_string(), "127.0.0.1", "true"]);
    run(&mut reference).exits(if problem.is_some() { 255 } else { 0 });
    match (target(address).ping().await, problem) {
        (Err(error), Some(problem)) => {
            assert_says(&error, problem);
            assert_eq!(error.kind(), ErrorKind::Unreachable);
        }
        (outcome, problem) => assert!(outcome.is_ok() && problem.is_none(), "{outcome:?} with {known_hosts}"),
    }
}

#[tokio::test]
async fn known_hosts_is_read_as_openssh_reads_it() {
    let folder = tempfile::tempdir().unwrap();
    let [other, rsa] = ["ed25519", "rsa"].map(|kind| generate_key(&folder.path().join(kind), kind, ""));
    let host = Host::builder("keyed")
        .file("/etc/lab/rsa", fs::read(folder.path().join("rsa")).unwrap(), 0o600)
        .sshd_config("HostKey /etc/lab/rsa")
        .start();
    let (name, key) = (format!("[127.0.0.1]:{}", host.port()), host.read("/etc/lab/host_key.pub"));
    run(Command::new("ssh-keygen").arg("-Hf").arg(host.known_hosts())).succeeds();
    let hashed = fs::read_to_string(host.known_hosts()).unwrap();
    assert!(hashed.starts_with("|1|"));
    for (known_hosts, problem) in [
        (hashed, None),
        (format!("elsewhere,[127.0.?.*]:*\t{key}"), None),
        (format!("127.0.0.1 {key}"), None),
        (format!("{name} {rsa}"), None),
        (format!("{name} {other}{name} {key}"), None),
        (String::new(), Some("not in known_hosts")),
        (format!("[127.0.0.1]:1 {key}"), Some("not in known_hosts")),
        (format!("[*]:*,!{name} {key}"), Some("not in known_hosts")),
        (format!("# comment\n{name} {other}"), Some("known_hosts:2")),
        (format!("{name} {key}@revoked * {key}"), Some("revoked")),
    ] {
        assert_verdict(&host, &known_hosts, problem).await;
    }
}

#[tokio::test]
async fn a_host_certificate_must_be_ours_current_and_for_this_host() {
    let folder = tempfile::tempdir().unwrap();
    let [authority, other, _] =
        ["authority", "other", "key"].map(|name| generate_key(&folder.path().join(name), "ed25519", ""));
    let trusting = format!("@cert-authority * {authority}");
    for (principal, validity, holds) in
        [("127.0.0.1", "-1d:+1d", true), ("elsewhere", "-1d:+1d", false), ("127.0.0.1", "-2d:-1d", false)]
    {
        let arguments = ["-s", "authority", "-h", "-I", "lab", "-n", principal, "-V", validity, "key.pub"];
        run(Command::new("ssh-keygen").args(arguments).current_dir(folder.path())).succeeds();
        let host = Host::builder("certified")
            .file("/etc/lab/key", fs::read(folder.path().join("key")).unwrap(), 0o600)
            .file("/etc/lab/certificate", fs::read(folder.path().join("key-cert.pub")).unwrap(), 0o644)
            .sshd_config("HostKey /etc/lab/key\nHostCertificate /etc/lab/certificate")
            .start();
        assert_verdict(&host, &trusting, (!holds).then_some("not in known_hosts")).await;
        if holds {
            assert_verdict(&host, &format!("@cert-authority * {other}"), Some("not in known_hosts")).await;
            assert_verdict(&host, &format!("{trusting}@revoked * {authority}"), Some("revoked")).await;
        }
    }
}

#[tokio::test]
async fn a_new_key_is_recorded_only_when_that_is_allowed() {
    let host = Host::start("new");
    fs::write(host.known_hosts(), "# no line end").unwrap();
    assert_says(
        &refusal(&target(ssh(&host, &["StrictHostKeyChecking=ask", "BatchMode=yes"]))).await,
        "SHA256:",
    );
    target(ssh(&host, &["StrictHostKeyChecking=accept-new", "HashKnownHosts=yes"])).ping().await.unwrap();
    let recorded = fs::read_to_string(host.known_hosts()).unwrap();
    assert!(!recorded.contains("127.0.0.1"));
    assert_verdict(&host, &recorded, None).await;

    assert_says(&refusal(&target(ssh(&host, &["HostKeyAlias=alias"]))).await, "not in known_hosts");
    target(SshAddress { host_key_checking: false, ..ssh(&host, &["HostKeyAlias=alias"]) })
        .ping()
        .await
        .unwrap();
    assert!(fs::read_to_string(host.known_hosts()).unwrap().contains("\nalias ssh-ed25519 "));
}

#[tokio::test]
async fn no_password_goes_to_a_host_whose_key_has_changed() {
    let config = "PasswordAuthentication yes\nKbdInteractiveAuthentication yes\nLogLevel DEBUG1";
    let host = Host::builder("changed")
        .sshd_config(config)
        .setup("useradd user; echo user:s3cret | chpasswd -c SHA256")
        .start();
    let other = fs::read_to_string(host.key().with_extension("pub")).unwrap();
    fs::write(host.known_hosts(), format!("[127.0.0.1]:{} {other}", host.port())).unwrap();
    for (strictness, reason) in
        [("yes", "has changed"), ("accept-new", "has changed"), ("no", "password was withheld")]
    {
        let address = ssh(
            &host,
            &[&format!("StrictHostKeyChecking={strictness}"), "PubkeyAuthentication=no", "User=user"],
        );
        assert_says(
            &refusal(&target(SshAddress { password: Some(Password("s3cret".into())), ..address })).await,
            reason,
        );
    }
    target(ssh(&host, &["StrictHostKeyChecking=no"])).ping().await.unwrap();
    let log = host.read("/var/log/sshd.log");
    assert!(
        log.contains("method publickey")
            && !log.contains("method password")
            && !log.contains("method keyboard")
    );
}
