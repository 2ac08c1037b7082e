//! A loop that collects its items in a variable sets that anew for each. Were every version hashed, written to the
//! journal and kept, the cost would grow with the square of the loop.

use super::Run;
use crate::modules::Effect;
use crate::value::{Map, Value};

const FACTS: &str = "ansible_facts";

#[derive(Default)]
pub struct Growth {
    /// The facts of the latest item that had any.
    facts: Map,
    /// That item's place among the runs.
    latest: usize,
    forgotten: Vec<Forgotten>,
}

/// A fact of one run, which is the start of that of a later one.
struct Forgotten {
    run: usize,
    name: String,
    length: usize,
    successor: usize,
}

impl Growth {
    /// `values`, of which those that add to a fact of their name are cut down to the addition, and those names.
    pub fn abridge(&self, values: &Map) -> (Map, Vec<String>) {
        let mut grown = Vec::new();
        let abridged = values.iter().map(|(name, value)| {
            let addition = self.facts.entries().get(name).and_then(|base| value.beyond(base));
            grown.extend(addition.as_ref().map(|_| name.to_string()));
            (name.clone(), addition.unwrap_or_else(|| value.clone()))
        });
        (abridged.collect(), grown)
    }

    pub fn follow(&mut self, run: &Run) {
        if let Some(facts) = run.facts() {
            self.facts = facts.clone();
        }
    }

    /// Takes from an earlier run the facts that `run`, which is to be the next, has added to.
    pub fn forget_outgrown(&mut self, runs: &mut [Run], run: &Run) {
        let (Some(facts), successor) = (run.facts(), runs.len()) else { return };
        let place = std::mem::replace(&mut self.latest, successor);
        let sets_alike = |earlier: &&mut Run| {
            earlier.facts_owner == run.facts_owner && earlier.effects.len() == run.effects.len()
        };
        let Some(earlier) = runs.get_mut(place).filter(sets_alike) else { return };
        for name in self.abridge(facts).1 {
            let length = self.facts.get(&name).and_then(Value::extent).unwrap_or_default();
            earlier.set_fact(&name, Value::Null);
            self.forgotten.push(Forgotten { run: place, name, length, successor });
        }
    }

    /// Gives the runs their facts back, for a result that somebody will see.
    pub fn recall(&mut self, runs: &mut [Run]) {
        for Forgotten { run, name, length, successor } in self.forgotten.drain(..).rev() {
            let whole = runs[successor].facts().and_then(|facts| facts.get(&name));
            let start = whole.map(|whole| whole.cut_to(length)).unwrap_or_default();
            runs[run].set_fact(&name, start);
        }
    }
}

impl Run {
    pub fn facts(&self) -> Option<&Map> {
        self.fields.get(FACTS)?.as_map()
    }

    fn set_fact(&mut self, name: &str, value: Value) {
        let in_effects = self.effects.iter_mut().filter_map(|effect| match effect {
            Effect::GatheredFacts(facts) | Effect::SetFacts(facts) | Effect::IncludeVars(facts) => {
                Some(facts)
            }
            _ => None,
        });
        let copies = self.fields.get_mut(FACTS).and_then(Value::as_map_mut).into_iter().chain(in_effects);
        copies.filter_map(|facts| facts.get_mut(name)).for_each(|slot| *slot = value.clone());
    }
}
