//! `rplay.talos.secrets`: makes the secrets of a new cluster, once.

use std::path::PathBuf;

use futures_util::future::join_all;

use super::config::{Files, Site};
use crate::error::{Context as _, Error, Result};
use crate::files;
use crate::modules::{Call, Context, Decision, Module, Outcome, Place, Resource, arguments};
use crate::secrets::masker;
use crate::secrets::sops;
use crate::talos::api;
use crate::talos::config::{self, Bundle};

pub const MODULE: Module = Module::resource::<Secrets>(
    "rplay.talos.secrets",
    "Create a Talos cluster's secrets bundle, unless it has one",
    Place::Controller,
);

arguments! {
    struct Secrets {
        files: Files,
    }
}

struct Observed {
    path: PathBuf,
    exists: bool,
}

impl Resource for Secrets {
    type Observed = Observed;
    type Plan = PathBuf;

    async fn observe(&self, context: &Context) -> Result<Observed> {
        let site = self.files.load(context)?;
        // A link to a volume that is not mounted still says where the secrets are.
        let exists = || site.secrets_file.symlink_metadata().is_ok();
        let is_new = if exists() { Ok(()) } else { ensure_cluster_is_new(&site).await };
        // Another run may have made the secrets meanwhile, and with them the signs of a cluster.
        let exists = exists();
        if exists {
            Bundle::load(&site.secrets_file, &site.cluster.environment)?;
        } else {
            is_new?;
        }
        Ok(Observed { path: site.secrets_file, exists })
    }

    fn decide(&self, Observed { path, exists }: Observed) -> Result<Decision<PathBuf>> {
        let outcome = Outcome::ok().with("secrets_file", path.as_path());
        if exists {
            return Ok(Decision::keep(outcome));
        }
        if sops::has_vars_name(&path) {
            return Err(Error::failed(format!(
                "{} is missing, and this task does not encrypt with SOPS",
                path.display()
            ))
            .with_hint(format!("make it with `rplay talos gensecret --output {}`", path.display())));
        }
        Ok(Decision::change(path, outcome))
    }

    async fn apply(&self, path: PathBuf, _: &Call, outcome: &mut Outcome) -> Result<()> {
        let bundle =
            tokio::task::spawn_blocking(Bundle::generate).await.context("cannot generate secrets")??;
        bundle.mask(masker());
        files::gitignore::add(&path)?;
        outcome.changed = files::create_atomically(&path, bundle.to_yaml().as_bytes(), 0o600)?;
        if outcome.changed {
            outcome.set("msg", format!("Back up {}: it is the key to the cluster", path.display()));
        }
        Ok(())
    }
}

async fn ensure_cluster_is_new(Site { cluster, secrets_file, output_dir }: &Site) -> Result<()> {
    if config::sign_of_cluster(cluster, output_dir).is_some() {
        return Err(config::missing_secrets(cluster, output_dir, secrets_file));
    }
    config::validate_cluster(cluster)?;
    let addresses: Vec<_> = cluster.nodes.iter().flat_map(|node| &node.addresses).collect();
    let answers = join_all(addresses.iter().map(|address| api::is_configured(address))).await;
    match addresses.iter().zip(answers).find(|(_, is_configured)| *is_configured) {
        Some((address, _)) => Err(config::secrets_are_lost(&format!(
            "{} is missing, but the node at {address} already belongs to a cluster",
            secrets_file.display()
        ))),
        None => Ok(()),
    }
}
