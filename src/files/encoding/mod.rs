//! Between a file's bytes and text that can be edited, without damage to what is not edited.

mod named;

pub use named::Encoding;

use crate::error::{Error, Result};

/// Bytes that are not UTF-8 travel as the last 128 private-use characters.
const STRAY_BYTES: u32 = 0x10_FF00;

fn stand_in(byte: u8) -> char {
    char::from_u32(STRAY_BYTES + u32::from(byte)).unwrap_or(char::REPLACEMENT_CHARACTER)
}

pub fn stray_byte(character: char) -> Option<u8> {
    u8::try_from(u32::from(character).checked_sub(STRAY_BYTES)?).ok().filter(|byte| !byte.is_ascii())
}

/// For a use that has no way to carry stray bytes.
pub fn require_utf8(text: &str) -> Result<&str> {
    match text.chars().find_map(stray_byte) {
        Some(_) => Err(Error::failed("the text holds bytes that are not UTF-8")),
        None => Ok(text),
    }
}

/// Any bytes as text. [`to_bytes`] gives the same bytes back.
pub fn to_text(bytes: &[u8]) -> String {
    let mut text = String::with_capacity(bytes.len());
    for chunk in bytes.utf8_chunks() {
        for character in chunk.valid().chars() {
            match stray_byte(character) {
                Some(_) => text.extend(character.encode_utf8(&mut [0; 4]).bytes().map(stand_in)),
                None => text.push(character),
            }
        }
        text.extend(chunk.invalid().iter().copied().map(stand_in));
    }
    text
}

pub fn to_bytes(text: &str) -> Vec<u8> {
    let mut bytes = Vec::with_capacity(text.len());
    for character in text.chars() {
        match stray_byte(character) {
            Some(byte) => bytes.push(byte),
            None => bytes.extend(character.encode_utf8(&mut [0; 4]).bytes()),
        }
    }
    bytes
}

/// Reads C's backslash escapes, such as `\n`, `\x41` and `\101`. An unknown one stays as it is.
pub fn unescape(mut text: &[u8]) -> Vec<u8> {
    const NAMED: [(u8, u8); 10] = [
        (b'a', 7),
        (b'b', 8),
        (b't', 9),
        (b'n', 10),
        (b'v', 11),
        (b'f', 12),
        (b'r', 13),
        (b'\\', b'\\'),
        (b'\'', b'\''),
        (b'"', b'"'),
    ];
    let number = |digits: &[u8], radix: u32, most: usize| {
        let digits: Vec<_> =
            digits.iter().take(most).map_while(|digit| char::from(*digit).to_digit(radix)).collect();
        (!digits.is_empty())
            .then(|| (digits.iter().fold(0, |sum, digit| sum * radix + digit) as u8, digits.len()))
    };
    let mut bytes = Vec::new();
    while let [first, rest @ ..] = text {
        let escape = match (first, rest) {
            (b'\\', [b'x', digits @ ..]) => number(digits, 16, 2).map(|(byte, length)| (byte, length + 1)),
            (b'\\', [letter, ..]) => NAMED
                .iter()
                .find(|(name, _)| name == letter)
                .map(|(_, byte)| (*byte, 1))
                .or_else(|| number(rest, 8, 3)),
            _ => None,
        };
        let (byte, length) = escape.unwrap_or((*first, 0));
        bytes.push(byte);
        text = &rest[length..];
    }
    bytes
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn any_bytes_survive() {
        let every_byte: Vec<u8> = (0..=255).collect();
        for bytes in [&every_byte[..], "é \u{10ffc3}\u{10ffa9}".as_bytes(), b"caf\xe9\xc3"] {
            assert_eq!(to_bytes(&to_text(bytes)), bytes);
        }
    }

    #[test]
    fn escapes_are_read() {
        assert_eq!(unescape(br"a\n\x41\303\251\\n\q\"), "a\nAé\\n\\q\\".as_bytes());
    }
}
