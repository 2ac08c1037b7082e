//! `rplay.talos.etcd_snapshot`: saves a checked copy of etcd's database.

use std::fs::{DirBuilder, File};
use std::io::{self, BufRead, BufReader, Read, Seek};
use std::os::unix::fs::DirBuilderExt;
use std::path::{Path, PathBuf};
use std::time::Duration;

use sha2::{Digest, Sha256};

use super::nodes::ClusterArguments;
use crate::error::{Context, Error, Result};
use crate::files::{TempFile, gitignore};
use crate::modules::arguments::seconds;
use crate::modules::{Action, Call, Conduct, Module, Outcome, Place, arguments};
use crate::talos::cluster::{Cluster, Node, find_node};

pub const MODULE: Module = Module::action::<Snapshot>(
    "rplay.talos.etcd_snapshot",
    "Save a snapshot of a Talos cluster's etcd",
    Place::Controller,
    Conduct::Converges,
);

const CHECKSUM_BYTES: u64 = 32;

arguments! {
    struct Snapshot {
        cluster: ClusterArguments,
        /// The file to write, with mode 0600. In a folder, or after a final slash, the name holds the time.
        path: String = aliases(&["dest"]),
        /// The control plane to ask. The default is the first whose etcd answers.
        node: Option<String>,
        /// Seconds that the download may take.
        timeout: u32 = default("600"),
    }
}

impl Action for Snapshot {
    const RUNS_IN_CHECK_MODE: bool = true;

    async fn run(self, call: &Call) -> Result<Outcome> {
        let mut cluster = self.cluster.open_existing(call)?;
        if let Some(name) = &self.node {
            cluster.nodes = vec![find_node(&cluster.nodes, name)?.clone()];
        }
        let mut path = call.local_path(&self.path);
        if self.path.ends_with('/') || path.is_dir() {
            path = dated_file(&path);
        }
        let outcome = Outcome::changed().with("path", path.as_path());
        if call.check_mode {
            return Ok(outcome);
        }
        let (node, size) = save(&cluster, &path, seconds(self.timeout)).await?;
        Ok(outcome.with("node", node.name()).with("size", size))
    }
}

pub fn dated_file(folder: &Path) -> PathBuf {
    folder.join(format!("etcd-{}.snapshot", jiff::Timestamp::now().strftime("%Y%m%dT%H%M%S%.3fZ")))
}

/// Gives the node that it came from, and its size.
pub async fn save(cluster: &Cluster, path: &Path, timeout: Duration) -> Result<(Node, u64)> {
    let (node, client) = cluster
        .ask_any_control_plane(cluster.connect_timeout, |client| async {
            client.etcd_members().await.map(|_| client)
        })
        .await
        .context("found no working etcd")?;

    crate::gate::pass()?;
    let attempt = || format!("cannot write {}", path.display());
    let folder = path.parent().unwrap_or(Path::new("/"));
    DirBuilder::new().recursive(true).mode(0o700).create(folder).with_context(attempt)?;
    let mut file = TempFile::beside(path, 0o600).with_context(attempt)?;
    (cluster.progress)(format!("downloading the etcd snapshot from {node}"));
    client.etcd_snapshot(&mut file, timeout).await.map_err(|error| node.blame(error))?;
    let mut handle = file.as_file().try_clone().with_context(attempt)?;
    let checked =
        tokio::task::spawn_blocking(move || checked_size(&mut handle)).await.with_context(attempt)?;
    let size = checked.with_context(attempt)?.ok_or_else(|| {
        node.blame(Error::failed("the snapshot does not match its checksum, so it was not kept"))
    })?;
    match path.extension().is_some_and(|extension| extension == "snapshot") {
        true => gitignore::add_pattern(path, "*.snapshot")?,
        false => gitignore::add(path)?,
    }
    file.replace(path).with_context(attempt)?;
    Ok((node, size))
}

/// The file's size, if it is whole pages followed by their SHA-256.
fn checked_size(file: &mut File) -> io::Result<Option<u64>> {
    file.sync_all()?;
    let size = file.metadata()?.len();
    if size % 512 != CHECKSUM_BYTES || size == CHECKSUM_BYTES {
        return Ok(None);
    }
    file.rewind()?;
    let (mut pages, mut hash) = (BufReader::new(file).take(size - CHECKSUM_BYTES), Sha256::new());
    while let piece @ [_, ..] = pages.fill_buf()? {
        let length = piece.len();
        hash.update(piece);
        pages.consume(length);
    }
    let mut checksum = [0; CHECKSUM_BYTES as usize];
    pages.into_inner().read_exact(&mut checksum)?;
    Ok((hash.finalize()[..] == checksum).then_some(size))
}
