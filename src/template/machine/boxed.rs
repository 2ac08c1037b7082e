//! Terms as minijinja's values. It only stores, tests and unpacks them; hooks do the rest.

use std::fmt;
use std::sync::Arc;

use minijinja::Value;
use minijinja::value::{Enumerator, Object, ObjectRepr, ValueKind};

use crate::error::Error;
use crate::template::term::Term;
use crate::value::Text;

struct Boxed(Term);

impl fmt::Debug for Boxed {
    fn fmt(&self, formatter: &mut fmt::Formatter<'_>) -> fmt::Result {
        formatter.write_str(self.0.type_name())
    }
}

impl Object for Boxed {
    fn repr(self: &Arc<Self>) -> ObjectRepr {
        ObjectRepr::Iterable
    }

    fn is_true(self: &Arc<Self>) -> bool {
        self.0.is_true().unwrap_or(false)
    }

    fn enumerate(self: &Arc<Self>) -> Enumerator {
        Enumerator::Values(match self.0.items_with_faults() {
            Ok(items) => items.into_iter().map(Value::from).collect(),
            Err(error) => vec![Value::from(carry(error.context("cannot unpack the value")))],
        })
    }
}

impl From<Term> for Value {
    fn from(mut term: Term) -> Self {
        term.set_unread(false);
        match term {
            Term::None => Self::from(()),
            Term::Bool(flag) => flag.into(),
            Term::Int(number) => i64::try_from(number).map_or_else(|_| number.into(), Self::from),
            Term::Float(number) => number.into(),
            Term::Foreign(value) => value,
            other => Self::from_object(Boxed(other)),
        }
    }
}

impl From<&Value> for Term {
    fn from(value: &Value) -> Self {
        if let Some(Boxed(term)) = value.downcast_object_ref() {
            return term.clone();
        }
        let number = || match value.is_integer() {
            true => i128::try_from(value.clone()).map(Self::Int),
            false => f64::try_from(value.clone()).map(Self::Float),
        };
        match value.kind() {
            ValueKind::None => Self::None,
            ValueKind::Bool => Self::Bool(value.is_true()),
            ValueKind::Number => number().unwrap_or_default(),
            ValueKind::String => Self::Str(text(value)),
            ValueKind::Undefined => {
                Error::undefined("'caller', or another name that Jinja provides, is undefined here").into()
            }
            ValueKind::Seq => value.try_iter().into_iter().flatten().map(|item| Self::from(&item)).collect(),
            _ => Self::Foreign(value.clone()),
        }
    }
}

/// A string constant, shared rather than copied.
pub fn text(value: &Value) -> Text {
    value.to_str().map(|content| Text::default().derive(content)).unwrap_or_default()
}

/// Wraps our error for the trip through minijinja.
pub fn carry(error: Error) -> minijinja::Error {
    minijinja::Error::from(minijinja::ErrorKind::InvalidOperation).with_source(error)
}
