//! Filters that measure, reshape and combine lists.

use crate::error::{Error, Result};
use crate::template::call::{Call, Function};
use crate::template::limits;
use crate::template::methods::strings;
use crate::template::term::{Operator, Term};

pub const FILTERS: &[(&str, Function)] = &[
    ("length", |input, call| call.bare(input.length()?)),
    ("count", |input, call| call.bare(input.length()?)),
    ("list", |input, call| call.bare(input.items()?)),
    ("first", |input, call| call.bare(end(&plain(input), 0)?)),
    ("last", |input, call| call.bare(end(input, -1)?)),
    ("reverse", |input, call| match input {
        Term::Str(text) => call.bare(Term::from(text.chars().rev().collect::<String>()).made_from(input)),
        _ => call.bare(Term::from_iter(input.items()?.into_iter().rev())),
    }),
    ("join", |input, call| {
        let [separator, attribute] = call.bind(["d", "attribute"])?;
        let items = input.items()?;
        let texts = items.iter().map(|item| item.follow(&attribute.or(Term::None), None).text());
        let texts = texts.collect::<Result<Vec<_>>>()?;
        strings::join_parts(
            &texts.iter().map(|text| text.as_str()).collect::<Vec<_>>(),
            &separator.text_or("")?,
        )
    }),
    ("sum", |input, call| {
        let [attribute, start] = call.bind(["attribute", "start"])?;
        let add = |total: Term, item: &Term| {
            Operator::Add.apply(&total, &item.follow(&attribute.or(Term::None), None))
        };
        if matches!(start.term, Some(Term::Str(_) | Term::Bytes(_))) {
            return Err(Error::failed("text cannot be summed").with_hint("use the 'join' filter"));
        }
        input.items()?.iter().try_fold(start.or(0), add)
    }),
    ("flatten", |input, call| {
        let [levels, skip_nulls] = call.bind(["levels", "skip_nulls"])?;
        flatten(input.items()?, levels.nullable().size_or(usize::MAX)?, skip_nulls.flag(true)?)
            .map(Term::from)
    }),
    ("batch", batch),
    ("slice", slice),
    ("zip", |input, call| {
        let ([strict], columns) = (call.options(["strict"])?, columns_with_faults(input, call)?);
        let shortest = columns.iter().map(Vec::len).min().unwrap_or(0);
        if strict.flag(false)? && columns.iter().any(|column| column.len() != shortest) {
            columns.iter().flat_map(|column| column.iter().take(shortest + 1)).try_for_each(check)?;
            return Err(Error::failed("the lists differ in length"));
        }
        // Python reads on until a list has run out.
        let last_row = columns.iter().map_while(|column| column.get(shortest));
        columns.iter().flat_map(|column| &column[..shortest]).chain(last_row).try_for_each(check)?;
        Ok(rows(&columns, shortest, &Term::None))
    }),
    ("zip_longest", |input, call| {
        let ([fill], columns) = (call.options(["fillvalue"])?, columns(input, call)?);
        Ok(rows(&columns, columns.iter().map(Vec::len).max().unwrap_or(0), &fill.or(Term::None)))
    }),
    ("product", |input, call| {
        let [repeat] = call.options(["repeat"])?;
        let repeat = repeat.count_or(1)?;
        let columns = if repeat == 0 { Vec::new() } else { columns(input, call)? };
        let count = limits::check_items(columns.len().saturating_mul(repeat))?;
        Ok(product(columns.iter().cycle().take(count))?.into_iter().map(Term::tuple).collect())
    }),
    ("permutations", |input, call| {
        let ([size], items) = (call.bind(["r"])?, input.items()?);
        choose(&items, size.nullable().count_or(items.len())?, |chosen, next, _| !chosen.contains(&next))
    }),
    ("combinations", |input, call| {
        let [size] = call.bind(["r"])?;
        let size = size.int().and(size.count_or(0))?;
        choose(&input.items()?, size, |chosen, next, has_room| {
            has_room && chosen.last().is_none_or(|last| next > *last)
        })
    }),
];

/// Going through markup gives plain characters.
fn plain(input: &Term) -> Term {
    input.as_str().filter(|_| input.is_markup()).map_or_else(|| input.clone(), Term::from)
}

/// The first or last item. Only that one is templated.
fn end(input: &Term, index: i128) -> Result<Term> {
    let holder = if matches!(input, Term::Dict(_)) { input.items()?.into() } else { input.clone() };
    holder.length()?;
    Ok(holder
        .element(&index.into())
        .unwrap_or_else(|| Error::undefined("the item is undefined: the sequence is empty").into()))
}

pub fn flatten(items: Vec<Term>, levels: usize, skip_nulls: bool) -> Result<Vec<Term>> {
    let _level = limits::descend()?;
    let mut flat = Vec::new();
    for item in items {
        match &item {
            _ if skip_nulls
                && (item.compared()?.is_none() || matches!(item.as_str(), Some("None" | "null"))) => {}
            Term::List(_) | Term::Range(_) if levels > 0 => {
                flat.extend(flatten(item.items()?, levels - 1, skip_nulls)?)
            }
            _ => flat.push(item),
        }
        limits::check_items(flat.len())?;
    }
    Ok(flat)
}

fn batch(input: &Term, call: &Call<'_>) -> Result<Term> {
    let [size, fill] = call.bind(["linecount", "fill_with"])?;
    let items = input.items()?;
    let size = match size.int()? {
        _ if items.is_empty() => return Ok(items.into()),
        0 => return Ok([Vec::new(), items].into_iter().collect()),
        ..0 => items.len(),
        _ => limits::check_items(size.size()?)?,
    };
    let fill_up = |chunk: &[Term]| {
        let filling = fill.given().into_iter().cycle().take(size - chunk.len());
        Term::from_iter(chunk.iter().chain(filling).cloned())
    };
    Ok(items.chunks(size).map(fill_up).collect())
}

fn slice(input: &Term, call: &Call<'_>) -> Result<Term> {
    let [count, fill] = call.bind(["slices", "fill_with"])?;
    let items = input.items()?;
    if count.int()? < 0 {
        return Ok(Vec::new().into());
    }
    let count = limits::check_items(count.size()?)?;
    let size =
        items.len().checked_div(count).ok_or_else(|| Error::failed("there must be at least one slice"))?;
    let longer = items.len() % count;
    let mut items = items.into_iter();
    let column = |index| {
        let filling = fill.given().filter(|_| index >= longer).cloned();
        Term::from_iter(items.by_ref().take(size + usize::from(index < longer)).chain(filling))
    };
    Ok((0..count).map(column).collect())
}

fn columns(input: &Term, call: &Call<'_>) -> Result<Vec<Vec<Term>>> {
    let columns = columns_with_faults(input, call)?;
    columns.iter().flatten().try_for_each(check)?;
    Ok(columns)
}

fn columns_with_faults(input: &Term, call: &Call<'_>) -> Result<Vec<Vec<Term>>> {
    std::iter::once(input).chain(&call.positional).map(Term::items_with_faults).collect()
}

fn check(item: &Term) -> Result<()> {
    item.check().map(drop)
}

fn rows(columns: &[Vec<Term>], count: usize, fill: &Term) -> Term {
    let row =
        |index| Term::tuple(columns.iter().map(|column| column.get(index).unwrap_or(fill).clone()).collect());
    (0..count).map(row).collect()
}

pub fn product<'a>(columns: impl Iterator<Item = &'a Vec<Term>>) -> Result<Vec<Vec<Term>>> {
    let mut rows = vec![Vec::new()];
    for (width, column) in columns.enumerate() {
        limits::spend(limits::check_items(rows.len().saturating_mul(column.len()))? * width)?;
        let extend = |row: &Vec<Term>, item: &Term| row.iter().chain([item]).cloned().collect();
        rows = rows.iter().flat_map(|row| column.iter().map(move |item| extend(row, item))).collect();
    }
    Ok(rows)
}

/// Every way to pick `size` items. `may_follow` gets the places picked so far, the next, and
/// whether enough items come after that one to finish.
fn choose(items: &[Term], size: usize, may_follow: fn(&[usize], usize, bool) -> bool) -> Result<Term> {
    let mut rows = if size > items.len() { Vec::new() } else { vec![Vec::new()] };
    for picked in 0..size.min(items.len()) {
        limits::spend(rows.len().saturating_mul(items.len()))?;
        let mut longer = Vec::new();
        for row in &rows {
            let choices =
                (0..items.len()).filter(|next| may_follow(row, *next, next + size - picked <= items.len()));
            longer.extend(choices.map(|next| [&row[..], &[next]].concat()));
            limits::check_items(longer.len())?;
        }
        rows = longer;
    }
    Ok(rows.iter().map(|row| Term::tuple(row.iter().map(|place| items[*place].clone()).collect())).collect())
}
