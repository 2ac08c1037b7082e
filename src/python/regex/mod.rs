//! Python's regular expressions, on top of fancy-regex.

mod look_behind;
mod replacement;
mod translate;

use std::collections::HashMap;
use std::ops::Range;
use std::sync::{Arc, LazyLock, Mutex, OnceLock};

use crate::error::{Error, Result};
use crate::sync::lock;

use replacement::Replacement;
use translate::Subject;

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
    flags: Flags,
    /// For the plainest text and use.
    plain: fancy_regex::Regex,
    /// The others, by `Use` and by `Subject`.
    variants: [[OnceLock<Result<Option<fancy_regex::Regex>>>; 4]; 3],
}

#[derive(Clone, Copy, PartialEq, Eq)]
enum Use {
    Search,
    Whole,
    NotEmpty,
}

/// Python's `re.compile`. Patterns are cached.
pub fn compile(pattern: &str, flags: Flags) -> Result<Regex> {
    static CACHE: LazyLock<Mutex<HashMap<(String, Flags), Regex>>> = LazyLock::new(Mutex::default);
    let cache = || lock(&CACHE);
    let key = (pattern.to_owned(), flags);
    if let Some(regex) = cache().get(&key) {
        return Ok(regex.clone());
    }
    let plain = build(pattern, flags, Use::Search, Subject::default())?;
    let plain = plain.ok_or_else(|| invalid(pattern, "it can never match"))?;
    let regex =
        Regex(Arc::new(Compiled { plain, pattern: pattern.to_owned(), flags, variants: Default::default() }));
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

/// `None` if the pattern cannot match when it is used so.
fn build(pattern: &str, flags: Flags, purpose: Use, subject: Subject) -> Result<Option<fancy_regex::Regex>> {
    let mut translated =
        translate::translate(pattern, flags, subject).map_err(|cause| invalid(pattern, cause))?;
    if pattern.contains("(?<") && look_behind::varies_in_width(&translated) {
        return Err(invalid(pattern, "a look-behind must have a fixed width"));
    }
    if purpose == Use::Whole {
        translated = format!(r"\A(?:{translated})\z");
    }
    let mut builder = fancy_regex::RegexBuilder::new(&translated);
    match builder.backtrack_limit(MAX_BACKTRACKS).find_not_empty(purpose == Use::NotEmpty).build() {
        Ok(engine) => Ok(Some(engine)),
        Err(fancy_regex::Error::CompileError(cause))
            if matches!(*cause, fancy_regex::CompileError::PatternCanNeverMatch) =>
        {
            Ok(None)
        }
        // Its offset would point into the translated pattern.
        Err(fancy_regex::Error::ParseError(_, cause)) => Err(invalid(pattern, cause)),
        Err(other) => Err(invalid(pattern, other)),
    }
}

fn invalid(pattern: &str, cause: impl std::fmt::Display) -> Error {
    Error::failed(format!("'{pattern}' is not a valid regular expression: {cause}"))
}

impl Regex {
    /// Whether the pattern occurs anywhere in `text`.
    pub fn is_match(&self, text: &str) -> Result<bool> {
        self.occurs_in(text, Use::Search)
    }

    /// Python's `re.search`.
    pub fn search<'t>(&self, text: &'t str) -> Result<Option<Match<'t>>> {
        self.search_from(text, 0, Use::Search, Subject::of(text))
    }

    /// Python's `re.match`.
    pub fn match_start<'t>(&self, text: &'t str) -> Result<Option<Match<'t>>> {
        Ok(self.search(text)?.filter(|found| found.range().start == 0))
    }

    /// Python's `re.fullmatch`.
    pub fn matches_whole(&self, text: &str) -> Result<bool> {
        self.occurs_in(text, Use::Whole)
    }

    /// Python's `re.finditer`, stopping after `limit` matches unless that is 0.
    pub fn find_all<'t>(&self, text: &'t str, limit: usize) -> Result<Vec<Match<'t>>> {
        let (mut matches, subject) = (Vec::<Match<'t>>::new(), Subject::of(text));
        while limit == 0 || matches.len() < limit {
            let search = |start, purpose| self.search_from(text, start, purpose, subject);
            let found = match matches.last().map(Match::range) {
                // After an empty match, a longer one may start at the same place.
                Some(last) if last.is_empty() => {
                    match (search(last.end, Use::NotEmpty)?, text[last.end..].chars().next()) {
                        (None, Some(next)) => search(last.end + next.len_utf8(), Use::Search)?,
                        (longer, _) => longer,
                    }
                }
                last => search(last.map_or(0, |last| last.end), Use::Search)?,
            };
            let Some(found) = found else { break };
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

    fn occurs_in(&self, text: &str, purpose: Use) -> Result<bool> {
        let Some(engine) = self.engine(purpose, Subject::of(text))? else { return Ok(false) };
        engine.is_match(text).map_err(|cause| self.gave_up(&cause))
    }

    fn search_from<'t>(
        &self,
        text: &'t str,
        start: usize,
        purpose: Use,
        subject: Subject,
    ) -> Result<Option<Match<'t>>> {
        let Some(engine) = self.engine(purpose, subject)? else { return Ok(None) };
        let input = fancy_regex::RegexInput::new(text).from_pos(start).anchored(purpose == Use::NotEmpty);
        let captures = engine.captures_input(input).map_err(|cause| self.gave_up(&cause))?;
        Ok(captures.map(|captures| Match {
            regex: self.clone(),
            text,
            groups: (0..captures.len()).map(|index| captures.get(index).map(|group| group.range())).collect(),
        }))
    }

    fn engine(&self, purpose: Use, subject: Subject) -> Result<Option<&fancy_regex::Regex>> {
        let Compiled { pattern, flags, plain, variants } = &*self.0;
        let subject = subject.as_seen_by(pattern);
        if purpose == Use::Search && subject == Subject::default() {
            return Ok(Some(plain));
        }
        let slot = &variants[purpose as usize]
            [usize::from(subject.ends_in_newline) * 2 + usize::from(subject.is_wide)];
        slot.get_or_init(|| build(pattern, *flags, purpose, subject))
            .as_ref()
            .map(Option::as_ref)
            .map_err(Error::clone)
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
