//! Hides known secrets in text that is about to be shown.

use std::borrow::Cow;
use std::collections::{BTreeMap, HashMap, HashSet};
use std::ops::{Bound, Range};
use std::sync::{Arc, LazyLock, RwLock};

use super::forms::{forms_of, is_ordinary_word, is_within_ordinary_word};
use crate::sync::{read_lock, write_lock};
use crate::value::Value;

pub const MASK: &str = "********";
/// Anything shorter would match all over ordinary text.
const SHORTEST_SECRET: usize = 4;
/// From this length a form is found however it is folded, split into words or escaped with backslashes.
const SHORTEST_LOOSE: usize = 12;

/// The one that masks this process's output.
pub fn masker() -> &'static Masker {
    static MASKER: LazyLock<Masker> = LazyLock::new(Masker::default);
    &MASKER
}

#[derive(Default)]
pub struct Masker(RwLock<Secrets>);

#[derive(Default)]
struct Secrets {
    known: HashSet<Arc<str>>,
    exact: Index<false>,
    loose: Index<true>,
}

/// Forms, each with its secret. Masking costs the same however many there are.
#[derive(Default)]
struct Index<const LOOSE: bool> {
    by_prefix: HashMap<[u8; SHORTEST_SECRET], Forms>,
    /// Whether any form starts with a pair of bytes, which spares most searches of the map.
    first_pairs: Vec<bool>,
}

#[derive(Default)]
struct Forms {
    sorted: BTreeMap<Vec<u8>, Arc<str>>,
    longest: usize,
}

impl Forms {
    /// The length and the secret of the longest form that `text` starts with.
    fn at_start_of(&self, mut text: &[u8]) -> Option<(usize, &Arc<str>)> {
        loop {
            let (form, secret) =
                self.sorted.range::<[u8], _>((Bound::Unbounded, Bound::Included(text))).next_back()?;
            if text.starts_with(form) {
                return Some((form.len(), secret));
            }
            // Any other form that fits is a start of that one too.
            text = &text[..form.iter().zip(text).take_while(|(ours, theirs)| ours == theirs).count()];
        }
    }
}

impl Masker {
    /// Hides `secret` from now on, also when it is escaped, encoded, folded or split.
    pub fn add(&self, secret: &str) {
        let trimmed = secret.trim();
        if trimmed.chars().count() < SHORTEST_SECRET || is_ordinary_word(trimmed) || self.knows(secret) {
            return;
        }
        let (forms, secret) = (forms_of(secret), Arc::<str>::from(secret));
        let mut secrets = write_lock(&self.0);
        for form in forms {
            let substance: Vec<_> = form.bytes().filter(|byte| !is_filler(*byte)).collect();
            let has_words = form.contains(' ') && substance.len() >= SHORTEST_SECRET;
            match has_words || substance.len() >= SHORTEST_LOOSE {
                true => secrets.loose.insert(substance, &secret),
                false => secrets.exact.insert(form.into_bytes(), &secret),
            }
        }
        secrets.known.insert(secret);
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

    pub fn is_empty(&self) -> bool {
        read_lock(&self.0).known.is_empty()
    }

    pub fn knows(&self, secret: &str) -> bool {
        let secrets = read_lock(&self.0);
        !secrets.known.is_empty() && secrets.known.contains(secret)
    }

    pub fn secrets_in(&self, text: &str) -> Vec<Arc<str>> {
        self.find(text).into_iter().map(|(_, secret)| secret).collect()
    }

    pub fn mask<'a>(&self, text: &'a str) -> Cow<'a, str> {
        hide(text, self.find(text).into_iter().map(|(span, _)| span))
    }

    /// Masks words or lines, over several of which a secret may run. `None` if there is nothing to hide.
    pub fn mask_pieces<'a>(&self, pieces: &[&'a str]) -> Option<Vec<Cow<'a, str>>> {
        if self.is_empty() {
            return None;
        }
        let found = self.find(&pieces.join("\n"));
        let (mut start, mut ahead) = (0, &found[..]);
        let mask = |piece: &&'a str| {
            let (offset, end) = (start, start + piece.len());
            start = end + 1;
            ahead = &ahead[ahead.iter().take_while(|(span, _)| span.end <= offset).count()..];
            let spans = ahead.iter().map(|(span, _)| span).take_while(|span| span.start < end);
            let inside =
                spans.map(|span| span.start.saturating_sub(offset)..span.end.min(end).saturating_sub(offset));
            hide(piece, inside.filter(|span| !span.is_empty()))
        };
        (!found.is_empty()).then(|| pieces.iter().map(mask).collect())
    }

    /// In the order of their starts.
    fn find(&self, text: &str) -> Vec<(Range<usize>, Arc<str>)> {
        let secrets = read_lock(&self.0);
        let mut found: Vec<_> =
            secrets.exact.find(text.as_bytes()).chain(secrets.loose.find(text.as_bytes())).collect();
        found.retain(|(span, _)| !is_within_ordinary_word(text, span));
        found.sort_by_key(|(span, _)| span.start);
        found
    }
}

fn hide(text: &str, spans: impl Iterator<Item = Range<usize>>) -> Cow<'_, str> {
    let (mut masked, mut hidden_until) = (String::new(), 0);
    for span in spans {
        // Secrets that overlap share one mask, so that no part of either shows.
        if span.start >= hidden_until {
            masked.push_str(&text[hidden_until..span.start]);
            masked.push_str(MASK);
        }
        hidden_until = hidden_until.max(span.end);
    }
    if hidden_until == 0 { text.into() } else { (masked + &text[hidden_until..]).into() }
}

fn is_filler(byte: u8) -> bool {
    byte.is_ascii_whitespace() || byte == b'\\'
}

impl<const LOOSE: bool> Index<LOOSE> {
    fn insert(&mut self, form: Vec<u8>, secret: &Arc<str>) {
        let Some(prefix) = form.first_chunk().copied() else { return };
        self.first_pairs.resize(1 << 16, false);
        self.first_pairs[first_pair(prefix)] = true;
        let forms = self.by_prefix.entry(prefix).or_default();
        forms.longest = forms.longest.max(form.len());
        forms.sorted.insert(form, secret.clone());
    }

    fn find<'a>(&'a self, text: &'a [u8]) -> impl Iterator<Item = (Range<usize>, Arc<str>)> + 'a {
        let counts = move |place: &usize| !LOOSE || !is_filler(text[*place]);
        let (mut window, mut starts) = ([0; SHORTEST_SECRET], [usize::MAX; SHORTEST_SECRET]);
        let searched = if self.by_prefix.is_empty() { 0 } else { text.len() };
        (0..searched).filter(counts).filter_map(move |place| {
            window = [window[1], window[2], window[3], text[place]];
            starts = [starts[1], starts[2], starts[3], place];
            let start =
                Some(starts[0]).filter(|start| *start < place && self.first_pairs[first_pair(window)])?;
            let (forms, mut places) = (self.by_prefix.get(&window)?, (start..text.len()).filter(counts));
            let ahead: Vec<u8> = places.clone().take(forms.longest).map(|at| text[at]).collect();
            let (length, secret) = forms.at_start_of(&ahead)?;
            Some((start..places.nth(length - 1)? + 1, secret.clone()))
        })
    }
}

fn first_pair([first, second, ..]: [u8; SHORTEST_SECRET]) -> usize {
    usize::from(u16::from_be_bytes([first, second]))
}

#[cfg(test)]
mod tests {
    use base64::prelude::{BASE64_STANDARD, Engine};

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
    fn hides_the_longest_of_secrets_that_start_alike() {
        let masker = masker(&["tok_a", "tok_abc", "tok_abcde", "tok_abd"]);
        let masked = masker.mask("tok_abcd1 tok_abcde tok_abe1 tok_1");
        assert_eq!(masked, "********d1 ******** ********be1 tok_1");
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

    #[test]
    fn hides_a_phrase_however_it_is_folded_or_split() {
        let masker = masker(&["correct horse's staple"]);
        assert_eq!(masker.mask("a: correct\n  horse''s\\\n  \\ staple!"), "a: ********!");
        assert_eq!(
            masker.mask_pieces(&["-p=correct", "", "horse's", "staple;", "x"]).unwrap(),
            ["-p=********", "", MASK, "********;", "x"]
        );
        assert_eq!(masker.mask_pieces(&["correct", "horse"]), None);
    }

    #[test]
    fn leaves_longer_words_and_statuses_alone() {
        let masker = masker(&["deploy", "super", "failed", "hunter"]);
        let text = "deployed, redeploying, deployment, superseded, failed";
        assert_eq!(masker.mask(text), text);
        assert_eq!(masker.mask("deploy@host -phunter deploy2"), "********@host -p******** ********2");
    }
}
