//! The Ansible Vault format, versions 1.1 and 1.2: AES-256-CTR under an HMAC, with keys from PBKDF2.

use std::num::NonZeroU32;

use aes::cipher::{KeyIvInit, StreamCipher};
use ring::{hmac, pbkdf2};

use super::keyring::{DEFAULT_ID, Keyring, Password};
use crate::error::{Error, Result};

const MAGIC: &str = "$ANSIBLE_VAULT";
const ROUNDS: NonZeroU32 = NonZeroU32::new(10_000).unwrap();
const BLOCK_BYTES: usize = 16;
/// Ansible writes 80 hex digits on a line.
const LINE_BYTES: usize = 40;

pub fn is_encrypted(content: &[u8]) -> bool {
    without_byte_order_mark(content).starts_with(MAGIC.as_bytes())
}

/// Encrypts under a fresh salt. A password with an id gives format 1.2, which records the id.
pub fn encrypt(clear: &[u8], password: &Password) -> String {
    encrypt_with_salt(clear, password, &rand::random::<[u8; 32]>())
}

/// The same salt, password and content always give the same result.
pub fn encrypt_with_salt(clear: &[u8], password: &Password, salt: &[u8]) -> String {
    let keys = Keys::derive(password, salt);
    let padding = BLOCK_BYTES - clear.len() % BLOCK_BYTES;
    let mut data = [clear, &vec![padding as u8; padding]].concat();
    keys.apply_cipher(&mut data);
    let body = [salt, hmac::sign(&keys.signing, &data).as_ref(), &data].map(hex::encode).join("\n");
    let header = match password.id() {
        DEFAULT_ID => format!("{MAGIC};1.1;AES256\n"),
        id => format!("{MAGIC};1.2;AES256;{id}\n"),
    };
    body.as_bytes().chunks(LINE_BYTES).fold(header, |text, line| text + &hex::encode(line) + "\n")
}

pub fn decrypt(content: &[u8], keyring: &Keyring) -> Result<Vec<u8>> {
    open(content, keyring).map(|(clear, _)| clear)
}

/// Decrypts, and also returns the password that fitted, under the id that `content` records.
pub fn open(content: &[u8], keyring: &Keyring) -> Result<(Vec<u8>, Password)> {
    let Envelope { id, salt, signature, mut data } = Envelope::parse(content)?;
    if keyring.passwords().is_empty() {
        return Err(Error::failed("Attempting to decrypt but no vault secrets found")
            .with_hint("give the password with --ask-vault-pass, --vault-password-file or --vault-id"));
    }
    let (keys, password) = keyring
        .candidates(&id)
        .map(|password| (Keys::derive(password, &salt), password))
        .find(|(keys, _)| hmac::verify(&keys.signing, &data, &signature).is_ok())
        .ok_or_else(|| {
            Error::failed("Decryption failed (no vault secrets were found that could decrypt)")
                .with_hint(format!("the password for vault id '{id}' is wrong, or the data was altered"))
        })?;
    keyring.note_proven(password);
    keys.apply_cipher(&mut data);
    let padding = data.last().map(|last| usize::from(*last)).filter(|last| (1..=BLOCK_BYTES).contains(last));
    data.truncate(padding.and_then(|padding| data.len().checked_sub(padding)).ok_or_else(damaged)?);
    Ok((data, password.with_id(&id)))
}

pub fn stretch<const N: usize>(password: &Password, salt: &[u8]) -> [u8; N] {
    let mut bytes = [0; N];
    pbkdf2::derive(pbkdf2::PBKDF2_HMAC_SHA256, ROUNDS, salt, password.bytes(), &mut bytes);
    bytes
}

struct Envelope {
    id: String,
    salt: Vec<u8>,
    signature: Vec<u8>,
    data: Vec<u8>,
}

impl Envelope {
    fn parse(content: &[u8]) -> Result<Self> {
        let text = std::str::from_utf8(without_byte_order_mark(content)).map_err(|_| damaged())?.trim_start();
        let (header, body) = text.split_once('\n').unwrap_or((text, ""));
        let id = match header.split(';').map(str::trim).collect::<Vec<_>>()[..] {
            [MAGIC, "1.1" | "1.2", "AES256"] => DEFAULT_ID,
            [MAGIC, "1.1" | "1.2", "AES256", id] => id,
            [MAGIC, ..] if body.trim().is_empty() => return Err(damaged()),
            [MAGIC, ..] => {
                return Err(Error::failed("only Vault formats 1.1 and 1.2 with AES256 can be read"));
            }
            _ => return Err(Error::failed("Input is not vault encrypted data")),
        };
        let body = hex::decode(body.split_whitespace().collect::<String>()).map_err(|_| damaged())?;
        let parts: Result<Vec<_>, _> = body.split(|byte| *byte == b'\n').map(hex::decode).collect();
        let [salt, signature, data] =
            parts.ok().and_then(|parts| parts.try_into().ok()).ok_or_else(damaged)?;
        Ok(Self { id: id.to_owned(), salt, signature, data })
    }
}

struct Keys {
    cipher: [u8; 32],
    signing: hmac::Key,
    counter: [u8; BLOCK_BYTES],
}

impl Keys {
    fn derive(password: &Password, salt: &[u8]) -> Self {
        let bytes: [u8; 80] = stretch(password, salt);
        Self {
            cipher: std::array::from_fn(|index| bytes[index]),
            signing: hmac::Key::new(hmac::HMAC_SHA256, &bytes[32..64]),
            counter: std::array::from_fn(|index| bytes[64 + index]),
        }
    }

    fn apply_cipher(&self, data: &mut [u8]) {
        ctr::Ctr128BE::<aes::Aes256>::new(&self.cipher.into(), &self.counter.into()).apply_keystream(data);
    }
}

fn without_byte_order_mark(content: &[u8]) -> &[u8] {
    content.strip_prefix("\u{feff}".as_bytes()).unwrap_or(content)
}

fn damaged() -> Error {
    Error::failed("the Vault data is damaged or cut short").with_hint(
        "it must be a header line and then lines of hex digits; in YAML, write `!vault |` above them",
    )
}
