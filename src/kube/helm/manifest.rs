//! The YAML that a chart renders.

use crate::error::{Context, Result};
use crate::kube::{Json, items, name, namespace, text};
use crate::yaml;

/// The objects of a manifest, with any `List` opened.
pub fn objects(manifest: &str) -> Result<Vec<Json>> {
    let mut objects = Vec::new();
    for document in yaml::data_all(manifest, "the release's manifest")? {
        match serde_json::to_value(&document).context("cannot read the release's manifest")? {
            list if list["kind"] == "List" => objects.extend_from_slice(items(&list, "/items")),
            object if object.is_object() => objects.push(object),
            _ => {}
        }
    }
    Ok(objects)
}

/// The documents that come from subcharts, going by the comment that Helm puts above each.
pub(super) fn from_subcharts(manifest: &str) -> String {
    const HEADER: &str = "---\n# Source: ";
    let documents = manifest.split(HEADER).filter(|document| document.split('/').nth(1) == Some("charts"));
    documents.flat_map(|document| [HEADER, document]).collect()
}

/// The objects that differ between two manifests, before and after.
pub(super) fn changes(before: &str, after: &str) -> Result<Vec<(Option<Json>, Option<Json>)>> {
    let (mut before, mut changes) = (objects(before)?, Vec::new());
    for object in objects(after)? {
        let old =
            before.iter().position(|old| identity(old) == identity(&object)).map(|at| before.remove(at));
        if old.as_ref() != Some(&object) {
            changes.push((old, Some(object)));
        }
    }
    changes.extend(before.into_iter().map(|object| (Some(object), None)));
    Ok(changes)
}

/// Whether `stored` differs from two fresh renderings where those agree with each other. Where they do
/// not, the chart makes something up each time, such as a password, and that is no change.
pub(super) fn differs_steadily(stored: &Json, first: &Json, second: &Json) -> bool {
    match (stored, first, second) {
        _ if first == second => stored != first,
        (Json::Object(stored), Json::Object(first), Json::Object(_)) => {
            stored.len() != first.len()
                || first.iter().any(|(key, value)| {
                    stored.get(key).is_none_or(|stored| differs_steadily(stored, value, &second[key]))
                })
        }
        (Json::Array(stored), Json::Array(first), Json::Array(_)) => {
            let mut pairs = stored.iter().zip(first).enumerate();
            stored.len() != first.len()
                || pairs.any(|(index, (stored, first))| differs_steadily(stored, first, &second[index]))
        }
        _ => false,
    }
}

fn identity(object: &Json) -> (&str, Option<&str>, &str) {
    (text(object, "/kind"), namespace(object), name(object))
}
