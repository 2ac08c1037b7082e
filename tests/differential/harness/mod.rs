//! Runs a case with rplay on a lab host, and compares the results with what Ansible gave on its twin.
//!
//! A case is a folder in `cases/`:
//!
//! | File | Holds |
//! |---|---|
//! | `tasks.yml` | Named tasks, with no blocks. Each is registered, and a failure does not stop the rest. See `rules.rs`. |
//! | `files/`, `templates/` | What the tasks read on the controller. |
//! | `setup.sh` | Optional. Runs on the host once it is up. |
//! | `state.sh` | Optional. Prints what the tasks left behind, with the functions of `harness/state.sh`. By default, `tree /srv`. |
//! | `answers.jsonl` | Ansible's results, written by `scripts/record-differential`. |
//!
//! The tasks run three times on one host: under `--check`, for real, and for real again.

mod rules;
mod tasks;

use std::fmt::Write;
use std::fs;
use std::path::PathBuf;

use serde_json::{Value, json};

use crate::lab::hosts::{Host, HostBuilder};
use crate::support::{Project, RPLAY, repository, run, tool};
use tasks::Task;

const RUNS: [(&str, &[&str]); 3] = [("check", &["--check"]), ("first", &[]), ("second", &[])];
/// Stands among the tasks' names for the output of `state.sh`.
const STATE: &str = "(state)";

pub struct Case<'a> {
    folder: PathBuf,
    host: Box<dyn Fn(HostBuilder) -> HostBuilder + 'a>,
    variables: Vec<(String, String)>,
    also_without_python: bool,
}

/// One task's result in one run, or the state after that run.
struct Answer {
    run: String,
    task: String,
    result: Value,
}

impl<'a> Case<'a> {
    pub fn new(name: &str) -> Self {
        let folder = repository().join("tests/differential/cases").join(name);
        Self { folder, host: Box::new(|host| host), variables: Vec::new(), also_without_python: false }
    }

    /// Describes both twins, as in `.host(HostBuilder::systemd)`.
    pub fn host(self, describe: impl Fn(HostBuilder) -> HostBuilder + 'a) -> Self {
        Self { host: Box::new(describe), ..self }
    }

    /// A variable that differs from run to run, such as a port. Answers hold its name in its place.
    pub fn variable(mut self, name: &str, value: impl ToString) -> Self {
        self.variables.push((name.to_owned(), value.to_string()));
        self
    }

    /// rplay must give the same answers on a host that has no Python.
    pub fn also_without_python(self) -> Self {
        Self { also_without_python: true, ..self }
    }

    pub fn compare(&self) {
        let tasks = tasks::parse(&self.read("tasks.yml").expect("the case has no tasks.yml"));
        if std::env::var_os("RPLAY_RECORD").is_some() {
            self.record(&tasks);
        }
        let recorded =
            self.read("answers.jsonl").expect("there are no answers; run scripts/record-differential");
        let expected: Vec<Value> = recorded.lines().map(|line| serde_json::from_str(line).unwrap()).collect();
        let mut report = String::new();
        for python in [true, false].into_iter().filter(|python| *python || self.also_without_python) {
            let answers = self.answers(RPLAY.into(), &tasks, python);
            assert_eq!(
                answers.len(),
                expected.len(),
                "the tasks have changed; run scripts/record-differential"
            );
            for (Answer { run, task, result }, line) in answers.iter().zip(&expected) {
                assert_eq!(
                    (&line[0], &line[1]),
                    (&json!(run), &json!(task)),
                    "run scripts/record-differential"
                );
                let differences = match tasks.iter().find(|it| it.name == *task) {
                    Some(task) => task.rules.differences(&line[2], result),
                    None => state_differences(&line[2], result),
                };
                for difference in differences {
                    writeln!(report, "{run} run, {task}: {difference}").unwrap();
                }
            }
            let host = if python { "with" } else { "without" };
            assert!(report.is_empty(), "rplay differs from Ansible on a host {host} Python:\n{report}");
        }
    }

    fn read(&self, name: &str) -> Option<String> {
        fs::read_to_string(self.folder.join(name)).ok()
    }

    fn record(&self, tasks: &[Task]) {
        let mut lines = String::new();
        for Answer { run, task, result } in self.answers(tool("ansible-playbook"), tasks, true) {
            let rules = tasks.iter().find(|it| it.name == task).map(|task| &task.rules);
            let result = rules.map_or_else(|| result.clone(), |rules| rules.reduce(&result));
            writeln!(lines, "{}", json!([run, task, result])).unwrap();
        }
        fs::write(self.folder.join("answers.jsonl"), lines).unwrap();
    }

    fn answers(&self, program: PathBuf, tasks: &[Task], python: bool) -> Vec<Answer> {
        let builder = (self.host)(Host::builder("twin"));
        let host = if python { builder } else { builder.without_python() }.start();
        host.run(&format!("set -e\n{}", self.read("setup.sh").unwrap_or_default())).succeeds();

        let project = Project::new();
        project.copy(&self.folder, ".");
        let given: serde_json::Map<_, _> =
            self.variables.iter().map(|(name, value)| (name.clone(), json!(value))).collect();
        project.write("variables.json", Value::from(given).to_string());
        project.write("hosts", host.inventory_line()).write("play.yml", tasks::playbook(tasks));
        project.write("ansible.cfg", "[defaults]\ninventory = hosts\n[ssh_connection]\npipelining = true\n");
        let mut variables = self.variables.clone();
        variables.push((
            "playbook_dir".into(),
            project.path("").display().to_string().trim_end_matches('/').into(),
        ));
        variables.push(("ansible_port".into(), host.port().to_string()));

        let state =
            format!("{}\n{}", include_str!("state.sh"), self.read("state.sh").unwrap_or("tree /srv".into()));
        let mut answers = Vec::new();
        for (name, flags) in RUNS {
            run(project.command(&program).args(flags).args(["-e", "@variables.json", "play.yml"])).succeeds();
            let results: Vec<Value> = serde_json::from_str(&project.read("results.json")).unwrap();
            let state = json!(host.run(&state).succeeds().stdout.lines().collect::<Vec<_>>());
            for (task, mut result) in
                tasks.iter().map(|task| task.name.as_str()).zip(results).chain([(STATE, state)])
            {
                name_variables(&mut result, &variables);
                answers.push(Answer { run: name.to_owned(), task: task.to_owned(), result });
            }
        }
        answers
    }
}

fn name_variables(value: &mut Value, variables: &[(String, String)]) {
    match value {
        Value::Array(items) => items.iter_mut().for_each(|item| name_variables(item, variables)),
        Value::Object(fields) => fields.values_mut().for_each(|field| name_variables(field, variables)),
        Value::String(text) => {
            for (name, given) in variables {
                // The digits of a port may also turn up inside a checksum.
                let stands_alone = |start: &usize| {
                    !text[..*start].ends_with(char::is_alphanumeric)
                        && !text[start + given.len()..].starts_with(char::is_alphanumeric)
                };
                let starts: Vec<_> =
                    text.rmatch_indices(given).map(|(start, _)| start).filter(stands_alone).collect();
                for start in starts {
                    text.replace_range(start..start + given.len(), &format!("<{name}>"));
                }
            }
        }
        _ => {}
    }
}

fn state_differences(ansible: &Value, rplay: &Value) -> Vec<String> {
    let [ansible, rplay] = [ansible, rplay].map(|lines| {
        lines.as_array().unwrap().iter().flat_map(|line| [line.as_str().unwrap(), "\n"]).collect::<String>()
    });
    let diff = similar::TextDiff::from_lines(&ansible, &rplay);
    (ansible != rplay)
        .then(|| format!("\n{}", diff.unified_diff().header("Ansible", "rplay")))
        .into_iter()
        .collect()
}
