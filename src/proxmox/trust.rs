//! How the API's certificate is verified. There is no way to skip that.

use std::path::PathBuf;
use std::sync::Arc;

use reqwest::{Certificate, ClientBuilder};
use rustls::client::danger::{HandshakeSignatureValid, ServerCertVerified, ServerCertVerifier};
use rustls::crypto::{self, WebPkiSupportedAlgorithms};
use rustls::pki_types::{CertificateDer, ServerName, UnixTime};
use rustls::{ClientConfig, DigitallySignedStruct, SignatureScheme};
use sha2::{Digest, Sha256};

use crate::error::{Context, Error, Result};

pub enum Trust {
    System,
    CaFile(PathBuf),
    /// The certificate's SHA-256 in hex, with or without colons.
    Fingerprint(String),
}

impl Trust {
    /// What to try when the certificate fails this check.
    pub(super) fn hint(&self) -> &'static str {
        match self {
            Self::System => {
                "give ca_file, a copy of /etc/pve/pve-root-ca.pem, or the fingerprint that `pvenode cert info` shows"
            }
            Self::CaFile(_) => {
                "ca_file did not sign it. A join replaces a node's CA, so fetch /etc/pve/pve-root-ca.pem again; \
                 for a certificate of your own, give its CA, or an empty ca_file if it is a public one"
            }
            Self::Fingerprint(_) => {
                "a join or a renewal changes it; `pvenode cert info` on the node shows the present one"
            }
        }
    }

    pub(super) fn configure(&self, client: ClientBuilder) -> Result<ClientBuilder> {
        match self {
            Self::System => Ok(client),
            Self::CaFile(path) => {
                let pem = crate::files::read_text(path)?;
                let authorities = Certificate::from_pem_bundle(pem.as_bytes()).unwrap_or_default();
                if authorities.is_empty() {
                    return Err(Error::failed(format!("{} holds no PEM certificate", path.display())));
                }
                Ok(client.tls_certs_only(authorities))
            }
            Self::Fingerprint(text) => {
                let digest = hex::decode(text.trim().replace(':', "")).ok().filter(|bytes| bytes.len() == 32);
                let digest =
                    digest.ok_or_else(|| Error::failed("the fingerprint is not 32 pairs of hex digits"))?;
                let provider = crate::tls::provider();
                let pin = Pin { digest, algorithms: provider.signature_verification_algorithms };
                let config = ClientConfig::builder_with_provider(provider)
                    .with_safe_default_protocol_versions()
                    .context("cannot set up TLS")?
                    .dangerous()
                    .with_custom_certificate_verifier(Arc::new(pin))
                    .with_no_client_auth();
                Ok(client.tls_backend_preconfigured(config))
            }
        }
    }
}

#[derive(Debug)]
struct Pin {
    digest: Vec<u8>,
    algorithms: WebPkiSupportedAlgorithms,
}

impl ServerCertVerifier for Pin {
    fn verify_server_cert(
        &self,
        presented: &CertificateDer,
        _: &[CertificateDer],
        _: &ServerName,
        _: &[u8],
        _: UnixTime,
    ) -> Result<ServerCertVerified, rustls::Error> {
        let digest = Sha256::digest(presented).to_vec();
        if digest == self.digest {
            return Ok(ServerCertVerified::assertion());
        }
        let pairs: Vec<_> = digest.iter().map(|byte| format!("{byte:02X}")).collect();
        Err(rustls::Error::General(format!("its certificate has another fingerprint, {}", pairs.join(":"))))
    }

    fn verify_tls12_signature(
        &self,
        message: &[u8],
        certificate: &CertificateDer,
        signature: &DigitallySignedStruct,
    ) -> Result<HandshakeSignatureValid, rustls::Error> {
        crypto::verify_tls12_signature(message, certificate, signature, &self.algorithms)
    }

    fn verify_tls13_signature(
        &self,
        message: &[u8],
        certificate: &CertificateDer,
        signature: &DigitallySignedStruct,
    ) -> Result<HandshakeSignatureValid, rustls::Error> {
        crypto::verify_tls13_signature(message, certificate, signature, &self.algorithms)
    }

    fn supported_verify_schemes(&self) -> Vec<SignatureScheme> {
        self.algorithms.supported_schemes()
    }
}
