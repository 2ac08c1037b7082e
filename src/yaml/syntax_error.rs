//! Turns libyaml's terse complaints into errors that name the usual cause.

use std::sync::Arc;

use super::libyaml::{Mark, SyntaxError};
use crate::error::{Error, Position, Source};

pub const QUOTE_TEMPLATE: &str = "a value that starts with {{ must be quoted: \"{{ name }}\"";

pub fn explain(error: &SyntaxError, text: &str, source: &Arc<Source>) -> Error {
    // These are noticed lines later, or at the end of the file; the fault is where the thing began.
    let unfinished = ["unexpected end of stream", "unexpected document indicator", "expected ':'"];
    let mark = match &error.context {
        Some((_, start)) if unfinished.iter().any(|words| error.problem.contains(words)) => *start,
        _ => error.mark,
    };
    let position = |mark: Mark| Position::new(source, mark.line, mark.column);
    let line = |number: u32| text.lines().nth((number as usize).checked_sub(1)?);
    let [previous, line] = [mark.line - 1, mark.line].map(|number| line(number).unwrap_or_default());
    let explained = Error::parse(format!("invalid YAML: {}", error.problem))
        .at(&position(mark))
        .with_hint(cause(error, previous, line));
    match &error.context {
        Some((context, start)) if start.line != mark.line => explained.with_note(context, &position(*start)),
        _ => explained,
    }
}

fn cause(error: &SyntaxError, previous: &str, line: &str) -> Option<&'static str> {
    let problem = error.problem.as_str();
    let context = error.context.as_ref().map_or("", |(context, _)| context);
    let content = line.trim_start();
    let indentation = line.strip_suffix(content).unwrap_or_default();
    let entry = content.trim_start_matches(['-', ' ']);
    let value = entry.split_once(": ").map_or(entry, |(_, value)| value.trim());
    let quote = value.chars().next().filter(|first| "\"'".contains(*first));
    Some(match () {
        () if ["<<<<<<<", "=======", ">>>>>>>"].iter().any(|marker| line.starts_with(marker)) => {
            "the file holds an unresolved merge conflict"
        }
        () if indentation.contains('\t') || problem.contains("tab") => "indent with spaces, not tabs",
        () if line.contains('\u{a0}') || previous.contains('\u{a0}') => {
            "this line or the one before it holds a no-break space; retype the spaces"
        }
        () if content.starts_with("```") => "remove the Markdown fence",
        () if [previous, line].iter().any(|line| line.trim_start().starts_with("//")) => {
            "a comment starts with #"
        }
        () if problem.contains("control characters") => {
            "remove the invisible character, or save the file as UTF-8"
        }
        () if problem.contains("escape") || problem.contains("hexdecimal") => {
            "a backslash starts an escape inside double quotes; double it, or use single quotes"
        }
        () if context.contains("quoted scalar") => "the quote that opens here is never closed",
        () if value.starts_with("{{") || value.starts_with("{%") => QUOTE_TEMPLATE,
        () if problem.contains("cannot start any token") || context.contains("alias") => {
            "quote a value that starts with one of @ ` % * & !"
        }
        () if quote.is_some_and(|quote| !value.ends_with(quote) || value.matches(quote).count() > 2) => {
            "a value that starts with a quote must end with it; wrap the whole value in the other kind"
        }
        () if problem.contains("mapping values") && (value.contains(": ") || value.ends_with(':')) => {
            "quote a value that holds a colon followed by a space"
        }
        () if problem.contains("expected ':'") => "write `key: value`, with a space after the colon",
        () if context.contains("flow") => "a bracket, a brace or a comma is missing",
        () if problem.contains("mapping values") || context.contains("block") => {
            "check the indentation of this line and the one before it"
        }
        () => return None,
    })
}
