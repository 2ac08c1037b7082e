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

#[test]
fn vars_plugins_rank_as_in_ansible() {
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
    let project = with_ansible();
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
        &project,
        "vars",
        &["-i", "box,", "-c", "local", "-e", "ansible_python_interpreter={{ansible_playbook_python}}"],
    );
}
