//! A node's machine config: the main document, and further ones that each have a kind.

mod base;
mod network;
mod node;
mod redact;
mod replaced;
mod rules;
mod split;
mod validate;

use std::fmt;

pub use node::render;
pub use redact::{mask_record, mask_secrets, redacted_texts};

use super::dialect::{self, Fields, Raw, RawKind};
use super::schema::{self, Decoder, Record, Shape, Unknown};
use crate::error::{Error, Result, Source, did_you_mean};
use crate::value::{Map, Value, map};

const API_VERSION: &str = "v1alpha1";
const MAIN_RECORD: &str = "Config";

pub struct MachineConfig {
    pub documents: Vec<Document>,
}

pub struct Document {
    pub identity: Identity,
    /// The decoded fields, without `apiVersion` and `kind`.
    pub body: Value,
}

/// What a patch matches documents by. The main document has neither kind nor name.
#[derive(Clone, Default, PartialEq)]
pub struct Identity {
    pub kind: String,
    pub name: String,
}

/// The documents of any machine config, typed and laid out as Talos would, so that two can be compared.
/// Fields and kinds that rplay does not know are kept. The result is plain data.
pub fn normalize(text: &str, name: &str) -> Result<Vec<Value>> {
    let documents = dialect::parse_located(text, &Source::secret(name), &|_| None);
    let config =
        documents.and_then(|raw| MachineConfig::decode(&raw, &mut Decoder::new(u32::MAX, Unknown::Keep)));
    config.map(|config| config.encode()).map_err(|error| error.context(format!("cannot read {name}")))
}

/// The first minor version of Talos that knows a document's kind, or 0.
pub fn since(document: &Value) -> u32 {
    record_of(document.text("kind")).since
}

pub fn to_yaml(documents: &[Value]) -> String {
    documents.iter().map(|document| dialect::emit(document, 2)).collect::<Vec<_>>().join("---\n")
}

impl MachineConfig {
    pub fn decode(documents: &[Raw], decoder: &mut Decoder) -> Result<Self> {
        Ok(Self {
            documents: documents.iter().map(|raw| Document::decode(raw, decoder)).collect::<Result<_>>()?,
        })
    }

    pub fn encode(&self) -> Vec<Value> {
        self.documents.iter().map(Document::encode).collect()
    }

    pub fn main(&self) -> &Value {
        self.of_kind("").next().unwrap_or(&Value::Null)
    }

    fn of_kind(&self, kind: &str) -> impl Iterator<Item = &Value> {
        self.documents
            .iter()
            .filter(move |document| document.identity.kind == kind)
            .map(|document| &document.body)
    }
}

impl Document {
    pub fn decode(raw: &Raw, decoder: &mut Decoder) -> Result<Self> {
        let identity = Identity::of(raw)?;
        let record =
            identity.record(decoder).map_err(|error| error.at(&raw.get("kind").unwrap_or(raw).position))?;
        let mut fields = raw.clone();
        if let RawKind::Map(entries) = &mut fields.kind {
            entries
                .retain(|entry| identity.is_main() || !matches!(entry.key.as_str(), "apiVersion" | "kind"));
        }
        Ok(Self { body: decoder.record(&fields, record, &identity.kind)?.into(), identity })
    }

    pub fn encode(&self) -> Value {
        let mut encoded = match self.identity.kind.as_str() {
            "" => Map::new(),
            kind => map! { "apiVersion" => API_VERSION, "kind" => kind },
        };
        encoded.extend(schema::encode(
            self.body.as_map().unwrap_or(&Map::new()),
            record_of(&self.identity.kind),
        ));
        encoded.into()
    }

    /// Whether it says nothing beyond which document it is.
    pub fn is_blank(&self) -> bool {
        self.body.as_map().is_none_or(|fields| fields.keys().all(|key| key.as_str() == Some("name")))
    }
}

impl Identity {
    pub fn of(raw: &Raw) -> Result<Self> {
        let text = |key| raw.get(key).and_then(Raw::text).unwrap_or_default();
        let fault = match (text("kind"), text("apiVersion")) {
            ("", "") => return Ok(Self::default()),
            ("", _) => "a document with an apiVersion needs a kind".to_owned(),
            (kind, API_VERSION) => return Ok(Self { kind: kind.to_owned(), name: text("name").to_owned() }),
            (kind, _) => format!("a {kind} needs apiVersion: {API_VERSION}"),
        };
        Err(Error::parse(fault).at(&raw.position))
    }

    pub fn is_main(&self) -> bool {
        self.kind.is_empty()
    }

    pub fn record(&self, decoder: &Decoder) -> Result<&'static Record> {
        let record = record_of(&self.kind);
        if record.fields.is_empty() && decoder.unknown != Unknown::Keep {
            return Err(Error::parse(format!("unknown document kind {}", self.kind))
                .with_hint(did_you_mean(&self.kind, schema::document_kinds())));
        }
        if record.since > decoder.minor { Err(decoder.too_new(&self.kind, record.since)) } else { Ok(record) }
    }

    pub fn shape(&self) -> Shape {
        Shape::Record(record_name(&self.kind))
    }
}

impl fmt::Display for Identity {
    fn fmt(&self, formatter: &mut fmt::Formatter<'_>) -> fmt::Result {
        match (self.kind.as_str(), self.name.as_str()) {
            ("", _) => formatter.write_str("the main document"),
            (kind, "") => formatter.write_str(kind),
            (kind, name) => write!(formatter, "{kind} '{name}'"),
        }
    }
}

fn record_name(kind: &str) -> &'static str {
    match kind {
        "" => MAIN_RECORD,
        _ => schema::document_kinds().find(|known| *known == kind).unwrap_or("Empty"),
    }
}

fn record_of(kind: &str) -> &'static Record {
    schema::record(record_name(kind))
}

/// A document to patch in: `fields` under a header.
fn document(kind: &str, fields: impl Into<Value>) -> Value {
    let mut document = fields.into();
    document.set("apiVersion", API_VERSION);
    document.set("kind", kind);
    document
}
