//! `kubernetes.core.helm`

use serde_json::json;

use super::connection::{HelmConnection, not_yet};
use super::display;
use super::release::{self, Converged, ReleaseArguments};
use crate::error::{Context, Result};
use crate::kube::helm::{Output, Plan, Record, Releases, Removal};
use crate::kube::patiently;
use crate::modules::{Action, Call, Conduct, Module, Outcome, Place, arguments, choices};

pub const MODULE: Module = Module::action::<Helm>(
    "kubernetes.core.helm",
    "Install, upgrade or uninstall a Helm release.",
    Place::Controller,
    Conduct::Converges,
)
.aliases(&["community.kubernetes.helm"]);

choices! { enum State { Present = "present", Absent = "absent" } }

arguments! {
    struct Helm {
        release: ReleaseArguments,
        /// Whether the release is to be installed.
        release_state: State = default("present").aliases(&["state"]),
        /// When uninstalling, also forget the release's history.
        purge: bool = default("true"),
        connection: HelmConnection,
    }
}

impl Action for Helm {
    const RUNS_IN_CHECK_MODE: bool = true;

    async fn run(self, call: &Call) -> Result<Outcome> {
        let access = self.connection.access(call)?;
        if let Some(unknown) = not_yet(call, &access) {
            return Ok(unknown);
        }
        let releases = Releases::connect(self.connection.helm(call)?, access).await?;
        let subject = format!("the release {}/{}", self.release.release_namespace, self.release.release_name);
        let mut outcome = Outcome::ok();
        let converged = match self.release_state {
            State::Present => self.install(call, &releases, &mut outcome).await,
            State::Absent => self.uninstall(call, &releases, &mut outcome).await,
        };
        let Converged { record, output, failure } = converged.context(&subject)?;
        let mut status = json!(record.as_ref().map(release::status));
        if call.check_mode {
            let current = record.as_ref().map_or(json!({}), Record::values);
            status = json!({"values": {"current": current, "declared": if status.is_null() { json!({}) } else { status }}});
        }
        if let Some(failure) = failure {
            outcome.failed = true;
            outcome.set("msg", format!("{subject} failed: {failure}"));
        } else {
            outcome.set("status", status);
        }
        Ok(outcome
            .with("command", output.command)
            .with("stdout", output.stdout)
            .with("stderr", output.stderr))
    }
}

impl Helm {
    async fn install(&self, call: &Call, releases: &Releases, outcome: &mut Outcome) -> Result<Converged> {
        let release = self.release.release(call, false, &mut outcome.warnings)?;
        // As in kubernetes.core, a cluster that has never answered fails the task at once.
        releases.cluster.resource("v1", "Secret").await?;
        let work = async {
            self.release.chart.prepare(call, &releases.helm, &release.chart).await?;
            release::converge(call, releases, &release, outcome).await
        };
        patiently(release.options.timeout, call.progress.clone(), work).await
    }

    async fn uninstall(&self, call: &Call, releases: &Releases, outcome: &mut Outcome) -> Result<Converged> {
        let (namespace, name) = (&self.release.release_namespace, &self.release.release_name);
        let removal = Removal {
            keep_history: !self.purge,
            disable_hooks: self.release.disable_hook,
            wait: self.release.wait.unwrap_or(false),
            timeout: self.release.timeout()?,
        };
        let mut record = releases.record(namespace, name).await?;
        let (plan, mut output) = (Plan { current: record.clone(), reason: None }, Output::default());
        outcome.changed = record.as_ref().is_some_and(|record| record.status() != "uninstalled");
        if call.diff_mode {
            outcome
                .diffs
                .extend(plan.changes_to(None)?.iter().map(|(gone, _)| display::diff(gone.as_ref(), None)));
        }
        if outcome.changed && call.check_mode {
            output.command =
                releases.helm.command_line(&releases.uninstall_arguments(namespace, name, &removal).await?);
        } else if outcome.changed {
            output = releases.uninstall(namespace, name, &removal).await?;
            record = releases.record(namespace, name).await?;
        }
        Ok(Converged { record, output, failure: None })
    }
}
