//! The Kubernetes and Helm modules, against a real API server and real Helm.

mod differential;
mod drain;
mod faults;
mod helm;
mod interruptions;
mod network;
mod objects;
mod releases;
mod upkeep;

use std::path::PathBuf;
use std::process::Command;
use std::sync::Arc;

use serde_json::{Value as Json, json};

use crate::lab::charts::{self, ChartRepository};
use crate::lab::kubernetes::{Cluster, Node, Options};
use crate::support::{Project, RPLAY, Run, run, tool, tools};

#[derive(Clone, Copy)]
enum Helm {
    V3,
    V4,
}

impl Helm {
    fn program(self) -> PathBuf {
        match self {
            Self::V3 => tools().join("helm3/bin/helm"),
            Self::V4 => tool("helm"),
        }
    }
}

/// A project with a namespace, a chart repository and a `helm` that logs its arguments. Playbooks get
/// the variables `ns` and `charts`.
struct Bench {
    project: Project,
    cluster: Arc<Cluster>,
    charts: ChartRepository,
    namespace: String,
}

fn start_cluster() -> Arc<Cluster> {
    let cluster = Cluster::start(Options::default());
    cluster.register_node(&Node::worker("node1"));
    Arc::new(cluster)
}

/// One control plane for the tests that do not disturb it.
fn shared_cluster() -> Arc<Cluster> {
    static SHARED: std::sync::LazyLock<Arc<Cluster>> = std::sync::LazyLock::new(start_cluster);
    SHARED.clone()
}

impl Bench {
    fn new(namespace: &str, helm: Helm) -> Self {
        Self::on(shared_cluster(), namespace, helm)
    }

    fn on(cluster: Arc<Cluster>, namespace: &str, helm: Helm) -> Self {
        let project = Project::new();
        let (log, program) = (project.path("helm.log"), helm.program());
        let wrapper =
            format!("#!/bin/sh\necho \"$*\" >>'{}'\nexec '{}' \"$@\"\n", log.display(), program.display());
        project.write("helm.log", "").write_executable("logging-helm", &wrapper);
        project.provide("helm", &project.path("logging-helm"));
        let object = json!({"apiVersion": "v1", "kind": "Namespace", "metadata": {"name": namespace}});
        cluster.apply(&format!("/api/v1/namespaces/{namespace}"), object);
        Self { project, cluster, charts: ChartRepository::start(), namespace: namespace.to_owned() }
    }

    fn command(&self, program: impl AsRef<std::ffi::OsStr>) -> Command {
        let mut command = self.project.command(program);
        command.env("KUBECONFIG", self.cluster.kubeconfig());
        command
    }

    /// The command that runs `tasks`, a YAML list whose lines all have the same indentation or more.
    fn playing(&self, tasks: &str, arguments: &[&str]) -> Command {
        let indented: String = tasks.lines().map(|line| format!("    {line}\n")).collect();
        let variables = json!({"ns": self.namespace, "charts": self.charts.url()});
        let head = format!("- hosts: localhost\n  gather_facts: false\n  vars: {variables}\n  tasks:\n");
        self.project.write("play.yml", head + &indented);
        let mut command = self.command(RPLAY);
        command.args(arguments).arg("play.yml");
        command
    }

    fn play(&self, tasks: &str, arguments: &[&str]) -> Run {
        run(&mut self.playing(tasks, arguments))
    }

    fn helm(&self, arguments: &[&str]) -> Run {
        run(self.command(self.project.path("logging-helm")).args(arguments).args(["-n", &self.namespace]))
    }

    /// The arguments of each Helm run since the last call.
    fn take_helm_log(&self) -> String {
        let log = self.project.read("helm.log");
        self.project.write("helm.log", "");
        log
    }

    /// Puts the `demo` chart in the project's folder `folder`.
    fn copy_chart(&self, folder: &str) {
        for (path, content) in charts::chart_files("demo", "1.0.0") {
            self.project.write(&format!("{folder}/{}", path.display()), content);
        }
    }

    /// The API path of `configmaps/a`, or of `deployments/a`, in this namespace.
    fn path(&self, object: &str) -> String {
        let root = if object.starts_with("deployments") { "/apis/apps/v1" } else { "/api/v1" };
        format!("{root}/namespaces/{}/{object}", self.namespace)
    }

    /// The object, or null.
    fn get(&self, object: &str) -> Json {
        self.cluster.get(&self.path(object)).unwrap_or_default()
    }

    /// The status of each revision of a release, oldest first.
    fn revisions(&self, release: &str) -> Vec<String> {
        let records = self.get(&format!("secrets?labelSelector=owner%3Dhelm,name%3D{release}"));
        let records = records["items"].as_array().unwrap().iter();
        records.map(|record| record["metadata"]["labels"]["status"].as_str().unwrap().to_owned()).collect()
    }
}

/// Blocks until `condition` holds, to act in the middle of a run.
#[track_caller]
fn until(condition: impl Fn() -> bool) {
    let started = std::time::Instant::now();
    while !condition() {
        assert!(started.elapsed().as_secs() < 300, "the awaited state never came");
        std::thread::sleep(std::time::Duration::from_millis(100));
    }
}
