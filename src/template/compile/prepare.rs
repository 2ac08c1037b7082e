//! Gets source ready for minijinja's parser, where Jinja's would accept more.

use minijinja::machinery::{Span, Token, tokenize};
use minijinja::syntax::SyntaxConfig;

use super::Syntax;
use crate::error::{Error, Result};
use crate::template::python::unicode::is_space;

/// The parser recurses without a limit of its own on chains of operators and of `elif`.
const MAX_CHAIN: usize = 5000;

pub fn spelling(source: &str, span: Span) -> &str {
    source.get(span.start_offset as usize..span.end_offset as usize).unwrap_or_default()
}

/// Hides what minijinja can refuse: escapes such as the `\u` of `C:\users`, and space that is not ASCII.
/// Offsets stay the same, so text and strings are then read from the original.
pub fn mask_escapes(source: &str) -> String {
    let (mut masked, mut is_escaped) = (String::with_capacity(source.len()), false);
    for character in source.chars() {
        match character {
            'u' | 'x' | '4'..='7' if is_escaped => masked.push('_'),
            _ if is_space(character) && !character.is_ascii_whitespace() => {
                masked.extend(std::iter::repeat_n(' ', character.len_utf8()));
            }
            _ => masked.push(character),
        }
        is_escaped = character == '\\' && !is_escaped;
    }
    masked
}

pub fn check_size(source: &str, config: &SyntaxConfig) -> Result<()> {
    if source.len() < MAX_CHAIN {
        return Ok(());
    }
    let (mut chain, mut branches) = (0, 0);
    for (token, _) in tokenize(source, false, config.clone()).map_while(Result::ok) {
        match token {
            Token::VariableStart | Token::BlockStart | Token::Comma => chain = 0,
            Token::Ident("elif") => branches += 1,
            _ => chain += 1,
        }
        if chain.max(branches) > MAX_CHAIN {
            return Err(Error::failed(format!(
                "the template chains more than {MAX_CHAIN} operators or branches"
            )));
        }
    }
    Ok(())
}

/// An expression that may turn out to be a tuple without brackets.
struct Candidate {
    start: usize,
    has_comma: bool,
}

/// Respells what only Jinja's parser takes: a unary `+`, the colon of `{% if a: %}`, `{% print %}`, a `{% do %}`
/// that is no call, and tuples without brackets. `None` if there is nothing of the kind.
pub fn repair(source: &str, syntax: &Syntax) -> Option<String> {
    let masked = mask_escapes(source);
    let Syntax { block_start, block_end, variable_start, variable_end, .. } = syntax;
    let after_print =
        format!(" {block_end}{variable_start} __printed {variable_end}{block_start} set __printed = 0 ");
    let mut edits: Vec<(usize, usize, &str)> = Vec::new();
    let (mut expects_operand, mut starts_tag, mut keyword, mut colon) = (true, false, "", None);
    // One for the tag, and one for each open bracket.
    let mut levels: Vec<Option<Candidate>> = vec![None];
    for (token, span) in tokenize(&masked, false, syntax.to_config().ok()?).map_while(Result::ok) {
        let (start, end) = (span.start_offset as usize, span.end_offset as usize);
        let (is_outermost, fresh) = (levels.len() == 1, Some(Candidate { start: end, has_comma: false }));
        let level = levels.last_mut()?;
        let ends_expression = match token {
            Token::VariableEnd | Token::BlockEnd | Token::BracketClose => true,
            Token::Ident("if" | "recursive") => keyword == "for" && is_outermost,
            Token::Colon => is_outermost,
            _ => false,
        };
        if let Some(tuple) = level.take_if(|_| ends_expression).filter(|candidate| candidate.has_comma) {
            edits.extend([(tuple.start, tuple.start, "("), (start, start, ")")]);
        }
        match token {
            Token::Plus if expects_operand => edits.push((start, end, " - -")),
            Token::BracketOpen if !expects_operand => levels.push(fresh),
            Token::ParenOpen | Token::BracketOpen | Token::BraceOpen => levels.push(None),
            Token::ParenClose | Token::BracketClose | Token::BraceClose => drop(levels.pop()),
            Token::VariableStart => (*level, keyword) = (fresh, ""),
            Token::Ident(word) if starts_tag => {
                (*level, keyword) = (fresh.filter(|_| matches!(word, "if" | "elif")), word);
                edits.extend((word == "print").then_some((start, end, "set __printed = ")));
                edits.extend((word == "do").then_some((start, end, "set __discarded = ")));
            }
            Token::Ident("in") if keyword == "for" && is_outermost && level.is_none() => *level = fresh,
            Token::Comma => level.iter_mut().for_each(|candidate| candidate.has_comma = true),
            Token::BlockEnd => {
                edits.extend(colon);
                edits.extend((keyword == "print").then_some((start, start, after_print.as_str())));
            }
            _ => {}
        }
        colon = matches!(token, Token::Colon).then_some((start, end, " "));
        expects_operand = match token {
            Token::Ident(word) => starts_tag || matches!(word, "and" | "or" | "not" | "in" | "if" | "else"),
            Token::Str(_) | Token::String(_) | Token::Int(_) | Token::Int128(_) | Token::Float(_) => false,
            _ => !matches!(token, Token::ParenClose | Token::BracketClose | Token::BraceClose),
        };
        starts_tag = matches!(token, Token::BlockStart);
    }
    edits.sort_unstable();
    let mut repaired = source.to_owned();
    for (start, end, text) in edits.iter().rev() {
        repaired.replace_range(*start..*end, text);
    }
    (!edits.is_empty()).then_some(repaired)
}
