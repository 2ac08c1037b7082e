//! `kubernetes.core.k8s`

use std::time::Instant;

use futures_util::future::join_all;
use serde_json::json;

use super::connection::{ApiConnection, not_yet};
use super::waiting::Waiting;
use super::{definitions, display, selector};
use crate::error::{Error, Result};
use crate::kube::object::{Change, PatchType, Strategy, Writing};
use crate::kube::readiness::Goal;
use crate::kube::{Cluster, Json, Query, Resource, name, namespace, text, title};
use crate::modules::arguments::Nested;
use crate::modules::{Action, Call, Conduct, Module, Outcome, Place, arguments, choices};
use crate::value::{Map, Value, map};

pub const MODULE: Module = Module::action::<K8s>(
    "kubernetes.core.k8s",
    "Create, change or delete Kubernetes objects.",
    Place::Controller,
    Conduct::Converges,
)
.aliases(&["community.kubernetes.k8s"]);

/// How many neighbouring objects of one kind are sent at once.
const AT_ONCE: usize = 16;

choices! { enum State { Present = "present", Absent = "absent", Patched = "patched" } }
choices! { enum MergeType { Strategic = "strategic-merge", Merge = "merge" } }
choices! { enum Propagation { Foreground = "Foreground", Background = "Background", Orphan = "Orphan" } }

arguments! {
    struct K8s {
        /// `patched` changes an object only if it exists.
        state: State = default("present"),
        /// The objects: a dict, YAML text, or a list of those.
        resource_definition: Option<Value> = aliases(&["definition", "inline"]),
        /// A file or URL that holds the objects. Vault and SOPS files are opened in memory.
        src: Option<String>,
        /// Has no effect: the task's host is always the controller.
        _remote_src: bool = named("remote_src").default("false"),
        /// Templates that render the objects.
        template: Option<Value>,
        /// For objects that do not give theirs.
        api_version: String = default("v1").aliases(&["api", "version"]),
        /// For objects that do not give theirs.
        kind: Option<String>,
        /// For objects that do not give theirs.
        name: Option<String>,
        /// For objects that do not give theirs.
        namespace: Option<String>,
        /// Create an object whose name starts with this.
        generate_name: Option<String>,
        /// Add a hash of the data to the name of a ConfigMap or Secret.
        append_hash: bool = default("false"),
        /// Replace an object that exists, instead of patching it.
        force: bool = default("false"),
        /// The kinds of patch to try, in order.
        merge_type: Option<Vec<MergeType>>,
        /// Work as `kubectl apply` does, which also removes fields that are no longer defined.
        apply: bool = default("false"),
        /// With `apply`, let the server do the merging.
        server_side_apply: Option<Nested<ServerSideApply>>,
        /// Act only on objects with these labels.
        label_selectors: Vec<String> = default(""),
        /// With `state: absent` and no name, delete every object of the kind.
        delete_all: bool = default("false").aliases(&["all"]),
        /// How to delete.
        delete_options: Option<Nested<DeleteOptions>>,
        /// Go on after an object fails, and report it under `error`.
        continue_on_error: bool = default("false"),
        /// Fields to leave out of results and diffs.
        hidden_fields: Vec<String> = default(""),
        waiting: Waiting,
        connection: ApiConnection,
    }
}

arguments! {
    struct ServerSideApply {
        /// The name under which the fields are owned.
        field_manager: String,
        /// Take fields over from other managers.
        force_conflicts: bool = default("false"),
    }
}

arguments! {
    struct DeleteOptions {
        /// What becomes of the object's dependants.
        propagation: Option<Propagation> = named("propagationPolicy"),
        /// How long a pod may take to stop.
        grace_period: Option<i64> = named("gracePeriodSeconds"),
        /// Delete only this very object.
        preconditions: Option<Nested<Preconditions>>,
    }
}

arguments! {
    struct Preconditions {
        resource_version: Option<String> = named("resourceVersion"),
        uid: Option<String>,
    }
}

impl Action for K8s {
    const RUNS_IN_CHECK_MODE: bool = true;

    async fn run(self, call: &Call) -> Result<Outcome> {
        self.check_combination()?;
        let access = self.connection.access(call)?;
        if let Some(unknown) = not_yet(call, &access) {
            return Ok(unknown);
        }
        let cluster = Cluster::connect(&access).await?;
        let mut objects: Vec<_> = self.objects(call, &cluster).await?.into_iter().enumerate().collect();
        // Namespaces and CRDs are created first and deleted last.
        objects
            .sort_by_key(|(_, object)| definitions::is_foundation(object) == (self.state == State::Absent));
        let mut outcomes = Vec::new();
        for batch in batches(&objects) {
            let work = batch.iter().map(|(_, object)| self.converge(call, &cluster, object, &objects));
            let places = batch.iter().map(|(place, _)| *place);
            outcomes.extend(places.zip(join_all(work).await));
            if !self.continue_on_error && outcomes.iter().rev().take(batch.len()).any(|(_, it)| it.failed) {
                break;
            }
        }
        outcomes.sort_by_key(|(place, _)| *place);
        Ok(self.summarise(outcomes.into_iter().map(|(_, outcome)| outcome).collect()))
    }
}

/// Runs of different objects of one kind, which cannot depend on each other's order.
fn batches(mut objects: &[(usize, Json)]) -> Vec<&[(usize, Json)]> {
    let mut batches = Vec::new();
    while let Some((_, first)) = objects.first() {
        let mut seen = std::collections::HashSet::new();
        let fits = |(_, it): &&(usize, Json)| it["kind"] == first["kind"] && seen.insert(title(it));
        let (batch, rest) = objects.split_at(objects.iter().take(AT_ONCE).take_while(fits).count());
        batches.push(batch);
        objects = rest;
    }
    batches
}

impl K8s {
    fn check_combination(&self) -> Result<()> {
        let (definition, src, template) =
            (self.resource_definition.is_some(), self.src.is_some(), self.template.is_some());
        for (both, names) in [
            (definition && src, "resource_definition|src"),
            (definition && template, "template|resource_definition"),
            (src && template, "template|src"),
            (self.merge_type.is_some() && self.apply, "merge_type|apply"),
            (self.name.is_some() && self.generate_name.is_some(), "name|generate_name"),
        ] {
            if both {
                return Err(Error::failed(format!("parameters are mutually exclusive: {names}")));
            }
        }
        Ok(())
    }

    async fn objects(&self, call: &Call, cluster: &Cluster) -> Result<Vec<Json>> {
        let given = match (&self.resource_definition, &self.src, &self.template) {
            (Some(definition), ..) if definition.is_truthy() || self.kind.is_none() => {
                definitions::from_value(definition)?
            }
            (_, Some(source), _) => definitions::from_source(call, source).await?,
            (.., Some(template)) => definitions::from_template(call, template)?,
            _ if self.kind.is_none() => {
                return Err(Error::failed("give a definition, src, template or kind"));
            }
            _ => vec![json!({"metadata": {}})],
        };
        let mut objects = Vec::new();
        for mut object in given {
            definitions::fill(&mut object, "kind", self.kind.as_deref());
            definitions::fill(&mut object, "apiVersion", Some(&self.api_version));
            definitions::fill(&mut object["metadata"], "name", self.name.as_deref());
            definitions::fill(&mut object["metadata"], "namespace", self.namespace.as_deref());
            definitions::fill(&mut object["metadata"], "generateName", self.generate_name.as_deref());
            definitions::check(&object)?;
            if self.append_hash {
                definitions::append_hash(&mut object);
            }
            match self.state {
                State::Absent if name(&object).is_empty() => {
                    objects.extend(self.select(cluster, &object).await?)
                }
                _ => objects.push(object),
            }
        }
        Ok(objects)
    }

    /// The objects that a deletion without a name is about.
    async fn select(&self, cluster: &Cluster, pattern: &Json) -> Result<Vec<Json>> {
        let is_bare = self.resource_definition.is_none() && self.src.is_none() && self.template.is_none();
        // An empty name is a variable gone wrong, and must not come to mean "all".
        if self.name.is_some() || (self.label_selectors.is_empty() && !(self.delete_all && is_bare)) {
            return Err(Error::failed(format!("no name says which {} to delete", text(pattern, "/kind")))
                .with_hint("give a name, or leave it out and give label_selectors or delete_all"));
        }
        let resource = cluster.resource(text(pattern, "/apiVersion"), text(pattern, "/kind")).await?;
        resource.require_namespace(namespace(pattern))?;
        let namespace = namespace(pattern).map(str::to_owned);
        cluster
            .list(&resource, &Query { namespace, labels: self.label_selectors.clone(), ..Query::default() })
            .await
    }

    async fn converge(
        &self,
        call: &Call,
        cluster: &Cluster,
        object: &Json,
        all: &[(usize, Json)],
    ) -> Outcome {
        let mut outcome = Outcome::ok().with("result", Map::new());
        if let Err(error) = self.try_converge(call, cluster, object, all, &mut outcome).await {
            outcome.failed = true;
            outcome.set("msg", error.hint().map_or(error.to_string(), |hint| format!("{error}; {hint}")));
        }
        outcome
    }

    async fn try_converge(
        &self,
        call: &Call,
        cluster: &Cluster,
        object: &Json,
        all: &[(usize, Json)],
        outcome: &mut Outcome,
    ) -> Result<()> {
        let absent = self.state == State::Absent;
        if !absent && !self.label_selectors.is_empty() && !selector::matches(&self.label_selectors, object)? {
            outcome.set("msg", format!("{} is left out by label_selectors", title(object)));
            return Ok(());
        }
        let deadline = self.waiting.deadline();
        let (api_version, kind) = (text(object, "/apiVersion"), text(object, "/kind"));
        let defined_here = || all.iter().any(|(_, other)| text(other, "/spec/names/kind") == kind);
        let resource = match cluster.find_resource(api_version, kind).await? {
            Some(resource) => resource,
            None if absent && defined_here() => {
                outcome.set("method", "delete");
                return Ok(());
            }
            None if call.check_mode && !absent => {
                display::mask_secret(object);
                self.report(
                    call,
                    Change::predicted(object, "the cluster does not have its kind yet"),
                    "create",
                    outcome,
                );
                return Ok(());
            }
            None if self.waiting.wait && !absent => {
                cluster.await_resource(api_version, kind, deadline).await?
            }
            None => cluster.resource(api_version, kind).await?,
        };
        let object = resource.place(object.clone(), namespace(object));
        display::mask_secret(&object);
        let writing = Writing { dry_run: call.check_mode, deadline };
        let Some((change, method)) = self.change(cluster, &resource, &object, writing).await? else {
            outcome
                .warnings
                .push(format!("{} does not exist, and state=patched does not create it", title(&object)));
            return Ok(());
        };
        let actual_name = name(change.after.as_ref().filter(|_| !absent).unwrap_or(&object)).to_owned();
        self.report(call, change, method, outcome);
        if !self.waiting.wait || call.check_mode || !resource.readable {
            return Ok(());
        }
        call.report_progress(format!("waiting for {}", title(&object)));
        let (started, goal) = (Instant::now(), if absent { Goal::Absent } else { self.waiting.goal() });
        let mut waited =
            cluster.wait(&resource, &Query::named(namespace(&object), &actual_name), &goal, deadline).await?;
        outcome.set("duration", started.elapsed().as_secs());
        if let Some(latest) = waited.objects.pop().filter(|_| !absent) {
            outcome.set("result", display::hide_fields(latest, &self.hidden_fields));
        }
        waited.into_result().map(drop)
    }

    /// The change and its method, or `None` if there is nothing to patch.
    async fn change(
        &self,
        cluster: &Cluster,
        resource: &Resource,
        object: &Json,
        writing: Writing,
    ) -> Result<Option<(Change, &'static str)>> {
        if self.state == State::Absent {
            let change = match cluster.current(resource, object).await? {
                Some(live)
                    if self.label_selectors.is_empty()
                        || selector::matches(&self.label_selectors, &live)? =>
                {
                    cluster.delete(resource, &live, &self.deletion(), writing).await?
                }
                _ => Change::default(),
            };
            return Ok(Some((change, "delete")));
        }
        if self.state == State::Patched && cluster.current(resource, object).await?.is_none() {
            return Ok(None);
        }
        let change = cluster.ensure(resource, object, &self.strategy(), writing).await?;
        let method = match change.before {
            _ if self.apply => "apply",
            None => "create",
            Some(_) if self.force => "replace",
            Some(_) => "update",
        };
        Ok(Some((change, method)))
    }

    fn strategy(&self) -> Strategy {
        let patch_type = |merge_type: &MergeType| match merge_type {
            MergeType::Strategic => PatchType::Strategic,
            MergeType::Merge => PatchType::Merge,
        };
        match (self.server_side_apply.as_deref(), &self.merge_type) {
            (Some(options), _) if self.apply => Strategy::ServerSideApply {
                field_manager: options.field_manager.clone(),
                force_conflicts: options.force_conflicts,
            },
            _ if self.apply => Strategy::ClientSideApply,
            _ if self.force => Strategy::Replace,
            (_, Some(types)) if !types.is_empty() => Strategy::Patch(types.iter().map(patch_type).collect()),
            _ => Strategy::patch(),
        }
    }

    fn deletion(&self) -> Json {
        let Some(options) = self.delete_options.as_deref() else { return json!({}) };
        let preconditions = options.preconditions.as_deref();
        json!({
            "propagationPolicy": options.propagation.map(Propagation::as_str),
            "gracePeriodSeconds": options.grace_period,
            "preconditions": preconditions.map(|it| json!({"resourceVersion": it.resource_version, "uid": it.uid})),
        })
    }

    fn report(&self, call: &Call, change: Change, method: &str, outcome: &mut Outcome) {
        change.after.iter().for_each(display::mask_secret);
        let shown =
            |object: Option<Json>| object.map(|object| display::hide_fields(object, &self.hidden_fields));
        let (before, after) = (shown(change.before), shown(change.after));
        if change.changed && call.diff_mode {
            outcome.diffs.push(display::diff(before.as_ref(), after.as_ref().filter(|_| method != "delete")));
        }
        outcome.changed = change.changed;
        outcome.warnings.extend(change.warnings);
        outcome.set("method", method);
        outcome.set("result", after.unwrap_or(json!({})));
    }

    fn summarise(&self, outcomes: Vec<Outcome>) -> Outcome {
        let mut total = Outcome::changed_if(outcomes.iter().any(|outcome| outcome.changed));
        if self.server_side_apply.is_some() && !self.apply {
            total.warnings.push("server_side_apply has no effect without `apply: true`".to_owned());
        }
        let (mut results, mut failure) = (Vec::new(), None);
        for Outcome { changed, failed, mut fields, diffs, warnings, .. } in outcomes {
            total.diffs.extend(diffs);
            total.warnings.extend(warnings);
            if failed && self.continue_on_error {
                let error = map! { "msg" => fields.remove("msg") };
                total.warnings.extend(error.values().map(Value::to_string));
                fields.insert("error", error);
            } else if failed && failure.is_none() {
                failure = Some(fields.clone());
            }
            fields.insert("changed", changed);
            results.push(fields);
        }
        total.failed = failure.is_some();
        let mut fields = match failure {
            Some(fields) => fields,
            None if results.len() == 1 => results.remove(0),
            None => map! { "result" => map! { "results" => results } },
        };
        fields.remove("changed");
        total.with_fields(fields)
    }
}
