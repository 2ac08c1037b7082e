//! The files of Ansible's `jsonfile` cache. Since 2.19 they are named `s1_HOST`, and hold their JSON as text in JSON.

use std::fs;
use std::io::ErrorKind;
use std::os::unix::fs::DirBuilderExt;
use std::path::PathBuf;
use std::time::Duration;

use crate::config::Config;
use crate::error::{Context, Error, Result};
use crate::files;
use crate::python::json;
use crate::secrets::masker;
use crate::value::{Map, Value, map};

const PAYLOAD: &str = "__payload__";
/// Marks an object that stands for something that JSON lacks.
const TYPE: &str = "__ansible_type";

pub struct Folder {
    path: PathBuf,
    prefix: String,
    /// Whether the files are those of 2.18 and older, which hold the facts as they are.
    is_plain: bool,
    timeout: Option<Duration>,
}

impl Folder {
    pub fn open(config: &Config, is_plain: bool) -> Result<Self> {
        let path = config.fact_cache_folder.clone().ok_or_else(|| {
            Error::usage("the jsonfile cache has no folder").with_hint("name one in fact_caching_connection")
        })?;
        let created = fs::DirBuilder::new().recursive(true).mode(0o700).create(&path);
        created.with_context(|| format!("cannot create {}", path.display()))?;
        let prefix = format!("{}{}", config.fact_cache_prefix, if is_plain { "" } else { "s1_" });
        let timeout = Some(Duration::from_secs(config.fact_cache_timeout)).filter(|limit| !limit.is_zero());
        Ok(Self { path, prefix, is_plain, timeout })
    }

    /// The name of a chroot is a path, which must not lead out of the folder.
    fn file(&self, host: &str) -> PathBuf {
        self.path.join(format!("{}{}", self.prefix, host.replace('/', "%2F")))
    }

    /// Null if there is nothing, or nothing fresh.
    pub fn read(&self, host: &str) -> Result<Value> {
        let file = self.file(host);
        let Ok(written) = file.metadata().and_then(|metadata| metadata.modified()) else {
            return Ok(Value::Null);
        };
        if self.timeout.is_some_and(|timeout| written.elapsed().is_ok_and(|age| age > timeout)) {
            return Ok(Value::Null);
        }
        let read = || {
            let content = json::loads(&files::read_text(&file)?)?;
            if self.is_plain {
                return Ok(content);
            }
            let payload = content.get(PAYLOAD).and_then(Value::as_str);
            json::loads(payload.ok_or_else(|| Error::failed(format!("it has no {PAYLOAD}")))?)
                .map(|it| decode(&it))
        };
        read().map_err(|error| {
            Error::failed(format!("ignoring the cached facts in {}: {error}", file.display()))
        })
    }

    pub fn write(&self, host: &str, facts: Map) -> Result<()> {
        let text = if self.is_plain {
            json::dumps(&facts.into(), Some(4), true, true)
        } else {
            let payload = json::dumps(&encode(&facts.into()), None, false, true);
            json::dumps(&map! { PAYLOAD => payload }.into(), None, false, true)
        };
        files::write_atomically(&self.file(host), text.as_bytes(), 0o600)
    }

    pub fn remove(&self, host: &str) -> Result<()> {
        match fs::remove_file(self.file(host)) {
            Err(error) if error.kind() == ErrorKind::NotFound => Ok(()),
            removed => removed.with_context(|| format!("cannot remove {}", self.file(host).display())),
        }
    }
}

fn encode(value: &Value) -> Value {
    match value {
        Value::Date(iso) if iso.contains(':') => {
            map! { "iso8601" => &**iso, "fold" => 0, TYPE => "AnsibleSerializableDateTime" }.into()
        }
        Value::Date(iso) => map! { "iso8601" => &**iso, TYPE => "AnsibleSerializableDate" }.into(),
        Value::List(items) => items.iter().map(encode).collect(),
        // With that key, a host could have Ansible take its text for a template.
        Value::Map(map) => {
            let entries = map.iter().filter(|(key, _)| key.as_str() != Some(TYPE));
            entries.map(|(key, value)| (key.clone(), encode(value))).collect::<Map>().into()
        }
        other => other.clone(),
    }
}

/// All text comes out as data, whatever Ansible had marked as a template.
fn decode(value: &Value) -> Value {
    match value {
        Value::List(items) => items.iter().map(decode).collect(),
        Value::Map(map) if !map.contains(TYPE) => {
            map.iter().map(|(key, value)| (key.clone(), decode(value))).collect::<Map>().into()
        }
        Value::Map(tagged) if let Some(iso) = tagged.get("iso8601") => Value::Date(iso.to_string().into()),
        Value::Map(tagged) => {
            let inner = tagged.get("value").map(decode).unwrap_or_default();
            let tags = tagged.get("tags").and_then(Value::as_list).unwrap_or_default();
            if tags.iter().any(|tag| tag.get(TYPE).and_then(Value::as_str) == Some("VaultedValue")) {
                masker().add_value(&inner);
            }
            inner
        }
        other => other.clone(),
    }
}
