//! Dicts, among them the views `vars`, `hostvars` and `hostvars[name]`.

use std::collections::HashMap;
use std::sync::{Arc, Mutex, MutexGuard};

use indexmap::IndexMap;

use super::Term;
use super::release::release;
use crate::error::Result;
use crate::sync::lock;
use crate::template::context::{Context, Origin};
use crate::value::{Map, Value};

pub type Entries = IndexMap<Value, Term>;

/// Clones share their entries, as Python's references do.
#[derive(Clone)]
pub struct Dict {
    /// See `literal`.
    pub(super) is_literal: bool,
    state: Arc<Mutex<State>>,
}

enum State {
    /// Entries are fetched and templated when first read; `read` keeps those that took work or can change.
    Shared {
        source: Source,
        read: HashMap<Value, Term>,
    },
    Own(Entries),
}

enum Source {
    Map(Arc<Map>, Origin),
    Variables(Context),
    Hosts(Context),
}

impl Dict {
    pub fn new(entries: Entries) -> Self {
        Self { is_literal: false, state: Arc::new(Mutex::new(State::Own(entries))) }
    }

    pub fn shared(raw: Arc<Map>, origin: Origin) -> Self {
        Self::view(Source::Map(raw, origin))
    }

    pub fn variables(context: Context) -> Self {
        Self::view(Source::Variables(context))
    }

    pub fn hosts(context: Context) -> Self {
        Self::view(Source::Hosts(context))
    }

    fn view(source: Source) -> Self {
        Self {
            is_literal: false,
            state: Arc::new(Mutex::new(State::Shared { source, read: HashMap::new() })),
        }
    }

    pub fn is(&self, other: &Self) -> bool {
        Arc::ptr_eq(&self.state, &other.state)
    }

    pub fn len(&self) -> usize {
        match &*self.state() {
            State::Own(entries) => entries.len(),
            State::Shared { source: Source::Map(raw, _), .. } => raw.len(),
            view => view.keys().len(),
        }
    }

    pub fn keys(&self) -> Vec<Value> {
        self.state().keys()
    }

    /// Does not template the entry.
    pub fn contains(&self, key: &Value) -> bool {
        match &mut *self.state() {
            State::Shared { source: Source::Map(raw, _), .. } => raw.entries().contains_key(key),
            State::Shared { source: Source::Variables(context), .. } => {
                key.as_str().is_some_and(|name| context.scope.variable(name).is_some())
            }
            other => other.get(key).is_some(),
        }
    }

    pub fn get(&self, key: &Value) -> Option<Term> {
        // Templating an entry never reaches this dict again: every template reads variables afresh.
        self.state().get(key)
    }

    pub fn field(&self, name: &str) -> Option<Term> {
        self.get(&name.into())
    }

    /// A fault among the values is an error.
    pub fn entries(&self) -> Result<Entries> {
        let entries = self.entries_with_faults();
        entries.values().try_for_each(|value| value.check().map(drop))?;
        Ok(entries)
    }

    pub fn entries_with_faults(&self) -> Entries {
        self.state().entries()
    }

    /// `change` must not use this dict.
    pub fn change<T>(&self, change: impl FnOnce(&mut Entries) -> T) -> T {
        let mut state = self.state();
        let mut entries = match &mut *state {
            State::Own(entries) => std::mem::take(entries),
            shared => shared.entries(),
        };
        let outcome = change(&mut entries);
        *state = State::Own(entries);
        outcome
    }

    /// The variable's own map and where it came from, if nothing in it can have been changed.
    pub(super) fn untouched(&self) -> Option<(Value, Origin)> {
        match &*self.state() {
            State::Shared { source: Source::Map(raw, origin), read } if read.is_empty() => {
                Some((Value::Map(raw.clone()), origin.clone()))
            }
            _ => None,
        }
    }

    fn state(&self) -> MutexGuard<'_, State> {
        lock(&self.state)
    }
}

impl Drop for State {
    fn drop(&mut self) {
        if let Self::Own(entries) = self {
            release(std::mem::take(entries).into_values().collect());
        }
    }
}

impl State {
    fn keys(&self) -> Vec<Value> {
        let names = |names: Vec<String>| names.into_iter().map(Value::from).collect();
        match self {
            Self::Own(entries) => entries.keys().cloned().collect(),
            Self::Shared { source: Source::Map(raw, _), .. } => raw.keys().cloned().collect(),
            Self::Shared { source: Source::Variables(context), .. } => names(context.scope.names()),
            Self::Shared { source: Source::Hosts(context), .. } => names(context.scope.host_names()),
        }
    }

    fn get(&mut self, key: &Value) -> Option<Term> {
        let (source, read) = match self {
            Self::Own(entries) => return entries.get(key).cloned(),
            Self::Shared { source, read } => (source, read),
        };
        if let Some(known) = read.get(key) {
            return Some(known.clone());
        }
        let term = match source {
            Source::Map(raw, origin) => {
                let value = raw.entries().get(key)?;
                match origin.plain(value) {
                    None => origin.read(value),
                    plain => return plain,
                }
            }
            Source::Variables(context) => context.variable(key.as_str()?)?,
            Source::Hosts(context) => {
                Term::Dict(Dict::variables(context.with_scope(context.scope.host(key.as_str()?)?)))
            }
        };
        read.insert(key.clone(), term.clone());
        Some(term)
    }

    fn entries(&mut self) -> Entries {
        if let Self::Own(entries) = self {
            return entries.clone();
        }
        self.keys().into_iter().filter_map(|key| self.get(&key).map(|value| (key, value))).collect()
    }
}
