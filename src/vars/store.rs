//! The variables that outlive a play. Tasks read a shared snapshot; only the coordinator writes.

use std::collections::HashMap;
use std::sync::{Arc, Mutex};

use crate::config::{Config, HashBehaviour};
use crate::error::Result;
use crate::inventory::Inventory;
use crate::secrets::Loader;
use crate::sync::lock;
use crate::value::Map;

pub(super) type Layers = Arc<[Arc<Map>]>;

#[derive(Clone)]
pub struct Store {
    inventory: Arc<Inventory>,
    /// Filled on demand: reading a host's files may need a Vault password that the run does not have.
    inventory_layers: Arc<Mutex<HashMap<Arc<str>, Layers>>>,
    learnt: HashMap<Arc<str>, Arc<Learnt>>,
    pub extra: Arc<Map>,
    /// `ansible_check_mode`, `playbook_dir` and the others that need no play.
    pub magic: Arc<Map>,
    pub(super) loader: Arc<Loader>,
    pub hash_behaviour: HashBehaviour,
    pub(super) injects_facts: bool,
}

/// What the run has found out or decided about one host.
#[derive(Clone, Default)]
pub(super) struct Learnt {
    /// Under the names that modules returned, such as `ansible_distribution`.
    pub facts: Map,
    /// The same, as `ansible_facts` spells them.
    pub namespaced_facts: Arc<Map>,
    /// Whether `gather_facts` has run.
    pub is_gathered: bool,
    pub included: Map,
    /// From `set_fact` and `register`.
    pub set: Map,
}

impl Store {
    pub fn new(inventory: Inventory, extra: Map, magic: Map, loader: Arc<Loader>, config: &Config) -> Self {
        Self {
            inventory: Arc::new(inventory),
            inventory_layers: Arc::default(),
            learnt: HashMap::new(),
            extra: Arc::new(extra),
            magic: Arc::new(magic),
            loader,
            hash_behaviour: config.hash_behaviour,
            injects_facts: config.inject_facts_as_vars,
        }
    }

    pub fn inventory(&self) -> &Inventory {
        &self.inventory
    }

    pub fn inventory_mut(&mut self) -> &mut Inventory {
        self.inventory_layers = Arc::default();
        Arc::make_mut(&mut self.inventory)
    }

    pub(super) fn inventory_layers(&self, host: &str) -> Result<Layers> {
        let mut cache = lock(&self.inventory_layers);
        if let Some(layers) = cache.get(host) {
            return Ok(layers.clone());
        }
        let layers: Layers = self.inventory.host_layers(host, &self.loader)?.into();
        cache.insert(host.into(), layers.clone());
        Ok(layers)
    }

    pub(super) fn learnt(&self, host: &str) -> Arc<Learnt> {
        self.learnt.get(host).cloned().unwrap_or_default()
    }

    fn learnt_mut(&mut self, host: &Arc<str>) -> &mut Learnt {
        Arc::make_mut(self.learnt.entry(host.clone()).or_default())
    }

    pub fn has_gathered_facts(&self, host: &str) -> bool {
        self.learnt.get(host).is_some_and(|learnt| learnt.is_gathered)
    }

    /// Under the names that modules returned.
    pub fn facts(&self, host: &str) -> Option<&Map> {
        self.learnt.get(host).map(|learnt| &learnt.facts)
    }

    pub fn add_facts(&mut self, host: &Arc<str>, facts: &Map, is_gathering: bool) {
        let learnt = self.learnt_mut(host);
        learnt.is_gathered |= is_gathering;
        learnt.facts.extend(facts.clone());
        let namespaced = Arc::make_mut(&mut learnt.namespaced_facts);
        for (key, value) in facts {
            match key.as_str().and_then(|name| name.strip_prefix("ansible_")).filter(|name| *name != "local")
            {
                Some(short) => namespaced.insert(short, value),
                None => namespaced.insert(key, value),
            };
        }
    }

    pub fn clear_facts(&mut self, host: &Arc<str>) {
        let learnt = self.learnt_mut(host);
        (learnt.facts, learnt.is_gathered) = Default::default();
        learnt.namespaced_facts = Arc::default();
    }

    pub fn include_vars(&mut self, host: &Arc<str>, vars: &Map) {
        self.hash_behaviour.combine(&mut self.learnt_mut(host).included, vars);
    }

    pub fn set_vars(&mut self, host: &Arc<str>, vars: &Map) {
        self.learnt_mut(host).set.extend(vars.clone());
    }
}
