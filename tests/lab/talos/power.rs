//! The machines' power, in the hands of a hypervisor. The watcher holds what that does against rplay.

use std::sync::{Arc, OnceLock};

use super::world::Shared;
use super::{Disk, Stage};
use crate::lab::kubernetes::Cluster;

pub struct Power {
    pub(super) shared: Shared,
    pub(super) cluster: Arc<OnceLock<Arc<Cluster>>>,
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
        self.shared.change(|world| {
            self.shared
                .restart(world, world.index(name), Stage::Off, |machine| machine.hardware.disks = disks);
        });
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
