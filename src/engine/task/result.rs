//! What running a task yields, for the coordinator, for `register` and for the reporters.

use std::sync::Arc;

use crate::engine::{Event, Report, Status, TaskInfo};
use crate::error::{Error, ErrorKind};
use crate::modules::{Diff, Effect, Outcome, registry};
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
    /// One for each loop item, or else just one.
    pub runs: Vec<Run>,
}

/// The run of a task, or of one item of its loop.
#[derive(Default)]
pub struct Run {
    /// The result, which also holds `changed`, `failed`, `skipped` and `unreachable`.
    pub fields: Map,
    pub error: Option<Error>,
    pub diffs: Vec<Diff>,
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
    pub notifications: Vec<String>,
    pub inclusion: Option<Inclusion>,
    /// The controller's files that the module read.
    pub sources: Vec<std::path::PathBuf>,
    pub would_run: bool,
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
    pub fn with_fields(fields: Map) -> Self {
        Self { fields, ..Self::default() }
    }

    pub fn skipped(false_condition: Value) -> Self {
        let reason = "Conditional result was False";
        Self::with_fields(
            map! { "changed" => false, "skipped" => true, "skip_reason" => reason, "false_condition" => false_condition },
        )
    }

    pub fn from_error(error: Error) -> Self {
        let state = if error.kind() == ErrorKind::Unreachable { "unreachable" } else { "failed" };
        let fields = map! { state => true, "msg" => error.message(), "changed" => false };
        Self { fields, error: Some(error), ..Self::default() }
    }

    pub fn from_outcome(outcome: Outcome) -> Self {
        let Outcome { changed, failed, skipped, mut fields, diffs, warnings, mut effects, always_shown } =
            outcome;
        if let Some(facts) =
            fields.get("ansible_facts").and_then(Value::as_map).filter(|_| effects.is_empty())
        {
            effects.push(Effect::GatheredFacts(facts.clone()));
        }
        for stream in ["stdout", "stderr"] {
            let name = format!("{stream}_lines");
            if let Some(text) = fields.get(stream).and_then(Value::as_str).filter(|_| !fields.contains(&name))
            {
                fields.insert(name, lines(text));
            }
        }
        fields.extend(map! { "failed" => failed, "changed" => changed });
        fields.extend(skipped.then(|| ("skipped".into(), true.into())));
        fields.extend((!warnings.is_empty()).then(|| ("warnings".into(), warnings.clone().into())));
        Self { fields, diffs, effects, warnings, always_shown, ..Self::default() }
    }

    pub fn is(&self, state: &str) -> bool {
        self.fields.get(state).is_some_and(Value::is_truthy)
    }

    pub fn status(&self) -> Status {
        let states = [
            ("unreachable", Status::Unreachable),
            ("failed", Status::Failed),
            ("skipped", Status::Skipped),
            ("changed", Status::Changed),
        ];
        states
            .into_iter()
            .find(|(state, status)| self.is(state) && !(self.excused && *status == Status::Failed))
            .map_or(Status::Ok, |(_, status)| status)
    }

    /// The keyword that could excuse this run, if it needs one.
    pub fn ignoring_keyword(&self) -> Option<&'static str> {
        match self.status() {
            Status::Failed => Some("ignore_errors"),
            Status::Unreachable => Some("ignore_unreachable"),
            _ => None,
        }
    }

    /// The variables that later items, and the task's own conditions, see at once.
    pub fn visible_variables(&self, register: Option<&str>) -> Map {
        let mut variables = Map::new();
        for effect in self.effects.iter().filter(|_| self.facts_owner.is_none()) {
            if let Effect::SetFacts(facts) | Effect::IncludeVars(facts) | Effect::GatheredFacts(facts) =
                effect
            {
                variables.extend(facts.clone());
            }
        }
        variables.extend(register.map(|name| (name.into(), self.fields.clone().into())));
        variables
    }

    pub fn report(&mut self, task: &Task, info: &TaskInfo, host: &Arc<str>) -> Event {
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
            is_message: is_debug(task),
            would_run: self.would_run,
            is_unknown: self.is("unknown"),
            ignored: self.ignored && self.label.is_none(),
            fields: self.shown_fields(task),
            always_shown: self.always_shown && !self.no_log,
            diffs: if self.no_log { Vec::new() } else { diffs },
            error: error.map(Into::into),
        }))
    }

    pub fn shown_label(&self) -> Option<Value> {
        self.label.clone().map(|label| if self.no_log { "(censored due to no_log)".into() } else { label })
    }

    /// Under `no_log`, only an undefined variable is named: any other message may quote a value.
    fn explanation(&self) -> Error {
        match (&self.error, self.fields.get("msg")) {
            (Some(error), _) if !self.no_log || error.kind() == ErrorKind::Undefined => error.clone(),
            _ if self.no_log => Error::failed("the reason is hidden by 'no_log'"),
            _ if self.is("failed_when_result") => Error::failed("the 'failed_when' condition holds"),
            (_, Some(message)) if message.is_truthy() => Error::failed(message.to_string()),
            _ => Error::failed("the module gave no reason"),
        }
        .context("Task failed")
    }

    fn shown_fields(&self, task: &Task) -> Map {
        if self.no_log {
            return map! { "censored" => CENSORED, "changed" => self.is("changed") };
        }
        let mut fields = self.fields.clone();
        let is_debug = is_debug(task);
        match fields.get("msg") {
            Some(message) if is_debug => return map! { "msg" => message },
            _ if is_debug => drop(fields.remove("changed")),
            _ => {}
        }
        for implied in ["failed", "invocation", "skipped", "warnings"] {
            fields.remove(implied);
        }
        if self.ends_loop {
            fields.remove("results");
        }
        fields
    }
}

fn is_debug(task: &Task) -> bool {
    registry::find(task.native_name()).is_some_and(|module| module.name == "ansible.builtin.debug")
}

/// Python's `splitlines`, for which a lone carriage return ends a line too.
fn lines(text: &str) -> Value {
    text.replace("\r\n", "\n").split_terminator(['\n', '\r', '\x0b', '\x0c']).collect()
}

impl From<Run> for TaskResult {
    fn from(mut run: Run) -> Self {
        let (status, changed) = (run.status(), run.is("changed"));
        Self {
            status,
            changed,
            ignored: run.ignored,
            value: std::mem::take(&mut run.fields).into(),
            runs: vec![run],
        }
    }
}
