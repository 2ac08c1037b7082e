//! Works out what a new config would do to a node that is already in the cluster.

use super::Job;
use crate::error::{Context as _, Error, Result};
use crate::modules::Context;
use crate::secrets::masker;
use crate::talos::Version;
use crate::talos::api::Client;
use crate::talos::cluster::{Cluster, MachineConfig, Programs};

pub struct Change {
    pub before: MachineConfig,
    /// None when a dry run cannot ask.
    pub reboots: Option<bool>,
    /// `before` is a config that somebody has staged, and the running one is right.
    pub only_saves: bool,
    /// Of the node's Talos.
    pub minor: u32,
    /// Whether one of its Kubernetes programs is at fault, which this change may cure.
    pub is_ailing: bool,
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
    let parse = |text| MachineConfig::parse(text, "the node's config", masker());
    // Somebody has staged a config, or is trying one.
    let pending = saved.filter(|saved| *saved != running).map(parse).transpose()?;
    let running = parse(running)?;
    let has_it = running.means_the_same_as(wanted);
    if has_it && pending.is_none() {
        return Ok(None);
    }
    let minor = Version::parse(&client.version().await?)?.minor;
    let persist = |pending: Option<MachineConfig>| {
        let before = pending.filter(|pending| !pending.means_the_same_as(wanted));
        Ok(before.map(|before| Change {
            before,
            reboots: Some(false),
            only_saves: true,
            minor,
            is_ailing: false,
        }))
    };
    if has_it {
        return persist(pending);
    }
    wanted.check_role(&running)?;
    // A node may have no name yet, and that must not bar the change that gives it one.
    let own_name = client.node_name().await.ok().filter(|name| !job.node.is_called(name));
    if let Some(other) = cluster.nodes.iter().find(|other| own_name.is_some() && other.hostname == own_name) {
        return Err(Error::failed(format!("the machine at this address is {}", other.name()))
            .with_hint("check the nodes' addresses in the talconfig"));
    }
    job.check_hardware(client, Some(&running)).await?;
    let needs_boot = wanted.needs_boot(&running, minor);
    // Even a rehearsal would cancel the revert of a config that is being tried.
    let reboots = if context.check_mode && pending.is_some() {
        needs_boot.then_some(true)
    } else {
        let rehearsal =
            client.rehearse(&wanted.text).await.map_err(Error::from).context("it refused its config")?;
        if !rehearsal.differs {
            return persist(pending);
        }
        Some(rehearsal.reboots || needs_boot)
    };
    let is_ailing = !Programs::all(client).await?.faults().is_empty();
    Ok(Some(Change { before: running, reboots, only_saves: false, minor, is_ailing }))
}
