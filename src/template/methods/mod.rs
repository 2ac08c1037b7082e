//! The methods and attributes of Python's own types.

mod containers;
mod numbers;
pub mod strings;
mod times;

pub use containers::CYCLER_ITEMS;
pub use times::format_moment;

use super::term::Term;

/// An attribute's value, or a method bound to `holder`.
pub fn attribute(holder: &Term, name: &str) -> Option<Term> {
    let (methods, value) = match holder {
        Term::Str(_) => (strings::METHODS, None),
        Term::List(list) if list.is_tuple() => (containers::TUPLE_METHODS, None),
        Term::List(_) => (containers::LIST_METHODS, None),
        Term::Dict(dict) if matches!(name, "next" | "reset") && dict.contains(&CYCLER_ITEMS.into()) => {
            (containers::CYCLER_METHODS, None)
        }
        Term::Dict(_) => (containers::DICT_METHODS, None),
        Term::Int(_) | Term::Bool(_) => (numbers::INTEGER_METHODS, None),
        Term::Float(_) => (numbers::FLOAT_METHODS, None),
        Term::Moment(moment) => (times::MOMENT_METHODS, times::moment_field(moment, name)),
        Term::Span(span) => (times::SPAN_METHODS, times::span_field(*span, name)),
        _ => return None,
    };
    let method = methods.iter().find(|(known, _)| *known == name);
    value.or_else(|| method.map(|&(name, function)| Term::bound(name, holder.clone(), function)))
}
