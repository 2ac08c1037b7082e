//! Which field manager owns an object's fields. A field stays on an object for as long as any manager has it.

use serde_json::json;

use super::helm::merge_values;
use super::{Cluster, Json, Resource, items, text};
use crate::error::Result;

/// The entries of these managers for the object itself, as opposed to its status or scale.
fn entries<'a>(object: &'a Json, managers: &[impl AsRef<str>]) -> Vec<&'a Json> {
    let is_theirs = |entry: &&Json| {
        text(entry, "/subresource").is_empty()
            && managers.iter().any(|manager| entry["manager"] == manager.as_ref())
    };
    items(object, "/metadata/managedFields").iter().filter(is_theirs).collect()
}

pub fn is_managed_by(object: &Json, managers: &[impl AsRef<str>]) -> bool {
    !entries(object, managers).is_empty()
}

/// The object's `managedFields`, with the entries of `from` and of `heir` made into one that `heir` has applied.
/// `None` if it is so already.
pub fn gathered(object: &Json, from: &[impl AsRef<str>], heir: &str) -> Option<Json> {
    let given = entries(object, &Vec::from_iter(from.iter().map(AsRef::as_ref).chain([heir])));
    let mut one = (*given.first()?).clone();
    (one["manager"], one["operation"]) = (heir.into(), "Apply".into());
    given.iter().for_each(|entry| merge_values(&mut one["fieldsV1"], &entry["fieldsV1"]));
    // A Secret's keys are owned under the name by which they were written, and stored under another.
    if let Some(keys) = one["fieldsV1"].get("f:stringData").filter(|_| object["kind"] == "Secret").cloned() {
        merge_values(&mut one["fieldsV1"], &json!({"f:data": keys}));
    }
    let others = items(object, "/metadata/managedFields").iter().filter(|entry| !given.contains(entry));
    (given != [&one]).then(|| others.cloned().chain([one.clone()]).collect())
}

impl Cluster {
    /// Gives `heir` the fields of `from`, so that its next apply removes those that it leaves out.
    pub async fn transfer_fields(
        &self,
        resource: &Resource,
        object: &Json,
        from: &[impl AsRef<str>],
        heir: &str,
    ) -> Result<()> {
        let patch = |live: &Json| Some(json!({"metadata": {"managedFields": gathered(live, from, heir)?}}));
        self.amend(resource, object, patch).await.map(drop)
    }
}
