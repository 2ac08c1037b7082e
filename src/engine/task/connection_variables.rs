//! The connection variables that a task sees although nothing sets them.
//!
//! Ansible has two sets. Conditions and arguments get each name with its `ansible_ssh_` twin. A running module's own
//! templates get only the plain names.

use std::sync::Arc;

use super::{Assignment, Delegate, Settings};
use crate::engine::Shared;
use crate::playbook::Task;
use crate::template::{Scope, with_defaults};
use crate::value::{Map, Value, map};

/// Each plain name without `ansible_`, and its twin, which wins where both are set.
const TWINS: [(&str, &str); 7] = [
    ("host", "ssh_host"),
    ("user", "ssh_user"),
    ("port", "ssh_port"),
    ("password", "ssh_pass"),
    ("private_key_file", "ssh_private_key_file"),
    ("timeout", "ssh_timeout"),
    ("pipelining", "ssh_pipelining"),
];
/// These have no twin, and are taken from a delegate too.
const SINGLES: [&str; 4] = ["connection", "shell_executable", "module_compression", "shell_type"];
/// Those that `vars` lists, and that bridged plugins therefore get.
const LISTED: [&str; 4] = ["ansible_connection", "ansible_host", "ansible_port", "ansible_user"];

#[derive(Clone, Copy, PartialEq)]
pub(super) enum Stage {
    Preparing,
    Running,
}

struct Defaults {
    shared: Arc<Shared>,
    task: Arc<Task>,
    host: Arc<str>,
    own: Arc<dyn Scope>,
    delegate: Option<Delegate>,
    stage: Stage,
}

impl Assignment {
    pub(super) fn with_connection_variables(
        &self,
        scope: &Arc<dyn Scope>,
        delegate: Option<Delegate>,
        stage: Stage,
    ) -> Arc<dyn Scope> {
        let (shared, task, host) = (self.shared.clone(), self.task.clone(), self.host.clone());
        let defaults = Defaults { shared, task, host, own: scope.clone(), delegate, stage };
        with_defaults(scope, &LISTED, move |name| defaults.variable(name.strip_prefix("ansible_")?))
    }
}

impl Defaults {
    fn variable(&self, name: &str) -> Option<Value> {
        let is_running = self.stage == Stage::Running;
        match TWINS.iter().find(|(plain, twin)| name == *plain || name == *twin) {
            Some((plain, _)) if is_running && (name != *plain || name == "password") => None,
            Some((plain, twin)) => self.set(twin).or_else(|| self.set(plain)).or_else(|| self.usual(plain)),
            None if SINGLES.contains(&name) => self.set(name).or_else(|| self.usual(name)),
            None if name == "delegated_vars" => self.delegated_vars(),
            None => None,
        }
    }

    /// It is templated without these defaults, so that one name may be defined by its twin.
    fn set(&self, name: &str) -> Option<Value> {
        let scope = self.delegate.as_ref().map_or(&self.own, |delegate| &delegate.scope);
        let written = scope.variable(&format!("ansible_{name}"))?;
        self.shared.services.templar.resolve(&written, scope).ok().flatten()
    }

    /// What keywords and settings say.
    fn usual(&self, name: &str) -> Option<Value> {
        let (config, is_running) = (&self.shared.services.config, self.stage == Stage::Running);
        let settings = Settings::new(&self.task.inherited, &self.shared.services.templar, &self.own);
        let keyword = |name| settings.get::<Value>(name).ok().flatten().filter(|value| !value.is_null());
        let is_local = || self.variable("connection").is_some_and(|name| name.to_string().ends_with("local"));
        Some(match name {
            "host" => Value::from(&**self.delegate.as_ref().map_or(&self.host, |delegate| &delegate.name)),
            "connection" => keyword("connection").unwrap_or_else(|| Value::from(&config.transport)),
            "user" => keyword("remote_user").or_else(|| config.remote_user.as_ref().map(Value::from))?,
            "port" => {
                let own = keyword("port").filter(|_| is_running && !is_local());
                own.or_else(|| config.remote_port.map(|port| i64::from(port).into()))?
            }
            "password" => self.shared.options.connection_password.as_ref()?.0.as_str().into(),
            "private_key_file" => config.private_key_file.as_deref()?.into(),
            "timeout" => config.timeout.into(),
            "pipelining" => false.into(),
            "shell_executable" => Value::from(&config.executable),
            "module_compression" => "ZIP_DEFLATED".into(),
            "shell_type" if is_running => "sh".into(),
            _ => return None,
        })
    }

    fn delegated_vars(&self) -> Option<Value> {
        let Delegate { name, scope } = self.delegate.as_ref()?;
        let mut variables = map! { "ansible_host" => &**name };
        let set =
            scope.names().into_iter().filter_map(|name| Some((name.as_str().into(), scope.variable(&name)?)));
        variables.extend(set);
        Some(Map::from_iter([(&**name, variables)]).into())
    }
}
