//! One Application's objects, as Git wants them and as the cluster has them.

use std::collections::HashMap;

use serde_json::{Value as Json, json};

use super::Api;

const TRACKING: &str = "argocd.argoproj.io/tracking-id";
const APPLY: &str = "fieldManager=argocd-controller";

pub struct Managed {
    pub path: Option<String>,
    /// `None` for an object that is to be pruned.
    pub target: Option<Json>,
    pub live: Option<Json>,
    pub is_synced: bool,
}

pub fn text(value: &Json) -> &str {
    value.as_str().unwrap_or_default()
}

pub fn list(value: &Json) -> &[Json] {
    value.as_array().map_or(&[], Vec::as_slice)
}

pub fn hook(object: &Json) -> &str {
    text(&object["metadata"]["annotations"]["helm.sh/hook"])
}

pub struct Objects<'a> {
    api: &'a Api,
    application: &'a Json,
    kinds: HashMap<String, Json>,
}

impl<'a> Objects<'a> {
    pub fn new(api: &'a Api, application: &'a Json) -> Self {
        Self { api, application, kinds: HashMap::new() }
    }

    /// Puts the object in its namespace, and gives its path, if the cluster has its kind.
    pub async fn place(&mut self, object: &mut Json) -> Result<Option<String>, String> {
        let version = text(&object["apiVersion"]);
        let root = format!("/{}/{version}", if version.contains('/') { "apis" } else { "api" });
        if !self.kinds.contains_key(&root) {
            self.kinds.insert(root.clone(), self.api.get(&root).await?.unwrap_or_default());
        }
        let mut kinds = list(&self.kinds[&root]["resources"]).iter();
        let Some(kind) = kinds.find(|it| it["kind"] == object["kind"] && !text(&it["name"]).contains('/'))
        else {
            return Ok(None);
        };
        let metadata = object["metadata"].as_object_mut().unwrap();
        let mut home = String::new();
        if kind["namespaced"] == true {
            let given = metadata.get("namespace").filter(|it| !text(it).is_empty());
            let namespace = given.unwrap_or(&self.application["spec"]["destination"]["namespace"]).clone();
            home = format!("/namespaces/{}", text(&namespace));
            metadata.insert("namespace".to_owned(), namespace);
        } else {
            metadata.remove("namespace");
        }
        Ok(Some(format!("{root}{home}/{}/{}", text(&kind["name"]), text(&metadata["name"]))))
    }

    fn tracking_id(&self, object: &Json) -> String {
        let group = text(&object["apiVersion"]).rsplit_once('/').map_or("", |(group, _)| group);
        let home = object["metadata"]["namespace"]
            .as_str()
            .unwrap_or(text(&self.application["spec"]["destination"]["namespace"]));
        let (name, kind) = (text(&self.application["metadata"]["name"]), text(&object["kind"]));
        format!("{name}:{group}/{kind}:{home}/{}", text(&object["metadata"]["name"]))
    }

    pub async fn compare(&mut self, rendered: &[Json]) -> Result<Vec<Managed>, String> {
        let mut all = Vec::new();
        for mut target in rendered.iter().filter(|object| hook(object).is_empty()).cloned() {
            let path = self.place(&mut target).await?;
            // Up to 3.4, the repo server leaves a CRD unmarked.
            if target["kind"] != "CustomResourceDefinition" {
                target["metadata"]["annotations"][TRACKING] = json!(self.tracking_id(&target));
            }
            let (mut live, mut is_synced) = (None, false);
            if let Some(path) = &path {
                live = self.api.get(path).await?;
            }
            if let (Some(path), Some(live)) = (&path, &live) {
                self.respect_ignored(&mut target, live);
                let predicted = self.api.apply_with(path, &target, &format!("{APPLY}&dryRun=All")).await;
                is_synced = predicted.ok().flatten().is_some_and(|it| substance(&it) == substance(live));
            }
            all.push(Managed { path, target: Some(target), live, is_synced });
        }
        for listed in list(&self.application["status"]["resources"]) {
            let version = format!("{}/{}", text(&listed["group"]), text(&listed["version"]));
            let metadata = json!({"name": listed["name"], "namespace": listed["namespace"]});
            let mut object = json!({"apiVersion": version.trim_start_matches('/'), "kind": listed["kind"], "metadata": metadata});
            let path = self.place(&mut object).await?;
            let Some(path) = path.filter(|path| all.iter().all(|it| it.path.as_ref() != Some(path))) else {
                continue;
            };
            let live = self.api.get(&path).await?;
            if live
                .as_ref()
                .is_some_and(|live| live["metadata"]["annotations"][TRACKING] == self.tracking_id(live))
            {
                all.push(Managed { path: Some(path), target: None, live, is_synced: false });
            }
        }
        Ok(all)
    }

    fn respect_ignored(&self, target: &mut Json, live: &Json) {
        let rules = list(&self.application["spec"]["ignoreDifferences"]).iter();
        let rules =
            rules.filter(|rule| rule["kind"] == live["kind"] && rule["name"] == live["metadata"]["name"]);
        for pointer in rules.flat_map(|rule| list(&rule["jsonPointers"])).map(text) {
            if let (Some(wanted), Some(present)) = (target.pointer_mut(pointer), live.pointer(pointer)) {
                *wanted = present.clone();
            }
        }
    }

    pub async fn apply(&mut self, mut target: Json) -> Result<(), String> {
        self.kinds.retain(|_, kinds| !kinds.is_null());
        let path = self.place(&mut target).await?.ok_or(format!("no matches for kind {}", target["kind"]))?;
        self.api.apply_with(&path, &target, APPLY).await.map(drop)
    }
}

fn substance(object: &Json) -> Json {
    let mut object = object.clone();
    object["status"] = Json::Null;
    for field in ["managedFields", "resourceVersion", "generation"] {
        object["metadata"][field] = Json::Null;
    }
    object
}

impl Managed {
    pub fn status(&self) -> Json {
        let object = self.target.as_ref().or(self.live.as_ref()).unwrap();
        let (group, version) =
            text(&object["apiVersion"]).rsplit_once('/').unwrap_or(("", text(&object["apiVersion"])));
        let mut status = json!({
            "group": group, "version": version, "kind": object["kind"],
            "namespace": object["metadata"]["namespace"], "name": object["metadata"]["name"],
            "status": if self.is_synced { "Synced" } else { "OutOfSync" }, "requiresPruning": self.target.is_none(),
        });
        status.as_object_mut().unwrap().retain(|_, it| !it.is_null() && *it != "" && *it != false);
        status
    }

    /// A place in `HEALTH`.
    pub fn health(&self) -> usize {
        let Some(live) = &self.live else { return 2 };
        let count = |field: &str| live["status"][field].as_i64().unwrap_or_default();
        let is_late =
            list(&live["status"]["conditions"]).iter().any(|it| it["reason"] == "ProgressDeadlineExceeded");
        let wanted = live["spec"]["replicas"].as_i64().unwrap_or_default();
        match text(&live["kind"]) {
            "Deployment" if is_late => 3,
            "Deployment" => usize::from(
                [count("availableReplicas"), count("updatedReplicas"), count("replicas")] != [wanted; 3],
            ),
            "DaemonSet" => usize::from(count("numberAvailable") < count("desiredNumberScheduled")),
            _ => 0,
        }
    }
}

/// The worst of its objects' is an Application's.
pub const HEALTH: [&str; 4] = ["Healthy", "Progressing", "Missing", "Degraded"];
