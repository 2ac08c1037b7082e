//! status.yml, shutdown.yml, startup.yml and destroy.yml.

mod bare_metal;
mod destroy;
mod outage;

use std::process::{Command, Stdio};

use crate::lab::talos::wait_until;
use crate::support::{Project, RPLAY, Run, run};

/// `line` is a playbook's name and any flags.
fn command(project: &Project, line: &str) -> Command {
    let (name, flags) = line.split_once(' ').unwrap_or((line, ""));
    let mut command = project.command(RPLAY);
    if project.path("inventory/proxmox.yml").exists() {
        command.args(["-i", "inventory/proxmox.yml"]);
    }
    command.arg(format!("playbooks/{name}.yml")).args(flags.split_whitespace());
    command
}

fn play(project: &Project, line: &str) -> Run {
    run(&mut command(project, line)).never_prints("planted-token")
}

fn kill_when(project: &Project, line: &str, mut is_time: impl FnMut() -> bool) {
    let mut child = command(project, line).stdout(Stdio::null()).stderr(Stdio::null()).spawn().unwrap();
    wait_until("it is time for the kill", || is_time() || child.try_wait().unwrap().is_some());
    child.kill().unwrap();
    assert_eq!(child.wait().unwrap().code(), None, "{line} ended before the kill");
}

/// Checks that the status screen has a line that starts with `start`, such as `! cp1`, and holds `text`.
#[track_caller]
pub fn assert_row(status: &Run, start: &str, text: &str) {
    let is_it = |line: &str| line.starts_with(&format!("{start}  ")) && line.contains(text);
    assert!(status.stdout.lines().any(is_it), "no line {start:?} with {text:?} in:\n{}", status.output());
}

fn plant_backup(project: &Project, hours_ago: i64) {
    let time = jiff::Timestamp::now() - jiff::SignedDuration::from_hours(hours_ago);
    project.write(&format!("talos/backups/backup-noble-{}.tar.gz", time.strftime("%Y%m%dT%H%M%S%.3fZ")), "x");
}

/// Runs the script that docs/running-the-lab.md gives for cron. The project must provide `rplay`.
pub fn nightly(project: &Project) -> Run {
    let page = std::fs::read_to_string(crate::support::repository().join("docs/running-the-lab.md")).unwrap();
    let script = page.split("```sh\n#!/bin/sh\n").nth(1).unwrap().split("```").next().unwrap();
    project.write("nightly.sh", script);
    let night = run(project.command("sh").arg(project.path("nightly.sh")).current_dir("/"));
    std::fs::remove_file(project.path("nightly.sh")).unwrap();
    night
}
