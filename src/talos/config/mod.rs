//! Secrets bundles and machine configs, generated from talhelper files.

mod bundle;
mod client;
mod dialect;
mod environment;
mod image;
mod machine;
mod output;
mod patch;
mod pki;
mod schema;
mod talconfig;
mod template;
mod version;

use std::path::Path;

pub use bundle::Bundle;
pub use client::{ClientContext, Talosconfig};
pub use environment::Environment;
pub use image::Registration;
pub use machine::{mask_secrets, normalize, redacted_texts};
pub use output::{NodeConfig, Output, TALOSCONFIG, missing_secrets, secrets_are_lost, sign_of_cluster};
pub use talconfig::{Cluster, Node};

use crate::error::{Context, Result, Source};
use crate::files;

/// Renders every node's config with stand-in secrets, to find what is wrong with the talconfig and its patches.
pub fn validate_cluster(cluster: &Cluster) -> Result<()> {
    let bundle = Bundle::placeholder();
    cluster.nodes.iter().try_for_each(|node| machine::render(cluster, node, &bundle).map(drop))
}

/// Checks a finished machine config.
pub fn validate_machine_config(path: &Path) -> Result<()> {
    let documents = dialect::parse(&files::read_text(path)?, &Source::secret(path))?;
    let mut decoder = schema::Decoder::new(u32::MAX, schema::Unknown::Refuse);
    machine::MachineConfig::decode(&documents, &mut decoder)?.validate().context(path.display())
}
