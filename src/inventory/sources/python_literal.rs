//! Python literals, which is what Ansible takes the values in an INI inventory for, when it can.

use crate::python::escape;
use crate::value::{Map, Text, Value};

const MAX_DEPTH: usize = 100;

/// `None` if `text` is not a literal. Strings inherit its mark.
pub fn parse(text: &Text) -> Option<Value> {
    let mut parser = Parser { origin: text, rest: text };
    let value = parser.tuple(0)?;
    parser.at_end().then_some(value)
}

struct Parser<'a> {
    origin: &'a Text,
    rest: &'a str,
}

impl Parser<'_> {
    fn at_end(&mut self) -> bool {
        self.rest = self.rest.trim_start();
        self.rest.is_empty() || self.rest.starts_with('#')
    }

    fn skip(&mut self, symbol: char) -> bool {
        self.rest.trim_start().strip_prefix(symbol).map(|rest| self.rest = rest).is_some()
    }

    /// Values with commas between them, which make a list, or one value alone.
    fn tuple(&mut self, depth: usize) -> Option<Value> {
        let first = self.value(depth)?;
        if !self.skip(',') {
            return Some(first);
        }
        Some([first].into_iter().chain(self.items(depth)?).collect())
    }

    fn items(&mut self, depth: usize) -> Option<Vec<Value>> {
        let mut items = Vec::new();
        while !self.at_end() && !self.rest.starts_with([']', ')', '}']) {
            items.push(self.value(depth)?);
            if !self.skip(',') {
                break;
            }
        }
        Some(items)
    }

    fn value(&mut self, depth: usize) -> Option<Value> {
        let depth = Some(depth + 1).filter(|depth| *depth < MAX_DEPTH)?;
        let (value, closer) = match () {
            () if self.skip('[') => (self.items(depth)?.into(), ']'),
            () if self.skip('{') => (self.braces(depth)?, '}'),
            () if self.rest.trim_start().starts_with("set(") => {
                self.rest = &self.rest.trim_start()["set(".len()..];
                (Value::List(Default::default()), ')')
            }
            () if !self.skip('(') => return self.strings().or_else(|| self.word()),
            () if self.rest.trim_start().starts_with(')') => (Value::List(Default::default()), ')'),
            () => (self.tuple(depth)?, ')'),
        };
        self.skip(closer).then_some(value)
    }

    /// A dictionary, or a set, which becomes a list. `{{ 1 }}` is neither: it is a template.
    fn braces(&mut self, depth: usize) -> Option<Value> {
        let mut entries = Map::new();
        let mut is_set = None;
        while !self.rest.trim_start().starts_with('}') {
            let key = self.value(depth).filter(|key| !matches!(key, Value::List(_) | Value::Map(_)))?;
            let has_value = self.skip(':');
            (*is_set.get_or_insert(!has_value) != has_value).then_some(())?;
            entries.insert(key, if has_value { self.value(depth)? } else { Value::Null });
            if !self.skip(',') {
                break;
            }
        }
        Some(if is_set == Some(true) { entries.keys().collect() } else { entries.into() })
    }

    /// Strings that follow each other are joined.
    fn strings(&mut self) -> Option<Value> {
        let mut joined = self.string()?;
        while let Some(next) = self.string() {
            joined += &next;
        }
        Some(self.origin.derive(joined).into())
    }

    fn string(&mut self) -> Option<String> {
        let start = self.rest.trim_start();
        let quoted = start.strip_prefix(['r', 'R', 'u', 'U', 'b', 'B']).unwrap_or(start);
        let quote = ["'''", "\"\"\"", "'", "\""].into_iter().find(|quote| quoted.starts_with(quote))?;
        let mut characters = quoted[quote.len()..].chars();
        let mut content = String::new();
        while !characters.as_str().starts_with(quote) {
            match characters.next()? {
                '\\' if start.starts_with(['r', 'R']) => content.extend(['\\', characters.next()?]),
                '\\' => {
                    let (character, rest) = escape::read(characters.as_str())?;
                    content.push(character);
                    characters = rest.chars();
                }
                character => content.push(character),
            }
        }
        self.rest = &characters.as_str()[quote.len()..];
        Some(content)
    }

    fn word(&mut self) -> Option<Value> {
        let start = self.rest.trim_start();
        let end = start.find(|next: char| !next.is_ascii_alphanumeric() && !"_.+-".contains(next));
        let (word, rest) = start.split_at(end.unwrap_or(start.len()));
        self.rest = rest;
        match word {
            "True" => Some(true.into()),
            "False" => Some(false.into()),
            "None" => Some(Value::Null),
            _ => number(word),
        }
    }
}

fn number(word: &str) -> Option<Value> {
    let unsigned = word.strip_prefix(['+', '-']).unwrap_or(word).to_ascii_lowercase();
    let sign = if word.starts_with('-') { -1 } else { 1 };
    let between_digits =
        |piece: &str| !piece.is_empty() && !piece.starts_with(['.', 'e']) && !piece.ends_with('.');
    if !unsigned.starts_with(|first: char| first.is_ascii_digit() || first == '.')
        || (unsigned.contains('_') && !unsigned.split('_').all(between_digits))
    {
        return None;
    }
    let digits = unsigned.replace('_', "");
    let (digits, radix) = match digits.split_at_checked(2) {
        Some(("0x", digits)) => (digits, 16),
        Some(("0o", digits)) => (digits, 8),
        Some(("0b", digits)) => (digits, 2),
        _ if digits.contains(['.', 'e']) => {
            return digits.parse().ok().map(|size: f64| (f64::from(sign) * size).into());
        }
        // Python has no leading zeros, so `0644` stays text.
        _ if digits.starts_with('0') && digits.contains(|digit| digit != '0') => return None,
        _ => (digits.as_str(), 10),
    };
    let size = i128::from_str_radix(digits, radix).ok().filter(|_| !digits.starts_with(['+', '-']))?;
    Some(Value::Int(i128::from(sign) * size))
}
