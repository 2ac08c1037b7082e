//! Rewrites line statements and line comments as tags. minijinja has both, but treats the space around them
//! otherwise than Jinja.

use minijinja::machinery::{Token, tokenize};
use minijinja::syntax::SyntaxConfig;

use super::{Syntax, prepare};
use crate::error::Result;

pub fn expand(source: String, syntax: &Syntax) -> Result<String> {
    let (statement, comment) = (&syntax.line_statement_prefix, &syntax.line_comment_prefix);
    if statement.is_empty() && comment.is_empty() {
        return Ok(source);
    }
    let (config, masked) = (syntax.to_config()?, prepare::mask_escapes(&source));
    let (mut out, mut copied) = (String::new(), 0);
    while let Some((at, is_statement)) = next_prefix(&source, &masked, copied, syntax, &config) {
        out += source[copied..at].trim_end_matches(|symbol: char| symbol.is_whitespace() && symbol != '\n');
        if is_statement {
            let start = at + statement.len();
            let end = start + statement_length(&masked[start..], &config);
            // The statement takes the blank lines after it too. They stay in the tag, to keep the count of lines.
            let blank = &source[end..source.len() - source[end..].trim_start().len()];
            copied = end
                + if end + blank.len() == source.len() {
                    blank.len()
                } else {
                    blank.rfind('\n').map_or(0, |at| at + 1)
                };
            out.extend([&syntax.block_start, "+ ", &source[start..copied], " +", &syntax.block_end]);
        } else {
            out.extend([&syntax.comment_start, "+ +", &syntax.comment_end]);
            copied = source[at..].find('\n').map_or(source.len(), |length| at + length);
        }
    }
    Ok(out + &source[copied..])
}

/// Where the next prefix stands outside all tags, and whether it is a statement's.
fn next_prefix(
    source: &str,
    masked: &str,
    from: usize,
    syntax: &Syntax,
    config: &SyntaxConfig,
) -> Option<(usize, bool)> {
    let (statement, comment) = (&syntax.line_statement_prefix, &syntax.line_comment_prefix);
    let prefix_at = |at: usize| {
        let has = |prefix: &String| {
            !prefix.is_empty() && source.get(at..).is_some_and(|rest| rest.starts_with(prefix))
        };
        let starts_line = || {
            source[..at]
                .trim_end_matches([' ', '\t', '\x0b'])
                .chars()
                .next_back()
                .is_none_or(|last| last == '\n')
        };
        let is_statement =
            has(statement) && starts_line() && !(has(comment) && comment.len() > statement.len());
        // A tag that ends in `-` has taken the space that a prefix must start with.
        let follows_trimming_tag = || {
            let ends = [&syntax.block_end, &syntax.variable_end, &syntax.comment_end];
            source[..at].ends_with([' ', '\t'])
                && ends.iter().any(|end| source[..at].trim_end().ends_with(&format!("-{end}")))
        };
        ((is_statement || has(comment)) && !follows_trimming_tag()).then_some((at, is_statement))
    };
    tokenize(&masked[from..], false, config.clone()).map_while(Result::ok).find_map(|(token, span)| {
        let (start, end) = (from + span.start_offset as usize, from + span.end_offset as usize);
        let is_text =
            matches!(token, Token::TemplateData(_)) && !syntax.ends_in_raw_tag(masked[..start].trim_end());
        (start..end).take_while(|_| is_text).find_map(prefix_at)
    })
}

/// A statement ends with its line, unless a bracket is open.
fn statement_length(rest: &str, config: &SyntaxConfig) -> usize {
    let is_closed = |end: &usize| {
        let tokens = tokenize(&rest[..*end], true, config.clone()).map_while(Result::ok);
        let depth = tokens.map(|(token, _)| match token {
            Token::ParenOpen | Token::BracketOpen | Token::BraceOpen => 1,
            Token::ParenClose | Token::BracketClose | Token::BraceClose => -1,
            _ => 0,
        });
        depth.sum::<i64>() <= 0
    };
    rest.match_indices('\n').map(|(at, _)| at).find(is_closed).unwrap_or(rest.len())
}
