//! Filters that use regular expressions.

use crate::error::{Error, Result};
use crate::python::regex::{self, Flags, Regex};
use crate::template::call::{Argument, Call, Function};
use crate::template::term::Term;

pub const FILTERS: &[(&str, Function)] = &[
    ("regex_replace", replace),
    ("regex_search", search),
    ("regex_findall", find_all),
    ("regex_escape", |input, call| {
        let ([dialect], text) = (call.bind(["re_type"])?, input.decoded()?);
        let special = match dialect.choice(&["python", "posix_basic", "posix_extended"])? {
            "python" => return Ok(regex::escape(&text).into()),
            "posix_basic" => r"].[^$*\",
            _ => r"].[^$*\+?|(){}",
        };
        let escape = |character| special.contains(character).then_some('\\').into_iter().chain([character]);
        Ok(text.chars().flat_map(escape).collect::<String>().into())
    }),
];

pub fn compile(pattern: &str, ignore_case: &Argument, multiline: &Argument) -> Result<Regex> {
    regex::compile(
        pattern,
        Flags { ignore_case: ignore_case.flag(false)?, multiline: multiline.flag(false)?, dot_all: false },
    )
}

fn replace(input: &Term, call: &Call<'_>) -> Result<Term> {
    let [pattern, replacement, ignore_case, multiline, count, mandatory] =
        call.bind(["pattern", "replacement", "ignorecase", "multiline", "count", "mandatory_count"])?;
    let regex = compile(pattern.or("").string()?, &ignore_case, &multiline)?;
    let (text, replacement) = (input.decoded()?, replacement.string_or("")?);
    let (text, replaced) = match count.int_or(0)? {
        ..0 => regex.substitute("", replacement, 0).map(|_| (text.to_string(), 0))?,
        _ => regex.substitute(&text, replacement, count.size_or(0)?)?,
    };
    match mandatory.flag(false)?.then(|| mandatory.int()).transpose()? {
        Some(wanted) if wanted != replaced as i128 => Err(Error::failed(format!(
            "the pattern should match {wanted} times, and matches {replaced} times"
        ))),
        _ => Ok(text.into()),
    }
}

fn search(input: &Term, call: &Call<'_>) -> Result<Term> {
    let groups = call.skip(1);
    let first = Call { positional: call.positional.iter().take(1).cloned().collect(), ..call.clone() };
    let [pattern, ignore_case, multiline] = first.bind(["regex", "ignorecase", "multiline"])?;
    let (regex, text) = (compile(pattern.string()?, &ignore_case, &multiline)?, input.decoded()?);
    let is_reference = |term: &&Term| term.as_str().is_some_and(|text| text.starts_with('\\'));
    if let Some(misfit) = groups.positional.iter().find(|term| !is_reference(term)) {
        return Err(no_group(misfit.string()?));
    }
    let Some(found) = regex.search(&text)? else { return Ok(Term::None) };
    if groups.positional.is_empty() {
        return Ok(found.as_str().into());
    }
    let group = |reference: &Term| {
        let reference = reference.string()?;
        let number = match reference.strip_prefix("\\g<").and_then(|rest| rest.strip_suffix('>')) {
            Some(name) => regex.group_number(name),
            None => reference.strip_prefix('\\').and_then(|digits| digits.parse().ok()),
        };
        let number = number.filter(|number| *number <= regex.group_count());
        number.map(|number| found.group(number)).ok_or_else(|| no_group(reference))
    };
    groups.positional.iter().map(group).collect()
}

fn no_group(reference: &str) -> Error {
    Error::failed(format!("{reference:?} names no group of the pattern")).with_hint(r"write \1 or \g<name>")
}

fn find_all(input: &Term, call: &Call<'_>) -> Result<Term> {
    let [pattern, multiline, ignore_case] = call.bind(["regex", "multiline", "ignorecase"])?;
    let (regex, text) = (compile(pattern.string()?, &ignore_case, &multiline)?, input.decoded()?);
    let entry = |found: regex::Match<'_>| {
        let group = |number| Term::from(found.group(number).unwrap_or_default());
        match regex.group_count() {
            only @ (0 | 1) => group(only),
            count => Term::tuple((1..=count).map(group).collect()),
        }
    };
    Ok(regex.find_all(&text, 0)?.into_iter().map(entry).collect())
}
