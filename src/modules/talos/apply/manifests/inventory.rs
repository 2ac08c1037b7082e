//! Talos's list of the objects that it has made: the keys of a ConfigMap, which talosctl reads too.

use std::collections::BTreeSet;

use serde_json::{Map, json};

use super::has_heir;
use crate::error::{Error, Result};
use crate::kube::object::{Change, Strategy, Writing};
use crate::kube::{self, Json};
use crate::warnings::warn;

const NAME: &str = "talos-bootstrap-manifests-inventory";
const OWNER: &str = "config.k8s.io/owning-inventory";
/// Deleting one of these takes data with it that no manifest holds.
const PRECIOUS: [&str; 4] =
    ["Namespace", "CustomResourceDefinition", "PersistentVolumeClaim", "PersistentVolume"];

/// The objects of the present manifests, each as `NAMESPACE_NAME_GROUP_KIND`.
#[derive(Default)]
pub struct Inventory(BTreeSet<String>);

pub fn mark(object: &mut Json) {
    if let Some(metadata) = object.get_mut("metadata").and_then(Json::as_object_mut) {
        let mut annotations =
            metadata.get("annotations").and_then(Json::as_object).cloned().unwrap_or_default();
        annotations.insert(OWNER.to_owned(), NAME.into());
        metadata.insert("annotations".to_owned(), annotations.into());
    }
}

pub fn other_owner(live: &Json) -> Option<&str> {
    live["metadata"]["annotations"][OWNER].as_str().filter(|owner| *owner != NAME)
}

impl Inventory {
    pub fn add(&mut self, object: &Json) {
        let group = kube::text(object, "/apiVersion").split_once('/').unwrap_or_default().0;
        // The names of roles have colons, which a ConfigMap's keys may not.
        let (namespace, name) =
            (kube::namespace(object).unwrap_or_default(), kube::name(object).replace(':', "__"));
        self.0.insert(format!("{namespace}_{name}_{group}_{}", kube::text(object, "/kind")));
    }

    /// Deletes what the stored list has and the manifests no longer do, and then stores this list.
    pub async fn prune(self, api: &kube::Cluster, writing: Writing) -> Result<Vec<Change>> {
        let maps = api.resource("v1", "ConfigMap").await?;
        let mut list = json!({"apiVersion": "v1", "kind": "ConfigMap", "metadata": {"namespace": "kube-system", "name": NAME}});
        let stored = api.current(&maps, &list).await?.unwrap_or_default();
        let (kinds, mut changes) = (api.capabilities().await?, Vec::new());
        let mut kept = self.0.clone();
        let listed = Vec::from_iter(stored["data"].as_object().into_iter().flat_map(Map::keys));
        for key in listed {
            let Some([namespace, name, group, kind]) = parts(key).filter(|_| !self.0.contains(key)) else {
                continue;
            };
            let Some(version) = api_version(&kinds, group, kind) else { continue };
            let resource = api.resource(version, kind).await?;
            let Some(live) = api.get(&resource, Some(namespace), &name.replace("__", ":")).await? else {
                continue;
            };
            // Talos 1.13.0 listed some objects under a namespace that their kind does not have.
            let mut alias = Self::default();
            alias.add(&live);
            if alias.0.is_subset(&self.0) || has_heir(&live) {
                continue;
            }
            if PRECIOUS.contains(&kind) {
                let text =
                    format!("{} is no longer in Talos's manifests, and may hold data", kube::title(&live));
                warn(Error::failed(text).with_hint("delete it yourself if you no longer need it"));
                kept.insert(key.clone());
                continue;
            }
            let deleted =
                api.delete(&resource, &live, &json!({"propagationPolicy": "Background"}), writing).await?;
            changes.push(Change { after: None, ..deleted });
        }
        list["data"] = kept.into_iter().map(|key| (key, Json::from(""))).collect();
        api.ensure(&maps, &list, &Strategy::Replace, writing).await?;
        Ok(changes)
    }
}

fn parts(key: &str) -> Option<[&str; 4]> {
    let (namespace, rest) = key.split_once('_')?;
    let (rest, kind) = rest.rsplit_once('_')?;
    let (name, group) = rest.rsplit_once('_')?;
    Some([namespace, name, group, kind])
}

/// `kinds` are the cluster's, each as `apps/v1/Deployment`.
fn api_version<'a>(kinds: &'a [String], group: &str, kind: &str) -> Option<&'a str> {
    let mut versions = kinds.iter().filter_map(|it| it.strip_suffix(kind)?.strip_suffix('/'));
    versions.find(|version| version.split_once('/').unwrap_or_default().0 == group)
}
