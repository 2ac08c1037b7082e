//! The ways to a node: its own address, a control plane that passes calls on, and the address that it is leaving.

use std::pin::pin;
use std::time::Duration;

use futures_util::StreamExt;
use futures_util::stream::FuturesUnordered;
use tokio::time::timeout;

use super::{Cluster, Node};
use crate::talos::api::{self, Address, Cause, Client, Failure, NodeState, Reply};

/// Dropped packets make an attempt take seconds to fail, so the next way is tried meanwhile.
const HEAD_START: Duration = Duration::from_secs(1);
/// A control plane would go on dialling a dead node for twice as long.
const RELAY_DEADLINE: Duration = Duration::from_secs(10);

impl Cluster {
    /// One attempt by every way, verified at each hop.
    pub async fn connect(&self, address: &Address) -> Reply<Client> {
        first_answer(self.dial(address), self.detour(address)).await
    }

    /// Finds out what is at an address. Only a node of this cluster can be found by a detour.
    pub async fn probe(&self, address: &Address) -> Reply<NodeState> {
        let detour = async { self.detour(address).await.map(|found| found.map(NodeState::Ours)) };
        first_answer(api::probe(address, self.identity.as_ref()), detour).await
    }

    /// One attempt, straight from this machine.
    pub async fn dial(&self, address: &Address) -> Reply<Client> {
        let no_identity = || Failure::new(Cause::UnknownIssuer, "there is no talosconfig yet");
        Client::connect(address, self.identity.as_ref().ok_or_else(no_identity)?).await
    }

    /// Whether it answers promptly, and by way of a control plane.
    pub async fn is_behind_control_planes(&self, node: &Node) -> bool {
        matches!(timeout(3 * HEAD_START, self.connect(&node.address)).await, Ok(Ok(client)) if client.is_relayed())
    }

    /// Whether only the control planes find a machine there, which lacks their certificate, as a wiped one does.
    pub async fn is_stranger_to_control_planes(&self, address: &Address) -> bool {
        matches!(self.relay(address).await, Some(Err(failure)) if failure.cause == Cause::UnknownIssuer)
            && self.dial(address).await.is_err_and(|failure| failure.cause == Cause::Silence)
    }

    /// None if there is no other way to try.
    async fn detour(&self, address: &Address) -> Option<Reply<Client>> {
        let node = self.nodes.iter().find(|node| node.address == *address);
        if let Some(node) = node
            && let Some(client) = self.find_at_former_address(node).await
        {
            return Some(Ok(client));
        }
        if node.is_some_and(|node| node.control_plane == Some(true)) {
            return None;
        }
        self.relay(address).await
    }

    /// That address may have gone to another node since, so the name must match.
    async fn find_at_former_address(&self, node: &Node) -> Option<Client> {
        let address = node.former_address.as_deref()?;
        let client = first_answer(self.dial(address), self.relay(address)).await.ok()?;
        let name = client.node_name().await.ok()?;
        let short = |name: &str| name.split('.').next().map(str::to_lowercase);
        (short(&name) == short(node.hostname.as_deref()?)).then_some(client)
    }

    /// Reaches a worker through whichever control plane gets an answer first. None if none could be asked.
    async fn relay(&self, address: &Address) -> Option<Reply<Client>> {
        let relays = self.possible_control_planes().filter(|relay| relay.address != *address);
        let mut attempts = FuturesUnordered::new();
        for relay in relays {
            attempts.push(timeout(RELAY_DEADLINE, async move {
                let client = self.dial(&relay.address).await.ok()?.passing_on_to(address)?;
                match client.is_control_plane().await {
                    Ok(false) => Some(Ok(client)),
                    // To the relay, a name such as localhost means itself.
                    Ok(true) => None,
                    // Workers pass nothing on.
                    Err(failure) if matches!(failure.cause, Cause::Refused(_)) => None,
                    Err(failure) => Some(Err(failure)),
                }
            }));
        }
        let mut outcome = None;
        while let Some(attempt) = attempts.next().await {
            match attempt.ok().flatten() {
                Some(Ok(client)) => return Some(Ok(client)),
                failure => outcome = outcome.or(failure),
            }
        }
        outcome
    }
}

/// Only silence opens the detour: a wrong certificate at a node's address is a finding.
async fn first_answer<T>(
    direct: impl Future<Output = Reply<T>>,
    detour: impl Future<Output = Option<Reply<T>>>,
) -> Reply<T> {
    // Boxed, because every future that connects would otherwise hold both.
    let (mut direct, mut detour) = (pin!(direct), Box::pin(detour));
    let (answer, other) = match timeout(HEAD_START, &mut direct).await {
        Ok(answer) => (answer, None),
        Err(_) => tokio::select! {
            biased;
            answer = &mut direct => (answer, None),
            other = &mut detour => match other {
                Some(Ok(found)) => return Ok(found),
                other => (direct.await, Some(other)),
            },
        },
    };
    let silence = match answer {
        Err(failure) if failure.cause == Cause::Silence => failure,
        answer => return answer,
    };
    let other = match other {
        Some(other) => other,
        None => detour.await,
    };
    match other {
        Some(Ok(found)) => Ok(found),
        Some(Err(failure)) => Err(silence.and(failure)),
        None => Err(silence),
    }
}
