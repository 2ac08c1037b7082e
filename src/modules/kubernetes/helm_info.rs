//! `kubernetes.core.helm_info`

use super::connection::{HelmConnection, not_yet};
use super::{display, release};
use crate::error::{Context, Result};
use crate::kube::Json;
use crate::kube::helm::{self, Releases};
use crate::modules::{Action, Call, Conduct, Module, Outcome, Place, arguments, choices};

pub const MODULE: Module = Module::action::<HelmInfo>(
    "kubernetes.core.helm_info",
    "Read a Helm release.",
    Place::Controller,
    Conduct::Reads,
)
.aliases(&["community.kubernetes.helm_info"]);

choices! {
    enum State {
        All = "all",
        Deployed = "deployed",
        Failed = "failed",
        Pending = "pending",
        Superseded = "superseded",
        Uninstalled = "uninstalled",
        Uninstalling = "uninstalling",
    }
}

arguments! {
    struct HelmInfo {
        /// The release's name.
        release_name: String = aliases(&["name"]),
        /// Its namespace.
        release_namespace: String = aliases(&["namespace"]),
        /// Report the release only if its latest revision is in one of these states. The default is
        /// deployed and failed.
        release_state: Vec<State> = default(""),
        /// Include the chart's own values.
        get_all_values: bool = default("false"),
        connection: HelmConnection,
    }
}

impl Action for HelmInfo {
    const RUNS_IN_CHECK_MODE: bool = true;

    async fn run(self, call: &Call) -> Result<Outcome> {
        let access = self.connection.access(call)?;
        if let Some(unknown) = not_yet(call, &access) {
            return Ok(unknown);
        }
        let releases = Releases::connect(self.connection.helm(call)?, access).await?;
        let states = match self.release_state.as_slice() {
            [] => &[State::Deployed, State::Failed],
            states => states,
        };
        let record = releases.record(&self.release_namespace, &self.release_name).await?.filter(|record| {
            states.iter().any(|state| *state == State::All || record.status().starts_with(state.as_str()))
        });
        let Some(record) = record else { return Ok(Outcome::ok()) };
        let mut status = release::status(&record);
        if self.get_all_values {
            let namespace = format!("--namespace={}", self.release_namespace);
            let arguments = ["get", "values", "--all", "--output=json", &namespace, "--", &self.release_name];
            let answer = releases.helm.run(&arguments, "").await?.checked()?.stdout;
            let values: Json = serde_json::from_str(&answer).context("cannot read helm's values")?;
            status["values"] = values.as_object().cloned().unwrap_or_default().into();
        }
        let manifest = helm::objects(record.manifest())?;
        let hooks = record.hook_manifests().map(helm::objects).collect::<Result<Vec<_>>>()?.concat();
        manifest.iter().chain(&hooks).for_each(display::mask_secret);
        status["manifest"] = manifest.into();
        status["hooks"] = hooks.into();
        status["notes"] = match record.notes() {
            "" => "".into(),
            notes => format!("NOTES:\n{notes}\n").into(),
        };
        Ok(Outcome::ok().with("status", status))
    }
}
