//! A virtual machine: its settings and addresses.

use std::net::IpAddr;

use serde_json::Value as Json;

use super::{Client, segment};
use crate::error::Result;

pub struct Machine {
    pub id: u32,
    pub node: String,
    pub settings: Settings,
    pub is_running: bool,
}

/// A machine's configuration, pending changes included.
pub struct Settings(pub(super) Json);

impl Settings {
    /// The API gives some numbers as text, so this gives them all so.
    pub fn get(&self, name: &str) -> Option<String> {
        self.0.get(name).map(|value| value.as_str().map_or_else(|| value.to_string(), str::to_owned))
    }

    /// `part("net0", "bridge")` of `net0: virtio=MAC,bridge=vmbr0`.
    pub fn part(&self, name: &str, key: &str) -> Option<String> {
        let setting = self.get(name)?;
        setting.split(',').find_map(|part| part.strip_prefix(key)?.strip_prefix('=')).map(str::to_owned)
    }

    /// The volume in a drive, such as `local-lvm:vm-100-disk-0`. None for an empty CD drive.
    pub fn volume(&self, slot: &str) -> Option<String> {
        let drive = self.get(slot)?;
        drive.split(',').next().filter(|volume| volume.contains(':')).map(str::to_owned)
    }

    /// Every disk, attached or not.
    pub fn disks(&self) -> Vec<String> {
        const KINDS: [&str; 7] = ["scsi", "virtio", "sata", "ide", "efidisk", "tpmstate", "unused"];
        let slots = self.0.as_object().into_iter().flatten().map(|(slot, _)| slot);
        slots
            .filter(|slot| KINDS.contains(&slot.trim_end_matches(|it: char| it.is_ascii_digit())))
            .filter(|slot| self.part(slot, "media").is_none_or(|media| media != "cdrom"))
            .filter_map(|slot| self.volume(slot))
            .collect()
    }

    pub fn disk_bytes(&self, slot: &str) -> Option<u64> {
        let size = self.part(slot, "size")?;
        let unit = size.chars().last().and_then(|unit| "KMGT".find(unit));
        let number: f64 = size.trim_end_matches(['K', 'M', 'G', 'T']).parse().ok()?;
        Some((number * unit.map_or(1.0, |place| 1024_f64.powi(place as i32 + 1))) as u64)
    }
}

pub(super) fn machine_path(node: &str, id: u32) -> String {
    format!("/nodes/{}/qemu/{id}", segment(node))
}

impl Client {
    /// The settings that take effect only when the machine next starts.
    pub async fn pending(&self, machine: &Machine) -> Result<Vec<String>> {
        let settings = self.list(&format!("{}/pending", machine.path())).await?;
        let waits =
            |entry: &&Json| !entry["pending"].is_null() || entry["delete"].as_u64().is_some_and(|it| it > 0);
        Ok(settings
            .iter()
            .filter(waits)
            .filter_map(|entry| entry["key"].as_str().map(str::to_owned))
            .collect())
    }

    /// Whether `node` has an ISO such as `local:iso/talos.iso`.
    pub async fn has_iso(&self, node: &str, volume: &str) -> Result<bool> {
        let storage = volume.split(':').next().unwrap_or_default();
        let path = format!("/nodes/{}/storage/{}/content?content=iso", segment(node), segment(storage));
        Ok(self.list(&path).await?.iter().any(|file| file["volid"] == volume))
    }

    /// What the guest agent reports for the first network card, without link-local addresses. IPv4 comes first.
    pub async fn addresses(&self, machine: &Machine) -> Result<Vec<IpAddr>> {
        let card = machine.settings.get("net0").unwrap_or_default().to_lowercase();
        let answer = self.get(&format!("{}/agent/network-get-interfaces", machine.path())).await?;
        let is_first_card = |interface: &&Json| {
            let mac = interface["hardware-address"].as_str();
            mac.is_some_and(|mac| !mac.is_empty() && card.contains(&mac.to_lowercase()))
        };
        let interfaces = answer["result"].as_array().into_iter().flatten().filter(is_first_card);
        let mut addresses: Vec<IpAddr> = interfaces
            .flat_map(|interface| interface["ip-addresses"].as_array().into_iter().flatten())
            .filter_map(|entry| entry["ip-address"].as_str()?.parse().ok())
            .filter(|address| match address {
                IpAddr::V4(address) => !address.is_link_local(),
                IpAddr::V6(address) => !address.is_unicast_link_local(),
            })
            .collect();
        addresses.sort_by_key(IpAddr::is_ipv6);
        Ok(addresses)
    }
}

impl Machine {
    pub fn path(&self) -> String {
        machine_path(&self.node, self.id)
    }
}
