//! Methods of `int` and `float`. Jinja has no bitwise operators, so Ansible allows their methods.

use crate::error::{Error, Result};
use crate::template::call::{Call, Function};
use crate::template::term::{Operator, Term};

pub const INTEGER_METHODS: &[(&str, Function)] = &[
    ("bit_length", |number, call| call.bare(128 - number.int()?.unsigned_abs().leading_zeros())),
    ("bit_count", |number, call| call.bare(number.int()?.unsigned_abs().count_ones())),
    ("__and__", |number, call| Ok((number.int()? & call.only("value")?.int()?).into())),
    ("__or__", |number, call| Ok((number.int()? | call.only("value")?.int()?).into())),
    ("__xor__", |number, call| Ok((number.int()? ^ call.only("value")?.int()?).into())),
    ("__lshift__", |number, call| Operator::Multiply.apply(number, &shift(call)?)),
    ("__rshift__", |number, call| Operator::FloorDivide.apply(number, &shift(call)?)),
];

pub const FLOAT_METHODS: &[(&str, Function)] =
    &[("is_integer", |number, call| call.bare(number.float()?.fract() == 0.0))];

fn shift(call: &Call<'_>) -> Result<Term> {
    match call.only("value")?.int()? {
        bits @ 0..127 => Ok(Term::Int(1 << bits)),
        _ => Err(Error::failed("a shift must be of 0 to 126 bits")),
    }
}
