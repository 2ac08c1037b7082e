//! Connections that break or stall, and hosts that misbehave.

use std::time::Duration;

use futures_util::future::try_join_all;
use rplay::error::ErrorKind;
use rplay::target::{Address, Command, Content, Links, SshAddress, Target, WriteOptions};
use tokio::net::TcpListener;

use super::{address, assert_says, eventually, refusal, sh, ssh, target, target_as};
use crate::lab::hosts::Host;
use crate::lab::wire::{Flow, Wire};

fn target_behind(wire: &Wire, host: &Host, options: &[&str]) -> Target {
    let alias = format!("HostKeyAlias=[127.0.0.1]:{}", host.port());
    target(SshAddress { port: Some(wire.port()), ..ssh(host, &[&[alias.as_str()], options].concat()) })
}

fn both_kinds() -> [Host; 2] {
    [Host::start("python"), Host::builder("plain").without_python().start()]
}

#[tokio::test]
async fn a_batch_is_sent_without_waiting_for_any_answer() {
    for host in both_kinds() {
        let wire = Wire::to(&host);
        let target = target_behind(&wire, &host, &[]);
        target.ping().await.unwrap();
        wire.set(Flow::OneWay);
        let (paths, options) =
            ((0..50).map(|index| format!("/srv/{index}")).collect::<Vec<_>>(), WriteOptions::default());
        let batch = try_join_all(paths.iter().map(|path| target.write(path, "content", &options)));
        let release = async {
            eventually("the last file is written", async || host.path("/srv/49").exists()).await;
            wire.set(Flow::Open);
        };
        tokio::join!(batch, release).0.unwrap();
    }
}

#[tokio::test]
async fn a_command_that_loses_its_connection_is_stopped_and_not_repeated() {
    for host in both_kinds() {
        let wire = Wire::to(&host);
        let target = target_behind(&wire, &host, &[]);
        let cut = async {
            eventually("the command has started", async || host.path("/runs").exists()).await;
            wire.set(Flow::Cut);
        };
        let error =
            tokio::join!(target.run(Command::script("echo run >>/runs; sleep 601; :")), cut).0.unwrap_err();
        assert_eq!(error.kind(), ErrorKind::Unreachable);
        assert_says(&error, "the outcome of the attempt to run /bin/sh is unknown");
        eventually("nothing is left", async || {
            host.run("pgrep -f 'sleep 60[1]|pytho[n]|sh -[s]'").code == Some(1)
        })
        .await;

        wire.set(Flow::Open);
        assert_eq!(sh(&target, "cat /runs").await, "run");
    }
}

#[tokio::test]
async fn a_detached_command_outlasts_its_connection() {
    let host = Host::start("detached");
    let wire = Wire::to(&host);
    let target = target_behind(&wire, &host, &[]);
    let cut = async {
        eventually("the job is awaited", async || host.run("pgrep -f 'sh statu[s] 10 /tmp'").code == Some(0))
            .await;
        wire.set(Flow::Cut);
        eventually("the agent has gone", async || host.run("pgrep python").code == Some(1)).await;
        host.write("/go", "");
        wire.set(Flow::Open);
    };
    let command = Command::script("until [ -e /go ]; do sleep 0.1; done; echo finished");
    assert_eq!(tokio::join!(target.run_detached(command), cut).0.unwrap().stdout, b"finished\n");
}

#[tokio::test]
async fn an_upload_that_fails_leaves_the_old_file() {
    let source = tempfile::NamedTempFile::new().unwrap();
    std::fs::write(&source, "touch /ran-as-a-command\n".repeat(100_000)).unwrap();
    for host in both_kinds() {
        host.run("mount -t tmpfs -o size=1m tmpfs /mnt; echo old | tee /mnt/file >/srv/file").succeeds();
        let wire = Wire::to(&host);
        let target = target_behind(&wire, &host, &[]);
        let upload = async |path| {
            target.write(path, Content::LocalFile(source.path().into()), &WriteOptions::default()).await
        };
        assert_eq!(upload("/mnt/file").await.unwrap_err().os_kind(), Some(std::io::ErrorKind::StorageFull));
        wire.cut_after(1_000_000);
        assert_eq!(upload("/srv/file").await.unwrap_err().kind(), ErrorKind::Unreachable);
        eventually("the staged files are gone", async || {
            host.run("ls -A /srv; ls -A /mnt").stdout == "file\nfile\n"
        })
        .await;
        assert_eq!(sh(&target, "cat /srv/file /mnt/file; ! ls /ran-as*").await, "old\nold");
    }
}

#[tokio::test]
async fn keepalives_notice_a_dead_peer_and_spare_a_slow_command() {
    let host = Host::start("stalling");
    let wire = Wire::to(&host);
    let target = target_behind(&wire, &host, &["ServerAliveInterval=1", "ServerAliveCountMax=4"]);
    sh(&target, "sleep 6").await;
    wire.set(Flow::Stalled);
    assert_says(&target.run(Command::new("true")).await.unwrap_err(), "stopped answering keepalives");
}

#[tokio::test]
async fn a_connection_lost_between_tasks_is_reopened() {
    let host = Host::start("restarting");
    let target = target(ssh(&host, &[]));
    sh(&target, ": >/kept").await;
    // This blocks the runtime, so rplay has had no chance to notice.
    host.power_cycle();
    assert!(target.stat("/kept", Links::Keep).await.unwrap().is_some());
    let killed = target.run(Command::script("kill -KILL $PPID")).await.unwrap_err();
    assert_says(&killed, "is unknown");
    assert_eq!(sh(&target, "echo again").await, "again");
}

#[tokio::test]
async fn garbled_and_endless_replies_are_errors() {
    let host = Host::start("garbling");
    for (behaviour, reason) in [
        ("echo 'rplay python'; yes", "garbled"),
        (r"printf 'rplay python\nr\377\377\377\377'; sleep 600", "garbled"),
        (r"printf 'rplay python\nr\0\0\0\2{}'; sleep 600", "garbled"),
        (r#"printf 'rplay python\nr\0\0\0\6"done"'; sleep 600"#, "garbled"),
        (r"printf 'rplay python\nr\0\0\0\11'", "ended"),
        ("yes", "do not stop printing"),
    ] {
        host.write("/fake", format!("#!/bin/sh\n{behaviour}\n")).run("chmod +x /fake").succeeds();
        let address = Address { python: Some("/fake".into()), ..address(ssh(&host, &[])) };
        assert_says(&refusal(&target_as(address, None)).await, reason);
    }
    for target in [target(ssh(&host, &[])), target_as(Address::local(), None)] {
        let error = target.run(Command::from_argv(["cat", "/dev/zero"])).await.unwrap_err();
        assert_says(&error, "more than 256 MiB");
        assert_eq!((error.kind(), sh(&target, "echo fine").await.as_str()), (ErrorKind::Failed, "fine"));
    }
}

#[tokio::test]
async fn a_server_that_never_speaks_is_given_up() {
    let silent = TcpListener::bind("127.0.0.1:0").await.unwrap();
    let address = SshAddress {
        port: Some(silent.local_addr().unwrap().port()),
        arguments: vec!["-F".into(), "/dev/null".into()],
        timeout: Duration::from_secs(1),
        ..SshAddress::new("127.0.0.1")
    };
    assert_says(&refusal(&target(address)).await, "no SSH server answered within 1 seconds");
}
