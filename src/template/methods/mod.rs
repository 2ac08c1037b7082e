//! The methods and attributes of Python's own types.

mod bytes;
mod containers;
mod numbers;
pub mod strings;
mod times;

pub use containers::CYCLER_ITEMS;
pub use times::format_moment;

use super::call::{Call, Function};
use super::term::{Bound, Term};
use crate::error::Result;

type Methods = &'static [(&'static str, Function)];

/// An attribute's value, or a method bound to `holder`.
pub fn attribute(holder: &Term, name: &str) -> Option<Term> {
    let (tables, value): (&[Methods], _) = match holder {
        Term::Str(_) => (&[strings::METHODS, bytes::TEXT_METHODS], None),
        Term::Bytes(_) => (&[bytes::METHODS], None),
        Term::List(list) if list.is_tuple() => (&[containers::TUPLE_METHODS], None),
        Term::List(_) => (&[containers::LIST_METHODS], None),
        Term::Range(range) => {
            let bounds = [("start", range.start), ("stop", range.stop), ("step", range.step)];
            (
                &[containers::RANGE_METHODS],
                bounds.into_iter().find(|(known, _)| *known == name).map(|(_, bound)| bound.into()),
            )
        }
        Term::Dict(dict) if matches!(name, "next" | "reset") && dict.contains(&CYCLER_ITEMS.into()) => {
            (&[containers::CYCLER_METHODS], None)
        }
        Term::Dict(_) => (&[containers::DICT_METHODS], None),
        Term::Int(_) | Term::Bool(_) => (
            &[numbers::METHODS, numbers::INTEGER_METHODS, bytes::INTEGER_METHODS],
            numbers::field(holder, name),
        ),
        Term::Float(_) => (&[numbers::METHODS, numbers::FLOAT_METHODS], numbers::field(holder, name)),
        Term::Moment(moment) => (times::moment_methods(moment.kind), times::moment_field(moment, name)),
        Term::Span(span) => (&[times::SPAN_METHODS], times::span_field(*span, name)),
        Term::Zone(zone) => (&[times::ZONE_METHODS], times::zone_field(zone, name)),
        _ => return None,
    };
    let method = tables.iter().copied().flatten().find(|(known, _)| *known == name);
    value.or_else(|| method.map(|&(name, function)| Term::bound(name, holder.clone(), function)))
}

/// Calls a method or a function.
pub fn invoke(Bound { name, receiver, function }: &Bound, call: &Call<'_>) -> Result<Term> {
    match *name {
        "range" => function(receiver, call),
        "values" | "items" if !receiver.is_literal() => function(receiver.inspect()?, call),
        "values" | "items" | "copy" => function(&receiver.clone().returned()?, call),
        _ if receiver.is_markup() => {
            Ok(function(receiver, &strings::escape_arguments(name, call)?)?.made_from(receiver))
        }
        _ => function(receiver, call)?.returned(),
    }
}
