//! `rplay.talos.etcd_snapshot`: saves a checked copy of etcd's database.

use std::fs::DirBuilder;
use std::os::unix::fs::DirBuilderExt;
use std::path::{Path, PathBuf};
use std::time::Duration;

use super::nodes::ClusterArguments;
use crate::error::{Context, Error, Result};
use crate::files::{self, gitignore};
use crate::modules::arguments::seconds;
use crate::modules::{Action, Call, Conduct, Module, Outcome, Place, arguments};
use crate::talos::api::Client;
use crate::talos::backup::{Snapshot, TIME_IN_NAMES};
use crate::talos::cluster::{Cluster, Node, find_node};

pub const MODULE: Module = Module::action::<Save>(
    "rplay.talos.etcd_snapshot",
    "Save a snapshot of a Talos cluster's etcd",
    Place::Controller,
    Conduct::Converges,
);

arguments! {
    struct Save {
        cluster: ClusterArguments,
        /// The file to write, with mode 0600. In a folder, or after a final slash, the name holds the time.
        path: String = aliases(&["dest"]),
        /// The control plane to ask. The default is the first whose etcd answers.
        node: Option<String>,
        /// Seconds that the download may take.
        timeout: u32 = default("600"),
    }
}

impl Action for Save {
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
    folder.join(format!("etcd-{}.snapshot", jiff::Timestamp::now().strftime(TIME_IN_NAMES)))
}

/// Gives the node that it came from, and its size.
pub async fn save(cluster: &Cluster, path: &Path, timeout: Duration) -> Result<(Node, u64)> {
    let (node, client) = source(cluster).await?;
    make_folder(path)?;
    let snapshot = download(cluster, (&node, &client), timeout).await?;
    let size = snapshot.bytes().len() as u64;
    write(path, snapshot).await?;
    Ok((node, size))
}

/// A control plane whose etcd has a leader. One that is cut off would give outdated data.
pub async fn source(cluster: &Cluster) -> Result<(Node, Client)> {
    let ask = |client: Client| async { client.etcd_members().await.map(|_| client) };
    cluster.ask_any_control_plane(cluster.connect_timeout, ask).await.context("found no working etcd")
}

pub async fn download(
    cluster: &Cluster,
    (node, client): (&Node, &Client),
    limit: Duration,
) -> Result<Snapshot> {
    (cluster.progress)(format!("downloading the etcd snapshot from {node}"));
    let mut content = Vec::new();
    client.etcd_snapshot(&mut content, limit).await.map_err(|error| node.blame(error))?;
    let checked = tokio::task::spawn_blocking(|| Snapshot::checked(content)).await;
    checked.context("cannot check the snapshot")?.ok_or_else(|| {
        node.blame(Error::failed("the snapshot does not match its checksum, so it was not kept"))
    })
}

/// Makes the folder of a private file.
pub fn make_folder(file: &Path) -> Result<()> {
    crate::gate::pass()?;
    let made = DirBuilder::new().recursive(true).mode(0o700).create(file.parent().unwrap_or(Path::new("/")));
    made.with_context(|| format!("cannot write {}", file.display()))
}

pub async fn write(path: &Path, snapshot: Snapshot) -> Result<()> {
    make_folder(path)?;
    match path.extension().is_some_and(|extension| extension == "snapshot") {
        true => gitignore::add_pattern(path, "*.snapshot")?,
        false => gitignore::add(path)?,
    }
    let path = path.to_owned();
    let written =
        tokio::task::spawn_blocking(move || files::write_atomically(&path, snapshot.bytes(), 0o600));
    written.await.context("cannot write the snapshot")?
}
