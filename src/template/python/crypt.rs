//! Password hashes for `/etc/shadow`, as passlib writes them.

use base64::Engine;
use base64::engine::{DecodePaddingMode, GeneralPurpose, GeneralPurposeConfig};
use md5::{Digest, Md5};

use super::Random;
use crate::error::{Context, Error, Result};

const ALPHABET: &str = "./0123456789ABCDEFGHIJKLMNOPQRSTUVWXYZabcdefghijklmnopqrstuvwxyz";
/// The number of rounds that SHA-crypt leaves unwritten.
const IMPLIED_ROUNDS: u32 = 5000;
const MAX_ROUNDS: u32 = 20_000_000;
const MAX_BCRYPT_COST: u32 = 18;

#[derive(Clone, Copy, PartialEq, Eq)]
pub enum Scheme {
    Md5,
    Bcrypt,
    Sha256,
    Sha512,
}

impl Scheme {
    pub fn named(name: &str) -> Result<Self> {
        match name {
            "md5" | "md5_crypt" => Ok(Self::Md5),
            "blowfish" | "bcrypt" => Ok(Self::Bcrypt),
            "sha256" | "sha256_crypt" => Ok(Self::Sha256),
            "sha512" | "sha512_crypt" => Ok(Self::Sha512),
            _ => Err(Error::failed(format!("unknown password hash '{name}'"))
                .with_hint("use sha512, sha256, bcrypt or md5")),
        }
    }

    fn salt_length(self) -> usize {
        match self {
            Self::Md5 => 8,
            Self::Bcrypt => 22,
            Self::Sha256 | Self::Sha512 => 16,
        }
    }

    pub fn new_salt(self, length: Option<usize>) -> Result<String> {
        Random::System.text(ALPHABET, length.unwrap_or(self.salt_length()))
    }

    pub fn hash(
        self,
        password: &str,
        salt: &str,
        rounds: Option<u32>,
        ident: Option<&str>,
    ) -> Result<String> {
        let longest = self.salt_length();
        if salt.len() > longest || !salt.chars().all(|symbol| ALPHABET.contains(symbol)) {
            return Err(Error::failed(format!(
                "the salt must be at most {longest} letters, digits, dots and slashes"
            )));
        }
        let password = password.as_bytes();
        let (id, usual_rounds) = match self {
            Self::Md5 => return Ok(md5_crypt(password, salt)),
            Self::Bcrypt => return bcrypt_hash(password, salt, rounds.unwrap_or(12), ident.unwrap_or("2b")),
            Self::Sha256 => (5, 535_000),
            Self::Sha512 => (6, 656_000),
        };
        let rounds = rounds.unwrap_or(usual_rounds);
        let parameters = sha_crypt::Params::new(rounds).ok().filter(|_| rounds <= MAX_ROUNDS);
        let parameters =
            parameters.ok_or_else(|| Error::failed(format!("'rounds' must be from 1000 to {MAX_ROUNDS}")))?;
        let encoded = if self == Self::Sha256 {
            let order = (0..10).flat_map(|group| [20, 10, 0].map(|step| (group * 21 + step) % 30));
            encode(&sha_crypt::sha256_crypt(password, salt.as_bytes(), parameters), order.chain([30, 31]))
        } else {
            let order = (0..21).flat_map(|group| [42, 21, 0].map(|step| (group * 22 + step) % 63));
            encode(&sha_crypt::sha512_crypt(password, salt.as_bytes(), parameters), order.chain([63]))
        };
        let rounds = if rounds == IMPLIED_ROUNDS { String::new() } else { format!("rounds={rounds}$") };
        Ok(format!("${id}${rounds}{salt}${encoded}"))
    }
}

/// crypt's Base64: the bytes taken in `order`, low bits first.
fn encode(digest: &[u8], order: impl IntoIterator<Item = usize>) -> String {
    let bytes: Vec<u8> = order.into_iter().map(|index| digest[index]).collect();
    let symbols = |group: &[u8]| {
        let bits = group.iter().rev().fold(0, |bits, byte| bits << 8 | usize::from(*byte));
        (0..=group.len()).map(move |place| char::from(ALPHABET.as_bytes()[(bits >> (6 * place)) & 63]))
    };
    bytes.chunks(3).flat_map(symbols).collect()
}

fn bcrypt_hash(password: &[u8], salt: &str, cost: u32, ident: &str) -> Result<String> {
    let config = GeneralPurposeConfig::new()
        .with_decode_allow_trailing_bits(true)
        .with_decode_padding_mode(DecodePaddingMode::Indifferent);
    let salt = GeneralPurpose::new(&base64::alphabet::BCRYPT, config).decode(salt).unwrap_or_default();
    let salt = salt.try_into().map_err(|_| Error::failed("a bcrypt salt must have 22 characters"))?;
    let version = match ident {
        "2a" => bcrypt::Version::TwoA,
        "2b" => bcrypt::Version::TwoB,
        "2y" => bcrypt::Version::TwoY,
        _ => return Err(Error::failed("'ident' must be 2a, 2b or 2y")),
    };
    if cost > MAX_BCRYPT_COST {
        return Err(Error::failed(format!(
            "for bcrypt, 'rounds' is an exponent from 4 to {MAX_BCRYPT_COST}"
        )));
    }
    Ok(bcrypt::hash_with_salt(password, cost, salt)
        .context("cannot hash the password")?
        .format_for_version(version))
}

fn md5_crypt(password: &[u8], salt: &str) -> String {
    let mixed = Md5::digest([password, salt.as_bytes(), password].concat());
    let mut start = [password, b"$1$", salt.as_bytes()].concat();
    start.extend(mixed.iter().cycle().take(password.len()));
    for bit in 0..usize::BITS - password.len().leading_zeros() {
        start.push(if (password.len() >> bit) & 1 == 1 { 0 } else { password[0] });
    }
    let digest = (0..1000).fold(Md5::digest(start), |digest, round| {
        let (first, last) = if round % 2 == 1 { (password, &digest[..]) } else { (&digest[..], password) };
        let salt = if round % 3 == 0 { &[] } else { salt.as_bytes() };
        Md5::digest([first, salt, if round % 7 == 0 { &[] } else { password }, last].concat())
    });
    format!("$1${salt}${}", encode(&digest, [12, 6, 0, 13, 7, 1, 14, 8, 2, 15, 9, 3, 5, 10, 4, 11]))
}
