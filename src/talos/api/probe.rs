//! Finds out what is at an address, without telling a stranger anything.

use std::time::Duration;

use super::tls::{self, Handshake};
use super::{Address, Cause, Client, Failure, Fingerprint, Identity, Reply};

pub enum NodeState {
    /// Verified in both directions.
    Ours(Client),
    Maintenance(Maintenance),
    /// It demands a client certificate, and its own is not from our CA.
    Foreign,
}

/// Anybody can claim to be in maintenance mode. Only the fingerprint, or the caller's records, can vouch for it.
pub struct Maintenance {
    pub fingerprint: Fingerprint,
    /// Connected to the holder of that key.
    pub client: Client,
}

/// Only an unknown issuer leads to an unverified handshake. Silence, and wrong dates or names, are failures.
pub async fn probe(address: &Address, identity: Option<&Identity>) -> Reply<NodeState> {
    if let Some(client) = verified(address, identity).await? {
        return Ok(NodeState::Ours(client));
    }
    let fingerprint = match tls::handshake(address).await? {
        Handshake::Open(fingerprint) => fingerprint,
        // A node that has just been given our config changes its certificate between two handshakes.
        Handshake::WantsClientCertificate => {
            return Ok(verified(address, identity).await?.map_or(NodeState::Foreign, NodeState::Ours));
        }
    };
    let changing = |what: String| {
        Failure::new(Cause::NotReady, format!("it is entering or leaving maintenance mode: {what}"))
    };
    let client = match Client::connect_pinned(address, fingerprint).await {
        Err(failure) if failure.cause == Cause::Certificate => return Err(changing(failure.to_string())),
        other => other?,
    };
    match client.status().await?.stage.as_str() {
        "maintenance" => Ok(NodeState::Maintenance(Maintenance { fingerprint, client })),
        stage => Err(changing(format!("its stage is {stage}"))),
    }
}

async fn verified(address: &Address, identity: Option<&Identity>) -> Reply<Option<Client>> {
    let Some(identity) = identity else { return Ok(None) };
    match Client::connect(address, identity).await {
        Ok(client) => client.version().await.map(|_| Some(client)),
        Err(failure) if failure.cause == Cause::UnknownIssuer => Ok(None),
        Err(failure) => Err(failure),
    }
}

/// Whether a node that belongs to some cluster answers at `address` within two seconds.
pub async fn is_configured(address: &str) -> bool {
    let Ok(address) = Address::parse(address) else { return false };
    let handshake = tokio::time::timeout(Duration::from_secs(2), tls::handshake(&address)).await;
    matches!(handshake, Ok(Ok(Handshake::WantsClientCertificate)))
}
