//! The cluster's keys, and the certificates that the API server needs from them.

use std::fs;
use std::path::Path;

use rcgen::{
    BasicConstraints, CertificateParams, DnType, ExtendedKeyUsagePurpose, IsCa, Issuer, KeyUsagePurpose,
};

/// A certificate and its private key, as PEM.
#[derive(Clone)]
pub struct KeyPair {
    pub certificate: String,
    pub key: String,
}

#[derive(Clone)]
pub struct Keys {
    pub ca: KeyPair,
    pub aggregator_ca: KeyPair,
    pub service_account_key: String,
}

impl Keys {
    pub fn generate() -> Self {
        Self {
            ca: authority("kubernetes"),
            aggregator_ca: authority("front-proxy"),
            service_account_key: rcgen::KeyPair::generate().unwrap().serialize_pem(),
        }
    }

    pub(super) fn write(&self, folder: &Path, server_names: Vec<String>) {
        let server = issue(&self.ca, "kube-apiserver", server_names, ExtendedKeyUsagePurpose::ServerAuth);
        let proxy =
            issue(&self.aggregator_ca, "front-proxy-client", Vec::new(), ExtendedKeyUsagePurpose::ClientAuth);
        let service_account = read_key(&self.service_account_key);
        for (name, content) in [
            ("ca.crt", &self.ca.certificate),
            ("aggregator-ca.crt", &self.aggregator_ca.certificate),
            ("server.crt", &server.certificate),
            ("server.key", &server.key),
            ("front-proxy.crt", &proxy.certificate),
            ("front-proxy.key", &proxy.key),
            ("service-account.key", &service_account.serialize_pem()),
            ("service-account.pub", &service_account.public_key_pem()),
        ] {
            fs::write(folder.join(name), content).unwrap();
        }
    }
}

fn authority(name: &str) -> KeyPair {
    let key = rcgen::KeyPair::generate().unwrap();
    let mut params = CertificateParams::default();
    params.distinguished_name.push(DnType::CommonName, name);
    params.is_ca = IsCa::Ca(BasicConstraints::Unconstrained);
    params.key_usages = vec![KeyUsagePurpose::KeyCertSign, KeyUsagePurpose::DigitalSignature];
    KeyPair { certificate: params.self_signed(&key).unwrap().pem(), key: key.serialize_pem() }
}

fn issue(ca: &KeyPair, name: &str, hosts: Vec<String>, usage: ExtendedKeyUsagePurpose) -> KeyPair {
    let issuer = Issuer::from_ca_cert_pem(&ca.certificate, read_key(&ca.key)).unwrap();
    let key = rcgen::KeyPair::generate().unwrap();
    let mut params = CertificateParams::new(hosts).unwrap();
    params.distinguished_name.push(DnType::CommonName, name);
    params.extended_key_usages = vec![usage];
    params.use_authority_key_identifier_extension = true;
    KeyPair { certificate: params.signed_by(&key, &issuer).unwrap().pem(), key: key.serialize_pem() }
}

/// ring reads only PKCS #8, so Talos's SEC 1 and PKCS #1 keys are wrapped in it.
fn read_key(text: &str) -> rcgen::KeyPair {
    const P256: &[u8] = b"\x06\x07\x2a\x86\x48\xce\x3d\x02\x01\x06\x08\x2a\x86\x48\xce\x3d\x03\x01\x07";
    const RSA: &[u8] = b"\x06\x09\x2a\x86\x48\x86\xf7\x0d\x01\x01\x01\x05\x00";
    let block = pem::parse(text).unwrap();
    let wrap = |algorithm: &[u8]| {
        der(0x30, &[der(0x02, &[0]), der(0x30, algorithm), der(0x04, block.contents())].concat())
    };
    let pkcs8 = match block.tag() {
        "EC PRIVATE KEY" => wrap(P256),
        "RSA PRIVATE KEY" => wrap(RSA),
        _ => block.contents().to_vec(),
    };
    rcgen::KeyPair::try_from(pkcs8).unwrap()
}

fn der(tag: u8, content: &[u8]) -> Vec<u8> {
    let header = match u16::try_from(content.len()).unwrap().to_be_bytes() {
        [0, low @ ..0x80] => vec![tag, low],
        [0, low] => vec![tag, 0x81, low],
        [high, low] => vec![tag, 0x82, high, low],
    };
    [&header, content].concat()
}
