//! The volumes whose data would go with the nodes.

use std::collections::BTreeSet;

use super::identify::{Leaver, Trace};
use crate::error::Result;
use crate::kube::{self, Json, Query};
use crate::modules::arguments;
use crate::modules::arguments::Nested;
use crate::modules::talos::kubernetes;

arguments! {
    pub struct Replicas {
        /// A kind that the cluster lacks is passed over.
        api_version: String,
        /// Each object of this kind is one copy of a volume.
        kind: String,
        /// A JSON pointer to its volume's name.
        volume: String,
        /// A JSON pointer to its node's name.
        node: String,
        /// Pointers to text that a whole copy has.
        has: Vec<String> = default(""),
        /// Pointers to text that a whole copy lacks.
        lacks: Vec<String> = default(""),
    }
}

/// The names of those that have no whole copy on a Ready node that stays.
pub async fn stranded(
    api: &kube::Cluster,
    rules: &[Nested<Replicas>],
    leavers: &[&Leaver],
) -> Result<BTreeSet<String>> {
    let is_leaving = |object: &Json| leavers.iter().any(|leaver| leaver.owns(&Trace::of_object(object)));
    let (leaving, staying): (Vec<_>, Vec<_>) =
        kubernetes::nodes(api).await?.into_iter().partition(is_leaving);
    let leaves = |name: &str| {
        leavers.iter().any(|leaver| leaver.is_called(name))
            || leaving.iter().any(|node| kube::name(node) == name)
    };
    let mut volumes = BTreeSet::new();
    for Nested(rule) in rules {
        let Some(resource) = api.find_resource(&rule.api_version, &rule.kind).await? else { continue };
        let replicas = api.list(&resource, &Query::default()).await?;
        let remains = |replica: &&Json| {
            let is_set = |pointer: &String| !kube::text(replica, pointer).is_empty();
            let holds_it = |node: &&Json| kube::name(node) == kube::text(replica, &rule.node);
            rule.has.iter().all(is_set)
                && !rule.lacks.iter().any(is_set)
                && staying.iter().find(holds_it).is_some_and(kubernetes::is_ready)
        };
        let volume = |replica: &Json| kube::text(replica, &rule.volume).to_owned();
        let safe: BTreeSet<_> = replicas.iter().filter(remains).map(volume).collect();
        let touched = replicas.iter().filter(|replica| leaves(kube::text(replica, &rule.node))).map(volume);
        volumes.extend(touched.filter(|name| !safe.contains(name)));
    }

    // A local volume is its own only copy. It is tied to a label that no node which stays has.
    let ties = |rule: &Json| {
        let has = |node: &Json, value: &Json| node["metadata"]["labels"][kube::text(rule, "/key")] == *value;
        let goes = |value: &Json| {
            (value.as_str().is_some_and(leaves) || leaving.iter().any(|node| has(node, value)))
                && !staying.iter().any(|node| has(node, value))
        };
        rule["operator"] == "In" && kube::items(rule, "/values").iter().all(goes)
    };
    for volume in api.list(&api.resource("v1", "PersistentVolume").await?, &Query::default()).await? {
        let terms = kube::items(&volume, "/spec/nodeAffinity/required/nodeSelectorTerms");
        let is_tied = |term| {
            ["/matchExpressions", "/matchFields"].iter().flat_map(|it| kube::items(term, it)).any(ties)
        };
        if !volume["spec"]["claimRef"].is_null() && !terms.is_empty() && terms.iter().all(is_tied) {
            volumes.insert(kube::name(&volume).to_owned());
        }
    }
    Ok(volumes)
}
