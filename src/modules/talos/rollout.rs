//! Takes nodes down one at a time: healthy before, drained, and healthy again before the next.

use std::time::Duration;

use futures_util::future::join_all;

use super::health::{self, Depth};
use super::kubernetes;
use crate::error::{Context, Error, Result};
use crate::kube::node::{self as kube_node, Drain};
use crate::modules::arguments;
use crate::modules::arguments::seconds;
use crate::talos::api::{Cause, Client, Reply};
use crate::talos::cluster::{Cluster, Node, etcd};

arguments! {
    pub struct Care {
        /// Cordon a node and evict its pods before it reboots. Disruption budgets are obeyed.
        drain: bool = default("yes"),
        /// Seconds that a drain may take.
        drain_timeout: u32 = default("300"),
        /// Require a healthy cluster before each reboot, and after each node.
        check_health: bool = default("yes"),
        /// Count the Kubernetes API as part of that health.
        check_kubernetes: bool = default("yes"),
        /// Seconds that each install, boot and wait for health may take.
        timeout: u32 = default("600"),
    }
}

impl Care {
    pub fn timeout(&self) -> Duration {
        seconds(self.timeout)
    }
}

pub struct Rollout<'a> {
    cluster: &'a Cluster,
    care: &'a Care,
    /// The nodes whose health counts. One that has yet to be configured does not.
    members: Vec<Node>,
    /// Before bootstrap there is no health to keep, and nothing to drain.
    is_live: bool,
}

impl<'a> Rollout<'a> {
    pub async fn begin(cluster: &'a Cluster, care: &'a Care) -> Result<Self> {
        let answers = join_all(cluster.nodes.iter().map(|node| cluster.connect(&node.address))).await;
        let mut members = Vec::new();
        for (node, answer) in cluster.nodes.iter().zip(answers) {
            if answer.is_ok() || cluster.known.get(node)?.configured {
                members.push(node.clone());
            }
        }
        let is_live =
            (care.drain || care.check_health) && etcd::find(cluster, care.timeout()).await?.is_some();
        Ok(Self { cluster, care, members, is_live })
    }

    pub async fn require_health(&self) -> Result<()> {
        if self.is_live && self.care.check_health {
            let depth = if self.care.check_kubernetes { Depth::Registered } else { Depth::Talos };
            health::wait(self.cluster, &self.members, depth, self.care.timeout()).await?;
        }
        Ok(())
    }

    /// Waits for health, and then connects to the node that is to go down next.
    pub async fn approach(&self, node: &Node) -> Result<Client> {
        self.require_health().await.with_context(|| format!("did not take {node} down"))?;
        self.cluster.reach(node).await
    }

    /// Drains the node, awaits `trigger`, which makes it reboot, and sees it back into service.
    pub async fn restart(
        &self,
        node: &Node,
        client: &Client,
        trigger: impl Future<Output = Result<()>>,
    ) -> Result<Client> {
        let (boot, name) =
            tokio::try_join!(client.boot_id(), client.node_name()).map_err(|failure| node.blame(failure))?;
        let start = async {
            let was_ready = self.drain(node, &name).await?;
            (self.cluster.progress)(format!("rebooting {node}"));
            trigger.await.map(|()| was_ready)
        };
        let was_ready = match start.await {
            Ok(was_ready) => was_ready,
            Err(error) => {
                // If this fails too, the record stays, and the next run uncordons the node.
                let _ = uncordon(self.cluster, node, &name, Duration::ZERO).await;
                return Err(node.blame(error));
            }
        };
        let client = self.cluster.await_boot(node, Some(&boot), self.care.timeout()).await?;
        self.require_health().await.with_context(|| format!("after {node} rebooted"))?;
        uncordon(self.cluster, node, &name, self.care.timeout()).await?;
        if was_ready && self.care.check_health {
            let members = std::slice::from_ref(node);
            health::wait(self.cluster, members, Depth::Ready, self.care.timeout()).await?;
        }
        Ok(client)
    }

    /// Returns whether the node was Ready.
    async fn drain(&self, node: &Node, name: &str) -> Result<bool> {
        if !(self.is_live && self.care.drain) {
            return Ok(false);
        }
        (self.cluster.progress)(format!("draining {node}"));
        let hint = "to reboot it without a drain, set drain (in the roles, noble_talos_drain) to false";
        let api = kubernetes::connect(self.cluster).await.map_err(|error| error.with_hint(hint))?;
        let Some(object) = api.get(&api.resource("v1", "Node").await?, None, name).await? else {
            return Ok(false);
        };
        // A node that somebody else cordoned stays cordoned.
        if object["spec"]["unschedulable"] != true {
            self.cluster.known.update(node, |record| record.cordoned = true).await?;
        }
        // The reboot would end these pods anyway.
        let options = Drain {
            timeout: seconds(self.care.drain_timeout),
            force: true,
            ignore_daemonsets: true,
            delete_emptydir_data: true,
            ..Drain::default()
        };
        kube_node::drain(&api, name, &options).await.map_err(|error| error.with_hint(hint))?;
        Ok(kubernetes::is_ready(&object))
    }
}

/// The nodes that an interrupted run left cordoned.
pub fn left_cordoned(cluster: &Cluster, nodes: &[Node]) -> Result<Vec<Node>> {
    let mut cordoned = Vec::new();
    for node in nodes {
        if cluster.known.get(node)?.cordoned {
            cordoned.push(node.clone());
        }
    }
    Ok(cordoned)
}

pub async fn release(cluster: &Cluster, nodes: &[Node], care: &Care) -> Result<()> {
    for node in nodes {
        let name = cluster.reach(node).await?.node_name().await.map_err(|failure| node.blame(failure))?;
        uncordon(cluster, node, &name, care.timeout()).await?;
    }
    Ok(())
}

async fn uncordon(cluster: &Cluster, node: &Node, name: &str, timeout: Duration) -> Result<()> {
    if !cluster.known.get(node)?.cordoned {
        return Ok(());
    }
    let mut wait = cluster.wait(format!("Kubernetes to uncordon {name}"), timeout);
    while let Err(error) =
        async { kube_node::set_schedulable(&*kubernetes::connect(cluster).await?, name, true).await }.await
    {
        wait.again(error).await?;
    }
    cluster.known.update(node, |record| record.cordoned = false).await
}

/// A node may go down before its reply is out, so silence is no failure. What follows shows whether it acted.
pub fn unless_silent(reply: Reply<()>) -> Result<()> {
    reply.or_else(|failure| if failure.cause == Cause::Silence { Ok(()) } else { Err(Error::from(failure)) })
}
