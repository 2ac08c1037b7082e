//! `'%s' % values`.

use super::format::{Spec, character, take_number, take_one_of};
use crate::error::{Error, Result};
use crate::template::limits;
use crate::template::term::{Term, markup};

pub fn percent_format(format: &Term, values: &Term) -> Result<Term> {
    let template = &format.text()?;
    let mut pending = match values {
        Term::List(tuple) if tuple.is_tuple() => tuple.items().into_iter(),
        single => vec![single.clone()].into_iter(),
    };
    let mut next = || pending.next().ok_or_else(|| Error::failed("the format needs more values"));
    let (mut out, mut rest) = (String::new(), template.as_str());
    while let Some((before, after)) = rest.split_once('%') {
        out.push_str(before);
        rest = after;
        if take_one_of(&mut rest, "%").is_some() {
            out.push('%');
            continue;
        }
        let mut named = None;
        if let Some((key, after)) = rest.strip_prefix('(').and_then(|rest| rest.split_once(')')) {
            named = Some(
                values
                    .dict()?
                    .field(key)
                    .ok_or_else(|| Error::failed(format!("the format needs the key '{key}'")))?,
            );
            rest = after;
        }
        let spec = read_spec(&mut rest, &mut next)?;
        out.push_str(&convert(spec, &named.map_or_else(&mut next, Ok)?, format.is_markup())?);
        limits::check_text(out.len())?;
    }
    // Python takes anything with subscripts for a mapping, which need not be used up.
    if pending.len() > 0
        && !values.is_fault()
        && !matches!(values.type_name(), "dict" | "list" | "range" | "bytes" | "Undefined")
    {
        return Err(Error::failed("the format does not use all its values"));
    }
    Ok(Term::from(out + rest).made_from(format))
}

fn read_spec(rest: &mut &str, next: &mut impl FnMut() -> Result<Term>) -> Result<Spec> {
    let flags: String = std::iter::from_fn(|| take_one_of(rest, "-+ #0")).collect();
    let mut size = |rest: &mut &str| match take_one_of(rest, "*") {
        Some(_) => next()?.int(),
        None => Ok(take_number(rest).unwrap_or(0) as i128),
    };
    let width = size(rest)?;
    let precision = take_one_of(rest, ".").map(|_| size(rest)).transpose()?;
    take_one_of(rest, "hlL");
    let is_left = flags.contains('-') || width < 0;
    Ok(Spec {
        align: is_left.then_some('<'),
        sign: ['+', ' '].into_iter().find(|sign| flags.contains(*sign)),
        alternate: flags.contains('#'),
        zero: flags.contains('0') && !is_left,
        width: usize::try_from(width.unsigned_abs()).unwrap_or(usize::MAX),
        precision: precision.map(|precision| usize::try_from(precision).unwrap_or(0)),
        kind: take_one_of(rest, "sradiuoxXeEfFgGc"),
        ..Spec::default()
    })
}

fn convert(mut spec: Spec, value: &Term, escapes: bool) -> Result<String> {
    let kind = spec.kind.ok_or_else(|| {
        Error::failed("the format has an unknown % field").with_hint("write %% for a percent sign")
    })?;
    spec.zero &= !"srac".contains(kind);
    match (kind, value) {
        ('s', _) if escapes => spec.text(&value.escaped()?.text()?, '>'),
        ('s', _) => spec.text(&value.text()?, '>'),
        ('r' | 'a', _) => {
            let spelt = if kind == 'r' { value.repr()? } else { value.ascii()? };
            spec.text(&if escapes { markup::escape(&spelt) } else { spelt }, '>')
        }
        ('c' | 'o' | 'x' | 'X', _) if escapes => Err(Error::failed("the format does not suit markup")),
        ('c', Term::Str(text)) if text.chars().count() == 1 => spec.text(text, '>'),
        ('c', _) => spec.text(&character(value)?.to_string(), '>'),
        ('d' | 'i' | 'u', Term::Float(number)) => spec.integer(super::truncate(*number)?),
        ('d' | 'i' | 'u' | 'o' | 'x' | 'X', _) => spec.integer(value.int()?),
        _ => spec.float(value.float()?),
    }
}
