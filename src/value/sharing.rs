//! Stores once what two values have in common. The hosts of a fleet report mostly the same facts.

use std::sync::Arc;

use super::{Map, Value};

impl Map {
    /// An equal map, built from the parts of `model` that cannot be told apart from its own.
    pub fn sharing_with(&self, model: &Map) -> Map {
        let entries = self.iter().map(|(key, value)| match model.entries().get_key_value(key) {
            Some((model_key, model_value)) => (share(key, model_key), share(value, model_value)),
            None => (key.clone(), value.clone()),
        });
        entries.collect()
    }
}

fn share(value: &Value, model: &Value) -> Value {
    match (value, model) {
        _ if is_indistinguishable(value, model) => model.clone(),
        (Value::Map(map), Value::Map(model)) => map.sharing_with(model).into(),
        (Value::List(items), Value::List(model)) => {
            let shared = |(index, item)| share(item, model.get(index).unwrap_or(&Value::Null));
            items.iter().enumerate().map(shared).collect()
        }
        _ => value.clone(),
    }
}

/// Stricter than `==`, which overlooks marks, the order of keys, and the difference between `1` and `true`.
pub fn is_indistinguishable(left: &Value, right: &Value) -> bool {
    match (left, right) {
        (Value::Null, Value::Null) => true,
        (Value::Bool(left), Value::Bool(right)) => left == right,
        (Value::Int(left), Value::Int(right)) => left == right,
        (Value::Float(left), Value::Float(right)) => left.to_bits() == right.to_bits(),
        (Value::Date(left), Value::Date(right)) => left == right,
        (Value::Str(left), Value::Str(right)) | (Value::Vault(left), Value::Vault(right)) => {
            left.has_mark_of(right) && left == right
        }
        (Value::List(left), Value::List(right)) if Arc::ptr_eq(left, right) => true,
        (Value::Map(left), Value::Map(right)) if Arc::ptr_eq(left, right) => true,
        (Value::List(left), Value::List(right)) => {
            left.len() == right.len()
                && left.iter().zip(right.iter()).all(|(left, right)| is_indistinguishable(left, right))
        }
        (Value::Map(left), Value::Map(right)) => {
            left.len() == right.len()
                && left.iter().zip(right.iter()).all(|(left, right)| {
                    is_indistinguishable(left.0, right.0) && is_indistinguishable(left.1, right.1)
                })
        }
        _ => false,
    }
}

#[cfg(test)]
mod tests {
    use crate::value::{Text, Value, map};

    #[test]
    fn what_is_the_same_is_stored_once() {
        let facts = |name: &str| map! { "host" => map! { "name" => name, "cpu" => map! { "cores" => 2 } } };
        let model = facts("one");
        let shared = facts("two").sharing_with(&model);
        assert_eq!(shared, facts("two"));
        let [model, shared] = [model, shared].map(Value::from);
        let [ours, theirs] =
            [&shared, &model].map(|facts| facts.path(&["host", "cpu"]).and_then(Value::as_map));
        assert!(ours.zip(theirs).is_some_and(|(ours, theirs)| std::ptr::eq(ours, theirs)));
    }

    #[test]
    fn types_order_and_trust_do_not_come_from_the_model() {
        let trusted = Value::Str(Text::trusted("{{ code }}", None));
        let model = map! { "flag" => 1, "order" => map! { "a" => 1, "b" => 2 }, "text" => trusted };
        let facts = map! { "flag" => true, "order" => map! { "b" => 2, "a" => 1 }, "text" => "{{ code }}" };
        let shared = facts.sharing_with(&model);
        assert_eq!(format!("{shared:?}"), format!("{facts:?}"));
        assert_eq!(shared.get("text").and_then(Value::as_text).map(Text::is_trusted), Some(false));
    }
}
