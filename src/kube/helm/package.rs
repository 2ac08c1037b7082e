//! A chart as an archive on this machine, and the CRDs in it.

use std::fs;
use std::io::Read;
use std::path::{Component, Path, PathBuf};

use super::{Chart, OldValues, Record, Release, Releases, crds, manifest};
use crate::error::{Context, Error, Result};
use crate::files::TempFolder;
use crate::kube::Json;

const LARGEST_CHART: u64 = 256 << 20;
const DEEPEST_SUBCHART: usize = 16;

pub struct Package {
    /// The release, with a chart that needs no more downloads.
    pub release: Release,
    /// From the `crds` folders of the chart and of its enabled subcharts.
    pub crds: Vec<Json>,
    _folder: TempFolder,
}

impl Releases {
    pub async fn package(&self, release: &Release, current: Option<&Record>) -> Result<Package> {
        let folder =
            TempFolder::new(&std::env::temp_dir(), "rplay-chart-").context("cannot keep the chart")?;
        let archive = self.archive(&release.chart, folder.path()).await?;
        let outline = folder.path().join("outline");
        let read = || write_outline(&mut fs::File::open(&archive)?, &outline, DEEPEST_SUBCHART);
        let crds = match !release.options.skip_crds && read().context("cannot unpack the chart")? {
            true => self.enabled_crds(release, current, &only_entry(&outline)?).await?,
            false => Vec::new(),
        };
        let mut release = release.clone();
        if !release.chart.is_local() {
            release.chart = Chart::at(&archive);
        }
        Ok(Package { release, crds, _folder: folder })
    }

    async fn archive(&self, chart: &Chart, folder: &Path) -> Result<PathBuf> {
        let verb = match chart.is_local() {
            true if Path::new(&chart.reference).is_file() => return Ok(chart.reference.clone().into()),
            true => "package",
            false => "pull",
        };
        let mut arguments = vec![verb.to_owned(), format!("--destination={}", folder.display())];
        arguments.extend(chart.flags().into_iter().filter(|_| !chart.is_local()));
        arguments.extend(["--".to_owned(), chart.reference.clone()]);
        self.helm.run(&arguments, "").await?.checked()?;
        only_entry(folder)
    }

    /// Helm decides which subcharts are enabled. It is shown no template, since one may need these CRDs.
    async fn enabled_crds(
        &self,
        release: &Release,
        current: Option<&Record>,
        outline: &Path,
    ) -> Result<Vec<Json>> {
        let mut bare = Release { chart: Chart::at(outline), ..release.clone() };
        (bare.options.post_renderer, bare.options.skip_schema_validation) = (None, false);
        let reuses = match release.options.reuse {
            OldValues::Reset => false,
            OldValues::IfNoneGiven => release.values.merged() == Some(&serde_json::json!({})),
            OldValues::Reuse | OldValues::ResetThenReuse => true,
        };
        if let Some(record) = current.filter(|_| reuses) {
            bare.values.lay_over(record.values());
        }
        let version = format!("--kube-version={}", self.cluster.version().await?);
        let arguments = bare.arguments(&["template", "--include-crds", &version], Vec::new());
        let output = self.helm.run(&arguments, &bare.values.input()).await?.checked()?;
        Ok(manifest::objects(&output.stdout)?.into_iter().filter(crds::is_definition).collect())
    }
}

fn only_entry(folder: &Path) -> Result<PathBuf> {
    let entry = fs::read_dir(folder).ok().and_then(|mut entries| entries.next()?.ok());
    entry.map(|entry| entry.path()).ok_or_else(|| Error::failed("helm has given no chart"))
}

/// Unpacks a chart and its subcharts without their templates. Returns whether any of them has CRDs.
fn write_outline(archive: &mut dyn Read, folder: &Path, depth: usize) -> std::io::Result<bool> {
    let mut has_crds = false;
    for entry in tar::Archive::new(flate2::read::GzDecoder::new(archive).take(LARGEST_CHART)).entries()? {
        let mut entry = entry?;
        let path = entry.path()?.into_owned();
        let steps = path.components().map(|step| match step {
            Component::Normal(name) => name.to_str(),
            _ => None,
        });
        let Some(steps) = steps.collect::<Option<Vec<&str>>>() else { continue };
        let mut inside = steps.get(1..).filter(|_| entry.header().entry_type().is_file()).unwrap_or_default();
        while let ["charts", _, rest @ ..] = inside
            && !rest.is_empty()
        {
            inside = rest;
        }
        let target = folder.join(&path);
        match inside {
            // Two versions of one subchart must not land in the same folder.
            ["charts", name] if name.ends_with(".tgz") && depth > 0 => {
                let staging = target.with_extension("unpacked");
                has_crds |= write_outline(&mut entry, &staging, depth - 1)?;
                for chart in fs::read_dir(&staging)?.take(1) {
                    fs::rename(chart?.path(), target.with_extension("chart"))?;
                }
                fs::remove_dir_all(staging)?;
            }
            ["Chart.yaml" | "values.yaml" | "requirements.yaml"] | ["crds", _, ..] => {
                has_crds |= inside.len() > 1;
                fs::create_dir_all(target.parent().unwrap_or(folder))?;
                std::io::copy(&mut entry, &mut fs::File::create(target)?)?;
            }
            _ => {}
        }
    }
    Ok(has_crds)
}
