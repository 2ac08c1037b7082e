//! What the demo can show: a lab, and the commands to run in it.

use std::cell::OnceCell;
use std::process::Command;

use crate::lab::flux::{self, FluxSite};
use crate::lab::hosts::Host;
use crate::lab::kubernetes::{ArgoCd, GitServer};
use crate::lab::proxmox::{PASSWORD, ProxmoxLab};
use crate::lab::site::Site;
use crate::lab::talos;
use crate::support::{Project, RPLAY, tool};

enum Lab {
    Deploy(Site),
    Flux(FluxSite),
}

pub struct Tour {
    argo_cd: OnceCell<ArgoCd>,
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
        let site = if is_root { Site::on_proxmox() } else { Site::start(0) };
        Self {
            argo_cd: OnceCell::new(),
            arguments: site.deploy_arguments().join(" "),
            lab: Lab::Deploy(site),
            tag: "cilium",
            kubeconfig: "talos/kubeconfig",
            last_look: "kubectl get applications --namespace argocd",
        }
    }

    pub fn flux() -> Self {
        Self {
            argo_cd: OnceCell::new(),
            lab: Lab::Flux(FluxSite::start(talos::Options { kubernetes: true, ..talos::Options::default() })),
            arguments: format!("{} -e flux_confirm=true", flux::PLAYBOOK),
            tag: "apps",
            kubeconfig: "kubeconfig",
            last_look: "kubectl get fluxinstances --namespace flux-system",
        }
    }

    /// Readies a deployed lab for the other commands of docs/getting-started.md, and says what they need.
    pub fn open_to_visitors(&self) -> Vec<String> {
        let Lab::Deploy(site) = &self.lab else { return Vec::new() };
        self.argo_cd.get_or_init(|| ArgoCd::start(&site.talos.kubernetes(), &GitServer::of(&site.project)));
        let mut notes =
            vec!["The site is a Git checkout, and a stand-in for Argo CD follows what you push.".to_owned()];
        if let Some(lab) = &site.proxmox {
            site.project.write_executable("../bin/ssh", &ssh_by_name(lab));
            notes.push(format!("The hosts are pve1, pve2 and pve3. Root's password is: {PASSWORD}"));
        }
        notes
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

/// A script that stands for `ssh`, and knows the hosts as `root@pve1` and so on.
fn ssh_by_name(lab: &ProxmoxLab) -> String {
    let case = |host: &Host| {
        let (config, key) = (host.ssh_config(), lab.operator_key());
        let options = format!("-F {} -i {} -p {}", config.display(), key.display(), host.port());
        format!("root@{}) shift; set -- {options} 127.0.0.1 \"$@\" ;;\n", host.name())
    };
    let cases: String = lab.hosts.iter().map(case).collect();
    format!("#!/bin/sh\ncase $1 in\n{cases}esac\nexec /usr/bin/ssh \"$@\"\n")
}
