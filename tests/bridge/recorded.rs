//! rplay must give the statuses, diffs, recap and values that real Ansible gave, which are in
//! `answers/`. `scripts/record-bridge` runs Ansible again.

use std::fs;

use super::{folder, host, with_ansible, with_newest_ansible};
use crate::support::{Project, RPLAY, Run, repository, run, tool, tools};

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

/// Runs the playbook, with Ansible if `RPLAY_RECORD` is set, and compares. A `name` that ends in `-2.22` stands for
/// that version's answer.
fn matches_ansible(project: &Project, name: &str, arguments: &[&str]) -> Run {
    let is_recording = std::env::var_os("RPLAY_RECORD").is_some();
    let (playbook, oracle) = match name.strip_suffix("-2.22") {
        Some(playbook) => (playbook, tools().join("ansible15/bin/ansible-playbook")),
        None => (name, tool("ansible-playbook")),
    };
    let program = if is_recording { oracle } else { RPLAY.into() };
    let ran = run(project.command(program).args(arguments).arg(format!("{playbook}.yml"))).succeeds();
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
    runs_modules(&with_ansible(), "modules");
}

#[test]
fn modules_and_actions_under_the_newest_ansible() {
    runs_modules(&with_newest_ansible(), "modules-2.22");
}

#[test]
fn the_newest_ansible_runs_plugins_alike() {
    matches_ansible(&with_newest_ansible(), "templates", &[]);
    matches_ansible(&with_newest_ansible(), "inventory", &["-i", "inventory", "-c", "local"]);
    matches_ansible(&with_newest_ansible(), "collections", &[]);
    runs_vars_plugins(&with_newest_ansible());
}

fn runs_modules(project: &Project, answer: &str) {
    let (node, other) = (host("node").spawn(), host("other").spawn());
    [&node, &other].iter().for_each(|host| host.wait_until_up());
    let (first, second) = (node.inventory_line(), other.inventory_line());
    project.write(
        "hosts",
        format!("{first} ansible_user=app\n{second} motto='{{{{ inventory_hostname }}}}wise'\n"),
    );
    matches_ansible(project, answer, &["-i", "hosts", "--diff"]);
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

#[test]
fn vars_plugins_rank_as_in_ansible() {
    runs_vars_plugins(&with_ansible());
}

fn runs_vars_plugins(project: &Project) {
    let plugin = |name: &str, enabled: &str| {
        format!(
            "from ansible.plugins.vars import BaseVarsPlugin
class VarsModule(BaseVarsPlugin):
    REQUIRES_ENABLED = {enabled}
    def get_vars(self, loader, path, entities, cache=True):
        return {{key: '{name} ' + it.name for it in entities for key in ('{name}', '{name}_or_file', 'any')}}
"
        )
    };
    project
        .write("ansible.cfg", "[defaults]\nvars_plugins = far\nvars_plugins_enabled = host_group_vars,asked\n")
        .write("far/unasked.py", plugin("unasked", "False"))
        .write("vars_plugins/asked.py", plugin("asked", "True"))
        .write("vars_plugins/off.py", plugin("off", "True"))
        .write("host_vars/box.yml", "{unasked_or_file: file, asked_or_file: file}")
        .write("vars.yml", r#"
- hosts: all
  gather_facts: false
  tasks:
    - copy:
        dest: "{{ playbook_dir }}/seen.json"
        content: "{{ query('vars', 'unasked', 'asked', 'off', 'unasked_or_file', 'asked_or_file', 'any', default='-') | to_json }}"
"#);
    matches_ansible(
        project,
        "vars",
        &["-i", "box,", "-c", "local", "-e", "ansible_python_interpreter={{ansible_playbook_python}}"],
    );
}
