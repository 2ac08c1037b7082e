//! Cordons that rplay knows for its own, so that a later run can lift them, and no others.

use std::time::Duration;

use serde_json::json;

use super::kubernetes;
use super::rollout::Care;
use crate::error::Result;
use crate::kube::{self, Json, node as kube_node};
use crate::talos::cluster::{Cluster, Node};

/// The annotation by which a run from another checkout, which lacks the record, knows the cordon.
const MARK: &str = "rplay-cordoned";

/// A node that somebody else cordoned is not marked, and so stays cordoned.
pub async fn cordon(cluster: &Cluster, api: &kube::Cluster, node: &Node, object: &Json) -> Result<()> {
    if object["spec"]["unschedulable"] != true {
        cluster.known.update(node, |record| record.cordoned = true).await?;
        let patch = json!({"metadata": {"annotations": {MARK: "true"}}, "spec": {"unschedulable": true}});
        kube_node::patch(api, kube::name(object), &patch).await?;
    }
    Ok(())
}

pub fn is_marked(object: &Json) -> bool {
    !object["metadata"]["annotations"][MARK].is_null()
}

/// The nodes that an interrupted run left cordoned.
pub fn left_cordoned(cluster: &Cluster, nodes: &[Node]) -> Result<Vec<Node>> {
    let mut cordoned = Vec::new();
    for node in nodes {
        if cluster.known.get(node)?.cordoned {
            cordoned.push(node.clone());
        }
    }
    Ok(cordoned)
}

pub async fn release(cluster: &Cluster, nodes: &[Node], care: &Care) -> Result<()> {
    for node in nodes {
        let name = cluster.reach(node).await?.node_name().await.map_err(|failure| node.blame(failure))?;
        uncordon(cluster, node, &name, care.timeout()).await?;
    }
    Ok(())
}

/// Lifts a cordon that is on record.
pub async fn uncordon(cluster: &Cluster, node: &Node, name: &str, timeout: Duration) -> Result<()> {
    if !cluster.known.get(node)?.cordoned {
        return Ok(());
    }
    let patch = json!({"metadata": {"annotations": {MARK: null}}, "spec": {"unschedulable": false}});
    let mut wait = cluster.wait(format!("Kubernetes to uncordon {name}"), timeout);
    while let Err(error) =
        async { kube_node::patch(&*kubernetes::connect(cluster).await?, name, &patch).await }.await
    {
        wait.again(error).await?;
    }
    cluster.known.update(node, |record| record.cordoned = false).await
}
