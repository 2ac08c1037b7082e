//! `rplay.proxmox.vm_info`

use super::Guests;
use crate::error::Result;
use crate::modules::{Action, Call, Conduct, Module, Outcome, Place, arguments};
use crate::value::{Map, map};

pub const MODULE: Module = Module::action::<VmInfo>(
    "rplay.proxmox.vm_info",
    "Give the id, node and state of those of some Proxmox VMs that exist, as `vms`",
    Place::Controller,
    Conduct::Reads,
);

arguments! {
    struct VmInfo {
        guests: Guests,
    }
}

impl Action for VmInfo {
    const RUNS_IN_CHECK_MODE: bool = true;

    async fn run(self, call: &Call) -> Result<Outcome> {
        let mut vms = Map::new();
        for (name, machine) in self.guests.find(call).await?.1 {
            let vm = map! {"vmid" => i64::from(machine.id), "node" => machine.node, "running" => machine.is_running};
            vms.insert(name, vm);
        }
        Ok(Outcome::ok().with("vms", vms))
    }
}
