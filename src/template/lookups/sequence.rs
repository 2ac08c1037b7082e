//! `with_sequence`: numbers as text.

use super::inline::with_inline_options;
use crate::error::{Error, Result};
use crate::template::call::{Argument, Call};
use crate::template::python::{parse_int, percent_format};
use crate::template::term::{Range, Term};

pub fn sequence(call: &Call<'_>) -> Result<Vec<Term>> {
    let only_options = [Term::from("")];
    let terms = if call.positional.is_empty() && !call.named.is_empty() {
        &only_options
    } else {
        &call.positional[..]
    };
    let mut numbers = Vec::new();
    for term in terms {
        let term = term.string()?;
        let (free, call) =
            with_inline_options(&expand_shorthand(term).as_deref().unwrap_or(term).into(), call)?;
        if !free.is_empty() {
            return Err(
                Error::failed(format!("cannot read '{free}'")).with_hint("write start=1 end=5, or 1-5")
            );
        }
        numbers.extend(generate(&call)?);
    }
    Ok(numbers)
}

/// `[start-]end[/stride][:format]`.
fn expand_shorthand(term: &str) -> Option<String> {
    let (numbers, format) = term.split_once(':').unwrap_or((term, "%d"));
    let (bounds, stride) = numbers.split_once('/').unwrap_or((numbers, "1"));
    let (start, end) = bounds.split_once('-').unwrap_or(("1", bounds));
    let number = |digits| parse_int(digits, 0).or_else(|| parse_int(digits, 10));
    if numbers.contains([' ', '_', '+']) || end.contains('-') || stride.contains('-') {
        return None;
    }
    let [start, end, stride] = [number(start)?, number(end)?, number(stride)?];
    Some(format!("start={start} end={end} stride={stride} format='{format}'"))
}

fn generate(call: &Call<'_>) -> Result<Vec<Term>> {
    let [start, end, count, stride, format] = call.options(["start", "end", "count", "stride", "format"])?;
    let number = |argument: &Argument| {
        let small = |number| i64::try_from(number).map_err(|_| Error::failed("a number is too large"));
        argument.number()?.map(small).transpose()
    };
    let (start, step) = (number(&start)?.unwrap_or(1), number(&stride)?.unwrap_or(1));
    let end = match (number(&end)?, number(&count)?) {
        (Some(end), None) => end,
        (None, Some(0)) => return Ok(Vec::new()),
        // Ansible stops one short in either direction, so that counting down gives more than `count`.
        (None, Some(count)) => start.saturating_add(count.saturating_mul(step)).saturating_sub(1),
        _ => return Err(Error::failed("give either 'end' or 'count'")),
    };
    if (step > 0 && end < start) || (step < 0 && end > start) {
        return Err(
            Error::failed("the stride leads away from the end").with_hint("a negative stride counts down")
        );
    }
    if step == 0 {
        return Ok(Vec::new());
    }
    let format = format.optional_string()?.unwrap_or("%d");
    if format.matches('%').count() != 1 {
        return Err(Error::failed("'format' must hold exactly one %"));
    }
    let numbers = Range { start, stop: end.saturating_add(step.signum()), step }.items()?;
    numbers.iter().map(|number| percent_format(&format.into(), number)).collect()
}
