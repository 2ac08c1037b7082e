//! What rplay remembers about restores, removals and moves, in a file beside its record of nodes.

use std::collections::BTreeMap;
use std::path::PathBuf;

use serde::{Deserialize, Serialize};

use super::{Cluster, lock_folder};
use crate::error::{Context, Error, Result};
use crate::files;

const FORMAT: u32 = 1;

#[derive(Clone, Default, PartialEq, Deserialize, Serialize)]
pub struct Repairs {
    version: u32,
    /// One that has begun and not ended. Until it ends, an empty etcd is no reason to start a new one.
    pub restore: Option<Restoring>,
    /// So that a node can be named again once the cluster has forgotten it.
    pub removed: Vec<Removed>,
    /// By a control plane's new address: the boot in which its etcd still listens at the old one.
    pub moved: BTreeMap<String, String>,
}

#[derive(Clone, Default, PartialEq, Deserialize, Serialize)]
pub struct Restoring {
    /// Set before a node is told to recover.
    pub recovery: Option<Recovery>,
}

#[derive(Clone, PartialEq, Deserialize, Serialize)]
pub struct Recovery {
    pub address: String,
    /// The snapshot's checksum.
    pub snapshot: String,
}

#[derive(Clone, PartialEq, Deserialize, Serialize)]
pub struct Removed {
    pub name: String,
    pub addresses: Vec<String>,
}

impl Repairs {
    pub fn path(cluster: &Cluster) -> PathBuf {
        cluster.known.path.with_file_name("repairs.json")
    }

    pub fn read(cluster: &Cluster) -> Result<Self> {
        let path = Self::path(cluster);
        let name = path.display();
        if !path.try_exists().with_context(|| format!("cannot read {name}"))? {
            return Ok(Self { version: FORMAT, ..Self::default() });
        }
        let repairs: Self = serde_json::from_str(&files::read_text(&path)?).map_err(|error| {
            Error::failed(format!("{name} is damaged: {error}"))
                .with_hint("delete it; if a restore broke off, finish that before anything else")
        })?;
        if repairs.version != FORMAT {
            return Err(Error::failed(format!("{name} has format {}, not {FORMAT}", repairs.version))
                .with_hint("use the rplay that wrote it, or a newer one"));
        }
        Ok(repairs)
    }

    /// Writes only if `change` changes something.
    pub async fn update(cluster: &Cluster, change: impl FnOnce(&mut Self)) -> Result<()> {
        let path = Self::path(cluster);
        let _lock = lock_folder(&path).await?;
        let before = Self::read(cluster)?;
        let mut after = before.clone();
        change(&mut after);
        if after == before {
            return Ok(());
        }
        let text = serde_json::to_string_pretty(&after).context(path.display())? + "\n";
        files::write_atomically(&path, text.as_bytes(), 0o600)
    }
}
