//! What an earlier run finished, and whether the playbook still begins with it.

use std::collections::{BTreeMap, HashMap, HashSet, VecDeque};
use std::sync::Arc;

use indexmap::IndexMap;

use super::{Line, Mark, Rewind, StoredRun};
use crate::error::{Error, Result};
use crate::secrets::Loader;

/// A finished task.
#[derive(Clone)]
pub struct Entry {
    pub task: Mark,
    /// For a loop: each item's digest and run.
    pub items: Option<Vec<(String, StoredRun)>>,
    pub run: StoredRun,
}

pub enum Recall {
    Finished(Entry),
    /// The items of the task that had succeeded when it stopped, by digest, and those that were cut
    /// off in the middle of a change.
    Begun(Vec<(String, StoredRun)>, Vec<String>),
}

type Items = BTreeMap<usize, (String, StoredRun)>;

#[derive(Default)]
struct Lane {
    entries: VecDeque<Entry>,
    /// The task that was under way or had failed, and its items by position.
    begun: Option<(Mark, Items)>,
    /// A run that is not safe to repeat, with no result yet: its task and its item's digest.
    in_flight: Option<(Mark, String)>,
    /// The runs that had begun a change and have no result: each one's task title and item digest.
    changing: HashSet<(Arc<str>, String)>,
    /// How many entries count, and the state at that moment, once the lane has stopped.
    stop: Option<(usize, Option<(Mark, String)>)>,
}

#[derive(Default)]
pub struct History {
    lanes: IndexMap<Arc<str>, Lane>,
    /// The lanes that stopped or were cut off, earliest first.
    halted: Vec<Arc<str>>,
    /// Where the run first stopped: its play, and the digests of the tasks before it. These may not change.
    settled: Option<(usize, HashSet<Arc<str>>)>,
}

impl History {
    pub(super) fn of(lines: Vec<Line>) -> Self {
        let mut history = Self::default();
        for line in lines {
            history.read(line);
        }
        history.rewind();
        history
    }

    fn read(&mut self, line: Line) {
        match line {
            Line::Header { .. } => {}
            Line::Resumed => self.rewind(),
            Line::Started { lane, task, item, changing: true, .. } => {
                self.lanes.entry(lane).or_default().changing.insert((task.title, item));
            }
            Line::Started { lane, task, item, repeatable, .. } => {
                let lane = self.lanes.entry(lane).or_default();
                lane.items_of(&task);
                lane.in_flight = (!repeatable).then_some((task, item));
            }
            Line::Item { lane, task, index, item, run } => {
                let lane = self.lanes.entry(lane).or_default();
                lane.in_flight.take_if(|_| !run.unreachable);
                lane.note_result(&task, &item, &run);
                lane.items_of(&task).insert(index, (item, run));
            }
            Line::Done { lane, task, items, run } => {
                let lane = self.lanes.entry(lane).or_default();
                lane.in_flight.take_if(|_| !run.unreachable || run.ignored);
                lane.note_result(&task, "", &run);
                let items = items
                    .map(|count| std::mem::take(lane.items_of(&task)).into_values().take(count).collect());
                lane.begun = None;
                lane.entries.push_back(Entry { task, items, run });
            }
            Line::Stopped { lane: name, rewind } => {
                let lane = self.lanes.entry(name.clone()).or_default();
                let last = lane.entries.len().saturating_sub(1);
                let kept = match rewind {
                    Rewind::NextTask => lane.entries.len(),
                    Rewind::LastTask => last,
                    Rewind::EarlierFailure => lane
                        .entries
                        .range(..last)
                        .rposition(|entry| entry.run.failed && !entry.run.ignored)
                        .unwrap_or(last),
                };
                lane.stop.get_or_insert((kept, lane.in_flight.clone()));
                self.halted.push(name);
            }
            Line::Forgiven { lane } => {
                self.halted.retain(|halted| *halted != lane);
                self.lanes.entry(lane).or_default().stop = None;
            }
        }
    }

    /// Takes each stopped lane back to where it goes on, and works out what the user may have edited.
    fn rewind(&mut self) {
        for lane in self.lanes.values_mut() {
            // A run that is killed in the task that failed has no time to note the stop.
            let has_just_failed = lane.begun.is_none()
                && lane.entries.back().is_some_and(|entry| entry.run.failed && !entry.run.ignored);
            let unnoted = has_just_failed.then(|| (lane.entries.len() - 1, lane.in_flight.clone()));
            let Some((kept, in_flight)) = lane.stop.take().or(unnoted) else { continue };
            let failed = lane.entries.split_off(kept).pop_front();
            lane.in_flight = in_flight;
            lane.begun = failed
                .map(|entry| (entry.task, entry.items.unwrap_or_default().into_iter().enumerate().collect()));
        }
        let cut_off =
            self.lanes.iter().filter(|(_, lane)| lane.begun.is_some()).map(|(name, _)| name.clone());
        let halted: Vec<_> = self.halted.drain(..).chain(cut_off).collect();
        let unfinished: Vec<_> =
            halted.iter().filter_map(|name| Some(&self.lanes.get(name)?.begun.as_ref()?.0)).collect();
        self.settled = unfinished.iter().map(|task| task.play).min().map(|play| {
            let host = halted.iter().find(|name| !name.starts_with("once:"));
            let lanes =
                self.lanes.iter().filter(|(name, _)| name.starts_with("once:") || Some(*name) == host);
            let digests = lanes.flat_map(|(_, lane)| &lane.entries).map(|entry| entry.task.digest.clone());
            (play, digests.filter(|digest| unfinished.iter().all(|task| task.digest != *digest)).collect())
        });
    }

    /// Each task that was cut off with its outcome unknown, and is not safe to repeat: its host and title.
    pub fn in_flight(&self) -> Vec<(Arc<str>, Arc<str>)> {
        self.lanes
            .iter()
            .filter_map(|(name, lane)| Some((name.clone(), lane.in_flight.as_ref()?.0.title.clone())))
            .collect()
    }

    /// Each task that a lane takes up again: its host and title.
    pub fn unfinished(&self) -> HashMap<Arc<str>, Vec<&str>> {
        let mut hosts: HashMap<_, Vec<_>> = HashMap::new();
        for (name, (task, _)) in
            self.lanes.iter().filter_map(|(name, lane)| Some((name, lane.begun.as_ref()?)))
        {
            hosts.entry(task.title.clone()).or_default().push(name.trim_start_matches("once:"));
        }
        hosts
    }

    /// Counts the lane's task in flight as done.
    pub fn assume_done(&mut self, lane: &str) {
        if let Some(lane) = self.lanes.get_mut(lane)
            && let Some((task, item)) = lane.in_flight.take()
        {
            lane.items_of(&task).insert(usize::MAX, (item, StoredRun::assumed()));
        }
    }

    /// What the lane has done of `task`. Fails if work from before the stop has been edited.
    pub fn recall(&mut self, name: &str, task: &Mark, loader: &Loader) -> Result<Option<Recall>> {
        let Some(lane) = self.lanes.get_mut(name) else { return Ok(None) };
        let is_settled = |entry: &Entry| {
            self.settled
                .as_ref()
                .is_none_or(|(play, digests)| entry.task.play < *play || digests.contains(&entry.task.digest))
        };
        let refusal = |what: String| {
            Error::failed(format!("cannot resume: {what}"))
                .with_hint("undo that edit, or run again without --resume")
        };
        match lane.entries.front().filter(|next| next.task.digest != task.digest && is_settled(next)) {
            Some(next) if next.task.title == task.title => {
                return Err(refusal(format!("the finished task '{}' has been edited", task.title)));
            }
            Some(next) => {
                return Err(refusal(format!(
                    "the task '{}' stands where '{}' had finished",
                    task.title, next.task.title
                )));
            }
            None => {}
        }
        let candidates = if task.named { lane.entries.len() } else { 1 };
        let found = (lane.entries.iter().position(|entry| entry.task.digest == task.digest)).or_else(|| {
            lane.entries.iter().take(candidates).position(|entry| entry.task.title == task.title)
        });
        let Some(entry) = found.and_then(|index| lane.entries.remove(index)) else {
            let begun = lane.begun.take_if(|(begun, _)| begun.title == task.title);
            let cut_off = lane.changing.iter().filter(|(title, _)| *title == task.title);
            return Ok(begun.map(|(_, items)| {
                let finished = items.into_values().filter(|(_, run)| !run.failed).collect();
                Recall::Begun(finished, cut_off.map(|(_, item)| item.clone()).collect())
            }));
        };
        let source = entry.runs().find_map(StoredRun::edited_source);
        if let Some(source) = source.filter(|_| is_settled(&entry)) {
            return Err(refusal(format!(
                "{}, which the finished task '{}' used, has been edited",
                source.display(),
                task.title
            )));
        } else if source.is_some() || entry.task.digest != task.digest {
            let warning = format!(
                "'{}' has been edited; the hosts that had finished it do not run it again",
                task.title
            );
            loader.warn(Error::failed(warning));
        }
        Ok(Some(Recall::Finished(entry)))
    }
}

impl Lane {
    /// A lost connection does not say whether the change was made.
    fn note_result(&mut self, task: &Mark, item: &str, run: &StoredRun) {
        if !run.unreachable && !self.changing.is_empty() {
            self.changing.remove(&(task.title.clone(), item.to_owned()));
        }
    }

    fn items_of(&mut self, task: &Mark) -> &mut BTreeMap<usize, (String, StoredRun)> {
        self.begun.take_if(|(begun, _)| begun.title != task.title);
        &mut self.begun.get_or_insert_with(|| (task.clone(), BTreeMap::new())).1
    }
}

impl Entry {
    /// The runs of its items, or else its one run.
    pub fn runs(&self) -> impl Iterator<Item = &StoredRun> {
        self.items.iter().flatten().map(|(_, run)| run).chain(self.items.is_none().then_some(&self.run))
    }
}
