//! Where one host stands in a play's tree of steps.

use std::collections::VecDeque;
use std::hash::{DefaultHasher, Hash, Hasher};
use std::sync::Arc;

use serde::{Deserialize, Serialize};

use crate::playbook::{Block, Step, Steps, Task};

const TASKS: usize = 0;
const RESCUE: usize = 1;
const ALWAYS: usize = 2;
/// A block that a failure has ended. The failure reaches the blocks around it only when the host moves on.
const BROKEN: usize = 3;

#[derive(Clone, Copy, PartialEq, Eq, PartialOrd, Serialize, Deserialize)]
#[serde(rename_all = "snake_case")]
pub enum Section {
    Tasks,
    Rescue,
    Always,
}

/// A stack of lists, from the play's own down to the one being run. An empty stack has finished.
#[derive(Clone, Default)]
pub struct Cursor {
    frames: Vec<Frame>,
    has_failed: bool,
}

#[derive(Clone)]
struct Frame {
    kind: Kind,
    /// Orders the lists that one step leads to: a block's sections, or the files of an include.
    part: usize,
    steps: Steps,
    index: usize,
}

#[derive(Clone)]
enum Kind {
    /// `failing` from a failure until a `rescue` has finished.
    Block {
        block: Arc<Block>,
        failing: bool,
    },
    Plain {
        later: VecDeque<(usize, Steps)>,
    },
    Handlers,
}

impl Frame {
    fn is_failing(&self) -> bool {
        matches!(self.kind, Kind::Block { failing: true, .. })
    }

    fn is_guarded(&self) -> bool {
        self.part == TASKS && matches!(&self.kind, Kind::Block { block, .. } if !block.rescue.is_empty())
    }

    fn is_rescuing(&self) -> bool {
        self.part == RESCUE && matches!(self.kind, Kind::Block { .. })
    }
}

impl Cursor {
    /// For a host that has failed in an earlier play.
    pub fn failed() -> Self {
        Self { frames: Vec::new(), has_failed: true }
    }

    pub fn new(steps: Steps) -> Self {
        let mut cursor = Self::default();
        cursor.include(VecDeque::from([(0, steps)]));
        cursor
    }

    /// Moves into and out of lists until the cursor rests on a task.
    pub fn settle(&mut self) -> Option<Arc<Task>> {
        loop {
            let frame = self.frames.last_mut()?;
            match frame.steps.get(frame.index).cloned() {
                Some(Step::Task(task)) => return Some(task),
                Some(Step::Block(block)) => {
                    let steps = block.tasks.clone();
                    self.frames.push(Frame {
                        kind: Kind::Block { block, failing: false },
                        part: TASKS,
                        steps,
                        index: 0,
                    });
                }
                None => self.leave_list(),
            }
        }
    }

    fn leave_list(&mut self) {
        let Some(frame) = self.frames.last_mut() else { return };
        let next = match &mut frame.kind {
            Kind::Block { block, failing } if frame.part < ALWAYS => {
                *failing = false;
                Some((ALWAYS, block.always.clone()))
            }
            Kind::Block { failing: true, .. } => {
                self.frames.pop();
                return self.fail();
            }
            Kind::Plain { later } => later.pop_front(),
            Kind::Block { .. } | Kind::Handlers => None,
        };
        match next {
            Some((part, steps)) => (frame.part, frame.steps, frame.index) = (part, steps, 0),
            None => {
                self.frames.pop();
                self.advance();
            }
        }
    }

    pub fn has_ended(&self) -> bool {
        self.frames.is_empty()
    }

    /// Steps past the current task.
    pub fn advance(&mut self) {
        if let Some(frame) = self.frames.last_mut() {
            frame.index += 1;
        }
    }

    /// Runs these numbered lists in place of the current task.
    pub fn include(&mut self, mut parts: VecDeque<(usize, Steps)>) {
        match parts.pop_front() {
            Some((part, steps)) => {
                self.frames.push(Frame { kind: Kind::Plain { later: parts }, part, steps, index: 0 })
            }
            None => self.advance(),
        }
    }

    /// Goes through all of the play's handlers in place of the current task.
    pub fn flush(&mut self, handlers: Steps) {
        self.frames.push(Frame { kind: Kind::Handlers, part: 0, steps: handlers, index: 0 });
    }

    /// The current task's place among the play's handlers, if it is one of them.
    pub fn handler(&self) -> Option<usize> {
        self.frames.last().filter(|frame| matches!(frame.kind, Kind::Handlers)).map(|frame| frame.index)
    }

    /// Whether a failure here would reach a `rescue`.
    pub fn is_guarded(&self) -> bool {
        self.frames.iter().any(Frame::is_guarded)
    }

    pub fn is_rescuing(&self) -> bool {
        self.frames.iter().any(Frame::is_rescuing)
    }

    /// Whether the host has met a failure that no `rescue` will catch.
    pub fn is_doomed(&self) -> bool {
        let mut unguarded = self.frames.iter().take_while(|frame| !frame.is_guarded());
        self.has_failed || unguarded.any(|frame| frame.is_failing() && !frame.is_rescuing())
    }

    /// Moves the innermost block on to its `rescue` or `always`, or breaks it off.
    pub fn fail(&mut self) {
        while let Some(frame) = self.frames.last_mut() {
            let Kind::Block { block, failing } = &mut frame.kind else {
                self.frames.pop();
                self.has_failed = self.frames.is_empty();
                continue;
            };
            *failing |= frame.part != BROKEN;
            let later = [(RESCUE, &block.rescue), (ALWAYS, &block.always)];
            let next = later.into_iter().find(|(part, steps)| *part > frame.part && !steps.is_empty());
            (frame.part, frame.steps) =
                next.map_or((BROKEN, Steps::default()), |(part, steps)| (part, steps.clone()));
            frame.index = 0;
            // Nothing follows a broken block of the play's own list, even once errors are cleared.
            if frame.part == BROKEN && self.frames.len() == 2 {
                *self = Self::failed();
            }
            return;
        }
    }

    /// Forgets every failure, so that the host goes on after the blocks that it was leaving.
    pub fn forgive(&mut self) {
        self.has_failed = false;
        for frame in &mut self.frames {
            if let Kind::Block { failing, .. } = &mut frame.kind {
                *failing = false;
            }
        }
    }

    /// Leaves the play. As in Ansible, a `rescue` of the play's own list counts as finished only if it is left
    /// directly, not from within a block or a file.
    pub fn end(&mut self) {
        let is_cut_short = self.frames.get(1).is_some_and(Frame::is_failing)
            && !self
                .frames
                .iter()
                .rfind(|frame| !matches!(frame.kind, Kind::Plain { .. }))
                .is_some_and(Frame::is_rescuing);
        *self = Self { frames: Vec::new(), has_failed: self.is_doomed() || is_cut_short };
    }

    /// The blocks with a `rescue` or `always` around the current task, outermost first: a number for each one's place in the play, and the section.
    pub fn blocks(&self) -> impl Iterator<Item = (u64, Section)> {
        let mut way = DefaultHasher::new();
        self.frames.iter().filter_map(move |frame| {
            let recovers = matches!(&frame.kind, Kind::Block { block, .. } if block.rescue.len() + block.always.len() > 0);
            let section = [Section::Tasks, Section::Rescue, Section::Always].get(frame.part).filter(|_| recovers);
            let block = section.map(|section| (way.finish(), *section));
            (frame.part, frame.index).hash(&mut way);
            block
        })
    }

    /// A number for the current task's place in the play.
    pub fn place(&self) -> u64 {
        let mut way = DefaultHasher::new();
        self.path().for_each(|step| step.hash(&mut way));
        way.finish()
    }

    /// Orders the cursors of one batch: a lesser path is earlier in the play.
    pub fn path(&self) -> impl Iterator<Item = (usize, usize)> {
        self.frames.iter().map(|frame| (frame.part, frame.index))
    }
}
