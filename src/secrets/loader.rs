//! Reads the user's files, opens the encrypted ones, and tells the masker what they held.

use std::collections::HashMap;
use std::fs::File;
use std::io::Read;
use std::os::unix::fs::MetadataExt;
use std::path::{Path, PathBuf};
use std::sync::{Arc, Mutex};
use std::time::{Duration, UNIX_EPOCH};

use super::{Keyring, masker, sops, vault};
use crate::error::{Context, Error, Position, Result, Source};
use crate::files::{self, MAX_TEXT_BYTES};
use crate::inputs;
use crate::sync::lock;
use crate::value::{Mark, Text};
use crate::warnings::warn;
use crate::yaml::{self, Node, Trust};

/// Tells whether a file has changed: its inode, and when that last changed, which no program can set back.
type Stamp = (u64, Duration);
/// A file system's clock is coarse, so a file this new could change again and keep its stamp.
const CLOCK_STEP: Duration = Duration::from_millis(20);

#[derive(Default)]
pub struct Loader {
    keyring: Keyring,
    settings: Settings,
    documents: Mutex<HashMap<PathBuf, (Stamp, Arc<Node>)>>,
    /// Deriving a key takes milliseconds, and a variable may be used for every task and host.
    opened_values: Mutex<HashMap<String, Text>>,
    /// Set if reading goes on past what cannot be read, which is kept here.
    gaps: Option<Mutex<Vec<Error>>>,
}

/// What ansible.cfg says about reading files.
#[derive(Default)]
pub struct Settings {
    pub sops: sops::Options,
    pub refuse_duplicate_keys: bool,
    pub ignore_duplicate_keys: bool,
}

/// The clear text of a file, not yet given to the masker.
pub struct Opened {
    pub text: String,
    pub source: Arc<Source>,
    pub was_vault: bool,
}

impl Loader {
    pub fn new(keyring: Keyring) -> Self {
        Self { keyring, ..Self::default() }
    }

    pub fn with_settings(self, settings: Settings) -> Self {
        Self { settings, ..self }
    }

    /// For a check that runs nothing, and reports all that it can. A file without its key counts as empty.
    pub fn tolerant(self) -> Self {
        Self { gaps: Some(Mutex::default()), ..self }
    }

    /// Gives `None` for an error, if this loader is tolerant.
    pub fn tolerate<T>(&self, read: Result<T>) -> Result<Option<T>> {
        match (read, &self.gaps) {
            (Err(error), Some(gaps)) => {
                lock(gaps).push(error);
                Ok(None)
            }
            (read, _) => read.map(Some),
        }
    }

    pub fn take_gaps(&self) -> Vec<Error> {
        self.gaps.as_ref().map(|gaps| std::mem::take(&mut *lock(gaps))).unwrap_or_default()
    }

    pub fn keyring(&self) -> &Keyring {
        &self.keyring
    }

    /// A trusted YAML or JSON file. A Vault file is opened, and so is one named like `*.sops.yaml`.
    pub fn yaml(&self, path: &Path) -> Result<Arc<Node>> {
        inputs::note_file(path);
        let metadata = path.metadata().with_context(|| format!("cannot read {}", path.display()))?;
        let changed = Duration::new(metadata.ctime().unsigned_abs(), metadata.ctime_nsec() as u32);
        let is_new = UNIX_EPOCH.elapsed().is_ok_and(|now| now.abs_diff(changed) < CLOCK_STEP);
        let stamp = (metadata.ino(), changed);
        if let Some((_, root)) = lock(&self.documents).get(path).filter(|(cached, _)| *cached == stamp) {
            return Ok(root.clone());
        }
        let root = Arc::new(self.parse(&self.open(path)?)?);
        lock(&self.documents).extend((!is_new).then(|| (path.to_owned(), (stamp, root.clone()))));
        Ok(root)
    }

    /// Opens a file as [`Self::yaml`] does, for a caller that has yet to learn its format.
    pub fn open(&self, path: &Path) -> Result<Opened> {
        match (self.open_strictly(path), &self.gaps) {
            (Err(error), Some(gaps)) if sops::has_vars_name(path) || is_vault_file(path) => {
                let source = Source::secret(path);
                lock(gaps).push(error.at(&Position::new(&source, 1, 1)));
                Ok(Opened { text: String::new(), source, was_vault: false })
            }
            (opened, _) => opened,
        }
    }

    fn open_strictly(&self, path: &Path) -> Result<Opened> {
        if sops::has_vars_name(path) {
            return Ok(Opened { text: self.sops(path)?, source: Source::secret(path), was_vault: false });
        }
        let (bytes, was_vault) = self.read(path, MAX_TEXT_BYTES)?;
        let text = files::decode_text(bytes, path)?;
        let source = if was_vault { Source::secret(path) } else { Source::new(path, text.as_str()) };
        Ok(Opened { text, source, was_vault })
    }

    pub fn parse(&self, opened: &Opened) -> Result<Node> {
        let document = yaml::parse(&opened.text, &opened.source, Trust::Trusted)?;
        for duplicate in document.warnings.into_iter().filter(|_| !self.settings.ignore_duplicate_keys) {
            if self.settings.refuse_duplicate_keys {
                return Err(Error::parse(duplicate.message()).at(duplicate.position()));
            }
            warn(duplicate);
        }
        if opened.was_vault {
            masker().add_value(&document.root.to_value());
        }
        Ok(document.root)
    }

    /// The content of a file of any size, decrypted if it is a Vault file.
    pub fn bytes(&self, path: &Path) -> Result<Vec<u8>> {
        self.read_and_mask(path, u64::MAX)
    }

    /// The text of a file, decrypted if it is a Vault file.
    pub fn text(&self, path: &Path) -> Result<String> {
        files::decode_text(self.read_and_mask(path, MAX_TEXT_BYTES)?, path)
    }

    /// As [`Self::text`], but it keeps a byte order mark and bytes that are not UTF-8.
    pub fn verbatim(&self, path: &Path) -> Result<String> {
        Ok(files::encoding::to_text(&self.read_and_mask(path, MAX_TEXT_BYTES)?))
    }

    /// The clear text of a SOPS file, in the file's own format.
    pub fn sops(&self, path: &Path) -> Result<String> {
        inputs::note_file(path);
        let decrypted = sops::decrypt(path, &self.settings.sops)?;
        decrypted.secrets.iter().for_each(|secret| masker().add_value(secret));
        files::decode_text(decrypted.content, path)
    }

    /// The user's age keys, from wherever sops finds them.
    pub fn age_identities(&self) -> Result<Vec<Box<dyn age::Identity + Send + Sync>>> {
        sops::identities(&self.settings.sops)
    }

    /// Opens a `!vault` value.
    pub fn open_vault(&self, ciphertext: &Text) -> Result<Text> {
        if let Some(clear) = lock(&self.opened_values).get(ciphertext.as_str()) {
            return Ok(clear.clone());
        }
        let clear = vault::decrypt(ciphertext.as_bytes(), &self.keyring)
            .and_then(|bytes| String::from_utf8(bytes).map_err(|_| Error::failed("it is not UTF-8 text")))
            .map_err(|error| error.context("cannot open a !vault value").at(ciphertext.position()))?;
        masker().add(&clear);
        let clear = Text::marked(clear, Mark::Decrypted(ciphertext.unmarked()));
        lock(&self.opened_values).insert(ciphertext.to_string(), clear.clone());
        Ok(clear)
    }

    fn read_and_mask(&self, path: &Path, limit: u64) -> Result<Vec<u8>> {
        let (bytes, was_vault) = self.read(path, limit)?;
        if was_vault && let Ok(text) = std::str::from_utf8(&bytes) {
            masker().add(text);
            // A vars file read as text is usually on its way to `from_yaml`.
            if let Ok(value) = yaml::data(text, "") {
                masker().add_value(&value);
            }
        }
        Ok(bytes)
    }

    fn read(&self, path: &Path, limit: u64) -> Result<(Vec<u8>, bool)> {
        inputs::note_file(path);
        let mut bytes = Vec::new();
        File::open(path)
            .and_then(|file| file.take(limit.saturating_add(1)).read_to_end(&mut bytes))
            .with_context(|| format!("cannot read {}", path.display()))?;
        if bytes.len() as u64 > limit {
            return Err(Error::parse(format!("{} is larger than {} MiB", path.display(), limit >> 20)));
        }
        if !vault::is_encrypted(&bytes) {
            return Ok((bytes, false));
        }
        let clear = vault::decrypt(&bytes, &self.keyring);
        Ok((clear.with_context(|| format!("cannot open {}", path.display()))?, true))
    }
}

fn is_vault_file(path: &Path) -> bool {
    std::fs::read(path).is_ok_and(|bytes| vault::is_encrypted(&bytes))
}
