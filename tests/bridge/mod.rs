//! Collections, and the bridge to the real Ansible in `.tools`. The playbooks are in `repository/`.

mod doctor;
mod faults;
mod finding;
mod recorded;
mod resident;

use std::path::{Path, PathBuf};

use crate::lab::hosts::{Host, HostBuilder};
use crate::support::{Project, repository, tool, tools};

fn folder() -> PathBuf {
    repository().join("tests/bridge")
}

/// A copy of `repository/`, on a machine without Ansible.
fn without_ansible() -> Project {
    let project = Project::new();
    project.copy(&folder().join("repository"), ".");
    project
}

fn with_ansible() -> Project {
    let project = without_ansible();
    project.provide("ansible-playbook", &tool("ansible-playbook"));
    project
}

fn with_newest_ansible() -> Project {
    let project = without_ansible();
    project.provide("ansible-playbook", &tools().join("ansible15/bin/ansible-playbook"));
    project
}

/// A host with the user `app`, who may use sudo. It borrows a Python that has `cryptography`.
fn host(name: &str) -> HostBuilder {
    Host::builder(name)
        .share(&tools().join("python").canonicalize().unwrap(), "/opt/python")
        .file("/etc/sudoers.d/app", "app ALL=(ALL) NOPASSWD: ALL\n", 0o440)
        .setup("useradd -m app")
}

/// A play on the controller with these `tasks`, in YAML's flow style.
fn local(tasks: &str) -> String {
    format!("- hosts: localhost\n  gather_facts: false\n  tasks: [{tasks}]\n")
}

/// The processes whose command line names something in `folder`.
fn processes_in(folder: &Path) -> usize {
    let lines = std::fs::read_dir("/proc").unwrap().flatten().map(|entry| entry.path().join("cmdline"));
    let lines = lines.filter_map(|path| std::fs::read(path).ok());
    lines.filter(|line| String::from_utf8_lossy(line).contains(folder.to_str().unwrap())).count()
}
