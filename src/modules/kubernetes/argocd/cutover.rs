//! `rplay.k8s.argocd_cutover`

use serde_json::json;

use super::super::connection::{HelmConnection, not_yet};
use super::super::display;
use super::difference::differences;
use super::{Applications, MANAGER, declared_part, is_automated, sources, stub};
use crate::error::{Context as _, Error, Result};
use crate::kube::helm::Releases;
use crate::kube::ownership::is_managed_by;
use crate::kube::{Json, Query, Resource, items, name, text};
use crate::modules::arguments::seconds;
use crate::modules::{Action, Call, Conduct, Module, Outcome, Place, arguments, choices};
use crate::waiting::Deadline;

pub const MODULE: Module = Module::action::<Cutover>(
    "rplay.k8s.argocd_cutover",
    "Make Argo CD the only owner of its Applications' objects and turn on automated sync, or turn that off.",
    Place::Controller,
    Conduct::Converges,
);

const REFRESH: &str = "argocd.argoproj.io/refresh";

choices! { enum State { Automated = "automated", Manual = "manual" } }

arguments! {
    struct Cutover {
        /// The Applications' names. All are checked before any is changed.
        names: Vec<String>,
        /// `automated` includes prune and self-heal.
        state: State = default("automated"),
        /// A checkout of their Git repository, from which their values are read at the commit that Argo CD has.
        repository_dir: String = default("."),
        /// Sync even if that changes more than Argo CD's own marks.
        allow_out_of_sync: bool = default("false"),
        /// Seconds for which a comparison counts in a dry run. A real run asks for a new one.
        max_age: u32 = default("600"),
        /// The field managers whose fields become Argo CD's.
        former_managers: Vec<String> = default("helm,rplay"),
        /// Seconds for each comparison and each sync.
        timeout: u32 = default("600"),
        /// Argo CD's namespace.
        namespace: String = default("argocd"),
        connection: HelmConnection,
    }
}

impl Action for Cutover {
    const RUNS_IN_CHECK_MODE: bool = true;

    async fn run(self, call: &Call) -> Result<Outcome> {
        let access = self.connection.access(call)?;
        if let Some(unknown) = not_yet(call, &access) {
            return Ok(unknown);
        }
        let releases = Releases::connect(self.connection.helm(call)?, access).await?;
        let applications = Applications::find(releases.cluster.clone(), &self.namespace).await?;
        let applications = applications.ok_or_else(|| Error::failed("Argo CD is not installed"))?;
        let mut due = Vec::new();
        for name in &self.names {
            let live = applications.get(name).await?;
            let live = live.ok_or_else(|| Error::failed(format!("there is no Application {name}")))?;
            if self.is_due(&applications, &live).await? {
                due.push(live);
            }
        }
        if self.state == State::Automated {
            due = self.examine(&applications, &releases, due, call).await?;
        }
        let mut outcome = Outcome::changed_if(!due.is_empty());
        for application in &due {
            let policy = match self.state {
                State::Automated => json!({"prune": true, "selfHeal": true}),
                State::Manual => Json::Null,
            };
            let mut after = declared_part(application.clone());
            after["spec"]["syncPolicy"]["automated"] = policy.clone();
            outcome.diffs.push(display::diff(Some(&declared_part(application.clone())), Some(&after)));
            if !call.check_mode {
                self.switch(&applications, application, policy, call).await.context(name(application))?;
            }
        }
        Ok(outcome.with("switched", Vec::from_iter(due.iter().map(name))))
    }
}

impl Cutover {
    async fn is_due(&self, applications: &Applications, live: &Json) -> Result<bool> {
        let policy = &live["spec"]["syncPolicy"]["automated"];
        Ok(match self.state {
            State::Manual => !policy.is_null(),
            State::Automated
                if is_automated(live) && policy["prune"] == true && policy["selfHeal"] == true =>
            {
                !self.shared_objects(applications, live).await?.is_empty()
            }
            State::Automated => true,
        })
    }

    /// Those of its objects on which a former manager still has fields.
    async fn shared_objects(
        &self,
        applications: &Applications,
        application: &Json,
    ) -> Result<Vec<(Resource, Json)>> {
        let (cluster, mut shared) = (&applications.cluster, Vec::new());
        for listed in items(application, "/status/resources").iter().filter(|listed| listed["hook"] != true) {
            let Some((resource, object)) = cluster.locate(&stub(listed), "default").await? else { continue };
            let live = cluster.current(&resource, &object).await?;
            shared.extend(
                live.filter(|live| is_managed_by(live, &self.former_managers)).map(|live| (resource, live)),
            );
        }
        Ok(shared)
    }

    /// Gives the Applications with a fresh status each, or refuses.
    async fn examine(
        &self,
        applications: &Applications,
        releases: &Releases,
        due: Vec<Json>,
        call: &Call,
    ) -> Result<Vec<Json>> {
        let request = json!({"metadata": {"annotations": {REFRESH: "normal"}}});
        for application in due.iter().filter(|_| !call.check_mode) {
            applications
                .cluster
                .amend(&applications.resource, application, |_| Some(request.clone()))
                .await?;
        }
        let deadline = Deadline::after(seconds(if call.check_mode { 0 } else { self.timeout }));
        let (mut examined, mut obstacles) = (Vec::new(), Vec::new());
        for application in &due {
            call.report_progress(format!("comparing {}", name(application)));
            let is_settled = |live: &Json| {
                !is_refreshing(live)
                    && live["operation"].is_null()
                    && live["status"]["health"]["status"] != "Progressing"
            };
            let live = watch(applications, application, deadline, is_settled).await?;
            let mut obstacle = self.obstacle(&live, call);
            if obstacle.is_none()
                && live["status"]["sync"]["status"] == "OutOfSync"
                && !self.allow_out_of_sync
            {
                obstacle = match differences(releases, &live, &call.local_path(&self.repository_dir)).await {
                    Ok(found) if found.is_empty() => None,
                    Ok(found) => {
                        Some(format!("is OutOfSync by more than Argo CD's marks:\n{}", found.join("\n")))
                    }
                    Err(error) => {
                        Some(format!("is OutOfSync, and what a sync would change is not known: {error}"))
                    }
                };
            }
            obstacles.extend(obstacle.map(|obstacle| format!("{} {obstacle}", name(&live))));
            examined.push(live);
        }
        if obstacles.is_empty() {
            return Ok(examined);
        }
        let hint =
            "make Git and the cluster agree, or accept the differences; docs/argocd.md explains each refusal";
        Err(Error::failed(format!("nothing was handed over.\n{}", obstacles.join("\n"))).with_hint(hint))
    }

    fn obstacle(&self, live: &Json, call: &Call) -> Option<String> {
        let origin = |spec: &Json| {
            let fields = ["repoURL", "targetRevision", "path", "chart", "helm"];
            Vec::from_iter(sources(spec).iter().map(|source| fields.map(|field| source[field].clone())))
        };
        let (compared, sync) = (text(live, "/status/reconciledAt"), text(live, "/status/sync/status"));
        let age = compared
            .parse::<jiff::Timestamp>()
            .map(|then| jiff::Timestamp::now().as_second() - then.as_second());
        let mut errors =
            items(live, "/status/conditions").iter().filter(|it| text(it, "/type").ends_with("Error"));
        let silent = "Check that Argo CD's application controller runs";
        Some(match text(live, "/status/health/status") {
            _ if sync.is_empty() => format!("has no status. {silent}"),
            _ if !call.check_mode && is_refreshing(live) => {
                format!("was not compared within {} s. {silent}", self.timeout)
            }
            _ if origin(&live["status"]["sync"]["comparedTo"]) != origin(&live["spec"]) => {
                "has a status that is stale: it is for other sources or values".to_owned()
            }
            _ if call.check_mode && !age.is_ok_and(|age| age <= self.max_age.into()) => {
                format!("has a status that is stale: it dates from {compared}")
            }
            _ if let Some(error) = errors.next() => {
                format!("reports {}: {}", text(error, "/type"), text(error, "/message"))
            }
            _ if !["Synced", "OutOfSync"].contains(&sync) => format!("has the sync status {sync}"),
            _ if !live["operation"].is_null() => "is being synced".to_owned(),
            // What is missing shows among the differences.
            "Healthy" | "Suspended" | "Missing" => return None,
            health => format!("is {health}. Mend its workloads first"),
        })
    }

    async fn switch(
        &self,
        applications: &Applications,
        application: &Json,
        policy: Json,
        call: &Call,
    ) -> Result<()> {
        let (cluster, deadline) = (&applications.cluster, Deadline::after(seconds(self.timeout)));
        if self.state == State::Automated {
            let shared = self.shared_objects(applications, application).await?;
            for (resource, object) in &shared {
                cluster.transfer_fields(resource, object, &self.former_managers, MANAGER).await?;
            }
            if !shared.is_empty() || application["status"]["sync"]["status"] != "Synced" {
                call.report_progress(format!("syncing {}", name(application)));
                sync(applications, application, deadline).await?;
            }
        }
        let mut patch = json!({"spec": {"syncPolicy": {"automated": policy}}});
        if let Some(policy) = patch["spec"]["syncPolicy"]["automated"].as_object_mut() {
            policy.insert("enabled".to_owned(), Json::Null);
        }
        cluster.amend(&applications.resource, application, |_| Some(patch.clone())).await?;
        // Whoever takes the objects back must not race a sync.
        let is_idle = |live: &Json| self.state == State::Automated || live["operation"].is_null();
        match is_idle(&watch(applications, application, deadline, is_idle).await?) {
            true => Ok(()),
            false => Err(Error::failed("its last sync has not ended")
                .with_hint("confirm or terminate that in Argo CD")),
        }
    }
}

fn is_refreshing(application: &Json) -> bool {
    !application["metadata"]["annotations"][REFRESH].is_null()
}

/// The Application once it meets `goal`, or else as it is at the deadline.
async fn watch(
    Applications { cluster, resource, namespace }: &Applications,
    application: &Json,
    deadline: Deadline,
    goal: impl Fn(&Json) -> bool + Sync,
) -> Result<Json> {
    let query = Query::named(Some(namespace), name(application));
    let mut watched = cluster.watch_until(resource, &query, deadline, &|all| all.iter().all(&goal)).await?;
    watched.objects.pop().ok_or_else(|| Error::failed(format!("{} has been deleted", name(application))))
}

/// At the revisions that were compared, and without pruning.
async fn sync(applications: &Applications, application: &Json, deadline: Deadline) -> Result<()> {
    let (compared, ticket) =
        (&application["status"]["sync"], json!(format!("{:016x}", rand::random::<u64>())));
    let operation = json!({"operation": {
        "initiatedBy": {"username": "rplay"},
        "info": [{"name": "cutover", "value": ticket}],
        "sync": {
            "revision": compared["revision"],
            "revisions": compared["revisions"],
            "syncOptions": application["spec"]["syncPolicy"]["syncOptions"],
        },
    }});
    let is_ours = |operation: &Json| operation["info"][0]["value"] == ticket;
    let request = |live: &Json| live["operation"].is_null().then(|| operation.clone());
    while !is_ours(
        &applications.cluster.amend(&applications.resource, application, request).await?.unwrap_or_default()
            ["operation"],
    ) {
        if deadline.has_passed() {
            return Err(Error::failed("another sync has not ended"));
        }
        deadline.pause().await;
    }
    let has_ended = |live: &Json| {
        let state = &live["status"]["operationState"];
        is_ours(&state["operation"]) && !["Running", "Terminating"].contains(&text(state, "/phase"))
    };
    // An automated Application may be at its next sync before we look.
    let is_over = |live: &Json| {
        has_ended(live)
            || (!is_ours(&live["operation"]) && !is_ours(&live["status"]["operationState"]["operation"]))
    };
    let live = watch(applications, application, deadline, is_over).await?;
    let state = &live["status"]["operationState"];
    match text(state, "/phase") {
        _ if !is_over(&live) => Err(Error::failed(format!(
            "its sync did not end within {} s: {}",
            deadline.seconds(),
            text(state, "/message")
        ))),
        "Failed" | "Error" => Err(Error::failed(format!("its sync failed: {}", text(state, "/message")))),
        _ => Ok(()),
    }
}
