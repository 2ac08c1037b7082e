//! The shipped site with examples/flux laid over it, set up for Talos machines whose endpoint is Cilium's.

use std::fs;
use std::process::Command;

use super::charts::{ChartRepository, GIT_URL, SECRET_PREFIX};
use super::talos::{self, TalosLab};
use crate::support::{Project, RPLAY, repository, tool};

pub const PLAYBOOK: &str = "playbooks/flux_bootstrap.yml";
pub const NETWORKS: &str = "kubernetes/apps/kube-system/cilium/app/networks.yaml";
const INSTANCE: &str = "kubernetes/apps/flux-system/flux-instance/app/helmrelease.yaml";

pub struct FluxSite {
    pub project: Project,
    pub talos: TalosLab,
    _charts: ChartRepository,
}

impl FluxSite {
    /// The machine configs are rendered, and `op` is signed in and has the example's items.
    pub fn start(options: talos::Options) -> Self {
        let talos = TalosLab::start(talos::Options { cilium_vip: true, ..options });
        let (project, charts) = (Project::site(), ChartRepository::start());
        project.copy(&repository().join("examples/flux"), "");
        talos.stranger.become_default_of(&project);
        let network = talos.network_address(0);
        project
            .write(NETWORKS, project.read(NETWORKS).replace("192.0.2.", network.strip_suffix('0').unwrap()));
        project.write(
            INSTANCE,
            project.read(INSTANCE).replace("https://git.example.com/you/homelab.git", GIT_URL),
        );
        project.write(
            "inventory/host_vars/localhost/flux.yml",
            format!("flux_registry_mirror: {}\nflux_registry_plain_http: true\n", charts.oci_url()),
        );
        project.provide("helm", &tool("helm")).provide("kustomize", &tool("kustomize"));
        project.provide("op", &repository().join("tests/lab/flux/op.sh"));

        project.write("talos/talconfig.yaml", talos.talconfig(&talos.names()));
        project.write("talos/talsecret.yaml", project.rplay(&["talos", "gensecret"]).succeeds().stdout);
        let render = "talos genconfig --offline-mode -c talos/talconfig.yaml -s talos/talsecret.yaml -o talos/clusterconfig";
        project.rplay(&render.split(' ').collect::<Vec<_>>()).succeeds();

        let site = Self { project, talos, _charts: charts };
        for field in ["connect/credentials", "connect/token", "cloudflare/tunnel-id"] {
            site.store(field, &format!("{SECRET_PREFIX}{}", field.replace('/', "-")));
        }
        fs::write(site.project.path("../op/session"), "").unwrap();
        site
    }

    /// Puts `ITEM/FIELD` in the example's vault.
    pub fn store(&self, field: &str, secret: &str) {
        let path = self.project.path("../op/vaults/homelab").join(field);
        fs::create_dir_all(path.parent().unwrap()).unwrap();
        fs::write(path, secret).unwrap();
    }

    pub fn bootstrap(&self) -> Command {
        let mut command = self.project.command(RPLAY);
        command.arg(PLAYBOOK);
        command
    }

    /// `kubectl` or `helm`, with the kubeconfig that rplay wrote.
    pub fn client(&self, program: &str) -> Command {
        let mut command = self.project.command(tool(program));
        command.env("KUBECONFIG", self.project.path("kubeconfig"));
        command
    }
}
