//! Filters that take lists as sets.

use std::collections::{HashMap, HashSet};

use crate::error::Result;
use crate::template::call::{Call, Function};
use crate::template::limits;
use crate::template::python::NumberSet;
use crate::template::term::{Operator, Term};
use crate::value::{LONG, Value};

pub const FILTERS: &[(&str, Function)] = &[
    ("union", |input, call| combine(input, call, |_, _| true, NumberSet::union)),
    ("intersect", |input, call| combine(input, call, |left, right| left && right, NumberSet::intersection)),
    ("difference", |input, call| combine(input, call, |left, right| left && !right, NumberSet::difference)),
    ("symmetric_difference", |input, call| {
        combine(input, call, |left, right| left != right, NumberSet::symmetric_difference)
    }),
];

/// What makes an item the same as another in a set.
#[derive(PartialEq, Eq, Hash)]
pub enum Identity {
    Value(Value),
    Sequence {
        is_tuple: bool,
        items: Vec<Identity>,
    },
    /// The `repr` of what cannot be stored, or would not be told from text once it is.
    Other(String),
}

pub fn identity(item: &Term) -> Result<Identity> {
    Ok(match item {
        Term::List(list) => {
            let _level = limits::descend()?;
            let items = list.items().iter().map(identity).collect::<Result<_>>()?;
            Identity::Sequence { is_tuple: list.is_tuple(), items }
        }
        Term::Omit | Term::Blank | Term::Range(_) | Term::Span(_) | Term::Bytes(_) => {
            Identity::Other(item.repr()?)
        }
        _ => item.to_value().map(Identity::Value).or_else(|_| item.repr().map(Identity::Other))?,
    })
}

/// Keeps each distinct item for which `keep(in left, in right)` holds. Numbers come in Python's order, and all
/// else in order of first appearance.
fn combine(
    input: &Term,
    call: &Call<'_>,
    keep: fn(bool, bool) -> bool,
    of_numbers: fn(&NumberSet, &NumberSet) -> NumberSet,
) -> Result<Term> {
    let other = call.only("b")?;
    let (left, right) = (input.items()?, other.items()?);
    if let Some((left, right)) = NumberSet::of(&left).zip(NumberSet::of(&right)) {
        return Ok(of_numbers(&left, &right).items().into());
    }
    // What Python cannot put in a set, Ansible adds up as lists, or looks for with `in`.
    if !left.iter().chain(&right).all(Term::is_hashable) {
        if keep(false, true) {
            Operator::Add.apply(input, &other)?;
        } else if other.inspect_deeply().and(input.inspect_deeply()).is_err() {
            return sift(left, &other, keep(true, true));
        } else if !matches!(other, Term::List(_)) {
            left.iter().try_for_each(|item| other.contains(item).map(drop))?;
        }
    }
    let members = |items: &[Term]| items.iter().map(identity).collect::<Result<HashSet<_>>>();
    let (in_left, in_right, mut seen, mut kept) =
        (members(&left)?, members(&right)?, HashSet::new(), Vec::new());
    for item in left.into_iter().chain(right) {
        let key = identity(&item)?;
        if keep(in_left.contains(&key), in_right.contains(&key)) && seen.insert(key) {
            kept.push(item);
        }
    }
    Ok(kept.into())
}

/// The distinct items that are in `other`, or are not. This is slow, but meets a fault only if it compares it.
fn sift(items: Vec<Term>, other: &Term, wanted: bool) -> Result<Term> {
    let mut kept = Vec::new();
    for item in items {
        limits::spend(other.length()? + kept.len())?;
        if other.contains_compared(&item)? == wanted && item.position_in(&kept)?.is_none() {
            kept.push(item);
        }
    }
    Ok(kept.into())
}

/// The `items` that Python's `in` does not find in `list`.
pub fn not_in(items: Vec<Term>, list: &Term) -> Result<Vec<Term>> {
    let members = list.items_with_faults()?;
    let entry = |member: &Term| Some((identity(member).ok()?, member.clone()));
    let index: Option<HashMap<_, _>> =
        if members.len() < LONG { None } else { members.iter().map(entry).collect() };
    let mut kept = Vec::new();
    for item in items {
        let is_member = match index.as_ref().and_then(|index| Some(index.get(&identity(&item).ok()?))) {
            Some(None) => false,
            Some(Some(twin)) if twin.equals(&item)? => true,
            _ => list.contains(&item)?,
        };
        kept.extend((!is_member).then_some(item));
    }
    Ok(kept)
}
