//! Lets another module ask VMs for their addresses while it waits for them.

use std::collections::HashMap;
use std::net::IpAddr;

use super::api::Api;
use crate::error::Result;
use crate::modules::arguments::Nested;
use crate::modules::{Context, arguments};
use crate::proxmox::{Client, Machine};

arguments! {
    pub struct Guests {
        /// How to reach the API.
        api: Nested<Api>,
        /// The VMs' names.
        names: Vec<String>,
        /// The tag that `rplay.proxmox.vm` gave them.
        tag: String = default("rplay"),
    }
}

pub struct Agents {
    client: Client,
    machines: HashMap<String, Machine>,
}

impl Guests {
    pub async fn connect(&self, context: &Context) -> Result<Agents> {
        let (client, machines) = self.find(context).await?;
        Ok(Agents { client, machines: machines.into_iter().collect() })
    }

    /// Those that exist, with their names.
    pub(super) async fn find(&self, context: &Context) -> Result<(Client, Vec<(String, Machine)>)> {
        let (client, mut machines) = (self.api.connect(context).await?, Vec::new());
        for name in &self.names {
            machines
                .extend(client.find_machine(name, &self.tag).await?.map(|machine| (name.clone(), machine)));
        }
        Ok((client, machines))
    }

    pub(super) async fn client(&self, context: &Context) -> Result<Client> {
        self.api.connect(context).await
    }

    pub(super) fn names(&self) -> &[String] {
        &self.names
    }

    pub(super) fn tag(&self) -> &str {
        &self.tag
    }
}

impl Agents {
    /// Empty for a machine that is none of the VMs.
    pub async fn addresses(&self, name: &str) -> Result<Vec<IpAddr>> {
        match self.machines.get(name) {
            Some(machine) => self.client.addresses(machine).await,
            None => Ok(Vec::new()),
        }
    }
}
