//! Defaults, conversions and the plainest changes to text.

use crate::error::{Error, ErrorKind, Result};
use crate::python::quote::quote;
use crate::template::call::{Call, Function};
use crate::template::methods::strings;
use crate::template::python::unicode;
use crate::template::python::{parse_float, parse_int, percent_format, truncate};
use crate::template::term::{Fault, Term, markup};
use crate::value::Text;

pub const FILTERS: &[(&str, Function)] = &[
    ("default", default),
    ("d", default),
    ("mandatory", mandatory),
    ("ternary", ternary),
    ("type_debug", |input, call| call.bare(input.type_name())),
    ("bool", to_bool),
    ("int", to_int),
    ("float", |input, call| {
        let [default] = call.bind(["default"])?;
        Ok(number_in(input)?.map_or_else(|| default.or(0.0), Term::Float))
    }),
    ("string", |input, call| call.bare(input.text()?)),
    ("safe", |input, call| call.bare(Term::markup(&input.text()?))),
    ("attr", |input, call| {
        let name = call.only("name")?;
        if matches!(input, Term::Blank) {
            return Err(input.mismatch("a value with members"));
        }
        Ok(input.python_attribute(name.string()?).unwrap_or_else(|| {
            Fault::Member { path: Text::default(), holder: input.clone(), key: name.clone() }.into()
        }))
    }),
    ("lower", |input, call| call.bare(Term::from(input.text()?.to_lowercase()).made_from(input))),
    ("upper", |input, call| call.bare(Term::from(input.text()?.to_uppercase()).made_from(input))),
    ("capitalize", |input, call| call.bare(Term::from(strings::capitalize(&input.text()?)).made_from(input))),
    ("title", |input, call| {
        let is_gap = |symbol: char| unicode::is_space(symbol) || "-({[<".contains(symbol);
        let title = |word: &str| {
            let (first, rest) = word.split_at(word.ceil_char_boundary(1));
            first.to_uppercase() + &rest.to_lowercase()
        };
        call.bare(input.text()?.split_inclusive(is_gap).map(title).collect::<String>())
    }),
    ("trim", |input, call| Ok(strings::strip(input, call)?.made_from(input))),
    ("split", strings::split),
    ("replace", |input, call| {
        let [old, new, count] = call.bind(["old", "new", "count"])?;
        strings::replace(
            &input.text()?,
            &old.required()?.text()?,
            &new.required()?.text()?,
            count.nullable().limit()?,
        )
    }),
    ("format", format),
    ("indent", indent),
    ("quote", |input, call| {
        let word = if input.is_none() { Text::default() } else { input.decoded()? };
        // Markup escapes whatever is joined to it, and so these quotes too.
        let added = |text: &str| if input.is_markup() { markup::escape(text) } else { text.to_owned() };
        let quoted = || format!("{0}{1}{0}", added("'"), word.replace('\'', &added("'\"'\"'")));
        call.bare(match word.as_str() {
            "" => "''".into(),
            _ if quote(&word) == word.as_str() => Term::Str(word),
            _ => Term::from(quoted()).made_from(input),
        })
    }),
];

fn default(input: &Term, call: &Call<'_>) -> Result<Term> {
    let [fallback, also_if_false] = call.bind(["default_value", "boolean"])?;
    if !call.context.is_compat() && !matches!(also_if_false.or(false), Term::Bool(_)) {
        return Err(also_if_false
            .required()?
            .mismatch("a boolean")
            .with_kind(ErrorKind::Failed)
            .context("'boolean'"));
    }
    let is_absent = input.is_undefined() || (also_if_false.flag(false)? && !input.is_true()?);
    Ok(if is_absent { fallback.or("") } else { input.clone() })
}

fn mandatory(input: &Term, call: &Call<'_>) -> Result<Term> {
    let [message] = call.bind(["msg"])?;
    match (input.check(), message.given()) {
        (Err(_), Some(message)) if input.is_undefined() => Err(Error::failed(message.text()?.as_str())),
        (Err(error), _) if input.is_undefined() => {
            Err(error.with_kind(ErrorKind::Failed).context("a mandatory variable is not defined"))
        }
        _ => Ok(input.clone()),
    }
}

fn ternary(input: &Term, call: &Call<'_>) -> Result<Term> {
    let [if_true, if_false, if_none] = call.bind(["true_val", "false_val", "none_val"])?;
    let (if_true, if_false) = (if_true.required()?, if_false.required()?);
    Ok(match if_none.given() {
        Some(if_none) if input.is_none() => if_none.clone(),
        _ => if input.is_true()? { if_true } else { if_false }.clone(),
    })
}

fn to_bool(input: &Term, call: &Call<'_>) -> Result<Term> {
    let spelt = if matches!(input, Term::Str(_) | Term::Int(_) | Term::Bool(_)) {
        input.text()?
    } else {
        Text::default()
    };
    // Ansible quotes a list or dict in a warning.
    input.inspect_deeply()?;
    call.bare(match spelt.to_lowercase().as_str() {
        "yes" | "on" | "true" | "1" => true,
        "no" | "off" | "false" | "0" => false,
        _ => input.as_float() == Some(1.0),
    })
}

/// Python's `float()`.
fn number_in(input: &Term) -> Result<Option<f64>> {
    Ok(match input {
        Term::Blank => return Err(input.mismatch("a number")),
        Term::Str(_) | Term::Bytes(_) => parse_float(&input.decoded()?),
        _ => input.as_float(),
    })
}

fn to_int(input: &Term, call: &Call<'_>) -> Result<Term> {
    let [default, base] = call.bind(["default", "base"])?;
    let base = base.or(10).as_int().and_then(|base| u32::try_from(base).ok());
    if let Some(number) = input.as_int().or_else(|| parse_int(input.as_str()?, base?)) {
        return Ok(number.into());
    }
    let is_usable = |number: &f64| number.is_finite() || (number.is_infinite() && input.as_float().is_some());
    number_in(input)?
        .filter(is_usable)
        .map_or_else(|| Ok(default.or(0)), |number| truncate(number).map(Term::Int))
}

fn format(input: &Term, call: &Call<'_>) -> Result<Term> {
    let values = match (&call.positional[..], &call.named[..]) {
        (values, []) => Term::tuple(values.to_vec()),
        ([], named) => Term::record(named.iter().map(|(name, value)| (name.as_str(), value.clone()))),
        _ => return Err(Error::failed("give either positional or named values, not both")),
    };
    percent_format(input, &values)
}

fn indent(input: &Term, call: &Call<'_>) -> Result<Term> {
    let [width, first, blank] = call.bind(["width", "first", "blank"])?;
    let margin = match width.given().and_then(Term::as_str) {
        Some(margin) => margin.to_owned(),
        None => strings::pad("", width.size_or(4)?, " ", |gap, _| gap)?,
    };
    let (first, blank, text) = (first.flag(false)?, blank.flag(false)?, format!("{}\n", input.string()?));
    let mut parts = Vec::new();
    for (index, line) in strings::lines(&text, false).into_iter().enumerate() {
        let is_indented = if index == 0 { first } else { blank || !line.is_empty() };
        parts.extend([if index == 0 { "" } else { "\n" }, if is_indented { &margin } else { "" }, line]);
    }
    Ok(strings::join_parts(&parts, "")?.made_from(input))
}
