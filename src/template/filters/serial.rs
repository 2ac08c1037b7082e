//! JSON, YAML and Base64.

use base64::Engine;
use base64::engine::general_purpose::{STANDARD, URL_SAFE};
use base64::engine::{GeneralPurpose, GeneralPurposeConfig};

use crate::error::{Error, Result};
use crate::files::encoding::{Encoding, require_utf8};
use crate::python::json::{self, Layout};
use crate::template::call::{Call, Function};
use crate::template::limits;
use crate::template::term::{Term, sort_by_key};
use crate::value::{Map, Mark, Value};
use crate::yaml::{self, ScalarStyle, Style};

const MAX_INDENT: usize = 1000;

pub const FILTERS: &[(&str, Function)] = &[
    ("to_json", |input, call| to_json(input, call, false)),
    ("to_nice_json", |input, call| to_json(input, call, true)),
    ("tojson", |input, call| {
        let [indent] = call.bind(["indent"])?;
        let (indent, value) = (margin(&indent.or(Term::None))?, json_value(input, Json::Plain)?);
        let between_items = if indent.is_some() { "," } else { ", " };
        let layout = Layout {
            indent: indent.as_deref(),
            between_items,
            after_key: ": ",
            sort_keys: false,
            ensure_ascii: true,
        };
        let text = layout.dump(&value);
        let escape =
            |text: String, symbol: char| text.replace(symbol, &format!("\\u{:04x}", u32::from(symbol)));
        Ok(Term::markup(&['<', '>', '&', '\''].into_iter().fold(text, escape)))
    }),
    ("from_json", |input, call| call.bare(Term::data(&json::loads(input.string()?)?))),
    ("to_yaml", |input, call| to_yaml(input, call, 2, None)),
    ("to_nice_yaml", |input, call| to_yaml(input, call, 4, Some(false))),
    ("from_yaml", |input, call| match input {
        Term::Str(text) => {
            call.bare(call.context.origin("").read(&yaml::data(require_utf8(text)?, "the text")?))
        }
        other => call.bare(other.clone()),
    }),
    ("from_yaml_all", |input, call| match input {
        Term::Str(text) => {
            call.bare(call.context.origin("").read(&yaml::data_all(require_utf8(text)?, "the text")?.into()))
        }
        Term::None => call.bare(Vec::new()),
        other => call.bare(other.clone()),
    }),
    ("b64encode", |input, call| {
        let [encoding, url_safe] = call.bind(["encoding", "urlsafe"])?;
        let bytes = match input {
            Term::Bytes(bytes) => bytes.to_vec(),
            _ => Encoding::named(encoding.string_or("utf-8")?)?.encode(&input.text()?)?,
        };
        Ok(if url_safe.flag(false)? { URL_SAFE.encode(bytes) } else { STANDARD.encode(bytes) }.into())
    }),
    ("b64decode", base64_decode),
];

fn to_json(input: &Term, call: &Call<'_>, is_nice: bool) -> Result<Term> {
    let [indent, sort_keys, ensure_ascii, separators, allow_nan, ..] = call.bind([
        "indent",
        "sort_keys",
        "ensure_ascii",
        "separators",
        "allow_nan",
        "skipkeys",
        "check_circular",
        "vault_to_text",
        "preprocess_unsafe",
    ])?;
    let indent = margin(&indent.or(is_nice.then_some(4)))?;
    let separators = match separators.given() {
        Some(pair) if !is_nice => pair.items_with_faults()?,
        _ => vec![if is_nice || indent.is_some() { "," } else { ", " }.into(), ": ".into()],
    };
    let [Term::Str(between_items), Term::Str(after_key)] = &separators[..] else {
        let given: Vec<_> = separators.iter().map(Term::type_name).collect();
        return Err(Error::failed(format!(
            "'separators': expected a pair of strings, not ({})",
            given.join(", ")
        )));
    };
    let layout = Layout {
        indent: indent.as_deref(),
        between_items,
        after_key,
        sort_keys: sort_keys.flag(is_nice)?,
        ensure_ascii: ensure_ascii.flag(true)?,
    };
    Ok(layout.dump(&json_value(input, Json::Ansible { allow_nan: allow_nan.flag(true)? })?).into())
}

fn margin(indent: &Term) -> Result<Option<String>> {
    Ok(match indent {
        Term::None => None,
        Term::Str(margin) => Some(margin.to_string()),
        width => Some(" ".repeat(width.int()?.clamp(0, MAX_INDENT as i128) as usize)),
    })
}

#[derive(Clone, Copy, PartialEq, Eq)]
enum Json {
    /// Python's own, which sorts keys before it makes them text, and has no dates.
    Plain,
    Ansible {
        allow_nan: bool,
    },
}

fn json_value(input: &Term, dialect: Json) -> Result<Value> {
    let _level = limits::descend()?;
    match (input, dialect) {
        (Term::List(_), _) | (Term::Range(_), Json::Ansible { .. }) => {
            input.items()?.iter().map(|item| json_value(item, dialect)).collect()
        }
        (Term::Dict(dict), _) => {
            let mut keys = input.items()?;
            if dialect == Json::Plain {
                keys = sort_by_key(keys, false, |key| Ok(key.clone()))?;
            }
            let entry = |key: &Term| {
                let key = Term::data(&key.to_key()?).to_key()?;
                Ok((key.clone(), json_value(&dict.get(&key).unwrap_or_default(), dialect)?))
            };
            keys.iter().map(entry).collect::<Result<Map>>().map(Value::from)
        }
        (Term::Moment(_), Json::Plain) | (Term::Bytes(_), _) => Err(input.mismatch("a value that JSON has")),
        (Term::Float(number), Json::Ansible { allow_nan: false }) if !number.is_finite() => {
            Err(Error::failed("JSON has no such number"))
        }
        _ => input.to_value(),
    }
}

fn to_yaml(input: &Term, call: &Call<'_>, usual_indent: usize, usual_flow: Option<bool>) -> Result<Term> {
    // Only `to_nice_yaml` takes the indent by place; Ansible's `to_yaml` ignores positional arguments.
    let call = if usual_flow.is_none() { call.skip(usize::MAX) } else { call.clone() };
    let [indent, width, sort_keys, flow, scalars, explicit_start, explicit_end, vault] = call.bind([
        "indent",
        "width",
        "sort_keys",
        "default_flow_style",
        "default_style",
        "explicit_start",
        "explicit_end",
        "vault_behavior",
    ])?;
    let flow = flow.or(usual_flow);
    let style = Style {
        blocks: false,
        indent: if matches!(indent.term, Some(Term::None)) { 2 } else { indent.size_or(usual_indent)? },
        width: Some(width.given().map_or(Ok(80.0), Term::float)?)
            .filter(|width| *width >= 0.0)
            .map(|width| width.min(1e9) as usize),
        sort_keys: sort_keys.flag(true)?,
        flow: if flow.is_none() { None } else { Some(flow.is_true()?) },
        scalars: match scalars.nullable().choice(&["", "'", "\"", "|", ">"])? {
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
    let value = match vault.nullable().choice(&["keep_encrypted", "decrypt", "redact", "fail"])? {
        "keep_encrypted" => input.to_value()?,
        behaviour => without_vault(&input.to_value()?, behaviour)?,
    };
    check_for_yaml(input)?;
    Ok(yaml::dump(&value, &style).into())
}

/// Refuses what would be written as plain text, which it is not to Ansible.
fn check_for_yaml(term: &Term) -> Result<()> {
    let _level = limits::descend()?;
    match term {
        Term::List(list) => list.items().iter().try_for_each(check_for_yaml),
        Term::Dict(dict) => dict.entries_with_faults().iter().try_for_each(|(key, value)| {
            require_utf8(key.as_str().unwrap_or_default()).and_then(|_| check_for_yaml(value))
        }),
        Term::Bytes(_) => Err(term.mismatch("a string").with_hint("add .decode() or '| b64encode'")),
        _ if term.is_markup() => {
            Err(Error::failed("YAML cannot hold text from 'escape', 'safe' or 'tojson'")
                .with_hint("use 'to_json', or make it plain text with ~ ''"))
        }
        Term::Str(text) => require_utf8(text).map(drop),
        _ => Ok(()),
    }
}

fn without_vault(value: &Value, behaviour: &str) -> Result<Value> {
    match value {
        Value::List(items) => items.iter().map(|item| without_vault(item, behaviour)).collect(),
        Value::Map(map) => {
            let entries = map.iter().map(|(key, value)| Ok((key, without_vault(value, behaviour)?)));
            entries.collect::<Result<Map>>().map(Value::from)
        }
        Value::Str(text) if matches!(text.mark(), Some(Mark::Decrypted(_))) => match behaviour {
            "decrypt" => Ok(text.unmarked().into()),
            "redact" => Ok("<redacted>".into()),
            _ => Err(Error::failed("the value holds text from Vault")),
        },
        other => Ok(other.clone()),
    }
}

/// Python skips whatever is not in the alphabet, such as line breaks, and stops after the first full padding.
fn base64_decode(input: &Term, call: &Call<'_>) -> Result<Term> {
    const LENIENT: GeneralPurpose = GeneralPurpose::new(
        &base64::alphabet::STANDARD,
        GeneralPurposeConfig::new().with_decode_allow_trailing_bits(true),
    );
    let [encoding, url_safe] = call.bind(["encoding", "urlsafe"])?;
    let mut text = input.decoded()?.to_string();
    if url_safe.flag(false)? {
        text = text.replace('-', "+").replace('_', "/");
    }
    let (mut digits, mut padding) = (String::new(), 0);
    for symbol in text.chars() {
        if symbol.is_ascii_alphanumeric() || "+/".contains(symbol) {
            digits.push(symbol);
            padding = 0;
        } else if symbol == '=' && digits.len() % 4 >= 2 {
            padding += 1;
            if digits.len() % 4 + padding == 4 {
                break;
            }
        }
    }
    let bytes = LENIENT
        .decode(digits + &"=".repeat(padding))
        .map_err(|_| Error::failed("the text is not Base64, or lacks its padding"))?;
    Encoding::named(encoding.string_or("utf-8")?)?.decode(&bytes).map(Term::from)
}
