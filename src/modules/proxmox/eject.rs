//! `rplay.proxmox.eject`

use reqwest::Method;

use super::Guests;
use super::hardware::{CD_DRIVE, NO_CD};
use crate::error::Result;
use crate::modules::{Call, Context, Decision, Module, Outcome, Place, Resource, arguments};
use crate::proxmox::Client;

pub const MODULE: Module = Module::resource::<Eject>(
    "rplay.proxmox.eject",
    "Take the installer's ISO out of Proxmox VMs, which it ties to one node",
    Place::Controller,
);

arguments! {
    struct Eject {
        guests: Guests,
        /// An ISO whose file name starts otherwise stays in.
        prefix: String = default("talos-"),
    }
}

impl Resource for Eject {
    type Observed = (Client, Vec<String>);
    type Plan = Self::Observed;

    async fn observe(&self, context: &Context) -> Result<Self::Observed> {
        let (client, mut machines) = self.guests.find(context).await?;
        let start = format!(":iso/{}", self.prefix);
        machines
            .retain(|(_, machine)| machine.settings.volume(CD_DRIVE).is_some_and(|iso| iso.contains(&start)));
        Ok((client, machines.into_iter().map(|(name, _)| name).collect()))
    }

    fn decide(&self, (client, names): Self::Observed) -> Result<Decision<Self::Plan>> {
        let outcome = Outcome::ok().with("ejected", names.clone());
        Ok(if names.is_empty() {
            Decision::keep(outcome)
        } else {
            Decision::change((client, names), outcome)
        })
    }

    async fn apply(&self, (client, names): Self::Plan, _: &Call, _: &mut Outcome) -> Result<()> {
        for name in names {
            let Some(machine) = client.find_unlocked(&name, self.guests.tag()).await? else { continue };
            let path = format!("{}/config", machine.path());
            let ejection = client.change(Method::POST, &path, &[(CD_DRIVE, NO_CD)]).await;
            ejection.map_err(|error| error.context(format!("cannot eject the ISO of {name}")))?;
        }
        Ok(())
    }
}
