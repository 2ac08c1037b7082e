//! Contract 1.14. No talosctl that new is at hand: scripts/compare-talos checks it against Talos's source.

use base64::prelude::{BASE64_STANDARD, Engine};

use super::*;

/// A talconfig's line for one patch of a document.
fn patch(kind: &str, fields: &str) -> String {
    format!("patches: ['{{apiVersion: v1alpha1, kind: {kind}, {fields}}}']")
}

fn find(project: &Project, file: &str, kind: &str) -> Option<Value> {
    documents(&project.read(file)).into_iter().find(|document| document["kind"] == kind)
}

#[test]
fn a_talconfigs_fields_go_to_the_new_documents() {
    let rest = r#"    installDiskSelector: {size: ">= 1GiB", model: 'A "b"*', type: ssd}
    nameservers: [127.201.0.2]
    nodeTaints: {spare: "yes:NoSchedule"}
    volumes: [{name: EPHEMERAL, provisioning: {maxSize: 9GiB}}]
    patches:
      - |-
        apiVersion: v1alpha1
        kind: KubeNodeConfig
        annotations: {from: "{{ .ClusterConfig.ClusterName }} {{ .MachineConfig.MachineInstall.InstallImage }}"}
        ---
        {apiVersion: v1alpha1, kind: KubeNetworkConfig, podSubnets: [10.8.0.0/16]}
        ---
        {apiVersion: v1alpha1, kind: UnattendedInstallConfig, reboot: true}
cniConfig: {name: custom, urls: ["https://cni.test/a.yaml"]}
additionalApiServerCertSans: [api.test]
controlPlane: {nodeLabels: {rack: a}}
"#;
    let project = cluster(&talconfig(14, rest));
    genconfig(&project, &[]).succeeds();
    let install = find(&project, WORKER, "UnattendedInstallConfig").unwrap();
    let image = install["installer"]["image"].as_str().unwrap();
    assert!(image.ends_with(":v1.14.2"));
    let selector = r#"disk.size >= 1073741824u && glob("A \"b\"*", disk.model) && disk.transport != "" && !disk.rotational && !disk.readonly && !disk.cdrom"#;
    assert_eq!(
        install["provisioning"],
        yaml(&format!("{{diskSelector: {{match: '{selector}'}}, wipe: false}}"))
    );
    let role = "node-role.kubernetes.io/control-plane";
    for (file, kind, field, expected) in [
        (CONTROL_PLANE, "KubeNodeConfig", "labels", format!("{{{role}: '', rack: a}}").as_str()),
        (CONTROL_PLANE, "KubeNodeConfig", "taints", &format!("{{{role}: NoSchedule}}")),
        (CONTROL_PLANE, "KubeAPIServerConfig", "certExtraSANs", "[api.test]"),
        (WORKER, "KubeNodeConfig", "taints", "{spare: 'yes:NoSchedule'}"),
        (WORKER, "KubeNodeConfig", "annotations", &format!("{{from: 'lab {image}'}}")),
        (WORKER, "KubeNetworkConfig", "podSubnets", "[10.8.0.0/16]"),
        (WORKER, "ResolverConfig", "nameservers", "[{address: 127.201.0.2}]"),
        (WORKER, "ResolverConfig", "hostDNS", "{enabled: true, forwardKubeDNSToHost: true}"),
        (WORKER, "VolumeConfig", "mount", "{secure: true}"),
        (WORKER, "VolumeConfig", "provisioning", "{maxSize: 9GiB}"),
    ] {
        assert_eq!(find(&project, file, kind).unwrap()[field], yaml(expected), "{kind}.{field}");
    }
    assert_eq!(find(&project, CONTROL_PLANE, "KubeFlannelCNIConfig"), None);
    assert_eq!(
        main_document(&project, CONTROL_PLANE)["cluster"]["extraManifests"][0],
        "https://cni.test/a.yaml"
    );
    assert!(!project.read(WORKER).contains("PRIVATE KEY"));
    genconfig(&project, &["--dry-run"]).succeeds().prints("no changes");
}

#[test]
fn the_secrets_keep_their_meaning_and_can_be_recovered() {
    let project = cluster(&talconfig(14, ""));
    let old_key = BASE64_STANDARD.encode([7; 32]);
    let secrets =
        SECRETS.replace("\nsecrets:\n", &format!("\nsecrets:\n    aescbcencryptionsecret: {old_key}\n"));
    genconfig(project.write("talsecret.yaml", &secrets), &[]).succeeds();
    let encryption = find(&project, CONTROL_PLANE, "KubeEtcdEncryptionConfig").unwrap();
    let providers = &encryption["config"]["resources"][0]["providers"];
    assert_eq!(providers[0]["secretbox"]["keys"][0]["name"], "key2");
    assert_eq!(providers[1], yaml(&format!("aescbc: {{keys: [{{name: key1, secret: '{old_key}'}}]}}")));
    let recovered = project.rplay(&["talos", "gensecret", "-f", CONTROL_PLANE]).succeeds().stdout;
    assert!(yaml(&recovered) == yaml(&secrets));

    let id = yaml(&secrets)["cluster"]["id"].as_str().unwrap().to_owned();
    genconfig(project.write("talsecret.yaml", secrets.replace(&id, "another")), &[])
        .prints("made from other secrets");
}

#[test]
fn every_new_kind_is_kept_and_no_diff_shows_its_secrets() {
    let text = std::fs::read_to_string(fixture("documents-1.14.yaml")).unwrap();
    let more = patch("KubeSchedulerConfig", "env: {KEY: planted-in-program}").replace('[', "['@new.yaml', ");
    let project = cluster(&talconfig(14, &format!("controlPlane: {{{more}}}")));
    project.write("new.yaml", &text);
    let preview = genconfig(&project, &["--dry-run"]).succeeds().prints("name: key2").output();
    let decoded = key_material().filter_map(|key| String::from_utf8(BASE64_STANDARD.decode(key).ok()?).ok());
    let lines: Vec<_> = decoded.filter_map(|pem| Some(pem.lines().nth(1)?.to_owned())).collect();
    for secret in key_material().chain(["planted"]).map(str::to_owned).chain(lines) {
        assert!(!preview.contains(&secret), "the diff shows {secret:.8}");
    }
    genconfig(&project, &[]).succeeds();
    let generated = documents(&project.read(CONTROL_PLANE));
    for document in documents(&text) {
        assert!(generated.contains(&document), "{document:?}");
    }
    project.rplay(&["talos", "validate", "nodeconfig", CONTROL_PLANE]).succeeds();
    project.write("talconfig.yaml", talconfig(13, "patches: ['@new.yaml']"));
    genconfig(&project, &[]).exits(4).prints("BGPInstanceConfig needs Talos 1.14");
}

#[test]
fn what_talos_1_14_refuses_is_refused_with_its_remedy() {
    let old = |text: &str| format!("patches: ['{text}']");
    let on_control_plane = |kind, fields| format!("controlPlane: {{{}}}", patch(kind, fields));
    for (rest, complaint) in [
        (old("machine: {kubelet: {extraArgs: {v: a}}}"), "use KubeletConfig's extraArgs"),
        (old("machine: {install: {wipe: true}}"), "use UnattendedInstallConfig's provisioning.wipe"),
        (old("machine: {features: {hostDNS: {enabled: false}}}"), "use ResolverConfig's hostDNS"),
        (old("machine: {nodeLabels: {$$patch: delete}}"), "use KubeNodeConfig's labels"),
        (old("cluster: {network: {cni: {name: none}}}"), "use the talconfig's cniConfig"),
        (patch("KubeProxyConfig", "enabled: false"), "move the patch under controlPlane"),
        (patch("KubeletConfig", "extraMounts: []"), "unknown key KubeletConfig.extraMounts"),
        (patch("KubeNodeConfig", "taints: {a: b}"), "must end in NoSchedule"),
        (patch("EtcFileConfig", "name: ssl/a.pem"), "Talos manages this file"),
        (patch("DiscoveryIdentityConfig", "$$patch: delete"), "needs a DiscoveryIdentityConfig"),
        (patch("ResolverConfig", "hostDNS: {enabled: false}"), "unless hostDNS is enabled"),
        (patch("KubeAPIServerCAConfig", "acceptedCAs: [YQ==]"), "must be PEM"),
        (
            on_control_plane("KubeAPIServerConfig", "extraArgs: {oidc-client-id: a}"),
            "in a KubeAuthenticationConfig",
        ),
        (on_control_plane("KubeEtcdEncryptionConfig", "$$patch: delete"), "needs a KubeEtcdEncryptionConfig"),
        ("clusterSvcNets: [10.0.0.0/8]".to_owned(), "must be from /12 to /28"),
        ("cniConfig: {name: cilium}".to_owned(), "flannel, custom or none"),
        ("    installDiskSelector: {type: floppy}".to_owned(), "ssd, hdd, nvme or sd"),
    ] {
        cluster(&talconfig(14, &rest))
            .rplay(&["talos", "validate"])
            .exits(4)
            .prints(complaint)
            .prints("talconfig.yaml:");
    }
}

#[test]
fn the_shipped_example_moves_to_1_14_as_the_docs_say() {
    let read = |file| std::fs::read_to_string(repository().join(file)).unwrap();
    let shipped = read("talos/talconfig.yaml").replace("v1.13.9", "v1.14.0");
    let project = cluster(&shipped);
    let refusal = project.rplay(&["talos", "validate"]).exits(4).prints("configContract: v1.13");
    refusal.prints("KubeNodeConfig's nodeIP").prints("KubeProxyConfig's enabled").prints("extraMounts");

    let page = read("docs/talos-config.md");
    let ending = page.split("```yaml\n").find(|block| block.starts_with("controlPlane:")).unwrap();
    let start = shipped.split("\ncontrolPlane:").next().unwrap();
    project.write("talconfig.yaml", format!("{start}\n{}", ending.split("```").next().unwrap()));
    genconfig(&project, &[]).succeeds();
    assert_eq!(find(&project, "clusterconfig/noble-cp-1.yaml", "KubeProxyConfig").unwrap()["enabled"], false);
}
