//! The Proxmox playbooks on lab hosts, and the VM modules against the simulated API.

mod cluster;
mod ops;
mod prepare;
mod storage;
pub mod talos;
mod token;
mod upgrade;
mod vms;

use serde_json::{Value, json};

use crate::lab::hosts::Host;
use crate::lab::proxmox::{Options, PASSWORD, ProxmoxLab};
use crate::support::{Project, Run};

const INVENTORY: [&str; 2] = ["-i", "inventory/proxmox.yml"];

/// The shipped site, set up for a lab.
struct Site {
    lab: ProxmoxLab,
    project: Project,
}

fn hosts(hosts: usize) -> Options {
    Options { hosts, ..Options::default() }
}

fn with(mut base: Value, more: Value) -> Value {
    base.as_object_mut().unwrap().extend(more.as_object().unwrap().clone());
    base
}

impl Site {
    fn new(options: Options) -> Self {
        let (lab, project) = (ProxmoxLab::start(options), Project::site());
        lab.configure(&project);
        Self { lab, project }
    }

    /// Runs playbooks/proxmox_NAME.yml with these variables.
    fn run(&self, name: &str, variables: Value, flags: &[&str]) -> Run {
        self.project.write("variables.json", variables.to_string());
        let playbook = format!("playbooks/proxmox_{name}.yml");
        let arguments = [&INVENTORY[..], &[playbook.as_str(), "-e", "@variables.json"], flags].concat();
        self.project.rplay(&arguments).never_prints(PASSWORD)
    }

    fn play(&self, name: &str) -> Run {
        self.run(name, json!({}), &[])
    }

    fn host(&self, number: usize) -> &Host {
        &self.lab.hosts[number - 1]
    }

    fn set(&self, path: &[&str], value: Value) {
        self.lab.set(path, value);
    }

    #[track_caller]
    fn assert_events(&self, expected: &[&str]) {
        assert_eq!(self.lab.take_events(), expected);
    }

    /// Every file that the playbooks may touch, on every host.
    fn snapshot(&self) -> String {
        let of_host = |host: &Host| {
            let script =
                std::fs::read_to_string(crate::support::repository().join("tests/proxmox/snapshot.sh"));
            format!("##### {}\n{}", host.name(), host.run(&script.unwrap()).succeeds().stdout)
        };
        self.lab.hosts.iter().map(of_host).collect()
    }
}
