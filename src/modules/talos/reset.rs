//! `rplay.talos.reset`: wipes nodes, and returns them to maintenance mode.

use futures_util::future::join_all;

use super::course::Course;
use super::health::{self, Depth};
use super::nodes::{Selection, per_node};
use super::rollout::unless_silent;
use crate::error::{Error, Result};
use crate::modules::arguments::{Nested, seconds};
use crate::modules::proxmox::{Agents, Guests};
use crate::modules::{Call, Context, Decision, Module, Outcome, Place, Resource, arguments};
use crate::secrets::masker;
use crate::talos::api::{Address, Client};
use crate::talos::cluster::{Cluster, MachineConfig, Node, Record, Wipe, all_or_errors, logs};
use crate::value::Map;

pub const MODULE: Module = Module::resource::<Reset>(
    "rplay.talos.reset",
    "Wipe the config and data of Talos nodes, and return them to maintenance mode",
    Place::Controller,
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
        maintenance_addresses: Map = default("{}"),
        /// Nodes that are Proxmox VMs of the same names. Their guest agents tell where they are in maintenance mode.
        proxmox_vms: Option<Nested<Guests>>,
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
    is_relayed: bool,
    etcd_members: Option<usize>,
    boot: Vec<u8>,
    wipe: Wipe,
}

struct Plan {
    cluster: Cluster,
    agents: Option<Agents>,
    machines: Vec<Machine>,
    graceful: bool,
    /// Whether rplay still takes any of the machines for configured.
    has_records: bool,
}

impl Resource for Reset {
    type Observed = Plan;
    type Plan = Plan;

    async fn observe(&self, context: &Context) -> Result<Plan> {
        let (cluster, nodes) = self.selection.open_existing(context)?;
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
        let agents = match &self.proxmox_vms {
            Some(guests) => Some(guests.connect(context).await?),
            None => None,
        };
        let looks = nodes.into_iter().zip(addresses).map(|(node, address)| {
            let machine =
                Machine { maintenance_address: address.unwrap_or(node.address.clone()), node, member: None };
            examine(&cluster, agents.as_ref(), machine, graceful)
        });
        let machines = all_or_errors(join_all(looks).await)?;
        Ok(Plan { cluster, agents, machines, graceful, has_records })
    }

    fn decide(&self, mut plan: Plan) -> Result<Decision<Plan>> {
        plan.machines.sort_by_key(|machine| machine.member.as_ref().map(|member| member.control_plane));
        let (mut names, mut leaving, mut wiped, mut kept) = (Vec::new(), 0, Map::new(), Map::new());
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
            wiped.insert(node.name(), member.wipe.volumes.clone());
            kept.insert(node.name(), member.wipe.kept.clone());
        }
        let has_work = !names.is_empty() || plan.has_records;
        let outcome = Outcome::ok()
            .with("reset", names)
            .with("graceful", plan.graceful)
            .with("wiped", wiped)
            .with("kept", kept);
        Ok(if has_work { Decision::change(plan, outcome) } else { Decision::keep(outcome) })
    }

    async fn apply(&self, plan: Plan, _: &Call, _: &mut Outcome) -> Result<()> {
        let Plan { cluster, machines, .. } = &plan;
        if !plan.graceful {
            // Workers that are reached through the control planes go while those are still there.
            for is_relayed in [true, false] {
                let turn = machines.iter().filter(|machine| machine.is_relayed() == is_relayed);
                all_or_errors(join_all(turn.map(|machine| self.reset(&plan, machine))).await)?;
            }
            return Ok(());
        }
        let mut course =
            Course::new("the reset", cluster, machines.iter().map(|machine| &machine.node).collect());
        for machine in machines {
            course.record(self.reset(&plan, machine).await)?;
        }
        Ok(())
    }
}

impl Reset {
    async fn reset(&self, Plan { cluster, agents, graceful, .. }: &Plan, machine: &Machine) -> Result<()> {
        let node = &machine.node;
        let Some(member) = &machine.member else { return cluster.known.forget(node).await };
        if *graceful && member.control_plane {
            // With another member down, the ones that remain could lose their quorum.
            health::wait(cluster, std::slice::from_ref(node), Depth::Talos, seconds(self.timeout))
                .await
                .map_err(|error| error.context(format_args!("did not take {node} out of etcd")))?;
        }
        (cluster.progress)(format!("resetting {node}"));
        let reply = cluster.reach(node).await?.reset(*graceful, &member.wipe.volumes).await;
        unless_silent(reply).map_err(|error| node.blame(error))?;

        // The reply comes first, and says nothing of whether the wipe worked.
        let mut wait =
            cluster.wait(format!("{node} to be reset"), seconds(self.timeout)).on(node, logs::MACHINED);
        loop {
            let obstacle = match cluster.connect(&node.address).await {
                Ok(client) => {
                    cluster.known.update(node, Record::mark_configured).await?;
                    require_same_boot(node, &client, &member.boot).await?;
                    Error::failed("it has not gone down")
                }
                Err(_) => {
                    // Whether or not this run sees it again, maintenance mode is what to expect of it now.
                    cluster.known.forget(node).await?;
                    match self.wait {
                        true => match machine.find_in_maintenance(cluster, agents.as_ref()).await {
                            Ok(()) => return Ok(()),
                            Err(obstacle) => obstacle.context("it went down"),
                        },
                        false => return Ok(()),
                    }
                }
            };
            wait.again(obstacle).await?;
        }
    }
}

/// For a node that has been told to reset, and still answers with the cluster's certificate.
pub(super) async fn require_same_boot(node: &Node, client: &Client, earlier: &[u8]) -> Result<()> {
    if client.boot_id().await.is_ok_and(|boot| boot != earlier) {
        return Err(node.blame(Error::failed("it rebooted with its config, so the reset failed")).with_hint(
            "its console says why; if it cannot leave the cluster, reset it with graceful set to false",
        ));
    }
    Ok(())
}

impl Machine {
    fn is_relayed(&self) -> bool {
        self.member.as_ref().is_some_and(|member| member.is_relayed)
    }

    async fn find_in_maintenance(&self, cluster: &Cluster, agents: Option<&Agents>) -> Result<()> {
        let mut addresses = vec![self.maintenance_address.clone()];
        let mut complaint = String::new();
        if let Some(agents) = agents {
            match agents.addresses(&self.node.name()).await {
                Ok(told) => addresses
                    .extend(told.iter().filter_map(|address| Address::parse(&address.to_string()).ok())),
                Err(error) => complaint = format!(" ({error})"),
            }
        }
        if join_all(addresses.iter().map(|address| cluster.is_in_maintenance(address))).await.contains(&true)
        {
            return Ok(());
        }
        if cluster.is_stranger_to_control_planes(&self.node.address).await {
            return Ok(());
        }
        let addresses: Vec<_> = addresses.iter().map(Address::to_string).collect();
        Err(Error::failed(format!("it is not in maintenance mode at {}{complaint}", addresses.join(" or ")))
            .with_hint("if it gets another address without its config, give maintenance_addresses, or set wait to false"))
    }
}

/// Finds out whether the machine is still a member.
async fn examine(
    cluster: &Cluster,
    agents: Option<&Agents>,
    mut machine: Machine,
    graceful: bool,
) -> Result<Machine> {
    let node = &machine.node;
    let mut wait = cluster.wait(format!("Talos node {node}"), cluster.connect_timeout);
    machine.member = loop {
        match cluster.connect_settled(node).await {
            Ok(client) => {
                break Some(member(&client, graceful).await.map_err(|error| node.blame(error))?);
            }
            Err(_) if machine.find_in_maintenance(cluster, agents).await.is_ok() => break None,
            Err(failure) if failure.is_passing() => wait.again(failure).await?,
            Err(failure) => return Err(node.blame(failure)),
        }
    };
    Ok(machine)
}

async fn member(client: &Client, graceful: bool) -> Result<Member> {
    let config = MachineConfig::running_on(client, masker()).await?;
    let (boot, wipe) = tokio::try_join!(client.boot_id(), Wipe::of(client))?;
    let (control_plane, mut etcd_members) = (config.is_control_plane(), None);
    if control_plane && graceful {
        etcd_members = client.etcd_members().await.ok().map(|members| members.len());
    }
    Ok(Member {
        cluster_name: config.cluster_name().map(str::to_owned),
        control_plane,
        is_relayed: client.is_relayed(),
        etcd_members,
        boot,
        wipe,
    })
}
