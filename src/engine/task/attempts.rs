//! Running the module behind its gate, with `changed_when`, `failed_when` and `until`.

use std::sync::Arc;

use super::invocation::Invocation;
use super::{Assignment, Ending, Run};
use crate::engine::{Event, Status};
use crate::error::{Error, Result};
use crate::gate::calm::{self, Calm};
use crate::gate::{Gate, Stance, rehearsal};
use crate::modules::arguments::seconds;
use crate::modules::{Conduct, Module, Place};
use crate::sync::lock;
use crate::template::{Scope, with_variables};
use crate::value::{Map, Value, map};
use crate::waiting::interrupt;
use crate::warnings::warn;

const DEFAULT_RETRIES: i64 = 3;
const DEFAULT_DELAY: f64 = 5.0;

impl Assignment {
    /// Whether the module is neither tried again nor left in the background.
    pub(super) fn runs_once_through(&self) -> bool {
        let control = &self.task.control;
        control.until.is_empty() && control.retries.is_none() && control.async_limit.is_none()
    }

    pub(super) async fn run_module(&self, invocation: Invocation, loop_vars: &Map) -> Result<Run> {
        let scope = &invocation.call.scope;
        let (control, settings) = (&self.task.control, self.settings(scope));
        let retries = settings.own::<i64>("retries", &control.retries)?;
        let retries = retries
            .unwrap_or(if control.until.is_empty() { 0 } else { DEFAULT_RETRIES })
            .max(0)
            .unsigned_abs();
        let delay = seconds(settings.own("delay", &control.delay)?.unwrap_or(DEFAULT_DELAY));
        let gate = self.gate(&invocation, loop_vars).await?;
        let mut attempt = 1;
        let mut run = loop {
            interrupt::checkpoint().await;
            let calm = Calm::from_now();
            let ran = gate.clone().guard(invocation.run(&self.shared)).await;
            // What was read while a change was under way is no better than what was read before it.
            if !(invocation.module.leaves_calm() && calm.lasts()) {
                calm::disturb();
            }
            let mut run = match ran {
                Ok(run) => run,
                Err(run) => break *run,
            };
            // The tests fail on this, whichever module it is.
            if cfg!(debug_assertions) && run.changed && gate.is_unused() && invocation.background.is_none() {
                warn(Error::failed(format!("{} has bypassed the gate", invocation.module.name)));
            }
            if run
                .effects
                .iter()
                .any(|it| lock(&self.additions).is_new(it, &self.host, self.store.inventory()))
            {
                run.set_changed(true);
            }
            if self.has_changed_earlier(loop_vars) && run.status() == Status::Ok {
                run.set_changed(true);
            }
            if retries > 0 && !control.until.is_empty() {
                run.fields.insert("attempts", attempt);
            }
            if self.judge(&mut run, scope).is_err() || retries == 0 {
                break run;
            }
            run.fields.insert("attempts", attempt);
            let is_done = if control.until.is_empty() {
                Ok(run.ending != Ending::Failed)
            } else {
                self.holds(&control.until, &run, scope)
            };
            if is_done? {
                break run;
            } else if attempt > retries {
                run.error.get_or_insert_with(|| {
                    Error::failed(format!("gave up after {attempt} attempts{}", reason(&run.fields)))
                });
                run.excused = !control.failed_when.is_empty() && run.ending != Ending::Failed;
                run.set_failed(!run.excused);
                run.fields.extend(map! { "attempts" => retries, "failed" => true });
                break run;
            }
            run.fields.insert("retries", retries + 1);
            let run = self.with_keywords(scope, run);
            self.shared.events.emit(Event::Retrying {
                task: self.info.clone(),
                host: self.host.clone(),
                delegate: invocation.delegate.clone(),
                retries_left: retries + 1 - attempt,
                whole: run.whole(&[]),
            });
            tokio::time::sleep(delay).await;
            calm::disturb();
            attempt += 1;
        };
        if !invocation.call.diff_mode {
            run.diffs.clear();
        }
        let is_control = invocation.module.place == Place::Engine;
        // Only a bridged module knows which of its arguments are secret, so only its own echo of them is kept.
        let echo = run.fields.remove("invocation");
        if !is_control && !loop_vars.is_empty() && control.registers() {
            let given = || {
                (!invocation.module.is_bridge())
                    .then(|| map! { "module_args" => invocation.arguments }.into())
            };
            run.fields.extend(echo.or_else(given).map(|echo| ("invocation".into(), echo)));
        }
        let would_run = invocation.call.check_mode && run.ending == Ending::Skipped && !is_control;
        run.error = run.error.map(|error| error.reword_hint(|hint| self.in_terms_of_variables(hint)));
        Ok(Run { notifications: invocation.notifications, delegate: invocation.delegate, would_run, ..run })
    }

    /// The gate for this run of the module. It is open to a command only once that has reached its host.
    async fn gate(&self, invocation: &Invocation, loop_vars: &Map) -> Result<Arc<Gate>> {
        let Module { place, conduct, .. } = *invocation.module;
        match (place, conduct) {
            _ if self.memory.is_none() || rehearsal::group().is_some() => {}
            (Place::Host, Conduct::Unrepeatable) => drop(invocation.call.target.login().await?),
            (Place::Engine, _) | (_, Conduct::Unrepeatable) => {}
            _ => self.note_start(loop_vars),
        }
        let stance = match conduct {
            Conduct::Reads => Stance::ReadOnly,
            _ if invocation.call.check_mode => Stance::DryRun,
            _ => Stance::Open,
        };
        Ok(Gate::new(stance, self.change_notice(loop_vars, conduct != Conduct::Unrepeatable)))
    }

    /// A module's hint speaks of its arguments. Where the task fills one from a variable, the user sets that.
    fn in_terms_of_variables(&self, hint: String) -> String {
        self.task.arguments.named.iter().fold(hint, |hint, (argument, written)| {
            let inner = written.as_str().and_then(|text| text.strip_prefix("{{")?.strip_suffix("}}"));
            match inner.map(str::trim).filter(|name| crate::vars::check_name(&(*name).into()).is_ok()) {
                Some(variable) => {
                    hint.replace(&format!("the argument {argument}="), &format!("-e {variable}="))
                }
                None => hint,
            }
        })
    }

    /// Applies `changed_when` and `failed_when`. If one cannot be evaluated, the run fails for good.
    fn judge(&self, run: &mut Run, scope: &Arc<dyn Scope>) -> Result<(), ()> {
        let control = &self.task.control;
        for (keyword, conditions) in
            [("changed_when", &control.changed_when), ("failed_when", &control.failed_when)]
        {
            if conditions.is_empty() || run.ending == Ending::Skipped {
                continue;
            }
            let verdict = self.holds(conditions, run, scope).map_err(|error| {
                run.set_failed(true);
                run.fields.insert(format!("{keyword}_result"), error.message());
                run.error = Some(error.context(format!("'{keyword}'")));
            })?;
            if keyword == "changed_when" {
                run.set_changed(verdict);
            } else {
                run.set_failed(verdict);
                run.fails_by_condition = verdict;
                run.fields.insert("failed_when_result", verdict);
                run.error.take_if(|_| !verdict);
            }
        }
        Ok(())
    }

    fn holds(&self, conditions: &[Value], run: &Run, scope: &Arc<dyn Scope>) -> Result<bool> {
        let scope = with_variables(scope, self.variables_after(run, &**scope, false));
        Ok(self.settings(&scope).first_false(conditions)?.is_none())
    }
}

fn reason(fields: &Map) -> String {
    fields
        .get("msg")
        .filter(|message| message.is_truthy())
        .map(|message| format!(": {message}"))
        .unwrap_or_default()
}
