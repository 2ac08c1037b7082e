//! `rplay.talos.facts`: reports what is at each node's address.

use futures_util::future::join_all;

use super::nodes::Selection;
use crate::error::{Context, Error, Result};
use crate::modules::{Action, Call, Conduct, Module, Outcome, Place, arguments};
use crate::talos::api::{self, Cause, Client, Code, NodeState};
use crate::talos::cluster::{Cluster, Node, etcd};
use crate::value::{Map, Value, map};

pub const MODULE: Module = Module::action::<Facts>(
    "rplay.talos.facts",
    "Report the state, version, disks and services of Talos nodes",
    Place::Controller,
    Conduct::Reads,
);

arguments! { struct Facts { selection: Selection } }

impl Action for Facts {
    const RUNS_IN_CHECK_MODE: bool = true;

    async fn run(self, call: &Call) -> Result<Outcome> {
        let (cluster, nodes) = self.selection.open_if_new(call)?;
        let reports = join_all(nodes.iter().map(|node| describe(&cluster, node))).await;
        let mut by_name = Map::new();
        for (node, report) in nodes.iter().zip(reports) {
            let mut facts = map! { "address" => node.address.to_string() };
            facts.extend(report.map_err(|error| node.blame(error))?);
            by_name.insert(node.name(), facts);
        }
        Ok(Outcome::ok().with("ansible_facts", map! { "talos_nodes" => by_name }))
    }
}

async fn describe(cluster: &Cluster, node: &Node) -> Result<Map> {
    match cluster.probe(&node.address).await {
        Ok(NodeState::Ours(client)) => configured(&client).await,
        Ok(NodeState::Maintenance(api::Maintenance { fingerprint, client })) => {
            // Up to Talos 1.12, maintenance mode has no version call.
            let version = match client.version().await {
                Err(failure) if failure.cause == Cause::Refused(Code::Unimplemented) => None,
                other => Some(other?),
            };
            let was_configured = cluster.known.get(node)?.configured
                || etcd::members(cluster).await.iter().any(|member| etcd::is_node(member, node));
            Ok(map! {
                "state" => "maintenance",
                "was_configured" => was_configured,
                "version" => version,
                "fingerprint" => fingerprint.to_string(),
                "disks" => disks(&client).await?,
            })
        }
        Ok(NodeState::Foreign) => Ok(map! { "state" => "foreign" }),
        Err(failure) if failure.is_passing() => {
            Ok(map! { "state" => "unreachable", "msg" => failure.to_string() })
        }
        Err(failure) => Err(Error::from(failure)),
    }
}

async fn configured(client: &Client) -> Result<Map> {
    let (version, machine, control_plane, name, services, extensions) = tokio::try_join!(
        client.version(),
        client.status(),
        client.is_control_plane(),
        client.node_name(),
        client.services(),
        client.extensions(),
    )?;
    let services = services
        .iter()
        .map(|service| (&service.id, map! { "state" => &service.state, "healthy" => service.is_healthy() }));
    let services: Map = services.collect();
    Ok(map! {
        "state" => "configured",
        "version" => version,
        "role" => if control_plane { "controlplane" } else { "worker" },
        "node_name" => name,
        "stage" => machine.stage,
        "ready" => machine.status.ready,
        "services" => services,
        "schematic" => extensions.schematic,
        "extensions" => extensions.names,
        "disks" => disks(client).await?,
    })
}

async fn disks(client: &Client) -> Result<Value> {
    Ok(serde_json::to_value(client.disks().await?).context("cannot list the disks")?.into())
}
