//! Values as JSON, keeping their types and trust.
//!
//! Anything that JSON cannot say is an object with one key: `map` (keys and values in turn), `template`,
//! `vault`, `opened`, `date`, `int`, `float`, `deep`, `lines` for those of the entry that it is named after, or
//! `withheld` for a value that is not known.

use serde::{Serialize, Serializer};
use serde_json::Value as Json;

use crate::error::Error;
use crate::value::{Map, Mark, Text, Value};

/// A deeper value is stored as text, since the JSON reader would refuse its line.
const MAX_DEPTH: usize = 50;
const LOST: &str = "the journal does not hold this part of the result of";

/// A value that is encoded as it is written.
pub struct Encoded(pub Value);

impl Serialize for Encoded {
    fn serialize<S: Serializer>(&self, out: S) -> Result<S::Ok, S::Error> {
        Part::Value(&self.0, 0).serialize(out)
    }
}

pub fn encode(value: &Value) -> Json {
    serde_json::to_value(Part::Value(value, 0)).unwrap_or_default()
}

/// Each with its depth.
enum Part<'a> {
    Value(&'a Value, usize),
    Key(&'a Value, usize),
    Entries(&'a Map, usize),
}

impl Serialize for Part<'_> {
    fn serialize<S: Serializer>(&self, out: S) -> Result<S::Ok, S::Error> {
        let (value, depth) = match *self {
            Self::Key(Value::Str(key), _) => return out.serialize_str(key),
            Self::Value(value, depth) | Self::Key(value, depth) => (value, depth),
            Self::Entries(map, depth) => {
                let entry = |(key, value)| [Self::Key(key, depth), Self::Value(value, depth + 1)];
                return out.collect_seq(map.iter().flat_map(entry));
            }
        };
        match value {
            _ if depth > MAX_DEPTH => tagged(out, "deep", encode(value).to_string()),
            Value::Null => out.serialize_unit(),
            Value::Bool(flag) => out.serialize_bool(*flag),
            Value::List(items) => out.collect_seq(items.iter().map(|item| Self::Value(item, depth + 1))),
            Value::Map(map) => tagged(out, "map", Self::Entries(map, depth)),
            Value::Int(_) if let Some(number) = value.as_i64() => out.serialize_i64(number),
            Value::Int(number) => tagged(out, "int", number.to_string()),
            Value::Float(number) => tagged(out, "float", number.to_string()),
            Value::Date(iso) => tagged(out, "date", iso),
            Value::Vault(ciphertext) => tagged(out, "vault", ciphertext.as_str()),
            Value::Str(text) => match text.mark() {
                Some(Mark::Trusted(_)) => tagged(out, "template", text.as_str()),
                Some(Mark::Decrypted(ciphertext)) => {
                    tagged(out, "opened", [text.as_str(), ciphertext.as_str()])
                }
                Some(Mark::Lines(_)) => tagged(out, "lines", true),
                None | Some(Mark::Markup) => out.serialize_str(text),
            },
        }
    }
}

fn tagged<S: Serializer>(out: S, tag: &str, content: impl Serialize) -> Result<S::Ok, S::Error> {
    out.collect_map([(tag, content)])
}

pub fn withholds(json: &Json) -> bool {
    match json {
        Json::Array(items) => items.iter().any(withholds),
        Json::Object(object) => object.contains_key("withheld") || object.values().any(withholds),
        _ => false,
    }
}

/// An entry of an encoded map.
pub fn entry<'a>(json: &'a Json, key: &str) -> Option<&'a Json> {
    let entries = json.get("map")?.as_array()?.as_chunks().0;
    entries.iter().find(|[name, _]| name == key).map(|[_, value]| value)
}

/// `title` names the task that made the value.
pub fn decode(json: &Json, title: &str) -> Value {
    let tagged = |tag| json.get(tag).and_then(Json::as_str);
    let opened = || {
        let pair = json.get("opened")?;
        Some(Text::marked(pair[0].as_str()?, Mark::Decrypted(pair[1].as_str()?.into())).into())
    };
    if let Some(items) = json.as_array() {
        items.iter().map(|item| decode(item, title)).collect()
    } else if let Some(entries) = json.get("map").and_then(Json::as_array) {
        let entry = |[key, value]: &[Json; 2]| (decode(key, title), decode(value, title));
        let mut map: Map = entries.as_chunks().0.iter().map(entry).collect();
        for [key, _] in entries.as_chunks().0.iter().filter(|[_, value]| value.get("lines").is_some()) {
            let whole = key.as_str().and_then(|key| map.get(key.strip_suffix("_lines")?)?.as_text());
            let lines = whole.map(Value::lines_of);
            map.extend(lines.map(|lines| (decode(key, title), lines)));
        }
        map.into()
    } else if !json.is_object() {
        json.clone().into()
    } else {
        (tagged("template").map(|text| Text::trusted(text, None).into()))
            .or_else(|| tagged("vault").map(|text| Value::Vault(text.into())))
            .or_else(opened)
            .or_else(|| tagged("date").map(|iso| Value::Date(iso.into())))
            .or_else(|| tagged("int")?.parse().ok().map(Value::Int))
            .or_else(|| tagged("float")?.parse().ok().map(Value::Float))
            .or_else(|| Some(decode(&serde_json::from_str(tagged("deep")?).ok()?, title)))
            .unwrap_or_else(|| lost(title))
    }
}

/// A template that fails whatever reads it, in a way that `default` cannot hide.
pub fn lost(title: &str) -> Value {
    let title = title.replace(['\'', '\\', '{', '}', '[', ']', '\n'], "?");
    let message =
        format!("{LOST} \"{title}\"; run again without --resume, or with --start-at-task \"{title}\"");
    Text::trusted(format!("{{{{ undef() | mandatory('{message}') }}}}"), None).into()
}

/// Whether a task failed because it read a [`lost`] value. Nothing may ignore or rescue that.
pub fn is_about_lost_value(error: &Error) -> bool {
    error.message().contains(LOST)
}

#[cfg(test)]
mod tests {
    use super::*;
    use crate::value::map;

    #[test]
    fn values_keep_their_types_and_trust() {
        let value = Value::from(map! {
            1 => vec![Value::Float(1.0), Value::Int(1 << 100), Value::Date("2024-02-29".into()), Value::Null],
            "code" => Text::trusted("{{ a }}", None),
            "data" => "{{ a }}",
            "opened" => Text::marked("clear", Mark::Decrypted("ciphertext".into())),
            "map" => map! { "withheld" => true },
            "deep" => (0..200).fold(Value::Null, |inner, _| map! { "inner" => inner }.into()),
        });
        let encoded: Json = serde_json::from_str(&encode(&value).to_string()).unwrap();
        let decoded = decode(&encoded, "Task");
        assert_eq!(decoded.repr(), value.repr());
        assert_eq!(
            ["code", "data"].map(|key| decoded.get(key).unwrap().as_text().unwrap().is_trusted()),
            [true, false]
        );
        assert!(!withholds(&encoded));
    }
}
