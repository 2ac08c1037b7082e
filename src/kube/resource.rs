//! Discovery: from an API version and a kind to the URLs of its objects.

use std::time::Duration;

use percent_encoding::{AsciiSet, NON_ALPHANUMERIC, utf8_percent_encode};

use super::cluster::Request;
use super::{Cluster, Json, items, text};
use crate::error::{Error, Result};
use crate::waiting::Deadline;

const RESERVED: &AsciiSet = &NON_ALPHANUMERIC.remove(b'-').remove(b'.').remove(b'_');
const METADATA_ONLY: &str = "application/json;as=PartialObjectMetadataList;g=meta.k8s.io;v=v1";
const WHOLE_DISCOVERY: &str = "application/json;g=apidiscovery.k8s.io;v=v2;as=APIGroupDiscoveryList";
/// How long the API server may take to serve a CRD that it has stored.
const ESTABLISHING: Duration = Duration::from_secs(15);

#[derive(Clone, Debug)]
pub struct Resource {
    pub api_version: String,
    pub kind: String,
    pub namespaced: bool,
    /// Whether it can be read back; reviews and evictions can only be created.
    pub readable: bool,
    plural: String,
    /// The singular and short names.
    other_names: Vec<String>,
}

/// Which objects of a kind are meant. The default is all of them, in every namespace.
#[derive(Clone, Debug, Default)]
pub struct Query {
    pub namespace: Option<String>,
    pub name: Option<String>,
    pub labels: Vec<String>,
    pub fields: Vec<String>,
}

impl Query {
    pub fn named(namespace: Option<&str>, name: &str) -> Self {
        Self { namespace: namespace.map(str::to_owned), name: Some(name.to_owned()), ..Self::default() }
    }

    /// The label selector and the field selector.
    pub(super) fn selectors(&self) -> (String, String) {
        let escape = |name: &String| name.replace('\\', r"\\").replace(',', r"\,").replace('=', r"\=");
        let by_name = self.name.as_ref().map(|name| format!("metadata.name={}", escape(name)));
        let fields: Vec<String> = self.fields.iter().cloned().chain(by_name).collect();
        (self.labels.join(","), fields.join(","))
    }
}

impl Resource {
    pub(super) fn collection_path(&self, namespace: Option<&str>) -> Result<String> {
        let root = version_path(&self.api_version)?;
        Ok(match namespace.filter(|_| self.namespaced) {
            Some(namespace) => format!("{root}/namespaces/{}/{}", segment(namespace)?, self.plural),
            None => format!("{root}/{}", self.plural),
        })
    }

    pub(super) fn object_path(&self, namespace: Option<&str>, name: &str) -> Result<String> {
        self.require_namespace(namespace)?;
        Ok(format!("{}/{}", self.collection_path(namespace)?, segment(name)?))
    }

    pub fn require_namespace(&self, namespace: Option<&str>) -> Result<()> {
        if self.namespaced && namespace.is_none() {
            return Err(Error::failed(format!("a {} needs a namespace", self.kind))
                .with_hint("set metadata.namespace, or the task's namespace"));
        }
        Ok(())
    }

    /// Adds the kind and API version, which the items of a list lack.
    pub(super) fn stamp(&self, mut object: Json) -> Json {
        if let Some(fields) = object.as_object_mut() {
            fields.insert("apiVersion".to_owned(), self.api_version.as_str().into());
            fields.insert("kind".to_owned(), self.kind.as_str().into());
        }
        object
    }

    /// The object with this kind's proper name, in `namespace` if the kind has namespaces.
    pub fn place(&self, mut object: Json, namespace: Option<&str>) -> Json {
        if let Some(metadata) = object.get_mut("metadata").and_then(Json::as_object_mut) {
            match namespace.filter(|_| self.namespaced) {
                Some(namespace) => metadata.insert("namespace".to_owned(), namespace.into()),
                None => metadata.shift_remove("namespace"),
            };
        }
        self.stamp(object)
    }

    fn is_called(&self, name: &str) -> bool {
        self.kind == name || self.plural == name || self.other_names.iter().any(|other| other == name)
    }
}

impl Cluster {
    /// Looks up a kind, or its plural, singular or short name. Asks the server only about unknown ones.
    pub async fn find_resource(&self, api_version: &str, kind: &str) -> Result<Option<Resource>> {
        let find = |resources: &Vec<Resource>| resources.iter().find(|each| each.is_called(kind)).cloned();
        let mut discovered = self.discovered.lock().await;
        if let Some(resource) = discovered.get(api_version).and_then(find) {
            return Ok(Some(resource));
        }
        let listing = self.send(&Request::get(version_path(api_version)?)).await?.into_optional_body()?;
        let resources = read_listing(api_version, &listing.unwrap_or_default());
        let found = find(&resources);
        discovered.insert(api_version.to_owned(), resources);
        Ok(found)
    }

    /// Every API version, and every kind as `VERSION/KIND`: what a chart may ask about.
    pub async fn capabilities(&self) -> Result<Vec<String>> {
        let mut names = Vec::new();
        for root in ["/api", "/apis"] {
            let groups =
                self.send(&Request::get(root.to_owned()).accepting(WHOLE_DISCOVERY)).await?.into_body()?;
            for group in items(&groups, "/items") {
                for version in items(group, "/versions") {
                    let api = format!("{}/{}", super::name(group), text(version, "/version"));
                    let api = api.trim_start_matches('/');
                    let kinds = items(version, "/resources").iter().map(|it| text(it, "/responseKind/kind"));
                    names.extend(kinds.map(|kind| format!("{api}/{kind}")).chain([api.to_owned()]));
                }
            }
        }
        Ok(names)
    }

    /// The kind of an object from a chart, and the object in `home` unless it names a namespace.
    pub async fn locate(&self, object: &Json, home: &str) -> Result<Option<(Resource, Json)>> {
        let resource = self.find_resource(text(object, "/apiVersion"), text(object, "/kind")).await?;
        Ok(resource.map(|resource| {
            let placed = resource.place(object.clone(), super::namespace(object).or(Some(home)));
            (resource, placed)
        }))
    }

    /// A kind that must exist. One whose CRD has only just been created is waited for.
    pub async fn resource(&self, api_version: &str, kind: &str) -> Result<Resource> {
        if let Some(resource) = self.find_resource(api_version, kind).await? {
            return Ok(resource);
        }
        let grace = if self.has_definitions_for(api_version).await { ESTABLISHING } else { Duration::ZERO };
        self.await_resource(api_version, kind, Deadline::after(grace)).await
    }

    /// Waits for something else, such as an operator, to register the kind. Discovery cannot be watched.
    pub async fn await_resource(
        &self,
        api_version: &str,
        kind: &str,
        deadline: Deadline,
    ) -> Result<Resource> {
        loop {
            match self.find_resource(api_version, kind).await? {
                Some(resource) => return Ok(resource),
                None if deadline.has_passed() => {
                    return Err(Error::failed(format!("the cluster has no kind {kind} in {api_version}"))
                        .with_hint("check the spelling and the API version, and that its CRD is installed"));
                }
                None => deadline.pause().await,
            }
        }
    }

    /// Each API version that is served, as `apps/v1`.
    pub(super) async fn api_versions(&self) -> Result<Vec<String>> {
        let listing = self.send(&Request::get("/apis".to_owned())).await?.into_body()?;
        let versions = items(&listing, "/groups").iter().flat_map(|group| items(group, "/versions"));
        Ok(versions.map(|version| text(version, "/groupVersion").to_owned()).collect())
    }

    async fn has_definitions_for(&self, api_version: &str) -> bool {
        let Some((group, _)) = api_version.split_once('/') else { return false };
        let path = "/apis/apiextensions.k8s.io/v1/customresourcedefinitions".to_owned();
        self.send(&Request::get(path).accepting(METADATA_ONLY)).await.is_ok_and(|reply| {
            let mut names = items(&reply.body, "/items").iter().map(super::name);
            names.any(|name| name.split_once('.').is_some_and(|(_, its_group)| its_group == group))
        })
    }
}

fn read_listing(api_version: &str, listing: &Json) -> Vec<Resource> {
    let top_level = items(listing, "/resources").iter().filter(|entry| !text(entry, "/name").contains('/'));
    top_level
        .map(|entry| {
            let names = items(entry, "/shortNames").iter().chain(entry.get("singularName"));
            Resource {
                api_version: api_version.to_owned(),
                kind: text(entry, "/kind").to_owned(),
                namespaced: entry["namespaced"] == true,
                readable: items(entry, "/verbs").iter().any(|verb| verb == "get"),
                plural: text(entry, "/name").to_owned(),
                other_names: names.filter_map(Json::as_str).map(str::to_owned).collect(),
            }
        })
        .collect()
}

fn version_path(api_version: &str) -> Result<String> {
    Ok(match api_version.split_once('/') {
        Some((group, version)) => format!("/apis/{}/{}", segment(group)?, segment(version)?),
        None => format!("/api/{}", segment(api_version)?),
    })
}

/// An empty name would address the whole collection, and one with a slash something else altogether.
fn segment(name: &str) -> Result<String> {
    if matches!(name, "" | "." | "..") || name.contains(['/', '%']) {
        return Err(Error::failed(format!("'{name}' is not a valid Kubernetes name")));
    }
    Ok(utf8_percent_encode(name, RESERVED).to_string())
}
