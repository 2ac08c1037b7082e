//! Lab hosts with the layout of Proxmox VE.
//!
//! Real: OpenSSH, apt with a local repository and, if asked for, systemd and reboots. Simulated, by
//! `simulator`: pvecm, pvesh, pvesm, ha-manager, ceph, the REST API, /etc/pve and the running kernel's version.

mod api;
mod hypervisor;

use std::fs::{self, File};
use std::path::{Path, PathBuf};

use serde_json::{Value, json};

use super::apt;
use super::hosts::{Host, generate_key};
use crate::support::{Project, repository};
pub use api::{ProxmoxApi, TOKEN_SECRET};
pub use hypervisor::Hypervisor;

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
    /// pve1's, with the same state as the hosts' commands.
    pub api: ProxmoxApi,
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
        fs::write(shared.join("state.json"), first_state(options.release).to_string()).unwrap();
        let api = ProxmoxApi::serving(&shared.join("state.json"));
        fs::copy(api.authority(), shared.join("authority.pem")).unwrap();
        fs::write(shared.join("password"), PASSWORD).unwrap();
        let public_key = generate_key(&folder.path().join("operator"), "ed25519", "");
        if !options.password_only {
            fs::write(shared.join("operator.pub"), public_key).unwrap();
        }
        let spawn = |number: usize| {
            let mut host = apt::with_tool(Host::builder(&format!("pve{number}")))
                .small_disk()
                .sshd_config("PermitRootLogin yes\nPasswordAuthentication yes")
                .share(&shared, "/srv/lab")
                .file("/opt/pve-lab/setup.sh", fs::read(script("setup.sh")).unwrap(), 0o755)
                .setup(&format!("/opt/pve-lab/setup.sh {} {number}", options.release));
            for file in fs::read_dir(script("simulator")).unwrap().flatten().filter(|it| it.path().is_file())
            {
                let place = format!("/opt/pve-lab/{}", file.file_name().display());
                host = host.file(&place, fs::read(file.path()).unwrap(), 0o755);
            }
            if options.systemd { host.systemd() } else { host }.spawn()
        };
        let hosts: Vec<_> = (1..=options.hosts).map(spawn).collect();
        hosts.iter().for_each(Host::wait_until_up);
        Self { hosts, api, folder }
    }

    /// Writes inventory/proxmox.yml and the lab's variables into a copy of the shipped site.
    pub fn configure(&self, project: &Project) {
        let key = self.operator_key();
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
            "proxmox_api": {"url": self.api.url},
        });
        self.set_variables(project, "lab", &variables);
    }

    pub fn operator_key(&self) -> PathBuf {
        self.folder.path().join("operator")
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
        self.api.state(visit)
    }

    /// Sets one field of that state, such as `["nodes", "pve1", "online"]`.
    pub fn set(&self, path: &[&str], value: Value) {
        self.state(|state| *path.iter().fold(state, |state, key| &mut state[*key]) = value);
    }

    /// Gives each of these hosts a monitor and an OSD. The others see Ceph's config, and lack Ceph.
    pub fn add_ceph(&self, numbers: &[usize]) {
        let hosts: Vec<_> = numbers.iter().map(|number| &self.hosts[number - 1]).collect();
        for host in &hosts {
            host.run("touch /etc/pve/ceph.conf; mkdir -p /etc/ceph; ln -sf /etc/pve/ceph.conf /etc/ceph")
                .succeeds();
        }
        self.set(
            &["ceph"],
            json!({"flags": [], "nodes": Vec::from_iter(hosts.iter().map(|host| host.name()))}),
        );
    }

    /// Flags, modes and records that an upgrade has left, and each guest that is off or not on its node.
    pub fn leftovers(&self, places: &[(&str, &str)]) -> Vec<String> {
        let mut left = Vec::new();
        self.state(|state| {
            left.extend(state["ceph"]["flags"].as_array().into_iter().flatten().map(Value::to_string));
            let nodes = state["nodes"].as_object().unwrap().iter();
            left.extend(
                nodes
                    .filter(|(_, node)| node["maintenance"] == true)
                    .map(|(name, _)| format!("{name} in maintenance")),
            );
            for (vmid, node) in places {
                let guest = &state["guests"][vmid];
                let is_home = guest["node"] == *node && guest["status"] == "running";
                left.extend(
                    (!is_home).then(|| format!("{vmid} is {} on {}", guest["status"], guest["node"])),
                );
            }
        });
        let record = self.folder.path().join("shared/pmxcfs/pve1/rplay-upgrade.json");
        left.extend(fs::read_to_string(record));
        left
    }

    /// What has happened since the last call, such as `pve2 pvecm add` and `pve1 reboot`.
    pub fn take_events(&self) -> Vec<String> {
        self.state(take_events)
    }
}

/// `simulator/world.py` describes it.
fn first_state(release: u8) -> Value {
    json!({
        "release": release, "password": PASSWORD, "token": format!("root@pam!rplay={TOKEN_SECRET}"),
        "nodes": {}, "homes": {}, "guests": {}, "isos": [], "dhcp": {}, "failing": {}, "events": [],
    })
}

/// Takes the same lock as the simulators do.
fn visit_state<T>(path: &Path, visit: impl FnOnce(&mut Value) -> T) -> T {
    let lock = File::open(path).unwrap();
    lock.lock().unwrap();
    let before: Value = serde_json::from_slice(&fs::read(path).unwrap()).unwrap();
    let mut state = before.clone();
    let answer = visit(&mut state);
    if state != before {
        fs::write(path, state.to_string()).unwrap();
    }
    answer
}

fn take_events(state: &mut Value) -> Vec<String> {
    serde_json::from_value(std::mem::replace(&mut state["events"], json!([]))).unwrap()
}
