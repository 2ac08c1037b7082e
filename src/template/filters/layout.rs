//! Filters that lay text out.

use std::collections::VecDeque;

use crate::error::{Error, Result};
use crate::python::regex::{self, Flags};
use crate::template::call::{Call, Function};
use crate::template::limits;
use crate::template::methods::strings;
use crate::template::python::unicode;
use crate::template::term::{Operator, Term};

const PRETTY_WIDTH: usize = 80;
const CHUNK: &str = r"[\t-\r ]+|[^\t-\r ]+";
/// A word also ends after a hyphen between letters, and around a dash of two hyphens.
const HYPHENATED_CHUNK: &str = r#"(?x) [\t-\r\ ]+ | (?<=[\w!"'&.,?]) --+ (?=\w)
    | [^\t-\r\ ]+? (?: (?![^\t-\r\ ]) | (?<=[\w!"'&.,?]) (?=--+\w)
        | (?: (?<=[^\d\W]{2}) | (?<=[^\d\W]-[^\d\W]) ) - (?=[^\d\W]-?[^\d\W]) )"#;

pub const FILTERS: &[(&str, Function)] = &[
    ("center", |input, call| {
        let [width] = call.bind(["width"])?;
        strings::pad(&input.text()?, width.size_or(80)?, " ", strings::centred)
            .map(|text| Term::from(text).made_from(input))
    }),
    ("wordcount", |input, call| {
        let is_gap = |symbol: char| !unicode::is_alphanumeric(symbol) && symbol != '_';
        call.bare(input.text()?.split(is_gap).filter(|word| !word.is_empty()).count())
    }),
    ("truncate", truncate),
    ("wordwrap", wordwrap),
    ("comment", comment),
    ("pprint", |input, call| match (input, input.repr()?) {
        (Term::Str(text), spelt) if spelt.chars().count() > PRETTY_WIDTH && !input.is_markup() => {
            call.bare(pretty_text(text)?)
        }
        (Term::Bytes(_), spelt) if spelt.len() > PRETTY_WIDTH => Err(input.mismatch("a string")),
        // Python does not know Ansible's lazy containers, so there too they stay on one line, unsorted.
        (_, spelt) => call.bare(spelt),
    }),
];

/// Long text as a column of string literals in brackets, cut after each line and between words.
fn pretty_text(text: &str) -> Result<String> {
    let (lines, word) = (strings::lines(text, true), regex::compile(r"\S+\s*|\s+", Flags::default())?);
    let mut pieces: Vec<String> = Vec::new();
    for (line_number, line) in lines.iter().enumerate() {
        let words = word.find_all(line, 0)?;
        for (place, word) in words.iter().map(regex::Match::as_str).enumerate() {
            let is_last = line_number + 1 == lines.len() && place + 1 == words.len();
            let room = PRETTY_WIDTH - 1 - usize::from(is_last);
            match pieces.last_mut().filter(|_| place > 0) {
                Some(piece)
                    if Term::from([piece.as_str(), word].concat()).repr()?.chars().count() <= room =>
                {
                    piece.push_str(word)
                }
                _ => pieces.push(word.to_owned()),
            }
        }
    }
    let spelt = pieces.into_iter().map(|piece| Term::from(piece).repr()).collect::<Result<Vec<_>>>()?;
    Ok(if spelt.len() == 1 { spelt.concat() } else { format!("({})", spelt.join("\n ")) })
}

fn truncate(input: &Term, call: &Call<'_>) -> Result<Term> {
    let [length, cut_words, end, leeway] = call.bind(["length", "killwords", "end", "leeway"])?;
    let (length, end) = (length.count_or(255)?, end.or("..."));
    let room =
        length.checked_sub(end.length()?).ok_or_else(|| Error::failed("'length' is shorter than 'end'"))?;
    if input.length()? <= length.saturating_add(leeway.nullable().count_or(5)?) {
        return Ok(input.clone());
    }
    let kept: String = input.string()?.chars().take(room).collect();
    let whole_words = kept.rsplit_once(' ').map_or(kept.as_str(), |(words, _)| words);
    Operator::Add
        .apply(&Term::from(if cut_words.flag(false)? { &kept } else { whole_words }).made_from(input), &end)
}

fn wordwrap(input: &Term, call: &Call<'_>) -> Result<Term> {
    let [width, cut_words, separator, at_hyphens] =
        call.bind(["width", "break_long_words", "wrapstring", "break_on_hyphens"])?;
    let pattern = if matches!(at_hyphens.or(true), Term::Bool(true)) { HYPHENATED_CHUNK } else { CHUNK };
    let (chunks, mut wrapped) = (regex::compile(pattern, Flags::default())?, Vec::new());
    for paragraph in strings::lines(input.string()?, false) {
        let wrap = Wrap {
            width: width.size_or(79)?,
            cut_words: cut_words.flag(true)?,
            at_hyphens: at_hyphens.flag(true)?,
        };
        if wrap.width == 0 {
            return Err(Error::failed("'width' must be above zero"));
        }
        let lines = wrap.fill(chunks.find_all(paragraph, 0)?.iter().map(regex::Match::as_str).collect());
        wrapped.extend(if lines.is_empty() { vec![String::new()] } else { lines });
    }
    let separator = separator.optional_string()?.unwrap_or("\n");
    strings::join_parts(&wrapped.iter().map(String::as_str).collect::<Vec<_>>(), separator)
}

struct Wrap {
    width: usize,
    cut_words: bool,
    at_hyphens: bool,
}

impl Wrap {
    /// Packs words and the gaps between them into lines, dropping a gap on each side of a break.
    fn fill(&self, mut chunks: VecDeque<&str>) -> Vec<String> {
        let is_gap = |chunk: &mut &str| chunk.chars().all(unicode::is_space);
        let mut lines = Vec::new();
        while !chunks.is_empty() {
            chunks.pop_front_if(|chunk| !lines.is_empty() && is_gap(chunk));
            let (mut line, mut room) = (Vec::new(), self.width);
            while let Some(chunk) = chunks.pop_front_if(|chunk| chunk.chars().count() <= room) {
                room -= chunk.chars().count();
                line.push(chunk);
            }
            match chunks.front_mut().filter(|chunk| chunk.chars().count() > self.width) {
                Some(long) if self.cut_words => {
                    let (head, tail) = long.split_at(self.cut(long, room));
                    line.push(head);
                    *long = tail;
                }
                Some(_) if line.is_empty() => line.extend(chunks.pop_front()),
                _ => {}
            }
            line.pop_if(is_gap);
            lines.extend((!line.is_empty()).then(|| line.concat()));
        }
        lines
    }

    /// Where to cut a word that is longer than `room`.
    fn cut(&self, word: &str, room: usize) -> usize {
        let fitting = &word[..word.char_indices().nth(room).map_or(word.len(), |(at, _)| at)];
        let hyphen = fitting
            .rfind('-')
            .filter(|at| self.at_hyphens && fitting[..*at].contains(|symbol| symbol != '-'));
        hyphen.map_or(fitting.len(), |at| at + 1)
    }
}

fn comment(input: &Term, call: &Call<'_>) -> Result<Term> {
    let [style, decoration, beginning, end, prefix, prefix_count, postfix, postfix_count, newline] = call
        .bind([
            "style",
            "decoration",
            "beginning",
            "end",
            "prefix",
            "prefix_count",
            "postfix",
            "postfix_count",
            "newline",
        ])?;
    let (opening, margin, closing) = match style.choice(&["plain", "erlang", "c", "cblock", "xml"])? {
        "erlang" => ("", "% ", ""),
        "c" => ("", "// ", ""),
        "cblock" => ("/*", " * ", " */"),
        "xml" => ("<!--", " - ", "-->"),
        _ => ("", "# ", ""),
    };
    let [beginning, end, prefix] = [beginning, end, prefix].map(|mut line| {
        line.term = line.term.take().map(|given| if given.is_none() { "".into() } else { given });
        line
    });
    let (margin, newline) = (decoration.string_or(margin)?, newline.string_or("\n")?);
    let (prefix, postfix) = (prefix.string_or(margin.trim_end())?, postfix.string_or(margin.trim_end())?);
    let body = format!("{margin}{}", input.string()?.replace(newline, &format!("{newline}{margin}")));
    let body = body.replace(&format!("{margin}{newline}"), &format!("{}{newline}", margin.trim_end()));
    let mut lines = Vec::new();
    lines.extend(Some(beginning.string_or(opening)?).filter(|line| !line.is_empty()));
    if !prefix.is_empty() {
        let count = limits::check_items(prefix_count.size_or(1)?)?;
        lines.extend(std::iter::repeat_n(if prefix == newline { "" } else { prefix }, count));
    }
    lines.push(&body);
    lines.extend(std::iter::repeat_n(postfix, limits::check_items(postfix_count.size_or(1)?)?));
    lines.extend(Some(end.string_or(closing)?).filter(|line| !line.is_empty()));
    strings::join_parts(&lines, newline)
}
