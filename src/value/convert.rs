//! Conversions from Rust types, and to and from serde. Everything converted here is plain data.

use std::path::Path;
use std::sync::Arc;

use serde::{Deserialize, Deserializer, Serialize, Serializer};

use super::{Map, Text, Value};

macro_rules! convert {
    ($($source:ty),+ => |$input:ident| $output:expr) => {
        $(impl From<$source> for Value {
            fn from($input: $source) -> Self {
                $output
            }
        })+
    };
}

convert!(bool => |flag| Value::Bool(flag));
convert!(i128 => |number| Value::Int(number));
convert!(i32, i64, u8, u16, u32, u64 => |number| Value::Int(i128::from(number)));
convert!(usize => |number| Value::Int(number as i128));
convert!(f64 => |number| Value::Float(number));
convert!(Text => |text| Value::Str(text));
convert!(&str, String => |text| Value::Str(text.into()));
convert!(&String => |text| Value::from(text.as_str()));
convert!(&Path => |path| Value::from(&*path.to_string_lossy()));
convert!(Map => |map| Value::Map(Arc::new(map)));
convert!(&Value => |value| value.clone());

impl<T: Into<Value>> From<Option<T>> for Value {
    fn from(option: Option<T>) -> Self {
        option.map_or(Self::Null, Into::into)
    }
}

impl<T: Into<Value>> From<Vec<T>> for Value {
    fn from(items: Vec<T>) -> Self {
        items.into_iter().collect()
    }
}

impl<T: Into<Value>> FromIterator<T> for Value {
    fn from_iter<I: IntoIterator<Item = T>>(items: I) -> Self {
        Self::List(Arc::new(items.into_iter().map(Into::into).collect()))
    }
}

impl From<serde_json::Value> for Value {
    fn from(json: serde_json::Value) -> Self {
        use serde_json::Value as Json;
        match json {
            Json::Null => Self::Null,
            Json::Bool(flag) => flag.into(),
            Json::Number(number) => number.as_i128().map_or_else(|| number.as_f64().into(), Self::Int),
            Json::String(text) => text.into(),
            Json::Array(items) => items.into(),
            Json::Object(entries) => Map::from_iter(entries).into(),
        }
    }
}

impl Value {
    /// This value as a JSON object's key, spelt as Python's `json` spells it.
    pub fn json_key(&self) -> String {
        match self {
            Self::Null => "null".to_owned(),
            Self::Bool(flag) => flag.to_string(),
            other => other.to_string(),
        }
    }
}

impl Serialize for Value {
    fn serialize<S: Serializer>(&self, serializer: S) -> Result<S::Ok, S::Error> {
        match self {
            Self::Null => serializer.serialize_unit(),
            Self::Bool(flag) => serializer.serialize_bool(*flag),
            Self::Int(number) => match i64::try_from(*number) {
                Ok(small) => serializer.serialize_i64(small),
                Err(_) => serializer.serialize_i128(*number),
            },
            Self::Float(number) => serializer.serialize_f64(*number),
            Self::Str(text) | Self::Vault(text) => serializer.serialize_str(text),
            Self::Date(iso) => serializer.serialize_str(iso),
            Self::List(items) => serializer.collect_seq(items.iter()),
            Self::Map(map) => map.serialize(serializer),
        }
    }
}

impl Serialize for Map {
    fn serialize<S: Serializer>(&self, serializer: S) -> Result<S::Ok, S::Error> {
        serializer.collect_map(self.iter().map(|(key, value)| (key.json_key(), value)))
    }
}

impl<'de> Deserialize<'de> for Value {
    fn deserialize<D: Deserializer<'de>>(deserializer: D) -> Result<Self, D::Error> {
        serde_json::Value::deserialize(deserializer).map(Self::from)
    }
}
