//! Sees a node's own Kubernetes programs through a change or a reboot. The cluster's health does not show
//! this: it is read before they restart, and any API server can vouch for it.

use std::time::Duration;

use tokio::time::{Instant, sleep};

use super::kubernetes::{self, ANSWER_DEADLINE};
use super::rollout::Care;
use crate::error::{Error, Result};
use crate::talos::api::Client;
use crate::talos::cluster::{Cluster, Component, Faults, MachineConfig, Node, Programs, logs};

/// Talos acts on a config after it has replied, and does not say when it has finished.
pub const REACTION: Duration = Duration::from_secs(2);
/// Two of Talos's readings of the pods. An API server is ready from its start, even one that is about to exit.
const PROBATION: Duration = Duration::from_secs(30);
/// An API server that has exited this often will go on doing so.
const HOPELESS_RESTARTS: u32 = 3;

/// How a node was before.
pub struct Uptake<'a> {
    cluster: &'a Cluster,
    node: &'a Node,
    timeout: Duration,
    pub before: Programs,
    pub faults: Faults,
    /// Present if the node's own API server answered this machine.
    kubeconfig: Option<String>,
    /// Whether what was at fault must come right too.
    demands_all: bool,
}

/// What has been done to it.
pub struct Step<'a> {
    pub config: &'a MachineConfig,
    pub has_booted: bool,
    /// Present if the config is new, and then holds what is certain to restart.
    pub trial: Option<&'a [Component]>,
}

pub struct Setback {
    pub error: Error,
    /// Whether something that worked before does not now.
    pub is_regression: bool,
}

impl Setback {
    /// Its error with the logs of what has failed, which a config that is put back would bury.
    pub async fn explain(self, cluster: &Cluster, node: &Node) -> Error {
        cluster.with_logs(self.error, std::slice::from_ref(node), Some(logs::CONTROLLERS)).await
    }
}

impl<'a> Uptake<'a> {
    pub async fn begin(
        cluster: &'a Cluster,
        (node, client): (&'a Node, &Client),
        running: &MachineConfig,
        care: &Care,
        demands_all: bool,
    ) -> Result<Self> {
        let before = Programs::all(client).await.map_err(|failure| node.blame(failure))?;
        let mut kubeconfig = None;
        if care.checks_kubernetes() && before.image(Component::ApiServer).is_some() {
            let text = client.kubeconfig().await.map_err(|failure| node.blame(failure))?;
            kubeconfig = ask(node, running, &text).await.ok().map(|()| text);
        }
        let (faults, timeout) = (before.faults(), care.timeout());
        Ok(Self { cluster, node, timeout, before, faults, kubeconfig, demands_all })
    }

    /// Waits until the programs run the node's present config, and answer.
    pub async fn confirm(&self, step: Step<'_>) -> Result<(), Setback> {
        if !step.has_booted {
            // With no statuses, only time tells the new API server from the old.
            let is_unseen =
                self.before.is_blind && step.trial.is_some_and(|it| it.contains(&Component::ApiServer));
            sleep(if is_unseen { 2 * PROBATION } else { REACTION }).await;
        }
        let mut wait = self.cluster.wait(format!("{} to run its config", self.node), self.timeout);
        let mut on_probation: Option<(Programs, Instant)> = None;
        loop {
            let reading = async { Programs::all(&self.cluster.connect(&self.node.address).await?).await };
            let mut now = match reading.await {
                Ok(now) => now,
                Err(failure) => {
                    wait.again(failure).await.map_err(|error| Setback { error, is_regression: false })?;
                    continue;
                }
            };
            now.is_blind &= self.before.is_blind;
            let faults = self.faults(&now, &step).await;
            if !faults.is_empty() {
                on_probation = None;
                let is_regression = faults.keys().any(|component| !self.faults.contains_key(component));
                let is_hopeless = faults.contains_key(&Component::ApiServer) && self.is_hopeless(&now, &step);
                let obstacle = Error::failed(faults.into_values().collect::<Vec<_>>().join(", "));
                let waited =
                    if is_hopeless { Err(self.node.blame(obstacle)) } else { wait.again(obstacle).await };
                waited.map_err(|error| Setback { error, is_regression })?;
            } else if self.kubeconfig.is_some() || !self.is_on_trial(&now, &step) {
                return Ok(());
            } else {
                // This machine cannot ask the API server, so it must be seen to stay up.
                match on_probation.take().filter(|(first, _)| now.is_same_run(first, Component::ApiServer)) {
                    Some((_, since)) if since.elapsed() > PROBATION => return Ok(()),
                    earlier => on_probation = earlier.or(Some((now, Instant::now()))),
                }
                (self.cluster.progress)(format!("seeing that the API server of {} stays up", self.node));
                sleep(REACTION).await;
            }
        }
    }

    async fn faults(&self, now: &Programs, step: &Step<'_>) -> Faults {
        let mut faults = match step.has_booted {
            true => now.faults(),
            false => now.faults_since(&self.before, step.trial.unwrap_or_default()),
        };
        if let Some(kubeconfig) =
            self.kubeconfig.as_ref().filter(|_| !faults.contains_key(&Component::ApiServer))
            && let Err(error) = ask(self.node, step.config, kubeconfig).await
        {
            faults.insert(Component::ApiServer, format!("its API server does not answer: {error}"));
        }
        faults.retain(|component, _| self.demands_all || !self.faults.contains_key(component));
        faults
    }

    /// Whether the API server runs with settings that it has not had before.
    fn is_on_trial(&self, now: &Programs, step: &Step<'_>) -> bool {
        let Some(restarted) = step.trial.filter(|_| now.container(Component::ApiServer).is_some()) else {
            return false;
        };
        restarted.contains(&Component::ApiServer)
            || (!step.has_booted && now.has_new_spec(&self.before, Component::ApiServer))
    }

    fn is_hopeless(&self, now: &Programs, step: &Step<'_>) -> bool {
        let restarts =
            |programs: &Programs| programs.container(Component::ApiServer).map_or(0, |it| it.restart_count);
        self.is_on_trial(now, step)
            && !self.faults.contains_key(&Component::ApiServer)
            && !now.is_same_run(&self.before, Component::ApiServer)
            && restarts(now) >= HOPELESS_RESTARTS
    }
}

async fn ask(node: &Node, config: &MachineConfig, kubeconfig: &str) -> Result<()> {
    let server = format!("https://{}", node.address.authority(config.api_server_port()));
    kubernetes::connect_to(kubeconfig, server, ANSWER_DEADLINE).await.map(drop)
}
