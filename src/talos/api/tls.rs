//! The ways to open TLS to a node: verified both ways, pinned to one key, or only to look.

use std::fmt;
use std::sync::Arc;
use std::sync::atomic::{AtomicBool, Ordering};
use std::time::Duration;

use base64::prelude::{BASE64_STANDARD, Engine};
use rustls::client::danger::{HandshakeSignatureValid, ServerCertVerified, ServerCertVerifier};
use rustls::client::{ResolvesClientCert, WebPkiServerVerifier};
use rustls::crypto::{self, CryptoProvider};
use rustls::pki_types::{CertificateDer, PrivateKeyDer, ServerName, UnixTime};
use rustls::{
    CertificateError, ClientConfig, ConfigBuilder, DigitallySignedStruct, RootCertStore, SignatureScheme,
    WantsVerifier,
};
use sha2::{Digest, Sha256};
use tokio::net::TcpStream;
use tokio_rustls::TlsConnector;
use tokio_rustls::client::TlsStream;

use super::{Address, Cause, Failure, Reply};
use crate::error::{Context, Error, Result};

const CONNECT_DEADLINE: Duration = Duration::from_secs(10);

/// A talosconfig's CA and client certificate.
#[derive(Clone)]
pub struct Identity {
    pub(super) tls: Arc<ClientConfig>,
    authorities: Vec<Vec<u8>>,
}

impl Identity {
    /// All three are DER.
    pub fn new(authorities: Vec<Vec<u8>>, certificate: Vec<u8>, key: Vec<u8>) -> Result<Self> {
        let mut roots = RootCertStore::empty();
        for authority in &authorities {
            roots.add(authority.clone().into()).context("unusable CA certificate")?;
        }
        let key = PrivateKeyDer::try_from(key).map_err(|_| Error::failed("unusable client key"))?;
        let provider = crate::tls::provider();
        let authority = WebPkiServerVerifier::builder_with_provider(roots.into(), provider.clone()).build();
        let verifier =
            Verifier { trust: Trust::Authority(authority.context("unusable CA certificate")?), provider };
        let config = builder()?
            .dangerous()
            .with_custom_certificate_verifier(Arc::new(verifier))
            .with_client_auth_cert(vec![certificate.into()], key)
            .context("unusable client certificate")?;
        Ok(Self { tls: finish(config), authorities })
    }

    pub fn trusts(&self, authority: &[u8]) -> bool {
        self.authorities.iter().any(|trusted| trusted == authority)
    }
}

/// The hash of a node's public key, which its console shows in maintenance mode.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub struct Fingerprint([u8; 32]);

impl Fingerprint {
    pub fn parse(text: &str) -> Result<Self> {
        let hash = BASE64_STANDARD.decode(text.trim()).ok().and_then(|bytes| bytes.try_into().ok());
        hash.map(Self).ok_or_else(|| {
            Error::failed(format!("'{text}' is not a certificate fingerprint"))
                .with_hint("copy the 44 characters that the node's console shows in maintenance mode")
        })
    }

    fn of(certificate: &CertificateDer<'_>) -> Option<Self> {
        let (_, parsed) = x509_parser::parse_x509_certificate(certificate).ok()?;
        Some(Self(Sha256::digest(parsed.public_key().raw).into()))
    }
}

impl fmt::Display for Fingerprint {
    fn fmt(&self, formatter: &mut fmt::Formatter<'_>) -> fmt::Result {
        formatter.write_str(&BASE64_STANDARD.encode(self.0))
    }
}

pub(super) async fn open(address: &Address, config: Arc<ClientConfig>) -> Reply<TlsStream<TcpStream>> {
    let connect = async {
        let socket = TcpStream::connect((address.host(), address.port())).await?;
        socket.set_nodelay(true)?;
        TlsConnector::from(config).connect(address.server_name.clone(), socket).await
    };
    match tokio::time::timeout(CONNECT_DEADLINE, connect).await {
        Ok(connected) => connected.map_err(|error| Failure::from_io(&error)),
        Err(_) => Err(Failure::new(Cause::Silence, "the Talos API does not answer: timed out")),
    }
}

/// Trusts one key and nothing else, and shows no client certificate.
pub(super) fn pinned(fingerprint: Fingerprint) -> Reply<Arc<ClientConfig>> {
    Ok(finish(without_authority(Trust::Key(fingerprint))?.with_no_client_auth()))
}

/// What an unverified handshake shows. It sends nothing of ours.
pub(super) enum Handshake {
    WantsClientCertificate,
    Open(Fingerprint),
}

pub(super) async fn handshake(address: &Address) -> Reply<Handshake> {
    let request = Arc::new(CertificateRequest::default());
    let opened =
        open(address, finish(without_authority(Trust::Anybody)?.with_client_cert_resolver(request.clone())))
            .await;
    // Under TLS 1.2 such a handshake fails, and under 1.3 it does not.
    if request.0.load(Ordering::SeqCst) {
        return Ok(Handshake::WantsClientCertificate);
    }
    let stream = opened?;
    let fingerprint = stream.get_ref().1.peer_certificates().and_then(<[_]>::first).and_then(Fingerprint::of);
    fingerprint.map(Handshake::Open).ok_or_else(|| Failure::garbled("its certificate cannot be read"))
}

fn builder() -> Result<ConfigBuilder<ClientConfig, WantsVerifier>> {
    ClientConfig::builder_with_provider(crate::tls::provider())
        .with_safe_default_protocol_versions()
        .context("cannot set up TLS")
}

fn without_authority(trust: Trust) -> Reply<ConfigBuilder<ClientConfig, rustls::client::WantsClientCert>> {
    let builder = builder().map_err(|error| Failure::new(Cause::Certificate, error.message()))?;
    let verifier = Verifier { trust, provider: builder.crypto_provider().clone() };
    Ok(builder.dangerous().with_custom_certificate_verifier(Arc::new(verifier)))
}

fn finish(mut config: ClientConfig) -> Arc<ClientConfig> {
    config.alpn_protocols = vec![b"h2".to_vec()];
    // A resumed session shows no certificate, and each probe must see the present one.
    config.resumption = rustls::client::Resumption::disabled();
    Arc::new(config)
}

/// Notes that the server asked for a client certificate, and gives it none.
#[derive(Debug, Default)]
struct CertificateRequest(AtomicBool);

impl ResolvesClientCert for CertificateRequest {
    fn resolve(&self, _: &[&[u8]], _: &[SignatureScheme]) -> Option<Arc<rustls::sign::CertifiedKey>> {
        self.0.store(true, Ordering::SeqCst);
        None
    }

    fn has_certs(&self) -> bool {
        true
    }
}

#[derive(Debug)]
enum Trust {
    Authority(Arc<WebPkiServerVerifier>),
    Key(Fingerprint),
    Anybody,
}

/// Whatever it trusts, checks that the server holds its certificate's key.
#[derive(Debug)]
struct Verifier {
    trust: Trust,
    provider: Arc<CryptoProvider>,
}

impl ServerCertVerifier for Verifier {
    fn verify_server_cert(
        &self,
        certificate: &CertificateDer<'_>,
        chain: &[CertificateDer<'_>],
        name: &ServerName<'_>,
        ocsp: &[u8],
        now: UnixTime,
    ) -> Result<ServerCertVerified, rustls::Error> {
        match &self.trust {
            Trust::Authority(authority) => {
                let verify = |time| authority.verify_server_cert(certificate, chain, name, ocsp, time);
                // Dates are checked ahead of the issuer, and say nothing about a certificate that is not ours.
                verify(now).map_err(|fault| match fault {
                    rustls::Error::InvalidCertificate(
                        CertificateError::ExpiredContext { not_after: valid, .. }
                        | CertificateError::NotValidYetContext { not_before: valid, .. },
                    ) => verify(valid).err().unwrap_or(fault),
                    other => other,
                })
            }
            Trust::Key(pin) if Fingerprint::of(certificate) != Some(*pin) => {
                Err(CertificateError::ApplicationVerificationFailure.into())
            }
            Trust::Key(_) | Trust::Anybody => Ok(ServerCertVerified::assertion()),
        }
    }

    fn verify_tls12_signature(
        &self,
        message: &[u8],
        certificate: &CertificateDer<'_>,
        signature: &DigitallySignedStruct,
    ) -> Result<HandshakeSignatureValid, rustls::Error> {
        let algorithms = &self.provider.signature_verification_algorithms;
        crypto::verify_tls12_signature(message, certificate, signature, algorithms)
    }

    fn verify_tls13_signature(
        &self,
        message: &[u8],
        certificate: &CertificateDer<'_>,
        signature: &DigitallySignedStruct,
    ) -> Result<HandshakeSignatureValid, rustls::Error> {
        let algorithms = &self.provider.signature_verification_algorithms;
        crypto::verify_tls13_signature(message, certificate, signature, algorithms)
    }

    fn supported_verify_schemes(&self) -> Vec<SignatureScheme> {
        self.provider.signature_verification_algorithms.supported_schemes()
    }
}
