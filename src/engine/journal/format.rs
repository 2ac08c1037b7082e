//! The journal's lines. Later releases must read what this one writes: add optional fields, or raise [`VERSION`] and migrate.

use std::path::{Path, PathBuf};
use std::sync::Arc;

use serde::{Deserialize, Serialize};
use serde_json::Value as Json;
use sha2::{Digest, Sha256};

use super::codec;
use crate::engine::task::{Inclusion, Run};
use crate::error::{Error, Result};
use crate::modules::Effect;
use crate::playbook::Task;
use crate::template::json;
use crate::value::{Map, Value, map};

pub const VERSION: u32 = 1;
/// A larger source file is recognised by its size and time.
const LARGEST_DIGESTED: u64 = 1 << 20;

/// A lane is a host's name, or `once:` and the name of the first host of a batch.
#[derive(Serialize, Deserialize)]
#[serde(rename_all = "snake_case")]
pub enum Line {
    Header {
        format: u32,
    },
    /// A module is about to run, for the loop item with this digest.
    Started {
        lane: Arc<str>,
        task: Mark,
        item: String,
        repeatable: bool,
        /// A task that notifies handlers writes this line again, with this set, before it changes anything.
        #[serde(default, skip_serializing_if = "std::ops::Not::not")]
        changing: bool,
    },
    Item {
        lane: Arc<str>,
        task: Mark,
        index: usize,
        item: String,
        run: StoredRun,
    },
    /// For a loop, `run` sums up that many `Item` lines.
    Done {
        lane: Arc<str>,
        task: Mark,
        items: Option<usize>,
        run: StoredRun,
    },
    /// The lane failed. What it does from here on is clean-up, which a resumed run does again.
    Stopped {
        lane: Arc<str>,
        rewind: Rewind,
    },
    /// `clear_host_errors` took back the stop.
    Forgiven {
        lane: Arc<str>,
    },
    Resumed,
}

/// Where a stopped lane takes up again.
#[derive(Clone, Copy, Serialize, Deserialize)]
#[serde(rename_all = "snake_case")]
pub enum Rewind {
    /// Another host's failure stopped it.
    NextTask,
    LastTask,
    /// The last task was a `fail` in a `rescue`, which only passes on an earlier failure.
    EarlierFailure,
}

/// Identifies a task, whatever is edited around it.
#[derive(Clone, Serialize, Deserialize)]
pub struct Mark {
    pub title: Arc<str>,
    pub digest: Arc<str>,
    pub named: bool,
    /// How many plays had started before this one.
    pub play: usize,
}

impl Mark {
    pub fn of(task: &Task, play: usize) -> Self {
        let title = task.title();
        let content =
            Value::from(vec![Value::from(&title), task.written.clone(), task.inherited.when.clone().into()]);
        let digest = digest(&json::dumps(&content, None, true, false)).into();
        Self { title: title.into(), digest, named: task.name.is_some(), play }
    }
}

pub fn digest(content: &(impl AsRef<[u8]> + ?Sized)) -> String {
    hex::encode(&Sha256::digest(content)[..12])
}

pub fn parse(content: &[u8]) -> Result<Vec<Line>> {
    let mut lines = Vec::new();
    for (number, text) in (1..).zip(content.split_inclusive(|byte| *byte == b'\n')) {
        match serde_json::from_slice(text) {
            Ok(Line::Header { format }) if format > VERSION => {
                return Err(Error::failed(format!("it has format {format}, from a later rplay"))
                    .with_hint("upgrade rplay"));
            }
            Ok(line) if number > 1 || matches!(line, Line::Header { .. }) => lines.push(line),
            _ => {
                return Err(Error::failed(format!("line {number} is damaged"))
                    .with_hint("run again without --resume"));
            }
        }
    }
    Ok(lines)
}

#[derive(Clone, Default, Serialize, Deserialize)]
#[serde(default)]
pub struct StoredRun {
    /// The result, its effects and its inclusion, as `codec` encodes them.
    data: Json,
    pub failed: bool,
    pub unreachable: bool,
    pub ignored: bool,
    #[serde(skip_serializing_if = "Vec::is_empty")]
    notifications: Vec<String>,
    #[serde(skip_serializing_if = "Option::is_none")]
    facts_owner: Option<Arc<str>>,
    /// The controller's files that the task read, each with a stamp of its content.
    #[serde(skip_serializing_if = "Vec::is_empty")]
    sources: Vec<(PathBuf, String)>,
}

impl StoredRun {
    pub fn of(run: &Run) -> Self {
        let status = run.ignoring_keyword();
        Self {
            data: codec::encode(&data_of(run), run.no_log),
            failed: status.is_some(),
            unreachable: status == Some("ignore_unreachable"),
            ignored: run.ignored,
            notifications: run.notifications.clone(),
            facts_owner: run.facts_owner.clone(),
            sources: run.sources.iter().map(|path| (path.clone(), stamp(path))).collect(),
        }
    }

    /// Stands for a task that the user says has run, though its result was lost.
    pub fn assumed() -> Self {
        let fields = map! { "changed" => true, "failed" => false, "rc" => 0, "stdout" => "?", "stdout_lines" => "?", "stderr" => "?" };
        Self::of(&Run { no_log: true, ..Run::with_fields(fields) })
    }

    pub fn withholds(&self) -> bool {
        codec::withholds(&self.data)
    }

    pub fn edited_source(&self) -> Option<&Path> {
        self.sources.iter().find(|(path, stored)| stamp(path) != *stored).map(|(path, _)| path.as_path())
    }

    /// What the journal withheld is taken from `fresh`, or else fails whatever reads it.
    pub fn restore(&self, title: &str, fresh: Option<&Run>) -> Run {
        let data = codec::decode(&self.data, fresh.map(data_of).as_ref(), title);
        let mapping = |value: Option<&Value>| value.and_then(Value::as_map).cloned().unwrap_or_default();
        let names = |value: Option<&Value>| {
            value.and_then(Value::as_list).unwrap_or_default().iter().map(Value::to_string).collect()
        };
        let fields = mapping(data.get("result"));
        let facts = || mapping(fields.get("ansible_facts"));
        let effects =
            data.get("effects").and_then(Value::as_map).into_iter().flatten().filter_map(|(kind, effect)| {
                Some(match kind.as_str()? {
                    "gathered_facts" => Effect::GatheredFacts(facts()),
                    "set_facts" => Effect::SetFacts(facts()),
                    "include_vars" => Effect::IncludeVars(facts()),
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
            effects: effects.collect(),
            inclusion,
            ignored: self.ignored,
            excused: !self.failed,
            no_log: self.withholds(),
            notifications: self.notifications.clone(),
            facts_owner: self.facts_owner.clone(),
            ..Run::with_fields(fields)
        }
    }
}

/// The three effects that set variables take them from the result's `ansible_facts`.
fn data_of(run: &Run) -> Value {
    let effects = run.effects.iter().map(|effect| match effect {
        Effect::GatheredFacts(_) => ("gathered_facts", Map::new()),
        Effect::SetFacts(_) => ("set_facts", Map::new()),
        Effect::IncludeVars(_) => ("include_vars", Map::new()),
        Effect::AddHost { name, groups, vars } => {
            ("add_host", map! { "name" => name, "groups" => groups.clone(), "vars" => vars.clone() })
        }
        Effect::JoinGroup { group, parents } => {
            ("join_group", map! { "group" => group, "parents" => parents.clone() })
        }
    });
    let mut data = map! { "result" => run.fields.clone(), "effects" => effects.collect::<Map>() };
    if let Some(Inclusion { arguments, loop_vars, .. }) = &run.inclusion {
        data.insert("inclusion", map! { "arguments" => arguments.clone(), "loop_vars" => loop_vars.clone() });
    }
    data.into()
}

fn stamp(path: &Path) -> String {
    match path.metadata() {
        Ok(metadata) if metadata.is_dir() => "folder".to_owned(),
        Ok(metadata) if metadata.len() <= LARGEST_DIGESTED => {
            digest(&std::fs::read(path).unwrap_or_default())
        }
        Ok(metadata) => format!("{}@{}", metadata.len(), std::os::unix::fs::MetadataExt::mtime(&metadata)),
        Err(_) => "missing".to_owned(),
    }
}
