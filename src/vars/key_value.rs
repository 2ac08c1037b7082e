//! The short form of arguments: `src=a dest="b c"`, and free-form commands.

use std::ops::Range;

use crate::error::{Error, Result};
use crate::value::{Map, Text};

/// The only words that are taken out of a free-form command.
const COMMAND_OPTIONS: [&str; 8] =
    ["chdir", "creates", "executable", "removes", "stdin", "stdin_add_newline", "strip_empty_ends", "warn"];

/// Splits `text` into its `key=value` pairs and whatever else it holds. Both keep the text's trust.
pub fn parse_key_values(text: &Text, is_command: bool) -> Result<(Map, Option<Text>)> {
    let mut pairs = Map::new();
    let mut rest = String::new();
    let mut end_of_last = 0;
    let mut continues_line = false;
    for span in words(text).map_err(|error| error.at(text.position()))? {
        let gap = &text[end_of_last..span.start];
        end_of_last = span.end;
        let word = &text[span];
        if !rest.is_empty() || is_command {
            rest.push_str(&if continues_line { gap.replacen('\n', "", 1) } else { gap.to_owned() });
        }
        continues_line = word == "\\" && text[end_of_last..].starts_with('\n');
        match split_pair(word).filter(|(key, _)| !is_command || COMMAND_OPTIONS.contains(key)) {
            Some((key, value)) => {
                pairs.insert(text.derive(key), text.derive(unquote(&decode_escapes(value))));
                rest.truncate(rest.strip_suffix(' ').map_or(rest.len(), str::len));
            }
            None if continues_line => {}
            None => rest.push_str(word),
        }
    }
    if is_command {
        rest.push_str(&text[end_of_last..]);
    }
    let rest = rest.trim_start_matches(' ');
    Ok((pairs, (!rest.trim().is_empty()).then(|| text.derive(rest))))
}

/// Words end at spaces and newlines, except inside quotes and template brackets.
fn words(text: &str) -> Result<Vec<Range<usize>>> {
    let bytes = text.as_bytes();
    let mut words = Vec::new();
    let mut start = None;
    let mut quote = None;
    let mut depths = [0_usize; 3];
    let mut index = 0;
    while let Some(&byte) = bytes.get(index) {
        let pair = &bytes[index..bytes.len().min(index + 2)];
        let mut width = 1;
        if matches!(byte, b' ' | b'\n') && quote.is_none() && depths == [0; 3] {
            words.extend(start.take().map(|start| start..index));
        } else {
            start.get_or_insert(index);
            if let Some(kind) = [b"{{", b"{%", b"{#"].iter().position(|open| pair == *open) {
                depths[kind] += 1;
                width = 2;
            } else if let Some(kind) = [b"}}", b"%}", b"#}"].iter().position(|close| pair == *close) {
                depths[kind] = depths[kind].saturating_sub(1);
                width = 2;
            } else if matches!(byte, b'"' | b'\'') && (index == 0 || bytes[index - 1] != b'\\') {
                quote = if quote == Some(byte) { None } else { quote.or(Some(byte)) };
            }
        }
        index += width;
    }
    if quote.is_some() || depths != [0; 3] {
        return Err(Error::parse(
            "failed at splitting arguments, either an unbalanced jinja2 block or quotes",
        )
        .with_hint("close the quote or bracket, or pass the text as a mapping, such as 'cmd: ...'"));
    }
    words.extend(start.map(|start| start..bytes.len()));
    Ok(words)
}

fn split_pair(word: &str) -> Option<(&str, &str)> {
    let (at, _) = word.match_indices('=').find(|(at, _)| *at > 0 && !word[..*at].ends_with('\\'))?;
    let key = &word[..at];
    // `{{ a == b }}` is one template, and no pair.
    (!key.contains(' ') || key.ends_with("}}") || !key.contains('{'))
        .then(|| (key.trim(), word[at + 1..].trim()))
}

fn unquote(value: &str) -> &str {
    let inside =
        |quote| value.strip_prefix(quote)?.strip_suffix(quote).filter(|inner: &&str| !inner.ends_with('\\'));
    inside('"').or_else(|| inside('\'')).unwrap_or(value)
}

/// Python's escapes. Any other backslash stays.
fn decode_escapes(value: &str) -> String {
    let mut decoded = String::with_capacity(value.len());
    let mut rest = value;
    while let Some((before, after)) = rest.split_once('\\') {
        decoded.push_str(before);
        let hexadecimal = |digits: usize| {
            let code = u32::from_str_radix(after.get(1..=digits)?, 16).ok()?;
            Some((char::from_u32(code)?, digits + 1))
        };
        let escape = match after.chars().next() {
            Some(same @ ('\\' | '\'' | '"')) => Some((same, 1)),
            Some('x') => hexadecimal(2),
            Some('u') => hexadecimal(4),
            Some('U') => hexadecimal(8),
            Some(letter) => "abfnrtv".find(letter).map(|at| (char::from(b"\x07\x08\x0c\n\r\t\x0b"[at]), 1)),
            None => None,
        };
        let (character, length) = escape.unwrap_or(('\\', 0));
        decoded.push(character);
        rest = &after[length..];
    }
    decoded + rest
}

#[cfg(test)]
mod tests {
    use rand::{RngExt, SeedableRng};

    use super::*;
    use crate::value::map;

    fn parse(text: &str, is_command: bool) -> (Map, Option<String>) {
        let (pairs, rest) = parse_key_values(&text.into(), is_command).unwrap();
        (pairs, rest.map(|rest| rest.to_string()))
    }

    fn random_text(random: &mut impl RngExt, pieces: &[&str]) -> String {
        (0..random.random_range(0..12)).map(|_| pieces[random.random_range(0..pieces.len())]).collect()
    }

    #[test]
    fn commands_keep_their_text() {
        assert_eq!(
            parse("echo x=1 chdir=sub  y", true),
            (map! { "chdir" => "sub" }, Some("echo x=1  y".into()))
        );
        assert_eq!(parse("cat <<END\n  a\nEND\n", true).1.as_deref(), Some("cat <<END\n  a\nEND\n"));
        assert_eq!(parse("creates=/x make \\\n all", true).1.as_deref(), Some("make  all"));
        assert_eq!(parse("find . -exec ls {} \\;", true).1.as_deref(), Some("find . -exec ls {} \\;"));
    }

    #[test]
    fn templates_are_one_word() {
        assert_eq!(
            parse("a={{ b | c('d e') }} f='g=h'", false).0,
            map! { "a" => "{{ b | c('d e') }}", "f" => "g=h" }
        );
        assert_eq!(parse("{{ 'a' if b == c else 'd' }}.yml", false).0, map! {});
    }

    #[test]
    fn quoted_pairs_round_trip() {
        let mut random = rand::rngs::StdRng::seed_from_u64(1);
        for _ in 0..2000 {
            let values: Vec<_> = (0..3)
                .map(|_| random_text(&mut random, &["a", " ", "=", "é", "'", "\n", "{{ x }}"]))
                .collect();
            let line = format!("a=\"{}\"  b=\"{}\"\nc=\"{}\"", values[0], values[1], values[2]);
            assert_eq!(
                parse(&line, false),
                (["a", "b", "c"].into_iter().zip(&values).collect(), None),
                "{line:?}"
            );
        }
    }

    #[test]
    fn any_command_without_options_is_kept_or_refused() {
        let mut random = rand::rngs::StdRng::seed_from_u64(2);
        for _ in 0..5000 {
            let line = "x".to_owned()
                + &random_text(&mut random, &["é", " ", "\n", "=", "\"", "'", "{", "}", "%", "\\x"]);
            match parse_key_values(&line.as_str().into(), true) {
                Ok((pairs, rest)) => assert_eq!((pairs.len(), rest.as_deref()), (0, Some(line.as_str()))),
                Err(error) => assert!(error.message().contains("unbalanced")),
            }
        }
    }
}
