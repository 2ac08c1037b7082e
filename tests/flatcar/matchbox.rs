//! The profiles, groups and Ignition configs.

use std::fs;

use serde_json::{Value as Json, json};

use super::{CONTROLLER, INVENTORY, Ignition, KEY, LIVE, Site, WORKER};
use crate::support::{RPLAY, run};

impl Site {
    fn names_in(&self, folder: &str) -> Vec<String> {
        let entries = fs::read_dir(self.0.path("matchbox").join(folder)).unwrap();
        entries.map(|entry| format!("{folder}/{}", entry.unwrap().file_name().display())).collect()
    }

    /// The profile that matchbox gives these labels: that of the matching group with the most selectors.
    fn profile_for(&self, labels: &Json) -> Json {
        let selector = |group: &Json| group["selector"].as_object().unwrap().clone();
        let groups = self.names_in("groups").into_iter().map(|name| self.matchbox(&name));
        let matching =
            groups.filter(|group| selector(group).iter().all(|(name, value)| labels[name] == *value));
        let group = matching.max_by_key(|group| selector(group).len()).unwrap();
        self.matchbox(&format!("profiles/{}.json", group["profile"].as_str().unwrap()))
    }

    /// Follows a machine from iPXE's request to the Ignition config that its kernel asks for.
    fn network_boot(&self, mac: &str) -> Ignition {
        let boot = &self.profile_for(&json!({"mac": mac}))["boot"];
        assert!(
            boot["kernel"].as_str().unwrap().ends_with("/amd64-usr/current/flatcar_production_pxe.vmlinuz")
        );
        let mut arguments = boot["args"].as_array().unwrap().iter();
        let url = arguments.find_map(|it| it.as_str()?.strip_prefix("flatcar.config.url=")).unwrap();
        let query =
            url.strip_prefix("http://127.88.0.2:8080/ignition?").unwrap().replace("${mac:hexhyp}", mac);
        let profile = self.profile_for(&query.split('&').filter_map(|pair| pair.split_once('=')).collect());
        Ignition(self.matchbox(&format!("ignition/{}", profile["ignition_id"].as_str().unwrap())))
    }

    #[track_caller]
    fn assert_valid(&self, count: usize) {
        let names = self.names_in("ignition");
        assert_eq!(names.len(), count);
        for name in names {
            let verdict = run(self.0.command("ignition-validate").arg(format!("matchbox/{name}"))).succeeds();
            assert_eq!(verdict.output().trim(), "", "{name}");
        }
    }
}

#[test]
fn machines_are_installed_unless_they_are_live() {
    let site = Site::new();
    site.play("-t matchbox --check").succeeds();
    assert!(!site.0.path("matchbox").exists());
    site.play("-t matchbox").succeeds();
    site.assert_valid(4);
    let installer = site.network_boot("52:54:00:00:00:31");
    assert!(installer.command("install.service").starts_with("/opt/bin/install-once /dev/sda "));
    let installed = Ignition(serde_json::from_str(&installer.file("/opt/node.ign").unwrap()).unwrap());
    assert_eq!(installed.0, site.ignition(CONTROLLER).0);
    assert_eq!(installed.0["passwd"]["users"][0]["sshAuthorizedKeys"], json!([KEY]));
    assert_eq!(installed.file("/etc/hostname").unwrap(), "node1\n");
    assert!(!installed.0.to_string().contains("persist"));

    let own = format!(
        "flatcar_kubelet_sha256: '{}'\nflatcar_ignition: {{systemd: {{units: [{{name: docker.service, mask: true}}]}}}}",
        "5e".repeat(32)
    );
    site.0.write("inventory/host_vars/node2.yml", own);
    site.play(&format!("-t matchbox {LIVE}")).succeeds();
    site.assert_valid(2);
    let live = site.network_boot("52:54:00:00:00:32");
    assert_eq!(live.0, site.ignition(WORKER).0);
    assert_eq!(live.command("persist.service").trim(), "/opt/bin/persist");
    assert!(live.file("/etc/systemd/system/kubelet.service").unwrap().contains("Requires=persist.service"));
    assert!(["docker.service", "sha256-5e5e"].iter().all(|own| live.0.to_string().contains(own)));
    site.play(&format!("-t matchbox {LIVE}"))
        .succeeds()
        .recap("node1", "changed=0")
        .recap("node2", "changed=0");
}

#[test]
fn wrong_settings_are_named_before_anything_is_written() {
    let site = Site::new();
    let offline = |flags: &[&str]| {
        run(site.0.command("unshare").args(["--net", RPLAY, "playbooks/flatcar_live.yml"]).args(flags))
            .exits(2)
    };
    offline(&[]).prints("flatcar_controllers is empty");
    offline(&["-i", "inventory/flatcar.example.yml"])
        .prints("192.0.2.31 is an example address")
        .prints("flatcar_ssh_authorized_keys must list");
    for (settings, complaint) in [
        ("flatcar_mac: 52:54:00:00:00:32", "in quotes"),
        ("flatcar_mac: 52-54-00-00-00-31", "node1 has the same flatcar_mac"),
        ("enable_live: ture", "must be true or false"),
        ("flatcar_install_disk: ''", "must name the disk to overwrite"),
        ("{enable_live: true, flatcar_persist_disk: \"/dev/sdb\\n\"}", "flatcar_persist_disk must be"),
        ("flatcar_kubelet_url: http://127.88.0.2/kubelet", "only with an https URL"),
    ] {
        site.0.write("inventory/host_vars/node2.yml", settings);
        offline(&["-i", INVENTORY]).prints(complaint);
    }
    assert!(!site.0.path("matchbox").exists());
}
