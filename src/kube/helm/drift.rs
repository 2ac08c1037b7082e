//! Whether the cluster still holds what a release installed. Helm itself never looks.

use std::time::Duration;

use futures_util::future::try_join_all;

use super::{Record, Release, Releases, manifest};
use crate::error::Result;
use crate::kube::object::{Change, Strategy, Writing};
use crate::kube::{Json, Resource, namespace, text};
use crate::waiting::Deadline;

const AT_ONCE: usize = 16;

/// What counts as drift.
#[derive(Clone, Copy, PartialEq)]
pub enum Drift {
    Ignore,
    Missing,
    /// Missing objects, and fields that no longer have the chart's value.
    Edited,
}

impl Releases {
    /// The objects that have drifted. With `repair`, edited fields are patched back; Helm 3 leaves them
    /// alone in custom resources. A missing object is only ever reported: an upgrade brings it back.
    pub async fn drift(
        &self,
        release: &Release,
        record: &Record,
        scope: Drift,
        repair: bool,
    ) -> Result<Vec<Change>> {
        let mut drifted = Vec::new();
        if scope == Drift::Ignore {
            return Ok(drifted);
        }
        let mut objects = manifest::objects(record.manifest())?;
        // These are meant to finish and be cleared away.
        objects.retain(|object| !matches!(text(object, "/kind"), "Job" | "Pod"));
        for batch in objects.chunks(AT_ONCE) {
            let checks = batch.iter().map(|object| self.check(release, object, scope, repair));
            drifted.extend(try_join_all(checks).await?.into_iter().filter(|change| change.changed));
        }
        Ok(drifted)
    }

    async fn check(&self, release: &Release, object: &Json, scope: Drift, repair: bool) -> Result<Change> {
        let missing = |object| Change { changed: true, after: Some(object), ..Change::default() };
        let Some((resource, object)) = self.place(release, object).await? else {
            return Ok(missing(object.clone()));
        };
        match self.cluster.current(&resource, &object).await? {
            None => Ok(missing(object)),
            Some(_) if scope == Drift::Edited => {
                let writing =
                    Writing { dry_run: !repair, deadline: Deadline::after(Duration::from_secs(60)) };
                self.cluster.ensure(&resource, &without_nulls(object), &Strategy::patch(), writing).await
            }
            Some(_) => Ok(Change::default()),
        }
    }

    pub(super) async fn live(&self, release: &Release, object: &Json) -> Result<Option<Json>> {
        match self.place(release, object).await? {
            Some((resource, object)) => self.cluster.current(&resource, &object).await,
            None => Ok(None),
        }
    }

    /// The object's kind, and the object in the namespace where Helm puts it.
    async fn place(&self, release: &Release, object: &Json) -> Result<Option<(Resource, Json)>> {
        let resource = self.cluster.find_resource(text(object, "/apiVersion"), text(object, "/kind")).await?;
        Ok(resource.map(|resource| {
            let placed = resource.place(object.clone(), namespace(object).or(Some(&release.namespace)));
            (resource, placed)
        }))
    }
}

/// In a chart a null is an empty field, but in a patch it would delete what others have put there.
fn without_nulls(value: Json) -> Json {
    match value {
        Json::Object(fields) => fields
            .into_iter()
            .filter(|(_, it)| !it.is_null())
            .map(|(key, it)| (key, without_nulls(it)))
            .collect(),
        Json::Array(items) => items.into_iter().map(without_nulls).collect(),
        other => other,
    }
}
