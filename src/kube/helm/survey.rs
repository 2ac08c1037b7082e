//! A chart's objects beside those that the cluster holds, and applying them as Helm would.

use futures_util::future::try_join_all;
use serde_json::json;

use super::{Release, Releases, values};
use crate::error::Result;
use crate::kube::object::{Change, Strategy, Writing, substance};
use crate::kube::{Json, Resource, text};
use crate::waiting::Deadline;

pub(super) const AT_ONCE: usize = 16;
/// Helm's field manager, whatever its program is called.
pub(super) const HELM: &str = "helm";
const RELEASE_NAME: &str = "meta.helm.sh/release-name";
const RELEASE_NAMESPACE: &str = "meta.helm.sh/release-namespace";

pub struct Placed {
    /// As the chart has it, in the namespace where Helm puts it.
    pub object: Json,
    pub live: Option<Json>,
    /// `None` if the cluster lacks the kind.
    pub(super) resource: Option<Resource>,
}

impl Placed {
    /// Jobs and pods are meant to finish and be cleared away.
    pub fn is_missing(&self) -> bool {
        self.live.is_none() && !self.is_transient()
    }

    pub fn creation(&self) -> Change {
        Change { changed: true, after: Some(self.object.clone()), ..Change::default() }
    }

    pub(super) fn is_transient(&self) -> bool {
        matches!(text(&self.object, "/kind"), "Job" | "Pod")
    }

    /// The release that the live object belongs to, unless it is this one.
    pub(super) fn other_release(&self, release: &Release) -> Option<String> {
        let annotations = &self.live.as_ref()?["metadata"]["annotations"];
        let owner = (annotations[RELEASE_NAMESPACE].as_str()?, annotations[RELEASE_NAME].as_str()?);
        (owner != (&release.namespace, &release.name)).then(|| format!("{}/{}", owner.0, owner.1))
    }

    /// With the marks by which Helm knows the objects of a release.
    pub(super) fn marked(&self, release: &Release) -> Json {
        let mut object = self.object.clone();
        let marks = json!({"metadata": {
            "labels": {"app.kubernetes.io/managed-by": "Helm"},
            "annotations": {RELEASE_NAME: release.name, RELEASE_NAMESPACE: release.namespace},
        }});
        values::merge(&mut object, &marks);
        object
    }
}

pub(super) fn writing(release: &Release, dry_run: bool) -> Writing {
    Writing { dry_run, deadline: Deadline::after(release.options.timeout) }
}

impl Releases {
    pub async fn survey(&self, release: &Release, objects: &[Json]) -> Result<Vec<Placed>> {
        let mut placed = Vec::new();
        for batch in objects.chunks(AT_ONCE) {
            placed.extend(try_join_all(batch.iter().map(|object| self.place(release, object))).await?);
        }
        Ok(placed)
    }

    pub(super) async fn place(&self, release: &Release, object: &Json) -> Result<Placed> {
        let Some((resource, object)) = self.cluster.locate(object, &release.namespace).await? else {
            return Ok(Placed { object: object.clone(), live: None, resource: None });
        };
        let live = self.cluster.current(&resource, &object).await?;
        Ok(Placed { object, live, resource: Some(resource) })
    }

    /// Applies `definition` server-side in the object's place. A new owner alone is no change.
    pub(super) async fn apply_as(
        &self,
        manager: &str,
        placed: &Placed,
        definition: &Json,
        writing: Writing,
    ) -> Result<Change> {
        let Some(resource) = &placed.resource else { return Ok(placed.creation()) };
        let strategy = Strategy::ServerSideApply { field_manager: manager.to_owned(), force_conflicts: true };
        let change = self.cluster.ensure(resource, &without_nulls(definition), &strategy, writing).await?;
        let changed = change.before.as_ref().map(substance) != change.after.as_ref().map(substance);
        Ok(Change { changed, ..change })
    }
}

/// In a chart a null is an empty field, but applied it would delete what others have put there.
fn without_nulls(value: &Json) -> Json {
    match value {
        Json::Object(fields) => {
            let present = fields.iter().filter(|(_, it)| !it.is_null());
            present.map(|(key, it)| (key.clone(), without_nulls(it))).collect()
        }
        Json::Array(items) => items.iter().map(without_nulls).collect(),
        other => other.clone(),
    }
}
