//! `setup` and `gather_facts`: facts about the host.

use std::sync::{Arc, Mutex};
use std::time::Duration;

use super::facts;
use crate::error::Result;
use crate::modules::{Action, Call, Conduct, Module, Outcome, Place, arguments, bridged, registry};
use crate::python::fnmatch::{Syntax, matches};
use crate::sync::lock;
use crate::value::{Map, Value, map};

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
        /// Seconds that each program may take. Its facts are left out after that.
        gather_timeout: u32 = default("10"),
        /// The folder of `*.fact` files that make up `ansible_local`.
        fact_path: String = default("/etc/ansible/facts.d"),
    }
}

arguments! {
    struct GatherFacts {
        setup: Setup,
        /// Makes no difference: facts always come in one batch.
        _parallel: Option<bool> = named("parallel"),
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
        let limit = Duration::from_secs(self.gather_timeout.max(1).into());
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

impl Action for GatherFacts {
    const RUNS_IN_CHECK_MODE: bool = true;

    async fn run(self, call: &Call) -> Result<Outcome> {
        let names = call.target_variable("ansible_facts_modules")?;
        let mut all = Outcome::ok();
        let mut facts = Map::new();
        for name in names.unwrap_or_else(|| call.services.config.facts_modules.clone()) {
            let outcome = match registry::find(&name) {
                Some(module) if module.name != MODULE.name && module.name != GATHER_FACTS.name => {
                    module.run(Map::new(), call).await?
                }
                None if name != "smart" => bridged::run(&name, Map::new(), call).await?,
                _ => self.setup.clone().run(call).await?,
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
