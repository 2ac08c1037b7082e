//! Inventory scripts, which print JSON for `--list` and `--host NAME`.

use std::fs::File;
use std::io::Read;
use std::path::Path;
use std::process::Command;
use std::sync::Arc;

use indexmap::IndexSet;

use super::Reader;
use crate::error::{Context, Error, Result};
use crate::inventory::HostId;
use crate::program;
use crate::value::{Map, Text, Value, map};

/// On a Windows drive every file is executable, so the content must say so too.
pub fn is_script(path: &Path) -> bool {
    const STARTS: [&[u8]; 4] = [b"#!", b"\x7fELF", b"\xcf\xfa\xed\xfe", b"\xca\xfe\xba\xbe"];
    let mut start = [0; 4];
    program::is_executable(path)
        && File::open(path).and_then(|mut file| file.read_exact(&mut start)).is_ok()
        && STARTS.iter().any(|known| start.starts_with(known))
}

impl Reader<'_> {
    pub(super) fn script(&mut self) -> Result<()> {
        let listing = self.run(&["--list"])?;
        let mut hosts = IndexSet::new();
        for (name, body) in listing.iter().filter(|(name, _)| name.as_str() != Some("_meta")) {
            let name = name.to_string();
            self.script_group(&name, body, &mut hosts).with_context(|| format!("group {name}"))?;
        }
        let known = listing.get("_meta").and_then(|meta| meta.get("hostvars"));
        let known = known.map(|known| mapping(known, "_meta.hostvars")).transpose()?;
        for host in hosts {
            let name = self.inventory.host_name(host).clone();
            let variables = match &known {
                Some(known) => {
                    known.get(&name).map(|own| mapping(own, &name)).transpose()?.unwrap_or_default()
                }
                None => self.run(&["--host", &name])?,
            };
            self.inventory.set_host_variables(host, &variables);
        }
        Ok(())
    }

    fn run(&self, arguments: &[&str]) -> Result<Arc<Map>> {
        let output = program::output(Command::new(self.path).args(arguments))?;
        if output.trim_ascii().is_empty() && arguments != ["--list"] {
            return Ok(Arc::default());
        }
        let value: Value = serde_json::from_slice(&output).context("its output is not JSON")?;
        mapping(&decode(&value), "its output")
    }

    fn script_group(&mut self, name: &str, body: &Value, hosts: &mut IndexSet<HostId>) -> Result<()> {
        let group = self.group(name)?;
        let body = match body.as_map() {
            None => map! { "hosts" => body },
            Some(body) if ["hosts", "vars", "children"].iter().any(|key| body.contains(key)) => body.clone(),
            Some(_) => map! { "hosts" => vec![name], "vars" => body },
        };
        for name in names(&body, "hosts")? {
            let host = self.inventory.ensure_host(name, None, Some(self.path))?;
            self.inventory.join(host, group);
            hosts.insert(host);
        }
        if let Some(variables) = body.get("vars") {
            for (name, value) in mapping(variables, "vars")?.iter() {
                self.inventory.set_group_variable(group, name, value)?;
            }
        }
        for child in names(&body, "children")? {
            let child = self.group(child)?;
            self.inventory.link(group, child)?;
        }
        Ok(())
    }
}

fn mapping(value: &Value, what: &str) -> Result<Arc<Map>> {
    match value {
        Value::Map(map) => Ok(map.clone()),
        other => Err(Error::parse(format!("{what} must be an object, not a {}", other.type_name()))),
    }
}

fn names<'a>(body: &'a Map, key: &str) -> Result<Vec<&'a str>> {
    let Some(list) = body.get(key) else { return Ok(Vec::new()) };
    let names = list.as_list().and_then(|items| items.iter().map(Value::as_str).collect());
    names.ok_or_else(|| Error::parse(format!("{key} must be a list of names")))
}

/// As in Ansible, a script is the user's own: its strings are templates unless it marks them otherwise.
fn decode(value: &Value) -> Value {
    let wrapped = |key| value.get(key).and_then(Value::as_text).cloned();
    match value {
        Value::Str(text) => Text::trusted(text.as_str(), None).into(),
        Value::List(items) => items.iter().map(decode).collect(),
        Value::Map(map) => wrapped("__ansible_unsafe")
            .map(Value::Str)
            .or_else(|| wrapped("__ansible_vault").map(Value::Vault))
            .unwrap_or_else(|| map.iter().map(|(key, value)| (key, decode(value))).collect::<Map>().into()),
        other => other.clone(),
    }
}
