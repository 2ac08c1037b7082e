//! The journal's lines. Later releases must read what this one writes: add optional fields, or raise [`VERSION`] and migrate.

use std::sync::Arc;

use serde::{Deserialize, Serialize};
use sha2::{Digest, Sha256};

use super::codec::Encoded;
use super::{StoredList, StoredRun};
use crate::engine::cursor::{Cursor, Section};
use crate::playbook::Task;
use crate::python::json;
use crate::value::Value;

/// Format 1 had no sealed lines, and left secrets out.
pub const VERSION: u32 = 2;

/// A lane is a host's name, or else stands for the tasks that one host runs for a whole batch.
/// A line that has been read back holds a plain [`StoredRun`].
#[derive(Serialize, Deserialize)]
#[serde(rename_all = "snake_case")]
pub enum Line<Run = StoredRun<Encoded>> {
    Header {
        format: u32,
    },
    /// Any other line, encrypted.
    Sealed(String),
    /// A digest of the outline of each play.
    Plays(Vec<String>),
    /// The known secrets that other lines hold, for a resumed run to mask.
    Secrets(Vec<Arc<str>>),
    /// The lane's next task is run by the first of `hosts`, for all of them.
    Shared {
        lane: Arc<str>,
        hosts: Vec<Arc<str>>,
        batch: Membership,
    },
    /// A resumed run has come to the task that began in the line with the number `entry`.
    Recalled {
        lane: Arc<str>,
        task: Mark,
        entry: usize,
        course: Course,
    },
    /// The work of these entries may have been undone.
    Doubted(Vec<usize>),
    /// A loop's items are known.
    Listed {
        lane: Arc<str>,
        task: Mark,
        list: StoredList,
    },
    /// A module is about to run, or with `changing` to pass the gate, for the loop item with this digest.
    Started {
        lane: Arc<str>,
        task: Mark,
        item: String,
        repeatable: bool,
        #[serde(default, skip_serializing_if = "std::ops::Not::not")]
        changing: bool,
    },
    Item {
        lane: Arc<str>,
        task: Mark,
        index: usize,
        item: String,
        run: Run,
    },
    /// For a loop, `run` sums up that many `Item` lines.
    Done {
        lane: Arc<str>,
        task: Mark,
        items: Option<usize>,
        run: Run,
    },
    /// A background job that lived in rplay's own process has ended.
    JobEnded(String),
    /// The lane failed. What it does from here on is clean-up, which a resumed run does again.
    Stopped {
        lane: Arc<str>,
        rewind: Rewind,
    },
    /// The lane's last task failed, and a `rescue` takes over.
    Rescued {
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
#[derive(Clone, Copy, PartialEq, Eq, Serialize, Deserialize)]
#[serde(rename_all = "snake_case")]
pub enum Rewind {
    /// Another host's failure stopped it.
    NextTask,
    LastTask,
    /// The last task, such as a `fail` in a `rescue`, only passes on an earlier failure.
    EarlierFailure,
}

/// What a resumed run does about a task that an earlier one had begun.
#[derive(Clone, Copy, PartialEq, Eq, Serialize, Deserialize)]
#[serde(rename_all = "snake_case")]
pub enum Course {
    /// Takes what had finished, and runs the rest.
    Keep,
    /// Runs it all again, because its work may have been undone.
    Redo,
    /// Runs it all again, because it has changed. If that changes the host, the lane's later work is in doubt.
    Update,
}

/// The batch that a shared lane belongs to.
#[derive(Clone, Serialize, Deserialize)]
pub struct Membership {
    pub play: usize,
    pub hosts: Vec<Arc<str>>,
    pub is_whole_play: bool,
}

/// Identifies a task, whatever is edited around it.
#[derive(Clone, Serialize, Deserialize)]
pub struct Mark {
    pub title: Arc<str>,
    pub digest: Arc<str>,
    pub named: bool,
    /// How many plays had started before this one.
    pub play: usize,
    /// Tells the turns of one task apart, as in a looped include, unless an edit has moved it.
    #[serde(default)]
    pub place: u64,
    /// The blocks around it, outermost first. Their numbers hold only until the run is resumed.
    #[serde(default, skip_serializing_if = "Vec::is_empty")]
    pub blocks: Vec<(u64, Section)>,
}

impl Mark {
    pub fn of(task: &Task, play: usize, cursor: &Cursor) -> Self {
        let title = task.title();
        let content =
            Value::from(vec![Value::from(&title), task.written.clone(), task.inherited.when.clone().into()]);
        let digest = digest(&json::dumps(&content, None, true, false)).into();
        // Forced handlers run in an `always` of their own, but undo nothing.
        let section = |section| if task.inherited.in_handlers { Section::Tasks } else { section };
        let blocks = cursor.blocks().map(|(block, own)| (block, section(own))).collect();
        Self { title: title.into(), digest, named: task.name.is_some(), play, place: cursor.place(), blocks }
    }

    pub fn section_of(&self, block: u64) -> Option<Section> {
        self.blocks.iter().find(|(own, _)| *own == block).map(|(_, section)| *section)
    }
}

pub fn digest(content: &(impl AsRef<[u8]> + ?Sized)) -> String {
    hex::encode(&Sha256::digest(content)[..12])
}
