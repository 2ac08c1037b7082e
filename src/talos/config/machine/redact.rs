//! Keeps the secrets of machine configs out of output.

use base64::Engine;
use base64::prelude::BASE64_STANDARD;

use super::{record_name, to_yaml};
use crate::secrets::Masker;
use crate::talos::config::dialect::Fields;
use crate::talos::config::schema::{Field, Shape, record};
use crate::value::{Map, Value};

/// Gives the keys, tokens and passwords of a config's documents to the masker.
pub fn mask_secrets(masker: &Masker, documents: &[Value]) {
    documents.iter().for_each(|document| mask_record(masker, document, record_name(document.text("kind"))));
}

pub fn mask_record(masker: &Masker, value: &Value, record: &'static str) {
    visit(&mut value.clone(), &Shape::Record(record), &mut |field, value| {
        if let Some(text) = value.as_str().filter(|_| field.is_some_and(|field| field.secret)) {
            masker.add(text);
            let decoded = BASE64_STANDARD.decode(text).ok().and_then(|bytes| String::from_utf8(bytes).ok());
            decoded.inspect(|pem| masker.add(pem));
        }
    });
}

/// Two configs as YAML to compare, without secrets, file contents or environments. Each hidden value
/// gets a number, so that a change to one still shows.
pub fn redacted_texts(before: &[Value], after: &[Value]) -> [String; 2] {
    let mut seen = Vec::new();
    [before, after].map(|documents| {
        let mut documents = documents.to_vec();
        for document in &mut documents {
            let shape = Shape::Record(record_name(document.text("kind")));
            let header: Vec<_> = ["apiVersion", "kind", "name"]
                .into_iter()
                .filter_map(|key| Some((key, document.as_map_mut()?.remove(key)?)))
                .collect();
            visit(document, &shape, &mut |_, value| hide(value, &mut seen));
            let fields = document.as_map().cloned().unwrap_or_default();
            *document = header
                .into_iter()
                .map(|(key, value)| (key.into(), value))
                .chain(fields)
                .collect::<Map>()
                .into();
        }
        to_yaml(&documents)
    })
}

fn hide(value: &mut Value, seen: &mut Vec<Value>) {
    if let Some(items) = value.as_list_mut() {
        items.iter_mut().for_each(|item| hide(item, seen));
    } else if let Some(map) = value.as_map_mut() {
        map.entries_mut().values_mut().for_each(|item| hide(item, seen));
    } else if value.as_str().is_some_and(|text| !text.is_empty()) || value.as_i64().is_some() {
        let number = seen.iter().position(|known| known == value).unwrap_or(seen.len());
        if number == seen.len() {
            seen.push(value.clone());
        }
        *value = format!("(hidden {})", number + 1).into();
    }
}

/// Visits each secret or private field, and with `None` each that the schema lacks, which may be either.
fn visit(value: &mut Value, shape: &Shape, visitor: &mut dyn FnMut(Option<&Field>, &mut Value)) {
    match shape {
        Shape::List(inner) => {
            value.as_list_mut().into_iter().flatten().for_each(|item| visit(item, inner, visitor))
        }
        Shape::Map(inner) => {
            let items = value.as_map_mut().into_iter().flat_map(|map| map.entries_mut().values_mut());
            items.for_each(|item| visit(item, inner, visitor));
        }
        Shape::Record(name) => {
            for (key, item) in value.as_map_mut().into_iter().flat_map(|map| map.entries_mut()) {
                match key.as_str().and_then(|key| record(name).field(key)) {
                    Some(field) if !field.secret && !field.private => visit(item, &field.shape, visitor),
                    field => visitor(field, item),
                }
            }
        }
        _ => {}
    }
}
