//! A lookup that waits holds up only its own task, and gives way to signals and timeouts.

use crate::support::Project;

/// Waits until eight of its kind are running, and fails if they never are.
const MEET: &str = r#"#!/bin/sh
mkdir -p "$1" && touch "$1/$2"
for _ in $(seq 600); do [ "$(ls "$1" | wc -l)" = 8 ] && exit; sleep 0.05; done
exit 1
"#;
/// Stands for a lookup that takes a minute.
const DAWDLE: &str = "sleep 60; touch ended";

fn eight_hosts() -> Project {
    let project = Project::new();
    project.write_executable("meet", MEET).write("hosts", "h[1:8]\n[all:vars]\nansible_connection=local\n");
    project
}

#[test]
fn lookups_of_different_hosts_overlap() {
    for strategy in ["linear", "free"] {
        let playbook = r#"
- hosts: all
  gather_facts: false
  strategy: STRATEGY
  vars: {met: "{{ lookup('pipe', './meet ' ~ place ~ ' ' ~ inventory_hostname) }}"}
  tasks:
    - {set_fact: {hidden: "{{ met }}"}, vars: {place: fact}}
    - {command: "true {{ met }}", vars: {place: command}}
    - {debug: , loop: "{{ [met] }}", vars: {place: loop}}
    - {include_tasks: empty.yml, when: met == '', vars: {place: include}}
"#;
        let project = eight_hosts();
        project.write("empty.yml", "[]");
        project
            .play(&playbook.replace("STRATEGY", strategy), &["-i", "hosts", "-f", "8"])
            .succeeds()
            .recap("h8", "ok=4");
    }
}

#[test]
fn after_a_signal_nothing_new_starts() {
    for (task, errors) in [
        ("command: touch started-MET", "strict"),
        ("command: touch started-MET", "ignore"),
        ("set_fact: a=MET", "ignore"),
    ] {
        let lookup = format!("{{{{ lookup('pipe', wait, errors='{errors}') }}}}");
        let playbook = format!(
            "
- hosts: all
  gather_facts: false
  vars: {{wait: 'test -e calm || {{ ./meet place {{{{ inventory_hostname }}}} && kill -TERM $PPID; {DAWDLE}; }}; echo whole'}}
  tasks:
    - {}
      ignore_errors: true
    - command: touch started-{{{{ a | default('whole') }}}}
",
            task.replace("MET", &lookup)
        );
        let project = eight_hosts();
        let started = || {
            let names = project
                .path("")
                .read_dir()
                .unwrap()
                .map(|entry| entry.unwrap().file_name().into_string().unwrap());
            names.filter(|name| name.starts_with("started") || name == "ended").collect::<Vec<_>>()
        };
        project
            .play(&playbook, &["-i", "hosts", "-f", "8"])
            .exits(99)
            .prints("To continue from here")
            .never_prints("ignoring");
        assert_eq!(started(), [""; 0]);
        project.write("calm", "").play(&playbook, &["-i", "hosts", "--resume"]).succeeds();
        assert_eq!(started(), ["started-whole"]);
    }
}

#[test]
fn a_timeout_ends_a_template_that_waits() {
    let server = std::net::TcpListener::bind("127.0.0.1:0").unwrap();
    let silent = format!("'url', 'http://{}', timeout=900", server.local_addr().unwrap());
    for lookup in [format!("'pipe', '{DAWDLE}'"), format!("'pipe', '{DAWDLE}', errors='ignore'"), silent] {
        let project = Project::new();
        project
            .write("slow.j2", format!("{{{{ lookup({lookup}) }}}}"))
            .play("- hosts: localhost\n  gather_facts: false\n  tasks:\n    - {template: src=slow.j2 dest=./out, timeout: 1}\n", &[])
            .exits(2)
            .prints("Timed out after 1 second(s).");
        assert!(!project.path("ended").exists() && !project.path("out").exists());
    }
}
