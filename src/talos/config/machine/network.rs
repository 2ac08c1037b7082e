//! From contract 1.12, a node's names and `networkInterfaces` become documents, as talhelper makes them.

use std::net::IpAddr;

use ipnet::IpNet;

use super::document;
use crate::error::{Error, Result};
use crate::talos::config::dialect::{Fields, Raw};
use crate::value::{Map, Value, map};

const BOND_RENAMES: [(&str, &str); 5] = [
    ("mode", "bondMode"),
    ("arpIPTarget", "arpIpTargets"),
    ("resendIgmp", "resendIGMP"),
    ("tlbDynamicLb", "tlbLogicalLb"),
    ("peerNotifyDelay", "peerNotifDelay"),
];

const OLD_LAYOUT: &str = "move the whole interface to a patch of machine.network.interfaces";

/// Interface fields that talhelper drops, and what replaces each. Translating them would change a cluster
/// that it made.
const DROPPED: [(&str, &str); 9] = [
    ("cidr", "list it under addresses"),
    ("ignore", "remove the interface from the list: Talos leaves a link alone once another is configured"),
    ("dummy", "replace the interface with a patch that adds a DummyLinkConfig"),
    ("bridgePort", "list the link under the bridge's interfaces"),
    ("bond.primary", OLD_LAYOUT),
    ("bond.adActorSystem", OLD_LAYOUT),
    ("vip.hcloud", "replace the vip with a patch that adds an HCloudVIPConfig"),
    ("vip.equinixMetal", OLD_LAYOUT),
    ("dhcpOptions.duidv6", "patch the link's DHCPv6Config with clientIdentifier: duid and duidRaw"),
];

const SELECTOR_TERMS: [(&str, &str); 5] = [
    ("hardwareAddr", "mac(link.hardware_addr)"),
    ("permanentAddr", "mac(link.permanent_addr)"),
    ("busPath", "link.bus_path"),
    ("driver", "link.driver"),
    ("pciID", "link.pciid"),
];

pub fn name_documents(node: &Value) -> Vec<Value> {
    let hostname = match node.flag("ignoreHostname") {
        true => map! { "auto" => "stable" },
        false => map! { "auto" => "off", "hostname" => node.at("hostname") },
    };
    let mut documents = vec![document("HostnameConfig", hostname)];
    if node.flag("nameservers") || node.flag("disableSearchDomain") {
        let servers: Value =
            node.items("nameservers").iter().map(|server| map! { "address" => server }).collect();
        let search = map! { "disableDefault" => node.flag("disableSearchDomain") };
        documents
            .push(document("ResolverConfig", map! { "nameservers" => servers, "searchDomains" => search }));
    }
    documents
}

pub fn link_documents(node: &Value) -> Result<Vec<Value>> {
    let devices = node.items("networkInterfaces");
    let mut taken: Vec<_> = devices.iter().map(|device| device.text("interface").to_owned()).collect();
    let mut documents = Vec::new();
    for device in devices {
        let name = link_name(device, &mut taken);
        documents.extend(device.get("deviceSelector").map(|selector| alias(&name, selector)));
        documents.extend(device_documents(&name, device));
        documents.extend(dynamic_addresses(&name, device));
        for vlan in device.items("vlans") {
            let vlan_name = format!("{name}.{}", vlan.at("vlanId"));
            let fields = map! { "vlanID" => vlan.at("vlanId"), "parent" => &name };
            documents.push(link("VLANConfig", &vlan_name, vlan, fields));
            documents.extend(dynamic_addresses(&vlan_name, vlan));
        }
        for link in [device].into_iter().chain(device.items("vlans")) {
            if let Some((field, replacement)) = DROPPED.into_iter().find(|(field, _)| link.flag(field)) {
                return Err(Error::parse(format!("{field} has no effect on {name} from Talos 1.12"))
                    .at(link.at(field).position().or(link.position()))
                    .with_hint(replacement));
            }
        }
    }
    // This order keeps the config equal to talhelper's.
    let groups =
        ["LinkAlias", "member", "Bond", "DHCP", "Layer2VIP", "LinkConfig", "VLAN", "Wireguard", "Bridge"];
    documents.sort_by_key(|document| {
        let link = document.get("link").unwrap_or(document.at("name"));
        let group = match document.text("kind") {
            kind if taken.iter().any(|name| link.as_str() == Some(name)) => kind,
            "LinkAliasConfig" => "member",
            _ => "VLAN",
        };
        groups.iter().position(|start| group.starts_with(start))
    });
    Ok(documents)
}

fn link_name(device: &Value, taken: &mut Vec<String>) -> String {
    if device.flag("interface") {
        return device.text("interface").to_owned();
    }
    let stems = [("bond", "bond"), ("bridge", "br"), ("wireguard", "wg")];
    let stem = stems.iter().find(|(field, _)| device.get(field).is_some()).map_or("ethSel", |(_, stem)| stem);
    let free = (0..=taken.len()).map(|number| format!("{stem}{number}")).find(|name| !taken.contains(name));
    taken.extend(free.clone());
    free.unwrap_or_default()
}

fn alias(name: &str, selector: &Value) -> Value {
    let given = SELECTOR_TERMS.iter().filter(|(field, _)| selector.flag(field));
    let glob = |(field, subject): &(&str, &str)| {
        format!("glob({}, {subject})", serde_json::Value::from(selector.text(field)))
    };
    let mut terms: Vec<_> = given.map(glob).collect();
    let physical = selector.at("physical").as_bool();
    terms.extend(physical.map(|physical| format!("link.type {} 1", if physical { "==" } else { "!=" })));
    document("LinkAliasConfig", map! { "name" => name, "selector" => map! { "match" => terms.join(" && ") } })
}

fn device_documents(name: &str, device: &Value) -> Vec<Value> {
    let mut documents = Vec::new();
    if let Some(bond) = device.get("bond") {
        let mut links = bond.items("interfaces").to_vec();
        for (number, selector) in bond.items("deviceSelectors").iter().enumerate() {
            let member = format!("{name}-m{number}");
            documents.push(alias(&member, selector));
            links.push(member.into());
        }
        let mut fields = bond.as_map().cloned().unwrap_or_default();
        fields.entries_mut().retain(|_, value| value.is_truthy() || value.as_bool().is_some());
        for dropped in ["interfaces", "deviceSelectors"] {
            fields.remove(dropped);
        }
        for (old, new) in BOND_RENAMES {
            let value = fields.remove(old);
            fields.insert(new, value);
        }
        fields.insert("links", links);
        documents.push(link("BondConfig", name, device, fields));
    }
    if let Some(bridge) = device.get("bridge") {
        let vlan = map! { "filtering" => bridge.flag("vlan.vlanFiltering").then_some(true) };
        let fields = map! { "links" => bridge.at("interfaces"), "stp" => bridge.at("stp"), "vlan" => vlan };
        documents.push(link("BridgeConfig", name, device, fields));
    }
    if let Some(wireguard) = device.at("wireguard").as_map() {
        documents.push(link("WireguardConfig", name, device, wireguard.clone()));
    }
    if documents.is_empty() && ["addresses", "routes", "mtu"].iter().any(|field| device.flag(field)) {
        documents.push(link("LinkConfig", name, device, Map::new()));
    }
    documents
}

/// A document of `kind` with the addresses, routes and MTU of `device`.
fn link(kind: &str, name: &str, device: &Value, fields: Map) -> Value {
    let address = |address: &Value| match address.as_str().and_then(|text| text.parse::<IpAddr>().ok()) {
        Some(host) => map! { "address" => Raw::from(address).located(&IpNet::from(host).to_string()) },
        None => map! { "address" => address },
    };
    let route = |route: &Value| {
        let mut fields = route.as_map().cloned().unwrap_or_default();
        let network = fields
            .remove("network")
            .filter(|network| !matches!(network.as_str(), Some("0.0.0.0/0" | "::/0")));
        fields.insert("destination", network);
        fields
    };
    let mut link = document(kind, fields);
    link.set("name", name);
    link.set("mtu", device.at("mtu"));
    link.set("addresses", device.items("addresses").iter().map(address).collect::<Value>());
    link.set("routes", device.items("routes").iter().map(route).collect::<Value>());
    link
}

fn dynamic_addresses(name: &str, device: &Value) -> Vec<Value> {
    let mut documents = Vec::new();
    for (kind, option, default) in
        [("DHCPv4Config", "dhcpOptions.ipv4", true), ("DHCPv6Config", "dhcpOptions.ipv6", false)]
    {
        if device.flag("dhcp") && device.at(option).as_bool().unwrap_or(default) {
            documents.push(document(
                kind,
                map! { "name" => name, "routeMetric" => device.at("dhcpOptions.routeMetric") },
            ));
        }
    }
    if device.flag("vip.ip") {
        documents.push(document("Layer2VIPConfig", map! { "name" => device.at("vip.ip"), "link" => name }));
    }
    documents
}
