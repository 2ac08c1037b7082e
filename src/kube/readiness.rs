//! When an object counts as ready, and waits that explain themselves when they time out.

use super::{Cluster, Json, Query, Resource, items, text, title};
use crate::error::{Error, Result};
use crate::waiting::Deadline;

/// How many of the objects at fault a message describes.
const MOST_EXPLAINED: usize = 3;

#[derive(Clone, Debug)]
pub enum Goal {
    /// A workload is rolled out, a pod is ready, a CRD is established; anything else exists.
    Ready,
    Condition {
        kind: String,
        status: String,
        reason: Option<String>,
    },
    Absent,
}

impl Goal {
    pub fn condition(kind: &str) -> Self {
        Self::Condition { kind: kind.to_owned(), status: "True".to_owned(), reason: None }
    }

    /// What `object` still lacks, or `None` if it meets the goal.
    pub fn shortfall(&self, object: &Json) -> Option<String> {
        match self {
            Self::Ready => unreadiness(object),
            Self::Absent => Some(match items(object, "/metadata/finalizers") {
                [] => "it still exists".to_owned(),
                finalizers => format!("it is held by the finalizers {}", Json::from(finalizers)),
            }),
            Self::Condition { kind, status, reason } => {
                let Some(found) = condition(object, kind) else {
                    return Some(format!("it has no condition {kind}"));
                };
                if is_stale(object, &found["observedGeneration"]) {
                    return Some(format!("its condition {kind} describes an earlier version"));
                }
                let met =
                    found["status"] == *status && reason.as_ref().is_none_or(|it| found["reason"] == *it);
                (!met).then(|| describe_condition(found))
            }
        }
    }

    pub(super) fn is_met(&self, objects: &[Json]) -> bool {
        let none_short = objects.iter().all(|object| self.shortfall(object).is_none());
        none_short && (matches!(self, Self::Absent) || !objects.is_empty())
    }
}

pub struct Waited {
    /// The objects as last seen.
    pub objects: Vec<Json>,
    /// Why the wait timed out, if it did.
    pub timeout: Option<Error>,
}

impl Waited {
    pub fn into_result(self) -> Result<Vec<Json>> {
        self.timeout.map_or(Ok(self.objects), Err)
    }
}

impl Cluster {
    /// Waits until `query` selects at least one object and all meet `goal`; for `Absent`, until none is left.
    pub async fn wait(
        &self,
        resource: &Resource,
        query: &Query,
        goal: &Goal,
        deadline: Deadline,
    ) -> Result<Waited> {
        let watched = self.watch_until(resource, query, deadline, &|objects| goal.is_met(objects)).await?;
        if watched.satisfied {
            return Ok(Waited { objects: watched.objects, timeout: None });
        }
        let mut faults = Vec::new();
        for object in &watched.objects {
            if let Some(shortfall) = goal.shortfall(object).filter(|_| faults.len() < MOST_EXPLAINED) {
                faults.push(self.explain(object, &shortfall).await);
            }
        }
        if faults.is_empty() {
            faults.push(describe_absence(resource, query));
        }
        let message = format!("timed out after {} s: {}", deadline.seconds(), faults.join("\n"));
        Ok(Waited { objects: watched.objects, timeout: Some(Error::failed(message)) })
    }

    pub(super) async fn explain(&self, object: &Json, shortfall: &str) -> String {
        let causes = self.causes(object).await;
        causes.iter().fold(format!("{}: {shortfall}", title(object)), |all, cause| format!("{all}; {cause}"))
    }
}

fn describe_absence(resource: &Resource, query: &Query) -> String {
    let place = query.namespace.as_ref().map(|name| format!(" in the namespace {name}")).unwrap_or_default();
    let selectors = [query.labels.as_slice(), query.fields.as_slice()].concat().join(",");
    match &query.name {
        Some(name) => format!("there is no {} {name}{place}", resource.kind),
        None if selectors.is_empty() => format!("there is no {}{place}", resource.kind),
        None => format!("no {}{place} matches {selectors}", resource.kind),
    }
}

pub(super) fn condition<'a>(object: &'a Json, kind: &str) -> Option<&'a Json> {
    items(object, "/status/conditions").iter().find(|condition| condition["type"] == kind)
}

pub(super) fn describe_condition(condition: &Json) -> String {
    let details: Vec<&str> = ["/reason", "/message"]
        .iter()
        .map(|field| text(condition, field))
        .filter(|it| !it.is_empty())
        .collect();
    let state = format!("{} is {}", text(condition, "/type"), text(condition, "/status"));
    if details.is_empty() { state } else { format!("{state} ({})", details.join(": ")) }
}

fn is_stale(object: &Json, observed: &Json) -> bool {
    observed.as_i64().is_some_and(|seen| Some(seen) < object["metadata"]["generation"].as_i64())
}

fn unreadiness(object: &Json) -> Option<String> {
    let count = |pointer| object.pointer(pointer).and_then(Json::as_i64).unwrap_or(0);
    let rollout = |wanted: i64, ready: i64, updated: i64, total: i64| {
        if count("/status/observedGeneration") < count("/metadata/generation") {
            Some("its controller has not seen the latest change".to_owned())
        } else if [ready, updated, total] != [wanted; 3] {
            Some(format!("{ready} of {wanted} pods are ready, and {updated} of {total} are up to date"))
        } else {
            None
        }
    };
    let (wanted, total) = (count("/spec/replicas"), count("/status/replicas"));
    match (text(object, "/apiVersion"), text(object, "/kind")) {
        ("apps/v1", "Deployment") => {
            rollout(wanted, count("/status/availableReplicas"), count("/status/updatedReplicas"), total)
        }
        ("apps/v1", "StatefulSet") => {
            // Pods below a partition, and all pods under OnDelete, are not meant to be updated.
            let exempt = match text(object, "/spec/updateStrategy/type") {
                "OnDelete" => wanted,
                _ => count("/spec/updateStrategy/rollingUpdate/partition"),
            };
            let updated = (count("/status/updatedReplicas") + exempt).min(wanted);
            rollout(wanted, count("/status/readyReplicas"), updated, total)
        }
        ("apps/v1", "DaemonSet") => {
            let wanted = count("/status/desiredNumberScheduled");
            rollout(wanted, count("/status/numberReady"), count("/status/updatedNumberScheduled"), wanted)
        }
        ("v1", "Pod") => {
            let containers = items(object, "/status/containerStatuses");
            let ready = !containers.is_empty() && containers.iter().all(|each| each["ready"] == true);
            (!ready).then(|| format!("it is {} and not ready", text(object, "/status/phase")))
        }
        ("apiextensions.k8s.io/v1", "CustomResourceDefinition") => {
            Goal::condition("Established").shortfall(object)
        }
        _ => None,
    }
}
