//! The one value type for variables, arguments and results. Cloning is cheap: containers are shared.

mod convert;
mod growth;
mod lines;
mod map;
mod python;
mod sharing;
mod text;

use std::hash::{DefaultHasher, Hash, Hasher};
use std::sync::Arc;

pub use growth::LONG;
pub use map::Map;
pub(crate) use map::map;
pub use python::{escape_character, float_repr, is_printable};
pub use sharing::is_indistinguishable;
pub use text::{Mark, Text};

#[derive(Clone, Debug, Default)]
pub enum Value {
    #[default]
    Null,
    Bool(bool),
    Int(i128),
    Float(f64),
    Str(Text),
    /// A YAML date or timestamp, in ISO 8601 form: `2024-02-29` or `2024-02-29T10:11:12`.
    Date(Arc<str>),
    /// A `!vault` value that is still encrypted. Templating opens it, so modules never see one.
    Vault(Text),
    List(Arc<Vec<Value>>),
    Map(Arc<Map>),
}

impl Value {
    pub fn is_null(&self) -> bool {
        matches!(self, Self::Null)
    }

    pub fn as_bool(&self) -> Option<bool> {
        match self {
            Self::Bool(flag) => Some(*flag),
            _ => None,
        }
    }

    pub fn as_i64(&self) -> Option<i64> {
        match self {
            Self::Int(number) => i64::try_from(*number).ok(),
            _ => None,
        }
    }

    pub fn as_text(&self) -> Option<&Text> {
        match self {
            Self::Str(text) => Some(text),
            _ => None,
        }
    }

    pub fn as_str(&self) -> Option<&str> {
        self.as_text().map(Text::as_str)
    }

    pub fn as_list(&self) -> Option<&[Value]> {
        match self {
            Self::List(items) => Some(items),
            _ => None,
        }
    }

    pub fn as_map(&self) -> Option<&Map> {
        match self {
            Self::Map(map) => Some(map),
            _ => None,
        }
    }

    /// Copies the list first if it is shared.
    pub fn as_list_mut(&mut self) -> Option<&mut Vec<Value>> {
        match self {
            Self::List(items) => Some(Arc::make_mut(items)),
            _ => None,
        }
    }

    /// Copies the map first if it is shared.
    pub fn as_map_mut(&mut self) -> Option<&mut Map> {
        match self {
            Self::Map(map) => Some(Arc::make_mut(map)),
            _ => None,
        }
    }

    /// The entry `key`, if this is a map that has it.
    pub fn get(&self, key: &str) -> Option<&Value> {
        self.as_map()?.get(key)
    }

    /// Follows `keys` through nested maps.
    pub fn path(&self, keys: &[&str]) -> Option<&Value> {
        keys.iter().try_fold(self, |value, key| value.get(key))
    }

    /// Python's truth: zero and empty things are false.
    pub fn is_truthy(&self) -> bool {
        match self {
            Self::Null => false,
            Self::Bool(flag) => *flag,
            Self::Int(number) => *number != 0,
            Self::Float(number) => *number != 0.0,
            Self::Str(text) => !text.is_empty(),
            Self::Date(_) | Self::Vault(_) => true,
            Self::List(items) => !items.is_empty(),
            Self::Map(map) => !map.is_empty(),
        }
    }

    /// Reads the spellings that Ansible takes for a boolean option, such as `yes`, `off` and `1`.
    pub fn to_flag(&self) -> Option<bool> {
        match self {
            Self::Str(text) => match text.trim().to_ascii_lowercase().as_str() {
                "y" | "yes" | "on" | "1" | "true" | "t" => Some(true),
                "n" | "no" | "off" | "0" | "false" | "f" => Some(false),
                _ => None,
            },
            other => match other.whole_number()? {
                0 => Some(false),
                1 => Some(true),
                _ => None,
            },
        }
    }

    /// The name of the matching Python type, which is what users know from `type_debug`.
    pub fn type_name(&self) -> &'static str {
        match self {
            Self::Null => "NoneType",
            Self::Bool(_) => "bool",
            Self::Int(_) => "int",
            Self::Float(_) => "float",
            Self::Str(_) | Self::Vault(_) => "str",
            Self::Date(iso) if iso.contains('T') => "datetime",
            Self::Date(iso) if iso.contains(':') => "time",
            Self::Date(_) => "date",
            Self::List(_) => "list",
            Self::Map(_) => "dict",
        }
    }

    fn whole_number(&self) -> Option<i128> {
        match self {
            Self::Bool(flag) => Some(i128::from(*flag)),
            Self::Int(number) => Some(*number),
            Self::Float(number) if number.fract() == 0.0 && number.abs() < 1e38 => Some(*number as i128),
            _ => None,
        }
    }
}

/// As in Python, `1`, `1.0` and `True` are equal, and maps are equal in any order. Marks do not count.
impl PartialEq for Value {
    fn eq(&self, other: &Self) -> bool {
        match (self, other) {
            (Self::Null, Self::Null) => true,
            (Self::Str(left), Self::Str(right)) | (Self::Vault(left), Self::Vault(right)) => left == right,
            (Self::Date(left), Self::Date(right)) => left == right,
            (Self::List(left), Self::List(right)) => left == right,
            (Self::Map(left), Self::Map(right)) => left == right,
            // NaN equals itself here, so that it can be a map key.
            (Self::Float(left), Self::Float(right)) => left == right || (left.is_nan() && right.is_nan()),
            _ => self.whole_number().is_some_and(|number| Some(number) == other.whole_number()),
        }
    }
}

impl Eq for Value {}

impl Hash for Value {
    fn hash<H: Hasher>(&self, state: &mut H) {
        match self {
            // Exactly `str`'s hash, so that maps can be searched by `&str`.
            Self::Str(text) | Self::Vault(text) => text.as_str().hash(state),
            Self::Date(iso) => iso.hash(state),
            Self::List(items) => items.hash(state),
            // A sum, since the order of the entries does not count.
            Self::Map(map) => map.iter().map(hash_of).fold(0, u64::wrapping_add).hash(state),
            Self::Null | Self::Bool(_) | Self::Int(_) | Self::Float(_) => self.whole_number().hash(state),
        }
    }
}

fn hash_of(entry: (&Value, &Value)) -> u64 {
    let mut hasher = DefaultHasher::new();
    entry.hash(&mut hasher);
    hasher.finish()
}
