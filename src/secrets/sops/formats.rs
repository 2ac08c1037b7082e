//! The file formats that SOPS stores, read into documents and written back as `sops --decrypt` does.

use std::path::Path;

use serde::Serialize;
use serde_json::ser::{PrettyFormatter, Serializer};

use super::tree::{Opened, TOKEN_START, altered, go_spelling};
use crate::error::{Context, Result};
use crate::value::{Map, Value, map};
use crate::yaml::{self, ScalarStyle, Style};

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Format {
    Yaml,
    Json,
    Dotenv,
    Ini,
    Binary,
}

impl Format {
    pub fn of(path: &Path) -> Self {
        match path.to_string_lossy().rsplit('.').next() {
            Some("yaml" | "yml") => Self::Yaml,
            Some("json") => Self::Json,
            Some("env") => Self::Dotenv,
            Some("ini") => Self::Ini,
            _ => Self::Binary,
        }
    }

    /// As sops's `--input-type` spells it.
    pub fn name(self) -> &'static str {
        match self {
            Self::Yaml => "yaml",
            Self::Json => "json",
            Self::Dotenv => "dotenv",
            Self::Ini => "ini",
            Self::Binary => "binary",
        }
    }

    /// Keeps the entries that a later one would hide, because the MAC covers them too.
    pub(in crate::secrets) fn parse(self, text: &str) -> Result<Vec<Value>> {
        match self {
            Self::Dotenv => parse_dotenv(text),
            _ => yaml::data_unmerged(text, "the file"),
        }
    }

    /// Everything in clear `text` that may have been encrypted.
    pub(super) fn values(self, text: &str) -> Vec<Value> {
        match self {
            Self::Yaml | Self::Json => yaml::data_all(text, "").unwrap_or_else(|_| vec![text.into()]),
            Self::Dotenv | Self::Ini => assignments(text).map(|(_, value)| value.into()).collect(),
            Self::Binary => vec![text.into()],
        }
    }

    pub(super) fn render(self, encrypted: &str, opened: &Opened) -> Result<Vec<u8>> {
        match self {
            Self::Yaml => Ok(render_yaml(encrypted, opened).into()),
            Self::Dotenv | Self::Ini => Ok(render_dotenv(encrypted, opened).into()),
            Self::Binary if opened.documents.iter().all(|document| document.get("data").is_some()) => {
                Ok(opened.last_bytes.clone())
            }
            Self::Json | Self::Binary => {
                let mut json = Vec::new();
                let mut serializer =
                    Serializer::with_formatter(&mut json, PrettyFormatter::with_indent(b"\t"));
                opened.documents.first().serialize(&mut serializer).context("cannot write JSON")?;
                json.push(b'\n');
                Ok(json)
            }
        }
    }
}

fn assignments(text: &str) -> impl Iterator<Item = (&str, String)> {
    let pairs = text.lines().filter(|line| !line.starts_with('#')).filter_map(|line| line.split_once('='));
    pairs.map(|(name, value)| (name, value.replace("\\n", "\n")))
}

/// The first document gathers the flattened `sops_*` entries into the metadata that the other formats
/// have. Every other entry is a document of its own, since a name may come twice.
fn parse_dotenv(text: &str) -> Result<Vec<Value>> {
    let is_stray = |line: &str| {
        line.starts_with("sops=") || !(line.is_empty() || line.starts_with('#') || line.contains('='))
    };
    if let Some(index) = text.lines().position(is_stray) {
        return Err(altered(&format!("sops would not have written line {}", index + 1)));
    }
    let (mut entries, mut metadata, mut age) = (Vec::new(), Map::new(), Vec::new());
    for (name, value) in assignments(text) {
        match name.strip_prefix("sops_") {
            None => entries.push(map! { name => value }),
            Some(name) => match name.strip_prefix("age__list_").and_then(|rest| rest.split_once("__map_")) {
                Some((_, field)) => age.push(map! { field => value }),
                None => drop(metadata.insert(name, value)),
            },
        }
    }
    metadata.insert("age", age);
    Ok([map! { "sops" => metadata }].into_iter().chain(entries).map(Value::from).collect())
}

/// Takes only the comments from the file's own text.
fn render_dotenv(encrypted: &str, opened: &Opened) -> String {
    let mut entries = opened.documents.iter().filter_map(Value::as_map).flatten();
    let lines = encrypted.lines().filter(|line| !line.is_empty() && !line.starts_with("sops_"));
    let clear = lines.filter_map(|line| match line.strip_prefix('#') {
        Some(comment) => Some(format!("#{}", opened.comment(comment).as_deref().unwrap_or(comment))),
        None => entries.next().map(|(name, value)| format!("{name}={value}")),
    });
    clear.map(|line| line.replace('\n', "\\n") + "\n").collect()
}

/// Puts the clear values into the file's own text, which keeps its layout and comments.
fn render_yaml(encrypted: &str, opened: &Opened) -> String {
    let mut in_metadata = false;
    let lines = encrypted.lines().filter(|line| {
        in_metadata = line.starts_with("sops:") || (in_metadata && line.starts_with(' '));
        !in_metadata
    });
    let text: String = lines.map(|line| replace_token(line, opened)).collect();
    if yaml::data_unmerged(&text, "").is_ok_and(|documents| documents == opened.documents) {
        return text;
    }
    // A formatter has rearranged the file, so write the verified values afresh.
    let documents = opened.documents.iter().map(|document| yaml::dump(&merged(document), &Style::default()));
    documents.collect::<Vec<_>>().join("---\n")
}

/// Resolves `<<` keys, which the emitter would quote.
fn merged(value: &Value) -> Value {
    match value {
        Value::List(items) => items.iter().map(merged).collect(),
        Value::Map(map) => {
            let mut own: Map = map.iter().map(|(key, value)| (key.clone(), merged(value))).collect();
            let sources = match own.get("<<") {
                Some(source @ Value::Map(_)) => vec![source.clone()],
                Some(Value::List(sources)) if sources.iter().all(|source| source.as_map().is_some()) => {
                    sources.to_vec()
                }
                _ => return own.into(),
            };
            own.remove("<<");
            let entries = sources.iter().rev().filter_map(Value::as_map).flatten().chain(&own);
            entries.map(|(key, value)| (key.clone(), value.clone())).collect::<Map>().into()
        }
        _ => value.clone(),
    }
}

fn replace_token(line: &str, opened: &Opened) -> String {
    let (before, token) = line.split_at(line.find(TOKEN_START).unwrap_or(line.len()));
    if let Some(value) = opened.values.get(token.trim_end()) {
        return format!("{before}{}\n", yaml_scalar(before, value));
    }
    match opened.comment(token.trim_end()) {
        Some(comment) => {
            format!("{}#{comment}\n", before.strip_suffix("- ").unwrap_or(before).trim_end_matches('#'))
        }
        None => format!("{line}\n"),
    }
}

/// `value` as Go's YAML library writes it after `before`, the start of its line.
fn yaml_scalar(before: &str, value: &Value) -> String {
    let dump = |scalars| {
        let text = yaml::dump(value, &Style { scalars, ..Style::default() });
        text.strip_suffix("\n...\n").or(text.strip_suffix('\n')).unwrap_or(&text).to_owned()
    };
    match value {
        Value::Date(_) => go_spelling(value),
        Value::Str(text) if text.starts_with([' ', '\n']) && text.contains('\n') => {
            dump(ScalarStyle::DoubleQuoted)
        }
        Value::Str(text) if text.contains('\n') => {
            let column = before.len() - before.trim_start_matches([' ', '-']).len();
            let indent = " ".repeat(if column == before.len() { column } else { column / 4 * 4 + 4 });
            let block = dump(ScalarStyle::Literal);
            let lines = block.split('\n').map(|line| match line.strip_prefix("  ") {
                Some(content) => format!("{indent}{content}"),
                None => line.to_owned(),
            });
            lines.collect::<Vec<_>>().join("\n")
        }
        Value::Str(text) if looks_typed(text) => dump(ScalarStyle::DoubleQuoted),
        _ => dump(ScalarStyle::Plain),
    }
}

fn looks_typed(text: &str) -> bool {
    let is_number =
        text.contains(|character: char| character.is_ascii_digit()) && text.parse::<f64>().is_ok();
    is_number || matches!(text, "y" | "Y" | "n" | "N") || yaml::is_typed(text)
}
