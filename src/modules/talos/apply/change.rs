//! Changes the config of a node that is already in the cluster.

use std::time::Duration;

use futures_util::future::join_all;

use super::Job;
use crate::error::{Context as _, Error, Result};
use crate::modules::Context;
use crate::modules::talos::rollout::Rollout;
use crate::talos::api::{ApplyMode, Cause, Client, Code, Reply};
use crate::talos::cluster::{Cluster, MachineConfig};

pub struct Change {
    pub before: MachineConfig,
    /// None when a dry run cannot ask.
    pub reboots: Option<bool>,
}

/// Compares the node's config with the wanted one. The node has the last word on what differs.
pub async fn plan(
    cluster: &Cluster,
    client: &Client,
    job: &Job,
    context: &Context,
) -> Result<Option<Change>> {
    let wanted = job.config()?;
    let (running, saved) = tokio::try_join!(client.running_config(), client.saved_config())?;
    let parse = |text| MachineConfig::parse(text, "the node's config", context.masker());
    // Somebody has staged a config, or is trying one.
    let pending = saved.filter(|saved| *saved != running).map(parse).transpose()?;
    let running = parse(running)?;
    let persist = |pending: Option<MachineConfig>| {
        let before = pending.filter(|pending| !pending.means_the_same_as(wanted));
        Ok(before.map(|before| Change { before, reboots: Some(false) }))
    };
    if running.means_the_same_as(wanted) {
        return persist(pending);
    }
    wanted.check_change_from(&running)?;
    // A node may have no name yet, and that must not bar the change that gives it one.
    let own_name = client.node_name().await.ok().filter(|name| !job.node.is_called(name));
    if let Some(other) = cluster.nodes.iter().find(|other| own_name.is_some() && other.hostname == own_name) {
        return Err(Error::failed(format!("the machine at this address is {}", other.name()))
            .with_hint("check the nodes' addresses in the talconfig"));
    }
    // Even a rehearsal would cancel the revert of a config that is being tried.
    if context.check_mode && pending.is_some() {
        return Ok(Some(Change { before: running, reboots: None }));
    }
    let rehearsal =
        client.rehearse(&wanted.text).await.map_err(Error::from).context("it refused its config")?;
    if !rehearsal.differs {
        return persist(pending);
    }
    Ok(Some(Change { before: running, reboots: Some(rehearsal.reboots) }))
}

/// Holds every config against the oldest API server that answers.
pub async fn refuse_skipped_minor(cluster: &Cluster, jobs: &[Job], context: &Context) -> Result<()> {
    let mut reads = Vec::new();
    for node in cluster.possible_control_planes() {
        reads.push(async move {
            let text = cluster.connect(&node.address).await.ok()?.running_config().await.ok()?;
            MachineConfig::parse(text, "the node's config", context.masker()).ok()?.api_server_release()
        });
    }
    let Some(oldest) = join_all(reads).await.into_iter().flatten().min() else { return Ok(()) };
    jobs.iter().try_for_each(|job| {
        job.config()?.check_against_api_server(&oldest).map_err(|error| job.node.blame(error))
    })
}

/// Returns the node's warnings about its config.
pub async fn carry_out(
    cluster: &Cluster,
    rollout: &Rollout<'_>,
    job: &Job,
    change: &Change,
    timeout: Duration,
) -> Result<Vec<String>> {
    let node = &job.node;
    if change.reboots == Some(true) {
        let mut warnings = Vec::new();
        let client = rollout.approach(node).await?;
        let trigger =
            async { deliver(cluster, job, ApplyMode::Reboot, timeout).await.map(|given| warnings = given) };
        rollout.restart(node, &client, trigger).await?;
        return Ok(warnings);
    }
    // No health is required beforehand: this may be the change that cures the node.
    (cluster.progress)(format!("updating {node}"));
    let warnings =
        deliver(cluster, job, ApplyMode::NoReboot, timeout).await.map_err(|error| node.blame(error))?;
    cluster.await_boot(node, None, timeout).await?;
    rollout.require_health().await.with_context(|| format!("after the config of {node} changed"))?;
    Ok(warnings)
}

/// After a lost reply, looks at what the node holds before sending again.
async fn deliver(cluster: &Cluster, job: &Job, mode: ApplyMode, timeout: Duration) -> Result<Vec<String>> {
    let text = &job.config()?.text;
    let (mut wait, mut is_in_doubt) =
        (cluster.wait(format!("{} to take its config", job.node), timeout), false);
    loop {
        let attempt = async {
            let client = cluster.connect_settled(&job.node).await?;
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
