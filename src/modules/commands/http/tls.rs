//! TLS with the host's trusted certificates, and its client certificate.

use std::sync::Arc;

use futures_util::future::try_join_all;
use rustls::client::danger::{HandshakeSignatureValid, ServerCertVerified, ServerCertVerifier};
use rustls::client::{verify_server_cert_signed_by_trust_anchor, verify_server_name};
use rustls::crypto::{self, WebPkiSupportedAlgorithms};
use rustls::pki_types::pem::PemObject;
use rustls::pki_types::{CertificateDer, PrivateKeyDer, ServerName, UnixTime};
use rustls::server::ParsedCertificate;
use rustls::{ClientConfig, DigitallySignedStruct, RootCertStore, SignatureScheme};
use tokio_rustls::TlsConnector;

use super::Client;
use crate::error::{Context as _, Error, Result};
use crate::modules::files::paths::HostPath;
use crate::target::Observer;

/// Where Debian, Red Hat, SUSE and Alpine keep the certificates that they trust.
const BUNDLES: [&str; 4] = [
    "/etc/ssl/certs/ca-certificates.crt",
    "/etc/pki/tls/certs/ca-bundle.crt",
    "/etc/ssl/ca-bundle.pem",
    "/etc/ssl/cert.pem",
];

/// Playbooks look for OpenSSL's name for this failure.
pub const REFUSED: &str = "[SSL: CERTIFICATE_VERIFY_FAILED]";

type Certificates = Vec<CertificateDer<'static>>;

pub async fn connector(client: &Client, host: &Observer) -> Result<TlsConnector> {
    let provider = crate::tls::provider();
    let trusted = if client.validate_certs { Some(trusted(client, host).await?) } else { None };
    let verifier = Verifier { trusted, algorithms: provider.signature_verification_algorithms };
    let builder = ClientConfig::builder_with_provider(provider).with_safe_default_protocol_versions();
    let builder = builder
        .context("cannot set up TLS")?
        .dangerous()
        .with_custom_certificate_verifier(Arc::new(verifier));
    let config = match &client.client_cert {
        None => builder.with_no_client_auth(),
        Some(path) => {
            let key_path = client.client_key.as_ref().unwrap_or(path);
            let key = PrivateKeyDer::from_pem_slice(&read(host, key_path).await?).map_err(|_| {
                Error::failed(format!("{} holds no unencrypted private key", key_path.as_written()))
            })?;
            let chain = certificates(&read(host, path).await?);
            builder
                .with_client_auth_cert(chain, key)
                .with_context(|| format!("cannot use {}", path.as_written()))?
        }
    };
    Ok(TlsConnector::from(Arc::new(config)))
}

pub fn explain(error: std::io::Error) -> Error {
    match error.get_ref().and_then(|cause| cause.downcast_ref()) {
        Some(rustls::Error::InvalidCertificate(_)) => Error::failed(format!("{REFUSED} {error}")),
        _ => Error::failed(format!("the TLS handshake failed: {error}")),
    }
}

async fn read(host: &Observer, path: &HostPath) -> Result<Vec<u8>> {
    let path = host.expand(path.as_written()).await?;
    host.read(&path).await?.ok_or_else(|| absent(&path))
}

fn absent(path: &str) -> Error {
    Error::failed(format!("{path} does not exist on the host"))
}

fn certificates(pem: &[u8]) -> Certificates {
    CertificateDer::pem_slice_iter(pem).flatten().collect()
}

async fn trusted(client: &Client, host: &Observer) -> Result<Certificates> {
    if let Some(path) = &client.ca_path {
        let found = certificates(&read(host, path).await?);
        if found.is_empty() {
            return Err(Error::failed(format!("{} holds no PEM certificate", path.as_written())));
        }
        return Ok(found);
    }
    match bundle(host).await? {
        Some(path) => Ok(certificates(&host.read(&path).await?.unwrap_or_default())),
        None if host.address().is_local() => Ok(rustls_native_certs::load_native_certs().certs),
        None => Err(no_bundle()),
    }
}

async fn bundle(host: &Observer) -> Result<Option<String>> {
    let chosen = host.variable("SSL_CERT_FILE").await?;
    let candidates: Vec<_> = chosen.as_deref().into_iter().chain(BUNDLES).collect();
    let present = try_join_all(candidates.iter().map(|path| host.exists(path))).await?;
    Ok(candidates.into_iter().zip(present).find(|(_, present)| *present).map(|(path, _)| path.to_owned()))
}

fn no_bundle() -> Error {
    Error::failed("the host trusts no certificates; install ca-certificates, or set ca_path")
}

/// The same, as paths for a program on the host.
pub struct Files {
    /// `None` accepts any certificate.
    pub trusted: Option<String>,
    pub certificate: Option<String>,
    pub key: Option<String>,
}

impl Files {
    pub async fn find(client: &Client, host: &Observer) -> Result<Self> {
        let locate = async |path: Option<&HostPath>| {
            let Some(path) = path else { return Ok(None) };
            let path = host.expand(path.as_written()).await?;
            if host.exists(&path).await? { Ok(Some(path)) } else { Err(absent(&path)) }
        };
        let trusted = match &client.ca_path {
            _ if !client.validate_certs => None,
            Some(path) => locate(Some(path)).await?,
            None => Some(bundle(host).await?.ok_or_else(no_bundle)?),
        };
        let certificate = locate(client.client_cert.as_ref()).await?;
        let key = locate(client.client_key.as_ref().filter(|_| certificate.is_some())).await?;
        Ok(Self { trusted, certificate, key })
    }
}

#[derive(Debug)]
struct Verifier {
    /// `None` accepts any certificate.
    trusted: Option<Certificates>,
    algorithms: WebPkiSupportedAlgorithms,
}

impl ServerCertVerifier for Verifier {
    fn verify_server_cert(
        &self,
        presented: &CertificateDer,
        intermediates: &[CertificateDer],
        name: &ServerName,
        _: &[u8],
        now: UnixTime,
    ) -> Result<ServerCertVerified, rustls::Error> {
        let Some(trusted) = &self.trusted else { return Ok(ServerCertVerified::assertion()) };
        let parsed = ParsedCertificate::try_from(presented)?;
        // As in OpenSSL, a self-signed certificate may itself be trusted, though it calls itself an authority.
        let is_current =
            || x509_parser::parse_x509_certificate(presented).is_ok_and(|(_, it)| it.validity().is_valid());
        if !(trusted.contains(presented) && is_current()) {
            let mut roots = RootCertStore::empty();
            roots.add_parsable_certificates(trusted.iter().cloned());
            verify_server_cert_signed_by_trust_anchor(
                &parsed,
                &roots,
                intermediates,
                now,
                self.algorithms.all,
            )?;
        }
        verify_server_name(&parsed, name).map(|()| ServerCertVerified::assertion())
    }

    fn verify_tls12_signature(
        &self,
        message: &[u8],
        certificate: &CertificateDer,
        signature: &DigitallySignedStruct,
    ) -> Result<HandshakeSignatureValid, rustls::Error> {
        match self.trusted {
            Some(_) => crypto::verify_tls12_signature(message, certificate, signature, &self.algorithms),
            None => Ok(HandshakeSignatureValid::assertion()),
        }
    }

    fn verify_tls13_signature(
        &self,
        message: &[u8],
        certificate: &CertificateDer,
        signature: &DigitallySignedStruct,
    ) -> Result<HandshakeSignatureValid, rustls::Error> {
        match self.trusted {
            Some(_) => crypto::verify_tls13_signature(message, certificate, signature, &self.algorithms),
            None => Ok(HandshakeSignatureValid::assertion()),
        }
    }

    fn supported_verify_schemes(&self) -> Vec<SignatureScheme> {
        self.algorithms.supported_schemes()
    }
}
