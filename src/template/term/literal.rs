//! Lists and dicts that a template spells out. Ansible copies one whenever it is printed or passed on, so a
//! later change to either side does not reach the other. It never copies those of variables and filters.

use super::{Entries, List, Term};
use crate::error::Result;
use crate::template::limits;

/// The lazy wrapper that Ansible would hold a list in. Wrapping a bare list is what copies it.
#[derive(Clone, Copy, PartialEq, Eq)]
pub(super) enum Wrapper {
    Bare,
    /// That of a variable or an argument, which templates its items.
    Variable,
    /// That of what a filter, function or method made.
    Result,
    /// That of a variable that a lookup has read, with a templar of its own.
    LookedUp,
}

impl List {
    /// Two kinds of wrapper cannot be merged, so their sum is bare. So is any sum of tuples.
    pub(super) fn merges_with(&self, other: &Self) -> bool {
        let is_alike = self.wrapper == other.wrapper && self.wrapper != Wrapper::LookedUp;
        !self.is_tuple() && (is_alike || [self.wrapper, other.wrapper].contains(&Wrapper::Bare))
    }
}

impl Term {
    pub fn is_literal(&self) -> bool {
        match self {
            Self::List(list) => list.wrapper == Wrapper::Bare,
            Self::Dict(dict) => dict.is_literal,
            _ => false,
        }
    }

    pub fn into_literal(self) -> Self {
        self.wrapped_in(Wrapper::Bare)
    }

    pub fn looked_up(self) -> Self {
        self.wrapped_in(Wrapper::LookedUp)
    }

    /// For a slice, multiple or copy of `source`.
    pub fn wrapped_like(self, source: &List) -> Self {
        self.wrapped_in(source.wrapper)
    }

    /// For what stands in for `model`.
    pub fn wrapped_as(self, model: &Self) -> Self {
        match model {
            Self::List(list) => self.wrapped_like(list),
            _ if model.is_literal() => self.into_literal(),
            _ => self,
        }
    }

    pub(super) fn wrapped_as_sum(self, first: &List, second: &List) -> Self {
        self.wrapped_in(match (first.wrapper, second.wrapper) {
            _ if !first.merges_with(second) => Wrapper::Bare,
            (Wrapper::Bare, only) | (only, _) => only,
        })
    }

    /// What a filter, function, macro or included template gets for this.
    pub fn passed_on(self) -> Result<Self> {
        self.copied_if_bare(Wrapper::Variable)
    }

    /// What a template gets when a filter, function or block returns this.
    pub fn returned(self) -> Result<Self> {
        match self {
            Self::Range(range) => range.items().map(Self::from),
            other => other.copied_if_bare(Wrapper::Result),
        }
        .map(|mut result| result.read())
    }

    fn wrapped_in(mut self, wrapper: Wrapper) -> Self {
        match &mut self {
            Self::List(list) => list.wrapper = wrapper,
            Self::Dict(dict) => dict.is_literal = wrapper == Wrapper::Bare,
            _ => {}
        }
        self
    }

    fn copied_if_bare(self, wrapper: Wrapper) -> Result<Self> {
        if !self.is_literal() {
            return Ok(self);
        }
        let _level = limits::descend()?;
        let copy = |member: Self| member.copied_if_bare(wrapper);
        if let Self::List(list) = &self {
            let items = list.items().into_iter().map(copy).collect::<Result<_>>()?;
            return Ok(Self::List(List::new(list.kind, items)).wrapped_in(wrapper));
        }
        let entries = self.dict()?.entries_with_faults().into_iter();
        entries.map(|(key, value)| Ok((key, copy(value)?))).collect::<Result<Entries>>().map(Self::from)
    }
}
