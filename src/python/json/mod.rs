//! JSON as Python's `json` module reads and writes it.

mod reader;

use std::borrow::Cow;
use std::fmt::Write;

pub use reader::loads;

use crate::files::encoding::stray_byte;
use crate::value::{Value, float_repr};

pub fn dumps(value: &Value, indent: Option<usize>, sort_keys: bool, ensure_ascii: bool) -> String {
    let indent = indent.map(|width| " ".repeat(width));
    let between_items = if indent.is_some() { "," } else { ", " };
    Layout { indent: indent.as_deref(), between_items, after_key: ": ", sort_keys, ensure_ascii }.dump(value)
}

pub struct Layout<'a> {
    pub indent: Option<&'a str>,
    pub between_items: &'a str,
    pub after_key: &'a str,
    pub sort_keys: bool,
    pub ensure_ascii: bool,
}

fn key_text(key: &Value) -> Cow<'_, str> {
    key.as_str().map_or_else(|| key.json_key().into(), Cow::from)
}

impl Layout<'_> {
    pub fn dump(&self, value: &Value) -> String {
        let mut out = String::new();
        self.write(value, 0, &mut out);
        out
    }

    fn write(&self, value: &Value, depth: usize, out: &mut String) {
        match value {
            Value::Null | Value::Bool(_) | Value::Int(_) => out.push_str(&value.json_key()),
            Value::Float(number) if number.is_nan() => out.push_str("NaN"),
            Value::Float(number) => out.push_str(&float_repr(*number).replace("inf", "Infinity")),
            Value::Str(text) | Value::Vault(text) => self.write_string(text, out),
            Value::Date(iso) => self.write_string(iso, out),
            Value::List(items) => {
                self.write_entries(['[', ']'], items.iter().map(|item| (None, item)), depth, out);
            }
            Value::Map(map) => {
                let mut entries: Vec<_> = map.iter().map(|(key, value)| (Some(key), value)).collect();
                if self.sort_keys {
                    // Ansible makes keys text before it sorts them, so 10 comes before 2.
                    entries.sort_by_cached_key(|(key, _)| key.map(key_text));
                }
                self.write_entries(['{', '}'], entries.into_iter(), depth, out);
            }
        }
    }

    fn write_entries<'v>(
        &self,
        [open, close]: [char; 2],
        entries: impl ExactSizeIterator<Item = (Option<&'v Value>, &'v Value)>,
        depth: usize,
        out: &mut String,
    ) {
        let is_empty = entries.len() == 0;
        out.push(open);
        for (index, (key, value)) in entries.enumerate() {
            if index > 0 {
                out.push_str(self.between_items);
            }
            self.break_line(depth + 1, out);
            if let Some(key) = key {
                self.write_string(&key_text(key), out);
                out.push_str(self.after_key);
            }
            self.write(value, depth + 1, out);
        }
        if !is_empty {
            self.break_line(depth, out);
        }
        out.push(close);
    }

    fn break_line(&self, depth: usize, out: &mut String) {
        if let Some(indent) = self.indent {
            out.push('\n');
            out.extend(std::iter::repeat_n(indent, depth));
        }
    }

    fn write_string(&self, text: &str, out: &mut String) {
        let is_special = |byte| !matches!(byte, b' '..=b'~') || matches!(byte, b'"' | b'\\');
        let (plain, rest) = text.split_at(text.bytes().position(is_special).unwrap_or(text.len()));
        out.extend(["\"", plain]);
        for character in rest.chars() {
            match character {
                '"' | '\\' => out.extend(['\\', character]),
                '\n' => out.push_str("\\n"),
                '\r' => out.push_str("\\r"),
                '\t' => out.push_str("\\t"),
                '\u{8}' => out.push_str("\\b"),
                '\u{c}' => out.push_str("\\f"),
                _ if self.ensure_ascii
                    && let Some(byte) = stray_byte(character) =>
                {
                    let _ = write!(out, "\\udc{byte:02x}");
                }
                _ if character < ' ' || (self.ensure_ascii && character > '~') => {
                    for unit in character.encode_utf16(&mut [0; 2]) {
                        let _ = write!(out, "\\u{unit:04x}");
                    }
                }
                _ => out.push(character),
            }
        }
        out.push('"');
    }
}
