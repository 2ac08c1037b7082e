//! apt among other package managers, and over a connection that breaks.

use std::process::Stdio;
use std::time::{Duration, Instant};

use super::project;
use crate::lab::apt::with_tool;
use crate::lab::hosts::{Host, HostBuilder};
use crate::support::RPLAY;

/// `slow` stays in its postinst until /srv/proceed exists, and `loose`, which no source offers, in its prerm.
const REPOSITORY: &str = r#"
mkdir -p /tmp/tree/DEBIAN
printf '#!/bin/sh\ntouch /srv/started\nuntil [ -e /srv/proceed ]; do sleep 0.1; done\n' >/tmp/tree/DEBIAN/postinst
chmod +x /tmp/tree/DEBIAN/postinst
TREE=/tmp/tree lab-apt add /srv/repo stable main slow 1.0
lab-apt add /srv/repo stable main quick 1.0
mv /tmp/tree/DEBIAN/postinst /tmp/tree/DEBIAN/prerm
TREE=/tmp/tree lab-apt add /srv/loose stable main loose 1.0
lab-apt publish /srv/repo stable
lab-apt key /etc/apt/trusted.gpg.d/lab.gpg
echo 'deb file:/srv/repo stable main' >/etc/apt/sources.list
"#;

fn start(host: HostBuilder) -> Host {
    with_tool(host).setup(REPOSITORY).start()
}

fn wait_until(what: &str, condition: impl Fn() -> bool) {
    let started = Instant::now();
    while !condition() {
        assert!(started.elapsed() < Duration::from_secs(180), "gave up waiting until {what}");
        std::thread::sleep(Duration::from_millis(50));
    }
}

fn kill_rplay_during(host: &Host, task: &str) {
    let first = project(host, &[task]);
    let mut killed =
        first.command(RPLAY).arg("play.yml").stdout(Stdio::null()).stderr(Stdio::null()).spawn().unwrap();
    wait_until("dpkg runs", || host.path("/srv/started").exists());
    killed.kill().unwrap();
    killed.wait().unwrap();
}

/// `task` must wait for the dpkg that is at work, and succeed once that is let go.
fn waits_and_succeeds(host: &Host, task: &str) {
    let patient = project(host, &[task]);
    let log = std::fs::File::create(patient.path("log")).unwrap();
    let mut waiting =
        patient.command(RPLAY).arg("play.yml").stdout(log.try_clone().unwrap()).stderr(log).spawn().unwrap();
    wait_until("rplay waits", || patient.read("log").contains("waiting for another package manager"));
    host.write("/srv/proceed", "");
    assert!(waiting.wait().unwrap().success(), "{}", patient.read("log"));
}

fn outlives_rplay_and_is_waited_for(host: &Host) {
    kill_rplay_during(host, "apt: {name: slow, update_cache: true, policy_rc_d: 101}");
    project(host, &["apt: {name: quick, lock_timeout: 1}"])
        .rplay(&["play.yml"])
        .exits(2)
        .prints("Failed to lock apt");

    // A dpkg that is at work needs no repair, and a task with nothing to do does not wait for it.
    project(host, &["apt: {name: dpkg}"])
        .rplay(&["play.yml"])
        .succeeds()
        .recap("box", "changed=0")
        .never_prints("dpkg had been interrupted");

    waits_and_succeeds(host, "apt: {name: quick, lock_timeout: 300}");
    let states =
        host.run("dpkg-query -W -f '${Status}\n' slow quick; dpkg --audit; ls /usr/sbin | grep policy-rc");
    assert_eq!(states.stdout, "install ok installed\n".repeat(2));
}

#[test]
fn a_transaction_outlives_rplay_and_the_next_run_waits_for_it() {
    outlives_rplay_and_is_waited_for(&start(Host::builder("box")));
}

#[test]
fn so_it_does_without_python() {
    outlives_rplay_and_is_waited_for(&start(Host::builder("box").without_python()));
}

#[test]
fn a_removal_that_the_last_run_finishes_meanwhile_is_done() {
    let (host, task) = (start(Host::builder("box")), "apt: {name: loose, state: absent, lock_timeout: 300}");
    host.run("dpkg -i /srv/loose/pool/stable/main/loose_*").succeeds();
    kill_rplay_during(&host, task);
    waits_and_succeeds(&host, task);
    host.run("dpkg --status loose").fails();
}

#[test]
fn a_repository_out_of_reach_fails_the_update() {
    let host = Host::start("box");
    // Bound but not listening, so that connections are refused.
    let closed = tokio::net::TcpSocket::new_v4().unwrap();
    closed.bind(([127, 0, 0, 1], 0).into()).unwrap();
    host.write(
        "/etc/apt/sources.list",
        format!("deb http://{}/ stable main\n", closed.local_addr().unwrap()),
    );
    host.write("/etc/apt/apt.conf.d/retries", "Acquire::Retries 0;\n");
    let project = project(&host, &["apt: {update_cache: true, update_cache_retries: 2}"]);
    project.rplay(&["play.yml"]).exits(2).prints("Failed to update apt cache").prints("trying again");
}
