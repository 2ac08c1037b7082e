//! What a control plane makes of an address that a program such as kube-vip puts on its link. Talos sets
//! aside only its own VIPs, and takes any other address for one of the node's.

use std::net::IpAddr;

use ipnet::IpNet;

use super::MachineConfig;
use crate::talos::config::{Network, Setting, prefix};
use crate::value::Value;

/// Which of the kubelet and etcd could take `floating`, on the node that is reached at `reached`.
pub fn adopters(config: &MachineConfig, reached: Option<IpAddr>, floating: IpAddr) -> Vec<&'static str> {
    let mut own: Vec<_> =
        Network::of(config.documents()).statics.iter().map(|address| address.prefix).collect();
    let is_dynamic = |address: &IpAddr| own.iter().all(|prefix| prefix.addr() != *address);
    let dynamic = reached.filter(is_dynamic);
    own.extend(dynamic.map(IpNet::from));
    // The second algorithm puts an address ahead of any network that holds it. A lease's network is unknown.
    let prefers_narrow = config.get(Setting::AddressSorting).as_str() == Some("v2");
    let is_ahead = |prefix: &IpNet| {
        prefix.addr() < floating
            && !(prefers_narrow && (prefix.contains(&floating) || Some(prefix.addr()) == dynamic))
    };

    let mut adopters = Vec::new();
    let subnets = config.get(Setting::NodeSubnets);
    let is_rival =
        |prefix: &&IpNet| prefix.addr().is_ipv4() == floating.is_ipv4() && allows(subnets, prefix.addr());
    if allows(subnets, floating) && !own.iter().filter(is_rival).any(is_ahead) {
        adopters.push("the kubelet");
    }
    // Given subnets, etcd advertises every address in them. Otherwise it takes the first.
    let subnets = config.get(Setting::EtcdAdvertisedSubnets);
    if if subnets.is_truthy() { allows(subnets, floating) } else { !own.iter().any(is_ahead) } {
        adopters.push("etcd");
    }
    adopters
}

/// The last entry that holds the address decides, and one that starts with `!` excludes it.
fn allows(subnets: &Value, address: IpAddr) -> bool {
    let entries = subnets.as_list().unwrap_or_default();
    let holds =
        |entry: &&str| prefix(entry.trim_start_matches('!')).is_some_and(|subnet| subnet.contains(&address));
    entries.is_empty()
        || entries.iter().filter_map(Value::as_str).rfind(holds).is_some_and(|entry| !entry.starts_with('!'))
}

/// Whether the API server's certificate will hold `address`.
pub fn is_certified(config: &MachineConfig, address: IpAddr) -> bool {
    let names = config.get(Setting::ApiServerNames);
    let endpoint = config.get(Setting::Endpoint);
    let endpoint = endpoint.as_str().and_then(|url| url::Url::parse(url).ok());
    let names = names.as_list().unwrap_or_default().iter().filter_map(Value::as_str);
    names
        .chain(endpoint.as_ref().and_then(url::Url::host_str))
        .any(|name| name.trim_matches(['[', ']']).parse() == Ok(address))
}

#[cfg(test)]
mod tests {
    use super::*;
    use crate::secrets::Masker;

    #[test]
    fn follows_talos_in_choosing_an_address() {
        let both = ["the kubelet", "etcd"];
        let wide = "[192.0.2.0/24]";
        for (machine, etcd, floating, expected) in [
            ("", "[]", "192.0.2.9", &both[..]),
            ("", "[]", "192.0.2.99", &[]),
            ("features: {nodeAddressSortAlgorithm: v2}", "[]", "192.0.2.99", &both),
            ("", wide, "192.0.2.99", &["etcd"]),
            ("kubelet: {nodeIP: {validSubnets: [192.0.2.0/24, '!192.0.2.9']}}", wide, "192.0.2.9", &["etcd"]),
            (
                "kubelet: {nodeIP: {validSubnets: ['!192.0.2.9/32', 192.0.2.0/24]}}",
                "[192.0.2.11/32]",
                "192.0.2.9",
                &["the kubelet"],
            ),
        ] {
            let text = format!("machine: {{{machine}}}\ncluster: {{etcd: {{advertisedSubnets: {etcd}}}}}");
            let config = MachineConfig::parse(text.clone(), "test", &Masker::default()).unwrap();
            assert_eq!(
                adopters(&config, "192.0.2.11".parse().ok(), floating.parse().unwrap()),
                expected,
                "{text}"
            );
        }
    }
}
