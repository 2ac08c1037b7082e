//! Network faults that pass, and how long a piece of work waits for that.

use std::sync::Arc;
use std::time::Duration;

use crate::waiting::Deadline;

/// How Go, Rust and the servers word them. A name that does not exist and a 404 are not among them.
const PASSING: &[&str] = &[
    "no route to host",
    "network is unreachable",
    "network is down",
    "host is down",
    "connection refused",
    "connection reset",
    "connection abort",
    "connection lost",
    "connection closed",
    "closed network connection",
    "closed idle connection",
    "broken pipe",
    "i/o timeout",
    "handshake timeout",
    "handshake eof",
    "connection timed out",
    "operation timed out",
    "client.timeout",
    "timeout awaiting response",
    "deadline has elapsed",
    "did not answer within",
    "server misbehaving",
    "temporary failure in name resolution",
    "server sent goaway",
    "stream error: stream id",
    "when reading response body",
    "408 request timeout",
    "too many requests",
    "toomanyrequests",
    "500 internal server error",
    "500: internal server error",
    "bad gateway",
    "service unavailable",
    "gateway timeout",
    "gateway time-out",
    "currently unable to handle the request",
    "unable to return a response in the time allotted",
    "etcdserver: leader changed",
    "etcdserver: no leader",
    "etcdserver: request timed out",
];

pub(super) fn is_passing(message: &str) -> bool {
    let message = message.to_lowercase();
    // A template or a YAML file can end too early as well, and a chart can fail with any words.
    let is_the_charts = ["parse error", "execution error", "yaml:"].iter().any(|it| message.contains(it));
    let was_cut_off = message.trim_end().ends_with("eof") || message.contains("\": eof");
    !is_the_charts && (was_cut_off || PASSING.iter().any(|sign| message.contains(sign)))
}

#[derive(Clone)]
pub(super) struct Patience {
    /// For each request, and each run of Helm.
    pub length: Duration,
    /// For a server that has never answered. Requests queue up behind the first, so they share it.
    pub first_contact: Deadline,
    report: Arc<dyn Fn(String) + Send + Sync>,
}

tokio::task_local! {
    static PATIENCE: Patience;
}

/// Runs `work`, whose requests and Helm commands are repeated for `length` while a passing fault lasts.
pub async fn patiently<T>(
    length: Duration,
    report: Arc<dyn Fn(String) + Send + Sync>,
    work: impl Future<Output = T>,
) -> T {
    PATIENCE.scope(Patience { length, first_contact: Deadline::after(length), report }, work).await
}

pub(super) fn patience() -> Option<Patience> {
    PATIENCE.try_with(Patience::clone).ok()
}

pub(super) fn report_retry(fault: &str) {
    if let Some(patience) = patience() {
        (patience.report)(format!("trying again after: {}", fault.lines().next().unwrap_or_default()));
    }
}

#[cfg(test)]
mod tests {
    use super::is_passing;

    #[test]
    fn only_faults_that_can_pass_are_retried() {
        for (message, passes) in [
            (r#"Get "https://a:6443/version": dial tcp 10.0.0.1:6443: connect: no route to host"#, true),
            ("cannot reach the Kubernetes API at https://a: No route to host (os error 113)", true),
            (r#"Get "https://a/index.yaml": net/http: TLS handshake timeout"#, true),
            (r#"Get "https://a/index.yaml": EOF"#, true),
            ("failed to fetch https://a/b.tgz : 503 Service Unavailable", true),
            ("dial tcp: lookup a on 10.0.0.1:53: server misbehaving", true),
            ("dial tcp: lookup a on 10.0.0.1:53: no such host", false),
            ("failed to lookup address information: Name or service not known", false),
            ("failed to fetch https://a/index.yaml : 404 Not Found", false),
            ("tls: failed to verify certificate: x509: certificate signed by unknown authority", false),
            ("parse error at (demo/templates/a.yaml:3): unexpected EOF", false),
            ("context deadline exceeded", false),
        ] {
            assert_eq!(is_passing(message), passes, "{message}");
        }
    }
}
