//! Terms to and from values and text.

use super::{Dict, Entries, List, ListKind, Term};
use crate::error::{Error, Result};
use crate::files::encoding;
use crate::template::context::Origin;
use crate::template::limits;
use crate::value::{Map, Text, Value, escape_character, float_repr};

macro_rules! convert {
    ($($source:ty),+ => |$input:ident| $output:expr) => {
        $(impl From<$source> for Term {
            fn from($input: $source) -> Self {
                $output
            }
        })+
    };
}

convert!(bool => |flag| Term::Bool(flag));
convert!(i128 => |number| Term::Int(number));
convert!(i8, i16, i32, i64, u8, u32 => |number| Term::Int(i128::from(number)));
convert!(usize => |number| Term::Int(number as i128));
convert!(f64 => |number| Term::Float(number));
convert!(Text => |text| Term::Str(text));
convert!(&str, String => |text| Term::Str(text.into()));
convert!(char => |character| Term::from(&*character.encode_utf8(&mut [0; 4])));
convert!(&std::path::Path => |path| Term::from(&*path.to_string_lossy()));
convert!(Vec<Term> => |items| Term::List(List::new(ListKind::List, items)));
convert!(Entries => |entries| Term::Dict(Dict::new(entries)));

impl<T: Into<Term>> From<Option<T>> for Term {
    fn from(option: Option<T>) -> Self {
        option.map_or(Self::None, Into::into)
    }
}

impl<T: Into<Term>> FromIterator<T> for Term {
    fn from_iter<I: IntoIterator<Item = T>>(items: I) -> Self {
        items.into_iter().map(Into::into).collect::<Vec<Term>>().into()
    }
}

#[derive(Clone, Copy, PartialEq, Eq)]
enum Omitted {
    Drop,
    Refuse,
}

impl Term {
    /// A value that holds no templates.
    pub fn data(value: &Value) -> Self {
        Origin::DATA.read(value)
    }

    /// A dict's key, in which a list stands for a tuple.
    pub fn key(key: &Value) -> Self {
        key.as_list()
            .map_or_else(|| Self::data(key), |items| Self::tuple(items.iter().map(Self::key).collect()))
    }

    pub fn record<'a>(fields: impl IntoIterator<Item = (&'a str, Term)>) -> Self {
        fields.into_iter().map(|(name, value)| (name.into(), value)).collect::<Entries>().into()
    }

    /// A template's result, with everything in it templated and `omit` dropped. `None` is `omit` itself.
    pub fn finish(&self) -> Result<Option<Value>> {
        self.store(Omitted::Drop)
    }

    /// For filters that work on plain data.
    pub fn to_value(&self) -> Result<Value> {
        Ok(self.store(Omitted::Refuse)?.unwrap_or_default())
    }

    /// This term as a dict's key.
    pub fn to_key(&self) -> Result<Value> {
        if matches!(self, Self::Omit | Self::Blank | Self::Range(_) | Self::Span(_)) {
            return Err(Error::failed(format!("a value of the type {} cannot be a key", self.type_name())));
        }
        self.clone().hashable()?.to_value()
    }

    pub fn hashable(self) -> Result<Self> {
        if !self.is_hashable() {
            return Err(Error::failed(format!("a {} cannot be a key, or be in a set", self.type_name())));
        }
        Ok(self)
    }

    fn store(&self, omitted: Omitted) -> Result<Option<Value>> {
        let refuse =
            |what: &str, hint: &str| Err(Error::failed(format!("{what} cannot be a value")).with_hint(hint));
        Ok(Some(match self {
            Self::None => Value::Null,
            Self::Bool(flag) => Value::Bool(*flag),
            Self::Int(number) => Value::Int(*number),
            Self::Float(number) => Value::Float(*number),
            Self::Str(text) if self.is_markup() => Value::Str(text.unmarked()),
            Self::Str(text) => Value::Str(text.clone()),
            Self::Bytes(bytes) => encoding::to_text(bytes).into(),
            Self::Moment(moment) => Value::Date(moment.iso('T').into()),
            Self::List(_) | Self::Dict(_) => return self.store_container(omitted).map(Some),
            Self::Fault(fault) => return Err(fault.error()),
            Self::Omit if omitted == Omitted::Drop => return Ok(None),
            Self::Omit => return refuse("here, omit", "give the variable a default other than omit"),
            Self::Blank => {
                return refuse("an inline 'if' without 'else'", "add 'else', or run with --compat 2.18");
            }
            Self::Range(_) => return refuse("a range", "add '| list', or run with --compat 2.18"),
            Self::Span(_) => {
                return refuse("a timedelta", "use its .total_seconds() or .days, or add '| string'");
            }
            Self::Zone(_) => return refuse("a timezone", "add '| string'"),
            Self::Foreign(_) => {
                return refuse("a macro, module, loop or namespace", "use one of its attributes");
            }
            Self::Function(bound) => {
                let name = bound.name;
                let hint = format!("call it as {name}(), or write ['{name}'] for a key of that name");
                return refuse(&format!("the function '{name}'"), &hint);
            }
        }))
    }

    fn store_container(&self, omitted: Omitted) -> Result<Value> {
        let _level = limits::descend()?;
        let untouched = |found: Option<(Value, Origin)>| found.filter(|(raw, origin)| origin.is_settled(raw));
        if let Self::List(list) = self {
            let (start, rest) = match list.extension() {
                Some(parts) => parts,
                None if let Some((raw, _)) = untouched(list.untouched()) => return Ok(raw),
                None => (Default::default(), list.items()),
            };
            limits::spend(list.len())?;
            let mut items = Vec::with_capacity(list.len());
            items.extend_from_slice(&start);
            for item in rest {
                items.extend(item.store(omitted)?);
            }
            return Ok(Value::List(items.into()));
        }
        let dict = self.dict()?;
        let (mut map, rest) = match dict.extension() {
            Some((start, rest)) => (Map::clone(&start), rest),
            None if let Some((raw, _)) = untouched(dict.untouched()) => return Ok(raw),
            None => (Map::new(), dict.entries_with_faults()),
        };
        for (key, value) in rest {
            limits::spend(1)?;
            if let Some(value) = value.store(omitted)? {
                Self::data(&key).to_key()?;
                map.entries_mut().insert(key, value);
            } else {
                map.entries_mut().shift_remove(&key);
            }
        }
        Ok(map.into())
    }

    /// Python's `str()`.
    pub fn text(&self) -> Result<Text> {
        Ok(match self {
            Self::Str(text) => text.clone(),
            Self::Moment(moment) => moment.iso(' ').into(),
            Self::Span(span) => span.to_string().into(),
            Self::Zone(moment) => moment.zone_name().unwrap_or_default().into(),
            Self::Blank => Text::default(),
            _ => self.repr()?.into(),
        })
    }

    /// As Ansible's own filters read their input: like `str()`, but bytes are decoded.
    pub fn decoded(&self) -> Result<Text> {
        match self {
            Self::Bytes(bytes) => Ok(encoding::to_text(bytes).into()),
            other => other.text(),
        }
    }

    /// Python's `ascii()`.
    pub fn ascii(&self) -> Result<String> {
        let escape = |character: char| {
            if character.is_ascii() { character.into() } else { escape_character(character) }
        };
        Ok(self.repr()?.chars().map(escape).collect())
    }

    /// What `{{ }}` prints among other text: `omit` is dropped, and tuples look like lists.
    pub fn print(&self, out: &mut String) -> Result<()> {
        match self {
            Self::Omit | Self::None => {}
            Self::Str(text) => out.push_str(text),
            Self::Function(_) => drop(self.to_value()?),
            Self::List(_) | Self::Dict(_) => self.write_repr(out, true)?,
            _ => out.push_str(&self.decoded()?),
        }
        limits::check_text(out.len()).map(drop)
    }

    /// Python's `repr()`.
    pub fn repr(&self) -> Result<String> {
        let mut out = String::new();
        self.write_repr(&mut out, false)?;
        Ok(out)
    }

    fn write_repr(&self, out: &mut String, is_printed: bool) -> Result<()> {
        let is_shown = |term: &Term| !(is_printed && matches!(term, Self::Omit));
        let text = match self {
            Self::List(list) => {
                let _level = limits::descend()?;
                let is_printed = is_printed && !matches!(list.kind, ListKind::Named(..));
                let is_shown = |term: &Term| !is_printed || is_shown(term);
                let is_tuple = list.is_tuple() && !is_printed;
                out.push(if is_tuple { '(' } else { '[' });
                for (index, item) in list.items().into_iter().filter(is_shown).enumerate() {
                    out.push_str(if index == 0 { "" } else { ", " });
                    item.write_repr(out, is_printed)?;
                }
                (if !is_tuple {
                    "]"
                } else if list.len() == 1 {
                    ",)"
                } else {
                    ")"
                })
                .to_owned()
            }
            Self::Dict(dict) => {
                let _level = limits::descend()?;
                out.push('{');
                let entries = dict.entries_with_faults().into_iter().filter(|(_, value)| is_shown(value));
                for (index, (key, value)) in entries.enumerate() {
                    let key =
                        if is_printed { Self::data(&Self::data(&key).to_key()?) } else { Self::key(&key) };
                    out.extend([if index == 0 { "" } else { ", " }, &key.repr()?, ": "]);
                    value.write_repr(out, is_printed)?;
                }
                "}".to_owned()
            }
            Self::Float(number) => float_repr(*number),
            Self::Range(range) if range.step == 1 => format!("range({}, {})", range.start, range.stop),
            Self::Range(range) => format!("range({}, {}, {})", range.start, range.stop, range.step),
            Self::Moment(moment) => moment.repr(),
            Self::Span(span) => span.repr(),
            Self::Zone(moment) => moment.zone_repr().unwrap_or_default(),
            Self::Bytes(bytes) => {
                let latin1 = Self::from(bytes.iter().copied().map(char::from).collect::<String>());
                format!("b{}", latin1.ascii()?)
            }
            Self::Str(text) => {
                let mut spelt = Value::Str(text.clone()).repr();
                if text.contains(|character| encoding::stray_byte(character).is_some()) {
                    spelt = spelt.replace(r"\U0010ff", r"\udc");
                }
                if self.is_markup() { format!("Markup({spelt})") } else { spelt }
            }
            Self::Omit => "<<Omit>>".to_owned(),
            Self::Blank => "Undefined".to_owned(),
            _ => self.to_value()?.repr(),
        };
        out.push_str(&text);
        limits::spend(1)?;
        limits::check_text(out.len()).map(drop)
    }
}
