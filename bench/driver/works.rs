//! What rplay and its peers are compared on.

use std::time::Duration;

use crate::contest::{Contest, Work};
use crate::delay::Relay;
use crate::engine::Peer::{Ansible, Mitogen, Volant};
use crate::lab::hosts::Host;
use crate::lab::kubernetes::{Cluster, Options};
use crate::lab::site::Site;
use crate::support::{Project, repository, tool, tools};
use crate::timing;

/// A copy of the benchmark's playbooks.
pub fn playbooks() -> Project {
    let project = Project::new();
    project.copy(&repository().join("bench"), ".");
    project
}

/// A play of templated tasks that never leave the controller. `count` is a multiple of four.
pub fn controller_play(count: usize) -> String {
    let source = std::fs::read_to_string(repository().join("bench/controller.yml")).unwrap();
    let (head, tasks) = source.split_once("  tasks:\n").unwrap();
    let copy = |number: usize| {
        tasks.replace("NUMBER", &number.to_string()).replace("NODE", &(number % 3).to_string())
    };
    format!("{head}  tasks:\n{}", (0..count / 4).map(copy).collect::<String>())
}

pub fn controller(contest: &Contest) {
    let project = playbooks();
    project.write("controller.yml", controller_play(500));
    let run = |arguments| contest.run(&Work::new(&project, arguments, &[Ansible, Volant]));
    run("-i localhost, one.yml").print("`one.yml`: one task");
    run("-i localhost, controller.yml").print("`controller.yml`: 500 tasks");
}

pub fn hosts(contest: &Contest) {
    let project = playbooks();
    let hosts: Vec<_> = (1..=20).map(|number| Host::builder(&format!("h{number}")).spawn()).collect();
    let bare = Host::builder("bare").without_python().start();
    hosts.iter().for_each(Host::wait_until_up);
    let (first, lines) = (&hosts[0], hosts.iter().map(Host::inventory_line).collect::<Vec<_>>());
    let relay = Relay::to(first.port(), Duration::from_millis(20));
    let known = std::fs::read_to_string(first.known_hosts()).unwrap();
    let relayed = known.replace(&format!("]:{}", first.port()), &format!("]:{}", relay.port));
    std::fs::write(first.known_hosts(), known + &relayed).unwrap();
    project
        .write("one", format!("[lab]\n{}\n", lines[0]))
        .write("far", format!("[lab]\n{} ansible_port={}\n", lines[0], relay.port))
        .write("twenty", format!("[lab]\n{}\n", lines.join("\n")))
        .write("bare", format!("[lab]\n{}\n", bare.inventory_line()));

    let near = Work::new(&project, "-i one remote.yml", &[Ansible, Mitogen, Volant]);
    let empty = || drop(first.run("rm -rf /srv/bench").succeeds());
    contest.run(&Work { prepare: &empty, ..near }).print("`remote.yml`, first run: 23 changes");
    let again = contest.run(&near);
    again.print("`remote.yml`, 1 host");

    let far = Work::new(&project, "-i far remote.yml", &[Mitogen, Volant]);
    timing::once(contest.rplay(&far));
    let round_trips = relay.take_round_trips();
    contest.run(&far).print(&format!("the same at a 20 ms round trip: {round_trips} trips"));
    contest
        .run(&Work::new(&project, "-i twenty remote.yml", &[Mitogen, Volant]))
        .print("the same on 20 hosts");
    contest
        .run(&Work::new(&project, "-i bare remote.yml", &[]))
        .beside("Ansible, with Python,", again.time_of(Ansible))
        .print("the same on a host without Python");
}

pub fn bridge(contest: &Contest) {
    let (project, host) = (playbooks(), Host::start("node"));
    project.write("hosts", format!("[lab]\n{}", host.inventory_line()));
    project.provide("ansible-playbook", &tool("ansible-playbook"));
    let run = |arguments| contest.run(&Work::new(&project, arguments, &[Ansible, Mitogen]));
    run("-i hosts bridge.yml").print("`bridge.yml`: 20 bridged tasks");
    run("-i hosts mixed.yml").print("`mixed.yml`: 40 native tasks and 20 bridged ones");
}

pub fn cluster(contest: &Contest) {
    let (project, cluster) = (playbooks(), Cluster::start(Options::default()));
    let manifest = |number| {
        format!(
            "---\n{{apiVersion: v1, kind: ConfigMap, metadata: {{name: cm{number}, namespace: default}}, \
             data: {{k: v{number}}}}}\n"
        )
    };
    let python = tools().join("python/bin/python");
    project
        .write("all.yaml", (0..30).map(manifest).collect::<String>())
        .write(
            "here",
            format!("localhost ansible_connection=local ansible_python_interpreter={}", python.display()),
        )
        .copy(cluster.kubeconfig(), "../home/.kube/config");
    let kubectl = || {
        let mut command = project.command(tool("kubectl"));
        command.args(["apply", "--server-side", "--filename", "all.yaml"]);
        command
    };
    contest.run(&Work::new(&project, "-i here k8s-loop.yml", &[Ansible])).print("`k8s-loop.yml`: 30 items");
    contest
        .run(&Work::new(&project, "-i here k8s-batch.yml", &[Ansible]))
        .beside("`kubectl apply --server-side`", (!contest.is_alone).then(|| timing::median(kubectl).time))
        .print("`k8s-batch.yml`: 30 objects");
}

pub fn deploy(contest: &Contest) {
    let site = Site::start(0);
    let row = contest.run(&Work::new(&site.project, "playbooks/deploy.yml", &[]));
    site.project.provide("talosctl", &tool("talosctl")).provide("kubectl", &tool("kubectl"));
    let script = |arguments: &[&str]| {
        let mut command = site.project.command(repository().join("bench/deploy.sh"));
        command.args(arguments);
        command
    };
    let scripted = (!contest.is_alone).then(|| {
        timing::once(script(&["prepare"]));
        timing::median(|| script(&["run", &site.charts.url()])).time
    });
    row.beside("`deploy.sh`", scripted).print("The lab's `deploy.yml`");
}
