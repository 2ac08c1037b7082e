//! Compares a config with a machine's own links and disks. Talos accepts a config that names what the
//! machine lacks, skips that part, and can be left with no address.

use super::MachineConfig;
use super::selector::{glob, selects, selects_disk};
use crate::error::{Error, Result};
use crate::talos::api::{Client, Disk, Link};
use crate::talos::config::{self, Fields, Setting};
use crate::value::Value;

/// The documents that make a link of their name.
const MAKERS: [&str; 7] = [
    "BondConfig",
    "BridgeConfig",
    "DummyLinkConfig",
    "VLANConfig",
    "VRFConfig",
    "VethConfig",
    "WireguardConfig",
];
/// Links that appear once a node is configured.
const LATER_LINKS: [&str; 2] = ["kubespan", "siderolink"];

/// Fails on what does not fit, unless the `running` config has the same fault. Gives what it cannot judge.
pub async fn check(
    client: &Client,
    config: &MachineConfig,
    running: Option<&MachineConfig>,
) -> Result<Vec<String>> {
    let links = client.links().await?;
    let (mut faults, mut doubts) = link_faults(config, &links);
    if let Some((old_faults, old_doubts)) = running.map(|running| link_faults(running, &links)) {
        faults.retain(|fault| !old_faults.contains(fault));
        doubts.retain(|doubt| !old_doubts.contains(doubt));
    }
    if !faults.is_empty() {
        faults.push(format!("its ports are {}", list(links.iter().filter(|link| link.is_physical()))));
    }
    // A machine that has Talos on a disk does not install again.
    if running.is_none() && client.system_disk().await?.is_none() {
        let all = client.disks().await?;
        let disks: Vec<_> = all.iter().filter(|disk| disk.is_writable()).collect();
        let fault = match config.of_kind("UnattendedInstallConfig").next() {
            Some(install) => {
                let makes_disks = config.of_kind("RAIDArrayConfig").next().is_some();
                selection_fault(
                    install.text("provisioning.diskSelector.match"),
                    &all,
                    makes_disks,
                    &mut doubts,
                )
            }
            None if config.install_section().is_null() => {
                Some("the config names no disk to install on".to_owned())
            }
            None => disk_fault(config.install_section(), &disks),
        };
        if let Some(fault) = fault {
            faults.extend([fault, format!("its disks are {}", list(disks.iter()))]);
        }
    }
    if faults.is_empty() {
        return Ok(doubts);
    }
    Err(Error::failed(format!("its config does not fit it, so it was not sent: {}", faults.join("; "))).with_hint(
        "select one port by its hardwareAddr, and one disk by its path or serial; if the installed system \
         will have other devices than this one, set check_hardware to false",
    ))
}

fn list(items: impl Iterator<Item = impl ToString>) -> String {
    let items: Vec<_> = items.map(|item| item.to_string()).collect();
    if items.is_empty() { "none".to_owned() } else { items.join(", ") }
}

fn link_faults(config: &MachineConfig, links: &[Link]) -> (Vec<String>, Vec<String>) {
    let (mut faults, mut doubts) = (Vec::new(), Vec::new());
    let mut names: Vec<String> = LATER_LINKS.map(str::to_owned).into();
    names.extend(links.iter().flat_map(|link| [&link.name].into_iter().chain(&link.alt_names).cloned()));
    let mut aliased: Vec<&str> = Vec::new();
    for alias in config.of_kind("LinkAliasConfig") {
        let (name, expression) = (alias.text("name"), alias.text("selector.match"));
        names.extend((0..links.len().max(1)).map(|number| name.replace("%d", &number.to_string())));
        let ports = links.iter().filter(|link| link.is_physical());
        let answers: Option<Vec<_>> =
            ports.map(|port| Some(selects(expression, port)?.then_some(port))).collect();
        let Some(answers) = answers else {
            doubts.push(format!("rplay cannot tell which port the selector `{expression}` matches"));
            continue;
        };
        let selector = format!("the selector `{expression}` of {name}");
        match Vec::from_iter(answers.into_iter().flatten().map(|port| port.name.as_str())).as_slice() {
            [] => faults.push(format!("{selector} matches no port")),
            // From Talos 1.13, such a name numbers all the ports that match.
            ports if name.contains("%d") => aliased.extend(ports),
            [port] if aliased.contains(port) => {
                faults.push(format!("{selector} matches {port}, which has an alias"))
            }
            [port] => aliased.push(port),
            ports => {
                faults.push(format!("{selector} matches {}, and Talos would use none", ports.join(" and ")))
            }
        }
    }

    let mut used: Vec<&Value> = Vec::new();
    for document in config.documents() {
        match document.text("kind") {
            kind if MAKERS.contains(&kind) => {
                names.extend(["name", "peer.name"].map(|field| document.text(field).to_owned()))
            }
            "LinkConfig" | "DHCPv4Config" | "DHCPv6Config" => used.push(document.at("name")),
            "Layer2VIPConfig" => used.push(document.at("link")),
            _ => {}
        }
        used.extend(document.items("links").iter().chain(document.get("parent")));
    }
    let devices = config.get(Setting::Interfaces).as_list().unwrap_or_default();
    for device in devices.iter().filter(|device| !device.flag("ignore")) {
        if device.flag("dummy")
            || ["bond", "bridge", "wireguard"].iter().any(|field| device.get(field).is_some())
        {
            names.push(device.text("interface").to_owned());
        } else {
            used.extend(device.get("interface").filter(|name| name.is_truthy()));
        }
        let vlans = device.items("vlans").iter();
        names.extend(vlans.map(|vlan| format!("{}.{}", device.text("interface"), vlan.at("vlanId"))));
        used.extend(device.items("bond.interfaces").iter().chain(device.items("bridge.interfaces")));
        for selector in device.items("bond.deviceSelectors").iter().chain(device.get("deviceSelector")) {
            let matched: Vec<_> = links.iter().filter(|link| is_selected(selector, link)).collect();
            // In this layout every match gets the settings, which suits DHCP and not a static address.
            let is_shared = matched.iter().filter(|link| link.is_physical()).count() > 1
                && device.flag("addresses")
                && device.get("bond").is_none();
            if matched.is_empty() || is_shared {
                let ports =
                    if is_shared { "several ports, which would share its addresses" } else { "no port" };
                faults.push(format!("the deviceSelector {} matches {ports}", selector.repr()));
            }
        }
    }
    // With this, the installed system numbers its ports, whatever the running one calls them.
    let arguments = config.get(Setting::KernelArguments).as_list().unwrap_or_default();
    if arguments.iter().any(|argument| argument.as_str() == Some("net.ifnames=0")) {
        names.extend(
            (0..links.iter().filter(|link| link.is_physical()).count()).map(|number| format!("eth{number}")),
        );
    }
    for name in used.iter().map(ToString::to_string) {
        if !names.contains(&name) {
            faults.push(format!("it has no link {name}"));
            names.push(name);
        }
    }
    (faults, doubts)
}

fn is_selected(selector: &Value, link: &Link) -> bool {
    let fields = [
        ("hardwareAddr", &link.hardware_addr),
        ("permanentAddr", &link.permanent_addr),
        ("busPath", &link.bus_path),
        ("pciID", &link.pci_id),
        ("driver", &link.driver),
    ];
    matches_patterns(selector, &fields)
        && selector.at("physical").as_bool().is_none_or(|physical| physical == link.is_physical())
}

fn matches_patterns(selector: &Value, fields: &[(&str, &String)]) -> bool {
    fields.iter().all(|(field, value)| !selector.flag(field) || glob(selector.text(field), value))
}

/// Talos takes the first of all its devices that matches, and waits for ever if none does.
fn selection_fault(
    expression: &str,
    disks: &[Disk],
    makes_disks: bool,
    doubts: &mut Vec<String>,
) -> Option<String> {
    let selector = format!("the install disk's selector `{expression}`");
    let answers: Option<Vec<_>> =
        disks.iter().map(|disk| Some(selects_disk(expression, disk)?.then_some(disk))).collect();
    let matched = answers.map(|answers| Vec::from_iter(answers.into_iter().flatten()));
    // An array appears only once the machine has its config.
    match matched.filter(|matched| !(makes_disks && matched.is_empty())).as_deref() {
        None => {
            doubts.push(format!("rplay cannot tell which disk {selector} matches"));
            None
        }
        Some([disk]) if !disk.is_writable() => {
            Some(format!("{selector} matches {}, which is read-only", disk.dev_path))
        }
        Some(matched) => count_fault(&selector, matched),
    }
}

fn count_fault(selector: &str, matched: &[&Disk]) -> Option<String> {
    match Vec::from_iter(matched.iter().map(|disk| disk.dev_path.as_str())).as_slice() {
        [] => Some(format!("{selector} matches no disk")),
        [_] => None,
        paths => Some(format!("{selector} matches {}, and Talos could wipe either", paths.join(" and "))),
    }
}

fn disk_fault(install: &Value, disks: &[&Disk]) -> Option<String> {
    let Some(selector) = install.get("diskSelector") else {
        let path = install.at("disk").as_str()?;
        let has_it =
            disks.iter().any(|disk| disk.dev_path == path || disk.symlinks.iter().any(|link| link == path));
        return (!has_it).then(|| format!("it has no disk {path} to install on"));
    };
    let is_selected = |disk: &&Disk| {
        let fields = [
            ("model", &disk.model),
            ("serial", &disk.serial),
            ("wwid", &disk.wwid),
            ("uuid", &disk.uuid),
            ("modalias", &disk.modalias),
            ("busPath", &disk.bus_path),
        ];
        let has_type = match selector.text("type") {
            "nvme" => disk.transport == "nvme",
            "sd" => disk.transport == "mmc",
            "hdd" => disk.rotational,
            "ssd" => !disk.rotational,
            _ => true,
        };
        !disk.transport.is_empty()
            && has_type
            && matches_patterns(selector, &fields)
            && selector
                .get("size")
                .is_none_or(|condition| config::size_meets(disk.size, &condition.to_string()))
    };
    let selector = format!("the install disk's selector {}", selector.repr());
    count_fault(&selector, &Vec::from_iter(disks.iter().copied().filter(is_selected)))
}
