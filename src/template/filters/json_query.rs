//! JMESPath. The crate parses a query, but its own interpreter would sort keys and copy all the
//! data, so the query is run here, on terms.

use jmespath::ast::{Ast, Comparator};

use crate::error::{Error, Result};
use crate::python::json::Layout;
use crate::template::call::{Call, Function};
use crate::template::limits;
use crate::template::methods::strings;
use crate::template::python::{parse_float, parse_int};
use crate::template::term::{self, Comparison, Entries, Operator, Term, sort_by_key};
use crate::value::Value;

/// The parser recurses without a limit of its own.
const MAX_QUERY_BYTES: usize = 4096;

pub const FILTERS: &[(&str, Function)] = &[("json_query", json_query)];

fn json_query(input: &Term, call: &Call<'_>) -> Result<Term> {
    let query = call.only("expr")?;
    if query.string()?.len() > MAX_QUERY_BYTES {
        return Err(Error::failed(format!("the query is longer than {MAX_QUERY_BYTES} bytes")));
    }
    if matches!(input, Term::Blank) {
        return Err(input.mismatch("a value to query"));
    }
    let tree = jmespath::parse(&quote_bare_literals(query.string()?)).map_err(|error| {
        Error::failed(format!("the query is not valid at column {}: {}", error.column + 1, error.reason))
    })?;
    search(&tree, input)
}

/// Python's JMESPath still reads `` `word` `` as a string, and playbooks rely on it.
fn quote_bare_literals(query: &str) -> String {
    let (mut out, mut rest) = (String::new(), query);
    while let Some(start) = rest.find(['`', '\'', '"']) {
        let (quote, inside) = rest[start..].split_at(1);
        let Some((end, _)) = inside.match_indices(quote).find(|(at, _)| !inside[..*at].ends_with('\\'))
        else {
            break;
        };
        let is_bare =
            quote == "`" && serde_json::from_str::<Value>(&inside[..end].replace("\\`", "`")).is_err();
        let content =
            if is_bare { format!("\"{}\"", inside[..end].trim_start()) } else { inside[..end].to_owned() };
        out.extend([&rest[..start], quote, &content, quote]);
        rest = &inside[end + 1..];
    }
    out + rest
}

fn search(node: &Ast, data: &Term) -> Result<Term> {
    let _level = limits::descend()?;
    let is_list = data.is_plain_list();
    let found = match node {
        Ast::Identity { .. } => data.clone(),
        Ast::Literal { value, .. } => Term::data(&serde_json::to_value(&**value).unwrap_or_default().into()),
        Ast::Field { name, .. } => data.dict().ok().and_then(|dict| dict.field(name)).into(),
        Ast::Index { idx, .. } if is_list => data.element(&(*idx).into()).into(),
        Ast::Slice { start, stop, step, .. } if is_list => {
            term::slice(data, &(*start).into(), &(*stop).into(), &(*step).into())?
        }
        Ast::Subexpr { lhs, rhs, .. } => search(rhs, &search(lhs, data)?)?,
        Ast::Not { node, .. } => (!is_true(&search(node, data)?)?).into(),
        Ast::And { lhs, rhs, .. } | Ast::Or { lhs, rhs, .. } => match search(lhs, data)? {
            left if is_true(&left)? == matches!(node, Ast::Or { .. }) => left,
            _ => search(rhs, data)?,
        },
        Ast::Condition { predicate, then, .. } if is_true(&search(predicate, data)?)? => search(then, data)?,
        Ast::Comparison { comparator, lhs, rhs, .. } => {
            compare(comparator, &search(lhs, data)?, &search(rhs, data)?)?
        }
        Ast::ObjectValues { node, .. } => match search(node, data)? {
            Term::Dict(dict) => dict.entries()?.into_values().collect(),
            _ => Term::None,
        },
        Ast::Flatten { node, .. } => match search(node, data)? {
            list if list.is_plain_list() => {
                let spread = |item: Term| if item.is_plain_list() { item.items() } else { Ok(vec![item]) };
                list.items()?.into_iter().map(spread).collect::<Result<Vec<_>>>()?.concat().into()
            }
            _ => Term::None,
        },
        Ast::Projection { lhs, rhs, .. } => match search(lhs, data)? {
            list if list.is_plain_list() => {
                each(rhs, &list)?.into_iter().filter(|item| !item.is_none()).collect()
            }
            _ => Term::None,
        },
        Ast::MultiList { elements, .. } if !data.is_none() => {
            elements.iter().map(|element| search(element, data)).collect::<Result<Term>>()?
        }
        Ast::MultiHash { elements, .. } if !data.is_none() => {
            let entries =
                elements.iter().map(|pair| Ok((Value::from(&pair.key), search(&pair.value, data)?)));
            entries.collect::<Result<Entries>>()?.into()
        }
        Ast::Function { name, args, .. } => {
            call(name, args, data).map_err(|error| error.context(format_args!("{name}()")))?
        }
        _ => Term::None,
    };
    found.checked()
}

fn each(node: &Ast, list: &Term) -> Result<Vec<Term>> {
    list.plain_list()?.items().iter().map(|item| search(node, item.check()?)).collect()
}

/// Unlike in Python, zero is true.
fn is_true(term: &Term) -> Result<bool> {
    Ok(is_number(term) || term.is_true()?)
}

fn is_number(term: &Term) -> bool {
    matches!(term, Term::Int(_) | Term::Float(_))
}

fn compare(comparator: &Comparator, left: &Term, right: &Term) -> Result<Term> {
    let can_order = |term: &Term| is_number(term) || term.as_str().is_some();
    let comparison = match comparator {
        Comparator::Equal | Comparator::NotEqual => {
            let is_equal = is_number(left) == is_number(right) && left.equals(right)?;
            return Ok((is_equal == matches!(comparator, Comparator::Equal)).into());
        }
        _ if !can_order(left) || !can_order(right) => return Ok(Term::None),
        Comparator::LessThan => Comparison::Less,
        Comparator::LessThanEqual => Comparison::LessOrEqual,
        Comparator::GreaterThan => Comparison::Greater,
        Comparator::GreaterThanEqual => Comparison::GreaterOrEqual,
    };
    comparison.holds(left, right).map(Term::from)
}

fn call(name: &str, arguments: &[Ast], data: &Term) -> Result<Term> {
    match (name, arguments) {
        ("map", [Ast::Expref { ast, .. }, list]) => each(ast, &search(list, data)?).map(Term::from),
        ("sort_by" | "min_by" | "max_by", [list, Ast::Expref { ast, .. }]) => {
            ordered(name, &search(list, data)?, |item| search(ast, item))
        }
        _ => {
            apply(name, &arguments.iter().map(|argument| search(argument, data)).collect::<Result<Vec<_>>>()?)
        }
    }
}

fn ordered(name: &str, list: &Term, key: impl Fn(&Term) -> Result<Term>) -> Result<Term> {
    let sorted = sort_by_key(list.plain_list()?.items(), name.starts_with("max"), key)?;
    Ok(if name.starts_with("sort") { sorted.into() } else { sorted.into_iter().next().into() })
}

fn apply(name: &str, arguments: &[Term]) -> Result<Term> {
    let sum = |list: &Term| {
        list.plain_list()?.items().iter().try_fold(Term::Int(0), |sum, item| Operator::Add.apply(&sum, item))
    };
    Ok(match (name, arguments) {
        ("abs", [Term::Int(number)]) => number.saturating_abs().into(),
        ("abs", [number]) => number.float()?.abs().into(),
        ("ceil", [number]) => Term::Int(number.float()?.ceil() as i128),
        ("floor", [number]) => Term::Int(number.float()?.floor() as i128),
        ("sum", [list]) => sum(list)?,
        ("avg", [list]) if list.plain_list()?.len() == 0 => Term::None,
        ("avg", [list]) => Operator::Divide.apply(&sum(list)?, &list.length()?.into())?,
        ("sort" | "min" | "max", [list]) => ordered(name, list, |item| Ok(item.clone()))?,
        ("length", [subject @ (Term::Str(_) | Term::Dict(_))]) => subject.length()?.into(),
        ("length", [list]) => list.plain_list()?.len().into(),
        ("contains", [subject @ (Term::Str(_) | Term::List(_)), needle]) => subject.contains(needle)?.into(),
        ("starts_with", [text, prefix]) => text.string()?.starts_with(prefix.string()?).into(),
        ("ends_with", [text, suffix]) => text.string()?.ends_with(suffix.string()?).into(),
        ("join", [separator, list]) => {
            let items = list.plain_list()?.items();
            strings::join_parts(
                &items.iter().map(Term::string).collect::<Result<Vec<_>>>()?,
                separator.string()?,
            )?
        }
        ("reverse", [Term::Str(text)]) => text.chars().rev().collect::<String>().into(),
        ("reverse", [list]) => list.plain_list()?.items().into_iter().rev().collect(),
        ("keys", [object @ Term::Dict(_)]) => object.items()?.into(),
        ("values", [object]) => object.dict()?.entries()?.into_values().collect(),
        ("merge", [_, ..]) => {
            let layers =
                arguments.iter().map(|object| object.dict()?.entries()).collect::<Result<Vec<_>>>()?;
            layers.into_iter().flatten().collect::<Entries>().into()
        }
        ("not_null", [_, ..]) => arguments.iter().find(|argument| !argument.is_none()).cloned().into(),
        ("to_array", [same @ Term::List(_)]) | ("to_string", [same @ Term::Str(_)]) => same.clone(),
        ("to_array", [item]) => vec![item.clone()].into(),
        ("to_string", [subject]) => {
            let layout = Layout {
                indent: None,
                between_items: ",",
                after_key: ":",
                sort_keys: false,
                ensure_ascii: true,
            };
            layout.dump(&subject.to_value()?).into()
        }
        ("to_number", [Term::Str(text)]) => {
            parse_int(text, 10).map_or_else(|| parse_float(text).into(), Term::Int)
        }
        ("to_number", [subject]) => is_number(subject).then(|| subject.clone()).into(),
        ("type", [subject]) => Term::from(match subject {
            Term::Bool(_) => "boolean",
            Term::Int(_) | Term::Float(_) => "number",
            Term::List(_) => "array",
            Term::Dict(_) => "object",
            Term::None => "null",
            _ => "string",
        }),
        _ => return Err(Error::failed("there is no such function for these arguments")),
    })
}
