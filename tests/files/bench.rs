//! The benchmark's playbook converges, with Ansible's counts.

use crate::lab::hosts::{Host, HostBuilder};
use crate::support::{Project, repository};

fn converges(host: HostBuilder) {
    let (host, project) = (host.start(), Project::new());
    project
        .copy(&repository().join("bench"), ".")
        .write("hosts", format!("[lab]\n{}", host.inventory_line()));
    for counters in ["ok=40 changed=23 skipped=1", "ok=39 changed=0 skipped=1"] {
        project.rplay(&["-i", "hosts", "remote.yml"]).succeeds().recap("node", counters);
    }
}

#[test]
fn with_python() {
    converges(Host::builder("node"));
}

#[test]
fn without_python() {
    converges(Host::builder("node").without_python());
}

#[test]
fn with_only_busybox() {
    converges(Host::builder("node").busybox());
}
