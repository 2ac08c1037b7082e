//! Python's string literals, and literal data.

use minijinja::machinery::{ast, parse_expr};

use super::prepare;
use crate::python::escape;
use crate::value::{Map, Value};

/// Decodes one or more quoted strings written side by side. `None` for a bad escape.
pub fn decode_strings(source: &str, keep_backslashes: bool) -> Option<String> {
    let mut out = String::with_capacity(source.len());
    let mut characters = source.chars();
    while let Some(quote) = characters.find(|character| matches!(character, '\'' | '"')) {
        while let Some(character) = characters.next().filter(|character| *character != quote) {
            match character {
                '\\' if keep_backslashes => out.extend(['\\', characters.next()?]),
                '\\' if let Some(rest) = characters.as_str().strip_prefix('\n') => characters = rest.chars(),
                // A character by its Unicode name.
                '\\' if characters.as_str().starts_with('N') => return None,
                '\\' => {
                    let (character, rest) = escape::read(characters.as_str())?;
                    out.push(character);
                    characters = rest.chars();
                }
                _ => out.push(character),
            }
        }
    }
    Some(out)
}

/// Python's `ast.literal_eval`.
pub fn python_literal(source: &str) -> Option<Value> {
    let masked = prepare::mask_escapes(source);
    prepare::check_size(&format!("{{{{ {masked} }}}}"), &Default::default()).ok()?;
    literal(&parse_expr(&masked).ok()?, source)
}

fn literal(expression: &ast::Expr<'_>, source: &str) -> Option<Value> {
    let list =
        |items: &[ast::Expr<'_>]| items.iter().map(|item| literal(item, source)).collect::<Option<Vec<_>>>();
    match expression {
        ast::Expr::Const(constant) => {
            let spelt = prepare::spelling(source, constant.span());
            // Jinja's lower-case spellings are not Python, which is why JSON text stayed text.
            (!matches!(spelt, "true" | "false" | "none")).then(|| scalar(&constant.value, spelt, false))?
        }
        ast::Expr::UnaryOp(unary) if matches!(unary.op, ast::UnaryOpKind::Neg) => {
            match literal(&unary.expr, source)? {
                Value::Int(number) => Some(Value::Int(number.checked_neg()?)),
                Value::Float(number) => Some(Value::Float(-number)),
                _ => None,
            }
        }
        ast::Expr::List(node) => list(&node.items).map(Value::from),
        ast::Expr::Tuple(node) => list(&node.items).map(Value::from),
        ast::Expr::Map(node) => {
            Some(Map::from_iter(list(&node.keys)?.into_iter().zip(list(&node.values)?)).into())
        }
        _ => None,
    }
}

/// A constant that minijinja parsed from `spelt`. `None` if Python would refuse it.
pub fn scalar(constant: &minijinja::Value, spelt: &str, keep_backslashes: bool) -> Option<Value> {
    use minijinja::value::ValueKind;
    match constant.kind() {
        ValueKind::String => decode_strings(spelt, keep_backslashes).map(Value::from),
        ValueKind::Bool => Some(constant.is_true().into()),
        ValueKind::Number if constant.is_integer() => {
            let number = i128::try_from(constant.clone()).ok()?;
            let has_leading_zero = matches!(spelt.as_bytes(), [b'0', b'0'..=b'9', ..]) && number != 0;
            (!has_leading_zero).then_some(number.into())
        }
        ValueKind::Number => f64::try_from(constant.clone()).ok().map(Value::from),
        _ => Some(Value::Null),
    }
}
