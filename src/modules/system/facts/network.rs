//! Interfaces, addresses and default routes.

use std::net::Ipv4Addr;

use ipnet::Ipv4Net;

use super::collector::Collector;
use super::snapshot::{Probe, Snapshot};
use crate::value::{Map, Value, map};

const ADDRESSES: &[&str] = &["ip", "addr", "show"];
// These only consult the routing table; nothing is sent. Unlike /proc/net/route, they honour routing rules.
const ROUTE_4: &[&str] = &["ip", "-4", "route", "get", "8.8.8.8"];
const ROUTE_6: &[&str] = &["ip", "-6", "route", "get", "2404:6800:400a:800::1012"];
const TOOLS: &str = r#"part 4 ip -4 route show table local; part 6 ip -6 route show table local
    for path in /sys/class/net/*; do
        part "features ${path##*/}" ethtool -k "${path##*/}"; part "clock ${path##*/}" ethtool -T "${path##*/}"
    done"#;
const IFCONFIG: &[&str] = &["ifconfig", "-a"];
const BSD_ROUTE_4: &[&str] = &["route", "-n", "get", "default"];
const BSD_ROUTE_6: &[&str] = &["route", "-n", "get", "-inet6", "default"];

pub const NETWORK: Collector = Collector {
    names: &[
        "network",
        "interfaces",
        "default_ipv4",
        "default_ipv6",
        "all_ipv4_addresses",
        "all_ipv6_addresses",
    ],
    needs: &["platform", "distribution"],
    probes: &[
        Probe::Run(ADDRESSES),
        Probe::Run(ROUTE_4),
        Probe::Run(ROUTE_6),
        Probe::Parts(TOOLS),
        Probe::Files("/sys/class/net/*/address"),
        Probe::Files("/sys/class/net/*/speed"),
        Probe::Files("/sys/class/net/*/bridge/bridge_id"),
        Probe::Files("/sys/class/net/*/bridge/stp_state"),
        Probe::Files("/sys/class/net/*/bonding/*"),
        Probe::Files("/sys/class/net/*/bonding_slave/perm_hwaddr"),
        Probe::Links("/sys/class/net/*/device"),
        Probe::Links("/sys/class/net/*/device/driver/module"),
    ],
    follow_up: |host| match host.is_macos() {
        true => vec![Probe::Run(IFCONFIG), Probe::Run(BSD_ROUTE_4), Probe::Run(BSD_ROUTE_6)],
        false => Vec::new(),
    },
    ..Collector::of(network)
};

const NO_MAC: &str = "00:00:00:00:00:00";

#[derive(Default)]
struct Interface {
    name: String,
    kind: &'static str,
    mac: Option<String>,
    mtu: Option<u32>,
    is_active: bool,
    is_promiscuous: bool,
    master: Option<String>,
    ipv4: Vec<Map>,
    /// For each of `ipv4`, its label, such as `eth0:1`, and whether it is a secondary address.
    labels: Vec<(String, bool)>,
    ipv6: Vec<Map>,
}

/// The word that follows `key`.
fn after<'a>(text: &'a str, key: &str) -> Option<&'a str> {
    text.split_whitespace().skip_while(|word| *word != key).nth(1)
}

/// Reads the output of `ip addr` (iproute2 or busybox) or of BSD's `ifconfig`.
fn interfaces(listing: &str) -> Vec<Interface> {
    let mut interfaces: Vec<Interface> = Vec::new();
    for line in listing.lines() {
        if line.starts_with(|first: char| !first.is_whitespace()) {
            interfaces.extend(heading(line));
        } else if let Some(interface) = interfaces.last_mut() {
            let mut words = line.split_whitespace();
            match (words.next().unwrap_or_default(), words.next().unwrap_or_default()) {
                ("link/ether" | "ether", mac) => {
                    (interface.kind, interface.mac) = ("ether", Some(mac.to_owned()))
                }
                ("link/infiniband", mac) => {
                    (interface.kind, interface.mac) = ("infiniband", Some(mac.to_owned()))
                }
                ("link/none", _) => interface.kind = "tunnel",
                ("link/ppp", _) => interface.kind = "ppp",
                ("status:", status) => interface.is_active = status == "active",
                ("inet", address) if let Some(entry) = ipv4(address, line) => {
                    let label =
                        words.next_back().filter(|_| line.contains(" scope ")).unwrap_or(&interface.name);
                    interface.labels.push((label.to_owned(), line.contains(" secondary ")));
                    interface.ipv4.push(entry);
                }
                ("inet6", address) => interface.ipv6.push(ipv6(address, line)),
                _ => {}
            }
        }
    }
    interfaces
}

fn heading(line: &str) -> Option<Interface> {
    let (title, rest) = line.split_once('<')?;
    let name = title.split_whitespace().rfind(|word| word.ends_with(':'))?.trim_end_matches(':');
    let has = |flag| rest.split([',', '>']).any(|word| word == flag);
    Some(Interface {
        name: name.split('@').next()?.to_owned(),
        kind: if has("LOOPBACK") { "loopback" } else { "unknown" },
        mtu: after(rest, "mtu").and_then(|mtu| mtu.parse().ok()),
        is_active: has("UP") && after(rest, "state") != Some("DOWN"),
        is_promiscuous: has("PROMISC"),
        master: after(rest, "master").map(str::to_owned),
        ..Interface::default()
    })
}

fn ipv4(address: &str, line: &str) -> Option<Map> {
    let network: Ipv4Net = match after(line, "netmask") {
        Some(mask) => {
            let mask = u32::from_str_radix(mask.trim_start_matches("0x"), 16).ok()?;
            Ipv4Net::with_netmask(address.parse().ok()?, Ipv4Addr::from(mask)).ok()?
        }
        // A point-to-point address has no prefix of its own.
        None => address.parse().or_else(|_| format!("{address}/32").parse()).ok()?,
    };
    Some(map! {
        "address" => network.addr().to_string(),
        "broadcast" => after(line, "brd").filter(|_| after(line, address) == Some("brd")).or(after(line, "broadcast")).unwrap_or_default(),
        "netmask" => network.netmask().to_string(),
        "network" => network.network().to_string(),
        "prefix" => network.prefix_len().to_string(),
    })
}

fn ipv6(address: &str, line: &str) -> Map {
    let apart = after(line, "prefixlen").or_else(|| after(line, "peer")?.rsplit('/').next());
    let (address, prefix) = address.split_once('/').unwrap_or((address, apart.unwrap_or("128")));
    let mut entry = map! { "address" => address, "prefix" => prefix };
    if let Some(scope) = after(line, "scope").or(after(line, "scopeid")) {
        entry.insert("scope", scope);
    }
    entry
}

fn describe(host: &Snapshot, interface: &Interface, all: &[Interface]) -> Map {
    let path = |file: &str| format!("/sys/class/net/{}/{file}", interface.name);
    let members: Vec<&String> = all
        .iter()
        .filter(|other| other.master.as_ref() == Some(&interface.name))
        .map(|other| &other.name)
        .collect();
    let mut details = map! {
        "device" => &interface.name,
        "type" => interface.kind,
        "mtu" => interface.mtu,
        "active" => interface.is_active,
        "promisc" => interface.is_promiscuous,
    };
    let link_name = |file| host.link(&path(file)).and_then(|target| target.rsplit('/').next());
    for (key, value) in [
        (
            "macaddress",
            Value::from(
                interface.mac.as_deref().or(host.line(&path("address"))).filter(|mac| *mac != NO_MAC),
            ),
        ),
        ("perm_macaddress", host.line(&path("bonding_slave/perm_hwaddr")).into()),
        ("speed", host.number(&path("speed")).into()),
        ("pciid", link_name("device").into()),
        ("module", link_name("device/driver/module").into()),
    ] {
        if !value.is_null() {
            details.insert(key, value);
        }
    }
    if let Some(id) = host.line(&path("bridge/bridge_id")) {
        let stp = host.line(&path("bridge/stp_state")) == Some("1");
        details.extend(map! { "type" => "bridge", "id" => id, "stp" => stp, "interfaces" => members });
    } else if let Some(mode) = host.line(&path("bonding/mode")) {
        let word =
            |file: &str| host.line(&path(&format!("bonding/{file}"))).and_then(|line| line.split(' ').next());
        let slaves = host.line(&path("bonding/slaves")).unwrap_or_default().split_whitespace();
        details.extend(map! {
            "type" => "bonding", "mode" => mode.split(' ').next(), "slaves" => slaves.collect::<Value>(),
            "miimon" => word("miimon"), "lacp_rate" => word("lacp_rate"),
        });
        if let Some(primary) = word("primary") {
            details.extend(
                map! { "primary" => primary, "all_slaves_active" => word("all_slaves_active") == Some("1") },
            );
        }
    }
    details.extend(abilities(host, &interface.name));
    if host.is_macos() {
        details.extend(map! { "ipv4" => interface.ipv4.clone(), "ipv6" => interface.ipv6.clone() });
        return details;
    }
    let own = interface
        .ipv4
        .iter()
        .zip(&interface.labels)
        .filter(|(_, (label, is_secondary))| *label == interface.name || *is_secondary);
    let mut own: Vec<_> = own.map(|(entry, (_, is_secondary))| (entry, *is_secondary)).collect();
    if let Some(first) = own.iter().position(|(_, is_secondary)| !is_secondary) {
        details.insert("ipv4", own.remove(first).0.clone());
    }
    if !own.is_empty() {
        details
            .insert("ipv4_secondaries", own.into_iter().map(|(entry, _)| entry.clone()).collect::<Value>());
    }
    if !interface.ipv6.is_empty() {
        details.insert("ipv6", interface.ipv6.clone());
    }
    details
}

/// What `ethtool` says that an interface can do.
fn abilities(host: &Snapshot, name: &str) -> Map {
    let mut details = Map::new();
    if let Some(text) = host.part(TOOLS, &format!("features {name}")) {
        let features = text.lines().filter_map(|line| line.split_once(": "));
        let features = features.map(|(key, value)| (key.trim().replace('-', "_"), value.trim()));
        details.insert("features", features.collect::<Map>());
    }
    if let Some(text) = host.part(TOOLS, &format!("clock {name}")) {
        for (key, prefix) in
            [("timestamping", "SOF_TIMESTAMPING_"), ("hw_timestamp_filters", "HWTSTAMP_FILTER_")]
        {
            let words = text.split(|c: char| !c.is_alphanumeric() && c != '_');
            details.insert(
                key,
                words.filter_map(|word| Some(word.strip_prefix(prefix)?.to_lowercase())).collect::<Value>(),
            );
        }
        details.extend(
            after(text, "Clock:")
                .and_then(|index| index.parse::<u32>().ok())
                .into_iter()
                .map(|index| ("phc_index", index))
                .collect::<Map>(),
        );
    }
    details
}

/// An address with a label of its own counts as an interface.
fn aliases(interface: &Interface) -> impl Iterator<Item = (String, Map)> {
    let labelled =
        interface.ipv4.iter().zip(&interface.labels).filter(|(_, (label, _))| *label != interface.name);
    labelled.map(|(entry, (label, is_secondary))| match is_secondary {
        true => (label.clone(), map! { "ipv4_secondaries" => vec![entry.clone()] }),
        false => (label.clone(), map! { "ipv4" => entry.clone() }),
    })
}

/// The addresses and networks that the host takes for its own.
fn local_routes(host: &Snapshot, family: &str) -> Value {
    let routes = host.part(TOOLS, family).unwrap_or_default().lines();
    let places = routes.filter_map(|line| line.strip_prefix("local ")?.split(' ').next());
    places.collect::<indexmap::IndexSet<_>>().into_iter().collect()
}

/// The route that `ip route get` or BSD's `route get` printed, with the address that it leaves from.
fn default_route(
    host: &Snapshot,
    route: &str,
    all: &[Interface],
    addresses: fn(&Interface) -> &[Map],
) -> Option<Map> {
    let name = after(route, "dev").or(after(route, "interface:"))?;
    let mut default = map! { "interface" => name };
    if let Some(gateway) = after(route, "via").or(after(route, "gateway:")) {
        default.insert("gateway", gateway);
    }
    // The source address may belong to another interface, which is then the one described.
    let is_source = |interface: &Interface, entry: &Map| {
        after(route, "src").map_or(interface.name == name, |source| address_of(entry) == source)
    };
    let found =
        all.iter().find_map(|it| Some((it, addresses(it).iter().position(|entry| is_source(it, entry))?)));
    let Some((interface, index)) = found else { return Some(default) };
    let source = &addresses(interface)[index];
    default.extend(source.clone());
    default.extend(map! {
        "macaddress" => interface.mac.as_deref().unwrap_or(if interface.kind == "loopback" { NO_MAC } else { "" }),
        "mtu" => interface.mtu,
        "type" => describe(host, interface, all).get("type"),
    });
    if source.contains("netmask") {
        default.insert("alias", &interface.labels[index].0);
    }
    Some(default)
}

fn address_of(entry: &Map) -> &str {
    entry.get("address").and_then(Value::as_str).unwrap_or_default()
}

fn network(host: &Snapshot, facts: &mut Map) {
    let output = |linux, bsd| host.output(if host.is_macos() { bsd } else { linux }).unwrap_or_default();
    let all = interfaces(output(ADDRESSES, IFCONFIG));
    if all.is_empty() {
        return;
    }
    let described = all
        .iter()
        .flat_map(|it| [(it.name.clone(), describe(host, it, &all))].into_iter().chain(aliases(it)));
    let described: Map = described.map(|(name, details)| (name.replace(':', "_"), details)).collect();
    let reachable = |addresses: fn(&Interface) -> &[Map]| -> Value {
        let addresses = all.iter().flat_map(addresses).map(address_of);
        addresses.filter(|address| !address.starts_with("127.") && *address != "::1").collect()
    };
    let default = |route, addresses| default_route(host, route, &all, addresses).unwrap_or_default();
    facts.extend(map! {
        "interfaces" => described.iter().map(|(name, _)| name).collect::<Value>(),
        "default_ipv4" => default(output(ROUTE_4, BSD_ROUTE_4), |it| &it.ipv4),
        "default_ipv6" => default(output(ROUTE_6, BSD_ROUTE_6), |it| &it.ipv6),
        "all_ipv4_addresses" => reachable(|it| &it.ipv4),
        "all_ipv6_addresses" => reachable(|it| &it.ipv6),
    });
    if !host.is_macos() {
        facts.insert(
            "locally_reachable_ips",
            map! { "ipv4" => local_routes(host, "4"), "ipv6" => local_routes(host, "6") },
        );
    }
    for (name, details) in described {
        let name = name.to_string().replace('-', "_");
        // An interface may be called anything, `hostname` included.
        if !facts.contains(&name) {
            facts.insert(name, details);
        }
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    fn fact(host: &Snapshot, path: &[&str]) -> String {
        let mut facts = Map::new();
        network(host, &mut facts);
        Value::from(facts).path(path).unwrap().to_string()
    }

    #[test]
    fn a_proxmox_bridge_carries_the_default_route() {
        let listing = "\
1: lo: <LOOPBACK,UP,LOWER_UP> mtu 65536 qdisc noqueue state UNKNOWN
    inet 127.0.0.1/8 scope host lo
2: eno1: <BROADCAST,UP,LOWER_UP> mtu 1500 qdisc mq master vmbr0 state UP
    link/ether 02:00:00:00:00:01 brd ff:ff:ff:ff:ff:ff
3: vmbr0: <BROADCAST,UP,LOWER_UP> mtu 1500 state UP
    link/ether 02:00:00:00:00:01 brd ff:ff:ff:ff:ff:ff
    inet 192.0.2.10/24 scope global vmbr0
    inet 192.0.2.11/24 scope global secondary vmbr0
4: veth-a@if2: <BROADCAST> mtu 1400 state DOWN
";
        let host = Snapshot::with_files(&[("/sys/class/net/vmbr0/bridge/bridge_id", "8000.020000000001\n")])
            .with_output(ADDRESSES, listing)
            .with_output(ROUTE_4, "8.8.8.8 via 192.0.2.1 dev vmbr0 src 192.0.2.11 uid 0\n    cache\n");
        assert_eq!(fact(&host, &["default_ipv4", "address"]), "192.0.2.11");
        assert_eq!(fact(&host, &["default_ipv4", "type"]), "bridge");
        assert_eq!(fact(&host, &["default_ipv6"]), "{}");
        assert_eq!(fact(&host, &["vmbr0", "interfaces"]), "['eno1']");
        assert_eq!(fact(&host, &["veth_a", "active"]), "False");
        assert_eq!(fact(&host, &["all_ipv4_addresses"]), "['192.0.2.10', '192.0.2.11']");
    }

    #[test]
    fn macos_is_read_from_ifconfig() {
        let listing = "en0: flags=8863<UP,BROADCAST,RUNNING> mtu 1500\n\tether 02:00:00:00:00:02\n\
            \tinet 192.0.2.7 netmask 0xffffff00 broadcast 192.0.2.255\n\tstatus: active\n";
        let host = Snapshot::default()
            .with_kernel("Darwin", "23.5.0")
            .with_output(IFCONFIG, listing)
            .with_output(BSD_ROUTE_4, "   route to: default\n    gateway: 192.0.2.1\n  interface: en0\n");
        assert_eq!(fact(&host, &["default_ipv4", "netmask"]), "255.255.255.0");
        assert_eq!(fact(&host, &["default_ipv4", "gateway"]), "192.0.2.1");
    }
}
