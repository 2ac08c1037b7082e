//! Talos and Kubernetes releases, and which of them go together.

use std::fmt;
use std::ops::RangeInclusive;

use crate::error::{Error, Result};

/// The minor versions of Talos whose configs rplay generates.
pub const CONTRACTS: RangeInclusive<u32> = 9..=14;

/// The contract from which networking is set by separate documents.
pub const NETWORK_DOCUMENTS: u32 = 12;

/// The contract from which installing and Kubernetes are too.
pub const KUBERNETES_DOCUMENTS: u32 = 14;

/// A 1.x release, such as `v1.12.6` or `v1.13.0-beta.1`. The fields are in the order that sorts them.
#[derive(Clone, Debug, PartialEq, Eq, PartialOrd, Ord)]
pub struct Version {
    pub minor: u32,
    patch: u32,
    is_final: bool,
    suffix: String,
}

impl Version {
    /// What talhelper assumes when talconfig names no version.
    pub fn default_talos() -> Self {
        Self { minor: 13, patch: 9, is_final: true, suffix: String::new() }
    }

    pub fn parse(text: &str) -> Result<Self> {
        let parse = || {
            let (numbers, suffix) = text.split_once('-').unwrap_or((text, ""));
            let (minor, patch) =
                numbers.strip_prefix('v').unwrap_or(numbers).strip_prefix("1.")?.split_once('.')?;
            let (minor, patch) = (minor.parse::<u8>().ok()?.into(), patch.parse().ok()?);
            let is_tag =
                suffix.chars().all(|letter| letter.is_ascii_alphanumeric() || "._-".contains(letter));
            is_tag.then(|| Self { minor, patch, is_final: suffix.is_empty(), suffix: suffix.to_owned() })
        };
        parse().ok_or_else(|| Error::failed(format!("'{text}' is not a version such as v1.12.6")))
    }

    /// The version in an image's tag.
    pub fn of_image(image: &str) -> Result<Self> {
        let tag = split_tag(image).1.ok_or_else(|| Error::failed(format!("the image {image} has no tag")))?;
        Self::parse(tag).map_err(|error| error.context(format_args!("the tag of {image}")))
    }

    /// The minor versions of Kubernetes that this Talos runs.
    pub fn kubernetes_minors(&self) -> RangeInclusive<u32> {
        self.minor + 18..=self.minor + 23
    }
}

impl fmt::Display for Version {
    fn fmt(&self, formatter: &mut fmt::Formatter<'_>) -> fmt::Result {
        let dash = if self.is_final { "" } else { "-" };
        write!(formatter, "v1.{}.{}{dash}{}", self.minor, self.patch, self.suffix)
    }
}

/// An image's repository and tag, without any digest.
pub(super) fn split_tag(image: &str) -> (&str, Option<&str>) {
    let named = image.split('@').next().unwrap_or(image);
    match named.rsplit_once(':') {
        Some((repository, tag)) if !tag.contains('/') => (repository, Some(tag)),
        _ => (named, None),
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn orders_releases() {
        let releases =
            ["1.9.10", "v1.12.0-rc.1", "v1.12.0", "v1.12.6"].map(|text| Version::parse(text).unwrap());
        assert!(releases.is_sorted());
        assert_eq!(releases[1].to_string(), "v1.12.0-rc.1");
        assert!(["latest", "v1.12", "v2.0.0", ""].iter().all(|text| Version::parse(text).is_err()));
    }
}
