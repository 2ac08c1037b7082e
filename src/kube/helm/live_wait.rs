//! A wait in place of Helm's, which would last until its timeout for a pod on a dead node.

use super::{Record, Release, Releases, manifest};
use crate::error::Result;
use crate::kube::readiness::Goal;
use crate::kube::stranded::is_workload;
use crate::kube::{Json, Query, name, namespace, text};
use crate::waiting::Deadline;

impl Releases {
    /// Whether any of the release's `objects` has a pod on one of the `silent` nodes, or may get one.
    pub async fn is_stranded(&self, release: &Release, objects: &[Json], silent: &[String]) -> Result<bool> {
        for object in objects.iter().filter(|it| !silent.is_empty() && is_workload(text(it, "/kind"))) {
            let placed = self.place(release, object).await?;
            if object["kind"] == "DaemonSet" || self.cluster.has_stranded_pods(&placed.object, silent).await {
                return Ok(true);
            }
        }
        Ok(false)
    }

    /// If the wait fails, so does the revision, as with Helm's: the next run must not take it for finished.
    pub async fn wait_on_live_nodes(&self, release: &Release, record: &Record) -> Result<()> {
        let deadline = Deadline::after(release.options.timeout);
        for object in manifest::objects(record.manifest())? {
            let goal = match text(&object, "/kind") {
                "Job" if release.options.wait_for_jobs => Goal::condition("Complete"),
                kind if is_workload(kind) => Goal::Ready,
                _ => continue,
            };
            let placed = self.place(release, &object).await?;
            let (Some(resource), Some(live)) = (&placed.resource, &placed.live) else { continue };
            let query = Query::named(namespace(live), name(live));
            if let Err(error) = self.cluster.wait_on_live_nodes(resource, &query, &goal, deadline).await {
                self.mark_failed(record, "Its workloads did not become ready").await?;
                return Err(error);
            }
        }
        Ok(())
    }
}
