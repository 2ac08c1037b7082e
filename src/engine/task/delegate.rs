//! The host that a task is delegated to, and its variables.

use std::path::PathBuf;
use std::sync::Arc;

use super::Assignment;
use crate::error::Result;
use crate::template::{Scope, Templar, is_template, with_variables};
use crate::value::{Map, Value};

#[derive(Clone)]
pub(super) struct Delegate {
    pub name: Arc<str>,
    pub scope: Arc<dyn Scope>,
}

/// As in Ansible, `inventory_hostname` stays the delegating host's. What the inventory says of how to reach the delegate
/// is templated with the delegate's own name all the same, or the task would log in to the wrong machine.
struct OnBehalf {
    own: Arc<dyn Scope>,
    name: Arc<str>,
    host: Arc<str>,
    templar: Arc<Templar>,
}

impl Assignment {
    pub(super) fn delegate(&self, scope: &Arc<dyn Scope>, loop_vars: &Map) -> Result<Option<Delegate>> {
        let Some(name) = self.settings(scope).get::<String>("delegate_to")? else { return Ok(None) };
        let name = self.store.inventory().canonical_name(&name).unwrap_or_else(|| name.into());
        let own = with_variables(&self.scope_of(&name)?, loop_vars.clone());
        let (host, templar) = (self.host.clone(), self.shared.services.templar.clone());
        Ok(Some(Delegate { scope: Arc::new(OnBehalf { own, name: name.clone(), host, templar }), name }))
    }
}

impl Scope for OnBehalf {
    fn variable(&self, name: &str) -> Option<Value> {
        if name == "inventory_hostname" {
            return Some(Value::from(&*self.host));
        }
        let written = self.own.variable(name)?;
        let is_from_inventory = name.starts_with("ansible_")
            && written.as_str().is_some_and(is_template)
            && self.own.host(&self.name).and_then(|host| host.variable(name)).as_ref() == Some(&written);
        match is_from_inventory.then(|| self.templar.resolve(&written, &self.own)) {
            Some(Ok(value)) => value,
            // Whoever reads it meets the error again, and can report it.
            _ => Some(written),
        }
    }

    fn names(&self) -> Vec<String> {
        self.own.names()
    }

    fn host(&self, name: &str) -> Option<Arc<dyn Scope>> {
        self.own.host(name)
    }

    fn host_names(&self) -> Vec<String> {
        self.own.host_names()
    }

    fn search_path(&self) -> Vec<PathBuf> {
        self.own.search_path()
    }

    fn select_hosts(&self, pattern: &str) -> Result<Vec<String>> {
        self.own.select_hosts(pattern)
    }
}
