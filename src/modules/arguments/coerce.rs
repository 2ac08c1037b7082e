//! How a value that the user wrote becomes an argument's type, by Ansible's rules.

use std::ops::Deref;
use std::time::Duration;

use super::{Argument, Arguments};
use crate::error::{Error, Result};
use crate::value::{Map, Value};

/// An argument's type, as `rplay doc` shows it.
#[derive(Clone)]
pub enum Kind {
    /// One of Ansible's type names: `str`, `bool`, `int`, `float`, `path`, `dict` or `raw`.
    Named(&'static str),
    Choice(&'static [&'static str]),
    List(Box<Kind>),
    Nested(&'static [Argument]),
    /// Stands for all arguments that are not declared.
    Rest,
}

impl Kind {
    pub fn nested(&self) -> Option<&'static [Argument]> {
        match self {
            Self::Nested(arguments) => Some(arguments),
            Self::List(item) => item.nested(),
            _ => None,
        }
    }
}

pub trait Coerce: Sized {
    fn kind() -> Kind;

    fn coerce(value: Value) -> Result<Self>;

    /// The value when the argument is left out. Without one, it is required.
    fn absent() -> Option<Self> {
        None
    }
}

/// Never quotes the value, which may be a secret.
fn mismatch(value: &Value, wanted: &str) -> Error {
    Error::failed(format!("this {} cannot be converted to {wanted}", value.type_name()))
        .at(value.as_text().and_then(|text| text.position()))
}

impl<T: Coerce> Coerce for Option<T> {
    fn kind() -> Kind {
        T::kind()
    }

    fn coerce(value: Value) -> Result<Self> {
        if value.is_null() { Ok(None) } else { T::coerce(value).map(Some) }
    }

    fn absent() -> Option<Self> {
        Some(None)
    }
}

impl Coerce for Value {
    fn kind() -> Kind {
        Kind::Named("raw")
    }

    fn coerce(value: Value) -> Result<Self> {
        Ok(value)
    }
}

impl Coerce for String {
    fn kind() -> Kind {
        Kind::Named("str")
    }

    fn coerce(value: Value) -> Result<Self> {
        Ok(if value.is_null() { Self::new() } else { value.to_string() })
    }
}

impl Coerce for bool {
    fn kind() -> Kind {
        Kind::Named("bool")
    }

    fn coerce(value: Value) -> Result<Self> {
        value.to_flag().ok_or_else(|| mismatch(&value, "a boolean").with_hint("write true or false"))
    }
}

impl Coerce for f64 {
    fn kind() -> Kind {
        Kind::Named("float")
    }

    fn coerce(value: Value) -> Result<Self> {
        let number = match &value {
            Value::Int(number) => Some(*number as f64),
            Value::Float(number) => Some(*number),
            Value::Str(text) => text.trim().parse().ok(),
            _ => None,
        };
        number.filter(|number| number.is_finite()).ok_or_else(|| mismatch(&value, "a number"))
    }
}

/// A wait as the user gave it: none if negative, and at most a year, so that no deadline overflows.
pub fn seconds(count: impl Into<f64>) -> Duration {
    Duration::try_from_secs_f64(count.into().min(365.0 * 86_400.0)).unwrap_or_default()
}

fn integer(value: &Value) -> Result<i128> {
    match value {
        Value::Int(number) => Some(*number),
        Value::Bool(flag) => Some(i128::from(*flag)),
        Value::Str(text) if let Ok(number) = text.trim().parse() => Some(number),
        _ => f64::coerce(value.clone())
            .ok()
            .filter(|number| number.fract() == 0.0)
            .map(|number| number as i128),
    }
    .ok_or_else(|| mismatch(value, "an int"))
}

macro_rules! integers {
    ($($type:ty),+) => {$(
        impl Coerce for $type {
            fn kind() -> Kind {
                Kind::Named("int")
            }

            fn coerce(value: Value) -> Result<Self> {
                let number = integer(&value)?;
                Self::try_from(number)
                    .map_err(|_| Error::failed(format!("{number} is not between {} and {}", Self::MIN, Self::MAX)))
            }
        }
    )+};
}
integers!(i32, i64, u8, u16, u32, u64, usize);

/// Text is split at commas, and a lone number or map is a list of one.
impl<T: Coerce> Coerce for Vec<T> {
    fn kind() -> Kind {
        Kind::List(Box::new(T::kind()))
    }

    fn coerce(value: Value) -> Result<Self> {
        match value {
            Value::Null => Ok(Self::new()),
            Value::List(items) => items.iter().cloned().map(T::coerce).collect(),
            Value::Str(text) if text.is_empty() => Ok(Self::new()),
            Value::Str(text) => text.split(',').map(|item| T::coerce(item.into())).collect(),
            single => Ok(vec![T::coerce(single)?]),
        }
    }
}

/// A list by Ansible's strictest reading, for an argument where an empty list means "everything":
/// empty text is one empty item, and null is refused. Its default is written `[]`.
#[derive(Clone, Debug, Default)]
pub struct List<T>(Vec<T>);

impl<T: Coerce> Coerce for List<T> {
    fn kind() -> Kind {
        Vec::<T>::kind()
    }

    fn coerce(value: Value) -> Result<Self> {
        match value {
            Value::Null | Value::Map(_) => Err(mismatch(&value, "a list")),
            _ if value.as_str() == Some("") => Ok(Self(vec![T::coerce(value)?])),
            _ => Vec::coerce(value).map(Self),
        }
    }
}

impl<T> Deref for List<T> {
    type Target = [T];

    fn deref(&self) -> &[T] {
        &self.0
    }
}

/// Text may be a JSON object or `a=1 b=2`.
impl Coerce for Map {
    fn kind() -> Kind {
        Kind::Named("dict")
    }

    fn coerce(value: Value) -> Result<Self> {
        let map = match &value {
            Value::Null => Some(Self::new()),
            Value::Map(map) => Some(Self::clone(map)),
            Value::Str(text) if text.starts_with('{') => {
                crate::yaml::data(text, "the argument").ok().and_then(|parsed| parsed.as_map().cloned())
            }
            Value::Str(text) if text.contains('=') => pairs(text),
            _ => None,
        };
        map.ok_or_else(|| mismatch(&value, "a dict"))
    }
}

fn pairs(text: &str) -> Option<Map> {
    let mut words = vec![String::new()];
    let mut quote = None;
    let mut characters = text.trim().chars();
    while let Some(character) = characters.next() {
        match character {
            '\\' => words.last_mut()?.extend(characters.next()),
            '\'' | '"' if quote.is_none() => quote = Some(character),
            _ if quote == Some(character) => quote = None,
            ',' | ' ' if quote.is_none() => words.push(String::new()),
            _ => words.last_mut()?.push(character),
        }
    }
    words.iter().filter(|word| !word.is_empty()).map(|word| word.split_once('=')).collect()
}

/// An argument that is a map with arguments of its own.
#[derive(Clone, Debug)]
pub struct Nested<T>(pub T);

impl<T: Arguments> Coerce for Nested<T> {
    fn kind() -> Kind {
        Kind::Nested(T::declared())
    }

    fn coerce(value: Value) -> Result<Self> {
        T::parse(Map::coerce(value)?, "this").map(Self)
    }
}

impl<T> Deref for Nested<T> {
    type Target = T;

    fn deref(&self) -> &T {
        &self.0
    }
}
