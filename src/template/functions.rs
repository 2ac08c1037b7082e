//! The names that every template has: `range`, `dict`, `lookup`, `omit` and the rest.

use std::sync::Arc;

use jiff::Timestamp;
use jiff::tz::TimeZone;

use super::call::{Call, Function};
use super::term::{Entries, Moment, Range, Term};
use super::{lookups, memo, methods};
use crate::error::{Error, Result};

/// The machine makes namespaces itself.
pub const NAMESPACE: &str = "namespace";

const FUNCTIONS: &[(&str, Function)] = &[
    ("range", range),
    ("dict", |_, call| entries(call).map(Term::from)),
    (NAMESPACE, |_, call| entries(call).map(Term::from)),
    ("lookup", |_, call| lookups::invoke(call, false)),
    ("query", |_, call| lookups::invoke(call, true)),
    ("q", |_, call| lookups::invoke(call, true)),
    ("now", now),
    ("undef", undef),
    ("joiner", joiner),
    ("cycler", cycler),
];

pub fn global(name: &str) -> Option<Term> {
    if name == "omit" {
        return Some(Term::Omit);
    }
    FUNCTIONS
        .iter()
        .find(|(known, _)| *known == name)
        .map(|&(name, function)| Term::bound(name, Term::None, function))
}

pub fn is_lookup(name: &str) -> bool {
    matches!(name, "lookup" | "query" | "q")
}

/// What Python's `dict()` makes of its arguments.
pub fn entries(call: &Call<'_>) -> Result<Entries> {
    let mut entries = match &call.positional[..] {
        [] => Entries::new(),
        [Term::Dict(dict)] => dict.entries()?,
        [blank @ Term::Blank] => return Err(blank.mismatch("a dict or a list of pairs")),
        [pairs] => {
            let entry = |pair: &Term| match &pair.items()?[..] {
                [key, value] => Ok((key.to_key()?, value.clone())),
                _ => Err(Error::failed("each item must be a pair of a key and a value")),
            };
            pairs.items()?.iter().map(entry).collect::<Result<_>>()?
        }
        _ => return Err(Error::failed("it takes at most one positional argument")),
    };
    entries.extend(call.named.iter().map(|(name, value)| (name.into(), value.clone())));
    Ok(entries)
}

fn range(_: &Term, call: &Call<'_>) -> Result<Term> {
    call.options([])?;
    let bound = |term: &Term| i64::try_from(term.int()?).map_err(|_| Error::failed("a bound is too large"));
    let range = match call.positional.iter().map(bound).collect::<Result<Vec<_>>>()?[..] {
        [stop] => Range { start: 0, stop, step: 1 },
        [start, stop] => Range { start, stop, step: 1 },
        [_, _, 0] => return Err(Error::failed("the step cannot be zero")),
        [start, stop, step] => Range { start, stop, step },
        _ => return Err(Error::failed("it takes one to three arguments")),
    };
    if call.context.is_compat() && range.len() <= super::limits::MAX_ITEMS {
        return range.items().map(Term::from);
    }
    Ok(Term::Range(Arc::new(range)))
}

fn now(_: &Term, call: &Call<'_>) -> Result<Term> {
    memo::note_other_source();
    let [utc, format] = call.bind(["utc", "fmt"])?;
    let now = Timestamp::now();
    let moment =
        if utc.flag(false)? { Moment::naive(TimeZone::UTC.to_datetime(now)) } else { Moment::local(now) };
    match format.optional_string()? {
        None | Some("") => Ok(Term::Moment(moment)),
        Some(format) => methods::format_moment(&moment, format).map(Term::from),
    }
}

fn undef(_: &Term, call: &Call<'_>) -> Result<Term> {
    let [hint] = call.bind(["hint"])?;
    Ok(Error::undefined(
        hint.nullable().string_or("a mandatory variable is undefined: its default was not overridden")?,
    )
    .into())
}

/// A function that gives nothing the first time, and the separator after that.
fn joiner(_: &Term, call: &Call<'_>) -> Result<Term> {
    let [separator] = call.bind(["sep"])?;
    Ok(Term::bound("joiner", vec![separator.or(", "), "".into()].into(), |pending, call| {
        call.bare(
            pending
                .list()?
                .change(|pending| if pending.len() > 1 { pending.pop() } else { pending.first().cloned() }),
        )
    }))
}

/// A dict with `current`, `next()` and `reset()`.
fn cycler(_: &Term, call: &Call<'_>) -> Result<Term> {
    call.options([])?;
    let first = call.positional.first().ok_or_else(|| Error::failed("it needs at least one item"))?;
    let items = Term::tuple(call.positional.clone());
    Ok(Term::record([(methods::CYCLER_ITEMS, items), ("pos", Term::Int(0)), ("current", first.clone())]))
}
