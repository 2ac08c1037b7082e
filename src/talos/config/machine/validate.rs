//! The mistakes that Talos would refuse a config for, caught before any node sees it. The node's own
//! validation is wider: it also compiles CEL expressions, for example.

use std::net::IpAddr;

use base64::Engine;
use base64::prelude::BASE64_STANDARD;

use super::{Document, MachineConfig, record_of, rules};
use crate::error::{Error, Result};
use crate::talos::config::addresses::{LINK_KINDS, prefix};
use crate::talos::config::dialect::Fields;
use crate::talos::config::setting::{AESCBC_KEY, SECRETBOX_KEY};
use crate::talos::version::KUBERNETES_DOCUMENTS;
use crate::value::Value;

/// A document, and the fields of the main one that it replaces.
const CONFLICTS: [(&str, &[&str]); 4] = [
    ("HostnameConfig", &["machine.network.hostname", "machine.features.stableHostname"]),
    (
        "ResolverConfig",
        &[
            "machine.network.nameservers",
            "machine.network.searchDomains",
            "machine.network.disableSearchDomain",
        ],
    ),
    ("TimeSyncConfig", &["machine.time.servers", "machine.time.disabled", "machine.time.bootTimeout"]),
    ("KubeSpanConfig", &["machine.network.kubespan"]),
];

const REQUIRED: [(&str, &[&str]); 9] = [
    ("", &["version", "machine.type", "machine.ca.crt"]),
    ("BondConfig", &["links", "bondMode"]),
    ("VLANConfig", &["vlanID", "parent"]),
    ("WireguardConfig", &["privateKey"]),
    ("Layer2VIPConfig", &["link"]),
    ("LinkAliasConfig", &["selector.match"]),
    ("NetworkRuleConfig", &["portSelector.ports", "portSelector.protocol"]),
    ("KmsgLogConfig", &["url"]),
    ("StaticHostConfig", &["hostnames"]),
];

/// Fails with `message` at `subject` unless `holds`.
pub(super) fn require(holds: bool, subject: &Value, message: impl Into<String>) -> Result<()> {
    if holds { Ok(()) } else { Err(Error::parse(message).at(subject.position())) }
}

impl MachineConfig {
    /// For Talos 1.`minor`.
    pub fn validate(&self, minor: u32) -> Result<()> {
        let main = self.main();
        require(!main.is_null(), main, "there is no main document, with machine and cluster")?;
        self.refuse_replaced_fields()?;
        for (place, document) in self.documents.iter().enumerate() {
            let (identity, body) = (&document.identity, &document.body);
            let is_link = |document: &Document| LINK_KINDS.contains(&document.identity.kind.as_str());
            let clashes = |other: &&Document| {
                other.identity == *identity
                    || (is_link(other) && is_link(document) && other.identity.name == identity.name)
            };
            if let Some(other) = self.documents[..place].iter().find(clashes) {
                require(false, body, format!("{identity} clashes with {}", other.identity))?;
            }
            check_document(document, main, minor).map_err(|error| match identity.is_main() {
                true => error,
                false => error.context(identity).at(body.position()),
            })?;
        }
        check_role(main)?;
        self.check_essentials()?;
        check_machine(main.at("machine"))?;
        check_cluster(main.at("cluster"))
    }

    /// What may be set in either layout, and must be in one.
    fn check_essentials(&self) -> Result<()> {
        let main = self.main();
        let has = |kind| self.of_kind(kind).next().is_some();
        let needs = |holds, message| require(holds, &Value::Null, message);
        let is_split = has("KubeClusterConfig");
        needs(
            is_split || main.flag("cluster.controlPlane.endpoint"),
            "cluster.controlPlane.endpoint is required",
        )?;
        // Talos 1.14 lets a machine that is installed already do without.
        let install = main.at("machine.install");
        let may_lack_it = install.is_null() && (is_split || has("UnattendedInstallConfig"));
        needs(
            may_lack_it || install.flag("disk") || install.flag("diskSelector"),
            "machine.install needs disk or diskSelector",
        )?;
        let has_identity =
            has("DiscoveryIdentityConfig") || (main.flag("cluster.id") && main.flag("cluster.secret"));
        needs(has_identity || !has("DiscoveryServiceConfig"), "discovery needs a DiscoveryIdentityConfig")?;
        let has_discovery = has("DiscoveryServiceConfig") || main.flag("cluster.discovery.enabled");
        let spans = main.flag("machine.network.kubespan.enabled")
            || self.of_kind("KubeSpanConfig").any(|body| body.flag("enabled"));
        needs(has_discovery || !spans, "KubeSpan needs discovery")?;
        let has_key = has("KubeEtcdEncryptionConfig")
            || [SECRETBOX_KEY, AESCBC_KEY].iter().any(|key| main.at("cluster").flag(key.field));
        let serves_api = main.text("machine.type") != "worker" && has("KubeAPIServerCAConfig");
        needs(has_key || !serves_api, "a control plane needs a KubeEtcdEncryptionConfig")
    }
}

fn check_document(document: &Document, main: &Value, minor: u32) -> Result<()> {
    let (kind, body) = (document.identity.kind.as_str(), &document.body);
    let listed = |table: &[(&str, &'static [&'static str])]| {
        table.iter().find(|(known, _)| *known == kind).map(|(_, fields)| *fields).unwrap_or_default()
    };
    let is_misplaced = record_of(kind).is_for_control_planes && main.text("machine.type") == "worker";
    require(!is_misplaced, body, "it is only allowed on control planes")
        .map_err(|error| error.with_hint("move the patch under controlPlane"))?;
    let name = record_of(kind).field("name").map(|field| field.name);
    for field in listed(&REQUIRED).iter().chain(listed(rules::REQUIRED)).chain(&name) {
        require(body.flag(field), body.at(field), format!("{field} is required"))?;
    }
    for field in listed(&CONFLICTS) {
        require(!main.flag(field), main.at(field), format!("{field} cannot be set beside this document"))
            .map_err(|error| {
                error.with_hint(format!("set it in talconfig's node, or patch the {kind} instead"))
            })?;
    }
    match kind {
        "HostnameConfig" => {
            let is_automatic = !matches!(body.text("auto"), "" | "off");
            require(
                is_automatic != body.flag("hostname"),
                body.at("hostname"),
                "it needs either hostname or auto",
            )
            .map_err(|error| error.with_hint("set auto: \"off\" beside the hostname"))
        }
        "VLANConfig" => {
            require(body.at("vlanID").as_i64() <= Some(4094), body, "vlanID must be from 1 to 4094")
        }
        "Layer2VIPConfig" => {
            require(body.text("name").parse::<IpAddr>().is_ok(), body, "the name must be an IP address")
        }
        "WireguardConfig" => check_wireguard(body),
        "ExtensionServiceConfig" => {
            let is_whole = |file: &Value| file.flag("content") && file.flag("mountPath");
            require(
                body.flag("configFiles") || body.flag("environment"),
                body,
                "it needs configFiles or environment",
            )?;
            require(
                body.items("configFiles").iter().all(is_whole),
                body,
                "each file needs content and mountPath",
            )
        }
        "VolumeConfig" => {
            let names = ["STATE", "EPHEMERAL", "IMAGECACHE", "ETCD", "CRI", "KUBELET", "LOG"];
            let names = &names[..if minor < KUBERNETES_DOCUMENTS { 3 } else { names.len() }];
            require(
                names.contains(&body.text("name")),
                body,
                format!("the name must be one of {}", names.join(", ")),
            )
        }
        "UserVolumeConfig" | "RawVolumeConfig" | "SwapVolumeConfig" => {
            let is_too_new = body.text("filesystem.type") == "btrfs" && minor < KUBERNETES_DOCUMENTS;
            require(!is_too_new, body.at("filesystem.type"), "btrfs needs Talos 1.14 or later")?;
            check_volume(body)
        }
        _ => rules::check(kind, body),
    }
}

fn check_volume(volume: &Value) -> Result<()> {
    let (name, kind) = (volume.text("name"), volume.text("volumeType"));
    let is_label =
        name.len() <= 34 && name.chars().all(|letter| letter.is_ascii_alphanumeric() || letter == '-');
    require(is_label, volume, "the name must be up to 34 letters, digits and hyphens")?;
    if kind == "directory" {
        let is_bare = !["provisioning", "filesystem", "encryption"].iter().any(|field| volume.flag(field));
        return require(is_bare, volume, "a directory takes no provisioning, filesystem or encryption");
    }
    require(
        volume.flag("provisioning.diskSelector.match"),
        volume,
        "provisioning.diskSelector.match is required",
    )
    .map_err(|error| error.with_hint("a patch of a volume must repeat its diskSelector and minSize"))?;
    let has_size = volume.flag("provisioning.minSize") || volume.flag("provisioning.maxSize");
    match kind {
        "disk" => require(!has_size, volume, "a whole disk takes no minSize or maxSize"),
        _ => require(has_size, volume, "provisioning needs minSize or maxSize"),
    }
}

fn check_wireguard(wireguard: &Value) -> Result<()> {
    let public_keys = wireguard.items("peers").iter().map(|peer| peer.at("publicKey"));
    public_keys.chain([wireguard.at("privateKey")]).try_for_each(|key| {
        let bytes = BASE64_STANDARD.decode(key.as_str().unwrap_or_default()).unwrap_or_default();
        require(bytes.len() == 32, key, "a WireGuard key must be 32 bytes in base64")
    })
}

fn check_role(main: &Value) -> Result<()> {
    match main.text("machine.type") {
        "controlplane" | "init" => {
            require(main.flag("machine.ca.key"), &Value::Null, "a control plane needs machine.ca.key")?;
            main.at("cluster.network").get("cni").map_or(Ok(()), check_cni)
        }
        "worker" => {
            for field in [
                "machine.ca.key",
                "cluster.ca.key",
                "cluster.etcd",
                "machine.features.kubernetesTalosAPIAccess.enabled",
            ] {
                require(
                    !main.flag(field),
                    main.at(field),
                    format!("{field} is only allowed on control planes"),
                )
                .map_err(|error| error.with_hint("move the patch under controlPlane"))?;
            }
            let devices = main.items("machine.network.interfaces");
            let mut links = devices.iter().chain(devices.iter().flat_map(|device| device.items("vlans")));
            links.try_for_each(|link| {
                require(!link.flag("vip"), link.at("vip"), "a vip is only allowed on control planes")
            })
        }
        _ => require(false, main.at("machine.type"), "machine.type must be controlplane or worker"),
    }
}

pub(super) fn check_disk_path(written: &Value) -> Result<()> {
    let disk = written.as_str().unwrap_or_default();
    require(disk.is_empty() || disk.starts_with("/dev/"), written, "the install disk must be a path in /dev")
        .map_err(|error| {
            error.with_hint(format!("write /dev/{}", disk.trim_start_matches('/').trim_start_matches("dev/")))
        })
}

fn check_machine(machine: &Value) -> Result<()> {
    let install = machine.at("install");
    check_disk_path(install.at("disk"))?;
    let arguments = install.at("extraKernelArgs");
    let is_ignored = arguments.is_truthy() && install.flag("grubUseUKICmdline");
    require(!is_ignored, arguments, "machine.install.extraKernelArgs cannot be used with grubUseUKICmdline")
        .map_err(|error| error.with_hint("move them to the schematic's customization.extraKernelArgs"))?;
    for file in machine.items("files") {
        let is_known = ["create", "append", "overwrite"].contains(&file.text("op"));
        require(
            is_known && file.flag("path"),
            file,
            "a file needs a path, and an op of create, append or overwrite",
        )?;
    }
    check_labels(machine.at("nodeLabels"))?;
    check_taints(machine.at("nodeTaints"))?;
    machine.items("network.interfaces").iter().try_for_each(check_interface)
}

pub(super) fn check_labels(labels: &Value) -> Result<()> {
    for (key, value) in labels.as_map().into_iter().flatten() {
        let (key, text) = (key.to_string(), value.as_str().unwrap_or_default());
        let name = key.split_once('/').map_or(key.as_str(), |(_, name)| name);
        require(
            is_label(name) && (text.is_empty() || is_label(text)),
            value,
            format!("the label {key} is not valid"),
        )
        .map_err(|error| error.with_hint("a name or value is up to 63 letters, digits, -, _ and ."))?;
    }
    Ok(())
}

pub(super) fn check_taints(taints: &Value) -> Result<()> {
    for (key, value) in taints.as_map().into_iter().flatten() {
        let effect = value.as_str().and_then(|text| text.rsplit(':').next()).unwrap_or_default();
        let is_known = ["NoSchedule", "PreferNoSchedule", "NoExecute"].contains(&effect);
        require(
            is_known,
            value,
            format!("the taint {key} must end in NoSchedule, PreferNoSchedule or NoExecute"),
        )?;
    }
    Ok(())
}

fn is_label(text: &str) -> bool {
    let is_plain = |letter: char| letter.is_ascii_alphanumeric();
    text.len() <= 63
        && text.starts_with(is_plain)
        && text.ends_with(is_plain)
        && text.chars().all(|letter| is_plain(letter) || "-_.".contains(letter))
}

fn check_interface(device: &Value) -> Result<()> {
    let is_named_once = device.flag("interface") != device.flag("deviceSelector");
    require(is_named_once, device, "an interface needs either interface or deviceSelector")?;
    for link in [device].into_iter().chain(device.items("vlans")) {
        let routes = link.items("routes").iter();
        let route_parts =
            routes.flat_map(|route| ["network", "gateway", "source"].map(|field| route.at(field)));
        for address in link.items("addresses").iter().chain(route_parts).chain([link.at("vip.ip")]) {
            let text = address.as_str().unwrap_or_default();
            let is_valid = text.is_empty() || prefix(text).is_some();
            require(is_valid, address, "this is not an IP address or prefix")?;
        }
    }
    device.get("wireguard").map_or(Ok(()), check_wireguard)
}

pub(super) fn check_cni(cni: &Value) -> Result<()> {
    let name = cni.text("name");
    require(
        ["flannel", "custom", "none"].contains(&name),
        cni,
        "the CNI's name must be flannel, custom or none",
    )?;
    require(cni.flag("urls") == (name == "custom"), cni, "a custom CNI needs urls, and no other takes them")
}

fn check_cluster(cluster: &Value) -> Result<()> {
    let manifests = cluster.items("inlineManifests");
    for (place, manifest) in manifests.iter().enumerate() {
        let is_new = manifests[..place].iter().all(|earlier| earlier.at("name") != manifest.at("name"));
        require(manifest.flag("name") && is_new, manifest, "each inline manifest needs a name of its own")?;
    }
    Ok(())
}
