//! `rplay.k8s.status`

use serde_json::json;

use super::argocd::is_automated;
use super::connection::ApiConnection;
use crate::error::Result;
use crate::kube::helm::{self, Record};
use crate::kube::readiness::Goal;
use crate::kube::{Cluster, Json, items, name, namespace, text, title};
use crate::modules::arguments::seconds;
use crate::modules::{Action, Call, Conduct, Module, Outcome, Place, arguments};
use crate::waiting::answer_within;

pub const MODULE: Module = Module::action::<Status>(
    "rplay.k8s.status",
    "Sum up `nodes`, Helm's `releases`, Argo CD's `applications`, `flux`'s releases and `certificates`.",
    Place::Controller,
    Conduct::Reads,
);

const WORKLOADS: [&str; 3] = ["Deployment", "StatefulSet", "DaemonSet"];

arguments! {
    struct Status {
        /// Seconds that each of those lists may take. One that fails is empty, and `unseen` says why.
        timeout: u32 = default("10"),
        connection: ApiConnection,
    }
}

impl Action for Status {
    const RUNS_IN_CHECK_MODE: bool = true;

    async fn run(self, call: &Call) -> Result<Outcome> {
        let (cluster, limit) =
            (Cluster::connect(&self.connection.access(call)?).await?, seconds(self.timeout));
        let summarise = |api_version, kind, summary: fn(&Json) -> Json| {
            let objects = cluster.list_all(api_version, kind);
            answer_within(limit, async move { Ok(objects.await?.iter().map(summary).collect::<Json>()) })
        };
        let (nodes, releases, applications, flux, certificates) = tokio::join!(
            summarise("v1", "Node", node),
            answer_within(limit, releases(&cluster)),
            summarise("argoproj.io/v1alpha1", "Application", application),
            summarise("helm.toolkit.fluxcd.io/v2", "HelmRelease", flux_release),
            summarise("cert-manager.io/v1", "Certificate", certificate),
        );
        let (mut outcome, mut unseen) = (Outcome::ok(), json!({}));
        for (part, list) in [
            ("nodes", nodes),
            ("releases", releases),
            ("applications", applications),
            ("flux", flux),
            ("certificates", certificates),
        ] {
            if let Err(error) = &list {
                unseen[part] = error.message().into();
            }
            outcome.set(part, list.unwrap_or(json!([])));
        }
        Ok(outcome.with("unseen", unseen))
    }
}

fn unreadiness(object: &Json) -> Option<String> {
    Goal::condition("Ready").shortfall(object)
}

fn node(node: &Json) -> Json {
    json!({
        "name": name(node),
        "version": text(node, "/status/nodeInfo/kubeletVersion"),
        "is_ready": unreadiness(node).is_none(),
        "is_cordoned": node["spec"]["unschedulable"] == true,
    })
}

async fn releases(cluster: &Cluster) -> Result<Json> {
    let [deployments, sets, daemons] = WORKLOADS.map(|kind| cluster.list_all("apps/v1", kind));
    let (records, deployments, sets, daemons) =
        tokio::try_join!(cluster.helm_records(), deployments, sets, daemons)?;
    let live = [deployments, sets, daemons].concat();
    records.iter().map(|record| release(record, &live)).collect()
}

/// Helm's own status only says how its last operation ended.
fn release(record: &Record, live: &[Json]) -> Result<Json> {
    let listing = record.listing();
    let home = text(&listing, "/namespace");
    let fault = |wanted: &Json| {
        let place = Some(namespace(wanted).unwrap_or(home));
        let is_it =
            |it: &&Json| it["kind"] == wanted["kind"] && name(it) == name(wanted) && namespace(it) == place;
        match live.iter().find(is_it) {
            Some(object) => {
                Goal::Ready.shortfall(object).map(|reason| format!("{}: {reason}", title(object)))
            }
            None => Some(format!("{} is missing", title(wanted))),
        }
    };
    let objects = helm::objects(record.manifest())?;
    let is_workload = |it: &&Json| it["apiVersion"] == "apps/v1" && WORKLOADS.contains(&text(it, "/kind"));
    let faults: Vec<_> = objects.iter().filter(is_workload).filter_map(fault).collect();
    Ok(json!({
        "name": listing["name"], "namespace": home, "version": record.chart_version(), "status": record.status(),
        "faults": faults,
    }))
}

fn application(application: &Json) -> Json {
    let state = |pointer| Some(text(application, pointer)).filter(|it| !it.is_empty()).unwrap_or("Unknown");
    let sources = items(application, "/spec/sources").iter().chain([&application["spec"]["source"]]);
    let chart = sources.into_iter().find(|source| source["chart"].is_string());
    let conditions = items(application, "/status/conditions").iter();
    let errors = conditions.map(|it| text(it, "/type")).filter(|kind| kind.ends_with("Error"));
    json!({
        "name": name(application),
        "version": chart.map_or("", |source| text(source, "/targetRevision")),
        "is_automated": is_automated(application),
        "sync": state("/status/sync/status"),
        "health": state("/status/health/status"),
        "errors": errors.collect::<Vec<_>>(),
    })
}

fn flux_release(release: &Json) -> Json {
    let last = |field, otherwise| release["status"]["history"][0][field].as_str().unwrap_or(otherwise);
    json!({
        "name": last("name", name(release)),
        "namespace": last("namespace", namespace(release).unwrap_or_default()),
        "is_suspended": release["spec"]["suspend"] == true,
        "problem": unreadiness(release),
    })
}

fn certificate(certificate: &Json) -> Json {
    let second = |pointer| text(certificate, pointer).parse().ok().map(jiff::Timestamp::as_second);
    json!({
        "name": format!("{}/{}", namespace(certificate).unwrap_or_default(), name(certificate)),
        "expires": second("/status/notAfter"),
        "renews": second("/status/renewalTime"),
        "problem": unreadiness(certificate),
    })
}
