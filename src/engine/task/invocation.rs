//! A module with all that it is given: delegation, the connection, its arguments and its deadline.

use std::sync::Arc;
use std::time::Duration;

use super::growth::Growth;
use super::{Assignment, Delegate, Run};
use crate::engine::journal::Line;
use crate::engine::{Event, Shared, connection};
use crate::error::{Error, ErrorKind, Result};
use crate::modules::arguments::seconds;
use crate::modules::bridged::TaskDetails;
use crate::modules::{Call, Context, Module, Place, jobs};
use crate::target::Address;
use crate::template::Scope;
use crate::value::{Map, Value, map};
use crate::{inputs, waiting};

const LONGEST_TIMEOUT: f64 = 100_000_000.0;

/// A module, ready to be run as often as `until` asks.
pub struct Invocation {
    pub module: &'static Module,
    pub arguments: Map,
    pub call: Call,
    pub notifications: Vec<String>,
    timeout: Option<Duration>,
    /// The limit of `async`, and whether to wait for the job.
    pub background: Option<(Duration, bool)>,
    pub delegate: Option<String>,
    facts_owner: Option<Arc<str>>,
}

impl Assignment {
    /// `scope` is for its arguments and keywords, and `running` for the module itself.
    pub(super) fn invocation(
        &self,
        scope: &Arc<dyn Scope>,
        running: Arc<dyn Scope>,
        delegate: Option<Delegate>,
    ) -> Result<Invocation> {
        let (settings, config) = (self.settings(scope), &self.shared.services.config);
        let (module, action, route) = self.module(scope)?;
        let (delegate, target_scope) = match delegate {
            None => (None, running.clone()),
            Some(Delegate { name, .. }) if name.is_empty() => {
                return Err(Error::failed("'delegate_to' is empty"));
            }
            Some(Delegate { name, scope }) => (Some(name), scope),
        };
        let environment = if module.place == Place::Engine { Vec::new() } else { self.environment(scope)? };
        let name = delegate.as_ref().unwrap_or(&self.host);
        let (address, privileges) = if module.place == Place::Engine {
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
        let is_hidden =
            inputs::unnoted(|| settings.get("no_log")).map_or(true, |no_log| no_log.unwrap_or(config.no_log));
        let context = Context {
            services: self.shared.services.clone(),
            host: self.host.clone(),
            is_local,
            check_mode: settings.get("check_mode")?.unwrap_or(self.shared.options.check_mode),
            diff_mode: settings.get("diff")?.unwrap_or(config.diff_always),
            verbosity: config.verbosity,
            environment,
            scope: running,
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
                module_defaults: self.task.inherited.module_defaults.clone(),
                no_log: is_hidden,
                has_other_hosts: self.info.hosts > 1,
                delegate: delegate.clone(),
                privileges: becomes,
            },
            output: (self.shared.options.streams_output && !is_hidden)
                .then(|| super::output::by_line(self.shared.events.clone(), self.host.clone())),
        };
        let moves_facts = settings.get("delegate_facts")?.unwrap_or(false);
        let positive = |number: Option<f64>| number.filter(|number| *number > 0.0).map(seconds);
        let timeout = settings.get("timeout")?.unwrap_or(config.task_timeout as f64);
        if !(0.0..=LONGEST_TIMEOUT).contains(&timeout) {
            return Err(Error::failed(format!(
                "'timeout' must be between 0 and {LONGEST_TIMEOUT}, not {timeout}"
            )));
        }
        let waits =
            settings.own("poll", &self.task.control.poll)?.unwrap_or(config.poll_interval as f64) > 0.0;
        let arguments = self.arguments(module, route.full_name().unwrap_or_default(), scope)?;
        let notifications = settings.get::<Value>("notify")?.map_or_else(Vec::new, |names| {
            names.as_list().unwrap_or(std::slice::from_ref(&names)).iter().map(Value::to_string).collect()
        });
        Ok(Invocation {
            module,
            arguments,
            notifications,
            call: Call { context, target },
            timeout: positive(Some(timeout)),
            background: positive(settings.own("async", &self.task.control.async_limit)?)
                .map(|limit| (limit, waits)),
            delegate: shown_delegate,
            facts_owner: delegate.filter(|_| moves_facts),
        })
    }
}

impl Invocation {
    /// What is done, where and as whom.
    pub fn shape(&self, growth: &Growth) -> Value {
        let (arguments, grown) = growth.abridge(&self.arguments);
        let (call, address) = (&self.call, self.call.target.address());
        let parts: [Value; 9] = [
            call.task.action.clone().into(),
            arguments.into(),
            call.environment.iter().cloned().collect::<Map>().into(),
            self.notifications.clone().into(),
            call.task.delegate.as_deref().into(),
            self.facts_owner.as_deref().into(),
            address.transport.machine().into(),
            call.task.privileges.as_ref().map(|(_, user)| user).into(),
            call.check_mode.into(),
        ];
        parts.into_iter().chain(grown.into_iter().map(Value::from)).collect()
    }

    /// `Err` is a failure that neither `failed_when` nor `until` may overrule.
    pub(super) async fn run(&self, shared: &Arc<Shared>) -> Result<Run, Box<Run>> {
        let running = async {
            let Some((limit, waits)) = self.background else {
                let running = self.module.run(self.arguments.clone(), &self.call);
                return match self.module.place {
                    Place::Host => crate::modules::reporting_python(&self.call, running).await,
                    _ => running.await,
                };
            };
            let shared = shared.clone();
            let ended = move |job| {
                shared.journal.iter().zip([job]).for_each(|(it, job)| it.append(&Line::JobEnded(job)))
            };
            Box::pin(jobs::run(self.module, self.arguments.clone(), &self.call, limit, waits, ended)).await
        };
        let outcome = match self.timeout {
            None => running.await,
            Some(limit) => waiting::within(limit, running).await.ok_or_else(|| {
                let mut run =
                    Run::from_error(Error::failed(format!("Timed out after {} second(s).", limit.as_secs())));
                run.fields.insert("timedout", map! { "period" => limit.as_secs() });
                Box::new(run)
            })?,
        };
        match outcome {
            Ok(outcome) => {
                let lives_here = !self.module.starts_jobs && matches!(self.background, Some((_, false)));
                let job = outcome.fields.get("ansible_job_id").filter(|_| lives_here).map(Value::to_string);
                Ok(Run { facts_owner: self.facts_owner.clone(), job, ..Run::from_outcome(outcome) })
            }
            Err(error) if matches!(error.kind(), ErrorKind::Unreachable | ErrorKind::Undefined) => {
                Err(Box::new(Run::from_error(error)))
            }
            Err(error) => Ok(Run::from_error(error)),
        }
    }
}
