//! JSON events, the plan and masking.

use std::process::Stdio;

use serde_json::Value;

use crate::support::{Project, RPLAY};

const PLAYBOOK: &str = "
- name: Site
  hosts: localhost
  gather_facts: false
  tasks:
    - {name: Banner, copy: {content: \"new\\n\", dest: ./motd}}
    - {name: Folders, file: {path: '{{ item }}', state: directory}, loop: [old, new]}
    - {name: Migrate, command: echo migrated}
    - {name: Elsewhere, command: echo never, when: false}
";

fn drifted() -> Project {
    let project = Project::new();
    project.write("motd", "old\n").write("old/file", "");
    project
}

#[test]
fn the_plan_lists_what_the_run_then_changes() {
    let project = drifted();
    let plan =
        project.play(PLAYBOOK, &["--check", "--diff", "--fail-on-change"]).exits(10).prints("-old\n+new");
    let expected = "Would change (2):\n  Banner [localhost]\n  Folders (item=new) [localhost]\n\
        Would run, with effects that a dry run cannot see (1):\n  Migrate [localhost]\n\n";
    assert!(plan.stdout.ends_with(expected), "{}", plan.stdout);
    assert_eq!(project.read("motd"), "old\n");
    project
        .play(PLAYBOOK, &["--output", "live"])
        .prints("Changed (3):\n  Banner [localhost]\n  Folders (item=new) [localhost]\n  Migrate [localhost]")
        .never_prints("Elsewhere");
    project.play(PLAYBOOK, &["--check", "--fail-on-change"]).succeeds().never_prints("PLAN");
}

#[test]
fn json_is_one_versioned_event_per_line() {
    let run = drifted().play(&format!("{PLAYBOOK}    - fail:\n"), &["--output", "json", "--diff"]).exits(2);
    assert_eq!(run.stderr, "");
    let events: Vec<Value> = run.stdout.lines().map(|line| serde_json::from_str(line).unwrap()).collect();
    assert!(events.iter().all(|event| event["version"] == 1 && event["time"].is_string()));
    let named = |name: &'static str| events.iter().filter(move |event| event["event"] == name);
    let finished: Vec<_> = named("task_finished").collect();
    assert_eq!(
        finished.iter().map(|event| &event["status"]).collect::<Vec<_>>(),
        ["changed", "changed", "changed", "skipped", "failed"]
    );
    assert!(finished[0]["diff"].as_str().unwrap().contains("-old\n+new"));
    assert_eq!(finished[4]["error"]["origin"]["line"], 10);
    assert_eq!(named("item_finished").map(|event| &event["item"]).collect::<Vec<_>>(), ["old", "new"]);
    assert_eq!(named("output").next().unwrap()["line"], "migrated");
    assert_eq!(named("recap").next().unwrap()["hosts"]["localhost"]["changed"], 3);
}

#[test]
fn secrets_are_masked_in_every_format() {
    let project = Project::new();
    project.write("password", "opensesame").write("secret.yml", "token: tangovictor\nflag: 'true'\n");
    project.rplay(&["vault", "encrypt", "--vault-password-file", "password", "secret.yml"]).succeeds();
    let playbook = "
- hosts: localhost
  gather_facts: false
  vars_files: [secret.yml]
  tasks:
    - {name: 'Use {{ token }}', debug: {msg: 'flag={{ flag }} {{ item }}'}, loop: ['{{ token | b64encode }}']}
    - copy: {content: 'key={{ token }}', dest: ./out}
    - shell: printf tango; sleep 0.1; echo victor; rm out; exit 1
";
    let flags = ["--vault-password-file", "password", "-vvvv", "--diff", "--output"];
    for format in ["plain", "live", "json"] {
        let run = project.play(playbook, &[&flags[..], &[format]].concat()).exits(2);
        run.never_prints("tangovictor")
            .never_prints("dGFuZ292aWN0b3I")
            .prints("+key=********")
            .prints("flag=true");
    }
    project.play(playbook, &[&flags[..], &["plain", "--show-secrets"]].concat()).prints("+key=tangovictor");
}

#[test]
fn a_closed_pipe_does_not_stop_the_run() {
    let project = drifted();
    let (reader, writer) = std::io::pipe().unwrap();
    drop(reader);
    let status = project
        .write("play.yml", PLAYBOOK)
        .command(RPLAY)
        .arg("play.yml")
        .stdout(writer)
        .stderr(Stdio::null())
        .status();
    assert!(status.unwrap().success());
    assert!(project.path("new").is_dir());
}

#[test]
fn secrets_are_masked_in_every_form_and_own_words_never() {
    let project = Project::new();
    let secrets = r#"
short: 'ZQa"<b>'
special: 'ZQquote"and\back<slash> é'
templated: "ZQbefore-{{ inventory_hostname }}-ZQafter"
phrase: 'correct ZQhorse "battery" staple'
"#;
    project
        .write("password", "opensesame")
        .write("vault.yml", secrets)
        .write("vault.j2", "token = ZQfile{{ 1 + 1 }}\nend\n");
    project.write(".env", "USER=deploy\nWORD=change\nFIELD=stdout\n");
    project
        .rplay(&["vault", "encrypt", "--vault-password-file", "password", "vault.yml", "vault.j2"])
        .succeeds();
    let playbook = r#"
- hosts: localhost
  gather_facts: false
  vars_files: [vault.yml]
  tasks:
    - debug:
        msg: ["{{ item | e }}", "{{ item | to_json | to_json }}", "{{ {'a': item | tojson} | to_json }}", "{{ item | to_yaml }}"]
      loop: "{{ [short, special, templated] }}"
    - command: true {{ phrase }}
    - shell: echo {{ phrase | quote }} | tr ' ' '\n'
    - template: {src: vault.j2, dest: ./made}
    - command: echo deployed by {{ lookup('rplay.builtin.dotenv', '.env').USER }}
"#;
    project
        .play(playbook, &["--vault-password-file", "password", "--diff", "-v"])
        .succeeds()
        .never_prints("ZQ")
        .prints(r#""stdout": "deployed by ********""#)
        .prints(r#""changed": true"#);
}
