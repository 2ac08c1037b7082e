//! `rplay.k8s.argocd_remove`

use std::time::Duration;

use serde_json::json;

use super::super::connection::{ApiConnection, not_yet};
use super::Applications;
use crate::error::Result;
use crate::kube::object::Writing;
use crate::kube::{Cluster, Json, items, text};
use crate::modules::{Action, Call, Conduct, Module, Outcome, Place, arguments};
use crate::waiting::Deadline;

pub const MODULE: Module = Module::action::<Remove>(
    "rplay.k8s.argocd_remove",
    "Delete Argo CD Applications, and nothing that they manage. No hook runs.",
    Place::Controller,
    Conduct::Converges,
);

arguments! {
    struct Remove {
        /// The Applications' names.
        names: Vec<String>,
        /// Argo CD's namespace.
        namespace: String = default("argocd"),
        connection: ApiConnection,
    }
}

impl Action for Remove {
    const RUNS_IN_CHECK_MODE: bool = true;

    async fn run(self, call: &Call) -> Result<Outcome> {
        let access = self.connection.access(call)?;
        if let Some(unknown) = not_yet(call, &access) {
            return Ok(unknown);
        }
        let mut outcome = Outcome::ok();
        let Some(applications) =
            Applications::find(Cluster::connect(&access).await?, &self.namespace).await?
        else {
            return Ok(outcome);
        };
        for name in &self.names {
            let Some(application) = applications.get(name).await? else { continue };
            outcome.changed = true;
            if !call.check_mode {
                remove(&applications, &application).await?;
            }
        }
        Ok(outcome)
    }
}

/// Argo CD's finalizers delete the workloads and run a chart's pre-delete hooks. Its controller puts the latter back
/// at any moment, so the deletion holds only for the version that has none.
async fn remove(Applications { cluster, resource, .. }: &Applications, application: &Json) -> Result<()> {
    let writing = Writing { dry_run: false, deadline: Deadline::after(Duration::from_secs(60)) };
    let detach = |live: &Json| {
        let mut finalizers = items(live, "/metadata/finalizers").to_vec();
        finalizers.retain(|finalizer| !text(finalizer, "").contains(".argocd.argoproj.io"));
        Some(json!({"metadata": {"finalizers": finalizers}}))
    };
    while let Some(detached) = cluster.amend(resource, application, detach).await? {
        let options = json!({"preconditions": {"resourceVersion": detached["metadata"]["resourceVersion"]}});
        match cluster.delete(resource, &detached, &options, writing).await {
            Err(_) if !writing.deadline.has_passed() => writing.deadline.pause().await,
            ended => return ended.map(drop),
        }
    }
    Ok(())
}
