//! Values while a template runs. They behave as Python's do: lists and dicts can change, and are
//! read from variables without being copied.

mod access;
mod arithmetic;
mod compare;
mod convert;
mod dict;
mod fault;
mod list;
mod literal;
pub mod markup;
mod release;
mod time;
mod unread;

use std::sync::Arc;

pub use access::slice;
pub use arithmetic::Operator;
pub use compare::{Comparison, sort_by_key};
pub use dict::{Dict, Entries};
pub use fault::Fault;
pub use list::{List, ListKind, Range};
pub use time::{Moment, MomentKind, Span};

use super::call::Function;
use super::limits;
use crate::error::{Error, Result};
use crate::value::Text;

#[derive(Clone, Default)]
pub enum Term {
    #[default]
    None,
    Bool(bool),
    Int(i128),
    Float(f64),
    Str(Text),
    Bytes(Arc<[u8]>),
    List(List),
    Dict(Dict),
    Range(Arc<Range>),
    Moment(Moment),
    Span(Span),
    /// The `tzinfo` of this moment.
    Zone(Moment),
    Omit,
    /// What `a if b` gives when `b` is false: it prints as nothing, but cannot be stored.
    Blank,
    /// Something undefined, or an error, which fails the template only if it is used.
    Fault(Arc<Fault>),
    Function(Arc<Bound>),
    /// A macro, module, namespace or `loop`, which minijinja manages.
    Foreign(minijinja::Value),
}

/// A function, with the value that it is a method of.
pub struct Bound {
    pub name: &'static str,
    pub receiver: Term,
    pub function: Function,
}

impl Term {
    pub fn bound(name: &'static str, receiver: Term, function: Function) -> Self {
        Self::Function(Arc::new(Bound { name, receiver, function }))
    }

    pub fn tuple(items: Vec<Term>) -> Self {
        Self::List(List::new(ListKind::Tuple, items))
    }

    /// Fails if this is a fault.
    pub fn check(&self) -> Result<&Self> {
        match self {
            Self::Fault(fault) => Err(fault.error()),
            _ => Ok(self),
        }
    }

    pub fn checked(self) -> Result<Self> {
        self.check()?;
        Ok(self)
    }

    /// Fails if this is a list or dict with a fault in it, as it does when a plugin of Ansible looks inside.
    pub fn inspect(&self) -> Result<&Self> {
        match self {
            Self::List(_) => drop(self.items()?),
            Self::Dict(dict) if dict.is_long_and_plain() => {}
            Self::Dict(dict) => drop(dict.entries()?),
            _ => {}
        }
        self.check()
    }

    /// This, as one side of `==` within a plugin or method. There Ansible reads a whole list or dict first.
    pub fn compared(&self) -> Result<&Self> {
        if matches!(self, Self::List(list) if list.is_tuple()) { Ok(self) } else { self.inspect() }
    }

    /// Fails on a fault at any depth, as Ansible does when it copies a value or quotes it in a message.
    pub fn inspect_deeply(&self) -> Result<&Self> {
        let inside = match self.check()? {
            Self::List(list) => list.items(),
            Self::Dict(dict) => dict.entries_with_faults().into_values().collect(),
            _ => return Ok(self),
        };
        let _level = limits::descend()?;
        limits::spend(inside.len())?;
        inside.iter().try_for_each(|item| item.inspect_deeply().map(drop))?;
        Ok(self)
    }

    pub fn is_hashable(&self) -> bool {
        match self {
            Self::List(list) => {
                list.is_tuple()
                    && limits::descend().is_ok_and(|_level| list.items().iter().all(Self::is_hashable))
            }
            other => !matches!(other, Self::Dict(_)),
        }
    }

    pub fn is_none(&self) -> bool {
        matches!(self, Self::None)
    }

    pub fn is_fault(&self) -> bool {
        matches!(self, Self::Fault(_))
    }

    pub fn is_undefined(&self) -> bool {
        matches!(self, Self::Fault(fault) if fault.is_undefined())
    }

    pub fn is_true(&self) -> Result<bool> {
        Ok(match self.check()? {
            Self::None | Self::Blank => false,
            Self::Bool(flag) => *flag,
            Self::Int(number) => *number != 0,
            Self::Float(number) => *number != 0.0,
            Self::Str(text) => !text.is_empty(),
            Self::Bytes(bytes) => !bytes.is_empty(),
            Self::Span(span) => span.microseconds != 0,
            Self::List(_) | Self::Dict(_) | Self::Range(_) => self.length()? != 0,
            _ => true,
        })
    }

    pub fn type_name(&self) -> &'static str {
        match self {
            Self::None => "NoneType",
            Self::Bool(_) => "bool",
            Self::Int(_) => "int",
            Self::Float(_) => "float",
            Self::Str(_) if self.is_markup() => "Markup",
            Self::Str(_) => "str",
            Self::Bytes(_) => "bytes",
            Self::List(list) if list.kind == ListKind::List => "list",
            Self::List(List { kind: ListKind::Named(name, _), .. }) => name,
            Self::List(_) => "tuple",
            Self::Dict(_) => "dict",
            Self::Range(_) => "range",
            Self::Moment(Moment { kind: MomentKind::Date, .. }) => "date",
            Self::Moment(Moment { kind: MomentKind::Time, .. }) => "time",
            Self::Moment(_) => "datetime",
            Self::Zone(_) => "timezone",
            Self::Span(_) => "timedelta",
            Self::Omit => "_OmitType",
            Self::Blank => "Undefined",
            Self::Fault(fault) if fault.is_undefined() => "UndefinedMarker",
            Self::Fault(_) => "CapturedExceptionMarker",
            Self::Function(_) => "method",
            Self::Foreign(_) => "object",
        }
    }

    /// The error for finding this where `wanted` was needed.
    pub fn mismatch(&self, wanted: &str) -> Error {
        match self {
            Self::Fault(fault) => fault.error(),
            _ => Error::failed(format!("expected {wanted}, not {}", self.type_name())),
        }
    }

    pub fn as_str(&self) -> Option<&str> {
        match self {
            Self::Str(text) => Some(text),
            _ => None,
        }
    }

    pub fn as_int(&self) -> Option<i128> {
        match self {
            Self::Int(number) => Some(*number),
            Self::Bool(flag) => Some(i128::from(*flag)),
            _ => None,
        }
    }

    pub fn as_float(&self) -> Option<f64> {
        match self {
            Self::Float(number) => Some(*number),
            _ => self.as_int().map(|number| number as f64),
        }
    }

    pub fn string(&self) -> Result<&str> {
        self.as_str().ok_or_else(|| self.mismatch("a string"))
    }

    pub fn int(&self) -> Result<i128> {
        self.as_int().ok_or_else(|| self.mismatch("an integer"))
    }

    pub fn float(&self) -> Result<f64> {
        self.as_float().ok_or_else(|| self.mismatch("a number"))
    }

    pub fn list(&self) -> Result<&List> {
        match self {
            Self::List(list) => Ok(list),
            _ => Err(self.mismatch("a list")),
        }
    }

    /// A list that is no tuple.
    pub fn plain_list(&self) -> Result<&List> {
        self.list().ok().filter(|list| !list.is_tuple()).ok_or_else(|| self.mismatch("a list"))
    }

    pub fn is_plain_list(&self) -> bool {
        matches!(self, Self::List(list) if !list.is_tuple())
    }

    pub fn dict(&self) -> Result<&Dict> {
        match self {
            Self::Dict(dict) => Ok(dict),
            _ => Err(self.mismatch("a dict")),
        }
    }

    pub fn length(&self) -> Result<usize> {
        match self {
            Self::Str(text) => Ok(text.chars().count()),
            Self::Bytes(bytes) => Ok(bytes.len()),
            Self::List(list) => Ok(list.len()),
            Self::Dict(dict) => Ok(dict.len()),
            Self::Range(range) => Ok(range.len()),
            Self::Blank => Ok(0),
            _ => Err(self.mismatch("a string, list or dict")),
        }
    }

    /// What a `for` loop would visit. A fault among them is an error.
    pub fn items(&self) -> Result<Vec<Term>> {
        let items = self.items_with_faults()?;
        items.iter().try_for_each(|item| item.check().map(drop))?;
        Ok(items)
    }

    pub fn items_with_faults(&self) -> Result<Vec<Term>> {
        match self {
            Self::Str(text) => {
                limits::check_items(text.len())?;
                Ok(text.chars().map(Self::from).collect())
            }
            Self::Bytes(bytes) => Ok(bytes.iter().copied().map(Self::from).collect()),
            Self::List(list) => Ok(list.items()),
            Self::Dict(dict) => Ok(dict.keys().iter().map(Self::key).collect()),
            Self::Range(range) => range.items(),
            Self::Blank => Ok(Vec::new()),
            _ => Err(self.mismatch("a list, dict or string")),
        }
    }
}
