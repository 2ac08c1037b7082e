//! The order in which configured nodes change. No part of Kubernetes may be newer than any API server, so an
//! upgrade passes over the control planes once for each of their programs, and only then reaches the kubelets.

use std::time::Duration;

use tokio::time::sleep;

use super::change::{self, Change};
use super::update::Update;
use super::{Apply, Job};
use crate::error::{Context as _, Error, Result};
use crate::modules::Context;
use crate::modules::talos::course::Course;
use crate::modules::talos::rollout::Rollout;
use crate::modules::talos::uptake::REACTION;
use crate::talos::cluster::{Cluster, Component, MachineConfig, Programs};

/// The static pods, in their order. Each pass leaves those after it as they are.
const PASSES: [(Component, &str); 3] = [
    (Component::ApiServer, "the update of kube-apiserver"),
    (Component::ControllerManager, "the update of kube-controller-manager"),
    (Component::Scheduler, "the update of kube-scheduler"),
];

/// Time for the kubelet's first few pauses between restarts, and for Talos to read the pod's status.
const RECOVERY: Duration = Duration::from_secs(120);

/// A node that is to change.
pub struct Turn<'a> {
    pub job: &'a Job,
    /// What is left to do.
    pub change: Option<Change>,
    /// The node's, about its configs.
    pub warnings: &'a mut Vec<String>,
}

impl Turn<'_> {
    fn moves_a_pod(&self) -> bool {
        let both = self.change.as_ref().zip(self.job.config.as_ref());
        both.is_some_and(|(change, wanted)| moves_a_pod(change, wanted))
    }
}

pub struct Order<'a> {
    pub task: &'a Apply,
    pub cluster: &'a Cluster,
    pub rollout: &'a Rollout<'a>,
    pub context: &'a Context,
}

impl Order<'_> {
    pub async fn carry_out(&self, turns: &mut [Turn<'_>]) -> Result<()> {
        for turn in turns.iter_mut().filter(|turn| turn.moves_a_pod()) {
            self.await_restarts(turn).await?;
        }
        // The passes need a healthy cluster, which a program that is down may need its new config for.
        self.pass("the repair", turns, |change, wanted| {
            let fault = change.fault.filter(|_| moves_a_pod(change, wanted))?;
            Some(Component::ALL.into_iter().filter(|component| *component != fault).collect())
        })
        .await?;
        self.await_earlier_passes(turns).await?;
        // A node that is ailing has the least to lose.
        turns.sort_by_key(|turn| {
            turn.change.as_ref().map(|it| (!it.before.is_control_plane(), it.fault.is_none()))
        });
        for (component, work) in PASSES {
            let later = Vec::from_iter(Component::ALL.into_iter().skip_while(|it| *it != component).skip(1));
            self.pass(work, turns, |change, wanted| moves(component, change, wanted).then(|| later.clone()))
                .await?;
        }
        self.pass("the change", turns, |_, _| Some(Vec::new())).await
    }

    /// A program that has lost its API server exits. That must not pass for a fault, whose repair would put it ahead.
    async fn await_restarts(&self, turn: &mut Turn<'_>) -> Result<()> {
        let (node, Some(change)) = (&turn.job.node, &mut turn.change) else { return Ok(()) };
        let patience = RECOVERY.min(self.task.care.timeout());
        let mut wait = self.cluster.wait(format!("the programs of {node}"), patience);
        while let Some(program) = change.fault.filter(|program| *program != Component::ApiServer) {
            if wait.again(Error::failed(format!("{program} is down"))).await.is_err() {
                break;
            }
            let programs = Programs::all(&self.cluster.reach(node).await?).await;
            change.fault = programs.map_err(|failure| node.blame(failure))?.faults().into_keys().next();
        }
        Ok(())
    }

    /// A run that was killed may have left an API server with its new config, and still running the old.
    async fn await_earlier_passes(&self, turns: &mut [Turn<'_>]) -> Result<()> {
        if turns.iter().any(Turn::moves_a_pod) {
            sleep(REACTION).await;
            self.rollout.require_health().await.context("did not go on with the upgrade of Kubernetes")?;
            turns.iter_mut().filter_map(|turn| turn.change.as_mut()).for_each(|change| change.fault = None);
        }
        Ok(())
    }

    /// `choose` says whether a node takes part, and which of its programs must wait.
    async fn pass(
        &self,
        work: &'static str,
        turns: &mut [Turn<'_>],
        choose: impl Fn(&Change, &MachineConfig) -> Option<Vec<Component>>,
    ) -> Result<()> {
        let mut chosen = Vec::new();
        for turn in turns {
            let (job, Some(change)) = (turn.job, &turn.change) else { continue };
            if let Some(waiting) = choose(change, job.config()?) {
                let (target, is_ailing) =
                    (job.config()?.holding_back(&waiting, &change.before)?, change.fault.is_some());
                chosen.push((turn, target, is_ailing));
            }
        }
        let mut ailing = chosen.iter().filter(|(.., is_ailing)| *is_ailing).count();
        let mut course =
            Course::new(work, self.cluster, chosen.iter().map(|(turn, ..)| &turn.job.node).collect());
        for (turn, target, is_ailing) in chosen {
            ailing -= usize::from(is_ailing);
            course.record(self.advance(turn, &target, ailing > 0).await)?;
        }
        Ok(())
    }

    async fn advance(
        &self,
        turn: &mut Turn<'_>,
        target: &MachineConfig,
        more_are_ailing: bool,
    ) -> Result<()> {
        let Self { task, cluster, rollout, .. } = *self;
        let (job, is_last) = (turn.job, target.text == turn.job.config()?.text);
        let change = if is_last { turn.change.take() } else { self.plan(job, target).await? };
        if let Some(change) = &change {
            let update =
                Update { task, cluster, rollout, node: &job.node, wanted: target, change, more_are_ailing };
            *turn.warnings = update.carry_out().await?;
        }
        if !is_last {
            turn.change = self.plan(job, job.config()?).await?;
        }
        Ok(())
    }

    async fn plan(&self, job: &Job, target: &MachineConfig) -> Result<Option<Change>> {
        let client = self.cluster.reach(&job.node).await?;
        change::plan(self.cluster, &client, job, target, self.context)
            .await
            .map_err(|error| job.node.blame(error))
    }
}

fn moves(component: Component, change: &Change, wanted: &MachineConfig) -> bool {
    wanted.is_control_plane()
        && !change.only_saves
        && change.before.image(component) != wanted.image(component)
}

fn moves_a_pod(change: &Change, wanted: &MachineConfig) -> bool {
    PASSES.iter().any(|(component, _)| moves(*component, change, wanted))
}
