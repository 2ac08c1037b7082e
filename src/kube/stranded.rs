//! Waits that do not count the pods which are stranded on a node that has stopped reporting.

use std::time::Duration;

use super::readiness::{Goal, condition};
use super::{Cluster, Json, Query, Resource, items, name, namespace, text};
use crate::error::Result;
use crate::waiting::Deadline;

const LOOK_EVERY: Duration = Duration::from_secs(2);
const TIME_FOR_NODES: Duration = Duration::from_secs(15);

impl Cluster {
    /// The nodes whose kubelet is not heard from. One that only lacks a CNI says so itself: it is `False`,
    /// not `Unknown`. A user who may not list nodes sees none.
    pub async fn silent_nodes(&self) -> Vec<String> {
        let listing = async { self.list(&self.resource("v1", "Node").await?, &Query::default()).await };
        let nodes = tokio::time::timeout(TIME_FOR_NODES, listing).await.ok().and_then(Result::ok);
        let is_silent = |node: &&Json| condition(node, "Ready").is_some_and(|it| it["status"] == "Unknown");
        nodes.iter().flatten().filter(is_silent).map(|node| name(node).to_owned()).collect()
    }

    /// Like [`Cluster::wait`], but it also ends when only stranded pods are lacking.
    pub async fn wait_on_live_nodes(
        &self,
        resource: &Resource,
        query: &Query,
        goal: &Goal,
        deadline: Deadline,
    ) -> Result<()> {
        let mut span = Duration::ZERO;
        loop {
            let next_look = Deadline::after(span.min(deadline.remaining()));
            let watched = self.watch_until(resource, query, next_look, &|all| goal.is_met(all)).await?;
            if watched.satisfied || self.lacks_only_stranded_pods(&watched.objects, goal).await? {
                return Ok(());
            }
            if deadline.has_passed() {
                return self.wait(resource, query, goal, deadline).await?.into_result().map(drop);
            }
            span = LOOK_EVERY;
        }
    }

    pub(super) async fn has_stranded_pods(&self, workload: &Json, silent: &[String]) -> bool {
        self.pods_of(workload).await.iter().flatten().any(|pod| is_stranded(pod, silent))
    }

    async fn lacks_only_stranded_pods(&self, objects: &[Json], goal: &Goal) -> Result<bool> {
        let kind = objects.first().map_or("", |object| text(object, "/kind"));
        if !(kind == "Pod" || is_workload(kind) && matches!(goal, Goal::Ready)) {
            return Ok(false);
        }
        let silent = self.silent_nodes().await;
        if kind == "Pod" {
            let live: Vec<Json> = objects.iter().filter(|pod| !is_stranded(pod, &silent)).cloned().collect();
            return Ok(goal.is_met(&live));
        }
        for workload in objects.iter().filter(|object| goal.shortfall(object).is_some()) {
            if silent.is_empty() || !self.is_rolled_out_on_live_nodes(workload, &silent).await? {
                return Ok(false);
            }
        }
        Ok(true)
    }

    /// A workload with no pod on a live node serves nobody, so it is not.
    async fn is_rolled_out_on_live_nodes(&self, workload: &Json, silent: &[String]) -> Result<bool> {
        let count = |pointer| workload.pointer(pointer).and_then(Json::as_u64).unwrap_or(0);
        let mut pods = self.pods_of(workload).await.unwrap_or_default();
        // The replacement of a stranded pod may have nowhere to go.
        pods.retain(|pod| !text(pod, "/spec/nodeName").is_empty() && may_belong_to(pod, workload));
        let (stranded, live): (Vec<&Json>, Vec<&Json>) = pods.iter().partition(|it| is_stranded(it, silent));
        let wanted = count("/spec/replicas").max(count("/status/desiredNumberScheduled"));
        if stranded.is_empty()
            || live.is_empty()
            || (pods.len() as u64) < wanted
            || count("/status/observedGeneration") < count("/metadata/generation")
        {
            return Ok(false);
        }
        for pod in live {
            let is_ready = condition(pod, "Ready").is_some_and(|it| it["status"] == "True");
            if !is_ready || !self.is_up_to_date(pod, workload).await? {
                return Ok(false);
            }
        }
        Ok(true)
    }

    async fn is_up_to_date(&self, pod: &Json, workload: &Json) -> Result<bool> {
        const REVISION: &str = "deployment.kubernetes.io/revision";
        let (labels, annotations) = (&pod["metadata"]["labels"], &workload["metadata"]["annotations"]);
        Ok(match text(workload, "/kind") {
            _ if text(workload, "/spec/updateStrategy/type") == "OnDelete" => true,
            "DaemonSet" => {
                labels["pod-template-generation"] == annotations["deprecated.daemonset.template.generation"]
            }
            "StatefulSet" => labels["controller-revision-hash"] == workload["status"]["updateRevision"],
            _ => {
                let sets = self.resource("apps/v1", "ReplicaSet").await?;
                let set =
                    self.get(&sets, namespace(pod), text(pod, "/metadata/ownerReferences/0/name")).await?;
                set.is_some_and(|set| set["metadata"]["annotations"][REVISION] == annotations[REVISION])
            }
        })
    }
}

pub(super) fn is_workload(kind: &str) -> bool {
    matches!(kind, "Deployment" | "StatefulSet" | "DaemonSet")
}

fn is_stranded(pod: &Json, silent: &[String]) -> bool {
    silent.iter().any(|node| node == text(pod, "/spec/nodeName"))
}

/// A Job's pods may carry the same labels, and evicted pods linger.
fn may_belong_to(pod: &Json, workload: &Json) -> bool {
    let is_its = |owner: &Json| match text(workload, "/kind") {
        "Deployment" => text(owner, "/name").rsplit_once('-').is_some_and(|(stem, _)| stem == name(workload)),
        _ => owner["uid"] == workload["metadata"]["uid"],
    };
    !matches!(text(pod, "/status/phase"), "Succeeded" | "Failed")
        && items(pod, "/metadata/ownerReferences").iter().any(is_its)
}
