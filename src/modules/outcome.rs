//! What a module reports.

use crate::value::{Map, Value, map};

/// A module's result. Returning an `Error` is the same as a failure with only a message.
#[derive(Clone, Debug, Default)]
pub struct Outcome {
    pub changed: bool,
    pub failed: bool,
    pub skipped: bool,
    /// Skipped, because a dry run cannot tell what would happen.
    pub unknown: bool,
    pub unreachable: bool,
    /// What `register` sees. The engine stores `ansible_facts` as facts, and adds `stdout_lines` and `stderr_lines`.
    pub fields: Map,
    /// Shown only under `--diff`.
    pub diffs: Vec<Diff>,
    pub warnings: Vec<String>,
    pub effects: Vec<Effect>,
    /// Printed in full at any verbosity, as `debug`'s result is.
    pub always_shown: bool,
    /// Text for people, which is printed in place of the fields unless `-v` asks for those.
    pub parts: Vec<Part>,
}

/// What became of one of the things that a task works on.
#[derive(Clone, Debug)]
pub struct Part {
    pub state: PartState,
    pub text: String,
}

#[derive(Clone, Copy, Debug, PartialEq)]
pub enum PartState {
    Unchanged,
    Changed,
    /// It failed, or another's failure held it back.
    Failed,
}

#[derive(Clone, Debug, PartialEq)]
pub enum Diff {
    /// Two texts, or two maps, which are compared as sorted JSON. A header is usually a path.
    Change { before_header: String, before: Value, after_header: String, after: Value },
    /// Text to show as it is.
    Prepared(String),
}

/// A change to the run's own state, which only the coordinator may make.
#[derive(Clone, Debug)]
pub enum Effect {
    GatheredFacts(Map),
    SetFacts(Map),
    IncludeVars(Map),
    /// The result's `ansible_stats`.
    Stats(Map),
    AddHost {
        name: String,
        groups: Vec<String>,
        vars: Map,
    },
    JoinGroup {
        group: String,
        parents: Vec<String>,
    },
}

impl Outcome {
    pub fn ok() -> Self {
        Self::default()
    }

    pub fn changed() -> Self {
        Self::changed_if(true)
    }

    pub fn changed_if(changed: bool) -> Self {
        Self { changed, ..Self::default() }
    }

    pub fn failure(message: impl Into<String>) -> Self {
        Self { failed: true, ..Self::default() }.with("msg", message.into())
    }

    pub fn skipped(message: impl Into<String>) -> Self {
        Self { skipped: true, ..Self::default() }.with("msg", message.into())
    }

    /// For a dry run that cannot tell what would happen, as when the cluster does not exist yet.
    pub fn unknown(reason: impl Into<String>) -> Self {
        Self { unknown: true, ..Self::skipped(reason) }
    }

    pub fn with(mut self, field: &str, value: impl Into<Value>) -> Self {
        self.set(field, value);
        self
    }

    pub fn with_fields(mut self, fields: Map) -> Self {
        self.fields.extend(fields);
        self
    }

    pub fn with_diff(mut self, diff: Diff) -> Self {
        self.diffs.push(diff);
        self
    }

    /// Under `--diff`, lets `register` see the diffs, unless the module has given them a shape of its own.
    pub(super) fn with_diff_field(self, diff_mode: bool) -> Self {
        let field = match &self.diffs[..] {
            _ if !diff_mode || self.fields.contains("diff") => return self,
            [] => return self,
            [only] => only.field(),
            several => several.iter().map(Diff::field).collect(),
        };
        self.with("diff", field)
    }

    pub fn with_warning(mut self, warning: impl Into<String>) -> Self {
        self.warnings.push(warning.into());
        self
    }

    pub fn with_effect(mut self, effect: Effect) -> Self {
        // Every host holds this until all have finished the task, and few have a second one.
        self.effects.reserve_exact(1);
        self.effects.push(effect);
        self
    }

    pub fn set(&mut self, field: &str, value: impl Into<Value>) {
        self.fields.insert(field, value);
    }
}

impl Diff {
    pub fn new(header: impl Into<String>, before: impl Into<Value>, after: impl Into<Value>) -> Self {
        let header = header.into();
        Self::Change {
            before_header: header.clone(),
            before: before.into(),
            after_header: header,
            after: after.into(),
        }
    }

    /// As Ansible's results hold it.
    pub fn field(&self) -> Value {
        match self {
            Self::Prepared(text) => map! { "prepared" => text }.into(),
            Self::Change { before_header, before, after_header, after } => {
                let mut field = map! { "before" => before, "after" => after };
                let headers = [("before_header", before_header), ("after_header", after_header)];
                let headers = headers.into_iter().filter(|(_, header)| !header.is_empty());
                field.extend(headers.map(|(name, header)| (name.into(), header.into())));
                field.into()
            }
        }
    }
}

/// What a [`Resource`](super::Resource) reports, and what it must do.
pub struct Decision<Plan> {
    pub outcome: Outcome,
    pub plan: Option<Plan>,
}

impl<Plan> Decision<Plan> {
    /// Nothing to do.
    pub fn keep(outcome: Outcome) -> Self {
        Self { outcome, plan: None }
    }

    pub fn map<Other>(self, wrap: impl FnOnce(Plan) -> Other) -> Decision<Other> {
        Decision { outcome: self.outcome, plan: self.plan.map(wrap) }
    }

    /// Carry out `plan`, and report a change.
    pub fn change(plan: Plan, outcome: Outcome) -> Self {
        Self { outcome: Outcome { changed: true, ..outcome }, plan: Some(plan) }
    }
}
