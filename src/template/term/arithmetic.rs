//! Python's binary operators, and Jinja's `~`.

use super::{List, Span, Term};
use crate::error::{Error, Result};
use crate::template::limits;
use crate::template::python::{divide_to_even, percent_format};

#[derive(Clone, Copy, PartialEq, Eq)]
pub enum Operator {
    Add,
    Subtract,
    Multiply,
    Divide,
    FloorDivide,
    Remainder,
    Power,
    Concatenate,
}

impl Operator {
    pub const ALL: [Self; 8] = [
        Self::Add,
        Self::Subtract,
        Self::Multiply,
        Self::Divide,
        Self::FloorDivide,
        Self::Remainder,
        Self::Power,
        Self::Concatenate,
    ];

    pub fn apply(self, left: &Term, right: &Term) -> Result<Term> {
        if let (Self::Remainder, Term::Str(_)) = (self, left) {
            return percent_format(left, right);
        }
        match (self, left.check()?, right.check()?) {
            (Self::Add, Term::Str(_), Term::Str(_)) if left.is_markup() || right.is_markup() => {
                Ok(Term::markup(Self::Concatenate.apply(&left.escaped()?, &right.escaped()?)?.string()?))
            }
            (Self::Add, Term::Bytes(first), Term::Bytes(second)) => {
                limits::check_text(first.len() + second.len())?;
                Ok(Term::Bytes([&**first, second].concat().into()))
            }
            (Self::Concatenate, ..) | (Self::Add, Term::Str(_), Term::Str(_)) => {
                let (left, right) = (left.text()?, right.text()?);
                limits::check_text(left.len() + right.len())?;
                Ok([left.as_str(), &right].concat().into())
            }
            (Self::Add, Term::List(first), Term::List(second)) if first.is_tuple() == second.is_tuple() => {
                limits::check_items(first.len() + second.len())?;
                // Ansible reads both lists if it cannot put that off.
                let is_put_off = first.merges_with(second);
                let items_of = if is_put_off { List::peek_all } else { List::items };
                if let Some(sum) = first.extended(second, is_put_off) {
                    return Ok(Term::List(sum).wrapped_as_sum(first, second));
                }
                let mut items = items_of(first);
                items.extend(items_of(second));
                let sum = if first.is_tuple() { Term::tuple(items) } else { items.into() };
                Ok(sum.wrapped_as_sum(first, second))
            }
            (Self::Multiply, Term::Str(_) | Term::Bytes(_) | Term::List(_), Term::Int(_) | Term::Bool(_)) => {
                repeat(left, right)
            }
            (Self::Multiply, Term::Int(_) | Term::Bool(_), Term::Str(_) | Term::Bytes(_) | Term::List(_)) => {
                repeat(right, left)
            }
            _ => {
                if let (Some(left), Some(right)) = (left.as_int(), right.as_int()) {
                    self.on_integers(left, right)
                } else if let (Some(left), Some(right)) = (left.as_float(), right.as_float()) {
                    self.on_floats(left, right).map(Term::Float)
                } else {
                    self.on_times(left, right).ok_or_else(|| self.refusal(left, right))
                }
            }
        }
    }

    fn on_integers(self, left: i128, right: i128) -> Result<Term> {
        let floor = || {
            let (quotient, remainder) = (left.checked_div(right)?, left.checked_rem(right)?);
            let overshot = remainder != 0 && (remainder < 0) != (right < 0);
            Some(if overshot { (quotient - 1, remainder + right) } else { (quotient, remainder) })
        };
        let result = match self {
            Self::Add => left.checked_add(right),
            Self::Subtract => left.checked_sub(right),
            Self::Multiply => left.checked_mul(right),
            Self::FloorDivide if right != 0 => floor().map(|(quotient, _)| quotient),
            Self::Remainder if right != 0 => floor().map(|(_, remainder)| remainder),
            Self::Power if right >= 0 => {
                u32::try_from(right).ok().and_then(|exponent| left.checked_pow(exponent))
            }
            Self::Divide if right != 0 => return Ok(quotient(left, right).into()),
            _ => return self.on_floats(left as f64, right as f64).map(Term::Float),
        };
        result.map(Term::Int).ok_or_else(|| Error::failed("the result does not fit a 128-bit integer"))
    }

    fn on_floats(self, left: f64, right: f64) -> Result<f64> {
        let remainder = || match left % right {
            0.0 => 0.0_f64.copysign(right),
            remainder if (remainder < 0.0) != (right < 0.0) => remainder + right,
            remainder => remainder,
        };
        Ok(match self {
            Self::Add | Self::Concatenate => left + right,
            Self::Subtract => left - right,
            Self::Multiply => left * right,
            Self::Power => match left.powf(right) {
                power if power.is_finite() || !left.is_finite() || !right.is_finite() => power,
                _ => return Err(Error::failed("the power is too large, or is not a real number")),
            },
            _ if right == 0.0 => return Err(Error::failed("division by zero")),
            Self::Divide => left / right,
            Self::FloorDivide => {
                let exact = (left - left % right) / right - f64::from(u8::from(remainder() != left % right));
                let floor = exact.floor() + f64::from(u8::from(exact - exact.floor() > 0.5));
                if exact == 0.0 { 0.0_f64.copysign(left / right) } else { floor }
            }
            Self::Remainder => remainder(),
        })
    }

    fn on_times(self, left: &Term, right: &Term) -> Option<Term> {
        let span =
            |microseconds: Option<i64>| microseconds.map(|microseconds| Term::Span(Span { microseconds }));
        let scaled = |span: &Span, (numerator, denominator): (i128, i128)| {
            divide_to_even(i128::from(span.microseconds).checked_mul(numerator)?, denominator)?
                .try_into()
                .ok()
        };
        match (self, left, right) {
            (Self::Subtract, Term::Moment(left), Term::Moment(right)) => left.since(right).map(Term::Span),
            (Self::Add, Term::Moment(moment), Term::Span(span))
            | (Self::Add, Term::Span(span), Term::Moment(moment)) => {
                moment.shifted(*span, 1).map(Term::Moment)
            }
            (Self::Subtract, Term::Moment(moment), Term::Span(span)) => {
                moment.shifted(*span, -1).map(Term::Moment)
            }
            (Self::Add, Term::Span(left), Term::Span(right)) => {
                span(left.microseconds.checked_add(right.microseconds))
            }
            (Self::Subtract, Term::Span(left), Term::Span(right)) => {
                span(left.microseconds.checked_sub(right.microseconds))
            }
            (Self::Divide | Self::FloorDivide, Term::Span(left), Term::Span(right)) => {
                self.on_integers(left.microseconds.into(), right.microseconds.into()).ok()
            }
            (Self::Remainder, Term::Span(length), Term::Span(Span { microseconds })) => span(
                self.on_integers(length.microseconds.into(), (*microseconds).into())
                    .ok()?
                    .as_int()?
                    .try_into()
                    .ok(),
            ),
            (Self::FloorDivide, Term::Span(length), divisor) => span(
                self.on_integers(length.microseconds.into(), divisor.as_int()?)
                    .ok()?
                    .as_int()?
                    .try_into()
                    .ok(),
            ),
            (Self::Multiply, Term::Span(length), factor) | (Self::Multiply, factor, Term::Span(length)) => {
                span(scaled(length, factor.ratio()?))
            }
            (Self::Divide, Term::Span(length), divisor) => span(scaled(
                length,
                divisor.ratio().map(|(numerator, denominator)| (denominator, numerator))?,
            )),
            _ => None,
        }
    }

    fn refusal(self, left: &Term, right: &Term) -> Error {
        let symbol = ["+", "-", "*", "/", "//", "%", "**", "~"][self as usize];
        let mixes_text_and_number =
            left.as_str().or(right.as_str()).is_some() && left.as_float().or(right.as_float()).is_some();
        Error::failed(format!("cannot work out {} {symbol} {}", left.type_name(), right.type_name()))
            .with_hint(
                mixes_text_and_number.then_some("join text with '~', or make it a number with '| int'"),
            )
    }
}

/// Rounded once, although the integers may be too long for floats.
fn quotient(left: i128, right: i128) -> f64 {
    let (dividend, divisor) = (left.unsigned_abs(), right.unsigned_abs());
    if dividend.max(divisor) >> f64::MANTISSA_DIGITS == 0 || dividend == 0 || divisor >> 72 != 0 {
        return left as f64 / right as f64;
    }
    let shift = dividend.leading_zeros();
    let scaled = ((dividend << shift) / divisor) | u128::from(!(dividend << shift).is_multiple_of(divisor));
    (scaled as f64 / 2_f64.powi(shift as i32)).copysign(left as f64 / right as f64)
}

fn repeat(sequence: &Term, times: &Term) -> Result<Term> {
    let times =
        isize::try_from(times.int()?).map_err(|_| Error::failed("the number of repeats is too large"))?;
    let times = times.max(0).unsigned_abs();
    if let Term::Str(text) = sequence {
        limits::check_text(text.len().saturating_mul(times))?;
        return Ok(Term::from(text.repeat(times)).made_from(sequence));
    }
    if let Term::Bytes(bytes) = sequence {
        limits::check_text(bytes.len().saturating_mul(times))?;
        return Ok(Term::Bytes(bytes.repeat(times).into()));
    }
    let list = sequence.list()?;
    let count = limits::check_items(list.len().saturating_mul(times))?;
    let items = (0..list.len()).cycle().take(count).filter_map(|index| list.peek(index)).collect();
    Ok(Term::List(List::new(list.kind, items)).wrapped_like(list))
}

impl Term {
    /// A number as a fraction in its lowest terms, if both parts fit.
    pub fn ratio(&self) -> Option<(i128, i128)> {
        let Self::Float(number) = self else { return Some((self.as_int()?, 1)) };
        let doubled = (0..127).map(|power| (number * 2_f64.powi(power), 1 << power));
        let (whole, denominator) = doubled.into_iter().find(|(whole, _)| whole.fract() == 0.0)?;
        (whole.abs() < i128::MAX as f64).then_some((whole as i128, denominator))
    }

    pub fn negated(&self) -> Result<Term> {
        match self {
            Self::Float(number) => Ok(Self::Float(-number)),
            Self::Span(_) => Operator::Multiply.apply(self, &Self::Int(-1)),
            _ => Operator::Subtract.on_integers(0, self.as_int().ok_or_else(|| self.mismatch("a number"))?),
        }
    }
}
