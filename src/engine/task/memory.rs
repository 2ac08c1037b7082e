//! A task's side of the journal: writing its results down, and taking them back in a resumed run.

use std::collections::HashSet;
use std::sync::{Arc, Mutex};

use super::{Assignment, Run, TaskResult};
use crate::engine::journal::{Entry, Line, Mark, Printer, Prints, StoredList, StoredRun, digest};
use crate::inputs::Input;
use crate::sync::lock;
use crate::value::{Map, Value};

pub struct Memory {
    lane: Arc<str>,
    task: Mark,
    pub(super) printer: Arc<Printer>,
    /// The items that an earlier run had finished, by digest.
    finished_items: Mutex<Vec<(String, StoredRun)>>,
    /// The items that an earlier run may have changed something for.
    pub changed_items: HashSet<String>,
    /// The loop's items, as an earlier run had them.
    list: Option<StoredList>,
}

impl Memory {
    pub fn new(lane: Arc<str>, task: Mark, printer: Arc<Printer>) -> Self {
        Self {
            lane,
            task,
            printer,
            finished_items: Mutex::default(),
            changed_items: HashSet::new(),
            list: None,
        }
    }

    /// Goes on from an entry that has yet to finish.
    pub fn take_over(&mut self, entry: Entry) {
        self.list = entry.list.filter(|_| entry.task.digest == self.task.digest);
        (self.finished_items, self.changed_items) =
            (Mutex::new(entry.items.into_values().collect()), entry.changed);
    }
}

/// Tells a loop's items apart. Without a loop, there are no variables.
fn item_digest(loop_vars: &Map) -> String {
    let item = loop_vars.get("ansible_loop_var").and_then(|name| loop_vars.entries().get(name));
    item.map(|item| digest(&item.repr())).unwrap_or_default()
}

impl Assignment {
    pub(super) fn has_finished_items(&self) -> bool {
        self.memory.as_ref().is_some_and(|memory| !lock(&memory.finished_items).is_empty())
    }

    pub(super) fn finished_earlier(&self, loop_vars: &Map) -> Option<Run> {
        let memory = self.memory.as_ref()?;
        let mut items = lock(&memory.finished_items);
        let wanted = (!items.is_empty()).then(|| item_digest(loop_vars))?;
        let index = items.iter().position(|(item, _)| *item == wanted)?;
        Some(items.remove(index).1.restore(&memory.task.title))
    }

    pub(super) fn has_changed_earlier(&self, loop_vars: &Map) -> bool {
        let items = self.memory.as_ref().map(|memory| &memory.changed_items);
        items.is_some_and(|items| !items.is_empty() && items.contains(&item_digest(loop_vars)))
    }

    /// Working the list out again could give other items, now that some have run.
    pub(super) fn listed_earlier(&self) -> Option<Arc<Vec<Value>>> {
        let list = self.memory.as_ref()?.list.as_ref()?;
        self.first_change(&list.inputs).is_none().then(|| list.items())
    }

    pub(super) fn prints(&self, read: Vec<Input>) -> Prints {
        let (Some(memory), Ok(scope)) = (&self.memory, self.own_scope()) else { return Vec::new() };
        memory.printer.prints(read, &*scope, &self.task.inherited)
    }

    pub(super) fn note_list(&self, items: &Arc<Vec<Value>>, read: Vec<Input>) {
        self.note(|lane, task| Line::Listed { lane, task, list: StoredList::of(items, self.prints(read)) });
    }

    pub(super) fn note_start(&self, loop_vars: &Map) {
        let item = || item_digest(loop_vars);
        self.note(|lane, task| Line::Started { lane, task, item: item(), repeatable: true, changing: false });
    }

    /// What the gate calls. Without this note, a resumed run could find a change already made, and so notify no handler.
    pub(super) fn change_notice(&self, loop_vars: &Map, repeatable: bool) -> impl Fn() + Send + Sync + use<> {
        let line = self.memory.as_ref().map(|Memory { lane, task, .. }| {
            let (lane, task, item) = (lane.clone(), task.clone(), item_digest(loop_vars));
            Line::Started { lane, task, item, repeatable, changing: true }
        });
        let shared = self.shared.clone();
        move || shared.journal.iter().zip(&line).for_each(|(journal, line)| journal.append(line))
    }

    pub(super) fn note_item(&self, index: usize, loop_vars: &Map, run: &Run) {
        self.note(|lane, task| Line::Item {
            lane,
            task,
            index,
            item: item_digest(loop_vars),
            run: StoredRun::abridged(run, run.facts().map(|facts| lock(&self.growth).abridge(facts))),
        });
    }

    pub(super) fn note_end(&self, summary: Option<&Run>, runs: &[Run]) {
        if let Some(run) = summary.or(runs.first()) {
            self.note(|lane, task| Line::Done {
                lane,
                task,
                items: summary.map(|_| runs.len()),
                run: StoredRun::of(run),
            });
        }
    }

    fn note(&self, line: impl FnOnce(Arc<str>, Mark) -> Line) {
        if let (Some(journal), Some(memory)) = (&self.shared.journal, &self.memory) {
            journal.append(&line(memory.lane.clone(), memory.task.clone()));
        }
    }
}

impl TaskResult {
    /// The result that an earlier run got.
    pub fn replayed(entry: &Entry) -> Self {
        let restore = |stored: &StoredRun| stored.restore(&entry.task.title);
        Self::new(
            entry.run.as_ref().filter(|_| entry.is_loop).map(restore),
            entry.runs().map(restore).collect(),
        )
    }

    /// From a loop's `summary` and its items' `runs`, or from no summary and one run.
    pub fn new(summary: Option<Run>, mut runs: Vec<Run>) -> Self {
        let Some(mut summary) = summary else { return runs.pop().unwrap_or_default().into() };
        summary
            .fields
            .insert("results", runs.iter_mut().map(|run| std::mem::take(&mut run.fields)).collect::<Value>());
        Self { runs, ..summary.into() }
    }
}
