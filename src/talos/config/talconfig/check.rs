//! What talconfig.yaml must get right, beyond the types of its fields.

use std::collections::HashMap;
use std::net::IpAddr;

use super::{Cluster, Node, Role};
use crate::error::{Error, Result};
use crate::talos::config::dialect::Fields;
use crate::talos::config::output::RESERVED_NAMES;
use crate::talos::version::Version;
use crate::value::Value;
use crate::warnings::warn;

fn fault(subject: &Value, message: impl Into<String>) -> Error {
    Error::parse(message).at(subject.position())
}

pub fn required(settings: &Value, fields: &[&str], owner: &str) -> Result<()> {
    let missing = fields.iter().find(|field| !settings.flag(field));
    missing.map_or(Ok(()), |field| Err(Error::parse(format!("{owner} has no {field}"))))
}

pub fn version(settings: &Value, field: &str) -> Result<Version> {
    Version::parse(settings.text(field)).map_err(|_| {
        fault(settings.at(field), format!("{field} must be a whole release, in the form v1.MINOR.PATCH"))
    })
}

pub fn kubernetes_version(settings: &Value, talos: &Version) -> Result<Version> {
    let (kubernetes, minors) = (version(settings, "kubernetesVersion")?, talos.kubernetes_minors());
    if minors.contains(&kubernetes.minor) {
        return Ok(kubernetes);
    }
    let message =
        format!("Talos {talos} runs Kubernetes 1.{} to 1.{}, not {kubernetes}", minors.start(), minors.end());
    Err(fault(settings.at("kubernetesVersion"), message))
}

pub fn contract(settings: &Value, talos: &Version) -> Result<u32> {
    let text = settings.text("configContract");
    match Version::parse(text).or_else(|_| Version::parse(&format!("{text}.0"))) {
        _ if text.is_empty() => Ok(talos.minor),
        Ok(pinned) if pinned.minor <= talos.minor => Ok(pinned.minor),
        _ => Err(fault(
            settings.at("configContract"),
            "configContract must be like v1.13, and no newer than talosVersion",
        )),
    }
}

pub fn endpoint_host(endpoint: &Value) -> Result<String> {
    let text =
        endpoint.as_str().filter(|text| text.starts_with("https://") && !text.contains(char::is_whitespace));
    let url = text.and_then(|text| url::Url::parse(text).ok());
    let host = url.as_ref().and_then(url::Url::host_str).map(|host| host.trim_matches(['[', ']']).to_owned());
    host.ok_or_else(|| {
        fault(endpoint, "endpoint must be the Kubernetes API's URL, such as https://10.0.0.10:6443")
    })
}

pub fn cluster(cluster: &Cluster) -> Result<()> {
    let domain = cluster.settings.at("domain");
    if domain.is_truthy() && !is_host_name(cluster.settings.text("domain")) {
        return Err(fault(domain, "domain must be a DNS name"));
    }
    let mut owners = HashMap::new();
    for node in &cluster.nodes {
        let in_node = |error: Error| {
            error.context(format!("node {}", node.hostname)).at(node.settings.at("hostname").position())
        };
        check_node(node).map_err(in_node)?;
        let image = node.settings.at("talosImageURL");
        if cluster.talos_version.minor >= 14 && image.as_str() == Some("ghcr.io/siderolabs/installer") {
            let warning = fault(image, format!("{image} has no releases from Talos 1.14 on"));
            warn(in_node(warning.with_hint("remove talosImageURL, to install from the image factory")));
        }
        let addresses = node.addresses.iter().map(|address| ("address", address));
        for claim in
            [("hostname", &node.hostname), ("file name", &node.file_name)].into_iter().chain(addresses)
        {
            if let Some(other) = owners.insert(claim, &node.hostname) {
                return Err(in_node(Error::parse(format!(
                    "node {other} already has the {} {}",
                    claim.0, claim.1
                ))));
            }
        }
    }
    if cluster.nodes.iter().all(|node| node.role == Role::Worker) {
        let warning = fault(cluster.settings.at("nodes"), "no node has controlPlane: true");
        warn(warning);
    }
    Ok(())
}

fn check_node(node: &Node) -> Result<()> {
    let settings = &node.settings;
    if !settings.flag("ignoreHostname") && !is_host_name(&node.hostname) {
        return Err(Error::parse("hostname must be letters, digits, hyphens and dots"));
    }
    if !node.addresses.iter().all(|address| address.parse::<IpAddr>().is_ok() || is_host_name(address)) {
        return Err(fault(
            settings.at("ipAddress"),
            "ipAddress must be IP addresses or host names, with commas between",
        )
        .with_hint("it takes no prefix length or port: addresses are configured under networkInterfaces"));
    }
    if !settings.flag("installDisk") && !settings.flag("installDiskSelector") {
        return Err(Error::parse("it needs installDisk or installDiskSelector"));
    }
    if settings.text("talosImageURL").rsplit('/').next().is_some_and(|name| name.contains([':', '@'])) {
        return Err(fault(
            settings.at("talosImageURL"),
            "talosImageURL takes no tag; talosVersion supplies it",
        ));
    }
    let name = node.file_name.as_str();
    if name.contains(['/', '\n', '\0']) || ["", ".", ".."].contains(&name) || RESERVED_NAMES.contains(&name) {
        return Err(fault(
            settings.at("filenameTmpl"),
            format!("its config cannot be written to a file called {name:?}"),
        ));
    }
    for device in settings.items("networkInterfaces") {
        if !device.flag("interface") && !device.flag("deviceSelector") {
            return Err(fault(device, "a network interface needs interface or deviceSelector"));
        }
        if device.items("vlans").iter().any(|vlan| !vlan.flag("vlanId")) {
            return Err(fault(device.at("vlans"), "a VLAN needs a vlanId"));
        }
    }
    let extensions = ["schematic", "imageSchematic"]
        .map(|schematic| settings.at(schematic).items("customization.systemExtensions.officialExtensions"));
    let lacks_owner = |name: &&Value| name.as_str().is_none_or(|name| !name.contains('/'));
    match extensions.into_iter().flatten().find(lacks_owner) {
        Some(name) if !settings.flag("noSchematicValidate") => {
            Err(fault(name, format!("the extension {name} lacks its owner"))
                .with_hint(format!("write siderolabs/{name}")))
        }
        _ => Ok(()),
    }
}

/// A name whose last part is all digits is a mistyped IP address.
fn is_host_name(name: &str) -> bool {
    let is_label = |label: &str| {
        (1..=63).contains(&label.len())
            && label.chars().all(|letter| letter.is_ascii_alphanumeric() || "-_".contains(letter))
    };
    let ends_in_number = name.rsplit_once('.').is_some_and(|(_, last)| last.parse::<u64>().is_ok());
    name.len() <= 253 && name.split('.').all(is_label) && !ends_in_number
}
