//! Refuses the changes of Kubernetes version that Talos would accept and that a cluster may not survive.

use std::ops::RangeInclusive;
use std::time::Duration;

use futures_util::future::join_all;

use super::Job;
use crate::error::{Error, Result};
use crate::secrets::masker;
use crate::talos::Version;
use crate::talos::cluster::{Cluster, Component, MachineConfig, Node, Programs, join_errors};
use crate::talos::config::Setting;

const OVERRIDE: &str = "allow_any_kubernetes_version";

/// A configured node.
struct Running<'a> {
    node: &'a Node,
    config: MachineConfig,
    programs: Programs,
    talos: Version,
}

impl Running<'_> {
    /// A config without an image runs Talos's default, which only the node can tell.
    fn release(&self, component: Component) -> Result<Version> {
        release(component, self.config.image(component).or(self.programs.image(component)))
    }
}

/// One program of one node that is to run another image than now or, on a new node, than the cluster's.
pub struct Move<'a> {
    pub node: &'a Node,
    pub config: &'a MachineConfig,
    pub component: Component,
    /// The minor versions that it enters. None for a patch release, or an image that tells no version.
    pub minors: RangeInclusive<u32>,
    pub is_new: bool,
}

pub struct Versions<'a> {
    running: Vec<Running<'a>>,
    /// The nodes that will get a config, with that config.
    wanted: Vec<(&'a Node, &'a MachineConfig)>,
}

impl<'a> Versions<'a> {
    /// `jobs` are the nodes that may get a config, and `new` those among them that are in maintenance mode.
    pub async fn read(
        cluster: &'a Cluster,
        jobs: &[&'a Job],
        new: &[&Node],
        timeout: Duration,
    ) -> Result<Self> {
        let is_among = |node: &Node, nodes: &[&Node]| nodes.iter().any(|other| other.address == node.address);
        let wanted: Vec<_> = jobs.iter().filter_map(|job| Some((&job.node, job.config.as_ref()?))).collect();
        let chosen: Vec<_> = wanted.iter().map(|(node, _)| *node).collect();
        let matters = |node: &&Node| {
            !is_among(node, new) && (node.control_plane != Some(false) || is_among(node, &chosen))
        };
        let nodes: Vec<_> = cluster.nodes.iter().filter(matters).collect();
        let mut patience = cluster.connect_timeout;
        for node in &chosen {
            // An earlier run has left it on trial, or rebooting.
            let record = cluster.known.get(node)?;
            if record.configured && (record.config_sent || record.cordoned) {
                patience = timeout;
            }
        }
        let mut wait = cluster.wait("the nodes to tell their Kubernetes versions", patience);
        loop {
            let readings = nodes.iter().map(|node| async move {
                let client = cluster.connect(&node.address).await?;
                let config = MachineConfig::running_on(&client, masker()).await?;
                let talos = Version::parse(&client.version().await?)?;
                Result::<Running>::Ok(Running {
                    node,
                    config,
                    talos,
                    programs: Programs::all(&client).await?,
                })
            });
            let (mut running, mut silent) = (Vec::new(), Vec::new());
            for (node, reading) in nodes.iter().zip(join_all(readings).await) {
                match reading {
                    Ok(reading) => running.push(reading),
                    Err(error) if cluster.identity.is_some() && cluster.known.get(node)?.configured => {
                        silent.push((*node, node.blame(error)));
                    }
                    Err(_) => {}
                }
            }
            // One API server tells enough about the cluster, but each node that is to change must speak for itself.
            let has_api_server = running.iter().any(|reading| reading.config.is_control_plane());
            silent.retain(|(node, _)| !has_api_server || (new.is_empty() && is_among(node, &chosen)));
            match join_errors(silent.into_iter().map(|(_, error)| error).collect()) {
                Some(obstacle) => wait.again(obstacle).await?,
                None => return Ok(Self { running, wanted }),
            }
        }
    }

    /// Whether a node of a cluster that exists is to run another version than now, of Kubernetes or of etcd.
    pub fn change(&self) -> bool {
        self.wanted.iter().any(|(node, config)| {
            let peer = || self.api_servers().next().filter(|_| config.is_control_plane());
            self.of(node).or_else(peer).is_some_and(|running| {
                let etcd = Setting::EtcdImage;
                !moves(Some(running), config).is_empty() || running.config.get(etcd) != config.get(etcd)
            })
        })
    }

    pub fn moves(&self) -> Vec<Move<'a>> {
        let mut all = Vec::new();
        for &(node, config) in &self.wanted {
            let peer = || self.api_servers().next().filter(|_| config.is_control_plane());
            let Some(running) = self.of(node).or_else(peer) else { continue };
            for component in moves(Some(running), config) {
                let ends =
                    running.release(component).ok().zip(release(component, config.image(component)).ok());
                let (from, to) = ends.map_or((0, 0), |(from, to)| (from.minor, to.minor));
                all.push(Move {
                    node,
                    config,
                    component,
                    minors: from + 1..=to,
                    is_new: self.of(node).is_none(),
                });
            }
        }
        all
    }

    pub fn check(&self) -> Result<()> {
        for (node, config) in &self.wanted {
            let running = self.of(node);
            for component in moves(running, config) {
                self.check_move(component, running, config).map_err(|error| node.blame(error))?;
            }
        }
        Ok(())
    }

    fn check_move(
        &self,
        component: Component,
        running: Option<&Running>,
        config: &MachineConfig,
    ) -> Result<()> {
        let api_servers = self.api_servers().map(|running| running.release(Component::ApiServer));
        let Some(oldest) = api_servers.collect::<Result<Vec<_>>>()?.into_iter().min() else { return Ok(()) };
        let to = release(component, config.image(component))?;
        let from = match running {
            Some(running) if component != Component::Proxy || running.config.image(component).is_some() => {
                running.release(component)?
            }
            // A new worker's kubelet may lag behind the cluster.
            _ if !config.is_control_plane() => oldest.clone().min(to.clone()),
            _ => oldest.clone(),
        };
        if to.minor < from.minor {
            return Err(Error::failed(format!("going from Kubernetes {from} to {to} is a downgrade"))
                .with_hint(format!("correct kubernetesVersion; an older release may not read what a newer one has stored ({OVERRIDE} lets it pass)")));
        }
        if let Some(from) = [&from, &oldest].into_iter().find(|from| to.minor > from.minor + 1) {
            return Err(Error::failed(format!("going from Kubernetes {from} to {to} skips a minor version"))
                .with_hint(format!(
                    "set kubernetesVersion to a 1.{} release and apply that first",
                    from.minor + 1
                )));
        }
        // Before 1.11, Talos does not check this itself.
        if let Some(Running { talos, .. }) =
            running.filter(|it| to.minor > *it.talos.kubernetes_minors().end())
        {
            return Err(Error::failed(format!("its Talos {talos} is too old for Kubernetes {to}"))
                .with_hint("run playbooks/talos_upgrade.yml first"));
        }
        let stays_behind = |running: &&Running| {
            self.wanted.iter().all(|(node, _)| node.address != running.node.address)
                && running.release(Component::ApiServer).is_ok_and(|release| release.minor < to.minor)
        };
        match self.api_servers().find(stays_behind).filter(|_| !config.is_control_plane()) {
            Some(behind) => Err(Error::failed(format!(
                "its kubelet {to} would be newer than the API server of {}",
                behind.node
            ))
            .with_hint("apply the control planes' configs first")),
            None => Ok(()),
        }
    }

    fn of(&self, node: &Node) -> Option<&Running<'a>> {
        self.running.iter().find(|running| running.node.address == node.address)
    }

    fn api_servers(&self) -> impl Iterator<Item = &Running<'a>> {
        self.running.iter().filter(|running| running.config.is_control_plane())
    }
}

/// The components whose image `config` changes. A new node has none to keep.
fn moves(running: Option<&Running>, config: &MachineConfig) -> Vec<Component> {
    let is_moved = |&component: &Component| {
        let is_essential = [Component::Kubelet, Component::ApiServer].contains(&component);
        (config.is_control_plane() || component == Component::Kubelet)
            && (is_essential || config.image(component).is_some())
            && running.is_none_or(|running| running.config.image(component) != config.image(component))
    };
    Component::ALL.into_iter().filter(is_moved).collect()
}

fn release(component: Component, image: Option<&str>) -> Result<Version> {
    image.ok_or_else(|| Error::failed("the config names no image")).and_then(Version::of_image).map_err(
        |error| {
            error
                .context(format_args!(
                    "cannot tell the version of {component}, so a change of it cannot be checked"
                ))
                .with_hint(format!("give its image a tag such as v1.35.2, or set {OVERRIDE}"))
        },
    )
}
