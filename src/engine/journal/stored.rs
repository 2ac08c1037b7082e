//! A task's result, and a loop's items, as the journal holds them.

use std::path::PathBuf;
use std::sync::Arc;

use serde::{Deserialize, Serialize};
use serde_json::Value as Json;

use super::Prints;
use super::codec::{self, Encoded};
use crate::engine::task::{Ending, Inclusion, Run};
use crate::modules::Effect;
use crate::value::{Map, Value, map};

/// What a run depended on.
#[derive(Clone, Default, Serialize, Deserialize)]
#[serde(default)]
pub struct Basis {
    /// What was read for the task's conditions, arguments and keywords.
    #[serde(skip_serializing_if = "Vec::is_empty")]
    pub shaping: Prints,
    /// A digest of what came of that. While it stays the same, those inputs may change.
    pub shape: String,
    /// What was read after that, as by the module itself.
    #[serde(skip_serializing_if = "Vec::is_empty")]
    pub inputs: Prints,
}

#[derive(Clone, Serialize, Deserialize)]
pub struct StoredList {
    items: Json,
    pub inputs: Prints,
}

impl StoredList {
    pub fn of(items: &Arc<Vec<Value>>, inputs: Prints) -> Self {
        Self { items: codec::encode(&Value::List(items.clone())), inputs }
    }

    pub fn items(&self) -> Arc<Vec<Value>> {
        Arc::new(codec::decode(&self.items, "").as_list().unwrap_or_default().to_vec())
    }

    pub(super) fn has_items_of(&self, other: &Self) -> bool {
        self.items == other.items
    }
}

#[derive(Clone, Default, Serialize, Deserialize)]
#[serde(default, bound(deserialize = "Data: Default + Deserialize<'de>"))]
pub struct StoredRun<Data = Json> {
    /// The result, its effects and its inclusion, as `codec` encodes them.
    data: Data,
    /// Also set for `unreachable`.
    pub failed: bool,
    pub unreachable: bool,
    pub ignored: bool,
    pub skipped: bool,
    pub changed: bool,
    #[serde(skip_serializing_if = "std::ops::Not::not")]
    excused: bool,
    #[serde(skip_serializing_if = "std::ops::Not::not")]
    no_log: bool,
    #[serde(skip_serializing_if = "Vec::is_empty")]
    notifications: Vec<String>,
    #[serde(skip_serializing_if = "Option::is_none")]
    facts_owner: Option<Arc<str>>,
    /// The id of a background job that it left running in rplay's own process.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub job: Option<String>,
    pub basis: Basis,
    /// The facts of which `data` holds only what they add to those of the lane's last item with any.
    #[serde(skip_serializing_if = "Vec::is_empty")]
    grown: Vec<String>,
    /// All of the facts, in that case.
    #[serde(skip)]
    whole_facts: Option<Value>,
    /// Format 1 had these in place of `basis`: the files that the module found, each with its stamp.
    #[serde(skip_serializing)]
    sources: Vec<(PathBuf, String)>,
}

impl StoredRun<Encoded> {
    pub fn of(run: &Run) -> Self {
        Self::abridged(run, None)
    }

    /// With other `facts` than the run's, and the names of those among them that are only additions.
    pub fn abridged(run: &Run, facts: Option<(Map, Vec<String>)>) -> Self {
        let (facts, grown) = facts.unzip();
        Self { grown: grown.unwrap_or_default(), ..Self::with_data(run, Encoded(data_of(run, facts))) }
    }
}

impl<Data> StoredRun<Data> {
    fn with_data(run: &Run, data: Data) -> Self {
        Self {
            data,
            grown: Vec::new(),
            whole_facts: None,
            failed: run.ignoring_keyword().is_some(),
            unreachable: run.ending == Ending::Unreachable,
            ignored: run.ignored,
            skipped: run.ending == Ending::Skipped,
            changed: run.changed,
            excused: run.excused,
            no_log: run.no_log,
            notifications: run.notifications.clone(),
            facts_owner: run.facts_owner.clone(),
            job: run.job.clone(),
            basis: run.basis.clone(),
            sources: Vec::new(),
        }
    }
}

impl StoredRun {
    /// Completes the facts from the `latest` ones, and leaves its own there.
    pub(super) fn unabridge(&mut self, latest: &mut Map) {
        let Some(Value::Map(facts)) = self.field("ansible_facts").map(|facts| codec::decode(facts, ""))
        else {
            return;
        };
        let mut facts = Arc::unwrap_or_clone(facts);
        for name in &self.grown {
            if let Some((base, more)) = latest.get(name).zip(facts.get_mut(name)) {
                *more = base.followed_by(more);
            }
        }
        self.whole_facts = (!self.grown.is_empty()).then(|| facts.clone().into());
        *latest = facts;
    }

    /// Stands for a task that the user says has run, though its result was lost.
    pub(super) fn assumed(title: &str) -> Self {
        let mut fields = map! { "changed" => true, "failed" => false, "rc" => 0 };
        fields.extend(["stdout", "stdout_lines", "stderr"].map(|name| (name.into(), codec::lost(title))));
        let run = Run { fields, changed: true, no_log: true, ..Run::default() };
        Self::with_data(&run, codec::encode(&data_of(&run, None)))
    }

    pub(super) fn migrate_from_format_1(&mut self) {
        let says = |state| self.field(state).is_some_and(|flag| *flag == true);
        (self.skipped, self.changed, self.excused) =
            (says("skipped"), says("changed"), says("failed") && !self.failed);
        self.no_log = codec::withholds(&self.data);
        let files = self.sources.drain(..).filter(|(_, stamp)| stamp != "folder");
        self.basis.inputs = files.map(|(path, stamp)| (crate::inputs::Input::Content(path), stamp)).collect();
    }

    /// Whether more is withheld than the values of variables, which fail when they are read.
    pub fn lacks_structure(&self) -> bool {
        let is_withheld = |json: Option<&Json>| json.is_some_and(|json| json.get("withheld").is_some());
        let part = |name| codec::entry(&self.data, name);
        let arguments = part("inclusion").and_then(|inclusion| codec::entry(inclusion, "arguments"));
        [Some(&self.data), part("result"), part("inclusion"), self.field("ansible_facts")]
            .into_iter()
            .any(is_withheld)
            || [part("effects"), arguments].into_iter().flatten().any(codec::withholds)
    }

    pub fn is_failure(&self) -> bool {
        self.failed && !self.ignored
    }

    pub fn has_effects(&self) -> bool {
        let effects = codec::entry(&self.data, "effects").and_then(|effects| effects.get("map")?.as_array());
        effects.is_some_and(|effects| !effects.is_empty()) || codec::entry(&self.data, "inclusion").is_some()
    }

    /// The file, service or other thing that the result is about.
    pub(super) fn subject(&self) -> Option<Value> {
        let named = ["dest", "path", "name"].into_iter().find_map(|name| self.field(name))?;
        Some(codec::decode(named, "")).filter(Value::is_truthy)
    }

    fn field(&self, name: &str) -> Option<&Json> {
        codec::entry(codec::entry(&self.data, "result")?, name)
    }

    pub fn restore(&self, title: &str) -> Run {
        let data = codec::decode(&self.data, title);
        let mapping = |value: Option<&Value>| value.and_then(Value::as_map).cloned().unwrap_or_default();
        let names = |value: Option<&Value>| {
            value.and_then(Value::as_list).unwrap_or_default().iter().map(Value::to_string).collect()
        };
        let mut fields = mapping(data.get("result"));
        fields.extend(self.whole_facts.clone().map(|facts| ("ansible_facts".into(), facts)));
        let facts = || mapping(fields.get("ansible_facts"));
        let effects =
            data.get("effects").and_then(Value::as_map).into_iter().flatten().filter_map(|(kind, effect)| {
                Some(match kind.as_str()? {
                    "gathered_facts" => Effect::GatheredFacts(facts()),
                    "set_facts" => Effect::SetFacts(facts()),
                    "include_vars" => Effect::IncludeVars(facts()),
                    "stats" => Effect::Stats(mapping(fields.get("ansible_stats"))),
                    "add_host" => Effect::AddHost {
                        name: effect.get("name")?.to_string(),
                        groups: names(effect.get("groups")),
                        vars: mapping(effect.get("vars")),
                    },
                    _ => Effect::JoinGroup {
                        group: effect.get("group")?.to_string(),
                        parents: names(effect.get("parents")),
                    },
                })
            });
        let inclusion = data.get("inclusion").map(|inclusion| Inclusion {
            arguments: mapping(inclusion.get("arguments")),
            loop_vars: mapping(inclusion.get("loop_vars")),
            label: None,
        });
        Run {
            ending: match (self.unreachable, self.failed, self.skipped) {
                (true, ..) => Ending::Unreachable,
                (_, true, _) => Ending::Failed,
                (.., true) => Ending::Skipped,
                _ => Ending::Succeeded,
            },
            changed: self.changed,
            effects: effects.collect(),
            projected: mapping(data.get("projected")),
            inclusion,
            ignored: self.ignored,
            excused: self.excused,
            no_log: self.no_log,
            notifications: self.notifications.clone(),
            facts_owner: self.facts_owner.clone(),
            job: self.job.clone(),
            basis: self.basis.clone(),
            is_replayed: true,
            fields,
            ..Run::default()
        }
    }
}

/// The three effects that set variables take them from the result's `ansible_facts`.
fn data_of(run: &Run, facts: Option<Map>) -> Value {
    let effects = run.effects.iter().map(|effect| match effect {
        Effect::GatheredFacts(_) => ("gathered_facts", Map::new()),
        Effect::SetFacts(_) => ("set_facts", Map::new()),
        Effect::IncludeVars(_) => ("include_vars", Map::new()),
        Effect::Stats(_) => ("stats", Map::new()),
        Effect::AddHost { name, groups, vars } => {
            ("add_host", map! { "name" => name, "groups" => groups.clone(), "vars" => vars.clone() })
        }
        Effect::JoinGroup { group, parents } => {
            ("join_group", map! { "group" => group, "parents" => parents.clone() })
        }
    });
    let mut fields = run.fields.clone();
    fields.extend(facts.map(|facts| ("ansible_facts".into(), facts.into())));
    let mut data = map! { "result" => fields, "effects" => effects.collect::<Map>() };
    data.extend((!run.projected.is_empty()).then(|| ("projected".into(), run.projected.clone().into())));
    if let Some(Inclusion { arguments, loop_vars, .. }) = &run.inclusion {
        data.insert("inclusion", map! { "arguments" => arguments.clone(), "loop_vars" => loop_vars.clone() });
    }
    data.into()
}
