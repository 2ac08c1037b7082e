//! Gets source ready for minijinja's parser, where Jinja's would accept more.

use minijinja::machinery::{Span, Token, tokenize};
use minijinja::syntax::SyntaxConfig;

use crate::error::{Error, Result};

/// The parser recurses without a limit of its own on chains of operators and of `elif`.
const MAX_CHAIN: usize = 5000;

pub fn spelling(source: &str, span: Span) -> &str {
    source.get(span.start_offset as usize..span.end_offset as usize).unwrap_or_default()
}

/// Hides the escapes that minijinja can refuse, such as the `\u` of `C:\users`. Offsets stay the
/// same, so text and strings are then read from the original.
pub fn mask_escapes(source: &str) -> String {
    let mut masked = String::with_capacity(source.len());
    let mut characters = source.chars();
    while let Some(character) = characters.next() {
        masked.push(character);
        if character == '\\' {
            masked.extend(
                characters.next().map(|next| if matches!(next, 'u' | 'x' | '4'..='7') { '_' } else { next }),
            );
        }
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

/// Drops each unary `+` and the colon of `{% if a: %}`, and puts brackets around each bare tuple.
/// `None` if there is nothing of the kind.
pub fn repair(source: &str, config: &SyntaxConfig) -> Option<String> {
    let masked = mask_escapes(source);
    let mut edits: Vec<(usize, usize, &str)> = Vec::new();
    let (mut depth, mut expects_operand, mut in_for, mut starts_tag) = (0, true, false, false);
    // Where an expression that may be a bare tuple starts, and whether it has shown a comma.
    let mut candidate: Option<(usize, bool)> = None;
    let mut colon = None;
    for (token, span) in tokenize(&masked, false, config.clone()).map_while(Result::ok) {
        let (start, end) = (span.start_offset as usize, span.end_offset as usize);
        let ends_iterable = in_for && depth == 0 && matches!(token, Token::Ident("if" | "recursive"));
        if (ends_iterable || matches!(token, Token::VariableEnd | Token::BlockEnd))
            && let Some((opening, true)) = candidate.take()
        {
            edits.extend([(opening, opening, "("), (start, start, ")")]);
        }
        match token {
            Token::Plus if expects_operand => edits.push((start, end, " ")),
            Token::ParenOpen | Token::BracketOpen | Token::BraceOpen => depth += 1,
            Token::ParenClose | Token::BracketClose | Token::BraceClose => depth -= 1,
            Token::VariableStart => (candidate, in_for) = (Some((end, false)), false),
            Token::Ident(keyword) if starts_tag => in_for = keyword == "for",
            Token::Ident("in") if in_for && candidate.is_none() => candidate = Some((end, false)),
            Token::Comma if depth == 0 => candidate = candidate.map(|(opening, _)| (opening, true)),
            _ => {}
        }
        edits.extend(colon.filter(|_| matches!(token, Token::BlockEnd)));
        colon = matches!(token, Token::Colon).then_some((start, end, " "));
        starts_tag = matches!(token, Token::BlockStart);
        expects_operand = match token {
            Token::Ident(word) => matches!(word, "and" | "or" | "not" | "in" | "if" | "else" | "elif"),
            Token::Str(_) | Token::String(_) | Token::Int(_) | Token::Int128(_) | Token::Float(_) => false,
            _ => !matches!(token, Token::ParenClose | Token::BracketClose | Token::BraceClose),
        };
    }
    edits.sort_unstable();
    let mut repaired = source.to_owned();
    for (start, end, text) in edits.iter().rev() {
        repaired.replace_range(*start..*end, text);
    }
    (!edits.is_empty()).then_some(repaired)
}
