//! Python's `json.loads`. Unlike serde_json it keeps long integers and floats exact, and reads `NaN`.

use crate::error::{Error, Result};
use crate::value::{Map, Value};

const DEEPEST: usize = 500;

pub fn loads(text: &str) -> Result<Value> {
    let mut reader = Reader { text, rest: text, depth: 0 };
    let value = reader.value()?;
    reader.skip_space();
    if reader.rest.is_empty() { Ok(value) } else { Err(reader.expected("the end")) }
}

struct Reader<'a> {
    text: &'a str,
    rest: &'a str,
    depth: usize,
}

impl Reader<'_> {
    fn value(&mut self) -> Result<Value> {
        if self.eat("[") {
            return self.sequence("]", Self::value).map(Value::from);
        }
        if self.eat("{") {
            let entry = |reader: &mut Self| {
                let key = reader.string()?;
                if reader.eat(":") { Ok((key, reader.value()?)) } else { Err(reader.expected("':'")) }
            };
            return Ok(Map::from_iter(self.sequence("}", entry)?).into());
        }
        if self.rest.starts_with('"') {
            return self.string().map(Value::from);
        }
        let length =
            self.rest.find(|symbol: char| !symbol.is_ascii_alphanumeric() && !"+-.".contains(symbol));
        let (word, rest) = self.rest.split_at(length.unwrap_or(self.rest.len()));
        let is_number = || serde_json::from_str::<serde::de::IgnoredAny>(word).is_ok();
        let value = match word {
            "null" => Some(Value::Null),
            "true" | "false" => Some((word == "true").into()),
            "NaN" | "Infinity" | "-Infinity" => word.parse().ok().map(Value::Float),
            _ if is_number() => word.parse().map(Value::Int).or_else(|_| word.parse().map(Value::Float)).ok(),
            _ => None,
        };
        let value = value.ok_or_else(|| self.expected("a value"))?;
        self.rest = rest;
        Ok(value)
    }

    fn sequence<T>(&mut self, end: &str, item: impl Fn(&mut Self) -> Result<T>) -> Result<Vec<T>> {
        self.depth += 1;
        if self.depth > DEEPEST {
            return Err(Error::failed("the JSON is nested too deeply"));
        }
        let mut items = Vec::new();
        while !self.eat(end) {
            if !items.is_empty() && !self.eat(",") {
                return Err(self.expected(&format!("',' or '{end}'")));
            }
            items.push(item(self)?);
        }
        self.depth -= 1;
        Ok(items)
    }

    fn string(&mut self) -> Result<String> {
        self.skip_space();
        let mut strings = serde_json::Deserializer::from_str(self.rest).into_iter::<String>();
        let string =
            strings.next().and_then(Result::ok).ok_or_else(|| self.expected("a string in double quotes"))?;
        self.rest = &self.rest[strings.byte_offset()..];
        Ok(string)
    }

    fn skip_space(&mut self) {
        self.rest = self.rest.trim_start_matches([' ', '\t', '\n', '\r']);
    }

    fn eat(&mut self, token: &str) -> bool {
        self.skip_space();
        self.rest.strip_prefix(token).map(|rest| self.rest = rest).is_some()
    }

    /// The text may be secret, so it is not quoted.
    fn expected(&self, what: &str) -> Error {
        let read = &self.text[..self.text.len() - self.rest.len()];
        let (line, column) =
            (read.split('\n').count(), read.chars().rev().take_while(|symbol| *symbol != '\n').count() + 1);
        Error::failed(format!("the text is not JSON: expected {what} at line {line}, column {column}"))
    }
}
