//! Sends a loop's items to the host together, for as long as they have nothing to change.
//!
//! The coming items are rehearsed at once. Up to the first that would change something, each saw the host
//! just as it would have in its own turn, so its result stands. The rest are thrown away.

use std::collections::VecDeque;
use std::sync::Arc;

use futures_util::future::join_all;

use super::registering::TASK_OBJECT;
use super::{Assignment, Run};
use crate::engine::Status;
use crate::gate::rehearsal::Group;
use crate::modules::registry;
use crate::template::{Scope, with_variables, withholding};
use crate::value::{Map, Value};

const MOST_AT_ONCE: usize = 64;

pub(super) struct Lookahead {
    /// How many items to rehearse next. With 1, the next runs in the ordinary way; with 0, all do.
    width: usize,
    ready: VecDeque<Run>,
    /// Whether the item after those that are ready could not be rehearsed.
    has_missed: bool,
}

impl Lookahead {
    pub fn new(assignment: &Assignment, pauses: bool) -> Self {
        let module = registry::find(&assignment.task.action_name);
        let applies = assignment.runs_once_through()
            && !pauses
            && !assignment.has_finished_items()
            && module.is_some_and(|module| module.is_rehearsable);
        Self { width: if applies { MOST_AT_ONCE } else { 0 }, ready: VecDeque::new(), has_missed: false }
    }

    /// The run of the first of the `coming` items, each of which is given by its loop variables.
    /// `scope` is that item's.
    pub async fn run(
        &mut self,
        assignment: &Assignment,
        scope: &Arc<dyn Scope>,
        loop_vars: &Map,
        coming: impl ExactSizeIterator<Item = Map>,
    ) -> Run {
        if self.ready.is_empty() && !self.has_missed && self.width.min(coming.len()) > 1 {
            Box::pin(self.rehearse(assignment, scope, coming.take(self.width).collect())).await;
        }
        if let Some(run) = self.ready.pop_front() {
            return run;
        }
        let run = assignment.run_item(scope, loop_vars).await;
        self.width = match (std::mem::take(&mut self.has_missed), run.changed) {
            (_, true) => self.width.min(1),
            // Something other than a change was in the way, such as a lookup, and it will be again.
            (true, false) => 0,
            (false, false) => MOST_AT_ONCE.min(self.width * 2),
        };
        run
    }

    async fn rehearse(&mut self, assignment: &Assignment, scope: &Arc<dyn Scope>, items: Vec<Map>) {
        let group = Group::start();
        // Each item may read the result of the one before, which is not known yet.
        let control = &assignment.task.control;
        let results = control.register.as_deref().into_iter().chain([TASK_OBJECT]);
        let results = results.chain(control.projections.keys().filter_map(Value::as_str));
        let scope = results.fold(scope.clone(), |scope, name| withholding(&scope, name));
        let scope = &scope;
        let runs = join_all(items.iter().map(|loop_vars| {
            group.rehearse(async move {
                assignment.run_item(&with_variables(scope, loop_vars.clone()), loop_vars).await
            })
        }));
        let usable = |run: Option<Run>| run.filter(|run| run.status() != Status::Failed);
        self.ready.extend(runs.await.into_iter().map_while(usable));
        self.has_missed = self.ready.len() < items.len();
        self.width = MOST_AT_ONCE.min(self.width * 2);
    }
}
