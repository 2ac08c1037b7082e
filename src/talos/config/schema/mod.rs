//! The fields of machine configs and talhelper files. Talos types a YAML scalar by its field, drops
//! empty fields and merges patches field by field, so all three follow these tables.
//!
//! A table lists records, each with its fields indented below it as `NAME TYPE OPTION...`. `+Record`
//! copies an earlier record's fields. A type is a [`Scalar`], `a|b` (a choice), `[T]`, `{T}`, `any` or
//! a record. A trailing `?` means that an empty value differs from none. [`Field`] lists the options.

mod decode;
mod encode;
mod scalar;

use std::collections::HashMap;
use std::sync::LazyLock;

pub use decode::{Decoder, Unknown};
pub use encode::{encode, is_empty, template_view};
pub use scalar::{Scalar, size_meets, split_size_condition};

const TABLES: [&str; 4] = [
    include_str!("machine.schema"),
    include_str!("documents.schema"),
    include_str!("kubernetes.schema"),
    include_str!("talhelper.schema"),
];

static RECORDS: LazyLock<HashMap<&str, Record>> = LazyLock::new(|| {
    let mut records = HashMap::<&str, Record>::new();
    let mut current = "";
    let lines = TABLES.iter().flat_map(|table| table.lines());
    for line in lines.filter(|line| !line.is_empty() && !line.starts_with('#')) {
        let mut words = line.split_whitespace();
        let name = words.next().unwrap_or_default();
        if !line.starts_with(' ') {
            current = name;
            let since = words.clone().find_map(since).unwrap_or(0);
            let [is_document, is_for_control_planes] =
                ["document", "controlplane"].map(|option| words.clone().any(|word| word == option));
            records.insert(name, Record { is_document, is_for_control_planes, since, fields: Vec::new() });
            continue;
        }
        let fields = match name.strip_prefix('+').and_then(|lender| records.get(lender)) {
            Some(lender) => lender.fields.clone(),
            None => vec![Field::parse(name, words)],
        };
        records.entry(current).or_default().fields.extend(fields);
    }
    records
});

#[derive(Default)]
pub struct Record {
    /// Whether the record's name is the `kind` of a machine config document.
    pub is_document: bool,
    /// `controlplane`: a worker refuses this document.
    pub is_for_control_planes: bool,
    /// The first Talos minor version that has it.
    pub since: u32,
    pub fields: Vec<Field>,
}

#[derive(Clone, Default)]
pub struct Field {
    pub name: &'static str,
    pub shape: Shape,
    pub optional: bool,
    /// `always`: written even when empty.
    pub always: bool,
    /// `replace`: a patch's value stands in for the old one, or for the item that `by` matches.
    pub replace: bool,
    /// `reset`: a patch of the document that leaves this field out clears it.
    pub reset: bool,
    /// `by=A,B`: list items merge when the first of these fields that is set is equal.
    pub merge_keys: Vec<&'static str>,
    /// `zero=WORD`: the choice that means the same as none.
    pub zero: Option<&'static str>,
    /// `secret`: masked wherever it appears.
    pub secret: bool,
    /// `private`: free text that often holds secrets, hidden in diffs.
    pub private: bool,
    /// `since=N`: the first Talos minor version that has it.
    pub since: u32,
    /// `.Name`: what talhelper's templates call it.
    pub template_name: &'static str,
}

#[derive(Clone, Default)]
pub enum Shape {
    #[default]
    Any,
    Scalar(Scalar),
    Choice(&'static str),
    /// A command-line argument's value: text or, from Talos 1.13, a list.
    Argument,
    List(Box<Shape>),
    Map(Box<Shape>),
    Record(&'static str),
}

/// The record called `name`. A test checks that every name in the tables has one.
pub fn record(name: &str) -> &'static Record {
    static NONE: Record =
        Record { is_document: false, is_for_control_planes: false, since: 0, fields: Vec::new() };
    RECORDS.get(name).unwrap_or(&NONE)
}

pub fn document_kinds() -> impl Iterator<Item = &'static str> {
    RECORDS.iter().filter(|(_, record)| record.is_document).map(|(name, _)| *name)
}

impl Record {
    pub fn field(&self, name: &str) -> Option<&Field> {
        self.fields.iter().find(|field| field.name == name)
    }
}

impl Field {
    fn parse(name: &'static str, mut words: impl Iterator<Item = &'static str>) -> Self {
        let shape = words.next().unwrap_or_default();
        let options: Vec<_> = words.collect();
        let value = |prefix| options.iter().find_map(|option| option.strip_prefix(prefix));
        Self {
            name,
            shape: Shape::parse(shape.trim_end_matches('?')),
            optional: shape.ends_with('?'),
            always: options.contains(&"always"),
            replace: options.contains(&"replace"),
            reset: options.contains(&"reset"),
            merge_keys: value("by=").map(|keys| keys.split(',').collect()).unwrap_or_default(),
            zero: value("zero="),
            secret: options.contains(&"secret"),
            private: options.contains(&"private"),
            since: options.iter().copied().find_map(since).unwrap_or(0),
            template_name: value(".").unwrap_or(name),
        }
    }
}

impl Shape {
    fn parse(word: &'static str) -> Self {
        let inside = |open, close| Some(Box::new(Self::parse(word.strip_prefix(open)?.strip_suffix(close)?)));
        match word {
            "any" => Self::Any,
            "argument" => Self::Argument,
            _ => inside('[', ']')
                .map(Self::List)
                .or_else(|| inside('{', '}').map(Self::Map))
                .or_else(|| word.contains('|').then_some(Self::Choice(word)))
                .or_else(|| Scalar::named(word).map(Self::Scalar))
                .unwrap_or(Self::Record(word)),
        }
    }
}

fn since(option: &str) -> Option<u32> {
    option.strip_prefix("since=")?.parse().ok()
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn every_named_record_exists_once() {
        for field in RECORDS.values().flat_map(|record| &record.fields) {
            let mut shape = &field.shape;
            while let Shape::List(inner) | Shape::Map(inner) = shape {
                shape = inner;
            }
            if let Shape::Record(name) = shape {
                assert!(RECORDS.contains_key(name), "{} names the unknown record {name:?}", field.name);
            }
        }
        let headers = TABLES.iter().flat_map(|table| table.lines());
        assert_eq!(headers.filter(|line| line.starts_with(char::is_alphabetic)).count(), RECORDS.len());
    }
}
