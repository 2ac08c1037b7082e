//! Python's regular expressions, on top of fancy-regex.

mod replacement;
mod translate;

use std::collections::HashMap;
use std::ops::Range;
use std::sync::{Arc, LazyLock, Mutex, OnceLock};

use crate::error::{Error, Result};
use crate::sync::lock;

use replacement::Replacement;

const LONGEST_RESULT: usize = 256 << 20;

const MAX_BACKTRACKS: usize = 20_000_000;
const MAX_CACHED_PATTERNS: usize = 1024;

#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, Hash)]
pub struct Flags {
    pub ignore_case: bool,
    pub multiline: bool,
    pub dot_all: bool,
}

/// A compiled pattern. Cloning is cheap.
#[derive(Clone, Debug)]
pub struct Regex(Arc<Compiled>);

#[derive(Debug)]
struct Compiled {
    pattern: String,
    translated: String,
    plain: fancy_regex::Regex,
    /// Python's `$` also matches before a final newline. That takes a lookahead, which is slow, so
    /// this second form is kept for text that ends in one.
    before_final_newline: OnceLock<Result<fancy_regex::Regex>>,
    whole: OnceLock<Result<fancy_regex::Regex>>,
}

/// Python's `re.compile`. Patterns are cached.
pub fn compile(pattern: &str, flags: Flags) -> Result<Regex> {
    static CACHE: LazyLock<Mutex<HashMap<(String, Flags), Regex>>> = LazyLock::new(Mutex::default);
    let cache = || lock(&CACHE);
    let key = (pattern.to_owned(), flags);
    if let Some(regex) = cache().get(&key) {
        return Ok(regex.clone());
    }
    let translated = translate::translate(pattern, flags).map_err(|cause| invalid(pattern, cause))?;
    let regex = Regex(Arc::new(Compiled {
        plain: build(pattern, &translated.replace(translate::END, r"\z"))?,
        pattern: pattern.to_owned(),
        translated,
        before_final_newline: OnceLock::new(),
        whole: OnceLock::new(),
    }));
    let mut cache = cache();
    if cache.len() >= MAX_CACHED_PATTERNS {
        cache.clear();
    }
    cache.insert(key, regex.clone());
    Ok(regex)
}

/// Python's `re.escape`.
pub fn escape(text: &str) -> String {
    let mut out = String::with_capacity(text.len());
    for character in text.chars() {
        if "()[]{}?*+-|^$\\.&~# \t\n\r\x0b\x0c".contains(character) {
            out.push('\\');
        }
        out.push(character);
    }
    out
}

fn build(pattern: &str, translated: &str) -> Result<fancy_regex::Regex> {
    fancy_regex::RegexBuilder::new(translated).backtrack_limit(MAX_BACKTRACKS).build().map_err(|cause| {
        match cause {
            // Its offset would point into the translated pattern.
            fancy_regex::Error::ParseError(_, cause) => invalid(pattern, cause),
            other => invalid(pattern, other),
        }
    })
}

fn invalid(pattern: &str, cause: impl std::fmt::Display) -> Error {
    Error::failed(format!("'{pattern}' is not a valid regular expression: {cause}"))
}

impl Regex {
    /// Whether the pattern occurs anywhere in `text`.
    pub fn is_match(&self, text: &str) -> Result<bool> {
        self.engine_for(text)?.is_match(text).map_err(|cause| self.gave_up(&cause))
    }

    /// Python's `re.search`.
    pub fn search<'t>(&self, text: &'t str) -> Result<Option<Match<'t>>> {
        self.search_from(text, 0)
    }

    /// Python's `re.match`.
    pub fn match_start<'t>(&self, text: &'t str) -> Result<Option<Match<'t>>> {
        Ok(self.search(text)?.filter(|found| found.range().start == 0))
    }

    /// Python's `re.fullmatch`.
    pub fn matches_whole(&self, text: &str) -> Result<bool> {
        let Compiled { pattern, translated, whole, .. } = &*self.0;
        let engine = whole.get_or_init(|| build(pattern, &format!(r"\A(?:{translated})\z")));
        engine.as_ref().map_err(Error::clone)?.is_match(text).map_err(|cause| self.gave_up(&cause))
    }

    /// Python's `re.finditer`, stopping after `limit` matches unless that is 0.
    pub fn find_all<'t>(&self, text: &'t str, limit: usize) -> Result<Vec<Match<'t>>> {
        let mut matches = Vec::new();
        let mut start = 0;
        while start <= text.len() && (limit == 0 || matches.len() < limit) {
            let Some(found) = self.search_from(text, start)? else { break };
            start = found.range().end;
            if found.range().is_empty() {
                start += text[start..].chars().next().map_or(1, char::len_utf8);
            }
            matches.push(found);
        }
        Ok(matches)
    }

    /// Python's `re.subn`: the new text and the number of replacements. A `count` of 0 replaces all.
    pub fn substitute(&self, text: &str, replacement: &str, count: usize) -> Result<(String, usize)> {
        let replacement = Replacement::parse(replacement, self)?;
        let matches = self.find_all(text, count)?;
        let mut out = String::with_capacity(text.len());
        let mut copied = 0;
        for found in &matches {
            out.push_str(&text[copied..found.range().start]);
            replacement.write(found, &mut out);
            if out.len() > LONGEST_RESULT {
                return Err(Error::failed(format!(
                    "a replacement may make at most {} MiB of text",
                    LONGEST_RESULT >> 20
                )));
            }
            copied = found.range().end;
        }
        out.push_str(&text[copied..]);
        Ok((out, matches.len()))
    }

    /// The number of groups, not counting the whole match.
    pub fn group_count(&self) -> usize {
        self.0.plain.captures_len().saturating_sub(1)
    }

    pub fn group_number(&self, name: &str) -> Option<usize> {
        self.0.plain.capture_names().position(|known| known == Some(name))
    }

    /// The named groups, with their numbers.
    pub fn group_names(&self) -> impl Iterator<Item = (&str, usize)> {
        self.0.plain.capture_names().enumerate().filter_map(|(number, name)| Some((name?, number)))
    }

    fn search_from<'t>(&self, text: &'t str, start: usize) -> Result<Option<Match<'t>>> {
        let captures =
            self.engine_for(text)?.captures_from_pos(text, start).map_err(|cause| self.gave_up(&cause))?;
        Ok(captures.map(|captures| Match {
            regex: self.clone(),
            text,
            groups: (0..captures.len()).map(|index| captures.get(index).map(|group| group.range())).collect(),
        }))
    }

    fn engine_for(&self, text: &str) -> Result<&fancy_regex::Regex> {
        let Compiled { pattern, translated, plain, before_final_newline, .. } = &*self.0;
        if !text.ends_with('\n') || !translated.contains(translate::END) {
            return Ok(plain);
        }
        before_final_newline.get_or_init(|| build(pattern, translated)).as_ref().map_err(Error::clone)
    }

    fn gave_up(&self, cause: &fancy_regex::Error) -> Error {
        Error::failed(format!("gave up matching the regular expression '{}': {cause}", self.0.pattern))
    }
}

#[derive(Debug)]
pub struct Match<'t> {
    regex: Regex,
    text: &'t str,
    groups: Vec<Option<Range<usize>>>,
}

impl<'t> Match<'t> {
    /// In bytes.
    pub fn range(&self) -> Range<usize> {
        self.groups.first().cloned().flatten().unwrap_or_default()
    }

    pub fn as_str(&self) -> &'t str {
        &self.text[self.range()]
    }

    /// `None` for a group that took no part in the match.
    pub fn group(&self, number: usize) -> Option<&'t str> {
        self.text.get(self.groups.get(number)?.clone()?)
    }

    /// Python's `Match.expand`: `template` with `\1`, `\g<name>` and escapes filled in.
    pub fn expand(&self, template: &str) -> Result<String> {
        let mut out = String::new();
        Replacement::parse(template, &self.regex)?.write(self, &mut out);
        Ok(out)
    }
}
