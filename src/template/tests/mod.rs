//! A small world in which to evaluate templates.

mod recorded;

use std::path::PathBuf;
use std::sync::Arc;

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
}

impl Scope for Variables {
    fn variable(&self, name: &str) -> Option<Value> {
        self.own.get(name).cloned()
    }

    fn names(&self) -> Vec<String> {
        self.own.keys().map(Value::to_string).collect()
    }

    fn host(&self, name: &str) -> Option<Arc<dyn Scope>> {
        let mut own = map! { "inventory_hostname" => name };
        own.extend(self.hosts.get(name)?.as_map()?.clone());
        Some(Arc::new(Self { own, hosts: self.hosts.clone(), folder: self.folder.clone() }))
    }

    fn host_names(&self) -> Vec<String> {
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
    loader: Arc<Loader>,
    scope: Arc<dyn Scope>,
    folder: TempDir,
}

impl World {
    /// `variables` is YAML. Its entry `hosts`, if any, holds the variables of each host.
    fn new(variables: &str) -> Self {
        Self::with_options(variables, Options::default())
    }

    fn with_options(variables: &str, options: Options) -> Self {
        let document = yaml::parse(variables, &Source::new("vars.yml", variables), Trust::Trusted).unwrap();
        let mut own = document.root.to_value().as_map().cloned().unwrap_or_default();
        let hosts =
            Arc::new(own.remove("hosts").and_then(|hosts| hosts.as_map().cloned()).unwrap_or_default());
        let (folder, loader) = (TempDir::new().unwrap(), Arc::<Loader>::default());
        own.insert("playbook_dir", folder.path());
        let scope = Arc::new(Variables { own, hosts, folder: folder.path().to_owned() });
        Self { templar: Templar::new(loader.clone(), Arc::default(), options), loader, scope, folder }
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
