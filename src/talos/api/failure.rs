//! Why a call failed. What is safe to do next depends on it.

use std::fmt;

use rustls::{AlertDescription, CertificateError};
use tonic::Code;

use super::Address;
use crate::error::Error;

pub type Reply<T> = Result<T, Failure>;

#[derive(Clone, Debug)]
pub struct Failure {
    pub cause: Cause,
    message: String,
    hint: Option<&'static str>,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Cause {
    /// No connection, or no reply. A request that was sent may or may not have been carried out.
    Silence,
    /// The node answers, and is between two states.
    NotReady,
    /// The node's certificate is not from our CA: it is in maintenance mode, or in another cluster.
    UnknownIssuer,
    /// One side refused the other's certificate for its dates, names or key.
    Certificate,
    /// The node answered with this error.
    Refused(Code),
    /// The answer is not what Talos sends.
    Garbled,
}

const CHECK_CLOCKS: &str = "compare the clocks of the node and of this machine; a node that cannot reach \
                            its NTP server (machine.time.servers) keeps a wrong time";

impl Failure {
    pub fn new(cause: Cause, message: impl Into<String>) -> Self {
        Self { cause, message: message.into(), hint: None }
    }

    /// Whether this is what a node says while it boots, so that waiting may cure it.
    pub fn is_passing(&self) -> bool {
        matches!(self.cause, Cause::Silence | Cause::NotReady | Cause::Refused(Code::NotFound))
    }

    pub(super) fn garbled(what: impl fmt::Display) -> Self {
        Self::new(Cause::Garbled, format!("unusable reply: {what}"))
    }

    fn certificate(message: impl Into<String>, hint: &'static str) -> Self {
        Self { cause: Cause::Certificate, message: message.into(), hint: Some(hint) }
    }

    pub(super) fn from_io(error: &std::io::Error) -> Self {
        match error.get_ref().and_then(|inner| inner.downcast_ref()) {
            Some(rustls::Error::InvalidCertificate(fault)) => Self::from_node_certificate(fault),
            Some(rustls::Error::AlertReceived(alert)) => Self::from_alert(*alert),
            _ => Self::new(Cause::Silence, format!("the Talos API does not answer: {error}")),
        }
    }

    fn from_node_certificate(fault: &CertificateError) -> Self {
        use CertificateError::*;
        match fault {
            // Every cluster's CA has the same subject, so another cluster's shows as a bad signature.
            UnknownIssuer | BadSignature | UnsupportedSignatureAlgorithmForPublicKeyContext { .. } => {
                let message = "its certificate is not from the talosconfig's CA, so it is in maintenance mode \
                               or in another cluster";
                Self::new(Cause::UnknownIssuer, message)
            }
            Expired | ExpiredContext { .. } => Self::certificate(
                "its certificate has expired, so its clock is probably behind",
                CHECK_CLOCKS,
            ),
            NotValidYet | NotValidYetContext { .. } => Self::certificate(
                "its certificate is not valid yet, so its clock is ahead of this machine's",
                CHECK_CLOCKS,
            ),
            NotValidForName | NotValidForNameContext { .. } => Self::certificate(
                fault.to_string(),
                "use one of the node's own addresses, or add this one to additionalMachineCertSans",
            ),
            ApplicationVerificationFailure => Self::certificate(
                "its key changed after it was probed",
                "the node may have rebooted; run again",
            ),
            other => Self::new(Cause::Certificate, format!("its certificate is unusable: {other}")),
        }
    }

    fn from_alert(alert: AlertDescription) -> Self {
        use AlertDescription::*;
        match alert {
            BadCertificate | CertificateExpired | CertificateUnknown => Self::certificate(
                "it refused the talosconfig's client certificate, so its clock is probably behind",
                CHECK_CLOCKS,
            ),
            UnknownCA | DecryptError | CertificateRequired | UnsupportedCertificate => Self::certificate(
                "it does not trust the talosconfig's client certificate",
                "generate the talosconfig again from this cluster's secrets",
            ),
            // A node that has no certificate yet, such as a worker waiting for a control plane.
            other => Self::new(Cause::NotReady, format!("the Talos API is not ready (TLS alert {other:?})")),
        }
    }

    /// What a control plane met with on its own way to the node arrives as text.
    pub(super) fn from_relayed_status(status: tonic::Status, relay: &Address) -> Self {
        if std::error::Error::source(&status).is_some() || status.code() != Code::Unavailable {
            return Self::from_status(status);
        }
        if !status.message().contains("signed by unknown authority") {
            let message = format!("the control plane {relay} gets no answer from it: {}", status.message());
            return Self::new(Cause::Silence, message);
        }
        let message = format!("the control plane {relay} finds it in maintenance mode or in another cluster");
        let hint = "control planes pass calls on to configured nodes only; give a node its first config from a \
                    machine that reaches it";
        Self { hint: Some(hint), ..Self::new(Cause::UnknownIssuer, message) }
    }

    /// Adds how a second way to the node failed.
    pub fn and(self, other: Self) -> Self {
        Self { message: format!("{self}, and {other}"), hint: other.hint.or(self.hint), ..self }
    }

    pub(super) fn from_status(status: tonic::Status) -> Self {
        // Only a status made on this side, from a broken connection, has a source.
        if std::error::Error::source(&status).is_some() || status.code() == Code::Unavailable {
            return Self::new(Cause::Silence, format!("the connection was lost: {}", status.message()));
        }
        // A refused config change is followed by its diff, which can hold secrets.
        let message = status.message().split("\ndiff:").next().unwrap_or_default().trim();
        let hint =
            (status.code() == Code::PermissionDenied).then_some("use a talosconfig with the os:admin role");
        Self { hint, ..Self::new(Cause::Refused(status.code()), message) }
    }
}

impl fmt::Display for Failure {
    fn fmt(&self, formatter: &mut fmt::Formatter<'_>) -> fmt::Result {
        formatter.write_str(&self.message)
    }
}

impl From<Failure> for Error {
    fn from(failure: Failure) -> Self {
        let check_network = "check that the node is on, and that this machine can reach its port 50000";
        let hint = failure.hint.or((failure.cause == Cause::Silence).then_some(check_network));
        Error::failed(failure.message).with_hint(hint)
    }
}
