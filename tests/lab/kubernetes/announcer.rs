//! What Cilium would do with the API's address: answer at it, while every object that this takes is there.

use std::net::{IpAddr, SocketAddr, TcpListener};
use std::time::Duration;

use serde_json::{Value as Json, json};

use super::api::Api;

pub async fn run(api: Api, vip: SocketAddr, server: SocketAddr) {
    let mut forwarder = None;
    loop {
        if is_announced(&api, vip).await == Some(true) {
            forwarder
                .get_or_insert_with(|| tokio::spawn(super::forward(TcpListener::bind(vip).unwrap(), server)));
        } else if let Some(forwarder) = forwarder.take() {
            forwarder.abort();
        }
        tokio::time::sleep(Duration::from_millis(500)).await;
    }
}

async fn is_announced(api: &Api, vip: SocketAddr) -> Option<bool> {
    let list = async |path| api.get(path).await.ok()??["items"].as_array().cloned();
    let settings = api.get("/api/v1/namespaces/kube-system/configmaps/cilium-config").await.ok()??;
    let policies = list("/apis/cilium.io/v2alpha1/ciliuml2announcementpolicies").await?;
    let pools = list("/apis/cilium.io/v2/ciliumloadbalancerippools").await?;
    let services = list("/api/v1/namespaces/kube-system/services").await?;
    let service = services.iter().find(|service| leads_to_the_api(service, vip))?;
    let selects = |pool: &&Json| {
        let labels = pool["spec"]["serviceSelector"]["matchLabels"].as_object();
        labels.into_iter().flatten().all(|(name, value)| service["metadata"]["labels"][name] == *value)
    };
    let holds_it = |pool: &&Json| {
        pool["spec"]["blocks"]
            .as_array()
            .into_iter()
            .flatten()
            .any(|block| holds(block, vip.ip()) == Some(true))
    };
    // Pools that overlap are in conflict, and Cilium uses only one of them.
    let holders: Vec<_> = pools.iter().filter(holds_it).collect();
    Some(
        settings["data"]["enable-l2-announcements"] == "true"
            && policies.iter().any(|policy| policy["spec"]["loadBalancerIPs"] == true)
            && matches!(holders.as_slice(), [pool] if selects(pool)),
    )
}

/// The selector is the labels of Talos's API server pods.
fn leads_to_the_api(service: &Json, vip: SocketAddr) -> bool {
    let spec = &service["spec"];
    spec["type"] == "LoadBalancer"
        && service["metadata"]["annotations"]["lbipam.cilium.io/ips"] == vip.ip().to_string()
        && spec["selector"] == json!({"k8s-app": "kube-apiserver", "tier": "control-plane"})
        && spec["ports"][0]["port"] == vip.port()
        && spec["ports"][0]["targetPort"] == 6443
}

fn holds(block: &Json, address: IpAddr) -> Option<bool> {
    let bound = |name| block[name].as_str()?.parse::<IpAddr>().ok();
    let Some((network, length)) = block["cidr"].as_str().and_then(|cidr| cidr.split_once('/')) else {
        return Some((bound("start")?..=bound("stop")?).contains(&address));
    };
    let (IpAddr::V4(network), IpAddr::V4(address)) = (network.parse().ok()?, address) else { return None };
    Some((network.to_bits() ^ address.to_bits()).leading_zeros() >= length.parse().ok()?)
}
