//! Errors and warnings, with their source underlined.

use crate::engine::{Diagnostic, Excerpt};

/// The chain of a recursive include says nothing new after this many steps.
const MAX_NOTES: usize = 8;
const MAX_LINE: usize = 200;

/// `label` is `ERROR` or `WARNING`.
pub fn render(label: &str, diagnostic: &Diagnostic) -> String {
    let mut text = format!("[{label}]: {}", diagnostic.message);
    if let Some(excerpt) = &diagnostic.excerpt {
        text += &format!("\nOrigin: {}{}", excerpt.position, underlined(excerpt).unwrap_or_default());
    }
    for (note, excerpt) in diagnostic.notes.iter().take(MAX_NOTES) {
        text += &format!(
            "\n  {note}{}",
            excerpt.as_ref().map(|excerpt| format!(": {}", excerpt.position)).unwrap_or_default()
        );
    }
    if diagnostic.notes.len() > MAX_NOTES {
        text += &format!("\n  and {} more", diagnostic.notes.len() - MAX_NOTES);
    }
    text.extend(diagnostic.hint.iter().map(|hint| format!("\nHint: {hint}")));
    text
}

fn underlined(excerpt: &Excerpt) -> Option<String> {
    let column = (excerpt.position.column as usize).saturating_sub(1);
    let skipped = column.saturating_sub(MAX_LINE / 2);
    let line: String = excerpt.line.as_ref()?.trim_end().chars().skip(skipped).take(MAX_LINE).collect();
    let (number, indent) = (excerpt.position.line.to_string(), column - skipped);
    let marks = "^".repeat(line.chars().count().saturating_sub(indent).max(1));
    Some(format!(
        "\n {number} | {}\n {} | {}{marks}",
        line.replace('\t', " "),
        " ".repeat(number.len()),
        " ".repeat(indent)
    ))
}
