//! `rplay.talos.status`: one quick look at every node and at etcd, in which no failure hides the rest.

use std::time::Duration;

use futures_util::future::join_all;

use super::nodes::ClusterArguments;
use crate::error::{Error, Result};
use crate::modules::{Action, Call, Conduct, Module, Outcome, Place, arguments};
use crate::talos::Version;
use crate::talos::api::{Cause, Client, EtcdMember};
use crate::talos::cluster::{Cluster, Installer, Node, etcd, health};
use crate::value::{Map, Value, map};
use crate::waiting::answer_within;

pub const MODULE: Module = Module::action::<Status>(
    "rplay.talos.status",
    "Give Talos `nodes` with their running and wanted versions, and etcd's `members`, each with any `problem`",
    Place::Controller,
    Conduct::Reads,
);

arguments! { struct Status { cluster: ClusterArguments } }

/// What a control plane's own etcd says.
struct View {
    id: u64,
    members: Vec<EtcdMember>,
    fields: Map,
}

impl Action for Status {
    const RUNS_IN_CHECK_MODE: bool = true;

    async fn run(self, call: &Call) -> Result<Outcome> {
        let cluster = self.cluster.open_existing(call)?;
        let (nodes, views) = tokio::join!(
            join_all(cluster.nodes.iter().map(|node| describe(&cluster, node))),
            join_all(cluster.possible_control_planes().map(|node| view(&cluster, node))),
        );
        let views: Vec<_> = cluster.possible_control_planes().zip(views).collect();
        Ok(Outcome::ok().with("nodes", nodes).with("members", members(&views)))
    }
}

async fn connect(cluster: &Cluster, node: &Node) -> Result<Client> {
    match cluster.connect(&node.address).await {
        Err(failure) if failure.cause == Cause::UnknownIssuer => {
            Err(Error::failed(match cluster.is_in_maintenance(&node.address).await {
                true => "it is in maintenance mode",
                false => "it belongs to another cluster",
            }))
        }
        other => Ok(other?),
    }
}

async fn describe(cluster: &Cluster, node: &Node) -> Map {
    let wanted = node.installer_image.as_deref().and_then(|image| Installer::new(image, None).ok());
    let mut fields = map! {
        "name" => node.name(),
        "address" => node.address.host(),
        "wanted" => wanted.as_ref().map(|installer| installer.release.to_string()),
    };
    let look = async {
        let client = connect(cluster, node).await?;
        let (version, extensions, name) =
            tokio::try_join!(client.version(), client.extensions(), client.node_name())?;
        let release = Version::parse(&version)?;
        let is_current = wanted.is_none_or(|installer| installer.is_running(&release, &extensions));
        fields.extend(map! { "version" => version, "is_current" => is_current, "node_name" => name });
        Ok(health::require_working(cluster, node).await?)
    };
    let problem = answer_within(cluster.connect_timeout, look).await.err();
    fields.insert("problem", problem.as_ref().map(Error::message));
    fields
}

async fn view(cluster: &Cluster, node: &Node) -> Result<Option<View>> {
    let limit = cluster.connect_timeout;
    let ask = async {
        let client = connect(cluster, node).await?;
        if !client.is_control_plane().await? {
            return Ok(None);
        }
        // Without a running etcd, the calls below would hang.
        match client.services().await?.iter().find(|service| service.id == "etcd") {
            Some(etcd) if etcd.state == "Running" => {}
            other => {
                return Err(Error::failed(other.map_or("it runs no etcd".to_owned(), |it| it.summary())));
            }
        }
        Ok(Some((client.etcd_status().await?, client)))
    };
    let Some((status, client)) = answer_within(limit, ask).await? else { return Ok(None) };
    let mut faults = status.errors;
    if status.leader == 0 && faults.is_empty() {
        faults.push("it has no leader".to_owned());
    }
    let patience = if status.leader == 0 { Duration::ZERO } else { limit };
    let members = match answer_within(patience, async { Ok(client.etcd_members().await?) }).await {
        Ok(members) => members,
        Err(error) => {
            faults.extend(faults.is_empty().then(|| format!("it lists no members: {}", error.message())));
            Vec::new()
        }
    };
    let fields = map! {
        "is_leader" => status.leader == status.member_id,
        "size" => status.db_size,
        "size_in_use" => status.db_size_in_use,
        "problem" => (!faults.is_empty()).then(|| faults.join(", ")),
    };
    Ok(Some(View { id: status.member_id, members, fields }))
}

/// Every control plane, and then every member that is none of them.
fn members(views: &[(&Node, Result<Option<View>>)]) -> Value {
    let seen = || views.iter().filter_map(|(_, view)| view.as_ref().ok()?.as_ref());
    let listed = seen().map(|view| &view.members[..]).max_by_key(|members| members.len()).unwrap_or_default();
    let mut rows = Vec::new();
    for (node, view) in views {
        let mut row = match view {
            Ok(None) => continue,
            Ok(Some(View { id, fields, .. })) => {
                let mut row = fields.clone();
                match listed.iter().find(|member| member.id == *id) {
                    Some(member) if member.is_learner => {
                        row.extend(map! { "problem" => "it is still a learner" })
                    }
                    None if !listed.is_empty() => {
                        row.extend(map! { "problem" => "it is in another etcd cluster" })
                    }
                    _ => {}
                }
                row
            }
            Err(error) => map! { "problem" => error.message() },
        };
        row.insert("name", node.name());
        rows.push(row);
    }
    for member in listed {
        let is_shown = seen().any(|view| view.id == member.id)
            || views.iter().any(|(node, view)| view.is_err() && etcd::is_node(member, node));
        if !is_shown {
            rows.push(
                map! { "name" => &member.hostname, "problem" => "none of the control planes is this member" },
            );
        }
    }
    rows.into_iter().collect()
}
