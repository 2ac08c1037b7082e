//! `rplay.k8s.preflight`

use std::time::Duration;

use super::connection::{ApiConnection, authorities, not_yet};
use crate::error::{Error, Result};
use crate::kube::{Access, Cluster};
use crate::modules::{Action, Call, Conduct, Module, Outcome, Place, arguments};
use crate::waiting::Deadline;

pub const MODULE: Module = Module::action::<Preflight>(
    "rplay.k8s.preflight",
    "Find an address at which the Kubernetes API is healthy.",
    Place::Controller,
    Conduct::Reads,
);

const ROUND_PAUSE: Duration = Duration::from_millis(500);

arguments! {
    struct Preflight {
        /// Where to ask `/healthz` when the usual server does not answer: URLs, or hosts on the same port.
        fallback_servers: Vec<String> = default(""),
        /// Seconds to keep trying. Every server is asked at least once.
        timeout: u64 = default("60"),
        /// Seconds that one server gets to answer.
        probe_timeout: u64 = default("5"),
        /// The certificate of a CA, as PEM. The server must prove to be that CA's, whatever the kubeconfig trusts.
        authority: Option<String>,
        connection: ApiConnection,
    }
}

impl Action for Preflight {
    const RUNS_IN_CHECK_MODE: bool = true;

    async fn run(self, call: &Call) -> Result<Outcome> {
        let access = Access { authorities: authorities(&self.authority)?, ..self.connection.access(call)? };
        if let Some(unknown) = not_yet(call, &access) {
            return Ok(unknown);
        }
        let usual = Cluster::connect(&access).await?.server().to_owned();
        let mut candidates = vec![(usual.clone(), access.clone())];
        for server in self.fallback_servers.iter().map(|server| with_port_of(&usual, server)) {
            if candidates.iter().all(|(known, _)| *known != server) {
                candidates.push((server.clone(), Access { server: Some(server), ..access.clone() }));
            }
        }
        let deadline = Deadline::after(Duration::from_secs(self.timeout)).pausing(ROUND_PAUSE);
        let limit = Duration::from_secs(self.probe_timeout.max(1));
        loop {
            let mut faults: Vec<Error> = Vec::new();
            for (server, access) in &candidates {
                call.report_progress(format!("asking {server}/healthz"));
                match async { Cluster::connect(access).await?.check_health(limit).await }.await {
                    Ok(()) => {
                        let outcome =
                            Outcome::ok().with("server", server).with("fallback", !faults.is_empty());
                        let warnings = faults.first().map(|fault| format!("{fault}; using {server} instead"));
                        return Ok(Outcome { warnings: warnings.into_iter().collect(), ..outcome });
                    }
                    Err(fault) => faults.push(fault),
                }
            }
            // Waiting does not cure the wrong keys.
            let hopeless =
                faults.iter().all(|it| it.message().contains("certificate") || it.message().contains("(401"));
            if hopeless || deadline.has_passed() {
                let lines: Vec<&str> = faults.iter().map(Error::message).collect();
                return Err(Error::failed(lines.join("\n")).with_hint(match hopeless {
                    true => "check that the kubeconfig belongs to this cluster",
                    false => {
                        "check the network path to the cluster, or name a server that this machine can reach"
                    }
                }));
            }
            deadline.pause().await;
        }
    }
}

fn with_port_of(usual: &str, server: &str) -> String {
    let port = url::Url::parse(usual).ok().and_then(|url| url.port_or_known_default()).unwrap_or(6443);
    match server.trim() {
        url if url.contains("://") => url.trim_end_matches('/').to_owned(),
        address if address.parse::<std::net::Ipv6Addr>().is_ok() => format!("https://[{address}]:{port}"),
        with_port if with_port.contains(':') => format!("https://{with_port}"),
        host => format!("https://{host}:{port}"),
    }
}
