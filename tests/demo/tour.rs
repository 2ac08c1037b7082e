//! What the demo can show: a lab, and the commands to run in it.

use std::process::Command;

use crate::lab::flux::{self, FluxSite};
use crate::lab::site::Site;
use crate::lab::talos;
use crate::support::{Project, RPLAY, tool};

enum Lab {
    Deploy(Site),
    Flux(FluxSite),
}

pub struct Tour {
    lab: Lab,
    pub arguments: String,
    /// A tag to suggest.
    pub tag: &'static str,
    pub kubeconfig: &'static str,
    pub last_look: &'static str,
}

impl Tour {
    pub fn deploy() -> Self {
        let is_root = rustix::process::geteuid().is_root();
        if !is_root {
            println!(
                "Not running as root, so the lab leaves out its SSH hosts and the Proxmox phase has nothing to do."
            );
        }
        let site = Site::start(if is_root { 3 } else { 0 });
        Self {
            arguments: site.deploy_arguments().join(" "),
            lab: Lab::Deploy(site),
            tag: "cilium",
            kubeconfig: "talos/kubeconfig",
            last_look: "kubectl get applications --namespace argocd",
        }
    }

    pub fn flux() -> Self {
        Self {
            lab: Lab::Flux(FluxSite::start(talos::Options { kubernetes: true, ..talos::Options::default() })),
            arguments: format!("{} -e flux_confirm=true", flux::PLAYBOOK),
            tag: "apps",
            kubeconfig: "kubeconfig",
            last_look: "kubectl get fluxinstances --namespace flux-system",
        }
    }

    pub fn project(&self) -> &Project {
        match &self.lab {
            Lab::Deploy(site) => &site.project,
            Lab::Flux(site) => &site.project,
        }
    }

    pub fn talos(&self) -> &talos::TalosLab {
        match &self.lab {
            Lab::Deploy(site) => &site.talos,
            Lab::Flux(site) => &site.talos,
        }
    }

    pub fn command(&self, line: &str) -> Command {
        let (program, arguments) = line.split_once(' ').unwrap();
        let mut command =
            self.project().command(if program == "rplay" { RPLAY.into() } else { tool(program) });
        command.args(arguments.split(' ')).env("KUBECONFIG", self.project().path(self.kubeconfig));
        command
    }
}
