//! `rplay.talos.workloads`: stops a whole cluster's pods ahead of its shutdown, and lets them run again.

use futures_util::future::join_all;

use super::cordon::{self, cordon};
use super::kubernetes;
use super::maintenance::registered;
use super::nodes::ClusterArguments;
use crate::error::{Error, Result};
use crate::kube::{self, Json, quiesce};
use crate::modules::arguments::seconds;
use crate::modules::{Action, Call, Conduct, Module, Outcome, Place, arguments, choices};
use crate::talos::cluster::{Cluster, Node, all_or_errors};
use crate::waiting::{Deadline, answer_within};

pub const MODULE: Module = Module::action::<Workloads>(
    "rplay.talos.workloads",
    "Stop the pods of a whole Talos cluster whatever their disruption budgets, or let them run again",
    Place::Controller,
    Conduct::Converges,
);

choices! { enum State { Stopped = "stopped", Running = "running" } }

arguments! {
    struct Workloads {
        cluster: ClusterArguments,
        /// `stopped` cordons every node, deletes the pods that a controller will make again, and waits for their
        /// volumes to be detached. `running` waits for the nodes' kubelets, and then lifts rplay's cordons.
        state: State,
        /// The pods of these namespaces stay, since the others need them to the end.
        keep_namespaces: Vec<String> = default("kube-system"),
        /// Seconds to wait for the pods and volumes, or for the kubelets. What has not happened by then is a warning.
        timeout: u32 = default("120"),
        /// With `running`, seconds to wait for the Kubernetes API before that.
        api_timeout: u32 = default("600"),
    }
}

impl Action for Workloads {
    const RUNS_IN_CHECK_MODE: bool = true;

    async fn run(self, call: &Call) -> Result<Outcome> {
        let cluster = self.cluster.open_existing(call)?;
        match self.state {
            State::Stopped => self.stop(&cluster, call.check_mode).await,
            State::Running => self.release(&cluster, call.check_mode).await,
        }
    }
}

impl Workloads {
    async fn stop(&self, cluster: &Cluster, dry: bool) -> Result<Outcome> {
        let deadline = Deadline::after(seconds(self.timeout));
        let api = match answer_within(cluster.connect_timeout, kubernetes::connect(cluster)).await {
            Ok(api) => api,
            // An earlier run may have got that far. Each node still stops its own pods.
            Err(error) => {
                let warnings =
                    vec![format!("no workload was stopped ahead of its node: {}", error.message())];
                return Ok(Outcome { warnings, ..Outcome::ok() });
            }
        };
        let mut outcome = Outcome::ok();
        let work = async {
            let nodes = registered(cluster, &api).await?;
            // A pod on a node that is down would never end.
            let answers = |node| {
                answer_within(cluster.connect_timeout, async move { Ok(cluster.connect(node).await?) })
            };
            let answers = join_all(nodes.iter().map(|(node, _)| answers(&node.address))).await;
            let alive = nodes.iter().zip(answers).filter(|(_, answer)| answer.is_ok());
            let alive: Vec<_> = alive.map(|((_, object), _)| kube::name(object)).collect();
            // All are cordoned first, or the pods of one would move to the next.
            for (node, object) in nodes.iter().filter(|(_, object)| object["spec"]["unschedulable"] != true) {
                outcome.changed = true;
                if !dry {
                    cordon(cluster, &api, node, object).await?;
                }
            }
            let pods = quiesce::replaceable_pods(&api, &alive, &self.keep_namespaces).await?;
            outcome.changed |= !pods.is_empty();
            outcome.set("pods", pods.iter().map(kube::title).collect::<Vec<_>>());
            if !dry {
                outcome.warnings.extend(quiesce::delete(&api, &pods).await?);
                let mut wait = cluster.wait("the workloads to stop", deadline.remaining());
                while let Some(obstacle) = quiesce::obstacle(&api, &alive, &pods).await? {
                    if wait.again(Error::failed(&obstacle)).await.is_err() {
                        outcome.warnings.push(format!("after {} s, {obstacle}", self.timeout));
                        break;
                    }
                }
            }
            Ok(())
        };
        answer_within(deadline.remaining() + cluster.connect_timeout, work).await?;
        Ok(outcome)
    }

    async fn release(&self, cluster: &Cluster, dry: bool) -> Result<Outcome> {
        let mut wait = cluster.wait("the Kubernetes API", seconds(self.api_timeout));
        let (mut outcome, mut kubelets) = (Outcome::ok(), None);
        let marked = loop {
            let nodes = match async { registered(cluster, &*kubernetes::connect(cluster).await?).await }.await
            {
                Ok(nodes) => nodes,
                Err(error) if dry => {
                    return Ok(Outcome::unknown(format!("the cordons are unknown: {error}")));
                }
                Err(error) => {
                    wait.again(error).await?;
                    continue;
                }
            };
            let marked: Vec<_> = nodes.into_iter().filter(|(_, object)| cordon::is_marked(object)).collect();
            // The first node to be uncordoned alone would get every pod.
            let reports =
                join_all(marked.iter().map(|(node, object)| require_kubelet(cluster, node, object))).await;
            let kubelets =
                kubelets.get_or_insert_with(|| cluster.wait("every kubelet", seconds(self.timeout)));
            match all_or_errors(reports) {
                Err(obstacle) if !dry => match kubelets.again(obstacle).await {
                    Ok(()) => continue,
                    Err(error) => outcome.warnings.push(error.message().to_owned()),
                },
                _ => {}
            }
            break marked;
        };
        outcome.changed = !marked.is_empty();
        if !dry {
            let uncordon = async |(node, object): &(&Node, Json)| {
                cluster.known.update(node, |record| record.cordoned = true).await?;
                cordon::uncordon(cluster, node, kube::name(object), cluster.connect_timeout).await
            };
            all_or_errors(join_all(marked.iter().map(uncordon)).await)?;
        }
        Ok(outcome.with("uncordoned", marked.iter().map(|(node, _)| node.name()).collect::<Vec<_>>()))
    }
}

/// A Node object says what it said before the shutdown until its kubelet reports again.
async fn require_kubelet(cluster: &Cluster, node: &Node, object: &Json) -> Result<()> {
    let boot = async { cluster.connect(&node.address).await?.boot_id().await }.await;
    let boot = boot.map_err(|failure| node.blame(failure))?;
    match kube::text(object, "/status/nodeInfo/bootID").as_bytes() == boot.trim_ascii() {
        true => Ok(()),
        false => Err(node.blame(Error::failed("its kubelet has not reported since the boot"))),
    }
}
