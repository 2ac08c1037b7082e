//! Tries a network on a node. Talos takes a tried config back by itself, so a mistake cuts the node off for a
//! minute and not for good, whatever becomes of this run.

use std::time::Duration;

use tokio::time::{Instant, sleep, timeout};

use super::update::with_sequel;
use crate::error::{Context as _, Error, Result};
use crate::secrets::masker;
use crate::talos::api::{Cause, Client, Code};
use crate::talos::cluster::{Cluster, MachineConfig, Node, Record, etcd, logs};
use crate::warnings::warn;

/// Talos replies first and acts afterwards, so for a moment the old network still answers.
const STEADY: Duration = Duration::from_secs(5);
const LOOK_DEADLINE: Duration = Duration::from_secs(5);
const PAUSE: Duration = Duration::from_millis(250);

pub struct Trial<'a> {
    pub cluster: &'a Cluster,
    pub node: &'a Node,
    pub config: &'a MachineConfig,
    /// Until Talos takes it back.
    pub length: Duration,
}

/// What worked before, and must again.
struct Standard {
    is_direct: bool,
    has_etcd: bool,
}

impl Trial<'_> {
    /// Returns once the node has answered steadily with the config, which the caller must then save.
    pub async fn run(&self) -> Result<()> {
        let Self { cluster, node, config, .. } = *self;
        let client = cluster.reach(node).await?;
        let running = MachineConfig::running_on(&client, masker()).await?;
        // A run that was killed may have left it on trial, and then its present state is no standard.
        let is_on_trial = running.has_network_of(config);
        let previous = match client.saved_config().await?.filter(|_| is_on_trial) {
            Some(text) => MachineConfig::parse(text, "the node's config", masker())?,
            None => running,
        };
        let services = client.services().await?;
        let has_etcd = services.iter().any(|service| service.id == "etcd" && service.state == "Running")
            && (is_on_trial || self.etcd_finds_leader(&client).await);
        let was_direct = !client.is_relayed()
            || matches!(timeout(LOOK_DEADLINE, cluster.dial(client.address())).await, Ok(Ok(_)));
        // Another address or firewall may be meant to leave a worker to the control planes. A wrong gateway is not.
        let may_hide = *client.address() != node.address || !config.has_firewall_of(&previous);
        let standard = Standard { is_direct: was_direct && !may_hide, has_etcd };

        (cluster.progress)(format!("trying the new network of {node}"));
        // If this run is killed, the next then knows to wait for the node.
        cluster.known.update(node, |record| record.config_sent = true).await?;
        let outcome = match self.watch(&standard).await? {
            Ok(client) if was_direct && client.is_relayed() => {
                warn(node.blame(Error::failed(
                    "with its new network, it answers only through the control planes",
                )));
                Ok(())
            }
            Ok(_) => Ok(()),
            Err(obstacle) => Err(self.see_back(obstacle, &previous, &standard).await?),
        };
        cluster.known.update(node, Record::mark_configured).await?;
        outcome
    }

    /// An election, or a trial that Talos has just taken back, leaves a sound etcd without one for a while.
    async fn etcd_finds_leader(&self, client: &Client) -> bool {
        let mut wait = self.cluster.wait(format!("etcd on {}", self.node), self.length);
        while !etcd::works(client).await {
            if wait.again(Error::failed("it has no leader")).await.is_err() {
                return false;
            }
        }
        true
    }

    /// Sends the config unless the node has it, and looks until the trial is decided. The inner error is why it failed.
    async fn watch(&self, standard: &Standard) -> Result<Result<Client>> {
        let (mut start, mut steady_since) = (Instant::now(), None);
        let (mut has_arrived, mut was_sent) = (false, false);
        let mut obstacle = Error::failed("it did not keep the config for long enough");
        while start.elapsed() < self.length {
            let look = timeout(LOOK_DEADLINE, self.look(standard)).await;
            match look.unwrap_or_else(|_| Err(Error::failed("the Talos API does not answer: timed out"))) {
                Ok((client, true)) => {
                    // One that an earlier run left may be taken back at any moment, and then gets a trial of its own.
                    has_arrived = was_sent;
                    if steady_since.get_or_insert_with(Instant::now).elapsed() >= STEADY.min(self.length / 3)
                    {
                        return Ok(Ok(client));
                    }
                }
                Ok((_, false)) if has_arrived => break,
                Ok((client, false)) => {
                    steady_since = None;
                    if !std::mem::replace(&mut was_sent, true) {
                        start = Instant::now();
                    }
                    // The change itself can swallow the reply, so only the next look tells whether it came.
                    match timeout(LOOK_DEADLINE, client.try_config(&self.config.text, self.length)).await {
                        Ok(Ok(_)) => has_arrived = true,
                        Ok(Err(failure))
                            if !failure.is_passing()
                                && failure.cause != Cause::Refused(Code::FailedPrecondition) =>
                        {
                            self.cluster.known.update(self.node, Record::mark_configured).await?;
                            return Err(Error::from(failure).context("it refused its config"));
                        }
                        _ => {}
                    }
                }
                Err(error) => (obstacle, steady_since, has_arrived) = (error, None, was_sent),
            }
            sleep(PAUSE).await;
        }
        Ok(Err(obstacle))
    }

    /// On a new connection, since a firewall lets the open ones go on. Also tells whether the node has the config.
    async fn look(&self, standard: &Standard) -> Result<(Client, bool)> {
        let address = &self.node.address;
        let client = self.cluster.connect(address).await?;
        if !MachineConfig::running_on(&client, masker()).await?.means_the_same_as(self.config) {
            return Ok((client, false));
        }
        if client.address() != address {
            return Err(Error::failed(format!("it answers at {} only", client.address())));
        }
        Ok((self.hold_to(standard, client).await?, true))
    }

    async fn hold_to(&self, standard: &Standard, mut client: Client) -> Result<Client> {
        if standard.is_direct && client.is_relayed() {
            let direct = self.cluster.dial(client.address()).await;
            client = direct.map_err(Error::from).context("only the control planes reach it")?;
        }
        if standard.has_etcd && !etcd::works(&client).await {
            return Err(Error::failed("its etcd has lost the other members"));
        }
        Ok(client)
    }

    /// Waits for the node to be as it was, and gives the account of the failed trial.
    async fn see_back(
        &self,
        obstacle: Error,
        previous: &MachineConfig,
        standard: &Standard,
    ) -> Result<Error> {
        let Self { cluster, node, .. } = *self;
        let seconds = self.length.as_secs();
        let failed = Error::failed(format!("its new network did not work within {seconds} s: {obstacle}"));
        let mut wait =
            cluster.wait(format!("{node} to have its previous network"), cluster.connect_timeout + STEADY);
        let is_back = || async {
            let client = cluster.connect(&node.address).await?;
            let running = MachineConfig::running_on(&client, masker()).await?;
            if !running.has_network_of(previous) {
                return Err(Error::failed("it still has the new one"));
            }
            self.hold_to(standard, client).await
        };
        while let Err(obstacle) = is_back().await {
            wait.again(obstacle).await.map_err(|error| {
                with_sequel(&failed, error.message()).with_hint(
                    "the new config was not saved, so switching the node off and on brings it back",
                )
            })?;
        }
        let error = with_sequel(&failed, "it was not kept, and the node answers with its previous config");
        let hint = "correct the node's network in the talconfig; if that only takes longer to come up, raise try_timeout";
        Ok(cluster.with_log(error.with_hint(hint), node, logs::CONTROLLERS).await)
    }
}
