//! Writes YAML in the layout of Go's library. A schematic's id is a hash of exactly this text.

use super::resolve;
use crate::value::Value;

/// One document, whose levels are `step` columns apart.
pub fn emit(value: &Value, step: usize) -> String {
    let mut emitter = Emitter { text: String::new(), step };
    emitter.node(value, 0);
    emitter.text
}

struct Emitter {
    text: String,
    step: usize,
}

impl Emitter {
    /// Writes `value` from the cursor, which is at `column`, to the end of its last line.
    fn node(&mut self, value: &Value, column: usize) {
        let deeper = (column / self.step + 1) * self.step;
        match value {
            Value::Map(map) if !map.is_empty() => {
                for (key, value) in map.iter() {
                    self.indent(column);
                    self.text += &one_line(&key.json_key());
                    if matches!(value, Value::Map(_) | Value::List(_)) && value.is_truthy() {
                        self.text += ":\n";
                    } else {
                        self.text += ": ";
                    }
                    self.node(value, deeper);
                }
            }
            Value::List(items) if !items.is_empty() => {
                for item in items.iter() {
                    self.indent(column);
                    self.text += "- ";
                    self.node(item, column + 2);
                }
            }
            Value::Str(text) if fits_a_block(text) => {
                let ending = if text.ends_with("\n\n") {
                    "+"
                } else if text.ends_with('\n') {
                    ""
                } else {
                    "-"
                };
                self.text += &format!("|{ending}\n");
                for line in text.lines() {
                    self.indent(if line.is_empty() { 0 } else { column });
                    self.text += &format!("{line}\n");
                }
            }
            Value::Str(text) => self.text += &format!("{}\n", one_line(text)),
            other => self.text += &format!("{}\n", bare(other)),
        }
    }

    fn indent(&mut self, column: usize) {
        if self.text.ends_with('\n') {
            self.text += &" ".repeat(column);
        }
    }
}

/// A value that needs neither quotes nor further lines.
pub(super) fn bare(value: &Value) -> String {
    match value {
        Value::Float(number) if number.is_nan() => ".nan".to_owned(),
        Value::Float(number) if number.is_infinite() => number.to_string().replace("inf", ".inf"),
        Value::Float(number) => number.to_string(),
        other => other.json_key(),
    }
}

fn needs_escape(letter: char) -> bool {
    letter.is_control() || matches!(letter, '\u{2028}' | '\u{2029}' | '\u{feff}' | '\u{fffe}' | '\u{ffff}')
}

fn fits_a_block(text: &str) -> bool {
    text.contains('\n')
        && !text.starts_with([' ', '\t', '\n'])
        && !text.ends_with(' ')
        && !text.contains(" \n")
        && !text.contains(|letter| needs_escape(letter) && !matches!(letter, '\n' | '\t'))
}

fn one_line(text: &str) -> String {
    if text.contains(needs_escape) || looks_typed(text) {
        let escape = |letter: char| match letter {
            '"' | '\\' => format!("\\{letter}"),
            '\n' => "\\n".to_owned(),
            '\r' => "\\r".to_owned(),
            '\t' => "\\t".to_owned(),
            _ if needs_escape(letter) => format!("\\u{:04X}", u32::from(letter)),
            _ => letter.to_string(),
        };
        return format!("\"{}\"", text.chars().map(escape).collect::<String>());
    }
    let padded = format!("{text} ");
    let is_syntax = text.starts_with(|first| "#,[]{}&*!|>'\"%@` ".contains(first))
        || ["- ", "? ", "---", "..."].iter().any(|start| padded.starts_with(start))
        || [": ", " #"].iter().any(|mark| padded.contains(mark))
        || text.ends_with(' ');
    if is_syntax { format!("'{}'", text.replace('\'', "''")) } else { text.to_owned() }
}

/// Whether some YAML reader would take the bare text for something else.
fn looks_typed(text: &str) -> bool {
    let digits = |part: &str| !part.is_empty() && part.bytes().all(|byte| byte.is_ascii_digit());
    let whole = text.trim_start_matches(['+', '-']).split('.').next().unwrap_or_default();
    let is_base_60 = whole.split_once(':').is_some_and(|(first, rest)| {
        digits(first)
            && rest.split(':').all(|part| digits(part) && part.len() <= 2)
            && text.matches('.').count() < 2
    });
    let day: Vec<_> = text.split(['T', 't', ' ']).next().unwrap_or_default().split('-').collect();
    let is_date = matches!(day[..], [year, month, day] if year.len() == 4 && [year, month, day].into_iter().all(digits));
    let is_word =
        ["y", "n", "yes", "no", "on", "off", "<<", "="].contains(&text.to_ascii_lowercase().as_str());
    resolve(text).is_some() || is_base_60 || is_date || is_word
}

#[cfg(test)]
mod tests {
    use rand::rngs::StdRng;
    use rand::seq::IndexedRandom;
    use rand::{RngExt, SeedableRng};

    use super::*;
    use crate::error::Source;
    use crate::talos::config::dialect::parse;
    use crate::value::map;

    #[test]
    fn any_text_reads_back_the_same() {
        let pieces = [
            "a", " ", "\n", "\t", "\r", ":", "#", "-", "?", "'", "\"", "\\", "0", "1.5", "e3", "0o7", "_",
            "null", "<<", "---", "|", "{", "é", "\u{85}", "\u{2028}", "\0", "*", "true", ".",
        ];
        let mut random = StdRng::seed_from_u64(5);
        for _ in 0..3000 {
            let length = random.random_range(0..6);
            let text: String = (0..length).map(|_| *pieces.choose(&mut random).unwrap()).collect();
            let value =
                Value::from(map! { "list" => vec![Value::from(&text), map! { &text => &text }.into()] });
            for step in [2, 4] {
                let written = emit(&value, step);
                let read = parse(&written, &Source::secret("test")).map(|documents| documents[0].to_value());
                assert_eq!(read.ok().as_ref(), Some(&value), "{written}");
            }
        }
    }
}
