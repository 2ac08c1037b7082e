//! A small world in which to evaluate templates.

mod conditions;
mod errors;
mod limits;
mod recorded;
mod variables;

use std::path::PathBuf;
use std::sync::Arc;
use std::sync::atomic::{AtomicUsize, Ordering};

use tempfile::TempDir;

use super::{Options, Scope, Templar};
use crate::error::{Result, Source};
use crate::secrets::Loader;
use crate::value::{Map, Text, Value, map};
use crate::yaml::{self, Trust};

#[derive(Clone)]
struct Variables {
    own: Map,
    /// Each host's variables.
    hosts: Arc<Map>,
    folder: PathBuf,
    hosts_visited: Arc<AtomicUsize>,
}

impl Scope for Variables {
    fn variable(&self, name: &str) -> Option<Value> {
        self.own.get(name).cloned()
    }

    fn names(&self) -> Vec<String> {
        self.own.keys().map(Value::to_string).collect()
    }

    fn host(&self, name: &str) -> Option<Arc<dyn Scope>> {
        self.hosts_visited.fetch_add(1, Ordering::Relaxed);
        let mut own = map! { "inventory_hostname" => name };
        own.extend(self.hosts.get(name)?.as_map()?.clone());
        Some(Arc::new(Self { own, ..self.clone() }))
    }

    fn host_names(&self) -> Vec<String> {
        self.hosts_visited.fetch_add(1, Ordering::Relaxed);
        self.hosts.keys().map(Value::to_string).collect()
    }

    fn search_path(&self) -> Vec<PathBuf> {
        vec![self.folder.clone()]
    }

    fn select_hosts(&self, pattern: &str) -> Result<Vec<String>> {
        Ok(self.host_names().into_iter().filter(|host| pattern.split(',').any(|part| part == host)).collect())
    }
}

struct World {
    templar: Arc<Templar>,
    scope: Arc<dyn Scope>,
    folder: TempDir,
    /// How often a host, or the list of them, has been asked for.
    hosts_visited: Arc<AtomicUsize>,
}

impl World {
    /// `variables` is YAML. Its entry `hosts`, if any, holds the variables of each host.
    fn new(variables: &str) -> Self {
        Self::with_options(variables, Options::default())
    }

    fn with_options(variables: &str, options: Options) -> Self {
        Self::build(variables, options, Loader::default())
    }

    fn with_loader(variables: &str, loader: Loader) -> Self {
        Self::build(variables, Options::default(), loader)
    }

    fn build(variables: &str, options: Options, loader: Loader) -> Self {
        let document = yaml::parse(variables, &Source::new("vars.yml", variables), Trust::Trusted).unwrap();
        let mut own = document.root.to_value().as_map().cloned().unwrap_or_default();
        let hosts =
            Arc::new(own.remove("hosts").and_then(|hosts| hosts.as_map().cloned()).unwrap_or_default());
        let (folder, loader) = (TempDir::new().unwrap(), Arc::new(loader));
        let config = crate::config::Config { no_bridge: true, ..Default::default() };
        let bridge = crate::bridge::Bridge::new(config.into(), loader.keyring(), Map::new());
        let hosts_visited = Arc::<AtomicUsize>::default();
        own.insert("playbook_dir", folder.path());
        let scope = Arc::new(Variables {
            own,
            hosts,
            folder: folder.path().to_owned(),
            hosts_visited: hosts_visited.clone(),
        });
        Self { templar: Templar::new(loader, bridge, options), scope, folder, hosts_visited }
    }

    fn write(&self, name: &str, content: &str) -> PathBuf {
        let path = self.folder.path().join(name);
        std::fs::create_dir_all(path.parent().unwrap()).unwrap();
        std::fs::write(&path, content).unwrap();
        path
    }

    /// Runs on a stack as large as the engine's.
    fn render(&self, template: &str) -> Result<Value> {
        let resolve = || self.templar.resolve(&trusted(template), &self.scope);
        let builder = std::thread::Builder::new().stack_size(64 << 20);
        let resolved =
            std::thread::scope(|threads| builder.spawn_scoped(threads, resolve).unwrap().join().unwrap())?;
        Ok(resolved.unwrap_or_else(|| "(omitted)".into()))
    }
}

fn trusted(text: &str) -> Value {
    Text::trusted(text, None).into()
}
