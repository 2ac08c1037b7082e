//! What a task's own conditions, its later items and `register` see of its results.

use std::sync::Arc;

use super::{Assignment, Run};
use crate::error::Error;
use crate::modules::Effect;
use crate::template::{Scope, with_variables};
use crate::value::{Map, Value, map};

pub(super) const TASK_OBJECT: &str = "_task";

impl Assignment {
    /// The variables that `run` adds to `scope` at once. Facts for a delegate count only once the run `has_ended`.
    pub(super) fn variables_after(&self, run: &Run, scope: &dyn Scope, has_ended: bool) -> Map {
        let control = &self.task.control;
        let mut variables = Map::new();
        for effect in &run.effects {
            match effect {
                Effect::SetFacts(set) | Effect::IncludeVars(set)
                    if has_ended || run.facts_owner.is_none() =>
                {
                    variables.extend(set.clone());
                }
                // As in Ansible, `ansible_facts` itself changes only after the task.
                Effect::GatheredFacts(facts) if self.shared.services.config.inject_facts_as_vars => {
                    variables.extend(facts.clone());
                }
                _ => {}
            }
        }
        let result = Value::from(run.fields.clone());
        let mut object = map! { "result" => &result, "polymorphic_result" => &result };
        if control.reads_loop_result {
            let earlier = scope.variable(TASK_OBJECT);
            let earlier = earlier.as_ref().and_then(|it| it.get("loop_result")?.get("results")?.as_list());
            object.insert(
                "loop_result",
                loop_so_far([earlier.unwrap_or_default(), std::slice::from_ref(&result)].concat()),
            );
        }
        variables.insert(TASK_OBJECT, object);
        variables.extend(control.register.iter().map(|name| (name.clone().into(), result.clone())));
        variables.extend(control.projections.clone());
        variables
    }

    /// Evaluates the mapping form of `register` into `last`, a loop's summary or the only run. An error fails it.
    pub(super) fn project(&self, last: &mut Run, items: Option<&[Run]>, scope: &Arc<dyn Scope>) {
        let mut variables =
            self.variables_after(items.and_then(<[Run]>::last).unwrap_or(last), &**scope, true);
        if let (Some(items), Some(object)) =
            (items, variables.get_mut(TASK_OBJECT).and_then(Value::as_map_mut))
        {
            let mut whole = last.fields.clone();
            whole.insert("results", items.iter().map(|run| run.fields.clone()).collect::<Value>());
            object.extend(map! { "loop_result" => whole.clone(), "polymorphic_result" => whole });
        }
        let scope = with_variables(scope, variables);
        for (name, template) in &self.task.control.projections {
            match self.templar().resolve(template, &scope) {
                Ok(value) => last.projected.extend(value.map(|value| (name.clone(), value))),
                Err(error) => last.fail_with(error.context(format!("cannot register '{name}'"))),
            }
        }
    }
}

impl Run {
    /// An earlier error stays the reason.
    pub(super) fn fail_with(&mut self, error: Error) {
        if self.ignoring_keyword().is_none() {
            self.fields.insert("msg", error.message());
            self.error = Some(error);
        }
        self.set_failed(true);
    }
}

fn loop_so_far(results: Vec<Value>) -> Map {
    let says = |state| results.iter().map(move |result| result.get(state).is_some_and(Value::is_truthy));
    let (changed, failed) = (says("changed").any(|it| it), says("failed").any(|it| it));
    let mut fields = map! { "changed" => changed, "failed" => failed };
    fields.extend(says("skipped").all(|it| it).then(|| ("skipped".into(), true.into())));
    fields.insert("results", results);
    fields
}
