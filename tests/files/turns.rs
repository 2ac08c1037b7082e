//! Edits of one file take turns. Ansible has no such promise, so there is no answer of its to record.

use std::os::unix::fs::symlink;

use crate::lab::hosts::Host;
use crate::support::Project;

const EDITS: &str = r#"
- hosts: all
  gather_facts: false
  strategy: free
  vars:
    number: "{{ inventory_hostname[1:] | int }}"
    path: "{{ folder }}/{{ ['list', './list', 'link', 'here/list'][number | int % 4] }}"
  tasks:
    - lineinfile: {path: "{{ path }}", line: "line-{{ inventory_hostname }}.", create: true}
    - blockinfile: {path: "{{ path }}", marker: "{mark} {{ inventory_hostname }}", block: "block-{{ inventory_hostname }}."}
    - replace: {path: "{{ path }}", regexp: '^line(-{{ inventory_hostname }}\.)', replace: 'replaced\1'}
    - ini_file: {path: "{{ path }}", option: "ini-{{ inventory_hostname }}.", allow_no_value: true, follow: true}
    - known_hosts: {path: "{{ folder }}/list", name: "key-{{ inventory_hostname }}.x", key: "key-{{ inventory_hostname }}.x ssh-rsa AAAA"}
"#;

fn holds_every_edit(text: &str, hosts: usize) {
    for kind in ["replaced", "block", "ini", "key"] {
        for number in 1..=hosts {
            assert_eq!(text.matches(&format!("{kind}-n{number}.")).count(), 1, "{kind} {number}:\n{text}");
        }
    }
}

#[test]
fn whichever_module_or_spelling() {
    let project = Project::new();
    project.write("hosts", "n[1:12] ansible_connection=local folder=.");
    symlink("list", project.path("link")).unwrap();
    symlink(".", project.path("here")).unwrap();
    project.play(EDITS, &["-i", "hosts", "-f", "12"]).succeeds();
    holds_every_edit(&project.read("list"), 12);
}

#[test]
fn whichever_name_the_host_has() {
    let (host, project) = (Host::start("node"), Project::new());
    let login = host.inventory_line();
    let login = login.strip_prefix("node").unwrap();
    project.write("hosts", format!("n[1:4]{login} folder=/srv ansible_host_key_checking=false"));
    let around = |task: &str| format!("- hosts: n1\n  gather_facts: false\n  tasks: [{task}]\n");
    let before = around("shell: ln -s list /srv/link && ln -s . /srv/here");
    let after = around("fetch: {src: /srv/list, dest: list, flat: true}");
    project.play(&(before + EDITS + &after), &["-i", "hosts"]).succeeds();
    holds_every_edit(&project.read("list"), 4);
}
