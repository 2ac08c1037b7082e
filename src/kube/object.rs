//! Bringing one object to a desired state. A dry run is the API server's own.

use http::Method;
use serde_json::json;

use super::cluster::{Reply, Request};
use super::{Cluster, Json, Resource, items, merge, name, namespace, title};
use crate::error::{Context, Error, Result};
use crate::waiting::Deadline;

const FIELD_MANAGER: &str = "rplay";
const JSON: &str = "application/json";
/// How often to start again when somebody else changes the object between our read and our write.
const CONFLICT_RETRIES: usize = 8;

#[derive(Clone, Copy, Debug, PartialEq)]
pub enum PatchType {
    Strategic,
    Merge,
}

/// How an object that exists is changed.
#[derive(Clone, Debug)]
pub enum Strategy {
    /// With the first of these that the server takes. Custom resources take no strategic merge.
    Patch(Vec<PatchType>),
    Replace,
    /// As `kubectl apply`, through the last-applied annotation.
    ClientSideApply,
    ServerSideApply {
        field_manager: String,
        force_conflicts: bool,
    },
}

impl Strategy {
    pub fn patch() -> Self {
        Self::Patch(vec![PatchType::Strategic, PatchType::Merge])
    }
}

#[derive(Clone, Copy)]
pub struct Writing {
    pub dry_run: bool,
    /// Until when to try again while an admission webhook cannot be reached.
    pub deadline: Deadline,
}

#[derive(Clone, Debug, Default)]
pub struct Change {
    pub changed: bool,
    pub before: Option<Json>,
    pub after: Option<Json>,
    pub warnings: Vec<String>,
}

impl Change {
    /// What a dry run reports when the server cannot judge the object yet.
    pub fn predicted(definition: &Json, reason: &str) -> Self {
        let warnings = vec![format!("{} was not checked by the API server: {reason}", title(definition))];
        Self { changed: true, before: None, after: Some(merge::encode_string_data(definition)), warnings }
    }
}

impl Cluster {
    /// The object that `definition` describes, if it exists.
    pub async fn current(&self, resource: &Resource, definition: &Json) -> Result<Option<Json>> {
        match name(definition) {
            name if name.is_empty() || !resource.readable => Ok(None),
            name => self.get(resource, namespace(definition), name).await,
        }
    }

    /// Creates the object or changes it.
    pub async fn ensure(
        &self,
        resource: &Resource,
        definition: &Json,
        strategy: &Strategy,
        writing: Writing,
    ) -> Result<Change> {
        let attempt = async {
            resource.require_namespace(namespace(definition))?;
            let mut retries = 0..CONFLICT_RETRIES;
            loop {
                let before = self.current(resource, definition).await?;
                let reply = self.write(resource, definition, before.as_ref(), strategy, writing).await?;
                let raced = reply.code == 409 && items(&reply.body, "/details/causes").is_empty();
                if raced && retries.next().is_some() {
                    continue;
                }
                if writing.dry_run && reply.code == 404 && reply.body["details"]["kind"] == "namespaces" {
                    return Ok(Change::predicted(definition, "its namespace does not exist yet"));
                }
                let warnings = reply.warnings.clone();
                let after = reply.into_body()?;
                let changed =
                    before.as_ref().is_none_or(|before| differs(before, &after, definition, strategy));
                return Ok::<_, Error>(Change { changed, before, after: Some(after), warnings });
            }
        };
        attempt.await.with_context(|| format!("cannot apply {}", title(definition)))
    }

    async fn write(
        &self,
        resource: &Resource,
        definition: &Json,
        existing: Option<&Json>,
        strategy: &Strategy,
        writing: Writing,
    ) -> Result<Reply> {
        let path = || resource.object_path(namespace(definition), name(definition));
        let send = |method, path, content_type, body: &Json| {
            let request = request(method, path, &[("fieldManager", FIELD_MANAGER)], writing);
            let request = request.with_body(content_type, body);
            async move { self.send(&request).await }
        };
        match (strategy, existing) {
            (Strategy::ServerSideApply { field_manager, force_conflicts }, _) => {
                let force = force_conflicts.to_string();
                let parameters = [("fieldManager", field_manager.as_str()), ("force", &force)];
                let request = request(Method::PATCH, path()?, &parameters, writing);
                let body = merge::encode_string_data(definition);
                self.send(&request.with_body("application/apply-patch+yaml", &body)).await
            }
            (Strategy::ClientSideApply, None) => {
                let path = resource.collection_path(namespace(definition))?;
                send(Method::POST, path, JSON, &merge::apply(definition, &json!({}))).await
            }
            (_, None) => {
                send(Method::POST, resource.collection_path(namespace(definition))?, JSON, definition).await
            }
            (Strategy::ClientSideApply, Some(existing)) => {
                send(Method::PUT, path()?, JSON, &merge::apply(definition, existing)).await
            }
            (Strategy::Replace, Some(existing)) => {
                let mut replacement = definition.clone();
                if let Some(metadata) = replacement.get_mut("metadata").and_then(Json::as_object_mut) {
                    metadata
                        .entry("resourceVersion")
                        .or_insert(existing["metadata"]["resourceVersion"].clone());
                }
                send(Method::PUT, path()?, JSON, &replacement).await
            }
            (Strategy::Patch(_), Some(existing)) if merge::is_contained(definition, existing) => {
                Ok(Reply { code: 200, body: existing.clone(), warnings: Vec::new() })
            }
            (Strategy::Patch(types), Some(_)) => {
                let mut last = Err(Error::failed("no merge type is given"));
                for patch_type in types {
                    let content_type = match patch_type {
                        PatchType::Strategic => "application/strategic-merge-patch+json",
                        PatchType::Merge => "application/merge-patch+json",
                    };
                    let reply = send(Method::PATCH, path()?, content_type, definition).await?;
                    // A merge patch replaces whole lists, so it is no answer to any other refusal.
                    if reply.code != 415 {
                        return Ok(reply);
                    }
                    last = Ok(reply);
                }
                last
            }
        }
    }

    /// Asks for the deletion, with a `DeleteOptions` body. `after` is the server's answer.
    pub async fn delete(
        &self,
        resource: &Resource,
        object: &Json,
        options: &Json,
        writing: Writing,
    ) -> Result<Change> {
        let mut options = options.as_object().cloned().unwrap_or_default();
        // When there is a body, the server reads `dryRun` from it and not from the URL.
        if writing.dry_run {
            options.insert("dryRun".to_owned(), json!(["All"]));
        }
        let path = resource.object_path(namespace(object), name(object))?;
        let request = request(Method::DELETE, path, &[], writing).with_body(JSON, &options.into());
        let reply = self.send(&request).await?;
        let warnings = reply.warnings.clone();
        let after = match reply.code {
            // Some servers answer so for a namespace that is being deleted already.
            409 if !object["metadata"]["deletionTimestamp"].is_null() => Some(object.clone()),
            _ => reply.into_optional_body().with_context(|| format!("cannot delete {}", title(object)))?,
        };
        Ok(Change { changed: true, before: Some(object.clone()), after, warnings })
    }
}

fn request(method: Method, path: String, parameters: &[(&str, &str)], writing: Writing) -> Request {
    let dry_run = writing.dry_run.then_some(("dryRun", "All"));
    let parameters: Vec<_> = parameters.iter().copied().chain(dry_run).collect();
    Request::new(method, path, &parameters).patient_until(writing.deadline)
}

fn differs(before: &Json, after: &Json, definition: &Json, strategy: &Strategy) -> bool {
    let applied_by = |object: &Json, manager: &str| {
        let mut entries = items(object, "/metadata/managedFields").iter();
        entries.any(|entry| entry["manager"] == manager && entry["operation"] == "Apply")
    };
    // An object that is only a name, as a Namespace may be, has no field to own.
    let takes_ownership = match strategy {
        Strategy::ServerSideApply { field_manager, .. } => {
            !applied_by(before, field_manager) && applied_by(after, field_manager)
        }
        _ => false,
    };
    let status_changed = definition.get("status").is_some() && before["status"] != after["status"];
    takes_ownership || status_changed || substance(before) != substance(after)
}

/// An object without the parts that the server and the controllers keep changing.
pub fn substance(object: &Json) -> Json {
    let mut object = object.clone();
    if let Some(fields) = object.as_object_mut() {
        fields.shift_remove("status");
    }
    if let Some(metadata) = object.get_mut("metadata").and_then(Json::as_object_mut) {
        for key in ["resourceVersion", "generation", "managedFields", "uid", "creationTimestamp"] {
            metadata.shift_remove(key);
        }
    }
    object
}
