//! Differences between the talconfig and the cluster that applying configs does not mend.

use std::collections::BTreeSet;

use futures_util::future::join_all;

use super::Job;
use crate::error::Result;
use crate::kube;
use crate::modules::talos::kubernetes;
use crate::talos::Version;
use crate::talos::api::{Address, Client};
use crate::talos::cluster::{Cluster, Installer, Node, etcd};

/// A machine that something in the cluster knows of.
struct Sighting {
    name: String,
    addresses: Vec<String>,
}

/// Each difference, with its remedy.
pub async fn find(cluster: &Cluster, jobs: &[Job], asks_kubernetes: bool) -> Result<Vec<String>> {
    let clients = join_all(cluster.nodes.iter().map(|node| cluster.connect(&node.address))).await;
    let answering: Vec<_> =
        cluster.nodes.iter().zip(clients).filter_map(|(node, client)| Some((node, client.ok()?))).collect();
    let mut drift = Vec::new();
    for job in jobs {
        if let Some((node, client)) = answering.iter().find(|(node, _)| node.address == job.node.address) {
            drift.extend(other_image(job, client).await.map_err(|error| node.blame(error))?);
        }
    }
    drift.extend(unlisted(cluster, &answering, asks_kubernetes).await?.into_iter().map(|name| {
        format!(
            "{name} is in the cluster and not in the talconfig: list it there again, or remove it with \
             playbooks/talos_remove.yml"
        )
    }));
    Ok(drift)
}

async fn other_image(job: &Job, client: &Client) -> Result<Option<String>> {
    let image = job.node.installer_image.as_deref().or_else(|| job.config.as_ref()?.installer_image());
    let Some(target) = image.and_then(|image| Installer::new(image, None).ok()) else { return Ok(None) };
    let (version, extensions) = match tokio::try_join!(client.version(), client.extensions()) {
        // It has just gone down, which the wait for health reports.
        Err(failure) if failure.is_passing() => return Ok(None),
        other => other?,
    };
    let (name, release) = (job.node.name(), Version::parse(&version)?);
    let difference = match release.cmp(&target.release) {
        _ if target.is_running(&release, &extensions) => return Ok(None),
        std::cmp::Ordering::Less => {
            format!("Talos {release}, not {}: run playbooks/talos_upgrade.yml", target.release)
        }
        std::cmp::Ordering::Equal => {
            "the image of another schematic: run playbooks/talos_upgrade.yml".to_owned()
        }
        std::cmp::Ordering::Greater => {
            format!("Talos {release}, not {}: raise talosVersion to match", target.release)
        }
    };
    Ok(Some(format!("{name} runs {difference}")))
}

/// No one source is whole: discovery may be off, and a dead worker is known to Kubernetes alone.
async fn unlisted(
    cluster: &Cluster,
    answering: &[(&Node, Client)],
    asks_kubernetes: bool,
) -> Result<Vec<String>> {
    let Some((_, client)) = answering.first() else { return Ok(Vec::new()) };
    let members = etcd::members(cluster).await;
    let mut sightings: Vec<_> = members
        .iter()
        .map(|member| Sighting {
            name: member.hostname.clone(),
            addresses: etcd::peer_addresses(member).iter().map(|address| address.host().to_owned()).collect(),
        })
        .collect();
    let discovered = client.members().await.unwrap_or_default().into_iter();
    sightings.extend(
        discovered.map(|member| Sighting {
            name: member.hostname,
            addresses: member.addresses.unwrap_or_default(),
        }),
    );
    if asks_kubernetes && !members.is_empty() {
        let nodes = async { kubernetes::nodes(&*kubernetes::connect(cluster).await?).await }
            .await
            .unwrap_or_default();
        let runs_talos =
            |node: &&kube::Json| kube::text(node, "/status/nodeInfo/osImage").starts_with("Talos");
        sightings.extend(nodes.iter().filter(runs_talos).map(|node| {
            Sighting {
                name: kube::name(node).to_owned(),
                addresses: kube::items(node, "/status/addresses")
                    .iter()
                    .map(|it| kube::text(it, "/address").to_owned())
                    .collect(),
            }
        }));
    }
    let is_listed = |name: &String| cluster.nodes.iter().any(|node| node.is_called(name));
    let recorded = cluster.known.addresses()?.into_iter().filter(|address| !is_listed(address));
    let answers = recorded.map(|address| async {
        let name = cluster.connect(&Address::parse(&address).ok()?).await.ok()?.node_name().await.ok()?;
        Some(Sighting { name, addresses: vec![address] })
    });
    sightings.extend(join_all(answers).await.into_iter().flatten());

    // A listed node may go by a name that the talconfig does not have, and be reached at an address that it does not hold.
    let names = join_all(answering.iter().map(|(_, client)| client.node_name())).await;
    let mut seen: BTreeSet<_> = names.into_iter().flatten().map(|name| short(&name)).collect();
    seen.extend(cluster.nodes.iter().filter_map(|node| node.hostname.as_deref()).map(short));
    sightings
        .retain(|sighting| !sighting.addresses.iter().any(is_listed) && seen.insert(short(&sighting.name)));
    let describe = |Sighting { name, addresses }| match addresses.first() {
        Some(address) => format!("{name} ({address})"),
        None => name,
    };
    Ok(sightings.into_iter().map(describe).collect())
}

/// Kubernetes has a node's name in lower case, and usually without its domain.
fn short(name: &str) -> String {
    name.split('.').next().unwrap_or(name).to_lowercase()
}
