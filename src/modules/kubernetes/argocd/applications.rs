//! `rplay.k8s.argocd_applications`

use std::time::Duration;

use super::super::connection::{ApiConnection, not_yet};
use super::super::{definitions, display};
use super::{Applications, is_automated, sources, with_options};
use crate::error::{Error, Result};
use crate::kube::object::{PatchType, Strategy, Writing};
use crate::kube::{Cluster, Json, items, name, text};
use crate::modules::{Action, Call, Conduct, Module, Outcome, Place, arguments};
use crate::value::Value;
use crate::waiting::Deadline;

pub const MODULE: Module = Module::action::<Register>(
    "rplay.k8s.argocd_applications",
    "Create or update Argo CD Applications. Their automated sync and their added sync options stay.",
    Place::Controller,
    Conduct::Converges,
);

arguments! {
    struct Register {
        /// The Applications.
        definitions: Vec<Value>,
        /// The Git repository, for every source that is not a chart.
        repo_url: String,
        /// Its branch.
        target_revision: String,
        /// Give an automated Application an older chart than it has. A stale checkout would.
        allow_downgrade: bool = default("false"),
        /// Argo CD's namespace.
        namespace: String = default("argocd"),
        connection: ApiConnection,
    }
}

impl Action for Register {
    const RUNS_IN_CHECK_MODE: bool = true;

    async fn run(self, call: &Call) -> Result<Outcome> {
        let access = self.connection.access(call)?;
        if let Some(unknown) = not_yet(call, &access) {
            return Ok(unknown);
        }
        let applications = Applications::find(Cluster::connect(&access).await?, &self.namespace).await?;
        let applications = applications.ok_or_else(|| Error::failed("Argo CD is not installed"))?;
        let mut wanted = Vec::new();
        for definition in &self.definitions {
            let definition = definitions::to_json(definition)?;
            definitions::check(&definition)?;
            let live = applications.get(name(&definition)).await?.unwrap_or_default();
            if !self.allow_downgrade && is_automated(&live) {
                refuse_downgrade(&live, &definition)?;
            }
            wanted.push(applications.resource.place(self.complete(definition, &live), Some(&self.namespace)));
        }
        let mut outcome = Outcome::ok();
        let writing =
            Writing { dry_run: call.check_mode, deadline: Deadline::after(Duration::from_secs(60)) };
        for definition in &wanted {
            let strategy = Strategy::Patch(vec![PatchType::Merge]);
            let change =
                applications.cluster.ensure(&applications.resource, definition, &strategy, writing).await?;
            let [before, after] = [change.before, change.after].map(|side| side.map(super::declared_part));
            if before != after {
                outcome.changed = true;
                outcome.diffs.push(display::diff(before.as_ref(), after.as_ref()));
            }
        }
        Ok(outcome)
    }
}

impl Register {
    fn complete(&self, mut definition: Json, live: &Json) -> Json {
        let own: Vec<_> =
            items(&definition, "/spec/syncPolicy/syncOptions").iter().map(|it| text(it, "")).collect();
        // A merge patch replaces a whole list.
        let options = with_options(items(live, "/spec/syncPolicy/syncOptions"), &own);
        if let Some(policy) = definition.pointer_mut("/spec/syncPolicy").and_then(Json::as_object_mut) {
            policy.insert("syncOptions".to_owned(), options.into());
        }
        // A null removes a field from an Application that has it, and would be stored in a new one.
        if let Some(spec) = definition["spec"].as_object_mut() {
            spec.retain(|key, field| !field.is_null() || !live["spec"][key].is_null());
        }
        let several =
            (0..items(&definition, "/spec/sources").len()).map(|place| format!("/spec/sources/{place}"));
        for pointer in several.chain(["/spec/source".to_owned()]) {
            let source = definition.pointer_mut(&pointer).and_then(Json::as_object_mut);
            if let Some(source) = source.filter(|source| !source.contains_key("chart")) {
                source.insert("repoURL".to_owned(), self.repo_url.as_str().into());
                source.insert("targetRevision".to_owned(), self.target_revision.as_str().into());
            }
        }
        definition
    }
}

fn refuse_downgrade(live: &Json, definition: &Json) -> Result<()> {
    for (has, wanted) in sources(&live["spec"]).iter().zip(sources(&definition["spec"])) {
        let [old, new] = [has, wanted].map(|source| text(source, "/targetRevision"));
        if !has["chart"].is_null() && has["chart"] == wanted["chart"] && is_older(new, old) {
            let name = name(live);
            return Err(Error::failed(format!(
                "{name} syncs {old} by itself, and this checkout would take it back to {new}"
            ))
            .with_hint("run `git pull`; if you do mean to downgrade, docs/argocd.md says how"));
        }
    }
    Ok(())
}

/// False unless both are exact versions.
fn is_older(one: &str, other: &str) -> bool {
    let rank = |version: &str| {
        let version = version.trim_start_matches('v').split('+').next()?;
        let numbers: Option<Vec<u64>> =
            version.split('-').next()?.split('.').map(|it| it.parse().ok()).collect();
        Some((numbers?, !version.contains('-')))
    };
    rank(one).zip(rank(other)).is_some_and(|(one, other)| one < other)
}

#[cfg(test)]
mod tests {
    #[test]
    fn versions_compare_by_their_numbers() {
        for (one, other, is_older) in [
            ("1.9.0", "1.10.0", true),
            ("v1.21.1", "1.21.1", false),
            ("2.0.0-rc.1", "2.0.0", true),
            ("2.0.0", "2.0.0-rc.1", false),
            ("1.*", "2.0.0", false),
        ] {
            assert_eq!(super::is_older(one, other), is_older, "{one} {other}");
        }
    }
}
