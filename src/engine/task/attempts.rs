//! Running the module: delegation, deadlines, `changed_when`, `failed_when` and `until`.

use std::sync::Arc;
use std::time::Duration;

use super::{Assignment, Run};
use crate::engine::{Event, Status, connection};
use crate::error::{Error, ErrorKind, Result};
use crate::modules::arguments::seconds;
use crate::modules::bridged::TaskDetails;
use crate::modules::{Call, Context, Module, jobs};
use crate::target::Address;
use crate::template::{Scope, with_variables};
use crate::value::{Map, Value, map};

const DEFAULT_RETRIES: i64 = 3;
const DEFAULT_DELAY: f64 = 5.0;

/// A module, ready to be run as often as `until` asks.
struct Invocation {
    module: &'static Module,
    arguments: Map,
    call: Call,
    timeout: Option<Duration>,
    /// The limit of `async`, and whether to wait for the job.
    background: Option<(Duration, bool)>,
    delegate: Option<String>,
    facts_owner: Option<Arc<str>>,
}

impl Assignment {
    pub(super) async fn run_module(&self, scope: &Arc<dyn Scope>, loop_vars: &Map) -> Result<Run> {
        let invocation = self.invocation(scope, loop_vars)?;
        let (control, settings) = (&self.task.control, self.settings(scope));
        let retries = settings.own::<i64>("retries", &control.retries)?;
        let retries = retries
            .unwrap_or(if control.until.is_empty() { 0 } else { DEFAULT_RETRIES })
            .max(0)
            .unsigned_abs();
        let delay = seconds(settings.own("delay", &control.delay)?.unwrap_or(DEFAULT_DELAY));
        let notifications = settings.get::<Value>("notify")?.map_or_else(Vec::new, |names| {
            names.as_list().unwrap_or(std::slice::from_ref(&names)).iter().map(Value::to_string).collect()
        });
        if !notifications.is_empty() {
            self.note_first_change(&invocation.call.target, loop_vars);
        }
        let mut attempt = 1;
        let mut run = loop {
            self.announce(&invocation, loop_vars).await?;
            let mut run = match invocation.run().await {
                Ok(run) => run,
                Err(run) => break *run,
            };
            if self.was_cut_off_while_changing(loop_vars) && run.status() == Status::Ok {
                run.fields.insert("changed", true);
            }
            if retries > 0 && !control.until.is_empty() {
                run.fields.insert("attempts", attempt);
            }
            if self.judge(&mut run, scope).is_err() || retries == 0 {
                break run;
            }
            run.fields.insert("attempts", attempt);
            let is_done = if control.until.is_empty() {
                Ok(!run.is("failed"))
            } else {
                self.holds(&control.until, &run, scope)
            };
            if is_done? {
                break run;
            } else if attempt > retries {
                run.error.get_or_insert_with(|| {
                    Error::failed(format!("gave up after {attempt} attempts{}", reason(&run.fields)))
                });
                run.excused = !control.failed_when.is_empty() && !run.is("failed");
                run.fields.extend(map! { "attempts" => retries, "failed" => true });
                break run;
            }
            let host = invocation
                .delegate
                .as_ref()
                .map_or_else(|| self.host.to_string(), |to| format!("{} -> {to}", self.host));
            self.shared.events.emit(Event::Retrying {
                task: self.info.clone(),
                host,
                retries_left: retries + 1 - attempt,
            });
            tokio::time::sleep(delay).await;
            attempt += 1;
        };
        if !invocation.call.diff_mode {
            run.diffs.clear();
        }
        let is_control = invocation.module.is_control();
        // Only a bridged module knows which of its arguments are secret, so only its own echo of them is kept.
        let echo = run.fields.remove("invocation");
        if !is_control && !loop_vars.is_empty() && control.register.is_some() {
            let given = || {
                (!invocation.module.is_bridge())
                    .then(|| map! { "module_args" => invocation.arguments }.into())
            };
            run.fields.extend(echo.or_else(given).map(|echo| ("invocation".into(), echo)));
        }
        let would_run = invocation.call.check_mode && run.is("skipped") && !is_control;
        let sources = if is_control { Vec::new() } else { invocation.call.files_found() };
        Ok(Run { notifications, delegate: invocation.delegate, would_run, sources, ..run })
    }

    /// Notes in the journal that the module starts. A command that never reached its host has not started.
    async fn announce(&self, invocation: &Invocation, loop_vars: &Map) -> Result<()> {
        if self.memory.is_none() || invocation.module.is_control() || crate::rehearsal::group().is_some() {
            return Ok(());
        }
        let repeatable = invocation.module.is_safe_to_repeat();
        if !repeatable && !["bridge", "raw"].contains(&invocation.module.short_name()) {
            invocation.call.target.login().await?;
        }
        self.note_start(loop_vars, repeatable);
        Ok(())
    }

    fn invocation(&self, scope: &Arc<dyn Scope>, loop_vars: &Map) -> Result<Invocation> {
        let (settings, config) = (self.settings(scope), &self.shared.services.config);
        let (module, action, route) = self.module(scope)?;
        let delegate = settings.get::<String>("delegate_to")?;
        let delegate =
            delegate.map(|name| self.store.inventory().canonical_name(&name).unwrap_or_else(|| name.into()));
        let target_scope = match &delegate {
            None => scope.clone(),
            Some(name) if name.is_empty() => return Err(Error::failed("'delegate_to' is empty")),
            Some(name) => with_variables(&self.scope_of(name)?, loop_vars.clone()),
        };
        let environment = if module.is_control() { Vec::new() } else { self.environment(scope)? };
        let name = delegate.as_ref().unwrap_or(&self.host);
        let (address, privileges) = if module.is_control() {
            (Address::local(), None)
        } else {
            let sources = connection::Sources {
                keywords: &settings,
                variables: &self.settings(&target_scope),
                shared: &self.shared,
            };
            (sources.address(name, &self.play.folder)?, sources.privileges()?)
        };
        let shown_delegate = delegate
            .as_ref()
            .filter(|name| **name != self.host)
            .map(|name| connection::describe(name, &address));
        let is_local = address.is_local();
        let becomes = privileges.as_ref().map(|to| (to.method, to.user.clone()));
        let target = self.shared.connections.target(address, privileges, environment.clone());
        let (events, host) = (self.shared.events.clone(), self.host.clone());
        let is_hidden = settings.get("no_log").map_or(true, |no_log| no_log.unwrap_or(config.no_log));
        let context = Context {
            services: self.shared.services.clone(),
            host: self.host.clone(),
            is_local,
            check_mode: settings.get("check_mode")?.unwrap_or(self.shared.options.check_mode),
            diff_mode: settings.get("diff")?.unwrap_or(config.diff_always),
            verbosity: config.verbosity,
            environment,
            scope: scope.clone(),
            target_scope,
            progress: Arc::new(move |message| {
                if !is_hidden {
                    events.emit(Event::Progress { host: host.clone(), message });
                }
            }),
            observer: target.observer().clone(),
            background: None,
            task: TaskDetails {
                action,
                collections: self.task.inherited.collections.clone(),
                no_log: is_hidden,
                delegate: delegate.clone(),
                privileges: becomes,
            },
            found_files: Arc::default(),
            output: (self.shared.options.streams_output && !is_hidden)
                .then(|| super::output::by_line(self.shared.events.clone(), self.host.clone())),
        };
        let moves_facts = settings.get("delegate_facts")?.unwrap_or(false);
        let positive = |number: Option<f64>| number.filter(|number| *number > 0.0).map(seconds);
        let waits =
            settings.own("poll", &self.task.control.poll)?.unwrap_or(config.poll_interval as f64) > 0.0;
        Ok(Invocation {
            module,
            arguments: self.arguments(module, route.full_name().unwrap_or_default(), scope)?,
            call: Call { context, target },
            timeout: positive(settings.get("timeout")?.or(Some(config.task_timeout as f64))),
            background: positive(settings.own("async", &self.task.control.async_limit)?)
                .map(|limit| (limit, waits)),
            delegate: shown_delegate,
            facts_owner: delegate.filter(|_| moves_facts),
        })
    }

    /// Applies `changed_when` and `failed_when`. If one cannot be evaluated, the run fails for good.
    fn judge(&self, run: &mut Run, scope: &Arc<dyn Scope>) -> Result<(), ()> {
        let control = &self.task.control;
        for (keyword, conditions, state) in [
            ("changed_when", &control.changed_when, "changed"),
            ("failed_when", &control.failed_when, "failed"),
        ] {
            if conditions.is_empty() || run.is("skipped") {
                continue;
            }
            let verdict = self.holds(conditions, run, scope).map_err(|error| {
                run.fields.extend(map! { "failed" => true, format!("{keyword}_result") => error.message() });
                run.error = Some(error.context(format!("'{keyword}'")));
            })?;
            run.fields.insert(state, verdict);
            if state == "failed" {
                run.fields.insert("failed_when_result", verdict);
                run.error.take_if(|_| !verdict);
            }
        }
        Ok(())
    }

    fn holds(&self, conditions: &[Value], run: &Run, scope: &Arc<dyn Scope>) -> Result<bool> {
        let scope = with_variables(scope, run.visible_variables(self.task.control.register.as_deref()));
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

impl Invocation {
    /// `Err` is a failure that neither `failed_when` nor `until` may overrule.
    async fn run(&self) -> Result<Run, Box<Run>> {
        let running = async {
            match self.background {
                Some((limit, waits)) => {
                    Box::pin(jobs::run(self.module, self.arguments.clone(), &self.call, limit, waits)).await
                }
                None => self.module.run(self.arguments.clone(), &self.call).await,
            }
        };
        let outcome = match self.timeout {
            None => running.await,
            Some(limit) => tokio::time::timeout(limit, running).await.map_err(|_| {
                let mut run =
                    Run::from_error(Error::failed(format!("Timed out after {} second(s).", limit.as_secs())));
                run.fields.insert("timedout", map! { "period" => limit.as_secs() });
                Box::new(run)
            })?,
        };
        match outcome {
            Ok(outcome) => Ok(Run { facts_owner: self.facts_owner.clone(), ..Run::from_outcome(outcome) }),
            Err(error) if matches!(error.kind(), ErrorKind::Unreachable | ErrorKind::Undefined) => {
                Err(Box::new(Run::from_error(error)))
            }
            Err(error) => Ok(Run::from_error(error)),
        }
    }
}
