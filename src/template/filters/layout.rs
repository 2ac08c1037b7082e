//! Filters that lay text out.

use crate::error::{Error, Result};
use crate::python::regex::{self, Flags};
use crate::template::call::{Call, Function};
use crate::template::limits;
use crate::template::methods::strings;
use crate::template::term::Term;

pub const FILTERS: &[(&str, Function)] = &[
    ("center", |input, call| {
        let [width] = call.bind(["width"])?;
        strings::pad(&input.text()?, width.size_or(80)?, " ", strings::centred).map(Term::from)
    }),
    ("wordcount", |input, call| {
        let is_gap = |symbol: char| !symbol.is_alphanumeric() && symbol != '_';
        call.bare(input.text()?.split(is_gap).filter(|word| !word.is_empty()).count())
    }),
    ("truncate", truncate),
    ("wordwrap", wordwrap),
    ("comment", comment),
    // Python does not know Ansible's lazy containers, so there too they stay on one line, unsorted.
    ("pprint", |input, call| call.bare(input.repr()?)),
];

fn truncate(input: &Term, call: &Call<'_>) -> Result<Term> {
    let [length, cut_words, end, leeway] = call.bind(["length", "killwords", "end", "leeway"])?;
    let (length, end) = (length.size_or(255)?, end.string_or("...")?);
    let room = length
        .checked_sub(end.chars().count())
        .ok_or_else(|| Error::failed("'length' is shorter than 'end'"))?;
    if input.length()? <= length.saturating_add(leeway.size_or(5)?) {
        return Ok(input.clone());
    }
    let kept: String = input.string()?.chars().take(room).collect();
    let whole_words = kept.rsplit_once(' ').map_or(kept.as_str(), |(words, _)| words);
    Ok([if cut_words.flag(false)? { &kept } else { whole_words }, end].concat().into())
}

fn wordwrap(input: &Term, call: &Call<'_>) -> Result<Term> {
    let [width, cut_words, separator, at_hyphens] =
        call.bind(["width", "break_long_words", "wrapstring", "break_on_hyphens"])?;
    let (width, cut_words) = (width.size_or(79)?, cut_words.flag(true)?);
    if width == 0 {
        return Err(Error::failed("'width' must be above zero"));
    }
    let pattern = match at_hyphens.flag(true)? {
        true => r"\s+|\S*?(?:[^\d\W]{2}|[^\d\W]-[^\d\W])-(?=[^\d\W]-?[^\d\W])|\S+",
        false => r"\s+|\S+",
    };
    let (chunks, mut wrapped) = (regex::compile(pattern, Flags::default())?, Vec::new());
    for paragraph in strings::lines(input.string()?, false) {
        let lines =
            fill_lines(chunks.find_all(paragraph, 0)?.iter().map(regex::Match::as_str), width, cut_words);
        wrapped.extend(if lines.is_empty() { vec![String::new()] } else { lines });
    }
    strings::join_parts(&wrapped.iter().map(String::as_str).collect::<Vec<_>>(), separator.string_or("\n")?)
}

/// Packs words and the gaps between them into lines, dropping the gaps at each break.
fn fill_lines<'a>(chunks: impl Iterator<Item = &'a str>, width: usize, cut_words: bool) -> Vec<String> {
    let (mut lines, mut line) = (Vec::<String>::new(), String::new());
    for mut chunk in chunks {
        while !(chunk.is_empty() || (line.is_empty() && !lines.is_empty() && chunk.trim().is_empty())) {
            let (room, size) = (width.saturating_sub(line.chars().count()), chunk.chars().count());
            if size <= room || (line.is_empty() && !cut_words) {
                line.push_str(chunk);
                break;
            }
            let cut = if size > width && cut_words {
                chunk.char_indices().nth(room).map_or(0, |(at, _)| at)
            } else {
                0
            };
            line.push_str(&chunk[..cut]);
            chunk = &chunk[cut..];
            lines.extend(Some(line.trim_end().to_owned()).filter(|line| !line.is_empty()));
            line.clear();
        }
    }
    lines.extend(Some(line.trim_end().to_owned()).filter(|line| !line.is_empty()));
    lines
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
