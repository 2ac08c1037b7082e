//! Values as JSON, keeping their types and trust and leaving out secrets.
//!
//! Anything that JSON cannot say is an object with one key: `map` (keys and values in turn),
//! `template`, `vault`, `date`, `int`, `float` or `withheld`.

use std::borrow::Cow;

use serde_json::{Value as Json, json};

use crate::secrets::Masker;
use crate::value::{Map, Mark, Text, Value};

/// A deeper value is withheld, since the JSON reader would refuse its line.
const MAX_DEPTH: usize = 50;

/// With `hides`, as under `no_log`, only the shape, the flags and `rc` are kept.
pub fn encode(value: &Value, hides: bool) -> Json {
    encode_at(value, hides, 0)
}

fn encode_at(value: &Value, hides: bool, depth: usize) -> Json {
    match value {
        _ if depth > MAX_DEPTH => withheld(),
        Value::Null => Json::Null,
        Value::Bool(flag) => json!(flag),
        Value::List(items) => items.iter().map(|item| encode_at(item, hides, depth + 1)).collect(),
        Value::Map(map) => {
            let entry = |(key, value): (&Value, &Value)| {
                [
                    key.as_str().map_or_else(|| encode_at(key, false, depth), Json::from),
                    encode_at(value, hides && key.as_str() != Some("rc"), depth + 1),
                ]
            };
            // `json!` would copy the entries, once for each level of nesting.
            Json::from_iter([("map", map.iter().flat_map(entry).collect::<Json>())])
        }
        _ if hides => withheld(),
        Value::Int(number) => value.as_i64().map_or_else(|| json!({ "int": number.to_string() }), Json::from),
        Value::Float(number) => json!({ "float": number.to_string() }),
        Value::Date(iso) => json!({ "date": iso }),
        Value::Vault(ciphertext) => json!({ "vault": ciphertext.as_str() }),
        Value::Str(text) => match text.mark() {
            Some(Mark::Trusted(_)) => json!({ "template": text.as_str() }),
            Some(Mark::Decrypted(ciphertext)) => json!({ "vault": ciphertext.as_str() }),
            None => text.as_str().into(),
        },
    }
}

fn withheld() -> Json {
    json!({ "withheld": true })
}

pub fn withholds(json: &Json) -> bool {
    match json {
        Json::Array(items) => items.iter().any(withholds),
        Json::Object(object) => object.contains_key("withheld") || object.values().any(withholds),
        _ => false,
    }
}

/// `fresh` is the same value, read again. `title` names the task that made it.
pub fn decode(json: &Json, fresh: Option<&Value>, title: &str) -> Value {
    let tagged = |tag| json.get(tag).and_then(Json::as_str);
    if let Some(items) = json.as_array() {
        let fresh = fresh.and_then(Value::as_list).unwrap_or_default();
        items.iter().enumerate().map(|(index, item)| decode(item, fresh.get(index), title)).collect()
    } else if let Some(entries) = json.get("map").and_then(Json::as_array) {
        let entry = |[key, value]: &[Json; 2]| {
            let key = decode(key, None, title);
            let value =
                decode(value, fresh.and_then(Value::as_map).and_then(|map| map.entries().get(&key)), title);
            (key, value)
        };
        entries.as_chunks().0.iter().map(entry).collect::<Map>().into()
    } else if !json.is_object() {
        json.clone().into()
    } else {
        (tagged("template").map(|text| Text::trusted(text, None).into()))
            .or_else(|| tagged("vault").map(|text| Value::Vault(text.into())))
            .or_else(|| tagged("date").map(|iso| Value::Date(iso.into())))
            .or_else(|| tagged("int")?.parse().ok().map(Value::Int))
            .or_else(|| tagged("float")?.parse().ok().map(Value::Float))
            .or_else(|| fresh.cloned())
            .unwrap_or_else(|| unavailable(title))
    }
}

/// A template that fails whatever reads it, in a way that `default` cannot hide.
fn unavailable(title: &str) -> Value {
    let title = title.replace(['\'', '\\', '{', '}', '[', ']', '\n'], "?");
    let message = format!(
        "the journal does not hold this part of the result of \"{title}\"; run again with --start-at-task \"{title}\""
    );
    Text::trusted(format!("{{{{ undef() | mandatory('{message}') }}}}"), None).into()
}

/// A line of the journal, with each value that holds a known secret withheld.
pub fn without_secrets(line: String, masker: &Masker) -> String {
    if matches!(masker.mask(&line), Cow::Borrowed(_)) {
        return line;
    }
    let mut parsed: Json = serde_json::from_str(&line).unwrap_or_default();
    for body in parsed.as_object_mut().into_iter().flat_map(|line| line.values_mut()) {
        body.pointer_mut("/run/data").into_iter().for_each(|data| scrub(data, masker));
        if let Some(Json::String(title)) = body.pointer_mut("/task/title") {
            *title = masker.mask(title).into_owned();
        }
    }
    parsed.to_string()
}

fn scrub(json: &mut Json, masker: &Masker) {
    let is_secret = |json: &Json| match json {
        Json::String(text) => matches!(masker.mask(text), Cow::Owned(_)),
        Json::Number(number) => matches!(masker.mask(&number.to_string()), Cow::Owned(_)),
        _ => false,
    };
    // The first keys name parts of the record itself, and must stay even if a secret is such a word.
    let is_own_key = |key: &&Json| {
        ["result", "effects", "inclusion", "changed", "failed", "skipped", "stdout"]
            .iter()
            .any(|own| *key == own)
    };
    let has_secret_key = json
        .get("map")
        .and_then(Json::as_array)
        .is_some_and(|entries| entries.iter().step_by(2).filter(|key| !is_own_key(key)).any(is_secret));
    if is_secret(json)
        || has_secret_key
        || json.as_object().is_some_and(|tagged| tagged.values().any(is_secret))
    {
        *json = withheld();
    } else if let Some(entries) = json.get_mut("map").and_then(Json::as_array_mut) {
        entries.iter_mut().skip(1).step_by(2).for_each(|value| scrub(value, masker));
    } else if let Some(items) = json.as_array_mut() {
        items.iter_mut().for_each(|item| scrub(item, masker));
    }
}

#[cfg(test)]
mod tests {
    use super::*;
    use crate::value::map;

    #[test]
    fn values_keep_their_types_and_trust() {
        let value = Value::from(map! {
            1 => vec![Value::Float(1.0), Value::Int(1 << 100), Value::Date("2024-02-29".into()), Value::Null],
            "code" => Text::trusted("{{ a }}", None),
            "data" => "{{ a }}",
            "map" => map! { "withheld" => true },
        });
        let encoded = encode(&value, false);
        let decoded = decode(&encoded, None, "Task");
        assert_eq!(decoded.repr(), value.repr());
        assert_eq!(
            ["code", "data"].map(|key| decoded.get(key).unwrap().as_text().unwrap().is_trusted()),
            [true, false]
        );
        assert!(!withholds(&encoded));
    }
}
