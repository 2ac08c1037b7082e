//! Configs that name links and disks which a machine has too many of, or lacks.

use super::*;

#[test]
fn a_selector_that_matches_two_ports_is_refused_with_the_ports() {
    let site = Site::new(nodes(1, 0));
    site.lab.machine("cp1", |machine| machine.hardware.add_link("igc"));
    site.use_fixture("two-ports.yaml");
    for flags in [&["noble_talos_timeout=5"][..], &["--check"]] {
        site.phase_a(flags).exits(2).prints("matches eth0 and eth1").prints(
            "eth0 (bc:24:11:00:00:00, virtio_net, connected), eth1 (bc:24:11:00:00:01, igc, connected)",
        );
    }
    site.assert_untouched();
    site.replace_in_talconfig("physical: true", "driver: igc");
    site.phase_a(&[]).succeeds();

    // A running node would lose its address to the same mistake.
    site.lab.forget_events();
    site.replace_in_talconfig("driver: igc", "physical: true");
    site.phase_a(&["noble_talos_timeout=5"]).exits(2).prints("matches eth0 and eth1");
    site.assert_untouched();
}

#[test]
fn no_node_gets_a_config_while_one_lacks_what_its_config_names() {
    let site = Site::new(nodes(1, 1));
    site.lab.machine("worker1", |machine| machine.hardware.add_disk("/dev/sdb", 200));
    let disk = "installDisk: /dev/sda\n";
    let links = |list: &str| format!("{disk}    networkInterfaces: [{list}]\n");
    let with = |version: &str, settings: &str| {
        let talconfig = site.lab.talconfig(&["cp1", "worker1"]).replace("v1.12.6", version);
        site.project.write(TALCONFIG, format!("{}{settings}", talconfig.strip_suffix(disk).unwrap()));
    };
    for version in ["v1.11.6", "v1.12.6"] {
        for (settings, complaint) in [
            (
                "installDisk: /dev/nvme0n1".to_owned(),
                "its disks are /dev/sda (32 GB, QEMU HARDDISK, virtio), /dev/sdb",
            ),
            ("installDisk: /dev/sr0".to_owned(), "it has no disk /dev/sr0"),
            ("installDiskSelector: {size: '> 1TB'}".to_owned(), "matches no disk"),
            ("installDiskSelector: {model: QEMU*}".to_owned(), "matches /dev/sda and /dev/sdb"),
            (links("{interface: ens18, dhcp: true}"), "it has no link ens18"),
            (links("{deviceSelector: {hardwareAddr: 'BC:24:*'}, dhcp: true}"), "matches no port"),
            (
                links("{interface: bond1, bond: {mode: 802.3ad, interfaces: [eth0, eth1]}}"),
                "it has no link eth1",
            ),
        ] {
            with(version, &settings);
            site.phase_a(&["noble_talos_timeout=5"]).exits(2).prints("Talos node worker1").prints(complaint);
        }
        for settings in [
            "installDisk: /dev/disk/by-id/qemu-sdb".to_owned(),
            "installDiskSelector: {size: '<= 100GB', type: ssd}".to_owned(),
            links("{interface: enxbc2411000000, dhcp: true, vlans: [{vlanId: 7, dhcp: true}]}"),
            links("{interface: br0, dhcp: true, bridge: {interfaces: [eth0]}}"),
        ] {
            with(version, &settings);
            site.phase_a(&["--check"]).succeeds();
        }
    }
    with("v1.12.6", "installDisk: /dev/nvme0n1");
    site.phase_a(&["--check", "noble_talos_check_hardware=false"]).succeeds();
    site.assert_untouched();
}
