//! Talos and Kubernetes releases, and which of them go together.

use std::fmt;
use std::ops::RangeInclusive;

/// The minor versions of Talos whose configs rplay generates.
pub const CONTRACTS: RangeInclusive<u32> = 9..=13;

/// The contract from which networking is set by separate documents.
pub const NETWORK_DOCUMENTS: u32 = 12;

/// A 1.x release, such as `v1.12.6` or `v1.13.0-beta.1`.
#[derive(Clone)]
pub struct Version {
    pub minor: u32,
    patch: String,
}

impl Version {
    /// What talhelper assumes when talconfig names no version.
    pub fn default_talos() -> Self {
        Self { minor: 13, patch: "9".to_owned() }
    }

    pub fn parse(text: &str) -> Option<Self> {
        let (minor, patch) = text.strip_prefix('v').unwrap_or(text).strip_prefix("1.")?.split_once('.')?;
        let (number, suffix) = patch.split_once('-').unwrap_or((patch, ""));
        let is_tag = suffix.chars().all(|letter| letter.is_ascii_alphanumeric() || ".-".contains(letter));
        (number.parse::<u32>().is_ok() && is_tag)
            .then_some(Self { minor: minor.parse::<u8>().ok()?.into(), patch: patch.to_owned() })
    }

    /// The minor versions of Kubernetes that this Talos runs.
    pub fn kubernetes_minors(&self) -> RangeInclusive<u32> {
        self.minor + 18..=self.minor + 23
    }
}

impl fmt::Display for Version {
    fn fmt(&self, formatter: &mut fmt::Formatter<'_>) -> fmt::Result {
        write!(formatter, "v1.{}.{}", self.minor, self.patch)
    }
}
