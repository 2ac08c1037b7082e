//! The counters of the recap, and those of `set_stats`.

use std::collections::BTreeMap;
use std::sync::Arc;

use crate::config::HashBehaviour;
use crate::value::{Map, Value};

#[derive(Clone, Copy, Default, serde::Serialize)]
pub struct Counters {
    pub ok: usize,
    pub changed: usize,
    pub unreachable: usize,
    pub failed: usize,
    pub skipped: usize,
    pub rescued: usize,
    pub ignored: usize,
}

pub type Stats = BTreeMap<Arc<str>, Counters>;

/// Adds what `set_stats` has returned to `custom`, for each of `hosts` or for the run.
pub fn record_custom(custom: &mut Map, stats: &Map, hosts: &[Arc<str>]) {
    let flag = |name| stats.get(name).map(Value::is_truthy);
    let Some(data) = stats.get("data").and_then(Value::as_map).filter(|data| !data.is_empty()) else {
        return;
    };
    let whole_run = ["_run".into()];
    for owner in if flag("per_host").unwrap_or(true) { hosts } else { &whole_run } {
        let own = custom.entries_mut().entry(Value::from(&**owner)).or_insert_with(|| Map::new().into());
        let Some(own) = own.as_map_mut() else { continue };
        for (name, value) in data {
            match own.entries_mut().get_mut(name).filter(|_| flag("aggregate") == Some(true)) {
                Some(total) => aggregate(total, value),
                None => drop(own.insert(name, value)),
            }
        }
    }
}

/// As in Ansible, a value of another type than the total is passed over.
fn aggregate(total: &mut Value, more: &Value) {
    *total = match (&*total, more) {
        (Value::Int(left), Value::Int(right)) => Value::Int(left.saturating_add(*right)),
        (Value::Bool(left), Value::Bool(right)) => Value::Int(i128::from(*left) + i128::from(*right)),
        (Value::Int(left), Value::Bool(right)) => Value::Int(left.saturating_add((*right).into())),
        (Value::Float(left), Value::Float(right)) => Value::Float(left + right),
        (Value::Str(left), Value::Str(right)) => format!("{left}{right}").into(),
        (Value::List(left), Value::List(right)) => left.iter().chain(right.iter()).cloned().collect(),
        (Value::Map(left), Value::Map(right)) => {
            let mut merged = Map::clone(left);
            HashBehaviour::Merge.combine(&mut merged, right);
            merged.into()
        }
        _ => return,
    };
}
