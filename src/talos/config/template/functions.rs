//! The functions of Go templates and of sprig that rplay supports.

use base64::Engine;
use base64::prelude::BASE64_STANDARD;

use crate::error::{Error, Result};
use crate::talos::config::environment::Environment;
use crate::value::Value::{self, Int, List, Map, Str};

#[rustfmt::skip]
pub const NAMES: &[&str] = &[
    "and", "or", "not", "eq", "ne", "lt", "le", "gt", "ge", "len", "index", "printf", "default", "empty", "ternary",
    "contains", "hasPrefix", "hasSuffix", "trim", "trimPrefix", "trimSuffix", "replace", "upper", "lower", "quote",
    "squote", "toString", "indent", "nindent", "b64enc", "splitList", "join", "list", "first", "last", "has", "env",
];

pub fn call(name: &str, arguments: &[Value], environment: &Environment) -> Result<Value> {
    Ok(match (name, arguments) {
        ("not" | "empty", [value]) => (!value.is_truthy()).into(),
        ("eq", [value, others @ ..]) if !others.is_empty() => others.contains(value).into(),
        ("ne", [left, right]) => (left != right).into(),
        ("lt", [Int(left), Int(right)]) | ("gt", [Int(right), Int(left)]) => (left < right).into(),
        ("le", [Int(left), Int(right)]) | ("ge", [Int(right), Int(left)]) => (left <= right).into(),
        ("len", [Str(text)]) => text.len().into(),
        ("len", [List(items)]) => items.len().into(),
        ("len", [Map(map)]) => map.len().into(),
        ("index", [value, keys @ ..]) => keys.iter().try_fold(value.clone(), index)?,
        ("printf", [Str(format), values @ ..]) => printf(format, values)?.into(),
        ("default", [fallback, value]) => if value.is_truthy() { value } else { fallback }.clone(),
        ("ternary", [yes, no, Value::Bool(flag)]) => if *flag { yes } else { no }.clone(),
        ("contains", [Str(part), Str(text)]) => text.contains(part.as_str()).into(),
        ("hasPrefix", [Str(part), Str(text)]) => text.starts_with(part.as_str()).into(),
        ("hasSuffix", [Str(part), Str(text)]) => text.ends_with(part.as_str()).into(),
        ("trim", [Str(text)]) => text.trim().into(),
        ("trimPrefix", [Str(part), Str(text)]) => text.strip_prefix(part.as_str()).unwrap_or(text).into(),
        ("trimSuffix", [Str(part), Str(text)]) => text.strip_suffix(part.as_str()).unwrap_or(text).into(),
        ("replace", [Str(old), Str(new), Str(text)]) => text.replace(old.as_str(), new).into(),
        ("upper", [Str(text)]) => text.to_uppercase().into(),
        ("lower", [Str(text)]) => text.to_lowercase().into(),
        ("quote", [value]) => quote(&print(value)?).into(),
        ("squote", [value]) => format!("'{}'", print(value)?).into(),
        ("toString", [value]) => print(value)?.into(),
        ("indent" | "nindent", [Int(width @ 0..=200), Str(text)]) => {
            let line_start = format!("\n{}", " ".repeat(*width as usize));
            let first = if name == "indent" { &line_start[1..] } else { &line_start };
            format!("{first}{}", text.replace('\n', &line_start)).into()
        }
        ("b64enc", [Str(text)]) => BASE64_STANDARD.encode(text.as_bytes()).into(),
        ("splitList", [Str(separator), Str(text)]) => text.split(separator.as_str()).collect(),
        ("join", [Str(separator), List(items)]) => join(items, separator)?.into(),
        ("list", items) => items.iter().collect(),
        ("first", [List(items)]) => items.first().into(),
        ("last", [List(items)]) => items.last().into(),
        ("has", [item, List(items)]) => items.contains(item).into(),
        ("env", [Str(name)]) => environment.variable(name).unwrap_or_default().into(),
        _ => return Err(Error::parse(format!("{name} does not take these arguments"))),
    })
}

pub fn print(value: &Value) -> Result<String> {
    match value {
        Value::Null => Err(Error::parse("a value that it prints is not set")),
        Map(_) => Err(Error::parse("printing a whole map is not supported")),
        List(items) => Ok(format!("[{}]", join(items, " ")?)),
        scalar => Ok(scalar.json_key()),
    }
}

fn join(items: &[Value], separator: &str) -> Result<String> {
    Ok(items.iter().map(print).collect::<Result<Vec<_>>>()?.join(separator))
}

fn quote(text: &str) -> String {
    serde_json::Value::from(text).to_string()
}

fn index(container: Value, key: &Value) -> Result<Value> {
    match (&container, key) {
        (Map(map), Str(key)) => Some(map.get(key).cloned().unwrap_or_else(|| "".into())),
        (List(items), Int(place)) => usize::try_from(*place).ok().and_then(|place| items.get(place).cloned()),
        _ => None,
    }
    .ok_or_else(|| Error::parse("index finds no such item"))
}

fn printf(format: &str, values: &[Value]) -> Result<String> {
    let unsupported = || Error::parse("printf supports %s, %d, %v, %t, %q and %%, with one argument each");
    let (mut text, mut letters, mut values) = (String::new(), format.chars(), values.iter());
    while let Some(letter) = letters.next() {
        match (letter, if letter == '%' { letters.next() } else { None }) {
            ('%', Some('%')) => text.push('%'),
            ('%', Some('s' | 'd' | 'v' | 't')) => text += &print(values.next().ok_or_else(unsupported)?)?,
            ('%', Some('q')) => text += &quote(&print(values.next().ok_or_else(unsupported)?)?),
            ('%', _) => return Err(unsupported()),
            _ => text.push(letter),
        }
    }
    values.next().map_or(Ok(text), |_| Err(unsupported()))
}
