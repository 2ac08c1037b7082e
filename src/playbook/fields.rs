//! Reads the keywords of a play, block or task, and refuses any that nobody asked for.

use std::sync::Arc;

use crate::error::{Error, Position, Result, did_you_mean};
use crate::value::{Map, Text, Value};
use crate::yaml::{Node, NodeKind};

pub struct Fields<'a> {
    /// `play`, `task` and so on, for errors.
    subject: &'static str,
    pub position: &'a Position,
    remaining: Vec<(&'a str, &'a Node, &'a Node)>,
    /// Every keyword asked for so far, to suggest from.
    known: Vec<&'static str>,
}

impl<'a> Fields<'a> {
    pub fn of(node: &'a Node, subject: &'static str) -> Result<Self> {
        let NodeKind::Map(entries) = &node.kind else {
            let found = node.to_value().type_name();
            return Err(
                Error::parse(format!("a {subject} must be a mapping, not a {found}")).at(&node.position)
            );
        };
        let named = |(key, value): &'a (Node, Node)| match &key.kind {
            NodeKind::Scalar(Value::Str(name)) => Ok((name.as_str(), key, value)),
            _ => Err(Error::parse(format!("'{}' is not a valid keyword for a {subject}", key.to_value()))
                .at(&key.position)),
        };
        let remaining = entries.iter().map(named).collect::<Result<_>>()?;
        Ok(Self { subject, position: &node.position, remaining, known: Vec::with_capacity(64) })
    }

    pub fn has(&self, keyword: &str) -> bool {
        self.remaining.iter().any(|(name, ..)| *name == keyword)
    }

    /// The keyword's node, even when it is null.
    pub fn take(&mut self, keyword: &'static str) -> Option<&'a Node> {
        self.known.push(keyword);
        self.take_matching(|name| name == keyword).map(|(.., value)| value)
    }

    /// The first entry whose name `matches`: its name, key and value.
    pub fn take_matching(&mut self, matches: impl Fn(&str) -> bool) -> Option<(&'a str, &'a Node, &'a Node)> {
        let index = self.remaining.iter().position(|(name, ..)| matches(name))?;
        Some(self.remaining.remove(index))
    }

    /// The keyword's value, unless it is null.
    pub fn value(&mut self, keyword: &'static str) -> Option<Value> {
        self.take(keyword).map(Node::to_value).filter(|value| !value.is_null())
    }

    pub fn text(&mut self, keyword: &'static str) -> Result<Option<Text>> {
        let Some(node) = self.take(keyword) else { return Ok(None) };
        match node.to_value() {
            Value::Null => Ok(None),
            Value::Str(text) => Ok(Some(text)),
            other @ (Value::List(_) | Value::Map(_)) => {
                Err(Error::parse(format!("'{keyword}' must be text, not a {}", other.type_name()))
                    .at(&node.position))
            }
            scalar => Ok(Some(scalar.to_string().into())),
        }
    }

    /// A list, for which a lone value may stand.
    pub fn list(&mut self, keyword: &'static str) -> Vec<Value> {
        match self.value(keyword) {
            None => Vec::new(),
            Some(Value::List(items)) => Arc::unwrap_or_clone(items),
            Some(single) => vec![single],
        }
    }

    pub fn nodes(&mut self, keyword: &'static str) -> Result<&'a [Node]> {
        self.take(keyword).map_or(Ok(&[]), |node| items(node, &format!("'{keyword}'")))
    }

    pub fn variables(&mut self) -> Result<Option<Arc<Map>>> {
        let Some(node) = self.take("vars") else { return Ok(None) };
        match node.to_value() {
            Value::Null => Ok(None),
            Value::Map(map) => {
                map.keys().try_for_each(|name| {
                    crate::vars::check_name(name).map_err(|error| error.at(&node.position))
                })?;
                Ok(Some(map))
            }
            _ => {
                Err(Error::parse(format!("'vars' in a {} must be a mapping", self.subject))
                    .at(&node.position))
            }
        }
    }

    pub fn remaining(&self) -> &[(&'a str, &'a Node, &'a Node)] {
        &self.remaining
    }

    pub fn suggest(&self, name: &str) -> Option<String> {
        did_you_mean(name, &self.known)
    }

    pub fn refusal(&self, name: &str, key: &Node) -> Error {
        Error::parse(format!("'{name}' is not a valid attribute for a {}", self.subject))
            .at(&key.position)
            .with_hint(self.suggest(name))
    }

    pub fn finish(self) -> Result<()> {
        self.remaining.first().map_or(Ok(()), |(name, key, _)| Err(self.refusal(name, key)))
    }
}

/// The items of a list, which may be null.
pub fn items<'a>(node: &'a Node, what: &str) -> Result<&'a [Node]> {
    match &node.kind {
        NodeKind::List(items) => Ok(items),
        NodeKind::Scalar(Value::Null) => Ok(&[]),
        _ => Err(Error::parse(format!("{what} must be a list"))
            .at(&node.position)
            .with_hint("start each entry with a dash")),
    }
}
