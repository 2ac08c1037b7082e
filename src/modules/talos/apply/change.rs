//! Works out what a new config would do to a node that is already in the cluster.

use super::Job;
use crate::error::{Context as _, Error, Result};
use crate::modules::Context;
use crate::secrets::masker;
use crate::talos::Version;
use crate::talos::api::Client;
use crate::talos::cluster::{Cluster, Component, MachineConfig, Programs, Repairs};
use crate::talos::config::Setting;

#[derive(Clone)]
pub struct Change {
    pub before: MachineConfig,
    /// None when a dry run cannot ask.
    pub reboots: Option<bool>,
    /// `before` is a config that somebody has staged, and the running one is right.
    pub only_saves: bool,
    /// Of the node's Talos.
    pub minor: u32,
    /// The first of its Kubernetes programs that is at fault, which this change may cure.
    pub fault: Option<Component>,
    /// The config to try first, if the network changes.
    pub trial: Option<MachineConfig>,
    /// Its address changes, and only a reboot takes etcd along.
    pub strands_etcd: bool,
}

/// Compares the node's config with the wanted one. The node has the last word on what differs.
pub async fn plan(
    cluster: &Cluster,
    client: &Client,
    job: &Job,
    wanted: &MachineConfig,
    context: &Context,
) -> Result<Option<Change>> {
    let (running, saved) = tokio::try_join!(client.running_config(), client.saved_config())?;
    let parse = |text| MachineConfig::parse(text, "the node's config", masker());
    // Somebody has staged a config, or is trying one.
    let pending = saved.filter(|saved| *saved != running).map(parse).transpose()?;
    let running = parse(running)?;
    // A run that was killed may have moved it, and not rebooted it.
    let is_stranded = match Repairs::read(cluster)?.moved.get(&client.address().to_string()) {
        Some(boot) => *boot == hex::encode(client.boot_id().await?),
        None => false,
    };
    let has_it = running.means_the_same_as(wanted) && !is_stranded;
    if has_it && pending.is_none() {
        return Ok(None);
    }
    let minor = Version::parse(&client.version().await?)?.minor;
    // A network that runs and is not saved has not passed its trial.
    let is_tried = job.tries_network
        && [Some(&running), pending.as_ref()].into_iter().flatten().any(|it| !it.has_network_of(wanted));
    let persist = |pending: Option<MachineConfig>| {
        let before = pending.filter(|pending| !pending.means_the_same_as(wanted));
        Ok(before.map(|before| Change {
            before,
            reboots: Some(false),
            only_saves: true,
            minor,
            fault: None,
            trial: is_tried.then(|| wanted.clone()),
            strands_etcd: false,
        }))
    };
    if has_it {
        return persist(pending);
    }
    wanted.check_role(&running)?;
    wanted.check_layout(&running, minor, &job.removable)?;
    // A node may have no name yet, and that must not bar the change that gives it one.
    let own_name = client.node_name().await.ok().filter(|name| !job.node.is_called(name));
    if let Some(other) = cluster.nodes.iter().find(|other| own_name.is_some() && other.hostname == own_name) {
        return Err(Error::failed(format!("the machine at this address is {}", other.name()))
            .with_hint("check the nodes' addresses in the talconfig"));
    }
    job.check_hardware(client, Some(&running)).await?;
    // etcd goes on listening at the address that it started with, unless it listens at all of them.
    let strands_etcd = *client.address() != job.node.address
        && [Setting::EtcdAdvertisedSubnets, Setting::EtcdListenSubnets]
            .iter()
            .any(|it| running.get(*it).is_truthy());
    let needs_boot = strands_etcd || is_stranded || wanted.needs_boot(&running, minor);
    // Even a rehearsal would cancel the revert of a config that is being tried.
    let reboots = if context.check_mode && pending.is_some() {
        needs_boot.then_some(true)
    } else {
        let rehearsal =
            client.rehearse(&wanted.text).await.map_err(Error::from).context("it refused its config")?;
        if !rehearsal.differs && !is_stranded {
            return persist(pending);
        }
        Some(rehearsal.reboots || needs_boot)
    };
    let trial = match reboots {
        Some(true) if is_tried => {
            let alone = running.with_network_of(wanted)?;
            if !(context.check_mode && pending.is_some()) {
                check_triable(client, &alone).await?;
            }
            Some(alone)
        }
        _ => is_tried.then(|| wanted.clone()),
    };
    let fault = Programs::all(client).await?.faults().into_keys().next();
    Ok(Some(Change { before: running, reboots, only_saves: false, minor, fault, trial, strands_etcd }))
}

/// A config that needs a reboot cannot be tried, so its network goes ahead of the rest.
async fn check_triable(client: &Client, network_alone: &MachineConfig) -> Result<()> {
    let reason = match client.rehearse(&network_alone.text).await {
        Ok(rehearsal) if !rehearsal.reboots => return Ok(()),
        Ok(_) => "that needs a reboot too".to_owned(),
        Err(failure) if failure.is_passing() => return Err(failure.into()),
        Err(failure) => failure.to_string(),
    };
    Err(Error::failed(format!(
        "its new network cannot be tried ahead of the changes that need a reboot: {reason}"
    ))
    .with_hint("change the network in a run of its own, or set try_timeout to 0 to send it untried"))
}
