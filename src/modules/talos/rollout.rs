//! Takes nodes down one at a time: healthy before, drained, and healthy again before the next.

use std::time::Duration;

use futures_util::future::join_all;

use super::cordon::{cordon, release, uncordon};
use super::health::{self, Depth};
use super::kubernetes;
use super::uptake::{Step, Uptake};
use crate::error::{Context as _, Error, Result};
use crate::kube::node::{self as kube_node, Drain};
use crate::modules::arguments;
use crate::modules::arguments::seconds;
use crate::secrets::masker;
use crate::talos::api::{Cause, Client, Reply};
use crate::talos::cluster::{Cluster, MachineConfig, Node, etcd};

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

    pub fn checks_health(&self) -> bool {
        self.check_health
    }

    pub fn drains(&self) -> bool {
        self.drain
    }

    pub fn checks_kubernetes(&self) -> bool {
        self.check_kubernetes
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

/// A node that has been drained and has booted again.
pub struct Rebooted {
    client: Client,
    /// In Kubernetes.
    name: String,
    was_ready: bool,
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

    pub fn is_live(&self) -> bool {
        self.is_live
    }

    pub fn members(&self) -> &[Node] {
        &self.members
    }

    fn checks_health(&self) -> bool {
        self.is_live && self.care.check_health
    }

    pub async fn require_health(&self) -> Result<()> {
        if self.checks_health() {
            let depth = if self.care.check_kubernetes { Depth::Registered } else { Depth::Talos };
            health::wait(self.cluster, &self.members, depth, self.care.timeout()).await?;
        }
        Ok(())
    }

    /// Waits for health, and then connects to the node that is to go down next.
    pub async fn approach(&self, node: &Node) -> Result<Client> {
        let refusal = || format!("did not take {node} down");
        self.require_health().await.with_context(refusal)?;
        let client = self.cluster.reach(node).await?;
        if self.checks_health() && client.is_control_plane().await.map_err(|failure| node.blame(failure))? {
            let members = client.etcd_members().await.map_err(|failure| node.blame(failure))?;
            if members.len() == 2 {
                return Err(etcd::two_members().context(refusal()));
            }
        }
        Ok(client)
    }

    /// Notes how the node's programs are, ahead of a change.
    pub async fn observe(
        &self,
        node: &'a Node,
        client: &Client,
        running: &MachineConfig,
    ) -> Result<Uptake<'a>> {
        Uptake::begin(self.cluster, (node, client), running, self.care, self.checks_health()).await
    }

    /// Drains the node, awaits `trigger`, which makes it reboot, and sees it back into service.
    pub async fn restart(
        &self,
        node: &'a Node,
        client: &Client,
        trigger: impl Future<Output = Result<()>>,
    ) -> Result<Client> {
        let config = MachineConfig::running_on(client, masker()).await.map_err(|error| node.blame(error))?;
        let uptake = self.observe(node, client, &config).await?;
        let rebooted = self.take_down(node, client, trigger).await?;
        if let Err(setback) = uptake.confirm(Step { config: &config, has_booted: true, trial: None }).await {
            return Err(setback
                .explain(self.cluster, node)
                .await
                .context(format_args!("after {node} rebooted")));
        }
        self.bring_back(node, rebooted).await
    }

    pub async fn take_down(
        &self,
        node: &Node,
        client: &Client,
        trigger: impl Future<Output = Result<()>>,
    ) -> Result<Rebooted> {
        let (boot, name) =
            tokio::try_join!(client.boot_id(), client.node_name()).map_err(|failure| node.blame(failure))?;
        let start = async {
            let was_ready = self.drain(node, &name).await?;
            // A drain takes long enough for another node to have failed meanwhile.
            if self.care.drain {
                self.require_health().await.with_context(|| format!("did not take {node} down"))?;
            }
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
        Ok(Rebooted { client, name, was_ready })
    }

    pub async fn bring_back(
        &self,
        node: &Node,
        Rebooted { client, name, was_ready }: Rebooted,
    ) -> Result<Client> {
        self.require_health().await.with_context(|| format!("after {node} rebooted"))?;
        uncordon(self.cluster, node, &name, self.care.timeout()).await?;
        if was_ready && self.care.check_health {
            let mut wait = self
                .cluster
                .wait(format!("{node} to be Ready again"), self.care.timeout())
                .on(node, "kubelet");
            while let Err(obstacle) = kubernetes::check_ready(self.cluster, node, &name).await {
                wait.again(obstacle).await?;
            }
        }
        Ok(client)
    }

    pub async fn uncordon(&self, node: &Node) -> Result<()> {
        release(self.cluster, std::slice::from_ref(node), self.care).await
    }

    /// Returns whether the node was Ready.
    pub async fn drain(&self, node: &Node, name: &str) -> Result<bool> {
        if !(self.is_live && self.care.drain) {
            return Ok(false);
        }
        (self.cluster.progress)(format!("draining {node}"));
        let hint = "to take it down without a drain, run with the argument drain=false";
        let api = kubernetes::connect(self.cluster).await.map_err(|error| error.with_hint(hint))?;
        let Some(object) = api.get(&api.resource("v1", "Node").await?, None, name).await? else {
            return Ok(false);
        };
        cordon(self.cluster, &api, node, &object).await?;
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

/// A node may go down before its reply is out, so silence is no failure. What follows shows whether it acted.
pub fn unless_silent(reply: Reply<()>) -> Result<()> {
    reply.or_else(|failure| if failure.cause == Cause::Silence { Ok(()) } else { Err(Error::from(failure)) })
}
