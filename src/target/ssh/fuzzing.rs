//! The fuzz target for known_hosts.

use std::path::Path;

use russh::keys::ssh_key::public::{Ed25519PublicKey, KeyData};

use super::known_hosts::{KnownHosts, Verdict, entry_name, line};

const HOST: &str = "web.lab";

/// No text vouches for a key that it does not hold, or undoes a later line that records or revokes one.
pub fn known_hosts(text: &str) {
    let key = KeyData::Ed25519(Ed25519PublicKey([1; 32]));
    let spelt = line("", &key, false).expect("the key can be written");
    let encoded = spelt.split_whitespace().last().unwrap_or_default();
    for port in [22, 2222] {
        let mut known = KnownHosts::default();
        let mut judge_after = |more: &str| {
            known.add(more, Path::new("known_hosts"), HOST, port);
            known.judge(&key, None, HOST, 0)
        };
        let verdict = judge_after(text);
        assert!(text.contains(encoded) || matches!(verdict, Verdict::Unknown | Verdict::Changed(_)));
        let recorded = judge_after(&format!("{}{spelt}", entry_name(HOST, port)));
        assert_eq!(recorded, if matches!(verdict, Verdict::Revoked(_)) { verdict } else { Verdict::Known });
        assert!(matches!(judge_after(&format!("@revoked *{spelt}")), Verdict::Revoked(_)));
    }
}
