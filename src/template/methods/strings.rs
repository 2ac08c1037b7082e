//! Methods of `str`. Places count characters, as in Python.

use super::containers::clamp_place;
use crate::error::{Error, ErrorKind, Result};
use crate::template::call::{Argument, Call, Function};
use crate::template::limits;
use crate::template::python::format_fields;
use crate::template::python::unicode::{self, Case, is_space};
use crate::template::term::{Entries, Term};
use crate::value::{Value, is_printable};

pub const METHODS: &[(&str, Function)] = &[
    ("split", split),
    ("rsplit", |text, call| split_from(text, call, true)),
    ("splitlines", |text, call| {
        let [keep_ends] = call.bind(["keepends"])?;
        Ok(lines(text.string()?, keep_ends.int_or(0)? != 0).into_iter().collect())
    }),
    ("partition", |text, call| partition(text, call, false)),
    ("rpartition", |text, call| partition(text, call, true)),
    ("join", join),
    ("strip", strip),
    ("lstrip", |text, call| Ok(text.string()?.trim_start_matches(stripped(call)?).into())),
    ("rstrip", |text, call| Ok(text.string()?.trim_end_matches(stripped(call)?).into())),
    ("removeprefix", |text, call| {
        let text = text.string()?;
        Ok(text.strip_prefix(call.only("prefix")?.string()?).unwrap_or(text).into())
    }),
    ("removesuffix", |text, call| {
        let text = text.string()?;
        Ok(text.strip_suffix(call.only("suffix")?.string()?).unwrap_or(text).into())
    }),
    ("replace", |text, call| {
        let [old, new, count] = call.bind(["old", "new", "count"])?;
        replace(text.string()?, old.string()?, new.string()?, count.limit()?)
    }),
    ("startswith", |text, call| has_affix(text, call, |text, affix| text.starts_with(affix))),
    ("endswith", |text, call| has_affix(text, call, |text, affix| text.ends_with(affix))),
    ("find", |text, call| Ok(find(text, call, false)?.map_or(Term::Int(-1), Term::from))),
    ("rfind", |text, call| Ok(find(text, call, true)?.map_or(Term::Int(-1), Term::from))),
    ("index", |text, call| find(text, call, false)?.map(Term::from).ok_or_else(not_found)),
    ("rindex", |text, call| find(text, call, true)?.map(Term::from).ok_or_else(not_found)),
    ("count", |text, call| {
        let [needle, start, end] = call.bind(["sub", "start", "end"])?;
        let needle = needle.string()?;
        Ok(window(text.string()?, &start, &end)?.map_or(0, |(_, part)| part.matches(needle).count()).into())
    }),
    ("lower", |text, call| call.bare(text.string()?.to_lowercase())),
    ("upper", |text, call| call.bare(text.string()?.to_uppercase())),
    ("casefold", |text, call| call.bare(unicode::fold_case(text.string()?))),
    ("capitalize", |text, call| call.bare(capitalize(text.string()?))),
    ("title", |text, call| {
        let choose = |previous: Option<char>, _| {
            if previous.is_some_and(unicode::is_cased) { Case::Lower } else { Case::Title }
        };
        call.bare(unicode::recase(text.string()?, choose))
    }),
    ("swapcase", |text, call| {
        call.bare(unicode::recase(text.string()?, |_, character| match character {
            _ if character.is_lowercase() => Case::Upper,
            _ if character.is_uppercase() => Case::Lower,
            _ => Case::Same,
        }))
    }),
    ("center", |text, call| justify(text, call, centred)),
    ("ljust", |text, call| justify(text, call, |_, _| 0)),
    ("rjust", |text, call| justify(text, call, |gap, _| gap)),
    ("zfill", |text, call| {
        let ([width], text) = (call.bind(["width"])?, text.string()?);
        let (sign, digits) = text.split_at(usize::from(text.starts_with(['+', '-'])));
        Ok(format!("{sign}{}", pad(digits, width.size()?.saturating_sub(sign.len()), "0", |gap, _| gap)?)
            .into())
    }),
    ("expandtabs", expand_tabs),
    ("format", |text, call| format_fields(text, call).map(Term::from)),
    ("format_map", |text, call| {
        let entries = call.only("mapping")?.dict()?.entries_with_faults();
        let named = entries.into_iter().map(|(key, value)| (key.to_string(), value)).collect();
        format_fields(text, &Call { named, ..Call::new(call.context, Vec::new()) }).map(Term::from)
    }),
    ("maketrans", translation_table),
    ("translate", translate),
    ("isalnum", |text, call| every(text, call, unicode::is_alphanumeric)),
    ("isalpha", |text, call| every(text, call, unicode::is_letter)),
    ("isdecimal", |text, call| every(text, call, unicode::is_decimal)),
    ("isdigit", |text, call| every(text, call, unicode::is_digit)),
    ("isnumeric", |text, call| every(text, call, unicode::is_numeric)),
    ("isspace", |text, call| every(text, call, is_space)),
    ("isascii", |text, call| call.bare(text.string()?.is_ascii())),
    ("isprintable", |text, call| call.bare(text.string()?.chars().all(is_printable))),
    ("islower", |text, call| call.bare(unicode::is_lower(text.string()?))),
    ("isupper", |text, call| call.bare(unicode::is_upper(text.string()?))),
    ("istitle", |text, call| call.bare(unicode::is_title(text.string()?))),
    ("isidentifier", |text, call| call.bare(unicode::is_identifier(text.string()?))),
];

/// The call as markup's own method makes it: what would become part of the result is escaped.
pub fn escape_arguments<'a>(method: &str, call: &Call<'a>) -> Result<Call<'a>> {
    let mut call = call.clone();
    match (method, &mut call.positional[..]) {
        ("replace" | "ljust" | "rjust" | "center", [_, inserted, ..]) => *inserted = inserted.escaped()?,
        ("join", [parts]) => *parts = parts.items()?.iter().map(Term::escaped).collect::<Result<_>>()?,
        _ => {}
    }
    Ok(call)
}

fn every(text: &Term, call: &Call<'_>, holds: fn(char) -> bool) -> Result<Term> {
    let text = text.string()?;
    call.bare(!text.is_empty() && text.chars().all(holds))
}

pub fn capitalize(text: &str) -> String {
    unicode::recase(text, |previous, _| if previous.is_none() { Case::Title } else { Case::Lower })
}

pub fn split(text: &Term, call: &Call<'_>) -> Result<Term> {
    split_from(text, call, false)
}

fn split_from(text: &Term, call: &Call<'_>, from_right: bool) -> Result<Term> {
    let [separator, limit] = call.bind(["sep", "maxsplit"])?;
    let (text, count) = (text.string()?, limit.limit()?.saturating_add(1));
    let mut parts: Vec<&str> = match separator.optional_string()? {
        Some("") => return Err(Error::failed("the separator is empty")),
        Some(separator) if from_right => text.rsplitn(count, separator).collect(),
        Some(separator) => text.splitn(count, separator).collect(),
        None => words(text, count, from_right),
    };
    limits::check_items(parts.len())?;
    if from_right {
        parts.reverse();
    }
    Ok(parts.into_iter().collect())
}

fn words(mut rest: &str, count: usize, from_right: bool) -> Vec<&str> {
    let mut words = Vec::new();
    loop {
        rest = if from_right { rest.trim_end_matches(is_space) } else { rest.trim_start_matches(is_space) };
        let cut = if from_right {
            rest.rsplit_once(is_space).map(|(rest, word)| (word, rest))
        } else {
            rest.split_once(is_space)
        };
        let Some((word, after)) = cut.filter(|_| words.len() + 1 < count) else {
            words.extend((!rest.is_empty()).then_some(rest));
            return words;
        };
        words.push(word);
        rest = after;
    }
}

pub fn lines(mut rest: &str, keep_ends: bool) -> Vec<&str> {
    let is_break =
        |character| matches!(character, '\n'..='\r' | '\x1c'..='\x1e' | '\u{85}' | '\u{2028}' | '\u{2029}');
    let mut lines = Vec::new();
    while let Some((at, ending)) = rest.match_indices(is_break).next() {
        let end = at + if rest[at..].starts_with("\r\n") { 2 } else { ending.len() };
        lines.push(&rest[..if keep_ends { end } else { at }]);
        rest = &rest[end..];
    }
    lines.extend((!rest.is_empty()).then_some(rest));
    lines
}

fn partition(text: &Term, call: &Call<'_>, from_right: bool) -> Result<Term> {
    let separator = call.only("sep")?;
    let (text, separator) = (text.string()?, separator.string()?);
    let parts = match if from_right { text.rsplit_once(separator) } else { text.split_once(separator) } {
        _ if separator.is_empty() => return Err(Error::failed("the separator is empty")),
        Some((before, after)) => [before, separator, after],
        None if from_right => ["", "", text],
        None => [text, "", ""],
    };
    Ok(Term::tuple(parts.map(Term::from).into()))
}

fn join(separator: &Term, call: &Call<'_>) -> Result<Term> {
    let items = call.only("iterable")?.items()?;
    join_parts(&items.iter().map(Term::string).collect::<Result<Vec<_>>>()?, separator.string()?)
}

pub fn join_parts(parts: &[&str], separator: &str) -> Result<Term> {
    limits::check_text(parts.iter().map(|part| part.len() + separator.len()).sum())?;
    Ok(parts.join(separator).into())
}

pub fn strip(text: &Term, call: &Call<'_>) -> Result<Term> {
    Ok(text.text()?.trim_matches(stripped(call)?).into())
}

fn stripped(call: &Call<'_>) -> Result<impl Fn(char) -> bool> {
    let [characters] = call.bind(["chars"])?;
    let characters = characters.optional_string()?.map(str::to_owned);
    Ok(move |character| {
        characters.as_ref().map_or_else(|| is_space(character), |set| set.contains(character))
    })
}

pub fn replace(text: &str, old: &str, new: &str, count: usize) -> Result<Term> {
    if new.len() > old.len() {
        limits::check_text(text.matches(old).take(count).count().saturating_mul(new.len()))?;
    }
    Ok(text.replacen(old, new, count).into())
}

/// The part of `text` between two optional places, and where it starts. `None` if they cross.
fn window<'a>(text: &'a str, start: &Argument, end: &Argument) -> Result<Option<(usize, &'a str)>> {
    let length = text.chars().count();
    let start = start.optional_int()?.unwrap_or(0);
    let [from, to] =
        [start, end.optional_int()?.unwrap_or(i128::MAX)].map(|place| clamp_place(place, length));
    let offset = |place| text.char_indices().nth(place).map_or(text.len(), |(offset, _)| offset);
    Ok(text.get(offset(from)..offset(to)).filter(|_| start <= length as i128).map(|part| (from, part)))
}

fn has_affix(text: &Term, call: &Call<'_>, has: fn(&str, &str) -> bool) -> Result<Term> {
    let [affix, start, end] = call.bind(["affix", "start", "end"])?;
    let affixes = match affix.required()? {
        Term::List(tuple) if tuple.is_tuple() => tuple.items(),
        single => vec![single.clone()],
    };
    let window = window(text.string()?, &start, &end)?;
    for affix in &affixes {
        let affix = affix.string().map_err(|error| error.with_kind(ErrorKind::Failed))?;
        if window.is_some_and(|(_, part)| has(part, affix)) {
            return Ok(true.into());
        }
    }
    Ok(false.into())
}

fn find(text: &Term, call: &Call<'_>, from_right: bool) -> Result<Option<usize>> {
    let [needle, start, end] = call.bind(["sub", "start", "end"])?;
    let needle = needle.string()?;
    Ok(window(text.string()?, &start, &end)?.and_then(|(from, part)| {
        let offset = if from_right { part.rfind(needle) } else { part.find(needle) }?;
        Some(from + part[..offset].chars().count())
    }))
}

fn not_found() -> Error {
    Error::failed("the text does not contain that")
}

/// How much of the gap goes on the left. Python gives it an odd character only if the width is odd.
pub fn centred(gap: usize, width: usize) -> usize {
    gap / 2 + (gap & width & 1)
}

fn justify(text: &Term, call: &Call<'_>, left_share: fn(usize, usize) -> usize) -> Result<Term> {
    let [width, fill] = call.bind(["width", "fillchar"])?;
    pad(text.string()?, width.size()?, fill.string_or(" ")?, left_share).map(Term::from)
}

pub fn pad(text: &str, width: usize, fill: &str, left_share: fn(usize, usize) -> usize) -> Result<String> {
    if fill.chars().count() != 1 {
        return Err(Error::failed("the fill must be one character"));
    }
    let gap = limits::check_text(width)?.saturating_sub(text.chars().count());
    let left = left_share(gap, width);
    Ok(format!("{}{text}{}", fill.repeat(left), fill.repeat(gap - left)))
}

fn expand_tabs(text: &Term, call: &Call<'_>) -> Result<Term> {
    let [size] = call.bind(["tabsize"])?;
    let (size, mut column, mut out) = (size.size_or(8)?, 0_usize, String::new());
    for character in text.string()?.chars() {
        if character == '\t' {
            let gap = column.checked_rem(size).map_or(0, |used| size - used);
            limits::check_text(out.len().saturating_add(gap))?;
            out.push_str(&" ".repeat(gap));
            column += gap;
        } else {
            out.push(character);
            column = if matches!(character, '\n' | '\r') { 0 } else { column + 1 };
        }
    }
    Ok(out.into())
}

/// Ansible cannot hand Python the plain dict that the form with one argument needs, so there is no such form.
fn translation_table(_: &Term, call: &Call<'_>) -> Result<Term> {
    let [old, new, dropped] = call.bind(["x", "y", "z"])?;
    let (old, new) = (old.string()?, new.string()?);
    if old.chars().count() != new.chars().count() {
        return Err(Error::failed("the two texts differ in length"));
    }
    let changes = old.chars().zip(new.chars().map(|character| u32::from(character).into()));
    let changes = changes.chain(dropped.string_or("")?.chars().map(|character| (character, Term::None)));
    Ok(changes.map(|(old, new)| (u32::from(old).into(), new)).collect::<Entries>().into())
}

fn translate(text: &Term, call: &Call<'_>) -> Result<Term> {
    let (table, mut out) = (call.only("table")?, String::new());
    for character in text.string()?.chars() {
        match table.dict()?.get(&Value::from(u32::from(character))) {
            None => out.push(character),
            Some(Term::None) => {}
            Some(Term::Str(new)) => out.push_str(&new),
            Some(code) => out.push(crate::template::python::character(&code)?),
        }
        limits::check_text(out.len())?;
    }
    Ok(out.into())
}
