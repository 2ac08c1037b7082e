//! What a reset takes from a node, and what it leaves.

use crate::talos::api::{Client, Disk, Partition, Reply, Volume};

/// Talos itself: these make the node boot again.
const TALOS_PARTITIONS: [&str; 5] = ["EFI", "BIOS", "BOOT", "META", "IMAGECACHE"];
/// Talos refuses the reset if it cannot find one of these.
const ALWAYS: [&str; 2] = ["STATE", "EPHEMERAL"];
/// They hold the node's place in the cluster, whichever disk they are on.
const SYSTEM_VOLUMES: [&str; 6] = ["STATE", "EPHEMERAL", "ETCD", "CRI", "KUBELET", "LOG"];
/// Of a volume that Talos mounts and did not make.
const EXISTING: &str = "e-";

pub struct Wipe {
    /// The ids of the volumes to wipe. Never empty, which would wipe the whole disk.
    pub volumes: Vec<String>,
    pub kept: Vec<String>,
}

impl Wipe {
    pub async fn of(client: &Client) -> Reply<Self> {
        let (system_disk, volumes, partitions, disks) =
            tokio::try_join!(client.system_disk(), client.volumes(), client.partitions(), client.disks())?;
        Ok(Self::plan(&system_disk.unwrap_or_default(), &volumes, &partitions, &disks))
    }

    /// The least that takes etcd's data with it. The node keeps its config.
    pub fn etcd_only(&self) -> Vec<String> {
        let has_own_volume = self.volumes.iter().any(|id| id == "ETCD");
        vec![if has_own_volume { "ETCD" } else { "EPHEMERAL" }.to_owned()]
    }

    fn plan(system_disk: &str, volumes: &[Volume], partitions: &[Partition], disks: &[Disk]) -> Self {
        let is_wiped = |volume: &&Volume| {
            let id = volume.id.as_str();
            let is_data = volume.parent_location == system_disk
                && !TALOS_PARTITIONS.contains(&id)
                && !id.starts_with(EXISTING);
            !volume.location.is_empty()
                && (SYSTEM_VOLUMES.contains(&id) || (is_data && !system_disk.is_empty()))
        };
        let wiped: Vec<_> = volumes.iter().filter(is_wiped).collect();
        let stays = |partition: &&Partition| {
            !TALOS_PARTITIONS.contains(&partition.partition_label.as_str())
                && wiped.iter().all(|volume| volume.location != partition.dev_path)
        };
        let mut kept: Vec<_> = partitions
            .iter()
            .filter(stays)
            .map(|partition| {
                format!("{} {}", partition.dev_path, partition.partition_label).trim_end().to_owned()
            })
            .collect();
        let is_whole = |disk: &&Disk| {
            disk.is_writable()
                && !disk.transport.is_empty()
                && partitions.iter().all(|partition| partition.parent_dev_path != disk.dev_path)
        };
        kept.extend(disks.iter().filter(is_whole).map(Disk::to_string));
        let others = wiped.iter().map(|volume| volume.id.as_str()).filter(|id| !ALWAYS.contains(id));
        Self { volumes: ALWAYS.into_iter().chain(others).map(str::to_owned).collect(), kept }
    }
}
