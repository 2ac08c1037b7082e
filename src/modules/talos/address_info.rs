//! `rplay.talos.address_info`: tells whether addresses that Kubernetes hands out get along with the nodes.

use std::net::IpAddr;
use std::ops::RangeInclusive;

use futures_util::future::join_all;

use super::config::{Files, Site};
use crate::error::{Error, Result};
use crate::files;
use crate::modules::{Action, Call, Conduct, Module, Outcome, Place, arguments};
use crate::secrets::Masker;
use crate::secrets::masker;
use crate::talos::api::{Address, Client, Identity};
use crate::talos::cluster::{MachineConfig, floating};
use crate::talos::config::{self, Network, Node, Role, TALOSCONFIG, Talosconfig, prefix};

pub const MODULE: Module = Module::action::<AddressInfo>(
    "rplay.talos.address_info",
    "Find clashes between a Talos cluster's nodes and the addresses of its load balancers",
    Place::Controller,
    Conduct::Reads,
);

arguments! {
    struct AddressInfo {
        files: Files,
        /// With false, read the machine configs in output_dir, and do not render them.
        generate: bool = default("true"),
        /// The addresses for Services, as ranges (FIRST-LAST) or CIDR blocks.
        pools: Vec<String> = default(""),
        /// Addresses for the Kubernetes API that a program such as kube-vip puts on a control plane's link.
        floating: Vec<String> = default(""),
        /// Also look at the configs that the control planes run now, as far as they answer.
        running: bool = default("false"),
    }
}

impl Action for AddressInfo {
    const RUNS_IN_CHECK_MODE: bool = true;

    async fn run(self, call: &Call) -> Result<Outcome> {
        let floating = self
            .floating
            .iter()
            .map(|text| text.trim().parse().map_err(|_| unreadable(text, "an IP address")));
        let floating = floating.collect::<Result<Vec<IpAddr>>>()?;
        let pools = self.pools.iter().map(|text| Ok((text, range(text)?))).collect::<Result<Vec<_>>>()?;
        let mut taken: Vec<_> =
            floating.iter().map(|address| (*address, "a shared address of the API".to_owned())).collect();
        let mut problems = Vec::new();
        if let Some(site) = self.site(call)? {
            for (node, config) in site.cluster.nodes.iter().zip(self.configs(&site)?) {
                let own = claims(node, config.as_ref());
                let clashes = own.iter().filter(|(address, _)| floating.contains(address));
                problems.extend(clashes.map(|(address, owner)| format!("{address} is {owner} already.")));
                taken.extend(own);
                if let Some(config) = config.filter(|_| node.role == Role::ControlPlane) {
                    problems.extend(
                        floating.iter().flat_map(|address| floating_problems(node, &config, *address)),
                    );
                }
            }
            if self.running && problems.is_empty() && !floating.is_empty() {
                problems = running_problems(&site, &floating).await;
            }
        }
        for (text, range) in pools {
            let held = taken.iter().find(|(address, _)| range.contains(address));
            problems.extend(held.map(|(address, owner)| {
                format!("The pool {text} holds {address}, which is {owner}. A Service would take it. Choose free addresses.")
            }));
        }
        let problems: indexmap::IndexSet<_> = problems.into_iter().collect();
        Ok(Outcome::ok().with("problems", Vec::from_iter(problems)))
    }
}

impl AddressInfo {
    /// None for a site whose cluster is not from its talconfig.
    fn site(&self, call: &Call) -> Result<Option<Site>> {
        if !self.files.talconfig(call).exists() || (self.pools.is_empty() && self.floating.is_empty()) {
            return Ok(None);
        }
        Ok(Some(self.files.load_any(call)?).filter(|site| site.cluster.refuse_example_addresses().is_ok()))
    }

    /// For each node. One that another tool has yet to render has none.
    fn configs(&self, Site { cluster, output_dir, .. }: &Site) -> Result<Vec<Option<MachineConfig>>> {
        let texts = if self.generate && cluster.check_contract().is_ok() {
            config::validate_cluster(cluster)?.into_iter().map(Some).collect()
        } else {
            let paths = cluster.nodes.iter().map(|node| output_dir.join(&node.file_name));
            paths
                .map(|path| path.exists().then(|| files::read_text(&path)).transpose())
                .collect::<Result<Vec<_>>>()?
        };
        // A masker of its own, so that the stand-ins for secrets do not garble the run's output.
        let own = Masker::default();
        let masker = if self.generate { &own } else { masker() };
        let parse = |(node, text): (&Node, Option<String>)| {
            text.map(|text| MachineConfig::parse(text, &node.file_name, masker)).transpose()
        };
        cluster.nodes.iter().zip(texts).map(parse).collect()
    }
}

fn unreadable(text: &str, what: &str) -> Error {
    Error::failed(format!("'{text}' is not {what}"))
}

fn range(text: &str) -> Result<RangeInclusive<IpAddr>> {
    let range = match text.split_once('-') {
        Some((first, last)) => first.trim().parse().ok().zip(last.trim().parse().ok()),
        None => prefix(text.trim()).map(|block| (block.network(), block.broadcast())),
    };
    let range = range.filter(|(first, last)| first <= last && first.is_ipv4() == last.is_ipv4());
    range
        .map(|(first, last)| first..=last)
        .ok_or_else(|| unreadable(text, "a range (FIRST-LAST) or a CIDR block"))
}

/// The addresses that are in use by the node's account, each with its owner.
fn claims(node: &Node, config: Option<&MachineConfig>) -> Vec<(IpAddr, String)> {
    let network = config.map(|config| Network::of(config.documents())).unwrap_or_default();
    let own = format!("the address of node {}", node.hostname);
    let mut claims: Vec<_> =
        node.addresses.iter().filter_map(|text| Some((text.parse().ok()?, own.clone()))).collect();
    for (addresses, owner) in [
        (&network.statics, own.as_str()),
        (&network.vips, "Talos's vip"),
        (&network.gateways, "the nodes' gateway"),
    ] {
        claims.extend(addresses.iter().map(|address| (address.prefix.addr(), owner.to_owned())));
    }
    claims
}

fn floating_problems(node: &Node, config: &MachineConfig, address: IpAddr) -> Vec<String> {
    let mut adopters =
        node.machines().iter().map(|own| floating::adopters(config, own.parse().ok(), address));
    let adopted = adopters.find(|adopters| !adopters.is_empty()).map(|adopters| {
        format!(
            "On a control plane that holds {address}, {} would take it for the node's own address, and lose it when it \
             moves. In a talconfig patch for the control planes, set machine.kubelet.nodeIP.validSubnets \
             (from Talos 1.14, KubeNodeConfig's nodeIP.validSubnets) and \
             cluster.etcd.advertisedSubnets to [THE NODES' SUBNET, \"!{}\"].",
            adopters.join(" and "),
            ipnet::IpNet::from(address),
        )
    });
    let uncertified = (!floating::is_certified(config, address))
        .then(|| format!("The API server's certificate would lack {address}. Add it to additionalApiServerCertSans in the talconfig."));
    adopted.into_iter().chain(uncertified).collect()
}

async fn running_problems(site: &Site, floating: &[IpAddr]) -> Vec<String> {
    let identity = || {
        let file = Talosconfig::load(&site.output_dir.join(TALOSCONFIG)).ok()?;
        let credentials = file.context(None).ok()?.credentials().ok()?;
        Identity::new(credentials.ca, credentials.certificate, credentials.key).ok()
    };
    let Some(identity) = &identity() else { return Vec::new() };
    let control_planes = site.cluster.nodes.iter().filter(|node| node.role == Role::ControlPlane);
    let looks = control_planes.flat_map(Node::machines).map(|own| async move {
        let client = Client::connect(&Address::parse(own).ok()?, identity).await.ok()?;
        let config = MachineConfig::running_on(&client, masker()).await.ok()?;
        let address = floating.iter().find(|address| !floating::adopters(&config, own.parse().ok(), **address).is_empty())?;
        Some(format!("The node at {own} still runs a config under which it would adopt {address}. Apply its new config first."))
    });
    join_all(looks.collect::<Vec<_>>()).await.into_iter().flatten().collect()
}
