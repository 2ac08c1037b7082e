//! `rplay.talos.apply`: gives each node its machine config. New nodes get theirs together, and
//! configured ones change one at a time.

mod arrival;
mod change;
mod drift;
mod manifests;
mod order;
mod preparation;
mod removals;
mod trial;
mod update;
mod versions;

use futures_util::future::join_all;

use super::cordon;
use super::nodes::{Selection, per_node};
use super::rollout::{Care, Rollout};
use crate::error::{Error, Result};
use crate::modules::{Action, Call, Conduct, Context, Diff, Module, Outcome, Place, arguments, choices};
use crate::secrets::masker;
use crate::talos::api::{Address, Client, Fingerprint};
use crate::talos::cluster::{Cluster, MachineConfig, Node, Record, all_or_errors, etcd, find_node, hardware};
use crate::talos::config::Network;
use crate::value::{Map, Value, map};
use crate::warnings::warn;
use arrival::{Arrival, Found};
use change::Change;
use manifests::When;
use order::{Order, Turn};
use preparation::Preparation;

pub const MODULE: Module = Module::action::<Apply>(
    "rplay.talos.apply",
    "Give Talos nodes their machine configs, where they differ",
    Place::Controller,
    Conduct::Converges,
);

choices! {
    enum Mode {
        Auto = "auto",
        /// Every node must be in maintenance mode.
        Insecure = "insecure" | "maintenance",
        /// Every node must be configured already.
        Secure = "secure",
    }
}

arguments! {
    struct Apply {
        selection: Selection,
        /// `auto` probes each node. The others refuse a node in the other state.
        mode: Mode = default("auto"),
        /// Where nodes answer in maintenance mode, by node name, if not at their final address.
        maintenance_addresses: Map = default("{}"),
        /// The certificate fingerprints on the consoles of nodes in maintenance mode, by node name.
        fingerprints: Map = default("{}"),
        /// Nodes that were configured and have been wiped since, so may be configured unverified again.
        reinstalled: Vec<String> = default(""),
        /// With false, only new nodes get their configs, and configured ones stay as they are.
        update: bool = default("true"),
        /// Refuse a config that names links or an install disk which the machine lacks.
        check_hardware: bool = default("true"),
        /// Allow a downgrade of Kubernetes, a skipped minor version, an image whose version cannot be read, and
        /// the use of what the new version has removed.
        allow_any_kubernetes_version: bool = default("false"),
        /// The kinds of Talos 1.14's documents that a config in the older layout may remove from a node.
        remove_documents: Vec<String> = default(""),
        /// Where etcd's snapshot goes before a version changes. The default is `backups` beside the talosconfig.
        snapshot_dir: Option<String>,
        /// When the objects that Talos made at the bootstrap, such as CoreDNS, are brought up to date.
        sync_manifests: When = default("on_upgrade"),
        /// Seconds in which a node must answer with a changed network, or Talos takes it back. 0 sends it untried.
        try_timeout: u32 = default("60"),
        care: Care,
    }
}

/// One node, and what the user said about it.
struct Job {
    node: Node,
    /// None in a dry run, before the secrets exist.
    config: Option<MachineConfig>,
    mode: Mode,
    maintenance_address: Option<Address>,
    fingerprint: Option<Fingerprint>,
    reinstalled: bool,
    checks_hardware: bool,
    tries_network: bool,
    /// Kinds of documents.
    removable: Vec<String>,
    /// There is no record yet, and etcd lists it.
    is_member: bool,
}

impl Job {
    fn first_address(&self) -> &Address {
        self.maintenance_address.as_ref().unwrap_or(&self.node.address)
    }

    fn record(&self, cluster: &Cluster) -> Result<Record> {
        let record = cluster.known.get(&self.node)?;
        Ok(Record { configured: record.configured || self.is_member, ..record })
    }

    async fn check_hardware(&self, client: &Client, running: Option<&MachineConfig>) -> Result<()> {
        let Some(config) = self.config.as_ref().filter(|_| self.checks_hardware) else { return Ok(()) };
        for doubt in hardware::check(client, config, running).await? {
            warn(self.node.blame(Error::failed(doubt)));
        }
        Ok(())
    }

    fn config(&self) -> Result<&MachineConfig> {
        self.config
            .as_ref()
            .ok_or_else(|| self.node.blame(Error::failed("its config has not been generated")))
    }
}

/// What a node needs, or has been given.
enum Step {
    FirstConfig,
    Change(Box<Change>),
    Nothing,
    /// It has a config, which cannot be compared before the cluster exists.
    Pending,
    /// A dry run cannot tell, for this reason.
    Unknown(String),
}

impl Action for Apply {
    const RUNS_IN_CHECK_MODE: bool = true;

    async fn run(self, call: &Call) -> Result<Outcome> {
        let (mut cluster, nodes) = self.selection.open(call)?;
        let mut jobs = self.jobs(call, &cluster, &nodes)?;
        recall_addresses(&mut cluster, &mut jobs)?;
        recall_members(&cluster, &mut jobs, call).await?;

        // Nothing is sent until every node has had one look, and none of them is a stranger.
        let found = all_or_errors(join_all(jobs.iter().map(|job| arrival::look(&cluster, job, call))).await)?;
        let mut preparation = Preparation::default();
        if found.iter().any(|found| !matches!(found, Found::Configured(_))) {
            let states = || jobs.iter().zip(&found);
            let may_change =
                states().filter(|(_, found)| self.update || !matches!(found, Found::Configured(_)));
            let new = states().filter(|(_, found)| matches!(found, Found::New(_))).map(|(job, _)| &job.node);
            let (may_change, new): (Vec<_>, Vec<_>) =
                (may_change.map(|(job, _)| job).collect(), new.collect());
            preparation.make(&self, &cluster, (&may_change, &new), call).await?;
        }
        let (cluster, timeout, update) = (&cluster, self.care.timeout(), self.update);
        let steps = jobs.iter().zip(found).map(|(job, found)| async move {
            match arrival::see_in(cluster, job, found, timeout, call).await? {
                Arrival::New(warnings) => Ok((Step::FirstConfig, warnings)),
                Arrival::Pending => Ok((Step::Pending, Vec::new())),
                Arrival::Unknown(reason) => Ok((Step::Unknown(reason), Vec::new())),
                Arrival::Configured(_) if !update => Ok((Step::Nothing, Vec::new())),
                Arrival::Configured(client) => {
                    let change = change::plan(cluster, &client, job, job.config()?, call)
                        .await
                        .map_err(|error| job.node.blame(error))?;
                    Ok((change.map_or(Step::Nothing, |change| Step::Change(change.into())), Vec::new()))
                }
            }
        });
        let (steps, mut warnings): (Vec<_>, Vec<_>) =
            all_or_errors(join_all(steps).await)?.into_iter().unzip();

        let mut changes = Vec::new();
        for ((job, step), warnings) in jobs.iter().zip(&steps).zip(&mut warnings) {
            if let Step::Change(change) = step {
                changes.push(Turn { job, change: Some(Change::clone(change)), warnings });
            }
        }
        if !changes.is_empty() {
            let changing: Vec<_> = changes.iter().map(|turn| turn.job).collect();
            preparation.make(&self, cluster, (&changing, &[]), call).await?;
        }
        let cordoned = cordon::left_cordoned(cluster, &nodes)?;
        if !call.check_mode {
            cordon::release(cluster, &cordoned, &self.care).await?;
        }
        if !call.check_mode && !changes.is_empty() {
            let rollout = &Rollout::begin(cluster, &self.care).await?;
            Order { task: &self, cluster, rollout, context: call }.carry_out(&mut changes).await?;
        }
        let drift = if update {
            drift::find(cluster, &jobs, self.care.checks_kubernetes()).await?
        } else {
            Vec::new()
        };
        let mut outcome = report(&jobs, &steps, warnings, call.diff_mode);
        outcome.changed |= !cordoned.is_empty();
        if update {
            manifests::sync(&self, cluster, preparation.is_upgrade, call, &mut outcome).await?;
        }
        Ok(with_drift(outcome.with("snapshot", preparation.snapshot.as_deref()), drift, call.check_mode))
    }
}

/// A node whose config gives it its address may still be at the one on record, or at the one that the user gave.
fn recall_addresses(cluster: &mut Cluster, jobs: &mut [Job]) -> Result<()> {
    for job in jobs {
        let statics = job.config.iter().flat_map(|config| Network::of(config.documents()).statics);
        if !{ statics }.any(|held| job.node.address.host().parse() == Ok(held.prefix.addr())) {
            continue;
        }
        job.node.former_address =
            cluster.known.former_address(&job.node)?.or(job.maintenance_address.clone()).map(Box::new);
        for node in cluster.nodes.iter_mut().filter(|node| node.address == job.node.address) {
            node.former_address.clone_from(&job.node.former_address);
        }
    }
    Ok(())
}

/// A fresh clone has no record, but etcd knows which control planes have been configured.
async fn recall_members(cluster: &Cluster, jobs: &mut [Job], context: &Context) -> Result<()> {
    if cluster.known.has_members()? {
        return Ok(());
    }
    let members = etcd::members(cluster).await;
    let is_member = |node: &Node| members.iter().any(|member| etcd::is_node(member, node));
    jobs.iter_mut().for_each(|job| job.is_member = is_member(&job.node));
    for node in cluster.nodes.iter().filter(|node| !context.check_mode && is_member(node)) {
        cluster.known.update(node, Record::mark_configured).await?;
    }
    Ok(())
}

/// A dry run reports drift as a change, so that a check for changes fails on it.
fn with_drift(mut outcome: Outcome, drift: Vec<String>, check_mode: bool) -> Outcome {
    if !drift.is_empty() && check_mode {
        let earlier = outcome.fields.get("msg").filter(|_| outcome.changed).map(Value::to_string);
        outcome.set("msg", earlier.into_iter().chain(drift.clone()).collect::<Vec<_>>().join("; "));
        (outcome.changed, outcome.skipped, outcome.unknown) = (true, false, false);
    }
    outcome.warnings.extend(drift.clone());
    outcome.with("drift", drift)
}

impl Apply {
    fn jobs(&self, context: &Context, cluster: &Cluster, nodes: &[Node]) -> Result<Vec<Job>> {
        let addresses =
            per_node("maintenance_addresses", &self.maintenance_addresses, (cluster, nodes), Address::parse)?;
        let fingerprints =
            per_node("fingerprints", &self.fingerprints, (cluster, nodes), Fingerprint::parse)?;
        for name in &self.reinstalled {
            find_node(&cluster.nodes, name.trim())
                .map_err(|error| error.context("argument 'reinstalled'"))?;
        }
        let mut jobs: Vec<Job> = Vec::new();
        for ((node, maintenance_address), fingerprint) in nodes.iter().zip(addresses).zip(fingerprints) {
            let job = Job {
                node: node.clone(),
                config: read_config(context, cluster, node).map_err(|error| node.blame(error))?,
                mode: self.mode,
                maintenance_address: maintenance_address.filter(|address| *address != node.address),
                fingerprint,
                reinstalled: self.reinstalled.iter().any(|name| node.is_called(name.trim())),
                checks_hardware: self.check_hardware,
                tries_network: self.try_timeout > 0,
                removable: self.remove_documents.clone(),
                is_member: false,
            };
            if let Some(other) = jobs.iter().find(|other| other.first_address() == job.first_address()) {
                let address = job.first_address();
                return Err(Error::failed(format!("{} and {node} both start at {address}", other.node)));
            }
            jobs.push(job);
        }
        Ok(jobs)
    }
}

fn read_config(context: &Context, cluster: &Cluster, node: &Node) -> Result<Option<MachineConfig>> {
    let (text, name) = match (&node.content, &node.config_file) {
        (Some(content), _) => (content.clone(), "its config".to_owned()),
        (None, Some(path)) if cluster.identity.is_none() && !path.exists() => return Ok(None),
        (None, Some(path)) => (context.services.loader.text(path)?, path.display().to_string()),
        (None, None) => {
            return Err(Error::failed("no config_file is given for it")
                .with_hint("pass the nodes that rplay.talos.config returns as cluster_nodes"));
        }
    };
    let config = MachineConfig::parse(text, &name, masker())?;
    cluster.identity.as_ref().map_or(Ok(()), |identity| config.check_authority(identity))?;
    Ok(Some(config))
}

fn report(jobs: &[Job], steps: &[Step], warnings: Vec<Vec<String>>, with_diffs: bool) -> Outcome {
    let (mut nodes, mut summary, mut diffs, mut remarks) = (Vec::new(), Vec::new(), Vec::new(), Vec::new());
    for ((job, step), warnings) in jobs.iter().zip(steps).zip(warnings) {
        let (name, address) = (job.node.name(), job.node.address.to_string());
        let (action, reboot, note) = match step {
            Step::Nothing => ("none", Some(false), None),
            Step::Pending => ("pending", None, Some("cannot answer before the bootstrap".to_owned())),
            Step::Unknown(reason) => ("unknown", None, Some(format!("unknown ({reason})"))),
            Step::FirstConfig => ("configure", Some(true), Some("new node".to_owned())),
            Step::Change(change) => {
                let note = match change.reboots {
                    Some(true) => "needs a reboot",
                    Some(false) => "needs no reboot",
                    None => "may need a reboot",
                };
                let trial = if change.trial.is_some() { "; its new network is tried first" } else { "" };
                ("update", change.reboots, Some(format!("{note}{trial}")))
            }
        };
        nodes.push(map! { "name" => &name, "address" => address, "action" => action, "reboot" => reboot });
        remarks.extend(warnings.iter().map(|warning| format!("{name}: {warning}")));
        let Some(note) = note else { continue };
        summary.push(format!("{name}: {note}"));
        match step {
            Step::Unknown(_) => remarks.push(format!("{name}: {note}")),
            Step::Change(change) if with_diffs => diffs.push(diff(job, Some(&change.before), &note)),
            Step::FirstConfig if with_diffs => diffs.push(diff(job, None, &note)),
            _ => {}
        }
    }
    let message =
        if summary.is_empty() { "every node has its config".to_owned() } else { summary.join(", ") };
    let changes = steps.iter().any(|step| matches!(step, Step::FirstConfig | Step::Change(_)));
    let outcome = if jobs.is_empty() {
        Outcome::unknown("there is no talosconfig yet")
    } else if changes || !steps.iter().any(|step| matches!(step, Step::Unknown(_))) {
        Outcome::changed_if(changes).with("msg", message)
    } else {
        Outcome::unknown(message)
    };
    Outcome { diffs, warnings: remarks, ..outcome.with("nodes", nodes) }
}

fn diff(job: &Job, before: Option<&MachineConfig>, note: &str) -> Diff {
    let name = job.node.name();
    let after_header = format!("{name} ({note})");
    let Some(config) = &job.config else {
        return Diff::Prepared(format!("{after_header}: unknown until the secrets exist\n"));
    };
    let [before, after] = MachineConfig::redacted(before, config).map(Value::from);
    Diff::Change { before_header: name, before, after_header, after }
}
