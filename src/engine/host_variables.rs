//! A host's variables as a play would first see them, without running anything.

use std::path::Path;
use std::sync::Arc;

use super::Runner;
use crate::error::{Error, Result, did_you_mean};
use crate::template::{Scope, Templar};
use crate::value::Value;
use crate::vars::Variables;

pub struct View {
    pub play: Option<String>,
    pub variables: Variables,
    templar: Arc<Templar>,
}

impl View {
    pub fn resolve(&self, name: &str) -> Result<Value> {
        let written = self.variables.variable(name).unwrap_or_default();
        self.templar.resolve(&written, &self.variables.clone().into_scope()).map(Option::unwrap_or_default)
    }
}

impl Runner {
    /// One view for each play of `playbook` that runs on the host, or else one outside any play.
    pub fn views_of(&mut self, host: &str, playbook: Option<&Path>) -> Result<Vec<View>> {
        let inventory = self.store.inventory();
        let host = inventory.canonical_name(host).ok_or_else(|| {
            Error::failed(format!("the inventory has no host '{host}'"))
                .with_hint(did_you_mean(host, inventory.host_names()))
        })?;
        let templar = self.library.templar.clone();
        let mut views = Vec::new();
        for play in
            playbook.map(|path| self.load(path)).transpose()?.iter().flat_map(|playbook| &playbook.plays)
        {
            let (name, _, hosts) = self.preview(play)?;
            if hosts.contains(&host) {
                let variables = Variables::new(&self.store).on_host(&host)?.in_play(&play.vars, &templar)?;
                views.push(View { play: Some(name), variables, templar: templar.clone() });
            }
        }
        if playbook.is_none() {
            self.enter_folder(&crate::files::absolute(Path::new(".")))?;
        }
        if views.is_empty() {
            views.push(View { play: None, variables: Variables::new(&self.store).on_host(&host)?, templar });
        }
        Ok(views)
    }
}
