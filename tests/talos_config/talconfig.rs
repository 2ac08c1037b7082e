//! What each part of a talconfig does to the configs.

use super::*;
use crate::lab::image_factory::{ImageFactory, UNKNOWN_EXTENSION};

const NOAPIC_SCHEMATIC: &str = "9cba8e32753f91a16c1837ab8abf356af021706ef284aef07380780177d9a06c";

/// Generates a fixture, and has talosctl confirm that the result is valid and already in its own form.
fn generate_fixture(name: &str, minor: u32) -> Project {
    let project = cluster(&std::fs::read_to_string(fixture(name)).unwrap());
    project.write("talenv.yaml", format!("TALOS: v1.{minor}.2"));
    genconfig(&project, &[]).succeeds().never_prints("WARNING");
    for file in [CONTROL_PLANE, WORKER] {
        assert_valid(&project, file);
        let rewritten =
            talosctl(&project, &["machineconfig", "patch", file, "-p", "debug: false"]).succeeds();
        assert_eq!(documents(&project.read(file)), documents(&rewritten.stdout), "{name} for 1.{minor}");
        project.rplay(&["talos", "validate", "nodeconfig", file]).succeeds();
    }
    project
}

#[test]
fn interfaces_stay_in_the_main_document_until_1_11() {
    for minor in 9..=11 {
        let network =
            &main_document(&generate_fixture("network.yaml", minor), CONTROL_PLANE)["machine"]["network"];
        assert_eq!(network["hostname"], "cp");
        assert_eq!(network["nameservers"], yaml("[10.0.0.1, '2001:db8::1']"));
        assert_eq!(network["disableSearchDomain"], true);
        assert_eq!(
            network["interfaces"][0]["bond"]["deviceSelectors"][0]["hardwareAddr"],
            "10:30:53:12:31:28"
        );
        assert_eq!(network["interfaces"][0]["vlans"][0]["vip"]["ip"], "10.20.0.10");
    }
}

#[test]
fn interfaces_become_documents_from_1_12() {
    let expected = yaml(&std::fs::read_to_string(fixture("network.expected.yaml")).unwrap());
    for minor in 12..=13 {
        let project = generate_fixture("network.yaml", minor);
        let mut further =
            [CONTROL_PLANE, WORKER].map(|file| documents(&project.read(file)).split_off(1)).concat();
        further.iter_mut().for_each(|document| drop(document.as_mapping_mut().unwrap().remove("apiVersion")));
        assert_eq!(Value::from(further), expected);
    }
}

#[test]
fn volumes_firewall_and_extensions_reach_the_config() {
    for minor in 10..=13 {
        let project = generate_fixture("services.yaml", minor);
        let Value::Mapping(main) = main_document(&project, CONTROL_PLANE) else { panic!("not a map") };
        let (machine, cluster) = (&main["machine"], &main["cluster"]);
        assert_eq!(machine["nodeLabels"], yaml("secure: 'true'"));
        assert_eq!(machine["nodeAnnotations"], yaml("disk: /dev/sda"));
        assert_eq!(machine["nodeTaints"]["dedicated"], "control:NoSchedule");
        assert_eq!(machine["kernel"]["modules"][0]["name"], "nf_conntrack");
        assert_eq!(machine["files"][0]["permissions"], 0o644);
        assert_eq!(cluster["allowSchedulingOnControlPlanes"], true);
        assert_eq!(cluster["network"]["podSubnets"], yaml("[10.42.0.0/16]"));
        assert_eq!(cluster["network"]["serviceSubnets"], yaml("[10.43.0.0/16]"));
        assert_eq!(cluster["network"]["cni"]["name"], "custom");
        assert_eq!(cluster["inlineManifests"][0]["name"], "namespace");

        let install = &main_document(&project, WORKER)["machine"]["install"];
        assert_eq!(
            install["image"],
            format!("factory.talos.dev/metal-installer/{NOAPIC_SCHEMATIC}:v1.{minor}.2")
        );
        assert_eq!(install["extraKernelArgs"], yaml(if minor < 12 { "[noapic, nolapic]" } else { "null" }));

        let both = project.read(CONTROL_PLANE) + &project.read(WORKER);
        let kinds = both
            .lines()
            .filter_map(|line| line.strip_prefix("kind: "))
            .filter(|kind| *kind != "HostnameConfig");
        assert_eq!(
            kinds.collect::<Vec<_>>().join(" "),
            "NetworkDefaultActionConfig NetworkRuleConfig VolumeConfig ExtensionServiceConfig UserVolumeConfig"
        );
    }
}

#[test]
fn the_shipped_example_is_valid() {
    let project = cluster(&std::fs::read_to_string(repository().join("talos/talconfig.yaml")).unwrap());
    project.rplay(&["talos", "validate"]).succeeds().never_prints("WARNING");
    genconfig(&project, &[]).succeeds();
    for node in ["cp-1", "cp-2", "cp-3", "worker-1"] {
        let file = format!("clusterconfig/noble-{node}.yaml");
        assert_valid(&project, &file);
        let main = main_document(&project, &file);
        assert_eq!(main["cluster"]["network"]["cni"]["name"], "none");
        assert!(main["machine"]["nodeLabels"].is_null());
        assert!(project.read(&file).contains("name: longhorn"));
    }
}

#[test]
fn a_node_replaces_its_roles_values_but_joins_three_lists() {
    let node = "    nodeLabels: {own: x}
    certSANs: [node]
    extraManifests: [node.yaml]
    patches: ['machine: {udev: {rules: [node]}}']
";
    let shared = "worker:
  nodeLabels: {role: x}
  nodeAnnotations: {role: x}
  certSANs: [role]
  extraManifests: ['@role.yaml']
  patches: ['machine: {udev: {rules: [role]}}']
  filenameTmpl: '{{.Role}}_{{.Hostname}}_{{.IPAddress}}.yml'
  talosImageURL: registry.lab:5000/installer
  machineDisks: [{device: /dev/sdb, partitions: [{mountpoint: /var/mnt/data}]}]
additionalMachineCertSans: [global]
patches: ['machine: {udev: {rules: [global]}}']
";
    let overrides =
        "    overridePatches: true\n    overrideExtraManifests: true\n    overrideMachineCertSANs: true\n";
    for (switches, rules, names, manifests) in [
        ("", "[role, node, global]", "[global, node, role]", "[node-worker, role-worker]"),
        (overrides, "[node, global]", "[global, node]", "[node-worker]"),
    ] {
        let project = cluster(&talconfig(11, &format!("{switches}{node}{shared}")));
        for name in ["node", "role"] {
            let body = format!(
                "name: {name}-{{{{ .MachineConfig.MachineNetwork.NetworkHostname }}}}\nurl: tcp://10.0.0.1:514"
            );
            project
                .write(&format!("{name}.yaml"), format!("apiVersion: v1alpha1\nkind: KmsgLogConfig\n{body}"));
        }
        genconfig(&project, &[]).succeeds();
        let all = documents(&project.read("clusterconfig/worker_worker_127.201.0.21.yml"));
        let machine = &all[0]["machine"];
        assert_eq!(
            (&machine["nodeLabels"], &machine["nodeAnnotations"]),
            (&yaml("own: x"), &yaml("role: x"))
        );
        assert_eq!((&machine["udev"]["rules"], &machine["certSANs"]), (&yaml(rules), &yaml(names)));
        assert_eq!(machine["install"]["image"], "registry.lab:5000/installer:v1.11.2");
        assert_eq!(machine["disks"][0]["device"], "/dev/sdb");
        assert_eq!(
            all[1..].iter().map(|document| document["name"].clone()).collect::<Value>(),
            yaml(manifests)
        );
    }
}

#[test]
fn variables_reach_every_file_and_stay_text() {
    let project = Project::new();
    let rest = "    certSANs: ${NAMES} # not $THIS
    nodeAnnotations: {tricky: $TRICKY, order: $ORDER, shell: $SHELL_ONLY, cost: $$5, url: $URL}
    patches: ['@patches/env.yaml', '@ patches/blank.yaml', patches/bare.yaml]
    machineFiles:
      - {path: /var/a, op: create, content: '@script'}
      - {path: /var/b, op: create, content: '@script', skipEnvsubst: true}
inlineManifests: [{name: a, contents: '@./script'}]
";
    let token = key_material().find(|secret| secret.contains('.')).unwrap();
    project
        .write("site/talconfig.yaml", talconfig(12, rest))
        .write(
            "site/patches/env.yaml",
            "# $NOR_THIS\nmachine:\n  env:\n    ${ORDER}: {{ .MachineConfig.MachineType }}",
        )
        .write("site/patches/blank.yaml", " \n")
        .write("site/patches/bare.yaml", "machine: {sysfs: {a: $ORDER}}")
        .write("site/script", "# $COMMENT\necho $ORDER\n")
        .write("talsecret.yaml", SECRETS.replace(token, "${TOKEN}"))
        .write(
            "talenv.yaml",
            "---\nORDER: first\nNAMES: '[a, b]'\nTRICKY: 'a: b # c'\nPORT: 080\nURL: http://a:${PORT}/",
        )
        .write("talenv.yml", format!("ORDER=last\nTOKEN={token}"));
    let mut command = project.command(crate::support::RPLAY);
    command.args(["talos", "genconfig", "--offline-mode", "-c", "site/talconfig.yaml"]);
    run(command.env("ORDER", "shell").env("SHELL_ONLY", "1.10")).succeeds();

    let main = main_document(&project, WORKER);
    let annotations = "{tricky: 'a: b # c', order: last, shell: '1.10', cost: $5, url: 'http://a:080/'}";
    assert_eq!(main["machine"]["nodeAnnotations"], yaml(annotations));
    assert_eq!(main["machine"]["certSANs"], yaml("[a, b]"));
    assert_eq!(main["machine"]["env"], yaml("last: worker"));
    assert_eq!(main["machine"]["sysfs"], yaml("a: $ORDER"));
    assert_eq!(main["machine"]["files"][0]["content"], "# $COMMENT\necho last\n");
    assert_eq!(main["machine"]["files"][1]["content"], "# $COMMENT\necho $ORDER\n");
    assert_eq!(main["cluster"]["inlineManifests"][0]["contents"], "# $COMMENT\necho last\n");
    assert_eq!(main["cluster"]["token"], token);
}

#[test]
fn each_schematic_is_registered_once_unless_offline() {
    let factory = ImageFactory::start();
    let rest = format!(
        "    schematic:
      customization:
        systemExtensions: {{officialExtensions: [siderolabs/zfs, siderolabs/i915]}}
        meta: [{{key: 0xa, value: '{{}}'}}]
        extraKernelArgs: []
      overlay: {{name: rpi_generic, image: siderolabs/sbc-raspberrypi}}
    imageSchematic: {{customization: {{}}}}
imageFactory:
  registryURL: {}
  protocol: http
  installerURLTmpl: '{{{{.RegistryURL}}}}/{{{{.Mode}}}}{{{{if .Secureboot}}}}-sb{{{{end}}}}/{{{{.ID}}}}:{{{{.Version}}}}'
",
        factory.address()
    );
    let project = cluster(&talconfig(12, &rest));
    genconfig(&project, &[]).succeeds();
    project.rplay(&["talos", "genconfig", "--dry-run"]).succeeds();
    project.rplay(&["talos", "validate"]).succeeds();
    assert!(factory.schematics().is_empty());

    project.rplay(&["talos", "genconfig"]).succeeds();
    let mut registered = factory.schematics();
    registered.sort();
    let canonical = "overlay:
    image: siderolabs/sbc-raspberrypi
    name: rpi_generic
customization:
    meta:
        - key: 10
          value: '{}'
    systemExtensions:
        officialExtensions:
            - siderolabs/zfs
            - siderolabs/i915
";
    assert_eq!(registered, ["customization: {}\n", canonical]);
    assert!(project.read(WORKER).contains(&format!("image: {}/metal/", factory.address())));

    let refused = cluster(&talconfig(12, &rest.replace("siderolabs/zfs", UNKNOWN_EXTENSION)));
    refused.rplay(&["talos", "genconfig"]).exits(1).prints("400 Bad Request: unknown extension");
    assert!(!refused.path("clusterconfig").exists());
}
