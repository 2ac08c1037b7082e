//! Between a file's bytes and text that can be edited, without damage to what is not edited.

use crate::error::{Error, Result};

/// Bytes that are not UTF-8 travel as the last 128 private-use characters.
const STRAY_BYTES: u32 = 0x10_FF00;

fn stand_in(byte: u8) -> char {
    char::from_u32(STRAY_BYTES + u32::from(byte)).unwrap_or(char::REPLACEMENT_CHARACTER)
}

fn stray_byte(character: char) -> Option<u8> {
    u8::try_from(u32::from(character).checked_sub(STRAY_BYTES)?).ok().filter(|byte| !byte.is_ascii())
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

/// An `encoding` argument.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Encoding {
    Utf8,
    Latin1,
    Ascii,
    Utf16 { big_endian: bool, marked: bool },
}

impl Encoding {
    pub fn named(name: &str) -> Result<Self> {
        match name.to_ascii_lowercase().replace(['-', '_'], "").as_str() {
            "utf8" => Ok(Self::Utf8),
            "latin1" | "iso88591" => Ok(Self::Latin1),
            "ascii" | "usascii" => Ok(Self::Ascii),
            "utf16" => Ok(Self::Utf16 { big_endian: false, marked: true }),
            "utf16le" => Ok(Self::Utf16 { big_endian: false, marked: false }),
            "utf16be" => Ok(Self::Utf16 { big_endian: true, marked: false }),
            _ => Err(Error::failed(format!("the encoding '{name}' is not supported"))
                .with_hint("use utf-8, latin-1, ascii, utf-16, utf-16-le or utf-16-be")),
        }
    }

    pub fn decode(self, bytes: &[u8]) -> Result<String> {
        match self {
            Self::Utf8 | Self::Ascii => Ok(to_text(bytes)),
            Self::Latin1 => Ok(bytes.iter().copied().map(char::from).collect()),
            Self::Utf16 { big_endian, marked } => {
                let (big_endian, bytes) = match bytes {
                    [0xfe, 0xff, rest @ ..] if marked => (true, rest),
                    [0xff, 0xfe, rest @ ..] if marked => (false, rest),
                    _ => (big_endian, bytes),
                };
                let (pairs, odd) = bytes.as_chunks::<2>();
                let unit = if big_endian { u16::from_be_bytes } else { u16::from_le_bytes };
                let text: Result<String, _> = char::decode_utf16(pairs.iter().copied().map(unit)).collect();
                text.ok().filter(|_| odd.is_empty()).ok_or_else(|| Error::failed("the text is not UTF-16"))
            }
        }
    }

    pub fn encode(self, text: &str) -> Result<Vec<u8>> {
        let one_byte_each = |highest: u8| {
            let byte = |character| {
                let fitting = u8::try_from(character).ok().filter(|byte| *byte <= highest);
                fitting.or(stray_byte(character)).ok_or_else(|| {
                    Error::failed(format!("the character {character:?} does not exist in this encoding"))
                })
            };
            text.chars().map(byte).collect()
        };
        match self {
            Self::Utf8 => Ok(to_bytes(text)),
            Self::Latin1 => one_byte_each(0xff),
            Self::Ascii => one_byte_each(0x7f),
            Self::Utf16 { big_endian, marked } => {
                let pair = if big_endian { u16::to_be_bytes } else { u16::to_le_bytes };
                Ok(marked.then_some(0xfeff).into_iter().chain(text.encode_utf16()).flat_map(pair).collect())
            }
        }
    }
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

    #[test]
    fn named_encodings_go_both_ways() {
        for (name, bytes) in
            [("ISO-8859-1", &b"\xe9"[..]), ("utf-16", b"\xff\xfe\xe9\0"), ("utf_16_be", b"\0\xe9")]
        {
            let encoding = Encoding::named(name).unwrap();
            assert_eq!(encoding.encode("é").unwrap(), bytes);
            assert_eq!(encoding.decode(bytes).unwrap(), "é");
        }
        assert!(Encoding::Ascii.encode("é").is_err());
    }
}
