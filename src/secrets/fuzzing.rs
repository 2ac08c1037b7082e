//! The fuzz targets for Vault and SOPS files. They start from files that `tests/fuzz/seed.py` provides.

use super::sops::{Format, Options, decrypt_text};
use super::{Keyring, Password, vault};
use crate::error::Error;
use crate::value::Value;

const VAULT_CLEAR: &[u8] = b"password: hunter2\n";
/// Every value of each SOPS seed, run together, which is what its MAC covers.
const SOPS_CLEAR: &str = "hunter254321.5Trueonetwo\nlinesopen";

/// Nothing opens to other content than the seed's. Input without a header is tried as the
/// envelope's inner layer, which mutations would seldom reach through the outer hex digits.
pub fn vault(input: &[u8]) {
    let password = Password::new(None, "fuzz");
    let keyring = Keyring::from(password.clone());
    let wrapped = format!("$ANSIBLE_VAULT;1.1;AES256\n{}", hex::encode(input));
    for content in [input, wrapped.as_bytes()] {
        if let Ok(clear) = vault::decrypt(content, &keyring) {
            assert_eq!(clear, VAULT_CLEAR);
        }
    }
    // Deriving keys is slow, so only marked input makes the round trip.
    if let Some(clear) = input.strip_prefix(b"round trip") {
        let content = vault::encrypt_with_salt(clear, &password, b"salt");
        assert_eq!(vault::decrypt(content.as_bytes(), &keyring).ok().as_deref(), Some(clear));
    }
}

/// Nothing opens to other values than the seed's, in any format.
pub fn sops(text: &str) {
    let age_key = Some(include_str!("../../tests/fuzz/sops/throw-away-key.txt").to_owned());
    let options = Options { age_key, ..Options::default() };
    let formats: &[Format] =
        if text.starts_with('{') { &[Format::Json, Format::Binary] } else { &[Format::Yaml, Format::Dotenv] };
    for &format in formats {
        let no_program = |_| Err(Error::failed("the sops program is not fuzzed"));
        let Ok(decrypted) = decrypt_text(text, format, &options, no_program) else { continue };
        let content = String::from_utf8_lossy(&decrypted.content);
        // With that setting, sops itself leaves the clear values unprotected.
        if format != Format::Binary && !text.contains("mac_only_encrypted") {
            let values =
                format.parse(&content).ok().map(|documents| documents.iter().map(leaves).collect::<String>());
            assert_eq!(values.as_deref(), Some(SOPS_CLEAR), "{content}");
        }
    }
}

fn leaves(value: &Value) -> String {
    match value {
        Value::Null => String::new(),
        Value::List(items) => items.iter().map(leaves).collect(),
        Value::Map(map) => map.iter().map(|(_, value)| leaves(value)).collect(),
        _ => value.to_string(),
    }
}
