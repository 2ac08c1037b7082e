//! `--resume`.

use std::fs;
use std::os::unix::fs::PermissionsExt;
use std::path::PathBuf;

use crate::support::{Project, RPLAY, Run, repository, run};

/// Logs its argument, unless the file `trap` says that this very step should fail or kill rplay.
pub const STEP: &str = r#"#!/bin/sh
if [ "$(cut -d' ' -f2- trap 2>/dev/null)" = "$1" ]; then
  how=$(cut -d' ' -f1 trap)
  rm trap
  [ "$how" = fail ] || { kill -"$how" "$PPID"; sleep 0.2; }
  exit 1
fi
echo "$1" >>log
echo "said $1"
"#;

const PLAYBOOK: &str = r#"
- hosts: all
  gather_facts: false
  serial: [1, 2]
  roles: [base]
  tasks:
    - name: Once
      command: ./step "once-{{ 1 if inventory_hostname == 'a' else 2 }}"
      run_once: true
      register: once
    - set_fact: {mine: "{{ first.stdout }}/{{ once.stdout }}"}
    - include_tasks: inner.yml
      loop: [x, y]
      loop_control: {loop_var: outer}
    - block:
        - command: "false"
      rescue:
        - command: ./step "{{ inventory_hostname }} rescue"
    - command: ./step "{{ inventory_hostname }} last"
  handlers:
    - name: Restart
      command: ./step "{{ inventory_hostname }} handler"
- hosts: all
  gather_facts: false
  tasks:
    - copy: {content: "{{ mine }} {{ looped.results | map(attribute='stdout') }}", dest: "./{{ inventory_hostname }}.out"}
"#;

fn project() -> Project {
    let project = Project::new();
    project
        .write_executable("step", STEP)
        .write("play.yml", PLAYBOOK)
        .write("hosts", "a\nb\nc\n[all:vars]\nansible_connection=local\n")
        .write("roles/base/tasks/main.yml", "- command: ./step '{{ inventory_hostname }} first'\n  register: first\n  notify: Restart\n")
        .write("inner.yml", "- command: ./step '{{ inventory_hostname }} {{ outer }}{{ item }}'\n  loop: [1, 2]\n  register: looped\n");
    project
}

fn start(project: &Project, flags: &[&str]) -> Run {
    project.rplay(&[&["-i", "hosts", "-f", "1", "play.yml"], flags].concat())
}

/// Every step that ran, sorted, and what the last play wrote.
fn state(project: &Project) -> (Vec<String>, [String; 3]) {
    let mut steps: Vec<_> = project.read("log").lines().map(str::to_owned).collect();
    steps.sort();
    (steps, ["a.out", "b.out", "c.out"].map(|name| project.read(name)))
}

pub fn journals(project: &Project) -> Vec<PathBuf> {
    let entries = fs::read_dir(project.home().join(".local/state/rplay/runs")).into_iter().flatten();
    entries.map(|entry| entry.unwrap().path()).collect()
}

fn stop_at_every_step(how: &str, resume: &[&str]) {
    let reference = project();
    let recap = |run: Run| run.succeeds().stdout.rsplit("PLAY RECAP").next().unwrap().to_owned();
    let expected_recap = recap(start(&reference, &[]));
    let expected = state(&reference);
    assert_eq!(expected.0.len(), 26);
    for step in &expected.0 {
        let project = project();
        project.write("trap", format!("{how} {step}\n"));
        assert_ne!(start(&project, &[]).code, Some(0), "{step}");
        assert_eq!(recap(start(&project, resume)), expected_recap, "after stopping at {step}");
        assert_eq!(state(&project), expected, "after stopping at {step}");
        assert!(journals(&project).is_empty());
    }
}

#[test]
fn a_failure_at_any_step_resumes_to_the_same_state() {
    stop_at_every_step("fail", &["--resume"]);
}

#[test]
fn a_kill_at_any_step_resumes_to_the_same_state() {
    stop_at_every_step("KILL", &["--resume", "--in-flight", "repeat"]);
}

#[test]
fn a_command_that_was_cut_off_needs_a_decision() {
    let project = project();
    project.write("trap", "INT b last\n");
    start(&project, &[]).exits(99).prints("--resume -i hosts -f 1 play.yml");
    start(&project, &["--resume"]).exits(1).prints("'command' was cut off on b").prints("--in-flight");
    start(&project, &["--resume", "--in-flight", "skip"]).succeeds();
    assert!(!project.read("log").contains("b last") && project.read("log").contains("c last"));
}

#[test]
fn the_failed_task_may_be_edited_but_not_finished_ones() {
    let project = project();
    project.write("trap", "fail b last\n");
    start(&project, &[]).exits(2);
    project.write("play.yml", PLAYBOOK.replace("register: once", "register: twice"));
    start(&project, &["--resume"])
        .exits(1)
        .prints("the finished task 'Once' has been edited")
        .prints("play.yml:7");
    project.write("play.yml", PLAYBOOK.replace("    - set_fact", "    - debug:\n    - set_fact"));
    start(&project, &["--resume"]).exits(1).prints("'debug' stands where 'set_fact' had finished");
    project.write("play.yml", PLAYBOOK.replace(" last", " mended"));
    start(&project, &["--resume"]).succeeds().prints("has been edited");
    let ends: Vec<_> = state(&project)
        .0
        .into_iter()
        .filter(|step| step.ends_with("last") || step.ends_with("mended"))
        .collect();
    assert_eq!(ends, ["a last", "b mended", "c last"]);
}

#[test]
fn an_edited_source_file_stops_the_resume() {
    let project = Project::new();
    project.write("motd.j2", "one");
    project
        .play("- hosts: localhost\n  tasks:\n    - template: src=motd.j2 dest=./motd\n    - fail:\n", &[])
        .exits(2);
    project
        .write("motd.j2", "two")
        .rplay(&["--resume", "play.yml"])
        .exits(1)
        .prints("motd.j2, which the finished task");
}

#[test]
fn a_rescue_that_passes_the_failure_on_resumes_at_the_first_failure() {
    let project = project();
    let playbook = "
- hosts: localhost
  gather_facts: false
  tasks:
    - block: [command: ./step one, command: ./step two]
      rescue: [fail: ]
      always: [command: ./step always]
";
    project.write("trap", "fail two\n").play(playbook, &[]).exits(2);
    project.rplay(&["--resume", "play.yml"]).exits(1).prints("but its work may have been undone since");
    project.rplay(&["--resume", "--in-flight", "skip", "play.yml"]).succeeds();
    assert_eq!(project.read("log"), "one\nalways\ntwo\nalways\n");
}

#[test]
fn the_journal_is_private_and_survives_a_torn_write() {
    let project = project();
    project.write("trap", "fail c handler\n");
    start(&project, &[]).exits(2);
    let [journal] = &journals(&project)[..] else { panic!("expected one journal") };
    assert_eq!(journal.metadata().unwrap().permissions().mode() & 0o777, 0o600);
    let whole = fs::read_to_string(journal).unwrap();
    fs::write(journal, whole.replacen("\"format\":2", "\"format\":99", 1)).unwrap();
    start(&project, &["--resume"]).exits(1).prints("from a later rplay");
    fs::write(journal, whole + "{\"done\":{\"lane\":\"c").unwrap();
    start(&project, &["--resume"]).succeeds();
    assert_eq!(state(&project).0.len(), 26);
    start(&project, &["--resume"]).exits(1).prints("no run to resume");
}

#[test]
fn secrets_are_sealed_and_stay_masked() {
    let project = project();
    project.write("password", "opensesame").write("secret.yml", "token: tangovictor\n");
    project.rplay(&["vault", "encrypt", "--vault-password-file", "password", "secret.yml"]).succeeds();
    let playbook = "
- hosts: localhost
  gather_facts: false
  tasks:
    - include_vars: secret.yml
    - set_fact: {header: 'Bearer {{ token }}', number: '{{ 1000000 | random }}'}
    - {name: Echo, command: 'echo {{ token }} {{ number }}', register: echoed}
    - {name: Hidden, command: \"echo hotel{{ 'kilo' }}\", register: hidden, no_log: true}
    - set_fact: {made: \"{{ lookup('password', 'made') }}\"}
    - command: ./step gate
    - copy: {content: '{{ header }} {{ echoed.rc }} {{ hidden is changed }}', dest: ./out}
    - copy: {content: '{{ echoed.stdout == token ~ \" \" ~ number }} {{ hidden.stdout }}', dest: ./more}
    - debug: {msg: '{{ echoed.stdout }} {{ made }}'}
";
    let flags = ["--vault-password-file", "password", "-e", "db_password=xrayzulu"];
    project.write("trap", "fail gate\n").play(playbook, &flags).exits(2).never_prints("xrayzulu");
    let journal = fs::read_to_string(&journals(&project)[0]).unwrap();
    assert!(!journal.contains("tangovictor") && !journal.contains("hotelkilo"), "{journal}");
    project
        .write("other", "wrong")
        .play(playbook, &["--resume", "--vault-password-file", "other"])
        .exits(1)
        .prints("Vault password of that run");
    project
        .play(playbook, &[&flags[..], &["--resume"]].concat())
        .succeeds()
        .never_prints("tangovictor")
        .never_prints(project.read("made").trim());
    assert_eq!(project.read("more"), "True hotelkilo");
    assert_eq!(fs::read_dir(project.home().join(".local/state/rplay/keys")).unwrap().count(), 0);
    assert_eq!(project.read("out"), "Bearer tangovictor 0 True");
}

/// The fixture was written by the first release, for a run that failed at `b y2`.
#[test]
fn a_journal_of_format_1_still_resumes() {
    let project = project();
    project.write("trap", "fail a first\n");
    start(&project, &[]).exits(2);
    fs::copy(repository().join("tests/operating/journal-format-1.jsonl"), &journals(&project)[0]).unwrap();
    start(&project, &["--resume"]).succeeds();
    assert_eq!(project.read("log"), "b y2\nb rescue\nb last\nb handler\n");
    assert_eq!(project.read("b.out"), "said b first/said once-2 ['said b y1', 'said b y2']");
}

#[test]
fn a_second_run_at_once_leaves_the_journal_alone() {
    let project = Project::new();
    let playbook = format!(
        "- hosts: localhost\n  gather_facts: false\n  tasks:\n    - shell: test -e inner || {{ touch inner; {RPLAY} play.yml 2>&1; exit 1; }}\n"
    );
    project.play(&playbook, &[]).exits(2).prints("in progress in another process");
    run(project.command(RPLAY).args(["--resume", "play.yml"]))
        .succeeds()
        .prints("Resuming at 'shell' on localhost");
}
