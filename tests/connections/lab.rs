//! The lab's hosts are what the other tests take them for.

use std::net::TcpStream;
use std::process::Command;

use crate::lab::hosts::Host;
use crate::support::{Run, run};

fn ssh(host: &Host, line: &str) -> Run {
    let port = host.port().to_string();
    run(Command::new("ssh").arg("-nF").arg(host.ssh_config()).args(["-p", &port, "127.0.0.1", line]))
}

#[test]
fn a_plain_host_keeps_its_disk_and_leaves_nothing_behind() {
    let shared = tempfile::tempdir().unwrap();
    let host = Host::builder("plain")
        .file("/usr/local/bin/greet", "#!/bin/sh\necho hello from $(hostname)\n", 0o755)
        .share(shared.path(), "/srv/shared")
        .setup("/usr/local/bin/greet >/srv/shared/greeting")
        .start();
    assert_eq!(std::fs::read_to_string(shared.path().join("greeting")).unwrap(), "hello from plain\n");
    ssh(&host, "greet >/root/kept").succeeds();
    host.power_cycle();
    assert_eq!(host.read("/root/kept"), "hello from plain\n");
    host.run("grep -r ^deb /etc/apt/sources.list /etc/apt/sources.list.d").exits(1);

    let (port, key) = (host.port(), host.key());
    drop(host);
    assert!(TcpStream::connect(("127.0.0.1", port)).is_err());
    assert!(!key.parent().unwrap().exists());
    assert!(shared.path().join("greeting").exists());
}

#[test]
fn a_busybox_host_has_no_python() {
    let host = Host::builder("small").busybox().start();
    ssh(&host, "readlink -f /bin/sh; command -v python3")
        .exits(127)
        .prints("busybox\n")
        .never_prints("python");
}

#[test]
fn a_systemd_host_comes_back_from_a_reboot() {
    let host = Host::builder("booted").systemd().start();
    let boot = || ssh(&host, "cat /proc/sys/kernel/random/boot_id").stdout;
    let first = boot();
    assert!(!first.is_empty());
    host.write("/root/kept", "kept").run("systemctl reboot");
    let changed = (0..600).any(|_| {
        std::thread::sleep(std::time::Duration::from_millis(200));
        !["", first.as_str()].contains(&boot().as_str())
    });
    assert!(changed);
    host.wait_until_up();
    assert_eq!(host.read("/root/kept"), "kept");
}
