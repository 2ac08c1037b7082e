//! Whether the cluster still holds what a release installed. Helm itself never looks.

use futures_util::future::try_join_all;

use super::survey::{AT_ONCE, HELM, Placed, writing};
use super::{Record, Release, Releases, manifest};
use crate::error::Result;
use crate::kube::object::Change;
use crate::kube::{merge, title};

/// It owns no field, so its dry run removes none.
const ONLOOKER: &str = "rplay-drift";
const MOST_NAMED: usize = 3;

/// What counts as drift.
#[derive(Clone, Copy, PartialEq)]
pub enum Drift {
    Ignore,
    /// Missing objects, and CRDs that an upgrade left behind.
    Missing,
    /// Those, and fields that no longer have the chart's value.
    Edited,
}

#[derive(Default)]
pub struct Review {
    /// How many objects the release has.
    pub objects: usize,
    /// Why Helm must run although chart and values are the same.
    pub reason: Option<String>,
    pub missing: Vec<Placed>,
    pub edited: Vec<Placed>,
    pub warnings: Vec<String>,
}

impl Releases {
    /// Looks at a release that is recorded as it should be. `rivals` are field managers to take it back from.
    pub async fn review(
        &self,
        release: &Release,
        record: &Record,
        scope: Drift,
        rivals: &[String],
    ) -> Result<Review> {
        let objects = manifest::objects(record.manifest())?;
        let mut review = Review { objects: objects.len(), ..Review::default() };
        if scope == Drift::Ignore && rivals.is_empty() {
            return Ok(review);
        }
        let crds = if release.options.skip_crds { Vec::new() } else { record.crds() };
        let (objects, crds) = (self.survey(release, &objects).await?, self.survey(release, &crds).await?);
        if let Some(rival) = objects.iter().chain(&crds).find_map(|placed| placed.holder(release, rivals)) {
            review.reason = Some(format!("it is taken back from {rival}"));
        }
        if scope == Drift::Ignore || review.reason.is_some() {
            return Ok(review);
        }
        let mut drifted = Vec::new();
        for crd in &crds {
            if crd.is_missing() || self.is_left_behind(release, record, crd).await? {
                drifted.push(title(&crd.object));
            }
        }
        let mut verdicts = Vec::new();
        for batch in objects.chunks(AT_ONCE) {
            verdicts.extend(try_join_all(batch.iter().map(|it| self.compare(release, it, scope))).await?);
        }
        for (placed, verdict) in objects.into_iter().zip(verdicts) {
            review.warnings.extend(verdict.warnings);
            if placed.is_missing() {
                review.missing.push(placed);
            } else if verdict.changed {
                review.edited.push(placed);
            }
        }
        drifted.extend(review.missing.iter().chain(&review.edited).map(|placed| title(&placed.object)));
        if drifted.len() > MOST_NAMED + 1 {
            let more = drifted.split_off(MOST_NAMED).len();
            drifted.push(format!("and {more} more"));
        }
        review.reason =
            (!drifted.is_empty()).then(|| format!("the cluster has drifted: {}", drifted.join(", ")));
        Ok(review)
    }

    /// Puts the edited fields back. Helm 3 would leave them alone in a custom resource.
    pub async fn repair(&self, release: &Release, edited: &Placed, dry_run: bool) -> Result<Change> {
        self.apply_as(HELM, edited, &edited.marked(release), writing(release, dry_run)).await
    }

    async fn compare(&self, release: &Release, placed: &Placed, scope: Drift) -> Result<Change> {
        let live = placed.live.as_ref().filter(|_| scope == Drift::Edited && !placed.is_transient());
        let wanted = placed.marked(release);
        if live.is_none_or(|live| merge::is_contained(&wanted, live)) {
            return Ok(Change::default());
        }
        match self.apply_as(ONLOOKER, placed, &wanted, writing(release, true)).await {
            // Helm 3 installs what server-side apply cannot read, such as one variable listed twice.
            Err(error) if error.message().contains("failed to create typed") => {
                let warning = format!("edits of {} cannot be seen: {error}", title(&wanted));
                Ok(Change { warnings: vec![warning], ..Change::default() })
            }
            verdict => Ok(Change { changed: verdict?.changed, ..Change::default() }),
        }
    }
}
