//! The certificates that a node issues, and the TLS that it serves with them.

use std::net::IpAddr;
use std::sync::Arc;

use base64::prelude::{BASE64_STANDARD, Engine};
use rcgen::{CertificateParams, DnType, ExtendedKeyUsagePurpose, Issuer, KeyPair, KeyUsagePurpose};
use rustls::pki_types::{PrivateKeyDer, UnixTime};
use rustls::server::WebPkiClientVerifier;
use rustls::{RootCertStore, ServerConfig};
use sha2::{Digest, Sha256};
use time::{Duration, OffsetDateTime};

/// A certificate and its key, as PEM.
#[derive(Clone, PartialEq)]
pub struct Pair {
    pub certificate: String,
    pub key: String,
}

impl Pair {
    pub fn new_authority() -> Self {
        let key = KeyPair::generate_for(&rcgen::PKCS_ED25519).unwrap();
        let mut params = named(DnType::OrganizationName, "talos");
        params.is_ca = rcgen::IsCa::Ca(rcgen::BasicConstraints::Unconstrained);
        Self { certificate: params.self_signed(&key).unwrap().pem(), key: key.serialize_pem() }
    }

    /// A client certificate for `group`, valid from `start`.
    pub fn issue_client(&self, group: &str, start: OffsetDateTime, lifetime: Duration) -> Self {
        let mut params = named(DnType::OrganizationName, group);
        params.distinguished_name.push(DnType::CommonName, "admin");
        params.extended_key_usages = vec![ExtendedKeyUsagePurpose::ClientAuth];
        (params.not_before, params.not_after) = (start, start + lifetime);
        self.sign(params)
    }

    /// A node's certificate: valid for a day from `now`, and not backdated.
    fn issue_server(&self, common_name: &str, names: Vec<String>, now: OffsetDateTime) -> Self {
        let mut params = named(DnType::CommonName, common_name);
        params.subject_alt_names = CertificateParams::new(names).unwrap().subject_alt_names;
        params.extended_key_usages = vec![ExtendedKeyUsagePurpose::ServerAuth];
        (params.not_before, params.not_after) = (now, now + Duration::DAY);
        self.sign(params)
    }

    fn sign(&self, mut params: CertificateParams) -> Self {
        let authority_key = KeyPair::try_from(self.pkcs8()).unwrap();
        let key = KeyPair::generate_for(authority_key.algorithm()).unwrap();
        params.key_usages = vec![KeyUsagePurpose::DigitalSignature];
        let issuer = Issuer::from_ca_cert_pem(&self.certificate, authority_key).unwrap();
        Self { certificate: params.signed_by(&key, &issuer).unwrap().pem(), key: key.serialize_pem() }
    }

    /// Talos writes P-256 keys as SEC1, which ring reads only inside PKCS#8.
    fn pkcs8(&self) -> Vec<u8> {
        let key = pem::parse(&self.key).unwrap();
        if key.tag() != "EC PRIVATE KEY" {
            return key.into_contents();
        }
        let mut body = hex::decode("020100301306072a8648ce3d020106082a8648ce3d03010704").unwrap();
        body.push(key.contents().len() as u8);
        body.extend(key.contents());
        [vec![0x30, 0x81, body.len() as u8], body].concat()
    }

    fn der(&self) -> Vec<u8> {
        pem::parse(&self.certificate).unwrap().into_contents()
    }
}

fn named(kind: DnType, name: &str) -> CertificateParams {
    let mut params = CertificateParams::default();
    params.distinguished_name = rcgen::DistinguishedName::new();
    params.distinguished_name.push(kind, name);
    params
}

/// Where a node listens, and how.
#[derive(Clone)]
pub struct Listener {
    pub address: IpAddr,
    pub tls: Arc<ServerConfig>,
    pub fingerprint: String,
}

impl Listener {
    /// A throw-away CA, and no request for a client certificate.
    pub fn maintenance(address: IpAddr, clock_offset: Duration) -> Self {
        let now = OffsetDateTime::now_utc() + clock_offset;
        let names = vec![address.to_string()];
        let own = Pair::new_authority().issue_server("maintenance-service.talos.dev", names, now);
        Self::new(address, &own, builder(clock_offset).with_no_client_auth())
    }

    pub fn configured(address: IpAddr, hostname: &str, authority: &Pair, clock_offset: Duration) -> Self {
        let now = OffsetDateTime::now_utc() + clock_offset;
        let own = authority.issue_server(hostname, vec![address.to_string(), hostname.to_owned()], now);
        let der = authority.der();
        // Go checks the dates of the CA too, and rustls does not: turn the clock back until no client passes.
        let authority_start = x509_parser::parse_x509_certificate(&der).unwrap().1.validity().not_before;
        let offset = if authority_start.to_datetime() > now { Duration::weeks(-520) } else { clock_offset };
        let mut roots = RootCertStore::empty();
        roots.add(der.into()).unwrap();
        let verifier = WebPkiClientVerifier::builder_with_provider(roots.into(), provider()).build().unwrap();
        Self::new(address, &own, builder(offset).with_client_cert_verifier(verifier))
    }

    fn new(
        address: IpAddr,
        own: &Pair,
        builder: rustls::ConfigBuilder<ServerConfig, rustls::server::WantsServerCert>,
    ) -> Self {
        let der = own.der();
        let hash = Sha256::digest(x509_parser::parse_x509_certificate(&der).unwrap().1.public_key().raw);
        let mut tls =
            builder.with_single_cert(vec![der.into()], PrivateKeyDer::Pkcs8(own.pkcs8().into())).unwrap();
        tls.alpn_protocols = vec![b"h2".to_vec()];
        Self { address, tls: Arc::new(tls), fingerprint: BASE64_STANDARD.encode(hash) }
    }
}

/// The roles that a client certificate grants.
pub fn roles(certificate: &[u8]) -> Vec<String> {
    let (_, parsed) = x509_parser::parse_x509_certificate(certificate).unwrap();
    parsed.subject().iter_organization().map(|role| role.as_str().unwrap().to_owned()).collect()
}

#[expect(deprecated, reason = "ring is the one provider that rplay is built with")]
fn provider() -> Arc<rustls::crypto::CryptoProvider> {
    Arc::new(rustls::crypto::ring::default_provider())
}

fn builder(clock_offset: Duration) -> rustls::ConfigBuilder<ServerConfig, rustls::WantsVerifier> {
    ServerConfig::builder_with_details(provider(), Arc::new(Clock(clock_offset)))
        .with_safe_default_protocol_versions()
        .unwrap()
}

#[derive(Debug)]
struct Clock(Duration);

impl rustls::time_provider::TimeProvider for Clock {
    fn current_time(&self) -> Option<UnixTime> {
        let seconds = (OffsetDateTime::now_utc() + self.0).unix_timestamp();
        Some(UnixTime::since_unix_epoch(std::time::Duration::from_secs(seconds as u64)))
    }
}
