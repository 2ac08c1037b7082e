//! talosconfig, the file that tells a client where a cluster is and how to prove itself.

use std::collections::BTreeMap;
use std::path::{Path, PathBuf};

use jiff::{SignedDuration, Timestamp};
use serde::{Deserialize, Serialize};

use super::pki::{self, Pair};
use crate::error::{Context, Error, Position, Result, Source, did_you_mean};
use crate::files;

const POD_MOUNT: &str = "/var/run/secrets/talos.dev/config";
const RENEWAL_MARGIN: SignedDuration = SignedDuration::from_hours(30 * 24);

#[derive(Clone, Default, PartialEq, Serialize, Deserialize)]
#[serde(default)]
pub struct Talosconfig {
    pub context: String,
    pub contexts: BTreeMap<String, ClientContext>,
}

/// `ca`, `crt` and `key` are base64 of PEM.
#[derive(Clone, Default, PartialEq, Serialize, Deserialize)]
#[serde(default)]
pub struct ClientContext {
    pub endpoints: Vec<String>,
    #[serde(skip_serializing_if = "Vec::is_empty")]
    pub nodes: Vec<String>,
    pub ca: String,
    pub crt: String,
    pub key: String,
    /// Settings that only talosctl uses, which survive a rewrite.
    #[serde(flatten)]
    others: BTreeMap<String, serde_yaml::Value>,
}

/// A context's TLS material, in DER.
pub struct Credentials {
    pub ca: Vec<Vec<u8>>,
    pub certificate: Vec<u8>,
    /// PKCS#8 for the usual Ed25519 key.
    pub key: Vec<u8>,
    pub not_after: Timestamp,
}

impl Talosconfig {
    /// The explicit path, or else the first of talosctl's usual places that exists.
    pub fn locate(explicit: Option<&Path>) -> Result<PathBuf> {
        let variable =
            |name: &str| std::env::var_os(name).filter(|value| !value.is_empty()).map(PathBuf::from);
        explicit.map_or_else(|| first_existing(&usual_places(variable)), |path| Ok(path.to_owned()))
    }

    pub fn load(path: &Path) -> Result<Self> {
        Self::parse(&files::read_text(path)?, path)
    }

    pub fn parse(text: &str, path: &Path) -> Result<Self> {
        // serde's own message may quote a key.
        serde_yaml::from_str(text).map_err(|error| {
            let position = error.location().map(|place| {
                Position::new(&Source::secret(path), place.line() as u32, place.column() as u32)
            });
            Error::parse(format!("{} is not a talosconfig file", path.display()))
                .at(&position)
                .with_hint("`rplay talos genconfig` writes one")
        })
    }

    /// The context called `name`, or the current one.
    pub fn context(&self, name: Option<&str>) -> Result<&ClientContext> {
        let name = name.unwrap_or(&self.context);
        self.contexts.get(name).ok_or_else(|| {
            let known: Vec<_> = self.contexts.keys().map(String::as_str).collect();
            Error::failed(format!("the talosconfig has no context '{name}'"))
                .with_hint(did_you_mean(name, &known))
                .with_hint((!known.is_empty()).then(|| format!("its contexts are {}", known.join(", "))))
        })
    }

    pub(super) fn to_yaml(&self) -> Result<String> {
        serde_yaml::to_string(self).context("cannot encode the talosconfig")
    }
}

fn usual_places(variable: impl Fn(&str) -> Option<PathBuf>) -> Vec<PathBuf> {
    let home = variable("TALOS_HOME").unwrap_or_else(|| files::expand_home("~/.talos"));
    variable("TALOSCONFIG").into_iter().chain([home.join("config"), POD_MOUNT.into()]).collect()
}

fn first_existing(places: &[PathBuf]) -> Result<PathBuf> {
    places.iter().find(|path| path.exists()).cloned().ok_or_else(|| {
        let tried: Vec<_> = places.iter().map(|path| path.display().to_string()).collect();
        Error::failed(format!("found no talosconfig at {}", tried.join(" or ")))
            .with_hint("give its path, or set TALOSCONFIG")
    })
}

impl ClientContext {
    pub fn credentials(&self) -> Result<Credentials> {
        let certificate = pki::first_block(&self.crt).context("the talosconfig's crt")?;
        let expiry = pki::certificate(&certificate).context("the talosconfig's crt")?.validity().not_after;
        Ok(Credentials {
            ca: pki::blocks(&self.ca).context("the talosconfig's ca")?,
            key: pki::first_block(&self.key).context("the talosconfig's key")?,
            not_after: Timestamp::from_second(expiry.timestamp()).unwrap_or(Timestamp::MAX),
            certificate,
        })
    }

    /// Makes this an administrator of `authority`'s cluster, keeping a certificate that still serves.
    pub(super) fn renew(&mut self, authority: &Pair) -> Result<()> {
        self.ca.clone_from(&authority.crt);
        if !self.is_administrator().unwrap_or(false) {
            Pair { crt: self.crt, key: self.key } = pki::administrator(authority)?;
        }
        Ok(())
    }

    fn is_administrator(&self) -> Result<bool> {
        let credentials = self.credentials()?;
        let (certificate, authority) =
            (pki::certificate(&credentials.certificate)?, pki::first_block(&self.ca)?);
        Ok(certificate.validity().is_valid()
            && Timestamp::now().duration_until(credentials.not_after) > RENEWAL_MARGIN
            && certificate
                .subject()
                .iter_organization()
                .any(|role| role.as_str().ok() == Some(pki::ADMIN_ROLE))
            && certificate.verify_signature(Some(pki::certificate(&authority)?.public_key())).is_ok()
            && pki::key_matches(&certificate, &credentials.key) == Some(true))
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn takes_the_first_place_that_exists() {
        let folder = tempfile::tempdir().unwrap();
        let (named, in_home) = (folder.path().join("named"), folder.path().join("config"));
        let places = usual_places(|name| {
            Some(if name == "TALOSCONFIG" { named.clone() } else { folder.path().into() })
        });
        assert_eq!(places, [named.clone(), in_home.clone(), POD_MOUNT.into()]);
        assert!(first_existing(&places[..2]).unwrap_err().message().contains("named or "));
        for path in [in_home, named] {
            std::fs::write(&path, "").unwrap();
            assert_eq!(first_existing(&places).unwrap(), path);
        }
        assert_eq!(Talosconfig::locate(Some(Path::new("given"))).unwrap(), Path::new("given"));
    }
}
