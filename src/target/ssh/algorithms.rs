//! Which algorithms to offer, given the user's lists.

use russh::keys::{Algorithm, EcdsaCurve, HashAlg};
use russh::{Preferred, cipher, compression, kex, mac};

use super::known_hosts::KnownHosts;
use super::settings::Settings;
use crate::python::fnmatch::matches_list;

/// OpenSSH no longer uses these unless a list names them.
const RETIRED: [&str; 2] = ["ssh-rsa", "ssh-rsa-cert-v01@openssh.com"];

/// Whether an option such as `Ciphers` allows the algorithm `name`.
pub fn permits(settings: &Settings, keyword: &str, name: &str) -> bool {
    let usual = !RETIRED.contains(&name);
    let Some(list) = settings.options.get(keyword) else { return usual };
    let named = matches_list(list.trim_start_matches(['+', '^', '-']).split(','), name);
    match list.chars().next() {
        Some('+' | '^') => usual || named,
        Some('-') => usual && !named,
        _ => named,
    }
}

pub fn preferred(settings: &Settings, known: &KnownHosts) -> Preferred {
    fn permitted<T: AsRef<str> + Clone>(settings: &Settings, keyword: &str, names: &[T]) -> Vec<T> {
        names.iter().filter(|name| permits(settings, keyword, name.as_ref())).cloned().collect()
    }
    let exchanges = [
        kex::MLKEM768X25519_SHA256,
        kex::CURVE25519,
        kex::CURVE25519_PRE_RFC_8731,
        kex::ECDH_SHA2_NISTP256,
        kex::ECDH_SHA2_NISTP384,
        kex::ECDH_SHA2_NISTP521,
        kex::DH_GEX_SHA256,
        kex::DH_G16_SHA512,
        kex::DH_G18_SHA512,
        kex::DH_G14_SHA256,
    ];
    let mut exchanges = permitted(settings, "kexalgorithms", &exchanges);
    exchanges.extend([kex::EXTENSION_SUPPORT_AS_CLIENT, kex::EXTENSION_OPENSSH_STRICT_KEX_AS_CLIENT]);
    let ciphers = [
        cipher::AES_256_GCM,
        cipher::AES_128_GCM,
        cipher::CHACHA20_POLY1305,
        cipher::AES_256_CTR,
        cipher::AES_192_CTR,
        cipher::AES_128_CTR,
    ];
    let macs = [mac::HMAC_SHA256_ETM, mac::HMAC_SHA512_ETM, mac::HMAC_SHA256, mac::HMAC_SHA512];

    let curves = [EcdsaCurve::NistP256, EcdsaCurve::NistP384, EcdsaCurve::NistP521];
    let mut keys = vec![Algorithm::Ed25519];
    keys.extend(curves.map(|curve| Algorithm::Ecdsa { curve }));
    keys.extend([Some(HashAlg::Sha512), Some(HashAlg::Sha256), None].map(|hash| Algorithm::Rsa { hash }));
    // A server with several keys must show one that is already known.
    keys.sort_by_key(|algorithm| !known.has_key_of_type(algorithm));
    let certified = |algorithm: &&Algorithm| {
        known.has_authority() && permits(settings, "hostkeyalgorithms", &algorithm.to_certificate_type())
    };

    let compressions: &[_] = match settings.flag("compression", false) {
        true => &[compression::ZLIB_LEGACY, compression::NONE],
        false => &[compression::NONE, compression::ZLIB_LEGACY],
    };
    Preferred {
        kex: exchanges.into(),
        host_key_certificates: keys.iter().filter(certified).cloned().collect(),
        key: permitted(settings, "hostkeyalgorithms", &keys).into(),
        cipher: permitted(settings, "ciphers", &ciphers).into(),
        mac: permitted(settings, "macs", &macs).into(),
        compression: compressions.to_vec().into(),
    }
}
