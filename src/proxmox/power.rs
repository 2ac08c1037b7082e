//! Starts, stops and deletes machines. For one that HA manages, a task only queues a request, so each of these
//! looks at the machine afterwards.

use std::time::Duration;

use reqwest::Method;

use super::{Client, Machine};
use crate::error::{Error, Result};
use crate::waiting::Deadline;

/// The states in which HA leaves a machine off.
const AT_REST: [&str; 3] = ["stopped", "disabled", "error"];

pub struct Power {
    /// QEMU's own word where it has one, such as `paused` or `io-error`. Otherwise `running` or `stopped`.
    pub state: String,
    pub has_process: bool,
    /// The state of its HA service.
    pub ha: Option<String>,
}

impl Power {
    /// HA starts a machine again that has only switched itself off.
    pub fn stays_off(&self) -> bool {
        !self.has_process && self.ha.as_deref().is_none_or(|state| AT_REST.contains(&state))
    }
}

impl Client {
    pub async fn power(&self, machine: &Machine) -> Result<Power> {
        let status = self.get(&format!("{}/status/current", machine.path())).await?;
        let state = status["qmpstatus"].as_str().or(status["status"].as_str());
        let ha = &status["ha"];
        Ok(Power {
            state: state.unwrap_or("unknown").to_owned(),
            has_process: status["status"] != "stopped",
            ha: (ha["managed"] == 1).then(|| ha["state"].as_str().unwrap_or("queued").to_owned()),
        })
    }

    pub async fn start(&self, machine: &Machine, limit: Duration) -> Result<()> {
        self.switch(machine, ("start", &[]), limit, |power| power.has_process).await
    }

    /// Asks the guest. Only HA uses force at the end of `limit`.
    pub async fn shut_down(&self, machine: &Machine, limit: Duration, waits: bool) -> Result<()> {
        let seconds = limit.as_secs().to_string();
        if !waits {
            let path = format!("{}/status/shutdown", machine.path());
            return self.change(Method::POST, &path, &[("timeout", &seconds)]).await;
        }
        self.switch(machine, ("shutdown", &[("timeout", &seconds)]), limit, Power::stays_off).await
    }

    async fn switch(
        &self,
        machine: &Machine,
        (call, form): (&str, &[(&str, &str)]),
        limit: Duration,
        is_done: fn(&Power) -> bool,
    ) -> Result<()> {
        let path = format!("{}/status/{call}", machine.path());
        if let Err(refusal) = self.change(Method::POST, &path, form).await {
            // The guest itself, the host's boot or a run that was killed may have been quicker.
            return if self.power(machine).await.is_ok_and(|it| is_done(&it)) {
                Ok(())
            } else {
                Err(refusal)
            };
        }
        let deadline = Deadline::after(limit);
        loop {
            match self.power(machine).await? {
                power if is_done(&power) => return Ok(()),
                Power { state, ha, .. } if deadline.has_passed() => {
                    let ha = ha.map(|state| format!(", and its HA service is {state}")).unwrap_or_default();
                    return Err(Error::failed(format!("after {} s it is {state}{ha}", deadline.seconds())));
                }
                _ => deadline.pause().await,
            }
        }
    }

    /// Cuts the machine's power, and deletes it with its disks. Gives the way to Proxmox's warnings, if any.
    pub async fn delete(&self, machine: &Machine) -> Result<Option<String>> {
        if !self.power(machine).await?.stays_off() {
            self.switch(machine, ("stop", &[]), self.task_timeout, Power::stays_off).await?;
        }
        // A purge also edits backup jobs, so it is only for a machine that cannot go without one.
        let needs_purge =
            |error: &Error| ["HA resources", "replication job"].iter().any(|it| error.message().contains(it));
        match self.change_with_warnings(Method::DELETE, &machine.path(), &[]).await {
            Err(error) if needs_purge(&error) => {
                self.change_with_warnings(Method::DELETE, &format!("{}?purge=1", machine.path()), &[]).await
            }
            other => other,
        }
    }
}
