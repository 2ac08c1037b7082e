//! `kubernetes.core.k8s_info`

use super::connection::{ApiConnection, not_yet};
use super::display;
use super::waiting::Waiting;
use crate::error::Result;
use crate::kube::{Cluster, Json, Query, Resource};
use crate::modules::{Action, Call, Conduct, Module, Outcome, Place, arguments};
use crate::value::Value;

pub const MODULE: Module = Module::action::<K8sInfo>(
    "kubernetes.core.k8s_info",
    "Read Kubernetes objects, or wait for them.",
    Place::Controller,
    Conduct::Reads,
)
.aliases(&["community.kubernetes.k8s_info"]);

arguments! {
    struct K8sInfo {
        /// The kind, or its plural, singular or short name.
        kind: String,
        /// The kind's API version.
        api_version: String = default("v1").aliases(&["api", "version"]),
        /// One object's name.
        name: Option<String>,
        /// Without one, objects of every namespace are listed.
        namespace: Option<String>,
        /// Such as `app=web`.
        label_selectors: Vec<String> = default(""),
        /// Such as `status.phase=Running`.
        field_selectors: Vec<String> = default(""),
        /// Fields to leave out of the result.
        hidden_fields: Vec<String> = default(""),
        waiting: Waiting,
        connection: ApiConnection,
    }
}

impl Action for K8sInfo {
    const RUNS_IN_CHECK_MODE: bool = true;

    async fn run(self, call: &Call) -> Result<Outcome> {
        let access = self.connection.access(call)?;
        if let Some(unknown) = not_yet(call, &access) {
            return Ok(unknown.with("resources", Vec::<Value>::new()));
        }
        let cluster = Cluster::connect(&access).await?;
        let (api_version, kind) = (&self.api_version, &self.kind);
        let query = Query {
            namespace: self.namespace.clone().filter(|namespace| !namespace.is_empty()),
            name: self.name.clone().filter(|name| !name.is_empty()),
            labels: self.label_selectors.clone(),
            fields: self.field_selectors.clone(),
        };
        // A dry run has not created what the wait is for.
        let objects = if self.waiting.wait && !call.check_mode {
            call.report_progress(format!(
                "waiting for {kind} {}",
                query.name.as_deref().unwrap_or("objects")
            ));
            let deadline = self.waiting.deadline();
            let resource = cluster.await_resource(api_version, kind, deadline).await?;
            cluster.wait(&resource, &query, &self.waiting.goal(), deadline).await?.into_result()?
        } else if let Some(resource) = cluster.find_resource(api_version, kind).await? {
            read(&cluster, &resource, &query).await?
        } else {
            let outcome = Outcome::ok().with("resources", Vec::<Value>::new()).with("api_found", false);
            return Ok(outcome.with("msg", format!("the cluster has no kind {kind} in {api_version}")));
        };
        objects.iter().for_each(display::mask_secret);
        let shown: Value =
            objects.into_iter().map(|it| display::hide_fields(it, &self.hidden_fields)).collect();
        Ok(Outcome::ok().with("resources", shown).with("api_found", true))
    }
}

/// An account may be allowed to get an object but not to list its kind.
async fn read(cluster: &Cluster, resource: &Resource, query: &Query) -> Result<Vec<Json>> {
    match &query.name {
        Some(name) if query.namespace.is_some() || !resource.namespaced => {
            Ok(cluster.get(resource, query.namespace.as_deref(), name).await?.into_iter().collect())
        }
        _ => cluster.list(resource, query).await,
    }
}
