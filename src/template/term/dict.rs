//! Dicts, among them the views `vars`, `hostvars` and `hostvars[name]`.

use std::collections::HashMap;
use std::sync::{Arc, Mutex, MutexGuard};

use indexmap::IndexMap;

use super::Term;
use super::release::release;
use crate::error::Result;
use crate::sync::lock;
use crate::template::context::{Context, Origin};
use crate::value::{LONG, Map, Value};

pub type Entries = IndexMap<Value, Term>;

/// Clones share their entries, as Python's references do.
#[derive(Clone)]
pub struct Dict {
    /// See `literal`.
    pub(super) is_literal: bool,
    /// See `unread`.
    pub(super) is_unread: bool,
    state: Arc<Mutex<State>>,
}

#[derive(Clone)]
enum State {
    /// Entries are fetched and templated when first read; `read` keeps those that took work or can change.
    Shared {
        source: Source,
        read: HashMap<Value, Term>,
    },
    Own(Entries),
    /// One side of a merge that nothing has looked into: the result has `more`, and the weaker dict has not.
    Deferred {
        base: Arc<Mutex<State>>,
        more: Option<Entries>,
    },
}

#[derive(Clone)]
enum Source {
    Map(Arc<Map>, Origin),
    Variables(Context),
    Hosts(Context),
}

impl Dict {
    pub fn new(entries: Entries) -> Self {
        Self::with_state(State::Own(entries))
    }

    fn with_state(state: State) -> Self {
        Self { is_literal: false, is_unread: true, state: Arc::new(Mutex::new(state)) }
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
        Self::with_state(State::Shared { source, read: HashMap::new() })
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

    pub fn copy(&self) -> Self {
        let state = match &*self.state() {
            State::Own(own) => {
                State::Own(own.iter().map(|(key, value)| (key.clone(), value.for_copy())).collect())
            }
            shared => shared.clone(),
        };
        Self { state: Arc::new(Mutex::new(state)), ..*self }
    }

    /// `change` must not use this dict.
    pub fn change<T>(&self, change: impl FnOnce(&mut Entries) -> T) -> T {
        let mut state = self.state();
        let mut entries = match &mut *state {
            State::Own(entries) => std::mem::take(entries),
            shared => shared.entries_as_they_are(),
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

    /// Whether a template has made or changed it.
    pub fn is_own(&self) -> bool {
        matches!(*self.state(), State::Own(_))
    }

    /// Whether reading its entries templates nothing.
    pub fn is_settled(&self) -> bool {
        match &*self.state() {
            State::Shared { source: Source::Map(raw, origin), .. } => {
                origin.is_settled(&Value::Map(raw.clone()))
            }
            other => matches!(other, State::Own(_)),
        }
    }

    /// Whether it is a variable's long dict, unchanged and with nothing to template.
    pub(super) fn is_long_and_plain(&self) -> bool {
        self.untouched().is_some() && self.len() >= LONG && self.is_settled()
    }

    /// A variable's long dict with `more` laid over it. See `List::extended`.
    pub fn extended(&self, more: &Entries) -> Option<Self> {
        if !self.is_long_and_plain() || self.len() == more.len() {
            return None;
        }
        let mut state = self.state();
        let base = Arc::new(Mutex::new(state.clone()));
        *state = State::Deferred { base: base.clone(), more: None };
        Some(Self::with_state(State::Deferred { base, more: Some(more.clone()) }))
    }

    /// The two parts of such a merge, if neither has been looked into.
    pub(super) fn extension(&self) -> Option<(Arc<Map>, Entries)> {
        let State::Deferred { base, more: Some(more) } = &*lock(&self.state) else { return None };
        match &*lock(base) {
            State::Shared { source: Source::Map(raw, _), read } if read.is_empty() => {
                Some((raw.clone(), more.clone()))
            }
            _ => None,
        }
    }

    fn state(&self) -> MutexGuard<'_, State> {
        let mut state = lock(&self.state);
        if let State::Deferred { base, more } = &mut *state {
            let (base, more) = (base.clone(), more.take());
            let mut base = lock(&base);
            // Both sides get the very same terms, as they would have at once.
            let entries = base.entries();
            *state = more
                .map_or_else(|| base.clone(), |more| State::Own(entries.into_iter().chain(more).collect()));
        }
        state
    }
}

impl Drop for State {
    fn drop(&mut self) {
        if let Self::Own(entries) | Self::Deferred { more: Some(entries), .. } = self {
            release(std::mem::take(entries).into_values().collect());
        }
    }
}

impl State {
    fn keys(&self) -> Vec<Value> {
        let names = |names: Vec<String>| names.into_iter().map(Value::from).collect();
        match self {
            Self::Own(entries) => entries.keys().cloned().collect(),
            Self::Deferred { .. } => Vec::new(),
            Self::Shared { source: Source::Map(raw, _), .. } => raw.keys().cloned().collect(),
            Self::Shared { source: Source::Variables(context), .. } => names(context.scope.names()),
            Self::Shared { source: Source::Hosts(context), .. } => names(context.scope.host_names()),
        }
    }

    fn get(&mut self, key: &Value) -> Option<Term> {
        let (source, read) = match self {
            Self::Own(entries) => return entries.get_mut(key).map(Term::read),
            Self::Shared { source, read } => (source, read),
            Self::Deferred { .. } => return None,
        };
        if let Some(known) = read.get(key) {
            return Some(known.clone());
        }
        let mut term = match source {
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
        read.insert(key.clone(), term.read());
        Some(term)
    }

    fn entries(&mut self) -> Entries {
        if let Self::Own(entries) = self {
            entries.values_mut().for_each(|value| value.set_unread(false));
            return entries.clone();
        }
        self.keys().into_iter().filter_map(|key| self.get(&key).map(|value| (key, value))).collect()
    }

    /// Those that had not been read stay so.
    fn entries_as_they_are(&mut self) -> Entries {
        let mut entries = self.clone().entries();
        if let Self::Shared { read, .. } = self {
            entries.iter_mut().for_each(|(key, value)| value.set_unread(!read.contains_key(key)));
        }
        entries
    }
}
