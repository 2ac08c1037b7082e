//! `rplay.k8s.remove_release`

use serde_json::json;

use super::connection::{HelmConnection, not_yet};
use super::definitions::to_json;
use crate::error::Result;
use crate::kube::helm::{self, Releases, Removal};
use crate::kube::object::Writing;
use crate::kube::readiness::Goal;
use crate::kube::{Json, Query};
use crate::modules::arguments::seconds;
use crate::modules::{Action, Call, Conduct, Module, Outcome, Place, arguments};
use crate::value::Value;
use crate::waiting::Deadline;

pub const MODULE: Module = Module::action::<RemoveRelease>(
    "rplay.k8s.remove_release",
    "Remove a Helm release, and keep its data unless told otherwise.",
    Place::Controller,
    Conduct::Converges,
);

arguments! {
    struct RemoveRelease {
        /// The release's name.
        name: String,
        /// Its namespace.
        namespace: String,
        /// Further objects of the release, as an Argo CD Application lists them in `status.resources`.
        also: Vec<Value> = default(""),
        /// Uninstall as Helm does, with its hooks and CRDs, and delete the claims that carry the release's label.
        /// Otherwise CRDs, claims, volumes, Secrets and namespaces stay, and the result's `kept` names them.
        delete_data: bool = default("false"),
        /// With `delete_data`, delete the whole namespace too.
        delete_namespace: bool = default("false"),
        /// Seconds for each wait.
        timeout: u32 = default("600"),
        connection: HelmConnection,
    }
}

impl Action for RemoveRelease {
    const RUNS_IN_CHECK_MODE: bool = true;

    async fn run(self, call: &Call) -> Result<Outcome> {
        let access = self.connection.access(call)?;
        if let Some(unknown) = not_yet(call, &access) {
            return Ok(unknown);
        }
        let releases = Releases::connect(self.connection.helm(call)?, access).await?;
        let writing = Writing { dry_run: call.check_mode, deadline: Deadline::after(seconds(self.timeout)) };
        let record = releases.record(&self.namespace, &self.name).await?;
        let mut objects = helm::objects(record.as_ref().map_or("", |record| record.manifest()))?;
        for listed in &self.also {
            objects.push(super::argocd::stub(&to_json(listed)?));
        }
        let mut changed = record.is_some() || !objects.is_empty();
        if self.delete_data && record.is_some() && !call.check_mode {
            let removal = Removal {
                keep_history: false,
                disable_hooks: false,
                wait: true,
                timeout: seconds(self.timeout),
            };
            releases.uninstall(&self.namespace, &self.name, &removal).await?;
        }
        let kept = releases.retire(&self.name, &self.namespace, &objects, writing).await?;
        if self.delete_data {
            changed |= self.delete_data(&releases, call).await?;
        }
        Ok(Outcome::changed_if(changed).with("kept", if self.delete_data { Vec::new() } else { kept }))
    }
}

impl RemoveRelease {
    async fn delete_data(&self, Releases { cluster, .. }: &Releases, call: &Call) -> Result<bool> {
        let (kind, query) = if self.delete_namespace {
            ("Namespace", Query::named(None, &self.namespace))
        } else {
            let labels = vec![format!("app.kubernetes.io/instance={}", self.name)];
            (
                "PersistentVolumeClaim",
                Query { namespace: Some(self.namespace.clone()), labels, ..Query::default() },
            )
        };
        let writing = Writing { dry_run: call.check_mode, deadline: Deadline::after(seconds(self.timeout)) };
        let resource = cluster.resource("v1", kind).await?;
        let doomed: Vec<Json> = cluster.list(&resource, &query).await?;
        for object in &doomed {
            cluster.delete(&resource, object, &json!({}), writing).await?;
        }
        if !call.check_mode {
            cluster.wait(&resource, &query, &Goal::Absent, writing.deadline).await?.into_result()?;
        }
        Ok(!doomed.is_empty())
    }
}
