//! Methods of lists, tuples and dicts. Those that change one do so only for the template being run.

use crate::error::{Error, Result};
use crate::template::call::{Call, Function};
use crate::template::term::{Entries, Term, sort_by_key};
use crate::template::{functions, limits};

/// The key that marks a dict as made by `cycler()`.
pub const CYCLER_ITEMS: &str = "__cycler_items";

pub const TUPLE_METHODS: &[(&str, Function)] = &[("index", index), ("count", count)];

pub const RANGE_METHODS: &[(&str, Function)] =
    &[("index", |range, call| call.only("value").and(index(range, call))), ("count", count)];

pub const LIST_METHODS: &[(&str, Function)] = &[
    ("append", |list, call| extend(list, vec![call.only("object")?])),
    ("extend", |list, call| {
        // What comes before a fault has been added by the time that it is met.
        let source = call.only("iterable")?;
        let mut added = source.items_with_faults()?;
        let first_fault = added.iter().position(Term::is_fault).filter(|_| source.is_plain_list());
        let rest = added.split_off(first_fault.unwrap_or(added.len()));
        extend(list, added).and(rest.into_iter().next().unwrap_or_default().checked())
    }),
    ("insert", insert),
    ("pop", pop_item),
    ("remove", |list, call| {
        let place = place_of(&call.only("value")?, &list.items()?)?;
        list.list()?.change(|items| items.remove(place));
        Ok(Term::None)
    }),
    ("clear", |list, call| replace_items(list, call.bind([]).map(|[]| Vec::new())?)),
    ("reverse", |list, call| {
        call.bind([]).and(list.list())?.change(|items| items.reverse());
        Ok(Term::None)
    }),
    ("sort", |list, call| {
        let [reverse] = call.bind(["reverse"])?;
        replace_items(list, sort_by_key(list.items()?, reverse.int_or(0)? != 0, |item| Ok(item.clone()))?)
    }),
    ("copy", |list, call| call.bare(Term::List(list.list()?.copy()))),
    ("index", index),
    ("count", count),
];

pub const DICT_METHODS: &[(&str, Function)] = &[
    ("keys", |dict, call| call.bare(dict.items()?)),
    ("values", |dict, call| call.bare(Term::from_iter(dict.dict()?.entries_with_faults().into_values()))),
    ("items", |dict, call| {
        let entries = dict.dict()?.entries_with_faults();
        call.bare(Term::from_iter(
            entries.into_iter().map(|(key, value)| Term::tuple(vec![Term::key(&key), value])),
        ))
    }),
    ("get", |dict, call| {
        let [key, default] = call.bind(["key", "default"])?;
        Ok(dict.dict()?.get(&key.required()?.to_key()?).or(default.term).unwrap_or_default())
    }),
    ("update", |dict, call| {
        let added = functions::entries(call)?;
        dict.dict()?.change(|entries| entries.extend(added));
        Ok(Term::None)
    }),
    ("setdefault", |dict, call| {
        let [key, default] = call.bind(["key", "default"])?;
        let key = key.required()?.to_key()?;
        Ok(dict.dict()?.change(|entries| entries.entry(key).or_insert(default.or(Term::None)).read()))
    }),
    ("pop", |dict, call| {
        let [key, default] = call.bind(["key", "default"])?;
        let key = key.required()?.to_key()?;
        check_removal(dict, dict.dict()?.get(&key))?;
        let removed = dict.dict()?.change(|entries| entries.shift_remove(&key));
        removed.or(default.term).ok_or_else(|| Error::failed(format!("the dict has no key {}", key.repr())))
    }),
    ("popitem", |dict, call| {
        let entries = dict.dict()?;
        check_removal(dict, entries.keys().last().and_then(|key| entries.get(key)))?;
        let (key, value) =
            dict.dict()?.change(Entries::pop).ok_or_else(|| Error::failed("the dict is empty"))?;
        call.bare(Term::tuple(vec![Term::key(&key), value]))
    }),
    ("clear", |dict, call| {
        dict.dict()?.change(Entries::clear);
        call.bare(Term::None)
    }),
    ("copy", |dict, call| call.bare(Term::Dict(dict.dict()?.copy()))),
    ("fromkeys", |_, call| {
        let [keys, value] = call.bind(["iterable", "value"])?;
        let keys = keys.required()?.items()?;
        keys.iter()
            .map(|key| Ok((key.to_key()?, value.or(Term::None))))
            .collect::<Result<Entries>>()
            .map(Term::from)
    }),
];

pub const CYCLER_METHODS: &[(&str, Function)] = &[
    ("next", |cycler, call| call.bare(turn_cycler(cycler, |place| place + 1)?)),
    ("reset", |cycler, call| turn_cycler(cycler, |_| 0).and(call.bare(Term::None))),
];

fn extend(list: &Term, added: Vec<Term>) -> Result<Term> {
    limits::check_items(list.length()? + added.len())?;
    list.list()?.change(|items| items.extend(added));
    Ok(Term::None)
}

fn replace_items(list: &Term, new: Vec<Term>) -> Result<Term> {
    list.list()?.change(|items| *items = new);
    Ok(Term::None)
}

/// A place that may count from the end, kept within `length`.
pub fn clamp_place(place: i128, length: usize) -> usize {
    (if place < 0 { place + length as i128 } else { place }).clamp(0, length as i128) as usize
}

fn insert(list: &Term, call: &Call<'_>) -> Result<Term> {
    let [place, item] = call.bind(["index", "object"])?;
    let (place, item) = (clamp_place(place.int()?, list.length()?), item.required()?.clone());
    list.list()?.change(|items| items.insert(place, item));
    Ok(Term::None)
}

fn pop_item(list: &Term, call: &Call<'_>) -> Result<Term> {
    let [place] = call.bind(["index"])?;
    let (place, length) = (place.int_or(-1)?, list.length()?);
    if !(-(length as i128)..length as i128).contains(&place) {
        return Err(Error::failed("the list has no such item"));
    }
    check_removal(list, list.list()?.get(clamp_place(place, length)))?;
    Ok(list.list()?.change(|items| items.remove(clamp_place(place, length))))
}

/// Ansible reads what it pops before it removes it, so a fault stays, unless the template spelt the holder out.
fn check_removal(holder: &Term, member: Option<Term>) -> Result<()> {
    member.filter(|_| !holder.is_literal()).unwrap_or_default().checked().map(drop)
}

fn place_of(value: &Term, items: &[Term]) -> Result<usize> {
    let place = value.position_in(items)?;
    place.ok_or_else(|| {
        value.inspect_deeply().err().unwrap_or_else(|| Error::failed("the value is not in the list"))
    })
}

fn index(list: &Term, call: &Call<'_>) -> Result<Term> {
    let [value, start, stop] = call.bind(["value", "start", "stop"])?;
    let items = list.items()?;
    let start = clamp_place(start.int_or(0)?, items.len());
    let stop = clamp_place(stop.int_or(i128::MAX)?, items.len());
    Ok((start + place_of(value.required()?, items.get(start..stop).unwrap_or_default())?).into())
}

fn count(list: &Term, call: &Call<'_>) -> Result<Term> {
    let value = call.only("value")?;
    // Ansible compares the value with the wrappers of the items that it has yet to template.
    let (items, is_miscounted) = match list {
        Term::List(items) if !items.is_tuple() && !list.is_literal() && !call.context.is_compat() => {
            (items.peek_all(), !items.has_been_read())
        }
        _ => (list.items_with_faults()?, false),
    };
    let mut count = 0_usize;
    for item in items {
        let value = value.compared()?;
        count += usize::from(match item.equals(value) {
            Err(_) if is_miscounted => false,
            is_equal => is_equal?,
        });
    }
    if is_miscounted && count > 0 {
        return Err(Error::failed(
            "ansible-core 2.19 miscounts in a list that the template has not read yet",
        )
        .with_hint("write list | select('eq', value) | length, or run with --compat 2.18"));
    }
    Ok(count.into())
}

/// Moves a cycler, and gives the item that it was at.
fn turn_cycler(cycler: &Term, turn: fn(usize) -> usize) -> Result<Term> {
    let field = |name| Ok::<_, Error>(cycler.dict()?.field(name).unwrap_or_default());
    let (items, previous) = (field(CYCLER_ITEMS)?.items()?, field("current")?);
    let place = turn(clamp_place(field("pos")?.int()?, items.len())).checked_rem(items.len()).unwrap_or(0);
    let moved = [("pos".into(), place.into()), ("current".into(), items.get(place).cloned().into())];
    cycler.dict()?.change(|entries| entries.extend(moved));
    Ok(previous)
}
