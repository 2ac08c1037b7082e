//! YAML 1.1, typed and written as PyYAML does it, with a position on every node.

mod emitter;
mod libyaml;
mod parser;
mod scalar;
mod syntax_error;
#[cfg(test)]
mod tests;

use std::sync::Arc;

use crate::error::{Error, Position, Result, Source};
use crate::value::{Map, Value};

pub use emitter::{Style, dump};
pub use libyaml::ScalarStyle;
pub use parser::{parse_all, parse_verbatim};
pub use scalar::is_typed;

/// Aliases and merge keys are already resolved, and a map holds each key once.
#[derive(Clone, Debug)]
pub struct Node {
    pub kind: NodeKind,
    pub position: Position,
}

#[derive(Clone, Debug)]
pub enum NodeKind {
    Scalar(Value),
    List(Vec<Node>),
    Map(Vec<(Node, Node)>),
}

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Trust {
    /// The user wrote it: strings may be templated, unless they are tagged `!unsafe`.
    Trusted,
    Data,
}

#[derive(Debug)]
pub struct Document {
    /// Null when the text is empty.
    pub root: Node,
    pub warnings: Vec<Error>,
}

impl Node {
    pub fn to_value(&self) -> Value {
        match &self.kind {
            NodeKind::Scalar(value) => value.clone(),
            NodeKind::List(items) => items.iter().map(Self::to_value).collect(),
            NodeKind::Map(entries) => {
                entries.iter().map(|(key, value)| (key.to_value(), value.to_value())).collect::<Map>().into()
            }
        }
    }

    pub fn is_null(&self) -> bool {
        matches!(self.kind, NodeKind::Scalar(Value::Null))
    }

    pub fn as_str(&self) -> Option<&str> {
        match &self.kind {
            NodeKind::Scalar(value) => value.as_str(),
            _ => None,
        }
    }

    pub fn as_map(&self) -> Option<&[(Node, Node)]> {
        match &self.kind {
            NodeKind::Map(entries) => Some(entries),
            _ => None,
        }
    }

    /// The entry `key`, if this is a map that has it.
    pub fn get(&self, key: &str) -> Option<&Node> {
        self.as_map()?.iter().find(|(name, _)| name.as_str() == Some(key)).map(|(_, value)| value)
    }
}

/// Parses one YAML or JSON document.
pub fn parse(text: &str, source: &Arc<Source>, trust: Trust) -> Result<Document> {
    let mut documents = parse_all(text, source, trust)?.into_iter();
    let first = documents.next().unwrap_or_else(|| Document {
        root: Node { kind: NodeKind::Scalar(Value::Null), position: Position::new(source, 1, 1) },
        warnings: Vec::new(),
    });
    match documents.next() {
        None => Ok(first),
        Some(second) => Err(Error::parse("invalid YAML: expected a single document, but found another")
            .at(&second.root.position)
            .with_hint("remove the `---` line that starts the second document")),
    }
}

/// Parses one document of plain data. Errors name `name` and never quote the text.
pub fn data(text: &str, name: &str) -> Result<Value> {
    let document = parse(text, &Source::secret(name), Trust::Data).map_err(name_the_line)?;
    Ok(document.root.to_value())
}

/// Like [`data`], for any number of documents.
pub fn data_all(text: &str, name: &str) -> Result<Vec<Value>> {
    let documents = parse_all(text, &Source::secret(name), Trust::Data).map_err(name_the_line)?;
    Ok(documents.iter().map(|document| document.root.to_value()).collect())
}

/// Like [`data_all`], but no entry hides another: `<<` is an ordinary key, and a repeated key is an error.
pub fn data_unmerged(text: &str, name: &str) -> Result<Vec<Value>> {
    let documents = parser::parse_unmerged(text, &Source::secret(name)).map_err(name_the_line)?;
    Ok(documents.iter().map(|document| document.root.to_value()).collect())
}

/// Moves the position into the message, which leaves room for that of the task that asked.
fn name_the_line(error: Error) -> Error {
    let Some(position) = error.position() else { return error };
    Error::parse(format!("{}, line {}: {error}", position.path().display(), position.line))
        .with_hint(error.hint())
}
