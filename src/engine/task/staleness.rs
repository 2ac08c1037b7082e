//! Whether a finished task would now be given something else than it was.

use std::sync::Arc;

use super::Assignment;
use crate::engine::journal::{Entry, MISSING, Prints, StoredRun, of_value};
use crate::error::Result;
use crate::gate::rehearsal::Group;
use crate::inputs::Input;
use crate::sync::lock;
use crate::template::{Scope, with_variables};
use crate::value::{Map, Value};

pub struct Staleness {
    pub input: Input,
    /// Whether it is a file that no longer exists.
    pub is_gone: bool,
}

impl Assignment {
    /// A variable may have changed in a way that makes no difference, as in a key that the task does not use.
    /// The task is then templated again to tell. That is a rehearsal, so it runs no lookup.
    pub async fn staleness(&self, entry: &Entry) -> Result<Option<Staleness>> {
        let scope = self.own_scope()?;
        let summary = entry.run.iter().filter(|_| entry.is_loop);
        if let Some(change) = entry.runs().chain(summary).find_map(|run| self.first_change(&run.basis.inputs))
        {
            return Ok(Some(change));
        }
        let (Some(looping), Some(list)) = (&self.task.control.looping, &entry.list) else {
            let Some(run) = entry.runs().next() else { return Ok(None) };
            return Ok(self.reshaping(run, &scope, &Map::new()).await);
        };
        let items = list.items();
        if let Some(change) = self.first_change(&list.inputs).filter(|_| entry.run.is_some()) {
            let print = |items| of_value(&Value::List(items));
            let fresh = Group::start().rehearse(async { self.items(looping, &scope).ok() }).await.flatten();
            if fresh.map(print) != Some(print(items.clone())) {
                return Ok(Some(change));
            }
        }
        if entry.runs().all(|run| self.first_change(&run.basis.shaping).is_none()) {
            return Ok(None);
        }
        let (names, mut carried) = (self.loop_variables(looping, &scope)?, Map::new());
        for (index, (_, run)) in &entry.items {
            let loop_vars = if *index < items.len() { names.at(&items, *index) } else { Map::new() };
            carried.extend(loop_vars.clone());
            if let Some(change) =
                self.reshaping(run, &with_variables(&scope, carried.clone()), &loop_vars).await
            {
                return Ok(Some(change));
            }
            let earlier = run.restore(&entry.task.title);
            lock(&self.growth).follow(&earlier);
            carried.extend(self.variables_after(&earlier, &*with_variables(&scope, carried.clone()), true));
        }
        Ok(None)
    }

    async fn reshaping(&self, run: &StoredRun, scope: &Arc<dyn Scope>, loop_vars: &Map) -> Option<Staleness> {
        let change = self.first_change(&run.basis.shaping)?;
        let shape = Group::start().rehearse(async { self.shape(&self.prepare(scope, loop_vars)) }).await;
        (shape.as_ref() != Some(&run.basis.shape)).then_some(change)
    }

    pub(super) fn first_change(&self, prints: &Prints) -> Option<Staleness> {
        let (printer, scope) = (&self.memory.as_ref()?.printer, self.own_scope().ok()?);
        prints.iter().find_map(|(input, earlier)| {
            let present = printer.print(input, &*scope, &self.task.inherited);
            (present != *earlier).then(|| Staleness { input: input.clone(), is_gone: present == MISSING })
        })
    }
}
