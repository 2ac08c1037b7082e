//! Config generation, checked against the real talosctl.

mod files;
mod layout;
mod mistakes;
mod modules;
mod oracle;
mod talconfig;

use std::os::unix::fs::PermissionsExt;
use std::path::PathBuf;
use std::sync::LazyLock;

use serde::Deserialize;
use serde_yaml::Value;

use crate::support::{Project, Run, repository, run, tool};

/// A bundle made by talosctl.
static SECRETS: LazyLock<String> = LazyLock::new(|| {
    let project = Project::new();
    talosctl(&project, &["gen", "secrets", "-o", "secrets.yaml"]).succeeds();
    project.read("secrets.yaml")
});

const CONTROL_PLANE: &str = "clusterconfig/lab-cp.yaml";
const WORKER: &str = "clusterconfig/lab-worker.yaml";

/// A control plane and a worker on Talos 1.`minor`. `rest` continues the worker, or starts new keys.
fn talconfig(minor: u32, rest: &str) -> String {
    format!(
        "clusterName: lab
talosVersion: v1.{minor}.2
kubernetesVersion: v1.32.4
endpoint: https://127.201.0.10:6443
nodes:
  - hostname: cp
    ipAddress: 127.201.0.11
    controlPlane: true
    installDisk: /dev/sda
  - hostname: worker
    ipAddress: 127.201.0.21
    installDisk: /dev/sda
{rest}"
    )
}

fn cluster(talconfig: &str) -> Project {
    let project = Project::new();
    project.write("talconfig.yaml", talconfig).write("talsecret.yaml", &*SECRETS);
    project
}

fn genconfig(project: &Project, arguments: &[&str]) -> Run {
    project.rplay(&[&["talos", "genconfig", "--offline-mode"], arguments].concat())
}

fn talosctl(project: &Project, arguments: &[&str]) -> Run {
    run(project.command(tool("talosctl")).args(arguments))
}

#[track_caller]
fn assert_valid(project: &Project, file: &str) {
    talosctl(project, &["validate", "--mode", "metal", "--strict", "--config", file]).succeeds();
}

fn fixture(name: &str) -> PathBuf {
    repository().join("tests/talos_config/fixtures").join(name)
}

/// Parsed by a library that shares nothing with rplay's reader and writer.
fn documents(text: &str) -> Vec<Value> {
    serde_yaml::Deserializer::from_str(text).map(|document| Value::deserialize(document).unwrap()).collect()
}

fn yaml(text: &str) -> Value {
    serde_yaml::from_str(text).unwrap()
}

fn main_document(project: &Project, file: &str) -> Value {
    documents(&project.read(file)).remove(0)
}

fn mode(project: &Project, file: &str) -> u32 {
    project.path(file).metadata().unwrap().permissions().mode() & 0o777
}

/// Every private key and token of the bundle.
fn key_material() -> impl Iterator<Item = &'static str> {
    let fields = SECRETS.lines().filter_map(|line| line.trim().split_once(": "));
    fields.filter(|(name, _)| !["id", "crt"].contains(name)).map(|(_, value)| value)
}
