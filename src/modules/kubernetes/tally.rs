//! What became of the entries of `rplay.k8s.releases`, and one line about each for people.

use std::sync::{Arc, Mutex};

use indexmap::IndexMap;

use super::display;
use crate::error::Result;
use crate::kube::helm::{self, Plan, Record};
use crate::kube::object::Change;
use crate::kube::{Json, name, namespace, text};
use crate::modules::{Context, Outcome, Part, PartState};
use crate::sync::lock;

/// An object before and after.
type Sides = (Option<Json>, Option<Json>);

#[derive(Default)]
pub struct Tally {
    pub changed: bool,
    pub warnings: Vec<String>,
    /// Why Helm ran.
    pub reason: Option<String>,
    /// The release's entry in `helm list`.
    pub status: Option<Json>,
    pub chart_objects: usize,
    has_chart: bool,
    old_version: Option<String>,
    new_version: Option<String>,
    chart_changes: Vec<Sides>,
    manifests: usize,
    manifest_changes: Vec<Sides>,
}

impl Tally {
    pub fn start_from(&mut self, installed: Option<&Record>) {
        self.has_chart = true;
        self.old_version = installed.map(|record| record.chart_version().to_owned());
        self.status = installed.map(Record::listing);
    }

    pub fn note_manifest(&mut self, change: Change) {
        self.manifests += 1;
        self.changed |= change.changed;
        self.warnings.extend(change.warnings);
        self.manifest_changes.extend(change.changed.then_some((change.before, change.after)));
    }

    pub fn note_chart(&mut self, mut change: Change) {
        self.changed |= change.changed;
        self.warnings.append(&mut change.warnings);
        self.foresee(change);
    }

    /// Notes a change that Helm is about to make.
    pub fn foresee(&mut self, change: Change) {
        let sides = (change.before, change.after);
        if change.changed && !self.chart_changes.iter().any(|known| is_same_object(known, &sides)) {
            self.chart_changes.push(sides);
        }
    }

    /// What was seen in the cluster says more about an object than the two manifests do.
    pub fn end_at(&mut self, plan: &Plan, result: &Record) -> Result<()> {
        self.new_version = Some(result.chart_version().to_owned());
        self.chart_objects = helm::objects(result.manifest())?.len();
        let mut changes = plan.changes_to(Some(result))?;
        changes.retain(|sides| !self.chart_changes.iter().any(|known| is_same_object(known, sides)));
        self.chart_changes.extend(changes);
        Ok(())
    }

    pub fn into_outcome(self, call: &Context, entry: &str, failure: Option<String>) -> Outcome {
        let is_new = self.has_chart && self.old_version.is_none();
        let changes = || self.manifest_changes.iter().chain(&self.chart_changes);
        let count = |sides| changes().filter(|(old, new)| (old.is_some(), new.is_some()) == sides).count();
        let counts = [("added", (false, true)), ("changed", (true, true)), ("removed", (true, false))]
            .map(|(word, sides)| (word, count(sides)));
        let total = self.chart_objects + self.manifests;

        let mut versions: Vec<&str> =
            self.old_version.iter().chain(&self.new_version).map(String::as_str).collect();
        versions.dedup();
        let subject = format!("{entry} {}", versions.join(" -> "));
        let mut facts = vec![format!("{total} object{}", if total == 1 { "" } else { "s" })];
        if is_new || !self.changed {
            facts.insert(0, if is_new { "new" } else { "unchanged" }.to_owned());
        } else {
            facts.extend(counts.iter().filter(|it| it.1 > 0).map(|(word, count)| format!("{count} {word}")));
        }
        let reason = self.reason.as_ref().filter(|_| !is_new && versions.len() == 1);
        let reason = reason.map(|reason| format!(" ({reason})")).unwrap_or_default();
        let (state, story) = match (&failure, self.changed) {
            (Some(_), _) => (PartState::Failed, "failed".to_owned()),
            (None, true) => (PartState::Changed, facts.join(", ") + &reason),
            (None, false) => (PartState::Unchanged, facts.join(", ")),
        };

        let mut outcome = Outcome::changed_if(self.changed);
        outcome.parts.push(Part { state, text: format!("{}: {story}", subject.trim_end()) });
        // A new release's objects run to many thousand lines. One that was there before is worth seeing.
        let is_shown = |sides: &&Sides| !is_new || call.verbosity > 0 || sides.0.is_some();
        let shown = self.manifest_changes.iter().chain(self.chart_changes.iter().filter(is_shown));
        let shown = shown.filter(|_| call.diff_mode);
        outcome.diffs = shown.map(|(before, after)| display::diff(before.as_ref(), after.as_ref())).collect();
        let counts = counts.into_iter().chain([("total", total)]);
        outcome.set("objects", counts.map(|(word, count)| (word, Json::from(count))).collect::<Json>());
        if self.has_chart {
            outcome.set("reason", self.reason);
            outcome.set("status", self.status);
        }
        outcome.failed = failure.is_some();
        outcome.fields.extend(failure.map(|message| ("msg".into(), message.into())));
        Outcome { warnings: self.warnings, ..outcome }
    }
}

/// A manifest may leave out the namespace.
fn is_same_object(first: &Sides, second: &Sides) -> bool {
    let [Some(first), Some(second)] = [first, second].map(|it| it.1.as_ref().or(it.0.as_ref())) else {
        return false;
    };
    (text(first, "/kind"), name(first)) == (text(second, "/kind"), name(second))
        && namespace(first).zip(namespace(second)).is_none_or(|(first, second)| first == second)
}

/// The task's progress: the latest line of each entry that has had something to say.
#[derive(Clone)]
pub struct Board {
    lines: Arc<Mutex<IndexMap<String, String>>>,
    progress: Arc<dyn Fn(String) + Send + Sync>,
}

impl Board {
    pub fn new(call: &Context) -> Self {
        Self { lines: Arc::default(), progress: call.progress.clone() }
    }

    /// A context whose progress goes on the entry's line.
    pub fn context_for(&self, call: &Context, entry: &str) -> Context {
        let (board, entry) = (self.clone(), entry.to_owned());
        let progress = Arc::new(move |message| board.show(&entry, format!("{entry}: {message}")));
        Context { progress, ..call.clone() }
    }

    pub fn finish(&self, entry: &str, part: &Part) {
        if lock(&self.lines).contains_key(entry) {
            self.show(entry, part.text.clone());
        }
    }

    fn show(&self, entry: &str, line: String) {
        let mut lines = lock(&self.lines);
        lines.insert(entry.to_owned(), line);
        (self.progress)(lines.values().map(String::as_str).collect::<Vec<_>>().join("\n"));
    }
}
