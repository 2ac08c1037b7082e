//! How objects are shown: diffs, hidden fields, and the masking of Secrets.

use base64::Engine;
use base64::prelude::BASE64_STANDARD;

use crate::kube::merge::{LAST_APPLIED, encode_string_data};
use crate::kube::object::substance;
use crate::kube::{Json, text, title};
use crate::modules::Diff;
use crate::secrets::masker;
use crate::value::Value;
use crate::yaml;

/// Keeps a Secret's data out of all later output.
pub fn mask_secret(object: &Json) {
    if object["kind"] != "Secret" {
        return;
    }
    masker().add_value(&Value::from(object["stringData"].clone()));
    for encoded in object["data"].as_object().into_iter().flat_map(|data| data.values()) {
        let encoded = text(encoded, "");
        match BASE64_STANDARD.decode(encoded).ok().and_then(|bytes| String::from_utf8(bytes).ok()) {
            // Masking a Helm record or a bundle line by line would cost more than it could hide.
            Some(clear) if clear.len() <= 16_384 => masker().add(&clear),
            _ => masker().add(encoded),
        }
    }
}

/// A diff as YAML. A Secret shows which of its keys change, and none of their values.
pub fn diff(before: Option<&Json>, after: Option<&Json>) -> Diff {
    let header = after.or(before).map(title).unwrap_or_default();
    let [before, after] =
        [before, after].map(|side| side.map(|object| substance(&encode_string_data(object))));
    let render = |side: &Option<Json>, other: &Option<Json>, label: &str| {
        let Some(mut object) = side.clone() else { return String::new() };
        remove(&mut object, &["metadata", "annotations", LAST_APPLIED].map(str::to_owned));
        if object["kind"] == "Secret" {
            conceal(&mut object, other.as_ref().unwrap_or(&Json::Null), label);
        }
        yaml::dump(&object.into(), &yaml::Style { sort_keys: true, ..yaml::Style::default() })
    };
    Diff::new(header, render(&before, &after, "before"), render(&after, &before, "after"))
}

fn conceal(secret: &mut Json, other: &Json, label: &str) {
    for field in ["data", "stringData"] {
        match secret.get_mut(field) {
            Some(Json::Object(entries)) => {
                for (key, value) in entries {
                    let differs = other[field].get(key).is_some_and(|other| other != value);
                    *value =
                        if differs { format!("******** ({label})") } else { "********".to_owned() }.into();
                }
            }
            Some(malformed) => *malformed = "********".into(),
            None => {}
        }
    }
}

/// The object without the given fields, such as `status` or `metadata.annotations[example.com/a]`.
pub fn hide_fields(mut object: Json, fields: &[String]) -> Json {
    let mut paths: Vec<Vec<String>> = fields.iter().map(|field| split_path(field)).collect();
    // Later list items go first, so that the indexes of the others still hold.
    paths.sort_by_cached_key(|path| {
        std::cmp::Reverse(path.iter().map(|it| (it.len(), it.clone())).collect::<Vec<_>>())
    });
    paths.dedup();
    paths.iter().for_each(|path| remove(&mut object, path));
    object
}

fn split_path(mut field: &str) -> Vec<String> {
    let mut path = Vec::new();
    while !field.is_empty() {
        let (step, rest) = match field.strip_prefix('[') {
            Some(inner) => inner.split_once(']').unwrap_or((inner, "")),
            None => field.split_at(field.find(['.', '[']).unwrap_or(field.len())),
        };
        path.push(step.to_owned());
        field = rest.strip_prefix('.').unwrap_or(rest);
    }
    path
}

/// Also removes each container that this leaves empty.
fn remove(container: &mut Json, path: &[String]) {
    let [step, rest @ ..] = path else { return };
    let index = step.parse::<usize>().ok();
    let child = match container {
        Json::Array(items) => index.and_then(|index| items.get_mut(index)),
        Json::Object(fields) => fields.get_mut(step),
        _ => None,
    };
    let Some(child) = child else { return };
    remove(child, rest);
    let emptied =
        child.as_object().is_some_and(|it| it.is_empty()) || child.as_array().is_some_and(Vec::is_empty);
    match (container, index) {
        _ if !rest.is_empty() && !emptied => {}
        (Json::Array(items), Some(index)) => drop(items.remove(index)),
        (Json::Object(fields), _) => drop(fields.shift_remove(step)),
        _ => {}
    }
}
