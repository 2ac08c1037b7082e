//! Stops the pods of a cluster that is about to be switched off. Unlike a drain, this has nowhere to move them,
//! so no disruption budget could be met, and it removes no pod that nothing would make again.

use futures_util::{StreamExt, stream};
use http::Method;
use serde_json::json;

use super::cluster::Request;
use super::{Cluster, Json, items, name, namespace, text, title};
use crate::error::Result;

const AT_ONCE: usize = 16;

fn runs_on(pod: &Json, nodes: &[&str]) -> bool {
    nodes.contains(&text(pod, "/spec/nodeName"))
        && !matches!(text(pod, "/status/phase"), "Succeeded" | "Failed")
}

/// Static pods belong to their Node, and a DaemonSet's would come straight back.
pub async fn replaceable_pods(cluster: &Cluster, nodes: &[&str], kept: &[String]) -> Result<Vec<Json>> {
    let replaces =
        |owner: &Json| owner["controller"] == true && !["DaemonSet", "Node"].contains(&text(owner, "/kind"));
    let mut pods = cluster.list_all("v1", "Pod").await?;
    pods.retain(|pod| {
        runs_on(pod, nodes)
            && items(pod, "/metadata/ownerReferences").iter().any(replaces)
            && !kept.iter().any(|kept| namespace(pod) == Some(kept))
    });
    Ok(pods)
}

/// Each pod gets its own grace period. Gives the refusals, such as a webhook's.
pub async fn delete(cluster: &Cluster, pods: &[Json]) -> Result<Vec<String>> {
    let resource = cluster.resource("v1", "Pod").await?;
    let mut deletions = Vec::new();
    for pod in pods {
        // The precondition spares a StatefulSet's replacement, which has the same name.
        let options = json!({"preconditions": {"uid": pod["metadata"]["uid"]}});
        let request = Request::new(Method::DELETE, resource.object_path(namespace(pod), name(pod))?, &[])
            .with_body("application/json", &options);
        deletions.push(async move {
            let refusal = match cluster.send(&request).await {
                Ok(reply) if reply.is_success() || [404, 409].contains(&reply.code) => return None,
                Ok(reply) => reply.message(),
                Err(error) => error.message().to_owned(),
            };
            Some(format!("{} was not stopped ahead of its node: {refusal}", title(pod)))
        });
    }
    let refusals: Vec<_> = stream::iter(deletions).buffer_unordered(AT_ONCE).collect().await;
    Ok(refusals.into_iter().flatten().collect())
}

/// What is left to wait for: pods among `deleted` that are ending, and then volumes that no pod uses any more.
pub async fn obstacle(cluster: &Cluster, nodes: &[&str], deleted: &[Json]) -> Result<Option<String>> {
    let mut pods = cluster.list_all("v1", "Pod").await?;
    pods.retain(|pod| runs_on(pod, nodes));
    let is_ending = |pod: &&Json| {
        !pod["metadata"]["deletionTimestamp"].is_null()
            && deleted.iter().any(|it| it["metadata"]["uid"] == pod["metadata"]["uid"])
    };
    let ending: Vec<_> = pods.iter().filter(is_ending).map(title).collect();
    if !ending.is_empty() {
        return Ok(Some(format!("these have not ended: {}", ending.join(", "))));
    }
    let attachments = cluster.list_all("storage.k8s.io/v1", "VolumeAttachment").await?;
    let claims = cluster.list_all("v1", "PersistentVolumeClaim").await?;
    let is_attached = |claim: &&Json| {
        attachments.iter().any(|attachment| {
            nodes.contains(&text(attachment, "/spec/nodeName"))
                && attachment["spec"]["source"]["persistentVolumeName"].as_str()
                    == Some(text(claim, "/spec/volumeName"))
        })
    };
    let is_idle = |claim: &&Json| !pods.iter().any(|pod| uses(pod, claim));
    let attached: Vec<_> = claims.iter().filter(is_attached).filter(is_idle).map(title).collect();
    Ok((!attached.is_empty()).then(|| format!("these are still attached: {}", attached.join(", "))))
}

fn uses(pod: &Json, claim: &Json) -> bool {
    let is_claim = |volume: &Json| match volume.get("ephemeral") {
        Some(_) => format!("{}-{}", name(pod), text(volume, "/name")) == name(claim),
        None => text(volume, "/persistentVolumeClaim/claimName") == name(claim),
    };
    namespace(pod) == namespace(claim) && items(pod, "/spec/volumes").iter().any(is_claim)
}
