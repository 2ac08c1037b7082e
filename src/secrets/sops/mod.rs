//! SOPS files. Those with an age key are opened here; the rest go through the `sops` program.

mod age_keys;
mod formats;
mod tree;

use std::path::{Path, PathBuf};
use std::process::Command;

use crate::error::{Context, Error, Result};
use crate::files;
use crate::program;
use crate::value::Value;

pub(super) use age_keys::identities;
pub use formats::Format;

#[derive(Default)]
pub struct Options {
    /// By default the file's extension decides.
    pub format: Option<Format>,
    /// Stands in for `SOPS_AGE_KEY`.
    pub age_key: Option<String>,
    /// Stands in for `SOPS_AGE_KEY_FILE`.
    pub age_key_file: Option<PathBuf>,
}

pub struct Decrypted {
    /// In the file's own format.
    pub content: Vec<u8>,
    /// The values that were encrypted, for the masker.
    pub secrets: Vec<Value>,
}

/// Whether a parsed document carries SOPS's metadata.
pub fn is_encrypted(document: &Value) -> bool {
    document.path(&["sops", "mac"]).is_some()
}

/// Whether `path` is named as the community.sops vars plugin expects.
pub fn has_vars_name(path: &Path) -> bool {
    let name = path.file_name().unwrap_or_default().to_string_lossy();
    [".sops.yaml", ".sops.yml", ".sops.json"].iter().any(|ending| name.ends_with(ending) && name != *ending)
}

/// Unlike `Loader::sops`, this tells no masker.
pub fn decrypt(path: &Path, options: &Options) -> Result<Decrypted> {
    let text = files::read_text(path)?;
    let format = options.format.unwrap_or_else(|| Format::of(path));
    let by_program = |age_failure| run_sops(path, format, options, age_failure);
    let decrypted = match format {
        Format::Ini => by_program(None),
        _ => decrypt_text(&text, format, options, by_program),
    };
    decrypted.with_context(|| format!("cannot decrypt {}", path.display()))
}

/// Leaves to `by_program` what cannot be opened here, and tells it why the age keys did not do.
pub(super) fn decrypt_text(
    text: &str,
    format: Format,
    options: &Options,
    by_program: impl FnOnce(Option<Error>) -> Result<Decrypted>,
) -> Result<Decrypted> {
    let mut documents = format.parse(text)?;
    let metadata = documents.first().filter(|first| is_encrypted(first)).and_then(|first| first.get("sops"));
    let metadata = metadata.cloned().ok_or_else(|| {
        Error::failed("it has no SOPS metadata").with_hint("encrypt it with `sops --encrypt --in-place`")
    })?;
    for document in documents.iter_mut().filter_map(Value::as_map_mut) {
        document.remove("sops");
    }
    let Some(rule) = tree::Rule::of(&metadata) else { return by_program(None) };
    let key = match age_keys::data_key(&metadata, options) {
        Ok(key) => key,
        Err(reason) => return by_program(Some(reason)),
    };
    let opened = tree::open(&documents, &metadata, rule, &key)?;
    let content = format.render(text, &opened)?;
    Ok(Decrypted { content, secrets: opened.values.into_values().collect() })
}

/// `age_failure` is why the age keys did not do, which is the likelier thing to put right.
fn run_sops(path: &Path, format: Format, options: &Options, age_failure: Option<Error>) -> Result<Decrypted> {
    let mut command = Command::new("sops");
    command.args(["--decrypt", "--input-type", format.name(), "--output-type", format.name()]);
    command.arg(files::absolute(path));
    command.envs(options.age_key.iter().map(|key| ("SOPS_AGE_KEY", key)));
    command.envs(options.age_key_file.iter().map(|file| ("SOPS_AGE_KEY_FILE", file)));
    let content = program::output(&mut command).map_err(|error| match age_failure {
        Some(reason) => Error::failed(format!("{reason}; {error}")).with_hint(reason.hint()),
        None => error.with_hint("this kind of SOPS file needs the sops program on PATH"),
    })?;
    let secrets = format.values(&String::from_utf8_lossy(&content));
    Ok(Decrypted { content, secrets })
}
