//! Taking a release's objects back from a rival field manager, such as Argo CD.
//!
//! Only a field's owner can remove it by leaving it out. So the chart's object is first applied in the
//! rival's name, and its fields go to Helm only after Helm has run. Until then, a run that was cut short
//! finds the rival still there, and starts again.

use serde_json::json;

use super::survey::{HELM, Placed, writing};
use super::{Release, Releases};
use crate::error::{Context, Result};
use crate::kube::object::{Change, PatchType, Strategy};
use crate::kube::{Json, items, text, title};

const RACES_ALLOWED: usize = 8;

impl Placed {
    /// The first of `rivals` that has fields in it. Another release's object is not ours to take.
    pub fn holder<'a>(&self, release: &Release, rivals: &'a [String]) -> Option<&'a str> {
        let live = self.live.as_ref()?;
        let holds = |rival: &&String| entries(live).any(|entry| entry["manager"] == **rival);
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
            self.give_fields(release, placed, placed.live.clone(), rivals, rival).await?;
        }
        let is_shared = |live: &Json| gathered(live, rivals, rival).is_some();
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
    pub async fn reclaim(&self, release: &Release, placed: &Placed, rivals: &[String]) -> Result<()> {
        self.give_fields(release, placed, None, rivals, HELM).await
    }

    /// Makes `heir` the one owner of what Helm and the rivals own. `seen` is the object, if it was just read.
    async fn give_fields(
        &self,
        release: &Release,
        placed: &Placed,
        mut seen: Option<Json>,
        rivals: &[String],
        heir: &str,
    ) -> Result<()> {
        let Some(resource) = &placed.resource else { return Ok(()) };
        let mut races = 0..RACES_ALLOWED;
        loop {
            if seen.is_none() {
                seen = self.cluster.current(resource, &placed.object).await?;
            }
            let Some(mut live) = seen.take() else { return Ok(()) };
            let Some(entries) = gathered(&live, rivals, heir) else { return Ok(()) };
            live["metadata"]["managedFields"] = entries;
            let mut patch = resource.stamp(json!({"metadata": {}}));
            for key in ["name", "namespace", "resourceVersion", "managedFields"] {
                patch["metadata"][key] = live["metadata"][key].take();
            }
            let merge = Strategy::Patch(vec![PatchType::Merge]);
            match self.cluster.ensure(resource, &patch, &merge, writing(release, false)).await {
                Err(error) if error.message().contains("has been modified") && races.next().is_some() => {}
                done => return done.map(drop).with_context(|| format!("cannot take back {}", title(&patch))),
            }
        }
    }
}

/// The entries of `managedFields` for the object itself, as opposed to its status or scale.
fn entries(object: &Json) -> impl Iterator<Item = &Json> {
    items(object, "/metadata/managedFields").iter().filter(|entry| text(entry, "/subresource").is_empty())
}

/// The object's `managedFields`, with the entries of Helm and the rivals made into one of `heir`'s.
/// `None` if it is so already.
fn gathered(object: &Json, rivals: &[String], heir: &str) -> Option<Json> {
    let is_given =
        |entry: &&Json| entry["manager"] == HELM || rivals.iter().any(|it| entry["manager"] == *it);
    let given: Vec<&Json> = entries(object).filter(is_given).collect();
    let mut one = (*given.first()?).clone();
    (one["manager"], one["operation"]) = (heir.into(), "Apply".into());
    given.iter().for_each(|entry| unite(&mut one["fieldsV1"], &entry["fieldsV1"]));
    // A Secret's keys are owned under the name by which they were written, and stored under another.
    if let Some(keys) = one["fieldsV1"].get("f:stringData").filter(|_| object["kind"] == "Secret").cloned() {
        unite(&mut one["fieldsV1"], &json!({"f:data": keys}));
    }
    let others = items(object, "/metadata/managedFields").iter().filter(|entry| !given.contains(entry));
    (given != [&one]).then(|| others.cloned().chain([one.clone()]).collect())
}

fn unite(fields: &mut Json, more: &Json) {
    let (Json::Object(fields), Json::Object(more)) = (fields, more) else { return };
    for (key, children) in more {
        unite(fields.entry(key).or_insert(json!({})), children);
    }
}
