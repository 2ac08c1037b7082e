//! Just enough of a TOML writer for `--toml`.

use crate::error::{Error, Result};
use crate::python::json;
use crate::value::{Map, Value};

pub fn dump(root: &Map) -> Result<String> {
    let mut text = String::new();
    table(&[], root, &mut text)?;
    Ok(text.trim_start().to_owned())
}

fn table(path: &[String], entries: &Map, text: &mut String) -> Result<()> {
    let plain: Vec<_> = entries.iter().filter(|(_, value)| value.as_map().is_none()).collect();
    if !path.is_empty() && (entries.is_empty() || !plain.is_empty()) {
        *text += &format!("\n[{}]\n", path.join("."));
    }
    for (name, value) in plain {
        *text += &(assignment(name, value)? + "\n");
    }
    for (name, inner) in entries.iter().filter_map(|(name, value)| Some((name, value.as_map()?))) {
        table(&[path, &[key(name)]].concat(), inner, text)?;
    }
    Ok(())
}

fn assignment(name: &Value, value: &Value) -> Result<String> {
    Ok(format!("{} = {}", key(name), inline(value).map_err(|error| error.context(name))?))
}

fn key(name: &Value) -> String {
    let name = name.json_key();
    let is_bare = |character: char| character.is_ascii_alphanumeric() || "_-".contains(character);
    if !name.is_empty() && name.chars().all(is_bare) { name } else { quoted(&name) }
}

fn quoted(text: &str) -> String {
    json::dumps(&text.into(), None, false, false).replace('\x7f', "\\u007f")
}

fn inline(value: &Value) -> Result<String> {
    Ok(match value {
        Value::Null => return Err(Error::failed("TOML has no null").with_hint("use --yaml or JSON")),
        Value::Vault(_) => return Err(Error::failed("TOML has no !vault").with_hint("use --yaml or JSON")),
        Value::Bool(flag) => flag.to_string(),
        Value::Int(_) | Value::Float(_) | Value::Date(_) => value.to_string(),
        Value::Str(text) => quoted(text),
        Value::List(items) => {
            format!("[{}]", items.iter().map(inline).collect::<Result<Vec<_>>>()?.join(", "))
        }
        Value::Map(map) => {
            let entries: Result<Vec<_>> = map.iter().map(|(name, value)| assignment(name, value)).collect();
            format!("{{{}}}", entries?.join(", "))
        }
    })
}
