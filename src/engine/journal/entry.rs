//! What the journal knows of one task in one lane, over all attempts at it.

use std::collections::{BTreeMap, HashSet};
use std::sync::Arc;

use super::{Course, Mark, StoredList, StoredRun};

/// Where items are kept that have no place in the loop's present list.
const UNPLACED: usize = usize::MAX / 2;

#[derive(Clone)]
pub struct Entry {
    /// The number of the line in which it began.
    pub id: usize,
    pub task: Mark,
    /// The host that ran it, if that was for a whole batch.
    pub actor: Option<Arc<str>>,
    /// The hosts for which it was run, in that case.
    pub sharers: Arc<[Arc<str>]>,
    pub list: Option<StoredList>,
    /// A loop's items by their places, each with its digest.
    pub items: BTreeMap<usize, (String, StoredRun)>,
    pub is_loop: bool,
    /// The result, or a loop's summary. There is none if the task has yet to finish.
    pub run: Option<StoredRun>,
    /// The digests of the items that may have made a change which no result tells of.
    pub changed: HashSet<String>,
    /// Whether it has passed the gate.
    pub is_touched: bool,
    /// Whether its work may have been undone since.
    pub is_in_doubt: bool,
    /// Whether its host was out of reach, and so had no part in any clean-up.
    pub is_lost: bool,
    /// Whether it left a background job running, which ended with rplay.
    pub has_lost_job: bool,
    /// Whether it lies before the stop, where no task may be edited.
    pub is_settled: bool,
    /// Whether it also ran before the stop, so that nothing it read may change.
    pub is_final: bool,
    /// Whether another host stopped in the same task.
    pub stopped_another: bool,
    pub is_format_1: bool,
    /// The digest of an item that is not safe to repeat, and has no result.
    pub(super) in_flight: Option<String>,
    /// Whether the run went on from its failure, to a `rescue` or a stop.
    pub(super) is_dealt_with: bool,
    /// Whether its failure only passes on an earlier one.
    pub(super) passes_on: bool,
    pub(super) course: Course,
    /// The number of the line in which the latest run came to it.
    pub(super) order: usize,
}

impl Entry {
    pub(super) fn new(id: usize, task: Mark, is_format_1: bool) -> Self {
        Self {
            id,
            task,
            actor: None,
            sharers: Arc::default(),
            list: None,
            items: BTreeMap::new(),
            is_loop: false,
            run: None,
            changed: HashSet::new(),
            is_touched: false,
            is_in_doubt: false,
            is_lost: false,
            has_lost_job: false,
            is_settled: false,
            is_final: false,
            stopped_another: false,
            is_format_1,
            in_flight: None,
            is_dealt_with: false,
            passes_on: false,
            course: Course::Keep,
            order: id,
        }
    }

    /// The runs of its items, or else its one run.
    pub fn runs(&self) -> impl Iterator<Item = &StoredRun> {
        self.items.values().map(|(_, run)| run).chain(self.run.iter().filter(|_| !self.is_loop))
    }

    pub fn has_failed(&self) -> bool {
        self.run.as_ref().is_some_and(StoredRun::is_failure)
    }

    /// Forgets the results, but not that they were changes: the next attempt may find nothing left to do.
    pub fn forget_results(&mut self) {
        let whole = self.run.take().filter(|_| !self.is_loop).map(|run| (String::new(), run));
        let runs = std::mem::take(&mut self.items).into_values().chain(whole);
        self.changed.extend(runs.filter(|(_, run)| run.changed).map(|(item, _)| item));
    }

    pub fn doubt(&mut self) {
        (self.is_in_doubt, self.is_settled, self.is_final) = (true, false, false);
    }

    /// Keeps only the items that succeeded.
    pub(super) fn reopen(&mut self) {
        self.run = None;
        self.items.retain(|_, (_, run)| !run.failed || run.ignored);
    }

    pub(super) fn add_unplaced(&mut self, item: (String, StoredRun)) {
        let last = self.items.keys().next_back().copied().unwrap_or_default();
        self.items.insert(last.max(UNPLACED) + 1, item);
    }

    pub(super) fn set_list(&mut self, list: StoredList) {
        if self.list.as_ref().is_none_or(|old| !old.has_items_of(&list)) {
            std::mem::take(&mut self.items).into_values().for_each(|item| self.add_unplaced(item));
        }
        self.list = Some(list);
    }

    pub(super) fn add_item(&mut self, index: usize, item: String, run: StoredRun) {
        self.note_result(&item, &run);
        let twin =
            self.items.range(UNPLACED..).find(|(_, (digest, _))| *digest == item).map(|(place, _)| *place);
        twin.map(|place| self.items.remove(&place));
        self.items.insert(index, (item, run));
    }

    pub(super) fn finish(&mut self, items: Option<usize>, run: StoredRun) {
        self.note_result("", &run);
        self.items.split_off(&items.unwrap_or(0));
        (self.is_lost, self.is_dealt_with) = (run.unreachable, false);
        (self.is_loop, self.run) = (items.is_some(), Some(run));
    }

    /// A lost connection does not say whether the change was made, and a failure may come after it.
    fn note_result(&mut self, item: &str, run: &StoredRun) {
        self.in_flight.take_if(|_| !run.unreachable || run.ignored);
        self.is_touched |= self.is_format_1 && run.changed;
        if !run.failed {
            self.changed.remove(item);
        }
    }
}
