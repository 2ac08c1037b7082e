//! The user's ssh configuration, jump hosts, and hosts with unusual logins.

use std::fs;
use std::sync::Arc;

use futures_util::future::join_all;
use rplay::target::{Address, Command, Connections, SshAddress, Target, WriteOptions};

use super::{address, assert_says, refusal, sh, ssh, target, target_as};
use crate::lab::hosts::Host;

/// A `Host` block that names `host` by its alias.
fn block(host: &Host) -> String {
    let shared = fs::read_to_string(host.ssh_config()).unwrap().replace("Host *\n", "");
    format!("Host {}\n  HostName 127.0.0.1\n  Port = {}\n{shared}", host.name(), host.port())
}

/// The configuration is kept in the host's own folder.
fn by_alias(host: &Host, config: &str, arguments: &[&str]) -> Target {
    let file = host.ssh_config().with_extension("custom");
    fs::write(&file, config).unwrap();
    let arguments =
        [&["-F", file.to_str().unwrap()], arguments].concat().into_iter().map(Into::into).collect();
    target(SshAddress { arguments, timeout: ssh(host, &[]).timeout, ..SshAddress::new(host.name()) })
}

/// Which program last connected, by the log of a host that has `LogLevel DEBUG1`.
fn last_client(host: &Host) -> &'static str {
    let log = host.read("/var/log/sshd.log");
    if log.rsplit("remote software version ").next().unwrap().starts_with("OpenSSH") {
        "ssh"
    } else {
        "rplay"
    }
}

#[tokio::test]
async fn every_option_is_carried_out_by_rplay_or_by_ssh() {
    let host = Host::builder("web").sshd_config("LogLevel DEBUG1\nAcceptEnv LAB_*\nRekeyLimit 100K").start();
    let (plain, included) = (block(&host), host.ssh_config().with_extension("included"));
    fs::write(&included, format!("{plain}SetEnv LAB_MARK=set\n")).unwrap();
    let proxy = format!("ProxyCommand ssh -F {} -p %p -W %h:%p %h", host.ssh_config().display());
    for (config, arguments, client) in [
        (
            format!(
                "Host other !web\n Port 1\n ForwardX11 yes\nHost *\nInclude {}.incl*",
                host.ssh_config().display()
            ),
            &[][..],
            "rplay",
        ),
        (
            format!(
                "{plain}Match originalhost web\n SetEnv LAB_MARK=set LAB_OTHER=\"a b\"\n ForwardAgent no"
            ),
            &[],
            "rplay",
        ),
        (
            plain.clone(),
            &["-C", "-oSetEnv=LAB_MARK=set", "-o", "ControlMaster=auto", "-o", "Ciphers aes128-ctr"],
            "rplay",
        ),
        (plain.clone(), &["-4", "-q", "-o", "SetEnv LAB_MARK=set"], "rplay"),
        (format!("{plain}SetEnv LAB_MARK=set\n{proxy}"), &[], "ssh"),
        (format!("{plain}SetEnv LAB_MARK=set\nBindAddress 127.0.0.1"), &[], "ssh"),
        (
            format!("{plain}SetEnv LAB_MARK=set\nCiphers aes128-ctr\nMACs umac-128-etm@openssh.com"),
            &[],
            "ssh",
        ),
    ] {
        let target = by_alias(&host, &config, arguments);
        assert_eq!(sh(&target, "echo $LAB_MARK").await, "set", "{config}");
        assert_eq!(last_client(&host), client, "{config} {arguments:?}");
        // This is enough for the server to ask for new keys.
        let echoed = target.run(Command::new("cat").stdin(vec![b'x'; 300_000])).await.unwrap();
        assert_eq!(echoed.stdout.len(), 300_000);
        assert_eq!(target.raw("exit 3").await.unwrap().rc, 3);
        target.reset().await;
    }
    assert_says(&refusal(&by_alias(&host, &plain, &["-o", "NoSuchOption=1"])).await, "nosuchoption");
    assert_says(&refusal(&target(SshAddress::new("-oProxyCommand=true"))).await, "not a host name");
}

#[tokio::test]
async fn jump_hosts_carry_the_connection() {
    let hosts =
        ["first", "second", "inner"].map(|name| Host::builder(name).sshd_config("LogLevel DEBUG1").start());
    let [first, second, inner] = &hosts;
    let config: String = hosts.iter().map(block).collect();
    let forwards = |from: &Host, to: &Host| {
        from.read("/var/log/sshd.log").matches(&format!("target 127.0.0.1 port {}", to.port())).count()
    };

    let jumps = format!("first,root@second:{}", second.port());
    assert_eq!(sh(&by_alias(inner, &config, &["-J", &jumps]), "hostname").await, "inner");
    let chained = format!("Host inner\n ProxyJump second\nHost second\n ProxyJump first\n{config}");
    assert_eq!(sh(&by_alias(inner, &chained, &[]), "hostname").await, "inner");
    assert_eq!((forwards(first, second), forwards(second, inner), last_client(inner)), (2, 2, "rplay"));

    assert_says(&refusal(&by_alias(inner, &format!("ProxyJump first\n{config}"), &[])).await, "circle");
    fs::write(first.known_hosts(), "").unwrap();
    assert_says(
        &refusal(&by_alias(inner, &chained, &[])).await,
        &format!("port {}: the host is not in", first.port()),
    );
}

#[tokio::test]
async fn unusual_logins_work() {
    let host = Host::builder("unusual")
        .file("/etc/banner", "Authorised use only\n", 0o644)
        .file("/etc/csh.cshrc", "echo 'tcsh says hello'\n", 0o644)
        .file("/etc/ssh/sshrc", "head -c 20000 /dev/urandom; printf 'Password: ' >&2\n", 0o644)
        .file("/usr/local/bin/broken", "#!/bin/sh\necho no such Python >&2; exit 1\n", 0o755)
        .sshd_config("Banner /etc/banner")
        .setup("useradd -s /usr/bin/tcsh -d /usr/share csh; useradd -s /usr/sbin/nologin -m barred")
        .setup("echo 'csh ALL=(ALL) NOPASSWD: ALL' >/etc/sudoers.d/csh; chmod 755 /tmp /var/tmp")
        .start();
    for python in [None, Some("/usr/bin/env python3"), Some("/no/such/python"), Some("/usr/local/bin/broken")]
    {
        let address = Address { python: python.map(Into::into), ..address(ssh(&host, &["User=csh"])) };
        // Neither the home nor /tmp may be written.
        assert_eq!(sh(&target_as(address.clone(), None), "echo \"$(id -un)!\"").await, "csh!");
        let root = rplay::target::Become::new(rplay::target::BecomeMethod::Sudo, "root");
        assert_eq!(sh(&target_as(address, Some(root)), "id -un").await, "root");
    }
    assert_says(&refusal(&target(ssh(&host, &["User=barred"]))).await, "account is currently not available");
}

#[tokio::test]
async fn tasks_share_one_agent_unless_they_overlap() {
    let host = Host::builder("busy").sshd_config("MaxSessions 3").start();
    let connections = Arc::new(Connections::default());
    let task = || connections.target(address(ssh(&host, &[])), None, Vec::new());
    assert_eq!(sh(&task(), "echo $PPID").await, sh(&task(), "echo $PPID").await);
    assert_eq!(host.read("/var/log/sshd.log").matches("Accepted publickey").count(), 1);

    // None of these ends until all have started.
    let meeting = "mkdir -p /met; : >/met/$$; until [ $(ls /met | wc -l) = 7 ]; do sleep 0.1; done";
    join_all((0..7).map(async |_| sh(&task(), meeting).await)).await;
}

#[tokio::test]
async fn a_file_that_cannot_be_replaced_needs_unsafe_writes() {
    for host in [Host::builder("python"), Host::builder("plain").without_python()] {
        let host = host.start();
        host.run("echo old >/source; : >/srv/bound; mount --bind /source /srv/bound").succeeds();
        let target = target(ssh(&host, &[]));
        assert_says(&target.write("/srv/bound", "new", &WriteOptions::default()).await.unwrap_err(), "busy");
        assert_eq!(host.read("/source"), "old\n");
        target
            .write("/srv/bound", "new", &WriteOptions { unsafe_writes: true, ..WriteOptions::default() })
            .await
            .unwrap();
        assert_eq!(host.run("cat /source; ls -A /srv").stdout, "newbound\n");
    }
}

#[tokio::test]
async fn many_hosts_may_share_a_server_that_limits_logins() {
    let host = Host::builder("shared").without_python().sshd_config("MaxStartups 10").start();
    let connections = Arc::new(Connections::default());
    let named = |index| Address { name: format!("host{index}"), ..address(ssh(&host, &[])) };
    let logins =
        (0..30).map(async |index| connections.target(named(index), None, Vec::new()).raw("true").await);
    assert!(join_all(logins).await.into_iter().all(|output| output.unwrap().succeeded()));
    assert_eq!(host.read("/var/log/sshd.log").matches("Accepted publickey").count(), 30);
}
