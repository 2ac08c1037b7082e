//! Gives a configured node its new config, and takes it back if the node cannot run it.

use super::Apply;
use super::change::Change;
use super::trial::Trial;
use crate::error::{Context as _, Error, Result};
use crate::kube;
use crate::modules::arguments::seconds;
use crate::modules::talos::kubernetes;
use crate::modules::talos::rollout::{Rollout, unless_silent};
use crate::modules::talos::uptake::{Step, Uptake};
use crate::talos::Version;
use crate::talos::api::{ApplyMode, Cause, Code, Reply};
use crate::talos::cluster::{Cluster, Component, MachineConfig, NEVER_REBOOTS, Node, Repairs, etcd, logs};

pub struct Update<'a> {
    pub task: &'a Apply,
    pub cluster: &'a Cluster,
    pub rollout: &'a Rollout<'a>,
    pub node: &'a Node,
    pub wanted: &'a MachineConfig,
    pub change: &'a Change,
    /// The cluster cannot be healthy until a later node has had its cure too.
    pub more_are_ailing: bool,
}

impl Update<'_> {
    /// Returns the node's warnings about its config.
    pub async fn carry_out(&self) -> Result<Vec<String>> {
        let warnings = match self.change {
            Change { only_saves: true, .. } => self.send_live().await?,
            Change { reboots: Some(true), .. } => self.with_reboot().await?,
            _ => self.at_once().await?,
        };
        let is_left = |former: &_| {
            self.change.trial.is_some() && self.cluster.nodes.iter().all(|node| node.address != *former)
        };
        if let Some(former) = self.node.former_address.as_deref().cloned().filter(is_left) {
            self.cluster.known.forget(&Node::at(former)).await?;
        }
        self.await_kubelet_version().await?;
        Ok(warnings)
    }

    /// Makes the node run and keep the config that needs no reboot: the wanted one, or its network alone.
    async fn send_live(&self) -> Result<Vec<String>> {
        let Self { task, cluster, node, change, .. } = *self;
        let send = async {
            if let Some(config) = &change.trial {
                Trial { cluster, node, config, length: seconds(task.try_timeout) }.run().await?;
            }
            self.deliver(change.trial.as_ref().unwrap_or(self.wanted), ApplyMode::NoReboot).await
        };
        send.await.map_err(|error| node.blame(error))
    }

    /// A kubelet is healthy before it has reached an API server, and its Node shows when it has.
    async fn await_kubelet_version(&self) -> Result<()> {
        let Self { task, cluster, node, .. } = *self;
        let image = self.wanted.image(Component::Kubelet);
        let is_due = image != self.change.before.image(Component::Kubelet)
            && self.rollout.is_live()
            && task.care.checks_health()
            && task.care.checks_kubernetes();
        let Some(wanted) = image.filter(|_| is_due).and_then(|it| Version::of_image(it).ok()) else {
            return Ok(());
        };
        let has_reported = || async {
            let (name, api) =
                (cluster.reach(node).await?.node_name().await?, kubernetes::connect(cluster).await?);
            let object = api.get(&api.resource("v1", "Node").await?, None, &name).await?.unwrap_or_default();
            let reported = kube::text(&object, "/status/nodeInfo/kubeletVersion");
            // A tag may go on, as with -slim, and so may a build's own version.
            match reported.split(['-', '+']).next() == wanted.to_string().split('-').next() {
                true => Ok(()),
                false => Err(Error::failed(format!("its Node still has the version {reported}"))),
            }
        };
        let mut wait =
            cluster.wait(format!("the kubelet {wanted} of {node}"), task.care.timeout()).on(node, "kubelet");
        while let Err(obstacle) = has_reported().await {
            wait.again(obstacle).await?;
        }
        Ok(())
    }

    async fn at_once(&self) -> Result<Vec<String>> {
        let Self { cluster, rollout, node, wanted, change: Change { before, .. }, .. } = *self;
        let mut uptake = rollout.observe(node, &cluster.reach(node).await?, before).await?;
        // Otherwise no health is required beforehand: this may be the change that cures the cluster.
        let endangers_api = wanted.is_control_plane()
            && wanted.settings(Component::ApiServer) != before.settings(Component::ApiServer)
            && !uptake.faults.contains_key(&Component::ApiServer);
        // A trial that fails takes the node away for a while.
        let endangers_etcd = self.change.trial.is_some() && !etcd::can_spare(cluster, node).await;
        if endangers_api || endangers_etcd {
            let step = if endangers_api { "restart the API server" } else { "change the network" };
            rollout.require_health().await.with_context(|| format!("did not {step} of {node}"))?;
            uptake = rollout.observe(node, &cluster.reach(node).await?, before).await?;
        }
        (cluster.progress)(format!("updating {node}"));
        let warnings = self.send_live().await?;
        cluster.await_boot(node, None, self.task.care.timeout()).await?;
        self.confirm(&uptake, false).await?;
        if !(self.change.fault.is_some() && self.more_are_ailing) {
            rollout.require_health().await.with_context(|| format!("after the config of {node} changed"))?;
        }
        Ok(warnings)
    }

    async fn with_reboot(&self) -> Result<Vec<String>> {
        let Self { cluster, rollout, node, .. } = *self;
        let mut client = rollout.approach(node).await?;
        if self.change.strands_etcd {
            let boot = hex::encode(client.boot_id().await.map_err(|failure| node.blame(failure))?);
            Repairs::update(cluster, |repairs| drop(repairs.moved.insert(node.address.to_string(), boot)))
                .await?;
        }
        if self.change.trial.is_some() {
            self.send_live().await?;
            client = rollout.approach(node).await?;
        }
        let uptake = rollout.observe(node, &client, &self.change.before).await?;
        let mut warnings = Vec::new();
        let trigger = async { self.reboot_into(self.wanted).await.map(|given| warnings = given) };
        let rebooted = rollout.take_down(node, &client, trigger).await?;
        self.confirm(&uptake, true).await?;
        rollout.bring_back(node, rebooted).await?;
        Ok(warnings)
    }

    async fn confirm(&self, uptake: &Uptake<'_>, has_booted: bool) -> Result<()> {
        let restarted = self.wanted.restarts(&self.change.before, &uptake.before);
        let Err(setback) =
            uptake.confirm(Step { config: self.wanted, has_booted, trial: Some(&restarted) }).await
        else {
            return Ok(());
        };
        let is_regression = setback.is_regression;
        let error = setback.explain(self.cluster, self.node).await;
        if !is_regression {
            return Err(error.context(format_args!("after the config of {} changed", self.node)));
        }
        (self.cluster.progress)(format!("putting back the previous config of {}", self.node));
        let sequel = match self.put_back(uptake, has_booted).await {
            Ok(sequel) => sequel.to_owned(),
            Err(error) => format!("putting its previous config back failed too: {error}"),
        };
        Err(with_sequel(&error, &sequel).with_hint("correct the change in the talconfig"))
    }

    async fn put_back(&self, uptake: &Uptake<'_>, has_booted: bool) -> Result<&'static str> {
        let (cluster, node, before) = (self.cluster, self.node, &self.change.before);
        if !has_booted {
            self.deliver(before, ApplyMode::NoReboot).await?;
        } else if etcd::can_spare(cluster, node).await {
            let boot = cluster.reach(node).await?.boot_id().await?;
            self.reboot_into(before).await?;
            cluster.await_boot(node, Some(&boot), self.task.care.timeout()).await?;
        } else {
            self.deliver(before, ApplyMode::Staged).await?;
            return Ok("its previous config is saved for its next boot, since etcd cannot spare it now");
        }
        uptake
            .confirm(Step { config: before, has_booted, trial: None })
            .await
            .map_err(|setback| setback.error)?;
        self.rollout.uncordon(node).await?;
        Ok("its previous config was put back, and works")
    }

    async fn reboot_into(&self, config: &MachineConfig) -> Result<Vec<String>> {
        if self.change.minor < NEVER_REBOOTS {
            return self.deliver(config, ApplyMode::Reboot).await;
        }
        // Until the reboot, the node is seen not to have this config, so a run that ends here is taken up again.
        let warnings = self.deliver(config, ApplyMode::Staged).await?;
        unless_silent(self.cluster.reach(self.node).await?.reboot(false).await).map(|()| warnings)
    }

    /// After a lost reply, looks at what the node holds before sending again.
    async fn deliver(&self, config: &MachineConfig, mode: ApplyMode) -> Result<Vec<String>> {
        let (cluster, text) = (self.cluster, &config.text);
        let (mut wait, mut is_in_doubt) = (
            cluster
                .wait(format!("{} to take its config", self.node), self.task.care.timeout())
                .on(self.node, logs::MACHINED),
            false,
        );
        loop {
            let attempt = async {
                let client = cluster.connect_settled(self.node).await?;
                if is_in_doubt
                    && client.running_config().await? == *text
                    && client.saved_config().await?.is_none_or(|saved| saved == *text)
                {
                    return Ok(Vec::new());
                }
                Reply::Ok(client.apply(text, mode).await?.warnings)
            };
            match attempt.await {
                Ok(warnings) => return Ok(warnings),
                // FailedPrecondition: another apply is in progress.
                Err(failure)
                    if failure.is_passing() || failure.cause == Cause::Refused(Code::FailedPrecondition) =>
                {
                    is_in_doubt = true;
                    wait.again(failure).await?;
                }
                Err(failure) => return Err(Error::from(failure).context("it refused its config")),
            }
        }
    }
}

/// Says what followed on the first line, ahead of any logs.
pub fn with_sequel(error: &Error, sequel: &str) -> Error {
    let (first, logs) = error.message().split_at(error.message().find('\n').unwrap_or(error.message().len()));
    Error::failed(format!("{first}; {sequel}{logs}"))
}
