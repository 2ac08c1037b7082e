//! The one stream of things that happen. Secrets are masked here, before any reporter sees them.

use std::borrow::Cow;
use std::sync::Arc;
use std::sync::atomic::{AtomicBool, Ordering};

use super::Stats;
use crate::error::{Error, Position};
use crate::modules::{Diff, Part};
use crate::secrets::Masker;
use crate::secrets::masker;
use crate::value::{Map, Value};
use crate::warnings::take_warnings;

pub enum Event {
    PlayStarted {
        name: String,
        number: usize,
        total: usize,
    },
    NoHostsMatched,
    NoHostsLeft,
    TaskStarted(TaskInfo),
    Finished(Box<Report>),
    Retrying {
        task: TaskInfo,
        host: String,
        retries_left: u64,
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
    Recap(Stats),
}

#[derive(Clone)]
pub struct TaskInfo {
    pub title: String,
    pub is_handler: bool,
    /// False under the free strategy, where hosts start the task one by one.
    pub in_step: bool,
    pub hosts: usize,
    pub position: Position,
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
    pub fields: Map,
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
    is_silent: Arc<AtomicBool>,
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
        Self { reporter: Arc::new(reporter), masks, is_silent: Arc::default() }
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
        if self.masks {
            Mask(masker()).event(&mut event);
        }
        (self.reporter)(&event);
    }
}

struct Mask<'a>(&'a Masker);

impl Mask<'_> {
    fn event(&self, event: &mut Event) {
        match event {
            Event::PlayStarted { name: text, .. }
            | Event::Output { line: text, .. }
            | Event::Progress { message: text, .. } => self.text(text),
            Event::TaskStarted(task) | Event::Retrying { task, .. } => self.text(&mut task.title),
            Event::Included { task, what, item, .. } => {
                self.text(&mut task.title);
                self.text(what);
                item.iter_mut().for_each(|item| self.value(item));
            }
            Event::Finished(report) => self.report(report),
            Event::Warning(diagnostic) | Event::Fatal(diagnostic) => self.diagnostic(diagnostic),
            Event::Notice(_) | Event::NoHostsMatched | Event::NoHostsLeft | Event::Recap(_) => {}
        }
    }

    fn report(&self, report: &mut Report) {
        self.text(&mut report.task.title);
        report.delegate.iter_mut().for_each(|delegate| self.text(delegate));
        report.item.iter_mut().for_each(|item| self.value(item));
        // The fields' names are the module's own.
        let masked: Vec<_> = report
            .fields
            .iter()
            .filter_map(|(name, value)| Some((name.clone(), self.masked(value)?)))
            .collect();
        report.fields.extend(masked);
        for diff in &mut report.diffs {
            match diff {
                Diff::Prepared(text) => self.text(text),
                Diff::Change { before_header, before, after_header, after } => {
                    [before_header, after_header].into_iter().for_each(|header| self.text(header));
                    [before, after].into_iter().for_each(|side| self.value(side));
                }
            }
        }
        report.parts.iter_mut().for_each(|part| self.text(&mut part.text));
        report.error.iter_mut().for_each(|error| self.diagnostic(error));
    }

    fn diagnostic(&self, diagnostic: &mut Diagnostic) {
        let mut texts = vec![&mut diagnostic.message];
        texts.extend(&mut diagnostic.hint);
        texts.extend(diagnostic.excerpt.as_mut().and_then(|excerpt| excerpt.line.as_mut()));
        for (text, excerpt) in &mut diagnostic.notes {
            texts.push(text);
            texts.extend(excerpt.as_mut().and_then(|excerpt| excerpt.line.as_mut()));
        }
        texts.into_iter().for_each(|text| self.text(text));
    }

    fn text(&self, text: &mut String) {
        if let Cow::Owned(masked) = self.0.mask(text) {
            *text = masked;
        }
    }

    fn value(&self, value: &mut Value) {
        if let Some(masked) = self.masked(value) {
            *value = masked;
        }
    }

    /// `None` when there is nothing to hide, which spares copying a large result.
    fn masked(&self, value: &Value) -> Option<Value> {
        let changed = |text: &str| match self.0.mask(text) {
            Cow::Owned(masked) => Some(masked.into()),
            Cow::Borrowed(_) => None,
        };
        match value {
            Value::Str(text) => changed(text),
            Value::Int(number) => changed(&number.to_string()),
            Value::Map(map) => self.masked_map(map).map(Value::from),
            Value::List(items)
                if let Some(pieces) = items.iter().map(Value::as_str).collect::<Option<Vec<_>>>() =>
            {
                Some(self.0.mask_pieces(&pieces)?.iter().map(AsRef::<str>::as_ref).collect())
            }
            Value::List(items) => {
                let masked: Vec<_> = items.iter().map(|item| self.masked(item)).collect();
                masked
                    .iter()
                    .any(Option::is_some)
                    .then(|| masked.into_iter().zip(items.iter()).map(or_original).collect())
            }
            _ => None,
        }
    }

    fn masked_map(&self, map: &Map) -> Option<Map> {
        let masked: Vec<_> = map.iter().map(|(key, value)| (self.masked(key), self.masked(value))).collect();
        masked.iter().any(|(key, value)| key.is_some() || value.is_some()).then(|| {
            let entries = masked.into_iter().zip(map);
            entries
                .map(|((key, value), original)| {
                    (or_original((key, original.0)), or_original((value, original.1)))
                })
                .collect()
        })
    }
}

fn or_original((masked, original): (Option<Value>, &Value)) -> Value {
    masked.unwrap_or_else(|| original.clone())
}
