//! A task's side of the journal: writing its results down, and taking them back in a resumed run.

use std::sync::{Arc, Mutex};

use super::{Assignment, Run, TaskResult};
use crate::engine::journal::{Entry, Line, Mark, StoredRun, digest};
use crate::modules::{Effect, registry};
use crate::sync::lock;
use crate::target::Target;
use crate::value::{Map, Value};

pub struct Memory {
    pub lane: Arc<str>,
    pub task: Mark,
    /// The items that an earlier run had finished, by digest.
    pub finished_items: Mutex<Vec<(String, StoredRun)>>,
    /// The items that an earlier run had begun to change, without learning the outcome.
    pub cut_off_items: Vec<String>,
}

/// Tells a loop's items apart. Without a loop, there are no variables.
fn item_digest(loop_vars: &Map) -> String {
    let item = loop_vars.get("ansible_loop_var").and_then(|name| loop_vars.entries().get(name));
    item.map(|item| digest(&item.repr())).unwrap_or_default()
}

impl Assignment {
    /// The result that an earlier run got. If the journal withheld part of it, a task that only reads does so again.
    pub async fn replay(mut self, entry: Entry) -> TaskResult {
        let module = registry::find(self.task.native_name());
        let loads_variables = module.is_some_and(|module| module.short_name() == "include_vars");
        let is_needed = self.task.control.register.is_some()
            || module.is_none_or(|module| !["debug", "assert", "fail"].contains(&module.short_name()));
        let only_reads = module.map_or(self.task.is_include(), |module| module.only_reads());
        let mut fresh = Vec::new();
        if loads_variables || (only_reads && is_needed && entry.runs().any(StoredRun::withholds)) {
            (self.memory, self.is_quiet) = (None, true);
            fresh = self.execute().await.1;
        }
        let mut fresh = fresh.into_iter();
        let restore = |stored: &StoredRun| match fresh.next().filter(|run| run.ignoring_keyword().is_none()) {
            // The user may have mended a variable in the file.
            Some(run) if !stored.failed && matches!(run.effects.first(), Some(Effect::IncludeVars(_))) => run,
            run => stored.restore(&entry.task.title, run.as_ref()),
        };
        let runs = entry.runs().map(restore).collect();
        TaskResult::new(entry.items.is_some().then(|| entry.run.restore(&entry.task.title, None)), runs)
    }

    pub(super) fn has_finished_items(&self) -> bool {
        self.memory.as_ref().is_some_and(|memory| !lock(&memory.finished_items).is_empty())
    }

    pub(super) fn finished_earlier(&self, loop_vars: &Map) -> Option<Run> {
        let memory = self.memory.as_ref()?;
        let mut items = lock(&memory.finished_items);
        let wanted = (!items.is_empty()).then(|| item_digest(loop_vars))?;
        let index = items.iter().position(|(item, _)| *item == wanted)?;
        Some(Run { is_replayed: true, ..items.remove(index).1.restore(&memory.task.title, None) })
    }

    pub(super) fn note_start(&self, loop_vars: &Map, repeatable: bool) {
        self.note(|lane, task| Line::Started {
            lane,
            task,
            item: item_digest(loop_vars),
            repeatable,
            changing: false,
        });
    }

    /// Without this note, a resumed run could find a change already made, and so never notify its handlers.
    pub(super) fn note_first_change(&self, target: &Target, loop_vars: &Map) {
        let Some(Memory { lane, task, .. }) = self.memory.as_ref() else { return };
        let (lane, task, item) = (lane.clone(), task.clone(), item_digest(loop_vars));
        let (shared, line) =
            (self.shared.clone(), Line::Started { lane, task, item, repeatable: true, changing: true });
        target.before_first_change(move || shared.journal.iter().for_each(|journal| journal.append(&line)));
    }

    pub(super) fn was_cut_off_while_changing(&self, loop_vars: &Map) -> bool {
        let items = self.memory.as_ref().map_or(&[][..], |memory| &memory.cut_off_items);
        !items.is_empty() && items.contains(&item_digest(loop_vars))
    }

    pub(super) fn note_item(&self, index: usize, loop_vars: &Map, run: &Run) {
        self.note(|lane, task| Line::Item {
            lane,
            task,
            index,
            item: item_digest(loop_vars),
            run: StoredRun::of(run),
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
    /// From a loop's `summary` and its items' `runs`, or from no summary and one run.
    pub fn new(summary: Option<Run>, mut runs: Vec<Run>) -> Self {
        let Some(mut summary) = summary else { return runs.pop().unwrap_or_default().into() };
        summary
            .fields
            .insert("results", runs.iter_mut().map(|run| std::mem::take(&mut run.fields)).collect::<Value>());
        Self { runs, ..summary.into() }
    }
}
