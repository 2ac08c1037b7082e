//! Upgrades, with the call of Talos 1.12 and with those of 1.13.

use super::*;
use crate::lab::talos::{Mishap, UpgradeFault};

pub const UPGRADE: &str = "playbooks/talos_upgrade.yml";
const SCHEMATIC: &str = "controlPlane:\n  schematic:\n    customization:\n      systemExtensions:\n        \
                         officialExtensions: [siderolabs/iscsi-tools]\n";

impl Site {
    fn versions(&self) -> Vec<String> {
        self.lab
            .names()
            .iter()
            .map(|name| self.lab.machine(name, |machine| machine.image.version.clone()))
            .collect()
    }
}

#[test]
fn snapshots_and_then_upgrades_one_node_at_a_time() {
    let site = Site::running(nodes(3, 1));
    site.run(UPGRADE, &[]).succeeds().recap("localhost", "changed=0");
    for (from, to, calls) in
        [("v1.12.6", "v1.13.3", &["Upgrade"][..]), ("v1.13.3", "v1.13.9", &["LifecycleUpgrade", "Reboot"])]
    {
        site.replace_in_talconfig(from, to);
        site.lab.forget_events();
        site.run(UPGRADE, &["--check", "--diff"])
            .succeeds()
            .prints(&format!("-{from}"))
            .prints(&format!("+{to}"));
        site.assert_untouched();

        site.run(UPGRADE, &[]).succeeds();
        assert_eq!(site.versions(), [to; 4]);
        let events =
            site.lab.events(&["EtcdSnapshot", "Upgrade", "LifecycleUpgrade", "Reboot", "down", "up"]);
        assert!(events[0].ends_with(" EtcdSnapshot"), "{events:?}");
        let of_node = |name: &String| {
            calls.iter().chain(&["down", "up"]).map(|event| format!("{name} {event}")).collect::<Vec<_>>()
        };
        assert_eq!(events[1..], site.lab.names().iter().flat_map(of_node).collect::<Vec<_>>());
        site.run(UPGRADE, &[]).succeeds().recap("localhost", "changed=0");
    }
    assert_eq!(site.snapshots(), 2);
    site.phase_a(&[]).succeeds();
    site.assert_one_cluster();
}

#[test]
fn stops_when_the_second_node_fails_and_goes_on_from_there() {
    for (options, next, installer_failure) in [
        (nodes(3, 0), "v1.12.7", "came back on its old image"),
        (talos_1_13(nodes(3, 0)), "v1.13.4", "no space left"),
    ] {
        let (site, old) = (Site::running(options), options.talos_version);
        site.replace_in_talconfig(old, next);
        for (fault, message) in [
            (UpgradeFault::MissingImage, "not found"),
            (UpgradeFault::InstallerFails, installer_failure),
            (UpgradeFault::RollsBack, "came back on its old image"),
        ] {
            site.lab.faults("cp2", |faults| faults.upgrade = Some(fault));
            site.run(UPGRADE, &[])
                .exits(2)
                .prints("the upgrade stopped at cp2")
                .prints("untouched: cp3")
                .prints(message);
            assert_eq!(site.versions(), [next, old, old]);
        }
        site.lab.faults("cp2", |faults| faults.upgrade = None);
        site.lab.arrange("cp2", "Upgrade", Mishap::LoseReply);
        site.run(UPGRADE, &[]).succeeds();
        assert_eq!(site.versions(), [next; 3]);
        assert_eq!(site.lab.events(&["down"]).iter().filter(|event| !event.starts_with("cp2")).count(), 2);
    }
}

#[test]
fn keeps_extensions() {
    let site = Site::new(nodes(1, 0));
    site.lab.expect_outage();
    site.add_to_talconfig(SCHEMATIC);
    site.phase_a(&[]).succeeds();
    site.lab.machine("cp1", |machine| machine.image.extensions = vec!["iscsi-tools".to_owned()]);
    site.replace_in_talconfig("v1.12.6", "v1.12.7");
    site.run(UPGRADE, &[]).succeeds();

    // Without a talconfig, the image is the running config's with a new tag.
    site.module("upgrade", "version: v1.12.8, drain: false, check_kubernetes: false", &[]).succeeds();
    assert_eq!(site.lab.machine("cp1", |machine| machine.image.extensions.clone()), ["iscsi-tools"]);
    assert_eq!(site.versions(), ["v1.12.8"]);

    site.lab.forget_events();
    site.add_to_talconfig("");
    site.replace_in_talconfig("v1.12.6", "v1.12.8");
    site.run(UPGRADE, &[]).exits(2).prints("would remove its extensions iscsi-tools");
    site.module("upgrade", "image: 'ghcr.io/siderolabs/installer:v1.12.9'", &[])
        .exits(2)
        .prints("would remove");
    site.assert_untouched();
    site.run(UPGRADE, &["noble_talos_remove_extensions=true"]).succeeds();
    assert!(site.lab.machine("cp1", |machine| machine.image.extensions.is_empty()));
}

#[test]
fn refuses_what_would_harm_the_cluster() {
    let site = Site::running(talos_1_13(nodes(2, 0)));
    for (version, message) in
        [("v1.13.0", "a downgrade"), ("v1.15.0", "skips a minor"), ("v1.13.4", "two members")]
    {
        site.module("upgrade", &format!("version: {version}"), &[]).exits(2).prints(message);
    }
    site.assert_untouched();
}

#[test]
fn does_not_start_without_a_good_snapshot_and_a_whole_etcd() {
    let site = Site::running(talos_1_13(nodes(3, 0)));
    site.replace_in_talconfig("v1.13.3", "v1.13.4");
    let damage = |damaged| {
        site.lab
            .names()
            .iter()
            .for_each(|name| site.lab.faults(name, |faults| faults.damaged_snapshot = damaged))
    };
    damage(true);
    site.run(UPGRADE, &[]).exits(2).prints("does not match its checksum");
    assert_eq!(site.snapshots(), 0);

    // The failed member counts although the talconfig no longer has it.
    damage(false);
    site.lab.faults("cp3", |faults| faults.etcd_stuck = true);
    site.project.write(TALCONFIG, site.lab.talconfig(&["cp1", "cp2"]).replace("v1.13.3", "v1.13.4"));
    site.run(UPGRADE, &["noble_talos_timeout=2"]).exits(2).prints("etcd member cp3");
    site.assert_untouched();
}
