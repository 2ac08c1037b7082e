//! The whole lab, and a copy of the shipped site that is set up for it.

use std::path::Path;
use std::process::Command;

use serde_json::{Value, json};

use super::charts::{ChartRepository, GIT_URL, SECRET_PREFIX};
use super::kubernetes::GitServer;
use super::proxmox::{self, Hypervisor, ProxmoxLab};
use super::talos::{self, TalosLab};
use crate::support::{Project, RPLAY, Run, run, tool};

/// For the end of a talconfig whose nodes are VMs.
pub const WITH_AGENT: &str = "controlPlane: &all\n  schematic:\n    customization:\n      systemExtensions:\n        \
                              officialExtensions: [siderolabs/qemu-guest-agent]\nworker: *all\n";

/// Keeps a site from dialling the image factory and the charts' repositories.
pub fn use_mirrors(project: &Project, charts: &ChartRepository) {
    let variables = json!({"noble_chart_mirror": charts.url(), "noble_talos_offline": true});
    project.write("inventory/host_vars/localhost/mirrors.yml", variables.to_string());
}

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

    /// What `program` writes from answers, on fresh hosts that know only root's password. No file of it is edited: the
    /// lab adds a `.env`, and variables that say where its mirrors and ports are.
    pub fn from_answers(program: &Path, hosts: usize) -> (Self, GitServer) {
        let example: Value = serde_yaml::from_str(include_str!("../../talos/talconfig.yaml")).unwrap();
        let talos_version = example["talosVersion"].as_str().unwrap().to_owned().leak();
        let talos = TalosLab::start(talos::Options {
            talos_version,
            kubernetes: true,
            static_addresses: true,
            ..Default::default()
        });
        for name in talos.names() {
            talos.machine(&name, |machine| machine.name.insert(name.len() - 1, '-'));
        }
        let lab = ProxmoxLab::start(proxmox::Options {
            hosts,
            systemd: true,
            password_only: true,
            ..Default::default()
        });
        let (project, charts, at) =
            (Project::new(), ChartRepository::start(), |host| talos.network_address(host));
        let addresses =
            lab.hosts.iter().zip(2..).map(|(host, number)| (host.name().to_owned(), json!(at(number))));
        let answers = json!({
            "name": "attic", "network": at(0) + "/24", "gateway": at(1), "free_addresses": format!("{}-{}", at(10), at(49)),
            "control_planes": 3, "workers": 1, "proxmox_hosts": Value::from_iter(addresses),
            "ssh_public_key": lab.operator_key().with_extension("pub"), "git_url": GIT_URL,
        });
        project
            .write("../answers.yml", serde_yaml::to_string(&answers).unwrap())
            .write("../password", proxmox::PASSWORD);
        run(project.command(program).args(["init", ".", "--answers", "../answers.yml"])).succeeds();

        project.write(".env", format!("CLOUDFLARE_DNS_API_TOKEN={SECRET_PREFIX}token\n"));
        use_mirrors(&project, &charts);
        let mut ssh = String::from("#!/bin/sh\ncase $1 in\n");
        for (host, number) in lab.hosts.iter().zip(2..) {
            let (config, port) = (host.ssh_config(), host.port());
            let variables = json!({
                "ansible_host": "127.0.0.1", "ansible_port": port, "ansible_ssh_common_args": format!("-F {}", config.display()),
                "proxmox_repo_url": "file:/srv/lab/debian", "proxmox_poll_interval": 0, "proxmox_api": {"url": lab.api.url},
            });
            project.write(&format!("inventory/host_vars/{}/lab.yml", host.name()), variables.to_string());
            ssh += &format!(
                "root@{}) shift; set -- -F {} -p {port} 127.0.0.1 \"$@\" ;;\n",
                at(number),
                config.display()
            );
        }
        project.write_executable("../bin/ssh", &(ssh + "esac\nexport SSH_ASKPASS_REQUIRE=force SSH_ASKPASS=$HOME/../askpass\nexec /usr/bin/ssh \"$@\"\n"));
        project.write_executable("../askpass", "#!/bin/sh\ncat \"$HOME/../password\"\n");
        project.provide("helm", &tool("helm")).provide("rplay", program);
        talos.stranger.become_default_of(&project);
        let (git, hypervisor) = (GitServer::empty(&project), Hypervisor::start(&lab.api, &talos));
        (Self { hypervisor: Some(hypervisor), project, talos, proxmox: Some(lab), charts }, git)
    }

    /// The lines of the code blocks in the site's README.
    pub fn readme_commands(&self) -> Vec<String> {
        let readme = self.project.read("README.md");
        readme
            .split("```")
            .skip(1)
            .step_by(2)
            .flat_map(|block| block.lines().skip(1))
            .map(str::to_owned)
            .collect()
    }

    /// Runs a line in a site from answers. Without a terminal, `--ask-pass` reads standard input.
    pub fn type_in(&self, line: &str) -> Run {
        run(self.project.command("setsid").args([
            "--wait",
            "sh",
            "-c",
            &format!("exec <../password; {line}"),
        ]))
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
