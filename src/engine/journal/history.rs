//! What earlier runs have done, lane by lane, and whether the playbook still begins with it.
//!
//! Each run leaves a trail of entries in each lane, those that it recalled included. When it is resumed, what
//! stands of that trail waits to be recalled, ahead of whatever that run had not got to.

use std::collections::{HashMap, HashSet, VecDeque};
use std::sync::Arc;

use indexmap::IndexMap;

use super::rewind::{Rewound, end_of_clean_up, rewind};
use super::{Course, Entry, Line, Mark, Membership, Rewind, StoredRun};
use crate::engine::cursor::Section;
use crate::error::{Error, Result};
use crate::secrets::masker;

#[derive(Clone, Default)]
struct Lane {
    /// A host's trail also lists the tasks that were run once for it and others.
    trail: Vec<usize>,
    waiting: VecDeque<usize>,
    /// How long the trail was when the lane stopped.
    stop: Option<(usize, Rewind)>,
    /// Whether a finished task was run again, and changed the host.
    is_updated: bool,
    /// For a shared lane, until a batch has claimed it.
    batch: Option<Membership>,
    /// The hosts for which a shared lane's present task runs.
    sharers: Arc<[Arc<str>]>,
}

/// A lane, a digest and a play.
type VoidKey = (Arc<str>, Arc<str>, usize);

#[derive(Clone)]
struct Void {
    place: u64,
    /// The items that it changed something for. Next time it may find nothing left to do.
    changed: HashSet<String>,
}

/// What the lanes' stops mean for entries, by their ids.
#[derive(Default)]
struct Verdicts {
    void: HashSet<usize>,
    in_doubt: HashSet<usize>,
    /// To be tried again.
    failures: HashSet<usize>,
}

impl Verdicts {
    fn add(&mut self, trail: &[&Entry], Rewound { in_doubt, spared, failure }: Rewound) {
        let id = |index: usize| trail[index].id;
        self.void.extend((in_doubt.end..trail.len()).filter(|index| !spared.contains(index)).map(id));
        self.in_doubt.extend(in_doubt.chain(spared).map(id));
        self.failures.extend(failure.map(id));
    }
}

#[derive(Clone, Default)]
pub struct History {
    entries: IndexMap<usize, (Arc<str>, Entry)>,
    lanes: IndexMap<Arc<str>, Lane>,
    /// Clean-up that is to run again.
    void: HashMap<VoidKey, Vec<Void>>,
    ended_jobs: HashSet<String>,
    plays: Vec<String>,
    is_format_1: bool,
    /// Format 1 named a shared lane after its first host, in whichever play.
    renamed: HashMap<Arc<str>, Arc<str>>,
}

pub fn refusal(what: impl std::fmt::Display) -> Error {
    Error::failed(format!("cannot resume: {what}"))
        .with_hint("undo that change, or run again without --resume")
}

impl History {
    pub(super) fn of(lines: Vec<Line<StoredRun>>) -> Self {
        let mut history = Self::default();
        for (number, line) in (1..).zip(lines) {
            history.read(number, line);
        }
        history.close_trails(false);
        history.settle();
        history
    }

    fn read(&mut self, number: usize, line: Line<StoredRun>) {
        match line {
            Line::Header { format } => self.is_format_1 = format == 1,
            Line::Sealed(_) => {}
            Line::Plays(plays) => self.plays = plays,
            Line::Doubted(entries) => self.doubt(&entries),
            Line::Secrets(secrets) => secrets.iter().for_each(|secret| masker().add(secret)),
            Line::JobEnded(job) => drop(self.ended_jobs.insert(job)),
            Line::Resumed => self.close_trails(self.is_format_1),
            Line::Shared { lane, hosts, batch } => {
                let lane = self.lanes.entry(lane).or_default();
                (lane.sharers, lane.batch) = (hosts.into(), Some(batch));
            }
            Line::Recalled { lane, task, entry: id, course } => {
                self.lanes.entry(lane.clone()).or_default().pass_over(id);
                let Some((_, entry)) = self.entries.get_mut(&id) else { return };
                if course != Course::Keep {
                    entry.forget_results();
                }
                entry.task = task;
                (entry.order, entry.course, entry.is_in_doubt, entry.is_format_1) =
                    (number, course, false, false);
                self.extend_trail(&lane, id);
            }
            Line::Listed { lane, task, list } => self.open(number, lane, task).set_list(list),
            Line::Started { lane, task, item, repeatable, changing } => {
                let entry = self.open(number, lane.clone(), task);
                if !repeatable || !changing {
                    entry.in_flight = (!repeatable).then(|| item.clone());
                }
                entry.is_touched |= changing;
                entry.changed.extend(changing.then_some(item));
                if changing && entry.course == Course::Update {
                    self.lanes.entry(lane).or_default().is_updated = true;
                }
            }
            Line::Item { lane, task, index, item, run } => {
                let run = self.migrated(run);
                self.open(number, lane, task).add_item(index, item, run);
            }
            Line::Done { lane, task, items, run } => {
                let run = self.migrated(run);
                self.open(number, lane, task).finish(items, run);
            }
            Line::Stopped { lane, rewind } => {
                let lane = self.note_failure(lane, rewind);
                lane.stop.get_or_insert((lane.trail.len(), rewind));
            }
            Line::Rescued { lane, rewind } => drop(self.note_failure(lane, rewind)),
            Line::Forgiven { lane } => self.lanes.entry(lane).or_default().stop = None,
        }
    }

    fn migrated(&self, mut run: StoredRun) -> StoredRun {
        if self.is_format_1 {
            run.migrate_from_format_1();
        }
        run
    }

    fn note_failure(&mut self, name: Arc<str>, rewind: Rewind) -> &mut Lane {
        let lane = self.lanes.entry(self.renamed.get(&name).cloned().unwrap_or(name)).or_default();
        if let Some((_, entry)) = lane.trail.last().and_then(|id| self.entries.get_mut(id)) {
            entry.is_dealt_with = true;
            entry.passes_on |= rewind == Rewind::EarlierFailure;
        }
        lane
    }

    /// The lane's task that is under way, or else a new one.
    fn open(&mut self, number: usize, name: Arc<str>, task: Mark) -> &mut Entry {
        let name = if self.is_format_1 { self.lane_of_format_1(name, task.play) } else { name };
        let is_open = |id: &usize| {
            let (owner, entry) = &self.entries[id];
            *owner == name && entry.run.is_none() && entry.task.title == task.title
        };
        let open = self.lanes.get(&name).and_then(|lane| lane.trail.last().copied()).filter(is_open);
        let id = open.unwrap_or_else(|| {
            let mut entry = Entry::new(number, task, self.is_format_1);
            entry.changed = self.take_void_changes(&name, &entry.task);
            self.entries.insert(number, (name.clone(), entry));
            self.extend_trail(&name, number);
            number
        });
        &mut self.entries[&id].1
    }

    fn lane_of_format_1(&mut self, name: Arc<str>, play: usize) -> Arc<str> {
        let Some(host) = name.strip_prefix("once:") else { return name };
        let own: Arc<str> = format!("once {play} {host}").into();
        let batch = Membership { play, hosts: vec![host.into()], is_whole_play: true };
        self.lanes.entry(own.clone()).or_default().batch = Some(batch);
        self.renamed.insert(name, own.clone());
        own
    }

    pub fn take_void_changes(&mut self, lane: &Arc<str>, task: &Mark) -> HashSet<String> {
        let turns = self
            .void
            .get_mut(&(lane.clone(), task.digest.clone(), task.play))
            .filter(|turns| !turns.is_empty());
        let take = |turns: &mut Vec<Void>| {
            turns.remove(turns.iter().position(|turn| turn.place == task.place).unwrap_or_default()).changed
        };
        turns.map(take).unwrap_or_default()
    }

    fn extend_trail(&mut self, name: &Arc<str>, id: usize) {
        let lane = self.lanes.entry(name.clone()).or_default();
        let sharers = lane.sharers.clone();
        let actor = sharers.first().or(lane.batch.as_ref().and_then(|batch| batch.hosts.first())).cloned();
        self.entries
            .get_mut(&id)
            .into_iter()
            .for_each(|(_, entry)| (entry.actor, entry.sharers) = (actor.clone(), sharers.clone()));
        for name in sharers.iter().cloned().chain([name.clone()]) {
            self.lanes.entry(name).or_default().trail.push(id);
        }
    }

    /// Works out what stands of the last run. Format 1 did not note what it recalled, so there the trails go on.
    fn close_trails(&mut self, go_on: bool) {
        let Verdicts { void, in_doubt, failures } = self.rewind_lanes();
        for (lane, mut entry) in void.iter().filter_map(|id| self.entries.swap_remove(id)) {
            entry.forget_results();
            let turn = Void { place: entry.task.place, changed: entry.changed };
            self.void.entry((lane, entry.task.digest, entry.task.play)).or_default().push(turn);
        }
        for (id, (_, entry)) in &mut self.entries {
            let has_lost_job =
                entry.runs().any(|run| run.job.as_ref().is_some_and(|job| !self.ended_jobs.contains(job)));
            entry.has_lost_job = has_lost_job;
            entry.is_in_doubt |= in_doubt.contains(id) || has_lost_job;
            if entry.run.is_none() || failures.contains(id) {
                entry.reopen();
            }
        }
        self.line_up(go_on);
    }

    fn rewind_lanes(&self) -> Verdicts {
        let (mut verdicts, mut ran_on) = (Verdicts::default(), Vec::new());
        for lane in self.lanes.values() {
            let trail: Vec<_> = lane.trail.iter().map(|id| &self.entries[id].1).collect();
            // A run that is killed in the task that failed has no time to note the stop.
            let is_unnoted =
                |last: &&&Entry| last.has_failed() && !last.is_dealt_with && lane.sharers.is_empty();
            let unnoted = trail.last().filter(is_unnoted).map(|_| (trail.len(), Rewind::LastTask));
            let rewound = lane.stop.or(unnoted).map(|(length, how)| rewind(&trail, length, how));
            let own_end = rewound.as_ref().map_or(trail.len(), |it| it.failure.unwrap_or(it.in_doubt.end));
            rewound.into_iter().for_each(|rewound| verdicts.add(&trail, rewound));
            verdicts.in_doubt.extend(lane.waiting.iter().filter(|_| lane.is_updated));
            ran_on.extend(lane.sharers.is_empty().then_some((trail, own_end)));
        }
        // A failure that was shared is tried again for all, also for a host that was rescued from it.
        for (trail, own_end) in ran_on {
            if let Some(failure) = trail[..own_end].iter().position(|it| verdicts.failures.contains(&it.id)) {
                let (rescued, later) = trail.split_at(end_of_clean_up(&trail, failure));
                verdicts.add(rescued, rewind(rescued, failure + 1, Rewind::LastTask));
                verdicts.in_doubt.extend(later.iter().map(|entry| entry.id));
            }
        }
        verdicts
    }

    /// Leaves each lane its own entries that stand, and drops the rest.
    fn line_up(&mut self, go_on: bool) {
        for (name, lane) in &mut self.lanes {
            // What the lane has passed by in an earlier play will never be recalled.
            let play = |id: &usize| self.entries.get(id).map(|(_, entry)| entry.task.play);
            let reached = lane.trail.iter().filter_map(play).max();
            let standing =
                lane.trail.drain(..).chain(lane.waiting.drain(..).filter(|id| play(id) >= reached));
            let own =
                standing.filter(|id| self.entries.get(id).is_some_and(|(owner, _)| owner == name)).collect();
            let batch = lane.batch.take();
            *lane = match go_on {
                true => Lane { trail: own, batch, ..Lane::default() },
                false => Lane { waiting: own.into(), batch, ..Lane::default() },
            };
        }
        let listed: HashSet<_> =
            self.lanes.values().flat_map(|lane| lane.trail.iter().chain(&lane.waiting)).collect();
        self.entries.retain(|id, _| listed.contains(id));
        self.entries.sort_unstable_keys();
    }

    /// Marks what lies before the place where the run first stopped.
    fn settle(&mut self) {
        let is_open = |entry: &Entry| entry.run.is_none() || entry.is_in_doubt;
        let all = || self.entries.values().map(|(_, entry)| entry);
        let first = self
            .entries
            .values()
            .filter(|(_, entry)| is_open(entry))
            .min_by_key(|(_, it)| (it.task.play, it.order));
        let limit = first.map(|(lane, first)| {
            let lane = self.lanes.get(first.actor.as_ref().unwrap_or(lane));
            let own = lane.into_iter().flat_map(|lane| &lane.waiting).map(|id| &self.entries[id].1);
            let shared = all().filter(|entry| entry.actor.is_some() && entry.order < first.order);
            let mut digests: HashSet<_> = own
                .take_while(|entry| !is_open(entry))
                .chain(shared)
                .map(|entry| entry.task.digest.clone())
                .collect();
            all().filter(|entry| is_open(entry)).for_each(|entry| _ = digests.remove(&entry.task.digest));
            (first.task.play, first.order, digests)
        });
        let stops: HashSet<_> = self.unfinished().map(|(_, entry)| entry.task.digest.clone()).collect();
        for (_, entry) in self.entries.values_mut().filter(|(_, entry)| !is_open(entry)) {
            let task = &entry.task;
            entry.stopped_another = stops.contains(&task.digest);
            entry.is_settled = limit
                .as_ref()
                .is_none_or(|(play, _, digests)| task.play < *play || digests.contains(&task.digest));
            entry.is_final =
                entry.is_settled && limit.as_ref().is_none_or(|(_, order, _)| entry.order < *order);
        }
    }

    /// The tasks that have yet to finish, each with its host.
    pub fn unfinished(&self) -> impl Iterator<Item = (&Arc<str>, &Entry)> {
        let unfinished = self.entries.values().filter(|(_, entry)| entry.run.is_none());
        unfinished.map(|(lane, entry)| (entry.actor.as_ref().unwrap_or(lane), entry))
    }

    /// Those that were cut off with their outcome unknown, and are not safe to repeat.
    pub fn in_flight(&self) -> Vec<(usize, Arc<str>, Arc<str>)> {
        let in_flight = self.unfinished().filter(|(_, entry)| entry.in_flight.is_some());
        in_flight.map(|(host, entry)| (entry.id, host.clone(), entry.task.title.clone())).collect()
    }

    /// Counts an entry's item in flight as done.
    pub fn assume_done(&mut self, id: usize) {
        if let Some((_, entry)) = self.entries.get_mut(&id)
            && let Some(item) = entry.in_flight.take()
        {
            entry.add_unplaced((item, StoredRun::assumed(&entry.task.title)));
        }
    }

    /// The shared lane that `batch` carries on, even if the inventory has changed since.
    pub fn claim_lane(&mut self, batch: &Membership) -> Option<Arc<str>> {
        let hosts: HashSet<_> = batch.hosts.iter().collect();
        let fits = |earlier: &mut Membership| {
            let overlaps = earlier.hosts.iter().any(|host| hosts.contains(host));
            earlier.play == batch.play && (overlaps || (earlier.is_whole_play && batch.is_whole_play))
        };
        self.lanes.iter_mut().find_map(|(name, lane)| lane.batch.take_if(fits).map(|_| name.clone()))
    }

    /// The lane's entry that is next to be recalled.
    pub fn next_in(&self, lane: &str) -> Option<&Entry> {
        Some(&self.entries.get(self.lanes.get(lane)?.waiting.front()?)?.1)
    }

    /// Entries go by the numbers of their plays, so those that have begun must keep their places.
    pub fn check_plays(&self, plays: &[String]) -> Result<()> {
        let begun = self.entries.values().map(|(_, entry)| entry.task.play).max().unwrap_or_default();
        let has_moved = |(place, old): (usize, &String)| {
            let is_elsewhere = plays.iter().zip(&self.plays).any(|(now, then)| now == old && then != old);
            plays.get(place) != Some(old) && (plays.len() != self.plays.len() || is_elsewhere)
        };
        match self.plays.iter().take(begun).enumerate().position(has_moved) {
            Some(place) => Err(refusal(format!(
                "plays have been added, removed or moved, and play {} had begun",
                place + 1
            ))),
            None => Ok(()),
        }
    }

    pub fn has_entries_after(&self, play: usize) -> bool {
        self.entries.values().any(|(_, entry)| entry.task.play > play)
    }

    /// The entries that the lane has yet to recall.
    pub fn rest_of(&self, lane: &str) -> Vec<usize> {
        self.lanes.get(lane).map(|lane| lane.waiting.clone().into()).unwrap_or_default()
    }

    pub fn doubt(&mut self, entries: &[usize]) {
        entries
            .iter()
            .for_each(|id| self.entries.get_mut(id).into_iter().for_each(|(_, entry)| entry.doubt()));
    }

    /// The hosts' entries in the outermost block around `task` whose `rescue` or `always` went on to change something.
    pub fn in_cleaned_block(&self, hosts: &[Arc<str>], task: &Mark) -> Vec<&Entry> {
        let hosts: HashSet<_> = hosts.iter().collect();
        let in_block = |block| {
            let is_theirs = |(lane, entry): &&(_, Entry)| {
                entry.sharers.iter().chain([lane]).any(|host| hosts.contains(host))
            };
            let entries = self.entries.values().filter(is_theirs).map(|(_, entry)| entry);
            entries
                .filter(move |entry| entry.task.play == task.play && entry.task.section_of(block).is_some())
        };
        let is_cleaned = |(block, section): &&(u64, Section)| {
            in_block(*block).any(|entry| entry.is_touched && entry.task.section_of(*block) > Some(*section))
        };
        task.blocks.iter().find(is_cleaned).map(|(block, _)| in_block(*block).collect()).unwrap_or_default()
    }

    /// Takes what the lane has done of `task`. Fails if work from before the stop has been edited.
    pub fn recall(&mut self, name: &Arc<str>, task: &Mark) -> Result<Option<Entry>> {
        // A later turn of the same task must not stand in for one that is void.
        let turns = self.void.get(&(name.clone(), task.digest.clone(), task.play));
        if turns.is_some_and(|turns| turns.iter().any(|turn| turn.place == task.place)) {
            return Ok(None);
        }
        match self.next_in(name).filter(|next| next.task.digest != task.digest && next.is_settled) {
            Some(next) if next.task.title == task.title => {
                return Err(refusal(format!("the finished task '{}' has been edited", task.title)));
            }
            Some(next) => {
                let (new, old) = (&task.title, &next.task.title);
                return Err(refusal(format!("the task '{new}' stands where '{old}' had finished")));
            }
            None => {}
        }
        let Some(lane) = self.lanes.get_mut(name) else { return Ok(None) };
        let waiting = lane.waiting.iter().map(|id| &self.entries[id].1);
        let mut candidates =
            waiting.filter(|entry| entry.task.play == task.play || entry.is_settled || entry.is_format_1);
        let same_title =
            |(place, entry): &(usize, &Entry)| entry.task.title == task.title && (task.named || *place == 0);
        let found = candidates.clone().find(|entry| entry.task.digest == task.digest);
        let found =
            found.or_else(|| candidates.by_ref().enumerate().find(same_title).map(|(_, entry)| entry));
        let Some(id) = found.map(|entry| entry.id) else { return Ok(None) };
        lane.pass_over(id);
        Ok(self.entries.swap_remove(&id).map(|(_, entry)| entry))
    }
}

impl Lane {
    fn pass_over(&mut self, id: usize) {
        self.waiting.iter().position(|waiting| *waiting == id).map(|place| self.waiting.remove(place));
    }
}
