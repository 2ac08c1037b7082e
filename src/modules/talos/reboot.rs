//! `rplay.talos.reboot`: reboots nodes one at a time.

use super::course::Course;
use super::nodes::Selection;
use super::rollout::{Care, Rollout, unless_silent};
use crate::error::Result;
use crate::modules::{Action, Call, Conduct, Module, Outcome, Place, arguments};
use crate::talos::cluster::Node;

pub const MODULE: Module = Module::action::<Reboot>(
    "rplay.talos.reboot",
    "Reboot Talos nodes one at a time, each drained first",
    Place::Controller,
    Conduct::Unrepeatable,
);

arguments! {
    struct Reboot {
        selection: Selection,
        /// Go through the firmware instead of using kexec.
        power_cycle: bool = default("no"),
        care: Care,
    }
}

impl Action for Reboot {
    const RUNS_IN_CHECK_MODE: bool = true;

    async fn run(self, call: &Call) -> Result<Outcome> {
        let (cluster, nodes) = self.selection.open_existing(call)?;
        if !call.check_mode {
            for node in &nodes {
                cluster.reach(node).await?;
            }
            let rollout = Rollout::begin(&cluster, &self.care).await?;
            let mut course = Course::new("the reboot", &cluster, nodes.iter().collect());
            for node in &nodes {
                let reboot = async {
                    let client = rollout.approach(node).await?;
                    rollout
                        .restart(node, &client, async {
                            unless_silent(client.reboot(self.power_cycle).await)
                        })
                        .await
                };
                course.record(reboot.await)?;
            }
        }
        Ok(Outcome::changed().with("rebooted", nodes.iter().map(Node::name).collect::<Vec<_>>()))
    }
}
