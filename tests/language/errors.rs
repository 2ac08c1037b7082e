//! Mistakes in playbooks get a message that says what, where and what to try.

use crate::support::Project;

const PLAY: &str = "- hosts: localhost\n  gather_facts: false\n  tasks:\n";

fn tasks(tasks: &str) -> crate::support::Run {
    Project::new().play(&format!("{PLAY}{tasks}"), &[])
}

#[test]
fn slips_get_suggestions() {
    for (task, code, suggestion) in [
        ("    - debugg: {msg: a}\n", 4, "debug"),
        ("    - ansible.builtin.cpoy: {}\n", 4, "ansible.builtin.copy"),
        ("    - debug:\n      wehn: true\n", 4, "when"),
        ("    - meta: flush_handler\n", 4, "flush_handlers"),
        ("    - debug:\n      with_itms: [1]\n", 4, "with_items"),
        ("    - file: {path: a, staet: touch}\n", 2, "state"),
        ("    - file: {path: a, state: directroy}\n", 2, "directory"),
        ("    - debug: {msg: '{{ colur }}'}\n      vars: {colour: red}\n", 2, "colour"),
    ] {
        tasks(task).exits(code).prints(&format!("did you mean '{suggestion}'?")).prints("play.yml:");
    }
    Project::new().play("- hosts: all\n  taks: []\n", &[]).exits(4).prints("did you mean 'tasks'?");
}

#[test]
fn the_source_is_underlined_with_its_chain_of_includes() {
    let project = Project::new();
    project
        .write("outer.yml", "- include_tasks: inner.yml\n")
        .write("inner.yml", "- debug:\n    msg: '{{ url }}'\n");
    project
        .play(
            &format!("{PLAY}    - import_tasks: outer.yml\n  vars:\n    url: 'https://{{{{ server }}}}'\n"),
            &[],
        )
        .exits(2)
        .prints("in the value of 'url': 'server' is undefined")
        .prints("^^^^")
        .prints("inner.yml:")
        .prints("outer.yml:1:3")
        .prints("play.yml:4:7");
}

#[test]
fn a_module_that_rplay_lacks_fails_only_when_reached() {
    for module in ["pacman", "community.general.pacman", "ansible.builtin.dnf"] {
        tasks(&format!("    - {module}: {{name: a}}\n      when: false\n")).succeeds();
        tasks(&format!("    - debug:\n    - {module}: {{name: a}}\n"))
            .exits(2)
            .prints(module)
            .recap("localhost", "ok=1 failed=1");
    }
}

#[test]
fn a_module_that_rplay_lacks_is_neither_rescued_nor_ignored() {
    let block = "    - block: [absent.absent.module: {}]\n      rescue: [debug: {msg: went on}]\n";
    for excused in [block, "    - absent.absent.module: {}\n      ignore_errors: true\n"] {
        tasks(excused).exits(4).prints("cannot be rescued or ignored");
    }
}

#[test]
fn nothing_is_ignored() {
    tasks("    - debug:\n      debugger: on_error\n").exits(4).prints("on_failed");
    tasks("    - include_tasks: a.yml\n      become: true\n").exits(4).prints("'apply'");
    tasks("    - import_tasks: a.yml\n      loop: [1]\n").exits(4).prints("include_tasks");
    tasks("    - debug:\n      copy: {}\n").exits(4).prints("conflicting action statements");
    tasks("    - debug: some words\n").exits(2).prints("no free-form text");
    tasks("    - ping:\n      vars: {ansible_connection: winrm}\n").exits(2).prints("no connection 'winrm'");
    tasks("    - debug:\n      run_once: perhaps\n").exits(2).prints("'run_once'");
    Project::new()
        .play("- hosts: localhost\n  strategy: random\n", &[])
        .exits(1)
        .prints("no strategy 'random'");
}

#[test]
fn endless_nesting_is_refused() {
    for statement in ["import_tasks", "include_tasks"] {
        let project = Project::new();
        project.write("again.yml", format!("- {statement}: again.yml\n"));
        project
            .play(&format!("{PLAY}    - {statement}: again.yml\n"), &[])
            .exits(4)
            .prints("nested more than");
    }
    Project::new().play("- import_playbook: play.yml\n", &[]).exits(4).prints("nested more than");
    let project = Project::new();
    project
        .write("roles/a/meta/main.yml", "dependencies: [b]")
        .write("roles/b/meta/main.yml", "dependencies: [a]");
    project.play("- hosts: localhost\n  roles: [a]\n", &[]).exits(4).prints("depends on itself");
}

#[test]
fn imports_that_multiply_are_refused() {
    let project = Project::new();
    for level in 0..40 {
        project.write(&format!("{level}.yml"), format!("- import_tasks: {}.yml\n", level + 1).repeat(2));
    }
    project.write("40.yml", "- debug:\n".repeat(2000));
    project.play(&format!("{PLAY}    - import_tasks: 0.yml\n"), &[]).exits(4).prints("has more than");
}

#[test]
fn no_log_hides_the_reason_for_a_failure() {
    let task = "    - command: ls /{{ 'tango' ~ 'victor' }}\n      no_log: true\n    \n";
    tasks(task).exits(2).never_prints("tangovictor");
    tasks(
        "    - fail: {msg: \"{{ item }}\"}\n      loop: [\"{{ 'tango' ~ 'victor' }}\"]\n      no_log: true\n",
    )
    .exits(2)
    .never_prints("tangovictor");
}
