//! The CRDs in a chart's `crds` folder, which Helm installs once and never upgrades.

use base64::prelude::{BASE64_STANDARD, Engine};

use super::survey::{HELM, Placed, writing};
use super::{Record, Release, Releases, manifest};
use crate::error::Result;
use crate::kube::object::Change;
use crate::kube::readiness::Goal;
use crate::kube::{Json, Query, items, merge, name, text, title};

pub(super) fn is_definition(object: &Json) -> bool {
    object["kind"] == "CustomResourceDefinition" && object["apiVersion"] == "apiextensions.k8s.io/v1"
}

impl Record {
    /// The chart's own. Helm does not record subcharts.
    pub(super) fn crds(&self) -> Vec<Json> {
        let is_manifest = |file: &&Json| {
            let path = text(file, "/name");
            path.starts_with("crds/") && [".yaml", ".yml", ".json"].iter().any(|end| path.ends_with(end))
        };
        let read = |file: &Json| {
            manifest::objects(&String::from_utf8(BASE64_STANDARD.decode(text(file, "/data")).ok()?).ok()?)
                .ok()
        };
        let files = items(&self.0, "/chart/files").iter().filter(is_manifest);
        files.filter_map(read).flatten().filter(is_definition).collect()
    }
}

impl Releases {
    /// Brings one to the chart's version, and waits until it is served.
    pub async fn upgrade_crd(&self, release: &Release, crd: &Placed, dry_run: bool) -> Result<Change> {
        if let Some(owner) = crd.other_release(release) {
            let warning =
                format!("{} was not upgraded: it belongs to the release {owner}", title(&crd.object));
            return Ok(Change { warnings: vec![warning], ..Change::default() });
        }
        // Applying a large CRD keeps the API server busy for seconds, even if nothing changes.
        if crd.live.as_ref().is_some_and(|live| merge::is_contained(&crd.object, live)) {
            return Ok(Change::default());
        }
        let writing = writing(release, dry_run);
        let change = self.apply_as(HELM, crd, &crd.object, writing).await?;
        if let Some(resource) = crd.resource.as_ref().filter(|_| change.changed && !dry_run) {
            let query = Query::named(None, name(&crd.object));
            self.cluster.wait(resource, &query, &Goal::Ready, writing.deadline).await?.into_result()?;
        }
        Ok(change)
    }

    /// Whether it is still as an earlier revision had it. One that differs in any other way is somebody
    /// else's, such as that of another chart with a newer copy.
    pub(super) async fn is_left_behind(
        &self,
        release: &Release,
        record: &Record,
        crd: &Placed,
    ) -> Result<bool> {
        let Some(live) = crd.live.as_ref().filter(|_| record.revision() > 1) else { return Ok(false) };
        let is_like = async |definition: &Json| {
            if definition["spec"]["versions"] == live["spec"]["versions"] {
                return true;
            }
            let trial = self.apply_as(HELM, crd, definition, writing(release, true)).await;
            trial.is_ok_and(|trial| trial.after.is_some_and(|after| after["spec"] == live["spec"]))
        };
        if crd.other_release(release).is_some() || is_like(&crd.object).await {
            return Ok(false);
        }
        let mut tried = vec![record.chart_version().to_owned()];
        for earlier in self.history(&release.namespace, &release.name).await? {
            if tried.iter().any(|version| version == earlier.chart_version()) {
                continue;
            }
            tried.push(earlier.chart_version().to_owned());
            if let Some(old) = earlier.crds().iter().find(|old| name(old) == name(live))
                && is_like(old).await
            {
                return Ok(true);
            }
        }
        Ok(false)
    }
}
