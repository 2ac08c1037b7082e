//! One Helm release as `helm` and `rplay.k8s.releases` both take it, and bringing it about.

use std::time::Duration;

use super::chart::ChartArguments;
use super::display;
use crate::error::{Error, Result};
use crate::kube::Json;
use crate::kube::helm::{OldValues, Options, Output, Record, Release, Releases};
use crate::modules::{Context, Outcome, arguments};

/// Helm's own.
const DEFAULT_TIMEOUT: Duration = Duration::from_secs(300);

arguments! {
    pub struct ReleaseArguments {
        /// The release's name.
        pub release_name: String = aliases(&["name"]),
        /// Its namespace.
        pub release_namespace: String = aliases(&["namespace"]),
        pub chart: ChartArguments,
        /// Create the namespace if it is missing. The default is no for `helm`, and yes for `releases`.
        pub create_namespace: Option<bool>,
        /// Wait until the workloads are ready. The default is no for `helm`, and yes for `releases`.
        pub wait: Option<bool>,
        /// While waiting, also wait for Jobs to complete.
        wait_for_jobs: bool = default("false"),
        /// The limit for each of Helm's steps, such as `90s` or `10m`. The default is five minutes.
        timeout: Option<String> = aliases(&["wait_timeout"]),
        /// Roll back if the upgrade fails.
        atomic: bool = default("false"),
        /// Upgrade on every run, replacing objects.
        force: bool = default("false"),
        /// Take over the name of a failed or uninstalled release.
        replace: bool = default("false"),
        /// Run no hooks.
        pub disable_hook: bool = default("false"),
        /// Leave out the chart's `crds` folder.
        skip_crds: bool = default("false"),
        /// Do not check the values against the chart's schema.
        skip_schema_validation: bool = default("false"),
        /// Adopt objects that exist and belong to no release, or to another.
        take_ownership: bool = default("false"),
        /// How many revisions to keep.
        history_max: Option<u32>,
        /// A program (Helm 3) or a plugin (Helm 4) that rewrites the manifest.
        post_renderer: Option<String>,
        /// Start from the chart's own values. This wins over the two below.
        reset_values: bool = default("true"),
        /// Start from the last revision's values.
        reuse_values: Option<bool>,
        /// Start from the chart's own values, then the last revision's.
        reset_then_reuse_values: bool = default("false"),
    }
}

impl ReleaseArguments {
    /// Reads the values files. `eager` is the default of `wait` and `create_namespace`.
    pub fn release(&self, call: &Context, eager: bool, warnings: &mut Vec<String>) -> Result<Release> {
        let reuse = match (self.reset_values, self.reuse_values == Some(true), self.reset_then_reuse_values) {
            (true, false, false) => OldValues::Reset,
            (true, ..) => {
                warnings.push("earlier values are not reused unless reset_values is false".to_owned());
                OldValues::Reset
            }
            (false, true, _) => OldValues::Reuse,
            (false, false, true) => OldValues::ResetThenReuse,
            (false, false, false) => OldValues::IfNoneGiven,
        };
        let locate = |program: &String| match program.contains('/') {
            true => call.local_path(program).display().to_string(),
            false => program.clone(),
        };
        let options = Options {
            wait: self.wait.unwrap_or(eager),
            wait_for_jobs: self.wait_for_jobs,
            timeout: self.timeout()?,
            atomic: self.atomic,
            force: self.force,
            replace: self.replace,
            create_namespace: self.create_namespace.unwrap_or(eager),
            disable_hooks: self.disable_hook,
            skip_crds: self.skip_crds,
            skip_schema_validation: self.skip_schema_validation,
            take_ownership: self.take_ownership,
            history_max: self.history_max,
            post_renderer: self.post_renderer.as_ref().map(locate),
            reuse,
        };
        Ok(Release {
            name: self.release_name.clone(),
            namespace: self.release_namespace.clone(),
            chart: self.chart.chart(call)?,
            values: self.chart.values(call, warnings)?,
            options,
        })
    }

    /// A duration as Helm writes it, or a number of seconds.
    pub fn timeout(&self) -> Result<Duration> {
        let Some(text) = &self.timeout else { return Ok(DEFAULT_TIMEOUT) };
        let with_unit = || Duration::try_from(text.parse::<jiff::SignedDuration>().ok()?).ok();
        let parsed =
            text.parse::<u32>().ok().map(|seconds| Duration::from_secs(seconds.into())).or_else(with_unit);
        parsed.filter(|length| !length.is_zero() && length.as_secs() <= u32::MAX.into()).ok_or_else(|| {
            Error::failed(format!("'{text}' is not a timeout")).with_hint("write it like 90s, 10m or 1h30m")
        })
    }
}

pub struct Converged {
    /// The latest revision afterwards.
    pub record: Option<Record>,
    pub output: Output,
    pub failure: Option<Error>,
}

/// Installs or upgrades the release if it needs that. Changes and diffs go into `outcome`.
pub async fn converge(
    call: &Context,
    releases: &Releases,
    release: &Release,
    outcome: &mut Outcome,
) -> Result<Converged> {
    let plan = releases.plan(release).await?;
    let mut converged = Converged { record: plan.current.clone(), output: Output::default(), failure: None };
    let Some(reason) = &plan.reason else { return Ok(converged) };
    let result = if call.check_mode {
        outcome.changed = true;
        let arguments = releases.upgrade_arguments(release, plan.current.as_ref()).await?;
        converged.output.command = releases.helm.command_line(&arguments);
        Some(releases.render(release, &plan, false).await?)
    } else {
        call.report_progress(format!("running helm for {}, because {reason}", release.name));
        let upgraded = releases.upgrade(release, plan.current.as_ref()).await?;
        outcome.changed |= upgraded.has_changed(plan.current.as_ref());
        converged = Converged { record: upgraded.record, output: upgraded.output, failure: upgraded.failure };
        converged.record.clone().filter(|_| converged.failure.is_none())
    };
    if let Some(result) = result.filter(|_| call.diff_mode) {
        let changes = plan.changes_to(Some(&result))?;
        outcome.diffs.extend(changes.iter().map(|(old, new)| display::diff(old.as_ref(), new.as_ref())));
    }
    Ok(converged)
}

/// The release's entry in `helm list`, with its values.
pub fn status(record: &Record) -> Json {
    let mut status = record.listing();
    status["values"] = record.values();
    status
}
