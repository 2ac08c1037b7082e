//! Whether nodes are healthy, as far as Talos can tell. None of it needs a CNI.

use futures_util::future::join_all;

use super::etcd::{self, View};
use super::{Cluster, Node, Programs, join_errors};
use crate::error::{Error, Result};
use crate::talos::api::{Cause, Code, Failure, Reply, Service};

/// Only a CNI makes a node Ready.
const NEEDS_CNI: &str = "nodeReady";

pub enum Health {
    /// Holds the nodes' names in Kubernetes.
    Good(Vec<String>),
    Wanting(Error),
}

/// One look at `nodes` and at their etcd. Fails only where waiting cannot help.
pub async fn look(cluster: &Cluster, nodes: &[Node]) -> Result<Health> {
    let reports = join_all(nodes.iter().map(|node| examine(cluster, node))).await;
    let (mut names, mut views, mut problems) = (Vec::new(), Vec::new(), Vec::new());
    for (node, report) in nodes.iter().zip(reports) {
        match report {
            Ok((name, view)) => {
                names.push(name);
                views.extend(view.map(|view| (node, view)));
            }
            Err(failure) if failure.cause == Cause::Refused(Code::PermissionDenied) => {
                return Err(node.blame(failure));
            }
            Err(failure) => problems.push(Error::from(failure).context(node)),
        }
    }
    if problems.is_empty() {
        problems = etcd::problems(cluster, &views).await;
    }
    Ok(join_errors(problems).map_or(Health::Good(names), Health::Wanting))
}

/// One node alone, whatever the state of the others.
pub async fn require_working(cluster: &Cluster, node: &Node) -> Reply<()> {
    examine(cluster, node).await.map(drop)
}

async fn examine(cluster: &Cluster, node: &Node) -> Reply<(String, Option<View>)> {
    let client = cluster.connect(&node.address).await?;
    let (machine, services) = tokio::try_join!(client.status(), client.services())?;
    let unmet = machine.status.unmet_conditions.unwrap_or_default();
    let unmet: Vec<_> = unmet.into_iter().filter(|condition| condition.name != NEEDS_CNI).collect();
    if machine.stage != "running" || !unmet.is_empty() {
        let mut reasons: Vec<_> =
            services.iter().filter(|service| service.is_ailing()).map(Service::summary).collect();
        let explained = !reasons.is_empty();
        let conditions = unmet.iter().filter(|condition| !(explained && condition.name == "services"));
        reasons.extend(conditions.map(|condition| format!("{} ({})", condition.name, condition.reason)));
        reasons.insert(0, format!("its stage is {}", machine.stage));
        return Err(Failure::new(Cause::NotReady, reasons.join(", ")));
    }
    let (name, control_plane) = tokio::try_join!(client.node_name(), client.is_control_plane())?;
    if !control_plane {
        return Ok((name, None));
    }
    let view = etcd::view(&client).await?;
    // Talos's own condition holds while it has no statuses, and while those that it has are outdated.
    match Programs::static_pods(&client).await?.faults().into_values().next() {
        Some(fault) => Err(Failure::new(Cause::NotReady, fault)),
        None => Ok((name, Some(view))),
    }
}
