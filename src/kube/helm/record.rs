//! Helm's record of a release: gzipped JSON in a Secret or a ConfigMap, one for each revision.

use std::io::{Read, Write};

use base64::Engine;
use base64::prelude::BASE64_STANDARD;
use serde_json::json;

use super::claim::Maker;
use super::release::Releases;
use crate::error::{Context, Error, Result};
use crate::kube::object::{Strategy, Writing};
use crate::kube::{Cluster, Json, Query, Resource, items, text, title};
use crate::waiting::Deadline;

const LARGEST_RECORD: u64 = 256 << 20;
const LONGEST_NAME: usize = 53;
/// Where a record in memory has the labels of its Secret. Helm keeps them only there.
const LABELS: &str = "labels";

#[derive(Clone)]
pub struct Record(pub(super) Json);

impl Record {
    pub fn revision(&self) -> u64 {
        self.0["version"].as_u64().unwrap_or(0)
    }

    pub fn status(&self) -> &str {
        text(&self.0, "/info/status")
    }

    pub fn is_pending(&self) -> bool {
        self.status().starts_with("pending-")
    }

    pub fn chart_name(&self) -> &str {
        text(&self.0, "/chart/metadata/name")
    }

    pub fn chart_version(&self) -> &str {
        text(&self.0, "/chart/metadata/version")
    }

    /// The values that the user gave.
    pub fn values(&self) -> Json {
        self.0["config"].as_object().cloned().unwrap_or_default().into()
    }

    pub fn manifest(&self) -> &str {
        text(&self.0, "/manifest")
    }

    pub fn notes(&self) -> &str {
        text(&self.0, "/info/notes")
    }

    pub fn hook_manifests(&self) -> impl Iterator<Item = &str> {
        items(&self.0, "/hooks").iter().map(|hook| text(hook, "/manifest"))
    }

    /// The release's entry in `helm list`.
    pub fn listing(&self) -> Json {
        let deployed = text(&self.0, "/info/last_deployed").parse::<jiff::Timestamp>();
        json!({
            "app_version": text(&self.0, "/chart/metadata/appVersion"),
            "chart": format!("{}-{}", self.chart_name(), self.chart_version()),
            "name": self.0["name"],
            "namespace": self.0["namespace"],
            "revision": self.revision().to_string(),
            "status": self.status(),
            "updated": deployed.map_or("-".to_owned(), |time| time.strftime("%F %T%.f +0000 UTC").to_string()),
        })
    }

    pub(super) fn label(&self, name: &str) -> Option<&str> {
        self.0[LABELS][name].as_str()
    }
}

impl Releases {
    /// Why Helm would refuse to touch this release, and the way out. What our own dead run left is no obstacle.
    pub(super) fn obstacle(&self, record: &Record, maker: &Maker) -> Option<Error> {
        let (name, namespace) = (text(&record.0, "/name"), text(&record.0, "/namespace"));
        let verb = match record.status() {
            "uninstalling" => "uninstall",
            _ if !record.is_pending() || *maker == Maker::Dead => return None,
            "pending-install" => "uninstall",
            _ => "rollback",
        };
        let since = record.listing();
        let state = format!(
            "revision {} has been {} since {}",
            record.revision(),
            record.status(),
            text(&since, "/updated")
        );
        let way_out =
            self.helm.advice(&format!("{verb} {name} --namespace {namespace}"), self.cluster.server());
        Some(Error::failed(match maker {
            Maker::Running => format!("{state}: another run of rplay on this machine is still working on it"),
            _ => format!(
                "{state}: another helm is working on it, or one was interrupted. \
                 If none is running, run `{way_out}` and try again"
            ),
        }))
    }

    /// The latest revision of a release.
    pub async fn record(&self, namespace: &str, name: &str) -> Result<Option<Record>> {
        let valid = |character: char| matches!(character, 'a'..='z' | '0'..='9' | '-' | '.');
        if name.is_empty() || name.len() > LONGEST_NAME || !name.chars().all(valid) {
            return Err(Error::failed(format!("'{name}' is not a valid release name"))
                .with_hint("use up to 53 lower-case letters, digits, dashes and dots"));
        }
        let stored = self.stored(namespace, name, &["status!=superseded"]).await?;
        Ok(latest(stored)?.pop())
    }

    /// The earlier revisions that were once deployed.
    pub(super) async fn history(&self, namespace: &str, name: &str) -> Result<Vec<Record>> {
        Ok(self.stored(namespace, name, &["status=superseded"]).await?.iter().filter_map(decode).collect())
    }

    pub(super) async fn stored(&self, namespace: &str, name: &str, selectors: &[&str]) -> Result<Vec<Json>> {
        let mut labels = vec!["owner=helm".to_owned(), format!("name={name}")];
        labels.extend(selectors.iter().map(ToString::to_string));
        let query = Query { namespace: Some(namespace.to_owned()), labels, ..Query::default() };
        self.cluster.list(&self.storage().await?, &query).await
    }

    /// Does for our own Helm what it could not do itself.
    pub(super) async fn mark_failed(&self, record: &Record, description: &str) -> Result<()> {
        let storage = self.storage().await?;
        let mut release = record.0.clone();
        release.as_object_mut().and_then(|fields| fields.shift_remove(LABELS));
        let failure = json!({"info": {"status": "failed", "description": description}});
        super::values::merge(&mut release, &failure);
        let mut packer = flate2::write::GzEncoder::new(Vec::new(), flate2::Compression::default());
        let packed = packer.write_all(release.to_string().as_bytes()).and_then(|()| packer.finish());
        let field = if storage.kind == "Secret" { "stringData" } else { "data" };
        let name = format!("sh.helm.release.v1.{}.v{}", text(&release, "/name"), record.revision());
        let patch = json!({
            "metadata": {"name": name, "namespace": release["namespace"], "labels": {"status": "failed"}},
            field: {"release": BASE64_STANDARD.encode(packed.context("cannot pack the release")?)},
        });
        let writing = Writing { dry_run: false, deadline: Deadline::after(std::time::Duration::ZERO) };
        self.cluster.ensure(&storage, &storage.stamp(patch), &Strategy::patch(), writing).await.map(drop)
    }

    pub(super) async fn storage(&self) -> Result<Resource> {
        let kind = match self.helm.variable("HELM_DRIVER").unwrap_or_default().as_str() {
            "" | "secret" | "secrets" => "Secret",
            "configmap" | "configmaps" => "ConfigMap",
            other => {
                return Err(Error::failed(format!("rplay cannot read releases with HELM_DRIVER={other}")));
            }
        };
        self.cluster.resource("v1", kind).await
    }
}

impl Cluster {
    /// The latest revision of every release that is not uninstalled.
    pub async fn helm_records(&self) -> Result<Vec<Record>> {
        let query =
            Query { labels: vec!["owner=helm".into(), "status!=superseded".into()], ..Query::default() };
        let mut stored = Vec::new();
        for kind in ["Secret", "ConfigMap"] {
            stored.extend(self.list(&self.resource("v1", kind).await?, &query).await?);
        }
        Ok(latest(stored)?.into_iter().filter(|record| record.status() != "uninstalled").collect())
    }
}

/// One record for each release.
fn latest(mut stored: Vec<Json>) -> Result<Vec<Record>> {
    let release = |object: &Json| {
        ["/metadata/labels/name", "/metadata/namespace"].map(|at| text(object, at).to_owned())
    };
    let revision = |object: &Json| text(object, "/metadata/labels/version").parse::<u64>().ok();
    stored.sort_by_key(|object| (release(object), std::cmp::Reverse(revision(object))));
    stored.dedup_by_key(|object| release(object));
    let read = |object| {
        decode(object).ok_or_else(|| Error::failed(format!("{} is not a Helm record", title(object))))
    };
    stored.iter().map(read).collect()
}

fn decode(stored: &Json) -> Option<Record> {
    let mut packed = BASE64_STANDARD.decode(text(stored, "/data/release")).ok()?;
    if stored["kind"] == "Secret" {
        packed = BASE64_STANDARD.decode(packed).ok()?;
    }
    let mut unpacked = Vec::new();
    flate2::read::GzDecoder::new(packed.as_slice()).take(LARGEST_RECORD).read_to_end(&mut unpacked).ok()?;
    let mut record: Json = serde_json::from_slice(&unpacked).ok().filter(Json::is_object)?;
    record[LABELS] = stored["metadata"]["labels"].clone();
    Some(Record(record))
}
