//! Messages between rplay and its worker: two lengths, JSON, and then raw bytes.
//!
//! What JSON cannot say is an object with the key `$`, which names the kind of its `value`.
//! `python/channel.py` is the other end.

use std::io::{self, Read, Write};

use serde_json::{Value as Json, json};

use crate::value::{Map, Text, Value};

const TAG: &str = "$";

pub struct Message {
    pub fields: Value,
    /// A command's input or output.
    pub data: Vec<u8>,
}

impl From<Value> for Message {
    fn from(fields: Value) -> Self {
        Self { fields, data: Vec::new() }
    }
}

impl Message {
    pub(super) fn write(&self, mut stream: impl Write) -> io::Result<()> {
        let text = serde_json::to_vec(&encode(&self.fields))?;
        let lengths = [text.len(), self.data.len()].map(|length| (length as u64).to_be_bytes());
        stream.write_all(&[lengths.as_flattened(), &text].concat())?;
        stream.write_all(&self.data)
    }

    pub(super) fn read(mut stream: impl Read) -> io::Result<Self> {
        let mut lengths = [[0; 8]; 2];
        stream.read_exact(lengths.as_flattened_mut())?;
        let [text, data] = lengths.map(u64::from_be_bytes).map(|length| {
            let mut bytes = Vec::new();
            let read = stream.by_ref().take(length).read_to_end(&mut bytes)?;
            if read as u64 == length { Ok(bytes) } else { Err(io::Error::from(io::ErrorKind::UnexpectedEof)) }
        });
        Ok(Self { fields: decode(serde_json::from_slice(&text?)?), data: data? })
    }
}

fn encode(value: &Value) -> Json {
    let tagged = |kind: &str, value: Json| json!({ TAG: kind, "value": value });
    match value {
        Value::Null => Json::Null,
        Value::Bool(flag) => json!(flag),
        Value::Int(number) => {
            i64::try_from(*number).map_or_else(|_| tagged("int", json!(number.to_string())), Json::from)
        }
        Value::Float(number) if number.is_finite() => json!(number),
        Value::Float(number) => tagged("float", json!(number.to_string())),
        Value::Str(text) if text.is_trusted() => tagged("trusted", json!(text.as_str())),
        Value::Str(text) => json!(text.as_str()),
        Value::Vault(text) => tagged("vault", json!(text.as_str())),
        Value::Date(iso) => tagged("date", json!(&**iso)),
        Value::List(items) => items.iter().map(encode).collect(),
        Value::Map(map) if map.keys().all(|key| key.as_str().is_some_and(|key| key != TAG)) => {
            Json::Object(map.iter().map(|(key, value)| (key.to_string(), encode(value))).collect())
        }
        Value::Map(map) => {
            tagged("pairs", map.iter().flat_map(|(key, value)| [encode(key), encode(value)]).collect())
        }
    }
}

fn decode(json: Json) -> Value {
    let mut entries = match json {
        Json::Object(entries) => entries,
        Json::Array(items) => return items.into_iter().map(decode).collect(),
        scalar => return scalar.into(),
    };
    let Some(kind) = entries.remove(TAG) else {
        return entries.into_iter().map(|(key, value)| (key, decode(value))).collect::<Map>().into();
    };
    match (kind.as_str(), entries.remove("value").map(decode).unwrap_or_default()) {
        (Some("pairs"), Value::List(flat)) => {
            flat.as_chunks().0.iter().map(|[key, value]| (key, value)).collect::<Map>().into()
        }
        (Some("trusted"), Value::Str(text)) => Text::trusted(text.as_str(), None).into(),
        (Some("date"), Value::Str(text)) => Value::Date(text.as_str().into()),
        // As in YAML, an integer beyond 128 bits stays text.
        (Some("int"), Value::Str(text)) => text.parse().map_or(Value::Str(text), Value::Int),
        (Some("float"), Value::Str(text)) => text.parse().map_or(Value::Str(text), Value::Float),
        (_, other) => other,
    }
}
