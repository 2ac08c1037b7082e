//! What `rplay.k8s.releases` does for a chart beyond running Helm: drift, CRDs, rivals and dead nodes.

use super::tally::Tally;
use crate::error::Result;
use crate::kube::helm::{self, Drift, Placed, Plan, Record, Release, Releases, Review};
use crate::modules::Context;

pub struct Upkeep<'a> {
    pub call: &'a Context,
    pub releases: &'a Releases,
    pub drift: Drift,
    /// The field managers to take the release back from.
    pub rivals: &'a [String],
}

impl Upkeep<'_> {
    /// Notes in `tally` what it has done so far, also if it then fails.
    pub async fn converge(&self, release: &Release, tally: &mut Tally) -> Result<()> {
        let mut plan = self.releases.plan(release).await?;
        tally.start_from(plan.installed());
        let mut review = Review::default();
        if let Some(record) = plan.current.as_ref().filter(|_| plan.reason.is_none()) {
            review = self.releases.review(release, record, self.drift, self.rivals).await?;
            tally.chart_objects = review.objects;
            tally.warnings.append(&mut review.warnings);
            plan.reason = review.reason.take();
        }
        let Some(reason) = &plan.reason else { return Ok(()) };
        tally.reason = Some(reason.clone());
        tally.changed |= self.call.check_mode;
        let verb = if self.call.check_mode { "planning" } else { "running helm" };
        self.call.report_progress(format!("{verb}, because {reason}"));

        let package = self.releases.package(release, plan.installed()).await?;
        let release = &package.release;
        let crds = self.releases.survey(release, &package.crds).await?;
        let mut held = self.upgrade_crds(release, &plan, crds, tally).await?;
        review.missing.iter().for_each(|missing| tally.foresee(missing.creation()));
        for edited in &review.edited {
            tally.note_chart(self.releases.repair(release, edited, self.call.check_mode).await?);
        }

        // With `atomic`, only Helm's own wait can roll back.
        let may_wait = release.options.wait && !release.options.atomic && !self.call.check_mode;
        let silent = if may_wait { self.releases.cluster.silent_nodes().await } else { Vec::new() };
        let mut objects = Vec::new();
        if self.call.check_mode || !self.rivals.is_empty() || !silent.is_empty() {
            let rendering = self.releases.render(release, &plan, !self.rivals.is_empty()).await?;
            objects = helm::objects(rendering.manifest())?;
            if !self.rivals.is_empty() {
                held.extend(
                    self.restore(release, self.releases.survey(release, &objects).await?, tally).await?,
                );
            }
            if self.call.check_mode {
                return tally.end_at(&plan, &rendering);
            }
        }
        let is_stranded = self.releases.is_stranded(release, &objects, &silent).await?;
        let record = self.run_helm(release, &plan, is_stranded, tally).await?;
        for placed in &held {
            self.releases.reclaim(placed, self.rivals).await?;
        }
        match record.filter(|_| is_stranded) {
            Some(record) => self.releases.wait_on_live_nodes(release, &record).await,
            None => Ok(()),
        }
    }

    /// Returns those that a rival holds. A first install is left to Helm, which creates the missing ones.
    async fn upgrade_crds(
        &self,
        release: &Release,
        plan: &Plan,
        mut crds: Vec<Placed>,
        tally: &mut Tally,
    ) -> Result<Vec<Placed>> {
        let dry_run = self.call.check_mode;
        for crd in &crds {
            if crd.holder(release, self.rivals).is_some() {
                tally.note_chart(self.releases.restore(release, crd, self.rivals, false, dry_run).await?);
            } else if plan.installed().is_some() {
                tally.note_chart(self.releases.upgrade_crd(release, crd, dry_run).await?);
            } else if crd.is_missing() {
                tally.foresee(crd.creation());
            }
        }
        crds.retain(|crd| crd.holder(release, self.rivals).is_some());
        Ok(crds)
    }

    /// Returns the objects that a rival holds.
    async fn restore(
        &self,
        release: &Release,
        objects: Vec<Placed>,
        tally: &mut Tally,
    ) -> Result<Vec<Placed>> {
        let (held, others): (Vec<_>, Vec<_>) =
            objects.into_iter().partition(|placed| placed.holder(release, self.rivals).is_some());
        others.iter().filter(|it| it.is_missing()).for_each(|missing| tally.foresee(missing.creation()));
        for placed in &held {
            let change = self.releases.restore(release, placed, self.rivals, true, self.call.check_mode);
            tally.note_chart(change.await?);
        }
        Ok(held)
    }

    async fn run_helm(
        &self,
        release: &Release,
        plan: &Plan,
        without_wait: bool,
        tally: &mut Tally,
    ) -> Result<Option<Record>> {
        let mut release = release.clone();
        release.options.wait &= !without_wait;
        let upgraded = self.releases.upgrade(&release, plan.current.as_ref()).await?;
        tally.changed |= upgraded.has_changed(plan.current.as_ref());
        tally.status = upgraded.record.as_ref().map(Record::listing);
        upgraded.failure.map_or(Ok(()), Err)?;
        upgraded.record.iter().try_for_each(|record| tally.end_at(plan, record))?;
        Ok(upgraded.record)
    }
}
