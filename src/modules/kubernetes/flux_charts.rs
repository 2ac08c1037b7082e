//! `rplay.k8s.flux_charts`

use std::collections::BTreeMap;

use serde_json::json;

use super::definitions::{self, to_json};
use super::display;
use super::flux_folder::{AppFolder, first};
use crate::error::{Error, Result};
use crate::kube::{Json, items, name, text};
use crate::modules::arguments::Nested;
use crate::modules::{Action, Call, Conduct, Module, Outcome, Place, arguments};
use crate::python::regex;
use crate::value::{Map, Value};

pub const MODULE: Module = Module::action::<FluxCharts>(
    "rplay.k8s.flux_charts",
    "Read the charts and values of a Flux repository's apps, as entries for `rplay.k8s.releases`.",
    Place::Controller,
    Conduct::Reads,
);

arguments! {
    struct FluxCharts {
        /// The folder that holds `NAMESPACE/NAME/app`.
        path: String,
        /// The apps to install. Each is returned in `apps`, with its HelmRelease's `id` and a `release`.
        apps: Vec<Nested<App>> = default(""),
        /// Charts that are wanted only for their CRDs, and so without the HelmRelease's values. Returned alike.
        crd_charts: Vec<Nested<Listed>> = default(""),
        /// Values for `${VARIABLE}`, in place of those that Flux reads from the cluster.
        substitutions: Map = default("{}"),
        /// One OCI registry that serves every chart under its own name.
        registry_mirror: String = default(""),
        /// Speak to every registry without TLS.
        plain_http: bool = default("false"),
        /// The `timeout` of each release.
        timeout: String = default("10m"),
        /// A regular expression for example addresses. A match in an app is one of the returned `problems`.
        example: Option<String>,
    }
}

arguments! {
    struct Listed {
        /// The name of its folder.
        name: String,
        /// The name of the folder around that.
        namespace: String,
        /// The chart's URL, if the folder gives none.
        chart: Option<String>,
        /// Its version, if the folder gives none.
        version: Option<Value>,
        /// Values to lay over the HelmRelease's.
        values: Option<Map>,
    }
}

arguments! {
    struct App {
        listed: Listed,
        /// The apps that must be finished first, as `NAME` or `NAMESPACE/NAME`.
        needs: Vec<String> = default(""),
        /// CRDs to wait for after the chart.
        crds: Vec<String> = default(""),
        /// Other objects to wait for, as in `rplay.k8s.releases`.
        waits: Vec<Value> = default(""),
        /// Files of its folder to apply after the waits.
        manifests: Vec<String> = default(""),
    }
}

struct Reading {
    id: String,
    release: Json,
    problems: Vec<String>,
    folder: AppFolder,
}

impl Action for FluxCharts {
    const RUNS_IN_CHECK_MODE: bool = true;

    async fn run(self, call: &Call) -> Result<Outcome> {
        let crd_charts = self.crd_charts.iter().map(|listed| self.read(call, listed, false));
        let crd_charts = crd_charts.collect::<Result<Vec<_>>>()?;
        let apps = self.apps.iter().map(|app| self.read(call, &app.listed, true));
        let mut apps = apps.collect::<Result<Vec<_>>>()?;
        // A HelmRelease may give its release another name than its folder's.
        let names =
            self.apps.iter().zip(&apps).map(|(app, it)| (&*app.listed.name, it.release["name"].clone()));
        let names: BTreeMap<&str, Json> = names.collect();
        for (app, reading) in self.apps.iter().zip(&mut apps) {
            self.add_steps(call, app, &names, reading).await?;
        }
        let problems = crd_charts
            .iter()
            .chain(&apps)
            .flat_map(|reading| reading.problems.iter().map(|problem| format!("{}: {problem}", reading.id)));
        let listing = |readings: &[Reading]| -> Json {
            readings.iter().map(|reading| json!({"id": reading.id, "release": reading.release})).collect()
        };
        let outcome = Outcome::ok().with("problems", problems.collect::<Value>());
        Ok(outcome.with("apps", listing(&apps)).with("crd_charts", listing(&crd_charts)))
    }
}

impl FluxCharts {
    fn read(&self, call: &Call, listed: &Listed, is_app: bool) -> Result<Reading> {
        let as_text = |value: &Json| value.as_str().map_or(value.to_string(), str::to_owned);
        let given = to_json(&self.substitutions.clone().into())?;
        let variables = given.as_object().into_iter().flatten().map(|(name, it)| (name.clone(), as_text(it)));
        let apps = call.local_path(&self.path);
        let folder = AppFolder::read(call, &apps, &listed.namespace, &listed.name, &variables.collect())?;
        let own_name = Some(name(&folder.helm_release)).filter(|name| !name.is_empty());
        let id = format!("{}/{}", listed.namespace, own_name.unwrap_or(&listed.name));
        let own_values = to_json(&listed.values.clone().unwrap_or_default().into())?;
        let version = listed.version.as_ref().map(to_json).transpose()?.unwrap_or_default();
        let release = json!({"namespace": listed.namespace, "values": own_values, "chart_version": version});
        let mut reading = Reading { id, release, problems: Vec::new(), folder };
        if is_app && reading.folder.helm_release.is_null() {
            let folder = reading.folder.path.display();
            reading
                .problems
                .push(format!("{folder} has no HelmRelease for it. Add one, or take it off the list."));
            return Ok(reading);
        }
        let chart = self.read_chart(listed, &mut reading);
        let settings = if is_app { read_settings(listed, &mut reading) } else { Ok(()) };
        let faults = [chart, settings].into_iter().filter_map(Result::err);
        reading.problems.extend(faults.map(|fault| unknown_variable(&fault)));
        Ok(reading)
    }

    fn read_chart(&self, listed: &Listed, reading: &mut Reading) -> Result<()> {
        let Reading { release, problems, folder, .. } = reading;
        let source = folder.source()?;
        let url = first([source.url, listed.chart.clone().into()]);
        let url = match (text(&url, "").rsplit_once('/'), self.registry_mirror.trim_end_matches('/')) {
            (Some((_, chart)), mirror) if !mirror.is_empty() => format!("{mirror}/{chart}"),
            _ => text(&url, "").to_owned(),
        };
        let (repository, chart) =
            url.rsplit_once('/').filter(|_| definitions::is_url(&url)).unwrap_or(("", &url));
        let version = first([source.version, release["chart_version"].take()]);
        if repository.is_empty() && !chart.starts_with("oci://") || version.is_null() || version == "" {
            problems.push(format!(
                "{} does not give its chart and version. Put its OCIRepository or HelmRepository there, \
                 or give its entry `chart` (a URL) and `version`.",
                folder.path.display()
            ));
        } else if !version.is_string() {
            problems.push(format!("its version reads as the number {version}. Put it in quotes."));
        }
        let name = first([folder.setting("/metadata/name")?, listed.name.as_str().into()]);
        let usual_name = match folder.setting("/spec/targetNamespace")? {
            Json::String(target) if !target.is_empty() => format!("{target}-{}", text(&name, "")).into(),
            _ => name,
        };
        release["name"] = first([folder.setting("/spec/releaseName")?, usual_name]);
        (release["chart_ref"], release["chart_repo_url"]) = (chart.into(), repository.into());
        release["chart_version"] = version;
        release["plain_http"] = (self.plain_http || source.is_insecure).into();
        Ok(())
    }

    async fn add_steps(
        &self,
        call: &Call,
        app: &App,
        release_names: &BTreeMap<&str, Json>,
        reading: &mut Reading,
    ) -> Result<()> {
        let Reading { release, problems, folder, .. } = reading;
        if self.has_example(&release["values"])? {
            problems.push(format!("its values in {} still have an example address.", folder.path.display()));
        }
        let mut needs = Vec::new();
        for need in app.needs.iter().filter_map(|need| need.rsplit('/').next()) {
            match release_names.get(need) {
                Some(name) => needs.push(name),
                None => problems.push(format!("it needs {need}, which is not on the list.")),
            }
        }
        let mut manifests = Vec::new();
        for path in app.manifests.iter().map(|file| folder.path.join(file)) {
            let file = path.display().to_string();
            if !path.is_file() {
                problems
                    .push(format!("there is no {file}. Add it, or take it out of the entry's `manifests`."));
                continue;
            }
            let objects = definitions::from_source(call, &file).await?;
            match objects.iter().map(|it| folder.substitution.apply(it, it)).collect::<Result<Vec<_>>>() {
                Err(fault) => problems.push(format!("in {file}, {}", unknown_variable(&fault))),
                Ok(replaced) if self.has_example(&json!(replaced))? => {
                    problems.push(format!("{file} still has an example address."));
                }
                // What an encrypted file holds then stays out of the result.
                Ok(replaced) if replaced == objects => manifests.push(json!({"src": file})),
                Ok(replaced) => manifests.extend(replaced.into_iter().inspect(display::mask_secret)),
            }
        }
        let crds = app.crds.iter().map(|name| {
            Ok(json!({"api_version": "apiextensions.k8s.io/v1", "kind": "CustomResourceDefinition", "name": name}))
        });
        release["waits"] = crds.chain(app.waits.iter().map(to_json)).collect::<Result<Json>>()?;
        (release["needs"], release["manifests"]) = (json!(needs), manifests.into());
        (release["wait_for_jobs"], release["timeout"]) = (true.into(), self.timeout.as_str().into());
        Ok(())
    }

    fn has_example(&self, value: &Json) -> Result<bool> {
        let Some(pattern) = &self.example else { return Ok(false) };
        Ok(regex::compile(pattern, regex::Flags::default())?.search(&value.to_string())?.is_some())
    }
}

fn read_settings(listed: &Listed, reading: &mut Reading) -> Result<()> {
    let Reading { release, problems, folder, .. } = reading;
    if !items(&folder.helm_release, "/spec/valuesFrom").is_empty() && listed.values.is_none() {
        problems.push(
            "its HelmRelease has valuesFrom, which only Flux can read. \
             Give its entry the `values` that it needs until Flux runs."
                .to_owned(),
        );
    }
    let homes = [folder.setting("/spec/targetNamespace")?, folder.setting("/spec/storageNamespace")?];
    if homes.iter().any(|home| !home.is_null() && *home != *listed.namespace) {
        problems.push(
            "its HelmRelease names another targetNamespace or storageNamespace, so Flux would not find this release."
                .to_owned(),
        );
    }
    release["values"] = folder.values(&release["values"])?;
    Ok(())
}

fn unknown_variable(fault: &Error) -> String {
    format!(
        "{fault}. Put the variable in its Kustomization's postBuild.substitute or among the substitutions, \
         or give the entry `values` that hide it."
    )
}
