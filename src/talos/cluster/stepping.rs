//! Configs on the way from one to another: the new network alone, or all but the programs that must wait.

use super::{Component, MachineConfig};
use crate::error::Result;
use crate::secrets::masker;
use crate::talos::config::{self, Fields};
use crate::value::{Map, Value, map};

const FIREWALL: [&str; 2] = ["NetworkDefaultActionConfig", "NetworkRuleConfig"];
/// The other documents that decide whether packets reach a node, and come back.
const NETWORK: [&str; 20] = [
    "BGPInstanceConfig",
    "BlackholeRouteConfig",
    "BondConfig",
    "BridgeConfig",
    "DHCPv4Config",
    "DHCPv6Config",
    "DummyLinkConfig",
    "EthernetConfig",
    "HCloudVIPConfig",
    "KubeSpanConfig",
    "KubeSpanEndpointsConfig",
    "Layer2VIPConfig",
    "LinkAliasConfig",
    "LinkConfig",
    "RoutingRuleConfig",
    "StaticHostConfig",
    "VLANConfig",
    "VRFConfig",
    "VethConfig",
    "WireguardConfig",
];
/// It counts too, but for its `hostDNS`, which the old layout has elsewhere and which Talos refuses in both places.
const RESOLVER: &str = "ResolverConfig";
/// Where the main document holds the same, and which keys there count.
const SECTIONS: [(&str, KeyFilter); 2] =
    [("machine.network", |key| key != "hostname"), ("machine.sysctls", is_network_parameter)];

type KeyFilter = fn(&str) -> bool;

fn is_network_parameter(key: &str) -> bool {
    key.starts_with("net.") || key.starts_with("net/")
}

fn is_network(document: &Value) -> bool {
    NETWORK.iter().chain(&FIREWALL).any(|kind| document.text("kind") == *kind)
}

impl MachineConfig {
    pub fn has_network_of(&self, other: &Self) -> bool {
        self.has_firewall_of(other)
            && NETWORK.iter().all(|kind| self.of_kind(kind).eq(other.of_kind(kind)))
            && SECTIONS.iter().all(|(path, counts)| self.entries(path, counts) == other.entries(path, counts))
            && self.resolver(|key| key != "hostDNS") == other.resolver(|key| key != "hostDNS")
            && self.network_parameters() == other.network_parameters()
    }

    pub fn has_firewall_of(&self, other: &Self) -> bool {
        FIREWALL.iter().all(|kind| self.of_kind(kind).eq(other.of_kind(kind)))
    }

    /// This config with the network of `other`.
    pub fn with_network_of(&self, other: &Self) -> Result<Self> {
        let travels = |document: &&Value| is_network(document) || document.text("kind") == "SysctlConfig";
        let own = self
            .documents()
            .iter()
            .filter(|document| !travels(document) && document.text("kind") != RESOLVER);
        let mut documents: Vec<_> = own.chain(other.documents().iter().filter(travels)).cloned().collect();
        let mut resolver = other.resolver(|key| key != "hostDNS");
        resolver.extend(self.resolver(|key| key == "hostDNS"));
        if !resolver.is_empty() {
            resolver.extend(map! { "apiVersion" => "v1alpha1", "kind" => RESOLVER });
            documents.push(resolver.into());
        }
        for (path, counts) in SECTIONS {
            let mut section = self.entries(path, |key| !counts(key));
            section.extend(other.entries(path, counts));
            edit(&mut documents, "", path, section.into());
        }
        Self::of_documents(&documents)
    }

    /// This config, but that `components` stay as `running` has them. Their flags stay with their images,
    /// since a release may know a flag that its neighbour refuses.
    pub fn holding_back(&self, components: &[Component], running: &Self) -> Result<Self> {
        let mut documents = self.documents().to_vec();
        for &component in components.iter().filter(|it| self.image(**it) != running.image(**it)) {
            let [_, path, kind] = component.names();
            let (old, image) = (running.settings(component), running.image(component));
            match (self.of_kind(kind).next().is_some(), running.of_kind(kind).next().is_some()) {
                (false, false) => edit(&mut documents, "", path, old.clone()),
                (true, true) => {
                    documents
                        .iter_mut()
                        .filter(|it| it.text("kind") == kind)
                        .for_each(|it| *it = old.clone());
                }
                // The two layouts have only the image in common.
                (true, false) if image.is_some() => edit(&mut documents, kind, "image", image.into()),
                (true, false) => {}
                (false, true) => edit(&mut documents, "", &format!("{path}.image"), image.into()),
            }
        }
        if documents == self.documents() { Ok(self.clone()) } else { Self::of_documents(&documents) }
    }

    fn of_documents(documents: &[Value]) -> Result<Self> {
        Self::parse(config::to_yaml(documents), "a config between the node's and its new one", masker())
    }

    fn entries(&self, path: &str, counts: impl Fn(&str) -> bool) -> Map {
        entries(self.of_kind("").next().unwrap_or(&Value::Null).at(path), counts)
    }

    fn resolver(&self, counts: fn(&str) -> bool) -> Map {
        let is_setting = |key: &str| counts(key) && !["apiVersion", "kind"].contains(&key);
        self.of_kind(RESOLVER).flat_map(|it| entries(it, is_setting)).collect()
    }

    fn network_parameters(&self) -> Map {
        self.of_kind("SysctlConfig").flat_map(|it| entries(it.at("params"), is_network_parameter)).collect()
    }
}

fn entries(section: &Value, counts: impl Fn(&str) -> bool) -> Map {
    let all = section.as_map().into_iter().flat_map(Map::iter);
    let counted = all.filter(|(key, value)| value.is_truthy() && key.as_str().is_some_and(&counts));
    counted.map(|(key, value)| (key.clone(), value.clone())).collect()
}

/// An empty value takes the field out, since Talos 1.14 refuses even an empty section beside its document.
fn edit(documents: &mut [Value], kind: &str, path: &str, value: Value) {
    let Some(document) = documents.iter_mut().find(|document| document.text("kind") == kind) else { return };
    if value.is_truthy() {
        return document.set(path, value);
    }
    let Some((parent, key)) = path.rsplit_once('.').filter(|_| document.flag(path)) else { return };
    let mut section = document.at(parent).as_map().cloned().unwrap_or_default();
    section.remove(key);
    document.set(parent, section);
}

#[cfg(test)]
mod tests {
    use super::*;

    fn config(text: &str) -> MachineConfig {
        MachineConfig::parse(format!("version: v1alpha1\n{text}"), "test", masker()).unwrap()
    }

    #[test]
    fn moves_the_network_and_nothing_else() {
        let link = "\n---\napiVersion: v1alpha1\nkind: LinkConfig\nname: eth0\nmtu: 1400\n";
        let old = config("machine: {network: {hostname: a, nameservers: [192.0.2.1]}, env: {A: b}}");
        let new = config(&format!("machine: {{sysctls: {{net.a: '1', vm.b: '2'}}, env: {{A: c}}}}{link}"));
        let expected = "machine: {network: {hostname: a}, sysctls: {net.a: '1'}, env: {A: b}}";
        let between = old.with_network_of(&new).unwrap();
        assert!(between.means_the_same_as(&config(&format!("{expected}{link}"))), "{}", between.text);
        assert!(between.has_network_of(&new) && !old.has_network_of(&new));
        assert!(
            config("machine: {network: {}}").has_network_of(&config("machine: {network: {hostname: a}}"))
        );
    }

    #[test]
    fn host_dns_stays_where_its_layout_has_it() {
        let resolver =
            |fields: &str| format!("\n---\n{{apiVersion: v1alpha1, kind: ResolverConfig, {fields}}}");
        let (main, servers) =
            ("machine: {features: {hostDNS: {enabled: true}}}", "nameservers: [{address: 192.0.2.1}]");
        assert!(config(main).has_network_of(&config(&resolver("hostDNS: {enabled: true}"))));
        let new = config(&resolver(&format!("hostDNS: {{enabled: true}}, {servers}")));
        let between = config(main).with_network_of(&new).unwrap();
        assert!(
            between.means_the_same_as(&config(&format!("{main}{}", resolver(servers)))),
            "{}",
            between.text
        );
    }

    #[test]
    fn holds_a_program_back_with_its_flags_in_either_layout() {
        let main = |settings| config(&format!("machine: {{kubelet: {{{settings}}}}}"));
        let own =
            |image| config(&format!("---\napiVersion: v1alpha1\nkind: KubeletConfig\nimage: {image}\n"));
        let old = "image: k:v1, extraArgs: {gone: a}";
        for (running, wanted, expected) in [
            (main(old), main("image: k:v2"), main(old)),
            (main(old), main("image: k:v1"), main("image: k:v1")),
            (main(old), own("k:v2"), own("k:v1")),
            (own("k:v1"), own("k:v2"), own("k:v1")),
            (own("k:v1"), main("image: k:v2"), main("image: k:v1")),
        ] {
            let held = wanted.holding_back(&[Component::Kubelet], &running).unwrap();
            assert!(held.means_the_same_as(&expected), "{}", held.text);
        }
    }
}
