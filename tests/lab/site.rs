//! The whole lab, and a copy of the shipped site that is set up for it.

use std::process::Command;

use serde_json::json;

use super::charts::ChartRepository;
use super::proxmox::{self, Hypervisor, ProxmoxLab};
use super::talos::{self, TalosLab};
use crate::support::{Project, RPLAY, tool};

/// For the end of a talconfig whose nodes are VMs.
pub const WITH_AGENT: &str = "controlPlane: &all\n  schematic:\n    customization:\n      systemExtensions:\n        \
                              officialExtensions: [siderolabs/qemu-guest-agent]\nworker: *all\n";

pub struct Site {
    pub hypervisor: Option<Hypervisor>,
    pub project: Project,
    pub talos: TalosLab,
    pub proxmox: Option<ProxmoxLab>,
    pub charts: ChartRepository,
}

impl Site {
    /// Proxmox hosts need root.
    pub fn start(proxmox_hosts: usize) -> Self {
        Self::with_delays(proxmox_hosts, None)
    }

    pub fn with_delays(proxmox_hosts: usize, seed: Option<u64>) -> Self {
        let hosts = proxmox::Options { hosts: proxmox_hosts, ..Default::default() };
        Self::of(hosts, talos::Options { kubernetes: true, seed, ..Default::default() })
    }

    /// Three hosts that can reboot, each of which is to carry a control plane. pve1 is to carry the worker too.
    pub fn on_proxmox() -> Self {
        let hosts = proxmox::Options { systemd: true, ..Default::default() };
        let mut site = Self::of(hosts, talos::Options { kubernetes: true, ..Default::default() });
        let places = [("cp1", "pve1"), ("cp2", "pve2"), ("cp3", "pve3"), ("worker1", "pve1")];
        let vms = places.map(|(name, node)| json!({"name": name, "node": node}));
        site.hosts().set_variables(&site.project, "vms", &json!({"proxmox_vms": vms}));
        site.project.write("talos/talconfig.yaml", site.project.read("talos/talconfig.yaml") + WITH_AGENT);
        site.hypervisor = Some(Hypervisor::start(&site.hosts().api, &site.talos));
        site
    }

    pub fn hosts(&self) -> &ProxmoxLab {
        self.proxmox.as_ref().unwrap()
    }

    fn of(hosts: proxmox::Options, nodes: talos::Options) -> Self {
        let (project, talos, charts) = (Project::site(), TalosLab::start(nodes), ChartRepository::start());
        let proxmox = (hosts.hosts > 0).then(|| ProxmoxLab::start(hosts));
        talos.configure(&project);
        proxmox.iter().for_each(|lab| lab.configure(&project));
        charts.configure(&project);
        project.provide("helm", &tool("helm"));
        Self { hypervisor: None, project, talos, proxmox, charts }
    }

    pub fn deploy_arguments(&self) -> Vec<&'static str> {
        let inventory = self.proxmox.iter().flat_map(|_| ["-i", "inventory/proxmox.yml"]);
        inventory.chain(["playbooks/deploy.yml"]).collect()
    }

    /// Its PATH holds the system's programs and `helm`, but no Ansible, talosctl or talhelper.
    pub fn deploy(&self) -> Command {
        let mut command = self.project.command(RPLAY);
        command.args(self.deploy_arguments());
        command
    }

    /// `kubectl` or `helm`, with the kubeconfig that rplay wrote.
    pub fn client(&self, program: &str) -> Command {
        let mut command = self.project.command(tool(program));
        command.env("KUBECONFIG", self.project.path("talos/kubeconfig"));
        command
    }
}
