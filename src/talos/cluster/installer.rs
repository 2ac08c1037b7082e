//! The images that install Talos.

use crate::error::Result;
use crate::talos::api::Extensions;
use crate::talos::version::{Version, split_tag};

/// The image factory's id for "no customisation".
const PLAIN_SCHEMATIC: &str = "376567988ad370138ad8b2698212367b8edcb69b5fd68c80be1f2ec7d603b4ba";
const STOCK_REPOSITORY: &str = "/siderolabs/installer";

#[derive(Clone)]
pub struct Installer {
    pub image: String,
    pub release: Version,
}

impl Installer {
    /// `image` as it is, or with its tag replaced by `release`.
    pub fn new(image: &str, release: Option<&Version>) -> Result<Self> {
        let image = release.map_or(image.to_owned(), |release| format!("{}:{release}", split_tag(image).0));
        Ok(Self { release: Version::of_image(&image)?, image })
    }

    /// Whether it is known to hold no extensions.
    pub fn is_plain(&self) -> bool {
        self.schematic() == Some(PLAIN_SCHEMATIC)
    }

    /// Whether a node runs this image. Only the factory's images say what customisations they have.
    pub fn is_running(&self, release: &Version, extensions: &Extensions) -> bool {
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

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn replaces_the_tag_and_never_the_port() {
        let release = Version::parse("1.13.0").unwrap();
        for image in ["mirror:5000/installer", "mirror:5000/installer:v1.12.6@sha256:00"] {
            assert_eq!(Installer::new(image, Some(&release)).unwrap().image, "mirror:5000/installer:v1.13.0");
        }
        assert!(Installer::new("mirror:5000/installer", None).is_err());
    }
}
