//! A node's links, disks and volumes. It tells these in maintenance mode too.

use std::fmt;

use serde::{Deserialize, Serialize};

use super::{Client, Reply};

#[derive(Default, Deserialize)]
#[serde(default, rename_all = "camelCase")]
pub struct Link {
    #[serde(skip)]
    pub name: String,
    pub alias: String,
    pub alt_names: Vec<String>,
    /// Such as `ether` or `loopback`.
    #[serde(rename = "type")]
    pub layer: String,
    /// Such as `bond` or `vlan`. A port has none.
    pub kind: String,
    pub hardware_addr: String,
    pub permanent_addr: String,
    pub bus_path: String,
    #[serde(rename = "pciID")]
    pub pci_id: String,
    pub driver: String,
    /// Whether it has a carrier.
    pub link_state: bool,
}

impl Link {
    pub fn is_physical(&self) -> bool {
        self.layer == "ether" && self.kind.is_empty()
    }
}

impl fmt::Display for Link {
    fn fmt(&self, formatter: &mut fmt::Formatter<'_>) -> fmt::Result {
        let carrier = if self.link_state { "connected" } else { "no carrier" };
        write!(formatter, "{} ({}, {}, {carrier})", self.name, self.hardware_addr, self.driver)
    }
}

#[derive(Default, Deserialize, Serialize)]
#[serde(default)]
pub struct Disk {
    pub dev_path: String,
    pub size: u64,
    pub model: String,
    pub serial: String,
    pub wwid: String,
    pub uuid: String,
    pub modalias: String,
    pub bus_path: String,
    pub transport: String,
    pub rotational: bool,
    pub readonly: bool,
    pub cdrom: bool,
    pub symlinks: Vec<String>,
}

impl Disk {
    pub fn is_writable(&self) -> bool {
        !self.readonly && !self.cdrom
    }
}

impl fmt::Display for Disk {
    fn fmt(&self, formatter: &mut fmt::Formatter<'_>) -> fmt::Result {
        let size = format!("{:.0} GB", self.size as f64 / 1e9);
        let mut details = vec![size.as_str(), &self.model, &self.serial, &self.transport];
        details.retain(|detail| !detail.is_empty());
        write!(formatter, "{} ({})", self.dev_path, details.join(", "))
    }
}

/// A volume that the node's config, or Talos itself, calls for.
#[derive(Default, Deserialize)]
#[serde(default, rename_all = "camelCase")]
pub struct Volume {
    #[serde(skip)]
    pub id: String,
    /// Its device. A folder within another volume has none.
    pub location: String,
    /// The disk of a partition.
    pub parent_location: String,
}

/// A partition that the node has found, whether or not it is a volume.
#[derive(Default, Deserialize)]
#[serde(default)]
pub struct Partition {
    pub dev_path: String,
    pub parent_dev_path: String,
    pub partition_label: String,
}

impl Client {
    pub async fn links(&self) -> Reply<Vec<Link>> {
        let links = self.list_with_metadata("network", "LinkStatuses.net.talos.dev").await?;
        Ok(links.into_iter().map(|(metadata, link)| Link { name: metadata.id, ..link }).collect())
    }

    pub async fn disks(&self) -> Reply<Vec<Disk>> {
        self.list("runtime", "Disks.block.talos.dev").await
    }

    /// The path of the disk that Talos is installed on.
    pub async fn system_disk(&self) -> Reply<Option<String>> {
        #[derive(Deserialize)]
        #[serde(rename_all = "camelCase")]
        struct SystemDisk {
            dev_path: String,
        }
        let mut disks: Vec<SystemDisk> = self.list("runtime", "SystemDisks.block.talos.dev").await?;
        Ok(disks.pop().map(|disk| disk.dev_path))
    }

    pub async fn volumes(&self) -> Reply<Vec<Volume>> {
        let volumes = self.list_with_metadata("runtime", "VolumeStatuses.block.talos.dev").await?;
        Ok(volumes.into_iter().map(|(metadata, volume)| Volume { id: metadata.id, ..volume }).collect())
    }

    pub async fn partitions(&self) -> Reply<Vec<Partition>> {
        let mut found: Vec<Partition> = self.list("runtime", "DiscoveredVolumes.block.talos.dev").await?;
        found.retain(|partition| !partition.parent_dev_path.is_empty());
        Ok(found)
    }
}
