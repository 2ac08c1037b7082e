//! `a is version(b, '>=')`. Each kind of version becomes a list that sorts as the versions do.

use super::Predicate;
use crate::error::{Error, ErrorKind, Result};
use crate::python::regex::{self, Flags, Match};
use crate::template::call::Call;
use crate::template::term::{Comparison, Term};

pub const TESTS: &[(&str, Predicate)] = &[("version", compare), ("version_compare", compare)];

const STRICT: &str = r"(?a)^(\d+)\.(\d+)(?:\.(\d+))?(?:([ab])(\d+))?$";
const SEMANTIC: &str = r"(?a)^(0|[1-9]\d*)\.(0|[1-9]\d*)\.(0|[1-9]\d*)(?:-([\w.-]+))?(?:\+[\w.-]+)?$";
const PEP_440: &str = r"(?ax)^ v? (?:(\d+)!)? (\d+(?:\.\d+)*)
    (?:[-_.]? (alpha|a|beta|b|preview|pre|c|rc) [-_.]? (\d*))?
    (?:-(\d+) | [-_.]? (?:post|rev|r) [-_.]? (\d*))?
    (?:[-_.]? dev [-_.]? (\d*))?
    (?:\+([a-z0-9]+(?:[-_.][a-z0-9]+)*))? $";

fn compare(input: &Term, call: &Call<'_>) -> Result<bool> {
    let [other, operator, strict, kind] = call.bind(["version", "operator", "strict", "version_type"])?;
    if strict.given().is_some() && kind.given().is_some() {
        return Err(Error::failed("give 'strict' or 'version_type', not both"));
    }
    let kind = if strict.flag(false)? {
        "strict"
    } else if !kind.flag(false)? {
        "loose"
    } else {
        kind.choice(&["loose", "strict", "semver", "semantic", "pep440"])?
    };
    let comparison = match operator.string_or("eq")? {
        "==" | "=" | "eq" => Comparison::Equal,
        "!=" | "<>" | "ne" => Comparison::NotEqual,
        "<" | "lt" => Comparison::Less,
        "<=" | "le" => Comparison::LessOrEqual,
        ">" | "gt" => Comparison::Greater,
        ">=" | "ge" => Comparison::GreaterOrEqual,
        other => {
            return Err(
                Error::failed(format!("unknown operator '{other}'")).with_hint("use <, <=, ==, !=, >= or >")
            );
        }
    };
    let order = key(input, kind)?.order(&key(other.required()?, kind)?).map_err(|_| {
        Error::failed("one version has a word where the other has a number")
            .with_hint("remove a leading 'v', or set version_type")
    })?;
    comparison.holds(&order.map_or(0, |order| order as i8).into(), &Term::Int(0))
}

fn key(version: &Term, kind: &str) -> Result<Term> {
    if !version.is_true()? {
        return Err(Error::failed("a version is empty"));
    }
    let text = version.text().map_err(|error| error.with_kind(ErrorKind::Failed))?;
    let (pattern, text, key): (_, _, fn(&Match<'_>) -> Vec<Term>) = match kind {
        "loose" => {
            let parts = regex::compile("[0-9]+|[a-z]+|[^0-9a-z.]+", Flags::default())?.find_all(&text, 0)?;
            return Ok(parts.iter().map(|part| number_or_word(part.as_str())).collect());
        }
        "strict" => (STRICT, text.to_string(), strict),
        "pep440" => (PEP_440, text.trim().to_lowercase(), pep_440),
        _ => (SEMANTIC, text.to_string(), semantic),
    };
    let found = regex::compile(pattern, Flags::default())?.search(&text)?;
    Ok(key(&found.ok_or_else(|| Error::failed(format!("'{text}' is not a {kind} version")))?).into())
}

fn number_or_word(part: &str) -> Term {
    let number = part.parse().ok().filter(|_| part.bytes().all(|byte| byte.is_ascii_digit()));
    number.map_or_else(|| part.into(), Term::Int)
}

fn number(digits: Option<&str>) -> Term {
    Term::Int(digits.and_then(|digits| digits.parse().ok()).unwrap_or(0))
}

/// Labels that sort with all numbers before all words, or after them.
fn labels(text: Option<&str>, separators: &[char], numbers_first: bool) -> Term {
    let ranked = |label: Term| vec![(label.as_str().is_some() == numbers_first).into(), label];
    text.into_iter().flat_map(|text| text.split(separators)).map(number_or_word).map(ranked).collect()
}

fn strict(found: &Match<'_>) -> Vec<Term> {
    let part = |group| number(found.group(group));
    vec![part(1), part(2), part(3), found.group(4).unwrap_or("final").into(), part(5)]
}

fn semantic(found: &Match<'_>) -> Vec<Term> {
    let part = |group| number(found.group(group));
    vec![part(1), part(2), part(3), found.group(4).is_none().into(), labels(found.group(4), &['.'], true)]
}

fn pep_440(found: &Match<'_>) -> Vec<Term> {
    let mut release: Vec<_> =
        found.group(2).unwrap_or_default().split('.').map(|part| number(Some(part))).collect();
    while release.last().is_some_and(|last| last.as_int() == Some(0)) {
        release.pop();
    }
    let (post, development) = (found.group(5).or(found.group(6)), found.group(7));
    let stage = match found.group(3) {
        None if post.is_none() && development.is_some() => 0,
        Some("a" | "alpha") => 1,
        Some("b" | "beta") => 2,
        Some(_) => 3,
        None => 4,
    };
    vec![
        number(found.group(1)),
        release.into(),
        stage.into(),
        number(found.group(4)),
        post.is_some().into(),
        number(post),
        development.is_none().into(),
        number(development),
        labels(found.group(8), &['-', '_', '.'], false),
    ]
}
