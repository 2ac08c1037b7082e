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
        let client = self.api.connect(context).await?;
        let (guests, mut machines) = (client.guests().await?, HashMap::new());
        for name in &self.names {
            let machine = client.find_machine(&guests, name, &self.tag).await?;
            machines.extend(machine.map(|machine| (name.clone(), machine)));
        }
        Ok(Agents { client, machines })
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
