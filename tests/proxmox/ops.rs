//! proxmox_ops.yml from password-only hosts to a cluster, compared with what real Ansible leaves on twin hosts.
//! `scripts/record-proxmox` records that again.

use std::fs::{self, File};

use serde_json::json;

use super::{INVENTORY, Site};
use crate::lab::proxmox::{Options, PASSWORD};
use crate::support::{RPLAY, repository, run, tool};

const OPS: &str = "playbooks/proxmox_ops.yml";
const EVENTS: [&str; 6] =
    ["pve1 reboot", "pve2 reboot", "pve3 reboot", "pve1 pvecm create", "pve2 pvecm add", "pve3 pvecm add"];

/// PVE 8 joins by password, and PVE 9 by SSH trust.
fn new_hosts(release: u8) -> Site {
    let site = Site::new(Options { hosts: 3, release, systemd: true, password_only: true });
    let password = if release == 8 { PASSWORD } else { "" };
    site.lab.set_variables(&site.project, "join", &json!({"proxmox_cluster_master_root_password": password}));
    site.project.write("password", format!("{PASSWORD}\n"));
    site
}

fn what_ansible_leaves(release: u8) -> String {
    let answer = repository().join(format!("tests/proxmox/answers/pve{release}.txt"));
    if std::env::var_os("RPLAY_RECORD").is_some() {
        let twin = new_hosts(release);
        let mut ansible = twin.project.command(tool("ansible-playbook"));
        ansible.env("ANSIBLE_PIPELINING", "1").args(INVENTORY);
        run(ansible.args([OPS, "--connection-password-file", "password"])).succeeds().never_prints(PASSWORD);
        twin.assert_events(&EVENTS);
        fs::write(&answer, twin.snapshot()).unwrap();
    }
    fs::read_to_string(answer).unwrap()
}

fn from_password_to_cluster(release: u8) {
    let expected = what_ansible_leaves(release);
    let site = new_hosts(release);
    let with_password = |flags: &[&str]| {
        // Without a terminal, --ask-pass reads standard input.
        let mut command = site.project.command("setsid");
        command.args(["--wait", RPLAY, OPS, "--ask-pass"]).args(INVENTORY).args(flags);
        run(command.stdin(File::open(site.project.path("password")).unwrap()))
            .succeeds()
            .never_prints(PASSWORD)
    };

    let untouched = site.snapshot();
    with_password(&["--check", "--diff"])
        .prints(if release == 8 { "+# deb https://enterprise.proxmox.com" } else { "+Enabled: no" })
        .prints("no subscription dialog")
        .prints("pve3 would join the cluster lab");
    assert_eq!(site.snapshot(), untouched);
    site.assert_events(&[]);

    with_password(&["-vvv"]);
    site.assert_events(&EVENTS);
    assert_eq!(site.snapshot(), expected);
    site.host(3).run("pvecm status").succeeds().prints("Total votes:      3");

    // There is no password this time, so the operator's key has survived the joins.
    site.play("ops")
        .succeeds()
        .recap("pve1", "changed=0")
        .recap("pve2", "changed=0")
        .recap("pve3", "changed=0");
    site.assert_events(&[]);
}

#[test]
fn pve_8() {
    from_password_to_cluster(8);
}

#[test]
fn pve_9() {
    from_password_to_cluster(9);
}
