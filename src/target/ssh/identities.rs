//! The keys with which to log in, from files and from an agent.

use std::collections::HashMap;
use std::os::unix::fs::{MetadataExt, PermissionsExt};
use std::path::{Path, PathBuf};
use std::sync::Arc;

use russh::keys::agent::AgentIdentity;
use russh::keys::{self, Certificate, PrivateKey, PublicKey};
use tokio::sync::Mutex;

use super::settings::Settings;
use super::terminal;
use crate::error::{Context, Error, Result};

const PASSPHRASE_TRIES: usize = 3;

pub enum Identity {
    Open(Arc<PrivateKey>, Option<Box<Certificate>>),
    InAgent(Box<AgentIdentity>),
    /// The public key, if it can be known, shows whether asking for the passphrase is worthwhile.
    Locked(PathBuf, Option<Box<PublicKey>>, Option<Box<Certificate>>),
}

#[derive(Default)]
pub struct Identities {
    pub usable: Vec<Identity>,
    /// Why a key file could not be used.
    pub problems: Vec<String>,
    /// A key that only the `ssh` program can use, such as one on a hardware token.
    pub foreign: Option<PathBuf>,
}

/// The passphrase of each key is asked for once in a run.
#[derive(Default)]
pub struct Unlocked(Mutex<HashMap<PathBuf, Result<Arc<PrivateKey>>>>);

impl Identities {
    /// Configured keys come first, then the agent's others, and last those that need a passphrase.
    pub fn gather(settings: &Settings, mut in_agent: Vec<AgentIdentity>) -> Self {
        let (mut found, mut locked) = (Self::default(), Vec::new());
        let mut certificates: Vec<Certificate> = Vec::new();
        for path in settings
            .certificates
            .iter()
            .cloned()
            .chain(settings.identities.iter().map(|key| beside(key, "-cert.pub")))
        {
            certificates.extend(keys::load_openssh_certificate(path).ok());
        }
        for path in &settings.identities {
            let text = match std::fs::read_to_string(path) {
                Ok(text) => text,
                Err(error) => {
                    let is_usual =
                        path.file_name().is_some_and(|name| name.to_string_lossy().starts_with("id_"))
                            && path.parent().is_some_and(|folder| folder.ends_with(".ssh"));
                    found
                        .problems
                        .extend((!is_usual).then(|| format!("cannot read {}: {error}", path.display())));
                    continue;
                }
            };
            let decoded = keys::decode_secret_key(&text, None);
            let public = (decoded.as_ref().ok().map(|key| key.public_key().clone()))
                .or_else(|| Some(PrivateKey::from_openssh(&text).ok()?.public_key().clone()))
                .or_else(|| PublicKey::from_openssh(text.trim()).ok())
                .or_else(|| keys::load_public_key(beside(path, ".pub")).ok());
            let is_this = |key: &keys::ssh_key::public::KeyData| {
                public.as_ref().is_some_and(|own| own.key_data() == key)
            };
            let certified =
                certificates.iter().filter(|certificate| is_this(certificate.public_key())).cloned();
            let forms: Vec<_> =
                certified.map(|certificate| Some(Box::new(certificate))).chain([None]).collect();
            let held: Vec<_> =
                in_agent.extract_if(.., |held| is_this(held.public_key().key_data())).collect();
            let is_token = public.as_ref().is_some_and(|key| key.algorithm().as_str().starts_with("sk-"));

            match decoded {
                Ok(key) if !is_token && !is_exposed(path) => {
                    let key = Arc::new(key);
                    found.usable.extend(forms.into_iter().map(|form| Identity::Open(key.clone(), form)));
                    let certified =
                        held.into_iter().filter(|held| matches!(held, AgentIdentity::Certificate { .. }));
                    found.usable.extend(certified.map(|held| Identity::InAgent(Box::new(held))));
                }
                _ if !held.is_empty() => {
                    let certified =
                        forms.into_iter().flatten().map(|certificate| AgentIdentity::from(*certificate));
                    found.usable.extend(certified.chain(held).map(|held| Identity::InAgent(Box::new(held))));
                }
                _ if !text.contains("PRIVATE KEY") => {
                    found.problems.push(format!("{} is not a private key", path.display()))
                }
                _ if is_exposed(path) => {
                    found.problems.push(format!(
                        "{} was ignored because others may read it (chmod 600)",
                        path.display()
                    ));
                }
                Err(error)
                    if !is_token
                        && (matches!(error, keys::Error::KeyIsEncrypted) || text.contains("ENCRYPTED")) =>
                {
                    let public = public.clone().map(Box::new);
                    locked.extend(
                        forms.into_iter().map(|form| Identity::Locked(path.clone(), public.clone(), form)),
                    );
                }
                _ => found.foreign = Some(path.clone()),
            }
        }
        if !settings.flag("identitiesonly", false) {
            found.usable.extend(in_agent.into_iter().map(|held| Identity::InAgent(Box::new(held))));
        }
        found.usable.extend(locked);
        found
    }
}

impl Unlocked {
    pub async fn unlock(&self, settings: &Settings, path: &Path) -> Result<Arc<PrivateKey>> {
        let mut keys = self.0.lock().await;
        if let Some(key) = keys.get(path) {
            return key.clone();
        }
        let key = ask_and_decrypt(settings, path).await;
        keys.insert(path.to_owned(), key.clone());
        key
    }
}

async fn ask_and_decrypt(settings: &Settings, path: &Path) -> Result<Arc<PrivateKey>> {
    let shown = path.display();
    let text = std::fs::read_to_string(path).with_context(|| format!("cannot read {shown}"))?;
    let _turn = terminal::turn().await;
    for _ in 0..PASSPHRASE_TRIES {
        let Some(passphrase) =
            terminal::ask_secret(settings, format!("Enter passphrase for key '{shown}': ")).await?
        else {
            return Err(Error::failed(format!(
                "{shown} needs a passphrase, and there is no terminal; add it to an agent"
            )));
        };
        let text = text.clone();
        let decrypted =
            tokio::task::spawn_blocking(move || keys::decode_secret_key(&text, Some(&passphrase))).await;
        if let Ok(Ok(key)) = decrypted {
            return Ok(Arc::new(key));
        }
    }
    Err(Error::failed(format!("the passphrase for {shown} was wrong")))
}

fn beside(path: &Path, suffix: &str) -> PathBuf {
    let mut name = path.as_os_str().to_owned();
    name.push(suffix);
    name.into()
}

/// OpenSSH refuses a key of the user's own that others may read.
fn is_exposed(path: &Path) -> bool {
    let own = rustix::process::getuid().as_raw();
    path.metadata().is_ok_and(|file| file.uid() == own && file.permissions().mode() & 0o077 != 0)
}
