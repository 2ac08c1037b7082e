//! `service`: starts and enables a service with whichever manager the host has.

use std::time::Duration;

use futures_util::try_join;

use super::facts;
use super::steps::{Step, carry_out, decision};
use super::systemd_service::{self, State};
use super::tools::{check_name, query, query_if_installed, query_text, tool};
use crate::error::{Error, Result};
use crate::modules::arguments::Rest;
use crate::modules::{
    Action, Call, Conduct, Context, Decision, Module, Outcome, Place, Resource, arguments, converge,
};
use crate::python::shlex;
use crate::value::map;

pub const MODULE: Module = Module::action::<Service>(
    "ansible.builtin.service",
    "Manages a service of systemd, OpenRC or System V init",
    Place::Host,
    Conduct::Converges,
);

arguments! {
    struct Service {
        /// The service.
        name: Option<String>,
        /// `restarted` and `reloaded` always act, and start a service that is not running.
        state: Option<State>,
        /// Whether the service starts at boot.
        enabled: Option<bool>,
        /// `systemd`, `openrc` or `sysvinit`. `auto` follows the fact `service_mgr`.
        r#use: String = default("auto"),
        /// For init scripts: seconds to wait between stopping and starting, in a restart.
        sleep: Option<u32>,
        /// For init scripts: text in the process list that shows the service to be running.
        pattern: Option<String>,
        /// For OpenRC: the runlevel that the service belongs to, if not `default`.
        runlevel: Option<String>,
        /// For init scripts: further arguments.
        arguments: Option<String> = aliases(&["args"]),
        /// On a host with systemd, any other argument of `systemd_service`.
        others: Rest,
    }
}

impl Service {
    async fn with_systemd(self, call: &Call) -> Result<Outcome> {
        let mut supplied = self.others.0;
        let common =
            map! { "name" => self.name, "state" => self.state.map(State::as_str), "enabled" => self.enabled };
        supplied.extend(common.into_iter().filter(|(_, value)| !value.is_null()));
        let mut outcome = systemd_service::MODULE.run(supplied, call).await?;
        for (name, is_given) in [
            ("sleep", self.sleep.is_some()),
            ("pattern", self.pattern.is_some()),
            ("runlevel", self.runlevel.is_some()),
            ("arguments", self.arguments.is_some()),
        ] {
            outcome
                .warnings
                .extend(is_given.then(|| format!("'{name}' has no effect on a host with systemd")));
        }
        Ok(outcome)
    }

    fn script_name(&self) -> &str {
        self.name.as_deref().unwrap_or_default()
    }

    fn runlevel(&self) -> &str {
        self.runlevel.as_deref().unwrap_or("default")
    }
}

impl Action for Service {
    const RUNS_IN_CHECK_MODE: bool = true;

    async fn run(self, call: &Call) -> Result<Outcome> {
        let manager = match self.r#use.to_lowercase().trim_start_matches("ansible.builtin.") {
            "auto" => facts::manager(call, "service_mgr").await?,
            named => named.to_owned(),
        };
        if matches!(manager.as_str(), "systemd" | "systemd_service") {
            return self.with_systemd(call).await;
        }
        if let Some(unknown) = self.others.0.keys().next() {
            return Err(Error::failed(format!("Unsupported parameters for (service) module: {unknown}"))
                .with_hint(format!("this host's services are managed by {manager}, not by systemd")));
        }
        if self.state.is_none() && self.enabled.is_none() {
            return Err(Error::failed("one of the following is required: state, enabled"));
        }
        check_name("a service", self.script_name())?;
        converge(&self, call).await
    }
}

struct InitScript {
    is_openrc: bool,
    is_running: bool,
    is_enabled: bool,
}

impl Resource for Service {
    type Observed = InitScript;
    type Plan = Vec<Step>;

    async fn observe(&self, context: &Context) -> Result<InitScript> {
        let (host, name) = (&context.observer, self.script_name());
        let (script, openrc_link) =
            (format!("/etc/init.d/{name}"), format!("/etc/runlevels/{}/{name}", self.runlevel()));
        let processes = async {
            match &self.pattern {
                Some(_) => query_text(host, tool(["ps", "-A", "-o", "args"]).env("COLUMNS", "4096")).await,
                None => Ok(String::new()),
            }
        };
        let (status, processes, is_openrc, is_in_runlevel, start_links) = try_join!(
            query_if_installed(host, tool([&script, "status"]).deadline(Duration::from_secs(60))),
            processes,
            host.exists("/sbin/openrc"),
            host.exists(&openrc_link),
            query(host, tool(["sh", "-c", r#"ls /etc/rc?.d/S??"$1""#, "sh", name])),
        )?;
        let status = status
            .ok_or_else(|| Error::failed(format!("Could not find the requested service {name}: host")))?;
        Ok(InitScript {
            is_openrc,
            is_running: self
                .pattern
                .as_ref()
                .map_or(status.succeeded(), |pattern| processes.contains(pattern)),
            is_enabled: if is_openrc { is_in_runlevel } else { start_links.succeeded() },
        })
    }

    fn decide(&self, script: InitScript) -> Result<Decision<Vec<Step>>> {
        let name = self.script_name();
        let mut outcome = Outcome::ok().with("name", name);
        let mut steps = Vec::new();
        if let Some(enabled) = self.enabled {
            outcome.set("enabled", enabled);
            match (enabled, script.is_openrc) {
                _ if enabled == script.is_enabled => {}
                (_, true) => steps.push(Step::run([
                    "rc-update",
                    if enabled { "add" } else { "delete" },
                    name,
                    self.runlevel(),
                ])),
                (true, false) => {
                    steps.extend(["defaults", "enable"].map(|verb| Step::run(["update-rc.d", name, verb])))
                }
                (false, false) => steps.push(Step::run(["update-rc.d", name, "disable"])),
            }
        }
        if let Some(state) = self.state {
            outcome.set("state", state.settled());
            let extra = shlex::split(self.arguments.as_deref().unwrap_or_default())?;
            // A daemon that kept our pipes open would hold up the task for as long as it lives.
            let detached =
                r#"log=$(mktemp) && { "$@" >"$log" 2>&1; rc=$?; cat "$log"; rm "$log"; exit $rc; }"#;
            let runner = if script.is_openrc { "rc-service" } else { "service" };
            let act = |verb| {
                Step::Run(
                    tool(["sh", "-c", detached, "sh", runner, name, verb]).args(&extra).env("LC_ALL", ""),
                )
            };
            match (state.verb(script.is_running), self.sleep) {
                (Some("restart"), Some(seconds)) => {
                    steps.extend([act("stop"), Step::run(["sleep", &seconds.to_string()]), act("start")]);
                }
                (verb, _) => steps.extend(verb.map(act)),
            }
        }
        if !steps.is_empty() {
            outcome.set("msg", "service state changed");
        }
        Ok(decision(steps, outcome))
    }

    async fn apply(&self, steps: Vec<Step>, call: &Call, _: &mut Outcome) -> Result<()> {
        carry_out(steps, call).await.map(drop)
    }
}
