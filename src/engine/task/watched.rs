//! A scope that notes what is read from it.

use std::path::PathBuf;
use std::sync::Arc;

use crate::error::Result;
use crate::inputs::{self, Input};
use crate::template::Scope;
use crate::value::Value;

pub struct Watched {
    pub scope: Arc<dyn Scope>,
    /// Set unless it is the task's own host.
    pub host: Option<Arc<str>>,
}

impl Scope for Watched {
    fn variable(&self, name: &str) -> Option<Value> {
        match &self.host {
            None => inputs::note(|| Input::Variable(name.to_owned())),
            Some(host) => inputs::note_of_host(host, name),
        }
        self.scope.variable(name)
    }

    fn names(&self) -> Vec<String> {
        inputs::note(|| Input::VariableNames);
        self.scope.names()
    }

    /// The variables count, and not the files that they come from.
    fn host(&self, name: &str) -> Option<Arc<dyn Scope>> {
        let scope = inputs::unnoted(|| self.scope.host(name))?;
        Some(Arc::new(Self { scope, host: Some(name.into()) }))
    }

    fn host_names(&self) -> Vec<String> {
        inputs::note(|| Input::HostNames);
        self.scope.host_names()
    }

    fn search_path(&self) -> Vec<PathBuf> {
        self.scope.search_path()
    }

    fn select_hosts(&self, pattern: &str) -> Result<Vec<String>> {
        inputs::note(|| Input::HostsMatching(pattern.to_owned()));
        self.scope.select_hosts(pattern)
    }
}
