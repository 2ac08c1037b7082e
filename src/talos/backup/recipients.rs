//! The age keys that a backup is encrypted for.

#![expect(deprecated, reason = "most keys in use, those of SOPS among them, are classic ones")]

use age::{Encryptor, pq, x25519};

use crate::error::{Context, Error, Result};

pub type Identities = Vec<Box<dyn age::Identity + Send + Sync>>;

#[derive(Default)]
pub struct Recipients {
    classic: Vec<x25519::Recipient>,
    post_quantum: Vec<pq::Recipient>,
}

impl Recipients {
    /// An error leaves the text out, in case it is the private half.
    pub fn parse(texts: &[String]) -> Result<Self> {
        let mut keys = Self::default();
        for (place, text) in (1..).zip(texts) {
            match (text.trim().parse(), text.trim().parse()) {
                (Ok(key), _) => keys.classic.push(key),
                (_, Ok(key)) => keys.post_quantum.push(key),
                _ => {
                    return Err(Error::failed(format!("number {place} is not an age public key"))
                        .with_hint("one starts with age1; `age-keygen -y KEY-FILE` prints it"));
                }
            }
        }
        if !keys.classic.is_empty() && !keys.post_quantum.is_empty() {
            return Err(
                Error::failed("age does not mix classic and post-quantum keys").with_hint("use one kind")
            );
        }
        Ok(keys)
    }

    pub fn is_empty(&self) -> bool {
        self.classic.is_empty() && self.post_quantum.is_empty()
    }

    /// Their private keys need not be on this machine, so this adds a key with which to check the result once.
    pub(super) fn encryptor(&self) -> Result<(Encryptor, Identities)> {
        let (public, private): (Box<dyn age::Recipient>, Identities) = if self.classic.is_empty() {
            let key = pq::Identity::generate();
            (Box::new(key.to_public()), vec![Box::new(key)])
        } else {
            let key = x25519::Identity::generate();
            (Box::new(key.to_public()), vec![Box::new(key)])
        };
        let classic = self.classic.iter().map(|key| key as &dyn age::Recipient);
        let given = classic.chain(self.post_quantum.iter().map(|key| key as &dyn age::Recipient));
        Ok((Encryptor::with_recipients(given.chain([&*public])).context("cannot encrypt")?, private))
    }
}
