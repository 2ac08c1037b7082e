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
fn merge_keys_mean_what_they_did_before_encryption() {
    let (project, recipient) = project();
    let clear = "base: &base {user: admin, port: 22}\nother: &other {user: nobody, shell: sh}\n\
                 one: {<<: *base, port: 2222}\nboth: {<<: [*base, *other]}\n";
    let sealed = sops(project.write(VARIABLES, clear), &["--encrypt", "--age", &recipient, VARIABLES]);
    let quoted = sealed.replace("ENC[", "'ENC[").replace("]\n", "]'\n");
    for text in [sealed, quoted] {
        let ours = json(variables(project.write(VARIABLES, text)));
        assert_eq!(ours["one"], json!({"user": "admin", "port": 2222}));
        assert_eq!(ours["both"], json!({"user": "admin", "port": 22, "shell": "sh"}));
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
        ("a.env", "# note\nPASSWORD=hunter2-env\nTWO=a\\nb\nTWO=again\nEMPTY=\n".to_owned()),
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
fn text_that_the_mac_does_not_cover_is_refused() {
    let (project, recipient) = project();
    for (name, clear, added, complaint) in [
        ("a.env", "PASSWORD=hunter2\n", "PASSWORD=planted", "PASSWORD does not decrypt"),
        ("a.env", "NOTE_unencrypted=open\n", "NOTE_unencrypted=planted", "MAC does not match"),
        ("a.env", "PASSWORD=hunter2\n", "echo planted", "would not have written line 1"),
        ("a.env", "PASSWORD=hunter2\n", "sops=planted", "would not have written line 1"),
        ("a.yaml", "password: hunter2\n", "password: planted", "line 2: found duplicate mapping key"),
        ("a.yaml", "password: hunter2\n", "<<: {password: planted}", "<<.password does not decrypt"),
    ] {
        let sealed = sops(project.write(name, clear), &["--encrypt", "--age", &recipient, name]);
        project.write(name, format!("{added}\n{sealed}"));
        run(project.command(tool("sops")).args(["--decrypt", name])).fails();
        let task = format!("debug: {{msg: \"{{{{ lookup('community.sops.sops', '{name}') }}}}\"}}");
        project
            .play(&format!("- {{hosts: localhost, gather_facts: false, tasks: [{task}]}}"), &[])
            .fails()
            .prints(complaint)
            .never_prints("planted");
    }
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
