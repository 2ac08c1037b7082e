//! Methods that make bytes, and those that read them.

use super::Methods;
use crate::error::{Error, Result};
use crate::files::encoding::{Encoding, stray_byte};
use crate::template::call::{Argument, Call};
use crate::template::limits;
use crate::template::term::Term;
use crate::value::escape_character;

pub const TEXT_METHODS: Methods = &[("encode", encode)];

pub const METHODS: Methods =
    &[("decode", decode), ("hex", |input, call| call.bare(hex::encode(bytes(input)?)))];

pub const INTEGER_METHODS: Methods = &[
    ("to_bytes", |number, call| {
        let [length, order, signed] = call.bind(["length", "byteorder", "signed"])?;
        let (number, length) = (number.int()?, limits::check_text(length.count_or(1)?)?);
        let filling = std::iter::repeat(if number < 0 { 0xff } else { 0 });
        let little_endian: Vec<u8> = number.to_le_bytes().into_iter().chain(filling).take(length).collect();
        if integer(&little_endian, signed.flag(false)?) != Some(number) {
            return Err(Error::failed("the number does not fit"));
        }
        Ok(Term::Bytes(ordered(little_endian, &order)?.into()))
    }),
    ("from_bytes", |_, call| {
        let [input, order, signed] = call.bind(["bytes", "byteorder", "signed"])?;
        let number = integer(&ordered(bytes(input.required()?)?.to_vec(), &order)?, signed.flag(false)?);
        number.map(Term::Int).ok_or_else(|| Error::failed("the result does not fit a 128-bit integer"))
    }),
];

fn bytes(term: &Term) -> Result<&[u8]> {
    match term {
        Term::Bytes(bytes) => Ok(bytes),
        other => Err(other.mismatch("bytes")),
    }
}

fn ordered(mut bytes: Vec<u8>, order: &Argument) -> Result<Vec<u8>> {
    if order.choice(&["big", "little"])? == "big" {
        bytes.reverse();
    }
    Ok(bytes)
}

fn integer(little_endian: &[u8], is_signed: bool) -> Option<i128> {
    let start = -i128::from(is_signed && little_endian.last().is_some_and(|byte| !byte.is_ascii()));
    little_endian
        .iter()
        .rev()
        .try_fold(start, |number, byte| number.checked_mul(256)?.checked_add((*byte).into()))
}

fn encode(text: &Term, call: &Call<'_>) -> Result<Term> {
    let [encoding, errors] = call.bind(["encoding", "errors"])?;
    let (encoding, errors) = (Encoding::named(encoding.string_or("utf-8")?)?, errors.string_or("strict")?);
    let mut fitting = String::new();
    for character in text.string()?.chars() {
        let fits = character.is_ascii() || encoding.encode(character.encode_utf8(&mut [0; 4])).is_ok();
        let code = stray_byte(character).map_or(character.into(), |byte| 0xdc00 + u32::from(byte));
        match errors {
            _ if fits && stray_byte(character).is_none() => fitting.push(character),
            "surrogateescape" => fitting.push(character),
            "ignore" => {}
            "replace" => fitting.push('?'),
            "backslashreplace" if stray_byte(character).is_some() => fitting += &format!("\\u{code:04x}"),
            "backslashreplace" => fitting += &escape_character(character),
            "xmlcharrefreplace" => fitting += &format!("&#{code};"),
            _ => {
                return Err(Error::failed(format!(
                    "the character {character:?} does not exist in this encoding"
                )));
            }
        }
    }
    Ok(Term::Bytes(encoding.encode(&fitting)?.into()))
}

fn decode(input: &Term, call: &Call<'_>) -> Result<Term> {
    let [encoding, errors] = call.bind(["encoding", "errors"])?;
    let (encoding, bytes) = (Encoding::named(encoding.string_or("utf-8")?)?, bytes(input)?);
    let stand_in: fn(u8) -> String = match errors.string_or("strict")? {
        "surrogateescape" => return encoding.decode(bytes).map(Term::from),
        "replace" if encoding == Encoding::Utf8 => return Ok((&*String::from_utf8_lossy(bytes)).into()),
        "replace" => |_| char::REPLACEMENT_CHARACTER.into(),
        "ignore" => |_| String::new(),
        "backslashreplace" => |byte| escape_character(byte.into()),
        _ => return encoding.decode_strictly(bytes).map(Term::from),
    };
    let text = encoding.decode(bytes)?;
    Ok(text
        .chars()
        .map(|character| stray_byte(character).map_or(character.into(), stand_in))
        .collect::<String>()
        .into())
}
