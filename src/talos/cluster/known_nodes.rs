//! What rplay remembers about each node between runs, in a file beside the talosconfig.

use std::path::{Path, PathBuf};

use serde::{Deserialize, Serialize};

use super::{Node, lock_folder};
use crate::error::{Context, Error, Result};
use crate::files;
use crate::talos::api::Address;

const FILE_NAME: &str = "known-nodes.json";
const FORMAT: u32 = 1;

pub struct KnownNodes {
    pub path: PathBuf,
}

#[derive(Clone, Default, PartialEq, Deserialize, Serialize)]
#[serde(default, deny_unknown_fields)]
pub struct Record {
    /// It has proved that it is in this cluster. From then on, maintenance mode at its address is suspect.
    pub configured: bool,
    /// It may be installing, so it may be silent for long.
    pub config_sent: bool,
    /// It may yet start etcd, so no other node may be told to.
    pub bootstrap_sent: bool,
    /// rplay cordoned it, and has not uncordoned it yet.
    pub cordoned: bool,
}

impl Record {
    pub fn mark_configured(&mut self) {
        (self.configured, self.config_sent) = (true, false);
    }
}

#[derive(Clone, PartialEq, Deserialize, Serialize)]
struct Entry {
    address: String,
    hostname: Option<String>,
    record: Record,
}

#[derive(Deserialize, Serialize)]
struct Content<Nodes> {
    version: u32,
    nodes: Nodes,
}

impl Entry {
    /// Either is enough, so that neither a new name nor a new address makes a node look new.
    fn describes(&self, node: &Node) -> bool {
        self.address == node.address.to_string()
            || (self.hostname.is_some() && self.hostname == node.hostname)
    }
}

impl KnownNodes {
    pub fn beside(talosconfig: &Path) -> Self {
        Self { path: talosconfig.with_file_name(FILE_NAME) }
    }

    pub fn get(&self, node: &Node) -> Result<Record> {
        let entries = self.read()?.into_iter().filter(|entry| entry.describes(node));
        Ok(entries.fold(Record::default(), |all, Entry { record, .. }| Record {
            configured: all.configured || record.configured,
            config_sent: all.config_sent || record.config_sent,
            bootstrap_sent: all.bootstrap_sent || record.bootstrap_sent,
            cordoned: all.cordoned || record.cordoned,
        }))
    }

    /// A fresh clone knows of none, which does not make its nodes new.
    pub fn has_members(&self) -> Result<bool> {
        Ok(self.read()?.iter().any(|entry| entry.record.configured))
    }

    /// Every node on record, whether or not the talconfig still has it.
    pub fn addresses(&self) -> Result<Vec<String>> {
        Ok(self.read()?.into_iter().map(|entry| entry.address).collect())
    }

    /// The same, with their names.
    pub fn nodes(&self) -> Result<Vec<Node>> {
        let node =
            |entry: Entry| Ok(Node { hostname: entry.hostname, ..Node::at(Address::parse(&entry.address)?) });
        self.read()?.into_iter().map(node).collect()
    }

    /// The latest other address that the node is on record at.
    pub fn former_address(&self, node: &Node) -> Result<Option<Address>> {
        let is_former = |other: &Node| {
            other.hostname.is_some() && other.hostname == node.hostname && other.address != node.address
        };
        Ok(self.nodes()?.into_iter().rfind(is_former).map(|other| other.address))
    }

    /// Writes only if `change` changes something.
    pub async fn update(&self, node: &Node, change: impl FnOnce(&mut Record)) -> Result<()> {
        let _lock = lock_folder(&self.path).await?;
        let before = self.read()?;
        let mut record = self.get(node)?;
        change(&mut record);
        let mut entries = before.clone();
        let address = node.address.to_string();
        if !entries.iter().any(|entry| entry.address == address) {
            entries.push(Entry { address, hostname: node.hostname.clone(), record: Record::default() });
        }
        for entry in entries.iter_mut().filter(|entry| entry.describes(node)) {
            entry.record = record.clone();
        }
        entries.retain(|entry| entry.record != Record::default());
        if entries == before {
            return Ok(());
        }
        let text = serde_json::to_string_pretty(&Content { version: FORMAT, nodes: entries });
        files::write_atomically(&self.path, (text.context(FILE_NAME)? + "\n").as_bytes(), 0o600)
    }

    pub async fn forget(&self, node: &Node) -> Result<()> {
        self.update(node, |record| *record = Record::default()).await
    }

    /// A damaged file is an error: taken as empty, it would let a config go to anybody.
    fn read(&self) -> Result<Vec<Entry>> {
        let path = self.path.display();
        if !self.path.try_exists().with_context(|| format!("cannot read {path}"))? {
            return Ok(Vec::new());
        }
        let damaged = |error: serde_json::Error| {
            Error::failed(format!("{path} is damaged: {error}")).with_hint(
                "restore it, or delete it once you have checked that every node in maintenance mode is yours",
            )
        };
        let content: Content<serde_json::Value> =
            serde_json::from_str(&files::read_text(&self.path)?).map_err(damaged)?;
        if content.version != FORMAT {
            return Err(Error::failed(format!("{path} has format {}, not {FORMAT}", content.version))
                .with_hint("use the rplay that wrote it, or a newer one"));
        }
        serde_json::from_value(content.nodes).map_err(damaged)
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    fn node(hostname: &str, address: &str) -> Node {
        Node { hostname: Some(hostname.to_owned()), ..Node::at(Address::parse(address).unwrap()) }
    }

    #[tokio::test]
    async fn knows_a_node_by_its_name_or_its_address() {
        let folder = tempfile::tempdir().unwrap();
        let known = KnownNodes::beside(&folder.path().join("talosconfig"));
        known.update(&node("a", "192.0.2.1"), |record| record.configured = true).await.unwrap();
        let is_known = |name, address| known.get(&node(name, address)).unwrap().configured;
        assert!(
            is_known("renamed", "192.0.2.1") && is_known("a", "192.0.2.9") && !is_known("b", "192.0.2.2")
        );
        known.forget(&node("a", "192.0.2.9")).await.unwrap();
        assert!(!is_known("a", "192.0.2.1"));
    }

    #[test]
    fn never_takes_a_bad_file_for_an_empty_one() {
        let folder = tempfile::tempdir().unwrap();
        let known = KnownNodes::beside(&folder.path().join("talosconfig"));
        for (text, complaint) in [
            ("", "is damaged"),
            (r#"{"version": 1}"#, "is damaged"),
            (r#"{"version": 2, "nodes": {}}"#, "format 2"),
        ] {
            std::fs::write(&known.path, text).unwrap();
            assert!(
                known.get(&node("a", "192.0.2.1")).err().unwrap().message().contains(complaint),
                "{text}"
            );
        }
    }
}
