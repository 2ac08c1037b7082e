//! The forms in which a secret may show, and the words that are never taken for one.

use std::collections::BTreeSet;
use std::ops::Range;

use base64::prelude::{BASE64_STANDARD, Engine};
use percent_encoding::{AsciiSet, NON_ALPHANUMERIC, utf8_percent_encode};

use crate::python::{json, shlex};
use crate::value::Value;

/// A shorter line or base64 form of a secret would match all over ordinary text.
const SHORTEST_FRAGMENT: usize = 8;
const URL_ESCAPED: &AsciiSet = &NON_ALPHANUMERIC.remove(b'-').remove(b'_').remove(b'.').remove(b'~');

/// Common values, then the fields of results, then the statuses of tasks, services, releases and pods.
const ORDINARY_WORDS: &str = "true false null none root admin default present absent latest enabled disabled local localhost \
    changed failed skipped unreachable ignored rescued item results stdout stderr status state \
    started stopped restarted reloaded running active inactive healthy ready unknown \
    deployed superseded pending install upgrade rollback uninstalled uninstalling succeeded";
const PREFIXES: [&str; 3] = ["", "re", "un"];
const SUFFIXES: [&str; 10] = ["", "d", "ed", "er", "ers", "es", "ing", "ment", "ments", "s"];
const LONGEST_STEM: usize = 12;

pub fn is_ordinary_word(word: &str) -> bool {
    ORDINARY_WORDS.split_ascii_whitespace().any(|ordinary| ordinary.eq_ignore_ascii_case(word))
}

/// Whether `span` only happens to be part of a word, as a user named `deploy` is of `deployed`.
pub fn is_within_ordinary_word(text: &str, span: &Range<usize>) -> bool {
    let is_letter = |letter: char| letter.is_ascii_alphabetic();
    if span.len() > LONGEST_STEM || !text[span.clone()].chars().all(is_letter) {
        return false;
    }
    let letters = |bytes: &mut dyn Iterator<Item = u8>| {
        bytes.take(LONGEST_STEM).take_while(u8::is_ascii_alphabetic).count()
    };
    let start = span.start - letters(&mut text[..span.start].bytes().rev());
    let end = span.end + letters(&mut text[span.end..].bytes());
    let is_inflected =
        PREFIXES.contains(&&text[start..span.start]) && SUFFIXES.contains(&&text[span.end..end]);
    end - start > span.len() && (is_inflected || is_ordinary_word(&text[start..end]))
}

pub fn forms_of(secret: &str) -> BTreeSet<String> {
    let trimmed = secret.trim();
    let mut forms = escaped_forms(trimmed);
    forms.extend([secret, trimmed].map(|text| BASE64_STANDARD.encode(text)));
    forms.extend(embedded_base64(trimmed).filter(|form| form.len() >= SHORTEST_FRAGMENT));
    if trimmed.contains('\n') {
        let is_telling = |line: &&str| line.len() >= SHORTEST_FRAGMENT && !line.starts_with("-----");
        forms.extend(trimmed.lines().map(str::trim).filter(is_telling).flat_map(escaped_forms));
    }
    forms
}

/// `text` in quotes, URLs and HTML, and each of those again in up to two layers of JSON or Python's quotes.
fn escaped_forms(text: &str) -> BTreeSet<String> {
    if text.bytes().all(|byte| byte.is_ascii_alphanumeric()) {
        return [text.to_owned()].into();
    }
    let url = utf8_percent_encode(text, URL_ESCAPED).to_string();
    let html = [('&', "&amp;"), ('<', "&lt;"), ('>', "&gt;"), ('\'', "&#39;"), ('"', "&#34;")];
    let html = html.iter().fold(text.to_owned(), |text, (symbol, entity)| text.replace(*symbol, entity));
    let mut forms =
        BTreeSet::from([text.to_owned(), html, url.replace("%2F", "/"), url.replace("%20", "+"), url]);
    forms.extend(["''", r"'\''", r#"'"'"'"#].map(|quote| text.replace('\'', quote)));
    forms.extend(
        shlex::split(text).map(|words| words.join(" ")).ok().filter(|words| words.len() >= SHORTEST_FRAGMENT),
    );
    forms.insert(json_text(text, true).chars().map(safe_in_html).collect());
    for _ in 0..2 {
        let quoted = |form: &String| {
            [json_text(form, true), json_text(form, false), unquoted(&Value::from(form).repr())]
        };
        forms.extend(forms.iter().flat_map(quoted).collect::<Vec<_>>());
    }
    forms
}

fn json_text(text: &str, ensure_ascii: bool) -> String {
    unquoted(&json::dumps(&text.into(), None, false, ensure_ascii))
}

fn unquoted(quoted: &str) -> String {
    quoted.get(1..quoted.len() - 1).unwrap_or_default().to_owned()
}

/// As the `tojson` filter writes it.
fn safe_in_html(symbol: char) -> String {
    if "<>&'".contains(symbol) { format!("\\u{:04x}", u32::from(symbol)) } else { symbol.into() }
}

/// The base64 characters that `secret` alone decides, at each of its three alignments in longer text.
fn embedded_base64(secret: &str) -> impl Iterator<Item = String> {
    (0..3usize).filter_map(move |offset| {
        let encoded = BASE64_STANDARD.encode(" ".repeat(offset) + secret);
        encoded.get((offset * 8).div_ceil(6)..(offset + secret.len()) * 8 / 6).map(str::to_owned)
    })
}
