//! Whether the cluster has an etcd, and whether that etcd is whole.

use std::collections::BTreeSet;
use std::time::Duration;

use futures_util::StreamExt;
use futures_util::future::join_all;
use futures_util::stream::FuturesUnordered;

use super::{Cluster, Node, join_errors};
use crate::error::{Error, Result};
use crate::talos::api::{Address, Cause, Client, EtcdMember, Failure, NodeState, Reply};

pub enum ForeseenTasks {
    /// This control plane holds etcd data, whether or not its etcd runs.
    Exists(Node),
    /// Every control plane has shown that it holds none.
    Absent,
    /// None has shown any, and these could not show that they have none.
    Unknown(Error),
}

/// Asks every control plane once.
pub async fn survey(cluster: &Cluster) -> Result<ForeseenTasks> {
    let mut answers = FuturesUnordered::new();
    for node in cluster.possible_control_planes() {
        let was_configured = cluster.known.get(node)?.configured;
        answers.push(async move { (node, probe_for_data(cluster, node, was_configured).await) });
    }
    let (mut doubts, mut may_pass) = (Vec::new(), true);
    while let Some((node, answer)) = answers.next().await {
        match answer {
            Ok(true) => return Ok(ForeseenTasks::Exists(node.clone())),
            Ok(false) => {}
            Err(failure) => {
                may_pass &= failure.is_passing();
                doubts.push(node.blame(failure));
            }
        }
    }
    match join_errors(doubts) {
        None => survey_unlisted(cluster).await,
        Some(doubt) if may_pass => Ok(ForeseenTasks::Unknown(doubt)),
        Some(doubt) => Err(doubt),
    }
}

/// The list of nodes may be incomplete. These are on record, or discovered by the listed ones, and may be
/// control planes.
pub async fn unlisted(cluster: &Cluster) -> Result<Vec<Node>> {
    let is_listed = |name: &String| cluster.nodes.iter().any(|node| node.is_called(name));
    let mut discoveries = Vec::new();
    for node in cluster.possible_control_planes() {
        discoveries.push(async { cluster.connect(&node.address).await?.members().await });
    }
    let members = join_all(discoveries).await.into_iter().flatten().flatten();
    let discovered =
        members.filter(|member| member.machine_type != "worker").filter_map(|member| member.addresses);
    let mut names: BTreeSet<_> =
        discovered.filter(|addresses| !addresses.iter().any(is_listed)).flatten().collect();
    names.extend(cluster.known.addresses()?.into_iter().filter(|name| !is_listed(name)));
    Ok(names.iter().filter_map(|name| Address::parse(name).ok().map(Node::at)).collect())
}

/// Any of them may be gone for good, so only a verified answer counts.
async fn survey_unlisted(cluster: &Cluster) -> Result<ForeseenTasks> {
    let nodes = unlisted(cluster).await?;
    let answers = nodes
        .iter()
        .map(|node| async { Some(holds_data(&cluster.connect(&node.address).await.ok()?).await) });
    let mut survey = ForeseenTasks::Absent;
    for (node, answer) in nodes.iter().zip(join_all(answers).await) {
        match answer {
            Some(Ok(true)) => return Ok(ForeseenTasks::Exists(node.clone())),
            Some(Err(failure)) => survey = ForeseenTasks::Unknown(node.blame(failure)),
            Some(Ok(false)) | None => {}
        }
    }
    Ok(survey)
}

/// A control plane that holds etcd data, or None once all have shown that they hold none.
pub async fn find(cluster: &Cluster, timeout: Duration) -> Result<Option<Node>> {
    let mut wait = cluster.wait("every control plane to say whether it holds etcd data", timeout);
    loop {
        match survey(cluster).await? {
            ForeseenTasks::Exists(node) => return Ok(Some(node)),
            ForeseenTasks::Absent => return Ok(None),
            ForeseenTasks::Unknown(doubt) => {
                if let Err(error) = wait.again(doubt).await {
                    let nodes: Vec<_> = cluster.possible_control_planes().cloned().collect();
                    return Err(cluster.with_logs(error, &nodes, None).await);
                }
            }
        }
    }
}

async fn probe_for_data(cluster: &Cluster, node: &Node, was_configured: bool) -> Reply<bool> {
    let stranger = |what: &str| Err(Failure::new(Cause::UnknownIssuer, what));
    match cluster.probe(&node.address).await? {
        NodeState::Ours(client) => holds_data(&client).await,
        NodeState::Maintenance(_) if !was_configured => Ok(false),
        NodeState::Maintenance(_) => stranger("it was configured, and now claims maintenance mode"),
        NodeState::Foreign => stranger("it belongs to another cluster"),
    }
}

/// Asking for members is not enough: an etcd that is starting, or has no quorum, lists none.
pub async fn holds_data(client: &Client) -> Reply<bool> {
    let (_, control_plane, services) =
        tokio::try_join!(client.require_settled(), client.is_control_plane(), client.services())?;
    match services.iter().find(|service| service.id == "etcd") {
        _ if !control_plane => Ok(false),
        Some(etcd) if etcd.state == "Running" => Ok(true),
        Some(etcd) if ["Preparing", "Failed"].contains(&etcd.state.as_str()) => client.has_etcd_data().await,
        // Between two crashes it is `Waiting`, as it is before its folder is mounted.
        Some(etcd) if etcd.summary().contains("going to restart") => client.has_etcd_data().await,
        Some(etcd) => Err(Failure::new(Cause::NotReady, etcd.summary())),
        None => Err(Failure::new(Cause::NotReady, "its services have not started")),
    }
}

/// What one control plane's etcd says.
pub struct View {
    pub id: u64,
    pub members: Vec<EtcdMember>,
}

pub async fn view(client: &Client) -> Reply<View> {
    let status = client.etcd_status().await?;
    if !status.errors.is_empty() || status.leader == 0 {
        let reason = if status.errors.is_empty() { "no leader".to_owned() } else { status.errors.join(", ") };
        return Err(Failure::new(Cause::NotReady, format!("etcd reports: {reason}")));
    }
    Ok(View { id: status.member_id, members: client.etcd_members().await? })
}

/// Whether the node is a control plane whose etcd has a leader.
pub async fn works(client: &Client) -> bool {
    client.etcd_status().await.is_ok_and(|status| status.leader != 0)
}

/// What keeps these views from showing one etcd in which every member votes and answers.
pub(super) async fn problems(cluster: &Cluster, views: &[(&Node, View)]) -> Vec<Error> {
    let Some((first_node, first)) = views.first() else { return Vec::new() };
    let ids = |view: &View| view.members.iter().map(|member| member.id).collect::<BTreeSet<_>>();
    if let Some((other, _)) = views.iter().find(|(_, view)| ids(view) != ids(first)) {
        return vec![Error::failed(format!("{first_node} and {other} list different etcd members"))];
    }
    let checks = first.members.iter().map(|member| async move {
        let name = format!("etcd member {} ({:016x})", member.hostname, member.id);
        if member.is_learner {
            return Some(Error::failed(format!("{name} is still a learner")));
        }
        let answers = views.iter().any(|(_, view)| view.id == member.id) || answers(cluster, member).await;
        let hint = "if that machine is gone for good, remove it with playbooks/talos_remove.yml";
        (!answers).then(|| Error::failed(format!("{name} does not answer")).with_hint(hint))
    });
    join_all(checks).await.into_iter().flatten().collect()
}

/// The members, as any control plane with a working etcd lists them. Empty if none does.
pub async fn members(cluster: &Cluster) -> Vec<EtcdMember> {
    let ask = |client: Client| async move {
        // Without a running etcd, the call for members would hang until its deadline.
        match client.services().await?.iter().find(|service| service.id == "etcd") {
            Some(etcd) if etcd.is_healthy() => client.etcd_members().await,
            _ => Err(Failure::new(Cause::NotReady, "its etcd does not run")),
        }
    };
    cluster.ask_any_control_plane(Duration::ZERO, ask).await.map(|(_, members)| members).unwrap_or_default()
}

/// A control plane that holds etcd data although the working etcd does not list it. It can never join.
pub async fn outcast(cluster: &Cluster) -> Option<&Node> {
    let listed = members(cluster).await;
    let is_absent = |node: &&Node| !listed.is_empty() && !listed.iter().any(|member| is_node(member, node));
    for node in cluster.possible_control_planes().filter(is_absent) {
        let Ok(client) = cluster.connect(&node.address).await else { continue };
        if let Ok((true, name)) = tokio::try_join!(holds_data(&client), client.node_name()) {
            // It may have joined meanwhile, or go by another name and address there.
            let id = client.etcd_status().await.map(|status| status.member_id).ok();
            let is_it = |member: &EtcdMember| {
                is_node(member, node) || Some(member.id) == id || member.hostname == name || member.is_learner
            };
            let listed = members(cluster).await;
            if !listed.is_empty() && !listed.iter().any(is_it) {
                return Some(node);
            }
        }
    }
    None
}

pub fn is_node(member: &EtcdMember, node: &Node) -> bool {
    node.is_called(&member.hostname)
        || peer_addresses(member).iter().any(|peer| peer.host() == node.address.host())
}

pub fn peer_addresses(member: &EtcdMember) -> Vec<Address> {
    let address = |url: &String| Address::parse(url::Url::parse(url).ok()?.host_str()?).ok();
    member.peer_urls.iter().filter_map(address).collect()
}

/// For a member that is not among the nodes being checked.
pub async fn answers(cluster: &Cluster, member: &EtcdMember) -> bool {
    for address in peer_addresses(member) {
        if let Ok(client) = cluster.connect(&address).await
            && view(&client).await.is_ok_and(|view| view.id == member.id)
        {
            return true;
        }
    }
    false
}

/// Why one of them must not go down.
pub fn two_members() -> Error {
    Error::failed("etcd has two members, so it would lose its quorum while this one is down")
        .with_hint("add a third control plane first, or accept the outage by setting check_health to false")
}

/// Whether etcd is no worse off while `node` is down: its own etcd does not work, or all the others do.
pub async fn can_spare(cluster: &Cluster, node: &Node) -> bool {
    match async { view(&cluster.connect(&node.address).await?).await }.await {
        Ok(view) => problems(cluster, &[(node, view)]).await.is_empty(),
        Err(_) => true,
    }
}
