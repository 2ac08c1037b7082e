//! Reads that go to a host before their task's turn change no result.

use rand::rngs::StdRng;
use rand::seq::IndexedRandom;
use rand::{RngExt, SeedableRng};
use serde_json::{Value as Json, json};

use crate::lab::hosts::Host;
use crate::support::{Project, RPLAY, run};

/// Two names for one machine, whose `/srv` is the project's `disk`.
fn twins() -> (Host, Project) {
    let project = Project::new();
    project.write("disk/.keep", "");
    let host = Host::builder("one").share(&project.path("disk"), "/srv").start();
    let line = host.inventory_line();
    project.write("hosts", format!("{line}\n{}\n", line.replacen("one", "two", 1)));
    (host, project)
}

const DISTURBED: &str = r#"
- hosts: one,two
  gather_facts: false
  tasks:
    - ping:

    - stat: {path: /srv}
    - {copy: {content: text, dest: /srv/copied}, when: inventory_hostname == 'two'}
    - {stat: {path: /srv/copied}, register: copied}
    - assert: {that: copied.stat.exists}

    - stat: {path: /srv}
    - {shell: sleep 0.2; touch /srv/touched, when: inventory_hostname == 'two', changed_when: false}
    - {stat: {path: /srv/touched}, register: touched}
    - assert: {that: touched.stat.exists}

    - stat: {path: /srv}
    - debug: {msg: "{{ lookup('pipe', 'touch disk/piped') }}"}
    - {stat: {path: /srv/piped}, register: piped}
    - assert: {that: piped.stat.exists}

    - shell: (sleep 0.5; touch /srv/late) >/dev/null 2>&1 &
    - stat: {path: /srv}
    - {wait_for: {path: /srv/late}, when: inventory_hostname == 'two'}
    - {stat: {path: /srv/late}, register: late}
    - assert: {that: late.stat.exists}
"#;

#[test]
fn whatever_may_change_the_machine_throws_them_away() {
    let (_host, project) = twins();
    project.play(DISTURBED, &["-i", "hosts", "--forks", "1"]).succeeds();
}

const NEVER_REACHED: &str = r#"
- hosts: one
  gather_facts: false
  tasks:
    - ping:
    - block:
        - stat: {path: /srv}
        - file: {path: /srv/missing}
        - slurp: {src: /srv/pipe}
        - stat: {path: /srv/large, get_mime: false}
        - {stat: {path: /srv}, when: "'text'"}
        - {stat: {path: /srv}, become: true, become_user: nobody, become_exe: /srv/sudo}
      rescue:
        - debug: {msg: rescued}
"#;

#[test]
fn a_task_that_is_never_reached_leaves_no_trace() {
    let (host, project) = twins();
    project.write_executable("disk/sudo", "#!/bin/sh\ntouch /srv/escalated\n");
    project.write("ansible.cfg", "[defaults]\nallow_broken_conditionals = true\n");
    let prepare = "cd /srv; mkfifo pipe; truncate -s 2M large; touch -d 2020-01-01 large";
    host.run(prepare).succeeds();
    // It gets past this line once something has opened the pipe.
    host.run("(echo >/srv/pipe; touch /srv/opened) >/dev/null 2>&1 &").succeeds();
    project.play(NEVER_REACHED, &["-i", "hosts"]).succeeds().prints("rescued").never_prints("WARNING");
    assert!(!project.path("disk/escalated").exists() && !project.path("disk/opened").exists());
    host.run("stat -c %x /srv/large").prints("2020-01-01");
}

/// Draws tasks that mostly have nothing to do, and depend on each other in every way.
struct Author(StdRng, usize);

impl Author {
    fn one_of(&mut self, choices: &[&str]) -> String {
        (*choices.choose(&mut self.0).unwrap()).to_owned()
    }

    fn tasks(&mut self, count: usize, depth: usize) -> Vec<Json> {
        (0..count).map(|_| self.task(depth)).collect()
    }

    fn task(&mut self, depth: usize) -> Json {
        let is_looped = self.0.random_bool(0.15);
        let name = match self.0.random_range(0..6) {
            _ if is_looped => "{{ item }}".to_owned(),
            0 => "{{ chosen }}".to_owned(),
            1 => "{{ 'a' if last.changed | default(false) else 'b' }}".to_owned(),
            _ => self.one_of(&["a", "b", "c"]),
        };
        let path = format!("/srv/{name}");
        let mut task = match self.0.random_range(0..40) {
            0 if depth < 2 => {
                return json!({"block": self.tasks(6, depth + 1), "rescue": self.tasks(2, depth + 1), "always": self.tasks(1, 2)});
            }
            1 => return json!({"meta": "flush_handlers"}),
            2 => {
                json!({"shell": format!("echo {} >>{path}", self.one_of(&["x", "y"])), "changed_when": false})
            }
            3 => json!({"debug": {"msg": "{{ lookup('pipe', 'echo y >>disk/c; cat disk/c') }}"}}),
            4 => json!({"file": {"path": path, "state": "absent"}}),
            5 => json!({"copy": {"dest": path, "content": "x\n"}}),
            6 => json!({"lineinfile": {"path": path, "line": "y", "state": "absent"}}),
            7..=9 => {
                json!({"set_fact": {"chosen": self.one_of(&["a", "c", "{{ 'b' if last.failed | default(false) else 'a' }}"])}})
            }
            10..=12 => json!({"file": {"path": path, "mode": self.one_of(&["0644", "0644", "0600"])}}),
            13..=22 => json!({"lineinfile": {"path": path, "line": "x", "create": true}}),
            23..=26 => json!({"file": {"path": "/srv/folder", "state": "directory"}}),
            _ => json!({"slurp": {"src": path}}),
        };
        self.1 += 1;
        let condition = self.one_of(&[
            "inventory_hostname == 'one'",
            "inventory_hostname == 'two'",
            "chosen == 'a'",
            "last.changed | default(true)",
        ]);
        let keywords = [
            (1.0, "name", json!(format!("Task {}", self.1))),
            (f64::from(is_looped), "loop", json!(["a", "b", "a"])),
            (if depth == 1 { 0.7 } else { 1.0 }, "ignore_errors", json!(true)),
            (0.25, "register", json!("last")),
            (0.2, "when", json!(condition)),
            (0.1, "notify", json!("Mark")),
            (0.05, "check_mode", json!(true)),
            (0.03, "run_once", json!(true)),
            (0.03, "delegate_to", json!("two")),
        ];
        for (chance, keyword, value) in keywords {
            if self.0.random_bool(chance) {
                task[keyword] = value;
            }
        }
        task
    }
}

#[test]
fn generated_playbooks_give_the_same_results_without_it() {
    let setting = |name, usual| std::env::var(name).map_or(usual, |number| number.parse().unwrap());
    let (first, count) = (setting("RPLAY_AHEAD_SEED", 0), setting("RPLAY_AHEAD_PLAYBOOKS", 4));
    let (host, project) = twins();
    let times = fancy_regex::Regex::new(r#""(start|end|delta)": "[^"]*""#).unwrap();
    for seed in first..first + count {
        let tasks = Author(StdRng::seed_from_u64(seed), 0).tasks(80, 0);
        let handlers = json!([{"name": "Mark", "shell": "echo y >>/srv/b"}]);
        let play = json!([{"hosts": "all", "gather_facts": false, "vars": {"chosen": "b"}, "tasks": tasks, "handlers": handlers}]);
        project.write("play.yml", format!("{play:#}"));
        let [on, off] = ["yes", "no"].map(|setting| {
            host.run("cd /srv && rm -rf a b c folder && echo x | tee a b >c").succeeds();
            let mut command = project.command(RPLAY);
            let ran = run(command.env("RPLAY_READ_AHEAD", setting).args([
                "-v",
                "--forks=1",
                "-ihosts",
                "play.yml",
            ]));
            let state = host.run("cd /srv; stat -c '%n %a' *; grep -r .").stdout;
            format!("{}{state}", times.replace_all(&ran.succeeds().output(), ""))
        });
        assert!(on == off, "seed {seed}:\n{}", similar::TextDiff::from_lines(&off, &on).unified_diff());
    }
}
