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

choices! { enum State { Running = "running", Stopped = "stopped" } }

arguments! {
    struct SetPower {
        guests: Guests,
        /// `stopped` asks each guest to shut down, and has HA leave it off. The result's `switched` names those that changed.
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
        let switched: Vec<_> = all_or_errors(join_all(switches).await)?.into_iter().flatten().collect();
        Ok(Outcome::changed_if(!switched.is_empty()).with("switched", switched))
    }
}

impl SetPower {
    /// Gives the name back, unless the VM is as wanted already.
    async fn switch(&self, client: &Client, name: &str, dry: bool) -> Result<Option<String>> {
        let (tag, limit) = (self.guests.tag(), seconds(self.timeout));
        match self.state {
            State::Running => {
                let machine = client.find_machine(name, tag).await?.ok_or_else(|| {
                    Error::failed(format!("there is no VM {name}"))
                        .with_hint("playbooks/deploy.yml creates it")
                })?;
                if machine.is_running {
                    return Ok(None);
                }
                if !dry {
                    let machine = client.find_idle(name, tag).await?.unwrap_or(machine);
                    let attempt = format!("cannot start {name} (VM {})", machine.id);
                    client.start(&machine, limit).await.context(attempt)?;
                }
            }
            State::Stopped => {
                let Found::Own(machine) = client.look_for(name, tag).await? else { return Ok(None) };
                let attempt = format!("cannot shut down {name} (VM {})", machine.id);
                if client.power(&machine).await.context(&attempt)?.stays_off() {
                    return Ok(None);
                }
                if !dry {
                    client.shut_down(&machine, limit).await.context(attempt)?;
                }
            }
        }
        Ok(Some(name.to_owned()))
    }
}
