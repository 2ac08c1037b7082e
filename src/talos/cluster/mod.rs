//! The nodes of one cluster: reaching them, judging their health, and what rplay remembers about them.

pub mod etcd;
pub mod floating;
pub mod hardware;
pub mod health;
mod installer;
mod known_nodes;
pub mod kubeconfig;
mod lock;
pub mod logs;
mod machine_config;
mod programs;
mod repairs;
mod route;
mod selector;
mod stepping;
mod wait;
mod wipe;

use std::fmt;
use std::path::PathBuf;
use std::time::Duration;

use futures_util::StreamExt;
use futures_util::stream::FuturesUnordered;

use super::api::{self, Address, Cause, Client, Identity, NodeState, Reply};
use crate::error::{Error, Result, did_you_mean};
pub use installer::Installer;
pub use known_nodes::{KnownNodes, Record};
pub use lock::lock_folder;
pub use machine_config::{Component, MachineConfig, NEVER_REBOOTS};
pub use programs::{Faults, Programs};
pub use repairs::{Recovery, Removed, Repairs, Restoring};
pub use wait::{Progress, Wait};
pub use wipe::Wipe;

#[derive(Clone)]
pub struct Node {
    pub address: Address,
    /// Where it answers until its config has moved it to `address`.
    pub former_address: Option<Box<Address>>,
    pub hostname: Option<String>,
    /// The name of a talconfig entry that stands for several machines.
    pub group: Option<String>,
    /// None when only the node itself can say.
    pub control_plane: Option<bool>,
    pub config_file: Option<PathBuf>,
    /// Stands in for `config_file` in a dry run, which writes no files.
    pub content: Option<String>,
    pub installer_image: Option<String>,
}

impl Node {
    pub fn at(address: Address) -> Self {
        Self {
            address,
            former_address: None,
            hostname: None,
            group: None,
            control_plane: None,
            config_file: None,
            content: None,
            installer_image: None,
        }
    }

    pub fn name(&self) -> String {
        self.hostname.clone().unwrap_or_else(|| self.address.to_string())
    }

    /// Whether `name` is this node's host name or address.
    pub fn is_called(&self, name: &str) -> bool {
        self.hostname.as_deref() == Some(name)
            || self.address.host() == name
            || Address::parse(name).is_ok_and(|address| address == self.address)
    }

    /// Names this node in `error`.
    pub fn blame(&self, error: impl Into<Error>) -> Error {
        error.into().context(format_args!("Talos node {self}"))
    }
}

impl fmt::Display for Node {
    fn fmt(&self, formatter: &mut fmt::Formatter<'_>) -> fmt::Result {
        match &self.hostname {
            Some(hostname) => write!(formatter, "{hostname} ({})", self.address),
            None => self.address.fmt(formatter),
        }
    }
}

pub fn find_node<'a>(nodes: &'a [Node], name: &str) -> Result<&'a Node> {
    nodes.iter().find(|node| node.is_called(name)).ok_or_else(|| {
        let listed: Vec<_> = nodes.iter().map(Node::to_string).collect();
        Error::failed(format!("'{name}' is not one of the nodes: {}", listed.join(", ")))
            .with_hint(did_you_mean(name, nodes.iter().map(Node::name)))
    })
}

/// One error that holds them all, with the first hint.
pub fn join_errors(errors: Vec<Error>) -> Option<Error> {
    let messages: Vec<_> = errors.iter().map(Error::message).collect();
    let joined = Error::failed(messages.join("; ")).with_hint(errors.iter().find_map(Error::hint));
    (!errors.is_empty()).then_some(joined)
}

/// All the values, or every failure.
pub fn all_or_errors<T>(results: Vec<Result<T>>) -> Result<Vec<T>> {
    let errors = results.iter().filter_map(|result| result.as_ref().err().cloned()).collect();
    join_errors(errors).map_or_else(|| results.into_iter().collect(), Err)
}

pub struct Cluster {
    /// None when there is no talosconfig yet. Then only nodes in maintenance mode can be read.
    pub identity: Option<Identity>,
    /// The talosconfig's context.
    pub name: String,
    /// Every node, whether or not the task acts on it.
    pub nodes: Vec<Node>,
    pub known: KnownNodes,
    /// How long a node may take to answer at first.
    pub connect_timeout: Duration,
    pub progress: Progress,
}

impl Cluster {
    pub fn wait(&self, goal: impl Into<String>, timeout: Duration) -> Wait<'_> {
        Wait::new(self, goal.into(), timeout)
    }

    pub fn possible_control_planes(&self) -> impl Iterator<Item = &Node> {
        self.nodes.iter().filter(|node| node.control_plane != Some(false))
    }

    /// One attempt, which also fails while the node is on its way to a reboot.
    pub async fn connect_settled(&self, node: &Node) -> Reply<Client> {
        let client = self.connect(&node.address).await?;
        client.require_settled().await?;
        Ok(client)
    }

    pub async fn is_in_maintenance(&self, address: &Address) -> bool {
        matches!(api::probe(address, self.identity.as_ref()).await, Ok(NodeState::Maintenance(_)))
    }

    /// First contact. Waits out silence, and nothing else.
    pub async fn reach(&self, node: &Node) -> Result<Client> {
        let mut wait = self.wait(format!("Talos node {node}"), self.connect_timeout).on(node, logs::MACHINED);
        loop {
            match self.connect_settled(node).await {
                Err(failure) if failure.is_passing() => wait.again(failure).await?,
                other => return other.map_err(|failure| node.blame(failure)),
            }
        }
    }

    /// Waits for a boot other than `earlier_boot`. Certificates can be wrong until the node has set its clock.
    pub async fn await_boot(
        &self,
        node: &Node,
        earlier_boot: Option<&[u8]>,
        timeout: Duration,
    ) -> Result<Client> {
        let mut wait = self.wait(format!("Talos node {node} to boot"), timeout).on(node, logs::MACHINED);
        loop {
            match self.look_for_boot(node, earlier_boot).await {
                Ok(client) => return Ok(client),
                Err(obstacle) => wait.again(obstacle).await?,
            }
        }
    }

    pub async fn look_for_boot(&self, node: &Node, earlier_boot: Option<&[u8]>) -> Result<Client> {
        let client = self.connect_settled(node).await.map_err(|failure| match failure.cause {
            Cause::UnknownIssuer => Error::failed("it does not show this cluster's certificate"),
            _ => failure.into(),
        })?;
        if earlier_boot.is_some() && earlier_boot == Some(&client.boot_id().await?) {
            return Err(Error::failed("it has not gone down"));
        }
        Ok(client)
    }

    /// The answer of whichever control plane gives one first. Waits out silence for `timeout`.
    pub async fn ask_any_control_plane<T, F: Future<Output = Reply<T>>>(
        &self,
        timeout: Duration,
        ask: impl Fn(Client) -> F,
    ) -> Result<(Node, T)> {
        let mut wait = self.wait("a Talos control plane", timeout);
        loop {
            let mut attempts = FuturesUnordered::new();
            for node in self.possible_control_planes() {
                let ask = &ask;
                attempts.push(async move {
                    (node, async { ask(self.connect(&node.address).await?).await }.await)
                });
            }
            let (mut errors, mut may_pass) = (Vec::new(), false);
            while let Some((node, answer)) = attempts.next().await {
                match answer {
                    Ok(answer) => return Ok((node.clone(), answer)),
                    Err(failure) => {
                        may_pass |= failure.is_passing();
                        errors.push(node.blame(failure));
                    }
                }
            }
            let error =
                join_errors(errors).unwrap_or_else(|| Error::failed("none of the nodes is a control plane"));
            if !may_pass {
                return Err(error);
            }
            wait.again(error).await?;
        }
    }
}
