//! The cluster's Kubernetes API, reached with credentials from a control plane.

use std::sync::Arc;
use std::time::Duration;

use futures_util::future::select_ok;

use crate::error::{Context, Error, Result};
use crate::kube::{self, Access, Json, Kubeconfig, Query};
use crate::talos::cluster::kubeconfig::Admin;
use crate::talos::cluster::{Cluster, Node, join_errors};

const PORT: u16 = 6443;
pub const ANSWER_DEADLINE: Duration = Duration::from_secs(10);

/// One attempt. Takes the cluster's endpoint or a control plane's own address, whichever is healthy first:
/// a virtual IP may be out of this machine's reach, or on its way to another node.
pub async fn connect(cluster: &Cluster) -> Result<Arc<kube::Cluster>> {
    let (_, text) = cluster
        .ask_any_control_plane(Duration::ZERO, |client| async move { client.kubeconfig().await })
        .await?;
    let mut servers = vec![Admin::parse(&text)?.server];
    servers.extend(
        cluster.possible_control_planes().map(|node| format!("https://{}", node.address.authority(PORT))),
    );
    let attempts = servers.into_iter().map(|server| Box::pin(connect_to(&text, server, ANSWER_DEADLINE)));
    Ok(select_ok(attempts).await.context("the Kubernetes API")?.0)
}

/// Waits for an API server to answer.
pub async fn reach(cluster: &Cluster, timeout: Duration) -> Result<Arc<kube::Cluster>> {
    let mut wait = cluster.wait("Kubernetes", timeout);
    loop {
        match connect(cluster).await {
            Ok(api) => return Ok(api),
            Err(obstacle) => wait.again(obstacle).await?,
        }
    }
}

/// Fails unless the API server at this URL is healthy.
pub async fn connect_to(kubeconfig: &str, server: String, limit: Duration) -> Result<Arc<kube::Cluster>> {
    let kubeconfig = Some(Kubeconfig::Text(kubeconfig.to_owned()));
    let api =
        kube::Cluster::connect(&Access { kubeconfig, server: Some(server), ..Access::default() }).await?;
    api.check_health(limit).await.map(|()| api)
}

pub async fn nodes(api: &kube::Cluster) -> Result<Vec<Json>> {
    api.list(&api.resource("v1", "Node").await?, &Query::default()).await
}

/// Fails unless every one of `names` has registered and, if `ready` is asked for, is Ready.
pub async fn check_nodes(api: &kube::Cluster, names: &[String], ready: bool) -> Result<()> {
    let nodes = nodes(api).await?;
    let problem = |name: &String| match nodes.iter().find(|node| kube::name(node) == name) {
        None => Some(Error::failed(format!("{name} has not registered with Kubernetes"))),
        Some(node) if ready && !is_ready(node) => Some(Error::failed(format!("{name} is not Ready"))),
        Some(_) => None,
    };
    join_errors(names.iter().filter_map(problem).collect()).map_or(Ok(()), Err)
}

/// A Node stays Ready for most of a minute after its machine has gone down, so it must be of this boot.
pub async fn check_ready(cluster: &Cluster, node: &Node, name: &str) -> Result<()> {
    let api = connect(cluster).await?;
    let object = api.get(&api.resource("v1", "Node").await?, None, name).await?.unwrap_or_default();
    check_ready_object(cluster, node, &object).await
}

pub async fn check_ready_object(cluster: &Cluster, node: &Node, object: &Json) -> Result<()> {
    let boot = cluster.connect(&node.address).await?.boot_id().await?;
    if kube::text(object, "/status/nodeInfo/bootID").as_bytes() != boot.trim_ascii() {
        return Err(Error::failed("its kubelet has not reported since the reboot"));
    }
    is_ready(object)
        .then_some(())
        .ok_or_else(|| Error::failed(format!("{} is not Ready", kube::name(object))))
}

pub fn is_ready(node: &Json) -> bool {
    let mut conditions = kube::items(node, "/status/conditions").iter();
    conditions.any(|condition| condition["type"] == "Ready" && condition["status"] == "True")
}
