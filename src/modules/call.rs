//! What a module is given for one run on one host.

use std::any::{Any, TypeId};
use std::collections::HashMap;
use std::ops::Deref;
use std::path::{Path, PathBuf};
use std::sync::{Arc, Mutex};

use crate::bridge::Bridge;
use crate::config::Config;
use crate::error::Result;
use crate::secrets::Loader;
use crate::sync::lock;
use crate::target::{Observer, OutputStream, Target};
use crate::template::{self, Scope, Templar};
use crate::value::Value;

/// What lasts for the whole run.
pub struct Services {
    pub config: Arc<Config>,
    pub loader: Arc<Loader>,
    pub templar: Arc<Templar>,
    pub bridge: Arc<Bridge>,
    shared: Mutex<HashMap<TypeId, Arc<dyn Any + Send + Sync>>>,
}

impl Services {
    pub fn new(config: Arc<Config>, loader: Arc<Loader>, templar: Arc<Templar>, bridge: Arc<Bridge>) -> Self {
        Self { config, loader, templar, bridge, shared: Mutex::default() }
    }

    /// The run's one `T`, such as a pool of API clients.
    pub fn shared<T: Any + Default + Send + Sync>(&self) -> Arc<T> {
        let mut shared = lock(&self.shared);
        let slot = shared.entry(TypeId::of::<T>()).or_insert_with(|| Arc::new(T::default()));
        slot.clone().downcast().unwrap_or_default()
    }
}

/// The controller's files that a dry run would have written, for its later tasks to read.
#[derive(Default)]
struct PlannedFiles(Mutex<HashMap<PathBuf, String>>);

/// Tells the user what a long task is doing or waiting for.
pub type Progress = Arc<dyn Fn(String) + Send + Sync>;

pub type OutputSink = Arc<dyn Fn(OutputStream, &[u8]) + Send + Sync>;

/// Everything a module may use without changing the host.
#[derive(Clone)]
pub struct Context {
    pub services: Arc<Services>,
    /// `inventory_hostname`, also when the task is delegated.
    pub host: Arc<str>,
    /// Whether the target is the controller itself.
    pub is_local: bool,
    pub check_mode: bool,
    pub diff_mode: bool,
    pub verbosity: u8,
    /// The task's `environment`. The target already applies it to commands.
    pub environment: Vec<(String, String)>,
    /// The task's variables.
    pub scope: Arc<dyn Scope>,
    /// The variables of the host that the task acts on, which differ from `scope` under delegation.
    pub target_scope: Arc<dyn Scope>,
    pub progress: Progress,
    pub observer: Observer,
    /// Takes a running command's output, if anybody is watching.
    pub output: Option<OutputSink>,
    pub task: super::bridged::TaskDetails,
    /// The limit of the task's `async`, for a module that starts a job on the host.
    pub background: Option<std::time::Duration>,
}

impl Context {
    pub fn report_progress(&self, message: impl Into<String>) {
        (self.progress)(message.into());
    }

    /// A variable's templated value, if it is set.
    pub fn variable(&self, name: &str) -> Result<Option<Value>> {
        self.scope.variable(name).map_or(Ok(None), |raw| self.services.templar.resolve(&raw, &self.scope))
    }

    /// A variable of the host that the task acts on.
    pub fn target_variable<T: super::arguments::Coerce>(&self, name: &str) -> Result<Option<T>> {
        let Some(raw) = self.target_scope.variable(name) else { return Ok(None) };
        let value = self.services.templar.resolve(&raw, &self.target_scope)?.unwrap_or_default();
        super::arguments::Coerce::coerce(value).map_err(|error| error.context(name))
    }

    /// A fact gathered earlier from the target, by its name in `ansible_facts`.
    pub fn fact(&self, name: &str) -> Option<Value> {
        self.target_scope.variable("ansible_facts")?.get(name).cloned()
    }

    /// An environment variable as a module on the controller sees it: the task's, or else rplay's own.
    pub fn environment_variable(&self, name: &str) -> Option<String> {
        let from_task = self.environment.iter().rev().find(|(key, _)| key == name);
        from_task.map(|(_, value)| value.clone()).or_else(|| std::env::var(name).ok())
    }

    /// Finds a file of the role or playbook, looking in `subfolder` (`files`, `templates`, `vars`) first.
    pub fn find_file(&self, subfolder: &str, name: &str) -> Result<PathBuf> {
        let path = template::find_file(&*self.scope, subfolder, name)?;
        crate::inputs::note_file(&path);
        Ok(path)
    }

    /// In a dry run, notes what a file on the controller would hold after this task.
    pub fn plan_file(&self, path: &Path, content: String) {
        if self.check_mode {
            lock(&self.services.shared::<PlannedFiles>().0).insert(path.to_owned(), content);
        }
    }

    pub fn planned_file(&self, path: &Path) -> Option<String> {
        lock(&self.services.shared::<PlannedFiles>().0).get(path).filter(|_| self.check_mode).cloned()
    }

    /// Lets the user watch what `command` prints.
    pub fn watched(&self, command: crate::target::Command) -> crate::target::Command {
        match self.output.clone() {
            Some(sink) => command.sink(move |stream, bytes| sink(stream, bytes)),
            None => command,
        }
    }

    /// A path on the controller. A relative one starts at the playbook's folder, where local tasks run.
    pub fn local_path(&self, path: &str) -> PathBuf {
        let folder = self.scope.variable("playbook_dir").map(|folder| folder.to_string()).unwrap_or_default();
        crate::files::absolute(&PathBuf::from(folder).join(crate::files::expand_home(path)))
    }
}

/// A [`Context`] with the right to change the host.
#[derive(Clone)]
pub struct Call {
    pub context: Context,
    pub target: Target,
}

impl Deref for Call {
    type Target = Context;

    fn deref(&self) -> &Context {
        &self.context
    }
}
