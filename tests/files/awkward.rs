//! Awkward file names and arguments stay data through playbooks, on each kind of target.

use serde_json::json;

use crate::lab::hosts::{Host, HostBuilder};
use crate::support::Project;

const NAMES: [&str; 9] = [
    "two  spaces ",
    "it's \"quoted\"",
    "line\nbreak",
    "$(echo ran)`echo ran`",
    "-rf",
    "*",
    r"back\slash\n",
    "a;b|c&d>e %s",
    "файл-文件",
];

fn stay_data(project: &Project, inventory: &str, base: &str) {
    project.write("hosts", inventory).write("names.json", json!({"names": NAMES, "base": base}).to_string());
    project
        .play(include_str!("awkward.yml"), &["-i", "hosts", "-e", "@names.json"])
        .succeeds()
        .recap("node", "ok=14");
    for name in NAMES {
        assert_eq!(project.read(&format!("fetched/{name}")), format!("{name}\nadded\n"));
    }
}

fn stay_data_on(host: HostBuilder) {
    let host = host.start();
    stay_data(&Project::new(), &host.inventory_line(), "/srv/names");
}

#[test]
fn locally() {
    let project = Project::new();
    stay_data(&project, "node ansible_connection=local", project.path("names").to_str().unwrap());
}

#[test]
fn through_python() {
    stay_data_on(Host::builder("node"));
}

#[test]
fn through_sh() {
    stay_data_on(Host::builder("node").without_python());
}

#[test]
fn through_busybox() {
    stay_data_on(Host::builder("node").busybox());
}
