//! Lookups that read one value from an INI, properties or CSV file.

use indexmap::IndexMap;

use super::Lookup;
use super::files::locate;
use super::inline::with_inline_options;
use crate::error::{Error, Result};
use crate::files::encoding::Encoding;
use crate::python::regex::{self, Flags};
use crate::template::call::{Argument, Call};
use crate::template::limits;
use crate::template::term::Term;

pub const LOOKUPS: &[(&str, Lookup)] =
    &[("ini", |call| each_key(call, ini)), ("csvfile", |call| each_key(call, csv))];

type Section = IndexMap<String, Option<String>>;

fn each_key(call: &Call<'_>, find: fn(&str, &Call<'_>) -> Result<Vec<Term>>) -> Result<Vec<Term>> {
    let mut found = Vec::new();
    for term in &call.positional {
        let has_options = term.string()?.contains('=');
        let (key, call) = if has_options {
            with_inline_options(term, call)?
        } else {
            (term.string()?.to_owned(), call.skip(usize::MAX))
        };
        if (key.is_empty() && has_options) || key.contains('=') {
            return Err(Error::failed("the key to look up is missing, or holds '='"));
        }
        for value in find(&key, &call)?.into_iter().filter(|value| !value.is_none()) {
            found.extend(if value.type_name() == "list" { value.items()? } else { vec![value] });
        }
    }
    Ok(found)
}

fn read(call: &Call<'_>, name: &str, encoding: &Argument) -> Result<String> {
    let bytes = call.context.loader().bytes(&locate(call.context, name)?)?;
    let text =
        Encoding::named(encoding.string_or("utf-8")?)?.decode(&bytes).map_err(|error| error.context(name))?;
    Ok(text.trim_start_matches('\u{feff}').replace("\r\n", "\n"))
}

fn ini(key: &str, call: &Call<'_>) -> Result<Vec<Term>> {
    let [
        kind,
        file,
        section,
        is_pattern,
        encoding,
        default,
        case_sensitive,
        no_value,
        allow_none,
        interpolate,
    ] = call.options([
        "type",
        "file",
        "section",
        "re",
        "encoding",
        "default",
        "case_sensitive",
        "allow_no_value",
        "allow_none",
        "interpolation",
    ])?;
    let (file, case_sensitive) = (file.string_or("ansible.ini")?, case_sensitive.switch(false)?);
    let fold = |name: &str| if case_sensitive { name.to_owned() } else { name.to_lowercase() };
    let (mut text, section) = (read(call, file, &encoding)?, section.string_or("global")?);
    if kind.choice(&["ini", "properties"])? == "properties" {
        text.insert_str(0, &format!("[{section}]\n"));
    }
    let no_value = no_value.switch(allow_none.switch(false)?)?;
    let mut sections = parse_ini(&text, &fold, no_value).map_err(|error| error.context(file))?;
    let mut entries = sections.get("DEFAULT").cloned().unwrap_or_default();
    entries.extend(
        sections
            .shift_remove(section)
            .ok_or_else(|| Error::failed(format!("{file} has no section [{section}]")))?,
    );
    let value = |raw: &Option<String>| match raw {
        Some(raw) if interpolate.switch(true)? => interpolated(raw, &entries, &fold).map(Term::from),
        _ => Ok(raw.clone().into()),
    };
    if !is_pattern.switch(false)? {
        return Ok(vec![entries.get(&fold(key)).map_or_else(|| Ok(default.or("")), value)?]);
    }
    let (pattern, mut found) = (regex::compile(key, Flags::default())?, Vec::new());
    for (name, raw) in &entries {
        if pattern.match_start(name)?.is_some() {
            found.push(value(raw)?);
        }
    }
    Ok(found)
}

fn parse_ini(
    text: &str,
    fold: &dyn Fn(&str) -> String,
    allow_no_value: bool,
) -> Result<IndexMap<String, Section>> {
    let mut sections = IndexMap::<String, Section>::new();
    let mut key_indent = usize::MAX;
    for (index, raw) in text.lines().enumerate() {
        let refuse = |cause| Error::failed(format!("line {} {cause}", index + 1));
        let (line, indent) = (raw.trim(), raw.len() - raw.trim_start().len());
        let open_value = sections.last_mut().and_then(|(_, section)| section.last_mut()?.1.as_mut());
        if line.starts_with(['#', ';']) {
            continue;
        } else if line.is_empty() || indent > key_indent {
            open_value.into_iter().for_each(|value| value.extend(["\n", line]));
        } else if let Some((name, _)) = line.strip_prefix('[').and_then(|rest| rest.rsplit_once(']')) {
            key_indent = usize::MAX;
            if sections.insert(name.to_owned(), Section::new()).is_some() {
                return Err(refuse("repeats a section"));
            }
        } else {
            let (name, value) = match line.split_once(['=', ':']) {
                Some((name, value)) => (name.trim(), Some(value.trim().to_owned())),
                None if allow_no_value => (line, None),
                None => return Err(refuse("is not name = value")),
            };
            key_indent = indent;
            let (_, section) = sections.last_mut().ok_or_else(|| refuse("comes before any section"))?;
            if section.insert(fold(name), value).is_some() {
                return Err(refuse("repeats a key"));
            }
        }
    }
    sections
        .values_mut()
        .flat_map(Section::values_mut)
        .flatten()
        .for_each(|value| value.truncate(value.trim_end().len()));
    Ok(sections)
}

/// Fills in `%(name)s` and `%%`.
fn interpolated(mut raw: &str, entries: &Section, fold: &dyn Fn(&str) -> String) -> Result<String> {
    let _level = limits::descend()?;
    let mut out = String::new();
    while let Some((before, after)) = raw.split_once('%') {
        let reference = || {
            let (name, rest) = after.strip_prefix('(')?.split_once(")s")?;
            Some((entries.get(&fold(name))?.as_deref()?, rest))
        };
        out.push_str(before);
        if let Some(rest) = after.strip_prefix('%') {
            out.push('%');
            raw = rest;
        } else {
            let (value, rest) = reference().ok_or_else(|| {
                Error::failed("a % in the value names no other key")
                    .with_hint("write %%, or pass interpolation=false")
            })?;
            limits::spend(1)?;
            out.push_str(&interpolated(value, entries, fold)?);
            raw = rest;
        }
    }
    Ok(out + raw)
}

fn csv(key: &str, call: &Call<'_>) -> Result<Vec<Term>> {
    let [column, key_column, default, delimiter, file, encoding] =
        call.options(["col", "keycol", "default", "delimiter", "file", "encoding"])?;
    let delimiter = match delimiter.string_or("TAB")? {
        "TAB" | "\\t" => '\t',
        other => other.parse().map_err(|_| Error::failed("'delimiter' must be one character"))?,
    };
    let cell = |row: &Term, column: i128| {
        row.element(&column.into()).ok_or_else(|| Error::failed(format!("a row has no column {column}")))
    };
    let (column, key_column) = (column.number()?.unwrap_or(1), key_column.number()?.unwrap_or(0));
    if key.is_empty() {
        return Err(Error::failed("the key to look up is missing"));
    }
    for row in parse_csv(&read(call, file.string_or("ansible.csv")?, &encoding)?, delimiter) {
        if cell(&row, key_column)?.as_str() == Some(key) {
            return Ok(vec![cell(&row, column)?]);
        }
    }
    Ok(vec![default.or(Term::None)])
}

/// The rows that are not empty. A quote is special only at the start of a cell.
fn parse_csv(text: &str, delimiter: char) -> Vec<Term> {
    let (mut rows, mut row, mut cell, mut is_quoted) = (Vec::new(), Vec::<Term>::new(), String::new(), false);
    let mut symbols = text.chars().chain(['\n']).peekable();
    while let Some(symbol) = symbols.next() {
        match symbol {
            '"' if is_quoted => {
                is_quoted = symbols.next_if_eq(&'"').is_some();
                cell.extend(is_quoted.then_some('"'));
            }
            '"' if cell.is_empty() => is_quoted = true,
            '\n' if !is_quoted && row.is_empty() && cell.is_empty() => {}
            _ if !is_quoted && (symbol == delimiter || symbol == '\n') => {
                row.push(std::mem::take(&mut cell).into());
                rows.extend((symbol == '\n').then(|| std::mem::take(&mut row).into()));
            }
            _ => cell.push(symbol),
        }
    }
    rows
}
