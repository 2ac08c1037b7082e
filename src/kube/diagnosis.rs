//! Why an object is not ready: what its pods, conditions and events say.

use std::time::Duration;

use super::readiness::{Goal, condition, describe_condition};
use super::{Cluster, Json, Query, items, name, namespace, text};

/// The wait has failed already; its explanation must not hold up the failure.
const TIME_ALLOWED: Duration = Duration::from_secs(15);
const MOST_PODS: usize = 2;

impl Cluster {
    /// Whatever can be found out. A lookup that fails only makes the list shorter.
    pub(super) async fn causes(&self, object: &Json) -> Vec<String> {
        let mut causes = Vec::new();
        let gather = async {
            causes.extend(pod_fault(object));
            causes.extend(condition(object, "ReplicaFailure").map(describe_condition));
            let pods = self.pods_of(object).await.unwrap_or_default();
            for pod in pods.iter().filter(|pod| Goal::Ready.shortfall(pod).is_some()).take(MOST_PODS) {
                let details: Vec<String> =
                    pod_fault(pod).into_iter().chain(self.last_warning(pod).await).collect();
                let details = if details.is_empty() { "not ready".to_owned() } else { details.join(", ") };
                causes.push(format!("pod {}: {details}", name(pod)));
            }
            causes.extend(self.last_warning(object).await);
        };
        tokio::time::timeout(TIME_ALLOWED, gather).await.ok();
        causes
    }

    pub(super) async fn pods_of(&self, workload: &Json) -> Option<Vec<Json>> {
        let labels = workload.pointer("/spec/selector/matchLabels")?.as_object()?;
        let labels = labels.iter().map(|(key, value)| format!("{key}={}", text(value, ""))).collect();
        let query = Query { namespace: Some(namespace(workload)?.to_owned()), labels, ..Query::default() };
        self.list(&self.resource("v1", "Pod").await.ok()?, &query).await.ok()
    }

    async fn last_warning(&self, object: &Json) -> Option<String> {
        let uid = text(object, "/metadata/uid");
        let fields = vec![format!("involvedObject.uid={uid}"), "type=Warning".to_owned()];
        let query = Query { namespace: namespace(object).map(str::to_owned), fields, ..Query::default() };
        let events = self.list(&self.resource("v1", "Event").await.ok()?, &query).await.ok()?;
        let last =
            events.iter().max_by_key(|event| text(event, "/lastTimestamp").max(text(event, "/eventTime")))?;
        Some(format!("event {}: {}", text(last, "/reason"), text(last, "/message")))
    }
}

fn pod_fault(pod: &Json) -> Option<String> {
    if let Some(scheduling) = condition(pod, "PodScheduled").filter(|found| found["status"] == "False") {
        return Some(describe_condition(scheduling));
    }
    let containers =
        items(pod, "/status/initContainerStatuses").iter().chain(items(pod, "/status/containerStatuses"));
    containers.filter(|container| container["ready"] != true).find_map(|container| {
        let state = container.pointer("/state/waiting").or(container.pointer("/state/terminated"))?;
        let summary = format!("container {} is in {}", text(container, "/name"), text(state, "/reason"));
        Some(match text(state, "/message") {
            "" => summary,
            message => format!("{summary} ({message})"),
        })
    })
}
