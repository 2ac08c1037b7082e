//! `rplay.proxmox.power`

use futures_util::future::join_all;

use super::Guests;
use crate::error::{Context as _, Error, Result};
use crate::modules::arguments::seconds;
use crate::modules::{Action, Call, Conduct, Module, Outcome, Place, arguments, choices};
use crate::proxmox::{Client, Found};
use crate::talos::cluster::all_or_errors;

pub const MODULE: Module = Module::action::<SetPower>(
    "rplay.proxmox.power",
    "Start or shut down Proxmox VMs, all at once. One that fails does not hold the others back",
    Place::Controller,
    Conduct::Converges,
);

choices! { enum State { Running = "running", Stopped = "stopped", Stopping = "stopping" } }

arguments! {
    struct SetPower {
        guests: Guests,
        /// `stopped` asks each guest to shut down. `stopping` is for guests that are about to do so themselves: it only
        /// tells HA, which would start them again. The result names the VMs as `switched` or `unchanged`.
        state: State,
        /// Seconds for each VM to get there. Only HA then stops one by force.
        timeout: u32 = default("300"),
    }
}

impl Action for SetPower {
    const RUNS_IN_CHECK_MODE: bool = true;

    async fn run(self, call: &Call) -> Result<Outcome> {
        let (client, names) = (self.guests.client(call).await?, self.guests.names());
        let switches = names.iter().map(|name| self.switch(&client, name, call.check_mode));
        let switches = all_or_errors(join_all(switches).await)?;
        let those = |wanted: bool| -> Vec<_> {
            names
                .iter()
                .zip(&switches)
                .filter(|(_, it)| **it == Some(wanted))
                .map(|(name, _)| name.clone())
                .collect()
        };
        let outcome = Outcome::changed_if(switches.contains(&Some(true)));
        Ok(outcome.with("switched", those(true)).with("unchanged", those(false)))
    }
}

impl SetPower {
    /// Whether the VM had to be switched. None if there is no such VM to stop.
    async fn switch(&self, client: &Client, name: &str, dry: bool) -> Result<Option<bool>> {
        let (tag, limit) = (self.guests.tag(), seconds(self.timeout));
        if self.state == State::Running {
            let machine = client.find_machine(name, tag).await?.ok_or_else(|| {
                Error::failed(format!("there is no VM {name}")).with_hint("playbooks/deploy.yml creates it")
            })?;
            let is_due = !machine.is_running;
            if is_due && !dry {
                let machine = client.find_idle(name, tag).await?.unwrap_or(machine);
                client
                    .start(&machine, limit)
                    .await
                    .context(format!("cannot start {name} (VM {})", machine.id))?;
            }
            return Ok(Some(is_due));
        }
        let Found::Own(machine) = client.look_for(name, tag).await? else { return Ok(None) };
        let stop = async {
            let (power, waits) = (client.power(&machine).await?, self.state == State::Stopped);
            let is_due = !power.stays_off() && (waits || power.ha.is_some());
            if is_due && !dry {
                client.shut_down(&machine, limit, waits).await?;
            }
            Ok::<_, Error>(Some(is_due))
        };
        stop.await.context(format!("cannot shut down {name} (VM {})", machine.id))
    }
}
