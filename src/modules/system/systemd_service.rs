//! `systemd_service`: starts, enables and masks systemd's units.

use futures_util::try_join;

use super::steps::{Step, carry_out};
use super::tools::{check_name, query, tool};
use crate::error::{Error, Result};
use crate::modules::{
    Action, Call, Conduct, Context, Decision, Module, Outcome, Place, Resource, arguments, choices, converge,
};
use crate::target::{Command, Observer};
use crate::value::{Map, Value, map};

pub const MODULE: Module = Module::action::<SystemdService>(
    "ansible.builtin.systemd_service",
    "Manages systemd units",
    Place::Host,
    Conduct::Converges,
)
.aliases(&["ansible.builtin.systemd"]);

choices! {
    pub enum State {
        Started = "started",
        Stopped = "stopped",
        Restarted = "restarted",
        Reloaded = "reloaded",
    }
}
choices! { enum Scope { System = "system", User = "user", Global = "global" } }

impl State {
    /// The verb that brings a service to this state, if one is needed.
    pub fn verb(self, is_running: bool) -> Option<&'static str> {
        match (self, is_running) {
            (Self::Started, true) | (Self::Stopped, false) => None,
            (Self::Stopped, true) => Some("stop"),
            (Self::Restarted, true) => Some("restart"),
            (Self::Reloaded, true) => Some("reload"),
            (_, false) => Some("start"),
        }
    }

    /// What the result says afterwards.
    pub fn settled(self) -> &'static str {
        if self == Self::Stopped { "stopped" } else { "started" }
    }
}

arguments! {
    struct SystemdService {
        /// The unit. `.service` may be left out.
        name: Option<String> = aliases(&["service", "unit"]),
        /// `restarted` and `reloaded` always act, and start a unit that is not running.
        state: Option<State>,
        /// Whether the unit starts at boot.
        enabled: Option<bool>,
        /// Whether the unit is barred from starting.
        masked: Option<bool>,
        /// Makes systemd read its unit files first. This does not count as a change.
        daemon_reload: bool = default("false").aliases(&["daemon-reload"]),
        /// Makes systemd execute itself afresh first. This does not count as a change.
        daemon_reexec: bool = default("false").aliases(&["daemon-reexec"]),
        /// The system's manager, the user's own, or the settings of all users.
        scope: Scope = default("system"),
        /// Does not wait for the unit to start or stop.
        no_block: bool = default("false"),
        /// Replaces links that are in the way.
        force: Option<bool>,
    }
}

struct Unit {
    /// `systemctl` with this task's options.
    systemctl: Command,
    /// Empty when systemd is not running.
    status: Map,
    /// Why there is no status.
    complaint: String,
    /// What `is-enabled` printed, if it knows the unit.
    enablement: String,
    is_enabled: bool,
}

/// Reads `systemctl show`, where a command's text may run over several lines.
fn properties(text: &str) -> Map {
    let mut properties = Map::new();
    let mut lines = text.lines();
    while let Some(line) = lines.next() {
        let Some((name, value)) = line.split_once('=') else { continue };
        let mut value = value.trim().to_owned();
        while name.starts_with("Exec") && value.starts_with('{') && !value.ends_with('}') {
            let Some(more) = lines.next() else { break };
            value = format!("{value}\n{}", more.trim_end());
        }
        properties.insert(name, value);
    }
    properties
}

impl SystemdService {
    async fn systemctl(&self, host: &Observer) -> Result<Command> {
        let scope = (self.scope != Scope::System).then(|| format!("--{}", self.scope.as_str()));
        let flags = [(self.no_block, "--no-block"), (self.force == Some(true), "--force")];
        let command =
            tool(["systemctl"]).args(scope).args(flags.iter().filter(|(on, _)| *on).map(|(_, flag)| *flag));
        // `become` leaves this unset, and the user's manager is found through it.
        Ok(match host.variable("XDG_RUNTIME_DIR").await? {
            Some(_) => command,
            None => command.env("XDG_RUNTIME_DIR", format!("/run/user/{}", host.login().await?.uid)),
        })
    }

    fn unit(&self) -> &str {
        self.name.as_deref().unwrap_or_default()
    }

    fn check(&self) -> Result<()> {
        let needs_unit = self.state.is_some() || self.enabled.is_some() || self.masked.is_some();
        if !(needs_unit || self.daemon_reload || self.daemon_reexec) && self.name.is_none() {
            return Err(Error::failed(
                "one of the following is required: state, enabled, masked, daemon_reload, daemon_reexec",
            ));
        }
        match &self.name {
            None if needs_unit => Err(Error::failed("missing required arguments: name")),
            Some(name) if name.contains(['*', '?', '[']) => {
                Err(Error::failed(format!("'{name}' is a pattern, not a unit"))
                    .with_hint("loop over the units instead"))
            }
            // systemd's name for the root filesystem does start with a dash.
            Some(name) if name != "-.mount" => check_name("a unit", name.trim()),
            _ => Ok(()),
        }
    }
}

impl Action for SystemdService {
    const RUNS_IN_CHECK_MODE: bool = true;

    /// systemd must have read its files before what it says of a unit can be believed.
    async fn run(self, call: &Call) -> Result<Outcome> {
        self.check()?;
        let systemctl = self.systemctl(&call.observer).await?;
        let verbs = [(self.daemon_reload, "daemon-reload"), (self.daemon_reexec, "daemon-reexec")];
        let wanted = verbs.into_iter().filter(|(wanted, _)| *wanted && !call.check_mode);
        carry_out(wanted.map(|(_, verb)| Step::Run(systemctl.clone().arg(verb))).collect(), call).await?;
        match self.name {
            Some(_) => converge(&self, call).await,
            None => Ok(Outcome::ok().with("name", Value::Null).with("status", Map::new())),
        }
    }
}

impl Resource for SystemdService {
    type Observed = Unit;
    /// `systemctl`, and the verbs to give it in turn.
    type Plan = (Command, Vec<&'static str>);

    async fn observe(&self, context: &Context) -> Result<Unit> {
        let host = &context.observer;
        let systemctl = self.systemctl(host).await?;
        let ask = |verb| query(host, systemctl.clone().args([verb, "--", self.unit().trim()]));
        let (shown, enablement) = try_join!(ask("show"), ask("is-enabled"))?;
        let word = enablement.stdout_text().trim().to_owned();
        Ok(Unit {
            status: properties(&shown.stdout_text()),
            complaint: format!(
                "{} {}",
                shown.stderr_text().trim(),
                shown.stdout_text().lines().next().unwrap_or_default()
            ),
            // These three succeed, though `enable` still has work to do.
            is_enabled: enablement.succeeded()
                && !matches!(word.as_str(), "enabled-runtime" | "indirect" | "alias"),
            enablement: word,
            systemctl,
        })
    }

    fn decide(&self, unit: Unit) -> Result<Decision<Self::Plan>> {
        let name = self.unit();
        let property = |key| unit.status.get(key).and_then(Value::as_str);
        let is_found = match property("LoadState") {
            Some(state) => state != "not-found",
            None => !matches!(unit.enablement.as_str(), "" | "not-found"),
        };
        // Playbooks look for these words in the message, to forgive a missing service.
        if !is_found && (self.state.is_some() || self.enabled.is_some()) {
            return Err(Error::failed(format!("Could not find the requested service {name}: host")));
        }
        if let Some(fault) =
            property("LoadError").filter(|_| is_found && property("LoadState") != Some("masked"))
        {
            return Err(Error::failed(format!("systemd cannot load the unit {name}: {fault}")));
        }

        let mut outcome = Outcome::ok().with_fields(map! { "name" => name, "status" => unit.status.clone() });
        let mut verbs = Vec::new();
        let masking = self.masked.filter(|masked| *masked != (unit.enablement == "masked"));
        verbs.extend(masking.map(|masked| if masked { "mask" } else { "unmask" }));
        if let Some(enabled) = self.enabled {
            // A masked unit never counts as enabled, and hides whether it would be.
            let is_enabled = masking.map_or(Some(unit.is_enabled), |masked| masked.then_some(false));
            verbs.extend((is_enabled != Some(enabled)).then_some(if enabled { "enable" } else { "disable" }));
            outcome.set("enabled", enabled);
        }
        if let Some(state) = self.state {
            outcome.set("state", state.settled());
            match property("ActiveState") {
                Some("active" | "activating" | "reloading") => verbs.extend(state.verb(true)),
                Some("deactivating") => verbs.extend(state.verb(state == State::Stopped)),
                Some(_) => verbs.extend(state.verb(false)),
                None if unit.complaint.contains("ignoring") => {
                    outcome
                        .warnings
                        .push(format!("systemd is not running in this chroot, so {name} is left as it is"));
                }
                None => {
                    return Err(Error::failed(format!(
                        "cannot tell whether {name} is running: {}",
                        unit.complaint.trim()
                    )));
                }
            }
        }
        Ok(if verbs.is_empty() {
            Decision::keep(outcome)
        } else {
            Decision::change((unit.systemctl, verbs), outcome)
        })
    }

    async fn apply(&self, (systemctl, verbs): Self::Plan, call: &Call, _: &mut Outcome) -> Result<()> {
        let name = self.unit().trim();
        for verb in verbs {
            let done = carry_out(vec![Step::Run(systemctl.clone().args([verb, "--", name]))], call).await;
            // Playbooks look for these words too.
            done.map_err(|error| error.context(format!("Unable to {verb} service {name}")))?;
        }
        Ok(())
    }
}

#[cfg(test)]
mod tests {
    #[test]
    fn a_command_may_span_lines() {
        let shown = super::properties("ExecStart={ argv[]=sh -c a\nb=c ; }\nDescription={x\nId=a.service\n");
        assert_eq!(
            shown.keys().map(ToString::to_string).collect::<Vec<_>>(),
            ["ExecStart", "Description", "Id"]
        );
    }
}
