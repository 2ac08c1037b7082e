//! Methods of `int` and `float`. Jinja has no bitwise operators, so Ansible allows their methods.

use super::Methods;
use crate::error::{Error, Result};
use crate::template::call::Call;
use crate::template::term::{Operator, Term};

pub const METHODS: Methods = &[
    ("conjugate", |number, call| call.bare(field(number, "real"))),
    ("as_integer_ratio", |number, call| {
        let ratio =
            number.ratio().ok_or_else(|| Error::failed("the result does not fit a 128-bit integer"))?;
        call.bare(Term::tuple(vec![ratio.0.into(), ratio.1.into()]))
    }),
];

pub const INTEGER_METHODS: Methods = &[
    ("bit_length", |number, call| call.bare(128 - number.int()?.unsigned_abs().leading_zeros())),
    ("bit_count", |number, call| call.bare(number.int()?.unsigned_abs().count_ones())),
    ("__and__", |number, call| bitwise(number, call, |left, right| left & right)),
    ("__or__", |number, call| bitwise(number, call, |left, right| left | right)),
    ("__xor__", |number, call| bitwise(number, call, |left, right| left ^ right)),
    ("__lshift__", |number, call| Operator::Multiply.apply(number, &shift(call)?)),
    ("__rshift__", |number, call| Operator::FloorDivide.apply(number, &shift(call)?)),
];

pub const FLOAT_METHODS: Methods = &[
    ("is_integer", |number, call| call.bare(number.float()?.fract() == 0.0)),
    ("hex", |number, call| call.bare(hexadecimal(number.float()?))),
];

pub fn field(number: &Term, name: &str) -> Option<Term> {
    match (name, number.as_int()) {
        ("real" | "numerator", Some(whole)) => Some(whole.into()),
        ("imag", Some(_)) => Some(Term::Int(0)),
        ("denominator", Some(_)) => Some(Term::Int(1)),
        ("real", None) => Some(number.clone()),
        ("imag", None) => Some(Term::Float(0.0)),
        _ => None,
    }
}

fn bitwise(number: &Term, call: &Call<'_>, combine: fn(i128, i128) -> i128) -> Result<Term> {
    let other = call.only("value")?;
    let bits = combine(number.int()?, other.int()?);
    Ok(if matches!((number, other), (Term::Bool(_), Term::Bool(_))) {
        (bits != 0).into()
    } else {
        bits.into()
    })
}

fn hexadecimal(number: f64) -> String {
    let sign = if number.is_sign_negative() { "-" } else { "" };
    let (exponent, fraction) = ((number.abs().to_bits() >> 52) as i64, number.to_bits() & ((1 << 52) - 1));
    match exponent {
        _ if !number.is_finite() => crate::value::float_repr(number),
        0 if fraction == 0 => format!("{sign}0x0.0p+0"),
        0 => format!("{sign}0x0.{fraction:013x}p-1022"),
        _ => format!("{sign}0x1.{fraction:013x}p{:+}", exponent - 1023),
    }
}

fn shift(call: &Call<'_>) -> Result<Term> {
    match call.only("value")?.int()? {
        bits @ 0..127 => Ok(Term::Int(1 << bits)),
        _ => Err(Error::failed("a shift must be of 0 to 126 bits")),
    }
}
