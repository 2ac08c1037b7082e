//! Finds filters, tests and lookups by their short or full names.

use std::collections::HashMap;
use std::sync::LazyLock;

use super::call::{Call, Function};
use super::lookups::Lookup;
use super::predicates::Predicate;
use super::term::Term;
use super::{filters, lookups, predicates};
use crate::error::{Error, ErrorKind, Result, did_you_mean};

/// The plugins of one collection, in tables by subject.
pub struct Collection<F: 'static> {
    /// The collection's name, then any others that Ansible redirects to it.
    pub names: &'static [&'static str],
    pub tables: &'static [&'static [(&'static str, F)]],
}

pub const BUILTIN: &[&str] = &["ansible.builtin", "ansible.legacy"];

#[derive(Clone, Copy)]
pub struct Plugin<F> {
    pub name: &'static str,
    pub function: F,
}

/// Short names do not clash within a kind, and each is accepted alone.
struct Registry<F> {
    kind: &'static str,
    plugins: HashMap<&'static str, (&'static [&'static str], F)>,
}

impl<F: Copy> Registry<F> {
    fn new(kind: &'static str, collections: &'static [Collection<F>]) -> Self {
        let plugins = collections.iter().flat_map(|collection| {
            collection
                .tables
                .iter()
                .copied()
                .flatten()
                .map(|&(name, function)| (name, (collection.names, function)))
        });
        Self { kind, plugins: plugins.collect() }
    }

    fn find(&self, name: &str) -> Result<Plugin<F>> {
        let (collection, short) = name.rsplit_once('.').unwrap_or(("", name));
        match self.plugins.get_key_value(short) {
            Some((name, (names, function))) if collection.is_empty() || names.contains(&collection) => {
                Ok(Plugin { name, function: *function })
            }
            _ => Err(unknown(self.kind, name, did_you_mean(short, self.plugins.keys()))),
        }
    }
}

/// The one place where a plugin that rplay lacks is reported.
fn unknown(kind: &str, name: &str, suggestion: Option<String>) -> Error {
    Error::failed(format!("rplay has no {kind} named '{name}'")).with_hint(suggestion)
}

pub fn filter(name: &str) -> Result<Plugin<Function>> {
    static FILTERS: LazyLock<Registry<Function>> =
        LazyLock::new(|| Registry::new("filter", filters::COLLECTIONS));
    FILTERS.find(name)
}

pub fn test(name: &str) -> Result<Plugin<Predicate>> {
    static TESTS: LazyLock<Registry<Predicate>> =
        LazyLock::new(|| Registry::new("test", predicates::COLLECTIONS));
    TESTS.find(name)
}

pub fn lookup(name: &str) -> Result<Plugin<Lookup>> {
    static LOOKUPS: LazyLock<Registry<Lookup>> =
        LazyLock::new(|| Registry::new("lookup", lookups::COLLECTIONS));
    LOOKUPS.find(name)
}

impl Plugin<Function> {
    /// Undefined input passes through, so that a later `default` can catch it. A failure becomes a fault.
    pub fn apply(&self, input: &Term, call: &Call<'_>) -> Term {
        let takes_faults = matches!(self.name, "default" | "d" | "mandatory" | "ternary" | "type_debug");
        match first_fault(input, call) {
            Some(fault) if !takes_faults => fault.clone(),
            _ => {
                (self.function)(input, call).unwrap_or_else(|error| blame(error, "filter", self.name).into())
            }
        }
    }
}

impl Plugin<Predicate> {
    pub fn apply(&self, input: &Term, call: &Call<'_>) -> Term {
        match first_fault(input, call) {
            Some(fault) if !(matches!(self.name, "defined" | "undefined") && fault.is_undefined()) => {
                fault.clone()
            }
            _ => (self.function)(input, call)
                .map_or_else(|error| blame(error, "test", self.name).into(), Term::Bool),
        }
    }
}

fn first_fault<'a>(input: &'a Term, call: &'a Call<'_>) -> Option<&'a Term> {
    if input.is_fault() { Some(input) } else { call.first_fault() }
}

/// Names the plugin in an error of its own making.
pub fn blame(error: Error, kind: &str, name: &str) -> Error {
    if error.kind() == ErrorKind::Undefined || !error.notes().is_empty() {
        return error;
    }
    error.with_kind(ErrorKind::Failed).context(format_args!("the {kind} '{name}' failed"))
}
