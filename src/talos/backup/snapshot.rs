//! etcd's snapshots: whole pages of its database, followed by their SHA-256.

use bytes::Bytes;
use sha2::{Digest, Sha256};

const CHECKSUM_BYTES: usize = 32;

/// One whose checksum is right.
#[derive(Clone, PartialEq)]
pub struct Snapshot(Bytes);

impl Snapshot {
    pub fn checked(content: Vec<u8>) -> Option<Self> {
        let (pages, checksum) = content.split_last_chunk::<CHECKSUM_BYTES>()?;
        let is_whole = !pages.is_empty() && pages.len() % 512 == 0 && Sha256::digest(pages)[..] == *checksum;
        is_whole.then(|| Self(content.into()))
    }

    /// From a copy of the database file.
    pub fn of_database(mut pages: Vec<u8>) -> Self {
        let checksum = Sha256::digest(&pages);
        pages.extend_from_slice(&checksum);
        Self(pages.into())
    }

    pub fn bytes(&self) -> &Bytes {
        &self.0
    }

    pub fn checksum(&self) -> String {
        hex::encode(&self.0[self.0.len() - CHECKSUM_BYTES..])
    }

    /// Kubernetes publishes its CA in every namespace. The longest line from the end is part of the signature.
    pub(super) fn holds_certificate(&self, pem: &str) -> bool {
        let Some(wanted) = pem.lines().max_by_key(|line| line.len()) else { return false };
        self.0.split(|byte| *byte == b'\n').any(|line| line == wanted.as_bytes())
    }
}
