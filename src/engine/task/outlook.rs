//! Sends the reads of the coming tasks to a host together, for as long as they have nothing to change.
//!
//! The tasks are rehearsed only to learn what they would ask. Each still runs in its turn, with its own variables,
//! and finds its answers waiting. So a wrong guess costs time, and changes no result.

use std::collections::{HashSet, VecDeque};
use std::sync::{Arc, OnceLock};

use futures_util::future::join_all;

use super::invocation::Invocation;
use super::registering::TASK_OBJECT;
use super::{Assignment, Ending, Prepared, Run, TaskResult};
use crate::engine::cursor::Cursor;
use crate::gate::calm::Calm;
use crate::gate::rehearsal::{self, Group};
use crate::modules::{Place, registry};
use crate::playbook::Task;
use crate::target::EarlyReads;
use crate::template::{Scope, with_variables, withholding};
use crate::value::{Map, Value};
use crate::warnings;

const MOST_TASKS: usize = 64;
/// For one host, and for all that run a task.
const MOST_ITEMS: usize = 128;
const MOST_ITEMS_IN_ALL: usize = 4096;

/// What has been read ahead on one host.
pub struct Outlook {
    /// How many tasks to read for next. With 1, the next runs in the ordinary way; with 0, all do.
    width: usize,
    waiting: VecDeque<(Arc<Task>, Arc<EarlyReads>)>,
    /// How many tasks were last read for, and how many of them have used that.
    read_for: usize,
    served: usize,
}

impl Default for Outlook {
    fn default() -> Self {
        Self { width: MOST_TASKS, waiting: VecDeque::new(), read_for: 0, served: 0 }
    }
}

impl Outlook {
    /// Runs the task on which `cursor` rests.
    pub async fn run(&mut self, assignment: Assignment, cursor: Cursor) -> TaskResult {
        let mut reads = self.take(&assignment.task);
        if reads.is_none() {
            self.adapt();
            if self.width > 1 {
                warnings::muted(Box::pin(self.read_ahead(&assignment, cursor))).await;
                reads = self.take(&assignment.task);
            }
        }
        let (calm, running) = (Calm::from_now(), Box::pin(assignment.run()));
        let result = if let Some(reads) = reads { reads.serve(running).await } else { running.await };
        self.width += usize::from(self.width == 1 && calm.lasts());
        result
    }

    fn take(&mut self, task: &Arc<Task>) -> Option<Arc<EarlyReads>> {
        let place = self.waiting.iter().position(|(theirs, _)| Arc::ptr_eq(theirs, task))?;
        let (_, reads) = self.waiting.drain(..=place).next_back().filter(|(_, reads)| reads.are_fresh())?;
        self.served += 1;
        Some(reads)
    }

    fn adapt(&mut self) {
        self.waiting.clear();
        self.width = match (std::mem::take(&mut self.read_for), std::mem::take(&mut self.served)) {
            (0, _) => self.width,
            (read_for, served) if served < read_for => served.max(1),
            _ => MOST_TASKS.min(self.width * 2),
        };
    }

    async fn read_ahead(&mut self, assignment: &Assignment, mut cursor: Cursor) {
        let mut guess = Guess {
            group: Group::start_early(),
            variables: Map::new(),
            unknown: HashSet::new(),
            room: MOST_ITEMS.min(MOST_ITEMS_IN_ALL / assignment.info.hosts.max(1)),
            coming: Vec::new(),
        };
        for _ in 0..MOST_ITEMS {
            let Some(task) = cursor.settle().filter(|_| guess.coming.len() < self.width) else { break };
            let group = guess.group;
            if group.rehearse(guess.add(assignment.for_later(task))).await.flatten().is_none() {
                break;
            }
            cursor.advance();
        }
        if guess.coming.len() < 2 {
            return;
        }
        let count = guess.coming.len();
        let rehearsals = join_all(guess.coming.into_iter().map(|coming| coming.rehearse(guess.group)));
        // A path may hang that an earlier task is about to unmount, or that none will come to.
        let Ok(rehearsed) = tokio::time::timeout(EarlyReads::LIFE, rehearsals).await else {
            self.width = 0;
            return;
        };
        // A change must rest on what is there at that moment, so only the first task may have one to make.
        let idle = rehearsed.iter().take_while(|(_, is_idle)| *is_idle).count();
        self.waiting.extend(rehearsed.into_iter().take(idle.max(1)).map(|(reads, _)| reads));
        self.read_for = count;
    }
}

/// What the coming tasks are expected to find.
struct Guess {
    group: Group,
    variables: Map,
    /// The variables that wait for the host's answers.
    unknown: HashSet<String>,
    /// How many more items may be looked at.
    room: usize,
    coming: Vec<Coming>,
}

/// A task that reads the host, with the loop variables and the invocation of each item.
struct Coming {
    assignment: Assignment,
    items: Vec<(Map, Invocation)>,
}

impl Guess {
    /// `None` if there is no looking past this task.
    async fn add(&mut self, assignment: Assignment) -> Option<()> {
        let (task, control) = (assignment.task.clone(), &assignment.task.control);
        let is_elsewhere =
            ["run_once", "delegate_to"].iter().any(|it| task.inherited.setting(it).next().is_some());
        (!task.implicit && !is_elsewhere).then_some(())?;
        let module = registry::find(task.native_name());
        if module.is_some_and(|module| module.prints_message && module.leaves_calm()) && !control.registers()
        {
            return Some(());
        }
        let results: Vec<_> = (control.register.iter().map(ToString::to_string))
            .chain(control.projections.keys().map(Value::to_string))
            .collect();
        let scope = self.scope(&assignment, if control.looping.is_some() { &results } else { &[] })?;
        let mut items = Vec::new();
        for loop_vars in self.items(&assignment, &scope)? {
            let scope = with_variables(&scope, loop_vars.clone());
            let is_single = control.looping.is_none() && control.projections.is_empty();
            let run = match assignment.prepare(&scope, &loop_vars).ok()? {
                Prepared::Finished(run) if run.ending == Ending::Skipped => *run,
                Prepared::Module(it) if !it.module.leaves_calm() || !assignment.runs_once_through() => {
                    return None;
                }
                Prepared::Module(it) if it.module.place == Place::Engine && is_single => {
                    let run = Box::pin(assignment.run_module(*it, &loop_vars)).await.ok();
                    run.filter(|run| run.ignoring_keyword().is_none())?
                }
                Prepared::Module(it) if it.module.is_rehearsable && it.call.observer.can_read_early() => {
                    items.push((loop_vars, *it));
                    continue;
                }
                _ => return None,
            };
            if is_single {
                self.learn(&assignment, &run, &*scope);
                return Some(());
            }
        }
        // Something may have spoilt the rehearsal, and left a made-up value in the arguments.
        (!rehearsal::is_spoilt()).then_some(())?;
        self.unknown.extend(results);
        self.coming.extend((!items.is_empty()).then_some(Coming { assignment, items }));
        Some(())
    }

    fn scope(&self, assignment: &Assignment, own_results: &[String]) -> Option<Arc<dyn Scope>> {
        let scope = with_variables(&assignment.own_scope().ok()?, self.variables.clone());
        let unknown = self.unknown.iter().chain(own_results).map(String::as_str).chain([TASK_OBJECT]);
        Some(unknown.fold(scope, |scope, name| withholding(&scope, name)))
    }

    /// The loop variables of each item. Without a loop, there is one item with none.
    fn items(&mut self, assignment: &Assignment, scope: &Arc<dyn Scope>) -> Option<Vec<Map>> {
        let Some(looping) = &assignment.task.control.looping else {
            self.room = self.room.checked_sub(1)?;
            return Some(vec![Map::new()]);
        };
        let items = assignment.items(looping, scope).ok().filter(|_| looping.pause.is_none())?;
        self.room = self.room.checked_sub(items.len())?;
        let names = assignment.loop_variables(looping, scope).ok()?;
        Some((0..items.len()).map(|index| names.at(&items, index)).collect())
    }

    fn learn(&mut self, assignment: &Assignment, run: &Run, scope: &dyn Scope) {
        let variables = assignment.variables_after(run, scope, true);
        self.unknown.retain(|name| !variables.contains(name));
        self.variables.extend(variables);
    }
}

impl Coming {
    /// The answers, and whether the task had nothing to do and did not fail.
    async fn rehearse(self, group: Group) -> ((Arc<Task>, Arc<EarlyReads>), bool) {
        let (reads, assignment) = (EarlyReads::start(), &self.assignment);
        let runs = self.items.into_iter().map(|(loop_vars, invocation)| {
            group.rehearse(async move { Box::pin(assignment.run_module(invocation, &loop_vars)).await.ok() })
        });
        let runs = reads.clone().fetch(join_all(runs)).await;
        let is_idle =
            runs.into_iter().all(|run| run.flatten().is_some_and(|run| run.ignoring_keyword().is_none()));
        ((assignment.task.clone(), reads), is_idle)
    }
}

impl Assignment {
    /// Another task on the same host, of which nothing is recorded.
    fn for_later(&self, task: Arc<Task>) -> Self {
        Self {
            shared: self.shared.clone(),
            store: self.store.clone(),
            play: self.play.clone(),
            task,
            info: self.info.clone(),
            host: self.host.clone(),
            memory: None,
            is_debugged: false,
            edits: Default::default(),
            additions: Default::default(),
            growth: Default::default(),
            scope: OnceLock::new(),
        }
    }
}
