//! What the logs of failing nodes say, for the end of an error.

use std::time::Duration;

use futures_util::future::join_all;
use tokio::time::timeout;

use super::{Cluster, MachineConfig, Node, Programs};
use crate::error::Error;
use crate::secrets::masker;
use crate::talos::api::{Client, Log, Reply};

const LINES: u16 = 10;
const LONGEST_LINE: usize = 400;
/// One fault often takes other services down, on every node.
const MOST_LOGS: usize = 3;
/// The wait has failed already, and nobody should wait long to hear of it.
const PATIENCE: Duration = Duration::from_secs(10);

/// Talos's controllers, which make the network, the time and the programs' specs from the config.
pub const CONTROLLERS: &str = "controller-runtime";
/// The sequences, and the work before a service starts, such as pulling its image.
pub const MACHINED: &str = "machined";

impl Cluster {
    /// Adds the logs of what is failing on `nodes`. On a node that knows of no fault, that is `suspect`.
    pub async fn with_logs(&self, error: Error, nodes: &[Node], suspect: Option<&str>) -> Error {
        let readings = nodes.iter().map(|node| timeout(PATIENCE, self.excerpts(node, suspect)));
        let excerpts = join_all(readings).await.into_iter().flatten().flatten().flatten();
        let text: String = excerpts.take(MOST_LOGS).collect();
        Error::failed(format!("{error}{text}")).with_hint(error.hint())
    }

    /// Adds the log of a service that is known to be concerned, whatever else still ails on `node`.
    pub async fn with_log(&self, error: Error, node: &Node, service: &str) -> Error {
        let reading = async {
            let client = self.connect(&node.address).await?;
            Reply::Ok(read(&client, node, vec![Log::of(service)]).await.concat())
        };
        let text = timeout(PATIENCE, reading).await.ok().and_then(Result::ok).unwrap_or_default();
        Error::failed(format!("{error}{text}")).with_hint(error.hint())
    }

    async fn excerpts(&self, node: &Node, suspect: Option<&str>) -> Reply<Vec<String>> {
        let client = self.connect(&node.address).await?;
        let mut logs = failing(&client).await?;
        if logs.is_empty() {
            logs.extend(suspect.map(Log::of));
        }
        Ok(read(&client, node, logs).await)
    }
}

async fn read(client: &Client, node: &Node, logs: Vec<Log>) -> Vec<String> {
    if !logs.is_empty() {
        // A program may quote the config's secrets. A role that cannot read them still gets the logs.
        let _ = MachineConfig::running_on(client, masker()).await;
    }
    let (mut excerpts, mut shown) = (Vec::new(), Vec::new());
    for log in logs {
        // What has no log has not started, and whatever was to start it knows why.
        let starter = Log::of(if matches!(log, Log::Service(_)) { MACHINED } else { "kubelet" });
        for log in [log, starter] {
            if shown.contains(&log) {
                break;
            }
            let lines = quote(&client.last_lines(&log, LINES).await.unwrap_or_default());
            if !lines.is_empty() {
                excerpts.push(format!("\nthe log of {log} on {} ends:{lines}", node.name()));
                shown.push(log);
                break;
            }
        }
    }
    excerpts
}

/// The likeliest causes come first: a service that waits, and a pod, may only suffer from another's fault.
async fn failing(client: &Client) -> Reply<Vec<Log>> {
    let mut services = client.services().await?;
    services.retain(|service| service.is_ailing());
    let (waiting, others): (Vec<_>, Vec<_>) = services.iter().partition(|service| service.state == "Waiting");
    let mut logs: Vec<_> = others.iter().map(|service| Log::of(&service.id)).collect();
    if !waiting.is_empty() {
        logs.push(Log::of(CONTROLLERS));
    }
    if logs.is_empty() && client.is_control_plane().await.unwrap_or(false) {
        logs = Programs::static_pods(client).await.map(|pods| pods.failing_logs()).unwrap_or_default();
    }
    Ok(logs)
}

/// Secrets are masked before a line is cut, which could leave half of one.
fn quote(text: &str) -> String {
    let shown = |line: &str| {
        let plain = line.chars().map(|letter| if letter.is_control() { ' ' } else { letter });
        format!("\n    {}", plain.take(LONGEST_LINE).collect::<String>().trim_end())
    };
    let text = masker().mask(text);
    let lines: Vec<_> = text.lines().filter(|line| !line.trim().is_empty()).collect();
    lines[lines.len().saturating_sub(LINES.into())..].iter().copied().map(shown).collect()
}
