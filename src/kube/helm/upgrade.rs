//! Installing, upgrading and uninstalling, with the flags that make Helm 3 and 4 behave alike.

use std::time::Duration;

use super::claim::{self, Claim};
use super::program::{RETRY_PAUSE, switches};
use super::survey::Placed;
use super::{Output, Record, Release, Releases, manifest};
use crate::error::{Error, Result};
use crate::kube::cluster::is_webhook_outage;
use crate::kube::outage;
use crate::kube::readiness::Goal;
use crate::waiting::Deadline;

const MOST_EXPLAINED: usize = 3;

pub struct Upgraded {
    pub output: Output,
    pub record: Option<Record>,
    /// Why the release is not deployed, if it is not.
    pub failure: Option<Error>,
}

impl Upgraded {
    /// A failure leaves a revision behind once Helm has touched the cluster.
    pub fn has_changed(&self, before: Option<&Record>) -> bool {
        self.failure.is_none() || self.record.as_ref().map(Record::revision) != before.map(Record::revision)
    }
}

impl Releases {
    /// Runs Helm, again after a passing network fault, until the release's timeout. `current` is a plan's.
    pub async fn upgrade(&self, release: &Release, current: Option<&Record>) -> Result<Upgraded> {
        let deadline = Deadline::after(release.options.timeout);
        if let Some(abandoned) = current.filter(|record| record.is_pending()) {
            self.mark_failed(abandoned, "The run that made it was interrupted").await?;
        }
        current.into_iter().for_each(claim::forget);
        let mut previous = current.cloned();
        loop {
            let mut arguments = self.upgrade_arguments(release, previous.as_ref()).await?;
            let limit = process_limit(release.options.timeout);
            let claim = Claim::stake(previous.as_ref().map_or(0, Record::revision) + 1)?;
            arguments.insert(2, claim.flag());
            let output =
                self.helm.change(&arguments, &release.values.input(), limit, Some(&claim.log)).await?;
            let record = self.record(&release.namespace, &release.name).await?;
            if let Some(ours) = record.as_ref().filter(|it| it.is_pending() && claim.has_made(it)) {
                self.mark_failed(ours, "Helm ended without recording the result").await?;
            }
            claim.give_up();
            let is_new = |record: &&Record| record.revision() > previous.as_ref().map_or(0, Record::revision);
            if output.succeeded && record.as_ref().is_some_and(|record| record.status() == "deployed") {
                return Ok(Upgraded { output, record, failure: None });
            }
            // Helm reports success even if it could not write the final record.
            let may_pass = output.succeeded || output.met_an_outage() || is_webhook_outage(&output.stderr);
            if !may_pass || deadline.remaining() <= RETRY_PAUSE {
                let mut lines = vec![output.complaint().to_owned()];
                if let Some(failed) = record.as_ref().filter(is_new) {
                    lines.extend(self.unready_objects(release, failed).await);
                }
                return Ok(Upgraded { output, record, failure: Some(Error::failed(lines.join("\n"))) });
            }
            previous = record;
            outage::report_retry(output.complaint());
            tokio::time::sleep(RETRY_PAUSE).await;
        }
    }

    pub async fn upgrade_arguments(
        &self,
        release: &Release,
        current: Option<&Record>,
    ) -> Result<Vec<String>> {
        let options = &release.options;
        let helm_4 = self.helm.major_version().await? >= 4;
        let installed = current.filter(|record| record.status() != "uninstalled");
        let force = options.force && installed.is_some();
        let server_side =
            helm_4 && !force && installed.is_none_or(|record| record.0["apply_method"] == "ssa");
        let mut flags: Vec<String> = switches([
            (options.wait || options.atomic, wait_flag(helm_4)),
            (options.wait_for_jobs, "--wait-for-jobs"),
            (options.atomic, if helm_4 { "--rollback-on-failure" } else { "--atomic" }),
            (force, if helm_4 { "--force-replace" } else { "--force" }),
            (force && helm_4, "--server-side=false"),
            // Helm 3 overwrites a field that somebody edited; Helm 4 must be told to.
            (server_side, "--force-conflicts"),
            (options.create_namespace, "--create-namespace"),
            (options.disable_hooks, "--no-hooks"),
            (options.skip_crds, "--skip-crds"),
            (options.take_ownership, "--take-ownership"),
        ])
        .collect();
        flags.push(format!("--timeout={}s", options.timeout.as_secs_f64()));
        if options.replace && current.is_none_or(|record| record.status() != "deployed") {
            return Ok(release.arguments(&["install", "--replace"], flags));
        }
        flags.extend(options.reuse.flag().map(str::to_owned));
        flags.extend(options.history_max.map(|most| format!("--history-max={most}")));
        Ok(release.arguments(&["upgrade", "--install"], flags))
    }

    pub async fn uninstall_arguments(
        &self,
        namespace: &str,
        name: &str,
        removal: &Removal,
    ) -> Result<Vec<String>> {
        let mut arguments = vec!["uninstall".to_owned(), format!("--namespace={namespace}")];
        arguments.extend(switches([
            (removal.keep_history, "--keep-history"),
            (removal.disable_hooks, "--no-hooks"),
            (removal.wait, wait_flag(self.helm.major_version().await? >= 4)),
        ]));
        arguments.extend([
            format!("--timeout={}s", removal.timeout.as_secs_f64()),
            "--".to_owned(),
            name.to_owned(),
        ]);
        Ok(arguments)
    }

    pub async fn uninstall(&self, namespace: &str, name: &str, removal: &Removal) -> Result<Output> {
        let arguments = self.uninstall_arguments(namespace, name, removal).await?;
        self.helm.change(&arguments, "", process_limit(removal.timeout), None).await?.checked()
    }

    /// Helm's own message says little more than that time ran out.
    async fn unready_objects(&self, release: &Release, record: &Record) -> Vec<String> {
        let manifests = record.hook_manifests().chain([record.manifest()]);
        let mut faults = Vec::new();
        for object in manifests.flat_map(|manifest| manifest::objects(manifest).unwrap_or_default()) {
            let kind = crate::kube::text(&object, "/kind");
            if !["Deployment", "StatefulSet", "DaemonSet", "Job", "Pod"].contains(&kind) {
                continue;
            }
            let Ok(Placed { live: Some(live), .. }) = self.place(release, &object).await else { continue };
            let goal = if kind == "Job" { Goal::condition("Complete") } else { Goal::Ready };
            if let Some(shortfall) = goal.shortfall(&live).filter(|_| faults.len() < MOST_EXPLAINED) {
                faults.push(self.cluster.explain(&live, &shortfall).await);
            }
        }
        faults
    }
}

pub struct Removal {
    pub keep_history: bool,
    pub disable_hooks: bool,
    pub wait: bool,
    pub timeout: Duration,
}

/// Helm 4's own way of waiting passes a LoadBalancer with no address, and blocks on custom resources.
fn wait_flag(helm_4: bool) -> &'static str {
    if helm_4 { "--wait=legacy" } else { "--wait" }
}

/// Helm gives its timeout afresh to each hook, to the wait and to a rollback.
fn process_limit(timeout: Duration) -> Duration {
    timeout * 6 + Duration::from_secs(600)
}
