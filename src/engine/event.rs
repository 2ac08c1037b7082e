//! The one stream of things that happen. Secrets are masked here, before any reporter sees them.

use std::path::PathBuf;
use std::sync::Arc;
use std::sync::atomic::{AtomicBool, AtomicUsize, Ordering};

use super::Stats;
use super::masking::Mask;
use crate::bridge::Route;
use crate::error::{Error, Position};
use crate::modules::{Diff, Part};
use crate::playbook::Task;
use crate::secrets::masker;
use crate::value::{Map, Value};
use crate::warnings::take_warnings;

pub enum Event {
    PlaybookStarted(PathBuf),
    PlayStarted {
        name: String,
        number: usize,
        total: usize,
        /// Its `hosts`, joined with commas.
        pattern: String,
        position: Position,
    },
    NoHostsMatched,
    NoHostsLeft,
    TaskStarted(TaskInfo),
    /// Only in a detailed run.
    HostStarted {
        task: TaskInfo,
        host: Arc<str>,
    },
    /// A handler has become due. Only in a detailed run.
    Notified {
        handler: TaskInfo,
        host: Arc<str>,
    },
    Finished(Box<Report>),
    Retrying {
        task: TaskInfo,
        host: Arc<str>,
        delegate: Option<String>,
        retries_left: u64,
        /// The result as Ansible gives it to a callback.
        whole: Map,
    },
    Included {
        task: TaskInfo,
        what: String,
        hosts: Vec<Arc<str>>,
        item: Option<Value>,
    },
    /// What a long task is doing or waiting for, with a line for each thing that it does at once.
    Progress {
        host: Arc<str>,
        message: String,
    },
    /// A line that a running command has printed.
    Output {
        host: Arc<str>,
        line: String,
    },
    /// Advice about the run itself, such as how to resume it. Its words are rplay's own, so its sender masks the rest.
    Notice(String),
    Warning(Diagnostic),
    /// An error that ends the run.
    Fatal(Diagnostic),
    /// What `set_stats` has recorded, by host or under `_run`. It comes just before the recap.
    CustomStats(Map),
    Recap(Stats),
}

impl Event {
    /// Whether it belongs on standard error, beside whatever shows the results.
    pub fn is_aside(&self) -> bool {
        matches!(self, Self::Progress { .. } | Self::Notice(_) | Self::Warning(_) | Self::Fatal(_))
    }
}

#[derive(Clone)]
pub struct TaskInfo {
    pub title: String,
    pub is_handler: bool,
    /// False under the free strategy, where hosts start the task one by one.
    pub in_step: bool,
    pub hosts: usize,
    pub position: Position,
    pub about: Arc<About>,
}

/// What callbacks are told of a task. It is empty unless the run is detailed.
#[derive(Clone, Default)]
pub struct About {
    /// Tells this start of the task from all others.
    pub id: usize,
    /// The same for each start of one task of a playbook, as in its batches.
    pub origin: Option<usize>,
    pub action: String,
    pub resolved_action: String,
    /// Its full name and its short one.
    pub role: Option<(String, String)>,
    pub tags: Vec<String>,
    /// As they are written. Empty under `no_log`.
    pub arguments: Map,
    /// The `NAME` of `with_NAME`.
    pub lookup: Option<String>,
}

impl TaskInfo {
    pub(super) fn new(task: &Task, title: String, is_detailed: bool) -> Self {
        let (is_handler, position) = (task.inherited.in_handlers, task.position.clone());
        let about = Arc::new(if is_detailed { About::of(task) } else { About::default() });
        Self { title, is_handler, in_step: true, hosts: 1, position, about }
    }

    /// The title without its role.
    pub fn name(&self) -> &str {
        let bare = |(role, _): &(String, _)| self.title.strip_prefix(role.as_str())?.strip_prefix(" : ");
        self.about.role.as_ref().and_then(bare).unwrap_or(&self.title)
    }

    pub fn path(&self) -> String {
        format!("{}:{}", self.position.path().display(), self.position.line)
    }
}

impl About {
    fn of(task: &Task) -> Self {
        static STARTED: AtomicUsize = AtomicUsize::new(0);
        let may_hide = task.inherited.setting("no_log").any(|flag| flag.to_flag() != Some(false));
        let resolved = task.route.as_ref().and_then(Route::full_name).map(str::to_owned);
        let short = || task.action_name.rsplit('.').next().unwrap_or_default();
        Self {
            id: STARTED.fetch_add(1, Ordering::Relaxed),
            origin: (!task.implicit).then(|| std::ptr::from_ref(task).addr()),
            action: if task.implicit { short() } else { &task.action_name }.to_string(),
            resolved_action: resolved.unwrap_or_else(|| format!("ansible.builtin.{}", short())),
            role: task.inherited.role.as_ref().map(|role| (role.name.clone(), role.short_name.clone())),
            tags: task.inherited.tags.clone(),
            arguments: if may_hide { Map::new() } else { task.arguments.of_statement("_raw_params") },
            lookup: task.control.looping.as_ref().and_then(|looping| looping.lookup.clone()),
        }
    }
}

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Status {
    Ok,
    Changed,
    Skipped,
    Failed,
    Unreachable,
}

/// How a task, or one item of its loop, went on one host.
pub struct Report {
    pub task: TaskInfo,
    pub host: Arc<str>,
    pub delegate: Option<String>,
    pub status: Status,
    /// The label, if this is about one item.
    pub item: Option<Value>,
    /// Whether this sums up items that were reported one by one.
    pub ends_loop: bool,
    /// An include that succeeds is reported by what it brings in.
    pub is_include: bool,
    pub ignored: bool,
    /// Whether this is what `debug` prints.
    pub is_message: bool,
    /// A dry run skipped it, but a real one would not.
    pub would_run: bool,
    /// A dry run cannot tell what it would do.
    pub is_unknown: bool,
    /// Only its `msg`, unless it failed, is always shown, or the run is verbose.
    pub fields: Map,
    /// The result as Ansible gives it to a callback. Empty unless the run is detailed.
    pub whole: Map,
    pub always_shown: bool,
    pub diffs: Vec<Diff>,
    pub parts: Vec<Part>,
    pub error: Option<Diagnostic>,
}

/// An error with the lines of source that it points to.
pub struct Diagnostic {
    pub message: String,
    pub excerpt: Option<Excerpt>,
    pub notes: Vec<(String, Option<Excerpt>)>,
    pub hint: Option<String>,
}

pub struct Excerpt {
    pub position: Position,
    pub line: Option<String>,
}

impl From<Error> for Diagnostic {
    fn from(error: Error) -> Self {
        let excerpt = |position: &Position| Excerpt {
            position: position.clone(),
            line: position.source_line().map(str::to_owned),
        };
        Self {
            message: error.message().to_owned(),
            excerpt: error.position().map(excerpt),
            notes: error
                .notes()
                .iter()
                .map(|note| (note.text.clone(), note.position.as_ref().map(excerpt)))
                .collect(),
            hint: error.hint().map(str::to_owned),
        }
    }
}

#[derive(Clone)]
pub struct Events {
    reporter: Arc<dyn Fn(&Event) + Send + Sync>,
    masks: bool,
    /// Whether a reporter shows every result, as under `-v`.
    pub is_verbose: bool,
    is_silent: Arc<AtomicBool>,
    is_detailed: Arc<AtomicBool>,
}

/// No event is reported until this is dropped.
pub struct Silence(Arc<AtomicBool>);

impl Drop for Silence {
    fn drop(&mut self) {
        self.0.store(false, Ordering::Relaxed);
    }
}

impl Events {
    pub fn new(reporter: impl Fn(&Event) + Send + Sync + 'static, masks: bool) -> Self {
        Self {
            reporter: Arc::new(reporter),
            masks,
            is_verbose: true,
            is_silent: Arc::default(),
            is_detailed: Arc::default(),
        }
    }

    /// From now on, events have each task's particulars and whole results, which callbacks need.
    pub fn give_details(&self) {
        self.is_detailed.store(true, Ordering::Relaxed);
    }

    pub(super) fn is_detailed(&self) -> bool {
        self.is_detailed.load(Ordering::Relaxed)
    }

    pub fn emit(&self, event: Event) {
        if !self.is_silent.load(Ordering::Relaxed) {
            self.flush_warnings();
            self.send(event);
        }
    }

    pub fn silence(&self) -> Silence {
        self.is_silent.store(true, Ordering::Relaxed);
        Silence(self.is_silent.clone())
    }

    /// Reports what the lower layers, which cannot print, have warned of.
    pub fn flush_warnings(&self) {
        for warning in take_warnings() {
            self.send(Event::Warning(warning.into()));
        }
    }

    fn send(&self, mut event: Event) {
        if self.masks && !masker().is_empty() {
            Mask(masker()).event(&mut event);
        }
        (self.reporter)(&event);
    }
}
