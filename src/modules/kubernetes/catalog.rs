//! `rplay.k8s.catalog`: one description of each chart, for Helm and for Argo CD alike.

use std::path::Path;

use serde_json::json;

use super::definitions::{read_yaml, to_json};
use crate::error::{Context as _, Error, Result, did_you_mean};
use crate::kube::helm::merge_values;
use crate::kube::{Json, items, text};
use crate::modules::{Action, Arguments, Call, Conduct, Module, Outcome, Place, arguments};
use crate::value::{Map, Value};

pub const MODULE: Module = Module::action::<Catalog>(
    "rplay.k8s.catalog",
    "Describe charts both as Argo CD `applications` and as `releases` for rplay.k8s.releases.",
    Place::Controller,
    Conduct::Reads,
);

const OCI: &str = "oci://";

arguments! {
    struct Catalog {
        /// Files of one Argo CD Application each, named after its release. Its first source is the chart.
        application_files: Vec<String>,
        /// A file that describes more charts in a few lines each. It need not exist. The result's `components`
        /// has what it says apart from the charts.
        components_file: String,
        /// The checkout of the Git repository that `$values` stands for.
        repository_dir: String,
        /// The folder in it that has NAME/values.yaml for each of those components.
        values_dir: String,
        /// What the names of their Applications start with.
        prefix: String = default(""),
        /// Other entries that a component may need.
        other_needs: Vec<String> = default(""),
        /// One chart repository in place of all the others.
        mirror: String = default(""),
        /// Values by release, which win over its files.
        values: Map = default("{}"),
        /// Sync options that every Application gets.
        sync_options: Vec<String> = default(""),
    }
}

arguments! {
    struct Component {
        chart: String,
        version: Value,
        namespace: Option<String>,
        needs: Vec<String> = default(""),
        namespace_labels: Map = default("{}"),
        secrets: Map = default("{}"),
        waits: Vec<Value> = default(""),
        manifests: Vec<String> = default(""),
        ignore_differences: Vec<Value> = default(""),
        plain_http: bool = default("false"),
    }
}

impl Action for Catalog {
    const RUNS_IN_CHECK_MODE: bool = true;

    async fn run(self, call: &Call) -> Result<Outcome> {
        let mut applications = serde_json::Map::new();
        for path in self.application_files.iter().map(|file| call.local_path(file)) {
            let name = path.file_stem().unwrap_or_default().to_string_lossy().into_owned();
            applications.insert(name, to_json(&only_document(call, &path)?)?);
        }
        let file = call.local_path(&self.components_file);
        let own = if file.exists() { only_document(call, &file)? } else { Value::Null };
        let own = own.as_map().cloned().unwrap_or_default();
        let names = own.keys().map(ToString::to_string);
        let known: Vec<_> = applications.keys().chain(&self.other_needs).cloned().chain(names).collect();
        let mut components = json!({});
        for (name, fields) in own.iter().map(|(name, fields)| (name.to_string(), fields)) {
            let mut add = || {
                if applications.contains_key(&name) {
                    return Err(Error::failed("an Application file has that name too"));
                }
                let fields =
                    fields.as_map().ok_or_else(|| Error::failed("it needs a chart and a version"))?;
                let component = Component::parse(fields.clone(), "a component")?;
                applications.insert(name.clone(), self.application(&name, &component, call)?);
                components[&name] = self.rest(&name, &component, &known, call)?;
                Ok(())
            };
            add().with_context(|| format!("{name} in {}", file.display()))?;
        }
        let mut releases = json!({});
        for (name, application) in &mut applications {
            self.complete(name, application).with_context(|| format!("the Application file of {name}"))?;
            releases[name] = self.release(application, call);
        }
        Ok(Outcome::ok()
            .with("applications", Json::from(applications))
            .with("releases", releases)
            .with("components", components))
    }
}

fn only_document(call: &Call, path: &Path) -> Result<Value> {
    let mut documents = read_yaml(call, path)?.documents;
    documents.retain(|document| !document.is_null());
    match documents.as_slice() {
        [] => Ok(Value::Null),
        [document @ Value::Map(_)] => Ok(document.clone()),
        _ => Err(Error::failed(format!("{} must hold one dict", path.display()))),
    }
}

impl Catalog {
    fn folder(&self, name: &str) -> String {
        format!("{}/{name}", self.values_dir.trim_end_matches('/'))
    }

    fn application(&self, name: &str, component: &Component, call: &Call) -> Result<Json> {
        let is_label = |it: char| matches!(it, 'a'..='z' | '0'..='9' | '-');
        if name.is_empty() || !name.chars().all(is_label) {
            return Err(Error::failed("a name may have only lower-case letters, digits and dashes"));
        }
        let is_url = |(repository, _): &(&str, &str)| {
            [OCI, "https://", "http://"]
                .iter()
                .any(|scheme| repository.strip_prefix(scheme).is_some_and(|it| !it.is_empty()))
        };
        let (repository, chart) =
            component.chart.trim_end_matches('/').rsplit_once('/').filter(is_url).ok_or_else(|| {
                Error::failed("its chart is not a URL")
                    .with_hint("write https://REPOSITORY/NAME or oci://REGISTRY/PATH/NAME")
            })?;
        let version = component.version.as_str().ok_or_else(|| {
            Error::failed(format!("its version reads as {}", component.version)).with_hint("put it in quotes")
        })?;
        let values = format!("{}/values.yaml", self.folder(name));
        if !call.local_path(&self.repository_dir).join(&values).is_file() {
            return Err(Error::failed(format!("there is no {values}")).with_hint("write it; it may be empty"));
        }
        let helm = json!({"releaseName": name, "valueFiles": [format!("$values/{values}")]});
        let namespace = component.namespace.as_deref().unwrap_or(name);
        let mut spec = json!({
            "project": "default",
            "destination": {"server": "https://kubernetes.default.svc", "namespace": namespace},
            "sources": [{"repoURL": repository, "chart": chart, "targetRevision": version, "helm": helm}, {"ref": "values"}],
            "ignoreDifferences": null,
        });
        if !component.ignore_differences.is_empty() {
            spec["ignoreDifferences"] = to_json(&component.ignore_differences.clone().into())?;
            spec["syncPolicy"]["syncOptions"] = json!(["RespectIgnoreDifferences=true"]);
        }
        let metadata = json!({"name": format!("{}{name}", self.prefix), "namespace": "argocd"});
        Ok(
            json!({"apiVersion": "argoproj.io/v1alpha1", "kind": "Application", "metadata": metadata, "spec": spec}),
        )
    }

    fn rest(&self, name: &str, component: &Component, known: &[String], call: &Call) -> Result<Json> {
        if let Some(need) = component.needs.iter().find(|need| !known.contains(need)) {
            return Err(Error::failed(format!("it needs {need}, which is no component"))
                .with_hint(did_you_mean(need, known)));
        }
        let mut requires = Vec::new();
        for (secret, keys) in component.secrets.iter() {
            let is_variable = |name: &&str| {
                !name.is_empty() && name.chars().all(|it| matches!(it, 'A'..='Z' | '0'..='9' | '_'))
            };
            let names = keys.as_map().and_then(|keys| {
                keys.values().map(|name| name.as_str().filter(is_variable)).collect::<Option<Vec<_>>>()
            });
            // What stands there instead may be the secret itself, so it is not quoted.
            requires.extend(names.ok_or_else(|| {
                Error::failed(format!(
                    "its secret {secret} must give each key the name of a variable, in capitals"
                ))
            })?);
        }
        let folder = call.local_path(&self.repository_dir).join(self.folder(name));
        Ok(json!({
            "name": name,
            "needs": component.needs,
            "namespace_labels": to_json(&component.namespace_labels.clone().into())?,
            "requires": requires,
            "env_secrets": to_json(&component.secrets.clone().into())?,
            "waits": to_json(&component.waits.clone().into())?,
            "manifests": Json::from_iter(component.manifests.iter().map(|file| json!({"src": folder.join(file)}))),
            "plain_http": component.plain_http,
        }))
    }

    fn complete(&self, name: &str, application: &mut Json) -> Result<()> {
        let required =
            ["sources/0/chart", "sources/0/repoURL", "sources/0/targetRevision", "destination/namespace"];
        if let Some(field) =
            required.iter().find(|field| text(application, &format!("/spec/{field}")).is_empty())
        {
            return Err(Error::failed(format!("spec/{field} is missing, or is not text")));
        }
        if text(application, "/spec/sources/0/helm/releaseName") != name {
            return Err(Error::failed(format!(
                "its releaseName must be {name}, as Helm knows the release by that"
            )));
        }
        let options = super::argocd::with_options(
            items(application, "/spec/syncPolicy/syncOptions"),
            &self.sync_options,
        );
        merge_values(&mut application["spec"], &json!({"syncPolicy": {"syncOptions": options}}));
        let source = &mut application["spec"]["sources"][0];
        let repository = if self.mirror.is_empty() { text(source, "/repoURL") } else { &self.mirror };
        // Argo CD knows a registry of charts by its lack of a scheme.
        source["repoURL"] = repository.trim_start_matches(OCI).into();
        if let Some(values) = self.values.get(name) {
            merge_values(&mut source["helm"]["valuesObject"], &to_json(values)?);
        }
        Ok(())
    }

    fn release(&self, application: &Json, call: &Call) -> Json {
        let source = &application["spec"]["sources"][0];
        let (reference, repository) = super::argocd::chart_of(source);
        let checkout = call.local_path(&self.repository_dir);
        let file = |name: &Json| text(name, "").replacen("$values", &checkout.to_string_lossy(), 1);
        json!({
            "namespace": application["spec"]["destination"]["namespace"],
            "chart_ref": reference,
            "chart_repo_url": repository.unwrap_or_default(),
            "chart_version": source["targetRevision"],
            "values_files": Json::from_iter(items(source, "/helm/valueFiles").iter().map(file)),
            "values": source["helm"]["valuesObject"].as_object().cloned().unwrap_or_default(),
        })
    }
}
