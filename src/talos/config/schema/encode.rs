//! Lays decoded values out as Talos writes them: in the schema's order, without empty fields.

use super::{Field, Record, Scalar, Shape, record};
use crate::value::{Map, Value};

pub fn encode(fields: &Map, record: &Record) -> Map {
    let mut encoded = Map::new();
    for field in &record.fields {
        match fields.get(field.name).filter(|value| is_set(value, field)) {
            Some(value) => encoded.insert(field.name, encode_value(value, &field.shape)),
            None if field.always => encoded.insert(field.name, encode_value(&empty(field), &field.shape)),
            None => None,
        };
    }
    let unknown = fields.iter().filter(|(key, _)| key.as_str().and_then(|key| record.field(key)).is_none());
    encoded.extend(unknown.map(|(key, value)| (key.clone(), encode_value(value, &Shape::Any))));
    encoded
}

fn encode_value(value: &Value, shape: &Shape) -> Value {
    let inner = match shape {
        Shape::List(inner) | Shape::Map(inner) => inner,
        _ => &Shape::Any,
    };
    match (value, shape) {
        (Value::Map(fields), Shape::Record(name)) => encode(fields, record(name)).into(),
        (Value::List(items), _) => items.iter().map(|item| encode_value(item, inner)).collect(),
        (Value::Map(entries), _) => {
            let mut sorted: Map =
                entries.iter().map(|(key, item)| (key, encode_value(item, inner))).collect();
            sorted.entries_mut().sort_by(|left, _, right, _| left.as_str().cmp(&right.as_str()));
            sorted.into()
        }
        _ => value.clone(),
    }
}

fn is_set(value: &Value, field: &Field) -> bool {
    !value.is_null() && (field.optional || !is_empty(value, &field.shape))
}

pub fn is_empty(value: &Value, shape: &Shape) -> bool {
    let (Value::Map(fields), Shape::Record(name)) = (value, shape) else { return !value.is_truthy() };
    let field = |key: &Value| record(name).field(key.as_str()?);
    fields.iter().all(|(key, value)| field(key).is_some_and(|field| !is_set(value, field)))
}

fn empty(field: &Field) -> Value {
    match field.shape {
        _ if field.optional => Value::Null,
        Shape::Any => Value::Null,
        Shape::Scalar(Scalar::Flag) => false.into(),
        Shape::Scalar(Scalar::Integer { .. }) => 0.into(),
        Shape::Scalar(_) | Shape::Choice(_) | Shape::Argument => field.zero.unwrap_or_default().into(),
        Shape::List(_) => Vec::<Value>::new().into(),
        Shape::Map(_) | Shape::Record(_) => Map::new().into(),
    }
}

/// `value` as talhelper's templates see it: with every field, under its Go name.
pub fn template_view(value: &Value, shape: &Shape) -> Value {
    match (value, shape) {
        (Value::Map(fields), Shape::Record(name)) => {
            let view = |field: &Field| {
                let value = fields.get(field.name).cloned().unwrap_or_else(|| empty(field));
                (field.template_name, template_view(&value, &field.shape))
            };
            record(name).fields.iter().map(view).collect::<Map>().into()
        }
        (Value::Map(entries), Shape::Map(inner)) => {
            entries.iter().map(|(key, item)| (key, template_view(item, inner))).collect::<Map>().into()
        }
        (Value::List(items), Shape::List(inner)) => {
            items.iter().map(|item| template_view(item, inner)).collect()
        }
        _ => value.clone(),
    }
}
