//! Versions of Talos and Kubernetes, and the installer images that carry them.

use std::fmt;

use crate::error::{Error, Result};
use crate::talos::api::Extensions;

/// The image factory's id for "no customisation".
const PLAIN_SCHEMATIC: &str = "376567988ad370138ad8b2698212367b8edcb69b5fd68c80be1f2ec7d603b4ba";
const STOCK_REPOSITORY: &str = "/siderolabs/installer";

/// A 1.x release. The fields are in the order that sorts them.
#[derive(Clone, Debug, PartialEq, Eq, PartialOrd, Ord)]
pub struct Release {
    pub minor: u16,
    patch: u16,
    is_final: bool,
    suffix: String,
}

impl Release {
    pub fn parse(text: &str) -> Result<Self> {
        let parse = || {
            let (numbers, suffix) = text.split_once('-').unwrap_or((text, ""));
            let (minor, patch) = numbers.trim_start_matches('v').strip_prefix("1.")?.split_once('.')?;
            let (minor, patch) = (minor.parse().ok()?, patch.parse().ok()?);
            Some(Self { minor, patch, is_final: suffix.is_empty(), suffix: suffix.to_owned() })
        };
        parse().ok_or_else(|| Error::failed(format!("'{text}' is not a version such as v1.12.6")))
    }

    /// The version in an image's tag.
    pub fn of_image(image: &str) -> Result<Self> {
        let tag = split_tag(image).1.ok_or_else(|| Error::failed(format!("the image {image} has no tag")))?;
        Self::parse(tag).map_err(|error| error.context(format_args!("the tag of {image}")))
    }
}

impl fmt::Display for Release {
    fn fmt(&self, formatter: &mut fmt::Formatter<'_>) -> fmt::Result {
        let dash = if self.is_final { "" } else { "-" };
        write!(formatter, "v1.{}.{}{dash}{}", self.minor, self.patch, self.suffix)
    }
}

#[derive(Clone)]
pub struct Installer {
    pub image: String,
    pub release: Release,
}

impl Installer {
    /// `image` as it is, or with its tag replaced by `release`.
    pub fn new(image: &str, release: Option<&Release>) -> Result<Self> {
        let image = release.map_or(image.to_owned(), |release| format!("{}:{release}", split_tag(image).0));
        Ok(Self { release: Release::of_image(&image)?, image })
    }

    /// Whether it is known to hold no extensions.
    pub fn is_plain(&self) -> bool {
        self.schematic() == Some(PLAIN_SCHEMATIC)
    }

    /// Whether a node runs this image. Only the factory's images say what customisations they have.
    pub fn is_running(&self, release: &Release, extensions: &Extensions) -> bool {
        let schematic = extensions.schematic.as_deref().unwrap_or(PLAIN_SCHEMATIC);
        self.release == *release && self.schematic().is_none_or(|own| own == schematic)
    }

    fn schematic(&self) -> Option<&str> {
        let repository = split_tag(&self.image).0;
        let is_id = |part: &&str| part.len() == 64 && part.bytes().all(|byte| byte.is_ascii_hexdigit());
        let id = repository.rsplit('/').next().filter(is_id);
        id.or(repository.ends_with(STOCK_REPOSITORY).then_some(PLAIN_SCHEMATIC))
    }
}

/// The repository and the tag, without any digest.
fn split_tag(image: &str) -> (&str, Option<&str>) {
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
            ["1.9.10", "v1.12.0-rc.1", "v1.12.0", "v1.12.6"].map(|text| Release::parse(text).unwrap());
        assert!(releases.is_sorted());
        assert_eq!(releases[1].to_string(), "v1.12.0-rc.1");
        assert!(["latest", "v1.12", "v2.0.0", ""].iter().all(|text| Release::parse(text).is_err()));
    }

    #[test]
    fn replaces_the_tag_and_never_the_port() {
        let release = Release::parse("1.13.0").unwrap();
        for image in ["mirror:5000/installer", "mirror:5000/installer:v1.12.6@sha256:00"] {
            assert_eq!(Installer::new(image, Some(&release)).unwrap().image, "mirror:5000/installer:v1.13.0");
        }
        assert!(Installer::new("mirror:5000/installer", None).is_err());
    }
}
