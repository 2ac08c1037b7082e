//! Writes values as PyYAML's `dump` does, so that files written by Ansible stay unchanged.

use std::borrow::Cow;
use std::cmp::Ordering;

use super::libyaml::{Emitter, Output, ScalarStyle};
use super::scalar;
use crate::value::{Mark, Value, float_repr};

/// The arguments of PyYAML's `dump`. The default is block style, in order, never wrapped.
#[derive(Clone, Debug)]
pub struct Style {
    pub indent: usize,
    /// Where to wrap. PyYAML's own default is 80.
    pub width: Option<usize>,
    pub sort_keys: bool,
    /// `default_flow_style`: `None` uses flow style for collections that hold only scalars.
    pub flow: Option<bool>,
    /// `default_style`.
    pub scalars: ScalarStyle,
    pub explicit_start: bool,
    pub explicit_end: bool,
    /// Writes a value that was opened from Vault as its `!vault` ciphertext.
    pub keep_vault: bool,
    /// Writes text of several lines as a `|` block.
    pub blocks: bool,
}

impl Default for Style {
    fn default() -> Self {
        Self {
            indent: 2,
            width: None,
            sort_keys: false,
            flow: Some(false),
            scalars: ScalarStyle::Plain,
            explicit_start: false,
            explicit_end: false,
            keep_vault: false,
            blocks: false,
        }
    }
}

pub fn dump(value: &Value, style: &Style) -> String {
    let mut buffer = Vec::new();
    let mut emitter = Emitter::new(&mut buffer, style.indent, style.width);
    emitter.emit(Output::StreamStart);
    emitter.emit(Output::DocumentStart { explicit: style.explicit_start });
    write(&mut emitter, value, style);
    emitter.emit(Output::DocumentEnd { explicit: style.explicit_end });
    emitter.emit(Output::StreamEnd);
    drop(emitter);
    let text = String::from_utf8_lossy(&buffer).into_owned();
    if !text.contains(is_astral) {
        return text;
    }
    let escape = |character: char| format!("\\U{:08X}", u32::from(character));
    text.chars()
        .map(|character| if is_astral(character) { escape(character) } else { character.into() })
        .collect()
}

/// The C libyaml escapes these characters, emoji among them, and its Rust translation does not.
fn is_astral(character: char) -> bool {
    character.len_utf8() == 4
}

fn write(emitter: &mut Emitter<'_>, value: &Value, style: &Style) {
    let (text, tag): (Cow<'_, str>, _) = match value {
        Value::List(items) => {
            emitter.emit(Output::ListStart { flow: is_flow(items.iter(), style) });
            items.iter().for_each(|item| write(emitter, item, style));
            return emitter.emit(Output::ListEnd);
        }
        Value::Map(map) => {
            emitter.emit(Output::MapStart { flow: is_flow(map.keys().chain(map.values()), style) });
            let mut entries: Vec<_> = map.iter().collect();
            if style.sort_keys {
                sort(&mut entries);
            }
            entries.into_iter().flat_map(<[_; 2]>::from).for_each(|part| write(emitter, part, style));
            return emitter.emit(Output::MapEnd);
        }
        Value::Str(text) | Value::Vault(text) => return emitter.emit(string(text, value, style)),
        Value::Null => ("null".into(), c"tag:yaml.org,2002:null"),
        Value::Bool(flag) => (flag.to_string().into(), c"tag:yaml.org,2002:bool"),
        Value::Int(number) => (number.to_string().into(), c"tag:yaml.org,2002:int"),
        Value::Float(number) => (float(*number), c"tag:yaml.org,2002:float"),
        Value::Date(_) => (value.to_string().into(), c"tag:yaml.org,2002:timestamp"),
    };
    emitter.emit(Output::Scalar { text: &text, tag, plain: true, quoted: false, style: style.scalars });
}

fn string<'a>(text: &'a str, value: &'a Value, style: &Style) -> Output<'a> {
    if let Some(text) = ciphertext(value, style) {
        return Output::Scalar {
            text,
            tag: c"!vault",
            plain: false,
            quoted: false,
            style: ScalarStyle::Literal,
        };
    }
    let plain = !scalar::is_typed(text);
    let style = match text {
        _ if text.contains(is_astral) => ScalarStyle::DoubleQuoted,
        _ if style.blocks && text.contains('\n') => ScalarStyle::Literal,
        _ => style.scalars,
    };
    Output::Scalar { text, tag: c"tag:yaml.org,2002:str", plain, quoted: true, style }
}

fn ciphertext<'a>(value: &'a Value, style: &Style) -> Option<&'a str> {
    match (value, value.as_text().and_then(|text| text.mark())) {
        (Value::Vault(ciphertext), _) => Some(ciphertext),
        (_, Some(Mark::Decrypted(ciphertext))) if style.keep_vault => Some(ciphertext),
        _ => None,
    }
}

fn is_flow<'a>(mut members: impl Iterator<Item = &'a Value>, style: &Style) -> bool {
    style.flow.unwrap_or_else(|| {
        members.all(|member| {
            !matches!(member, Value::List(_) | Value::Map(_))
                && style.scalars == ScalarStyle::Plain
                && ciphertext(member, style).is_none()
        })
    })
}

/// Python cannot compare keys of mixed types, and PyYAML then leaves them in order.
fn sort(entries: &mut [(&Value, &Value)]) {
    let number = |key: &Value| match key {
        Value::Bool(flag) => Some(f64::from(*flag)),
        Value::Int(number) => Some(*number as f64),
        Value::Float(number) => Some(*number),
        _ => None,
    };
    if entries.iter().all(|(key, _)| key.as_str().is_some()) {
        entries.sort_by_key(|(key, _)| key.as_str());
    } else if entries.iter().all(|(key, _)| matches!(key, Value::Date(_))) {
        entries.sort_by_cached_key(|(key, _)| key.to_string());
    } else if entries.iter().all(|(key, _)| number(key).is_some()) {
        entries.sort_by(|left, right| {
            number(left.0)
                .zip(number(right.0))
                .map_or(Ordering::Equal, |(left, right)| left.total_cmp(&right))
        });
    }
}

fn float(number: f64) -> Cow<'static, str> {
    match float_repr(number) {
        _ if number.is_nan() => ".nan".into(),
        _ if number == f64::INFINITY => ".inf".into(),
        _ if number == f64::NEG_INFINITY => "-.inf".into(),
        // `1e+20` would read back as text.
        text if !text.contains('.') => text.replace('e', ".0e").into(),
        text => text.into(),
    }
}
