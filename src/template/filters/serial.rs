//! JSON, YAML and Base64.

use base64::Engine;
use base64::engine::general_purpose::{STANDARD, URL_SAFE};
use base64::engine::{GeneralPurpose, GeneralPurposeConfig};

use crate::error::{Error, Result};
use crate::files::encoding::Encoding;
use crate::python::json::{self, Layout};
use crate::template::call::{Call, Function};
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
    ("from_json", |input, call| call.bare(Term::data(&json::loads(input.string()?)?))),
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
    Encoding::named(encoding.string_or("utf-8")?)?.decode(&bytes).map(Term::from)
}
