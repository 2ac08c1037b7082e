//! The objects that the control planes have rendered from their configs.

use std::time::Duration;

use futures_util::future::join_all;

use crate::error::{Error, Result};
use crate::kube::{self, Json};
use crate::secrets::masker;
use crate::talos::Version;
use crate::talos::api::Manifest;
use crate::talos::cluster::{Cluster, Component, MachineConfig, Node, all_or_errors, logs};
use crate::warnings::warn;

/// From this minor version on, Talos lists what it has made, so that what it no longer makes can go.
const INVENTORY: u32 = 13;

pub struct Source {
    /// In the order in which they can be made.
    pub objects: Vec<Json>,
    pub keeps_inventory: bool,
}

struct ControlPlane<'a> {
    node: &'a Node,
    talos: Version,
    config: MachineConfig,
}

/// None, with a warning, while the upgrade has not reached every control plane.
pub async fn read(cluster: &Cluster, timeout: Duration, is_dry: bool) -> Result<Option<Source>> {
    let postpone = |reason: Error| {
        warn(reason.context("the bootstrap manifests were not synced"));
        Ok(None)
    };
    let readings = join_all(cluster.possible_control_planes().map(|node| describe(cluster, node))).await;
    let planes: Vec<_> = match all_or_errors(readings) {
        Ok(planes) => planes.into_iter().flatten().collect(),
        Err(silence) => return postpone(silence),
    };
    // Midway through an upgrade of Talos, the older one's manifests suit both.
    let Some(oldest) = planes.iter().min_by_key(|plane| &plane.talos) else { return Ok(None) };
    let images = |plane: &ControlPlane| {
        Component::ALL.map(|it| plane.config.image(it).and_then(|it| Version::of_image(it).ok()))
    };
    if let Some(other) = planes.iter().find(|plane| images(plane) != images(oldest)) {
        let text = format!("{} and {} run different versions of Kubernetes", oldest.node, other.node);
        return postpone(
            Error::failed(text).with_hint("the run that upgrades the last control plane syncs them"),
        );
    }

    let patience = if is_dry { Duration::ZERO } else { timeout };
    let mut wait = cluster
        .wait(format!("the manifests of {}", oldest.node), patience)
        .on(oldest.node, logs::CONTROLLERS);
    let manifests = loop {
        match rendered(cluster, oldest).await {
            Ok(manifests) => break manifests,
            Err(obstacle) if is_dry => return postpone(oldest.node.blame(obstacle)),
            Err(obstacle) => wait.again(obstacle).await?,
        }
    };
    let mut objects: Vec<_> = manifests.into_iter().flat_map(|manifest| manifest.objects).collect();
    objects
        .sort_by_key(|object| (object["kind"] != "Namespace", object["kind"] != "CustomResourceDefinition"));
    for fields in objects.iter_mut().filter_map(Json::as_object_mut) {
        fields.shift_remove("status");
    }
    Ok(Some(Source { objects, keeps_inventory: oldest.talos.minor >= INVENTORY }))
}

/// None for a worker, and for a machine that has yet to join.
async fn describe<'a>(cluster: &Cluster, node: &'a Node) -> Result<Option<ControlPlane<'a>>> {
    let reading = async {
        let client = cluster.connect(&node.address).await?;
        let config = MachineConfig::running_on(&client, masker()).await?;
        Result::<_>::Ok(ControlPlane { node, talos: Version::parse(&client.version().await?)?, config })
    };
    match reading.await {
        Ok(plane) => Ok(Some(plane).filter(|plane| plane.config.is_control_plane())),
        Err(error) if cluster.known.get(node)?.configured => Err(node.blame(error)),
        Err(_) => Ok(None),
    }
}

async fn rendered(cluster: &Cluster, plane: &ControlPlane<'_>) -> Result<Vec<Manifest>> {
    let manifests = cluster.connect(&plane.node.address).await?.manifests().await?;
    let proxy = manifests.iter().filter(|it| it.id == "10-kube-proxy").flat_map(|it| &it.objects);
    let mut images = proxy.flat_map(|it| kube::items(it, "/spec/template/spec/containers").first());
    match plane.config.image(Component::Proxy) {
        Some(wanted) if images.any(|container| container["image"] != wanted) => {
            Err(Error::failed("they are still those of its previous config"))
        }
        _ => Ok(manifests),
    }
}
