//! Remembers the long lists and dicts that variables' templates make, since a loop would make them anew for each item.
//!
//! A result is used again only if it came from variables alone, and each of those is still the same.

use std::cell::RefCell;
use std::collections::HashMap;
use std::sync::{Arc, RwLock};

use super::context::Context;
use super::term::Term;
use crate::bridge::PluginKind;
use crate::sync::{read_lock, write_lock};
use crate::value::{LONG, Text, Value, is_indistinguishable};

/// The filters and tests whose results follow from their arguments.
const STEADY: &str = "== != < <= > >= bool combine contains count d default defined dict2items difference eq equalto \
    extract first flatten ge gt in int intersect items items2dict join last le length list lower lt map mapping \
    match ne none regex regex_replace regex_search reject rejectattr replace reverse search select selectattr sort \
    split string ternary trim truthy falsy undefined union unique upper zip";
/// A template whose variables have changed this often in a row is not worth remembering.
const MOST_MISSES: u8 = 3;

#[derive(Default)]
pub struct Memo(RwLock<HashMap<usize, Arc<Entry>>>);

struct Entry {
    /// Keeps the address that it is known by from being used again.
    _source: Text,
    known: Option<Known>,
    misses: u8,
}

#[derive(Clone)]
struct Known {
    variables: Variables,
    result: Value,
    /// An empty container of the result's kind.
    model: Term,
}

type Variables = HashMap<String, Option<Value>>;

thread_local! {
    /// What each template that is being watched has read; nothing once it has used another source.
    static WATCHED: RefCell<Vec<Option<Variables>>> = const { RefCell::new(Vec::new()) };
}

pub fn note_variable(name: &str, value: &Option<Value>) {
    WATCHED.with_borrow_mut(|watched| {
        for variables in watched.iter_mut().flatten().filter(|variables| !variables.contains_key(name)) {
            variables.insert(name.to_owned(), value.clone());
        }
    });
}

/// For the time, a file, another host, or anything else that may differ while the variables stay the same.
pub fn note_other_source() {
    WATCHED.with_borrow_mut(|watched| watched.fill(None));
}

pub fn note_plugin(kind: PluginKind, name: &str) {
    let is_steady = || kind != PluginKind::Lookup && STEADY.split(' ').any(|steady| steady == name);
    if WATCHED.with_borrow(|watched| watched.iter().any(Option::is_some)) && !is_steady() {
        note_other_source();
    }
}

impl Memo {
    pub fn render(&self, context: &Context, text: &Text) -> Term {
        let address = text.as_ptr().addr();
        let keep = |known, misses| {
            write_lock(&self.0).insert(address, Arc::new(Entry { _source: text.clone(), known, misses }));
        };
        let Some(entry) = read_lock(&self.0).get(&address).cloned() else {
            let result = context.render(text);
            result.is_long_and_new().then(|| keep(None, 0));
            return result;
        };
        if let Some(known) = entry.known.as_ref().filter(|known| known.holds_in(context)) {
            (entry.misses > 0).then(|| keep(Some(known.clone()), 0));
            return Term::data(&known.result).wrapped_as(&known.model);
        }
        if entry.misses >= MOST_MISSES {
            return context.render(text);
        }
        WATCHED.with_borrow_mut(|watched| watched.push(Some(Variables::new())));
        let result = context.render(text);
        let variables = WATCHED.with_borrow_mut(Vec::pop).flatten().filter(|_| result.is_plain_data());
        let known = variables
            .zip(result.emptied())
            .and_then(|(variables, model)| Some(Known { variables, result: result.to_value().ok()?, model }));
        keep(known, entry.misses + 1);
        result
    }
}

impl Known {
    fn holds_in(&self, context: &Context) -> bool {
        self.variables.iter().all(|(name, then)| match (context.raw_variable(name), then) {
            (Some(now), Some(then)) => is_indistinguishable(&now, then),
            (now, then) => now.is_none() && then.is_none(),
        })
    }
}

impl Term {
    /// Whether this is a long list or dict, other than a variable's own.
    fn is_long_and_new(&self) -> bool {
        match self {
            Self::List(list) => list.len() >= LONG && list.untouched().is_none(),
            Self::Dict(dict) => dict.is_own() && dict.len() >= LONG,
            _ => false,
        }
    }

    /// Whether this can be stored and read back unchanged, and nothing in it is left to template.
    fn is_plain_data(&self) -> bool {
        let Ok(_level) = super::limits::descend() else { return false };
        match self {
            Self::None | Self::Bool(_) | Self::Int(_) | Self::Float(_) => true,
            Self::Str(_) => !self.is_markup(),
            Self::List(list) => {
                !list.is_tuple() && list.is_settled() && list.peek_all().iter().all(Self::is_plain_data)
            }
            Self::Dict(dict) => {
                dict.is_settled() && dict.entries_with_faults().values().all(Self::is_plain_data)
            }
            _ => false,
        }
    }

    fn emptied(&self) -> Option<Self> {
        let empty: Self = match self {
            Self::List(_) => Vec::<Self>::new().into(),
            Self::Dict(_) => super::term::Entries::new().into(),
            _ => return None,
        };
        Some(empty.wrapped_as(self))
    }
}
