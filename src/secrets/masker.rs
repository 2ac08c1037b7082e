//! Hides known secrets in text that is about to be shown.

use std::borrow::Cow;
use std::collections::{BTreeSet, HashMap};
use std::sync::RwLock;

use base64::prelude::{BASE64_STANDARD, Engine};
use percent_encoding::{AsciiSet, NON_ALPHANUMERIC, utf8_percent_encode};

use crate::sync::{read_lock, write_lock};
use crate::value::Value;

const MASK: &str = "********";
/// Anything shorter would match all over ordinary text.
const SHORTEST_SECRET: usize = 4;
/// The same, for a single line or the base64 form of a secret.
const SHORTEST_FRAGMENT: usize = 8;
const COMMON_WORDS: [&str; 14] = [
    "true",
    "false",
    "null",
    "none",
    "root",
    "admin",
    "default",
    "present",
    "absent",
    "latest",
    "enabled",
    "disabled",
    "local",
    "localhost",
];
const URL_ESCAPED: &AsciiSet = &NON_ALPHANUMERIC.remove(b'-').remove(b'_').remove(b'.').remove(b'~');

#[derive(Default)]
pub struct Masker(RwLock<Index>);

/// Masking costs the same however many secrets there are.
#[derive(Default)]
struct Index {
    by_prefix: HashMap<[u8; SHORTEST_SECRET], BTreeSet<Box<str>>>,
    /// Whether any secret starts with a pair of bytes, which spares most searches of the map.
    first_pairs: Vec<bool>,
}

impl Masker {
    /// Hides `secret` from now on, also when it is escaped, base64-encoded or split into lines.
    pub fn add(&self, secret: &str) {
        let trimmed = secret.trim();
        if trimmed.chars().count() < SHORTEST_SECRET
            || COMMON_WORDS.iter().any(|word| word.eq_ignore_ascii_case(trimmed))
        {
            return;
        }
        let mut forms = escaped_forms(trimmed);
        forms.extend([secret, trimmed].map(|text| BASE64_STANDARD.encode(text)));
        forms.extend(embedded_base64(trimmed).filter(|form| form.len() >= SHORTEST_FRAGMENT));
        if trimmed.contains('\n') {
            let is_telling = |line: &&str| line.len() >= SHORTEST_FRAGMENT && !line.starts_with("-----");
            forms.extend(trimmed.lines().map(str::trim).filter(is_telling).flat_map(escaped_forms));
        }
        let mut index = write_lock(&self.0);
        forms.into_iter().for_each(|form| index.insert(form));
    }

    /// Hides every string in `value`, and numbers too long to be ports or counts. Keys stay visible.
    pub fn add_value(&self, value: &Value) {
        match value {
            Value::Str(text) => self.add(text),
            Value::Int(number) if number.unsigned_abs() >= 100_000 => self.add(&number.to_string()),
            Value::List(items) => items.iter().for_each(|item| self.add_value(item)),
            Value::Map(map) => map.values().for_each(|item| self.add_value(item)),
            _ => {}
        }
    }

    pub fn mask<'a>(&self, text: &'a str) -> Cow<'a, str> {
        let index = read_lock(&self.0);
        if index.by_prefix.is_empty() {
            return text.into();
        }
        let mut masked = String::new();
        let mut hidden_until = 0;
        for start in 0..text.len() {
            let Some(length) = index.longest_match(&text.as_bytes()[start..]) else { continue };
            // Secrets that overlap share one mask, so that no part of either shows.
            if start >= hidden_until {
                masked.push_str(&text[hidden_until..start]);
                masked.push_str(MASK);
            }
            hidden_until = hidden_until.max(start + length);
        }
        if hidden_until == 0 { text.into() } else { (masked + &text[hidden_until..]).into() }
    }
}

impl Index {
    fn insert(&mut self, secret: String) {
        let Some(prefix) = secret.as_bytes().first_chunk().copied() else { return };
        self.first_pairs.resize(1 << 16, false);
        self.first_pairs[first_pair(prefix)] = true;
        self.by_prefix.entry(prefix).or_default().insert(secret.into());
    }

    fn longest_match(&self, text: &[u8]) -> Option<usize> {
        let prefix = text.first_chunk().filter(|prefix| self.first_pairs[first_pair(**prefix)])?;
        let matches = self.by_prefix.get(prefix)?.iter().filter(|secret| text.starts_with(secret.as_bytes()));
        matches.map(|secret| secret.len()).max()
    }
}

fn first_pair([first, second, ..]: [u8; SHORTEST_SECRET]) -> usize {
    usize::from(u16::from_be_bytes([first, second]))
}

/// `text` as it is, and as it appears inside JSON, Python, YAML and shell quotes and in URLs.
fn escaped_forms(text: &str) -> Vec<String> {
    let unquoted = |quoted: String| quoted.get(1..quoted.len() - 1).unwrap_or_default().to_owned();
    let json = unquoted(serde_json::Value::from(text).to_string());
    let ascii_json = json.encode_utf16().map(|unit| match u8::try_from(unit) {
        Ok(byte) if byte.is_ascii() => char::from(byte).to_string(),
        _ => format!("\\u{unit:04x}"),
    });
    let url = utf8_percent_encode(text, URL_ESCAPED).to_string();
    let mut forms = vec![text.to_owned(), ascii_json.collect(), unquoted(Value::from(text).repr())];
    forms.extend([url.replace("%2F", "/"), url, json]);
    forms.extend(["''", r"'\''", r#"'"'"'"#].map(|quote| text.replace('\'', quote)));
    forms.dedup();
    forms
}

/// The base64 characters that `secret` alone decides, at each of its three alignments in longer text.
fn embedded_base64(secret: &str) -> impl Iterator<Item = String> {
    (0..3usize).filter_map(move |offset| {
        let encoded = BASE64_STANDARD.encode(" ".repeat(offset) + secret);
        encoded.get((offset * 8).div_ceil(6)..(offset + secret.len()) * 8 / 6).map(str::to_owned)
    })
}

#[cfg(test)]
mod tests {
    use super::*;

    fn masker(secrets: &[&str]) -> Masker {
        let masker = Masker::default();
        secrets.iter().for_each(|secret| masker.add(secret));
        masker
    }

    #[test]
    fn keeps_the_rest_readable() {
        let masker = masker(&["hunter2\n", "abcdef", "defghi", "true", "no", "pâté\"s"]);
        assert_eq!(masker.mask("é hunter2, true or no"), "é ********, true or no");
        assert_eq!(masker.mask("<abcdefghi>"), "<********>");
        assert_eq!(masker.mask(r#"pâté\"s p\u00e2t\u00e9\"s p%C3%A2t%C3%A9%22s"#), [MASK; 3].join(" "));
    }

    #[test]
    fn hides_base64_at_every_alignment() {
        let masker = masker(&["correct horse"]);
        assert_eq!(masker.mask(&BASE64_STANDARD.encode("correct horse")), MASK);
        for user in ["a:", "ab:", "abc:"] {
            let encoded = BASE64_STANDARD.encode(format!("{user}correct horse!"));
            assert!(masker.mask(&encoded).replace(MASK, "").len() <= 10, "{encoded}");
        }
    }

    #[test]
    fn hides_the_lines_of_a_key_in_a_diff() {
        let masker = masker(&["-----BEGIN KEY-----\nMIIEvQIBADAN\nBgkqhkiG9w0B\n-----END KEY-----\n"]);
        assert_eq!(masker.mask("+-----BEGIN KEY-----\n+MIIEvQIBADAN\n"), "+-----BEGIN KEY-----\n+********\n");
    }
}
