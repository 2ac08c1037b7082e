//! `rplay.talos.reset`: wipes nodes, and returns them to maintenance mode.

use futures_util::future::join_all;

use super::health::{self, Depth};
use super::nodes::{Selection, per_node};
use super::rollout::unless_silent;
use crate::error::{Error, Result};
use crate::modules::arguments::seconds;
use crate::modules::{Call, Context, Decision, Module, Outcome, Resource, arguments};
use crate::talos::api::{self, Address, Client, NodeState};
use crate::talos::cluster::{Cluster, MachineConfig, Node, all_or_errors};
use crate::value::Map;

pub const MODULE: Module = Module::resource::<Reset>(
    "rplay.talos.reset",
    "Wipe the config and data of Talos nodes, and return them to maintenance mode",
);

arguments! {
    struct Reset {
        selection: Selection,
        /// The cluster's name, to show that this is the cluster you mean.
        confirm: String,
        /// Drain each node and take it out of etcd first, one at a time. The default is to, unless no
        /// control plane would remain.
        graceful: Option<bool>,
        /// Where nodes answer in maintenance mode, by node name, if not at their present address.
        maintenance_addresses: Map = default(""),
        /// Wait until each node is in maintenance mode. Otherwise wait only until it has gone down.
        wait: bool = default("yes"),
        /// Seconds to wait for each node.
        timeout: u32 = default("600"),
    }
}

struct Machine {
    node: Node,
    maintenance_address: Address,
    /// None for a node that is in maintenance mode already.
    member: Option<Member>,
}

struct Member {
    cluster_name: Option<String>,
    control_plane: bool,
    etcd_members: Option<usize>,
    boot: Vec<u8>,
}

struct Plan {
    cluster: Cluster,
    machines: Vec<Machine>,
    graceful: bool,
    /// Whether rplay still takes any of the machines for configured.
    has_records: bool,
}

impl Resource for Reset {
    type Observed = Plan;
    type Plan = Plan;

    async fn observe(&self, context: &Context) -> Result<Plan> {
        let (cluster, nodes) = self.selection.open(context)?;
        let addresses = per_node(
            "maintenance_addresses",
            &self.maintenance_addresses,
            (&cluster, &nodes),
            Address::parse,
        )?;
        let (mut graceful, mut has_records) = (false, false);
        for node in &cluster.nodes {
            if nodes.iter().any(|selected| selected.address == node.address) {
                has_records |= cluster.known.get(node)?.configured;
            } else if node.control_plane != Some(false) {
                let role = async { cluster.connect(&node.address).await?.is_control_plane().await };
                graceful = graceful || role.await.unwrap_or(true);
            }
        }
        let graceful = self.graceful.unwrap_or(graceful);
        let looks = nodes.iter().zip(addresses).map(|(node, address)| {
            examine(&cluster, node, address.unwrap_or(node.address.clone()), graceful, context)
        });
        let machines = all_or_errors(join_all(looks).await)?;
        Ok(Plan { cluster, machines, graceful, has_records })
    }

    fn decide(&self, mut plan: Plan) -> Result<Decision<Plan>> {
        plan.machines.sort_by_key(|machine| machine.member.as_ref().map(|member| member.control_plane));
        let (mut names, mut leaving) = (Vec::new(), 0);
        for Machine { node, member, .. } in &plan.machines {
            let own_name = member.as_ref().and_then(|member| member.cluster_name.as_ref());
            let cluster_name = own_name.unwrap_or(&plan.cluster.name);
            if self.confirm != *cluster_name {
                return Err(Error::failed(format!(
                    "nothing was reset: {node} is in the cluster '{cluster_name}', and the confirmation is '{}'",
                    self.confirm
                )));
            }
            let Some(member) = member else { continue };
            leaving += usize::from(member.control_plane);
            if plan.graceful
                && member.control_plane
                && member.etcd_members.is_none_or(|count| count <= leaving)
            {
                return Err(node
                    .blame(Error::failed("it cannot leave etcd: no other working member would remain"))
                    .with_hint("set graceful to false"));
            }
            names.push(node.name());
        }
        let has_work = !names.is_empty() || plan.has_records;
        let outcome = Outcome::ok().with("reset", names).with("graceful", plan.graceful);
        Ok(if has_work { Decision::change(plan, outcome) } else { Decision::keep(outcome) })
    }

    async fn apply(
        &self,
        Plan { cluster, machines, graceful, .. }: Plan,
        _: &Call,
        _: &mut Outcome,
    ) -> Result<()> {
        if graceful {
            for machine in &machines {
                self.reset(&cluster, machine, true).await?;
            }
            return Ok(());
        }
        all_or_errors(join_all(machines.iter().map(|machine| self.reset(&cluster, machine, false))).await)
            .map(drop)
    }
}

impl Reset {
    async fn reset(&self, cluster: &Cluster, machine: &Machine, graceful: bool) -> Result<()> {
        let Machine { node, maintenance_address, member } = machine;
        let Some(member) = member else { return cluster.known.forget(node).await };
        if graceful && member.control_plane {
            // With another member down, the ones that remain could lose their quorum.
            health::wait(cluster, std::slice::from_ref(node), Depth::Talos, seconds(self.timeout))
                .await
                .map_err(|error| error.context(format_args!("did not take {node} out of etcd")))?;
        }
        (cluster.progress)(format!("resetting {node}"));
        unless_silent(cluster.reach(node).await?.reset(graceful).await).map_err(|error| node.blame(error))?;

        // The reply comes first, and says nothing of whether the wipe worked.
        let mut wait = cluster.wait(format!("{node} to be reset"), seconds(self.timeout));
        loop {
            let obstacle = match cluster.connect(&node.address).await {
                Ok(client) if client.boot_id().await.is_ok_and(|boot| boot != member.boot) => {
                    return Err(node.blame(Error::failed("it rebooted with its config, so the reset failed"))
                        .with_hint("its console says why; if it cannot leave the cluster, set graceful to false"));
                }
                Ok(_) => Error::failed("it has not gone down"),
                Err(_) if !self.wait || is_in_maintenance(cluster, maintenance_address).await => {
                    return cluster.known.forget(node).await;
                }
                Err(_) => Error::failed(format!("it went down, and is not in maintenance mode at {maintenance_address}"))
                    .with_hint("if it gets another address without its config, give maintenance_addresses, or set wait to false"),
            };
            wait.again(obstacle).await?;
        }
    }
}

async fn is_in_maintenance(cluster: &Cluster, address: &Address) -> bool {
    matches!(api::probe(address, cluster.identity.as_ref()).await, Ok(NodeState::Maintenance(_)))
}

async fn examine(
    cluster: &Cluster,
    node: &Node,
    maintenance_address: Address,
    graceful: bool,
    context: &Context,
) -> Result<Machine> {
    let mut wait = cluster.wait(format!("Talos node {node}"), cluster.connect_timeout);
    let member = loop {
        match cluster.connect_settled(node).await {
            Ok(client) => {
                break Some(member(&client, graceful, context).await.map_err(|error| node.blame(error))?);
            }
            Err(_) if is_in_maintenance(cluster, &maintenance_address).await => break None,
            Err(failure) if failure.is_passing() => wait.again(failure).await?,
            Err(failure) => return Err(node.blame(failure)),
        }
    };
    Ok(Machine { node: node.clone(), maintenance_address, member })
}

async fn member(client: &Client, graceful: bool, context: &Context) -> Result<Member> {
    let (config, boot) = tokio::try_join!(client.running_config(), client.boot_id())?;
    let config = MachineConfig::parse(config, "the node's config", context.masker())?;
    let (control_plane, mut etcd_members) = (config.is_control_plane(), None);
    if control_plane && graceful {
        etcd_members = client.etcd_members().await.ok().map(|members| members.len());
    }
    Ok(Member { cluster_name: config.cluster_name().map(str::to_owned), control_plane, etcd_members, boot })
}
