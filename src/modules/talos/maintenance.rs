//! `rplay.talos.maintenance`: readies nodes that something else will switch off, and sees them back.

use super::cordon::{self, cordon};
use super::kubernetes;
use super::nodes::Selection;
use super::rollout::{Care, Rollout};
use crate::error::{Context as _, Error, Result};
use crate::kube::{self, Json, Query};
use crate::modules::arguments::Nested;
use crate::modules::{Action, Call, Conduct, Module, Outcome, Place, arguments, choices};
use crate::talos::api::Client;
use crate::talos::cluster::{Cluster, Node, etcd};

pub const MODULE: Module = Module::action::<Maintenance>(
    "rplay.talos.maintenance",
    "Drain Talos nodes that are to be switched off together, or see them back into service",
    Place::Controller,
    Conduct::Converges,
);

choices! { enum State { Drained = "drained", InService = "in_service" } }

arguments! {
    struct Maintenance {
        selection: Selection,
        /// `drained` requires a healthy cluster that can spare the nodes, and drains them. `in_service` waits
        /// for them to boot, lifts rplay's cordons, and waits for a healthy cluster.
        state: State,
        /// Go on although etcd has no quorum without these nodes. A lone control plane needs no such leave.
        allow_outage: bool = default("no"),
        /// Objects that count as part of the cluster's health, such as replicated volumes.
        settled: Vec<Nested<Settled>> = default(""),
        care: Care,
    }
}

arguments! {
    struct Settled {
        /// A kind that the cluster lacks is passed over.
        api_version: String,
        /// Every object of this kind counts, in every namespace.
        kind: String,
        /// A JSON pointer, such as `/status/robustness`.
        field: String,
        /// The values that it must not have.
        is_not: Vec<String>,
    }
}

impl Action for Maintenance {
    const RUNS_IN_CHECK_MODE: bool = true;

    async fn run(self, call: &Call) -> Result<Outcome> {
        let (cluster, nodes) = self.selection.open_existing(call)?;
        let rollout = Rollout::begin(&cluster, &self.care).await?;
        let changed = match self.state {
            _ if !rollout.is_live() => false,
            State::Drained => self.vacate(&cluster, &rollout, &nodes, call.check_mode).await?,
            State::InService => self.reinstate(&cluster, &nodes, call.check_mode).await?,
        };
        // A resumed run replays this result, perhaps much later.
        Ok(Outcome::changed_if(changed).with("checked_at", jiff::Timestamp::now().as_second()))
    }
}

impl Maintenance {
    async fn vacate(
        &self,
        cluster: &Cluster,
        rollout: &Rollout<'_>,
        nodes: &[Node],
        dry: bool,
    ) -> Result<bool> {
        let names = nodes.iter().map(Node::name).collect::<Vec<_>>().join(", ");
        let refusal = || format!("did not take {names} down");
        self.require_health(cluster).await.with_context(refusal)?;
        self.require_quorum_without(cluster, nodes).await.with_context(refusal)?;
        let stays = |member: &Node| nodes.iter().all(|node| node.address != member.address);
        // With no node left, pods have nowhere to go, and their disruption budgets would never let them.
        if dry || !self.care.drains() || !rollout.members().iter().any(stays) {
            return Ok(false);
        }
        let api = kubernetes::connect(cluster).await?;
        let mut leaving = registered(cluster, &api).await?;
        leaving.retain(|(node, _)| !stays(node));
        // All are cordoned first, or the pods of one would move to the next.
        for (node, object) in &leaving {
            cordon(cluster, &api, node, object).await?;
        }
        for (node, object) in &leaving {
            rollout.drain(node, kube::name(object)).await.map_err(|error| node.blame(error))?;
        }
        // Another node may have failed meanwhile. The drain itself unsettles volumes, so they no longer count.
        rollout.require_health().await.with_context(refusal)?;
        Ok(!leaving.is_empty())
    }

    async fn require_quorum_without(&self, cluster: &Cluster, nodes: &[Node]) -> Result<()> {
        let ask = |client: Client| async move { client.etcd_members().await };
        let (_, members) = cluster.ask_any_control_plane(self.care.timeout(), ask).await?;
        let leaves = |member: &&_| nodes.iter().any(|node| etcd::is_node(member, node));
        let (all, left) = (members.len(), members.len() - members.iter().filter(leaves).count());
        if all == 1 || left * 2 > all || self.allow_outage {
            return Ok(());
        }
        Err(Error::failed(format!("that would leave {left} of etcd's {all} members, which is no quorum"))
            .with_hint("spread three control planes over three hosts; docs/proxmox-upgrade.md says how to accept an outage instead"))
    }

    async fn reinstate(&self, cluster: &Cluster, nodes: &[Node], dry: bool) -> Result<bool> {
        let mut changed = false;
        if self.care.drains() {
            let mut wait = cluster.wait("the Kubernetes API", self.care.timeout());
            let objects = loop {
                match async { registered(cluster, &*kubernetes::connect(cluster).await?).await }.await {
                    Ok(objects) => break objects,
                    Err(obstacle) => wait.again(obstacle).await?,
                }
            };
            for (node, object) in objects {
                if cordon::is_marked(&object) && nodes.iter().any(|chosen| chosen.address == node.address) {
                    changed = true;
                    if !dry {
                        cluster.await_boot(node, None, self.care.timeout()).await?;
                        cluster.known.update(node, |record| record.cordoned = true).await?;
                        cordon::uncordon(cluster, node, kube::name(&object), self.care.timeout()).await?;
                    }
                }
            }
        }
        // This comes last, since replicas are not rebuilt on a cordoned node.
        self.require_health(cluster).await?;
        Ok(changed)
    }

    async fn require_health(&self, cluster: &Cluster) -> Result<()> {
        if !self.care.checks_health() {
            return Ok(());
        }
        let mut wait = cluster.wait("the nodes and their workloads", self.care.timeout());
        loop {
            // A fresh clone knows a node for a member only once it answers, so this is asked anew each time.
            Rollout::begin(cluster, &self.care).await?.require_health().await?;
            match self.look_at_workloads(cluster).await {
                Ok(()) => return Ok(()),
                Err(obstacle) => wait.again(obstacle).await?,
            }
        }
    }

    async fn look_at_workloads(&self, cluster: &Cluster) -> Result<()> {
        if !self.care.checks_kubernetes() {
            return Ok(());
        }
        let api = kubernetes::connect(cluster).await?;
        let nodes = registered(cluster, &api).await?;
        // Without a CNI, no node is ever Ready.
        if nodes.iter().any(|(_, object)| kubernetes::is_ready(object)) {
            for (node, object) in &nodes {
                kubernetes::check_ready_object(cluster, node, object)
                    .await
                    .map_err(|error| node.blame(error))?;
            }
        }
        for Nested(rule) in &self.settled {
            let Some(resource) = api.find_resource(&rule.api_version, &rule.kind).await? else { continue };
            for object in api.list(&resource, &Query::default()).await? {
                let value = kube::text(&object, &rule.field);
                if rule.is_not.iter().any(|unwanted| unwanted == value) {
                    return Err(Error::failed(format!("{} {} is {value}", rule.kind, kube::name(&object))));
                }
            }
        }
        Ok(())
    }
}

/// The nodes that Kubernetes knows, by their name or their address, each with its object.
pub async fn registered<'a>(cluster: &'a Cluster, api: &kube::Cluster) -> Result<Vec<(&'a Node, Json)>> {
    let owner = |object: Json| {
        let addresses = kube::items(&object, "/status/addresses");
        let by_address = |node: &&Node| addresses.iter().any(|entry| entry["address"] == node.address.host());
        let by_name = cluster.nodes.iter().find(|node| node.is_called(kube::name(&object)));
        Some((by_name.or_else(|| cluster.nodes.iter().find(by_address))?, object))
    };
    Ok(kubernetes::nodes(api).await?.into_iter().filter_map(owner).collect())
}
