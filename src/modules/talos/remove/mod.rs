//! `rplay.talos.remove`: takes nodes out of the cluster for good, whether they run or not.

mod identify;
mod quorum;
mod volumes;

use std::sync::Arc;
use std::time::Duration;

use serde_json::json;

use super::cordon::{cordon, uncordon};
use super::nodes::ClusterArguments;
use super::rollout::unless_silent;
use super::{kubernetes, reset};
use crate::error::{Context as _, Error, Result};
use crate::kube::node::{self as kube_node, Drain};
use crate::kube::object::Writing;
use crate::kube::{self, Json};
use crate::modules::arguments::{Nested, seconds};
use crate::modules::{Call, Context, Decision, Module, Outcome, Place, Resource, arguments};
use crate::talos::api::Client;
use crate::talos::cluster::kubeconfig::Admin;
use crate::talos::cluster::{Cluster, Node, Removed, Repairs, Wipe, etcd, logs};
use crate::value::{Value, map};
use crate::waiting::Deadline;
use identify::{Leaver, Roll, Trace};
use quorum::Etcd;
use volumes::Replicas;

pub const MODULE: Module = Module::resource::<Remove>(
    "rplay.talos.remove",
    "Take Talos nodes, running or dead, out of etcd and Kubernetes, and wipe those that run",
    Place::Controller,
);

/// A kubelet renews its lease every 10 seconds.
const LEASE_SECONDS: i64 = 40;

arguments! {
    struct Remove {
        cluster: ClusterArguments,
        /// Host names or addresses. They need not be among cluster_nodes.
        nodes: Vec<String>,
        /// The cluster's name, to show that this is the cluster you mean.
        confirm: String,
        /// The objects that say where a storage system keeps its volumes' copies.
        replicas: Vec<Nested<Replicas>> = default(""),
        /// Volumes that may lose their last copy.
        lose_volumes: Vec<String> = default(""),
        /// Evict a running node's pods first. Disruption budgets are obeyed.
        drain: bool = default("yes"),
        /// Seconds that a drain may take.
        drain_timeout: u32 = default("300"),
        /// With false, leave Kubernetes alone: no look at volumes, no drain, and the Node stays.
        check_kubernetes: bool = default("yes"),
        /// Seconds that each wipe, and each wait for etcd or Kubernetes, may take.
        timeout: u32 = default("600"),
    }
}

struct Departure {
    leaver: Leaver,
    /// None for a node that is dead, or wiped already.
    machine: Option<Machine>,
    is_member: bool,
    is_registered: bool,
    is_on_record: bool,
}

struct Machine {
    node: Node,
    wipe: Wipe,
    /// A worker, or a control plane that can leave etcd by itself.
    is_sound: bool,
}

struct Plan {
    /// Without the nodes that go.
    cluster: Cluster,
    departures: Vec<Departure>,
    lost_volumes: Vec<String>,
}

impl Resource for Remove {
    type Observed = Plan;
    type Plan = Plan;

    async fn observe(&self, context: &Context) -> Result<Plan> {
        self.plan(context).await.context("nothing was removed")
    }

    fn decide(&self, plan: Plan) -> Result<Decision<Plan>> {
        let describe = |Departure { leaver, machine, is_member, is_registered, .. }: &Departure| {
            map! {
                "name" => leaver.name(),
                "listed" => leaver.listed.is_some(),
                "running" => machine.is_some(),
                "etcd_member" => *is_member,
                "registered" => *is_registered,
                "wiped" => machine.as_ref().map(|it| it.wipe.volumes.clone()).unwrap_or_default(),
                "kept" => machine.as_ref().map(|it| it.wipe.kept.clone()).unwrap_or_default(),
            }
        };
        let mut outcome = Outcome::ok()
            .with("nodes", plan.departures.iter().map(describe).collect::<Value>())
            .with("lost_volumes", plan.lost_volumes.clone());
        if !self.check_kubernetes {
            outcome
                .warnings
                .push("Kubernetes was not asked, so volumes are unchecked and Nodes stay".to_owned());
        }
        let remains =
            |it: &Departure| it.machine.is_some() || it.is_member || it.is_registered || it.is_on_record;
        Ok(if plan.departures.iter().any(remains) {
            Decision::change(plan, outcome)
        } else {
            Decision::keep(outcome)
        })
    }

    async fn apply(
        &self,
        Plan { cluster, departures, .. }: Plan,
        _: &Call,
        outcome: &mut Outcome,
    ) -> Result<()> {
        let leavers: Vec<_> = departures.iter().map(|departure| &departure.leaver).collect();
        Repairs::update(&cluster, |repairs| {
            for Trace { name, addresses } in leavers.iter().map(|leaver| leaver.trace.clone()) {
                repairs.removed.retain(|earlier| earlier.name != name);
                repairs.removed.push(Removed { name, addresses });
            }
        })
        .await?;
        for departure in &departures {
            let name = departure.leaver.name();
            let warning = self.remove(&cluster, departure, &leavers).await;
            outcome.warnings.extend(warning.with_context(|| format!("the removal stopped at {name}"))?);
        }
        Ok(())
    }
}

impl Remove {
    async fn plan(&self, context: &Context) -> Result<Plan> {
        let mut cluster = self.cluster.open_existing(context)?;
        if self.confirm != cluster.name {
            let (name, confirm) = (&cluster.name, &self.confirm);
            return Err(Error::failed(format!(
                "the cluster is '{name}', and the confirmation is '{confirm}'"
            )));
        }
        let names: Vec<_> = self.nodes.iter().map(|name| name.trim().to_owned()).collect();
        if names.is_empty() {
            return Err(Error::failed("argument 'nodes' is empty"));
        }
        let roll = Roll::call(&cluster).await;
        cluster.nodes = roll.staying(&names);
        let etcd = Etcd::read(&cluster, cluster.connect_timeout).await?;
        let api = self.api(&cluster, cluster.connect_timeout).await?;
        let mut traces: Vec<_> = etcd.members.iter().map(Trace::of_member).collect();
        if let Some(api) = &api {
            traces.extend(kubernetes::nodes(api).await?.iter().map(Trace::of_object));
        }
        traces.extend(identify::remembered(&cluster).await?);

        let mut departures: Vec<Departure> = Vec::new();
        for name in &names {
            let leaver = roll.identify(&cluster, name, &traces)?;
            if departures.iter().all(|other| other.leaver.name() != leaver.name()) {
                let departure =
                    self.examine(&cluster, (&etcd, api.as_deref()), leaver, context.check_mode).await;
                departures.push(departure.context(name)?);
            }
        }
        // Those that do nothing for the quorum go first, so that no step leaves less of a margin than the last.
        departures.sort_by_key(|departure| departure.machine.as_ref().map(|machine| machine.is_sound));
        let leavers: Vec<_> = departures.iter().map(|departure| &departure.leaver).collect();
        let lost_volumes = self.require_margin(&cluster, &leavers).await?;
        Ok(Plan { cluster, departures, lost_volumes })
    }

    async fn api(&self, cluster: &Cluster, patience: Duration) -> Result<Option<Arc<kube::Cluster>>> {
        match self.check_kubernetes {
            true => kubernetes::reach(cluster, patience).await.map(Some),
            false => Ok(None),
        }
    }

    /// A node that is silent may be rebooting, or merely out of this machine's reach.
    async fn examine(
        &self,
        cluster: &Cluster,
        (etcd, api): (&Etcd, Option<&kube::Cluster>),
        mut leaver: Leaver,
        is_dry: bool,
    ) -> Result<Departure> {
        let mut wait = cluster.wait(format!("{} to settle", leaver.name()), seconds(self.timeout));
        let silence = Deadline::after(cluster.connect_timeout);
        loop {
            let found = match leaver.machine(cluster).await {
                Err(failure) if failure.is_passing() => {
                    wait.again(failure).await?;
                    continue;
                }
                other => other?,
            };
            let objects = objects(api, &leaver).await?;
            let is_member = etcd.members_of(&leaver).next().is_some();
            let (mut is_on_record, mut is_wiped) = (false, false);
            for node in leaver.nodes() {
                is_on_record |= cluster.known.get(&node)? != Default::default();
                is_wiped |= found.is_none() && cluster.is_in_maintenance(&node.address).await;
            }
            let is_registered = !objects.is_empty();
            let machine = match (found, api) {
                (Some((node, client)), _) => Some(machine(node, &client, etcd, &leaver).await?),
                (None, Some(api)) if reports(api, &objects).await? => {
                    if silence.has_passed() {
                        return Err(Error::failed(
                            "Talos does not answer for it, yet its kubelet reports, so it is not dead",
                        )
                        .with_hint("let this machine reach its port 50000, or switch it off"));
                    }
                    (cluster.progress)(format!("waiting for Kubernetes to miss {}", leaver.name()));
                    silence.pause().await;
                    continue;
                }
                _ if !is_dry && !is_wiped && (is_member || is_registered) && !silence.has_passed() => {
                    (cluster.progress)(format!("giving {} {} s to answer", leaver.name(), silence.seconds()));
                    silence.pause().await;
                    continue;
                }
                _ => None,
            };
            return Ok(Departure { leaver, machine, is_member, is_registered, is_on_record });
        }
    }

    /// Fails unless etcd and the volumes can do without all of `leavers`. Gives the volumes that are given up.
    async fn require_margin(&self, cluster: &Cluster, leavers: &[&Leaver]) -> Result<Vec<String>> {
        let timeout = seconds(self.timeout);
        Etcd::read(cluster, timeout).await?.require_quorum_without(cluster, leavers).await?;
        let Some(api) = self.api(cluster, timeout).await? else { return Ok(Vec::new()) };
        let stranded = Vec::from_iter(volumes::stranded(&api, &self.replicas, leavers).await?);
        if stranded.iter().all(|volume| self.lose_volumes.iter().any(|name| name.trim() == volume)) {
            return Ok(stranded);
        }
        Err(Error::failed(format!(
            "no Ready node that stays has a whole copy of the volumes {}",
            stranded.join(", ")
        ))
        .with_hint(format!(
            "copy them to another node; or to give up their data, run with the argument lose_volumes={}",
            stranded.join(",")
        )))
    }

    /// Gives a warning. The record goes last, so that a wiped node gets no config while it is half removed.
    async fn remove(
        &self,
        cluster: &Cluster,
        departure: &Departure,
        all: &[&Leaver],
    ) -> Result<Option<String>> {
        let (leaver, timeout) = (&departure.leaver, seconds(self.timeout));
        let mut warning = None;
        if let Some(machine) = &departure.machine {
            self.vacate(cluster, (leaver, &machine.node), all).await?;
            if !machine.is_sound {
                Etcd::expel(cluster, leaver, timeout).await?;
            }
            warning = wipe(cluster, machine, timeout).await?;
        }
        Etcd::expel(cluster, leaver, timeout).await?;
        if let Some(api) = self.api(cluster, timeout).await? {
            let (resource, deadline) = (api.resource("v1", "Node").await?, Deadline::after(timeout));
            for object in objects(Some(&api), leaver).await? {
                api.delete(&resource, &object, &json!({}), Writing { dry_run: false, deadline }).await?;
            }
        }
        for node in leaver.nodes() {
            cluster.known.forget(&node).await?;
        }
        Ok(warning)
    }

    /// A node that cannot go after all is put back into service.
    async fn vacate(
        &self,
        cluster: &Cluster,
        (leaver, node): (&Leaver, &Node),
        all: &[&Leaver],
    ) -> Result<()> {
        let api = self.api(cluster, seconds(self.timeout)).await?.filter(|_| self.drain);
        // A kubelet that is gone would never confirm that a pod has ended.
        let object = objects(api.as_deref(), leaver).await?.into_iter().find(|it| readiness(it) != "Unknown");
        let vacated = async {
            if let (Some(api), Some(object)) = (&api, &object) {
                (cluster.progress)(format!("draining {node}"));
                cordon(cluster, api, node, object).await?;
                let options = Drain {
                    timeout: seconds(self.drain_timeout),
                    force: true,
                    ignore_daemonsets: true,
                    delete_emptydir_data: true,
                    ..Drain::default()
                };
                let drained = kube_node::drain(api, kube::name(object), &options).await;
                drained
                    .map_err(|error| error.with_hint("to do without, run with the argument drain=false"))?;
            }
            // A drain takes long enough for another node to have failed meanwhile.
            self.require_margin(cluster, all).await.map(drop)
        };
        let result = vacated.await;
        if let (Err(_), Some(object)) = (&result, &object) {
            // If this fails too, the record stays, and the next deployment uncordons the node.
            let _ = uncordon(cluster, node, kube::name(object), Duration::ZERO).await;
        }
        result
    }
}

async fn machine(node: Node, client: &Client, etcd: &Etcd, leaver: &Leaver) -> Result<Machine> {
    let (wipe, is_control_plane) = tokio::try_join!(Wipe::of(client), client.is_control_plane())?;
    let is_sound = !is_control_plane
        || etcd::view(client)
            .await
            .is_ok_and(|view| etcd.members_of(leaver).any(|member| member.id == view.id));
    if is_control_plane && is_sound {
        let endpoint = Admin::parse(&client.kubeconfig().await?)?.server;
        let url = url::Url::parse(&endpoint).context("the cluster's endpoint")?;
        if url.host_str().is_some_and(|host| node.is_called(host.trim_matches(['[', ']']))) {
            return Err(Error::failed(format!("it is the cluster's endpoint, {endpoint}"))
                .with_hint("first move the talconfig's endpoint to another address, and deploy that"));
        }
    }
    Ok(Machine { node, wipe, is_sound })
}

/// Gives a warning if the machine was not seen again.
async fn wipe(cluster: &Cluster, machine: &Machine, timeout: Duration) -> Result<Option<String>> {
    let node = &machine.node;
    let client = cluster.reach(node).await?;
    let boot = client.boot_id().await?;
    (cluster.progress)(format!("resetting {node}"));
    unless_silent(client.reset(machine.is_sound, &machine.wipe.volumes).await)?;
    let mut wait = cluster.wait(format!("{node} to be reset"), timeout).on(node, logs::MACHINED);
    let mut silence = None;
    while !cluster.is_in_maintenance(&node.address).await {
        if let Ok(client) = cluster.connect(&node.address).await {
            reset::require_same_boot(node, &client, &boot).await?;
            silence = None;
            wait.again(Error::failed("it has not gone down")).await?;
            continue;
        }
        if client.is_relayed() && cluster.is_stranger_to_control_planes(&node.address).await {
            break;
        }
        // Without its config it may have another address, so this wait is short.
        let deadline = silence.get_or_insert_with(|| Deadline::after(cluster.connect_timeout));
        if deadline.has_passed() {
            return Ok(Some(format!(
                "{node} went down to be wiped, and was not seen in maintenance mode there"
            )));
        }
        deadline.pause().await;
    }
    Ok(None)
}

async fn objects(api: Option<&kube::Cluster>, leaver: &Leaver) -> Result<Vec<Json>> {
    let Some(api) = api else { return Ok(Vec::new()) };
    let mut objects = kubernetes::nodes(api).await?;
    objects.retain(|object| leaver.owns(&Trace::of_object(object)));
    Ok(objects)
}

fn readiness(object: &Json) -> &str {
    let ready =
        kube::items(object, "/status/conditions").iter().find(|condition| condition["type"] == "Ready");
    ready.map_or("Unknown", |condition| kube::text(condition, "/status"))
}

/// Whether a kubelet still speaks for one of these Nodes. Without a CNI it does so while it is not Ready.
async fn reports(api: &kube::Cluster, objects: &[Json]) -> Result<bool> {
    let leases = api.resource("coordination.k8s.io/v1", "Lease").await?;
    for object in objects.iter().filter(|object| readiness(object) != "Unknown") {
        let lease = api.get(&leases, Some("kube-node-lease"), kube::name(object)).await?.unwrap_or_default();
        let renewed = kube::text(&lease, "/spec/renewTime").parse::<jiff::Timestamp>();
        let age = renewed.map(|time| jiff::Timestamp::now().as_second() - time.as_second());
        if kubernetes::is_ready(object) || age.is_ok_and(|age| age < LEASE_SECONDS) {
            return Ok(true);
        }
    }
    Ok(false)
}
