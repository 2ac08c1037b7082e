//! Kubernetes and Helm. Objects are plain JSON, so every kind is handled alike.

mod access;
mod cluster;
mod diagnosis;
pub mod merge;
pub mod node;
pub mod object;
pub mod readiness;
mod resource;
mod watch;

pub use access::{Access, Kubeconfig};
pub use cluster::Cluster;
pub use resource::{Query, Resource};
pub use serde_json::Value as Json;
pub use watch::Deadline;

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
