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
use crate::value::{LONG, Value};

#[derive(Clone, Copy, PartialEq, Eq)]
pub enum ListKind {
    List,
    Tuple,
    /// A tuple of this Python type, whose items also have these names.
    Named(&'static str, &'static [&'static str]),
}

/// Clones share their items, as Python's references do.
#[derive(Clone)]
pub struct List {
    pub kind: ListKind,
    pub(super) wrapper: Wrapper,
    /// See `unread`.
    pub(super) is_unread: bool,
    state: Arc<Mutex<State>>,
}

#[derive(Clone)]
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
    /// One side of a sum that nothing has looked into: the sum has `more`, and its first term has not.
    Deferred {
        base: Arc<Mutex<State>>,
        more: Option<Vec<Term>>,
    },
}

impl List {
    pub fn new(kind: ListKind, items: Vec<Term>) -> Self {
        Self {
            kind,
            wrapper: Wrapper::Result,
            is_unread: true,
            state: Arc::new(Mutex::new(State::Own(items))),
        }
    }

    pub fn shared(raw: Arc<Vec<Value>>, origin: Origin) -> Self {
        let wrapper = if origin.is_data() { Wrapper::Result } else { Wrapper::Variable };
        let state = State::Shared { raw, origin, read: HashMap::new(), reached: 0 };
        Self { kind: ListKind::List, wrapper, is_unread: true, state: Arc::new(Mutex::new(state)) }
    }

    pub fn is(&self, other: &Self) -> bool {
        Arc::ptr_eq(&self.state, &other.state)
    }

    pub fn is_tuple(&self) -> bool {
        self.kind != ListKind::List
    }

    pub fn len(&self) -> usize {
        lock(&self.state).len()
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

    /// An item as a copy of this list gets it, which does not count as reading it.
    pub fn peek(&self, index: usize) -> Option<Term> {
        self.state().peek(index)
    }

    pub fn peek_all(&self) -> Vec<Term> {
        self.state().peek_all()
    }

    pub fn copy(&self) -> Self {
        let state = match &*self.state() {
            own @ State::Own(_) => State::Own(own.peek_all()),
            shared => shared.clone(),
        };
        Self { state: Arc::new(Mutex::new(state)), ..*self }
    }

    /// `change` must not use this list.
    pub fn change<T>(&self, change: impl FnOnce(&mut Vec<Term>) -> T) -> T {
        let mut state = self.state();
        let mut items = match &mut *state {
            State::Own(items) => std::mem::take(items),
            shared => shared.peek_all(),
        };
        let outcome = change(&mut items);
        *state = State::Own(items);
        outcome
    }

    /// The variable's own list and where it came from, if nothing in it can have been changed.
    pub fn untouched(&self) -> Option<(Value, Origin)> {
        match &*self.state() {
            State::Shared { raw, origin, read, .. } if read.is_empty() => {
                Some((Value::List(raw.clone()), origin.clone()))
            }
            _ => None,
        }
    }

    /// Whether reading its items templates nothing.
    pub fn is_settled(&self) -> bool {
        match &*self.state() {
            State::Shared { raw, origin, .. } => origin.is_settled(&Value::List(raw.clone())),
            _ => true,
        }
    }

    /// The sum of a variable's long list and `more`. A loop that collects its items only stores that, and need
    /// not make a term of each earlier one.
    pub(super) fn extended(&self, more: &Self, is_put_off: bool) -> Option<Self> {
        if self.len() < LONG || self.is(more) || self.untouched().is_none() || !self.is_settled() {
            return None;
        }
        let (more, mut state) = (Some(if is_put_off { more.peek_all() } else { more.items() }), self.state());
        let base = Arc::new(Mutex::new(state.clone()));
        if !is_put_off {
            *state = State::Deferred { base: base.clone(), more: None };
        }
        Some(Self { state: Arc::new(Mutex::new(State::Deferred { base, more })), ..self.clone() })
    }

    /// The two parts of such a sum, if neither has been looked into.
    pub(super) fn extension(&self) -> Option<(Arc<Vec<Value>>, Vec<Term>)> {
        let State::Deferred { base, more: Some(more) } = &*lock(&self.state) else { return None };
        match &*lock(base) {
            State::Shared { raw, read, .. } if read.is_empty() => Some((raw.clone(), more.clone())),
            _ => None,
        }
    }

    fn state(&self) -> MutexGuard<'_, State> {
        let mut state = lock(&self.state);
        if let State::Deferred { base, more } = &mut *state {
            let (base, more) = (base.clone(), more.take());
            let mut base = lock(&base);
            // Both sides get the very same terms, as they would have at once.
            let items = base.items();
            *state = more.map_or_else(|| base.clone(), |more| State::Own([items, more].concat()));
        }
        state
    }
}

impl Drop for State {
    fn drop(&mut self) {
        if let Self::Own(items) | Self::Deferred { more: Some(items), .. } = self {
            release(std::mem::take(items));
        }
    }
}

impl State {
    fn len(&self) -> usize {
        match self {
            Self::Shared { raw, .. } => raw.len(),
            Self::Own(items) => items.len(),
            Self::Deferred { base, more } => lock(base).len() + more.as_ref().map_or(0, Vec::len),
        }
    }

    fn get(&mut self, index: usize) -> Option<Term> {
        match self {
            Self::Own(items) => items.get_mut(index).map(Term::read),
            Self::Deferred { .. } => None,
            Self::Shared { raw, origin, read, reached } => {
                let value = raw.get(index)?;
                *reached += usize::from(index == *reached);
                origin
                    .plain(value)
                    .or_else(|| Some(read.entry(index).or_insert_with(|| origin.read(value)).read()))
            }
        }
    }

    fn items(&mut self) -> Vec<Term> {
        match self {
            Self::Own(items) => items.iter_mut().map(Term::read).collect(),
            _ => (0..self.len()).filter_map(|index| self.get(index)).collect(),
        }
    }

    fn peek(&self, index: usize) -> Option<Term> {
        match self {
            Self::Own(items) => items.get(index).map(Term::for_copy),
            Self::Deferred { .. } => None,
            Self::Shared { raw, origin, read, .. } => {
                read.get(&index).cloned().or_else(|| Some(origin.read(raw.get(index)?).into_unread()))
            }
        }
    }

    fn peek_all(&self) -> Vec<Term> {
        (0..self.len()).filter_map(|index| self.peek(index)).collect()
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
