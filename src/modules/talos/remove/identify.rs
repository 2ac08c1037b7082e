//! Which machine, etcd member and Node a name stands for. Names and addresses both get reused.

use std::net::IpAddr;

use futures_util::future::join_all;

use crate::error::{Error, Result, did_you_mean};
use crate::kube::{self, Json};
use crate::talos::api::{Address, Cause, Client, EtcdMember, Reply};
use crate::talos::cluster::{Cluster, Node, Repairs, etcd};

/// A node, as one source knows it.
#[derive(Clone)]
pub struct Trace {
    pub name: String,
    pub addresses: Vec<String>,
}

impl Trace {
    pub fn of_member(member: &EtcdMember) -> Self {
        let addresses =
            etcd::peer_addresses(member).iter().map(|address| address.host().to_owned()).collect();
        Self { name: member.hostname.clone(), addresses }
    }

    pub fn of_object(object: &Json) -> Self {
        let addresses =
            kube::items(object, "/status/addresses").iter().filter(|it| it["type"] == "InternalIP");
        let addresses = addresses.map(|entry| kube::text(entry, "/address").to_owned()).collect();
        Self { name: kube::name(object).to_owned(), addresses }
    }

    fn of_node(node: &Node) -> Self {
        Self { name: node.name(), addresses: vec![node.address.host().to_owned()] }
    }
}

/// Kubernetes has a node's name in lower case, and usually without its domain.
fn is_same_name(one: &str, other: &str) -> bool {
    let (one, other) = (one.to_lowercase(), other.to_lowercase());
    let extends = |long: &str, short: &str| {
        long.parse::<IpAddr>().is_err() && long.split_once('.').is_some_and(|(first, _)| first == short)
    };
    one == other || extends(&one, &other) || extends(&other, &one)
}

/// A node that is to go.
pub struct Leaver {
    pub trace: Trace,
    /// Its name in the cluster, which may not be the talconfig's.
    own_name: Option<String>,
    pub listed: Option<Node>,
    /// The nodes that stay, under each of their names.
    others: Vec<Trace>,
}

/// The listed nodes, each with the name that it gives itself.
pub struct Roll(Vec<(Node, Option<String>)>);

impl Roll {
    pub async fn call(cluster: &Cluster) -> Self {
        let ask = async |node: &Node| cluster.connect(&node.address).await.ok()?.node_name().await.ok();
        let names = join_all(cluster.nodes.iter().map(ask)).await;
        Self(cluster.nodes.iter().cloned().zip(names).collect())
    }

    fn find(&self, name: &str) -> Option<&(Node, Option<String>)> {
        let by_own_name = || {
            self.0
                .iter()
                .find(|(node, own)| own.iter().chain(&node.hostname).any(|known| is_same_name(known, name)))
        };
        self.0.iter().find(|(node, _)| node.is_called(name)).or_else(by_own_name)
    }

    pub fn staying(&self, names: &[String]) -> Vec<Node> {
        let leaves = |node: &Node| {
            names.iter().filter_map(|name| self.find(name)).any(|(found, _)| found.address == node.address)
        };
        self.0.iter().map(|(node, _)| node.clone()).filter(|node| !leaves(node)).collect()
    }

    /// `traces` are what the cluster knows, and `cluster` has only the nodes that stay.
    pub fn identify(&self, cluster: &Cluster, name: &str, traces: &[Trace]) -> Result<Leaver> {
        let stays = |(node, _): &&(Node, _)| cluster.nodes.iter().any(|other| other.address == node.address);
        let mut others = Vec::new();
        for (node, own_name) in self.0.iter().filter(stays) {
            others.push(Trace::of_node(node));
            others.extend(own_name.clone().map(|name| Trace { name, addresses: Vec::new() }));
        }
        if let Some((node, own_name)) = self.find(name) {
            if let Some(own) = own_name.as_ref().filter(|own| is_among(own, &others)) {
                return Err(node
                    .blame(Error::failed(format!("the machine at that address is {own}")))
                    .with_hint("check the addresses in the talconfig"));
            }
            let (trace, listed) = (Trace::of_node(node), Some(node.clone()));
            return Ok(Leaver { trace, own_name: own_name.clone(), listed, others });
        }
        let is_named = |trace: &&Trace| {
            !trace.name.is_empty()
                && !is_among(&trace.name, &others)
                && (is_same_name(&trace.name, name) || trace.addresses.iter().any(|address| address == name))
        };
        let Some(found) = traces.iter().find(is_named) else {
            let known = others.iter().chain(traces).map(|trace| &trace.name);
            return Err(Error::failed(format!(
                "neither the talconfig nor the cluster knows a node '{name}'"
            ))
            .with_hint(did_you_mean(name, known)));
        };
        let mut trace = Trace { name: found.name.clone(), addresses: Vec::new() };
        for address in
            traces.iter().filter(|it| is_same_name(&it.name, &found.name)).flat_map(|it| &it.addresses)
        {
            if !others.iter().chain([&trace]).any(|holder| holder.addresses.contains(address)) {
                trace.addresses.push(address.clone());
            }
        }
        Ok(Leaver { trace, own_name: None, listed: None, others })
    }
}

fn is_among(name: &str, traces: &[Trace]) -> bool {
    traces.iter().any(|trace| is_same_name(&trace.name, name))
}

/// What discovery and rplay's own records know.
pub async fn remembered(cluster: &Cluster) -> Result<Vec<Trace>> {
    let discover = |client: Client| async move { client.members().await };
    let discovered = cluster.ask_any_control_plane(std::time::Duration::ZERO, discover).await;
    let discovered = discovered.into_iter().flat_map(|(_, members)| members);
    let mut traces: Vec<_> = discovered
        .map(|it| Trace { name: it.hostname, addresses: it.addresses.unwrap_or_default() })
        .collect();
    traces.extend(cluster.known.nodes()?.iter().map(Trace::of_node));
    let removed = Repairs::read(cluster)?.removed.into_iter();
    traces.extend(removed.map(|it| Trace { name: it.name, addresses: it.addresses }));
    Ok(traces)
}

impl Leaver {
    pub fn name(&self) -> &str {
        &self.trace.name
    }

    pub fn is_called(&self, name: &str) -> bool {
        [&self.trace.name].into_iter().chain(&self.own_name).any(|known| is_same_name(known, name))
    }

    /// An address counts only where no name says otherwise.
    pub fn owns(&self, trace: &Trace) -> bool {
        let shares_address = trace.addresses.iter().any(|address| self.trace.addresses.contains(address));
        !is_among(&trace.name, &self.others) && (self.is_called(&trace.name) || shares_address)
    }

    /// The node at each address that it may have.
    pub fn nodes(&self) -> Vec<Node> {
        let addresses = self.trace.addresses.iter().filter_map(|text| Address::parse(text).ok());
        let unlisted =
            addresses.map(|address| Node { hostname: Some(self.name().to_owned()), ..Node::at(address) });
        self.listed.clone().map_or_else(|| unlisted.collect(), |node| vec![node])
    }

    /// The machine, if it runs as a node of this cluster.
    pub async fn machine(&mut self, cluster: &Cluster) -> Reply<Option<(Node, Client)>> {
        for node in self.nodes() {
            let ask = async {
                let client = cluster.connect_settled(&node).await?;
                client.node_name().await.map(|name| (client, name))
            };
            let (client, name) = match ask.await {
                Err(failure) if matches!(failure.cause, Cause::Silence | Cause::UnknownIssuer) => continue,
                other => other?,
            };
            let is_known_by_address = self.listed.is_some() || self.name() == node.address.host();
            if self.is_called(&name) || (is_known_by_address && !is_among(&name, &self.others)) {
                self.own_name = Some(name);
                return Ok(Some((node, client)));
            }
            self.trace.addresses.retain(|address| address != node.address.host());
        }
        Ok(None)
    }
}
