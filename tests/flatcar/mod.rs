//! The shipped playbooks/flatcar_live.yml. No Flatcar image is booted: what its Ignition configs hold is
//! laid over Debian.

mod delivery;
mod disks;
mod matchbox;

use base64::prelude::{BASE64_STANDARD, Engine};
use serde_json::Value as Json;

use crate::support::{Project, Run, run, tool};

const INVENTORY: &str = "inventory/flatcar.yml";
const CONTROLLER: &str = "flatcar-525400000031";
const WORKER: &str = "flatcar-525400000032";
const KEY: &str = "ssh-ed25519 AAAAC3NzaC1lZDI1NTE5AAAAIA \"quoted\" comment";
const LIVE: &str = "-e enable_live=true";

/// The shipped site and its example inventory, with matchbox's folder inside it.
struct Site(Project);

impl Site {
    fn new() -> Self {
        let project = Project::site();
        let inventory = project
            .read("inventory/flatcar.example.yml")
            .replace("192.0.2.", "127.88.0.")
            .replace("keys: []", &format!("keys: ['{KEY}']"));
        project.write(INVENTORY, inventory);
        project.write(
            "inventory/group_vars/flatcar.yml",
            "flatcar_matchbox_dir: '{{ playbook_dir }}/../matchbox'",
        );
        Self(project)
    }

    /// Runs the playbook with the flags in `line`.
    fn play(&self, line: &str) -> Run {
        let arguments =
            ["-i", INVENTORY, "playbooks/flatcar_live.yml"].into_iter().chain(line.split_whitespace());
        self.0.rplay(&arguments.collect::<Vec<_>>())
    }

    fn matchbox(&self, path: &str) -> Json {
        serde_json::from_str(&self.0.read(&format!("matchbox/{path}"))).unwrap()
    }

    fn ignition(&self, name: &str) -> Ignition {
        Ignition(self.matchbox(&format!("ignition/{name}.ign")))
    }

    /// Has the real kubeadm write the controller's etcd manifest, and returns its path.
    fn write_etcd_manifest(&self) -> &'static str {
        let config = "apiVersion: kubeadm.k8s.io/v1beta4\nkind: InitConfiguration\n\
                      localAPIEndpoint: {advertiseAddress: 198.51.100.31}\n\
                      nodeRegistration: {name: node1, criSocket: 'unix:///run/none.sock'}\n---\n\
                      apiVersion: kubeadm.k8s.io/v1beta4\nkind: ClusterConfiguration\nkubernetesVersion: v1.34.3\n";
        let mut kubeadm = self.0.write("kubeadm/config.yaml", config).command("unshare");
        kubeadm.arg("--net").arg(tool("kubeadm")).args(["init", "phase", "etcd", "local"]);
        run(kubeadm.args(["--rootfs", "kubeadm", "--config", "/config.yaml"])).succeeds();
        let path = "flatcar/controllers/manifests/etcd.yaml";
        self.0.write(path, self.0.read("kubeadm/etc/kubernetes/manifests/etcd.yaml"));
        path
    }
}

struct Ignition(Json);

impl Ignition {
    /// The path, content and mode of each file and unit that the config holds itself.
    fn files(&self) -> Vec<(String, String, u32)> {
        let text = |value: &Json| Some(value.as_str()?.to_owned());
        let stored = self.0["storage"]["files"].as_array().unwrap().iter().filter_map(|file| {
            let encoded = file["contents"]["source"].as_str()?.strip_prefix("data:;base64,")?;
            let content = String::from_utf8(BASE64_STANDARD.decode(encoded).unwrap()).unwrap();
            Some((text(&file["path"])?, content, u32::try_from(file["mode"].as_u64()?).unwrap()))
        });
        let units = self.0["systemd"]["units"].as_array().unwrap().iter().filter_map(|unit| {
            Some((format!("/etc/systemd/system/{}", text(&unit["name"])?), text(&unit["contents"])?, 0o644))
        });
        stored.chain(units).collect()
    }

    fn file(&self, path: &str) -> Option<String> {
        self.files().into_iter().find(|file| file.0 == path).map(|file| file.1)
    }

    /// A unit's first command.
    fn command(&self, unit: &str) -> String {
        let unit = self.file(&format!("/etc/systemd/system/{unit}")).unwrap();
        unit.lines().find_map(|line| line.strip_prefix("ExecStart=")).unwrap().to_owned()
    }
}
