//! `rplay.talos.upgrade`: moves nodes to another Talos image, one at a time.

use futures_util::future::join_all;

use super::cordon;
use super::course::Course;
use super::nodes::Selection;
use super::rollout::{Care, Rollout, unless_silent};
use crate::error::{Error, Result};
use crate::modules::{Call, Context, Decision, Diff, Module, Outcome, Place, Resource, arguments};
use crate::secrets::masker;
use crate::talos::Version;
use crate::talos::api::{Client, Extensions};
use crate::talos::cluster::{Cluster, Installer, MachineConfig, Node, all_or_errors, etcd};
use crate::value::map;

pub const MODULE: Module = Module::resource::<Upgrade>(
    "rplay.talos.upgrade",
    "Upgrade Talos on nodes one at a time, each drained first, keeping their extensions",
    Place::Controller,
);

/// From this minor version on, installing an image and rebooting into it are separate calls.
const LIFECYCLE_API: u32 = 13;

arguments! {
    struct Upgrade {
        selection: Selection,
        /// The installer image. The default is each node's installer_image, or the one in its running config.
        image: Option<String>,
        /// Replaces that image's tag.
        version: Option<String>,
        /// Allow a downgrade, or a skipped minor version.
        allow_any_version: bool = default("no"),
        /// Allow an image that lacks extensions which a node has now.
        remove_extensions: bool = default("no"),
        /// Go through the firmware instead of using kexec.
        power_cycle: bool = default("no"),
        care: Care,
    }
}

struct Standing {
    node: Node,
    control_plane: bool,
    /// None for a worker, and where etcd does not answer.
    etcd_members: Option<usize>,
    release: Version,
    extensions: Extensions,
    target: Installer,
}

struct Plan {
    cluster: Cluster,
    due: Vec<Standing>,
    /// By a run that was interrupted.
    cordoned: Vec<Node>,
}

impl Resource for Upgrade {
    type Observed = Plan;
    type Plan = Plan;

    async fn observe(&self, context: &Context) -> Result<Plan> {
        let version =
            self.version.as_deref().filter(|text| !text.is_empty()).map(Version::parse).transpose()?;
        let (cluster, nodes) = self.selection.open_existing(context)?;
        let looks = nodes.iter().map(|node| async {
            let client = cluster.reach(node).await?;
            self.standing(node, &client, version.as_ref()).await.map_err(|error| node.blame(error))
        });
        let due = all_or_errors(join_all(looks).await)?;
        Ok(Plan { due, cordoned: cordon::left_cordoned(&cluster, &nodes)?, cluster })
    }

    fn decide(&self, mut plan: Plan) -> Result<Decision<Plan>> {
        plan.due.retain(|standing| !standing.target.is_running(&standing.release, &standing.extensions));
        plan.due.sort_by_key(|standing| !standing.control_plane);
        let (mut outcome, mut upgrades) = (Outcome::ok(), Vec::new());
        for standing @ Standing { node, release, target, .. } in &plan.due {
            self.check(standing).map_err(|error| node.blame(error))?;
            let (from, to) = (release.to_string(), target.release.to_string());
            outcome.diffs.push(Diff::new(
                node.name(),
                format!("{from}\n"),
                format!("{to} from {}\n", target.image),
            ));
            upgrades
                .push(map! { "name" => node.name(), "from" => from, "to" => to, "image" => &target.image });
        }
        let outcome = outcome.with("upgrades", upgrades);
        let has_work = !plan.due.is_empty() || !plan.cordoned.is_empty();
        Ok(if has_work { Decision::change(plan, outcome) } else { Decision::keep(outcome) })
    }

    async fn apply(&self, Plan { cluster, due, cordoned }: Plan, _: &Call, _: &mut Outcome) -> Result<()> {
        cordon::release(&cluster, &cordoned, &self.care).await?;
        let rollout = Rollout::begin(&cluster, &self.care).await?;
        let mut course =
            Course::new("the upgrade", &cluster, due.iter().map(|standing| &standing.node).collect());
        for standing in &due {
            course.record(self.upgrade(&cluster, &rollout, standing).await)?;
        }
        Ok(())
    }
}

impl Upgrade {
    async fn standing(&self, node: &Node, client: &Client, version: Option<&Version>) -> Result<Standing> {
        let (release, control_plane, extensions) =
            tokio::try_join!(client.version(), client.is_control_plane(), client.extensions())?;
        let image =
            match self.image.as_ref().filter(|image| !image.is_empty()).or(node.installer_image.as_ref()) {
                Some(image) => image.clone(),
                None => {
                    let config = MachineConfig::running_on(client, masker()).await?;
                    let missing = || {
                        Error::failed("its config names no installer").with_hint("give the argument 'image'")
                    };
                    config.installer_image().ok_or_else(missing)?.to_owned()
                }
            };
        let (release, target) = (Version::parse(&release)?, Installer::new(&image, version)?);
        if target.release.minor < release.minor {
            let config = MachineConfig::running_on(client, masker()).await?;
            if let Some(kind) = config.too_new_for(target.release.minor) {
                return Err(Error::failed(format!(
                    "Talos {} could not read the {kind} of its config",
                    target.release
                ))
                .with_hint("correct the version, or first give it a config without the documents of 1.14"));
            }
        }
        let mut etcd_members = None;
        if control_plane && !target.is_running(&release, &extensions) {
            etcd_members = client.etcd_members().await.ok().map(|members| members.len());
        }
        Ok(Standing { node: node.clone(), control_plane, etcd_members, release, extensions, target })
    }

    fn check(
        &self,
        Standing { release: from, target, extensions, etcd_members, .. }: &Standing,
    ) -> Result<()> {
        let to = &target.release;
        if to < from && !self.allow_any_version {
            return Err(Error::failed(format!("it runs {from}, so {to} would be a downgrade"))
                .with_hint("correct the version, or set allow_any_version"));
        }
        if to.minor.saturating_sub(from.minor) > 1 && !self.allow_any_version {
            return Err(Error::failed(format!("going from Talos {from} to {to} skips a minor version"))
                .with_hint(format!("upgrade to the latest 1.{} release first", from.minor + 1)));
        }
        if target.is_plain() {
            self.check_extensions(&extensions.names, "would remove", target)?;
        }
        // Talos's newer upgrade call no longer checks this itself.
        if *etcd_members == Some(2) && self.care.checks_health() {
            return Err(etcd::two_members());
        }
        Ok(())
    }

    fn check_extensions(&self, lost: &[String], verb: &str, target: &Installer) -> Result<()> {
        if lost.is_empty() || self.remove_extensions {
            return Ok(());
        }
        Err(Error::failed(format!("{} {verb} its extensions {}", target.image, lost.join(", ")))
            .with_hint("list them in the talconfig's schematic, or set remove_extensions"))
    }

    async fn upgrade<'a>(
        &self,
        cluster: &Cluster,
        rollout: &Rollout<'a>,
        standing: &'a Standing,
    ) -> Result<()> {
        let Standing { node, release, target, .. } = standing;
        let client = rollout.approach(node).await?;
        (cluster.progress)(format!("upgrading {node} from {release} to {}", target.release));
        let client = if release.minor >= LIFECYCLE_API {
            client
                .install(&target.image, self.care.timeout())
                .await
                .map_err(|failure| node.blame(failure))?;
            // Pulling takes long enough for another node to have failed meanwhile.
            let client = rollout.approach(node).await?;
            rollout
                .restart(node, &client, async { unless_silent(client.reboot(self.power_cycle).await) })
                .await?
        } else {
            let trigger = async {
                unless_silent(client.upgrade(&target.image, self.power_cycle, self.care.timeout()).await)
            };
            rollout.restart(node, &client, trigger).await?
        };

        let verify = async {
            let (version, extensions) = tokio::try_join!(client.version(), client.extensions())?;
            if !target.is_running(&Version::parse(&version)?, &extensions) {
                return Err(Error::failed(format!(
                    "it came back on its old image ({version}), not on {}",
                    target.image
                ))
                .with_hint("the installer failed or the new image did not boot; its console says why"));
            }
            let mut lost = standing.extensions.names.clone();
            lost.retain(|name| !extensions.names.contains(name));
            self.check_extensions(&lost, "has removed", target)
        };
        verify.await.map_err(|error| node.blame(error))
    }
}
