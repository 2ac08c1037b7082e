//! `loop`, `with_*` and `loop_control`.

use std::sync::Arc;

use super::growth::Growth;
use super::lookahead::Lookahead;
use super::{Assignment, Ending, Run};
use crate::engine::Status;
use crate::engine::journal::Basis;
use crate::error::{Error, Result};
use crate::gate::calm;
use crate::inputs;
use crate::modules::arguments::seconds;
use crate::playbook::Loop;
use crate::sync::lock;
use crate::template::{Scope, compat_hint, with_variables};
use crate::value::{Map, Value, map};
use crate::waiting::interrupt;
use crate::warnings::warn;

/// `loop_control`, templated.
pub(super) struct LoopVariables {
    item: String,
    index: Option<String>,
    extended: bool,
    all_items: bool,
}

impl Assignment {
    /// Returns the summary and each item's run. An error means that no item has run.
    pub(super) async fn run_loop(&self, looping: &Loop, scope: &Arc<dyn Scope>) -> Result<(Run, Vec<Run>)> {
        let items = match self.listed_earlier() {
            Some(items) => items,
            None => {
                let items = self.items(looping, scope)?;
                interrupt::checkpoint().await;
                self.note_list(&items, inputs::take());
                items
            }
        };
        let (settings, names) = (self.settings(scope), self.loop_variables(looping, scope)?);
        let pause = seconds(settings.own("pause", &looping.pause)?.unwrap_or(0.0));
        if inputs::unnoted(|| scope.variable(&names.item)).is_some() && !items.is_empty() {
            let warning = Error::failed(format!("The loop variable '{}' is already in use", names.item));
            warn(warning.at(&self.task.position).with_hint("rename it with 'loop_control: loop_var'"));
        }

        let mut runs = Vec::with_capacity(items.len());
        let is_delegated = self.task.inherited.setting("delegate_to").next().is_some();
        let mut carried = Map::new();
        let mut lookahead = Lookahead::new(self, !pause.is_zero());
        *lock(&self.growth) = Growth::default();
        let is_seen = self.task.control.registers()
            || self.shared.events.is_detailed()
            || self.task.inherited.setting("debugger").next().is_some();
        for index in 0..items.len() {
            if index > 0 && !pause.is_zero() {
                tokio::time::sleep(pause).await;
                calm::disturb();
            }
            let loop_vars = names.at(&items, index);
            carried.extend(loop_vars.clone());
            let coming = (index..items.len()).map(|index| names.at(&items, index));
            let item_scope = with_variables(scope, carried.clone());
            let mut run = lookahead.run(self, &item_scope, &loop_vars, coming).await;
            run.fields.extend(loop_vars.clone());
            carried.extend(self.variables_after(&run, &*item_scope, true));
            let stops =
                self.finish_item(looping, &mut run, &items[index], || with_variables(scope, carried.clone()));
            interrupt::checkpoint().await;
            self.note_item(index, &loop_vars, &run);
            run.basis = Basis::default();
            self.report(&mut run, &[]).into_iter().for_each(|report| self.shared.events.emit(report));
            // Each further item would only wait for the same host again, unless it has a delegate of its own.
            let is_lost = run.status() == Status::Unreachable && !run.ignored && !is_delegated;
            let mut growth = lock(&self.growth);
            if !is_seen {
                growth.forget_outgrown(&mut runs, &run);
            }
            growth.follow(&run);
            runs.push(run);
            if stops || is_lost {
                break;
            }
        }
        let mut summary = summarise(&runs);
        if summary.ignoring_keyword().is_some() {
            lock(&self.growth).recall(&mut runs);
        }
        if !self.task.control.projections.is_empty() {
            self.project(&mut summary, Some(&runs), &with_variables(scope, carried));
            // Its items have not told of this failure.
            if summary.error.is_some() {
                summary.ignored = self.is_ignored(&summary, scope);
                summary.ends_loop = false;
            }
        }
        Ok((summary, runs))
    }

    pub(super) fn loop_variables(&self, looping: &Loop, scope: &Arc<dyn Scope>) -> Result<LoopVariables> {
        let settings = self.settings(scope);
        let names = LoopVariables {
            item: settings.own("loop_var", &looping.variable)?.unwrap_or_else(|| "item".to_owned()),
            index: settings.own("index_var", &looping.index_variable)?,
            extended: settings.own("extended", &looping.extended)?.unwrap_or(false),
            all_items: settings.own("extended_allitems", &looping.extended_all_items)?.unwrap_or(true),
        };
        names.index.iter().chain([&names.item]).try_for_each(|name| crate::vars::check_name(&name.into()))?;
        Ok(names)
    }

    pub(super) fn items(&self, looping: &Loop, scope: &Arc<dyn Scope>) -> Result<Arc<Vec<Value>>> {
        if let Some(lookup) = &looping.lookup {
            return self
                .templar()
                .lookup_items(lookup, &looping.items, &self.task.action_name, scope)
                .map(Arc::new);
        }
        match self.templar().resolve(&looping.items, scope)?.unwrap_or_default() {
            Value::List(items) => Ok(items),
            other => {
                let hint = match &other {
                    Value::Map(_) => "pass a mapping through 'dict2items'",
                    other => compat_hint(other).unwrap_or("give a list, or use 'query' in place of 'lookup'"),
                };
                Err(Error::failed(format!(
                    "The `loop` value must resolve to a 'list', not '{}'.",
                    other.type_name()
                ))
                .at(looping.items.as_text().and_then(|text| text.position()))
                .with_hint(hint))
            }
        }
    }

    /// Labels the item's run, and returns whether `break_when` ends the loop.
    fn finish_item(
        &self,
        looping: &Loop,
        run: &mut Run,
        item: &Value,
        scope: impl FnOnce() -> Arc<dyn Scope>,
    ) -> bool {
        let mut label = Ok(None);
        let mut breaks = Ok(false);
        if looping.label.is_some() || !looping.break_when.is_empty() {
            let scope = scope();
            let settings = self.settings(&scope);
            label = inputs::unnoted(|| settings.own::<Value>("label", &looping.label));
            if !looping.break_when.is_empty() {
                breaks = settings.first_false(&looping.break_when).map(|condition| condition.is_none());
            }
        }
        // A label often exists to keep the item off the screen, so a broken one does not fall back on it.
        run.label =
            Some(label.as_ref().map_or_else(|_| Value::Null, |label| label.as_ref().unwrap_or(item).clone()));
        let stops = label.and(breaks).unwrap_or_else(|error| {
            run.fail_with(error);
            true
        });
        let shown = run.shown_label();
        run.inclusion.iter_mut().for_each(|inclusion| inclusion.label = shown.clone());
        stops
    }
}

impl LoopVariables {
    pub(super) fn at(&self, items: &Arc<Vec<Value>>, index: usize) -> Map {
        let mut variables = map! { &self.item => &items[index], "ansible_loop_var" => &self.item };
        if let Some(name) = &self.index {
            variables.extend(map! { name => index, "ansible_index_var" => name });
        }
        if self.extended {
            let length = items.len();
            let mut details = map! {
                "index" => index + 1,
                "index0" => index,
                "first" => index == 0,
                "last" => index + 1 == length,
                "length" => length,
                "revindex" => length - index,
                "revindex0" => length - index - 1,
            };
            details.extend(self.all_items.then(|| ("allitems".into(), Value::List(items.clone()))));
            details.extend(items.get(index + 1).map(|next| ("nextitem".into(), next.clone())));
            details.extend(index.checked_sub(1).map(|previous| ("previtem".into(), items[previous].clone())));
            variables.insert("ansible_loop", details);
        }
        variables
    }
}

/// The whole loop's result, apart from `results`.
fn summarise(runs: &[Run]) -> Run {
    if runs.is_empty() {
        let fields =
            map! { "changed" => false, "skipped" => true, "skipped_reason" => "No items in the list" };
        return Run { fields, ending: Ending::Skipped, ..Run::default() };
    }
    let ending = runs.iter().map(|run| run.ending).max().unwrap_or_default();
    let (skipped, changed) = (ending == Ending::Skipped, runs.iter().any(|run| run.changed));
    let says_failed = runs.iter().any(|run| run.ending == Ending::Failed || run.excused);
    let mut fields = map! { "results" => Value::Null, "skipped" => skipped, "changed" => changed };
    fields.extend(says_failed.then(|| ("failed".into(), true.into())));
    fields.extend((ending == Ending::Unreachable).then(|| ("unreachable".into(), true.into())));
    let message = match (says_failed, skipped) {
        (true, _) => "One or more items failed",
        (false, true) => "All items skipped",
        (false, false) => "All items completed",
    };
    fields.insert("msg", message);
    let mut troubled = runs.iter().filter(|run| run.ignoring_keyword().is_some()).peekable();
    let ignored = troubled.peek().is_some() && troubled.all(|run| run.ignored);
    let no_log = runs.iter().any(|run| run.no_log);

    Run { ending, changed, fields, ignored, no_log, ends_loop: true, ..Run::default() }
}
