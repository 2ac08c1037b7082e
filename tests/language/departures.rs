//! Where rplay is safer than Ansible, so that no recorded answer can hold it. docs/compatibility.md lists these.

use crate::support::{Project, Run};

/// Runs a play with these keywords on the hosts a, b and c.
fn play(keywords: &str) -> Run {
    let project = Project::new();
    project
        .write("inventory", "a\nb\nc\n[all:vars]\nansible_connection=local\n")
        .write("item.yml", "- debug: {msg: went on}")
        .write(
            "roles/outer/tasks/main.yml",
            "[meta: end_role, import_role: {name: inner}, debug: {msg: went on}]",
        )
        .write("roles/inner/tasks/main.yml", "[debug: {}]")
        .write_executable("refusing-ssh", "#!/bin/sh\nexit 255\n");
    project.play(&format!("- hosts: all\n  gather_facts: false{keywords}"), &["-i", "inventory"])
}

#[test]
fn an_unreachable_host_is_fatal_for_later_batches() {
    let keywords = r#"
  serial: 2
  any_errors_fatal: true
  tasks:
    - raw: "true"
      when: inventory_hostname == 'a'
      vars: {ansible_connection: ssh, ansible_ssh_executable: "{{ playbook_dir }}/refusing-ssh"}
    - debug: {msg: went on}"#;
    play(keywords).exits(4).never_prints("went on");
}

#[test]
fn passing_the_limit_stops_later_batches() {
    let keywords = "
  tasks: [{fail: {}, when: inventory_hostname == 'a'}]
- hosts: all
  gather_facts: false
  serial: 2
  max_fail_percentage: 0
  tasks:
    - {fail: {}, when: inventory_hostname == 'b'}
    - debug: {msg: went on}";
    play(keywords).exits(2).never_prints("went on");
}

#[test]
fn an_error_that_is_not_ignored_is_fatal() {
    let keywords = r#"
  any_errors_fatal: true
  tasks:
    - {fail: {}, when: inventory_hostname == 'a', ignore_errors: "{{ false }}"}
    - debug: {msg: went on}"#;
    play(keywords).exits(2).never_prints("went on");
}

#[test]
fn ending_a_play_keeps_its_failures() {
    let keywords = "
  tasks:
    - block: [block: [{fail: {}, when: inventory_hostname == 'a'}]]
    - meta: end_play";
    play(keywords).exits(2);
}

#[test]
fn a_flush_after_a_failed_handler_starts_at_the_first() {
    let keywords = "
  tasks:
    - block: [{debug: {}, changed_when: true, notify: second}, meta: flush_handlers]
      rescue:
        - {debug: {}, changed_when: true, notify: first}
        - meta: flush_handlers
        - assert: {that: has_run}
  handlers: [{name: first, set_fact: {has_run: true}}, {name: second, fail: {}}]";
    play(keywords).succeeds();
}

#[test]
fn a_handler_that_fails_in_always_is_not_rescued() {
    let keywords = "
  tasks:
    - block: [{debug: {}, changed_when: true, notify: breaks}]
      rescue: [debug: {}]
      always: [meta: flush_handlers]
  handlers: [{name: breaks, fail: {}}]";
    play(keywords).exits(2).recap("a", "ok=1 changed=1 failed=1");
}

#[test]
fn end_role_leaves_the_whole_role() {
    play("\n  roles: [outer]").succeeds().never_prints("went on");
}

#[test]
fn a_failed_include_brings_nothing_into_the_rescue() {
    let keywords = "
  tasks:
    - block: [{include_tasks: item.yml, loop: [1, 2], when: item == 1 or missing}]
      rescue: [debug: {}]";
    play(keywords).succeeds().never_prints("went on");
}
