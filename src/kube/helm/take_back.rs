//! Taking a release's objects back from a rival field manager, such as Argo CD.
//!
//! Only a field's owner can remove it by leaving it out. So the chart's object is first applied in the
//! rival's name, and its fields go to Helm only after Helm has run. Until then, a run that was cut short
//! finds the rival still there, and starts again.

use super::survey::{HELM, Placed, writing};
use super::{Release, Releases};
use crate::error::Result;
use crate::kube::Json;
use crate::kube::object::Change;
use crate::kube::ownership::{gathered, is_managed_by};

impl Placed {
    /// The first of `rivals` that has fields in it. Another release's object is not ours to take.
    pub fn holder<'a>(&self, release: &Release, rivals: &'a [String]) -> Option<&'a str> {
        let live = self.live.as_ref()?;
        let holds = |rival: &&String| is_managed_by(live, &[rival]);
        let may_take = release.options.take_ownership || self.other_release(release).is_none();
        rivals.iter().find(holds).filter(|_| may_take).map(String::as_str)
    }
}

impl Releases {
    /// Makes a held object as the chart has it. Those of a `crds` folder are not `marked` as a release's.
    pub async fn restore(
        &self,
        release: &Release,
        placed: &Placed,
        rivals: &[String],
        marked: bool,
        dry_run: bool,
    ) -> Result<Change> {
        let Some(rival) = placed.holder(release, rivals) else { return Ok(Change::default()) };
        let wanted = if marked { placed.marked(release) } else { placed.object.clone() };
        if !dry_run {
            self.give_fields(placed, rivals, rival).await?;
        }
        let is_shared = |live: &Json| gathered(live, &with_helm(rivals), rival).is_some();
        match self.apply_as(rival, placed, &wanted, writing(release, dry_run)).await {
            // The refusal may be for a field that the step above would have freed.
            Err(_) if dry_run && placed.live.as_ref().is_some_and(is_shared) => Ok(Change {
                before: placed.live.clone(),
                ..Change::predicted(&wanted, "Helm shares its fields")
            }),
            change => change,
        }
    }

    /// Gives Helm the fields of a restored object.
    pub async fn reclaim(&self, placed: &Placed, rivals: &[String]) -> Result<()> {
        self.give_fields(placed, rivals, HELM).await
    }

    /// Makes `heir` the one owner of what Helm and the rivals own.
    async fn give_fields(&self, placed: &Placed, rivals: &[String], heir: &str) -> Result<()> {
        let Some(resource) = &placed.resource else { return Ok(()) };
        self.cluster.transfer_fields(resource, &placed.object, &with_helm(rivals), heir).await
    }
}

fn with_helm(rivals: &[String]) -> Vec<&str> {
    rivals.iter().map(String::as_str).chain([HELM]).collect()
}
