//! Vault passwords, and the files, scripts and prompts that they come from.

use std::path::Path;
use std::process::Command;
use std::sync::OnceLock;

use super::{prompt, vault};
use crate::error::{Context, Error, Result};
use crate::files;
use crate::program;

pub const DEFAULT_ID: &str = "default";

#[derive(Clone)]
pub struct Password {
    id: String,
    bytes: Vec<u8>,
}

impl Password {
    /// `None` is the default id.
    pub fn new(id: Option<&str>, bytes: impl Into<Vec<u8>>) -> Self {
        Self { id: id.filter(|id| !id.is_empty()).unwrap_or(DEFAULT_ID).to_owned(), bytes: bytes.into() }
    }

    pub fn id(&self) -> &str {
        &self.id
    }

    pub fn bytes(&self) -> &[u8] {
        &self.bytes
    }

    pub(super) fn with_id(&self, id: &str) -> Self {
        Self::new(Some(id), self.bytes.clone())
    }
}

#[derive(Clone, Default)]
pub struct Keyring {
    passwords: Vec<Password>,
    /// Tries only the passwords whose id the data records, as `vault_id_match` asks.
    pub match_ids: bool,
    proven: OnceLock<Password>,
}

impl From<Password> for Keyring {
    fn from(password: Password) -> Self {
        Self { passwords: vec![password], ..Self::default() }
    }
}

impl Keyring {
    pub fn passwords(&self) -> &[Password] {
        &self.passwords
    }

    /// The first password that has opened something.
    pub fn proven(&self) -> Option<&Password> {
        self.proven.get()
    }

    pub(super) fn note_proven(&self, password: &Password) {
        self.proven.get_or_init(|| password.clone());
    }

    /// Adds the password from `source`: `prompt`, a file or a script. A new one is asked for twice.
    pub fn add(&mut self, id: Option<&str>, source: &str, is_new: bool) -> Result<()> {
        if id.is_some_and(|id| id.contains([';', '\n', '\r'])) {
            return Err(Error::usage("a vault id cannot hold a semicolon or a line break"));
        }
        let bytes = match source {
            "prompt" => ask(id, is_new)?,
            path => self.read(id, &files::absolute(&files::expand_home(path)))?,
        };
        if bytes.is_empty() {
            return Err(Error::failed(format!("the Vault password from {source} is empty")));
        }
        self.passwords.push(Password::new(id, bytes));
        Ok(())
    }

    /// The passwords to try on data that records `id`, likeliest first.
    pub(super) fn candidates<'a>(&'a self, id: &'a str) -> impl Iterator<Item = &'a Password> {
        let others = self.passwords.iter().filter(move |password| password.id != id && !self.match_ids);
        self.passwords.iter().filter(move |password| password.id == id).chain(others)
    }

    fn read(&self, id: Option<&str>, path: &Path) -> Result<Vec<u8>> {
        let attempt = || format!("cannot read the Vault password file {}", path.display());
        if program::is_executable(path) {
            return run_script(id, path);
        }
        let mut content = std::fs::read(path).with_context(attempt)?;
        if vault::is_encrypted(&content) {
            content = vault::decrypt(&content, self).with_context(attempt)?;
        }
        Ok(content.trim_ascii().to_vec())
    }
}

fn run_script(id: Option<&str>, path: &Path) -> Result<Vec<u8>> {
    let mut command = Command::new(path);
    if path.file_stem().is_some_and(|stem| stem.to_string_lossy().ends_with("-client")) {
        command.args(["--vault-id", id.unwrap_or(DEFAULT_ID)]);
    }
    let output = program::ask(&mut command).map_err(|error| {
        error
            .context("cannot get the Vault password")
            .with_hint("an executable password file is run as a script; if it is not one, `chmod -x` it")
    })?;
    let is_content = |byte: &u8| !b"\r\n".contains(byte);
    let start = output.iter().position(is_content).unwrap_or(0);
    let end = output.iter().rposition(is_content).map_or(0, |last| last + 1);
    Ok(output[start..end].to_vec())
}

fn ask(id: Option<&str>, is_new: bool) -> Result<Vec<u8>> {
    let label = id.filter(|id| *id != DEFAULT_ID).map(|id| format!(" ({id})")).unwrap_or_default();
    let answer = prompt::hidden(&format!("{}Vault password{label}: ", if is_new { "New " } else { "" }))?;
    if is_new && prompt::hidden(&format!("Confirm New Vault password{label}: "))? != answer {
        return Err(Error::failed("the passwords do not match"));
    }
    Ok(answer.trim().into())
}
