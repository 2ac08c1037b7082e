//! `rplay.k8s.releases`

use std::time::Duration;

use futures_util::StreamExt;
use futures_util::stream::FuturesUnordered;
use serde_json::json;

use super::connection::{HelmConnection, not_yet};
use super::release::ReleaseArguments;
use super::schedule::Schedule;
use super::tally::{Board, Tally};
use super::upkeep::Upkeep;
use super::waiting::{self, Condition};
use super::{definitions, display};
use crate::error::{Context as _, Result};
use crate::kube::helm::{Drift, Release, Releases};
use crate::kube::object::{Change, Strategy, Writing};
use crate::kube::{Cluster, Json, Query, namespace, patiently, text};
use crate::modules::arguments::Nested;
use crate::modules::{
    Action, Call, Conduct, Context, Module, Outcome, Part, PartState, Place, arguments, choices,
};
use crate::value::{Map, Value};
use crate::waiting::Deadline;

pub const MODULE: Module = Module::action::<ReleaseList>(
    "rplay.k8s.releases",
    "Install Helm releases and their manifests, as many at once as their needs allow.",
    Place::Controller,
    Conduct::Converges,
);

choices! { enum DriftChoice { Ignore = "ignore", Missing = "missing", Edited = "edited" } }

arguments! {
    struct ReleaseList {
        /// Each takes the `helm` module's release arguments too. One without `chart_ref` has only manifests.
        releases: Vec<Nested<Entry>>,
        /// How many releases are worked on at once.
        concurrency: usize = default("6"),
        /// Take a need that is not in the list as met, for runs that install only some releases.
        ignore_unlisted_needs: bool = default("false"),
        /// What to repair in a release that is otherwise unchanged: `missing` objects, or `edited` fields too.
        drift: DriftChoice = default("missing"),
        /// Field managers, such as `argocd-controller`. A release whose objects they have fields in is taken back from them.
        take_back_from: Vec<String> = default(""),
        /// The name under which manifests are applied.
        field_manager: String = default("rplay"),
        connection: HelmConnection,
    }
}

arguments! {
    struct Entry {
        release: ReleaseArguments,
        /// The releases that must be finished first.
        needs: Vec<String> = default(""),
        /// Labels to put on the namespace before anything goes into it.
        namespace_labels: Map = default("{}"),
        /// Manifests to apply before the chart: objects, YAML text, or `{src: FILE}`.
        before: Option<Value>,
        /// What must exist and be ready after the chart.
        waits: Vec<Nested<Wait>> = default(""),
        /// Manifests to apply after the waits, in the same forms as `before`.
        manifests: Option<Value>,
    }
}

arguments! {
    struct Wait {
        /// The kind. It need not be registered yet.
        kind: String,
        /// The kind's API version.
        api_version: String = default("v1"),
        /// One object's name.
        name: Option<String>,
        /// The default is the release's.
        namespace: Option<String>,
        /// Wait for at least one object with these labels, and for all that there are.
        label_selectors: Vec<String> = default(""),
        /// The condition to wait for, in place of the kind's own readiness.
        condition: Option<Nested<Condition>>,
    }
}

/// An entry whose files have been read.
struct Step<'a> {
    entry: &'a Entry,
    release: Option<Release>,
    before: Vec<Json>,
    manifests: Vec<Json>,
    timeout: Duration,
}

impl Action for ReleaseList {
    const RUNS_IN_CHECK_MODE: bool = true;

    async fn run(self, call: &Call) -> Result<Outcome> {
        let names: Vec<_> =
            self.releases.iter().map(|it| (it.release.release_name.as_str(), &*it.needs)).collect();
        let mut schedule = Schedule::new(&names, self.ignore_unlisted_needs)?;
        let access = self.connection.access(call)?;
        if let Some(unknown) = not_yet(call, &access) {
            return Ok(unknown);
        }
        let releases = Releases::connect(self.connection.helm(call)?, access).await?;
        let mut total = Outcome::ok();
        // Every file is read, and every secret opened, before anything changes.
        let mut steps = Vec::new();
        for entry in &self.releases {
            steps.push(entry.read(call, &mut total.warnings).await.context(&entry.release.release_name)?);
        }

        let mut outcomes: Vec<Option<Outcome>> = vec![None; steps.len()];
        let (board, mut running) = (Board::new(call), FuturesUnordered::new());
        loop {
            while running.len() < self.concurrency.max(1)
                && let Some(index) = schedule.start_next()
            {
                let follows_changes =
                    !names[index].1.is_empty() && outcomes.iter().flatten().any(|it| it.changed);
                let work = self.carry_out(
                    board.context_for(call, names[index].0),
                    &releases,
                    &steps[index],
                    follows_changes,
                );
                running.push(async move { (index, work.await) });
            }
            let Some((index, outcome)) = running.next().await else { break };
            schedule.finish(index, !outcome.failed);
            outcome.parts.iter().for_each(|part| board.finish(names[index].0, part));
            outcomes[index] = Some(outcome);
        }

        let (mut reports, mut failures, mut held_back) = (Vec::new(), Vec::new(), Vec::new());
        for (index, outcome) in outcomes.into_iter().enumerate() {
            let name = names[index].0;
            let outcome = outcome.unwrap_or_else(|| {
                let blocker = schedule.blocker(index).map_or("", |need| names[need].0);
                held_back.push(format!("{name} was held back, because it needs {blocker}"));
                let parts = vec![Part { state: PartState::Failed, text: format!("{name}: held back") }];
                Outcome { parts, ..Outcome::skipped(format!("it needs {blocker}")) }
            });
            if let Some(message) = outcome.fields.get("msg").filter(|_| outcome.failed) {
                failures.push(format!("the release {name} failed: {message}"));
            }
            total.changed |= outcome.changed;
            let mut report = crate::value::map! {
                "name" => name, "changed" => outcome.changed, "failed" => outcome.failed, "skipped" => outcome.skipped,
            };
            report.extend(outcome.fields);
            reports.push(report);
            total.diffs.extend(outcome.diffs);
            total.parts.extend(outcome.parts);
            total.warnings.extend(outcome.warnings);
        }
        for node in releases.cluster.silent_nodes().await {
            total.warnings.push(format!("the node {node} is not reporting, so its pods are not waited for"));
        }
        if !failures.is_empty() {
            total.failed = true;
            total.set("msg", [failures, held_back].concat().join("\n"));
        }
        Ok(total.with("releases", reports))
    }
}

impl Entry {
    async fn read(&self, call: &Call, warnings: &mut Vec<String>) -> Result<Step<'_>> {
        let arguments = &self.release;
        let mut before = read_manifests(call, &self.before).await?;
        let wants_namespace = arguments.create_namespace.unwrap_or(true) || !self.namespace_labels.is_empty();
        if wants_namespace {
            let labels = definitions::to_json(&self.namespace_labels.clone().into())?;
            let mut metadata = json!({"name": arguments.release_namespace});
            if !self.namespace_labels.is_empty() {
                metadata["labels"] = labels;
            }
            before.insert(0, json!({"apiVersion": "v1", "kind": "Namespace", "metadata": metadata}));
        }
        let mut release = arguments
            .chart
            .chart_ref
            .as_ref()
            .map(|_| arguments.release(call, true, warnings))
            .transpose()?;
        // The namespace is ours to make: Helm 4 would apply it anew, without the labels.
        release.iter_mut().for_each(|release| release.options.create_namespace = false);
        let manifests = read_manifests(call, &self.manifests).await?;
        Ok(Step { entry: self, release, before, manifests, timeout: arguments.timeout()? })
    }
}

async fn read_manifests(call: &Call, given: &Option<Value>) -> Result<Vec<Json>> {
    let mut objects = Vec::new();
    for item in given.iter().flat_map(|given| given.as_list().unwrap_or(std::slice::from_ref(given))) {
        objects.extend(match item.get("src").filter(|_| item.get("kind").is_none()) {
            Some(source) => definitions::from_source(call, &source.to_string()).await?,
            None => definitions::from_value(item)?,
        });
    }
    for object in &objects {
        display::mask_secret(object);
        definitions::check(object)?;
    }
    objects.sort_by_key(|object| !definitions::is_foundation(object));
    Ok(objects)
}

impl ReleaseList {
    async fn carry_out(
        &self,
        call: Context,
        releases: &Releases,
        step: &Step<'_>,
        follows_changes: bool,
    ) -> Outcome {
        let (call, mut tally) = (&call, Tally::default());
        let work = async {
            self.apply(call, &releases.cluster, step, &step.before, &mut tally).await?;
            if let Some(release) = &step.release {
                step.entry.release.chart.prepare(call, &releases.helm, &release.chart).await?;
                let drift = match self.drift {
                    DriftChoice::Ignore => Drift::Ignore,
                    DriftChoice::Missing => Drift::Missing,
                    DriftChoice::Edited => Drift::Edited,
                };
                let upkeep = Upkeep { call, releases, drift, rivals: &self.take_back_from };
                match upkeep.converge(release, &mut tally).await {
                    // A chart may refuse to render until what it needs is really there.
                    Err(error) if call.check_mode && follows_changes && tally.reason.is_some() => {
                        tally
                            .warnings
                            .push(format!("the changes of {} are not known yet: {error}", release.name));
                    }
                    other => other?,
                }
            }
            // A dry run has not installed what the waits are for.
            for wait in step.entry.waits.iter().filter(|_| !call.check_mode) {
                wait.perform(call, &releases.cluster, step).await?;
            }
            self.apply(call, &releases.cluster, step, &step.manifests, &mut tally).await
        };
        let failure = patiently(step.timeout, call.progress.clone(), Box::pin(work)).await.err();
        let failure =
            failure.map(|error| error.hint().map_or(error.to_string(), |hint| format!("{error}; {hint}")));
        tally.into_outcome(call, &step.entry.release.release_name, failure)
    }

    async fn apply(
        &self,
        call: &Context,
        cluster: &Cluster,
        step: &Step<'_>,
        objects: &[Json],
        tally: &mut Tally,
    ) -> Result<()> {
        let writing = Writing { dry_run: call.check_mode, deadline: Deadline::after(step.timeout) };
        for object in objects {
            let (api_version, kind) = (text(object, "/apiVersion"), text(object, "/kind"));
            let change = if call.check_mode && cluster.find_resource(api_version, kind).await?.is_none() {
                Change::predicted(object, "the cluster does not have its kind yet")
            } else {
                let resource = cluster.await_resource(api_version, kind, writing.deadline).await?;
                let home = namespace(object).unwrap_or(&step.entry.release.release_namespace);
                let object = resource.place(object.clone(), Some(home));
                // Releases share namespaces, and one's apply would take away another's labels.
                let strategy = match kind {
                    "Namespace" => Strategy::patch(),
                    _ => Strategy::ServerSideApply {
                        field_manager: self.field_manager.clone(),
                        force_conflicts: true,
                    },
                };
                cluster.ensure(&resource, &object, &strategy, writing).await?
            };
            tally.note_manifest(change);
        }
        Ok(())
    }
}

impl Wait {
    async fn perform(&self, call: &Context, cluster: &Cluster, step: &Step<'_>) -> Result<()> {
        let deadline = Deadline::after(step.timeout);
        call.report_progress(format!(
            "waiting for {} {}",
            self.kind,
            self.name.as_deref().unwrap_or("objects")
        ));
        let resource = cluster.await_resource(&self.api_version, &self.kind, deadline).await?;
        let home = self.namespace.as_ref().unwrap_or(&step.entry.release.release_namespace);
        let query = Query {
            namespace: Some(home.clone()).filter(|_| resource.namespaced),
            name: self.name.clone(),
            labels: self.label_selectors.clone(),
            fields: Vec::new(),
        };
        let goal = waiting::goal(self.condition.as_deref());
        cluster.wait_on_live_nodes(&resource, &query, &goal, deadline).await
    }
}
