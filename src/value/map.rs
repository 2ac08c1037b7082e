//! Maps that keep their order. Keys are values, because YAML allows `100: vm`.

use indexmap::map::MutableKeys;
use indexmap::{Equivalent, IndexMap};

use super::Value;

#[derive(Clone, Debug, Default, PartialEq, Eq)]
pub struct Map(Table);

/// Looking a variable up hashes its name for each layer, so the hash is a quick one. It is seeded all the same.
type Table = IndexMap<Value, Value, foldhash::fast::RandomState>;

/// Builds a [`Map`]: `map! { "changed" => true, "rc" => 0 }`.
macro_rules! map {
    ($($key:expr => $value:expr),* $(,)?) => {
        <$crate::value::Map as FromIterator<($crate::value::Value, $crate::value::Value)>>::from_iter([
            $(($crate::value::Value::from($key), $crate::value::Value::from($value))),*
        ])
    };
}
pub(crate) use map;

#[derive(Hash)]
struct Name<'a>(&'a str);

impl Equivalent<Value> for Name<'_> {
    fn equivalent(&self, key: &Value) -> bool {
        key.as_str() == Some(self.0)
    }
}

impl Map {
    pub fn new() -> Self {
        Self::default()
    }

    pub fn len(&self) -> usize {
        self.0.len()
    }

    pub fn is_empty(&self) -> bool {
        self.0.is_empty()
    }

    pub fn get(&self, key: &str) -> Option<&Value> {
        self.0.get(&Name(key))
    }

    pub fn get_mut(&mut self, key: &str) -> Option<&mut Value> {
        self.0.get_mut(&Name(key))
    }

    pub fn contains(&self, key: &str) -> bool {
        self.get(key).is_some()
    }

    /// Keeps the order of the other entries.
    pub fn remove(&mut self, key: &str) -> Option<Value> {
        self.0.shift_remove(&Name(key))
    }

    /// An existing key keeps its place, and takes the new key's mark, which says where it was last set.
    pub fn insert(&mut self, key: impl Into<Value>, value: impl Into<Value>) -> Option<Value> {
        let key = key.into();
        match self.0.get_full_mut2(&key).filter(|_| key.as_text().is_some()) {
            Some((_, existing, slot)) => {
                *existing = key;
                Some(std::mem::replace(slot, value.into()))
            }
            None => self.0.insert(key, value.into()),
        }
    }

    pub fn iter(&self) -> indexmap::map::Iter<'_, Value, Value> {
        self.0.iter()
    }

    pub fn keys(&self) -> indexmap::map::Keys<'_, Value, Value> {
        self.0.keys()
    }

    pub fn values(&self) -> indexmap::map::Values<'_, Value, Value> {
        self.0.values()
    }

    /// The underlying map, for keys that are not strings.
    pub fn entries(&self) -> &Table {
        &self.0
    }

    pub fn entries_mut(&mut self) -> &mut Table {
        &mut self.0
    }
}

impl<K: Into<Value>, V: Into<Value>> FromIterator<(K, V)> for Map {
    fn from_iter<I: IntoIterator<Item = (K, V)>>(entries: I) -> Self {
        Self(entries.into_iter().map(|(key, value)| (key.into(), value.into())).collect())
    }
}

impl Extend<(Value, Value)> for Map {
    fn extend<I: IntoIterator<Item = (Value, Value)>>(&mut self, entries: I) {
        self.0.extend(entries);
    }
}

impl IntoIterator for Map {
    type Item = (Value, Value);
    type IntoIter = indexmap::map::IntoIter<Value, Value>;

    fn into_iter(self) -> Self::IntoIter {
        self.0.into_iter()
    }
}

impl<'a> IntoIterator for &'a Map {
    type Item = (&'a Value, &'a Value);
    type IntoIter = indexmap::map::Iter<'a, Value, Value>;

    fn into_iter(self) -> Self::IntoIter {
        self.0.iter()
    }
}
