//! A stand-in for Argo CD's application controller, after the source of 3.4.
//!
//! It compares an Application when that changes, when Git does and when it is asked to refresh. It syncs server-side
//! under the real one's account and field manager, prunes what carries its mark, and runs pre-delete hooks. It runs no
//! other hook, knows no waves, and sees an edit on the cluster only at a refresh.

mod repository;
mod state;

use std::collections::HashMap;
use std::sync::Arc;
use std::sync::atomic::{AtomicBool, Ordering};
use std::thread::JoinHandle;
use std::time::Duration;

use serde_json::{Value as Json, json};

use super::api::Api;
use super::{Cluster, kubelet};
pub use repository::GitServer;
use state::{HEALTH, Managed, Objects, hook, list, text};

const APPLICATIONS: &str = "/apis/argoproj.io/v1alpha1/namespaces/argocd/applications";
const ACCOUNT: &str = "system:serviceaccount:argocd:argocd-application-controller";
const REFRESH: &str = "argocd.argoproj.io/refresh";
const PRE_DELETE: &str = "pre-delete-finalizer.argocd.argoproj.io";

/// It works until it is dropped.
pub struct ArgoCd {
    is_stopped: Arc<AtomicBool>,
    thread: Option<JoinHandle<()>>,
}

impl ArgoCd {
    pub fn start(cluster: &Cluster, git: &GitServer) -> Self {
        let (api, git, is_stopped) =
            (cluster.api.acting_as(ACCOUNT), git.clone(), Arc::new(AtomicBool::new(false)));
        let (runtime, stop) = (cluster.runtime().handle().clone(), is_stopped.clone());
        let thread = std::thread::spawn(move || {
            let mut controller = Controller { api, git, seen: HashMap::new(), rendered: HashMap::new() };
            while !stop.load(Ordering::SeqCst) {
                runtime.block_on(controller.round());
                std::thread::sleep(Duration::from_millis(200));
            }
        });
        Self { is_stopped, thread: Some(thread) }
    }
}

impl Drop for ArgoCd {
    fn drop(&mut self) {
        self.is_stopped.store(true, Ordering::SeqCst);
        let _ = self.thread.take().map(JoinHandle::join);
    }
}

struct Controller {
    api: Api,
    git: GitServer,
    /// What each Application's last comparison was of.
    seen: HashMap<String, Json>,
    /// By the sources and their revisions.
    rendered: HashMap<String, Result<Vec<Json>, String>>,
}

fn sources(spec: &Json) -> &[Json] {
    spec["sources"].as_array().map_or(std::slice::from_ref(&spec["source"]), Vec::as_slice)
}

fn has_option(options: &Json, option: &str) -> bool {
    list(options).iter().any(|it| it == option)
}

impl Controller {
    async fn round(&mut self) {
        let all = self.api.get(APPLICATIONS).await.ok().flatten().unwrap_or_default();
        for application in list(&all["items"]) {
            let name = text(&application["metadata"]["name"]);
            // After a conflict or an outage, the next round tries again.
            if self.reconcile(&format!("{APPLICATIONS}/{name}"), application).await.is_err() {
                self.seen.remove(name);
            }
        }
    }

    async fn reconcile(&mut self, path: &str, application: &Json) -> Result<(), String> {
        let (spec, metadata) = (&application["spec"], &application["metadata"]);
        let revisions: Result<Vec<_>, _> =
            sources(spec).iter().map(|source| self.git.revision(source)).collect();
        let subject =
            json!([spec, format!("{revisions:?}"), metadata["finalizers"], metadata["deletionTimestamp"]]);
        let is_busy =
            !application["operation"].is_null() || application["status"]["health"]["status"] == "Progressing";
        let is_known = self.seen.insert(text(&metadata["name"]).to_owned(), subject.clone()) == Some(subject);
        if is_known && !is_busy && metadata["annotations"][REFRESH].is_null() {
            return Ok(());
        }
        let mut patch = json!({"metadata": {"annotations": {REFRESH: null}, "resourceVersion": metadata["resourceVersion"]}});
        let compared =
            json!({"source": spec["source"], "sources": spec["sources"], "destination": spec["destination"]});
        let rendered = revisions.and_then(|revisions| {
            let key = json!([sources(spec), revisions]).to_string();
            let objects =
                self.rendered.entry(key).or_insert_with(|| self.git.render(spec, sources(spec), &revisions));
            Ok((objects.clone()?, revisions))
        });
        let (rendered, revisions) = match rendered {
            Ok(both) => both,
            Err(message) => {
                let conditions = [json!({"type": "ComparisonError", "message": message})];
                let sync = json!({"status": "Unknown", "comparedTo": compared});
                patch["status"] = json!({"sync": sync, "conditions": conditions, "reconciledAt": kubelet::now(), "health": {"status": "Healthy"}});
                return self.api.patch(path, &patch).await.map(drop);
            }
        };
        let mut objects = Objects::new(&self.api, application);
        let hooks: Vec<_> =
            rendered.iter().filter(|object| hook(object).contains("pre-delete")).cloned().collect();
        let mut finalizers: Vec<_> =
            list(&metadata["finalizers"]).iter().filter(|it| *it != PRE_DELETE).cloned().collect();
        if metadata["deletionTimestamp"].is_null() {
            finalizers.extend((!hooks.is_empty()).then(|| json!(PRE_DELETE)));
        } else if finalizers.len() < list(&metadata["finalizers"]).len() {
            for job in hooks {
                objects.apply(job).await?;
            }
        }
        patch["metadata"]["finalizers"] = finalizers.into();

        let mut managed = objects.compare(&rendered).await?;
        let mut state = application["status"]["operationState"].clone();
        if !application["operation"].is_null() {
            let (phase, message) = sync(&self.api, &mut objects, application, &managed).await;
            state = json!({"operation": application["operation"], "phase": phase, "message": message, "syncResult": {"revisions": revisions}});
            if phase != "Running" {
                patch["operation"] = Json::Null;
            }
            // A merge patch would keep these of the last operation, and a conflict must not lose this one's end.
            state["operation"]["info"] = application["operation"]["info"].clone();
            patch["metadata"].as_object_mut().unwrap().retain(|key, _| key == "finalizers");
            managed = objects.compare(&rendered).await?;
        }
        let is_synced = managed.iter().all(|it| it.is_synced);
        let has_failed = state["phase"] == "Failed" && state["syncResult"]["revisions"] == json!(revisions);
        let automated = &spec["syncPolicy"]["automated"];
        let wants_sync = automated.is_object() && automated["enabled"] != false && !is_synced;
        if wants_sync && !has_failed && application["operation"].is_null() {
            let sync = json!({"prune": automated["prune"], "syncOptions": spec["syncPolicy"]["syncOptions"]});
            patch["operation"] = json!({"initiatedBy": {"automated": true}, "sync": sync});
        }
        let failure = json!({"type": "SyncError", "message": state["message"]});
        let revision = if spec["sources"].is_null() {
            ("revision", json!(revisions[0]))
        } else {
            ("revisions", json!(revisions))
        };
        patch["status"] = json!({
            "sync": {"status": if is_synced { "Synced" } else { "OutOfSync" }, "comparedTo": compared, revision.0: revision.1},
            "health": {"status": HEALTH[managed.iter().map(Managed::health).max().unwrap_or_default()]},
            "resources": Json::from_iter(managed.iter().map(Managed::status)),
            "conditions": (wants_sync && has_failed).then_some([failure]),
            "operationState": state,
            "reconciledAt": kubelet::now(),
        });
        self.api.patch(path, &patch).await.map(drop)
    }
}

/// Gives the operation's phase and message.
async fn sync(
    api: &Api,
    objects: &mut Objects<'_>,
    application: &Json,
    managed: &[Managed],
) -> (&'static str, String) {
    let request = &application["operation"]["sync"];
    let prune = async || {
        for object in managed.iter().filter(|it| it.target.is_none() && request["prune"] == true) {
            let is_approved =
                !application["metadata"]["annotations"]["argocd.argoproj.io/deletion-approved"].is_null();
            if has_option(&request["syncOptions"], "Prune=confirm") && !is_approved {
                return Err(("Running", "waiting for pruning confirmation".to_owned()));
            }
            api.delete(object.path.as_ref().unwrap(), &json!({})).await.map_err(|error| ("Failed", error))?;
        }
        Ok(())
    };
    let work = async {
        if !has_option(&request["syncOptions"], "PruneLast=true") {
            prune().await?;
        }
        let mut targets: Vec<_> = managed.iter().filter_map(|it| it.target.clone()).collect();
        targets.sort_by_key(|target| {
            !["Namespace", "CustomResourceDefinition"].contains(&text(&target["kind"]))
        });
        for target in targets {
            objects.apply(target).await.map_err(|error| ("Failed", error))?;
        }
        prune().await
    };
    work.await.err().unwrap_or(("Succeeded", "successfully synced".to_owned()))
}
