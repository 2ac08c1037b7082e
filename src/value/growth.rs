//! Lists, maps and texts that grow at their end, as they do when a loop collects its items.

use super::Value;
use super::sharing::is_indistinguishable;

/// From this length, it pays to treat a value as an earlier one with something added.
pub const LONG: usize = 32;

impl Value {
    /// The number of its items, entries or bytes, if it is a value that can grow.
    pub fn extent(&self) -> Option<usize> {
        match self {
            Self::List(items) => Some(items.len()),
            Self::Map(map) => Some(map.len()),
            Self::Str(text) if text.mark().is_none() => Some(text.len()),
            _ => None,
        }
    }

    /// What this has at its end that `base` lacks, if `base` is long and the rest is the same.
    pub fn beyond(&self, base: &Self) -> Option<Self> {
        let whole = self.extent()?;
        let length = base.extent().filter(|length| (LONG..=whole).contains(length))?;
        match (self, base) {
            (Self::List(items), Self::List(base)) => (items.iter().zip(base.iter()))
                .all(|(ours, theirs)| is_indistinguishable(ours, theirs))
                .then(|| items[length..].iter().collect()),
            (Self::Map(map), Self::Map(base)) => (map.iter().zip(base.iter()))
                .all(|(ours, theirs)| {
                    is_indistinguishable(ours.0, theirs.0) && is_indistinguishable(ours.1, theirs.1)
                })
                .then(|| map.iter().skip(length).collect::<super::Map>().into()),
            (Self::Str(text), Self::Str(base)) => text.strip_prefix(base.as_str()).map(Self::from),
            _ => None,
        }
    }

    /// Undoes [`Self::beyond`].
    pub fn followed_by(&self, more: &Self) -> Self {
        match (self, more) {
            (Self::List(items), Self::List(more)) => items.iter().chain(more.iter()).collect(),
            (Self::Map(map), Self::Map(more)) => map.iter().chain(more.iter()).collect::<super::Map>().into(),
            _ => format!("{self}{more}").into(),
        }
    }

    /// What this was when its extent was `length`.
    pub fn cut_to(&self, length: usize) -> Self {
        match self {
            Self::List(items) => items.iter().take(length).collect(),
            Self::Map(map) => map.iter().take(length).collect::<super::Map>().into(),
            other => other.as_str().and_then(|text| text.get(..length)).into(),
        }
    }
}

#[cfg(test)]
mod tests {
    use super::*;
    use crate::value::{Map, Text};

    #[test]
    fn what_has_grown_can_be_taken_apart_and_put_together() {
        let kinds: [fn(usize) -> Value; 3] = [
            |length| (0..length).collect(),
            |length| (0..length).map(|key| (key, "value")).collect::<Map>().into(),
            |length| "é".repeat(length).into(),
        ];
        for make in kinds {
            let (base, whole) = (make(LONG), make(LONG + 2));
            assert_eq!(base.followed_by(&whole.beyond(&base).unwrap()).repr(), whole.repr());
            assert_eq!(whole.cut_to(base.extent().unwrap()).repr(), base.repr());
            assert_eq!(base.beyond(&whole), None);
        }
    }

    #[test]
    fn an_equal_start_of_another_type_or_trust_is_no_base() {
        let starting =
            |first: Value| [first].into_iter().chain((0..LONG).map(Value::from)).collect::<Value>();
        assert_eq!(starting(true.into()).beyond(&starting(1.into())), None);
        assert_eq!(starting("{{ a }}".into()).beyond(&starting(Text::trusted("{{ a }}", None).into())), None);
    }
}
