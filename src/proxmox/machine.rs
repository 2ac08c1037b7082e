//! Virtual machines: finding one, and reading its settings and addresses.

use std::net::IpAddr;

use serde_json::Value as Json;

use super::{Client, segment};
use crate::error::{Error, Result};

/// A guest in the cluster's list.
pub struct Listed {
    pub id: u32,
    pub node: String,
    /// Missing for the first seconds of a new guest, and while its node is down.
    pub name: Option<String>,
    is_container: bool,
}

pub struct Machine {
    pub id: u32,
    pub node: String,
    pub settings: Settings,
    pub is_running: bool,
}

/// A machine's configuration, pending changes included.
pub struct Settings(Json);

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

    pub fn disk_bytes(&self, slot: &str) -> Option<u64> {
        let size = self.part(slot, "size")?;
        let unit = size.chars().last().and_then(|unit| "KMGT".find(unit));
        let number: f64 = size.trim_end_matches(['K', 'M', 'G', 'T']).parse().ok()?;
        Some((number * unit.map_or(1.0, |place| 1024_f64.powi(place as i32 + 1))) as u64)
    }

    fn has_tag(&self, tag: &str) -> bool {
        self.get("tags")
            .is_some_and(|tags| tags.split([';', ',', ' ']).any(|it| it.eq_ignore_ascii_case(tag)))
    }
}

fn machine_path(node: &str, id: u32) -> String {
    format!("/nodes/{}/qemu/{id}", segment(node))
}

impl Client {
    pub async fn guests(&self) -> Result<Vec<Listed>> {
        let listed = |guest: &Json| {
            Some(Listed {
                id: guest["vmid"].as_u64()?.try_into().ok()?,
                node: guest["node"].as_str()?.to_owned(),
                name: guest["name"].as_str().map(str::to_owned),
                is_container: guest["type"] == "lxc",
            })
        };
        let guests: Option<_> = self.list("/cluster/resources?type=vm").await?.iter().map(listed).collect();
        guests.ok_or_else(|| Error::failed("the API lists a guest without an id or a node"))
    }

    /// The machine called `name` that carries `tag`. If only others have that name, this is an error.
    pub async fn find_machine(&self, guests: &[Listed], name: &str, tag: &str) -> Result<Option<Machine>> {
        let (mut ours, mut stranger) = (None::<Machine>, None);
        for guest in guests.iter().filter(|guest| !guest.is_container) {
            if guest.name.as_deref().is_some_and(|listed| listed != name) {
                continue;
            }
            let (id, path) = (guest.id, machine_path(&guest.node, guest.id));
            let unknown = |error: Error| error.context(format!("cannot tell whether VM {id} is {name}"));
            let settings = Settings(self.get(&format!("{path}/config")).await.map_err(unknown)?);
            if settings.get("name").as_deref() != Some(name) {
                continue;
            }
            if !settings.has_tag(tag) {
                stranger = Some(id);
            } else if let Some(first) = &ours {
                return Err(Error::failed(format!(
                    "VMs {} and {id} are both {name} with the tag {tag}",
                    first.id
                ))
                .with_hint("rename the copy, or remove its tag"));
            } else {
                let is_running = self.get(&format!("{path}/status/current")).await?["status"] == "running";
                ours = Some(Machine { id, node: guest.node.clone(), settings, is_running });
            }
        }
        match (ours, stranger) {
            (None, Some(id)) => Err(Error::failed(format!(
                "VM {id} is called {name} but lacks the tag {tag}, so rplay did not create it and leaves it alone"
            ))
            .with_hint("rename one of the two, or add the tag to hand the VM over")),
            (ours, _) => Ok(ours),
        }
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
