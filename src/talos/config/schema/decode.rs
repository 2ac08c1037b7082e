//! Types raw YAML by the schema. Messages never quote a value, which may be a secret.

use super::{Record, Scalar, Shape, record};
use crate::error::{Error, Result, did_you_mean};
use crate::talos::config::dialect::{Entry, Raw, RawKind};
use crate::value::{Map, Value};

/// What becomes of a field that the schema lacks.
#[derive(Clone, Copy, PartialEq)]
pub enum Unknown {
    Refuse,
    Warn,
    Keep,
}

pub struct Decoder {
    /// The minor version of Talos that must understand the result.
    pub minor: u32,
    pub unknown: Unknown,
    pub warnings: Vec<Error>,
}

impl Decoder {
    pub fn new(minor: u32, unknown: Unknown) -> Self {
        Self { minor, unknown, warnings: Vec::new() }
    }

    /// A map of the fields that `raw` sets. `path` names it in messages.
    pub fn record(&mut self, raw: &Raw, record: &Record, path: &str) -> Result<Map> {
        let mut fields = Map::new();
        for entry in entries(raw, path)? {
            let path = if path.is_empty() { entry.key.clone() } else { format!("{path}.{}", entry.key) };
            let Some(field) = record.field(&entry.key) else {
                self.unknown_field(entry, record, &path, &mut fields)?;
                continue;
            };
            if entry.value.is_null() {
                continue;
            }
            if field.since > self.minor {
                return Err(self.too_new(&path, field.since).at(&entry.position));
            }
            let value =
                self.value(&entry.value, &field.shape, &path).map_err(|error| error.at(&entry.position))?;
            if field.zero.is_none() || field.zero != value.as_str() {
                fields.insert(field.name, value);
            }
        }
        Ok(fields)
    }

    pub fn too_new(&self, what: &str, since: u32) -> Error {
        Error::parse(format!("{what} needs Talos 1.{since} or later, but talosVersion is 1.{}", self.minor))
    }

    fn unknown_field(&mut self, entry: &Entry, record: &Record, path: &str, fields: &mut Map) -> Result<()> {
        let names = || record.fields.iter().map(|field| field.name);
        let fault = |message: String| {
            let recased = names().find(|name| name.eq_ignore_ascii_case(&entry.key));
            Error::parse(message)
                .at(&entry.position)
                .with_hint(recased.map(|name| format!("did you mean '{name}'?")))
                .with_hint(did_you_mean(&entry.key, names()))
        };
        match self.unknown {
            Unknown::Refuse => return Err(fault(format!("unknown key {path}"))),
            Unknown::Warn => self.warnings.push(fault(format!("unknown key {path} is ignored"))),
            Unknown::Keep => drop(fields.insert(&entry.key, entry.value.to_value())),
        }
        Ok(())
    }

    fn value(&mut self, raw: &Raw, shape: &Shape, path: &str) -> Result<Value> {
        match shape {
            Shape::Any => Ok(raw.to_value()),
            Shape::Record(name) => self.record(raw, record(name), path).map(Value::from),
            Shape::Scalar(scalar) => {
                let text = if raw.is_null() { Some("") } else { raw.text() };
                let value = text.and_then(|text| scalar.read(text));
                let value = value.ok_or_else(|| must_be(raw, path, &scalar.description()))?;
                Ok(value.as_str().map_or_else(|| value.clone(), |text| raw.located(text)))
            }
            Shape::Choice(words) => {
                let text = raw.text().unwrap_or_default();
                let chosen = words.split('|').find(|word| word.eq_ignore_ascii_case(text));
                chosen.map(|word| raw.located(word)).ok_or_else(|| {
                    must_be(raw, path, &format!("one of {}", words.replace('|', ", ")))
                        .with_hint(did_you_mean(text, words.split('|')))
                })
            }
            Shape::Argument => {
                let text = Shape::Scalar(Scalar::Text);
                match raw.kind {
                    RawKind::List(_) if self.minor < 13 => {
                        Err(self.too_new(&format!("a list in {path}"), 13))
                    }
                    RawKind::List(_) => self.value(raw, &Shape::List(Box::new(text)), path),
                    _ => self.value(raw, &text, path),
                }
            }
            Shape::List(item) => {
                let RawKind::List(items) = &raw.kind else { return Err(must_be(raw, path, "a list")) };
                let given = items.iter().enumerate().filter(|(_, raw)| !raw.is_null());
                given.map(|(index, raw)| self.value(raw, item, &format!("{path}[{index}]"))).collect()
            }
            Shape::Map(inner) => {
                let mut map = Map::new();
                for Entry { key, value, .. } in entries(raw, path)? {
                    map.insert(key, self.value(value, inner, &format!("{path}.{key}"))?);
                }
                Ok(map.into())
            }
        }
    }
}

fn entries<'a>(raw: &'a Raw, path: &str) -> Result<&'a [Entry]> {
    match &raw.kind {
        RawKind::Map(entries) => Ok(entries),
        _ if raw.is_null() => Ok(&[]),
        _ => Err(must_be(raw, path, "a map of keys and values")),
    }
}

fn must_be(raw: &Raw, path: &str, expected: &str) -> Error {
    let subject = if path.is_empty() { "the document" } else { path };
    Error::parse(format!("{subject} must be {expected}")).at(&raw.position)
}
