//! The whole lab, and a copy of the shipped site that is set up for it.

use std::process::Command;

use super::charts::ChartRepository;
use super::proxmox::{self, ProxmoxLab};
use super::talos::{self, TalosLab};
use crate::support::{Project, RPLAY, tool};

pub struct Site {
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
        let project = Project::site();
        let talos = TalosLab::start(talos::Options { kubernetes: true, seed, ..talos::Options::default() });
        let charts = ChartRepository::start();
        let proxmox = (proxmox_hosts > 0)
            .then(|| ProxmoxLab::start(proxmox::Options { hosts: proxmox_hosts, ..Default::default() }));
        talos.configure(&project);
        proxmox.iter().for_each(|lab| lab.configure(&project));
        charts.configure(&project);
        project.provide("helm", &tool("helm"));
        Self { project, talos, proxmox, charts }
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
