//! `setup` and `gather_facts`: facts about the host.

use std::sync::{Arc, Mutex};
use std::time::Duration;

use super::facts;
use crate::error::{Error, Result};
use crate::modules::{Action, Call, Conduct, Module, Outcome, Place, arguments, bridged, registry};
use crate::python::fnmatch::{Syntax, matches};
use crate::sync::lock;
use crate::value::{Map, Value, map};
use crate::waiting;

const DEFAULT_TIMEOUT: u32 = 10;

pub const MODULE: Module = Module::action::<Setup>(
    "ansible.builtin.setup",
    "Gathers facts about the host",
    Place::Host,
    Conduct::Reads,
);
pub const GATHER_FACTS: Module = Module::action::<GatherFacts>(
    "ansible.builtin.gather_facts",
    "Gathers facts, as at the start of a play",
    Place::Host,
    Conduct::Reads,
)
.shares_defaults_with("ansible.builtin.setup");

arguments! {
    #[derive(Clone)]
    struct Setup {
        /// The groups of facts to gather, such as `network`. `!NAME` leaves one out; `min` is implied.
        gather_subset: Vec<String> = default("all"),
        /// Shell patterns for the facts to keep, with or without `ansible_`.
        filter: Vec<String> = default(""),
        /// Seconds that each program may take. Its facts are left out after that. The default is 10.
        gather_timeout: Option<u32>,
        /// The folder of `*.fact` files that make up `ansible_local`.
        fact_path: String = default("/etc/ansible/facts.d"),
    }
}

arguments! {
    struct GatherFacts {
        setup: Setup,
        /// Whether `gather_timeout` limits the fact modules other than `setup`, as it does if there are several. They always run in turn.
        parallel: Option<bool>,
    }
}

impl Setup {
    fn keeps(&self, name: &str) -> bool {
        let short_name = name.strip_prefix("ansible_").unwrap_or(name);
        let is_wanted =
            |pattern: &String| [name, short_name].iter().any(|name| matches(pattern, name, Syntax::Shell));
        self.filter.is_empty() || self.filter.iter().any(is_wanted)
    }
}

/// The facts of the host that answered last. What the next has in common with it is stored once.
#[derive(Default)]
struct LastFacts(Mutex<Map>);

impl LastFacts {
    fn share(&self, facts: Map) -> Map {
        let mut last = lock(&self.0);
        *last = facts.sharing_with(&last);
        last.clone()
    }
}

impl Action for Setup {
    const RUNS_IN_CHECK_MODE: bool = true;

    async fn run(self, call: &Call) -> Result<Outcome> {
        let limit = Duration::from_secs(self.gather_timeout.unwrap_or(DEFAULT_TIMEOUT).max(1).into());
        let (facts, warnings) = facts::gather(call, &self.gather_subset, &self.fact_path, limit).await?;
        let mut facts: Map =
            facts.into_iter().map(|(name, value)| (format!("ansible_{name}"), value)).collect();
        facts.extend(map! { "gather_subset" => self.gather_subset.clone(), "module_setup" => true });
        facts.entries_mut().retain(|name, _| name.as_str().is_some_and(|name| self.keeps(name)));
        let facts = call.services.shared::<LastFacts>().share(facts);
        Ok(Outcome { warnings, ..Outcome::ok() }.with("ansible_facts", facts))
    }
}

/// A later module adds to the maps and lists of an earlier one.
fn merge(facts: &mut Map, more: &Map) {
    for (name, value) in more.iter() {
        match (facts.entries_mut().get_mut(name), value) {
            (Some(Value::Map(earlier)), Value::Map(later)) => merge(Arc::make_mut(earlier), later),
            (Some(Value::List(earlier)), Value::List(later)) => {
                let all: Value =
                    earlier.iter().filter(|item| !later.contains(item)).chain(later.iter()).collect();
                facts.insert(name, all);
            }
            _ => drop(facts.insert(name, value)),
        }
    }
}

/// Runs a fact module other than `setup`, with its `module_defaults` for arguments.
async fn run_other(name: &str, call: &Call) -> Result<Outcome> {
    let (native, bridge) = (registry::find(name), &call.services.bridge);
    let route = bridge.route(name, &call.task.collections, registry::full_name);
    let (module, full_name) = (native.unwrap_or(&bridged::MODULE), route.full_name().unwrap_or(name));
    let mut arguments = Map::new();
    for layer in module.default_layers(full_name, &call.task.module_defaults, bridge) {
        let layer = call.services.templar.resolve(&layer, &call.scope)?.unwrap_or_default();
        arguments.extend(layer.as_map().cloned().unwrap_or_default());
    }
    match native {
        Some(module) => module.run(arguments, call).await,
        None => bridged::run(name, arguments, call).await,
    }
}

impl Action for GatherFacts {
    const RUNS_IN_CHECK_MODE: bool = true;

    async fn run(self, call: &Call) -> Result<Outcome> {
        let names = call.target_variable("ansible_facts_modules")?;
        let names: Vec<String> = names.unwrap_or_else(|| call.services.config.facts_modules.clone());
        let is_limited = self.parallel.unwrap_or(names.len() > 1);
        let limit = self.setup.gather_timeout.filter(|seconds| is_limited && *seconds > 0);
        let mut all = Outcome::ok();
        let mut facts = Map::new();
        for name in names {
            let native = registry::find(&name).map(|module| module.name);
            let outcome = if name == "smart"
                || native.is_some_and(|it| [MODULE.name, GATHER_FACTS.name].contains(&it))
            {
                self.setup.clone().run(call).await?
            } else if let Some(seconds) = limit {
                let overran = || {
                    Error::failed(format!("the fact module '{name}' took more than {seconds} s"))
                        .with_hint("raise 'gather_timeout'")
                };
                waiting::within(Duration::from_secs(seconds.into()), run_other(&name, call))
                    .await
                    .ok_or_else(overran)??
            } else {
                run_other(&name, call).await?
            };
            if outcome.failed {
                return Ok(outcome);
            }
            let more =
                outcome.fields.get("ansible_facts").and_then(Value::as_map).cloned().unwrap_or_default();
            if facts.is_empty() {
                facts = more
            } else {
                merge(&mut facts, &more)
            }
            all.warnings.extend(outcome.warnings);
        }
        Ok(all.with("ansible_facts", facts))
    }
}
