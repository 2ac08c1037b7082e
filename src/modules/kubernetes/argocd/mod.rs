//! `rplay.k8s.argocd_*`: Argo CD's Applications, through the Kubernetes API alone.

pub mod applications;
pub mod cutover;
mod difference;
pub mod info;
pub mod remove;

use std::sync::Arc;

use serde_json::json;

use crate::error::Result;
use crate::kube::{Cluster, Json, Query, Resource, text};

const API_VERSION: &str = "argoproj.io/v1alpha1";
/// The field manager under which Argo CD applies.
const MANAGER: &str = "argocd-controller";

/// The Applications of one namespace.
struct Applications {
    cluster: Arc<Cluster>,
    resource: Resource,
    namespace: String,
}

impl Applications {
    /// `None` until Argo CD is installed.
    async fn find(cluster: Arc<Cluster>, namespace: &str) -> Result<Option<Self>> {
        let resource = cluster.find_resource(API_VERSION, "Application").await?;
        Ok(resource.map(|resource| Self { cluster, resource, namespace: namespace.to_owned() }))
    }

    async fn all(&self) -> Result<Vec<Json>> {
        self.cluster
            .list(&self.resource, &Query { namespace: Some(self.namespace.clone()), ..Query::default() })
            .await
    }

    async fn get(&self, name: &str) -> Result<Option<Json>> {
        self.cluster.get(&self.resource, Some(&self.namespace), name).await
    }
}

pub fn is_automated(application: &Json) -> bool {
    let automated = &application["spec"]["syncPolicy"]["automated"];
    automated.is_object() && automated["enabled"] != false
}

/// Without what Argo CD's controller changes at any moment.
fn declared_part(application: Json) -> Json {
    let metadata = &application["metadata"];
    let metadata =
        json!({"name": metadata["name"], "namespace": metadata["namespace"], "labels": metadata["labels"]});
    json!({"kind": application["kind"], "metadata": metadata, "spec": application["spec"]})
}

/// The sources of a spec, or of what was compared.
fn sources(spec: &Json) -> &[Json] {
    match spec["sources"].as_array() {
        Some(sources) if !sources.is_empty() => sources,
        _ => std::slice::from_ref(&spec["source"]),
    }
}

/// Helm's reference to a source's chart, and its repository unless that is a registry.
pub fn chart_of(source: &Json) -> (String, Option<&str>) {
    match (text(source, "/repoURL"), text(source, "/chart")) {
        (repository, chart) if repository.contains("://") => (chart.to_owned(), Some(repository)),
        (registry, chart) => (format!("oci://{}/{chart}", registry.trim_end_matches('/')), None),
    }
}

/// `present`, and those of `more` that set something which it does not.
pub fn with_options(present: &[Json], more: &[impl AsRef<str>]) -> Vec<Json> {
    let is_set =
        |option: &str| present.iter().any(|it| text(it, "").split('=').next() == option.split('=').next());
    present
        .iter()
        .cloned()
        .chain(more.iter().map(AsRef::as_ref).filter(|it| !is_set(it)).map(Json::from))
        .collect()
}

/// An object with no more than its name, from an entry of `status.resources`.
pub fn stub(listed: &Json) -> Json {
    let version = format!("{}/{}", text(listed, "/group"), text(listed, "/version"));
    let metadata = json!({"name": listed["name"], "namespace": listed["namespace"]});
    json!({"apiVersion": version.trim_start_matches('/'), "kind": listed["kind"], "metadata": metadata})
}
