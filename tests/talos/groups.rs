//! Talconfig entries with several addresses.

use super::*;

#[test]
fn each_address_is_a_machine_for_bring_up_upgrade_and_reset() {
    let site = Site::new(nodes(3, 2));
    site.use_fixture("node-groups.yaml");
    site.phase_a(&[]).succeeds();
    assert!(site.lab.names().iter().all(|name| site.running_config(name).is_some()));
    assert_eq!(site.lab.etcd_clusters(), [["cp1", "cp2", "cp3"]]);
    site.phase_a(&["--check", "--fail-on-change"]).succeeds();

    site.replace_in_talconfig("v1.12.6", "v1.12.7");
    site.run(upgrade::UPGRADE, &[]).succeeds();
    assert_eq!(site.lab.events(&["Upgrade"]).len(), 5);

    site.run(reset::RESET, &["noble_talos_reset_confirm=lab", "noble_talos_nodes=workers"]).succeeds();
    assert_eq!(site.lab.events(&["Reset"]), ["worker1 Reset", "worker2 Reset"]);
}

#[test]
fn several_addresses_under_one_host_name_must_be_one_machines() {
    let site = Site::new(nodes(1, 0));
    let [own, other] = [site.lab.address("cp1"), site.lab.network_address(77)];
    site.replace_in_talconfig(&format!("ipAddress: {own}"), &format!("ipAddress: {own}, {other}"));
    site.phase_a(&["--check"]).exits(2).prints("all would be called cp1").prints("ignoreHostname");
    let link = format!("    networkInterfaces: [{{interface: eth0, addresses: [{own}/24], dhcp: true}}]");
    site.project.write(TALCONFIG, site.project.read(TALCONFIG) + &link);
    site.phase_a(&["--check"]).succeeds().never_prints(&other);
}
