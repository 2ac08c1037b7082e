//! Merging done on our side: client-side apply, and telling that a patch would change nothing.

use base64::Engine;
use base64::prelude::BASE64_STANDARD;
use serde_json::{Map, json};

use super::{Json, text};

pub const LAST_APPLIED: &str = "kubectl.kubernetes.io/last-applied-configuration";

/// The lists of built-in kinds whose items have an identity, and the fields that may hold it.
const LIST_KEYS: &[(&str, &[&str])] = &[
    ("containers", &["name"]),
    ("env", &["name"]),
    ("hostAliases", &["ip"]),
    ("imagePullSecrets", &["name"]),
    ("initContainers", &["name"]),
    ("ownerReferences", &["uid"]),
    ("ports", &["containerPort", "port"]),
    ("secrets", &["name"]),
    ("volumeDevices", &["devicePath"]),
    ("volumeMounts", &["mountPath"]),
    ("volumes", &["name"]),
    ("webhooks", &["name"]),
];

/// Whether merging `patch` into `object` is sure to change nothing.
pub fn is_contained(patch: &Json, object: &Json) -> bool {
    match (patch, object) {
        (Json::Object(wanted), Json::Object(present)) => wanted.iter().all(|(key, value)| {
            present
                .get(key)
                .map_or(value.is_null(), |present| !value.is_null() && is_contained(value, present))
        }),
        _ => patch == object,
    }
}

/// A Secret as the server would store it. Other objects are returned as they are.
pub fn encode_string_data(definition: &Json) -> Json {
    let mut encoded = definition.clone();
    let all_text =
        definition["stringData"].as_object().is_some_and(|clear| clear.values().all(Json::is_string));
    if let Some(fields) = encoded.as_object_mut().filter(|_| definition["kind"] == "Secret" && all_text)
        && let Some(Json::Object(clear)) = fields.shift_remove("stringData")
    {
        let mut data = definition["data"].as_object().cloned().unwrap_or_default();
        data.extend(
            clear.into_iter().map(|(key, value)| (key, BASE64_STANDARD.encode(text(&value, "")).into())),
        );
        fields.insert("data".to_owned(), data.into());
    }
    encoded
}

/// `live` with the definition applied: what was applied last time and is no longer wanted is removed,
/// and what others added stays.
pub fn apply(definition: &Json, live: &Json) -> Json {
    let wanted = encode_string_data(definition);
    let recorded = &live["metadata"]["annotations"][LAST_APPLIED];
    let last: Json = serde_json::from_str(text(recorded, "")).unwrap_or_default();
    let group = text(definition, "/apiVersion").split_once('/').map_or("", |(group, _)| group);
    let built_in = !group.contains('.') || group == "admissionregistration.k8s.io";
    let merged = three_way(&last, &wanted, live, "", built_in);
    // An equal record that another tool spelt differently is kept, or the object would seem changed.
    let record = if last == wanted { recorded.clone() } else { wanted.to_string().into() };
    three_way(&Json::Null, &json!({"metadata": {"annotations": {LAST_APPLIED: record}}}), &merged, "", false)
}

fn three_way(last: &Json, wanted: &Json, live: &Json, field: &str, built_in: bool) -> Json {
    match (wanted, live) {
        (Json::Object(wanted), Json::Object(live)) => {
            let mut merged = Map::new();
            for (key, present) in live.iter().filter(|(key, _)| !wanted.contains_key(*key)) {
                match (last.get(key), key.as_str()) {
                    (None, _) => merged.insert(key.clone(), present.clone()),
                    // Others write to these too, so only our own entries go.
                    (Some(last), "labels" | "annotations") => {
                        merged.insert(key.clone(), three_way(last, &json!({}), present, key, built_in))
                    }
                    (Some(_), _) => None,
                };
            }
            for (key, value) in wanted.iter().filter(|(_, value)| !value.is_null()) {
                let present = live.get(key).unwrap_or(&Json::Null);
                merged.insert(key.clone(), three_way(&last[key], value, present, key, built_in));
            }
            merged.into()
        }
        (Json::Array(wanted_items), Json::Array(live_items)) if built_in => {
            let last_items = last.as_array().map_or(&[][..], Vec::as_slice);
            merge_list(last_items, wanted_items, live_items, field).unwrap_or_else(|| wanted.clone())
        }
        _ => wanted.clone(),
    }
}

fn merge_list(last: &[Json], wanted: &[Json], live: &[Json], field: &str) -> Option<Json> {
    let (_, candidates) = LIST_KEYS.iter().find(|(name, _)| *name == field)?;
    let key = candidates.iter().find(|key| wanted.iter().chain(live).all(|item| item.get(key).is_some()))?;
    // One port number may be listed for both TCP and UDP.
    let identity = |item: &Json| (item[key].clone(), item["protocol"].as_str().unwrap_or("TCP").to_owned());
    let find =
        |list: &[Json], item: &Json| list.iter().find(|other| identity(other) == identity(item)).cloned();
    let merged = wanted.iter().map(|item| {
        three_way(
            &find(last, item).unwrap_or_default(),
            item,
            &find(live, item).unwrap_or_default(),
            "",
            true,
        )
    });
    let foreign = live.iter().filter(|item| find(wanted, item).is_none() && find(last, item).is_none());
    Some(merged.chain(foreign.cloned()).collect())
}

#[cfg(test)]
mod tests {
    use super::*;

    fn pod(labels: Json, containers: Json) -> Json {
        json!({"apiVersion": "v1", "kind": "Pod", "metadata": {"labels": labels}, "spec": {"containers": containers}})
    }

    #[test]
    fn apply_removes_only_what_it_applied_before() {
        let first =
            pod(json!({"old": "1"}), json!([{"name": "app", "image": "a", "tty": true}, {"name": "old"}]));
        let mut live = apply(&first, &json!({}));
        live["metadata"]["labels"]["theirs"] = json!("1");
        live["spec"]["containers"][0]["imagePullPolicy"] = json!("Always");
        live["spec"]["containers"].as_array_mut().unwrap().push(json!({"name": "sidecar"}));

        let second = pod(json!({"new": "1"}), json!([{"name": "app", "image": "b"}]));
        let merged = apply(&second, &live);
        assert_eq!(merged["metadata"]["labels"], json!({"theirs": "1", "new": "1"}));
        assert_eq!(
            merged["spec"]["containers"],
            json!([{"name": "app", "image": "b", "imagePullPolicy": "Always"}, {"name": "sidecar"}])
        );
        assert_eq!(apply(&second, &merged), merged);
    }

    #[test]
    fn a_patch_is_contained_only_if_it_cannot_change_anything() {
        let object = json!({"a": {"b": 1, "c": [1, 2]}, "empty": null});
        for (patch, contained) in [
            (json!({"a": {"b": 1}}), true),
            (json!({"a": {"gone": null}}), true),
            (json!({"a": {"b": null}}), false),
            (json!({"empty": null}), false),
            (json!({"a": {"c": [1]}}), false),
            (json!({"a": {"$patch": "replace"}}), false),
        ] {
            assert_eq!(is_contained(&patch, &object), contained, "{patch}");
        }
    }
}
