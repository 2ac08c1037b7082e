//! Lists, tuples and ranges.

use std::collections::HashMap;
use std::sync::{Arc, Mutex, MutexGuard};

use super::Term;
use super::literal::Wrapper;
use super::release::release;
use crate::error::Result;
use crate::sync::lock;
use crate::template::context::Origin;
use crate::template::limits;
use crate::value::Value;

#[derive(Clone, Copy, PartialEq, Eq)]
pub enum ListKind {
    List,
    Tuple,
    /// A tuple whose items also have these names.
    Named(&'static [&'static str]),
}

/// Clones share their items, as Python's references do.
#[derive(Clone)]
pub struct List {
    pub kind: ListKind,
    pub(super) wrapper: Wrapper,
    state: Arc<Mutex<State>>,
}

enum State {
    /// A variable's list. Items are templated when first read; `read` keeps those that took work or can change.
    Shared {
        raw: Arc<Vec<Value>>,
        origin: Origin,
        read: HashMap<usize, Term>,
        /// How many items from the start have been read.
        reached: usize,
    },
    Own(Vec<Term>),
}

impl List {
    pub fn new(kind: ListKind, items: Vec<Term>) -> Self {
        Self { kind, wrapper: Wrapper::Result, state: Arc::new(Mutex::new(State::Own(items))) }
    }

    pub fn shared(raw: Arc<Vec<Value>>, origin: Origin) -> Self {
        let wrapper = if origin.is_data() { Wrapper::Result } else { Wrapper::Variable };
        let state = State::Shared { raw, origin, read: HashMap::new(), reached: 0 };
        Self { kind: ListKind::List, wrapper, state: Arc::new(Mutex::new(state)) }
    }

    pub fn is(&self, other: &Self) -> bool {
        Arc::ptr_eq(&self.state, &other.state)
    }

    pub fn is_tuple(&self) -> bool {
        self.kind != ListKind::List
    }

    pub fn len(&self) -> usize {
        match &*self.state() {
            State::Shared { raw, .. } => raw.len(),
            State::Own(items) => items.len(),
        }
    }

    pub fn get(&self, index: usize) -> Option<Term> {
        // Templating an item never reaches this list again: every template reads variables afresh.
        self.state().get(index)
    }

    pub fn items(&self) -> Vec<Term> {
        self.state().items()
    }

    /// Whether this is a variable's list, and the template has read all of it.
    pub fn has_been_read(&self) -> bool {
        matches!(&*self.state(), State::Shared { raw, reached, .. } if *reached == raw.len())
    }

    /// The items, without their counting as read.
    pub fn peek(&self) -> Vec<Term> {
        match &*self.state() {
            State::Shared { raw, origin, read, .. } => {
                State::Shared { raw: raw.clone(), origin: origin.clone(), read: read.clone(), reached: 0 }
                    .items()
            }
            State::Own(items) => items.clone(),
        }
    }

    /// `change` must not use this list.
    pub fn change<T>(&self, change: impl FnOnce(&mut Vec<Term>) -> T) -> T {
        let mut state = self.state();
        let mut items = match &mut *state {
            State::Own(items) => std::mem::take(items),
            shared => shared.items(),
        };
        let outcome = change(&mut items);
        *state = State::Own(items);
        outcome
    }

    /// The variable's own list and where it came from, if nothing in it can have been changed.
    pub(super) fn untouched(&self) -> Option<(Value, Origin)> {
        match &*self.state() {
            State::Shared { raw, origin, read, .. } if read.is_empty() => {
                Some((Value::List(raw.clone()), origin.clone()))
            }
            _ => None,
        }
    }

    fn state(&self) -> MutexGuard<'_, State> {
        lock(&self.state)
    }
}

impl Drop for State {
    fn drop(&mut self) {
        if let Self::Own(items) = self {
            release(std::mem::take(items));
        }
    }
}

impl State {
    fn get(&mut self, index: usize) -> Option<Term> {
        match self {
            Self::Own(items) => items.get(index).cloned(),
            Self::Shared { raw, origin, read, reached } => {
                let value = raw.get(index)?;
                *reached += usize::from(index == *reached);
                origin
                    .plain(value)
                    .or_else(|| Some(read.entry(index).or_insert_with(|| origin.read(value)).clone()))
            }
        }
    }

    fn items(&mut self) -> Vec<Term> {
        match self {
            Self::Own(items) => items.clone(),
            Self::Shared { raw, .. } => (0..raw.len()).filter_map(|index| self.get(index)).collect(),
        }
    }
}

/// Python's `range`. Its ends fit 64 bits, so sums of them cannot overflow.
pub struct Range {
    pub start: i64,
    pub stop: i64,
    /// Never zero.
    pub step: i64,
}

impl Range {
    pub fn len(&self) -> usize {
        let distance = (i128::from(self.stop) - i128::from(self.start)) * i128::from(self.step.signum());
        usize::try_from(distance.max(0).unsigned_abs().div_ceil(self.step.unsigned_abs().into()))
            .unwrap_or(usize::MAX)
    }

    pub fn get(&self, index: usize) -> Option<Term> {
        (index < self.len())
            .then(|| Term::Int(i128::from(self.start) + index as i128 * i128::from(self.step)))
    }

    pub fn items(&self) -> Result<Vec<Term>> {
        Ok((0..limits::check_items(self.len())?).filter_map(|index| self.get(index)).collect())
    }
}
