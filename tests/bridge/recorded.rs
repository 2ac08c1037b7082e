//! rplay must give the statuses, diffs, recap and values that real Ansible gave, which are in
//! `answers/`. `scripts/record-bridge` runs Ansible again.

use std::fs;

use super::{folder, host, with_ansible};
use crate::support::{Project, RPLAY, Run, repository, run, tool};

/// What both programs must print alike. Errors have rplay's own wording.
fn outline(stdout: &str) -> String {
    let kept = ["PLAY ", "TASK ", "RUNNING ", "ok: ", "changed: ", "fatal: ", "included: ", "+", "-", "@@"];
    let lines = stdout
        .lines()
        .filter(|line| kept.iter().any(|start| line.starts_with(start)) || line.contains(" : ok="));
    lines
        .map(|line| line.split(" FAILED! ").next().unwrap().trim_end_matches(['*', ' ']).to_owned() + "\n")
        .collect()
}

/// Runs the playbook, with Ansible if `RPLAY_RECORD` is set, and compares.
fn matches_ansible(project: &Project, name: &str, arguments: &[&str]) -> Run {
    let is_recording = std::env::var_os("RPLAY_RECORD").is_some();
    let program = if is_recording { tool("ansible-playbook") } else { RPLAY.into() };
    let ran = run(project.command(program).args(arguments).arg(format!("{name}.yml"))).succeeds();
    let answer = outline(&ran.stdout) + &project.read("seen.json");
    let path = folder().join(format!("answers/{name}.txt"));
    if is_recording {
        fs::write(&path, &answer).unwrap();
    }
    let recorded = fs::read_to_string(path).unwrap();
    assert!(answer == recorded, "{}", similar::TextDiff::from_lines(&recorded, &answer).unified_diff());
    ran
}

#[test]
fn modules_and_actions_over_ssh() {
    let (node, other, project) = (host("node").spawn(), host("other").spawn(), with_ansible());
    [&node, &other].iter().for_each(|host| host.wait_until_up());
    let (first, second) = (node.inventory_line(), other.inventory_line());
    project.write(
        "hosts",
        format!("{first} ansible_user=app\n{second} motto='{{{{ inventory_hostname }}}}wise'\n"),
    );
    matches_ansible(&project, "modules", &["-i", "hosts", "--diff"]);
    assert_eq!(node.read("/var/log/sshd.log").matches("Accepted publickey").count(), 1);
    assert_eq!(node.run("find /root/.ansible/tmp /home/app/.ansible/tmp /var/tmp -mindepth 1").stdout, "");
}

#[test]
fn filters_tests_and_lookups() {
    matches_ansible(&with_ansible(), "templates", &[]);
}

#[test]
fn the_constructed_inventory() {
    matches_ansible(&with_ansible(), "inventory", &["-i", "inventory", "-c", "local"]);
}

#[test]
fn collections_and_routing() {
    matches_ansible(&with_ansible(), "collections", &[]);
}

#[test]
fn the_benchmark_converges() {
    let (node, project) = (host("node").start(), with_ansible());
    project.copy(&repository().join("bench"), "bench").write("hosts", node.inventory_line());
    for counters in ["ok=20 failed=0", "ok=20 changed=0"] {
        let ran = project.rplay(&["-i", "hosts", "bench/bridge.yml"]).succeeds().recap("node", counters);
        assert_eq!(ran.stderr.matches("  bench/bridge.yml:").count(), 20, "{}", ran.stderr);
    }
}
