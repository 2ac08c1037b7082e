//! What Argo CD's first sync would change, apart from its own marks.
//!
//! An Application's status says only which objects differ. So the chart is rendered here as Argo CD renders it: from
//! the commit that it has compared, and with no access to the cluster.

use std::path::Path;
use std::process::Command;
use std::time::Duration;

use super::super::display;
use super::{MANAGER, chart_of, sources, stub};
use crate::error::{Context, Error, Result};
use crate::files::{self, TempFolder};
use crate::kube::helm::{self, Releases};
use crate::kube::object::{Strategy, Writing, substance};
use crate::kube::{Cluster, Json, items, name, text, title};
use crate::modules::Diff;
use crate::waiting::Deadline;

const MARK: &str = "/metadata/annotations/argocd.argoproj.io~1tracking-id";
const MOST_LINES: usize = 40;

/// One text for each object.
pub async fn differences(releases: &Releases, application: &Json, checkout: &Path) -> Result<Vec<String>> {
    let is_chart = !sources(&application["spec"])[0]["chart"].is_null();
    let listed = items(application, "/status/resources").iter();
    let listed =
        listed.filter(|it| it["requiresPruning"] == true || (!is_chart && it["status"] == "OutOfSync"));
    let mut found: Vec<_> = listed
        .map(|it| {
            format!(
                "{} {}",
                title(&stub(it)),
                if it["requiresPruning"] == true { "is not in Git" } else { "is not as in Git" }
            )
        })
        .collect();
    if !is_chart {
        return Ok(found);
    }
    let home = text(application, "/spec/destination/namespace");
    let record = releases.record(home, release_name(application)).await?;
    let mut installed = helm::objects(record.as_ref().map_or("", |record| record.manifest()))?;
    for wanted in render(releases, application, checkout).await? {
        let is_same = |it: &Json| title(it) == title(&wanted);
        let earlier = installed.iter().position(is_same).map(|place| installed.remove(place));
        found.extend(compare(&releases.cluster, application, earlier, wanted).await?);
    }
    found.extend(installed.iter().map(|object| format!("{} is not in Git", title(object))));
    Ok(found)
}

fn release_name(application: &Json) -> &str {
    sources(&application["spec"])[0]["helm"]["releaseName"].as_str().unwrap_or(name(application))
}

async fn render(releases: &Releases, application: &Json, checkout: &Path) -> Result<Vec<Json>> {
    let all = sources(&application["spec"]);
    let mut settings = all[0]["helm"].as_object().into_iter().flat_map(|helm| helm.keys());
    if let Some(setting) =
        settings.find(|it| !["releaseName", "valueFiles", "valuesObject"].contains(&it.as_str()))
    {
        return Err(Error::failed(format!("rplay does not render with its setting helm.{setting}")));
    }
    let (chart, repository) = chart_of(&all[0]);
    let mut arguments = Vec::from(["template", "--include-crds", "--no-hooks"].map(str::to_owned));
    arguments.extend(repository.map(|url| format!("--repo={url}")));
    arguments.extend([
        format!("--version={}", text(&all[0], "/targetRevision")),
        format!("--namespace={}", text(application, "/spec/destination/namespace")),
        format!("--kube-version={}", releases.cluster.version().await?),
        format!("--api-versions={}", releases.cluster.capabilities().await?.join(",")),
    ]);
    let folder = TempFolder::new(&std::env::temp_dir(), "rplay-values-").context("cannot keep the values")?;
    for (place, file) in items(&all[0], "/helm/valueFiles").iter().map(|file| text(file, "")).enumerate() {
        let (reference, path) = file.split_once('/').unwrap_or_default();
        let source =
            all.iter().position(|source| reference.strip_prefix('$').is_some_and(|it| source["ref"] == it));
        let source =
            source.ok_or_else(|| Error::failed(format!("its values file {file} is not from Git")))?;
        let copy = folder.path().join(format!("{place}.yaml"));
        let commit = text(application, &format!("/status/sync/revisions/{source}"));
        files::write_atomically(&copy, &file_at(checkout, commit, path)?, 0o600)?;
        arguments.push(format!("--values={}", copy.display()));
    }
    arguments.extend(["--values=-", "--", release_name(application), &chart].map(str::to_owned));
    let values = Json::from(all[0]["helm"]["valuesObject"].as_object().cloned().unwrap_or_default());
    helm::objects(&releases.helm.run(&arguments, &values.to_string()).await?.checked()?.stdout)
}

fn file_at(checkout: &Path, commit: &str, path: &str) -> Result<Vec<u8>> {
    hex::decode(commit)
        .ok()
        .filter(|id| !id.is_empty())
        .ok_or_else(|| Error::failed("its status names no commit"))?;
    let mut git = Command::new("git");
    git.arg("-C").arg(checkout).args(["cat-file", "blob", &format!("{commit}:{path}")]);
    crate::program::contained_output(&mut git)
        .with_context(|| format!("cannot read {path} at the commit that Argo CD has; try `git fetch`"))
}

/// `earlier` is the object as Helm installed it.
async fn compare(
    cluster: &Cluster,
    application: &Json,
    earlier: Option<Json>,
    wanted: Json,
) -> Result<Option<String>> {
    let home = text(application, "/spec/destination/namespace");
    let missing = |object: &Json| Ok(Some(format!("{} would be created", title(object))));
    let Some((resource, wanted)) = cluster.locate(&wanted, home).await? else { return missing(&wanted) };
    let strategy = Strategy::ServerSideApply { field_manager: MANAGER.to_owned(), force_conflicts: true };
    let writing = Writing { dry_run: true, deadline: Deadline::after(Duration::ZERO) };
    let relevant = |object: &Json| without_ignored(application, substance(object));
    // While Helm owns a field, no dry run shows that it would go.
    if let Some(earlier) = earlier.map(|it| relevant(&resource.place(it, crate::kube::namespace(&wanted))))
        && drops_something(&earlier, &relevant(&wanted))
    {
        return Ok(Some(show(&earlier, &relevant(&wanted))));
    }
    let change = cluster.ensure(&resource, &wanted, &strategy, writing).await?;
    let (Some(before), Some(after)) =
        (change.before.as_ref().map(relevant), change.after.as_ref().map(relevant))
    else {
        return missing(&wanted);
    };
    Ok((before != after).then(|| show(&before, &after)))
}

fn drops_something(old: &Json, new: &Json) -> bool {
    match old {
        Json::Object(fields) => fields.iter().any(|(key, field)| drops_something(field, &new[key])),
        Json::Array(list) => list.iter().enumerate().any(|(place, item)| drops_something(item, &new[place])),
        _ => !old.is_null() && new.is_null(),
    }
}

fn without_ignored(application: &Json, mut object: Json) -> Json {
    let applies = |rule: &&Json| {
        let agrees = |field: &str, pointer| {
            rule[field].as_str().is_none_or(|it| it == "*" || it == text(&object, pointer))
        };
        agrees("kind", "/kind")
            && agrees("name", "/metadata/name")
            && agrees("namespace", "/metadata/namespace")
    };
    // Without this option, a sync overwrites what the comparison ignores.
    let is_respected = items(application, "/spec/syncPolicy/syncOptions")
        .iter()
        .any(|it| it == "RespectIgnoreDifferences=true");
    let rules: Vec<_> = items(application, "/spec/ignoreDifferences")
        .iter()
        .filter(|rule| is_respected && applies(rule))
        .collect();
    for pointer in
        rules.iter().flat_map(|rule| items(rule, "/jsonPointers")).map(|it| text(it, "")).chain([MARK])
    {
        let (parent, key) = pointer.rsplit_once('/').unwrap_or_default();
        if let Some(fields) = object.pointer_mut(parent).and_then(Json::as_object_mut) {
            fields.shift_remove(&key.replace("~1", "/").replace("~0", "~"));
        }
    }
    if let Some(metadata) = object["metadata"].as_object_mut() {
        metadata.retain(|_, field| field.as_object().is_none_or(|it| !it.is_empty()));
    }
    object
}

fn show(before: &Json, after: &Json) -> String {
    let Diff::Change { before: old, after: new, .. } = display::diff(Some(before), Some(after)) else {
        return title(after);
    };
    let (old, new) = (old.to_string(), new.to_string());
    let lines = similar::TextDiff::from_lines(&old, &new).unified_diff().context_radius(2).to_string();
    let lines: Vec<_> = lines.lines().filter(|line| !line.starts_with("@@")).take(MOST_LINES).collect();
    format!("{} would change:\n{}", title(after), lines.join("\n"))
}
