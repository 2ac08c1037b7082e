//! Arithmetic, sizes and random choices.

use crate::error::{Error, Result};
use crate::template::call::{Call, Function};
use crate::template::python::{Random, divide_to_even, parse_float, round_to, truncate};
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
        let [base] = call.bind(["base"])?;
        let (number, base) = (input.float()?, base.or(std::f64::consts::E).float()?);
        if number <= 0.0 || base <= 0.0 || base == 1.0 {
            return Err(Error::failed("there is no such logarithm"));
        }
        Ok(Term::Float(if base == 10.0 { number.log10() } else { number.ln() / base.ln() }))
    }),
    ("pow", |input, call| Operator::Power.apply(&input.float()?.into(), &call.only("y")?.float()?.into())),
    ("root", |input, call| {
        let ([base], number) = (call.bind(["base"])?, input.float()?);
        match real_number(&base.or(2))? {
            2.0 if number < 0.0 => Err(Error::failed("the root is not a real number")),
            2.0 => Ok(number.sqrt().into()),
            base => Operator::Power.apply(&number.into(), &Operator::Divide.apply(&1.into(), &base.into())?),
        }
    }),
    ("filesizeformat", file_size),
    ("human_readable", human_readable),
    ("human_to_bytes", human_to_bytes),
    ("random", random),
    ("shuffle", |input, call| {
        let [seed] = call.bind(["seed"])?;
        if input.length().is_err() {
            return Ok(input.clone());
        }
        let mut items = input.items_with_faults()?;
        let has_seed = seed.flag(false)?;
        Random::new(seed.given().filter(|_| has_seed))?.shuffle(&mut items)?;
        Ok(items.into())
    }),
];

/// A number, or text that spells one.
fn real_number(term: &Term) -> Result<f64> {
    term.as_str().and_then(parse_float).map_or_else(|| term.float(), Ok)
}

fn round(input: &Term, call: &Call<'_>) -> Result<Term> {
    let [precision, method] = call.bind(["precision", "method"])?;
    let (number, method) = (input.float()?, method.choice(&["common", "ceil", "floor"])?);
    if method != "common" {
        let scale = Operator::Power.apply(&10.into(), &precision.or(0))?;
        let whole = match Operator::Multiply.apply(input, &scale)? {
            Term::Float(scaled) => {
                truncate(if method == "ceil" { scaled.ceil() } else { scaled.floor() })?.into()
            }
            whole => whole,
        };
        return Operator::Divide.apply(&whole, &scale);
    }
    let digits = precision.nullable().int_or(0)?.clamp(-400, 400) as i32;
    Ok(match input.as_int() {
        Some(whole) => {
            let unit = 10_i128.checked_pow(digits.min(0).unsigned_abs());
            Term::Int(unit.and_then(|unit| divide_to_even(whole, unit)?.checked_mul(unit)).unwrap_or(0))
        }
        None if matches!(precision.term, Some(Term::None)) => truncate(number.round_ties_even())?.into(),
        None => round_to(number, digits).into(),
    })
}

fn file_size(input: &Term, call: &Call<'_>) -> Result<Term> {
    let [binary] = call.bind(["binary"])?;
    let bytes = real_number(input)?;
    let (base, ending) = if binary.flag(false)? { (1024_f64, "iB") } else { (1000_f64, "B") };
    let power = (0..8).find(|power| bytes < base.powi(power + 1)).unwrap_or(8);
    let letter = if power == 1 && ending == "B" { 'k' } else { UNITS[power as usize].0 };
    let text = match power {
        0 if bytes == 1.0 => "1 Byte".to_owned(),
        0 => format!("{} Bytes", truncate(bytes)?),
        _ => format!("{:.1} {letter}{ending}", base * bytes / base.powi(power + 1)),
    };
    Ok(text.replace("NaN", "nan").into())
}

fn human_readable(input: &Term, call: &Call<'_>) -> Result<Term> {
    let [is_bits, unit] = call.bind(["isbits", "unit"])?;
    let (size, word) = (input.float()?, if is_bits.flag(false)? { "bits" } else { "Bytes" });
    let unit = unit.optional_string()?.map(str::to_uppercase);
    let scale = |power: usize| 1024_f64.powi(power as i32);
    let fits = |power: &usize| {
        unit.as_ref().map_or(size >= scale(*power), |unit| *unit == UNITS[*power].0.to_string())
    };
    let text = match (1..UNITS.len()).rfind(fits) {
        Some(power) => format!("{:.2} {}{}", size / scale(power), UNITS[power].0, &word[..1]),
        None => format!("{size:.2} {word}"),
    };
    Ok(text.replace("NaN", "nan").into())
}

fn human_to_bytes(input: &Term, call: &Call<'_>) -> Result<Term> {
    let [default_unit, is_bits] = call.bind(["default_unit", "isbits"])?;
    let (text, refusal) =
        (input.text()?, || Error::failed("the text is not a size").with_hint("write it like 10 MB or 2G"));
    let (digits, unit) = text
        .split_at(text.find(|symbol: char| !symbol.is_ascii_digit() && symbol != '.').unwrap_or(text.len()));
    let number: f64 = digits.parse().ok().filter(|_| !digits.ends_with('.')).ok_or_else(refusal)?;
    let unit =
        if unit.trim().is_empty() { default_unit.optional_string()?.unwrap_or("B") } else { unit.trim() };
    let (symbol, word) = if is_bits.flag(false)? { ('b', "bit") } else { ('B', "byte") };
    let power = UNITS.iter().position(|(letter, prefix)| {
        unit.eq_ignore_ascii_case(&letter.to_string())
            || unit.eq_ignore_ascii_case(&format!("{prefix}{word}"))
            || (!prefix.is_empty() && unit == format!("{letter}{symbol}"))
    });
    truncate((number * 1024_f64.powi(power.ok_or_else(refusal)? as i32)).round_ties_even()).map(Term::Int)
}

fn random(input: &Term, call: &Call<'_>) -> Result<Term> {
    let [start, step, seed] = call.bind(["start", "step", "seed"])?;
    let mut random = Random::new(seed.given())?;
    let [start, step] = [start, step].map(|bound| bound.flag(false)?.then(|| bound.int()).transpose());
    let (start, step) = (start?.unwrap_or(0), step?);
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
