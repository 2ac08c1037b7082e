//! Filters on dicts.

use super::lists::flatten;
use super::selection::fold_case;
use super::sets::not_in;
use crate::error::{Error, Result};
use crate::template::call::{Call, Function};
use crate::template::limits;
use crate::template::term::{Dict, Entries, Term, sort_by_key};
use crate::value::Text;

pub const FILTERS: &[(&str, Function)] = &[
    ("items", |input, call| call.bare(pairs(input)?)),
    ("dictsort", |input, call| {
        let [case_sensitive, by, reverse] = call.bind(["case_sensitive", "by", "reverse"])?;
        let (case_sensitive, side) =
            (case_sensitive.flag(false)?, Term::from(by.choice(&["key", "value"])? == "value"));
        let key = |pair: &Term| fold_case(pair.follow(&side, None), case_sensitive);
        sort_by_key(pairs(input)?, reverse.int_or(0)? != 0, key).map(Term::from)
    }),
    ("dict2items", |input, call| {
        let [key_name, value_name] = call.bind(["key_name", "value_name"])?;
        let (key_name, value_name) = (key_name.or("key").to_key()?, value_name.or("value").to_key()?);
        let item =
            |(key, value)| Entries::from([(key_name.clone(), Term::key(&key)), (value_name.clone(), value)]);
        Ok(input.dict()?.entries()?.into_iter().map(item).collect())
    }),
    ("items2dict", |input, call| {
        let [key_name, value_name] = call.bind(["key_name", "value_name"])?;
        let entry = |item: &Term| {
            Ok((member(item, &key_name.or("key"))?.to_key()?, member(item, &value_name.or("value"))?))
        };
        input.list()?.items().iter().map(entry).collect::<Result<Entries>>().map(Term::from)
    }),
    ("combine", combine),
    ("extract", |input, call| {
        let [container, more] = call.bind(["container", "morekeys"])?;
        let keys = match more.given() {
            Some(keys) if keys.is_plain_list() => keys.items()?,
            key => key.into_iter().cloned().collect(),
        };
        let path = Text::default();
        Ok(keys.iter().fold(container.required()?.item(input, &path), |holder, key| holder.item(key, &path)))
    }),
    ("subelements", subelements),
    ("rekey_on_member", rekey_on_member),
];

fn pairs(input: &Term) -> Result<Vec<Term>> {
    Ok(input
        .dict()?
        .entries()?
        .into_iter()
        .map(|(key, value)| Term::tuple(vec![Term::key(&key), value]))
        .collect())
}

/// A missing key here is an error that `default` does not catch.
fn member(item: &Term, key: &Term) -> Result<Term> {
    if !matches!(item, Term::List(_)) {
        item.dict()?;
    }
    item.element(key)
        .ok_or_else(|| Error::failed(format!("an item has no key {}", key.repr().unwrap_or_default())))?
        .checked()
}

/// A dict's values, or a list's items.
fn records(input: &Term) -> Result<Vec<Term>> {
    match input {
        Term::Dict(dict) => Ok(dict.entries_with_faults().into_values().collect()),
        Term::List(list) => Ok(list.items()),
        other => Err(other.mismatch("a list or dict")),
    }
}

fn combine(input: &Term, call: &Call<'_>) -> Result<Term> {
    let [recursive, list_merge] = call.options(["recursive", "list_merge"])?;
    let list_merge =
        list_merge.choice(&["replace", "keep", "append", "prepend", "append_rp", "prepend_rp"])?;
    let recursive = recursive.flag(false)?;
    let mut layers = flatten(std::iter::once(input).chain(&call.positional).cloned().collect(), 1, true)?;
    let strongest = layers.pop().unwrap_or_else(|| Entries::new().into());
    layers.iter().rev().try_fold(strongest, |merged, weaker| merge(weaker, &merged, recursive, list_merge))
}

fn merge(weaker: &Term, stronger: &Term, recursive: bool, list_merge: &str) -> Result<Term> {
    let _level = limits::descend()?;
    let (base, overrides) = (weaker.dict()?, stronger.dict().and_then(Dict::entries));
    // As in Ansible, that is the very same dict, and no copy.
    if overrides.as_ref().is_ok_and(Entries::is_empty) && base.len() > 0 {
        return weaker.inspect().cloned();
    }
    let only_replaces = |overrides: &&Entries| {
        (!recursive && list_merge == "replace") || !overrides.keys().any(|key| base.contains(key))
    };
    if let Some(merged) = overrides.as_ref().ok().filter(only_replaces).and_then(|more| base.extended(more)) {
        return Ok(Term::Dict(merged));
    }
    let (mut merged, overrides) = (base.entries()?, overrides?);
    // As in Ansible, two equal dicts merge to the stronger, in its order and with no list doubled.
    if weaker.equals(stronger)? {
        return Ok(overrides.into());
    }
    for (key, new) in overrides {
        let value = match (merged.get(&key), &new) {
            (Some(old @ Term::Dict(_)), Term::Dict(_)) if recursive => {
                merge(old, &new, recursive, list_merge)?
            }
            (Some(old), _) if !(old.is_plain_list() && new.is_plain_list()) => new,
            (Some(old), _) if list_merge == "keep" => old.clone(),
            (Some(old), _) if list_merge != "replace" => {
                let old = old.items_with_faults()?;
                let mut kept = if list_merge.ends_with("_rp") { not_in(old, &new)? } else { old };
                let at = if list_merge.starts_with("append") { kept.len() } else { 0 };
                kept.splice(at..at, new.items_with_faults()?);
                kept.into()
            }
            _ => new,
        };
        merged.insert(key, value);
    }
    Ok(merged.into())
}

fn subelements(input: &Term, call: &Call<'_>) -> Result<Term> {
    let [path, skip_missing] = call.bind(["subelements", "skip_missing"])?;
    let keys = match path.required()? {
        Term::Str(dotted) => dotted.split('.').map(Term::from).collect(),
        keys => keys.plain_list()?.items(),
    };
    match input {
        Term::Dict(_) => input.inspect().map(drop)?,
        _ => input.plain_list().map(drop)?,
    }
    let mut found = Vec::new();
    'records: for record in records(input)? {
        let mut children = record.clone();
        for key in &keys {
            if skip_missing.flag(false)?
                && matches!(children, Term::Dict(_))
                && children.element(key).is_none()
            {
                continue 'records;
            }
            children = member(&children, key)?;
        }
        found.extend(
            children.plain_list()?.items().into_iter().map(|child| Term::tuple(vec![record.clone(), child])),
        );
    }
    Ok(found.into())
}

fn rekey_on_member(input: &Term, call: &Call<'_>) -> Result<Term> {
    let [key, duplicates] = call.bind(["key", "duplicates"])?;
    let (refuse_duplicates, mut rekeyed) =
        (duplicates.choice(&["error", "overwrite"])? == "error", Entries::new());
    for record in records(input)? {
        let key = record.dict().and(member(&record, key.required()?))?.to_key()?;
        if rekeyed.insert(key.clone(), record).is_some() && refuse_duplicates {
            return Err(Error::failed(format!("two items have the key {}", key.repr())));
        }
    }
    Ok(rekeyed.into())
}
