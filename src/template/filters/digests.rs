//! Digests, password hashes and Vault.

use sha2::Digest;

use crate::error::{Error, Result};
use crate::files::encoding::{require_utf8, to_bytes, to_text};
use crate::secrets::{Keyring, Password, vault};
use crate::secrets::{MASK, masker};
use crate::template::call::{Call, Function};
use crate::template::python::Scheme;
use crate::template::term::Term;
use crate::value::{Mark, Text};
use crate::warnings::warn;

const ANSIBLE_UUID_NAMESPACE: &str = "361E6D51-FAEC-444A-9079-341386DA8E2E";
const FILTER_VAULT_ID: &str = "filter_default";

pub const FILTERS: &[(&str, Function)] = &[
    ("md5", |input, call| call.bare(digest(input, "md5")?)),
    ("sha1", |input, call| call.bare(digest(input, "sha1")?)),
    ("checksum", |input, call| call.bare(digest(input, "sha1")?)),
    ("hash", |input, call| {
        let [algorithm] = call.bind(["hashtype"])?;
        digest(input, algorithm.string_or("sha1")?).map(Term::from)
    }),
    ("to_uuid", to_uuid),
    ("password_hash", password_hash),
    ("vault", encrypt),
    ("unvault", decrypt),
    ("register_secret", register_secret),
    ("mask_secrets", |input, call| {
        let [placeholder] = call.bind(["mask_placeholder"])?;
        let placeholder = placeholder.string_or("$REDACTED$")?;
        // Text that already looks like a mask stays as it is.
        let pieces = input.string()?.split(MASK).map(|piece| masker().mask(piece).replace(MASK, placeholder));
        Ok(pieces.collect::<Vec<_>>().join(MASK).into())
    }),
];

fn digest(input: &Term, algorithm: &str) -> Result<String> {
    let data = to_bytes(&input.decoded()?);
    Ok(match algorithm.to_lowercase().replace(['-', '_'], "").as_str() {
        "md5" => hex::encode(md5::Md5::digest(data)),
        "sha1" => hex::encode(sha1::Sha1::digest(data)),
        "sha224" => hex::encode(sha2::Sha224::digest(data)),
        "sha256" => hex::encode(sha2::Sha256::digest(data)),
        "sha384" => hex::encode(sha2::Sha384::digest(data)),
        "sha512" => hex::encode(sha2::Sha512::digest(data)),
        "sha512224" => hex::encode(sha2::Sha512_224::digest(data)),
        "sha512256" => hex::encode(sha2::Sha512_256::digest(data)),
        "sha3224" => hex::encode(sha3::Sha3_224::digest(data)),
        "sha3256" => hex::encode(sha3::Sha3_256::digest(data)),
        "sha3384" => hex::encode(sha3::Sha3_384::digest(data)),
        "sha3512" => hex::encode(sha3::Sha3_512::digest(data)),
        "blake2b" => hex::encode(blake2::Blake2b512::digest(data)),
        "blake2s" => hex::encode(blake2::Blake2s256::digest(data)),
        _ => {
            return Err(Error::failed(format!("rplay lacks the digest '{algorithm}'"))
                .with_hint("use md5, sha1, or one of SHA-2, SHA-3 and BLAKE2, such as sha256"));
        }
    })
}

/// A version 5 UUID.
fn to_uuid(input: &Term, call: &Call<'_>) -> Result<Term> {
    let [namespace] = call.bind(["namespace"])?;
    let digits =
        namespace.string_or(ANSIBLE_UUID_NAMESPACE)?.replace("urn:uuid:", "").replace(['-', '{', '}'], "");
    let namespace = hex::decode(digits).ok().filter(|bytes| bytes.len() == 16);
    let namespace = namespace.ok_or_else(|| Error::failed("'namespace' must be a UUID"))?;
    let mut bytes = sha1::Sha1::digest([&namespace, require_utf8(&input.decoded()?)?.as_bytes()].concat());
    bytes[6] = (bytes[6] & 0x0f) | 0x50;
    bytes[8] = (bytes[8] & 0x3f) | 0x80;
    Ok([0..4, 4..6, 6..8, 8..10, 10..16].map(|part| hex::encode(&bytes[part])).join("-").into())
}

fn password_hash(input: &Term, call: &Call<'_>) -> Result<Term> {
    let [scheme, salt, salt_size, rounds, ident] =
        call.bind(["hashtype", "salt", "salt_size", "rounds", "ident"])?;
    let scheme = Scheme::named(scheme.string_or("sha512")?)?;
    let salt = match salt.flag(false)? {
        true => salt.text_or("")?.to_string(),
        false => scheme.new_salt(Some(salt_size.nullable().size_or(0)?).filter(|size| *size > 0))?,
    };
    let rounds = rounds
        .number()?
        .filter(|rounds| *rounds != 0)
        .map(|rounds| u32::try_from(rounds).unwrap_or(u32::MAX));
    scheme.hash(require_utf8(input.string()?)?, &salt, rounds, ident.optional_string()?).map(Term::from)
}

fn register_secret(input: &Term, call: &Call<'_>) -> Result<Term> {
    let [on_misfit] = call.bind(["validation_action"])?;
    let misfit = Error::failed("a secret must be text that is not blank");
    match (
        input.as_str().map(str::trim_ascii).filter(|secret| !secret.is_empty()),
        on_misfit.choice(&["error", "warn", "ignore"])?,
    ) {
        (Some(secret), _) => {
            masker().add(secret);
            if !masker().knows(secret) {
                warn(
                    Error::failed("a secret of fewer than 4 characters is not masked")
                        .with_hint("set no_log on the tasks that use it"),
                );
            }
        }
        (None, "error") => return Err(misfit),
        (None, "warn") => warn(misfit),
        (None, _) => {}
    }
    Ok(input.clone())
}

fn encrypt(input: &Term, call: &Call<'_>) -> Result<Term> {
    let [secret, salt, id, wrap] = call.bind(["secret", "salt", "vault_id", "wrap_object"])?;
    masker().add(secret.string()?);
    let (clear, password) =
        (input.string()?, Password::new(Some(id.string_or(FILTER_VAULT_ID)?), secret.string()?));
    let ciphertext = match salt.optional_string()? {
        None => vault::encrypt(&to_bytes(clear), &password),
        Some("") => return Err(Error::failed("'salt' is empty")),
        Some(salt) => vault::encrypt_with_salt(&to_bytes(clear), &password, &to_bytes(salt)),
    };
    Ok(if wrap.flag(false)? {
        Text::marked(clear, Mark::Decrypted(ciphertext.into())).into()
    } else {
        ciphertext.into()
    })
}

fn decrypt(input: &Term, call: &Call<'_>) -> Result<Term> {
    let [secret, id] = call.bind(["secret", "vault_id"])?;
    let password = Password::new(Some(id.string_or(FILTER_VAULT_ID)?), secret.string()?);
    masker().add(secret.string()?);
    let ciphertext = input.string()?.as_bytes();
    if !vault::is_encrypted(ciphertext) {
        return Ok(input.clone());
    }
    let clear = to_text(&vault::decrypt(ciphertext, &Keyring::from(password))?);
    masker().add(&clear);
    Ok(clear.into())
}
