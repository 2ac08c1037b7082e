//! Equality, order and membership, with Python's refusal to order unlike things.

use std::cmp::Ordering;

use super::{Range, Term};
use crate::error::{Error, Result};
use crate::template::limits;

#[derive(Clone, Copy, PartialEq, Eq)]
pub enum Comparison {
    Equal,
    NotEqual,
    Less,
    LessOrEqual,
    Greater,
    GreaterOrEqual,
    In,
    NotIn,
}

impl Comparison {
    pub const ALL: [Self; 8] = [
        Self::Equal,
        Self::NotEqual,
        Self::Less,
        Self::LessOrEqual,
        Self::Greater,
        Self::GreaterOrEqual,
        Self::In,
        Self::NotIn,
    ];

    pub fn holds(self, left: &Term, right: &Term) -> Result<bool> {
        Ok(match self {
            Self::Equal => left.equals(right)?,
            Self::NotEqual => !left.equals(right)?,
            Self::Less => left.order(right)?.is_some_and(Ordering::is_lt),
            Self::LessOrEqual => left.order(right)?.is_some_and(Ordering::is_le),
            Self::Greater => left.order(right)?.is_some_and(Ordering::is_gt),
            Self::GreaterOrEqual => left.order(right)?.is_some_and(Ordering::is_ge),
            Self::In => right.contains(left)?,
            Self::NotIn => !right.contains(left)?,
        })
    }
}

impl Term {
    pub fn equals(&self, other: &Term) -> Result<bool> {
        Ok(match (self.check()?, other.check()?) {
            (Self::Str(left), Self::Str(right)) => left == right,
            (Self::None, Self::None) | (Self::Omit, Self::Omit) | (Self::Blank, Self::Blank) => true,
            (Self::Range(left), Self::Range(right)) => {
                let outline = |range: &Range| (range.len(), [0, 1].map(|index| range.get(index)?.as_int()));
                outline(left) == outline(right)
            }
            (Self::Zone(left), Self::Zone(right)) => left.offset == right.offset,
            (Self::Foreign(left), Self::Foreign(right)) => left == right,
            (Self::List(left), Self::List(right)) => {
                left.is_tuple() == right.is_tuple()
                    && left.len() == right.len()
                    && (left.is(right) || first_difference(self, other)?.is_none())
            }
            (Self::Dict(left), Self::Dict(right)) if left.is(right) => true,
            (Self::Dict(left), Self::Dict(right)) if left.len() == right.len() => {
                let _level = limits::descend()?;
                // Python asks a subclass first, and the order decides whether a fault is met.
                let (left, right) =
                    if left.is_literal && !right.is_literal { (right, left) } else { (left, right) };
                for (key, value) in left.entries_with_faults() {
                    limits::spend(1)?;
                    if !right.get(&key).map_or(Ok(false), |counterpart| value.equals(&counterpart))? {
                        return Ok(false);
                    }
                }
                true
            }
            _ => self.scalar_order(other) == Some(Some(Ordering::Equal)),
        })
    }

    /// `None` when either is NaN.
    pub fn order(&self, other: &Term) -> Result<Option<Ordering>> {
        match (self.check()?, other.check()?) {
            (Self::Str(left), Self::Str(right)) => Ok(Some(left.as_str().cmp(right))),
            (Self::List(left), Self::List(right)) if left.is_tuple() == right.is_tuple() => {
                let _level = limits::descend()?;
                match first_difference(self, other)? {
                    Some((left, right)) => left.order(&right),
                    None => Ok(Some(left.len().cmp(&right.len()))),
                }
            }
            _ => self.scalar_order(other).ok_or_else(|| {
                let is_text_and_number =
                    |text: &Term, number: &Term| text.as_str().and(number.as_float()).is_some();
                let needs_number = is_text_and_number(self, other) || is_text_and_number(other, self);
                Error::failed(format!("cannot order {} and {}", self.type_name(), other.type_name()))
                    .with_hint(needs_number.then_some("turn the text into a number with '| int'"))
            }),
        }
    }

    fn scalar_order(&self, other: &Term) -> Option<Option<Ordering>> {
        match (self, other) {
            (Self::Moment(left), Self::Moment(right)) => {
                left.since(right).map(|span| Some(span.microseconds.cmp(&0)))
            }
            (Self::Span(left), Self::Span(right)) => Some(Some(left.microseconds.cmp(&right.microseconds))),
            (Self::Bytes(left), Self::Bytes(right)) => Some(Some(left.cmp(right))),
            _ => {
                // Large integers that round to one float still differ.
                let whole = |term: &Term| term.as_int().or(term.as_float().map(|number| number as i128));
                let rough = self.as_float()?.partial_cmp(&other.as_float()?);
                Some(rough.map(|order| order.then(whole(self).cmp(&whole(other)))))
            }
        }
    }

    /// Python's `needle in self`.
    pub fn contains(&self, needle: &Term) -> Result<bool> {
        match self {
            Self::Str(text) => Ok(text.contains(needle.string()?)),
            Self::Bytes(bytes) if let Self::Bytes(part) = needle => {
                Ok(part.is_empty() || bytes.windows(part.len()).any(|window| *window == **part))
            }
            Self::Bytes(bytes) => {
                let byte =
                    u8::try_from(needle.int()?).map_err(|_| Error::failed("a byte is from 0 to 255"))?;
                Ok(bytes.contains(&byte))
            }
            Self::Dict(_) if matches!(needle, Self::Omit | Self::Blank | Self::Range(_)) => Ok(false),
            Self::Dict(dict) => Ok(dict.contains(&needle.to_key()?)),
            Self::Range(range) => Ok(needle.check()?.as_float().is_some_and(|number| {
                let steps = (number - range.start as f64) / range.step as f64;
                steps.fract() == 0.0 && (0.0..range.len() as f64).contains(&steps)
            })),
            _ => {
                let mut verdicts = self.items_with_faults()?.into_iter().map(|item| item.equals(needle));
                verdicts.find(|verdict| !matches!(verdict, Ok(false))).unwrap_or(Ok(false))
            }
        }
    }

    /// `needle in self` within a plugin: see `compared`.
    pub fn contains_compared(&self, needle: &Term) -> Result<bool> {
        match self {
            Self::Range(range) if range.len() > 0 => self.contains(needle.compared()?),
            Self::List(_) => Ok(needle.position_in(&self.compared()?.items_with_faults()?)?.is_some()),
            _ => self.contains(needle),
        }
    }

    /// Python's `list.index`, which is a method: see `compared`.
    pub fn position_in(&self, items: &[Term]) -> Result<Option<usize>> {
        for (index, item) in items.iter().enumerate() {
            if item.compared()?.equals(self.compared()?)? {
                return Ok(Some(index));
            }
        }
        Ok(None)
    }
}

fn first_difference(left: &Term, right: &Term) -> Result<Option<(Term, Term)>> {
    let _level = limits::descend()?;
    for (left, right) in left.items_with_faults()?.into_iter().zip(right.items_with_faults()?) {
        limits::spend(1)?;
        if !left.equals(&right)? {
            return Ok(Some((left, right)));
        }
    }
    Ok(None)
}

/// A stable sort. It is written out because the standard one cannot stop at a comparison that fails.
pub fn sort_by_key(
    items: Vec<Term>,
    reverse: bool,
    key: impl Fn(&Term) -> Result<Term>,
) -> Result<Vec<Term>> {
    let keys = items.iter().map(key).collect::<Result<Vec<_>>>()?;
    let overtakes = if reverse { Comparison::Greater } else { Comparison::Less };
    let mut order: Vec<usize> = (0..items.len()).collect();
    let mut width = 1;
    while width < order.len() {
        let mut merged = Vec::with_capacity(order.len());
        for run in order.chunks(width * 2) {
            let (mut left, mut right) = run.split_at(width.min(run.len()));
            while let (Some(&first), Some(&second)) = (left.first(), right.first()) {
                let side = if overtakes.holds(&keys[second], &keys[first])? { &mut right } else { &mut left };
                merged.extend(side.split_off_first());
            }
            merged.extend(left.iter().chain(right));
        }
        order = merged;
        width *= 2;
    }
    Ok(order.into_iter().map(|index| items[index].clone()).collect())
}
