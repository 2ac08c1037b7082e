//! Splits a command line into words as Python's `shlex` does: quotes count, and nothing else of a shell.

use crate::error::{Error, Result};

pub fn split(line: &str) -> Result<Vec<String>> {
    let unfinished = |problem: &str| {
        Error::failed(format!("cannot split the command into words: {problem}"))
            .with_hint("balance the quotes, or give the words as a list")
    };
    let mut words = Vec::new();
    let mut word: Option<String> = None;
    let mut quote = None;
    let mut characters = line.chars();
    while let Some(character) = characters.next() {
        if quote.is_none() && matches!(character, ' ' | '\t' | '\r' | '\n') {
            words.extend(word.take());
            continue;
        }
        let word = word.get_or_insert_default();
        match (quote, character) {
            (None, '\'' | '"') => quote = Some(character),
            (Some(open), _) if open == character => quote = None,
            (None | Some('"'), '\\') => {
                let next = characters.next().ok_or_else(|| unfinished("it ends with a backslash"))?;
                if quote.is_some() && !matches!(next, '"' | '\\') {
                    word.push('\\');
                }
                word.push(next);
            }
            _ => word.push(character),
        }
    }
    if quote.is_some() {
        return Err(unfinished("No closing quotation"));
    }
    words.extend(word);
    Ok(words)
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
