//! Talos's strategic merge of two decoded values.

use crate::error::{Error, Result};
use crate::talos::config::dialect::Fields;
use crate::talos::config::schema::{Field, Scalar, Shape, record};
use crate::value::{Map, Value};

pub fn merge(old: &mut Value, new: &Value, shape: &Shape, path: &str) -> Result<()> {
    match (new, shape) {
        (Value::Null, _) => {}
        _ if old.is_null() => *old = new.clone(),
        (Value::Map(new), Shape::Record(name)) => {
            let Some(old) = old.as_map_mut() else { return Ok(()) };
            for field in &record(name).fields {
                merge_field(old, new.get(field.name), field, &format!("{path}.{}", field.name))?;
            }
        }
        (_, Shape::Argument) if new.is_truthy() => *old = new.clone(),
        (Value::Map(entries), _) => {
            let inner = if let Shape::Map(inner) = shape { inner } else { &Shape::Any };
            let old = old.as_map_mut().ok_or_else(|| mismatch(new, path))?;
            for (key, value) in entries.iter() {
                merge(
                    old.entries_mut().entry(key.clone()).or_default(),
                    value,
                    inner,
                    &format!("{path}.{key}"),
                )?;
            }
        }
        (Value::List(items), _) => {
            old.as_list_mut().ok_or_else(|| mismatch(new, path))?.extend(items.to_vec())
        }
        _ if matches!(old, Value::Map(_) | Value::List(_)) => return Err(mismatch(new, path)),
        // An empty text or a zero cannot be told from a field that the patch leaves out.
        _ if new.is_truthy() || new.as_bool().is_some() => *old = new.clone(),
        _ => {}
    }
    Ok(())
}

fn merge_field(fields: &mut Map, new: Option<&Value>, field: &Field, path: &str) -> Result<()> {
    let is_record = matches!(field.shape, Shape::Record(_));
    let Some(new) = new else {
        if field.reset || (!field.optional && matches!(field.shape, Shape::Scalar(Scalar::Flag))) {
            fields.remove(field.name);
        } else if let Some(old) = fields.get_mut(field.name).filter(|_| is_record && !field.optional) {
            merge(old, &Map::new().into(), &field.shape, path)?;
        }
        return Ok(());
    };
    let old = fields.entries_mut().entry(field.name.into()).or_default();
    match &field.shape {
        Shape::List(item) if !field.merge_keys.is_empty() => merge_by_key(old, new, field, item, path)?,
        _ if field.replace || (field.optional && !is_record) => *old = new.clone(),
        shape => merge(old, new, shape, path)?,
    }
    Ok(())
}

fn merge_by_key(old: &mut Value, new: &Value, field: &Field, shape: &Shape, path: &str) -> Result<()> {
    let mut items = old.as_list().unwrap_or_default().to_vec();
    for item in new.as_list().unwrap_or_default() {
        let key = field.merge_keys.iter().find(|key| item.flag(key));
        match key.and_then(|key| items.iter_mut().find(|existing| existing.at(key) == item.at(key))) {
            Some(existing) if field.replace => *existing = item.clone(),
            Some(existing) => merge(existing, item, shape, path)?,
            None => items.push(item.clone()),
        }
    }
    *old = items.into();
    Ok(())
}

fn mismatch(new: &Value, path: &str) -> Error {
    Error::parse(format!("the patch gives {} another type than it has", path.trim_start_matches('.')))
        .at(new.position())
        .with_hint("remove it first, with $$patch: delete")
}
