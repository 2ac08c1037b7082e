//! What a release should be, and whether it needs an upgrade to become that.

use std::sync::Arc;
use std::time::Duration;

use serde_json::json;

use super::claim::{self, Maker};
use super::program::switches;
use super::{Chart, Helm, Record, Values, manifest, values};
use crate::error::{Context, Result};
use crate::kube::{Access, Cluster, Json, items};

/// Helm's words for two reasons to refuse a dry run.
const UNOWNED: &str = "invalid ownership metadata";
const UNKNOWN_KIND: &str = "no matches for kind";

#[derive(Clone)]
pub struct Release {
    pub name: String,
    pub namespace: String,
    pub chart: Chart,
    pub values: Values,
    pub options: Options,
}

/// What becomes of the previous revision's values.
#[derive(Clone, Copy, PartialEq)]
pub enum OldValues {
    Reset,
    Reuse,
    ResetThenReuse,
    /// Helm's own default: they are kept only if no values are given.
    IfNoneGiven,
}

#[derive(Clone)]
pub struct Options {
    pub wait: bool,
    pub wait_for_jobs: bool,
    pub timeout: Duration,
    pub atomic: bool,
    pub force: bool,
    pub replace: bool,
    pub create_namespace: bool,
    pub disable_hooks: bool,
    pub skip_crds: bool,
    pub skip_schema_validation: bool,
    pub take_ownership: bool,
    pub history_max: Option<u32>,
    pub post_renderer: Option<String>,
    pub reuse: OldValues,
}

pub struct Plan {
    pub current: Option<Record>,
    /// Why Helm must run, such as "the values differ". `None` if the release is as it should be.
    pub reason: Option<String>,
}

/// The releases of one cluster.
pub struct Releases {
    pub helm: Helm,
    pub cluster: Arc<Cluster>,
}

impl Releases {
    pub async fn connect(helm: Helm, access: Access) -> Result<Self> {
        let cluster = Cluster::connect(&access).await?;
        Ok(Self { helm: helm.for_cluster(access, cluster.tls_name.clone()), cluster })
    }

    pub async fn plan(&self, release: &Release) -> Result<Plan> {
        let mut current = self.record(&release.namespace, &release.name).await?;
        let maker_of = |record: Option<&Record>| {
            record.filter(|it| it.is_pending()).map_or(Maker::Unknown, claim::maker)
        };
        let mut maker = maker_of(current.as_ref());
        if maker == Maker::Dead {
            // It may have finished the revision between the two looks, and another may have begun the next.
            current = self.record(&release.namespace, &release.name).await?;
            maker = maker_of(current.as_ref());
        }
        if let Some(obstacle) = current.as_ref().and_then(|record| self.obstacle(record, &maker)) {
            return Err(obstacle);
        }
        let reason = match &current {
            None => Some("it is not installed".to_owned()),
            Some(record) if record.is_pending() => {
                Some(format!("an interrupted run left it {}", record.status()))
            }
            Some(record) if record.status() != "deployed" => {
                Some(format!("its last revision is {}", record.status()))
            }
            Some(_) if release.options.force => Some("force is set".to_owned()),
            Some(record) => self.difference(release, record).await?.map(str::to_owned),
        };
        Ok(Plan { current, reason })
    }

    async fn difference(&self, release: &Release, record: &Record) -> Result<Option<&'static str>> {
        let post_rendered = release.options.post_renderer.is_some();
        // The usual case is settled without starting Helm or downloading anything.
        if let Some((_, version)) = release.chart.pinned().filter(|(name, _)| *name == record.chart_name()) {
            let installed = record.chart_version().trim_start_matches('v');
            if version.split('+').next() != installed.split('+').next() {
                return Ok(Some("the chart's version differs"));
            }
            if !post_rendered
                && release.values.merged().is_some_and(|given| release.keeps_values(record, given))
            {
                return Ok(None);
            }
        }
        // Only a real upgrade's dry run knows the old values, which a chart may require.
        let previous = Some(record).filter(|_| release.options.reuse != OldValues::Reset);
        let fresh = match self.preview(release, previous).await {
            // An upgrade may clear these away; if not, it fails with the same words.
            Err(error) if error.message().contains(UNOWNED) => {
                return Ok(Some("not all its objects are Helm's"));
            }
            Err(error) if error.message().contains(UNKNOWN_KIND) => return Ok(Some("it has new kinds")),
            fresh => fresh?,
        };
        if !release.keeps_values(record, &fresh.values()) {
            return Ok(Some("the values differ"));
        }
        if chart_content(record, release.options.reuse) != chart_content(&fresh, release.options.reuse) {
            return Ok(Some("the chart differs"));
        }
        // The record does not hold subcharts, so they are judged by what they render.
        let rendered = |record: &Record| match post_rendered {
            true => manifest::objects(record.manifest()).map(Json::from),
            false => manifest::objects(&manifest::from_subcharts(record.manifest())).map(Json::from),
        };
        let (stored, first) = (rendered(record)?, rendered(&fresh)?);
        if stored == first {
            return Ok(None);
        }
        let second = rendered(&self.preview(release, previous).await?)?;
        Ok(manifest::differs_steadily(&stored, &first, &second).then_some("the rendered objects differ"))
    }

    /// The revision that an upgrade would make. With `adopting`, objects that are not Helm's yet are no obstacle.
    pub async fn render(&self, release: &Release, plan: &Plan, adopting: bool) -> Result<Record> {
        // Helm refuses even the dry run of an upgrade while a revision is pending.
        let previous = plan.installed().filter(|record| !record.is_pending());
        let mut preview = self.preview(release, previous).await;
        // The flag is passed only now, because Helm before 3.17 lacks it.
        if adopting && preview.as_ref().is_err_and(|it| it.message().contains(UNOWNED)) {
            let options = Options { take_ownership: true, ..release.options.clone() };
            preview = self.preview(&Release { options, ..release.clone() }, previous).await;
        }
        match preview {
            // The server refuses kinds whose CRDs this or an earlier step would have installed.
            Err(error) if error.message().contains(UNKNOWN_KIND) => self.render_offline(release).await,
            other => other,
        }
    }

    async fn render_offline(&self, release: &Release) -> Result<Record> {
        let mut flags = vec![format!("--kube-version={}", self.cluster.version().await?)];
        flags.push(format!("--api-versions={}", self.cluster.api_versions().await?.join(",")));
        let arguments = release.arguments(&["template", "--no-hooks"], flags);
        let manifest = self.helm.run(&arguments, &release.values.input()).await?.checked()?.stdout;
        let show = [
            &["show", "chart"].map(str::to_owned)[..],
            &release.chart.flags(),
            &["--".to_owned(), release.chart.reference.clone()],
        ]
        .concat();
        let about = self.helm.run(&show, "").await?.checked()?.stdout;
        let version = about.lines().find_map(|line| line.strip_prefix("version: ")).unwrap_or_default();
        Ok(Record(
            json!({"manifest": manifest, "chart": {"metadata": {"version": version.trim_matches('"')}}}),
        ))
    }

    /// A server-side dry run: of an upgrade from `previous`, or else of a first install.
    async fn preview(&self, release: &Release, previous: Option<&Record>) -> Result<Record> {
        let mut flags: Vec<String> =
            switches([(release.options.take_ownership, "--take-ownership")]).collect();
        flags.extend(previous.and(release.options.reuse.flag()).map(str::to_owned));
        let verb = if previous.is_some() { "upgrade" } else { "install" };
        let arguments = release.arguments(&[verb, "--dry-run=server", "--output=json"], flags);
        let stdout = self.helm.run(&arguments, &release.values.input()).await?.checked()?.stdout;
        // Pulling from an OCI registry prints a few lines first.
        let json = stdout.lines().find(|line| line.starts_with('{')).unwrap_or_default();
        serde_json::from_str(json).map(Record).context("cannot read helm's dry run")
    }
}

impl Plan {
    pub fn installed(&self) -> Option<&Record> {
        self.current.as_ref().filter(|record| record.status() != "uninstalled")
    }

    /// The objects that differ between the release as it was and `result`.
    pub fn changes_to(&self, result: Option<&Record>) -> Result<Vec<(Option<Json>, Option<Json>)>> {
        let installed = |record: &&Record| record.status() != "uninstalled";
        let [before, after] =
            [self.current.as_ref(), result].map(|it| it.filter(installed).map_or("", Record::manifest));
        manifest::changes(before, after)
    }
}

impl OldValues {
    pub(super) fn flag(self) -> Option<&'static str> {
        match self {
            Self::Reset => Some("--reset-values"),
            Self::Reuse => Some("--reuse-values"),
            Self::ResetThenReuse => Some("--reset-then-reuse-values"),
            Self::IfNoneGiven => None,
        }
    }
}

impl Release {
    /// A command that renders this release. `--` keeps a name from being read as a flag.
    pub(super) fn arguments(&self, command: &[&str], flags: Vec<String>) -> Vec<String> {
        let mut arguments: Vec<String> = command.iter().map(ToString::to_string).chain(flags).collect();
        arguments.push(format!("--namespace={}", self.namespace));
        arguments.extend(self.chart.flags().into_iter().chain(self.values.flags()));
        arguments.extend(switches([(self.options.skip_schema_validation, "--skip-schema-validation")]));
        arguments
            .extend(self.options.post_renderer.iter().map(|program| format!("--post-renderer={program}")));
        arguments.extend(["--".to_owned(), self.name.clone(), self.chart.reference.clone()]);
        arguments
    }

    /// Whether an upgrade with the values `given` would end with the values that the release has now.
    fn keeps_values(&self, record: &Record, given: &Json) -> bool {
        let stored = record.values();
        match self.options.reuse {
            OldValues::IfNoneGiven if given.as_object().is_some_and(|map| map.is_empty()) => true,
            OldValues::Reset | OldValues::IfNoneGiven => values::same(&stored, given),
            OldValues::Reuse | OldValues::ResetThenReuse => {
                let mut result = stored.clone();
                values::merge(&mut result, given);
                values::same(&stored, &result)
            }
        }
    }
}

/// What a chart consists of, without the file times that Helm 4 adds.
fn chart_content(record: &Record, reuse: OldValues) -> Vec<&Json> {
    let chart = &record.0["chart"];
    let mut files: Vec<&Json> = items(chart, "/templates").iter().chain(items(chart, "/files")).collect();
    files.sort_by_key(|file| file["name"].as_str());
    let identity = ["name", "version", "appVersion"].map(|field| &chart["metadata"][field]);
    // With --reuse-values, Helm puts the old values in place of the chart's own.
    let defaults = Some(&chart["values"])
        .filter(|it| reuse != OldValues::Reuse && it.as_object().is_some_and(|it| !it.is_empty()));
    files
        .into_iter()
        .flat_map(|file| [&file["name"], &file["data"]])
        .chain(identity)
        .chain(defaults)
        .collect()
}
