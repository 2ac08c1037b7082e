//! The flags of the main command.

use std::path::Path;

use crate::support::{Project, RPLAY, run, tool};

const SITE: &str = "
- name: Web
  hosts: web
  gather_facts: false
  tags: [site]
  roles: [{role: base, tags: base}]
  tasks:
    - {name: First, debug: {msg: one}, tags: [b, a]}
    - block:
        - {name: Second, debug: {msg: two}}
      rescue:
        - {name: Unlisted, debug: {}}
    - {name: Third, debug: {msg: three}, tags: never}
    - include_role: {name: base}
- hosts: [web, db]
  gather_facts: false
  tasks:
    - {name: Last, debug: {msg: last}}
";

fn site() -> Project {
    let project = Project::new();
    project
        .write("play.yml", SITE)
        .write("roles/base/tasks/main.yml", "- {name: Base, debug: {}}\n- debug:\n")
        .write("hosts", "[web]\nw1\n[db]\nd1\n[all:vars]\nansible_connection=local\n");
    project
}

#[test]
fn listings_are_ansibles() {
    let project = site();
    for flags in [
        &["--list-tasks", "--list-tags"][..],
        &["--list-tasks", "-t", "a,never", "--skip-tags", "base"],
        &["--syntax-check"],
    ] {
        let arguments = [&["-i", "hosts", "play.yml"], flags].concat();
        let expected = run(project.command(tool("ansible-playbook")).args(&arguments)).succeeds();
        assert_eq!(project.rplay(&arguments).succeeds().stdout, expected.stdout);
    }
    project
        .rplay(&["-i", "hosts", "play.yml", "--list-hosts", "-l", "db"])
        .prints("hosts (0):")
        .prints("hosts (1):\n      d1");
}

#[test]
fn a_limit_that_leaves_no_host_is_an_error() {
    site().rplay(&["-i", "hosts", "play.yml", "-l", "w2"]).exits(1).prints("no hosts to target");
}

#[test]
fn step_asks_before_each_task() {
    let project = site();
    project.write("answers", "n\nn\ny\nn\nc\n");
    let answers = std::fs::File::open(project.path("answers")).unwrap();
    run(project.command(RPLAY).args(["-i", "hosts", "play.yml", "--step"]).stdin(answers))
        .succeeds()
        .prints("\"one\"")
        .never_prints("\"two\"")
        .prints("\"last\"");
}

#[test]
fn a_link_acts_as_ansible_playbook() {
    let project = site();
    project.provide("ansible-playbook", Path::new(RPLAY)).copy(&project.path("play.yml"), "vault");
    run(project.command("ansible-playbook").args(["-i", "hosts", "play.yml"])).succeeds().recap("d1", "ok=1");
    project.rplay(&["vault", "-i", "hosts"]).succeeds().recap("d1", "ok=1");
}

#[test]
fn compat_reads_older_playbooks() {
    let playbook = "
- hosts: localhost
  gather_facts: false
  vars: {word: text}
  tasks:
    - debug: {msg: '{{ ansible_version.minor }}-{{ item }}'}
      when: word
      loop: '[{% for n in [1, 2] %}{{ n }},{% endfor %}]'
";
    let project = Project::new();
    project.play(playbook, &[]).exits(2).prints("--compat 2.18");
    project.play(playbook, &["--compat", "2.18"]).succeeds().prints("18-2");
    project.write("play.yml", playbook.replace("loop: '[", "loop: [2]\n      name: '["));
    project.rplay(&["play.yml"]).exits(2).prints("--compat 2.18");
    run(project.command(RPLAY).arg("play.yml").env("ANSIBLE_ALLOW_BROKEN_CONDITIONALS", "1"))
        .succeeds()
        .prints("19-2");
}

#[test]
fn doc_describes_a_module_from_its_declaration() {
    let project = Project::new();
    project.rplay(&["doc"]).succeeds().prints("ansible.builtin.lineinfile");
    project.rplay(&["doc", "assert"]).succeeds().prints("that (raw; required)").prints("Also `msg`.");
    project.rplay(&["doc", "asert"]).exits(1).prints("did you mean 'assert'?");
}

#[test]
fn the_module_reference_is_current() {
    let written = Project::new().rplay(&["doc", "--markdown"]).succeeds().stdout;
    let committed = std::fs::read_to_string(crate::support::repository().join("docs/modules.md")).unwrap();
    assert!(written == committed, "run: cargo run -- doc --markdown >docs/modules.md");
}

#[test]
fn a_delegate_is_reached_by_its_own_name() {
    let project = Project::new();
    project.write(
        "hosts",
        "a\nb\n[all:vars]\nansible_connection=local\nansible_host='{{ inventory_hostname }}.invalid'\n",
    );
    let playbook = "[{hosts: a, gather_facts: false, tasks: [{debug: {msg: '{{ ansible_ssh_host }}'}, delegate_to: b}]}]";
    project.play(playbook, &["-i", "hosts"]).succeeds().prints("b.invalid");
}
