//! Kubernetes and Helm. Objects are plain JSON, so every kind is handled alike.

mod access;
mod amend;
mod cluster;
mod deprecations;
mod diagnosis;
pub mod helm;
pub mod merge;
pub mod node;
pub mod object;
mod outage;
pub mod ownership;
mod proxy;
pub mod quiesce;
pub mod readiness;
mod resource;
mod stranded;
mod watch;

pub use access::{Access, Kubeconfig, TrustingContext, certificates};
pub use cluster::Cluster;
pub use outage::patiently;
pub use proxy::ProxyVariables;
pub use resource::{Query, Resource};
pub use serde_json::Value as Json;

/// The string at a JSON pointer, or an empty one.
pub fn text<'a>(object: &'a Json, pointer: &str) -> &'a str {
    object.pointer(pointer).and_then(Json::as_str).unwrap_or_default()
}

/// The list at a JSON pointer, or an empty one.
pub fn items<'a>(object: &'a Json, pointer: &str) -> &'a [Json] {
    object.pointer(pointer).and_then(Json::as_array).map_or(&[], Vec::as_slice)
}

pub fn name(object: &Json) -> &str {
    text(object, "/metadata/name")
}

pub fn namespace(object: &Json) -> Option<&str> {
    Some(text(object, "/metadata/namespace")).filter(|namespace| !namespace.is_empty())
}

/// Names an object for a message: `Deployment web/shop`.
pub fn title(object: &Json) -> String {
    let kind = text(object, "/kind");
    match namespace(object) {
        Some(namespace) => format!("{kind} {namespace}/{}", name(object)),
        None => format!("{kind} {}", name(object)),
    }
}

/// JSON that a YAML parser reads alike: YAML forbids or folds some characters that JSON leaves bare.
fn json_as_yaml(value: &Json) -> String {
    let is_awkward =
        |it: char| matches!(it, '\u{7f}'..='\u{9f}' | '\u{2028}' | '\u{2029}' | '\u{fffe}' | '\u{ffff}');
    let text = value.to_string();
    if !text.contains(is_awkward) {
        return text;
    }
    text.chars()
        .map(|it| if is_awkward(it) { format!("\\u{:04x}", u32::from(it)) } else { it.into() })
        .collect()
}
