//! Arithmetic, sizes and random choices.

use crate::error::{Error, Result};
use crate::template::call::{Call, Function};
use crate::template::python::{Random, parse_float, round_to};
use crate::template::term::{Operator, Term};

const UNITS: [(char, &str); 9] = [
    ('B', ""),
    ('K', "kilo"),
    ('M', "mega"),
    ('G', "giga"),
    ('T', "tera"),
    ('P', "peta"),
    ('E', "exa"),
    ('Z', "zeta"),
    ('Y', "yotta"),
];

pub const FILTERS: &[(&str, Function)] = &[
    ("abs", |input, call| match input {
        Term::Float(number) => call.bare(number.abs()),
        Term::Span(span) if span.microseconds >= 0 => call.bare(input.clone()),
        Term::Span(_) => call.bare(input.negated()?),
        _ => call.bare(input.int()?.saturating_abs()),
    }),
    ("round", round),
    ("log", |input, call| {
        let ([base], number) = (call.bind(["base"])?, input.float()?);
        finite(match base.given().map(Term::float).transpose()? {
            None => number.ln(),
            Some(10.0) => number.log10(),
            Some(base) => number.ln() / base.ln(),
        })
    }),
    ("pow", |input, call| finite(input.float()?.powf(call.only("y")?.float()?))),
    ("root", |input, call| {
        let ([base], number) = (call.bind(["base"])?, input.float()?);
        let base = base.or(2).float()?;
        finite(if base == 2.0 { number.sqrt() } else { number.powf(base.recip()) })
    }),
    ("filesizeformat", file_size),
    ("human_readable", human_readable),
    ("human_to_bytes", human_to_bytes),
    ("random", random),
    ("shuffle", |input, call| {
        let ([seed], mut items) = (call.bind(["seed"])?, input.items()?);
        let has_seed = seed.flag(false)?;
        Random::new(seed.given().filter(|_| has_seed))?.shuffle(&mut items)?;
        Ok(items.into())
    }),
];

fn finite(number: f64) -> Result<Term> {
    number
        .is_finite()
        .then_some(number.into())
        .ok_or_else(|| Error::failed("the result is not a finite number"))
}

fn round(input: &Term, call: &Call<'_>) -> Result<Term> {
    let [precision, method] = call.bind(["precision", "method"])?;
    let (number, digits) = (input.float()?, precision.optional_int()?.unwrap_or(0).clamp(-400, 400) as i32);
    let scale = 10_f64.powi(digits);
    match (method.choice(&["common", "ceil", "floor"])?, input.as_int()) {
        ("ceil", _) => finite((number * scale).ceil() / scale + 0.0),
        ("floor", _) => finite((number * scale).floor() / scale + 0.0),
        (_, Some(whole)) if digits >= 0 => Ok(whole.into()),
        (_, Some(_)) => Ok(Term::Int(round_to(number, digits) as i128)),
        (_, None) => Ok(round_to(number, digits).into()),
    }
}

fn file_size(input: &Term, call: &Call<'_>) -> Result<Term> {
    let [binary] = call.bind(["binary"])?;
    let bytes = input.as_str().and_then(parse_float).map_or_else(|| input.float(), Ok)?;
    let (base, ending) = if binary.flag(false)? { (1024_f64, "iB") } else { (1000_f64, "B") };
    let power = (0..8).find(|power| bytes < base.powi(power + 1)).unwrap_or(8);
    let letter = if power == 1 && ending == "B" { 'k' } else { UNITS[power as usize].0 };
    Ok(Term::from(match power {
        0 if bytes == 1.0 => "1 Byte".to_owned(),
        0 => format!("{} Bytes", bytes as i128),
        _ => format!("{:.1} {letter}{ending}", bytes / base.powi(power)),
    }))
}

fn human_readable(input: &Term, call: &Call<'_>) -> Result<Term> {
    let [is_bits, unit] = call.bind(["isbits", "unit"])?;
    let (size, word) = (input.float()?, if is_bits.flag(false)? { "bits" } else { "Bytes" });
    let unit = unit.optional_string()?.map(str::to_uppercase);
    let scale = |power: usize| 1024_f64.powi(power as i32);
    let fits = |power: &usize| {
        unit.as_ref().map_or(size >= scale(*power), |unit| *unit == UNITS[*power].0.to_string())
    };
    Ok(Term::from(match (1..UNITS.len()).rfind(fits) {
        Some(power) => format!("{:.2} {}{}", size / scale(power), UNITS[power].0, &word[..1]),
        None => format!("{size:.2} {word}"),
    }))
}

fn human_to_bytes(input: &Term, call: &Call<'_>) -> Result<Term> {
    let [default_unit, is_bits] = call.bind(["default_unit", "isbits"])?;
    let (text, refusal) =
        (input.text()?, || Error::failed("the text is not a size").with_hint("write it like 10 MB or 2G"));
    let (digits, unit) = text
        .split_at(text.find(|symbol: char| !symbol.is_ascii_digit() && symbol != '.').unwrap_or(text.len()));
    let number: f64 = digits.parse().ok().filter(|_| !digits.ends_with('.')).ok_or_else(refusal)?;
    let unit = if unit.trim().is_empty() { default_unit.string_or("B")? } else { unit.trim() };
    let (symbol, word) = if is_bits.flag(false)? { ('b', "bit") } else { ('B', "byte") };
    let power = UNITS.iter().position(|(letter, prefix)| {
        unit.eq_ignore_ascii_case(&letter.to_string())
            || unit.eq_ignore_ascii_case(&format!("{prefix}{word}"))
            || (!prefix.is_empty() && unit == format!("{letter}{symbol}"))
    });
    Ok(Term::Int((number * 1024_f64.powi(power.ok_or_else(refusal)? as i32)).round_ties_even() as i128))
}

fn random(input: &Term, call: &Call<'_>) -> Result<Term> {
    let [start, step, seed] = call.bind(["start", "step", "seed"])?;
    let mut random = Random::new(seed.given())?;
    let (start, step) = (start.optional_int()?.unwrap_or(0), step.optional_int()?.filter(|step| *step != 0));
    if input.as_int().is_none() {
        if start != 0 || step.is_some() {
            return Err(Error::failed("'start' and 'step' apply only to an integer"));
        }
        let index = Term::Int(random.below(input.length()? as u128)? as i128);
        return input.element(&index).ok_or_else(|| input.mismatch("a list, a string or an integer"));
    }
    let (step, distance) = (step.unwrap_or(1), Operator::Subtract.apply(input, &start.into())?.int()?);
    let count =
        if (distance < 0) == (step < 0) { distance.unsigned_abs().div_ceil(step.unsigned_abs()) } else { 0 };
    Ok(Term::Int(start + step * random.below(count)? as i128))
}
