//! Lab hosts with the layout of Proxmox VE.
//!
//! Real: OpenSSH, apt with a local repository and, if asked for, systemd and reboots. Simulated, by
//! `commands.py`: pvecm, pvesh, ha-manager, ceph, /etc/pve and the running kernel's version.

mod api;

use std::fs::{self, File};
use std::path::{Path, PathBuf};

use serde_json::{Value, json};

use super::apt;
use super::hosts::{Host, generate_key};
use crate::support::{Project, repository};
pub use api::{ProxmoxApi, TOKEN_SECRET};

/// Root's password, on hosts that have one.
pub const PASSWORD: &str = "planted 'root' $ecret";

#[derive(Clone, Copy)]
pub struct Options {
    /// Named pve1, pve2 and so on.
    pub hosts: usize,
    /// 8 or 9.
    pub release: u8,
    /// Whether the hosts can reboot.
    pub systemd: bool,
    /// Whether root logs in by password, as after an install, and the operator's key is not there yet.
    pub password_only: bool,
}

impl Default for Options {
    fn default() -> Self {
        Self { hosts: 3, release: 9, systemd: false, password_only: false }
    }
}

pub struct ProxmoxLab {
    pub hosts: Vec<Host>,
    /// Holds the operator's key, and `shared`, which the hosts see as /srv/lab.
    folder: tempfile::TempDir,
}

fn script(name: &str) -> PathBuf {
    repository().join("tests/lab/proxmox").join(name)
}

impl ProxmoxLab {
    pub fn start(options: Options) -> Self {
        let folder = tempfile::Builder::new().prefix("rplay-proxmox-").tempdir().unwrap();
        let shared = folder.path().join("shared");
        fs::create_dir(&shared).unwrap();
        let state = json!({"nodes": {}, "guests": [], "events": []});
        fs::write(shared.join("state.json"), state.to_string()).unwrap();
        fs::write(shared.join("password"), PASSWORD).unwrap();
        let public_key = generate_key(&folder.path().join("operator"), "ed25519", "");
        if !options.password_only {
            fs::write(shared.join("operator.pub"), public_key).unwrap();
        }
        let spawn = |number: usize| {
            let host = apt::with_tool(Host::builder(&format!("pve{number}")))
                .small_disk()
                .sshd_config("PermitRootLogin yes\nPasswordAuthentication yes")
                .share(&shared, "/srv/lab")
                .file("/opt/pve-lab/commands.py", fs::read(script("commands.py")).unwrap(), 0o755)
                .file("/opt/pve-lab/setup.sh", fs::read(script("setup.sh")).unwrap(), 0o755)
                .setup(&format!("/opt/pve-lab/setup.sh {} {number}", options.release));
            if options.systemd { host.systemd() } else { host }.spawn()
        };
        let hosts: Vec<_> = (1..=options.hosts).map(spawn).collect();
        hosts.iter().for_each(Host::wait_until_up);
        Self { hosts, folder }
    }

    /// Writes inventory/proxmox.yml and the lab's variables into a copy of the shipped site.
    pub fn configure(&self, project: &Project) {
        let key = self.folder.path().join("operator");
        let mut hosts = serde_json::Map::new();
        for host in &self.hosts {
            let variables = host.variables().into_iter().map(|(name, value)| (name.to_owned(), json!(value)));
            hosts.insert(host.name().to_owned(), variables.collect());
        }
        let inventory = json!({"all": {
            "hosts": {"localhost": {"ansible_connection": "local"}},
            "children": {"proxmox_hosts": {"hosts": hosts}},
        }});
        project.write("inventory/proxmox.yml", serde_yaml::to_string(&inventory).unwrap());
        let variables = json!({
            "ansible_ssh_private_key_file": key,
            "proxmox_root_authorized_key_files": [key.with_extension("pub")],
            "proxmox_repo_url": "file:/srv/lab/debian",
            "proxmox_cluster_name": "lab",
            "proxmox_poll_interval": 0,
        });
        self.set_variables(project, "lab", &variables);
    }

    /// Gives every host these variables, in a file called `name`. Later names win.
    pub fn set_variables(&self, project: &Project, name: &str, variables: &Value) {
        for host in &self.hosts {
            let path = format!("inventory/host_vars/{}/{name}.yml", host.name());
            project.write(&path, serde_yaml::to_string(variables).unwrap());
        }
    }

    /// Reads or alters the simulators' state.
    pub fn state<T>(&self, visit: impl FnOnce(&mut Value) -> T) -> T {
        visit_state(&self.folder.path().join("shared/state.json"), visit)
    }

    /// What has happened since the last call, such as `pve2 pvecm add` and `pve1 reboot`.
    pub fn take_events(&self) -> Vec<String> {
        self.state(take_events)
    }
}

/// Takes the same lock as the simulators do.
fn visit_state<T>(path: &Path, visit: impl FnOnce(&mut Value) -> T) -> T {
    let lock = File::open(path).unwrap();
    lock.lock().unwrap();
    let mut state = serde_json::from_slice(&fs::read(path).unwrap()).unwrap();
    let answer = visit(&mut state);
    fs::write(path, state.to_string()).unwrap();
    answer
}

fn take_events(state: &mut Value) -> Vec<String> {
    serde_json::from_value(std::mem::replace(&mut state["events"], json!([]))).unwrap()
}
