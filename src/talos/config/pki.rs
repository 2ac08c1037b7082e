//! Keys and certificates in the encodings that Talos expects, each as base64 of PEM.

use base64::Engine;
use base64::prelude::BASE64_STANDARD;
use rcgen::{
    BasicConstraints, CertificateParams, DistinguishedName, DnType, ExtendedKeyUsagePurpose, IsCa, Issuer,
    KeyPair, KeyUsagePurpose,
};
use rsa::pkcs1::EncodeRsaPrivateKey;
use time::{Duration, OffsetDateTime};
use x509_parser::certificate::X509Certificate;

use crate::error::{Context, Error, Result};

pub const ADMIN_ROLE: &str = "os:admin";

/// A node whose clock is behind would reject a certificate that starts now.
const BACKDATING: Duration = Duration::days(1);
const AUTHORITY_LIFETIME: Duration = Duration::days(3650);
const CLIENT_LIFETIME: Duration = Duration::days(365);

pub struct Pair {
    pub crt: String,
    pub key: String,
}

pub struct Key {
    signer: KeyPair,
    encoded: String,
}

impl Key {
    /// In the first version of PKCS#8, as Talos writes it; ring would write the second.
    pub fn ed25519() -> Result<Self> {
        const HEADER: &[u8] = b"\x30\x2e\x02\x01\x00\x30\x05\x06\x03\x2b\x65\x70\x04\x22\x04\x20";
        let der = [HEADER, &rand::random::<[u8; 32]>()].concat();
        let signer = KeyPair::try_from(der.as_slice()).context("cannot make an Ed25519 key")?;
        Ok(Self { signer, encoded: wrap("ED25519 PRIVATE KEY", &der) })
    }

    /// In SEC1 with the curve named, which ring's PKCS#8 leaves to its wrapper.
    pub fn p256() -> Result<Self> {
        const HEADER: &[u8] = b"\x30\x77\x02\x01\x01\x04\x20";
        const CURVE: &[u8] = b"\xa0\x0a\x06\x08\x2a\x86\x48\xce\x3d\x03\x01\x07\xa1\x44\x03\x42\x00";
        let signer =
            KeyPair::generate_for(&rcgen::PKCS_ECDSA_P256_SHA256).context("cannot make a P-256 key")?;
        let secret =
            signer.serialized_der().get(29..).and_then(|inner| inner.get(2..)?.strip_prefix(&HEADER[2..]));
        let secret = secret
            .and_then(|rest| rest.get(..32))
            .ok_or_else(|| Error::failed("unexpected P-256 key layout"))?;
        let encoded = wrap("EC PRIVATE KEY", &[HEADER, secret, CURVE, signer.public_key_raw()].concat());
        Ok(Self { signer, encoded })
    }
}

pub fn service_account_key() -> Result<String> {
    let key = rsa::PrivateKey::new(&mut rand::rng(), 4096).context("cannot make an RSA key")?;
    Ok(wrap("RSA PRIVATE KEY", key.to_pkcs1_der().context("cannot encode the RSA key")?.as_bytes()))
}

pub fn authority(organization: Option<&str>, key: Key) -> Result<Pair> {
    let mut parameters = parameters(organization, AUTHORITY_LIFETIME);
    parameters.is_ca = IsCa::Ca(BasicConstraints::Unconstrained);
    parameters.key_usages.push(KeyUsagePurpose::KeyCertSign);
    parameters.extended_key_usages.insert(0, ExtendedKeyUsagePurpose::ServerAuth);
    let certificate = parameters.self_signed(&key.signer).context("cannot make a certificate authority")?;
    Ok(Pair { crt: wrap("CERTIFICATE", certificate.der()), key: key.encoded })
}

/// An administrator's client certificate, signed by the Talos authority.
pub fn administrator(authority: &Pair) -> Result<Pair> {
    let signer =
        KeyPair::try_from(first_block(&authority.key)?).context("cannot sign with the Talos CA's key")?;
    let issuer = Issuer::from_ca_cert_der(&first_block(&authority.crt)?.into(), signer)
        .context("cannot read the Talos CA")?;
    let key = Key::ed25519()?;
    let mut parameters = parameters(Some(ADMIN_ROLE), CLIENT_LIFETIME);
    parameters.use_authority_key_identifier_extension = true;
    let certificate =
        parameters.signed_by(&key.signer, &issuer).context("cannot sign a client certificate")?;
    Ok(Pair { crt: wrap("CERTIFICATE", certificate.der()), key: key.encoded })
}

fn parameters(organization: Option<&str>, lifetime: Duration) -> CertificateParams {
    let mut parameters = CertificateParams::default();
    parameters.distinguished_name = DistinguishedName::new();
    if let Some(organization) = organization {
        parameters.distinguished_name.push(DnType::OrganizationName, organization);
    }
    let now = OffsetDateTime::now_utc();
    (parameters.not_before, parameters.not_after) = (now - BACKDATING, now + lifetime);
    parameters.key_usages = vec![KeyUsagePurpose::DigitalSignature];
    parameters.extended_key_usages = vec![ExtendedKeyUsagePurpose::ClientAuth];
    parameters
}

fn wrap(label: &str, der: &[u8]) -> String {
    let layout = pem::EncodeConfig::new().set_line_ending(pem::LineEnding::LF);
    BASE64_STANDARD.encode(pem::encode_config(&pem::Pem::new(label, der), layout))
}

pub fn pem_text(encoded: &str) -> Option<String> {
    String::from_utf8(BASE64_STANDARD.decode(encoded.replace(['\r', '\n'], "")).ok()?).ok()
}

/// The DER of each PEM block, whatever its label.
pub fn blocks(encoded: &str) -> Result<Vec<Vec<u8>>> {
    match pem_text(encoded).and_then(|text| pem::parse_many(text).ok()) {
        Some(blocks) if !blocks.is_empty() => Ok(blocks.into_iter().map(pem::Pem::into_contents).collect()),
        _ => Err(Error::parse("it is not base64 of PEM")),
    }
}

pub fn first_block(encoded: &str) -> Result<Vec<u8>> {
    Ok(blocks(encoded)?.into_iter().next().unwrap_or_default())
}

pub fn certificate(der: &[u8]) -> Result<X509Certificate<'_>> {
    let parsed = x509_parser::parse_x509_certificate(der);
    parsed.map(|(_, certificate)| certificate).map_err(|_| Error::parse("it is not an X.509 certificate"))
}

/// The last second in which the first certificate holds.
pub fn expiry(encoded: &str) -> Result<i64> {
    Ok(certificate(&first_block(encoded)?)?.validity().not_after.timestamp())
}

/// Whether `key` belongs to `certificate`, or `None` for a kind of key that ring cannot read.
pub fn key_matches(certificate: &X509Certificate, key: &[u8]) -> Option<bool> {
    Some(KeyPair::try_from(key).ok()?.public_key_raw() == &*certificate.public_key().subject_public_key.data)
}
