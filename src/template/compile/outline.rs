//! What can be told of a template without evaluating it, for `rplay doctor`.

use minijinja::machinery::ast::{BinOpKind, Expr};
use minijinja::machinery::{Token, parse_expr, tokenize};

use super::{Syntax, prepare};
use crate::bridge::PluginKind;
use crate::template::is_template;
use crate::value::Value;

/// Filters, and fields of a result, that never give a boolean.
const NEVER_BOOLEAN: [&str; 20] = [
    "count",
    "difference",
    "int",
    "intersect",
    "join",
    "length",
    "list",
    "lower",
    "regex_findall",
    "regex_search",
    "string",
    "trim",
    "upper",
    "files",
    "matched",
    "rc",
    "stderr",
    "stderr_lines",
    "stdout",
    "stdout_lines",
];
/// How many variables are followed from one to the next.
const MAX_HOPS: usize = 8;

/// The filters, tests and lookups that `source` names, each with its line within `source`.
pub fn plugins_in(source: &str, is_expression: bool) -> Vec<(PluginKind, String, u32)> {
    let masked = prepare::mask_escapes(source);
    let Ok(config) = Syntax::standard().to_config() else { return Vec::new() };
    let (tokens, spans): (Vec<_>, Vec<_>) =
        tokenize(&masked, is_expression, config).map_while(Result::ok).unzip();
    let mut found = Vec::new();
    for (index, span) in spans.iter().enumerate() {
        let mut note = |kind, name: String| found.push((kind, name, u32::from(span.start_line)));
        match &tokens[index..] {
            [Token::Ident("is"), Token::Ident("not"), rest @ ..] | [Token::Ident("is"), rest @ ..] => {
                dotted_name(rest).into_iter().for_each(|name| note(PluginKind::Test, name));
            }
            [Token::Pipe, rest @ ..] => {
                dotted_name(rest).into_iter().for_each(|name| note(PluginKind::Filter, name));
                match rest {
                    [
                        Token::Ident("map"),
                        Token::ParenOpen,
                        Token::Str(name),
                        Token::Comma | Token::ParenClose,
                        ..,
                    ] => {
                        note(PluginKind::Filter, (*name).to_owned());
                    }
                    [
                        Token::Ident("select" | "reject"),
                        Token::ParenOpen,
                        Token::Str(name),
                        Token::Comma | Token::ParenClose,
                        ..,
                    ]
                    | [
                        Token::Ident("selectattr" | "rejectattr"),
                        Token::ParenOpen,
                        _,
                        Token::Comma,
                        Token::Str(name),
                        Token::Comma | Token::ParenClose,
                        ..,
                    ] => {
                        note(PluginKind::Test, (*name).to_owned());
                    }
                    _ => {}
                }
            }
            [
                Token::Ident("lookup" | "query" | "q"),
                Token::ParenOpen,
                Token::Str(name),
                Token::Comma | Token::ParenClose,
                ..,
            ] => {
                note(PluginKind::Lookup, (*name).to_owned());
            }
            _ => {}
        }
    }
    found
}

fn dotted_name(tokens: &[Token<'_>]) -> Option<String> {
    let [Token::Ident(first), rest @ ..] = tokens else { return None };
    let parts = rest
        .chunks(2)
        .map_while(|pair| if let [Token::Dot, Token::Ident(part)] = pair { Some(*part) } else { None });
    Some([*first].into_iter().chain(parts).collect::<Vec<_>>().join("."))
}

/// Whether a condition can give something other than a boolean, which only ansible-core 2.18 accepted.
/// `variable` gives a variable as it was written.
pub fn gives_no_boolean(condition: &str, variable: &dyn Fn(&str) -> Option<Value>) -> bool {
    let expression = lone_expression(condition).unwrap_or(condition);
    expression.trim().is_empty() || text_gives_no_boolean(expression, variable, MAX_HOPS)
}

fn lone_expression(text: &str) -> Option<&str> {
    text.trim().strip_prefix("{{")?.strip_suffix("}}").filter(|inner| !is_template(inner))
}

fn text_gives_no_boolean(source: &str, variable: &dyn Fn(&str) -> Option<Value>, hops: usize) -> bool {
    let masked = prepare::mask_escapes(source);
    prepare::check_size(&format!("{{{{ {masked} }}}}"), &Default::default()).is_ok()
        && parse_expr(&masked).is_ok_and(|expression| is_no_boolean(&expression, variable, hops))
}

fn is_no_boolean(expression: &Expr<'_>, variable: &dyn Fn(&str) -> Option<Value>, hops: usize) -> bool {
    let inner = |expression| is_no_boolean(expression, variable, hops);
    match expression {
        Expr::Const(constant) => constant.value.kind() != minijinja::value::ValueKind::Bool,
        Expr::List(_) | Expr::Map(_) => true,
        Expr::BinOp(binary) if matches!(binary.op, BinOpKind::ScAnd | BinOpKind::ScOr) => {
            inner(&binary.left) || inner(&binary.right)
        }
        Expr::Filter(filter) if matches!(filter.name, "default" | "d") => {
            filter.expr.as_ref().is_some_and(inner)
        }
        Expr::Filter(filter) => NEVER_BOOLEAN.contains(&filter.name.trim_start_matches("ansible.builtin.")),
        Expr::GetAttr(access) if NEVER_BOOLEAN.contains(&access.name) => true,
        _ => match written(expression, variable) {
            Some(Value::Str(text)) if text.contains("{%") => false,
            Some(Value::Str(text)) => lone_expression(&text)
                .is_none_or(|source| hops > 0 && text_gives_no_boolean(source, variable, hops - 1)),
            value => value.is_some_and(|value| value.as_bool().is_none()),
        },
    }
}

/// The value of a variable, or of a field within one.
fn written(expression: &Expr<'_>, variable: &dyn Fn(&str) -> Option<Value>) -> Option<Value> {
    match expression {
        Expr::Var(name) => variable(name.id),
        Expr::GetAttr(access) => written(&access.expr, variable)?.get(access.name).cloned(),
        _ => None,
    }
}

/// Whether a template assembles the text of a list or a dict, which ansible-core 2.18 then read as one.
pub fn builds_list_as_text(source: &str) -> bool {
    let Ok(config) = Syntax::standard().to_config() else { return false };
    let masked = prepare::mask_escapes(source);
    let mut text = String::new();
    for (token, _) in tokenize(&masked, false, config).map_while(Result::ok) {
        match token {
            Token::TemplateData(data) => text.push_str(data),
            Token::VariableStart => text.push('x'),
            _ => {}
        }
    }
    // `[{{ address }}]` is text for either release.
    let is_bracketed = [('[', ']'), ('{', '}')]
        .iter()
        .any(|(open, close)| text.starts_with(*open) && text.trim_end().ends_with(*close));
    is_template(source) && is_bracketed && text.contains([',', '\'', '"'])
}
