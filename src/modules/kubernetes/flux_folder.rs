//! An app's folder in a Flux repository: its HelmRelease, the chart that it names, and its variables.

use std::collections::BTreeMap;
use std::path::{Path, PathBuf};

use serde_json::json;

use super::definitions::to_json;
use super::substitution::Substitution;
use crate::error::{Context as _, Result};
use crate::kube::{Json, name, text};
use crate::modules::Context;
use crate::yaml;

pub struct AppFolder {
    pub path: PathBuf,
    /// Null if there is none.
    pub helm_release: Json,
    pub substitution: Substitution,
    objects: Vec<Json>,
}

/// What the folder says about the chart. A part that it does not give is null.
pub struct Source {
    pub url: Json,
    pub version: Json,
    pub is_insecure: bool,
}

impl AppFolder {
    /// Reads `APPS/NAMESPACE/APP/app`. Its Kustomization may be in either folder between.
    pub fn read(
        call: &Context,
        apps: &Path,
        namespace: &str,
        app: &str,
        variables: &BTreeMap<String, String>,
    ) -> Result<Self> {
        let inside = Path::new(namespace).join(app).join("app");
        let path = apps.join(&inside);
        let objects = objects_in(call, &path)?;
        let releases: Vec<&Json> = objects.iter().filter(|it| it["kind"] == "HelmRelease").collect();
        let helm_release = releases.iter().find(|it| releases.len() == 1 || name(it) == app);
        let helm_release = helm_release.map_or(Json::Null, |found| (*found).clone());

        let around = path.ancestors().skip(1).take(2).map(|folder| objects_in(call, folder));
        let around = around.collect::<Result<Vec<_>>>()?.concat();
        let builds_it = |it: &&Json| {
            it["kind"] == "Kustomization" && Path::new(text(it, "/spec/path")).ends_with(&inside)
        };
        let substitution = Substitution::new(around.iter().find(builds_it), variables);
        Ok(Self { path, helm_release, substitution, objects })
    }

    /// A field of the HelmRelease, with its variables replaced.
    pub fn setting(&self, pointer: &str) -> Result<Json> {
        self.field(&self.helm_release, pointer)
    }

    /// The HelmRelease's values with `own` laid over them. A variable that `own` hides need not be known.
    pub fn values(&self, own: &Json) -> Result<Json> {
        let mut values = json!(self.helm_release["spec"]["values"].as_object().cloned().unwrap_or_default());
        remove_hidden(&mut values, own);
        let mut values = self.substitution.apply(&self.helm_release, &values)?;
        crate::kube::helm::merge_values(&mut values, own);
        Ok(values)
    }

    pub fn source(&self) -> Result<Source> {
        let reference = first([self.setting("/spec/chartRef")?, self.setting("/spec/chart/spec/sourceRef")?]);
        let is_it =
            |it: &&Json| it["kind"] == reference["kind"] && it["metadata"]["name"] == reference["name"];
        let source = self.objects.iter().find(is_it).unwrap_or(&Json::Null);
        let field = |pointer| self.field(source, pointer);
        let url = match (text(source, "/kind"), field("/spec/url")?) {
            ("OCIRepository", url) => url,
            ("HelmRepository", Json::String(url)) => {
                let chart = self.setting("/spec/chart/spec/chart")?;
                chart.as_str().map(|chart| format!("{}/{chart}", url.trim_end_matches('/'))).into()
            }
            _ => Json::Null,
        };
        let versions =
            [self.setting("/spec/chart/spec/version")?, field("/spec/ref/semver")?, field("/spec/ref/tag")?];
        Ok(Source { url, version: first(versions), is_insecure: field("/spec/insecure")? == true })
    }

    fn field(&self, object: &Json, pointer: &str) -> Result<Json> {
        self.substitution.apply(object, object.pointer(pointer).unwrap_or(&Json::Null))
    }
}

/// The first that is not null.
pub fn first<const N: usize>(choices: [Json; N]) -> Json {
    choices.into_iter().find(|choice| !choice.is_null()).unwrap_or_default()
}

fn remove_hidden(values: &mut Json, overlay: &Json) {
    let Json::Object(values) = values else { return };
    values.retain(|key, value| match overlay.get(key) {
        Some(inner) if inner.is_object() && value.is_object() => {
            remove_hidden(value, inner);
            true
        }
        hiding => hiding.is_none(),
    });
}

fn objects_in(call: &Context, folder: &Path) -> Result<Vec<Json>> {
    if !folder.is_dir() {
        return Ok(Vec::new());
    }
    crate::inputs::note_file(folder);
    let entries = folder.read_dir().with_context(|| format!("cannot list {}", folder.display()))?;
    let mut paths: Vec<PathBuf> = entries.flatten().map(|entry| entry.path()).collect();
    paths.retain(|path| path.is_file() && path.extension().is_some_and(|end| end == "yaml" || end == "yml"));
    paths.sort();
    let mut objects = Vec::new();
    for path in paths {
        for document in yaml::data_all(&call.services.loader.text(&path)?, &path.display().to_string())? {
            objects.extend(Some(to_json(&document)?).filter(|object| object["kind"].is_string()));
        }
    }
    Ok(objects)
}
