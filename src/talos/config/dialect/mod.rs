//! YAML as Talos's Go library reads and writes it, which differs from Ansible's: `1.10` in a text
//! field keeps its zero, `yes` is text, and a MAC address is no base-60 number.

mod emit;

use std::sync::Arc;

pub use emit::emit;

use crate::error::{Error, Position, Result, Source};
use crate::value::{Map, Text, Value};
use crate::yaml::{self, Node, NodeKind};

/// YAML whose scalars have no type yet.
#[derive(Clone)]
pub struct Raw {
    pub kind: RawKind,
    pub position: Option<Position>,
}

#[derive(Clone)]
pub enum RawKind {
    Plain(String),
    Quoted(String),
    List(Vec<Raw>),
    Map(Vec<Entry>),
}

#[derive(Clone)]
pub struct Entry {
    pub key: String,
    pub position: Option<Position>,
    pub value: Raw,
}

/// Says where a position in parsed text lies in the user's files. `None` makes the text plain data.
pub type Locate<'a> = &'a dyn Fn(&Position) -> Option<Position>;

/// The documents of one of the user's files, without the empty ones.
pub fn parse(text: &str, source: &Arc<Source>) -> Result<Vec<Raw>> {
    parse_located(text, source, &|position| Some(position.clone()))
}

pub fn parse_located(text: &str, source: &Arc<Source>, locate: Locate) -> Result<Vec<Raw>> {
    let relocate = |error: Error| match error.position().and_then(locate) {
        Some(position) => Error::parse(error.message()).at(&position).with_hint(error.hint()),
        None => error,
    };
    let mut documents = Vec::new();
    for document in yaml::parse_verbatim(text, source).map_err(relocate)? {
        // A repeated key is only a warning in a playbook; Talos refuses it.
        if let Some(repeated) = document.warnings.first() {
            let error =
                Error::parse("a key appears twice in one map").with_hint("join the two, or remove one");
            return Err(relocate(error.at(repeated.position())));
        }
        documents.push(Raw::from_node(&document.root, locate)?);
    }
    documents.retain(|document| !document.is_null());
    Ok(documents)
}

impl Raw {
    fn from_node(node: &Node, locate: Locate) -> Result<Self> {
        let kind = match &node.kind {
            NodeKind::Scalar(Value::Str(text)) if text.is_trusted() => RawKind::Plain(text.to_string()),
            NodeKind::Scalar(Value::Str(text)) => RawKind::Quoted(text.to_string()),
            NodeKind::Scalar(Value::Vault(_)) => {
                return Err(Error::parse("!vault values are not supported in Talos files")
                    .at(&locate(&node.position))
                    .with_hint("put the value in talenv.sops.yaml"));
            }
            NodeKind::Scalar(other) => Self::from(other).kind,
            NodeKind::List(items) => {
                RawKind::List(items.iter().map(|item| Self::from_node(item, locate)).collect::<Result<_>>()?)
            }
            NodeKind::Map(pairs) => {
                let entry = |(key, value): &(Node, Node)| {
                    let key = Self::from_node(key, locate)?;
                    let name = key.text().ok_or_else(|| {
                        Error::parse("a key must be text")
                            .at(&key.position)
                            .with_hint("put quotes around a value that starts with {{")
                    })?;
                    Ok(Entry {
                        key: name.to_owned(),
                        value: Self::from_node(value, locate)?,
                        position: key.position,
                    })
                };
                RawKind::Map(pairs.iter().map(entry).collect::<Result<_>>()?)
            }
        };
        Ok(Self { kind, position: locate(&node.position) })
    }

    pub fn text(&self) -> Option<&str> {
        match &self.kind {
            RawKind::Plain(text) | RawKind::Quoted(text) => Some(text),
            RawKind::List(_) | RawKind::Map(_) => None,
        }
    }

    pub fn get(&self, key: &str) -> Option<&Raw> {
        let RawKind::Map(entries) = &self.kind else { return None };
        entries.iter().find(|entry| entry.key == key).map(|entry| &entry.value)
    }

    pub fn is_null(&self) -> bool {
        matches!(&self.kind, RawKind::Plain(text) if matches!(resolve(text), Some(Value::Null)))
    }

    /// `text` as a value that remembers this node's position, for later messages.
    pub fn located(&self, text: &str) -> Value {
        match &self.position {
            Some(position) => Text::trusted(text, Some(position.clone())).into(),
            None => text.into(),
        }
    }

    /// Types the scalars by their look, as Talos does where it has no schema.
    pub fn to_value(&self) -> Value {
        match &self.kind {
            RawKind::Plain(text) => resolve(text).unwrap_or_else(|| self.located(text)),
            RawKind::Quoted(text) => self.located(text),
            RawKind::List(items) => items.iter().map(Self::to_value).collect(),
            RawKind::Map(entries) => {
                entries.iter().map(|entry| (&entry.key, entry.value.to_value())).collect::<Map>().into()
            }
        }
    }
}

impl From<&Value> for Raw {
    fn from(value: &Value) -> Self {
        let kind = match value {
            Value::Str(text) => RawKind::Quoted(text.to_string()),
            Value::List(items) => RawKind::List(items.iter().map(Self::from).collect()),
            Value::Map(map) => {
                let entry = |(key, value): (&Value, &Value)| {
                    let value = Self::from(value);
                    Entry { key: key.json_key(), position: value.position.clone(), value }
                };
                RawKind::Map(map.iter().map(entry).collect())
            }
            other => RawKind::Plain(emit::bare(other)),
        };
        Self { kind, position: value.position().cloned() }
    }
}

/// Reads decoded maps, in which a field that is not set is absent.
pub trait Fields {
    fn text(&self, key: &str) -> &str;
    fn flag(&self, key: &str) -> bool;
    fn items(&self, key: &str) -> &[Value];
    /// The value at a dotted path, or null.
    fn at(&self, path: &str) -> &Value;
    /// Stores a value at a dotted path, making the maps on the way.
    fn set(&mut self, path: &str, value: impl Into<Value>);
    /// Where the user wrote the first text inside this value.
    fn position(&self) -> Option<&Position>;
}

impl Fields for Value {
    fn text(&self, key: &str) -> &str {
        self.at(key).as_str().unwrap_or_default()
    }

    fn flag(&self, key: &str) -> bool {
        self.at(key).is_truthy()
    }

    fn items(&self, key: &str) -> &[Value] {
        self.at(key).as_list().unwrap_or_default()
    }

    fn at(&self, path: &str) -> &Value {
        path.split('.').try_fold(self, Value::get).unwrap_or(&Value::Null)
    }

    fn set(&mut self, path: &str, value: impl Into<Value>) {
        if self.as_map().is_none() {
            *self = Map::new().into();
        }
        let Some(map) = self.as_map_mut() else { return };
        match path.split_once('.') {
            Some((key, rest)) => map.entries_mut().entry(key.into()).or_default().set(rest, value),
            None => drop(map.insert(path, value)),
        }
    }

    fn position(&self) -> Option<&Position> {
        match self {
            Value::Str(text) => text.position(),
            Value::List(items) => items.iter().find_map(Self::position),
            Value::Map(map) => map.values().find_map(Self::position),
            _ => None,
        }
    }
}

/// What an unquoted scalar means, unless it is text.
fn resolve(text: &str) -> Option<Value> {
    match text {
        "" | "~" | "null" | "Null" | "NULL" => Some(Value::Null),
        "true" | "True" | "TRUE" => Some(true.into()),
        "false" | "False" | "FALSE" => Some(false.into()),
        ".inf" | ".Inf" | ".INF" | "+.inf" | "+.Inf" | "+.INF" => Some(f64::INFINITY.into()),
        "-.inf" | "-.Inf" | "-.INF" => Some(f64::NEG_INFINITY.into()),
        ".nan" | ".NaN" | ".NAN" => Some(f64::NAN.into()),
        _ if !text.starts_with(|first: char| first.is_ascii_digit() || "+-.".contains(first)) => None,
        _ => integer(text).map(Value::Int).or_else(|| {
            text.replace('_', "").parse::<f64>().ok().filter(|number| number.is_finite()).map(Value::Float)
        }),
    }
}

/// A Go integer literal: a leading zero means octal.
pub fn integer(text: &str) -> Option<i128> {
    let text = text.replace('_', "").to_ascii_lowercase();
    let digits = text.strip_prefix(['-', '+']).unwrap_or(&text);
    let (digits, radix) = [("0x", 16), ("0o", 8), ("0b", 2), ("0", 8)]
        .into_iter()
        .find_map(|(prefix, radix)| {
            Some((digits.strip_prefix(prefix).filter(|rest| !rest.is_empty())?, radix))
        })
        .unwrap_or((digits, 10));
    let size = u64::from_str_radix(digits, radix).ok().filter(|_| !digits.starts_with('+'))?;
    Some(if text.starts_with('-') { -i128::from(size) } else { size.into() })
}
