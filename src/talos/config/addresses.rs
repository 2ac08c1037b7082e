//! The addresses that machine configs set up, and the mistakes that show only across a whole cluster.

use std::net::IpAddr;

use ipnet::IpNet;

use super::dialect::Fields;
use super::setting::Setting;
use super::talconfig::{Cluster, Node};
use crate::error::{Error, Result};
use crate::value::Value;

pub(super) const LINK_KINDS: [&str; 8] = [
    "LinkConfig",
    "BondConfig",
    "BridgeConfig",
    "VLANConfig",
    "DummyLinkConfig",
    "WireguardConfig",
    "VRFConfig",
    "VethConfig",
];

pub struct Address<'a> {
    pub prefix: IpNet,
    written: &'a Value,
    /// It never leaves the machine, so every machine may have it.
    is_local: bool,
}

/// One config's addresses, in either layout.
#[derive(Default)]
pub struct Network<'a> {
    pub statics: Vec<Address<'a>>,
    pub vips: Vec<Address<'a>>,
    pub gateways: Vec<Address<'a>>,
    /// Name servers, and the subnets that the kubelet and etcd choose from.
    others: Vec<Address<'a>>,
    has_dhcp: bool,
}

/// An address, with or without a prefix length.
pub fn prefix(text: &str) -> Option<IpNet> {
    text.parse().ok().or_else(|| text.parse::<IpAddr>().ok().map(IpNet::from))
}

/// Whether it is from 192.0.2.0/24, which is reserved for examples.
pub fn is_example(address: &str) -> bool {
    matches!(prefix(address), Some(IpNet::V4(prefix)) if prefix.addr().octets().starts_with(&[192, 0, 2]))
}

fn read<'a>(
    values: impl IntoIterator<Item = &'a Value>,
    is_local: bool,
) -> impl Iterator<Item = Address<'a>> {
    values.into_iter().filter_map(move |written| {
        let written = written.get("address").unwrap_or(written);
        let prefix = prefix(written.as_str()?.trim_start_matches('!'))?;
        let is_link_local = match prefix.addr() {
            IpAddr::V4(address) => address.is_link_local(),
            IpAddr::V6(address) => address.is_unicast_link_local(),
        };
        Some(Address { prefix, written, is_local: is_local || is_link_local })
    })
}

impl<'a> Network<'a> {
    pub fn of(documents: &'a [Value]) -> Self {
        let mut network = Self::default();
        let items = |setting: Setting| setting.of(documents).as_list().unwrap_or_default();
        network.add_devices(items(Setting::Interfaces));
        let subnets = [Setting::NodeSubnets, Setting::EtcdAdvertisedSubnets, Setting::EtcdListenSubnets];
        network.others.extend(read(subnets.into_iter().flat_map(items), false));
        for document in documents {
            match document.text("kind") {
                "" => network.others.extend(read(document.items("machine.network.nameservers"), false)),
                "Layer2VIPConfig" => network.vips.extend(read([document.at("name")], false)),
                "ResolverConfig" => network.others.extend(read(document.items("nameservers"), false)),
                "DHCPv4Config" | "DHCPv6Config" => network.has_dhcp = true,
                "VethConfig" => {
                    [document, document.at("peer")].into_iter().for_each(|end| network.add_link(end, true))
                }
                kind if LINK_KINDS.contains(&kind) => {
                    let is_alone =
                        kind == "DummyLinkConfig" || (kind == "BridgeConfig" && !document.flag("links"));
                    network.add_link(document, is_alone || document.text("name") == "lo");
                }
                _ => {}
            }
        }
        network
    }

    /// `devices` are in the form of a talconfig's `networkInterfaces`.
    pub(super) fn add_devices(&mut self, devices: &'a [Value]) {
        for device in devices {
            let is_alone =
                device.flag("dummy") || (device.get("bridge").is_some() && !device.flag("bridge.interfaces"));
            for link in [device].into_iter().chain(device.items("vlans")) {
                self.add_link(link, is_alone || device.text("interface") == "lo");
                self.vips.extend(read([link.at("vip.ip")], false));
                self.has_dhcp |= link.flag("dhcp");
            }
        }
    }

    fn add_link(&mut self, link: &'a Value, is_local: bool) {
        self.statics.extend(read(link.items("addresses").iter().chain(link.get("cidr")), is_local));
        self.gateways.extend(read(link.items("routes").iter().map(|route| route.at("gateway")), false));
    }

    fn holds(&self, address: &str) -> bool {
        self.statics.iter().any(|held| address.parse() == Ok(held.prefix.addr()))
    }

    fn shared_statics(&self) -> impl Iterator<Item = &Address<'a>> {
        self.statics.iter().filter(|address| !address.is_local)
    }
}

/// `configs` holds the documents of each of the cluster's nodes.
pub fn check(cluster: &Cluster, configs: &[Vec<Value>]) -> Result<()> {
    let networks: Vec<_> =
        cluster.nodes.iter().zip(configs).map(|(node, config)| (node, Network::of(config))).collect();
    // The shipped example is valid as it is. Once its nodes are filled in, what is left of it is a slip.
    let is_filled_in =
        cluster.nodes.iter().flat_map(|node| &node.addresses).any(|address| !is_example(address));
    for (node, network) in &networks {
        let checked = if is_filled_in { refuse_examples(network) } else { Ok(()) };
        checked.and_then(|()| check_node(node, network, &networks)).map_err(|error| {
            error.context(format!("node {}", node.hostname)).at(node.settings.at("hostname").position())
        })?;
    }
    if is_filled_in { cluster.refuse_example_addresses() } else { Ok(()) }
}

fn fault(address: &Address, message: String) -> Error {
    Error::parse(message).at(address.written.position())
}

fn refuse_examples(network: &Network) -> Result<()> {
    let mut all =
        network.shared_statics().chain(&network.vips).chain(&network.gateways).chain(&network.others);
    all.find(|address| is_example(&address.prefix.to_string())).map_or(Ok(()), |address| {
        Err(fault(address, format!("it still has the example address {}", address.prefix.addr()))
            .with_hint("replace every 192.0.2.x with an address of your network"))
    })
}

fn check_node(node: &Node, network: &Network, all: &[(&Node, Network)]) -> Result<()> {
    let is_reached_at =
        |node: &Node, address: IpAddr| node.addresses.iter().any(|own| own.parse() == Ok(address));
    let has = |(node, network): &&(&Node, Network), address: IpAddr| {
        is_reached_at(node, address) || network.shared_statics().any(|held| held.prefix.addr() == address)
    };
    for vip in &network.vips {
        if let Some((owner, _)) = all.iter().find(|entry| has(entry, vip.prefix.addr())) {
            return Err(fault(
                vip,
                format!("its vip {} is the address of node {}", vip.prefix.addr(), owner.hostname),
            )
            .with_hint(
                "a vip moves between the control planes, so it must be an address that nothing else has",
            ));
        }
    }
    for held in network.shared_statics() {
        let address = held.prefix.addr();
        if node.machines().len() > 1 {
            return Err(fault(
                held,
                format!("each of its {} machines would get the address {address}", node.addresses.len()),
            )
            .with_hint("give each machine an entry of its own, or let them use DHCP"));
        }
        // Of two that clash, the one that is reached at the address is not at fault.
        let is_own = is_reached_at(node, address);
        let other =
            all.iter().find(|entry| !is_own && entry.0.hostname != node.hostname && has(entry, address));
        if let Some((other, _)) = other {
            return Err(fault(held, format!("node {} has the address {address} too", other.hostname)));
        }
    }
    let is_lost = |text: &&String| {
        let holds_it = |address: IpAddr| network.shared_statics().any(|held| held.prefix.contains(&address));
        !network.has_dhcp && !network.holds(text) && text.parse().is_ok_and(holds_it)
    };
    node.addresses.iter().find(is_lost).map_or(Ok(()), |address| {
        let held: Vec<_> = network.shared_statics().map(|held| held.prefix.to_string()).collect();
        Err(Error::parse(format!("its ipAddress {address} is none of its addresses ({})", held.join(", ")))
            .at(node.settings.at("ipAddress").position())
            .with_hint("ipAddress is where the node answers once it is configured; give its address from DHCP in maintenance_addresses"))
    })
}
