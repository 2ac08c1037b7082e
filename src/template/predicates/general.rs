//! Tests of type, comparison, membership and pattern.

use std::collections::HashSet;

use super::{Predicate, bare};
use crate::error::Result;
use crate::template::call::{Argument, Call};
use crate::template::filters::{Identity, compile_pattern, identity};
use crate::template::plugins;
use crate::template::python::unicode;
use crate::template::term::{Comparison, Operator, Term};
use crate::value::Mark;

const EQUAL: Predicate = |input, call| compare(input, call, Comparison::Equal);
const NOT_EQUAL: Predicate = |input, call| compare(input, call, Comparison::NotEqual);
const LESS: Predicate = |input, call| compare(input, call, Comparison::Less);
const LESS_OR_EQUAL: Predicate = |input, call| compare(input, call, Comparison::LessOrEqual);
const GREATER: Predicate = |input, call| compare(input, call, Comparison::Greater);
const GREATER_OR_EQUAL: Predicate = |input, call| compare(input, call, Comparison::GreaterOrEqual);
const SUBSET: Predicate = |input, call| Ok(members(input)?.is_subset(&members(&call.only("b")?)?));
const SUPERSET: Predicate = |input, call| Ok(members(input)?.is_superset(&members(&call.only("b")?)?));
const NAN: Predicate = |input, call| match input {
    Term::Blank => Err(input.mismatch("a number")),
    _ => bare(call, input.as_float().is_some_and(f64::is_nan)),
};
const SEQUENCE: Predicate = |input, call| bare(call, input.length().is_ok());

pub const TESTS: &[(&str, Predicate)] = &[
    ("defined", |input, call| bare(call, !matches!(input, Term::Fault(_) | Term::Blank))),
    ("undefined", |input, call| bare(call, matches!(input, Term::Fault(_) | Term::Blank))),
    ("none", |input, call| bare(call, input.is_none())),
    ("boolean", |input, call| bare(call, matches!(input, Term::Bool(_)))),
    ("true", |input, call| bare(call, matches!(input, Term::Bool(true)))),
    ("false", |input, call| bare(call, matches!(input, Term::Bool(false)))),
    ("integer", |input, call| bare(call, matches!(input, Term::Int(_)))),
    ("float", |input, call| bare(call, matches!(input, Term::Float(_)))),
    ("number", |input, call| bare(call, input.as_float().is_some())),
    ("string", |input, call| bare(call, matches!(input, Term::Str(_)))),
    ("mapping", |input, call| bare(call, matches!(input, Term::Dict(_)))),
    ("sequence", SEQUENCE),
    ("iterable", SEQUENCE),
    ("callable", |input, call| {
        let is_macro = matches!(input, Term::Foreign(_)) && input.python_attribute("arguments").is_some();
        bare(call, is_macro || matches!(input, Term::Function(_) | Term::Blank))
    }),
    ("escaped", |input, call| bare(call, input.is_markup())),
    ("lower", |input, call| bare(call, unicode::is_lower(&input.text()?))),
    ("upper", |input, call| bare(call, unicode::is_upper(&input.text()?))),
    ("filter", |input, call| exists(plugins::filter(&call.context.services, input.string()?), call)),
    ("test", |input, call| exists(plugins::test(&call.context.services, input.string()?), call)),
    ("odd", |input, call| bare(call, leaves(input, &Term::Int(2), 1)?)),
    ("even", |input, call| bare(call, leaves(input, &Term::Int(2), 0)?)),
    ("divisibleby", |input, call| leaves(input, &call.only("num")?, 0)),
    ("nan", NAN),
    ("isnan", NAN),
    ("sameas", |input, call| match (input, &call.only("other")?) {
        (Term::List(left), Term::List(right)) => Ok(left.is(right)),
        (Term::Dict(left), Term::Dict(right)) => Ok(left.is(right)),
        (left, right) => Ok(left.type_name() == right.type_name() && left.equals(right)?),
    }),
    ("==", EQUAL),
    ("eq", EQUAL),
    ("equalto", EQUAL),
    ("!=", NOT_EQUAL),
    ("ne", NOT_EQUAL),
    ("<", LESS),
    ("lt", LESS),
    ("lessthan", LESS),
    ("<=", LESS_OR_EQUAL),
    ("le", LESS_OR_EQUAL),
    (">", GREATER),
    ("gt", GREATER),
    ("greaterthan", GREATER),
    (">=", GREATER_OR_EQUAL),
    ("ge", GREATER_OR_EQUAL),
    ("in", |input, call| call.only("seq")?.contains_compared(input)),
    ("contains", |input, call| input.contains_compared(&call.only("value")?)),
    ("subset", SUBSET),
    ("issubset", SUBSET),
    ("superset", SUPERSET),
    ("issuperset", SUPERSET),
    ("any", |input, call| bare(call, has_item(input, true)?)),
    ("all", |input, call| bare(call, !has_item(input, false)?)),
    ("truthy", is_truthy),
    ("falsy", |input, call| Ok(!is_truthy(input, call)?)),
    ("match", |input, call| matches(input, call.bind(["pattern", "ignorecase", "multiline"])?, "match")),
    ("search", |input, call| matches(input, call.bind(["pattern", "ignorecase", "multiline"])?, "search")),
    ("regex", |input, call| {
        let [options @ .., kind] = call.bind(["pattern", "ignorecase", "multiline", "match_type"])?;
        matches(input, options, kind.choice(&["search", "match", "fullmatch"])?)
    }),
    ("vault_encrypted", |input, call| {
        bare(call, matches!(input, Term::Str(text) if matches!(text.mark(), Some(Mark::Decrypted(_)))))
    }),
];

fn exists<F>(found: Result<plugins::Found<F>>, call: &Call<'_>) -> Result<bool> {
    bare(call, found.map_or(Ok(false), |found| found.exists(&call.context.services))?)
}

fn compare(input: &Term, call: &Call<'_>, comparison: Comparison) -> Result<bool> {
    let other = call.only("other")?;
    // The value of an `if` without `else` goes by the other's type alone.
    for side in [input, &other].into_iter().filter(|_| !matches!(input, Term::Blank)) {
        // Dicts have no order, whatever is in them.
        if side.is_plain_list() || matches!(comparison, Comparison::Equal | Comparison::NotEqual) {
            side.compared()?;
        }
    }
    comparison.holds(input, &other)
}

fn leaves(number: &Term, divisor: &Term, remainder: i128) -> Result<bool> {
    Operator::Remainder.apply(number, divisor)?.equals(&remainder.into())
}

fn members(set: &Term) -> Result<HashSet<Identity>> {
    set.items_with_faults()?.into_iter().map(|item| identity(&item.hashable()?)).collect()
}

fn has_item(input: &Term, truth: bool) -> Result<bool> {
    let verdicts =
        input.items_with_faults()?.into_iter().map(|item| item.is_true().map(|found| found == truth));
    verdicts.into_iter().find(|verdict| !matches!(verdict, Ok(false))).unwrap_or(Ok(false))
}

fn is_truthy(input: &Term, call: &Call<'_>) -> Result<bool> {
    let [convert] = call.bind(["convert_bool"])?;
    match input {
        Term::Str(_) if convert.flag(false)? => {
            input.to_value()?.to_flag().map_or_else(|| input.is_true(), Ok)
        }
        _ if convert.flag(false)? => input.inspect_deeply()?.is_true(),
        _ => input.is_true(),
    }
}

fn matches(input: &Term, [pattern, ignore_case, multiline]: [Argument; 3], kind: &str) -> Result<bool> {
    let (regex, text) =
        (compile_pattern(pattern.or("").string()?, &ignore_case, &multiline)?, input.decoded()?);
    match kind {
        "match" => Ok(regex.match_start(&text)?.is_some()),
        "fullmatch" => regex.matches_whole(&text),
        _ => regex.is_match(&text),
    }
}
