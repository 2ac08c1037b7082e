//! The syntax of Go templates.

use crate::error::{Error, Result};
use crate::talos::config::dialect::integer;
use crate::value::Value;

const DEEPEST: usize = 32;

pub enum Part {
    Text(String),
    Print(Pipeline),
    Block { kind: BlockKind, head: Pipeline, body: Vec<Part>, otherwise: Vec<Part> },
}

#[derive(Clone, Copy, PartialEq)]
pub enum BlockKind {
    If,
    Range,
    With,
}

pub struct Pipeline {
    /// The variables before `:=` or `=`.
    pub variables: Vec<String>,
    pub reassigns: bool,
    /// Each command's result is the last argument of the next.
    pub commands: Vec<Vec<Operand>>,
}

pub enum Operand {
    Literal(Value),
    Function(String),
    /// A variable, or `.`, and the fields read from it.
    Variable(String, Vec<String>),
    Group(Pipeline, Vec<String>),
}

#[derive(PartialEq)]
enum Stop {
    Input,
    Else,
    End,
}

pub fn parse(text: &str) -> Result<Vec<Part>> {
    let mut parser = Parser { rest: text, depth: 0 };
    let parsed = parser.parts().and_then(|(parts, stop)| match stop {
        Stop::Input => Ok(parts),
        Stop::Else | Stop::End => Err(Error::parse("an else or end has no block to close")),
    });
    let line = text[..text.len() - parser.rest.len()].matches('\n').count() + 1;
    parsed.map_err(|error| if text.contains('\n') { error.context(format!("line {line}")) } else { error })
}

struct Parser<'a> {
    rest: &'a str,
    depth: usize,
}

impl<'a> Parser<'a> {
    /// Reads up to the end of the input, or up to and including the word `else` or `end`.
    fn parts(&mut self) -> Result<(Vec<Part>, Stop)> {
        let mut parts = Vec::new();
        while let Some((text, action)) = self.rest.split_once("{{") {
            let trimmed = action.strip_prefix('-').filter(|rest| rest.starts_with(char::is_whitespace));
            parts.push(Part::Text(if trimmed.is_some() { text.trim_end() } else { text }.to_owned()));
            self.rest = trimmed.unwrap_or(action);
            if self.take("/*") {
                self.rest =
                    self.rest.split_once("*/").ok_or_else(|| Error::parse("a comment is not closed"))?.1;
                self.close()?;
            } else if self.keyword("else") {
                return Ok((parts, Stop::Else));
            } else if self.keyword("end") {
                return Ok((parts, Stop::End));
            } else if let Some(kind) = self.block_kind() {
                parts.push(self.nested(|parser| parser.block(kind))?);
            } else {
                parts.push(Part::Print(self.pipeline()?));
                self.close()?;
            }
        }
        parts.push(Part::Text(std::mem::take(&mut self.rest).to_owned()));
        Ok((parts, Stop::Input))
    }

    fn block_kind(&mut self) -> Option<BlockKind> {
        let kinds = [("if", BlockKind::If), ("range", BlockKind::Range), ("with", BlockKind::With)];
        kinds.into_iter().find(|(word, _)| self.keyword(word)).map(|(_, kind)| kind)
    }

    fn block(&mut self, kind: BlockKind) -> Result<Part> {
        let head = self.pipeline()?;
        self.close()?;
        let (body, mut stop) = self.parts()?;
        let mut otherwise = Vec::new();
        if stop == Stop::Else {
            if let Some(chained) = self.block_kind() {
                otherwise.push(self.nested(|parser| parser.block(chained))?);
                return Ok(Part::Block { kind, head, body, otherwise });
            }
            self.close()?;
            (otherwise, stop) = self.parts()?;
        }
        if stop != Stop::End {
            return Err(Error::parse("a block has no {{ end }}"));
        }
        self.close()?;
        Ok(Part::Block { kind, head, body, otherwise })
    }

    fn pipeline(&mut self) -> Result<Pipeline> {
        let start = self.rest;
        let mut variables = Vec::new();
        while (variables.is_empty() || self.take(",")) && self.take("$") {
            variables.push(format!("${}", self.word()));
        }
        let reassigns = !variables.is_empty() && self.take("=");
        if variables.is_empty() || !(reassigns || self.take(":=")) {
            (self.rest, variables) = (start, Vec::new());
        }
        let mut commands = Vec::new();
        while commands.is_empty() || self.take("|") {
            let mut operands = vec![self.operand()?];
            while !["|", ")", "}}", "-}}"].iter().any(|end| self.rest.trim_start().starts_with(end)) {
                operands.push(self.operand()?);
            }
            commands.push(operands);
        }
        Ok(Pipeline { variables, reassigns, commands })
    }

    fn operand(&mut self) -> Result<Operand> {
        let unclosed = |what| Error::parse(format!("{what} is not closed"));
        if self.take("(") {
            let inner = self.nested(Self::pipeline)?;
            return self
                .take(")")
                .then(|| Operand::Group(inner, self.fields()))
                .ok_or_else(|| unclosed("a ("));
        } else if self.take("$") {
            return Ok(Operand::Variable(format!("${}", self.word()), self.fields()));
        } else if self.rest.starts_with('.') {
            return Ok(Operand::Variable(".".to_owned(), self.fields()));
        } else if self.take("`") {
            let (text, rest) = self.rest.split_once('`').ok_or_else(|| unclosed("a string"))?;
            self.rest = rest;
            return Ok(Operand::Literal(text.into()));
        } else if self.rest.starts_with('"') {
            let mut strings = serde_json::Deserializer::from_str(self.rest).into_iter::<String>();
            let text = strings.next().and_then(|text| text.ok()).ok_or_else(|| unclosed("a string"))?;
            self.rest = self.rest.get(strings.byte_offset()..).unwrap_or_default();
            return Ok(Operand::Literal(text.into()));
        }
        let word = format!("{}{}", if self.take("-") { "-" } else { "" }, self.word());
        match word.as_str() {
            "true" | "false" => Ok(Operand::Literal((word == "true").into())),
            "nil" => Ok(Operand::Literal(Value::Null)),
            _ if super::functions::NAMES.contains(&word.as_str()) => Ok(Operand::Function(word)),
            _ if word.starts_with(char::is_alphabetic) => {
                Err(Error::parse(format!("'{word}' is not supported")).with_hint(format!(
                    "write {{{{ \"{{{{\" }}}} for literal braces; the functions are {}",
                    super::functions::NAMES.join(", ")
                )))
            }
            _ => match integer(&word).filter(|_| !self.rest.starts_with('.')) {
                Some(number) => Ok(Operand::Literal(number.into())),
                None => Err(Error::parse("an action is not closed, or has syntax that is not supported")),
            },
        }
    }

    fn fields(&mut self) -> Vec<String> {
        let mut fields = Vec::new();
        while let Some(rest) = self.rest.strip_prefix('.') {
            self.rest = rest;
            fields.extend(Some(self.word().to_owned()).filter(|field| !field.is_empty()));
        }
        fields
    }

    fn close(&mut self) -> Result<()> {
        if self.take("-}}") {
            self.rest = self.rest.trim_start();
        } else if !self.take("}}") {
            return Err(Error::parse("expected }}"));
        }
        Ok(())
    }

    fn nested<T>(&mut self, read: impl FnOnce(&mut Self) -> Result<T>) -> Result<T> {
        if self.depth == DEEPEST {
            return Err(Error::parse("it is nested too deeply"));
        }
        self.depth += 1;
        let result = read(self);
        self.depth -= 1;
        result
    }

    /// Skips spaces, and `token` if it comes next.
    fn take(&mut self, token: &str) -> bool {
        self.rest = self.rest.trim_start();
        self.rest.strip_prefix(token).map(|rest| self.rest = rest).is_some()
    }

    fn keyword(&mut self, keyword: &str) -> bool {
        let start = self.rest.trim_start();
        self.rest = start;
        let found = self.word() == keyword;
        if !found {
            self.rest = start;
        }
        found
    }

    fn word(&mut self) -> &'a str {
        let end = self.rest.find(|letter: char| !letter.is_alphanumeric() && letter != '_');
        let (word, rest) = self.rest.split_at(end.unwrap_or(self.rest.len()));
        self.rest = rest;
        word
    }
}
