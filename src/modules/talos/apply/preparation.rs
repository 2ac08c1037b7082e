//! All that comes before a version changes: the checks, the images, and a snapshot of etcd.

use std::path::PathBuf;

use futures_util::future::join_all;

use super::versions::{Move, Versions};
use super::{Apply, Job, manifests, removals};
use crate::error::{Context as _, Error, Result};
use crate::modules::Context;
use crate::modules::talos::{etcd_snapshot, kubernetes};
use crate::talos::api::{Cause, Code, ImageStore};
use crate::talos::cluster::{Cluster, Component, Node, all_or_errors, etcd};
use crate::warnings::warn;

const UNCHANGED: &str = "no version was changed";

#[derive(Default)]
pub struct Preparation {
    pub snapshot: Option<PathBuf>,
    /// Whether the Kubernetes of a running cluster changes its version.
    pub is_upgrade: bool,
}

impl Preparation {
    /// For the versions that `jobs` would bring. `new` are those of them that are in maintenance mode.
    pub async fn make(
        &mut self,
        task: &Apply,
        cluster: &Cluster,
        (jobs, new): (&[&Job], &[&Node]),
        context: &Context,
    ) -> Result<()> {
        let timeout = task.care.timeout();
        let versions = Versions::read(cluster, jobs, new, timeout).await?;
        let moves = versions.moves();
        if !task.allow_any_kubernetes_version {
            versions.check()?;
            removals::check_configs(&moves)?;
        }
        if !versions.change() || etcd::find(cluster, timeout).await?.is_none() {
            return Ok(());
        }
        self.is_upgrade |= !moves.is_empty();
        let step =
            moves.iter().find(|step| step.component == Component::ApiServer && !step.minors.is_empty());
        if let Some(step) = step.filter(|_| !task.allow_any_kubernetes_version) {
            look_for_removed_apis(task, cluster, step).await.context(UNCHANGED)?;
        }
        if context.check_mode {
            return Ok(());
        }
        let pulls = jobs.iter().map(|job| pull_images(task, cluster, &job.node, &moves));
        all_or_errors(join_all(pulls).await).context(UNCHANGED)?;
        if self.snapshot.is_none() {
            let usual = || cluster.known.path.with_file_name("backups");
            let folder = task.snapshot_dir.as_ref().map_or_else(usual, |folder| context.local_path(folder));
            let path = self.snapshot.insert(etcd_snapshot::dated_file(&folder));
            let saved = etcd_snapshot::save(cluster, path, timeout).await;
            saved.context(format_args!("{UNCHANGED}, since etcd could not be saved first"))?;
        }
        if !moves.is_empty() {
            manifests::note_as_due(task, cluster).await;
        }
        Ok(())
    }
}

async fn look_for_removed_apis(task: &Apply, cluster: &Cluster, step: &Move<'_>) -> Result<()> {
    if !task.care.checks_kubernetes() {
        warn(Error::failed("check_kubernetes is false, so rplay does not look for removed APIs in use"));
        return Ok(());
    }
    let api =
        kubernetes::reach(cluster, cluster.connect_timeout).await.context("cannot look for removed APIs")?;
    removals::check_cluster(&api, step).await
}

/// A static pod stops before the next image is pulled, so one that is missing would leave the node without it.
async fn pull_images(task: &Apply, cluster: &Cluster, node: &Node, moves: &[Move<'_>]) -> Result<()> {
    // A new node pulls as it boots, and kube-proxy rolls from node to node by itself.
    let is_due = |step: &&Move| {
        step.node.address == node.address && !step.is_new && step.component != Component::Proxy
    };
    for Move { component, config, .. } in Vec::from_iter(moves.iter().filter(is_due)) {
        let Some(image) = config.image(*component) else { continue };
        let store = if *component == Component::Kubelet { ImageStore::System } else { ImageStore::Pods };
        (cluster.progress)(format!("pulling {image} on {node}"));
        let mut wait = cluster.wait(format!("{node} to pull {image}"), task.care.timeout()).on(node, "cri");
        while let Err(failure) =
            cluster.reach(node).await?.pull_image(store, image, task.care.timeout()).await
        {
            match failure.cause {
                Cause::Silence => wait.again(failure).await?,
                Cause::Refused(Code::Unimplemented) => break,
                _ => {
                    let hint = "check kubernetesVersion; if the image needs new registry settings, apply those first";
                    return Err(node.blame(
                        Error::from(failure).context(format_args!("cannot pull {image}")).with_hint(hint),
                    ));
                }
            }
        }
    }
    Ok(())
}
