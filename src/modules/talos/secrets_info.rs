//! `rplay.talos.secrets_info`: tells which Kubernetes cluster a site's Talos files are for.

use std::collections::BTreeSet;
use std::path::Path;

use super::config::Files;
use crate::error::Result;
use crate::files;
use crate::modules::{Action, Call, Conduct, Module, Outcome, Place, arguments};
use crate::secrets::masker;
use crate::talos::cluster::MachineConfig;
use crate::talos::config::Bundle;

pub const MODULE: Module = Module::action::<SecretsInfo>(
    "rplay.talos.secrets_info",
    "Read the certificate of the Kubernetes CA from a Talos cluster's secrets or machine configs",
    Place::Controller,
    Conduct::Reads,
);

arguments! { struct SecretsInfo { files: Files } }

impl Action for SecretsInfo {
    const RUNS_IN_CHECK_MODE: bool = true;

    async fn run(self, call: &Call) -> Result<Outcome> {
        let path = self.files.secrets_file(call);
        let exists = path.symlink_metadata().is_ok();
        let bundle = exists.then(|| Bundle::load(&path, &self.files.environment(call)?)).transpose();
        let from_bundle = bundle.as_ref().ok().and_then(|bundle| bundle.as_ref()?.kubernetes_authority());
        let authority = from_bundle.or_else(|| from_configs(&self.files.output_dir(call)));
        // Whoever cannot open the secrets may still have the site's kubeconfig.
        let warnings = bundle.err().filter(|_| authority.is_none()).iter().map(ToString::to_string).collect();
        Ok(Outcome { warnings, ..Outcome::ok().with("exists", exists).with("kubernetes_ca", authority) })
    }
}

/// None unless all the configs in the folder agree.
fn from_configs(folder: &Path) -> Option<String> {
    let authority = |entry: std::fs::DirEntry| {
        MachineConfig::parse(files::read_text(&entry.path()).ok()?, "", masker()).ok()?.kubernetes_authority()
    };
    let mut authorities: BTreeSet<_> = folder.read_dir().ok()?.flatten().filter_map(authority).collect();
    authorities.pop_first().filter(|_| authorities.is_empty())
}
