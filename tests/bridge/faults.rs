//! Secrets, plugins that misbehave, and hosts that go away.

use std::time::{Duration, Instant};

use super::{host, local, processes_in, with_ansible, with_newest_ansible};
use crate::support::Project;

#[test]
fn secrets_stay_out_of_output_and_command_lines() {
    keeps_secrets(&with_ansible());
}

#[test]
fn secrets_stay_out_under_the_newest_ansible() {
    keeps_secrets(&with_newest_ansible());
}

fn keeps_secrets(project: &Project) {
    let node = host("node").start();
    node.run("echo 'app ALL=(ALL) ALL' >/etc/sudoers.d/app; echo app:sudo-secret | chpasswd -c SHA256")
        .succeeds();
    project.write("hosts", node.inventory_line() + " ansible_user=app ansible_become_password=sudo-secret");
    let playbook = r#"
- hosts: node
  gather_facts: false
  become: true
  tasks:
    - {note: {path: /tmp/a, token: "{{ item }}"}, loop: [declared-secret], register: looped}
    - debug: {var: looped}
    - {note: {path: /tmp/b, text: hidden-secret, warning: hidden-secret}, no_log: true}
    - {note: {path: /tmp/c, warning: mind the gap}}
    - {lister: , environment: {TOKEN: environment-secret}}
"#;
    let lister =
        "#!/bin/sh\n# WANT_JSON\n[ -n \"$TOKEN\" ] && cat /proc/[0-9]*/cmdline >/tmp/lines; echo '{}'\n";
    project.write("library/lister.sh", lister);
    project
        .play(playbook, &["-i", "hosts", "--diff", "-vvv"])
        .succeeds()
        .never_prints("-secret")
        .prints("[WARNING]: mind the gap");
    assert_eq!(node.read("/tmp/b"), "<hidden-secret>\n");
    let lines = node.read("/tmp/lines");
    assert!(lines.contains("lister") && !lines.contains("-secret"), "{lines}");
}

#[test]
fn a_lost_host_is_unreachable() {
    let (node, project) = (host("node").start(), with_ansible());
    project.write("hosts", node.inventory_line());
    project.write(
        "library/cut.sh",
        "#!/bin/sh\n# WANT_JSON\nkill -9 $(pgrep -f '^sshd: root')\nsleep 5\necho '{}'\n",
    );
    let playbook = "- {hosts: node, gather_facts: false, tasks: [cut: , ping: ]}";
    project.play(playbook, &["-i", "hosts"]).exits(4).recap("node", "ok=0 unreachable=1");
}

#[test]
fn the_run_outlives_a_bad_plugin_and_leaves_nothing() {
    let project = with_ansible();
    project.write("library/mute.py", "#!/usr/bin/python\n# WANT_JSON\nprint('no JSON')\n");
    let stuck = "import time\nfrom ansible.plugins.action import ActionBase\n\
                 class ActionModule(ActionBase):\n    def run(self, tmp=None, task_vars=None):\n        time.sleep(300)\n";
    project.write("action_plugins/stuck.py", stuck).write("action_plugins/garbled.py", "def (");
    let failing = [
        "debug: {msg: '{{ 1 | crash }}'}",
        "debug: {msg: '{{ 1 | no_such }}'}",
        "mute: ",
        "garbled: ",
        "stuck: , timeout: 1",
    ];
    let failing = failing.map(|task| format!("{{{task}, ignore_errors: true}}")).join(", ");
    let server = |name| format!("{{set_fact: {{{name}: '{{{{ 1 | server }}}}'}}}}");
    let tasks = format!(
        "{}, {failing}, {}, {{assert: {{that: before == after}}}}",
        server("before"),
        server("after")
    );
    project
        .play(&local(&tasks), &[])
        .succeeds()
        .recap("localhost", "ignored=5")
        .prints("the filter 'crash' failed: Ansible's process ended")
        .prints("no filter named 'no_such', and neither has Ansible")
        .prints("no JSON")
        .prints("invalid syntax")
        .prints("Timed out after 1");
    let (temporary, started) = (project.home().with_file_name("tmp"), Instant::now());
    while processes_in(&temporary) > 0 || temporary.read_dir().unwrap().next().is_some() {
        assert!(started.elapsed() < Duration::from_secs(30), "the bridge left a process or a file");
        std::thread::sleep(Duration::from_millis(20));
    }
}

#[test]
fn an_ansible_that_cannot_start_says_why() {
    let project = with_ansible();
    project.write("ansible.cfg", "[defaults]\ninternal_poll_interval = often\n");
    project
        .play(&local("{note: {path: note}}"), &[])
        .exits(2)
        .prints("Ansible's process ended")
        .prints("often");
}

#[test]
fn a_failing_inventory_plugin_stops_the_run() {
    let project = with_ansible();
    project.write(
        "inventory/20-constructed.yml",
        "plugin: constructed\nstrict: true\ncompose: {a: no_such_variable}\n",
    );
    let ran = project.play("- {hosts: all, gather_facts: false, tasks: [debug: ]}", &["-i", "inventory"]);
    ran.exits(4).prints("no_such_variable").prints("20-constructed.yml:1").never_prints("PLAY");
}

#[test]
fn an_action_for_all_hosts_never_runs_for_each() {
    let project = with_ansible();
    let action = "from ansible.plugins.action import ActionBase
class ActionModule(ActionBase):
    BYPASS_HOST_LOOP = True
    def run(self, tmp=None, task_vars=None):
        print('ran', file=open(self._task.args['log'], 'a'))
        return {}
";
    project.write("action_plugins/once.py", action).write("log", "");
    let play = |keyword| {
        let task = format!("{{once: {{log: '{{{{ playbook_dir }}}}/log'}}, {keyword}}}");
        project.play(&local(&task).replace("localhost", "all"), &["-i", "a,b", "-c", "local"])
    };
    play("").exits(2).prints("add 'run_once: true'");
    play("run_once: true").succeeds();
    assert_eq!(project.read("log"), "ran\n");
}
