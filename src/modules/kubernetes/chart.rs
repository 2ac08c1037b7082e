//! The arguments that name a chart and its values.

use super::definitions::{is_url, read_yaml, to_json};
use crate::error::{Context as _, Error, Result};
use crate::kube::helm::{AssignmentType, Chart, Helm, Values};
use crate::modules::arguments::Nested;
use crate::modules::{Context, arguments, choices};
use crate::secrets::masker;
use crate::value::{Map, Value};

choices! { enum ValueType { Raw = "raw", String = "string", Json = "json", File = "file" } }

arguments! {
    pub struct ChartArguments {
        /// A path, a URL, `oci://...`, `REPOSITORY/NAME`, or a name in `chart_repo_url`.
        pub chart_ref: Option<String>,
        /// The chart repository.
        chart_repo_url: Option<String>,
        /// An exact version lets rplay tell without a download that nothing has changed.
        chart_version: Option<String>,
        /// Fetch the dependencies of a chart folder first.
        dependency_update: bool = default("false").aliases(&["dep_up"]),
        /// Run `helm repo update` first.
        update_repo_cache: bool = default("false"),
        /// Do not check the chart server's certificate.
        insecure_skip_tls_verify: bool = default("false").aliases(&["skip_tls_certs_check", "insecure_registry"]),
        /// Speak to an OCI registry without TLS.
        plain_http: bool = default("false"),
        /// Files or URLs of values; later ones win. Vault and SOPS files are opened in memory.
        values_files: Vec<String> = default(""),
        /// Values, which win over the files.
        release_values: Map = default("{}").aliases(&["values"]),
        /// Assignments as for `--set`, which win over both.
        set_values: Option<Vec<Nested<Assignment>>>,
    }
}

arguments! {
    struct Assignment {
        /// Such as `image.tag=1.2`.
        value: String,
        /// How the text after `=` is read.
        value_type: ValueType = default("raw"),
    }
}

impl ChartArguments {
    pub fn chart(&self, call: &Context) -> Result<Chart> {
        let given = self.chart_ref.as_deref().filter(|reference| !reference.is_empty());
        let given = given.ok_or_else(|| Error::failed("missing required arguments: chart_ref"))?;
        let repository = self.chart_repo_url.clone().filter(|url| !url.is_empty());
        repository.iter().map(String::as_str).chain([given]).for_each(mask_url_password);
        let path = call.local_path(given);
        // A folder that merely shares its name with `REPOSITORY/NAME` is not a chart.
        let is_chart = path.is_file() || path.join("Chart.yaml").exists();
        let is_path = repository.is_none() && (is_chart || given.starts_with(['/', '.', '~']));
        if is_path {
            crate::inputs::note_file(&path);
        }
        Ok(Chart {
            reference: if is_path { path.display().to_string() } else { given.to_owned() },
            repository,
            version: self.chart_version.clone().filter(|version| !version.is_empty()),
            insecure_skip_tls_verify: self.insecure_skip_tls_verify,
            plain_http: self.plain_http,
        })
    }

    /// Brings Helm's caches and the chart's dependencies up to date, where that is asked for.
    pub async fn prepare(&self, call: &Context, helm: &Helm, chart: &Chart) -> Result<()> {
        if self.update_repo_cache {
            helm.run(&["repo", "update"], "").await?.checked().context("cannot update the repositories")?;
        }
        // This writes into the chart's folder.
        if self.dependency_update && !call.check_mode {
            chart.update_dependencies(helm).await?;
        }
        Ok(())
    }

    pub fn values(&self, call: &Context, warnings: &mut Vec<String>) -> Result<Values> {
        let mut values = Values::default();
        for location in &self.values_files {
            if is_url(location) {
                mask_url_password(location);
                values.add_file(location.clone(), None)?;
                continue;
            }
            let path = call.local_path(location);
            let file = read_yaml(call, &path)?;
            let documents: Vec<&Value> =
                file.documents.iter().filter(|document| !document.is_null()).collect();
            let content = match documents.as_slice() {
                [] => continue,
                [content @ Value::Map(_)] => *content,
                _ => return Err(Error::failed(format!("{} must hold one dict of values", path.display()))),
            };
            if file.was_encrypted {
                masker().add_value(content);
                values.add(&to_json(content)?);
            } else {
                values.add_file(path.display().to_string(), Some(to_json(content)?))?;
            }
        }
        values.add(&to_json(&self.release_values.clone().into())?);
        for (index, assignment) in self.set_values.iter().flatten().enumerate() {
            let entry = format!("entry {} of set_values", index + 1);
            let kind = match assignment.value_type {
                ValueType::Raw => AssignmentType::Raw,
                ValueType::String => AssignmentType::String,
                ValueType::Json => AssignmentType::Json,
                ValueType::File => AssignmentType::File,
            };
            let read_file = |path: &str| call.services.loader.text(&call.local_path(path));
            let secrets = masker().secrets_in(&assignment.value);
            let is_secret = |digits: &str| call.task.no_log || secrets.iter().any(|it| it.contains(digits));
            if values.assign(&assignment.value, kind, &read_file, &is_secret).context(&entry)? {
                warnings.push(format!(
                    "{entry} has a secret integer, which stays out of Helm's arguments and so becomes a float; \
                     value_type: string keeps its digits"
                ));
            }
        }
        Ok(values)
    }
}

pub fn mask_url_password(location: &str) {
    if let Some(password) = url::Url::parse(location).ok().as_ref().and_then(url::Url::password) {
        masker().add(password);
    }
}
