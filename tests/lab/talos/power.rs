//! The machines' power, in the hands of a hypervisor. The watcher holds what that does against rplay.

use std::sync::{Arc, OnceLock};

use super::wire::{Answer, Message, Status, message};
use super::world::Shared;
use super::{Disk, Stage};
use crate::lab::kubernetes::Cluster;

pub struct Power {
    pub(super) shared: Shared,
    pub(super) cluster: Arc<OnceLock<Arc<Cluster>>>,
}

/// Without `force`, Talos first drains the node, and a disruption budget holds that up for five minutes.
pub fn shut_down(shared: &Shared, index: usize, request: &Message) -> Result<Answer, Status> {
    let (later, drains) = (shared.clone(), !request.flag(1));
    shared.change(|world| {
        if drains {
            world.note(index, "drains");
        }
        let machine = &mut world.machines[index];
        machine.stage = Stage::Stopping("shutting down");
        let step = machine.delays.step;
        let sequence = shared.runtime.spawn(async move {
            tokio::time::sleep(step).await;
            later.change(|world| {
                world.stop(index);
                world.machines[index].has_halted = true;
            });
        });
        machine.sequence.replace(sequence.abort_handle()).inspect(|earlier| earlier.abort());
    });
    Ok(Answer::Item(message().with(2, format!("{:032x}", rand::random::<u128>()))))
}

impl Power {
    pub fn switch_off(&self, name: &str) {
        self.shared.change(|world| {
            let index = world.index(name);
            world.machines[index].sequence.take().inspect(|sequence| sequence.abort());
            world.stop(index);
        });
    }

    pub fn switch_on(&self, name: &str, disks: Vec<Disk>) {
        self.take_halt(name);
        self.shared.change(|world| {
            self.shared
                .restart(world, world.index(name), Stage::Off, |machine| machine.hardware.disks = disks);
        });
    }

    pub fn discard_disks(&self, name: &str) {
        self.shared.change(|world| {
            let index = world.index(name);
            world.machines[index].wipe();
            world.machines[index].hardware.partitions.clear();
        });
    }

    /// Whether the machine has switched itself off since the last call.
    pub fn take_halt(&self, name: &str) -> bool {
        let mut world = self.shared.lock();
        let index = world.index(name);
        std::mem::take(&mut world.machines[index].has_halted)
    }

    /// Whether its Node is cordoned, and has no pod but those of DaemonSets.
    pub fn is_drained(&self, name: &str) -> bool {
        let Some(cluster) = self.cluster.get() else { return false };
        let node = cluster.get(&format!("/api/v1/nodes/{name}")).unwrap_or_default();
        let pods = cluster.get(&format!("/api/v1/pods?fieldSelector=spec.nodeName%3D{name}")).unwrap();
        let stays = |pod: &serde_json::Value| pod["metadata"]["ownerReferences"][0]["kind"] == "DaemonSet";
        node["spec"]["unschedulable"] == true && pods["items"].as_array().unwrap().iter().all(stays)
    }
}
