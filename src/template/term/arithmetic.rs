//! Python's binary operators, and Jinja's `~`.

use super::{List, Span, Term};
use crate::error::{Error, Result};
use crate::template::limits;
use crate::template::python::percent_format;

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
        match (self, left.check()?, right.check()?) {
            (Self::Concatenate, ..) | (Self::Add, Term::Str(_), Term::Str(_)) => {
                let (left, right) = (left.text()?, right.text()?);
                limits::check_text(left.len() + right.len())?;
                Ok([left.as_str(), &right].concat().into())
            }
            (Self::Remainder, Term::Str(format), _) => percent_format(format, right).map(Term::from),
            (Self::Add, Term::List(first), Term::List(second)) if first.is_tuple() == second.is_tuple() => {
                limits::check_items(first.len() + second.len())?;
                let mut items = first.items();
                items.extend(second.items());
                Ok(Term::List(List::new(first.kind, items)))
            }
            (Self::Multiply, Term::Str(_) | Term::List(_), Term::Int(_) | Term::Bool(_)) => {
                repeat(left, right)
            }
            (Self::Multiply, Term::Int(_) | Term::Bool(_), Term::Str(_) | Term::List(_)) => {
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
            Self::FloorDivide => ((left - remainder()) / right).round(),
            Self::Remainder => remainder(),
        })
    }

    fn on_times(self, left: &Term, right: &Term) -> Option<Term> {
        let span =
            |microseconds: Option<i64>| microseconds.map(|microseconds| Term::Span(Span { microseconds }));
        let scaled =
            |span: &Span, factor: f64| Some((span.microseconds as f64 * factor).round_ties_even() as i64);
        match (self, left, right) {
            (Self::Subtract, Term::Moment(left), Term::Moment(right)) => left.since(right).map(Term::Span),
            (Self::Add, Term::Moment(moment), Term::Span(span))
            | (Self::Add, Term::Span(span), Term::Moment(moment)) => {
                moment.shifted(span.microseconds).map(Term::Moment)
            }
            (Self::Subtract, Term::Moment(moment), Term::Span(span)) => {
                moment.shifted(span.microseconds.checked_neg()?).map(Term::Moment)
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
            (Self::Multiply, Term::Span(length), factor) | (Self::Multiply, factor, Term::Span(length)) => {
                span(scaled(length, factor.as_float()?))
            }
            (Self::Divide, Term::Span(length), divisor) => {
                span(scaled(length, divisor.as_float().filter(|divisor| *divisor != 0.0)?.recip()))
            }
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

fn repeat(sequence: &Term, times: &Term) -> Result<Term> {
    let times = usize::try_from(times.int()?.max(0)).unwrap_or(usize::MAX);
    if let Term::Str(text) = sequence {
        limits::check_text(text.len().saturating_mul(times))?;
        return Ok(text.repeat(times).into());
    }
    let list = sequence.list()?;
    let count = limits::check_items(list.len().saturating_mul(times))?;
    Ok(Term::List(List::new(list.kind, list.items().into_iter().cycle().take(count).collect())))
}

impl Term {
    pub fn negated(&self) -> Result<Term> {
        match self {
            Self::Float(number) => Ok(Self::Float(-number)),
            Self::Span(_) => Operator::Multiply.apply(self, &Self::Int(-1)),
            _ => Operator::Subtract.on_integers(0, self.as_int().ok_or_else(|| self.mismatch("a number"))?),
        }
    }
}
