//! What running a task yields, for the coordinator, for `register` and for the reporters.

use std::sync::Arc;

use crate::engine::journal::Basis;
use crate::engine::{Event, Report, Status, TaskInfo};
use crate::error::{Error, ErrorKind};
use crate::modules::{Diff, Effect, Outcome, Part, registry};
use crate::playbook::Task;
use crate::value::{Map, Value, map};

const CENSORED: &str =
    "the output has been hidden due to the fact that 'no_log: true' was specified for this result";

pub struct TaskResult {
    pub status: Status,
    /// A failed task may have changed something too.
    pub changed: bool,
    pub ignored: bool,
    /// What `register` stores.
    pub value: Value,
    pub projected: Map,
    /// One for each loop item, or else just one.
    pub runs: Vec<Run>,
    /// Its report, if callbacks must first hear of the handlers that it notifies.
    pub held: Option<Event>,
}

/// How a run ended. A loop ends as the last of these that any item does.
#[derive(Clone, Copy, Default, PartialEq, Eq, PartialOrd, Ord)]
pub enum Ending {
    Skipped,
    #[default]
    Succeeded,
    Failed,
    Unreachable,
}

/// The run of a task, or of one item of its loop.
#[derive(Default)]
pub struct Run {
    pub ending: Ending,
    /// A failed run may have changed something too.
    pub changed: bool,
    /// Whether the module itself has reported a change, in this very run.
    pub has_acted: bool,
    /// The result as a playbook sees it. It repeats the status, but the engine never reads that back.
    pub fields: Map,
    pub error: Option<Error>,
    pub diffs: Vec<Diff>,
    pub parts: Vec<Part>,
    pub warnings: Vec<String>,
    pub always_shown: bool,
    pub no_log: bool,
    pub ignored: bool,
    /// As in Ansible, a false `failed_when` excuses running out of retries, though the result says `failed`.
    pub excused: bool,
    pub label: Option<Value>,
    pub ends_loop: bool,
    /// How the delegate is shown.
    pub delegate: Option<String>,
    /// The delegate, under `delegate_facts`.
    pub facts_owner: Option<Arc<str>>,
    pub effects: Vec<Effect>,
    /// What the mapping form of `register` has made of the result.
    pub projected: Map,
    pub notifications: Vec<String>,
    pub inclusion: Option<Inclusion>,
    pub basis: Basis,
    /// The id of a background job that it left running in this process.
    pub job: Option<String>,
    pub would_run: bool,
    pub is_unknown: bool,
    pub fails_by_condition: bool,
    /// Taken from the journal.
    pub is_replayed: bool,
}

/// What a dynamic include asks for.
pub struct Inclusion {
    pub arguments: Map,
    pub loop_vars: Map,
    pub label: Option<Value>,
}

impl Inclusion {
    /// Equal for inclusions that hosts can share.
    pub fn fingerprint(&self) -> String {
        let mut loop_vars = self.loop_vars.clone();
        // The full list would make this quadratic; the rest of `ansible_loop` tells the items apart.
        loop_vars
            .get_mut("ansible_loop")
            .and_then(Value::as_map_mut)
            .map(|details| details.remove("allitems"));
        Value::from(vec![self.arguments.clone(), loop_vars]).repr()
    }
}

impl Run {
    pub fn skipped(false_condition: Value) -> Self {
        let reason = "Conditional result was False";
        let fields = map! { "changed" => false, "skipped" => true, "skip_reason" => reason, "false_condition" => false_condition };
        Self { ending: Ending::Skipped, fields, ..Self::default() }
    }

    pub fn from_error(error: Error) -> Self {
        let (ending, state) = match error.kind() {
            ErrorKind::Unreachable => (Ending::Unreachable, "unreachable"),
            _ => (Ending::Failed, "failed"),
        };
        let fields = map! { state => true, "msg" => error.message(), "changed" => false };
        Self { ending, fields, error: Some(error), ..Self::default() }
    }

    pub fn from_outcome(outcome: Outcome) -> Self {
        let Outcome { changed, failed, skipped, unknown, unreachable, .. } = outcome;
        let Outcome { mut fields, diffs, parts, warnings, mut effects, always_shown, .. } = outcome;
        if let Some(facts) =
            fields.get("ansible_facts").and_then(Value::as_map).filter(|_| effects.is_empty())
        {
            effects.push(Effect::GatheredFacts(facts.clone()));
        }
        effects.extend(fields.get("ansible_stats").and_then(Value::as_map).cloned().map(Effect::Stats));
        for stream in ["stdout", "stderr"] {
            let name = format!("{stream}_lines");
            if let Some(text) =
                fields.get(stream).and_then(Value::as_text).filter(|_| !fields.contains(&name))
            {
                fields.insert(name, Value::lines_of(text));
            }
        }
        fields.extend(map! { "failed" => failed, "changed" => changed });
        let states = [("unknown", unknown), ("skipped", skipped), ("unreachable", unreachable)];
        fields.extend(
            states.into_iter().filter(|(_, holds)| *holds).map(|(state, _)| (state.into(), true.into())),
        );
        fields.extend((!warnings.is_empty()).then(|| ("warnings".into(), warnings.clone().into())));
        let endings =
            [(unreachable, Ending::Unreachable), (failed, Ending::Failed), (skipped, Ending::Skipped)];
        let ending =
            endings.into_iter().find(|(holds, _)| *holds).map(|(_, ending)| ending).unwrap_or_default();
        let run = Self { ending, changed, has_acted: changed, is_unknown: unknown, ..Self::default() };
        Self { fields, diffs, parts, effects, warnings, always_shown, ..run }
    }

    pub fn set_changed(&mut self, changed: bool) {
        self.changed = changed;
        self.fields.insert("changed", changed);
    }

    /// A host that is out of reach stays so.
    pub fn set_failed(&mut self, failed: bool) {
        if self.ending != Ending::Unreachable {
            self.ending = if failed { Ending::Failed } else { Ending::Succeeded };
        }
        self.fields.insert("failed", failed);
    }

    pub fn status(&self) -> Status {
        match self.ending {
            Ending::Succeeded if self.changed => Status::Changed,
            Ending::Succeeded => Status::Ok,
            Ending::Skipped => Status::Skipped,
            Ending::Failed => Status::Failed,
            Ending::Unreachable => Status::Unreachable,
        }
    }

    /// The keyword that could excuse this run, if it needs one.
    pub fn ignoring_keyword(&self) -> Option<&'static str> {
        match self.status() {
            Status::Failed => Some("ignore_errors"),
            Status::Unreachable => Some("ignore_unreachable"),
            _ => None,
        }
    }

    pub fn report(
        &mut self,
        task: &Task,
        info: &TaskInfo,
        host: &Arc<str>,
        whole: Map,
        is_verbose: bool,
    ) -> Event {
        let status = self.status();
        let error =
            self.ignoring_keyword().filter(|_| !self.ends_loop).map(|_| task.locate(self.explanation()));
        let diffs = std::mem::take(&mut self.diffs);
        Event::Finished(Box::new(Report {
            task: info.clone(),
            host: host.clone(),
            delegate: self.delegate.clone(),
            status,
            item: self.shown_label(),
            ends_loop: self.ends_loop,
            is_include: task.is_include(),
            is_message: prints_message(task),
            would_run: self.would_run,
            is_unknown: self.is_unknown,
            ignored: self.ignored && self.label.is_none(),
            fields: self.shown_fields(task, is_verbose),
            whole,
            always_shown: self.always_shown && !self.no_log,
            diffs: if self.no_log { Vec::new() } else { diffs },
            parts: if self.no_log { Vec::new() } else { std::mem::take(&mut self.parts) },
            error: error.map(Into::into),
        }))
    }

    /// The result as Ansible gives it to a callback. A loop's has those of its `items`.
    pub fn whole(&self, items: &[Run]) -> Map {
        let mut whole = self.as_item();
        whole.entries_mut().retain(|name, _| !matches!(name.as_str(), Some("failed" | "skipped")));
        whole.extend(self.ends_loop.then(|| ("results".into(), items.iter().map(Self::as_item).collect())));
        whole
    }

    fn as_item(&self) -> Map {
        let mut fields = if self.no_log { self.censored() } else { self.fields.clone().split_lines() };
        fields.insert("_ansible_no_log", self.no_log);
        fields.extend(self.shown_label().map(|label| ("_ansible_item_label".into(), label)));
        fields.extend(
            (self.always_shown && !self.no_log).then(|| ("_ansible_verbose_always".into(), true.into())),
        );
        fields
    }

    fn censored(&self) -> Map {
        map! { "censored" => CENSORED, "changed" => self.changed }
    }

    pub fn shown_label(&self) -> Option<Value> {
        self.label.clone().map(|label| if self.no_log { "(censored due to no_log)".into() } else { label })
    }

    /// Under `no_log`, only an undefined variable is named: any other message may quote a value.
    fn explanation(&self) -> Error {
        match (&self.error, self.fields.get("msg")) {
            (Some(error), _) if !self.no_log || error.kind() == ErrorKind::Undefined => error.clone(),
            _ if self.no_log => Error::failed("the reason is hidden by 'no_log'"),
            _ if self.fails_by_condition => Error::failed("the 'failed_when' condition holds"),
            (_, Some(message)) if message.is_truthy() => Error::failed(message.to_string()),
            _ => Error::failed("the module gave no reason"),
        }
        .context("Task failed")
    }

    fn shown_fields(&self, task: &Task, is_verbose: bool) -> Map {
        if self.no_log {
            return self.censored();
        }
        let prints_message = prints_message(task);
        if !(is_verbose || prints_message || self.always_shown || self.ignoring_keyword().is_some()) {
            return self.fields.get("msg").map(|message| ("msg", message)).into_iter().collect();
        }
        let mut fields = self.fields.clone().split_lines();
        match fields.get("msg") {
            Some(message) if prints_message => return map! { "msg" => message },
            _ if prints_message => drop(fields.remove("changed")),
            _ => {}
        }
        for implied in ["diff", "exception", "failed", "invocation", "skipped", "warnings"] {
            fields.remove(implied);
        }
        if self.ends_loop {
            fields.remove("results");
        }
        fields
    }
}

fn prints_message(task: &Task) -> bool {
    registry::find(task.native_name()).is_some_and(|module| module.prints_message)
}

impl TaskResult {
    /// Drops what the coordinator will not read, since it waits with every host's result for the last one.
    pub(super) fn lighten(&mut self, is_registered: bool) {
        self.runs.iter_mut().for_each(|run| run.basis = Basis::default());
        if !is_registered && !matches!(self.status, Status::Failed | Status::Unreachable) {
            self.value = Value::Null;
        }
    }
}

impl From<Run> for TaskResult {
    fn from(mut run: Run) -> Self {
        let (status, changed) = (run.status(), run.changed);
        Self {
            status,
            changed,
            ignored: run.ignored,
            value: std::mem::take(&mut run.fields).into(),
            projected: std::mem::take(&mut run.projected),
            runs: vec![run],
            held: None,
        }
    }
}
