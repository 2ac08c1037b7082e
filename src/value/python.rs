//! Values as Python prints them, which is how they appear inside templated text.

use std::fmt;

use icu_properties::CodePointMapData;
use icu_properties::props::{GeneralCategory, GeneralCategoryGroup};

use super::Value;

/// Python's `str()`.
impl fmt::Display for Value {
    fn fmt(&self, formatter: &mut fmt::Formatter<'_>) -> fmt::Result {
        match self {
            Self::Null => formatter.write_str("None"),
            Self::Bool(true) => formatter.write_str("True"),
            Self::Bool(false) => formatter.write_str("False"),
            Self::Int(number) => write!(formatter, "{number}"),
            Self::Float(number) => formatter.write_str(&float_repr(*number)),
            Self::Str(text) | Self::Vault(text) => formatter.write_str(text),
            Self::Date(iso) => formatter.write_str(&iso.replace('T', " ")),
            Self::List(items) => {
                let items: Vec<_> = items.iter().map(Self::repr).collect();
                write!(formatter, "[{}]", items.join(", "))
            }
            Self::Map(map) => {
                let entries: Vec<_> =
                    map.iter().map(|(key, value)| format!("{}: {}", key.repr(), value.repr())).collect();
                write!(formatter, "{{{}}}", entries.join(", "))
            }
        }
    }
}

impl Value {
    /// Python's `repr()`.
    pub fn repr(&self) -> String {
        match self {
            Self::Str(text) | Self::Vault(text) => string_repr(text),
            other => other.to_string(),
        }
    }
}

fn string_repr(text: &str) -> String {
    let quote = if text.contains('\'') && !text.contains('"') { '"' } else { '\'' };
    let mut out = String::from(quote);
    for character in text.chars() {
        match character {
            '\n' => out.push_str("\\n"),
            '\r' => out.push_str("\\r"),
            '\t' => out.push_str("\\t"),
            _ if character == quote || character == '\\' => out.extend(['\\', character]),
            _ if !is_printable(character) => out.push_str(&escape_character(character)),
            _ => out.push(character),
        }
    }
    out.push(quote);
    out
}

pub fn is_printable(character: char) -> bool {
    let hidden = GeneralCategoryGroup::Other.union(GeneralCategoryGroup::Separator);
    matches!(character, ' '..='~')
        || !hidden.contains(CodePointMapData::<GeneralCategory>::new().get(character))
}

pub fn escape_character(character: char) -> String {
    match u32::from(character) {
        code @ ..0x100 => format!("\\x{code:02x}"),
        code @ ..0x1_0000 => format!("\\u{code:04x}"),
        code => format!("\\U{code:08x}"),
    }
}

/// The shortest text that reads back as `number`, with Python's choice of exponent form.
pub fn float_repr(number: f64) -> String {
    if !number.is_finite() {
        return number.to_string().to_lowercase();
    }
    // Halfway between two shortest spellings, Rust takes the greater and Python the even one.
    let evened = |shortest: String| {
        let places = shortest.split(['.', 'e']).nth(1).filter(|_| shortest.contains('.')).map_or(0, str::len);
        let even =
            if shortest.contains('e') { format!("{number:.places$e}") } else { format!("{number:.places$}") };
        if even.parse() == Ok(number) { even } else { shortest }
    };
    let scientific = evened(format!("{number:e}"));
    let (digits, exponent) = scientific.split_once('e').unwrap_or((&scientific, "0"));
    match exponent.parse::<i32>().unwrap_or(0) {
        -4..16 if number.fract() == 0.0 => format!("{number:.1}"),
        -4..16 => evened(number.to_string()),
        exponent => format!("{digits}e{exponent:+03}"),
    }
}

#[cfg(test)]
mod tests {
    use super::*;
    use crate::value::map;

    #[test]
    fn prints_as_python_does() {
        let floats = Value::from(vec![1.0, 1e20, 1e-7, 0.1 + 0.2, f64::NEG_INFINITY]);
        assert_eq!(floats.to_string(), "[1.0, 1e+20, 1e-07, 0.30000000000000004, -inf]");
        let mixed = Value::from(map! { "a" => Value::Null, 2 => vec!["it's", "x\"y\n"] });
        assert_eq!(mixed.to_string(), r#"{'a': None, 2: ["it's", 'x"y\n']}"#);
    }
}
