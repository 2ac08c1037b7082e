//! The state of a `for` loop, which templates know as `loop`.
//!
//! minijinja's own loops fix their items at the start. Jinja takes each item when its turn comes, so a loop
//! sees what its body adds to the list, and its `if` sees what the body has changed.

use std::collections::VecDeque;
use std::fmt;
use std::sync::{Arc, Mutex};

use minijinja::value::{Object, ObjectRepr};
use minijinja::{State, Value};

use super::calls::call_macro;
use super::hooks::Operands;
use super::render::Render;
use crate::error::{Error, Result};
use crate::sync::lock;
use crate::template::call::Call;
use crate::template::compile::Ending;
use crate::template::limits;
use crate::template::term::{List, ListKind, Term};

pub struct Walk {
    source: List,
    /// A macro that says whether an item passes the loop's `if`.
    filter: Option<Value>,
    /// A macro that runs a recursive loop, given its items, its depth and itself.
    recursion: Option<Value>,
    depth: usize,
    progress: Mutex<Progress>,
}

#[derive(Default)]
struct Progress {
    taken: usize,
    /// Items that have passed the filter, and wait for their turn.
    ahead: VecDeque<Term>,
    turns: usize,
    /// How the current turn has ended.
    ending: Option<Ending>,
    has_finished_a_turn: bool,
    previous: Option<Term>,
    current: Option<Term>,
    length: Option<usize>,
    /// The arguments of the last `loop.changed`.
    watched: Option<Vec<Term>>,
}

impl fmt::Debug for Walk {
    fn fmt(&self, formatter: &mut fmt::Formatter<'_>) -> fmt::Result {
        formatter.write_str("loop")
    }
}

impl Object for Walk {
    fn repr(self: &Arc<Self>) -> ObjectRepr {
        ObjectRepr::Plain
    }
}

/// The operands are the items, the filter, the depth and the recursion.
pub fn start(_: &mut State<'_, '_>, operands: Operands<'_>) -> Result<Term> {
    let source = match operands.term(0) {
        Term::List(list) => list,
        other => List::new(ListKind::List, other.items_with_faults()?),
    };
    let [filter, recursion] =
        [1, 3].map(|index| operands.0.get(index).filter(|given| !given.is_none()).cloned());
    let depth = operands.0.get(2).and_then(Value::as_usize).unwrap_or(0);
    Ok(Term::Foreign(Value::from_object(Walk {
        source,
        filter,
        recursion,
        depth,
        progress: Mutex::default(),
    })))
}

impl Walk {
    pub fn within(term: &Term) -> Option<Arc<Self>> {
        if let Term::Foreign(value) = term { value.downcast_object() } else { None }
    }

    pub fn of(term: &Term) -> Result<Arc<Self>> {
        Self::within(term).ok_or_else(|| term.mismatch("a loop"))
    }

    /// Moves to the next item, if there is one.
    pub fn advance(&self, state: &mut State<'_, '_>) -> Result<bool> {
        if lock(&self.progress).ending.take() == Some(Ending::Break) {
            return Ok(false);
        }
        self.look_ahead(state, 1)?;
        let progress = &mut *lock(&self.progress);
        let Some(next) = progress.ahead.pop_front() else { return Ok(false) };
        progress.previous = progress.current.replace(next);
        progress.turns += 1;
        Ok(true)
    }

    pub fn end_turn(&self, ending: Ending) {
        let mut progress = lock(&self.progress);
        progress.ending = Some(ending);
        progress.has_finished_a_turn |= ending == Ending::Finish;
    }

    pub fn turn_is_over(&self) -> bool {
        lock(&self.progress).ending.is_some()
    }

    pub fn has_finished_a_turn(&self) -> bool {
        lock(&self.progress).has_finished_a_turn
    }

    pub fn current(&self) -> Option<Term> {
        lock(&self.progress).current.clone()
    }

    pub fn attribute(self: &Arc<Self>, state: &mut State<'_, '_>, name: &str) -> Result<Term> {
        let undefined = || Error::undefined(format!("'loop.{name}' is undefined")).into();
        let turns = lock(&self.progress).turns;
        let own = || Term::Foreign(Value::from_dyn_object(self.clone()));
        Ok(match name {
            "index" => turns.into(),
            "index0" => turns.saturating_sub(1).into(),
            "first" => (turns == 1).into(),
            "last" => self.look_ahead(state, 1)?.is_none().into(),
            "length" => self.length(state)?.into(),
            "revindex" => (self.length(state)? as i128 - turns as i128 + 1).into(),
            "revindex0" => (self.length(state)? as i128 - turns as i128).into(),
            "depth" => (self.depth + 1).into(),
            "depth0" => self.depth.into(),
            "previtem" => lock(&self.progress).previous.clone().unwrap_or_else(undefined),
            "nextitem" => self.look_ahead(state, 1)?.unwrap_or_else(undefined),
            "cycle" => Term::bound("cycle", own(), cycle),
            "changed" => Term::bound("changed", own(), changed),
            _ => undefined(),
        })
    }

    /// `loop(items)`.
    pub fn recurse(&self, state: &mut State<'_, '_>, render: &Render, call: &Call<'_>) -> Result<Term> {
        let recursion =
            self.recursion.as_ref().ok_or_else(|| Error::failed("the loop is not marked 'recursive'"))?;
        let arguments =
            vec![call.only("iterable")?, (self.depth + 1).into(), Term::Foreign(recursion.clone())];
        call_macro(state, render, recursion, Call::new(call.context, arguments))
    }

    fn length(&self, state: &mut State<'_, '_>) -> Result<usize> {
        if self.filter.is_none() {
            return Ok(*lock(&self.progress).length.get_or_insert(self.source.len()));
        }
        self.look_ahead(state, usize::MAX)?;
        let progress = lock(&self.progress);
        Ok(progress.turns + progress.ahead.len())
    }

    /// Takes items until `count` are waiting, and gives the next one.
    fn look_ahead(&self, state: &mut State<'_, '_>, count: usize) -> Result<Option<Term>> {
        loop {
            let mut progress = lock(&self.progress);
            let wanted = (progress.ahead.len() < count).then_some(progress.taken);
            let Some(item) = wanted.and_then(|place| self.source.get(place)) else {
                return Ok(progress.ahead.front().cloned());
            };
            progress.taken += 1;
            drop(progress);
            limits::spend(1)?;
            if self.passes(state, &item)? {
                lock(&self.progress).ahead.push_back(item);
            }
        }
    }

    fn passes(&self, state: &mut State<'_, '_>, item: &Term) -> Result<bool> {
        let Some(filter) = &self.filter else { return Ok(true) };
        match filter.call(state, &[item.clone().into()]) {
            Ok(printed) => Ok(printed.is_true()),
            Err(error) => Err(Render::of(state)?.context.services.machine.explain(&error)),
        }
    }
}

fn cycle(walk: &Term, call: &Call<'_>) -> Result<Term> {
    let place = lock(&Walk::of(walk)?.progress).turns.saturating_sub(1).checked_rem(call.positional.len());
    place.map(|place| call.positional[place].clone()).ok_or_else(|| Error::failed("loop.cycle needs items"))
}

fn changed(walk: &Term, call: &Call<'_>) -> Result<Term> {
    let values = &call.positional;
    let Some(before) = lock(&Walk::of(walk)?.progress).watched.replace(values.clone()) else {
        return Ok(true.into());
    };
    for (old, new) in before.iter().zip(values) {
        // Python does not look into a value that it compares with itself.
        let is_itself = match (old, new) {
            (Term::List(old), Term::List(new)) => old.is(new),
            (Term::Dict(old), Term::Dict(new)) => old.is(new),
            _ => false,
        };
        if !is_itself && !old.compared()?.equals(new.compared()?)? {
            return Ok(true.into());
        }
    }
    Ok((before.len() != values.len()).into())
}
