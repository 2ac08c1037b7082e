//! A loop's items travel together, and still give the results of running one after another.

use crate::lab::hosts::Host;
use crate::support::Project;

const PLAYBOOK: &str = r#"
- hosts: node
  gather_facts: false
  tasks:
    - copy: {content: "one\n", dest: /srv/lines}

    - name: An item undoes the one before, though the first look found it to be in order
      lineinfile: {path: /srv/lines, line: one, state: "{{ item }}"}
      loop: [present, present, absent, present, present, absent, absent, absent, present]
      register: toggled
    - assert:
        that: toggled.results | map(attribute='changed') | map('int') | join == '001101001'

    - name: The same, with the changes hidden
      lineinfile: {path: /srv/lines, line: one, state: "{{ item }}"}
      loop: [absent, present]
      changed_when: false
    - command: grep -x one /srv/lines

    - name: An item needs what the one before made
      file: {path: /srv/made, state: "{{ item }}"}
      loop: [touch, file]

    - name: An item reads the result of the one before
      stat: {path: "/srv/{{ 'missing' if seen.stat.exists | default(false) else 'lines' }}"}
      loop: [1, 2, 3]
      register: seen
    - assert:
        that: seen.results | map(attribute='stat.exists') | list == [true, false, true]

    - name: A lookup runs once for each item
      file: {path: "/srv/{{ lookup('pipe', 'echo ' ~ item ~ ' | tee -a looked-up', errors='ignore') }}", state: directory}
      loop: [a, b, c]
    - assert:
        that: lookup('file', 'looked-up').split() == ['a', 'b', 'c']

    - name: Each item has its own user
      stat: {path: /etc/shadow, get_checksum: false}
      become: true
      become_user: "{{ item }}"
      loop: [root, nobody, root]
      register: access
    - assert:
        that: access.results | map(attribute='stat.readable') | list == [true, false, true]

    - name: Nothing after a break counts
      stat: {path: "/srv/{{ item }}"}
      loop: [a, missing, b]
      loop_control: {break_when: not search.stat.exists}
      register: search
    - assert:
        that: search.results | length == 2
"#;

#[test]
fn items_that_depend_on_each_other_keep_their_order() {
    let (host, project) = (Host::start("node"), Project::new());
    project.write("hosts", host.inventory_line()).play(PLAYBOOK, &["-i", "hosts"]).succeeds();
}
