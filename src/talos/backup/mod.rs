//! A cluster's backups: what one holds, and how they are named in their folder.

mod archive;
mod recipients;
mod snapshot;

use std::collections::BTreeMap;
use std::path::{Path, PathBuf};

use jiff::Timestamp;
use serde::{Deserialize, Serialize};

use crate::error::{Context, Error, Result};
pub use recipients::Recipients;
pub use snapshot::Snapshot;

pub const TIME_IN_NAMES: &str = "%Y%m%dT%H%M%S%.3fZ";
pub const NAME_PATTERN: &str = "backup-*.tar.gz*";

#[derive(PartialEq)]
pub struct Backup {
    /// None for a bare snapshot, as an upgrade saves.
    pub manifest: Option<Manifest>,
    pub snapshot: Snapshot,
    /// By their paths in the archive.
    pub files: BTreeMap<PathBuf, Vec<u8>>,
}

#[derive(PartialEq, Deserialize, Serialize)]
pub struct Manifest {
    pub cluster_name: String,
    pub endpoint: String,
    pub taken_at: String,
    /// What the API server ran, if its image says.
    pub kubernetes_version: Option<String>,
    /// The certificates of the two CAs, as PEM.
    pub kubernetes_ca: String,
    pub talos_ca: String,
}

impl Backup {
    /// Names prove nothing, since every site starts with the same one.
    pub fn require_cluster(&self, path: &Path, kubernetes_ca: &str, whose: &str) -> Result<()> {
        let words = |pem: &str| pem.split_whitespace().collect::<String>();
        let is_same = match &self.manifest {
            Some(manifest) => words(&manifest.kubernetes_ca) == words(kubernetes_ca),
            None => self.snapshot.holds_certificate(kubernetes_ca),
        };
        is_same
            .then_some(())
            .ok_or_else(|| foreign(path, &format!("its Kubernetes CA is not that of {whose}")))
    }
}

pub fn foreign(path: &Path, evidence: &str) -> Error {
    Error::failed(format!("{} is another cluster's backup: {evidence}", path.display()))
        .with_hint("choose one of this cluster's backups")
}

pub fn file_name(cluster_name: &str, time: Timestamp, is_encrypted: bool) -> String {
    let ending = if is_encrypted { ".age" } else { "" };
    format!("backup-{}-{}.tar.gz{ending}", in_names(cluster_name), time.strftime(TIME_IN_NAMES))
}

fn in_names(cluster_name: &str) -> String {
    cluster_name.replace('/', "_")
}

/// The cluster and the time in a backup's name.
fn read_name(name: &str) -> Option<(&str, jiff::civil::DateTime)> {
    let name = name.strip_suffix(".age").unwrap_or(name);
    let (cluster, time) = name.strip_prefix("backup-")?.strip_suffix(".tar.gz")?.rsplit_once('-')?;
    Some((cluster, jiff::civil::DateTime::strptime("%Y%m%dT%H%M%S%.fZ", time).ok()?))
}

/// The backups of this cluster, oldest first. Without its name, the folder must hold those of only one.
pub fn list(folder: &Path, cluster_name: Option<&str>) -> Result<Vec<PathBuf>> {
    let attempt = || format!("cannot read {}", folder.display());
    if !folder.try_exists().with_context(attempt)? {
        return Ok(Vec::new());
    }
    let mut found = Vec::new();
    for entry in folder.read_dir().with_context(attempt)? {
        let entry = entry.with_context(attempt)?;
        if let Some((cluster, time)) = entry.file_name().to_str().and_then(read_name)
            && cluster_name.is_none_or(|wanted| in_names(wanted) == cluster)
        {
            found.push((cluster.to_owned(), time, entry.path()));
        }
    }
    found.sort();
    match found.first().zip(found.last()) {
        Some(((one, ..), (other, ..))) if one != other => {
            Err(Error::failed(format!("{} holds backups of both {one} and {other}", folder.display()))
                .with_hint("name the file"))
        }
        _ => Ok(found.into_iter().map(|(.., path)| path).collect()),
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn lists_only_the_clusters_own_backups() {
        let folder = tempfile::tempdir().unwrap();
        let name = |cluster, second, is_encrypted| {
            file_name(cluster, Timestamp::from_second(second).unwrap(), is_encrypted)
        };
        let own = [name("lab", 5, true), name("lab", 100_000, false)];
        let others = [name("lab-2", 7, false), own[0].clone() + ".copy", "backup-lab-keep.tar.gz".to_owned()];
        for name in own.iter().chain(&others) {
            std::fs::write(folder.path().join(name), "").unwrap();
        }
        assert_eq!(list(folder.path(), Some("lab")).unwrap(), own.map(|name| folder.path().join(name)));
        assert!(list(folder.path(), None).unwrap_err().message().contains("both lab and lab-2"));
    }
}
