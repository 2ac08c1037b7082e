//! Secrets bundles and machine configs, generated from talhelper files.

mod addresses;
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
mod setting;
mod talconfig;
mod template;

use std::path::Path;

pub use addresses::{Network, prefix};
pub use bundle::Bundle;
pub use client::{ClientContext, Talosconfig};
pub use dialect::Fields;
pub use environment::Environment;
pub use image::Registration;
pub use machine::{mask_secrets, normalize, redacted_texts, since, to_yaml};
pub use output::{NodeConfig, Output, TALOSCONFIG, missing_secrets, secrets_are_lost, sign_of_cluster};
pub use pki::{expiry, pem_text};
pub use schema::size_meets;
pub use setting::Setting;
pub use talconfig::{Cluster, Node, Role};

use crate::error::{Context, Result, Source};
use crate::files;
use crate::value::Value;

/// Renders every node's config with stand-in secrets, which finds what is wrong with the talconfig and its
/// patches. The texts are not fit to send.
pub fn validate_cluster(cluster: &Cluster) -> Result<Vec<String>> {
    Ok(render_cluster(cluster, &Bundle::placeholder())?
        .iter()
        .map(|documents| machine::to_yaml(documents))
        .collect())
}

/// The documents of each node.
fn render_cluster(cluster: &Cluster, bundle: &Bundle) -> Result<Vec<Vec<Value>>> {
    let configs = cluster.nodes.iter().map(|node| Ok(machine::render(cluster, node, bundle)?.encode()));
    let configs = configs.collect::<Result<Vec<_>>>()?;
    addresses::check(cluster, &configs).map(|()| configs)
}

/// Checks a finished machine config.
pub fn validate_machine_config(path: &Path) -> Result<()> {
    let documents = dialect::parse(&files::read_text(path)?, &Source::secret(path))?;
    let mut decoder = schema::Decoder::new(u32::MAX, schema::Unknown::Refuse);
    machine::MachineConfig::decode(&documents, &mut decoder)?.validate(u32::MAX).context(path.display())
}
