//! `rplay.talos.shutdown`: switches nodes off, whatever that does to the cluster.

use futures_util::future::join_all;

use super::nodes::Selection;
use super::rollout::unless_silent;
use crate::error::{Error, Result};
use crate::modules::arguments::seconds;
use crate::modules::{Action, Call, Conduct, Module, Outcome, Place, arguments};
use crate::talos::api::{Cause, Client, Failure, Reply};
use crate::talos::cluster::{Cluster, Node, all_or_errors, logs};

pub const MODULE: Module = Module::action::<Shutdown>(
    "rplay.talos.shutdown",
    "Shut Talos nodes down, all at once, with no drain and no regard for etcd's quorum",
    Place::Controller,
    Conduct::Converges,
);

const GOING_DOWN: &str = "shutting down";

arguments! {
    struct Shutdown {
        selection: Selection,
        /// Wait until each node has gone silent. Otherwise wait only until it has begun to shut down.
        wait: bool = default("yes"),
        /// Seconds to wait for each node, which first finishes an install, an upgrade or a reboot.
        timeout: u32 = default("300"),
    }
}

#[derive(PartialEq)]
enum Fate {
    Stopped,
    /// It did not answer even once.
    Silent,
    /// In maintenance mode, or in another cluster.
    Stranger,
}

impl Action for Shutdown {
    const RUNS_IN_CHECK_MODE: bool = true;

    async fn run(self, call: &Call) -> Result<Outcome> {
        let (cluster, nodes) = self.selection.open_existing(call)?;
        let cluster = &cluster;
        let stop =
            async |node: &Node| self.stop(cluster, node, call.check_mode).await.map_err(|it| node.blame(it));
        // Workers that are reached through the control planes go while those are still there.
        let ways = join_all(nodes.iter().map(|node| cluster.is_behind_control_planes(node))).await;
        let (first, rest): (Vec<_>, Vec<_>) =
            nodes.into_iter().zip(ways).partition(|(_, is_behind)| *is_behind);
        let (count, nodes) =
            (first.len(), Vec::from_iter(first.into_iter().chain(rest).map(|(node, _)| node)));
        let mut fates = join_all(nodes[..count].iter().map(stop)).await;
        fates.extend(join_all(nodes[count..].iter().map(stop)).await);
        let fates = all_or_errors(fates)?;
        let those = |wanted: Fate| -> Vec<_> {
            nodes
                .iter()
                .zip(&fates)
                .filter(|(_, fate)| **fate == wanted)
                .map(|(node, _)| node.name())
                .collect()
        };
        Ok(Outcome::changed_if(fates.contains(&Fate::Stopped))
            .with("stopped", those(Fate::Stopped))
            .with("silent", those(Fate::Silent))
            .with("strangers", those(Fate::Stranger)))
    }
}

impl Shutdown {
    async fn stop(&self, cluster: &Cluster, node: &Node, dry: bool) -> Result<Fate> {
        let mut wait = cluster
            .wait(format!("{} to shut down", node.name()), seconds(self.timeout))
            .on(node, logs::MACHINED);
        // Silence means off only at first and after the shutdown has begun. In between, it is a reboot.
        let (mut has_answered, mut is_going) = (false, false);
        loop {
            let obstacle = match stage(cluster, node).await {
                Err(failure) if failure.cause == Cause::UnknownIssuer && !is_going => {
                    return Ok(Fate::Stranger);
                }
                Err(failure) if failure.cause == Cause::Silence && !has_answered => return Ok(Fate::Silent),
                Err(failure) if failure.cause == Cause::Silence && is_going => return Ok(Fate::Stopped),
                Err(failure) if failure.is_passing() => failure.into(),
                Err(failure) => return Err(failure.into()),
                Ok(_) if dry => return Ok(Fate::Stopped),
                Ok((client, stage)) => {
                    (has_answered, is_going) = (true, stage == GOING_DOWN);
                    // A shutdown would take over from an upgrade, and cut the installer off.
                    if ["booting", "running"].contains(&stage.as_str()) {
                        let reply = client.shut_down().await;
                        let is_accepted = reply.is_ok();
                        unless_silent(reply)?;
                        is_going = true;
                        if is_accepted && !self.wait {
                            return Ok(Fate::Stopped);
                        }
                    } else if is_going && !self.wait {
                        return Ok(Fate::Stopped);
                    }
                    Error::failed(format!("its stage is {stage}"))
                }
            };
            wait.again(obstacle).await?;
        }
    }
}

async fn stage(cluster: &Cluster, node: &Node) -> Reply<(Client, String)> {
    let client = cluster.connect(&node.address).await?;
    // A node that accepts connections and then says nothing is not off.
    match tokio::time::timeout(cluster.connect_timeout, client.status()).await {
        Ok(status) => Ok((client.clone(), status?.stage)),
        Err(_) => Err(Failure::new(Cause::NotReady, "it accepts connections, and does not answer")),
    }
}
