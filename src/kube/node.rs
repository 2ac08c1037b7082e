//! Cordoning, draining and waiting for nodes.

use std::time::Duration;

use futures_util::future::try_join_all;
use http::Method;
use serde_json::json;

use super::cluster::Request;
use super::{Cluster, Json, Query, Resource, items, name, namespace, text};
use crate::error::{Context, Error, Result};
use crate::waiting::Deadline;

#[derive(Clone, Debug)]
pub struct Drain {
    /// For the evictions and for the pods to go, together.
    pub timeout: Duration,
    /// Whether to wait until the evicted pods are gone.
    pub wait: bool,
    /// Also remove pods that no controller would replace.
    pub force: bool,
    pub ignore_daemonsets: bool,
    pub delete_emptydir_data: bool,
    /// Delete pods instead, which passes over disruption budgets.
    pub disable_eviction: bool,
    pub grace_period: Option<i64>,
    pub pod_selectors: Vec<String>,
    /// Only report what would be done.
    pub dry_run: bool,
}

impl Default for Drain {
    fn default() -> Self {
        Self {
            timeout: Duration::from_secs(300),
            wait: true,
            force: false,
            ignore_daemonsets: false,
            delete_emptydir_data: false,
            disable_eviction: false,
            grace_period: None,
            pod_selectors: Vec::new(),
            dry_run: false,
        }
    }
}

pub struct Drained {
    /// Whether the node was schedulable before.
    pub cordoned: bool,
    /// The removed pods, as `namespace/name`.
    pub pods: Vec<String>,
    pub warnings: Vec<String>,
}

pub async fn is_schedulable(cluster: &Cluster, node: &str) -> Result<bool> {
    let found = cluster.get(&cluster.resource("v1", "Node").await?, None, node).await?;
    let found = found.ok_or_else(|| Error::failed(format!("the cluster has no node {node}")))?;
    Ok(found["spec"]["unschedulable"] != true)
}

/// Cordons or uncordons, and returns whether that changed anything.
pub async fn set_schedulable(cluster: &Cluster, node: &str, schedulable: bool) -> Result<bool> {
    if is_schedulable(cluster, node).await? == schedulable {
        return Ok(false);
    }
    patch(cluster, node, &json!({"spec": {"unschedulable": !schedulable}})).await?;
    Ok(true)
}

/// Sends a JSON merge patch, and returns the node as it then is.
pub async fn patch(cluster: &Cluster, node: &str, patch: &Json) -> Result<Json> {
    let path = cluster.resource("v1", "Node").await?.object_path(None, node)?;
    let request = Request::new(Method::PATCH, path, &[]).with_body("application/merge-patch+json", patch);
    cluster.send(&request).await?.into_body().with_context(|| format!("cannot change the node {node}"))
}

/// Cordons the node and evicts its pods. If a pod may not be removed, the node is left as it was;
/// after a timeout it stays cordoned.
pub async fn drain(cluster: &Cluster, node: &str, options: &Drain) -> Result<Drained> {
    let deadline = Deadline::after(options.timeout);
    let pods = cluster.resource("v1", "Pod").await?;
    let fields = vec![format!("spec.nodeName={node}")];
    let query = Query { fields, labels: options.pod_selectors.clone(), ..Query::default() };
    let attempt = || format!("cannot drain {node}");

    let cordoned = is_schedulable(cluster, node).await?;
    let mut selection = select(cluster.list(&pods, &query).await?, options).with_context(attempt)?;
    if !options.dry_run {
        if set_schedulable(cluster, node, false).await? {
            // More pods may have arrived before the cordon.
            selection = select(cluster.list(&pods, &query).await?, options).with_context(attempt)?;
        }
        let evictions = selection.pods.iter().map(|pod| evict(cluster, &pods, pod, options, deadline));
        try_join_all(evictions).await.with_context(attempt)?;
        if options.wait {
            await_departure(cluster, &pods, &query, &selection.pods, deadline).await.with_context(attempt)?;
        }
    }
    Ok(Drained {
        cordoned,
        pods: selection.pods.iter().map(full_name).collect(),
        warnings: selection.warnings,
    })
}

struct Selection {
    pods: Vec<Json>,
    warnings: Vec<String>,
}

/// Chooses the pods to remove, by kubectl's rules.
fn select(pods: Vec<Json>, options: &Drain) -> Result<Selection> {
    let (mut daemons, mut unmanaged, mut with_data, mut chosen) = (vec![], vec![], vec![], vec![]);
    for pod in pods {
        if !pod["metadata"]["annotations"]["kubernetes.io/config.mirror"].is_null() {
            continue;
        }
        if !matches!(text(&pod, "/status/phase"), "Succeeded" | "Failed") {
            match items(&pod, "/metadata/ownerReferences").iter().find(|owner| owner["controller"] == true) {
                Some(owner) if owner["kind"] == "DaemonSet" => {
                    daemons.push(full_name(&pod));
                    continue;
                }
                Some(_) => {}
                None => unmanaged.push(full_name(&pod)),
            }
            if items(&pod, "/spec/volumes").iter().any(|volume| volume.get("emptyDir").is_some()) {
                with_data.push(full_name(&pod));
            }
        }
        chosen.push(pod);
    }
    let (mut warnings, mut obstacles) = (Vec::new(), Vec::new());
    for (names, what, option, allowed, action) in [
        (daemons, "pods of DaemonSets", "ignore_daemonsets", options.ignore_daemonsets, "left"),
        (unmanaged, "pods that no controller would replace", "force", options.force, "removed"),
        (
            with_data,
            "pods with emptyDir data",
            "delete_emptydir_data",
            options.delete_emptydir_data,
            "removed",
        ),
    ] {
        match (names.join(", "), allowed) {
            (names, _) if names.is_empty() => {}
            (names, true) => warnings.push(format!("{action} {what}: {names}")),
            (names, false) => obstacles.push(format!("it has {what} ({names}), and {option} is not set")),
        }
    }
    if obstacles.is_empty() {
        Ok(Selection { pods: chosen, warnings })
    } else {
        Err(Error::failed(obstacles.join("; ")))
    }
}

async fn evict(
    cluster: &Cluster,
    pods: &Resource,
    pod: &Json,
    options: &Drain,
    deadline: Deadline,
) -> Result<()> {
    let path = pods.object_path(namespace(pod), name(pod))?;
    // The precondition spares a StatefulSet's replacement, which has the same name.
    let deletion =
        json!({"gracePeriodSeconds": options.grace_period, "preconditions": {"uid": pod["metadata"]["uid"]}});
    let request = if options.disable_eviction {
        Request::new(Method::DELETE, path, &[]).with_body("application/json", &deletion)
    } else {
        let metadata = json!({"name": name(pod), "namespace": namespace(pod)});
        let eviction = json!({"apiVersion": "policy/v1", "kind": "Eviction", "metadata": metadata, "deleteOptions": deletion});
        Request::new(Method::POST, format!("{path}/eviction"), &[]).with_body("application/json", &eviction)
    };
    let request = request.patient_until(deadline);
    loop {
        let reply = cluster.send(&request).await?;
        match reply.code {
            404 => return Ok(()),
            409 if reply.message().contains("UID") => return Ok(()),
            409 | 429 if !deadline.has_passed() => deadline.pause().await,
            429 => {
                let budget = text(&reply.body, "/details/causes/0/message");
                let (pod, seconds) = (full_name(pod), deadline.seconds());
                return Err(Error::failed(format!(
                    "the pod {pod} could not be evicted in {seconds} s: {budget}"
                )));
            }
            _ => return reply.into_body().map(drop).with_context(|| format!("the pod {}", full_name(pod))),
        }
    }
}

async fn await_departure(
    cluster: &Cluster,
    pods: &Resource,
    query: &Query,
    evicted: &[Json],
    deadline: Deadline,
) -> Result<()> {
    let was_evicted = |pod: &Json| evicted.iter().any(|it| it["metadata"]["uid"] == pod["metadata"]["uid"]);
    let watched =
        cluster.watch_until(pods, query, deadline, &|present| !present.iter().any(was_evicted)).await?;
    if watched.satisfied {
        return Ok(());
    }
    let left: Vec<String> = watched.objects.iter().filter(|pod| was_evicted(pod)).map(full_name).collect();
    Err(Error::failed(format!(
        "these pods are still there after {} s: {}",
        deadline.seconds(),
        left.join(", ")
    )))
}

fn full_name(pod: &Json) -> String {
    format!("{}/{}", namespace(pod).unwrap_or_default(), name(pod))
}
