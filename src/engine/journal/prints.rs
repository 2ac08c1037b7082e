//! Fingerprints of what a task has read.

use std::collections::HashMap;
use std::os::unix::fs::MetadataExt;
use std::path::Path;
use std::sync::{Arc, Mutex};

use sha2::{Digest, Sha256};

use super::digest;
use crate::inputs::{self, Input};
use crate::playbook::Inherited;
use crate::python::fnmatch::{self, Syntax};
use crate::sync::lock;
use crate::template::Scope;
use crate::value::Value;

/// A larger file is recognised by its size and time.
const LARGEST_DIGESTED: u64 = 1 << 20;
const DEEPEST_FOLDER: usize = 40;
pub const MISSING: &str = "missing";

/// These say how the run is shown, which may differ when it is resumed.
const PRESENTATION: [&str; 3] = ["ansible_diff_mode", "ansible_forks", "ansible_verbosity"];
const KEYWORDS: [&str; 9] = [
    "become",
    "become_user",
    "check_mode",
    "connection",
    "delegate_facts",
    "delegate_to",
    "ignore_errors",
    "notify",
    "run_once",
];

pub type Prints = Vec<(Input, String)>;

/// Takes the prints for one task, whose hosts mostly read the same.
#[derive(Default)]
pub struct Printer {
    common: Mutex<HashMap<Input, String>>,
    /// By address. Holding the value keeps that from being used again.
    containers: Mutex<HashMap<usize, (Value, String)>>,
}

impl Printer {
    pub fn prints(&self, mut read: Vec<Input>, scope: &dyn Scope, inherited: &Inherited) -> Prints {
        read.retain(|input| !matches!(input, Input::Variable(name) if PRESENTATION.contains(&name.as_str())));
        let prints: Vec<_> = read.iter().map(|input| self.print(input, scope, inherited)).collect();
        read.into_iter().zip(prints).collect()
    }

    pub fn print(&self, input: &Input, scope: &dyn Scope, inherited: &Inherited) -> String {
        let take = || inputs::unnoted(|| self.take(input, scope, inherited));
        if matches!(input, Input::Variable(_) | Input::VariableNames) {
            return take();
        }
        let known = lock(&self.common).get(input).cloned();
        known.unwrap_or_else(|| {
            let print = take();
            lock(&self.common).insert(input.clone(), print.clone());
            print
        })
    }

    fn take(&self, input: &Input, scope: &dyn Scope, inherited: &Inherited) -> String {
        let of_texts = |texts: Vec<String>| digest(&texts.join("\0"));
        match input {
            Input::Variable(name) => self.of_variable(scope.variable(name)),
            Input::OfHosts(name, hosts) => {
                let named = hosts.as_ref().map(|hosts| hosts.iter().map(ToString::to_string).collect());
                let value =
                    |host: &String| self.of_variable(scope.host(host).and_then(|host| host.variable(name)));
                of_texts(named.unwrap_or_else(|| scope.host_names()).iter().map(value).collect())
            }
            Input::VariableNames => of_texts(scope.names()),
            Input::HostNames => of_texts(scope.host_names()),
            Input::HostsMatching(pattern) => of_texts(scope.select_hosts(pattern).unwrap_or_default()),
            Input::Keywords => {
                let settings = KEYWORDS.iter().map(|keyword| inherited.setting(keyword).collect::<Value>());
                let defaults = inherited.module_defaults.iter().map(|(_, layer)| layer.clone());
                of_value(&settings.chain(defaults).chain(inherited.environment.iter().cloned()).collect())
            }
            Input::Environment(name) => {
                std::env::var_os(name).map(|value| digest(value.as_encoded_bytes())).unwrap_or_default()
            }
            Input::Content(path) => stamp(path),
            Input::Presence(path) => if path.exists() { "" } else { MISSING }.to_owned(),
            Input::Listing(folder, pattern) => of_texts(
                names_in(folder).filter(|name| fnmatch::matches(pattern, name, Syntax::Shell)).collect(),
            ),
        }
    }

    fn of_variable(&self, value: Option<Value>) -> String {
        let (address, value) = match value {
            None => return String::new(),
            Some(Value::List(items)) => (Arc::as_ptr(&items).addr(), Value::List(items)),
            Some(Value::Map(map)) => (Arc::as_ptr(&map).addr(), Value::Map(map)),
            Some(scalar) => return of_value(&scalar),
        };
        let known = lock(&self.containers).get(&address).map(|(_, print)| print.clone());
        known.unwrap_or_else(|| {
            let print = of_value(&value);
            lock(&self.containers).insert(address, (value, print.clone()));
            print
        })
    }
}

pub fn of_value(value: &Value) -> String {
    let mut hash = Sha256::new();
    feed(value, &mut hash);
    hex::encode(&hash.finalize()[..12])
}

fn feed(value: &Value, hash: &mut Sha256) {
    let mut put = |kind: u8, length: usize, content: &[u8]| {
        let mut header = [kind; 9];
        header[1..].copy_from_slice(&(length as u64).to_le_bytes());
        hash.update(header);
        hash.update(content);
    };
    match value {
        Value::Null => put(0, 0, &[]),
        Value::Bool(flag) => put(1, usize::from(*flag), &[]),
        Value::Int(number) => put(2, 0, &number.to_le_bytes()),
        Value::Float(number) => put(3, 0, number.to_string().as_bytes()),
        Value::Date(iso) => put(4, iso.len(), iso.as_bytes()),
        Value::Str(text) | Value::Vault(text) => put(5, text.len(), text.as_bytes()),
        Value::List(items) => {
            put(6, items.len(), &[]);
            items.iter().for_each(|item| feed(item, hash));
        }
        Value::Map(map) => {
            put(7, map.len(), &[]);
            map.iter().flat_map(|(key, value)| [key, value]).for_each(|part| feed(part, hash));
        }
    }
}

fn stamp(path: &Path) -> String {
    match path.metadata() {
        Ok(metadata) if metadata.is_dir() => folder_stamp(path, 0),
        // Reading a pipe or a device would take what it holds.
        Ok(metadata) if !metadata.is_file() => String::new(),
        Ok(metadata) if metadata.len() <= LARGEST_DIGESTED => {
            digest(&std::fs::read(path).unwrap_or_default())
        }
        Ok(metadata) => format!("{}@{}", metadata.len(), metadata.mtime()),
        Err(_) => MISSING.to_owned(),
    }
}

/// A folder may hold much, so its files are recognised by their sizes, times and modes.
fn folder_stamp(folder: &Path, depth: usize) -> String {
    let line = |name: String| match folder.join(&name).metadata() {
        Ok(inner) if inner.is_dir() && depth < DEEPEST_FOLDER => {
            format!("{name}/{}\0", folder_stamp(&folder.join(&name), depth + 1))
        }
        Ok(file) => format!("{name} {} {}.{} {}\0", file.len(), file.mtime(), file.mtime_nsec(), file.mode()),
        Err(_) => name,
    };
    digest(&names_in(folder).map(line).collect::<String>())
}

fn names_in(folder: &Path) -> impl Iterator<Item = String> {
    let entries = folder.read_dir().into_iter().flatten().flatten();
    let mut names: Vec<_> = entries.map(|entry| entry.file_name().to_string_lossy().into_owned()).collect();
    names.sort();
    names.into_iter()
}
