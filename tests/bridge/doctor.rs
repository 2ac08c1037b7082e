//! `rplay doctor PLAYBOOK`.

use std::net::TcpListener;

use super::{local, with_ansible, without_ansible};

const PLAYBOOK: &str = r#"- hosts: all
  vars:
    word: text
    flag: true
    ports: "[{% for port in [1, 2] %}{{ port }},{% endfor %}]"
    address: "[{{ word }}]"
  roles: [web]
  tasks:
    - note: {path: "{{ lookup('pipe', 'touch ran') | surround }}"}
      when: word
    - no.such.module:
      when: [flag, word | length > 0, word is longer_than 1]
      tags: never
    - include_tasks: "os-{{ ansible_os_family }}.yml"
    - include_role: {name: "{{ chosen }}"}
    - include_tasks: absent.yml
    - ping:
      connection: winrm
      changed_when: result.stdout
    - uri: {url: /, unix_socket: /run/socket}
    - fetch: {src: a, dest: b, flatt: true}
    - include_tasks: "{{ playbook_dir }}/more/tasks.yml"
"#;

#[test]
fn sorts_each_use_with_its_place() {
    let (project, listener) = (with_ansible(), TcpListener::bind("127.0.0.1:0").unwrap());
    let port = listener.local_addr().unwrap().port();
    project
        .write("play.yml", PLAYBOOK)
        .write(
            "inventory/10-hosts.yml",
            format!("all: {{hosts: {{web: {{ansible_host: 127.0.0.1, ansible_port: {port}}}}}}}"),
        )
        .write("inventory/group_vars/all.yml", "a: 1\nb: \"{{ query('community.general.filetree', '.') }}\"")
        .write("more/tasks.yml", "- ufw: {state: enabled}")
        .write("os-RedHat.yml", "- dnf: {name: a}")
        .write(
            "roles/web/tasks/main.yml",
            "- template: {src: page.j2, dest: /page}\n- template: {src: page.j2, dest: /copy}",
        )
        .write("roles/web/templates/page.j2", "text\n{{ [a] | map('no_such_filter') }}\n");
    let ran = project.rplay(&["doctor", "-i", "inventory", "play.yml"]).exits(1).prints("found 8 problems");
    let flat = ran.stdout.split_whitespace().collect::<Vec<_>>().join(" ");
    for entry in [
        "native ansible.builtin.template roles/web/tasks/main.yml:1 and 1 more",
        "native lookup pipe play.yml:9",
        "bridged note play.yml:9",
        "bridged filter surround play.yml:9",
        "bridged test longer_than play.yml:12",
        "bridged ansible.builtin.dnf os-RedHat.yml:1",
        "bridged ansible.builtin.uri with 'unix_socket' play.yml:20",
        "bridged community.general.ufw more/tasks.yml:1",
        "missing ansible.builtin.fetch with 'flatt': Ansible's module does not take it either play.yml:21",
        "bridged lookup community.general.filetree inventory/group_vars/all.yml:2",
        "bridged inventory plugin ansible.builtin.constructed inventory/20-constructed.yml:1",
        "unknown include_role of a templated name play.yml:15",
        "compat a condition that may not give a boolean play.yml:10 play.yml:19 Hint: run with --compat 2.18",
        "compat a list or dict that is built as text play.yml:5 Hint",
        "missing no.such.module: the collection no.such is not installed play.yml:11 Hint: run 'ansible-galaxy",
        "named 'no_such_filter', and neither has Ansible roles/web/templates/page.j2:2",
        "missing Could not find or access 'absent.yml' play.yml:16",
        "missing connection: rplay has no connection 'winrm' play.yml:18",
    ] {
        assert!(flat.contains(entry), "expected {entry:?} in:\n{}", ran.output());
    }
    listener.set_nonblocking(true).unwrap();
    assert!(listener.accept().is_err() && !project.path("ran").exists());
}

#[test]
fn succeeds_only_if_all_can_run() {
    let playbook = local("{ping: }, {note: {path: note}}");
    let project = with_ansible();
    project
        .write("play.yml", &playbook)
        .rplay(&["doctor", "play.yml"])
        .succeeds()
        .prints("1 native, 1 bridged");
    project.rplay(&["doctor", "--no-bridge", "play.yml"]).exits(1).prints("missing  note: --no-bridge");
    without_ansible()
        .write("play.yml", &playbook)
        .rplay(&["doctor", "play.yml"])
        .exits(1)
        .prints("pipx install");
    project
        .write("play.yml", "- {hosts: all, roles: [absent]}")
        .rplay(&["doctor", "play.yml"])
        .exits(1)
        .prints("play.yml:1");
}

#[test]
fn goes_on_past_what_it_cannot_read() {
    let project = without_ansible();
    let playbook = r#"- hosts: localhost
  vars_files: [locked.yml]
  roles: [absent, web]
  tasks:
    - import_role: {name: gone}
    - debug: {msg: "{{ 1 + }}"}
      when: a ==
    - template: {src: other.txt, dest: /a, variable_start_string: "[[", variable_end_string: "]]"}
    - ping:
"#;
    project
        .write("play.yml", playbook)
        .write("locked.yml", "a: b")
        .write("phrase", "another")
        .write("other.txt", "{{ [[ a ]]")
        .write("roles/web/meta/main.yml", "dependencies: [lost]")
        .write("roles/web/tasks/main.yml", "- template: {src: page.j2, dest: /page}")
        .write("roles/web/templates/page.j2", "text\n{% if a %}\n{% endfor %}\n");
    project
        .rplay(&["vault", "encrypt", "--vault-id", "x@phrase", "--encrypt-vault-id", "x", "locked.yml"])
        .succeeds();
    let ran = project
        .rplay(&["doctor", "play.yml"])
        .exits(1)
        .prints("found 7 problems")
        .prints("ansible.builtin.ping");
    for place in [
        "locked.yml:1",
        "play.yml:3",
        "meta/main.yml:1",
        "play.yml:5",
        "play.yml:6",
        "play.yml:7",
        "page.j2:3",
    ] {
        assert!(ran.stdout.contains(place), "{place}\n{}", ran.stdout);
    }
}
