//! `rplay.talos.kubeconfig`: keeps a working admin context in a kubeconfig file.

use std::os::unix::fs::PermissionsExt;
use std::path::{Path, PathBuf};
use std::time::Duration;

use jiff::Timestamp;

use super::nodes::ClusterArguments;
use crate::error::{Context as _, Error, Result};
use crate::modules::{Call, Context, Decision, Diff, Module, Outcome, Place, Resource, arguments};
use crate::secrets::masker;
use crate::talos::api::Address;
use crate::talos::cluster::kubeconfig::Admin;
use crate::talos::cluster::{Node, find_node, lock_folder};
use crate::value::Value;
use crate::{files, yaml};

pub const MODULE: Module = Module::resource::<Kubeconfig>(
    "rplay.talos.kubeconfig",
    "Write a Talos cluster's admin credentials into a kubeconfig, keeping its other contexts",
    Place::Controller,
);

arguments! {
    struct Kubeconfig {
        cluster: ClusterArguments,
        /// The file to create or merge into. It gets mode 0600.
        path: String = aliases(&["dest"]),
        /// The name of the context. The default is Talos's: admin@CLUSTER.
        context: Option<String>,
        /// The API server's URL, if not the cluster's endpoint.
        server: Option<String>,
        /// The control plane to ask. The default is the first to answer.
        node: Option<String>,
        /// Write new credentials even if the present ones are good.
        force: bool = default("no"),
    }
}

struct Observed {
    path: PathBuf,
    file: Value,
    is_private: bool,
    /// In a dry run, the cluster may not exist yet.
    admin: Result<Admin>,
    now: Timestamp,
}

impl Resource for Kubeconfig {
    type Observed = Observed;
    type Plan = (PathBuf, Admin);

    async fn observe(&self, context: &Context) -> Result<Observed> {
        let server = given(&self.server).map(check_server).transpose()?;
        let path = context.local_path(&self.path);
        let file = read(&path)?;
        let is_private = std::fs::metadata(&path).is_ok_and(|file| file.permissions().mode() & 0o077 == 0);
        let mut cluster = self.cluster.open(context)?;
        if let Some(name) = given(&self.node) {
            let node =
                find_node(&cluster.nodes, name).cloned().or_else(|_| Address::parse(name).map(Node::at))?;
            cluster.nodes = vec![Node { control_plane: None, ..node }];
        }
        let timeout = if context.check_mode { Duration::ZERO } else { cluster.connect_timeout };
        let admin = match cluster
            .ask_any_control_plane(timeout, |client| async move { client.kubeconfig().await })
            .await
        {
            Err(error) if context.check_mode => Err(error),
            answer => {
                let mut admin = Admin::parse(&answer?.1)?;
                admin.key().inspect(|key| masker().add(key));
                admin.context = given(&self.context).map_or(admin.context, str::to_owned);
                admin.server = server.map_or(admin.server, str::to_owned);
                Ok(admin)
            }
        };
        let now = Timestamp::now();
        if let Ok(admin) = &admin
            && let Some(merged) = self.merge(admin, &file, &path, now)?
        {
            context.plan_file(&path, yaml::dump(&merged, &yaml::Style::default()));
        }
        Ok(Observed { path, file, is_private, admin, now })
    }

    fn decide(
        &self,
        Observed { path, file, is_private, admin, now }: Observed,
    ) -> Result<Decision<Self::Plan>> {
        let outcome = Outcome::ok().with("path", path.as_path());
        let admin = match admin {
            Ok(admin) => admin,
            Err(_) if file.is_null() => return Ok(Decision::keep(Outcome { changed: true, ..outcome })),
            Err(error) => {
                let unknown = Outcome::unknown(format!("unknown until the cluster exists: {error}"));
                return Ok(Decision::keep(unknown.with_fields(outcome.fields)));
            }
        };
        let outcome = outcome.with("context", &admin.context).with("server", &admin.server);
        let change = match self.merge(&admin, &file, &path, now)? {
            Some(_) => format!("write the context {} for {}", admin.context, admin.server),
            None if is_private => return Ok(Decision::keep(outcome)),
            None => "set its mode to 0600".to_owned(),
        };
        let outcome = outcome.with_diff(Diff::Prepared(format!("{}: {change}\n", path.display())));
        Ok(Decision::change((path, admin), outcome))
    }

    async fn apply(&self, (path, admin): Self::Plan, _: &Call, _: &mut Outcome) -> Result<()> {
        // Another run may have added its own context since the file was read.
        let _lock = lock_folder(&path).await?;
        files::gitignore::add(&path)?;
        match self.merge(&admin, &read(&path)?, &path, Timestamp::now())? {
            Some(merged) => {
                files::write_atomically(&path, yaml::dump(&merged, &yaml::Style::default()).as_bytes(), 0o600)
            }
            None => std::fs::set_permissions(&path, PermissionsExt::from_mode(0o600))
                .with_context(|| format!("cannot change the mode of {}", path.display())),
        }
    }
}

impl Kubeconfig {
    fn merge(&self, admin: &Admin, file: &Value, path: &Path, now: Timestamp) -> Result<Option<Value>> {
        // By the end of time, every certificate has expired.
        let now = if self.force { Timestamp::MAX } else { now };
        admin.merge_into(file, now).with_context(|| format!("cannot merge into {}", path.display()))
    }
}

/// A role passes an unset variable as the empty string.
fn given(argument: &Option<String>) -> Option<&str> {
    argument.as_deref().filter(|text| !text.is_empty())
}

fn check_server(server: &str) -> Result<&str> {
    if url::Url::parse(server).is_ok_and(|url| url.scheme() == "https" && url.has_host()) {
        return Ok(server);
    }
    Err(Error::failed(format!("argument 'server': '{server}' is not an https URL"))
        .with_hint("write https://HOST:6443"))
}

fn read(path: &Path) -> Result<Value> {
    if !path.try_exists().with_context(|| format!("cannot read {}", path.display()))? {
        return Ok(Value::Null);
    }
    yaml::data(&files::read_text(path)?, &path.to_string_lossy())
}
