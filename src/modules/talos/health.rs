//! `rplay.talos.health`: waits until the nodes, etcd and the Kubernetes API are healthy.

use std::time::Duration;

use super::kubernetes;
use super::nodes::Selection;
use crate::error::Result;
use crate::modules::arguments::seconds;
use crate::modules::{Action, Call, Conduct, Module, Outcome, Place, arguments};
use crate::talos::cluster::health::{self, Health};
use crate::talos::cluster::{Cluster, Node};

pub const MODULE: Module = Module::action::<WaitForHealth>(
    "rplay.talos.health",
    "Wait until Talos nodes, their etcd and the Kubernetes API are healthy",
    Place::Controller,
    Conduct::Reads,
);

arguments! {
    struct WaitForHealth {
        selection: Selection,
        /// Also wait for the Kubernetes API to answer, and for every node to register with it.
        check_kubernetes: bool = default("yes"),
        /// Also wait for the nodes to be Ready, which takes a CNI.
        nodes_ready: bool = default("no"),
        /// Seconds to wait.
        timeout: u32 = default("600"),
    }
}

#[derive(Clone, Copy)]
pub enum Depth {
    Talos,
    Registered,
    Ready,
}

impl Action for WaitForHealth {
    const RUNS_IN_CHECK_MODE: bool = true;

    async fn run(self, call: &Call) -> Result<Outcome> {
        let (cluster, nodes) = self.selection.open(call)?;
        let depth = match (self.nodes_ready, self.check_kubernetes) {
            (true, _) => Depth::Ready,
            (false, true) => Depth::Registered,
            (false, false) => Depth::Talos,
        };
        let names = if call.check_mode {
            // The tasks that would make the cluster healthy have not run.
            match look(&cluster, &nodes, depth).await? {
                Health::Good(names) if !names.is_empty() => names,
                Health::Good(_) => {
                    return Ok(Outcome::unknown("health is unknown: there is no talosconfig yet"));
                }
                Health::Wanting(problem) => {
                    return Ok(Outcome::unknown(format!("health is unknown: {problem}")));
                }
            }
        } else {
            wait(&cluster, &nodes, depth, seconds(self.timeout)).await?
        };
        Ok(Outcome::ok().with("nodes", names))
    }
}

/// Gives the nodes' names in Kubernetes.
pub async fn wait(cluster: &Cluster, nodes: &[Node], depth: Depth, timeout: Duration) -> Result<Vec<String>> {
    let mut wait = cluster.wait("a healthy cluster", timeout);
    loop {
        let waited = match look(cluster, nodes, depth).await? {
            Health::Good(names) => return Ok(names),
            Health::Wanting(problem) => wait.again(problem).await,
        };
        if let Err(error) = waited {
            return Err(match absent_from_kubernetes(cluster, nodes, depth).await {
                Some(absent) => cluster.with_logs(error, &absent, Some("kubelet")).await,
                None => cluster.with_logs(error, nodes, None).await,
            });
        }
    }
}

/// The nodes that only Kubernetes finds fault with. None if the trouble lies elsewhere.
async fn absent_from_kubernetes(cluster: &Cluster, nodes: &[Node], depth: Depth) -> Option<Vec<Node>> {
    let (Depth::Registered | Depth::Ready) = depth else { return None };
    let Health::Good(names) = health::look(cluster, nodes).await.ok()? else { return None };
    let (api, mut absent) = (kubernetes::connect(cluster).await.ok()?, Vec::new());
    for (node, name) in nodes.iter().zip(names) {
        if kubernetes::check_nodes(&api, &[name], matches!(depth, Depth::Ready)).await.is_err() {
            absent.push(node.clone());
        }
    }
    Some(absent)
}

async fn look(cluster: &Cluster, nodes: &[Node], depth: Depth) -> Result<Health> {
    let names = match (health::look(cluster, nodes).await?, depth) {
        (Health::Good(names), Depth::Registered | Depth::Ready) => names,
        (health, _) => return Ok(health),
    };
    let check = async {
        let api = kubernetes::connect(cluster).await?;
        kubernetes::check_nodes(&api, &names, matches!(depth, Depth::Ready)).await
    };
    Ok(check.await.map_or_else(Health::Wanting, |()| Health::Good(names)))
}
