//! Finds out whether a node is new, and if so gives it its first config. This is the only place where
//! secrets go to a machine that has not proved who it is.

use std::time::Duration;

use super::{Job, Mode};
use crate::error::{Error, Result};
use crate::modules::Context;
use crate::talos::api::{self, ApplyMode, Cause, Client, Maintenance, NodeState};
use crate::talos::cluster::etcd::{self, ForeseenTasks};
use crate::talos::cluster::{Cluster, Record, logs};

pub enum Found {
    Configured(Client),
    /// In maintenance mode, and allowed to have the config.
    New(Maintenance),
    /// Silent, or between two states.
    Absent(Error),
    /// In a dry run, which has written no talosconfig to verify it with.
    Unverifiable,
}

pub enum Arrival {
    /// Holds the node's warnings about its config.
    New(Vec<String>),
    Configured(Client),
    /// A worker that an earlier run gave a config, and that may not answer before the cluster exists.
    Pending,
    /// A dry run cannot tell, for this reason.
    Unknown(String),
}

/// One look. Fails for a node that must not be touched.
pub async fn look(cluster: &Cluster, job: &Job, context: &Context) -> Result<Found> {
    let node = &job.node;
    let record = job.record(cluster)?;
    let mut state = match job.mode {
        Mode::Secure => cluster.connect(&node.address).await.map(NodeState::Ours),
        Mode::Auto | Mode::Insecure => cluster.probe(&node.address).await,
    };
    let is_elsewhere = match &state {
        Ok(state) => matches!(state, NodeState::Maintenance(_)),
        Err(failure) => failure.cause == Cause::Silence && job.mode != Mode::Secure,
    };
    if let Some(address) = job.maintenance_address.as_ref().filter(|_| is_elsewhere) {
        // Once a node has moved on, its old address may go to any other machine.
        let has_moved = record.configured || record.config_sent;
        state = match api::probe(address, cluster.identity.as_ref()).await {
            Ok(found @ NodeState::Maintenance(_)) => Ok(found),
            Ok(NodeState::Foreign) if !has_moved => Ok(NodeState::Foreign),
            Err(failure) if !failure.is_passing() && !has_moved => Err(failure),
            _ => {
                let text = format!("it is neither configured there nor in maintenance mode at {address}");
                return Ok(Found::Absent(Error::failed(text)));
            }
        };
    }
    let found = match state {
        Ok(NodeState::Ours(client)) => {
            if !context.check_mode {
                cluster.known.update(node, |record| record.configured = true).await?;
            }
            configured(job, client).await
        }
        Ok(NodeState::Maintenance(maintenance)) => {
            let admit = async {
                vouch(cluster, job, &maintenance, record.configured)?;
                job.check_hardware(&maintenance.client, None).await
            };
            admit.await.map(|()| Found::New(maintenance))
        }
        Ok(NodeState::Foreign) if cluster.identity.is_none() => Ok(Found::Unverifiable),
        Err(failure) if failure.cause == Cause::UnknownIssuer && cluster.identity.is_none() => {
            Ok(Found::Unverifiable)
        }
        Ok(NodeState::Foreign) => Err(Error::failed("it belongs to another cluster, so it was sent nothing")
            .with_hint("check its address and the secrets file; to take the machine over, reset it first")),
        // Straight after installing, a node's clock and its certificate's names can still be wrong.
        Err(failure)
            if failure.is_passing() || (record.config_sent && failure.cause == Cause::Certificate) =>
        {
            Ok(Found::Absent(failure.into()))
        }
        Err(failure) => Err(failure.into()),
    };
    found.map_err(|error| node.blame(error))
}

async fn configured(job: &Job, client: Client) -> Result<Found> {
    if job.mode == Mode::Insecure {
        return Err(Error::failed("it is configured already, and the mode is insecure")
            .with_hint("use the mode auto"));
    }
    match client.require_settled().await {
        Ok(()) => Ok(Found::Configured(client)),
        Err(failure) if failure.is_passing() => Ok(Found::Absent(failure.into())),
        Err(failure) => Err(failure.into()),
    }
}

/// Anybody can claim maintenance mode, so the claim counts only for a pinned key or a node that is new.
fn vouch(cluster: &Cluster, job: &Job, maintenance: &Maintenance, was_configured: bool) -> Result<()> {
    let shown = maintenance.fingerprint;
    match job.fingerprint {
        Some(pinned) if pinned == shown => Ok(()),
        Some(pinned) => {
            Err(Error::failed(format!("its fingerprint is {shown}, not {pinned}, so it was sent nothing"))
                .with_hint("a node's fingerprint changes when it reboots; read its console again"))
        }
        None if was_configured && !job.reinstalled => Err(Error::failed(format!(
            "it was configured before (see {}) and now claims maintenance mode, so it was sent nothing",
            cluster.known.path.display()
        ))
        .with_hint(format!(
            "if you wiped it, run once with the argument reinstalled={}, or pin the fingerprint on its console",
            job.node.name()
        ))),
        None => Ok(()),
    }
}

/// Waits for the node to answer. If it is new, configures it and follows it to its final address.
pub async fn see_in(
    cluster: &Cluster,
    job: &Job,
    mut found: Found,
    timeout: Duration,
    context: &Context,
) -> Result<Arrival> {
    let node = &job.node;
    let record = job.record(cluster)?;
    let patience = if record.config_sent || record.cordoned { timeout } else { cluster.connect_timeout };
    let mut wait = cluster.wait(format!("Talos node {node}"), patience).on(node, logs::MACHINED);
    let arrival = loop {
        match found {
            Found::Configured(client) => break Arrival::Configured(client),
            Found::New(_) if context.check_mode => break Arrival::New(Vec::new()),
            Found::New(maintenance) => {
                return configure(cluster, job, &maintenance, timeout).await.map(Arrival::New);
            }
            Found::Unverifiable => return Ok(Arrival::Unknown("there is no talosconfig yet".to_owned())),
            // The tasks that would create the machine have not run.
            Found::Absent(reason) if context.check_mode && !record.configured => {
                return Ok(Arrival::Unknown(reason.to_string()));
            }
            Found::Absent(_) if record.config_sent && awaits_bootstrap(cluster, job).await => {
                return Ok(Arrival::Pending);
            }
            Found::Absent(reason) => wait.again(reason).await?,
        }
        found = look(cluster, job, context).await?;
    };
    if !context.check_mode {
        cluster.known.update(node, Record::mark_configured).await?;
    }
    Ok(arrival)
}

async fn configure(
    cluster: &Cluster,
    job: &Job,
    maintenance: &Maintenance,
    timeout: Duration,
) -> Result<Vec<String>> {
    let node = &job.node;
    cluster.known.forget(node).await?;
    cluster.known.update(node, |record| record.config_sent = true).await?;
    (cluster.progress)(format!("configuring {node}"));
    // The config's own network change can swallow the reply, so only a verified answer settles the matter.
    let (warnings, attempt) = match maintenance.client.apply(&job.config()?.text, ApplyMode::Auto).await {
        Ok(applied) => (applied.warnings, "the config was accepted"),
        Err(failure) if failure.cause == Cause::Silence => {
            (Vec::new(), "the config was sent and no reply came")
        }
        Err(failure) => {
            cluster.known.forget(node).await?;
            // Not every release tells its version in maintenance mode.
            let hint = job
                .config()?
                .too_new_for(0)
                .map(|_| "this config needs a machine that has booted Talos 1.14 or later");
            return Err(node.blame(Error::from(failure).context("it refused its config").with_hint(hint)));
        }
    };
    let mut wait = cluster.wait(format!("Talos node {node} to boot"), timeout).on(node, logs::MACHINED);
    while let Err(obstacle) = cluster.look_for_boot(node, None).await {
        if awaits_bootstrap(cluster, job).await {
            return Ok(warnings);
        }
        wait.again(obstacle).await.map_err(|error| error.context(attempt))?;
    }
    cluster.known.update(node, Record::mark_configured).await?;
    Ok(warnings)
}

/// A worker's API opens once a control plane has signed for it. Without discovery it finds one only at the
/// endpoint, and a VIP there takes etcd. So the bootstrap must not wait for it.
async fn awaits_bootstrap(cluster: &Cluster, job: &Job) -> bool {
    job.config.as_ref().is_some_and(|config| !config.is_control_plane())
        && !cluster.is_in_maintenance(job.first_address()).await
        && matches!(etcd::survey(cluster).await, Ok(ForeseenTasks::Absent))
}
