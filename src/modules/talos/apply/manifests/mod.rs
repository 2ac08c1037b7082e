//! Brings the objects that Talos made at the bootstrap, such as CoreDNS and kube-proxy, up to what it would make
//! now. Talos itself only ever creates them.

mod inventory;
mod source;

use serde_json::json;

use super::Apply;
use crate::error::{Context as _, Error, Result};
use crate::kube::object::{Change, Strategy, Writing};
use crate::kube::readiness::Goal;
use crate::kube::{self, Json, Query, Resource, ownership};
use crate::modules::kubernetes::display;
use crate::modules::talos::kubernetes;
use crate::modules::{Context, Outcome, choices};
use crate::talos::cluster::{Cluster, etcd};
use crate::value::Value;
use crate::waiting::Deadline;
use crate::warnings::warn;
use inventory::Inventory;

choices! { pub enum When { OnUpgrade = "on_upgrade", Always = "always", Never = "never" } }

/// A manifest often only gives a CNI or a GitOps tool its start. Applying it again would undo what came since.
const HEIRS: [&str; 5] =
    ["helm", "helm-controller", "kustomize-controller", "flux-operator", "argocd-controller"];

/// An object that says, to any checkout, that an upgrade has begun and its manifests have yet to follow.
fn reminder() -> Json {
    json!({"apiVersion": "v1", "kind": "ConfigMap", "metadata": {"namespace": "kube-system", "name": "rplay-manifests-due"}})
}

fn apply_as(manager: &str) -> Strategy {
    Strategy::ServerSideApply { field_manager: manager.to_owned(), force_conflicts: true }
}

/// Never fails, since the new version may be the cure for an API that is down.
pub async fn note_as_due(task: &Apply, cluster: &Cluster) {
    if task.sync_manifests == When::Never || !task.care.checks_kubernetes() {
        return;
    }
    let note = async {
        let api = kubernetes::reach(cluster, cluster.connect_timeout).await?;
        let writing = Writing { dry_run: false, deadline: Deadline::after(cluster.connect_timeout) };
        api.ensure(&api.resource("v1", "ConfigMap").await?, &reminder(), &apply_as("rplay"), writing).await
    };
    if let Err(error) = note.await {
        let attempt = "cannot note in the cluster that its manifests are due";
        warn(
            error
                .context(attempt)
                .with_hint("if this run does not finish, give the next one sync_manifests=always"),
        );
    }
}

/// Syncs them if they are due, and adds what that does to `outcome`.
pub async fn sync(
    task: &Apply,
    cluster: &Cluster,
    is_upgrade: bool,
    context: &Context,
    outcome: &mut Outcome,
) -> Result<()> {
    outcome.set("manifests", Vec::<String>::new());
    let is_asked = is_upgrade || task.sync_manifests == When::Always;
    if task.sync_manifests == When::Never {
        return Ok(());
    }
    if !task.care.checks_kubernetes() {
        let text =
            "check_kubernetes is false, so the bootstrap manifests, such as kube-proxy's, stay as they are";
        outcome.warnings.extend(is_asked.then(|| text.to_owned()));
        return Ok(());
    }
    if !is_upgrade && etcd::members(cluster).await.is_empty() {
        return Ok(());
    }
    let api = match kubernetes::connect(cluster).await {
        Ok(api) => api,
        Err(_) if is_asked && !context.check_mode => kubernetes::reach(cluster, task.care.timeout()).await?,
        // The wait for health reports that.
        Err(_) => return Ok(()),
    };
    let maps = api.resource("v1", "ConfigMap").await?;
    let noted = api.current(&maps, &reminder()).await?;
    if !is_asked && noted.is_none() {
        return Ok(());
    }
    let Some(source) = source::read(cluster, task.care.timeout(), context.check_mode).await? else {
        return Ok(());
    };
    let writing = Writing { dry_run: context.check_mode, deadline: Deadline::after(task.care.timeout()) };
    let changes = bring_up_to_date(cluster, &api, source, writing)
        .await
        .context("cannot sync the bootstrap manifests")?;
    if let Some(noted) = &noted {
        api.delete(&maps, noted, &json!({}), writing).await?;
    }

    let titles: Vec<_> =
        changes.iter().filter_map(|it| it.after.as_ref().or(it.before.as_ref())).map(kube::title).collect();
    let account = match titles.is_empty() {
        _ if is_upgrade && context.check_mode => "the bootstrap manifests are synced afterwards".to_owned(),
        true => "the bootstrap manifests are up to date".to_owned(),
        false => format!("bootstrap manifests to match: {}", titles.join(", ")),
    };
    let earlier = outcome.fields.get("msg").map(Value::to_string);
    outcome.set("msg", earlier.into_iter().chain([account]).collect::<Vec<_>>().join("; "));
    if !titles.is_empty() || noted.is_some() {
        (outcome.changed, outcome.skipped, outcome.unknown) = (true, false, false);
    }
    outcome.set("manifests", titles);
    if context.diff_mode {
        outcome.diffs.extend(
            changes.iter().map(|change| display::diff(change.before.as_ref(), change.after.as_ref())),
        );
    }
    Ok(())
}

async fn bring_up_to_date(
    cluster: &Cluster,
    api: &kube::Cluster,
    source: source::Source,
    writing: Writing,
) -> Result<Vec<Change>> {
    (cluster.progress)("syncing the bootstrap manifests".to_owned());
    let (mut inventory, mut changes, mut workloads) = (Inventory::default(), Vec::new(), Vec::new());
    for object in source.objects {
        display::mask_secret(&object);
        let (api_version, kind) = (kube::text(&object, "/apiVersion"), kube::text(&object, "/kind"));
        let resource = match api.find_resource(api_version, kind).await? {
            Some(resource) => resource,
            None if writing.dry_run => {
                changes.push(Change::predicted(&object, "its kind does not exist yet"));
                continue;
            }
            None => api.resource(api_version, kind).await.with_context(|| kube::title(&object))?,
        };
        let mut object = resource.place(object.clone(), kube::namespace(&object).or(Some("default")));
        inventory.add(&object);
        if api.current(&resource, &object).await?.is_some_and(|live| has_heir(&live)) {
            continue;
        }
        if source.keeps_inventory {
            inventory::mark(&mut object);
        }
        changes.push(api.ensure(&resource, &object, &apply_as("talos"), writing).await?);
        if ["Deployment", "DaemonSet", "StatefulSet"].contains(&resource.kind.as_str()) {
            workloads.push((resource, object));
        }
    }
    if source.keeps_inventory {
        changes.extend(inventory.prune(api, writing).await?);
    }
    if !writing.dry_run {
        await_rollouts(cluster, api, &workloads, writing.deadline).await?;
    }
    changes.retain(|change| change.changed);
    Ok(changes)
}

/// Whether something else looks after the object now. If so, the user is told that it is left alone.
fn has_heir(live: &Json) -> bool {
    let by_manager = HEIRS.into_iter().find(|heir| ownership::is_managed_by(live, &[heir]));
    let Some(heir) = by_manager.or_else(|| inventory::other_owner(live)) else { return false };
    warn(Error::failed(format!(
        "{} is from Talos's manifests and is now managed by {heir}, so it was left as it is",
        kube::title(live)
    )));
    true
}

/// Also those that an earlier run has changed, and did not see to the end.
async fn await_rollouts(
    cluster: &Cluster,
    api: &kube::Cluster,
    workloads: &[(Resource, Json)],
    deadline: Deadline,
) -> Result<()> {
    // Without a CNI no node is Ready, and CoreDNS cannot start.
    if !kubernetes::nodes(api).await?.iter().any(kubernetes::is_ready) {
        return Ok(());
    }
    for (resource, object) in workloads {
        (cluster.progress)(format!("waiting for {} to roll out", kube::title(object)));
        let query = Query::named(kube::namespace(object), kube::name(object));
        api.wait(resource, &query, &Goal::Ready, deadline).await?.into_result()?;
    }
    Ok(())
}
