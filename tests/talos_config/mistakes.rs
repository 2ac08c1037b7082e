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
    validate(&talconfig(15, "").replace("v1.32.4", "v1.34.4"))
        .exits(4)
        .prints("configContract: v1.14")
        .prints("with the argument generate=false");
    let project = cluster(&talconfig(14, "configContract: v1.13"));
    genconfig(&project, &[]).succeeds();
    assert!(project.read(WORKER).contains(":v1.14.2\n"));
}

#[test]
fn what_has_no_effect_is_a_warning() {
    validate(&talconfig(12, "    nodelabels: {}"))
        .succeeds()
        .prints("unknown key nodes[1].nodelabels")
        .prints("talconfig.yaml:13:5")
        .prints("did you mean 'nodeLabels'");
}

/// Two nodes with static addresses, and the gateway, name server and vip that go with them.
fn static_talconfig(minor: u32) -> String {
    let link = |host: u8, more: &str| {
        format!(
            "installDisk: /dev/sda
    nameservers: [127.201.0.2]
    networkInterfaces:
      - interface: eth0
        addresses: [127.201.0.{host}/24]
        routes: [{{network: 0.0.0.0/0, gateway: 127.201.0.1}}]
        {more}\n"
        )
    };
    let plain = talconfig(minor, "");
    let parts: Vec<_> = plain.split("installDisk: /dev/sda\n").collect();
    [parts[0], &link(11, "vip: {ip: 127.201.0.10}"), parts[1], &link(21, "mtu: 1500")].concat()
}

#[test]
fn addresses_that_cannot_work_are_refused_with_their_line() {
    for minor in [11, 12] {
        validate(&static_talconfig(minor)).succeeds();
        for (right, wrong, line, fault) in [
            ("0.21/24", "0.21/24, 127.201.0.11/24", 22, "node cp has the address 127.201.0.11 too"),
            ("0.21/24", "0.11/24", 22, "node cp has the address 127.201.0.11 too"),
            (
                "ip: 127.201.0.10",
                "ip: 127.201.0.21",
                15,
                "its vip 127.201.0.21 is the address of node worker",
            ),
            ("ip: 127.201.0.10", "ip: 127.201.0.11", 15, "is the address of node cp"),
            ("/dev/sda", "sda", 9, "write /dev/sda"),
            (
                "0.21/24",
                "0.22/24",
                17,
                "its ipAddress 127.201.0.21 is none of its addresses (127.201.0.22/24)",
            ),
            (
                "Address: 127.201.0.21",
                "Address: 127.201.0.21, 127.201.0.22\n    ignoreHostname: true",
                23,
                "each of its 2 machines",
            ),
            ("gateway: 127.201.0.1", "gateway: 192.0.2.1", 14, "the example address 192.0.2.1"),
            ("[127.201.0.2]", "[192.0.2.1]", 10, "the example address 192.0.2.1"),
            ("127.201.0.11/24", "192.0.2.11/24", 13, "the example address 192.0.2.11"),
            ("ip: 127.201.0.10", "ip: 192.0.2.10", 15, "the example address 192.0.2.10"),
        ] {
            let wrong = static_talconfig(minor).replacen(right, wrong, 1);
            validate(&wrong).exits(4).prints(fault).prints(&format!("talconfig.yaml:{line}:"));
        }
        // A lease may be in the same subnet, and every node may have the same link-local address.
        let with_dhcp =
            static_talconfig(minor).replace("0.21/24", "0.22/24").replace("mtu: 1500", "dhcp: true");
        validate(&with_dhcp.replace("/24]", "/24, 169.254.20.10/32]")).succeeds();
    }
}

#[test]
fn a_field_that_talos_1_12_has_no_place_for_is_refused_with_its_replacement() {
    for (field, replacement) in [
        ("cidr: 127.201.0.21/24", "list it under addresses"),
        ("ignore: true", "remove the interface"),
        ("dummy: true", "DummyLinkConfig"),
        ("bond: {mode: active-backup, interfaces: [eth1], primary: eth1}", "machine.network.interfaces"),
        ("dhcpOptions: {duidv6: '00:01'}", "duidRaw"),
    ] {
        let link = format!("    networkInterfaces:\n      - {{interface: eth0, {field}}}\n");
        validate(&talconfig(12, &link))
            .exits(4)
            .prints("has no effect")
            .prints(replacement)
            .prints("talconfig.yaml:14:");
        validate(&talconfig(11, &link)).succeeds();
    }
}
