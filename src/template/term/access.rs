//! `a.b`, `a[b]` and `a[b:c]`. What is missing is undefined, and undefined stays undefined.

use std::sync::Arc;

use super::{Fault, List, ListKind, Range, Term};
use crate::error::{Error, Result};
use crate::template::methods;
use crate::value::{Text, Value};

impl Term {
    /// `a.b`: as in Jinja, a method hides a key of the same name. `path` spells `a`, for messages.
    pub fn attribute(&self, name: &Text, path: &Text) -> Term {
        let key = Self::Str(name.clone());
        self.python_attribute(name).or_else(|| self.element(&key)).unwrap_or_else(|| self.missing(key, path))
    }

    /// `a[b]`.
    pub fn item(&self, key: &Term, path: &Text) -> Term {
        self.element(key)
            .or_else(|| self.python_attribute(key.as_str()?))
            .unwrap_or_else(|| self.missing(key.clone(), path))
    }

    /// Follows a filter's `attribute` argument, such as `a.0.b`.
    pub fn follow(&self, attribute: &Term, default: Option<&Term>) -> Term {
        let step = |holder: Term, key: Term| match (holder.item(&key, &Text::default()), default) {
            (found, Some(default)) if found.is_undefined() => default.clone(),
            (found, _) => found,
        };
        match attribute {
            Self::None => self.clone(),
            Self::Str(dotted) => dotted.split('.').fold(self.clone(), |holder, part| {
                step(holder, part.parse::<u32>().map_or_else(|_| part.into(), Term::from))
            }),
            key => step(self.clone(), key.clone()),
        }
    }

    pub fn python_attribute(&self, name: &str) -> Option<Term> {
        match (self, name) {
            (Self::List(tuple @ List { kind: ListKind::Named(_, names), .. }), _)
                if names.contains(&name) =>
            {
                tuple.get(names.iter().position(|known| *known == name)?)
            }
            (Self::Foreign(object), _) => object
                .get_attr(name)
                .ok()
                .filter(|found| !found.is_undefined())
                .map(|found| Self::from(&found)),
            _ => methods::attribute(self, name),
        }
    }

    pub fn element(&self, key: &Term) -> Option<Term> {
        let index = || {
            let index = key.as_int()?;
            usize::try_from(if index < 0 { index + self.length().ok()? as i128 } else { index }).ok()
        };
        match (self, key) {
            (Self::Dict(dict), Self::Str(name)) => dict.get(&Value::Str(name.clone())),
            (Self::Dict(dict), _) => dict.get(&key.to_key().ok()?),
            (Self::List(list), _) => list.get(index()?),
            (Self::Range(range), _) => range.get(index()?),
            (Self::Str(text), _) => Some(Self::from(text.chars().nth(index()?)?).made_from(self)),
            (Self::Bytes(bytes), _) => bytes.get(index()?).copied().map(Self::from),
            _ => None,
        }
    }

    fn missing(&self, key: Term, path: &Text) -> Term {
        match self {
            Self::Fault(_) => self.clone(),
            Self::Blank => self.mismatch("a value with members").into(),
            _ => Fault::Member { path: path.clone(), holder: self.clone(), key }.into(),
        }
    }
}

/// `a[start:stop:step]`.
pub fn slice(holder: &Term, start: &Term, stop: &Term, step: &Term) -> Result<Term> {
    if holder.is_fault() {
        return Ok(holder.clone());
    }
    if !matches!(holder, Term::Str(_) | Term::Bytes(_) | Term::List(_) | Term::Range(_)) {
        return Err(holder.mismatch("a list or string to slice"));
    }
    let bound = |term: &Term| if term.is_none() { Ok(None) } else { term.int().map(Some) };
    let length = holder.length()? as i128;
    let step = bound(step)?.unwrap_or(1).clamp(i64::MIN.into(), i64::MAX.into());
    if step == 0 {
        return Err(Error::failed("a slice's step cannot be zero"));
    }
    let (lowest, highest) = if step > 0 { (0, length) } else { (-1, length - 1) };
    let place = |index: i128| (if index < 0 { index + length } else { index }).clamp(lowest, highest);
    let start = bound(start)?.map_or(if step > 0 { lowest } else { highest }, place);
    let stop = bound(stop)?.map_or(if step > 0 { highest } else { lowest }, place);
    let indexes = std::iter::successors(Some(start), |index| Some(index + step))
        .take_while(|index| if step > 0 { *index < stop } else { *index > stop });
    Ok(match holder {
        Term::Str(text) => {
            let characters: Vec<char> = text.chars().collect();
            let kept: String = indexes.filter_map(|index| characters.get(index as usize)).collect();
            Term::from(kept).made_from(holder)
        }
        Term::Bytes(bytes) => {
            Term::Bytes(indexes.filter_map(|index| bytes.get(index as usize)).copied().collect())
        }
        Term::Range(range) => {
            let fit = |number: i128| i64::try_from(number).map_err(|_| Error::failed("a bound is too large"));
            let at = |index: i128| fit(i128::from(range.start) + index * i128::from(range.step));
            Term::Range(Arc::new(Range {
                start: at(start)?,
                stop: at(stop)?,
                step: fit(step * i128::from(range.step))?,
            }))
        }
        _ => {
            let list = holder.list()?;
            let items = indexes.filter_map(|index| list.peek(index as usize)).collect();
            if list.is_tuple() { Term::tuple(items) } else { items.into() }.wrapped_like(list)
        }
    })
}
