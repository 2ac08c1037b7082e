//! Where a lane that has failed takes up again.
//!
//! That is the task that failed, unless a `rescue` or `always` has changed something since. It may then have
//! undone what its block had set up, so the lane goes back to the block's start.

use std::ops::Range;

use super::{Entry, Rewind, StoredRun};
use crate::engine::cursor::Section;

pub struct Rewound {
    /// The entries whose work is in doubt. Those after them were clean-up, and are void.
    pub in_doubt: Range<usize>,
    /// Those of the void entries that belong to a `rescue` which broke off. What it found out stands.
    pub spared: Vec<usize>,
    /// The failure to try again.
    pub failure: Option<usize>,
}

/// `trail` is all that the lane did, of which `length` entries came before it stopped.
pub fn rewind(trail: &[&Entry], length: usize, how: Rewind) -> Rewound {
    let last = length.checked_sub(1).filter(|last| how != Rewind::NextTask || trail[*last].has_failed());
    let (mut failure, mut end, mut spared) = (last, length, Vec::new());
    while let Some(later) = failure
        && let Some((earlier, rescue)) = behind_rescue(trail, later)
    {
        spared.extend((rescue..later).filter(|index| !trail[later].passes_on && !trail[*index].is_touched));
        (failure, end) = (earlier, earlier.map_or(rescue, |earlier| earlier + 1));
    }
    let (kept, clean_up) = trail.split_at(end);
    let clean_up = clean_up.iter().filter(|entry| entry.is_touched);
    let start = clean_up.map(|entry| start_of_set_up(kept, entry)).min().unwrap_or(end);
    // A loop that failed keeps its finished items unless they too may have been undone.
    Rewound { in_doubt: start..end, spared, failure: failure.filter(|failure| trail[*failure].has_failed()) }
}

/// Where the `rescue` and `always` sections end that followed `failure`.
pub fn end_of_clean_up(trail: &[&Entry], failure: usize) -> usize {
    let task = &trail[failure].task;
    let is_clean_up = |entry: &&&Entry| {
        entry.task.play == task.play
            && task.blocks.iter().any(|(block, section)| entry.task.section_of(*block) > Some(*section))
    };
    failure + 1 + trail[failure + 1..].iter().take_while(is_clean_up).count()
}

/// For a failure in a `rescue` that cannot simply go on: the failure that led there, and where the rescue began.
fn behind_rescue(trail: &[&Entry], failure: usize) -> Option<(Option<usize>, usize)> {
    let (entry, earlier) = (trail[failure], &trail[..failure]);
    let failure_in = |mut range: Range<usize>| range.rfind(|index| trail[*index].has_failed());
    if entry.is_format_1 {
        return Some((Some(failure_in(0..failure).filter(|_| entry.passes_on)?), failure));
    }
    let (block, _) = *entry.task.blocks.iter().rfind(|(_, section)| *section == Section::Rescue)?;
    let start = start_of(earlier, entry.task.play, |other| other.task.section_of(block).is_some());
    let rescue =
        start_of(earlier, entry.task.play, |other| other.task.section_of(block) == Some(Section::Rescue));
    let has_changes =
        |entries: &[&Entry]| entries.iter().any(|entry| entry.is_touched && !entry.has_failed());
    let is_rolled_back = has_changes(&trail[start..rescue]) && has_changes(&trail[rescue..failure]);
    (entry.passes_on || is_rolled_back).then(|| (failure_in(start..rescue), rescue))
}

/// The first of the `kept` entries whose work `clean_up` may have undone.
fn start_of_set_up(kept: &[&Entry], clean_up: &Entry) -> usize {
    let (play, Some(last)) = (clean_up.task.play, kept.last()) else { return 0 };
    // That format does not tell where a block starts.
    if clean_up.is_format_1 {
        return start_of(kept, play, |_| true);
    }
    let is_entered_since = |(block, section): &&(u64, Section)| {
        *section != Section::Tasks && last.task.section_of(*block) != Some(*section)
    };
    let Some((block, _)) = clean_up.task.blocks.iter().find(is_entered_since) else { return kept.len() };
    let start = start_of(kept, play, |entry| entry.task.section_of(*block).is_some());
    // What it undid may have been made before the block, as a temporary folder often is.
    let maker = |subject| {
        let made = |entry: &&Entry| {
            entry.is_touched && entry.runs().any(|run| run.subject().as_ref() == Some(&subject))
        };
        kept.iter().rposition(made).filter(|maker| kept[*maker].task.play == play)
    };
    clean_up.runs().filter_map(StoredRun::subject).filter_map(maker).fold(start, usize::min)
}

/// Where the last stretch of entries begins that belong to `play` and are `inside` something.
fn start_of(entries: &[&Entry], play: usize, inside: impl Fn(&Entry) -> bool) -> usize {
    entries
        .iter()
        .rposition(|entry| entry.task.play != play || !inside(entry))
        .map_or(0, |outside| outside + 1)
}
