//! Talos 1.14 and its layout.

use super::upgrade::UPGRADE;
use super::*;

const ISOLATION: &str = "workloadIsolation: true";

#[test]
fn a_cluster_moves_to_talos_1_14_and_then_to_its_layout_and_is_not_stripped_of_it() {
    let site = Site::running(talos_1_13(nodes(1, 1)));
    site.lab.expect_outage();
    let talconfig = site.project.read(TALCONFIG).replace("v1.13.3", "v1.14.0");
    let write = |more: &str| site.project.write(TALCONFIG, format!("{talconfig}{more}"));
    write("");
    site.phase_a(&[]).exits(2).prints("it runs Talos 1.13").prints("talos_upgrade.yml first");
    site.assert_untouched();
    site.run(UPGRADE, &[]).succeeds();

    // A document of 1.14 beside the old layout goes only on request.
    let pinned = "configContract: v1.13\n";
    write(&format!(
        "{pinned}patches: ['{{apiVersion: v1alpha1, kind: SysctlConfig, params: {{vm.swappiness: 7}}}}']"
    ));
    site.phase_a(&[]).succeeds();
    write(pinned);
    site.phase_a(&[]).exits(2).prints("-e noble_talos_remove_documents=SysctlConfig");
    site.phase_a(&["noble_talos_remove_documents=SysctlConfig"]).succeeds();
    site.assert_one_cluster();

    write("");
    site.lab.forget_events();
    let preview = site.phase_a(&["--check", "--diff"]).succeeds().prints("cp1 (needs a reboot)");
    preview.prints("+kind: KubeletConfig").never_prints("PRIVATE KEY");
    site.assert_untouched();
    site.phase_a(&[]).succeeds();
    site.assert_one_cluster();
    assert_eq!(site.lab.events(&["down", "up"]), ["cp1 down", "cp1 up", "worker1 down", "worker1 up"]);
    assert!(site.lab.machine("cp1", |machine| machine.booted_with.clone().unwrap().text.contains(ISOLATION)));
    site.phase_a(&[]).succeeds().recap("localhost", "changed=0");

    site.lab.forget_events();
    site.module("upgrade", "version: v1.13.9, allow_any_version: true", &[])
        .exits(2)
        .prints("could not read");
    write(pinned);
    for flags in [&["--check"][..], &[]] {
        site.phase_a(flags).exits(2).prints("would remove these documents").prints("KubeletConfig");
    }
    site.assert_untouched();
}

#[test]
fn a_new_node_installs_on_the_one_disk_that_its_config_selects() {
    let site = Site::new(Options { talos_version: "v1.14.0", ..nodes(1, 0) });
    site.lab.machine("cp1", |machine| machine.hardware.add_disk("/dev/sdb", 500));
    let talconfig = site.project.read(TALCONFIG);
    let with = |disk: &str| site.project.write(TALCONFIG, talconfig.replace("installDisk: /dev/sda", disk));
    for (disk, complaint) in [
        ("installDisk: /dev/nvme0n1", "matches no disk"),
        ("installDisk: /dev/sr0", "which is read-only"),
        ("installDiskSelector: {size: '>= 10GB'}", "/dev/sda and /dev/sdb, and Talos could wipe either"),
    ] {
        with(disk);
        site.phase_a(&[]).exits(2).prints(complaint);
    }
    site.assert_untouched();

    with("installDisk: /dev/disk/by-id/qemu-sdb");
    site.lab.machine("cp1", |machine| machine.image.version = "v1.13.9".to_owned());
    site.phase_a(&[]).exits(2).prints("it refused its config").prints("has booted Talos 1.14");
    site.lab.machine("cp1", |machine| machine.image.version = "v1.14.0".to_owned());
    site.phase_a(&[]).succeeds();
    site.assert_one_cluster();
    assert_eq!(site.lab.machine("cp1", |machine| machine.hardware.system_disk()), Some("/dev/sdb"));

    // The node has the last word on a config from elsewhere.
    let file = "talos/out/noble-cp1.yaml";
    site.project.write(
        file,
        site.project.read(file).replace("\ncluster:\n", "\ncluster:\n  proxy: {disabled: true}\n"),
    );
    site.phase_a(&["noble_talos_genconfig=false"])
        .exits(2)
        .prints("KubeProxyConfig conflicts with /cluster/proxy");
}
