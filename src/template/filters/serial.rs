//! JSON, YAML and Base64.

use base64::Engine;
use base64::engine::general_purpose::{STANDARD, URL_SAFE};
use base64::engine::{GeneralPurpose, GeneralPurposeConfig};

use crate::error::{Error, Result};
use crate::template::call::{Call, Function};
use crate::template::json::{self, Layout};
use crate::template::term::Term;
use crate::yaml::{self, ScalarStyle, Style};

const MAX_INDENT: usize = 1000;

pub const FILTERS: &[(&str, Function)] = &[
    ("to_json", |input, call| to_json(input, call, false)),
    ("to_nice_json", |input, call| to_json(input, call, true)),
    ("tojson", |input, call| {
        let [indent] = call.bind(["indent"])?;
        let indent = indent.given().map(|_| indent.size()).transpose()?.map(|indent| indent.min(MAX_INDENT));
        let text = json::dumps(&input.to_value()?, indent, true, true);
        let escape =
            |text: String, symbol: char| text.replace(symbol, &format!("\\u{:04x}", u32::from(symbol)));
        Ok(['<', '>', '&', '\''].into_iter().fold(text, escape).into())
    }),
    ("from_json", |input, call| {
        let value = serde_json::from_str(input.string()?)
            .map_err(|cause| Error::failed(format!("the text is not JSON: {cause}")))?;
        call.bare(Term::data(&value))
    }),
    ("to_yaml", |input, call| to_yaml(input, call, 2, None)),
    ("to_nice_yaml", |input, call| to_yaml(input, call, 4, Some(false))),
    ("from_yaml", |input, call| match input {
        Term::Str(text) => call.bare(call.context.origin("").read(&yaml::data(text, "the text")?)),
        other => call.bare(other.clone()),
    }),
    ("from_yaml_all", |input, call| match input {
        Term::Str(text) => call.bare(call.context.origin("").read(&yaml::data_all(text, "the text")?.into())),
        Term::None => call.bare(Vec::new()),
        other => call.bare(other.clone()),
    }),
    ("b64encode", |input, call| {
        let [encoding, url_safe] = call.bind(["encoding", "urlsafe"])?;
        let bytes = Encoding::named(encoding.string_or("utf-8")?)?.encode(&input.text()?)?;
        Ok(if url_safe.flag(false)? { URL_SAFE.encode(bytes) } else { STANDARD.encode(bytes) }.into())
    }),
    ("b64decode", base64_decode),
];

fn to_json(input: &Term, call: &Call<'_>, is_nice: bool) -> Result<Term> {
    let [indent, sort_keys, ensure_ascii, separators, ..] = call.bind([
        "indent",
        "sort_keys",
        "ensure_ascii",
        "separators",
        "skipkeys",
        "allow_nan",
        "check_circular",
        "vault_to_text",
        "preprocess_unsafe",
    ])?;
    let indent = match indent.or(is_nice.then_some(4)) {
        Term::None => None,
        Term::Str(margin) => Some(margin.to_string()),
        width => Some(" ".repeat(width.int()?.clamp(0, MAX_INDENT as i128) as usize)),
    };
    let separators = match separators.given() {
        Some(pair) if !is_nice => pair.items()?,
        _ => vec![if is_nice || indent.is_some() { "," } else { ", " }.into(), ": ".into()],
    };
    let [between_items, after_key] = &separators[..] else {
        return Err(Error::failed("'separators' must be two strings"));
    };
    let layout = Layout {
        indent: indent.as_deref(),
        between_items: between_items.string()?,
        after_key: after_key.string()?,
        sort_keys: sort_keys.flag(is_nice)?,
        ensure_ascii: ensure_ascii.flag(true)?,
    };
    Ok(layout.dump(&input.to_value()?).into())
}

fn to_yaml(input: &Term, call: &Call<'_>, usual_indent: usize, usual_flow: Option<bool>) -> Result<Term> {
    // Only `to_nice_yaml` takes the indent by place; Ansible's `to_yaml` ignores positional arguments.
    let call = if usual_flow.is_none() { call.skip(usize::MAX) } else { call.clone() };
    let [indent, width, sort_keys, flow, scalars, explicit_start, explicit_end] = call.bind([
        "indent",
        "width",
        "sort_keys",
        "default_flow_style",
        "default_style",
        "explicit_start",
        "explicit_end",
    ])?;
    let flow = flow.or(usual_flow);
    let style = Style {
        indent: indent.size_or(usual_indent)?,
        width: Some(width.given().map_or(Ok(80.0), Term::float)?)
            .filter(|width| *width >= 0.0)
            .map(|width| width.min(1e9) as usize),
        sort_keys: sort_keys.flag(true)?,
        flow: if flow.is_none() { None } else { Some(flow.is_true()?) },
        scalars: match scalars.choice(&["", "'", "\"", "|", ">"])? {
            "'" => ScalarStyle::SingleQuoted,
            "\"" => ScalarStyle::DoubleQuoted,
            "|" => ScalarStyle::Literal,
            ">" => ScalarStyle::Folded,
            _ => ScalarStyle::Plain,
        },
        explicit_start: explicit_start.flag(false)?,
        explicit_end: explicit_end.flag(false)?,
        keep_vault: true,
    };
    Ok(yaml::dump(&input.to_value()?, &style).into())
}

/// Python skips whatever is not in the alphabet, such as line breaks.
fn base64_decode(input: &Term, call: &Call<'_>) -> Result<Term> {
    const LENIENT: GeneralPurpose = GeneralPurpose::new(
        &base64::alphabet::STANDARD,
        GeneralPurposeConfig::new().with_decode_allow_trailing_bits(true),
    );
    let [encoding, url_safe] = call.bind(["encoding", "urlsafe"])?;
    let mut text = input.text()?.to_string();
    if url_safe.flag(false)? {
        text = text.replace('-', "+").replace('_', "/");
    }
    text.retain(|symbol| symbol.is_ascii_alphanumeric() || "+/=".contains(symbol));
    text.truncate(text.trim_end_matches('=').len().next_multiple_of(4));
    let bytes =
        LENIENT.decode(text).map_err(|_| Error::failed("the text is not Base64, or lacks its padding"))?;
    Encoding::named(encoding.string_or("utf-8")?)?.decode(bytes).map(Term::from)
}

#[derive(Clone, Copy)]
pub enum Encoding {
    Utf8,
    Latin1,
    Utf16 { big_endian: bool, has_mark: bool },
}

impl Encoding {
    pub fn named(name: &str) -> Result<Self> {
        Ok(match name.to_lowercase().replace(['-', '_'], "").as_str() {
            "utf8" | "ascii" => Self::Utf8,
            "latin1" | "iso88591" => Self::Latin1,
            "utf16" => Self::Utf16 { big_endian: false, has_mark: true },
            "utf16le" => Self::Utf16 { big_endian: false, has_mark: false },
            "utf16be" => Self::Utf16 { big_endian: true, has_mark: false },
            _ => {
                return Err(Error::failed(format!("rplay lacks the encoding '{name}'"))
                    .with_hint("use UTF-8, UTF-16 or Latin-1"));
            }
        })
    }

    fn encode(self, text: &str) -> Result<Vec<u8>> {
        match self {
            Self::Utf8 => Ok(text.into()),
            Self::Latin1 => text
                .chars()
                .map(|symbol| u8::try_from(symbol).map_err(|_| Error::failed("the text is not all Latin-1")))
                .collect(),
            Self::Utf16 { big_endian, has_mark } => {
                let units = has_mark.then_some(0xfeff).into_iter().chain(text.encode_utf16());
                Ok(units.flat_map(if big_endian { u16::to_be_bytes } else { u16::to_le_bytes }).collect())
            }
        }
    }

    pub fn decode(self, bytes: Vec<u8>) -> Result<String> {
        let text = match self {
            Self::Utf8 => String::from_utf8(bytes).ok(),
            Self::Latin1 => Some(bytes.into_iter().map(char::from).collect()),
            Self::Utf16 { big_endian, has_mark } => {
                let big_endian = big_endian || (has_mark && bytes.starts_with(b"\xfe\xff"));
                let (pairs, odd) = bytes.as_chunks();
                let units: Vec<_> = pairs
                    .iter()
                    .copied()
                    .map(if big_endian { u16::from_be_bytes } else { u16::from_le_bytes })
                    .collect();
                let units = units.strip_prefix(&[0xfeff]).filter(|_| has_mark).unwrap_or(&units);
                String::from_utf16(units).ok().filter(|_| odd.is_empty())
            }
        };
        text.ok_or_else(|| {
            Error::failed("the data is not text in that encoding")
                .with_hint("move binary files with fetch and copy")
        })
    }
}
