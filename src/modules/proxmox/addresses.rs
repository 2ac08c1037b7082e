//! `rplay.proxmox.addresses`

use std::net::IpAddr;

use futures_util::future::try_join_all;
use tokio::time::{Instant, sleep};

use super::api::Api;
use crate::error::{Error, Result};
use crate::modules::arguments::{Nested, seconds};
use crate::modules::{Action, Call, Conduct, Module, Outcome, Place, arguments};
use crate::proxmox::{Client, Machine};
use crate::value::Map;

pub const MODULE: Module = Module::action::<Addresses>(
    "rplay.proxmox.addresses",
    "Ask the guest agents of Proxmox VMs for their addresses",
    Place::Controller,
    Conduct::Reads,
);

arguments! {
    struct Addresses {
        /// How to reach the API.
        api: Nested<Api>,
        /// The VMs' names. The result's `addresses` has one address for each.
        names: Vec<String>,
        /// The tag that `rplay.proxmox.vm` gave them.
        tag: String = default("rplay"),
        /// Addresses to prefer. Otherwise it is the first IPv4 address of the first network card.
        prefer: Vec<String> = default(""),
        /// Seconds to wait for a VM to boot and get an address.
        timeout: u32 = default("300"),
    }
}

impl Action for Addresses {
    const RUNS_IN_CHECK_MODE: bool = true;

    async fn run(self, call: &Call) -> Result<Outcome> {
        let client = self.api.connect(call).await?;
        let found = try_join_all(self.names.iter().map(|name| self.address(&client, name, call))).await?;
        let mut addresses = Map::new();
        for (name, address) in self.names.iter().zip(found) {
            if let Some(address) = address {
                addresses.insert(name, address.to_string());
            }
        }
        Ok(Outcome::ok().with("addresses", addresses))
    }
}

impl Addresses {
    /// None in a dry run, for a VM that an earlier task would have started.
    async fn address(&self, client: &Client, name: &str, call: &Call) -> Result<Option<IpAddr>> {
        match client.find_machine(name, &self.tag).await? {
            Some(machine) if machine.is_running => {
                self.await_address(client, &machine, name, call).await.map(Some)
            }
            _ if call.check_mode => Ok(None),
            _ => Err(Error::failed(format!("the VM {name} does not exist or is not running"))
                .with_hint("playbooks/proxmox_vms.yml creates and starts it")),
        }
    }

    async fn await_address(
        &self,
        client: &Client,
        machine: &Machine,
        name: &str,
        call: &Call,
    ) -> Result<IpAddr> {
        let deadline = Instant::now() + seconds(self.timeout);
        // A VM may have an IPv6 address some seconds before DHCP answers.
        let wants_ipv6 = self.prefer.iter().any(|address| address.contains(':'));
        loop {
            let last = match client.addresses(machine).await {
                Ok(addresses) => {
                    let is_preferred = |it: &&IpAddr| self.prefer.iter().any(|text| text.parse() == Ok(**it));
                    let first = addresses.first().filter(|address| address.is_ipv4() || wants_ipv6);
                    match addresses.iter().find(is_preferred).or(first) {
                        Some(address) => return Ok(*address),
                        None => "its network card has no address".to_owned(),
                    }
                }
                Err(error) if error.message().contains("guest agent is not running") => {
                    "its guest agent is not running".to_owned()
                }
                Err(error) if error.message().contains("got timeout") => error.message().to_owned(),
                Err(error) => return Err(error.context(format!("cannot ask {name} for its address"))),
            };
            if Instant::now() >= deadline {
                return Err(Error::failed(format!(
                    "{name} gave no address within {} s: {last}",
                    self.timeout
                ))
                .with_hint("see its console; it needs DHCP, and the extension siderolabs/qemu-guest-agent"));
            }
            call.report_progress(format!("waiting for {name}: {last}"));
            sleep(seconds(1)).await;
        }
    }
}
