//! A wrong talconfig is refused with its cause and its line.

use super::*;

fn validate(talconfig: &str) -> Run {
    Project::new().write("talconfig.yaml", talconfig).rplay(&[
        "talos",
        "validate",
        "talconfig",
        "talconfig.yaml",
    ])
}

#[test]
fn a_wrong_field_is_named_with_its_line() {
    for (right, wrong, line, fault) in [
        ("clusterName: lab", "", 1, "talconfig has no clusterName"),
        ("v1.12.2", "1.12", 2, "talosVersion must be a whole release"),
        ("v1.32.4", "v1.36.0", 3, "runs Kubernetes 1.30 to 1.35, not v1.36.0"),
        ("https://", "", 4, "endpoint must be the Kubernetes API's URL"),
        ("hostname: cp", "hostname: c p", 6, "hostname must be"),
        ("hostname: worker", "hostname: cp", 10, "already has the hostname cp"),
        ("0.21", "0.11", 10, "node cp already has the address"),
        ("0.21", "0.21/24", 11, "no prefix length"),
        ("0.21", "0.321", 11, "ipAddress must be"),
        ("controlPlane: true", "controlPlane: maybe", 8, "nodes[0].controlPlane must be true or false"),
        ("installDisk: /dev/sda", "", 6, "needs installDisk or installDiskSelector"),
        ("/dev/sda", "${DISK}", 9, "the variable DISK is not set"),
    ] {
        let wrong = talconfig(12, "").replacen(right, wrong, 1);
        validate(&wrong).exits(4).prints(fault).prints(&format!("talconfig.yaml:{line}:"));
    }
}

#[test]
fn a_wrong_addition_is_named_with_its_line() {
    for (addition, fault) in [
        ("    filenameTmpl: ../{{.Hostname}}", "cannot be written to a file"),
        ("    filenameTmpl: talosconfig", "cannot be written to a file"),
        ("    talosImageURL: a/b:v1", "takes no tag"),
        ("    nameservers: [dns.lab]", "must be an IP address"),
        ("    nodeLabels: {a: '{{ now }}'}", "'now' is not supported"),
        (
            "    networkInterfaces: [{dhcp: true, addresses: [10.0.0.1/24]}]",
            "needs interface or deviceSelector",
        ),
        ("    networkInterfaces: [{interface: a, addresses: [10.0.0.1/33]}]", "with a prefix length"),
        (
            "    networkInterfaces: [{interface: a, bond: {interfaces: [b], mode: 802.3da}}]",
            "did you mean '802.3ad'",
        ),
        (
            "    schematic: {customization: {systemExtensions: {officialExtensions: [zfs]}}}",
            "write siderolabs/zfs",
        ),
        ("cniConfig: {name: cilium}", "flannel, custom or none"),
        ("    patches: ['machine: {time: {$patch: delete}}']", "write $$patch: delete"),
        ("    patches: ['{apiVersion: v1alpha1, kind: VRFConfig}']", "VRFConfig needs Talos 1.13"),
        ("configContract: v1.13", "no newer than talosVersion"),
        ("endpoint: https://again:6443", "appears twice"),
    ] {
        validate(&talconfig(12, addition)).exits(4).prints(fault).prints("talconfig.yaml:13:");
    }
    validate(&talconfig(12, "    patches: ['@absent.yaml']")).exits(1).prints("cannot read absent.yaml");
    let block = "patches:\n  - |-\n    machine:\n      sysctl: {}\n";
    validate(&talconfig(12, block)).exits(4).prints("talconfig.yaml:16:7").prints("did you mean 'sysctls'");
}

#[test]
fn refuses_the_configs_that_talosctl_refuses() {
    let project = cluster(&talconfig(12, ""));
    genconfig(&project, &[]).succeeds();
    let document = |fields: &str| format!("{{apiVersion: v1alpha1, kind: {fields}}}");
    for (patch, fault) in [
        ("machine: {network: {hostname: a}}".to_owned(), "machine.network.hostname cannot be set beside"),
        ("machine: {features: {stableHostname: true}}".to_owned(), "stableHostname cannot be set beside"),
        ("machine: {install: {extraKernelArgs: [a]}}".to_owned(), "cannot be used with grubUseUKICmdline"),
        ("machine: {nodeLabels: {a: b c}}".to_owned(), "the label a is not valid"),
        ("machine: {nodeTaints: {a: b}}".to_owned(), "the taint a must end in"),
        (
            "machine: {network: {interfaces: [{interface: a, vip: {ip: 10.0.0.1}}]}}".to_owned(),
            "a vip is only allowed",
        ),
        (
            "cluster: {etcd: {advertisedSubnets: [10.0.0.0/8]}}".to_owned(),
            "move the patch under controlPlane",
        ),
        ("cluster: {inlineManifests: [{name: a}, {name: a}]}".to_owned(), "a name of its own"),
        (document("HostnameConfig, auto: stable"), "either hostname or auto"),
        (document("BondConfig, name: a, links: [b]"), "bondMode is required"),
        (document("VLANConfig, name: a, parent: b, vlanID: 5000"), "from 1 to 4094"),
        (document("WireguardConfig, name: a, privateKey: YWJj"), "32 bytes"),
        (document("VolumeConfig, name: DATA"), "STATE, EPHEMERAL"),
        (
            document("UserVolumeConfig, name: a, provisioning: {minSize: 1GB}"),
            "diskSelector.match is required",
        ),
        (document("ExtensionServiceConfig, name: a"), "configFiles or environment"),
    ] {
        validate(&talconfig(12, &format!("    patches: ['{patch}']")))
            .exits(4)
            .prints(fault)
            .prints("node worker");
        talosctl(&project, &["machineconfig", "patch", WORKER, "-p", &patch, "-o", "patched.yaml"])
            .succeeds();
        talosctl(&project, &["validate", "-m", "metal", "--strict", "-c", "patched.yaml"]).exits(1);
        project.rplay(&["talos", "validate", "nodeconfig", "patched.yaml"]).exits(4).prints(fault);
    }
}

#[test]
fn a_newer_talos_has_two_ways_forward() {
    validate(&talconfig(14, ""))
        .exits(4)
        .prints("configContract: v1.13")
        .prints("noble_talos_genconfig=false");
    let project = cluster(&talconfig(14, "configContract: v1.13"));
    genconfig(&project, &[]).succeeds();
    assert!(project.read(WORKER).contains(":v1.14.2\n"));
}

#[test]
fn what_has_no_effect_is_a_warning() {
    let rest = "    nodelabels: {}\n    networkInterfaces: [{interface: eth0, ignore: true}]";
    let warned = validate(&talconfig(12, rest))
        .succeeds()
        .prints("unknown key nodes[1].nodelabels")
        .prints("talconfig.yaml:13:5");
    warned.prints("did you mean 'nodeLabels'").prints("ignore has no effect on eth0");
}
