//! Unified diffs, as `--diff` shows them.

use std::time::Duration;

use super::console::{Colour, Console};
use crate::modules::Diff;
use crate::python::json;
use crate::value::Value;

/// Empty if the two sides are equal.
pub fn render(diff: &Diff, context: usize, console: &Console) -> String {
    let (before_header, before, after_header, after) = match diff {
        Diff::Prepared(text) => return text.clone(),
        Diff::Change { before_header, before, after_header, after } => {
            (before_header, text_of(before), after_header, text_of(after))
        }
    };
    let header =
        |side: &str, name: &str| if name.is_empty() { side.to_owned() } else { format!("{side}: {name}") };
    let changes = similar::TextDiff::configure().timeout(Duration::from_secs(5)).diff_lines(&before, &after);
    let unified = changes
        .unified_diff()
        .context_radius(context)
        .header(&header("before", before_header), &header("after", after_header))
        .to_string();
    let paint = |line: &str| match line.as_bytes().first() {
        Some(b'+') => console.paint(Colour::Green, line) + "\n",
        Some(b'-') => console.paint(Colour::Red, line) + "\n",
        Some(b'@') => console.paint(Colour::Cyan, line) + "\n",
        _ => format!("{line}\n"),
    };
    unified.split_terminator('\n').map(paint).collect()
}

fn text_of(side: &Value) -> String {
    match side {
        Value::Null => String::new(),
        Value::Map(_) | Value::List(_) => json::dumps(side, Some(4), true, false) + "\n",
        other => other.to_string(),
    }
}
