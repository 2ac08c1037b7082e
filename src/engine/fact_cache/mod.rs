//! Facts that outlast a run: in Ansible's `jsonfile` folder, or in another of its cache plugins.
//!
//! A cache only saves work, so its failures are warnings.

mod folder;

use std::collections::HashSet;
use std::sync::Arc;

use super::Runner;
use super::masking::Mask;
use crate::bridge::Bridge;
use crate::error::{Error, Result};
use crate::secrets::masker;
use crate::value::{Map, Value, map};
use crate::vars::Store;
use crate::warnings::warn;
use folder::Folder;

/// Ansible's mark on the facts of a host that `gather_facts` has run on.
const GATHERED: &str = "_ansible_facts_gathered";
/// After `ansible_`, the names of the variables that say where and as whom tasks run, or their first words.
const STEERING: &str = "async_dir become chroot connection doas docker_extra docker_host docker_privileged docker_user \
    host kubectl paramiko password pipelining podman port private_key python_interpreter remote_tmp shell ssh su sudo \
    system_tmpdirs timeout";

pub struct FactCache {
    place: Place,
    /// The hosts whose facts this run has written.
    written: HashSet<Arc<str>>,
}

enum Place {
    Folder(Folder),
    Plugin(Arc<Bridge>),
}

impl FactCache {
    pub fn open(bridge: &Arc<Bridge>, compat_2_18: bool) -> Option<Self> {
        let config = bridge.config();
        let place = match config.fact_caching.trim_start_matches("ansible.builtin.") {
            "" | "memory" => return None,
            "jsonfile" => Folder::open(config, compat_2_18).map(Place::Folder),
            _ => ask_plugin(bridge, "get", Map::new().into()).map(|_| Place::Plugin(bridge.clone())),
        };
        let place = place.map_err(|error| warn(error.context("facts will last for this run only"))).ok()?;
        Some(Self { place, written: HashSet::new() })
    }

    fn read(&self, hosts: &[Arc<str>]) -> Result<Vec<Value>> {
        match &self.place {
            Place::Folder(folder) => {
                Ok(hosts.iter().map(|host| folder.read(host).map_err(warn).unwrap_or_default()).collect())
            }
            Place::Plugin(bridge) => {
                let found = ask_plugin(bridge, "get", hosts.iter().map(|host| &**host).collect())?;
                Ok(found.as_list().unwrap_or_default().to_vec())
            }
        }
    }

    /// A masked fact would be a wrong one in the next run, so one that holds a secret is left out.
    fn write(&self, host: &str, store: &Store) -> Result<()> {
        let (mut facts, mut is_whole) = (store.facts(host).cloned().unwrap_or_default(), true);
        for name in secret_facts(host, store) {
            warn(Error::failed(format!("the fact '{name}' holds a secret, so it is not cached")));
            is_whole &= !name.starts_with("ansible_");
            facts.remove(&name);
        }
        facts.extend((is_whole && store.has_gathered_facts(host)).then(|| (GATHERED.into(), true.into())));
        match &self.place {
            Place::Folder(folder) => folder.write(host, facts),
            Place::Plugin(bridge) => ask_plugin(bridge, "set", map! { host => facts }.into()).map(drop),
        }
    }

    fn forget(&self, hosts: &[Arc<str>]) -> Result<()> {
        match &self.place {
            Place::Folder(folder) => hosts.iter().try_for_each(|host| folder.remove(host)),
            Place::Plugin(bridge) => {
                ask_plugin(bridge, "forget", hosts.iter().map(|host| &**host).collect()).map(drop)
            }
        }
    }

    /// Takes out what has turned out to be secret since it was written.
    pub fn weed(&self, store: &Store) {
        for host in self.written.iter().filter(|host| !secret_facts(host, store).is_empty()) {
            self.write(host, store).unwrap_or_else(warn);
        }
    }
}

fn secret_facts(host: &str, store: &Store) -> Vec<String> {
    let facts = store.facts(host).into_iter().flatten();
    facts
        .filter(|(_, value)| Mask(masker()).masked(value).is_some())
        .map(|(name, _)| name.to_string())
        .collect()
}

fn ask_plugin(bridge: &Bridge, verb: &str, hosts: Value) -> Result<Value> {
    let plugin = &bridge.config().fact_caching;
    let request = map! { "do" => "cache", "plugin" => plugin, "verb" => verb, "hosts" => hosts };
    bridge
        .call(request, |_| Ok(Value::Null))
        .map_err(|error| error.context(format!("the fact cache '{plugin}'")))
}

/// As in Ansible, a cached fact cannot send tasks elsewhere.
fn steers_connection(name: &str) -> bool {
    let is_or_starts = |name: &str, word: &str| {
        name.strip_prefix(word).is_some_and(|rest| rest.is_empty() || rest.starts_with('_'))
    };
    name.strip_prefix("ansible_").is_some_and(|name| {
        name == "user"
            || !name.starts_with("ssh_host_key_") && STEERING.split(' ').any(|word| is_or_starts(name, word))
    })
}

impl Runner {
    pub(super) fn every_host(&self) -> Vec<Arc<str>> {
        self.store
            .inventory()
            .host_names()
            .map(|name| Arc::from(&**name))
            .chain(["localhost".into()])
            .collect()
    }

    pub(super) fn begin_fact_cache(&mut self) {
        match &self.fact_cache {
            None => {}
            Some(cache) if self.shared.options.flush_cache => {
                cache.forget(&self.every_host()).unwrap_or_else(warn)
            }
            Some(_) => self.recall_facts(self.every_host()),
        }
    }

    /// Reads the cached facts of those `hosts` that the run knows nothing of yet.
    pub(super) fn recall_facts(&mut self, mut hosts: Vec<Arc<str>>) {
        let Some(cache) = &self.fact_cache else { return };
        hosts.retain(|host| self.store.facts(host).is_none());
        for (host, facts) in hosts.iter().zip(cache.read(&hosts).map_err(warn).unwrap_or_default()) {
            let Value::Map(facts) = facts else { continue };
            let mut facts = Arc::unwrap_or_clone(facts);
            let is_gathered = facts.remove(GATHERED).is_some_and(|mark| mark.is_truthy());
            facts.entries_mut().retain(|name, _| !name.as_str().is_some_and(steers_connection));
            self.store_mut().add_facts(host, &facts, is_gathered);
        }
    }

    pub(super) fn keep_facts(&mut self, host: &Arc<str>) {
        if let Some(cache) = &mut self.fact_cache {
            cache.written.insert(host.clone());
            cache.write(host, &self.store).unwrap_or_else(warn);
        }
    }

    pub(super) fn clear_facts(&mut self, host: &Arc<str>) {
        self.store_mut().clear_facts(host);
        self.fact_cache
            .iter()
            .for_each(|cache| cache.forget(std::slice::from_ref(host)).unwrap_or_else(warn));
    }
}
