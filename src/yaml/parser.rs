//! Builds nodes from libyaml's events: tags, aliases, merge keys and the limits on all three.

use std::collections::HashMap;
use std::sync::Arc;

use base64::prelude::{BASE64_STANDARD, Engine};
use indexmap::IndexMap;
use serde::de::IgnoredAny;

use super::libyaml::{Event, EventKind, Parser};
use super::scalar::{self, Plain};
use super::{Document, Node, NodeKind, Trust, syntax_error};
use crate::error::{Error, Position, Result, Source};
use crate::value::{Text, Value};

const MAX_DEPTH: usize = 200;
/// How much the aliases of one text may add to it, in the units of [`Size::weight`].
const MAX_ALIAS_WEIGHT: usize = 1_000_000;
const STANDARD_TAGS: &str = "tag:yaml.org,2002:";

/// Parses every document in `text`.
pub fn parse_all(text: &str, source: &Arc<Source>, trust: Trust) -> Result<Vec<Document>> {
    build(text, source, trust, Reading::Usual)
}

/// For files that a schema types: every untagged scalar stays the text that was written. Those without
/// quotes are marked as trusted, to tell them apart.
pub fn parse_verbatim(text: &str, source: &Arc<Source>) -> Result<Vec<Document>> {
    build(text, source, Trust::Data, Reading::Verbatim)
}

pub fn parse_unmerged(text: &str, source: &Arc<Source>) -> Result<Vec<Document>> {
    build(text, source, Trust::Data, Reading::Unmerged)
}

#[derive(Clone, Copy, PartialEq)]
enum Reading {
    Usual,
    Verbatim,
    Unmerged,
}

fn build(text: &str, source: &Arc<Source>, trust: Trust, reading: Reading) -> Result<Vec<Document>> {
    let text = text.strip_prefix('\u{feff}').unwrap_or(text);
    let is_json =
        text.trim_start().starts_with(['{', '[']) && serde_json::from_str::<IgnoredAny>(text).is_ok();
    let mut builder = Builder {
        parser: Parser::new(text),
        text,
        source,
        is_json,
        reading,
        anchors: HashMap::new(),
        alias_weight: 0,
        warnings: Vec::new(),
    };
    builder.documents(trust).or_else(|error| {
        // Some JSON is not YAML, such as surrogate pairs and very long keys. It gets no positions.
        let value: Value = serde_json::from_str(text).map_err(|_| error)?;
        let root = from_value(&value, &Position::new(source, 1, 1), trust);
        Ok(vec![Document { root, warnings: Vec::new() }])
    })
}

struct Builder<'a> {
    parser: Parser<'a>,
    text: &'a str,
    source: &'a Arc<Source>,
    is_json: bool,
    reading: Reading,
    anchors: HashMap<String, (Node, Size)>,
    alias_weight: usize,
    warnings: Vec<Error>,
}

#[derive(Clone, Copy)]
struct Size {
    /// One for each node and for each 64 bytes of text.
    weight: usize,
    height: usize,
}

impl Size {
    fn hold(&mut self, child: Self) {
        self.weight += child.weight;
        self.height = self.height.max(child.height + 1);
    }
}

impl Builder<'_> {
    fn next_event(&mut self) -> Result<Event> {
        self.parser.next_event().map_err(|error| syntax_error::explain(&error, self.text, self.source))
    }

    /// The first event of the collection's next member.
    fn next_member(&mut self) -> Result<Option<Event>> {
        let event = self.next_event()?;
        Ok((!matches!(event.kind, EventKind::CollectionEnd)).then_some(event))
    }

    fn documents(&mut self, trust: Trust) -> Result<Vec<Document>> {
        let mut documents = Vec::new();
        loop {
            let event = self.next_event()?;
            match event.kind {
                EventKind::StreamEnd => return Ok(documents),
                EventKind::Boundary => self.anchors.clear(),
                _ => {
                    let (root, _) = self.node(event, trust, 1)?;
                    documents.push(Document { root, warnings: std::mem::take(&mut self.warnings) });
                }
            }
        }
    }

    fn node(&mut self, event: Event, trust: Trust, depth: usize) -> Result<(Node, Size)> {
        let position = Position::new(self.source, event.mark.line, event.mark.column);
        check_depth(depth, &position)?;
        let tag = event.tag.as_deref().map(|tag| tag.strip_prefix(STANDARD_TAGS).unwrap_or(tag));
        let trust = if tag == Some("!unsafe") { Trust::Data } else { trust };
        let mut size = Size { weight: 1, height: 0 };
        let kind = match (event.kind, tag) {
            (EventKind::Alias(name), _) => return self.alias(&name, trust, depth, &position),
            (EventKind::Scalar { text, plain }, _) => {
                size.weight += text.len() / 64;
                NodeKind::Scalar(
                    match self.scalar(text, plain, tag).map_err(|error| error.at(&position))? {
                        Value::Vault(text) => {
                            Value::Vault(Text::trusted(text.as_str(), Some(position.clone())))
                        }
                        value => with_trust(value, &position, trust),
                    },
                )
            }
            (EventKind::ListStart, None | Some("!" | "!unsafe" | "seq" | "omap" | "pairs")) => {
                NodeKind::List(self.items(trust, depth, &mut size)?)
            }
            (EventKind::MapStart, None | Some("!" | "!unsafe" | "map" | "python/dict")) => {
                NodeKind::Map(self.entries(trust, depth, &mut size)?)
            }
            (EventKind::MapStart, Some("set")) => NodeKind::List(
                self.entries(trust, depth, &mut size)?.into_iter().map(|(key, _)| key).collect(),
            ),
            _ => return Err(unknown_tag().at(&position)),
        };
        let node = Node { kind, position };
        if let Some(anchor) = event.anchor {
            self.anchors.insert(anchor, (node.clone(), size));
        }
        Ok((node, size))
    }

    fn alias(&mut self, name: &str, trust: Trust, depth: usize, position: &Position) -> Result<(Node, Size)> {
        // The name stays out of the message: it may be an unquoted password.
        let (node, size) = self.anchors.get(name).ok_or_else(|| {
            Error::parse("invalid YAML: this alias has no finished anchor before it")
                .at(position)
                .with_hint("quote a value that starts with *")
        })?;
        check_depth(depth + size.height, position)?;
        self.alias_weight += size.weight;
        if self.alias_weight > MAX_ALIAS_WEIGHT {
            let message = format!("YAML aliases expand to more than {MAX_ALIAS_WEIGHT} values");
            return Err(Error::parse(message).at(position));
        }
        let mut node = node.clone();
        if trust == Trust::Data && self.reading != Reading::Verbatim {
            distrust(&mut node);
        }
        Ok((node, *size))
    }

    fn items(&mut self, trust: Trust, depth: usize, size: &mut Size) -> Result<Vec<Node>> {
        let mut items = Vec::new();
        while let Some(event) = self.next_member()? {
            let (item, item_size) = self.node(event, trust, depth + 1)?;
            size.hold(item_size);
            items.push(item);
        }
        Ok(items)
    }

    fn entries(&mut self, trust: Trust, depth: usize, size: &mut Size) -> Result<Vec<(Node, Node)>> {
        let mut merged = Vec::new();
        let mut own = IndexMap::new();
        while let Some(event) = self.next_member()? {
            let is_merge = matches!(&event.kind, EventKind::Scalar { text, plain: true } if text == "<<");
            let (key, key_size) = self.node(event, trust, depth + 1)?;
            let event = self.next_event()?;
            let (value, value_size) = self.node(event, trust, depth + 1)?;
            size.hold(key_size);
            size.hold(value_size);
            match &key.kind {
                _ if is_merge && self.reading != Reading::Unmerged => merge(value, &mut merged)?,
                NodeKind::Scalar(name) => {
                    if own.contains_key(name) {
                        let repeat = Error::parse(format!("found duplicate mapping key {}", name.repr()))
                            .at(&key.position);
                        if self.reading == Reading::Unmerged {
                            return Err(repeat.with_hint("remove the entry that does not belong"));
                        }
                        self.warnings.push(repeat.with_hint("only the last value is used"));
                    }
                    own.insert(name.clone(), (key, value));
                }
                _ => {
                    return Err(Error::parse("invalid YAML: a list or a mapping cannot be a key")
                        .at(&key.position)
                        .with_hint(syntax_error::QUOTE_TEMPLATE));
                }
            }
        }
        if merged.is_empty() {
            return Ok(own.into_values().collect());
        }
        let merged = merged.into_iter().map(|entry: (Node, Node)| (entry.0.to_value(), entry));
        Ok(merged.chain(own).collect::<IndexMap<_, _>>().into_values().collect())
    }

    fn scalar(&self, text: String, plain: bool, tag: Option<&str>) -> Result<Value> {
        let mismatch = |kind: &str| Error::parse(format!("invalid YAML: this value is not a valid !!{kind}"));
        match tag {
            None if !plain => Ok(text.into()),
            None if self.reading == Reading::Verbatim => Ok(Text::trusted(text, None).into()),
            // Ansible types an `!unsafe` scalar as though it had no quotes.
            None | Some("!" | "!unsafe") => match scalar::resolve(&text) {
                Plain::Typed(value) => Ok(value),
                Plain::Text if self.is_json => {
                    Ok(text.parse::<f64>().map_or_else(|_| text.into(), Value::Float))
                }
                Plain::Text | Plain::HugeNumber => Ok(text.into()),
                Plain::ImpossibleDate => Err(Error::parse("invalid YAML: there is no such date or time")
                    .with_hint("quote the value if it is meant as text")),
            },
            Some("str" | "python/unicode" | "value" | "merge") => Ok(text.into()),
            Some("!vault" | "!vault-encrypted") => Ok(Value::Vault(text.into())),
            Some("null") => Ok(Value::Null),
            Some("float") => match scalar::resolve(&text) {
                Plain::Typed(number @ Value::Float(_)) => Ok(number),
                _ => text.replace('_', "").parse().map(Value::Float).map_err(|_| mismatch("float")),
            },
            Some(kind @ ("int" | "bool" | "timestamp")) => match (kind, scalar::resolve(&text)) {
                ("int", Plain::Typed(value @ Value::Int(_)))
                | ("bool", Plain::Typed(value @ Value::Bool(_)))
                | ("timestamp", Plain::Typed(value @ Value::Date(_))) => Ok(value),
                _ => Err(mismatch(kind)),
            },
            Some("binary") => {
                let bytes = BASE64_STANDARD.decode(text.split_whitespace().collect::<String>());
                String::from_utf8(bytes.map_err(|_| mismatch("binary"))?).map(Value::from).map_err(|_| {
                    Error::parse("rplay reads !!binary values only when they hold UTF-8 text")
                        .with_hint("keep the data in a file of its own")
                })
            }
            Some(_) => Err(unknown_tag()),
        }
    }
}

/// Adds what a `<<` key brings in, weakest first.
fn merge(source: Node, merged: &mut Vec<(Node, Node)>) -> Result<()> {
    let maps = match source.kind {
        NodeKind::List(items) => items,
        _ => vec![source],
    };
    for map in maps.into_iter().rev() {
        let NodeKind::Map(entries) = map.kind else {
            return Err(
                Error::parse("invalid YAML: << takes a mapping or a list of mappings").at(&map.position)
            );
        };
        merged.extend(entries);
    }
    Ok(())
}

fn check_depth(depth: usize, position: &Position) -> Result<()> {
    if depth > MAX_DEPTH {
        return Err(Error::parse(format!("YAML is nested more than {MAX_DEPTH} levels deep")).at(position));
    }
    Ok(())
}

fn unknown_tag() -> Error {
    Error::parse("invalid YAML: this tag is unknown, or does not fit its value")
        .with_hint("Ansible's tags are !vault and !unsafe; quote a value that starts with !")
}

fn with_trust(value: Value, position: &Position, trust: Trust) -> Value {
    match (value, trust) {
        (Value::Str(text), Trust::Trusted) => Text::trusted(text.as_str(), Some(position.clone())).into(),
        (value, _) => value,
    }
}

fn distrust(node: &mut Node) {
    match &mut node.kind {
        NodeKind::Scalar(Value::Str(text)) => *text = text.unmarked(),
        NodeKind::Scalar(_) => {}
        NodeKind::List(items) => items.iter_mut().for_each(distrust),
        NodeKind::Map(entries) => entries.iter_mut().flat_map(|(key, value)| [key, value]).for_each(distrust),
    }
}

fn from_value(value: &Value, position: &Position, trust: Trust) -> Node {
    let child = |value| from_value(value, position, trust);
    let kind = match value {
        Value::List(items) => NodeKind::List(items.iter().map(child).collect()),
        Value::Map(map) => NodeKind::Map(map.iter().map(|(key, value)| (child(key), child(value))).collect()),
        scalar => NodeKind::Scalar(with_trust(scalar.clone(), position, trust)),
    };
    Node { kind, position: position.clone() }
}
