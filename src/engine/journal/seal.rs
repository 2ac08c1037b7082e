//! Encrypts the journal's lines, which hold whatever the tasks returned.
//!
//! The key comes from a random secret in a file of its own. Once a Vault password has opened something, it
//! goes into the key too, so that the journal is no easier to read than the Vault.

use std::fs::{self, File};
use std::io::Write;
use std::os::unix::fs::OpenOptionsExt;
use std::path::PathBuf;
use std::sync::{Arc, OnceLock};

use base64::prelude::{BASE64_STANDARD, Engine};
use ring::aead::{AES_256_GCM, Aad, LessSafeKey, NONCE_LEN, Nonce, UnboundKey};

use crate::error::{Context, Error, Result};
use crate::secrets::{Loader, Password, vault};

pub struct Seal {
    path: PathBuf,
    secret: [u8; 32],
    loader: Arc<Loader>,
    plain: LessSafeKey,
    with_password: OnceLock<LessSafeKey>,
}

impl Seal {
    pub fn create(path: PathBuf, loader: Arc<Loader>) -> Result<Self> {
        let secret: [u8; 32] = rand::random();
        let file = File::options().write(true).create(true).truncate(true).mode(0o600).open(&path);
        file.and_then(|mut file| file.write_all(&secret))
            .with_context(|| format!("cannot write {}", path.display()))?;
        Self::new(path, secret, loader)
    }

    /// `None` if there is no such secret.
    pub fn load(path: PathBuf, loader: Arc<Loader>) -> Option<Self> {
        let secret = fs::read(&path).ok()?.try_into().ok()?;
        Self::new(path, secret, loader).ok()
    }

    fn new(path: PathBuf, secret: [u8; 32], loader: Arc<Loader>) -> Result<Self> {
        let plain = key(&secret).ok_or_else(|| Error::failed("cannot make the journal's key"))?;
        Ok(Self { path, secret, loader, plain, with_password: OnceLock::new() })
    }

    /// A number that stays the same when the run is resumed, and gives nothing away.
    pub fn seed(&self) -> u64 {
        u64::from_str_radix(&super::digest(&self.secret)[..16], 16).unwrap_or_default()
    }

    pub fn close(&self, line: String) -> Option<Vec<u8>> {
        if self.with_password.get().is_none()
            && let Some(password) = self.loader.keyring().proven()
        {
            let _ = self.with_password.set(self.key_with(password)?);
        }
        let (nonce, mut bytes): ([u8; NONCE_LEN], _) = (rand::random(), line.into_bytes());
        let key = self.with_password.get().unwrap_or(&self.plain);
        key.seal_in_place_append_tag(Nonce::assume_unique_for_key(nonce), Aad::empty(), &mut bytes).ok()?;
        bytes.extend(nonce);
        Some(bytes)
    }

    pub fn open(&self, sealed: &str) -> Option<String> {
        let bytes = BASE64_STANDARD.decode(sealed).ok()?;
        let (ciphertext, nonce) = bytes.split_last_chunk()?;
        let open = |key: &LessSafeKey| {
            let mut copy = ciphertext.to_vec();
            let length =
                key.open_in_place(Nonce::assume_unique_for_key(*nonce), Aad::empty(), &mut copy).ok()?.len();
            copy.truncate(length);
            String::from_utf8(copy).ok()
        };
        let try_password = |password| {
            let key = self.key_with(password)?;
            let line = open(&key)?;
            let _ = self.with_password.set(key);
            Some(line)
        };
        (self.with_password.get().and_then(open).or_else(|| open(&self.plain)))
            .or_else(|| self.loader.keyring().passwords().iter().find_map(try_password))
    }

    fn key_with(&self, password: &Password) -> Option<LessSafeKey> {
        key(&vault::stretch(password, &self.secret))
    }

    pub fn sync(&self) -> std::io::Result<()> {
        File::open(&self.path)?.sync_all()
    }

    /// The next run may have put its own there already.
    pub fn remove(&self) {
        if fs::read(&self.path).is_ok_and(|secret| secret == self.secret) {
            let _ = fs::remove_file(&self.path);
        }
    }
}

fn key(bytes: &[u8; 32]) -> Option<LessSafeKey> {
    UnboundKey::new(&AES_256_GCM, bytes).ok().map(LessSafeKey::new)
}
