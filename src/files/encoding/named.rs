//! Encodings by Python's names. encoding_rs has the tables, and nothing is guessed from the content.

use std::collections::HashMap;
use std::sync::LazyLock;

use encoding_rs::{DecoderResult, EUC_JP, EncoderResult};

use super::{stand_in, stray_byte, to_bytes, to_text};
use crate::error::{Error, Result};

const MARK: &str = "\u{feff}";

/// Python's names that are no label of the library, without their punctuation.
const ALIASES: [(&str, &str); 19] = [
    ("latin", "latin1"),
    ("8859", "latin1"),
    ("latin7", "iso885913"),
    ("latin8", "iso885914"),
    ("latin9", "iso885915"),
    ("koi8u", "koi8-u"),
    ("latin10", "iso-8859-16"),
    ("iso885916", "iso-8859-16"),
    ("cp874", "windows-874"),
    ("cp932", "shift_jis"),
    ("shiftjis", "shift_jis"),
    ("cp936", "gbk"),
    ("cp949", "euc-kr"),
    ("cp950", "big5"),
    ("euckr", "euc-kr"),
    ("eucjp", "euc-jp"),
    ("iso2022jp", "iso-2022-jp"),
    ("macroman", "macintosh"),
    ("maccyrillic", "x-mac-cyrillic"),
];

/// The supplementary characters of EUC-JP, which the library reads but does not write.
static JIS_X_0212: LazyLock<HashMap<char, [u8; 3]>> = LazyLock::new(|| {
    let codes = (0xa1..=0xfe).flat_map(|row| (0xa1..=0xfe).map(move |cell| [0x8f, row, cell]));
    let entry = |code: [u8; 3]| {
        Some((EUC_JP.decode_without_bom_handling_and_without_replacement(&code)?.chars().next()?, code))
    };
    codes.filter_map(entry).collect()
});

/// An `encoding` argument. Bytes that mean nothing in it pass through, as they do in [`to_text`].
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Encoding {
    Utf8,
    /// With a byte order mark.
    MarkedUtf8,
    Ascii,
    /// UTF-16 or UTF-32, which the library cannot write.
    Wide {
        unit_bytes: usize,
        big_endian: bool,
        marked: bool,
    },
    /// The library takes ISO 8859-1, -9 and -11 for Windows code pages, which differ from 0x80 to 0x9F:
    /// only ISO has controls there.
    Bytewise {
        table: &'static encoding_rs::Encoding,
        is_iso: bool,
    },
    Multibyte(&'static encoding_rs::Encoding),
}

impl Encoding {
    pub fn named(name: &str) -> Result<Self> {
        let plain = name.to_ascii_lowercase().replace(['-', '_', ' '], "");
        let wide = |unit_bytes| Self::Wide {
            unit_bytes,
            big_endian: plain.ends_with("be"),
            marked: !plain.ends_with('e'),
        };
        Ok(match plain.as_str() {
            "utf8" | "u8" | "utf" | "cp65001" => Self::Utf8,
            "utf8sig" => Self::MarkedUtf8,
            "ascii" | "usascii" | "us" | "646" | "ansix3.41968" => Self::Ascii,
            "utf16" | "u16" | "utf16le" | "utf16be" => wide(2),
            "utf32" | "u32" | "utf32le" | "utf32be" => wide(4),
            _ => Self::from_library(name, &plain).ok_or_else(|| {
                Error::failed(format!("the encoding '{name}' is not supported")).with_hint(
                    "use a UTF, ISO 8859, Windows, KOI8, Chinese, Japanese or Korean encoding, such as cp1252",
                )
            })?,
        })
    }

    fn from_library(name: &str, plain: &str) -> Option<Self> {
        let alias = ALIASES.iter().find(|(known, _)| *known == plain).map(|(_, label)| *label);
        let labels = [alias.unwrap_or(plain), &name.replace('_', "-"), &plain.replace("windows", "cp")];
        let table = labels.iter().find_map(|label| encoding_rs::Encoding::for_label(label.as_bytes()))?;
        let is_windows = ["windows", "cp12", "cp874"].iter().any(|start| plain.starts_with(start));
        let is_iso = table.name().starts_with("ISO") || (table.name().starts_with("windows") && !is_windows);
        let found =
            if table.is_single_byte() { Self::Bytewise { table, is_iso } } else { Self::Multibyte(table) };
        (table.output_encoding() == table).then_some(found)
    }

    pub fn decode(self, bytes: &[u8]) -> Result<String> {
        let ascii = |byte: &u8| if byte.is_ascii() { char::from(*byte) } else { stand_in(*byte) };
        Ok(match self {
            Self::Utf8 => to_text(bytes),
            Self::MarkedUtf8 => to_text(bytes.strip_prefix(MARK.as_bytes()).unwrap_or(bytes)),
            Self::Ascii => bytes.iter().map(ascii).collect(),
            Self::Bytewise { table, is_iso } => {
                let characters = characters(table, is_iso);
                bytes.iter().map(|byte| characters[usize::from(*byte)]).collect()
            }
            Self::Multibyte(table) => decode_multibyte(table, bytes),
            Self::Wide { unit_bytes, big_endian, marked } => {
                let mark = |big_endian| encode_wide(MARK, unit_bytes, big_endian);
                let (big_endian, bytes) = [true, false]
                    .into_iter()
                    .filter(|_| marked)
                    .find_map(|order| Some((order, bytes.strip_prefix(&mark(order)[..])?)))
                    .unwrap_or((big_endian, bytes));
                decode_wide(bytes, unit_bytes, big_endian)
                    .ok_or_else(|| Error::failed(format!("the text is not UTF-{}", unit_bytes * 8)))?
            }
        })
    }

    /// Fails on bytes that mean nothing in this encoding.
    pub fn decode_strictly(self, bytes: &[u8]) -> Result<String> {
        let text = self.decode(bytes)?;
        match text.chars().find_map(stray_byte) {
            Some(byte) => Err(Error::failed(format!("the byte {byte:#04x} means nothing in this encoding"))),
            None => Ok(text),
        }
    }

    pub fn encode(self, text: &str) -> Result<Vec<u8>> {
        let each = |byte: &dyn Fn(char) -> Option<u8>| {
            let encode = |symbol| stray_byte(symbol).or_else(|| byte(symbol)).ok_or_else(|| lacking(symbol));
            text.chars().map(encode).collect()
        };
        match self {
            Self::Utf8 => Ok(to_bytes(text)),
            Self::MarkedUtf8 => Ok(to_bytes(&[MARK, text].concat())),
            Self::Ascii => each(&|symbol| u8::try_from(symbol).ok().filter(u8::is_ascii)),
            Self::Bytewise { table, is_iso } => {
                let characters = characters(table, is_iso);
                each(&|symbol| characters.iter().position(|known| *known == symbol)?.try_into().ok())
            }
            Self::Multibyte(table) => encode_multibyte(table, text),
            Self::Wide { .. } if text.contains(|symbol| stray_byte(symbol).is_some()) => {
                Err(Error::failed("the text holds bytes that are not UTF-8, so it cannot be recoded"))
            }
            Self::Wide { unit_bytes, big_endian, marked } => {
                Ok(encode_wide(&[if marked { MARK } else { "" }, text].concat(), unit_bytes, big_endian))
            }
        }
    }
}

fn lacking(character: char) -> Error {
    Error::failed(format!("the character {character:?} does not exist in this encoding"))
}

/// What each byte stands for.
fn characters(table: &'static encoding_rs::Encoding, is_iso: bool) -> Vec<char> {
    let character = |byte: u8| match table.decode_without_bom_handling(&[byte]).0.chars().next() {
        _ if byte.is_ascii() || (is_iso && byte < 0xa0) => char::from(byte),
        Some(found) if found != char::REPLACEMENT_CHARACTER && !found.is_control() => found,
        _ => stand_in(byte),
    };
    (0..=u8::MAX).map(character).collect()
}

fn decode_multibyte(table: &'static encoding_rs::Encoding, mut bytes: &[u8]) -> String {
    let mut text = String::new();
    loop {
        // No byte makes more than three of UTF-8.
        text.reserve(bytes.len() * 3 + 4);
        let mut decoder = table.new_decoder_without_bom_handling();
        let (DecoderResult::Malformed(bad, after), read) =
            decoder.decode_to_string_without_replacement(bytes, &mut text, true)
        else {
            return text;
        };
        let start = read.saturating_sub(usize::from(bad) + usize::from(after));
        let Some((first, rest)) = bytes[start..].split_first() else { return text };
        text.push(if first.is_ascii() { char::from(*first) } else { stand_in(*first) });
        bytes = rest;
    }
}

fn encode_multibyte(table: &'static encoding_rs::Encoding, text: &str) -> Result<Vec<u8>> {
    let mut bytes = Vec::new();
    for piece in text.split_inclusive(|symbol| stray_byte(symbol).is_some()) {
        let stray = piece.chars().next_back().and_then(stray_byte);
        let mut piece = piece.trim_end_matches(|symbol| stray_byte(symbol).is_some());
        let mut encoder = table.new_encoder();
        loop {
            bytes.reserve(encoder.max_buffer_length_from_utf8_without_replacement(piece.len()).unwrap_or(0));
            let (EncoderResult::Unmappable(character), read) =
                encoder.encode_from_utf8_to_vec_without_replacement(piece, &mut bytes, true)
            else {
                break;
            };
            let code = (table == EUC_JP).then(|| JIS_X_0212.get(&character)).flatten();
            bytes.extend(code.ok_or_else(|| lacking(character))?);
            piece = &piece[read..];
        }
        bytes.extend(stray);
    }
    Ok(bytes)
}

fn decode_wide(bytes: &[u8], unit_bytes: usize, big_endian: bool) -> Option<String> {
    if unit_bytes == 2 {
        let table = if big_endian { encoding_rs::UTF_16BE } else { encoding_rs::UTF_16LE };
        return table.decode_without_bom_handling_and_without_replacement(bytes).map(String::from);
    }
    let unit = if big_endian { u32::from_be_bytes } else { u32::from_le_bytes };
    bytes.chunks(4).map(|chunk| char::from_u32(unit(chunk.try_into().ok()?))).collect()
}

fn encode_wide(text: &str, unit_bytes: usize, big_endian: bool) -> Vec<u8> {
    let mut bytes: Vec<u8> = match unit_bytes {
        2 => text.encode_utf16().flat_map(u16::to_le_bytes).collect(),
        _ => text.chars().flat_map(|symbol| u32::from(symbol).to_le_bytes()).collect(),
    };
    bytes.chunks_mut(unit_bytes).filter(|_| big_endian).for_each(<[u8]>::reverse);
    bytes
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn encodings_go_both_ways_as_in_python() {
        for (name, text, bytes) in [
            ("ISO-8859-1", "é\u{80}", &b"\xe9\x80"[..]),
            ("windows-1252", "é€", b"\xe9\x80"),
            ("iso8859_15", "€\u{80}", b"\xa4\x80"),
            ("koi8_r", "я─", b"\xd1\x80"),
            ("utf-8-sig", "é", b"\xef\xbb\xbf\xc3\xa9"),
            ("utf-16", "é", b"\xff\xfe\xe9\0"),
            ("utf_16_be", "é", b"\0\xe9"),
            ("utf-32", "é", b"\xff\xfe\0\0\xe9\0\0\0"),
            ("shift_jis", "a日", b"a\x93\xfa"),
            ("euc-jp", "aé日", b"a\x8f\xab\xb1\xc6\xfc"),
            ("euc_kr", "한", b"\xc7\xd1"),
        ] {
            let encoding = Encoding::named(name).unwrap();
            assert_eq!(encoding.encode(text).unwrap(), bytes, "{name}");
            assert_eq!(encoding.decode(bytes).unwrap(), text, "{name}");
        }
        for (name, text) in [("ascii", "é"), ("latin-1", "€"), ("cp1252", "\u{81}"), ("euc-jp", "😀")] {
            assert!(Encoding::named(name).unwrap().encode(text).is_err(), "{name}");
        }
    }

    #[test]
    fn bytes_that_mean_nothing_survive() {
        for name in ["ascii", "cp1252", "euc-jp", "gb18030"] {
            let (encoding, bytes) = (Encoding::named(name).unwrap(), b"a\x81 \xff\xa4");
            assert_eq!(encoding.encode(&encoding.decode(bytes).unwrap()).unwrap(), bytes, "{name}");
        }
    }
}
