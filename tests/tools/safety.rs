//! What the fact cache, the log and the callbacks must keep out, and must survive.

use std::fs;
use std::os::unix::fs::PermissionsExt;

use super::{linked, project};
use crate::support::{Project, RPLAY, Run, run, tool};

const CACHE: [(&str, &str); 3] = [
    ("ANSIBLE_CACHE_PLUGIN", "jsonfile"),
    ("ANSIBLE_CACHE_PLUGIN_CONNECTION", "cache"),
    ("ANSIBLE_GATHERING", "smart"),
];

fn cached(project: &Project, arguments: &[&str]) -> Run {
    run(project.command(RPLAY).envs(CACHE).args(arguments))
}

fn mode(project: &Project, path: &str) -> u32 {
    project.path(path).metadata().unwrap().permissions().mode() & 0o777
}

#[test]
fn ansible_and_rplay_read_each_others_facts() {
    let project = project();
    project.write(
        "play.yml",
        r#"
- hosts: web
  gather_subset: ["!all", "!min", user]
  tasks:
    - set_fact: {kept: [1, 1.5, {ü: !unsafe "{{ 1 }}"}, 2020-01-02, null], cacheable: true}
      when: kept is undefined
    - debug: {msg: "{{ hostvars.b.kept | map('type_debug') }} {{ hostvars.a.kept[2].ü }} {{ hostvars.a.ansible_user_id }}"}
      when: hostvars.b.kept is defined
"#,
    );
    let seen = "['int', 'float', 'dict', 'date', 'NoneType'] {{ 1 }} root";
    cached(&project, &["play.yml", "-l", "a"]).succeeds().prints("Gathering Facts");
    assert_eq!((mode(&project, "cache"), mode(&project, "cache/s1_a")), (0o700, 0o600));
    let real = run(project.command(tool("ansible-playbook")).envs(CACHE).arg("play.yml"));
    real.succeeds().prints(seen).recap("a", "ok=1 skipped=1").recap("b", "ok=3");
    cached(&project, &["play.yml", "-l", "b"]).succeeds().prints(seen).never_prints("Gathering Facts");

    project.write("cache/s1_a", "{\"__payl");
    cached(&project, &["play.yml"]).succeeds().prints("ignoring the cached facts in").recap("a", "ok=3");
    cached(&project, &["play.yml", "-l", "a", "--compat", "2.18"]).succeeds();
    assert!(project.read("cache/a").contains("\n    \"ansible_user_id\": \"root\""));
}

#[test]
fn a_cached_fact_cannot_steer_a_connection() {
    let project = project();
    let facts =
        r#"{\"ansible_connection\": \"winrm\", \"ansible_python_interpreter\": \"/no\", \"size\": 3}"#;
    project.write("cache/s1_a", format!(r#"{{"__payload__": "{facts}"}}"#));
    cached(&project, &["run", "a", "-a", "echo {{ size }} {{ ansible_python_interpreter }}"])
        .succeeds()
        .prints("3 /usr/bin");
}

#[test]
fn a_run_that_filled_the_cache_resumes() {
    let project = project();
    let tasks = "[{shell: echo x >>count}, {command: test -e mended}]";
    project
        .write("play.yml", format!("- {{hosts: a, gather_subset: ['!all', '!min', user], tasks: {tasks}}}"));
    cached(&project, &["doctor", "play.yml"]).succeeds();
    assert!(!project.path("cache").exists());
    cached(&project, &["play.yml"]).exits(2);
    cached(project.write("mended", ""), &["--resume", "play.yml"]).succeeds();
    assert_eq!(project.read("count"), "x\n");
}

#[test]
fn no_record_of_a_run_holds_a_secret() {
    let project = linked();
    project
        .write("password", "the password")
        .write("secret.yml", "token: planted-secret\nlate: found-out-later\n");
    project.rplay(&["vault", "encrypt", "--vault-password-file", "password", "secret.yml"]).succeeds();
    project.write("vault.yml", "token: planted-secret\n");
    project.rplay(&["vault", "encrypt", "--vault-password-file", "password", "vault.yml"]).succeeds();
    fs::rename(project.path("plugins"), project.path("callback_plugins")).unwrap();
    project.write(
        "play.yml",
        r#"
- name: "Play {{ token }}"
  hosts: a
  gather_facts: false
  vars_files: [vault.yml]
  tasks:
    - set_fact: {url: "https://{{ token }}@x", early: "{{ 'found-out' ~ '-later' }}", plain: visible, cacheable: true}
    - {name: "Use {{ token }}", command: "echo {{ token }}", loop: ["{{ token }}"], notify: h}
    - {debug: {msg: "{{ token }}"}, until: false, retries: 1, delay: 0, ignore_errors: true}
    - set_stats: {data: {token: "{{ token }}"}}
    - include_vars: secret.yml
  handlers: [{name: h, debug: {msg: planted-secret}}]
"#,
    );
    let mut runner = project.command("ansible-runner");
    runner.args(["run", ".", "--project-dir", ".", "--ident", "1", "-p", "play.yml"]);
    runner.arg("--cmdline=--vault-password-file password").env("RPLAY_ANSIBLE_PYTHON", tool("python"));
    runner.env("ANSIBLE_LOG_PATH", "artifacts/log").env("ANSIBLE_CALLBACKS_ENABLED", "junit,profile_tasks");
    let ran = run(runner.env("JUNIT_OUTPUT_DIR", "artifacts")).succeeds().never_prints("planted-secret");
    ran.prints("diary: ok a False ********").prints("the fact 'url' holds a secret");
    let found = |text: &str| run(project.command("grep").args(["-rl", text, "artifacts"])).stdout;
    assert_eq!(found("planted-secret"), "");
    assert!(found("Use \\*\\*").contains(".xml") && found("Use \\*\\*").contains("artifacts/log"));
    let facts = project.read("artifacts/1/fact_cache/s1_a");
    assert!(facts.contains("visible") && !facts.contains("found-out-later"), "{facts}");
    assert_eq!(mode(&project, "artifacts/log"), 0o600);
}

#[test]
fn a_broken_callback_or_log_does_not_stop_the_run() {
    let project = project();
    let plugin =
        project.read("plugins/diary.py").replace("self.say(playbook._file_name)", "raise KeyError(1)");
    project.write(
        "callback_plugins/diary.py",
        plugin.replace("self.say(\"handler\",", "__import__('os')._exit(1), ("),
    );
    let mut rplay = project.command(RPLAY);
    rplay.args(["site.yml", "-l", "a"]).env("ANSIBLE_LOG_PATH", "no/such/folder");
    rplay.env("ANSIBLE_STDOUT_CALLBACK", "absent");
    run(&mut rplay)
        .succeeds()
        .prints("cannot write the log")
        .prints("these callbacks do not run: absent, diary");
    let bridged = run(rplay.env("RPLAY_ANSIBLE_PYTHON", tool("python"))).succeeds().recap("a", "failed=0");
    let bridged = bridged.prints("'absent' does not run").prints("failed in v2_playbook_on_start");
    bridged.prints("diary: Site").prints("miss the rest of the run");
}

#[test]
fn pull_keeps_a_password_to_itself_and_a_strangers_folder_whole() {
    let project = linked();
    project.write("mine/local.yml", "- {hosts: localhost, gather_facts: false}");
    let url = "http://me:planted-secret@127.0.0.1:1/lab.git";
    let pulled = run(project.command("ansible-pull").args(["-U", url, "-d", "mine", "--force", "--purge"]));
    pulled.succeeds().prints("Unable to update").never_prints("planted-secret");
    assert!(project.path("mine/local.yml").exists());
}

#[test]
fn without_a_terminal_the_debugger_lets_the_run_go_on() {
    let playbook =
        "- {hosts: a, strategy: debug, gather_facts: false, tasks: [{ping: , debugger: always}, {fail: }]}";
    project().play(playbook, &[]).exits(2).recap("a", "ok=1 failed=1").never_prints("(debug)");
}
