//! Each list of tasks in `differential/` must give the results that real kubernetes.core gave.
//!
//! To record them again: `RPLAY_RECORD=1 cargo test --test integration kubernetes::differential`

use std::fs;

use serde_json::{Map, Value as Json, json};

use super::{Bench, Helm};
use crate::support::{RPLAY, repository, run, tool};

/// Fields that differ from run to run, or that hold each program's own wording.
const UNSTABLE: &[&str] = &[
    "ansible_facts",
    "command",
    "creationTimestamp",
    "deletionTimestamp",
    "deployment.kubernetes.io/revision",
    "deprecations",
    "diff",
    "duration",
    "exception",
    "generation",
    "invocation",
    "managedFields",
    "msg",
    "reason",
    "resourceVersion",
    "stderr",
    "stderr_lines",
    "stdout_lines",
    "uid",
    "updated",
    "warnings",
];

fn normalise(value: Json, bench: &Bench) -> Json {
    match value {
        Json::Object(mut fields) => {
            if fields.contains_key("metadata") {
                fields.shift_remove("status");
            }
            let stable = fields.into_iter().filter(|(key, _)| !UNSTABLE.contains(&key.as_str()));
            stable.map(|(key, value)| (key, normalise(value, bench))).collect()
        }
        Json::Array(items) => items.into_iter().map(|item| normalise(item, bench)).collect(),
        // The last-applied annotation is JSON, whose keys may come in any order.
        Json::String(text) if text.starts_with("{\"") => serde_json::from_str(&text).unwrap(),
        Json::String(text) => text.replace(&bench.charts.url(), "CHARTS").into(),
        other => other,
    }
}

fn agrees_with_kubernetes_core(suite: &str) {
    let folder = repository().join("tests/kubernetes/differential");
    // kubernetes.core fails with Helm 4.
    let bench = Bench::new(&format!("differential-{suite}"), Helm::V3);
    bench.project.copy(&folder.join("project"), "");
    bench.copy_chart("demo-chart");
    let mut tasks: Vec<Json> =
        serde_yaml::from_slice(&fs::read(folder.join(format!("{suite}.yml"))).unwrap()).unwrap();
    let names: Vec<String> = tasks.iter().map(|task| task["name"].as_str().unwrap().to_owned()).collect();
    for (index, task) in tasks.iter_mut().enumerate() {
        task["register"] = format!("r{index}").into();
        task["ignore_errors"] = true.into();
    }
    let registered: Vec<String> = (0..tasks.len()).map(|index| format!("r{index}")).collect();
    let content = format!("{{{{ [{}] | to_json }}}}", registered.join(", "));
    tasks.push(json!({"copy": {"content": content, "dest": bench.project.path("results.json")}}));
    let variables = json!({"ns": bench.namespace, "charts": bench.charts.url(), "ansible_python_interpreter": tool("python")});
    let play = json!([{"hosts": "localhost", "gather_facts": false, "vars": variables, "tasks": tasks}]);
    bench.project.write("play.yml", serde_json::to_string_pretty(&play).unwrap());

    let recording = std::env::var_os("RPLAY_RECORD").is_some();
    let program = if recording { tool("ansible-playbook") } else { RPLAY.into() };
    let output = run(bench.command(program).arg("play.yml")).succeeds().output();
    let results: Vec<Json> = serde_json::from_str(&bench.project.read("results.json")).unwrap();
    let mut answers = Map::new();
    for (name, mut result) in names.into_iter().zip(results) {
        if result["failed"] == true {
            result = json!({"failed": true});
        } else if result.get("rc").is_none() {
            // Only helm_template's output is a result; the rest is Helm's chatter.
            result.as_object_mut().unwrap().shift_remove("stdout");
        }
        result = normalise(result, &bench);
        result.sort_all_objects();
        assert!(answers.insert(name, result).is_none(), "two tasks have one name");
    }

    let recorded = folder.join(format!("{suite}.json"));
    if recording {
        let lines: Vec<String> =
            answers.iter().map(|(name, answer)| format!("{}: {answer}", json!(name))).collect();
        fs::write(&recorded, format!("{{\n{}\n}}\n", lines.join(",\n"))).unwrap();
    }
    let expected: Map<String, Json> = serde_json::from_slice(&fs::read(recorded).unwrap()).unwrap();
    assert_eq!(expected.keys().collect::<Vec<_>>(), answers.keys().collect::<Vec<_>>());
    let differences: Vec<String> = answers
        .iter()
        .filter(|(name, answer)| expected[*name] != **answer)
        .map(|(name, answer)| {
            format!("{name}\n  kubernetes.core: {}\n  rplay:           {answer}", expected[name])
        })
        .collect();
    assert!(differences.is_empty(), "{output}\n{}", differences.join("\n"));
}

#[test]
fn objects() {
    agrees_with_kubernetes_core("objects");
}

#[test]
fn helm() {
    agrees_with_kubernetes_core("helm");
}
