//! The arguments of a filter, test, method or lookup, bound to parameters as Python binds them.

use super::context::Context;
use super::term::Term;
use crate::error::{Error, Result, did_you_mean};
use crate::value::Text;

/// A filter or a method. The first argument is its input, or its receiver.
pub type Function = fn(&Term, &Call) -> Result<Term>;

#[derive(Clone)]
pub struct Call<'a> {
    pub context: &'a Context,
    pub positional: Vec<Term>,
    pub named: Vec<(String, Term)>,
}

impl<'a> Call<'a> {
    pub fn new(context: &'a Context, positional: Vec<Term>) -> Self {
        Self { context, positional, named: Vec::new() }
    }

    /// The same call without its first `count` positional arguments.
    pub fn skip(&self, count: usize) -> Self {
        let positional = self.positional.iter().skip(count).cloned().collect();
        Self { context: self.context, positional, named: self.named.clone() }
    }

    pub fn first_fault(&self) -> Option<&Term> {
        self.positional.iter().chain(self.named.iter().map(|(_, value)| value)).find(|term| term.is_fault())
    }

    /// Fails on a fault at any depth of any argument.
    pub fn inspect_deeply(&self) -> Result<()> {
        let mut arguments = self.positional.iter().chain(self.named.iter().map(|(_, value)| value));
        arguments.try_for_each(|term| term.inspect_deeply().map(drop))
    }

    /// Removes a named argument.
    pub fn take(&mut self, name: &'static str) -> Argument {
        let index = self.named.iter().position(|(given, _)| given == name);
        Argument { name, term: index.map(|index| self.named.remove(index).1) }
    }

    /// Matches the arguments, by place or by name, to `names`. Any other argument is an error.
    pub fn bind<const N: usize>(&self, names: [&'static str; N]) -> Result<[Argument; N]> {
        if self.positional.len() > N {
            let given = self.positional.len();
            return Err(Error::failed(format!("too many arguments: it takes at most {N}, and got {given}")));
        }
        self.assign(names, &self.positional)
    }

    /// Matches only the named arguments, for a function that takes any number of positional ones.
    pub fn options<const N: usize>(&self, names: [&'static str; N]) -> Result<[Argument; N]> {
        self.assign(names, &[])
    }

    /// `result`, for a function that takes no arguments.
    pub fn bare<T: Into<Term>>(&self, result: T) -> Result<Term> {
        self.bind([]).map(|[]| result.into())
    }

    /// The argument of a function that takes exactly one.
    pub fn only(&self, name: &'static str) -> Result<Term> {
        let [argument] = self.bind([name])?;
        argument.required().cloned()
    }

    fn assign<const N: usize>(&self, names: [&'static str; N], positional: &[Term]) -> Result<[Argument; N]> {
        let mut positional = positional.iter().cloned();
        let mut arguments = names.map(|name| Argument { name, term: positional.next() });
        for (name, value) in &self.named {
            let Some(argument) = arguments.iter_mut().find(|argument| argument.name == name) else {
                let known = (N > 0).then(|| format!("the arguments are {}", names.join(", ")));
                return Err(Error::failed(format!("unknown argument '{name}'"))
                    .with_hint(did_you_mean(name, names).or(known)));
            };
            if argument.term.replace(value.clone()).is_some() {
                return Err(Error::failed(format!("the argument '{name}' is given twice")));
            }
        }
        Ok(arguments)
    }
}

pub struct Argument {
    name: &'static str,
    pub term: Option<Term>,
}

impl Argument {
    pub fn required(&self) -> Result<&Term> {
        self.term.as_ref().ok_or_else(|| Error::failed(format!("the argument '{}' is missing", self.name)))
    }

    /// The argument, unless it is absent or `none`.
    pub fn given(&self) -> Option<&Term> {
        self.term.as_ref().filter(|term| !term.is_none())
    }

    pub fn or(&self, default: impl Into<Term>) -> Term {
        self.term.clone().unwrap_or_else(|| default.into())
    }

    /// Python's truth.
    pub fn flag(&self, default: bool) -> Result<bool> {
        self.term.as_ref().map_or(Ok(default), Term::is_true)
    }

    pub fn string(&self) -> Result<&str> {
        self.named(self.required()?.string())
    }

    pub fn optional_string(&self) -> Result<Option<&str>> {
        self.named(self.given().map(Term::string).transpose())
    }

    pub fn string_or<'a>(&'a self, default: &'a str) -> Result<&'a str> {
        self.term.as_ref().map_or(Ok(default), |_| self.string())
    }

    /// The argument as Python's `str()` gives it.
    pub fn text_or(&self, default: &str) -> Result<Text> {
        self.term.as_ref().map_or_else(|| Ok(default.into()), Term::text)
    }

    pub fn int(&self) -> Result<i128> {
        self.named(self.required()?.int())
    }

    pub fn optional_int(&self) -> Result<Option<i128>> {
        self.named(self.given().map(Term::int).transpose())
    }

    /// A width or a count, where less than zero means zero.
    pub fn size(&self) -> Result<usize> {
        Ok(usize::try_from(self.int()?.max(0)).unwrap_or(usize::MAX))
    }

    pub fn size_or(&self, default: usize) -> Result<usize> {
        self.term.as_ref().map_or(Ok(default), |_| self.size())
    }

    /// A count that must not be negative.
    pub fn count_or(&self, default: usize) -> Result<usize> {
        match self.int_or(0)? {
            ..0 => Err(Error::failed(format!("'{}' must not be negative", self.name))),
            _ => self.size_or(default),
        }
    }

    pub fn int_or(&self, default: i128) -> Result<i128> {
        self.term.as_ref().map_or(Ok(default), |_| self.int())
    }

    /// For a parameter that takes `none` to mean its default.
    pub fn nullable(&self) -> Self {
        Self { name: self.name, term: self.given().cloned() }
    }

    /// A count, where absent or less than zero means no limit.
    pub fn limit(&self) -> Result<usize> {
        Ok(usize::try_from(self.int_or(-1)?).unwrap_or(usize::MAX))
    }

    /// One of `choices`, the first by default.
    pub fn choice(&self, choices: &[&'static str]) -> Result<&'static str> {
        let given = self.term.as_ref().map(|_| self.string()).transpose()?;
        let chosen = choices.iter().find(|choice| given.is_none_or(|given| given == **choice));
        chosen
            .copied()
            .ok_or_else(|| Error::failed(format!("'{}' must be one of {}", self.name, choices.join(", "))))
    }

    /// A lookup's boolean option, which may be spelt `yes` or `off`.
    pub fn switch(&self, default: bool) -> Result<bool> {
        let Some(term) = self.given() else { return Ok(default) };
        self.named(
            term.to_value().ok().and_then(|value| value.to_flag()).ok_or_else(|| term.mismatch("a boolean")),
        )
    }

    /// A lookup's integer option, which may be given as text.
    pub fn number(&self) -> Result<Option<i128>> {
        let number = |term: &Term| {
            let from_text = || super::python::parse_int(term.as_str()?, 10);
            term.as_int().or_else(from_text).ok_or_else(|| term.mismatch("an integer"))
        };
        self.named(self.given().map(number).transpose())
    }

    fn named<T>(&self, result: Result<T>) -> Result<T> {
        result.map_err(|error| error.context(format_args!("'{}'", self.name)))
    }
}
