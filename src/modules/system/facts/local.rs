//! The administrator's own facts: `*.fact` files, which hold JSON or INI or are programs that print it.

use std::time::Duration;

use futures_util::future::try_join_all;

use crate::error::{Error, ErrorKind, Result};
use crate::target::{Command, Links, Observer};
use crate::value::{Map, Value};

/// A file that cannot be used gives its complaint as its fact, and a warning.
pub async fn gather(host: &Observer, folder: &str, limit: Duration) -> Result<(Map, Vec<String>)> {
    let folder = host.expand(folder).await?;
    let entries = match host.list(&folder).await {
        Err(error) if error.kind() == ErrorKind::Unreachable => return Err(error),
        listed => listed.ok().flatten().unwrap_or_default(),
    };
    let names = || {
        entries
            .iter()
            .filter_map(|entry| entry.path.strip_suffix(".fact"))
            .filter(|name| !name.starts_with('.'))
    };
    let paths: Vec<String> = names().map(|name| format!("{folder}/{name}.fact")).collect();
    let loaded = try_join_all(paths.iter().map(|path| async move {
        match load(host, path, limit).await {
            Err(error) if error.kind() == ErrorKind::Unreachable => Err(error),
            other => Ok(other),
        }
    }));
    let (mut facts, mut warnings) = (Map::new(), Vec::new());
    for (name, loaded) in names().zip(loaded.await?) {
        let fact = loaded.unwrap_or_else(|error| {
            warnings.push(error.to_string());
            error.to_string().into()
        });
        facts.insert(name, fact);
    }
    Ok((facts, warnings))
}

async fn load(host: &Observer, path: &str, limit: Duration) -> Result<Value> {
    let is_program = host.stat(path, Links::Follow).await?.is_some_and(|stat| stat.mode() & 0o100 != 0);
    let text = match is_program {
        true => {
            let output = host.query(Command::new(path).deadline(limit)).await?;
            if !output.succeeded() {
                // This becomes the fact, so playbooks may test for it.
                let (rc, complaint) = (output.rc, output.stderr_text());
                return Err(Error::failed(format!(
                    "Failure executing fact script ({path}), rc: {rc}, err: {complaint}"
                )));
            }
            output.stdout_text()
        }
        false => host.read_text(path).await?.unwrap_or_default(),
    };
    let parsed = serde_json::from_str(&text).ok().or_else(|| ini(&text).map(Value::from));
    parsed.ok_or_else(|| Error::failed(format!("error loading facts: {path} is neither JSON nor INI")))
}

/// As Python's configparser reads it: keys in lower case, and indented lines continue a value.
fn ini(text: &str) -> Option<Map> {
    let mut sections: Vec<(&str, Vec<(String, String)>)> = Vec::new();
    for line in text.lines() {
        let content = line.trim();
        if content.is_empty() || content.starts_with(['#', ';']) {
            continue;
        }
        if let Some(name) = content.strip_prefix('[').and_then(|rest| rest.strip_suffix(']')) {
            sections.push((name, Vec::new()));
            continue;
        }
        let (_, entries) = sections.last_mut()?;
        match entries.last_mut() {
            Some((_, value)) if line.starts_with([' ', '\t']) => *value = format!("{value}\n{content}"),
            _ => {
                let (key, value) = content.split_once(['=', ':'])?;
                entries.push((key.trim().to_lowercase(), value.trim().to_owned()));
            }
        }
    }
    Some(sections.into_iter().map(|(name, entries)| (name, Map::from_iter(entries))).collect())
}
