//! A resumed run ends as an undisturbed one would, or refuses before it changes anything.

use std::fs;

use super::resume::{STEP, journals};
use crate::support::{Project, RPLAY, Run, run};

/// A play that stops at `./step NAME`, and is resumed with the command that it printed.
struct Stopped {
    project: Project,
    command: String,
}

fn project() -> Project {
    let project = Project::new();
    project
        .write_executable("step", STEP)
        .write("log", "")
        .write("hosts", "a\nb\nc\n[all:vars]\nansible_connection=local\n");
    project
}

fn with_vault(variables: &str) -> Project {
    let project = project();
    project
        .write("phrase", "phrase")
        .write("vault.yml", variables)
        .write("ansible.cfg", "[defaults]\nvault_password_file=phrase\n");
    project.rplay(&["vault", "encrypt", "vault.yml"]).succeeds();
    project
}

fn stop(project: Project, trap: &str, hosts: &str, body: &str, flags: &[&str]) -> Stopped {
    let playbook = format!("- hosts: {hosts}\n  gather_facts: false{body}");
    let output = project
        .write("trap", format!("{trap}\n"))
        .play(&playbook, &[&["-i", "hosts", "-f", "1"], flags].concat())
        .fails()
        .output();
    let command = output
        .lines()
        .find_map(|line| line.strip_prefix("To continue from here: "))
        .expect(&output)
        .to_owned();
    Stopped { project, command }
}

impl Stopped {
    fn resume(&self, flags: &str) -> Run {
        run(self.project.command("sh").args(["-c", &format!("{} {flags}", self.command)]))
    }

    #[track_caller]
    fn refuses(&self, flags: &str, reason: &str) {
        let before = self.project.read("log");
        self.resume(flags).fails().prints(reason).never_prints("changed: [");
        assert_eq!(self.project.read("log"), before);
    }

    fn log(&self) -> String {
        self.project.read("log").lines().collect::<Vec<_>>().join(", ")
    }

    fn edit(&self, file: &str, old: &str, new: &str) {
        self.project.write(file, self.project.read(file).replace(old, new));
    }
}

#[test]
fn what_a_task_found_is_never_looked_for_again() {
    let project = with_vault("db_user: shop");
    project.write("shop/r1/x", "").write("shop/r2/x", "");
    let body = r#"
  vars_files: [vault.yml]
  tasks:
    - block:
        - {find: {paths: shop, file_type: directory}, register: old}
        - {set_fact: {password: "{{ lookup('password', '/dev/null') }}"}, no_log: true}
        - file: {path: shop/new, state: directory}
        - {copy: {content: "{{ password }}", dest: ./lock}, no_log: true}
        - command: ./step gate
        - {file: {path: "{{ item.path }}", state: absent}, loop: "{{ old.files }}"}
        - {copy: {content: "{{ password }}", dest: ./application}, no_log: true}
      always:
        - shell: test -e database || cp lock database; rm lock
"#;
    let stopped = stop(project, "fail gate", "a", body, &[]);
    let journal = fs::read_to_string(&journals(&stopped.project)[0]).unwrap();
    assert!(!journal.contains(&stopped.project.read("database")));
    stopped.resume("").succeeds();
    let left: Vec<_> =
        stopped.project.path("shop").read_dir().unwrap().map(|entry| entry.unwrap().file_name()).collect();
    assert_eq!(left, ["new"]);
    assert_eq!(stopped.project.read("database"), stopped.project.read("application"));
}

#[test]
fn the_printed_command_works_or_cannot_run() {
    let body = "\n  vars_files: [vault.yml]\n  tasks:\n    - command: ./step gate\n    - command: ./step {{ stage }}\n";
    for flags in [
        &["-e", "stage=staging"][..],
        &["-estage=staging"],
        &["--extra-vars={stage: staging}"],
        &["-e", "stage=x db_pass=y"],
    ] {
        let stopped = stop(with_vault("name: staging"), "fail gate", "a", body, flags);
        assert!(
            !stopped.command.contains("staging") && !stopped.command.contains("=y"),
            "{}",
            stopped.command
        );
        stopped.refuses("", "stands for variables that rplay did not print");
    }
    let stopped = stop(
        with_vault("words: [resume, play, hosts, continue]"),
        "fail gate",
        "a",
        body,
        &["-e", "stage=live"],
    );
    stopped.resume("").succeeds();
    assert_eq!(stopped.log(), "gate, live");
}

const DRAINED: &str = r#"
  tasks:
    - command: ./step "{{ inventory_hostname }} before"
    - block:
        - copy: {content: "", dest: "./drained-{{ inventory_hostname }}"}
        - template: {src: version.j2, dest: "./version-{{ inventory_hostname }}", validate: "test -e drained-{{ inventory_hostname }} -a -e %s"}
        - shell: test -e drained-{{ inventory_hostname }} && exec ./step "{{ inventory_hostname }} upgrade"
      always:
        - file: {path: "./drained-{{ inventory_hostname }}", state: absent}
"#;

fn drained(trap: &str) -> Stopped {
    let project = project();
    project.write("version.j2", "one");
    stop(project, trap, "a:b", DRAINED, &[])
}

#[test]
fn a_block_that_was_cleaned_up_starts_again() {
    let stopped = drained("fail b upgrade");
    stopped.resume("").succeeds().recap("b", "ok=5 changed=5");
    assert_eq!(stopped.log(), "a before, b before, a upgrade, b upgrade");
    assert!(!stopped.project.path("drained-b").exists());
}

#[test]
fn a_host_that_had_finished_a_changed_task_runs_its_block_again() {
    let stopped = drained("fail b upgrade");
    stopped.project.write("version.j2", "two");
    stopped.refuses("", "'shell' had finished on a, but its work may have been undone since");
    stopped.resume("--in-flight repeat").succeeds();
    assert_eq!(stopped.log(), "a before, b before, a upgrade, a upgrade, b upgrade");
    assert_eq!(["version-a", "version-b"].map(|name| stopped.project.read(name)), ["two"; 2]);
    assert!(!stopped.project.path("drained-a").exists());
}

#[test]
fn a_rollback_is_not_taken_for_success() {
    for ending in ["fail:", "assert: {that: false}", "command: 'false'"] {
        let body = format!(
            "
  tasks:
    - block:
        - {{copy: {{content: new, dest: ./version}}, notify: Restart}}
        - command: ./step health
      rescue:
        - copy: {{content: old, dest: ./version}}
        - {ending}
  handlers:
    - {{name: Restart, command: ./step restart}}
"
        );
        let stopped = stop(project(), "fail health", "a", &body, &[]);
        stopped.resume("").succeeds().recap("a", "rescued=0");
        assert_eq!(
            (stopped.project.read("version"), stopped.log()),
            ("new".into(), "health, restart".into())
        );
    }
}

#[test]
fn what_was_made_before_the_block_that_removed_it_is_made_again() {
    let body = r#"
  tasks:
    - command: ./step first
    - {tempfile: {state: directory}, register: scratch}
    - block:
        - shell: test -d {{ scratch.path }} && exec ./step use
      always:
        - file: {path: "{{ scratch.path }}", state: absent}
"#;
    let stopped = stop(project(), "fail use", "a", body, &[]);
    stopped.resume("").succeeds();
    assert_eq!(stopped.log(), "first, use");
}

#[test]
fn a_shared_set_up_is_there_for_a_host_that_comes_late() {
    let body = r#"
  tasks:
    - command: ./step "{{ inventory_hostname }} before"
    - block:
        - {copy: {content: "", dest: ./noout}, run_once: true}
        - shell: test -e noout && exec ./step "{{ inventory_hostname }} reboot"
      always:
        - {file: {path: ./noout, state: absent}, run_once: true}
"#;
    for trap in ["fail b before", "fail b reboot"] {
        let stopped = stop(project(), trap, "a:b", body, &[]);
        stopped.resume("").succeeds();
        assert_eq!(stopped.log().matches("reboot").count(), 2);
        assert!(!stopped.project.path("noout").exists());
    }
}

#[test]
fn a_change_in_what_a_finished_task_read_is_refused() {
    let copy = |content: &str| format!("copy: {{content: \"{{{{ {content} }}}}\", dest: ./out}}");
    for (task, file, named) in [
        (copy("app.name"), "vars.yml", "the variable 'inner'"),
        ("{debug: , when: inner == 'old', register: said}".into(), "", ""),
        ("template: {src: main.j2, dest: ./out}".into(), "templates/part.j2", "part.j2"),
        (copy("lookup('file', 'text')"), "text", "text"),
        (copy("lookup('file', 'text')"), "files/text", "files/text"),
        (copy("query('fileglob', 'tree/*')"), "tree/added", "tree/*"),
        (copy("hostvars.b.own"), "host_vars/b.yml", "a host's variable 'own'"),
        ("copy: {src: tree, dest: ./out}".into(), "tree/deep/file", "tree"),
        ("{command: 'true {{ item }}', loop: '{{ [app.name] }}'}".into(), "vars.yml", "the variable 'inner'"),
        ("{command: 'true', when: inner != 'old'}".into(), "vars.yml", "the variable 'inner'"),
        ("{meta: end_host, when: inner != 'old'}".into(), "vars.yml", "the variable 'inner'"),
    ] {
        let project = project();
        for name in ["templates/part.j2", "text", "tree/deep/file", "tree/file"] {
            project.write(name, "old");
        }
        project
            .write("vars.yml", "inner: old\napp: {name: '{{ inner }}'}")
            .write("host_vars/b.yml", "own: old")
            .write("templates/main.j2", "{% include 'part.j2' %}");
        let body =
            format!("\n  vars_files: [vars.yml]\n  tasks:\n    - {task}\n    - command: ./step gate\n");
        let stopped = stop(project, "fail gate", "a", &body, &[]);
        if file.is_empty() {
            stopped.resume("-e unrelated=1 -v").succeeds();
            continue;
        }
        let old = fs::read_to_string(stopped.project.path(file)).unwrap_or_default();
        stopped.project.write(file, old.replace("old", "mended"));
        stopped.refuses("", &format!("{named}, which the finished task"));
    }
}

#[test]
fn another_machine_or_account_is_refused_but_another_login_is_not() {
    let body = "\n  tasks:\n    - command: ./step first\n    - command: ./step gate\n";
    let stopped = stop(project(), "fail gate", "a", body, &[]);
    stopped.refuses(
        "-e 'ansible_connection=ssh ansible_host=127.0.0.1 ansible_port=1'",
        "the variable 'ansible_connection'",
    );
    stopped.edit("play.yml", "  tasks:", "  become: true\n  become_user: nobody\n  tasks:");
    stopped.refuses("", "a keyword of its block, role or play");
    stopped.edit("play.yml", "  become: true\n", "");
    stopped.resume("-e 'ansible_user=other ansible_port=1 ansible_password=new'").succeeds();
}

#[test]
fn a_variable_may_be_mended_where_no_finished_task_depends_on_it() {
    let project = project();
    project.write("app.yml", "app: {name: shop, port: wrong}");
    let body = r#"
  tasks:
    - include_vars: app.yml
    - assert: {that: app.port is defined}
    - {command: "./step {{ app.name }}{{ item }}", loop: "{{ [1, app.name] }}"}
    - command: ./step {{ app.port }}
"#;
    let stopped = stop(project, "fail wrong", "a", body, &[]);
    stopped.edit("app.yml", "wrong", "right");
    stopped.resume("").succeeds();
    assert_eq!(stopped.log(), "shop1, shopshop, right");
}

#[test]
fn hosts_that_went_on_without_the_failed_one_catch_up() {
    let body = r#"
  tasks:
    - command: ./step "{{ inventory_hostname }} first"
    - command: ./step "{{ inventory_hostname }} follows {{ ansible_play_hosts[0] }}"
    - copy: {content: "{{ ansible_play_hosts | join }}", dest: "./peers-{{ inventory_hostname }}"}
    - lineinfile: {path: "./peers-{{ inventory_hostname }}", line: end}
"#;
    let stopped = stop(project(), "fail b first", "a:b", body, &[]);
    stopped.resume("").succeeds();
    assert_eq!(stopped.log(), "a first, a follows a, b first, b follows a");
    assert_eq!(["peers-a", "peers-b"].map(|name| stopped.project.read(name)), ["ab\nend\n"; 2]);
}

#[test]
fn a_meta_task_keeps_its_verdict() {
    let body = "
  tasks:
    - {meta: end_host, when: \"'marker' is exists\"}
    - command: touch marker
    - command: ./step gate
";
    let stopped = stop(project(), "fail gate", "a", body, &[]);
    stopped.resume("").succeeds();
    assert_eq!(stopped.log(), "gate");
}

#[test]
fn a_task_that_ran_once_does_not_run_again_whatever_the_inventory() {
    let body = "\n  tasks:\n    - {command: ./step migrate, run_once: true}\n    - command: ./step {{ inventory_hostname }}\n";
    for hosts in ["b\nc", "new\na\nb\nc", "c\nb\na", "x\ny"] {
        let stopped = stop(project(), "fail b", "all", body, &[]);
        stopped.edit("hosts", "a\nb\nc", hosts);
        stopped.resume("").succeeds();
        assert_eq!(stopped.log().matches("migrate").count(), 1, "{hosts}");
    }
}

#[test]
fn shuffled_batches_stay_as_they_were() {
    let body = "\n  order: shuffle\n  serial: 2\n  tasks:\n    - {command: './step {{ ansible_play_batch | join }}', run_once: true}\n    - {command: ./step last, when: inventory_hostname == ansible_play_hosts_all | last}\n";
    let project = project();
    project.write("hosts", "h[a:l]\n[all:vars]\nansible_connection=local\n");
    let stopped = stop(project, "fail last", "all", body, &[]);
    let before = stopped.log();
    stopped.resume("").succeeds();
    assert_eq!(stopped.log(), before + ", last");
}

#[test]
fn a_background_job_that_ended_with_rplay_is_started_again() {
    let body = "
  tasks:
    - {wait_for: {path: ./signal, timeout: 300}, async: 400, poll: 0, register: job}
    - command: ./step gate
    - {async_status: {jid: '{{ job.ansible_job_id }}'}, register: seen, until: seen.finished, retries: 300, delay: 0.1}
";
    let stopped = stop(project(), "TERM gate", "a", body, &[]);
    stopped.project.write("signal", "");
    stopped.resume("--in-flight repeat").succeeds();
}

/// The first release wrote the fixture, with `secret` as a known secret.
#[test]
fn a_value_that_format_1_withheld_is_never_made_up() {
    let body = "
  tasks:
    - {name: Echo, command: echo secret, register: echoed}
    - command: ./step gate
    - block: [{command: \"./step {{ echoed.stdout | default('made-up') }}\", ignore_errors: true}]
      rescue: [command: ./step rescued]
";
    let stopped = stop(project(), "fail gate", "a", body, &[]);
    fs::write(&journals(&stopped.project)[0], include_str!("journal-format-1-withheld.jsonl")).unwrap();
    run(stopped.project.command(RPLAY).args(["--resume", "-i", "hosts", "play.yml"]))
        .exits(1)
        .prints("the journal does not hold this part of the result of \"Echo\"");
    assert_eq!(stopped.log(), "gate");
}

#[test]
fn a_shared_set_up_is_there_for_a_host_that_was_lost_in_its_block() {
    let body = r#"
  tasks:
    - block:
        - {copy: {content: "", dest: ./noout}, run_once: true}
        - shell: test -e noout && exec ./step "{{ inventory_hostname }} reboot"
          vars: {ansible_connection: "{{ 'ssh' if inventory_hostname == lost else 'local' }}", ansible_host: 127.0.0.1, ansible_port: 1}
      always:
        - {file: {path: ./noout, state: absent}, run_once: true}
"#;
    for lost in ["lost=a", "lost=b"] {
        let stopped = stop(project(), "", "a:b", body, &["-e", lost]);
        stopped.resume("-e lost=none").succeeds();
        assert_eq!(stopped.log().matches("reboot").count(), 2);
        assert!(!stopped.project.path("noout").exists());
    }
}

#[test]
fn a_play_may_be_added_only_after_those_that_have_begun() {
    let play = |step| {
        format!(
            "- {{hosts: all, gather_facts: false, tasks: [{{command: ./step {step}, run_once: true}}], name: {step}}}\n"
        )
    };
    let body = format!("\n  tasks:\n    - command: ./step {{{{ inventory_hostname }}}}\n{}", play("migrate"));
    let stopped = stop(project(), "fail b", "all", &body, &[]);
    stopped.edit("play.yml", &play("migrate"), &(play("added") + &play("migrate")));
    stopped.refuses("", "plays have been added, removed or moved, and play 2 had begun");
    stopped.edit("play.yml", &(play("added") + &play("migrate")), &(play("migrate") + &play("added")));
    stopped.resume("").succeeds();
    assert_eq!(stopped.log(), "a, c, migrate, b, added");
}

#[test]
fn a_variable_that_was_read_on_many_hosts_is_watched_on_all() {
    let project = project();
    project.write("hosts", "a\nh[1:20]\n[all:vars]\nansible_connection=local\nport=1\n");
    let body = "
  tasks:
    - copy: {content: \"{{ groups.all | map('extract', hostvars, 'port') | join }}\", dest: ./ports}
    - command: ./step gate
";
    let stopped = stop(project, "fail gate", "a", body, &[]);
    stopped.project.write("host_vars/h20.yml", "port: 2");
    stopped.refuses("", "a host's variable 'port'");
    stopped.project.write("host_vars/h20.yml", "other: 2");
    stopped.resume("").succeeds();
}

#[test]
fn edits_that_one_resume_accepted_do_not_stop_the_next() {
    let body = "
  tasks:
    - command: ./step '{{ inventory_hostname }} old'
    - command: ./step '{{ inventory_hostname }} dropped'
- hosts: a:b
  gather_facts: false
  tasks:
    - command: ./step '{{ inventory_hostname }} last'
";
    let stopped = stop(project(), "fail b old", "a:b", body, &[]);
    stopped.edit("play.yml", "old'\n    - command: ./step '{{ inventory_hostname }} dropped'", "new'");
    stopped.project.write("trap", "fail b last\n");
    stopped.resume("").exits(2);
    stopped.project.write("play.yml", stopped.project.read("play.yml") + "    - command: ./step added\n");
    stopped.resume("").succeeds();
    assert_eq!(stopped.log(), "a old, a dropped, a last, b new, b last, added, added");
}

#[test]
fn an_error_in_a_rescue_is_no_verdict() {
    let body = r#"
  tasks:
    - block: [command: "false"]
      rescue:
        - command: ./step once
        - set_fact: {said: "{{ lookup('pipe', './step gate') }}"}
"#;
    let stopped = stop(project(), "fail gate", "a", body, &[]);
    stopped.resume("").succeeds();
    assert_eq!(stopped.log(), "once, gate");
}

#[test]
fn a_shared_failure_that_is_being_rescued_stands_for_every_host() {
    let body = r#"
  tasks:
  - block:
    - block:
      - {command: "false", run_once: true}
      - command: ./step never
      always:
      - command: ./step tidy-{{ inventory_hostname }}
      - command: ./step cut-{{ inventory_hostname }}
    rescue:
    - command: ./step rescue-{{ inventory_hostname }}
"#;
    let undisturbed = project();
    let playbook = format!("- hosts: a:b\n  gather_facts: false{body}");
    let code = undisturbed.play(&playbook, &["-i", "hosts", "-f", "1"]).code;
    let stopped = stop(project(), "TERM cut-a", "a:b", body, &[]);
    assert_eq!(stopped.resume("--in-flight repeat").never_prints("cannot resume").code, code);
    assert_eq!(stopped.project.read("log"), undisturbed.read("log"));
}

#[test]
fn a_shared_failure_is_tried_again_for_the_host_that_was_rescued_too() {
    let body = "
  tasks:
  - block:
    - {command: ./step once, run_once: true}
    - command: ./step rest-{{ inventory_hostname }}
    rescue:
    - command: ./step rescue-{{ inventory_hostname }}
  - {name: After, command: './step after-{{ inventory_hostname }}'}
";
    let stopped = stop(project(), "fail once", "a:b", body, &[]);
    stopped.refuses("", "'After' had finished on a");
    stopped.resume("--in-flight skip").succeeds();
    assert_eq!(stopped.log(), "rescue-a, after-a, once, rest-a, rest-b, after-b");
}

#[test]
fn a_later_command_that_a_host_had_finished_is_asked_about_once_edited() {
    for (answer, end) in [("skip", "new-b"), ("repeat", "new-a, new-b")] {
        let body = "
  tasks:
  - command: ./step first-{{ inventory_hostname }}
  - {name: Work, command: './step old-{{ inventory_hostname }}'}
";
        let stopped = stop(project(), "fail first-b", "a:b", body, &[]);
        stopped.edit("play.yml", "old-", "new-");
        stopped.refuses("", "'Work' had finished on a, but it has been edited since");
        stopped.resume(&format!("--in-flight {answer}")).succeeds();
        assert_eq!(stopped.log(), format!("first-a, old-a, first-b, {end}"));
    }
}
