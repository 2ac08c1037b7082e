//! `rplay.k8s.argocd_info`

use super::super::connection::{ApiConnection, not_yet};
use super::{Applications, is_automated};
use crate::error::Result;
use crate::kube::{Cluster, Json, name};
use crate::modules::{Action, Call, Conduct, Module, Outcome, Place, arguments};

pub const MODULE: Module = Module::action::<Info>(
    "rplay.k8s.argocd_info",
    "Give Argo CD's `applications` by name, the names of those that are `automated`, and `api_found`.",
    Place::Controller,
    Conduct::Reads,
);

arguments! {
    struct Info {
        /// Argo CD's namespace.
        namespace: String = default("argocd"),
        connection: ApiConnection,
    }
}

impl Action for Info {
    const RUNS_IN_CHECK_MODE: bool = true;

    async fn run(self, call: &Call) -> Result<Outcome> {
        let access = self.connection.access(call)?;
        if let Some(unknown) = not_yet(call, &access) {
            return Ok(unknown);
        }
        let found = Applications::find(Cluster::connect(&access).await?, &self.namespace).await?;
        let all = match &found {
            Some(applications) => applications.all().await?,
            None => Vec::new(),
        };
        let automated: Vec<_> = all.iter().filter(|it| is_automated(it)).map(name).collect();
        Ok(Outcome::ok()
            .with("api_found", found.is_some())
            .with("automated", automated)
            .with("applications", Json::from_iter(all.iter().map(|it| (name(it), it.clone())))))
    }
}
