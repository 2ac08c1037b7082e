//! Finds the user's age identities where sops looks for them, and unwraps a file's data key.

use std::env;
use std::io::Read;
use std::path::PathBuf;

use age::armor::ArmoredReader;
use age::{Decryptor, Identity, IdentityFile};

use super::Options;
use crate::error::{Error, Result};
use crate::files;
use crate::value::Value;

pub fn data_key(metadata: &Value, options: &Options) -> Result<Vec<u8>> {
    let stanzas = metadata.get("age").and_then(Value::as_list).unwrap_or_default();
    if stanzas.is_empty() {
        return Err(Error::failed("it has no age recipient")
            .with_hint("key groups, and keys other than age, need the sops program on PATH"));
    }
    let identities = identities(options)?;
    let field = |name| stanzas.iter().filter_map(move |stanza| stanza.get(name)?.as_str());
    field("enc").find_map(|wrapped| unwrap(wrapped, &identities)).ok_or_else(|| {
        let recipients = field("recipient").collect::<Vec<_>>().join(" or ");
        Error::failed(format!("found no age key for {recipients}"))
            .with_hint("set SOPS_AGE_KEY_FILE, or put the key in ~/.config/sops/age/keys.txt")
    })
}

fn unwrap(wrapped: &str, identities: &[Box<dyn Identity + Send + Sync>]) -> Option<Vec<u8>> {
    let decryptor = Decryptor::new(ArmoredReader::new(wrapped.as_bytes())).ok()?;
    let mut reader =
        decryptor.decrypt(identities.iter().map(|identity| &**identity as &dyn Identity)).ok()?;
    let mut key = Vec::new();
    reader.read_to_end(&mut key).ok().map(|_| key)
}

pub fn identities(options: &Options) -> Result<Vec<Box<dyn Identity + Send + Sync>>> {
    let path_from = |variable| env::var_os(variable).filter(|path| !path.is_empty()).map(PathBuf::from);
    let usual = if cfg!(target_os = "macos") { "~/Library/Application Support" } else { "~/.config" };
    let usual =
        path_from("XDG_CONFIG_HOME").unwrap_or_else(|| files::expand_home(usual)).join("sops/age/keys.txt");
    let named = options.age_key_file.clone().or_else(|| path_from("SOPS_AGE_KEY_FILE"));

    let mut texts = Vec::from_iter(options.age_key.clone().or_else(|| env::var("SOPS_AGE_KEY").ok()));
    for path in named.into_iter().chain(usual.exists().then_some(usual)) {
        texts.push(files::read_text(&path)?);
    }
    // Line by line, so that a plugin's identity, which only sops can use, does not hide the others.
    Ok(texts
        .iter()
        .flat_map(|text| text.lines())
        .filter_map(|line| IdentityFile::from_buffer(line.trim().as_bytes()).ok()?.into_identities().ok())
        .flatten()
        .collect())
}
