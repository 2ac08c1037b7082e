//! The short form of arguments: `src=a dest="b c"`, and free-form commands.

use crate::error::{Error, Result};
use crate::python::escape;
use crate::value::{Map, Text};

/// The only words that are taken out of a free-form command.
const COMMAND_OPTIONS: [&str; 8] =
    ["chdir", "creates", "executable", "removes", "stdin", "stdin_add_newline", "strip_empty_ends", "warn"];
const BRACKETS: [(&str, &str); 3] = [("{{", "}}"), ("{%", "%}"), ("{#", "#}")];

/// Splits `text` into its `key=value` pairs and whatever else it holds. Both keep the text's trust.
pub fn parse_key_values(text: &Text, is_command: bool) -> Result<(Map, Option<Text>)> {
    let (mut pairs, mut rest) = (Map::new(), String::new());
    for word in words(text).map_err(|error| error.at(text.position()))? {
        let decoded = decode_escapes(&word);
        let kept = match split_pair(&decoded) {
            Some((key, value))
                if (is_command && COMMAND_OPTIONS.contains(&key)) || (!is_command && is_name(key)) =>
            {
                pairs.insert(text.derive(key.trim()), text.derive(unquote(value.trim())));
                continue;
            }
            None if decoded.contains('=') => decoded.replace("\\=", "="),
            _ => word,
        };
        if !rest.is_empty() && !rest.ends_with('\n') {
            rest.push(' ');
        }
        rest += &kept;
    }
    Ok((pairs, (!rest.trim().is_empty()).then(|| text.derive(rest))))
}

/// A word ends at a space or newline outside quotes and template brackets, and keeps all but one space of the gap after
/// it. A lone backslash outside quotes is dropped, and joins its line to the next.
fn words(text: &str) -> Result<Vec<String>> {
    let mut words = vec![String::new()];
    let mut extend = |starts_word: bool, more: &str| {
        words.extend(starts_word.then(String::new));
        words.last_mut().into_iter().for_each(|word| word.push_str(more));
    };
    let (mut quote, mut depths) = (None, [0_usize; 3]);
    for line in text.split_inclusive('\n') {
        let mut is_continued = false;
        for (place, piece) in line.trim_end_matches('\n').split(' ').enumerate() {
            if piece == "\\" && quote.is_none() {
                is_continued = true;
                continue;
            }
            let is_inside = quote.is_some() || depths != [0; 3];
            extend(false, if place > 0 && (is_inside || piece.is_empty()) { " " } else { "" });
            extend(!is_inside && !piece.is_empty(), piece);
            for (at, mark) in piece.match_indices(['"', '\'']) {
                if !piece[..at].ends_with('\\') {
                    quote = if quote == Some(mark) { None } else { quote.or(Some(mark)) };
                }
            }
            for (depth, (open, close)) in depths.iter_mut().zip(BRACKETS) {
                *depth = (*depth + piece.matches(open).count()).saturating_sub(piece.matches(close).count());
            }
        }
        extend(false, if line.ends_with('\n') && !is_continued { "\n" } else { "" });
    }
    if quote.is_some() || depths != [0; 3] {
        return Err(Error::parse(
            "failed at splitting arguments, either an unbalanced jinja2 block or quotes",
        )
        .with_hint("close the quote or bracket, or pass the text as a mapping, such as 'cmd: ...'"));
    }
    Ok(words)
}

fn split_pair(word: &str) -> Option<(&str, &str)> {
    let (at, _) = word.match_indices('=').find(|(at, _)| *at > 0 && !word[..*at].ends_with('\\'))?;
    Some((&word[..at], &word[at + 1..]))
}

/// `{{ a == b }}` is one template, and no pair.
fn is_name(key: &str) -> bool {
    !key.contains(' ') || key.ends_with("}}") || !key.contains('{')
}

fn unquote(value: &str) -> &str {
    let inside =
        |quote| value.strip_prefix(quote)?.strip_suffix(quote).filter(|inner: &&str| !inner.ends_with('\\'));
    inside('"').or_else(|| inside('\'')).unwrap_or(value)
}

/// Python's escapes, but not the octal ones. Any other backslash stays.
fn decode_escapes(value: &str) -> String {
    let mut decoded = String::with_capacity(value.len());
    let mut rest = value;
    while let Some((before, after)) = rest.split_once('\\') {
        decoded.push_str(before);
        let is_octal = after.starts_with(|digit: char| digit.is_digit(8));
        let (character, after) = escape::read(after).filter(|_| !is_octal).unwrap_or(('\\', after));
        decoded.push(character);
        rest = after;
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
            (map! { "chdir" => "sub" }, Some("echo x=1 y".into()))
        );
        assert_eq!(parse("cat <<END\n  a\nEND\n", true).1.as_deref(), Some("cat <<END\n  a\nEND\n"));
        assert_eq!(parse("creates=/x make \\\n all", true).1.as_deref(), Some("make all"));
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
                // As in Ansible, a line may lose a single space that indents it.
                Ok((pairs, rest)) => {
                    let unindented = |text: &str| {
                        let lines = text.split('\n');
                        let lines = lines.map(|line| {
                            line.strip_prefix(' ').filter(|rest| !rest.starts_with(' ')).unwrap_or(line)
                        });
                        lines.collect::<Vec<_>>().join("\n")
                    };
                    assert_eq!(
                        (pairs.len(), rest.map(|rest| unindented(&rest))),
                        (0, Some(unindented(&line)))
                    );
                }
                Err(error) => assert!(error.message().contains("unbalanced")),
            }
        }
    }
}
