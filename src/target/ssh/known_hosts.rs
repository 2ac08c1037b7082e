//! known_hosts files, as OpenSSH reads them.

use std::path::Path;

use base64::Engine;
use base64::prelude::BASE64_STANDARD;
use hmac::{Hmac, KeyInit, Mac};
use russh::keys::ssh_key::certificate::CertType;
use russh::keys::ssh_key::public::KeyData;
use russh::keys::{Algorithm, Certificate, HashAlg, PublicKey};

use crate::python::fnmatch::matches_list;

/// What the files say about one host.
#[derive(Default)]
pub struct KnownHosts {
    entries: Vec<Entry>,
}

struct Entry {
    marker: Marker,
    key: KeyData,
    /// The file and line.
    place: String,
    /// The line names the host without its unusual port. It can vouch for a key, but not against one.
    without_port: bool,
}

#[derive(Clone, Copy, PartialEq, Eq)]
enum Marker {
    Key,
    Authority,
    Revoked,
}

#[derive(Clone, Debug, PartialEq, Eq)]
pub enum Verdict {
    Known,
    Unknown,
    /// With the place of the entry that disagrees.
    Changed(String),
    Revoked(String),
}

/// How a host is written in the files.
pub fn entry_name(host: &str, port: u16) -> String {
    if port == 22 { host.to_owned() } else { format!("[{host}]:{port}") }
}

/// The line that records a host's key.
pub fn line(name: &str, key: &KeyData, hashed: bool) -> Option<String> {
    let salt: [u8; 20] = rand::random();
    let name = match hashed {
        true => format!("|1|{}|{}", BASE64_STANDARD.encode(salt), BASE64_STANDARD.encode(hash(&salt, name)?)),
        false => name.to_owned(),
    };
    Some(format!("{name} {}\n", PublicKey::from(key.clone()).to_openssh().ok()?))
}

impl KnownHosts {
    /// Takes the lines that concern the host. Like OpenSSH, it passes over those that it cannot read.
    pub fn add(&mut self, text: &str, file: &Path, host: &str, port: u16) {
        let name = entry_name(host, port);
        for (index, line) in text.lines().enumerate() {
            let mut words = line.split_ascii_whitespace().peekable();
            let marker = match words.next_if(|word| word.starts_with(['@', '#'])) {
                None => Marker::Key,
                Some("@cert-authority") => Marker::Authority,
                Some("@revoked") => Marker::Revoked,
                Some(_) => continue,
            };
            let (Some(hosts), Some(_), Some(encoded)) = (words.next(), words.next(), words.next()) else {
                continue;
            };
            let without_port = !names(hosts, &name);
            if without_port && (port == 22 || !names(hosts, host)) {
                continue;
            }
            if let Some(key) =
                BASE64_STANDARD.decode(encoded).ok().and_then(|blob| PublicKey::from_bytes(&blob).ok())
            {
                let place = format!("{}:{}", file.display(), index + 1);
                self.entries.push(Entry { marker, key: key.key_data().clone(), place, without_port });
            }
        }
    }

    pub fn has_authority(&self) -> bool {
        self.marked(Marker::Authority).next().is_some()
    }

    pub fn has_key_of_type(&self, algorithm: &Algorithm) -> bool {
        self.deciding().any(|entry| match (entry.key.algorithm(), algorithm) {
            (Algorithm::Rsa { .. }, Algorithm::Rsa { .. }) => true,
            (known, wanted) => known == *wanted,
        })
    }

    /// A certificate that does not hold is treated as the bare key inside it.
    pub fn judge(&self, key: &KeyData, certificate: Option<&Certificate>, host: &str, now: u64) -> Verdict {
        let signer = certificate.map(Certificate::signature_key);
        if let Some(entry) =
            self.marked(Marker::Revoked).find(|entry| entry.key == *key || Some(&entry.key) == signer)
        {
            return Verdict::Revoked(entry.place.clone());
        }
        if certificate.is_some_and(|certificate| self.vouches_for(certificate, host, now))
            || self.deciding().any(|entry| entry.key == *key)
        {
            return Verdict::Known;
        }
        let disagreeing = self.deciding().filter(|entry| !entry.without_port).last();
        disagreeing.map_or(Verdict::Unknown, |entry| Verdict::Changed(entry.place.clone()))
    }

    fn vouches_for(&self, certificate: &Certificate, host: &str, now: u64) -> bool {
        let authorities: Vec<_> =
            self.marked(Marker::Authority).map(|entry| entry.key.fingerprint(HashAlg::Sha256)).collect();
        certificate.cert_type() == CertType::Host
            && certificate.critical_options().is_empty()
            && matches_list(certificate.valid_principals().iter().map(String::as_str), host)
            && certificate.validate_at(now, &authorities).is_ok()
    }

    /// The plain keys for this very port, or for want of any, those listed without a port.
    fn deciding(&self) -> impl Iterator<Item = &Entry> {
        let has_exact = self.marked(Marker::Key).any(|entry| !entry.without_port);
        self.marked(Marker::Key).filter(move |entry| entry.without_port != has_exact)
    }

    fn marked(&self, marker: Marker) -> impl Iterator<Item = &Entry> {
        self.entries.iter().filter(move |entry| entry.marker == marker)
    }
}

fn names(hosts: &str, name: &str) -> bool {
    let Some((salt, digest)) = hosts.strip_prefix("|1|").and_then(|hashed| hashed.split_once('|')) else {
        return matches_list(hosts.to_ascii_lowercase().split(','), name);
    };
    match (BASE64_STANDARD.decode(salt), BASE64_STANDARD.decode(digest)) {
        (Ok(salt), Ok(digest)) => hash(&salt, name) == Some(digest),
        _ => false,
    }
}

fn hash(salt: &[u8], name: &str) -> Option<Vec<u8>> {
    Some(Hmac::<sha1::Sha1>::new_from_slice(salt).ok()?.chain_update(name).finalize().into_bytes().to_vec())
}

#[cfg(test)]
mod tests {
    use russh::keys::ssh_key::public::Ed25519PublicKey;

    use super::*;

    fn key(seed: u8) -> KeyData {
        KeyData::Ed25519(Ed25519PublicKey([seed; 32]))
    }

    #[test]
    fn lines_are_matched_as_openssh_matches_them() {
        let [ours, other] = [1, 2].map(|seed| line("", &key(seed), false).unwrap().trim().to_owned());
        let changed = |line: u32| Verdict::Changed(format!("file:{line}"));
        for (text, port, expected) in [
            (format!("WEB.lab,10.0.0.1\t{ours} a comment\r"), 22, Verdict::Known),
            (format!("# web.lab {other}\n\nbroken\nweb.lab x !\n*.la? {ours}"), 22, Verdict::Known),
            (format!("*.lab,!web.* {ours}"), 22, Verdict::Unknown),
            (format!("web.lab {other}\nweb.lab {ours}"), 22, Verdict::Known),
            (format!("\nweb.lab {other}"), 22, changed(2)),
            (format!("[web.lab]:2222 {ours}"), 22, Verdict::Unknown),
            (format!("[web.lab]:2222 {ours}"), 2222, Verdict::Known),
            (format!("web.lab {ours}"), 2222, Verdict::Known),
            (format!("web.lab {other}"), 2222, Verdict::Unknown),
            (format!("web.lab {ours}\n[web.lab]:2222 {other}"), 2222, changed(2)),
            (format!("web.lab {ours}\n@revoked * {ours}"), 22, Verdict::Revoked("file:2".to_owned())),
            (format!("@cert-authority * {ours}\n@other * {ours}"), 22, Verdict::Unknown),
            (line("[web.lab]:2222", &key(1), true).unwrap(), 2222, Verdict::Known),
            (line("db.lab", &key(1), true).unwrap(), 22, Verdict::Unknown),
        ] {
            let mut known = KnownHosts::default();
            known.add(&text, Path::new("file"), "web.lab", port);
            assert_eq!(known.judge(&key(1), None, "web.lab", 0), expected, "{text}");
        }
    }
}
