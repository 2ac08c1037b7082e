//! The bridge to the user's own Ansible, for the modules and plugins that rplay lacks.
//!
//! `routing` and `collections` work out from files alone what a name stands for. Python starts only
//! when something has to run: `server` keeps one warm process, which forks a worker for each
//! `session` that is open at the same time. The files in `python/` are that process.

mod collections;
mod installation;
mod own_plugins;
mod routing;
mod server;
mod session;
mod wire;

use std::collections::HashMap;
use std::path::Path;
use std::sync::{Arc, Mutex, OnceLock};

use crate::config::Config;
use crate::error::{Error, Result};
use crate::secrets::Keyring;
use crate::sync::lock;
use crate::value::{Map, Value, map};

pub use installation::Installation;
pub use own_plugins::PluginKind;
pub use routing::Route;
pub use session::{Session, Turn};
pub use wire::Message;

pub struct Bridge {
    config: Arc<Config>,
    /// Plugins open Vault files themselves.
    vault_passwords: Value,
    extra_vars: Map,
    installation: OnceLock<Result<Installation>>,
    own: own_plugins::OwnPlugins,
    collections: collections::Cache,
    /// Whether Ansible has a parameter, by module and parameter.
    parameters: Mutex<HashMap<(String, String), bool>>,
    server: Mutex<Option<Arc<server::Server>>>,
}

impl Bridge {
    pub fn new(config: Arc<Config>, keyring: &Keyring, extra_vars: Map) -> Arc<Self> {
        let passwords = keyring.passwords().iter();
        Arc::new(Self {
            vault_passwords: passwords
                .map(|one| vec![one.id().to_owned(), hex::encode(one.bytes())])
                .collect(),
            own: own_plugins::OwnPlugins::new(&config),
            installation: OnceLock::new(),
            collections: collections::Cache::default(),
            parameters: Mutex::default(),
            server: Mutex::default(),
            extra_vars,
            config,
        })
    }

    pub fn config(&self) -> &Arc<Config> {
        &self.config
    }

    /// Looks for Ansible, once.
    pub fn installation(&self) -> Result<&Installation> {
        self.installation.get_or_init(|| Installation::find(&self.config)).as_ref().map_err(Error::clone)
    }

    /// The Ansible to run things with, or the reason why there is none.
    pub fn usable(&self) -> Result<&Installation> {
        if self.config.no_bridge {
            return Err(Error::failed("--no-bridge forbids running it through Ansible")
                .with_hint("drop --no-bridge, or see what else is bridged with 'rplay doctor PLAYBOOK'"));
        }
        self.installation()
    }

    /// Lets Python start while the run does something else. A failure shows when the bridge is used.
    pub fn warm_up(&self) {
        drop(self.server());
    }

    /// Does what Ansible does on reading a playbook: its plugins and `collections` become visible.
    pub fn add_playbook_folder(&self, folder: &Path) {
        if Self::collection_of(folder).is_none() {
            self.add_plugin_home(folder);
            self.own.add_collections_home(folder);
        }
    }

    /// Succeeds if Ansible's `module` has a parameter that the native one lacks. A misspelt one must
    /// not be handed over, because some of Ansible's actions ignore what they do not know.
    pub fn check_parameter(&self, module: &str, parameter: &str) -> Result<()> {
        let key = (module.to_owned(), parameter.to_owned());
        let known = lock(&self.parameters).get(&key).copied();
        let request = map! { "do" => "documents", "module" => module, "parameter" => parameter };
        let ask = || self.call(request, |_| Ok(Value::Null)).map(|answer| answer.is_truthy());
        let is_documented = known.map_or_else(ask, Ok)?;
        lock(&self.parameters).insert(key, is_documented);
        if is_documented { Ok(()) } else { Err(Error::failed("Ansible's module does not take it either")) }
    }

    /// Runs `request` in Ansible, and blocks. `answer` serves the questions that it asks meanwhile.
    pub fn call(&self, request: Map, answer: impl Fn(&Value) -> Result<Value>) -> Result<Value> {
        self.session()?.finish(request, answer)
    }

    pub fn session(&self) -> Result<Session> {
        let (homes, playbook_folders) = self.own.folders();
        let setup = map! {
            "homes" => homes,
            "playbook_folders" => playbook_folders,
            "library" => self.config.library.iter().map(|folder| folder.as_path()).collect::<Value>(),
            "vault_passwords" => &self.vault_passwords,
            "extra_vars" => self.extra_vars.clone(),
            "verbosity" => self.config.verbosity,
        };
        Session::open(self.server()?, setup)
    }

    fn server(&self) -> Result<Arc<server::Server>> {
        let installation = self.usable()?;
        let mut slot = lock(&self.server);
        match &*slot {
            Some(server) => Ok(server.clone()),
            None => Ok(slot.insert(Arc::new(server::Server::start(installation, &self.config)?)).clone()),
        }
    }
}
