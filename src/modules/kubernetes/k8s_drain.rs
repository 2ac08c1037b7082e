//! `kubernetes.core.k8s_drain`

use std::time::Duration;

use super::connection::{ApiConnection, not_yet};
use crate::error::Result;
use crate::kube::Cluster;
use crate::kube::node::{self, Drain};
use crate::modules::arguments::Nested;
use crate::modules::{Action, Call, Conduct, Module, Outcome, Place, arguments, choices};

pub const MODULE: Module = Module::action::<K8sDrain>(
    "kubernetes.core.k8s_drain",
    "Drain, cordon or uncordon a node.",
    Place::Controller,
    Conduct::Converges,
);

/// What `wait_timeout: 0`, which asks for no limit, comes to.
const LONGEST_WAIT: Duration = Duration::from_secs(24 * 3600);

choices! { enum State { Cordon = "cordon", Drain = "drain", Uncordon = "uncordon" } }

arguments! {
    struct K8sDrain {
        /// The node.
        name: String,
        /// `drain` cordons the node and evicts its pods.
        state: State = default("drain"),
        /// Evict only pods with these labels.
        pod_selectors: Vec<String> = default("").aliases(&["label_selectors"]),
        /// Which pods may go, and how.
        delete_options: Nested<DeleteOptions> = default("{}"),
        connection: ApiConnection,
    }
}

arguments! {
    struct DeleteOptions {
        /// Seconds that each pod gets to stop, in place of its own setting.
        terminate_grace_period: Option<i64>,
        /// Also remove pods that no controller would replace.
        force: bool = default("false"),
        /// Leave the pods of DaemonSets, instead of failing.
        ignore_daemonsets: bool = default("false"),
        /// Also remove pods that have emptyDir volumes.
        delete_emptydir_data: bool = default("false"),
        /// Delete pods without regard to disruption budgets.
        disable_eviction: bool = default("false"),
        /// Seconds to wait for the pods to be gone. Without it, the task does not wait for that.
        wait_timeout: Option<u64>,
        /// Has no effect: rplay watches, and does not poll.
        _wait_sleep: u64 = named("wait_sleep").default("5"),
    }
}

impl Action for K8sDrain {
    const RUNS_IN_CHECK_MODE: bool = true;

    async fn run(self, call: &Call) -> Result<Outcome> {
        let access = self.connection.access(call)?;
        if let Some(unknown) = not_yet(call, &access) {
            return Ok(unknown);
        }
        let cluster = Cluster::connect(&access).await?;
        if self.state != State::Drain {
            let schedulable = self.state == State::Uncordon;
            let changed = match call.check_mode {
                true => node::is_schedulable(&cluster, &self.name).await? != schedulable,
                false => node::set_schedulable(&cluster, &self.name, schedulable).await?,
            };
            return Ok(Outcome::changed_if(changed).with("result", self.marking(changed)));
        }
        call.report_progress(format!("draining {}", self.name));
        let drained = node::drain(&cluster, &self.name, &self.options(call.check_mode)).await?;
        let mut result = self.marking(drained.cordoned);
        if !drained.pods.is_empty() {
            result += &format!(" {} Pod(s) deleted from node.", drained.pods.len());
        }
        let outcome =
            Outcome::changed_if(drained.cordoned || !drained.pods.is_empty()).with("result", result);
        Ok(Outcome { warnings: drained.warnings, ..outcome })
    }
}

impl K8sDrain {
    fn options(&self, dry_run: bool) -> Drain {
        let given = &self.delete_options;
        Drain {
            timeout: match given.wait_timeout {
                None => Drain::default().timeout,
                Some(0) => LONGEST_WAIT,
                Some(seconds) => Duration::from_secs(seconds),
            },
            wait: given.wait_timeout.is_some(),
            force: given.force,
            ignore_daemonsets: given.ignore_daemonsets,
            delete_emptydir_data: given.delete_emptydir_data,
            disable_eviction: given.disable_eviction,
            // As in kubernetes.core, 0 does not mean "kill at once".
            grace_period: given.terminate_grace_period.filter(|seconds| *seconds > 0),
            pod_selectors: self.pod_selectors.clone(),
            dry_run,
        }
    }

    /// Playbooks test this text, so it is kubernetes.core's.
    fn marking(&self, changed: bool) -> String {
        let mark = if self.state == State::Uncordon { "schedulable" } else { "unschedulable" };
        format!("node {} {}marked {mark}.", self.name, if changed { "" } else { "already " })
    }
}
