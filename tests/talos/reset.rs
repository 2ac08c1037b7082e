//! Wiping nodes.

use std::fs::File;
use std::io::Write;

use rustix::fs::{Mode, OFlags};
use rustix::pty::{self, OpenptFlags};

use super::*;
use crate::support::{RPLAY, run};

pub const RESET: &str = "playbooks/talos_reset.yml";
pub const CONFIRMED: &str = "noble_talos_reset_confirm=noble";

impl Site {
    /// Runs rplay at a terminal, where `answer` is typed.
    pub(super) fn typing(&self, arguments: &[&str], answer: &str) -> Run {
        let mut keyboard = File::from(pty::openpt(OpenptFlags::RDWR | OpenptFlags::NOCTTY).unwrap());
        pty::grantpt(&keyboard).and_then(|()| pty::unlockpt(&keyboard)).unwrap();
        let name = pty::ptsname(&keyboard, Vec::new()).unwrap();
        let terminal = rustix::fs::open(name, OFlags::RDWR | OFlags::NOCTTY, Mode::empty()).unwrap();
        writeln!(keyboard, "{answer}").unwrap();
        run(self.project.command(RPLAY).args(arguments).stdin(terminal))
    }
}

#[test]
fn needs_the_clusters_name() {
    let site = Site::running(nodes(1, 0));
    for settings in [&[][..], &["noble_talos_reset_confirm=yes"]] {
        site.run(RESET, settings).exits(2).prints("Nothing was reset");
    }
    site.module("reset", "confirm: other", &[]).exits(2).prints("is in the cluster 'noble'");
    site.run(RESET, &[CONFIRMED, "--check"]).succeeds().recap("localhost", "changed=1");
    site.run(RESET, &[CONFIRMED, "noble_talos_reset_graceful=true"]).exits(2).prints("cannot leave etcd");
    site.assert_untouched();
}

#[test]
fn returns_a_whole_cluster_to_maintenance_mode_for_a_new_bring_up() {
    for options in [nodes(2, 1), talos_1_13(nodes(2, 1))] {
        let site = Site::running(options);
        site.lab.expect_outage();
        site.run(RESET, &[CONFIRMED]).succeeds().recap("localhost", "changed=1");
        for name in site.lab.names() {
            assert!(
                site.lab.machine(&name, |machine| machine.saved.is_none() && machine.etcd_data.is_none())
            );
        }
        site.run(RESET, &[CONFIRMED]).succeeds().recap("localhost", "changed=0");
        site.phase_a(&[&format!("noble_talos_bootstrap_node_ip={}", site.lab.address("cp2"))]).succeeds();
        assert_eq!(site.lab.etcd_clusters()[1..], [["cp1", "cp2"]]);
    }
}

#[test]
fn takes_one_control_plane_out_of_etcd_so_that_it_can_join_again() {
    let site = Site::running(nodes(3, 0));
    site.lab.faults("cp3", |faults| faults.etcd_stuck = true);
    site.run(RESET, &[CONFIRMED, "noble_talos_nodes=cp1", "noble_talos_timeout=1"])
        .exits(2)
        .prints("etcd member cp3");
    site.lab.faults("cp3", |faults| faults.etcd_stuck = false);
    site.run(RESET, &[CONFIRMED, "noble_talos_nodes=cp1"]).succeeds();
    assert_eq!(site.lab.events(&["Reset"]), ["cp1 Reset"]);
    assert_eq!(site.lab.etcd_clusters(), [["cp2", "cp3"]]);
    site.phase_a(&[]).succeeds();
    site.assert_one_cluster();
}

#[test]
fn follows_a_node_back_to_its_maintenance_address() {
    let site = Site::new(Options { static_addresses: true, ..nodes(1, 0) });
    let address = site.lab.machine("cp1", |machine| machine.dhcp_address);
    let addresses = format!(r#"{{"noble_talos_maintenance_addresses": {{"cp1": "{address}"}}}}"#);
    site.phase_a(&[&addresses]).succeeds();
    site.lab.expect_outage();
    site.run(RESET, &[CONFIRMED, "noble_talos_timeout=3"]).exits(2).prints("give maintenance_addresses");
    // It was seen to go down, so maintenance mode is what to expect of it.
    site.phase_a(&[&addresses]).succeeds();
    site.run(RESET, &[CONFIRMED, &addresses]).succeeds();
    site.run(RESET, &[CONFIRMED, &addresses]).succeeds().recap("localhost", "changed=0");
    site.phase_a(&[&addresses]).succeeds();
}

#[test]
fn wipes_every_volume_on_the_system_disk_and_lists_what_stays() {
    let site = Site::new(Options { talos_version: "v1.13.3", ..nodes(1, 0) });
    site.lab.machine("cp1", |machine| {
        machine.hardware.add_disk("/dev/sdb", 200);
        machine.hardware.add_disk("/dev/sdc", 500);
    });
    let volume = |name, disk| {
        format!("{{name: {name}, provisioning: {{diskSelector: {{match: '{disk}'}}, minSize: 1GB}}}}")
    };
    let volumes = [volume("near", "system_disk"), volume("far", "!system_disk")];
    site.add_to_talconfig(&format!("controlPlane: {{userVolumes: [{}]}}", volumes.join(", ")));
    site.phase_a(&[]).succeeds();
    site.lab.machine("cp1", |machine| {
        machine.hardware.add_partition("ETCD", "/dev/sdc", true);
        machine.hardware.add_partition("u-forgotten", "/dev/sda", false);
    });
    site.lab.expect_outage();
    site.become_fresh_clone();
    site.run(RESET, &[CONFIRMED])
        .succeeds()
        .prints("cp1 keeps the data on /dev/sdc6 u-far, /dev/sda8 u-forgotten, /dev/sdb (200 GB");
    let (labels, etcd_data) = site.lab.machine("cp1", |machine| {
        (
            Vec::from_iter(machine.hardware.partitions.iter().map(|partition| partition.label.clone())),
            machine.etcd_data,
        )
    });
    assert_eq!(labels, ["EFI", "META", "u-far", "u-forgotten"]);
    assert_eq!(etcd_data, None);
}

#[test]
fn takes_the_name_as_typed_at_a_terminal() {
    let site = Site::running(nodes(1, 0));
    let typing = |answer| site.typing(&[RESET], answer);
    typing("yes")
        .exits(2)
        .prints("EVERY node")
        .prints("cp1: wipes STATE, EPHEMERAL; keeps Talos")
        .prints("Nothing was reset");
    site.assert_untouched();
    site.lab.expect_outage();
    typing("noble").succeeds();
    assert!(site.running_config("cp1").is_none());
}
