//! Finds filters, tests and lookups by their short or full names.

use std::collections::HashMap;
use std::sync::LazyLock;

use super::bridged::Bridged;
use super::call::{Call, Function};
use super::context::Services;
use super::lookups::Lookup;
use super::predicates::Predicate;
use super::term::Term;
use super::{filters, lookups, memo, network, predicates};
use crate::bridge::PluginKind;
use crate::error::{Error, ErrorKind, Result, did_you_mean};
use crate::gate::{calm, rehearsal};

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
    /// Nearly all of ansible.utils reads all of every argument, to validate it.
    reads_everything: bool,
}

pub enum Found<F> {
    Native(Plugin<F>),
    Bridged(Box<Bridged>),
}

/// Short names do not clash within a kind, and each is accepted alone.
struct Registry<F> {
    kind: PluginKind,
    plugins: HashMap<&'static str, (&'static [&'static str], F)>,
}

impl<F: Copy> Registry<F> {
    fn new(kind: PluginKind, collections: &'static [Collection<F>]) -> Self {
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

    fn find(&self, services: &Services, name: &str) -> Result<Found<F>> {
        let (collection, short) = name.rsplit_once('.').unwrap_or(("", name));
        let (kind, bridge) = (self.kind, &services.bridge);
        let is_replaced = || matches!(collection, "" | "ansible.legacy") && bridge.is_replaced(kind, short);
        if let Some((name, (names, function))) = self.plugins.get_key_value(short)
            && (collection.is_empty() || names.contains(&collection))
            && !is_replaced()
        {
            memo::note_plugin(kind, name);
            return Ok(Found::Native(Plugin {
                name,
                function: *function,
                reads_everything: *names == network::COLLECTION && *name != "ipwrap",
            }));
        }
        memo::note_other_source();
        let suggestion = did_you_mean(short, self.plugins.keys().filter(|known| **known != short));
        let absence =
            Error::failed(format!("rplay has no {} named '{name}'", kind.name())).with_hint(suggestion);
        let ready = bridge
            .usable()
            .and_then(|_| if kind == PluginKind::Lookup { bridge.find(kind, name) } else { Ok(()) });
        match ready {
            Ok(()) => Ok(Found::Bridged(Box::new(Bridged {
                kind,
                name: name.to_owned(),
                absence: Error::failed(format!("{absence}, and neither has Ansible"))
                    .with_hint(bridge.collection_hint(name))
                    .with_hint(absence.hint()),
            }))),
            Err(reason) => Err(Error::failed(format!("{absence}, and {reason}"))
                .with_hint(absence.hint())
                .with_hint(reason.hint())),
        }
    }
}

pub fn filter(services: &Services, name: &str) -> Result<Found<Function>> {
    static FILTERS: LazyLock<Registry<Function>> =
        LazyLock::new(|| Registry::new(PluginKind::Filter, filters::COLLECTIONS));
    FILTERS.find(services, name)
}

pub fn test(services: &Services, name: &str) -> Result<Found<Predicate>> {
    static TESTS: LazyLock<Registry<Predicate>> =
        LazyLock::new(|| Registry::new(PluginKind::Test, predicates::COLLECTIONS));
    TESTS.find(services, name)
}

pub fn lookup(services: &Services, name: &str) -> Result<Found<Lookup>> {
    static LOOKUPS: LazyLock<Registry<Lookup>> =
        LazyLock::new(|| Registry::new(PluginKind::Lookup, lookups::COLLECTIONS));
    LOOKUPS.find(services, name)
}

impl<F> Found<F> {
    /// Empty for one that is not native.
    pub fn native_name(&self) -> &'static str {
        if let Self::Native(plugin) = self { plugin.name } else { "" }
    }

    /// `Err` if it does not exist at all.
    pub fn is_native(&self, services: &Services) -> Result<bool> {
        match self {
            Self::Native(_) => Ok(true),
            Self::Bridged(plugin) => {
                self.exists(services)?.then_some(false).ok_or_else(|| plugin.absence.clone())
            }
        }
    }

    /// For a filter or a test, only Ansible can tell.
    pub fn exists(&self, services: &Services) -> Result<bool> {
        match self {
            Self::Bridged(plugin) if plugin.kind != PluginKind::Lookup => {
                Ok(services.bridge.plugin_file(plugin.kind, &plugin.name)?.is_some())
            }
            _ => Ok(true),
        }
    }
}

impl Found<Function> {
    pub fn apply(&self, input: &Term, call: &Call<'_>) -> Result<Term> {
        match self {
            Self::Native(plugin) => Ok(plugin.apply(input, call)),
            Self::Bridged(plugin) => apply_bridged(plugin, input, call),
        }
    }
}

impl Found<Predicate> {
    pub fn apply(&self, input: &Term, call: &Call<'_>) -> Result<Term> {
        match self {
            Self::Native(plugin) => Ok(plugin.apply(input, call)),
            Self::Bridged(plugin) => apply_bridged(plugin, input, call),
        }
    }
}

impl Found<Lookup> {
    pub fn run(&self, call: &Call<'_>) -> Result<Vec<Term>> {
        match self {
            Self::Native(plugin) => {
                let run = || (plugin.function)(call).map_err(|error| blame(error, "lookup", plugin.name));
                if lookups::ONLY_READ.split(' ').any(|name| name == plugin.name) {
                    run()
                } else {
                    with_effects(run)
                }
            }
            Self::Bridged(plugin) => {
                plugin.look_up(call).map_err(|error| blame(error, "lookup", &plugin.name))
            }
        }
    }
}

/// For a plugin that may do anything, to a host too.
pub fn with_effects<T>(run: impl FnOnce() -> Result<T>) -> Result<T> {
    rehearsal::forbid_early()?;
    let result = run();
    calm::disturb();
    result
}

fn apply_bridged(plugin: &Bridged, input: &Term, call: &Call<'_>) -> Result<Term> {
    if let Some(fault) = first_fault(input, call) {
        return Ok(fault.clone());
    }
    Ok(plugin
        .apply(input, call)?
        .unwrap_or_else(|error| blame(error, plugin.kind.name(), &plugin.name).into()))
}

impl<F> Plugin<F> {
    fn read_arguments(&self, input: &Term, call: &Call<'_>) -> Result<()> {
        if self.reads_everything { input.inspect_deeply().and(call.inspect_deeply()) } else { Ok(()) }
    }
}

impl Plugin<Function> {
    /// Undefined input passes through, so that a later `default` can catch it. A failure becomes a fault.
    pub fn apply(&self, input: &Term, call: &Call<'_>) -> Term {
        if let ("unvault", Term::Fault(fault)) = (self.name, input)
            && let Some(ciphertext) = fault.ciphertext()
        {
            return self.apply(&Term::Str(ciphertext.clone()), call);
        }
        let takes_faults = matches!(self.name, "default" | "d" | "mandatory" | "ternary" | "type_debug");
        match first_fault(input, call) {
            Some(fault) if !takes_faults => fault.clone(),
            _ => self
                .read_arguments(input, call)
                .and_then(|()| (self.function)(input, call))
                .and_then(Term::returned)
                .unwrap_or_else(|error| blame(error, "filter", self.name).into()),
        }
    }
}

impl Plugin<Predicate> {
    pub fn apply(&self, input: &Term, call: &Call<'_>) -> Term {
        match first_fault(input, call) {
            Some(Term::Fault(fault)) if self.name == "vault_encrypted" && fault.ciphertext().is_some() => {
                true.into()
            }
            Some(fault) if !(matches!(self.name, "defined" | "undefined") && fault.is_undefined()) => {
                fault.clone()
            }
            _ => self
                .read_arguments(input, call)
                .and_then(|()| (self.function)(input, call))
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
