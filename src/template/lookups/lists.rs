//! Lookups that only rearrange their terms.

use super::Lookup;
use crate::error::{Error, Result};
use crate::template::call::Call;
use crate::template::filters::product;
use crate::template::limits;
use crate::template::python::Random;
use crate::template::term::Term;

pub const LOOKUPS: &[(&str, Lookup)] = &[
    ("list", |call| Ok(terms(call)?.to_vec())),
    ("items", |call| spread(terms(call)?)),
    ("indexed_items", |call| {
        let items = spread(terms(call)?)?.into_iter().enumerate();
        Ok(items.map(|(index, item)| Term::tuple(vec![index.into(), item])).collect())
    }),
    ("dict", |call| {
        let mut items = Vec::new();
        for term in terms(call)? {
            let entries = term.dict()?.entries()?.into_iter();
            items.extend(
                entries.map(|(key, value)| Term::record([("key", Term::key(&key)), ("value", value)])),
            );
        }
        Ok(items)
    }),
    ("nested", nested),
    ("together", |call| {
        let columns = columns(call)?;
        let row = |index| {
            columns.iter().map(|column| column.get(index).cloned().unwrap_or_default()).collect::<Vec<Term>>()
        };
        (0..columns.iter().map(Vec::len).max().unwrap_or(0))
            .map(|index| spread(&row(index)).map(Term::from))
            .collect()
    }),
    ("subelements", subelements),
    ("random_choice", |call| match terms(call)? {
        [] => Ok(Vec::new()),
        choices => Ok(vec![Random::System.choose(choices)?]),
    }),
];

pub const COMMUNITY_LOOKUPS: &[(&str, Lookup)] = &[
    ("flattened", |call| flattened(terms(call)?)),
    ("cartesian", |call| {
        let listed = |term: &Term| match term {
            Term::Str(text) => vec![Term::from(text.trim())].into(),
            Term::List(_) | Term::Dict(_) | Term::Range(_) => term.clone(),
            _ => vec![term.clone()].into(),
        };
        let columns = columns(&Call::new(call.context, terms(call)?.iter().map(listed).collect()))?;
        product(columns.iter())?.iter().map(|row| spread(row).map(Term::from)).collect()
    }),
];

/// The terms of a lookup that has no options.
pub fn terms<'a>(call: &'a Call<'_>) -> Result<&'a [Term]> {
    call.options([]).map(|[]| &call.positional[..])
}

/// Replaces each list among `terms` with its items.
fn spread(terms: &[Term]) -> Result<Vec<Term>> {
    let mut items = Vec::new();
    for term in terms {
        items.extend(if matches!(term.check()?, Term::List(_)) { term.items()? } else { vec![term.clone()] });
    }
    Ok(items)
}

/// Each further list flattens the rows by one more level, and so does the end.
fn nested(call: &Call<'_>) -> Result<Vec<Term>> {
    let (first, others) = terms(call)?.split_first().ok_or_else(no_lists)?;
    let mut rows = first.items()?;
    for list in others {
        if rows.is_empty() {
            break;
        }
        rows = product([rows, list.items()?].iter())?
            .iter()
            .map(|pair| spread(pair).map(Term::from))
            .collect::<Result<_>>()?;
    }
    rows.iter().map(|row| spread(&row.items()?).map(Term::from)).collect()
}

/// A list ends at the text `None` or `null`.
fn flattened(terms: &[Term]) -> Result<Vec<Term>> {
    let _level = limits::descend()?;
    let mut flat = Vec::new();
    for term in terms {
        let mut term = term.clone();
        while term.type_name() == "list" && term.length()? == 1 {
            limits::spend(1)?;
            term = term.items()?.remove(0);
        }
        match term.compared()?.as_str() {
            Some("None" | "null") => break,
            Some(text) if text.trim() != text => flat.extend(flattened(&[text.trim().into()])?),
            _ if term.type_name() == "list" => flat.extend(flattened(&term.items()?)?),
            _ => flat.push(term),
        }
    }
    Ok(flat)
}

fn no_lists() -> Error {
    Error::failed("it needs at least one list")
}

fn columns(call: &Call<'_>) -> Result<Vec<Vec<Term>>> {
    match terms(call)? {
        [] => Err(no_lists()),
        lists => lists.iter().map(Term::items).collect(),
    }
}

/// Unlike the filter of the same name, this takes the list out of its parent.
fn subelements(call: &Call<'_>) -> Result<Vec<Term>> {
    let (parents, path, skip_missing) = match terms(call)? {
        [parents, path] => (parents, path.string()?, None),
        [parents, path, flags] => (parents, path.string()?, flags.dict()?.field("skip_missing")),
        _ => return Err(Error::failed("it takes a list, a key and, optionally, a dict of flags")),
    };
    let skip_missing = skip_missing.unwrap_or_default().to_value()?.to_flag() == Some(true);
    let is_skipped = |result: &Term| {
        result.element(&"skipped".into()).is_some_and(|flag| !matches!(flag, Term::Bool(false)))
    };
    let parents = match parents {
        Term::Dict(_) if is_skipped(parents) => Vec::new(),
        Term::Dict(dict) => dict.entries()?.into_values().collect(),
        list => list.plain_list()?.items(),
    };
    let mut pairs = Vec::new();
    for parent in parents.iter().filter(|parent| !is_skipped(parent)) {
        match detach(parent, path)? {
            Some((parent, children)) => {
                pairs.extend(children.into_iter().map(|child| Term::tuple(vec![parent.clone(), child])))
            }
            None if skip_missing => {}
            None => {
                return Err(Error::failed(format!("an item has no '{path}'"))
                    .with_hint("add the flag skip_missing: true"));
            }
        }
    }
    Ok(pairs)
}

/// A copy of `parent` without the list at the dotted `path`, and that list's items.
fn detach(parent: &Term, path: &str) -> Result<Option<(Term, Vec<Term>)>> {
    let mut entries = parent.dict()?.entries_with_faults();
    let Some((key, rest)) = path.split_once('.') else {
        let Some(children) = entries.shift_remove(&crate::value::Value::from(path)) else { return Ok(None) };
        return Ok(Some((entries.into(), children.plain_list()?.items())));
    };
    let Some(inner @ Term::Dict(_)) = parent.dict()?.field(key) else { return Ok(None) };
    Ok(detach(&inner, rest)?.map(|(inner, children)| {
        entries.insert(key.into(), inner);
        (entries.into(), children)
    }))
}
