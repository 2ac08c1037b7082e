//! Delimiters and whitespace rules, which a `#jinja2:` header can change.

use std::sync::LazyLock;

use minijinja::syntax::SyntaxConfig;

use super::python_literal;
use crate::error::{Error, Result, did_you_mean};
use crate::value::Value;

pub const HEADER: &str = "#jinja2:";

const SETTINGS: [&str; 12] = [
    "block_start_string",
    "block_end_string",
    "variable_start_string",
    "variable_end_string",
    "comment_start_string",
    "comment_end_string",
    "line_statement_prefix",
    "line_comment_prefix",
    "newline_sequence",
    "trim_blocks",
    "lstrip_blocks",
    "keep_trailing_newline",
];

#[derive(Clone, Debug, PartialEq, Eq)]
pub struct Syntax {
    pub block_start: String,
    pub block_end: String,
    pub variable_start: String,
    pub variable_end: String,
    pub comment_start: String,
    pub comment_end: String,
    /// Empty for none.
    pub line_statement_prefix: String,
    /// Empty for none.
    pub line_comment_prefix: String,
    pub newline_sequence: String,
    pub trim_blocks: bool,
    pub lstrip_blocks: bool,
    pub keep_trailing_newline: bool,
}

impl Default for Syntax {
    fn default() -> Self {
        Self {
            block_start: "{%".into(),
            block_end: "%}".into(),
            variable_start: "{{".into(),
            variable_end: "}}".into(),
            comment_start: "{#".into(),
            comment_end: "#}".into(),
            line_statement_prefix: String::new(),
            line_comment_prefix: String::new(),
            newline_sequence: "\n".into(),
            trim_blocks: true,
            lstrip_blocks: false,
            keep_trailing_newline: false,
        }
    }
}

impl Syntax {
    pub(in crate::template) fn standard() -> &'static Self {
        static STANDARD: LazyLock<Syntax> = LazyLock::new(Syntax::default);
        &STANDARD
    }

    pub(in crate::template) fn occurs_in(&self, text: &str) -> bool {
        text.starts_with(HEADER)
            || [&self.block_start, &self.variable_start, &self.comment_start]
                .iter()
                .any(|start| text.contains(*start))
    }

    /// Whether `text` ends in `{% raw %}`.
    pub(super) fn ends_in_raw_tag(&self, text: &str) -> bool {
        let before_tag = || {
            let tag = text
                .strip_suffix(&self.block_end)?
                .trim_end_matches(['-', '+'])
                .trim_end()
                .strip_suffix("raw")?;
            tag.trim_end().trim_end_matches(['-', '+']).strip_suffix(&self.block_start)
        };
        before_tag().is_some()
    }

    /// Applies the header of `source`, if it has one, and returns the rest.
    pub(super) fn read_header<'a>(&mut self, source: &'a str) -> Result<&'a str> {
        let Some(rest) = source.strip_prefix(HEADER) else { return Ok(source) };
        let refuse = |cause: &str| Error::failed(format!("the {HEADER} header {cause}"));
        let (header, body) = rest.split_once('\n').ok_or_else(|| refuse("must end in a newline"))?;
        for setting in header.split(',') {
            let (name, value) =
                setting.split_once(':').ok_or_else(|| refuse("must list name:value pairs"))?;
            let name = name.trim();
            if !SETTINGS.contains(&name) {
                return Err(refuse(&format!("has the unknown setting '{name}'"))
                    .with_hint(did_you_mean(name, SETTINGS)));
            }
            python_literal(value).and_then(|value| self.set(name, &value)).ok_or_else(|| {
                refuse(&format!("has a bad value for '{name}'")).with_hint("write True, False or quoted text")
            })?;
        }
        Ok(body)
    }

    fn set(&mut self, name: &str, value: &Value) -> Option<()> {
        let text = || value.as_str().map(str::to_owned);
        let prefix = || if value.is_null() { Some(String::new()) } else { text() };
        match name {
            "block_start_string" => self.block_start = text()?,
            "block_end_string" => self.block_end = text()?,
            "variable_start_string" => self.variable_start = text()?,
            "variable_end_string" => self.variable_end = text()?,
            "comment_start_string" => self.comment_start = text()?,
            "comment_end_string" => self.comment_end = text()?,
            "line_statement_prefix" => self.line_statement_prefix = prefix()?,
            "line_comment_prefix" => self.line_comment_prefix = prefix()?,
            "newline_sequence" => {
                self.newline_sequence = text().filter(|text| matches!(&**text, "\n" | "\r" | "\r\n"))?
            }
            "trim_blocks" => self.trim_blocks = value.as_bool()?,
            "lstrip_blocks" => self.lstrip_blocks = value.as_bool()?,
            _ => self.keep_trailing_newline = value.as_bool()?,
        }
        Some(())
    }

    /// Without line statements and line comments, which `lines` has turned into tags.
    pub(super) fn to_config(&self) -> Result<SyntaxConfig> {
        SyntaxConfig::builder()
            .block_delimiters(self.block_start.clone(), self.block_end.clone())
            .variable_delimiters(self.variable_start.clone(), self.variable_end.clone())
            .comment_delimiters(self.comment_start.clone(), self.comment_end.clone())
            .trim_blocks(self.trim_blocks)
            .lstrip_blocks(self.lstrip_blocks)
            .keep_trailing_newline(self.keep_trailing_newline)
            .build()
            .map_err(|_| {
                Error::failed("the template's delimiters must differ from each other and not be empty")
            })
    }
}
