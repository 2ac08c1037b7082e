//! `rplay.talos.bootstrap`: starts etcd on one control plane, unless the cluster has one.

use std::time::Duration;

use futures_util::future::join_all;

use super::nodes::ClusterArguments;
use crate::error::{Error, Result};
use crate::modules::arguments::seconds;
use crate::modules::{Call, Context, Decision, Module, Outcome, Place, Resource, arguments};
use crate::talos::api::{Cause, Code, Failure};
use crate::talos::cluster::etcd::{self, ForeseenTasks};
use crate::talos::cluster::{Cluster, Node, Record, Repairs, all_or_errors, find_node};

pub const MODULE: Module = Module::resource::<Bootstrap>(
    "rplay.talos.bootstrap",
    "Start etcd on one Talos control plane, unless any of them holds etcd data",
    Place::Controller,
);

arguments! {
    struct Bootstrap {
        cluster: ClusterArguments,
        /// The control plane to start etcd on. The default is the first.
        node: Option<String>,
        /// Seconds to wait for the control planes to be ready, and then for etcd to start.
        timeout: u32 = default("600"),
    }
}

enum Observed {
    Exists(Node),
    Absent(Box<Cluster>, Node),
    /// In a dry run, before the nodes are configured.
    Unknown(Error),
}

impl Resource for Bootstrap {
    type Observed = Observed;
    type Plan = (Box<Cluster>, Node);

    async fn observe(&self, context: &Context) -> Result<Observed> {
        let cluster = self.cluster.open(context)?;
        if cluster.identity.is_none() {
            return Ok(Observed::Unknown(Error::failed("there is no talosconfig yet")));
        }
        let node = self.choose(&cluster).await?;
        let holder = match context.check_mode {
            false => etcd::find(&cluster, seconds(self.timeout)).await?,
            true => match etcd::survey(&cluster).await {
                Ok(ForeseenTasks::Exists(holder)) => Some(holder),
                Ok(ForeseenTasks::Absent) => None,
                Ok(ForeseenTasks::Unknown(doubt)) | Err(doubt) => return Ok(Observed::Unknown(doubt)),
            },
        };
        if let Some(holder) = holder {
            return match etcd::outcast(&cluster).await {
                None => Ok(Observed::Exists(holder)),
                Some(node) => Err(node
                    .blame(Error::failed("it has come back with etcd data, and is no longer a member"))
                    .with_hint("wipe it with playbooks/talos_remove.yml, and run this again")),
            };
        }
        if Repairs::read(&cluster)?.restore.is_some() {
            return Err(Error::failed("a restore broke off, so no empty etcd was started").with_hint(
                format!(
                    "run playbooks/talos_restore.yml again; to start with nothing instead, delete {}",
                    Repairs::path(&cluster).display()
                ),
            ));
        }
        for other in cluster.nodes.iter().filter(|other| other.address != node.address) {
            if cluster.known.get(other)?.bootstrap_sent {
                return Err(Error::failed(format!(
                    "{other} was told to start etcd and still may, so bootstrapping {node} could start a second cluster"
                ))
                .with_hint(format!("bootstrap {} again, or reset it first", other.name())));
            }
        }
        Ok(Observed::Absent(cluster.into(), node))
    }

    fn decide(&self, observed: Observed) -> Result<Decision<Self::Plan>> {
        Ok(match observed {
            Observed::Exists(holder) => Decision::keep(already(&holder)),
            Observed::Unknown(doubt) => {
                Decision::keep(Outcome::unknown(format!("unknown until the nodes are up: {doubt}")))
            }
            Observed::Absent(cluster, node) => {
                let outcome =
                    Outcome::ok().with("node", node.name()).with("msg", format!("etcd starts on {node}"));
                Decision::change((cluster, node), outcome)
            }
        })
    }

    async fn apply(&self, (cluster, node): Self::Plan, _: &Call, outcome: &mut Outcome) -> Result<()> {
        let timeout = seconds(self.timeout);
        let mut wait = cluster.wait(format!("{node} to accept the bootstrap"), timeout).on(&node, "etcd");
        let mut may_have_started = cluster.known.get(&node)?.bootstrap_sent;
        loop {
            let client = cluster.reach(&node).await?;
            cluster.known.update(&node, |record| record.bootstrap_sent = true).await?;
            let Err(failure) = client.bootstrap().await else { break };
            may_have_started |= !matches!(failure.cause, Cause::Refused(_));
            if failure.cause == Cause::Refused(Code::AlreadyExists) {
                *outcome = already(&node);
                break;
            }
            cluster.known.update(&node, |record| record.bootstrap_sent = may_have_started).await?;
            if !is_early(&failure) {
                return Err(node.blame(failure));
            }
            wait.again(failure).await?;
            if etcd::find(&cluster, timeout).await?.is_some() {
                return await_workers(&cluster, timeout).await;
            }
        }

        // A node can accept the bootstrap and never start etcd.
        let mut wait = cluster.wait(format!("etcd to start on {node}"), timeout).on(&node, "etcd");
        loop {
            let services = async { cluster.connect(&node.address).await?.services().await }.await;
            match services.map(|services| services.into_iter().find(|service| service.id == "etcd")) {
                Ok(Some(etcd)) if etcd.state == "Running" => return await_workers(&cluster, timeout).await,
                Ok(etcd) => {
                    let reason = etcd.map_or("it has no etcd service".to_owned(), |etcd| etcd.summary());
                    wait.again(Error::failed(reason)).await?;
                }
                Err(failure) => wait.again(failure).await?,
            }
        }
    }
}

impl Bootstrap {
    /// The same node on every run. It is never another because this one is down.
    async fn choose(&self, cluster: &Cluster) -> Result<Node> {
        let candidates = match self.node.as_deref().filter(|name| !name.is_empty()) {
            Some(name) => std::slice::from_ref(find_node(&cluster.nodes, name)?),
            None => cluster.nodes.as_slice(),
        };
        for node in candidates {
            let is_control_plane = match node.control_plane {
                Some(known) => known,
                None => cluster
                    .reach(node)
                    .await?
                    .is_control_plane()
                    .await
                    .map_err(|failure| node.blame(failure))?,
            };
            if is_control_plane {
                return Ok(node.clone());
            }
        }
        Err(match candidates {
            [node] => {
                node.blame(Error::failed("it is a worker, and only a control plane can be bootstrapped"))
            }
            _ => Error::failed("none of the nodes is a control plane"),
        })
    }
}

/// Sees in the workers that have been sent their configs, and could not answer without a cluster.
async fn await_workers(cluster: &Cluster, timeout: Duration) -> Result<()> {
    let waits = cluster.nodes.iter().map(|node| async move {
        if !cluster.known.get(node)?.config_sent || cluster.is_in_maintenance(&node.address).await {
            return Ok(());
        }
        cluster.await_boot(node, None, timeout).await.map_err(|error| error.context("etcd has started"))?;
        cluster.known.update(node, Record::mark_configured).await
    });
    all_or_errors(join_all(waits).await).map(drop)
}

fn already(holder: &Node) -> Outcome {
    Outcome::ok().with("node", holder.name()).with("msg", format!("{holder} holds etcd data already"))
}

/// Up to Talos 1.12, a worker refuses with the same code as a control plane that is not ready.
fn is_early(failure: &Failure) -> bool {
    failure.is_passing()
        || (failure.cause == Cause::Refused(Code::FailedPrecondition)
            && !failure.to_string().contains("control plane"))
}
