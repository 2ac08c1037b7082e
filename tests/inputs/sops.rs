//! Files from the real sops open without it, and altered ones do not.

use serde_json::json;

use super::json;
use crate::support::{Project, RPLAY, Run, run, tool};

const VARIABLES: &str = "group_vars/all.sops.yaml";
const CLEAR: &str = r#"# about the file
password: hunter2-from-sops
port: 5432
ratio: 1.5
enabled: true
nothing: null
empty: ""
day: 2024-01-02
like_a_flag: "yes"
like_a_number: "0644"
awkward: 'a: b # c'
key: |
    first line
    second line
users:
    # about the list
    - name: é
      note: |-
        one
        two
    - [1, two]
note_unencrypted: "in the open"
day_unencrypted: 2024-01-02T03:04:05.5Z
"#;

/// A project with an age key where sops looks for it, and that key's recipient.
fn project() -> (Project, String) {
    let project = Project::new();
    let keys = project.home().join(".config/sops/age/keys.txt");
    std::fs::create_dir_all(keys.parent().unwrap()).unwrap();
    run(project.command(tool("age-keygen")).arg("-o").arg(&keys)).succeeds();
    let recipient = run(project.command(tool("age-keygen")).arg("-y").arg(&keys)).succeeds().stdout;
    (project, recipient.trim().to_owned())
}

fn sops(project: &Project, arguments: &[&str]) -> String {
    run(project.command(tool("sops")).args(arguments)).succeeds().stdout
}

fn variables(project: &Project) -> Run {
    project.rplay(&["inventory", "-i", "box,", "--host", "box"])
}

#[test]
fn opens_variables_under_every_rule() {
    let (project, recipient) = project();
    for rule in [
        "",
        "encrypted_regex: ^(password|users)$",
        "unencrypted_regex: ^(port|ratio|enabled|day)$",
        "encrypted_suffix: word, mac_only_encrypted: true",
    ] {
        project
            .write(".sops.yaml", format!("creation_rules: [{{age: {recipient}, {rule}}}]"))
            .write(VARIABLES, CLEAR);
        sops(&project, &["--encrypt", "--in-place", VARIABLES]);
        assert!(!project.read(VARIABLES).contains("hunter2"));
        let ours = json(variables(&project));
        project.write("group_vars/all.yml", sops(&project, &["--decrypt", VARIABLES]));
        std::fs::remove_file(project.path(VARIABLES)).unwrap();
        assert_eq!(ours, json(variables(&project)), "{rule}");
        assert_eq!(ours["password"], "hunter2-from-sops");
        std::fs::remove_file(project.path("group_vars/all.yml")).unwrap();
    }
}

#[test]
fn the_lookup_gives_what_sops_prints_and_masks_it() {
    let (project, recipient) = project();
    let files = [
        ("a.yaml", format!("{CLEAR}---\nsecond: document\n")),
        (
            "a.json",
            json!({"password": "hunter2-json", "list": [1, 2.5, {}], "n_unencrypted": 10}).to_string(),
        ),
        ("a.env", "# note\nPASSWORD=hunter2-env\nTWO=a\\nb\n".to_owned()),
        ("a.pem", "hunter2-binary\nsecond line\n".to_owned()),
    ];
    for (name, clear) in &files {
        project.write(name, clear);
        sops(&project, &["--encrypt", "--in-place", "--age", &recipient, name]);
    }
    let playbook = "
- hosts: localhost
  gather_facts: false
  tasks:
    - copy: {content: \"{{ lookup('community.sops.sops', item, rstrip=false) }}\", dest: '{{ item }}.out'}
      loop: [a.yaml, a.json, a.env, a.pem]
";
    project.play(playbook, &["--diff"]).succeeds().prints("PASSWORD=********").never_prints("hunter2");
    for (name, _) in files {
        assert_eq!(project.read(&format!("{name}.out")), sops(&project, &["--decrypt", name]));
    }
}

#[test]
fn an_altered_file_is_refused() {
    let (project, recipient) = project();
    project.write(VARIABLES, CLEAR);
    let sealed = sops(&project, &["--encrypt", "--age", &recipient, VARIABLES]);
    let line = |key: &str| sealed.lines().find(|line| line.trim_start().starts_with(key)).unwrap();
    for altered in [
        sealed.replace("in the open", "changed"),
        sealed.replace(line("port:"), ""),
        sealed.replace(line("port:"), "port: 5432"),
        sealed.replace("\npassword:", "\nrenamed:"),
        sealed.replace(line("lastmodified:"), "    lastmodified: \"2020-01-01T00:00:00Z\""),
        sealed.replace(line("mac:"), "    mac: none"),
        format!("added_unencrypted: x\n{sealed}"),
    ] {
        variables(project.write(VARIABLES, altered)).fails().prints("was altered").never_prints("hunter2");
    }
    variables(project.write(VARIABLES, CLEAR)).fails().prints("no SOPS metadata");
    let windows = format!("\u{feff}{}", sealed.replace('\n', "\r\n"));
    assert_eq!(json(variables(project.write(VARIABLES, windows)))["key"], "first line\nsecond line\n");
}

#[test]
fn finds_the_key_where_sops_does() {
    let (project, recipient) = project();
    sops(project.write(VARIABLES, CLEAR), &["--encrypt", "--in-place", "--age", &recipient, VARIABLES]);
    std::fs::rename(project.home().join(".config/sops/age/keys.txt"), project.path("key")).unwrap();
    variables(&project)
        .fails()
        .prints(&format!("found no age key for {recipient}"))
        .prints("SOPS_AGE_KEY_FILE");
    for (name, value) in [("SOPS_AGE_KEY_FILE", "key".to_owned()), ("SOPS_AGE_KEY", project.read("key"))] {
        let mut command = project.command(RPLAY);
        assert_eq!(
            json(run(command.env(name, value).args(["inventory", "-i", "a,", "--host", "a"])))["port"],
            5432
        );
    }
    assert_eq!(
        json(variables(project.write("ansible.cfg", "[community.sops]\nage_keyfile = key")))["port"],
        5432
    );
}

#[test]
fn key_groups_go_through_the_sops_program() {
    let (project, recipient) = project();
    let group = format!("{{age: [{recipient}]}}");
    project.write(".sops.yaml", format!("creation_rules: [{{key_groups: [{group}, {group}]}}]"));
    sops(project.write(VARIABLES, CLEAR), &["--encrypt", "--in-place", VARIABLES]);
    variables(&project).fails().prints("need the sops program");
    assert_eq!(json(variables(project.provide("sops", &tool("sops"))))["password"], "hunter2-from-sops");
}
