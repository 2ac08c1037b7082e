//! The live view, prompts and Ctrl-C, in a real pseudo-terminal that tmux draws.

use std::time::{Duration, Instant};

use crate::support::{Project, RPLAY, run, tool};

pub struct Terminal<'a>(&'a Project);

impl<'a> Terminal<'a> {
    fn start(project: &'a Project, columns: u16, playbook: &str, environment: &str) -> Self {
        Self::running(
            project.write("play.yml", playbook),
            columns,
            &format!("{environment} {RPLAY} play.yml"),
        )
    }

    pub fn running(project: &'a Project, columns: u16, command: &str) -> Self {
        let (terminal, script) = (Self(project), format!("trap : INT; {command}; echo exit=$?; sleep 120"));
        terminal.tmux(&["new-session", "-d", "-x", &columns.to_string(), "-y", "60", "sh", "-c", &script]);
        terminal
    }

    pub fn tmux(&self, arguments: &[&str]) -> String {
        run(self.0.command(tool("tmux")).args(["-S", "tmux.socket", "-f", "/dev/null"]).args(arguments))
            .succeeds()
            .stdout
    }

    /// The screen, with its colours if `flags` holds `e`, once it shows `text`.
    pub fn screen_with(&self, text: &str, flags: &str) -> String {
        let started = Instant::now();
        loop {
            let screen = self.tmux(&["capture-pane", flags]);
            if screen.contains(text) {
                return screen;
            }
            assert!(started.elapsed() < Duration::from_secs(60), "never saw {text:?} in:\n{screen}");
            std::thread::sleep(Duration::from_millis(50));
        }
    }
}

impl Drop for Terminal<'_> {
    fn drop(&mut self) {
        run(self.0.command(tool("tmux")).args(["-S", "tmux.socket", "kill-server"]));
    }
}

const PLAYBOOK: &str = "
- name: Site
  hosts: localhost
  gather_facts: false
  tasks:
    - {name: Unchanged, stat: {path: .}}
    - name: A long build with a title that is wider than a narrow window
      shell: echo $$ >pid; seq -f 'line %g' 9; until test -e go; do sleep 0.05; done
    - {name: Ask, pause: {prompt: Colour}, register: asked}
    - {name: Tell, debug: {msg: 'chose {{ asked.user_input }}'}}
";

#[test]
fn progress_is_redrawn_and_only_changes_stay() {
    let project = Project::new();
    let terminal = Terminal::start(&project, 100, PLAYBOOK, "");
    let running = terminal.screen_with("localhost | line 9", "-p");
    assert!(running.contains("Play 1 of 1: Site  ok=1") && running.contains("s A long build"), "{running}");
    assert!(!running.contains("line 1"), "{running}");
    project.write("go", "");
    assert!(!terminal.screen_with("Colour:", "-p").contains("Play 1 of 1"));
    terminal.tmux(&["send-keys", "teal", "Enter"]);
    let end = terminal.screen_with("exit=0", "-p");
    assert!(
        end.contains("chose teal") && end.contains("changed: [localhost]") && end.contains("Changed (1):"),
        "{end}"
    );
    assert!(!end.contains("Unchanged") && !end.contains("line 9") && !end.contains("Play 1 of 1"), "{end}");
    assert!(terminal.screen_with("exit=0", "-pe").contains("\x1b[33m"));
}

#[test]
fn an_include_folds_away_and_its_changes_stay() {
    let project = Project::new();
    project.write("more.yml", "- {name: Inner, command: 'true'}");
    let playbook =
        "- {hosts: localhost, gather_facts: false, tasks: [{name: Outer, include_tasks: more.yml}]}";
    let end = Terminal::start(&project, 100, playbook, "").screen_with("exit=0", "-p");
    assert!(
        end.contains("TASK [Inner]") && !end.contains("TASK [Outer]") && !end.contains("included"),
        "{end}"
    );
}

#[test]
fn a_narrow_window_without_colour_leaves_no_debris() {
    let project = Project::new();
    let terminal = Terminal::start(&project, 30, PLAYBOOK, "NO_COLOR=1");
    let running = terminal.screen_with("line 9", "-pe");
    assert!(running.matches("Play 1 of 1").count() == 1 && !running.contains('\x1b'), "{running}");
}

#[test]
fn ctrl_c_ends_the_command_and_says_how_to_resume() {
    let project = Project::new();
    let terminal = Terminal::start(&project, 200, PLAYBOOK, "");
    terminal.screen_with("line 9", "-p");
    terminal.tmux(&["send-keys", "C-c"]);
    let end = terminal.screen_with("exit=99", "-p");
    assert!(end.contains("--resume play.yml"), "{end}");
    let status =
        std::fs::read_to_string(format!("/proc/{}/status", project.read("pid").trim())).unwrap_or_default();
    assert!(status.is_empty() || status.contains("zombie"), "{status}");
}

#[test]
fn the_debugger_mends_a_task_and_runs_it_again() {
    let project = Project::new();
    let playbook = "
- hosts: localhost
  gather_facts: false
  strategy: debug
  tasks:
    - {name: Excused, fail: , ignore_errors: true}
    - {name: Write, copy: {dest: '{{ wrong }}', content: '{{ text }}'}}
    - {name: Look, ping: , debugger: always}
    - {name: Last, fail: }
";
    let terminal = Terminal::start(&project, 120, playbook, "");
    let answer = |shown: &str, typed: &str| {
        terminal.screen_with(shown, "-p");
        terminal.tmux(&["send-keys", typed, "Enter"]);
    };
    answer("[localhost] TASK: Write (debug)>", "p task.args");
    answer("{'dest': '{{ wrong }}', 'content': '{{ text }}'}", "p task_vars['nothing']");
    answer("***", "task.args['dest'] = 'mended'");
    for line in ["task_vars['text'] = 'a = b'", "u", "r"] {
        terminal.tmux(&["send-keys", line, "Enter"]);
    }
    answer("TASK: Look (debug)>", "p result._result['ping']");
    answer("'pong'", "c");
    answer("TASK: Last (debug)>", "q");
    assert!(!terminal.screen_with("exit=99", "-p").contains("Excused (debug)"));
    assert_eq!(project.read("mended"), "a = b");
}
