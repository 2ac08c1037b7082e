//! Splits a line into words as Python's `shlex` does: quotes count, and nothing else of a shell.

use crate::error::{Error, Result};

/// Why a line cannot be split.
pub enum Flaw {
    OpenQuote,
    FinalBackslash,
    /// Only where comments count, since such a line is typed by hand.
    NoBreakSpace,
}

/// The words of a command line.
pub fn split(line: &str) -> Result<Vec<String>> {
    words(line, false).map_err(|flaw| {
        let problem = match flaw {
            Flaw::FinalBackslash => "it ends with a backslash",
            Flaw::OpenQuote | Flaw::NoBreakSpace => "No closing quotation",
        };
        Error::failed(format!("cannot split the command into words: {problem}"))
            .with_hint("balance the quotes, or give the words as a list")
    })
}

/// With `comments`, an unquoted `#` starts one, even within a word.
pub fn words(line: &str, comments: bool) -> Result<Vec<String>, Flaw> {
    let mut words = Vec::new();
    let mut word: Option<String> = None;
    let mut quote = None;
    let mut characters = line.chars();
    while let Some(character) = characters.next() {
        match (quote, character) {
            (None, ' ' | '\t' | '\r' | '\n') => words.extend(word.take()),
            (None, '#') if comments => break,
            (None, '\u{a0}') if comments => return Err(Flaw::NoBreakSpace),
            (None, '\'' | '"') => (quote, word) = (Some(character), Some(word.unwrap_or_default())),
            (Some(open), _) if open == character => quote = None,
            (None | Some('"'), '\\') => {
                let (next, word) =
                    (characters.next().ok_or(Flaw::FinalBackslash)?, word.get_or_insert_default());
                word.extend((quote.is_some() && !matches!(next, '"' | '\\')).then_some('\\'));
                word.push(next);
            }
            _ => word.get_or_insert_default().push(character),
        }
    }
    words.extend(word);
    if quote.is_some() { Err(Flaw::OpenQuote) } else { Ok(words) }
}

/// The first word, and the rest of the line as it was written.
pub fn split_first(line: &str) -> Result<(String, &str)> {
    let line = line.trim();
    // The word ends at the first blank that is neither quoted nor escaped, where it is whole.
    let end = line
        .match_indices([' ', '\t', '\r', '\n'])
        .map(|(end, _)| end)
        .find(|end| split(&line[..*end]).is_ok());
    let (word, rest) = line.split_at(end.unwrap_or(line.len()));
    Ok((split(word)?.concat(), rest.trim_start()))
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn splits_as_shlex_does() {
        for (line, expected) in [
            ("  a  b\n", &["a", "b"][..]),
            (r#"echo a | b "c  d" * # e"#, &["echo", "a", "|", "b", "c  d", "*", "#", "e"]),
            (r#"'' "" a''b"#, &["", "", "ab"]),
            (r#"a\ b '\n' "\$\"\\""#, &["a b", r"\n", r#"\$"\"#]),
            ("", &[]),
        ] {
            assert_eq!(split(line).unwrap(), expected, "{line}");
        }
        assert_eq!(split_first(r#" 'a b'\ c  "$d" e"#).unwrap(), ("a b c".to_owned(), r#""$d" e"#));
        assert!(split("it's").is_err() && split("end\\").is_err());
    }
}
