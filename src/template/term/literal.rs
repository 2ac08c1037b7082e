//! Lists and dicts that a template spells out. Ansible copies one whenever it is printed or passed on, so a
//! later change to either side does not reach the other. It never copies those of variables and filters.

use super::{Entries, List, Term};
use crate::error::Result;
use crate::template::limits;

impl Term {
    pub fn is_literal(&self) -> bool {
        match self {
            Self::List(list) => list.is_literal,
            Self::Dict(dict) => dict.is_literal,
            _ => false,
        }
    }

    pub fn literal_if(mut self, is_literal: bool) -> Self {
        match &mut self {
            Self::List(list) => list.is_literal = is_literal,
            Self::Dict(dict) => dict.is_literal = is_literal,
            _ => {}
        }
        self
    }

    /// What a filter, function, macro or included template gets for this.
    pub fn passed_on(self) -> Result<Self> {
        if !self.is_literal() {
            return Ok(self);
        }
        let _level = limits::descend()?;
        if let Self::List(list) = &self {
            let items = list.items().into_iter().map(Self::passed_on).collect::<Result<_>>()?;
            return Ok(Self::List(List::new(list.kind, items)));
        }
        let entries = self.dict()?.entries_with_faults().into_iter();
        entries.map(|(key, value)| Ok((key, value.passed_on()?))).collect::<Result<Entries>>().map(Self::from)
    }

    /// What a template gets when a filter or function returns this.
    pub fn returned(self) -> Result<Self> {
        match self {
            Self::Range(range) => range.items().map(Self::from),
            other => other.passed_on(),
        }
    }
}
