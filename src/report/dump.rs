//! A result as text, in the format that `callback_result_format` asks for.

use crate::config::{Config, ResultFormat};
use crate::python::json;
use crate::value::{Map, Value};
use crate::yaml::{self, Style};

const INDENT: usize = 4;

/// JSON takes one line unless it `is_spread`.
pub fn dump(fields: &Map, is_spread: bool, config: &Config) -> String {
    let mut fields = fields.clone();
    if config.result_format == ResultFormat::Json {
        let is_spread = config.pretty_results.unwrap_or(is_spread || config.verbosity > 2);
        return json::dumps(&fields.into(), is_spread.then_some(INDENT), true, false);
    }
    let is_pretty = config.pretty_results != Some(false);
    for (whole, lines) in [("stdout", "stdout_lines"), ("stderr", "stderr_lines")] {
        if is_pretty && fields.contains(whole) && fields.contains(lines) {
            fields.insert(lines, "<omitted>");
        }
    }
    let fields = if is_pretty { tidied(&fields.into()) } else { fields.into() };
    let indent = if is_pretty { INDENT } else { 2 };
    let style = Style { indent, width: Some(80), sort_keys: true, blocks: true, ..Style::default() };
    let indented =
        |line: &str| format!("{}{line}", if line.is_empty() { String::new() } else { " ".repeat(INDENT) });
    yaml::dump(&fields, &style).lines().fold(String::new(), |text, line| text + "\n" + &indented(line))
}

/// Drops what would keep text of several lines from being written as a block.
fn tidied(value: &Value) -> Value {
    match value {
        Value::Str(text) if text.contains(['\n', '\r']) => {
            let line = |line: &str| {
                let mut plain = String::new();
                for character in line.chars() {
                    match character {
                        '\t' => plain += &" ".repeat(8 - plain.chars().count() % 8),
                        _ => plain.extend(Some(character).filter(|it| !it.is_control())),
                    }
                }
                plain.trim_end_matches(' ').to_owned()
            };
            text.trim_end().split('\n').map(line).collect::<Vec<_>>().join("\n").into()
        }
        Value::List(items) => items.iter().map(tidied).collect(),
        Value::Map(map) => {
            map.iter().map(|(key, value)| (key.clone(), tidied(value))).collect::<Map>().into()
        }
        other => other.clone(),
    }
}

/// A result without what Ansible leaves out when it prints one.
pub fn printable(whole: &Map) -> Map {
    const UNPRINTED: [&str; 5] = ["deprecations", "diff", "exception", "invocation", "warnings"];
    let is_printed = |name: &str| !name.starts_with("_ansible_") && !UNPRINTED.contains(&name);
    let mut fields: Map = whole.iter().filter(|(name, _)| name.as_str().is_none_or(is_printed)).collect();
    for item in fields.get_mut("results").and_then(Value::as_list_mut).into_iter().flatten() {
        let entries = item.as_map_mut().map(Map::entries_mut).into_iter();
        entries.for_each(|it| {
            it.retain(|name, _| !name.as_str().is_some_and(|name| name.starts_with("_ansible_")))
        });
    }
    fields
}
