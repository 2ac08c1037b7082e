//! The lines of a program's output. Those of a long one take many times its size, so they wait until they are read.

use std::sync::OnceLock;

use super::{Map, Mark, Text, Value};

const SPLIT_AT_ONCE_BYTES: usize = 256 << 10;

impl Value {
    /// The lines of `text`, or a stand-in for them, which templates and [`Map::split_lines`] replace.
    pub fn lines_of(text: &Text) -> Self {
        if text.len() <= SPLIT_AT_ONCE_BYTES {
            return split(text);
        }
        Self::Str(text.with_mark(Mark::Lines(OnceLock::new())))
    }

    pub fn stands_for_lines(&self) -> bool {
        self.as_text().is_some_and(|text| matches!(text.mark(), Some(Mark::Lines(_))))
    }

    /// The list that this stands in for, if any.
    pub fn awaited_lines(&self) -> Option<&Self> {
        let text = self.as_text()?;
        let Mark::Lines(lines) = text.mark()? else { return None };
        Some(lines.get_or_init(|| split(text)))
    }
}

impl Map {
    /// For a result that is to be shown.
    pub fn split_lines(mut self) -> Self {
        for value in self.entries_mut().values_mut() {
            if let Some(lines) = value.awaited_lines() {
                *value = lines.clone();
            }
        }
        self
    }
}

/// Python's `splitlines`, for which a lone carriage return ends a line too.
fn split(text: &str) -> Value {
    text.replace("\r\n", "\n").split_terminator(['\n', '\r', '\x0b', '\x0c']).collect()
}
