//! Filters that map, select, sort and group, often by an attribute.

use std::collections::HashSet;

use super::sets::identity;
use crate::error::{Error, ErrorKind, Result};
use crate::template::call::{Argument, Call, Function};
use crate::template::plugins;
use crate::template::term::{Comparison, List, ListKind, Term, sort_by_key};

pub const FILTERS: &[(&str, Function)] = &[
    ("map", map),
    ("select", |input, call| select(input, call, false, true)),
    ("reject", |input, call| select(input, call, false, false)),
    ("selectattr", |input, call| select(input, call, true, true)),
    ("rejectattr", |input, call| select(input, call, true, false)),
    ("sort", sort),
    ("min", |input, call| extreme(input, call, Comparison::Less)),
    ("max", |input, call| extreme(input, call, Comparison::Greater)),
    ("unique", unique),
    ("groupby", groupby),
];

fn map(input: &Term, call: &Call<'_>) -> Result<Term> {
    if !input.is_true()? {
        return Ok(Vec::new().into());
    }
    let items = input.items_with_faults()?;
    let Some(name) = call.positional.first() else {
        let [attribute, default] = call.options(["attribute", "default"])?;
        let attribute = attribute.required()?.inspect_deeply()?;
        return Ok(items.iter().map(|item| item.follow(attribute, default.given())).collect());
    };
    let (filter, call) = (plugins::filter(&call.context.services, name.string()?)?, call.skip(1));
    let _level = crate::template::limits::descend()?;
    items.iter().map(|item| filter.apply(item, &call)).collect()
}

fn select(input: &Term, call: &Call<'_>, by_attribute: bool, wanted: bool) -> Result<Term> {
    if !input.is_true()? {
        return Ok(Vec::new().into());
    }
    let attribute = match call.positional.first() {
        _ if !by_attribute => &Term::None,
        first => first.ok_or_else(|| Error::failed("the attribute's name is missing"))?.inspect_deeply()?,
    };
    let name_at = usize::from(by_attribute);
    let test = call
        .positional
        .get(name_at)
        .map(|name| plugins::test(&call.context.services, name.string()?))
        .transpose()?;
    let (call, mut kept) = (call.skip(name_at + 1), Vec::new());
    for item in input.items_with_faults()? {
        let subject = item.follow(attribute, None);
        if test.as_ref().map_or_else(|| Ok(subject.clone()), |test| test.apply(&subject, &call))?.is_true()?
            == wanted
        {
            kept.push(item);
        }
    }
    Ok(kept.into())
}

pub fn fold_case(term: Term, case_sensitive: bool) -> Result<Term> {
    Ok(match term.check()? {
        Term::Str(text) if !case_sensitive => text.to_lowercase().into(),
        _ => term,
    })
}

fn key_of(item: &Term, attribute: &Argument, case_sensitive: &Argument) -> Result<Term> {
    fold_case(item.follow(&attribute.or(Term::None), None), case_sensitive.flag(false)?)
}

fn sort(input: &Term, call: &Call<'_>) -> Result<Term> {
    let [reverse, case_sensitive, attribute] = call.bind(["reverse", "case_sensitive", "attribute"])?;
    let case_sensitive = case_sensitive.flag(false)?;
    let attributes: Vec<Term> = match attribute.or(Term::None) {
        Term::Str(names) => names.split(',').map(Term::from).collect(),
        other => vec![other],
    };
    // Keys are lists, so that equal items need no order of their own.
    let key = |item: &Term| {
        attributes.iter().map(|name| fold_case(item.follow(name, None), case_sensitive)).collect()
    };
    sort_by_key(input.items()?, reverse.int_or(0)? != 0, key).map(Term::from)
}

fn extreme(input: &Term, call: &Call<'_>, beats: Comparison) -> Result<Term> {
    let [case_sensitive, attribute] = call.bind(["case_sensitive", "attribute"])?;
    let mut best: Option<(Term, Term)> = None;
    for item in input.items()? {
        let key = key_of(&item, &attribute, &case_sensitive)?;
        if best.as_ref().map_or(Ok(true), |(best, _)| beats.holds(&key, best))? {
            best = Some((key, item));
        }
    }
    best.map(|(_, item)| item).ok_or_else(|| Error::undefined("the item is undefined: the sequence is empty"))
}

fn unique(input: &Term, call: &Call<'_>) -> Result<Term> {
    let [case_sensitive, attribute] = call.bind(["case_sensitive", "attribute"])?;
    let hashable_keys = || {
        let keys = input.items()?.into_iter().map(|item| key_of(&item, &attribute, &case_sensitive));
        keys.map(|key| key.and_then(Term::hashable)).collect::<Result<Vec<_>>>()
    };
    let keys = match hashable_keys() {
        Err(error) if attribute.flag(false)? || matches!(case_sensitive.term, Some(Term::Bool(false))) => {
            return Err(error.with_kind(ErrorKind::Failed));
        }
        // Where Python cannot make a set, Ansible compares the items as they are.
        keys => keys.or_else(|_| input.items())?,
    };
    let (mut seen, mut kept) = (HashSet::new(), Vec::new());
    for (item, key) in input.items()?.into_iter().zip(keys) {
        if seen.insert(identity(&key)?) {
            kept.push(item);
        }
    }
    Ok(kept.into())
}

fn groupby(input: &Term, call: &Call<'_>) -> Result<Term> {
    let [attribute, default, case_sensitive] = call.bind(["attribute", "default", "case_sensitive"])?;
    let (attribute, case_sensitive) = (attribute.required()?, case_sensitive.flag(false)?);
    // Ansible 2.19 fails on a missing attribute before it thinks of the default.
    let label = |item: &Term| item.follow(attribute, default.given().filter(|_| call.context.is_compat()));
    let hint = default.given().map(|_| "'default' works only with --compat 2.18");
    let key = |item: &Term| fold_case(label(item), case_sensitive).map_err(|error| error.with_hint(hint));
    let mut groups: Vec<(Term, Term, Vec<Term>)> = Vec::new();
    for item in sort_by_key(input.items()?, false, key)? {
        let key = key(&item)?;
        match groups.last_mut() {
            Some((last, _, members)) if last.equals(&key)? => members.push(item),
            _ => groups.push((key, label(&item), vec![item])),
        }
    }
    let group = |(_, label, members): (_, _, Vec<Term>)| {
        Term::List(List::new(
            ListKind::Named("GroupTuple", &["grouper", "list"]),
            vec![label, members.into()],
        ))
    };
    Ok(groups.into_iter().map(group).collect())
}
