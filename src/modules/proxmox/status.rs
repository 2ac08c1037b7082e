//! `rplay.proxmox.status`

use futures_util::future::join_all;

use super::Guests;
use crate::error::Result;
use crate::modules::arguments::seconds;
use crate::modules::{Action, Call, Conduct, Module, Outcome, Place, arguments};
use crate::proxmox::Client;
use crate::value::{Map, Value, map};
use crate::waiting::answer_within;

pub const MODULE: Module = Module::action::<Status>(
    "rplay.proxmox.status",
    "Give each Proxmox VM's `state`, `vmid`, `node`, `ha`, `lock` and `pending` settings, or its `problem`, as `vms`",
    Place::Controller,
    Conduct::Reads,
);

arguments! {
    struct Status {
        guests: Guests,
        /// Seconds that the API, and then each VM's node, may take to answer.
        timeout: u32 = default("10"),
    }
}

impl Action for Status {
    const RUNS_IN_CHECK_MODE: bool = true;

    async fn run(self, call: &Call) -> Result<Outcome> {
        let (limit, names) = (seconds(self.timeout), self.guests.names());
        let first_contact = async {
            let client = self.guests.client(call).await?;
            client.guests().await.map(|_| client)
        };
        let client = answer_within(limit, first_contact).await?;
        let reports =
            join_all(names.iter().map(|name| answer_within(limit, self.describe(&client, name)))).await;
        let describe = |(name, report): (&String, Result<Map>)| {
            let mut vm = report.unwrap_or_else(|error| map! { "problem" => error.message() });
            vm.insert("name", name);
            vm
        };
        Ok(Outcome::ok().with("vms", names.iter().zip(reports).map(describe).collect::<Value>()))
    }
}

impl Status {
    async fn describe(&self, client: &Client, name: &str) -> Result<Map> {
        let Some(machine) = client.find_machine(name, self.guests.tag()).await? else {
            return Ok(map! { "problem" => "it does not exist" });
        };
        let (power, pending) = tokio::try_join!(client.power(&machine), client.pending(&machine))?;
        Ok(map! {
            "vmid" => i64::from(machine.id), "node" => &machine.node, "state" => power.state, "ha" => power.ha,
            "lock" => machine.settings.get("lock"), "pending" => pending,
        })
    }
}
