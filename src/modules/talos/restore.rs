//! `rplay.talos.restore`: starts etcd again from a backup, once it is certain that none works.

use std::path::Path;
use std::time::Duration;

use futures_util::future::join_all;

use super::health::{self, Depth};
use super::nodes::{ClusterArguments, per_node};
use super::rollout::unless_silent;
use super::{etcd_snapshot, kubernetes, unpack};
use crate::error::{Context as _, Error, Result};
use crate::modules::arguments::seconds;
use crate::modules::{Action, Call, Conduct, Module, Outcome, Place, arguments};
use crate::secrets::masker;
use crate::talos::api::{Address, Cause, Client, Code, Failure, NodeState, Reply};
use crate::talos::backup::{Backup, Snapshot};
use crate::talos::cluster::{
    Cluster, MachineConfig, Node, Recovery, Repairs, Restoring, Wipe, all_or_errors, etcd, find_node,
    join_errors,
};
use crate::value::Map;
use crate::waiting::Deadline;

pub const MODULE: Module = Module::action::<Restore>(
    "rplay.talos.restore",
    "Start a Talos cluster's etcd again from a backup, unless it has a quorum",
    Place::Controller,
    Conduct::Converges,
);

arguments! {
    struct Restore {
        cluster: ClusterArguments,
        /// A file of rplay.talos.backup, or a bare etcd snapshot.
        backup: String,
        /// The cluster's name, to show that this is the cluster you mean.
        confirm: String,
        /// Control planes that are off for good. Any other must answer.
        lost: Vec<String> = default(""),
        /// Where nodes answer in maintenance mode, by node name, if not at their final address.
        maintenance_addresses: Map = default("{}"),
        /// With false, only note that a restore has begun, so that nothing starts an empty etcd while wiped
        /// control planes get their configs.
        recover: bool = default("true"),
        /// Where the data of a control plane is saved before it is wiped. The default is the backup's folder.
        snapshot_dir: Option<String>,
        /// Ask the Kubernetes API too whether the cluster works, and wait for it at the end.
        check_kubernetes: bool = default("yes"),
        /// Seconds that each boot, transfer and wait for health may take.
        timeout: u32 = default("600"),
    }
}

enum State {
    /// Its etcd has a leader, or it reaches one that has.
    Working,
    /// It holds etcd data, and has no leader.
    Stale(Client),
    Empty(Client),
    Unconfigured,
    Lost,
}

/// The control planes, as one look found them.
struct Survey(Vec<(Node, State)>);

impl Survey {
    fn nodes(&self, is_wanted: fn(&State) -> bool) -> Vec<&Node> {
        self.0.iter().filter(|(_, state)| is_wanted(state)).map(|(node, _)| node).collect()
    }

    fn working(&self) -> Option<&Node> {
        self.nodes(|state| matches!(state, State::Working)).first().copied()
    }

    fn stale(&self) -> impl Iterator<Item = (&Node, &Client)> {
        self.0.iter().filter_map(|(node, state)| match state {
            State::Stale(client) => Some((node, client)),
            _ => None,
        })
    }
}

impl Action for Restore {
    const RUNS_IN_CHECK_MODE: bool = true;

    async fn run(self, call: &Call) -> Result<Outcome> {
        let cluster = &self.cluster.open_existing(call)?;
        if self.confirm != cluster.name {
            return Err(Error::failed(format!(
                "nothing was restored: the cluster is '{}', and the confirmation is '{}'",
                cluster.name, self.confirm
            )));
        }
        for name in &self.lost {
            find_node(&cluster.nodes, name.trim()).context("argument 'lost'")?;
        }
        let path = call.local_path(&self.backup);
        let backup = unpack::open(call, &path).await?;
        let begun = Repairs::read(cluster)?.restore;
        let sent = begun.clone().and_then(|restoring| restoring.recovery);
        let acts = self.recover && !call.check_mode;
        let patience = if begun.is_some() { seconds(self.timeout) } else { cluster.connect_timeout };
        let survey = self.watch(cluster, patience, acts, sent.is_some()).await?;

        let is_recovered = match survey.working() {
            None => false,
            Some(_) if sent.as_ref().is_some_and(|sent| sent.snapshot == backup.snapshot.checksum()) => true,
            Some(node) => return Err(healthy(&format!("etcd has a quorum, as {node} shows"))),
        };
        if !is_recovered
            && self.check_kubernetes
            && let Ok(api) = kubernetes::connect(cluster).await
        {
            return Err(healthy(&format!("the Kubernetes API at {} is healthy", api.server())));
        }
        let wipes = self.plan(&survey, &backup, &path).await?;
        let names = |nodes: Vec<&Node>| Vec::from_iter(nodes.into_iter().map(Node::name));
        let lost = survey.nodes(|state| matches!(state, State::Lost));
        let unconfigured = survey.nodes(|state| matches!(state, State::Unconfigured));
        let outcome = Outcome::changed()
            .with(
                "wiped",
                Map::from_iter(wipes.iter().map(|(node, _, volumes)| (node.name(), volumes.clone()))),
            )
            .with("unconfigured", names(unconfigured.clone()))
            .with("lost", names(lost.clone()))
            .with("saved", Vec::<String>::new());
        if call.check_mode {
            return Ok(outcome);
        }
        crate::gate::pass()?;
        Repairs::update(cluster, |repairs| repairs.restore = Some(begun.unwrap_or_default())).await?;
        if !self.recover {
            return Ok(outcome);
        }
        if let Some(node) = unconfigured.first() {
            return Err(
                node.blame(Error::failed("it is in maintenance mode").with_hint("apply its config first"))
            );
        }
        let present = survey.nodes(|state| !matches!(state, State::Lost));
        let mut saved = Vec::new();
        if !is_recovered {
            let folder =
                self.snapshot_dir.as_ref().map_or(path.with_file_name(""), |name| call.local_path(name));
            for (node, client) in survey.stale() {
                saved.extend(self.rescue(node, client, &folder).await?);
            }
            let wiping =
                wipes.iter().map(|(node, client, volumes)| self.wipe(cluster, node, client, volumes));
            all_or_errors(join_all(wiping).await)?;
            // Another node could start a second etcd beside that of the one which was told before.
            let told =
                |node: &&&Node| sent.as_ref().is_some_and(|sent| sent.address == node.address.to_string());
            let node = present.iter().find(told).unwrap_or(&present[0]);
            self.start(cluster, node, &backup.snapshot).await?;
        }
        let warnings = self.finish(cluster, present.into_iter().cloned().collect()).await?;
        Ok(Outcome { warnings, ..outcome.with("saved", saved) })
    }
}

impl Restore {
    fn is_lost(&self, node: &Node) -> bool {
        self.lost.iter().any(|name| node.is_called(name.trim()))
    }

    /// Looks until every control plane has answered. An etcd that is starting looks like one that has lost its
    /// quorum, so before anything is wiped it gets time to find a leader.
    async fn watch(
        &self,
        cluster: &Cluster,
        patience: Duration,
        acts: bool,
        was_sent: bool,
    ) -> Result<Survey> {
        let mut nodes: Vec<_> = cluster.possible_control_planes().cloned().collect();
        let selected = (cluster, nodes.as_slice());
        let mut elsewhere =
            per_node("maintenance_addresses", &self.maintenance_addresses, selected, Address::parse)?;
        for node in etcd::unlisted(cluster).await? {
            if async { cluster.connect(&node.address).await?.is_control_plane().await }.await.unwrap_or(false)
            {
                nodes.push(node);
                elsewhere.push(None);
            }
        }
        let mut wait = cluster.wait("every control plane to answer", patience);
        let mut election = None;
        loop {
            let looks =
                nodes.iter().zip(&elsewhere).map(|(node, other)| self.look(cluster, node, other.as_ref()));
            let (mut survey, mut doubts, mut may_pass) = (Survey(Vec::new()), Vec::new(), true);
            for (node, state) in nodes.iter().zip(join_all(looks).await) {
                match state {
                    Ok(state) => survey.0.extend(state.map(|state| (node.clone(), state))),
                    Err(failure) => {
                        may_pass &= failure.is_passing();
                        doubts.push(doubt(node, failure));
                    }
                }
            }
            match join_errors(doubts) {
                _ if survey.working().is_some() && !was_sent => return Ok(survey),
                Some(doubt) if may_pass => wait.again(doubt).await?,
                Some(doubt) => return Err(doubt),
                None if survey.nodes(|state| !matches!(state, State::Lost)).is_empty() => {
                    return Err(Error::failed("no control plane is left to restore to")
                        .with_hint("boot one into maintenance mode"));
                }
                None => {
                    let may_start =
                        survey.working().is_none() && (was_sent || survey.stale().next().is_some());
                    let deadline = election.get_or_insert_with(|| Deadline::after(cluster.connect_timeout));
                    if !(acts && may_start) || deadline.has_passed() {
                        return Ok(survey);
                    }
                    (cluster.progress)(format!("giving etcd {} s to find a leader", deadline.seconds()));
                    deadline.pause().await;
                }
            }
        }
    }

    /// None for a worker.
    async fn look(
        &self,
        cluster: &Cluster,
        node: &Node,
        elsewhere: Option<&Address>,
    ) -> Reply<Option<State>> {
        let client = match cluster.probe(&node.address).await {
            Ok(NodeState::Ours(client)) => client,
            Err(failure) if failure.cause != Cause::Silence => return Err(failure),
            _ if self.is_lost(node) => return Ok(Some(State::Lost)),
            Ok(NodeState::Maintenance(_)) => return Ok(Some(State::Unconfigured)),
            Ok(NodeState::Foreign) => {
                return Err(Failure::new(Cause::UnknownIssuer, "it belongs to another cluster"));
            }
            Err(failure) => {
                return match elsewhere {
                    Some(address) if cluster.is_in_maintenance(address).await => {
                        Ok(Some(State::Unconfigured))
                    }
                    _ => Err(failure),
                };
            }
        };
        if !client.is_control_plane().await? {
            return Ok(None);
        }
        let holds_data = etcd::holds_data(&client).await?;
        // Without a leader, both calls take until their deadlines.
        let has_leader =
            async { holds_data && client.etcd_status().await.is_ok_and(|status| status.leader != 0) };
        Ok(Some(match tokio::join!(has_leader, client.etcd_members_in_reach()) {
            (true, _) | (_, Ok(_)) => State::Working,
            _ if holds_data => State::Stale(client),
            _ => State::Empty(client),
        }))
    }

    /// The volumes to wipe on each node that holds data.
    async fn plan<'a>(
        &self,
        survey: &'a Survey,
        backup: &Backup,
        path: &Path,
    ) -> Result<Vec<(&'a Node, &'a Client, Vec<String>)>> {
        let mut wipes = Vec::new();
        for (node, state) in &survey.0 {
            let (State::Stale(client) | State::Empty(client)) = state else { continue };
            let config =
                MachineConfig::running_on(client, masker()).await.map_err(|error| node.blame(error))?;
            backup.require_cluster(
                path,
                &config.kubernetes_authority().unwrap_or_default(),
                &node.to_string(),
            )?;
            if matches!(state, State::Stale(_)) && survey.working().is_none() {
                let wipe = Wipe::of(client).await.map_err(|failure| node.blame(failure))?;
                wipes.push((node, client, wipe.etcd_only()));
            }
        }
        Ok(wipes)
    }

    /// What a node still holds is likely newer than the backup.
    async fn rescue(&self, node: &Node, client: &Client, folder: &Path) -> Result<Option<String>> {
        let database = client.etcd_database(seconds(self.timeout)).await.map_err(|failure| {
            let hint =
                "to do without that copy, reset the node with graceful set to false, and restore again";
            node.blame(Error::failed(format!(
                "its etcd data cannot be saved, so it was not wiped: {failure}"
            )))
            .with_hint(hint)
        })?;
        let Some(database) = database else { return Ok(None) };
        let path = etcd_snapshot::dated_file(folder).with_extension(format!("{}.snapshot", node.name()));
        etcd_snapshot::write(&path, Snapshot::of_database(database)).await?;
        Ok(Some(path.display().to_string()))
    }

    async fn wipe(&self, cluster: &Cluster, node: &Node, client: &Client, volumes: &[String]) -> Result<()> {
        let boot = client.boot_id().await.map_err(|failure| node.blame(failure))?;
        (cluster.progress)(format!("wiping the etcd data of {node}"));
        unless_silent(client.reset(false, volumes).await).map_err(|error| node.blame(error))?;
        cluster.await_boot(node, Some(&boot), seconds(self.timeout)).await?;
        cluster.known.update(node, |record| record.bootstrap_sent = false).await
    }

    async fn start(&self, cluster: &Cluster, node: &Node, snapshot: &Snapshot) -> Result<()> {
        let timeout = seconds(self.timeout);
        // A wipe can fail after its reply, and a node that was taken for lost can come back.
        let survey = self.watch(cluster, timeout, false, false).await?;
        if let Some(node) = survey.working() {
            return Err(healthy(&format!("etcd has a quorum again, as {node} shows")));
        }
        if let Some((node, _)) = survey.stale().next() {
            return Err(
                node.blame(Error::failed("it still holds etcd data").with_hint("run the restore again"))
            );
        }
        let recovery = Recovery { address: node.address.to_string(), snapshot: snapshot.checksum() };
        let earlier = Repairs::read(cluster)?.restore;
        let mut wait = cluster.wait(format!("{node} to accept the snapshot"), timeout).on(node, "etcd");
        loop {
            (cluster.progress)(format!("sending the snapshot to {node}"));
            let client = cluster.reach(node).await?;
            let mut reply = client.upload_snapshot(snapshot.bytes().clone(), timeout).await;
            if reply.is_ok() {
                let restoring = Restoring { recovery: Some(recovery.clone()) };
                Repairs::update(cluster, |repairs| repairs.restore = Some(restoring)).await?;
                cluster.known.update(node, |record| record.bootstrap_sent = true).await?;
                reply = client.bootstrap_from_snapshot().await;
                match &reply {
                    // It may be reading the snapshot, so none is sent over it. Its etcd shows whether it acted.
                    Err(failure) if failure.cause == Cause::Silence => return Ok(()),
                    Err(_) => Repairs::update(cluster, |repairs| repairs.restore = earlier.clone()).await?,
                    Ok(()) => {}
                }
            }
            match reply {
                Ok(()) => return Ok(()),
                Err(failure)
                    if failure.is_passing() || failure.cause == Cause::Refused(Code::FailedPrecondition) =>
                {
                    wait.again(failure).await?;
                }
                Err(failure) => return Err(node.blame(failure)),
            }
        }
    }

    /// Gives warnings.
    async fn finish(&self, cluster: &Cluster, control_planes: Vec<Node>) -> Result<Vec<String>> {
        let timeout = seconds(self.timeout);
        let depth = if self.check_kubernetes { Depth::Registered } else { Depth::Talos };
        let healthy = health::wait(cluster, &control_planes, depth, timeout).await;
        healthy.map_err(|error| error.context("the snapshot was sent").with_hint("run the restore again"))?;
        // etcd's revisions have gone back, so a kubelet that watches from a later one would miss changes.
        let others = cluster.nodes.iter().filter(|node| {
            !self.is_lost(node) && control_planes.iter().all(|other| other.address != node.address)
        });
        let restarts = others.map(|node| async move {
            let reply = async { cluster.connect(&node.address).await?.restart_kubelet(timeout).await }.await;
            Some(format!("the kubelet of {node} was not restarted; if it runs, reboot it: {}", reply.err()?))
        });
        let warnings = join_all(restarts).await.into_iter().flatten().collect();
        Repairs::update(cluster, |repairs| repairs.restore = None).await?;
        Ok(warnings)
    }
}

fn healthy(evidence: &str) -> Error {
    Error::failed(format!("nothing was restored: {evidence}")).with_hint(
        "to replace one control plane, run playbooks/talos_remove.yml; to go back to a backup on purpose, \
         first reset every control plane with playbooks/talos_reset.yml",
    )
}

fn doubt(node: &Node, failure: Failure) -> Error {
    if failure.cause != Cause::Silence {
        return node.blame(failure);
    }
    node.blame(Error::failed(format!("it may be running etcd out of this machine's reach: {failure}")))
        .with_hint(format!(
            "bring it back; or make sure that it is off and stays off, and run with the argument lost={}",
            node.name()
        ))
}
