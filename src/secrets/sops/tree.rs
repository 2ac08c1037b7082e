//! Decrypts the values of a SOPS document and checks the MAC over all of them.

use std::collections::{BTreeSet, HashMap};

use aes::cipher::consts::U32;
use aes_gcm::aead::{Aead, KeyInit, Payload};
use aes_gcm::{AesGcm, Nonce};
use base64::prelude::{BASE64_STANDARD, Engine};
use fancy_regex::Regex;
use sha2::{Digest, Sha256, Sha512};

use crate::error::{Error, Result};
use crate::value::{Map, Value};
use crate::yaml;

pub const TOKEN_START: &str = "ENC[AES256_GCM,";

/// Says which values of a file are encrypted, going by the keys that lead to them.
pub struct Rule {
    pattern: Option<Regex>,
    matches_are_encrypted: bool,
}

impl Rule {
    /// `None` for the rules that only the sops program can apply.
    pub fn of(metadata: &Value) -> Option<Self> {
        let setting = |name| metadata.get(name).and_then(Value::as_str).filter(|text| !text.is_empty());
        if setting("encrypted_comment_regex").or(setting("unencrypted_comment_regex")).is_some() {
            return None;
        }
        let suffix = |name| setting(name).map(|suffix| format!("{}$", fancy_regex::escape(suffix)));
        let encrypted = suffix("encrypted_suffix").or(setting("encrypted_regex").map(str::to_owned));
        let clear = suffix("unencrypted_suffix").or(setting("unencrypted_regex").map(str::to_owned));
        let matches_are_encrypted = encrypted.is_some();
        let pattern = encrypted.or(clear).map(|pattern| Regex::new(&pattern)).transpose().ok()?;
        Some(Self { pattern, matches_are_encrypted })
    }

    fn encrypts(&self, path: &[String]) -> bool {
        let matches =
            |pattern: &Regex| path.iter().any(|key| pattern.is_match(key.as_str()).unwrap_or(false));
        self.pattern.as_ref().is_some_and(matches) == self.matches_are_encrypted
    }
}

pub struct Opened {
    pub documents: Vec<Value>,
    /// The clear value of each `ENC[...]` token.
    pub values: HashMap<String, Value>,
    /// The bytes of the last value, which are all that a binary file holds.
    pub last_bytes: Vec<u8>,
    cipher: AesGcm<aes::Aes256, U32>,
    /// The paths of all collections, one of which any comment is bound to.
    branches: BTreeSet<String>,
}

struct Walk {
    opened: Opened,
    rule: Rule,
    mac: Sha512,
    mac_only_encrypted: bool,
    path: Vec<String>,
}

pub fn open(documents: &[Value], metadata: &Value, rule: Rule, key: &[u8]) -> Result<Opened> {
    let cipher = AesGcm::new_from_slice(key).map_err(|_| altered("its data key has the wrong length"))?;
    let mac_only_encrypted = metadata.get("mac_only_encrypted").and_then(Value::to_flag) == Some(true);
    let mut mac = Sha512::new();
    if mac_only_encrypted {
        mac.update(Sha256::digest("sops"));
    }
    let opened = Opened {
        documents: Vec::new(),
        values: HashMap::new(),
        last_bytes: Vec::new(),
        cipher,
        branches: BTreeSet::new(),
    };
    let mut walk = Walk { opened, rule, mac, mac_only_encrypted, path: Vec::new() };
    walk.opened.documents = documents.iter().map(|document| walk.value(document)).collect::<Result<_>>()?;

    let modified = metadata.get("lastmodified").map(go_spelling).unwrap_or_default();
    let recorded = metadata.get("mac").and_then(|token| walk.opened.decrypt(token.as_str()?, &modified));
    if recorded.map(|(bytes, _)| bytes) != Some(hex::encode_upper(walk.mac.finalize()).into_bytes()) {
        return Err(altered("its MAC does not match"));
    }
    Ok(walk.opened)
}

impl Walk {
    /// What ties a value to its place in the document.
    fn binding(&self) -> String {
        self.path.join(":") + ":"
    }

    fn value(&mut self, value: &Value) -> Result<Value> {
        match value {
            Value::Null => Ok(Value::Null),
            Value::List(items) => {
                self.opened.branches.insert(self.binding());
                let is_comment =
                    |item: &Value| item.as_str().is_some_and(|text| text.ends_with(",type:comment]"));
                let items: Vec<_> =
                    items.iter().filter(|item| !(is_comment(item) && self.is_authentic(item))).collect();
                items.into_iter().map(|item| self.value(item)).collect()
            }
            Value::Map(map) => {
                self.opened.branches.insert(self.binding());
                let mut clear = Map::new();
                for (key, value) in map.iter() {
                    self.path.push(key.json_key());
                    clear.insert(key, self.value(value)?);
                    self.path.pop();
                }
                Ok(clear.into())
            }
            _ if !self.rule.encrypts(&self.path) => {
                if !self.mac_only_encrypted {
                    self.mac.update(go_spelling(value));
                }
                Ok(value.clone())
            }
            Value::Str(text) if text.is_empty() => Ok(value.clone()),
            _ => self
                .encrypted_leaf(value)
                .ok_or_else(|| altered(&format!("the value of {} does not decrypt", self.path.join(".")))),
        }
    }

    fn is_authentic(&self, token: &Value) -> bool {
        token.as_str().and_then(|token| self.opened.decrypt(token, &self.binding())).is_some()
    }

    fn encrypted_leaf(&mut self, value: &Value) -> Option<Value> {
        let token = value.as_str()?;
        let (bytes, kind) = self.opened.decrypt(token, &self.binding())?;
        let text = String::from_utf8_lossy(&bytes);
        let clear = match kind {
            "str" | "bytes" => Value::from(&*text),
            "int" => Value::Int(text.parse().ok()?),
            "float" => match text.parse::<i64>() {
                Ok(whole) => whole.into(),
                Err(_) => Value::Float(text.parse().ok()?),
            },
            "bool" => Value::from(&*text).to_flag()?.into(),
            "time" => yaml::data(&text, "").ok().filter(|time| matches!(time, Value::Date(_)))?,
            _ => return None,
        };
        match clear {
            Value::Bool(_) => self.mac.update(go_spelling(&clear)),
            _ => self.mac.update(&bytes),
        }
        self.opened.values.insert(token.to_owned(), clear.clone());
        self.opened.last_bytes = bytes;
        Some(clear)
    }
}

impl Opened {
    pub fn comment(&self, token: &str) -> Option<String> {
        let (bytes, _) = self.branches.iter().find_map(|binding| self.decrypt(token, binding))?;
        String::from_utf8(bytes).ok()
    }

    /// The content and the type of `ENC[AES256_GCM,data:...,iv:...,tag:...,type:...]`.
    fn decrypt<'a>(&self, token: &'a str, binding: &str) -> Option<(Vec<u8>, &'a str)> {
        let mut fields = token.strip_prefix(TOKEN_START)?.strip_suffix(']')?.split(',');
        let mut field = |name| BASE64_STANDARD.decode(fields.next()?.strip_prefix(name)?).ok();
        let (data, nonce, tag) = (field("data:")?, field("iv:")?, field("tag:")?);
        let nonce = Nonce::<U32>::try_from(nonce.as_slice()).ok()?;
        let payload = Payload { msg: &[data, tag].concat(), aad: binding.as_bytes() };
        Some((self.cipher.decrypt(&nonce, payload).ok()?, fields.next()?.strip_prefix("type:")?))
    }
}

/// A scalar as sops feeds it to the MAC.
pub fn go_spelling(value: &Value) -> String {
    match value {
        Value::Float(number) => number.to_string(),
        Value::Date(iso) => {
            let (time, zone) = iso.split_at(iso.rfind(['+', '-']).filter(|at| *at > 10).unwrap_or(iso.len()));
            let time = if time.contains('.') { time.trim_end_matches('0') } else { time };
            let midnight = if time.contains('T') { "" } else { "T00:00:00" };
            format!("{time}{midnight}{}", if matches!(zone, "" | "+00:00") { "Z" } else { zone })
        }
        other => other.to_string(),
    }
}

pub fn altered(finding: &str) -> Error {
    Error::failed(format!("{finding}, so the file was altered after it was encrypted"))
        .with_hint("restore it, and make changes with `sops edit`")
}
