//! Where one host stands in a play's tree of steps.

use std::collections::VecDeque;
use std::hash::{DefaultHasher, Hash, Hasher};
use std::sync::Arc;

use serde::{Deserialize, Serialize};

use crate::playbook::{Block, Step, Steps, Task};

const TASKS: usize = 0;
const RESCUE: usize = 1;
const ALWAYS: usize = 2;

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
    /// `failing` while `always` runs on the way out from a failure.
    Block {
        block: Arc<Block>,
        failing: bool,
    },
    Plain {
        later: VecDeque<(usize, Steps)>,
    },
    Handlers,
}

impl Cursor {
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
            Kind::Block { failing: true, .. } => return self.fail(),
            Kind::Block { block, .. } if frame.part != ALWAYS => Some((ALWAYS, block.always.clone())),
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
        let rescues =
            |frame: &Frame| matches!(&frame.kind, Kind::Block { block, .. } if !block.rescue.is_empty());
        self.frames.iter().any(|frame| frame.part == TASKS && rescues(frame))
    }

    pub fn is_rescuing(&self) -> bool {
        self.frames.iter().any(|frame| frame.part == RESCUE && matches!(frame.kind, Kind::Block { .. }))
    }

    /// Unwinds to the nearest `rescue` or `always`, or to the end.
    pub fn fail(&mut self) {
        while let Some(frame) = self.frames.last_mut() {
            if let Kind::Block { block, failing } = &mut frame.kind
                && frame.part != ALWAYS
            {
                *failing = frame.part == RESCUE || block.rescue.is_empty();
                let (part, steps) = if *failing { (ALWAYS, &block.always) } else { (RESCUE, &block.rescue) };
                (frame.part, frame.steps, frame.index) = (part, steps.clone(), 0);
                return;
            }
            self.frames.pop();
        }
    }

    /// The blocks around the current task, outermost first: a number for each one's place in the play, and the section.
    pub fn blocks(&self) -> impl Iterator<Item = (u64, Section)> {
        let mut way = DefaultHasher::new();
        self.frames.iter().filter_map(move |frame| {
            let is_block = matches!(frame.kind, Kind::Block { .. });
            let block = is_block
                .then(|| (way.finish(), [Section::Tasks, Section::Rescue, Section::Always][frame.part]));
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
