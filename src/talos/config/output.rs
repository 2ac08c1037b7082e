//! The output folder: a config for each node, the talosconfig and a .gitignore.

use std::fs::{self, DirBuilder};
use std::os::unix::fs::{DirBuilderExt, PermissionsExt};
use std::path::{Path, PathBuf};

use super::bundle::Bundle;
use super::client::Talosconfig;
use super::machine::{mask_secrets, normalize, redacted_texts, to_yaml};
use super::render_cluster;
use super::setting::Setting;
use super::talconfig::{Cluster, Node, Role};
use crate::error::{Context, Error, Result};
use crate::files;
use crate::secrets::masker;
use crate::value::Value;

pub const TALOSCONFIG: &str = "talosconfig";
const GITIGNORE: &str = ".gitignore";
const KNOWN_NODES: &str = "known-nodes.json";
pub(super) const RESERVED_NAMES: [&str; 3] = [TALOSCONFIG, GITIGNORE, KNOWN_NODES];
const PRIVATE: u32 = 0o600;

/// What the folder should hold, and how that differs from what it holds now.
pub struct Output {
    folder: PathBuf,
    /// In the order of the cluster's nodes.
    pub configs: Vec<NodeConfig>,
    /// The other files that must be written.
    companions: Vec<File>,
}

pub struct NodeConfig {
    pub file: File,
    /// What the config installs, which a patch may have changed.
    pub installer: String,
    /// The old config and the new, fit to show. `None` if the file can stay as it is.
    pub change: Option<[String; 2]>,
}

pub struct File {
    pub path: PathBuf,
    pub content: String,
    mode: u32,
}

impl Output {
    /// Renders every node. Writes nothing.
    pub fn plan(cluster: &Cluster, bundle: &Bundle, folder: &Path) -> Result<Self> {
        let mut is_same_cluster = false;
        let mut configs = Vec::new();
        for (node, documents) in cluster.nodes.iter().zip(render_cluster(cluster, bundle)?) {
            let path = folder.join(&node.file_name);
            // A damaged file is simply replaced.
            let old = read_existing(&path)?.and_then(|text| normalize(&text, "").ok()).unwrap_or_default();
            let config = plan_node(&documents, path, &old);
            match Some(Setting::ClusterId.of(&old)).filter(|id| id.is_truthy()) {
                Some(id) if id != bundle.at("cluster.id") => {
                    return Err(of_another_cluster(&config.file.path));
                }
                id => is_same_cluster |= id.is_some(),
            }
            configs.push(config);
        }
        let talosconfig = plan_talosconfig(cluster, bundle, folder.join(TALOSCONFIG), is_same_cluster)?;
        let companions =
            plan_gitignore(cluster, folder.join(GITIGNORE))?.into_iter().chain(talosconfig).collect();
        Ok(Self { folder: folder.to_owned(), configs, companions })
    }

    /// The talosconfig alone.
    pub fn plan_client(cluster: &Cluster, bundle: &Bundle, folder: &Path) -> Result<Self> {
        let talosconfig = plan_talosconfig(cluster, bundle, folder.join(TALOSCONFIG), false)?;
        let companions =
            plan_gitignore(cluster, folder.join(GITIGNORE))?.into_iter().chain(talosconfig).collect();
        Ok(Self { folder: folder.to_owned(), configs: Vec::new(), companions })
    }

    /// The .gitignore comes first, so that no secret is ever there to be committed.
    pub fn changes(&self) -> impl Iterator<Item = &File> {
        let configs = self.configs.iter().filter(|config| config.change.is_some());
        self.companions.iter().chain(configs.map(|config| &config.file))
    }

    pub fn write(&self) -> Result<()> {
        let made = DirBuilder::new().recursive(true).mode(0o700).create(&self.folder);
        made.with_context(|| format!("cannot create {}", self.folder.display()))?;
        self.changes()
            .try_for_each(|file| files::write_atomically(&file.path, file.content.as_bytes(), file.mode))
    }
}

/// A file which shows that the cluster already has secrets, in `folder` or the usual places.
pub fn sign_of_cluster(cluster: &Cluster, folder: &Path) -> Option<PathBuf> {
    let beside = cluster.folder();
    let names = || {
        cluster.nodes.iter().map(|node| node.file_name.as_str()).chain([
            TALOSCONFIG,
            KNOWN_NODES,
            "kubeconfig",
        ])
    };
    let folders = [folder.to_owned(), beside.to_owned(), beside.join("clusterconfig"), beside.join("out")];
    folders.iter().flat_map(|folder| names().map(|name| folder.join(name))).find(|path| path.exists())
}

/// What to say when `cluster` has no secrets file.
pub fn missing_secrets(cluster: &Cluster, folder: &Path, expected: &Path) -> Error {
    let expected = expected.display();
    match sign_of_cluster(cluster, folder) {
        Some(sign) => secrets_are_lost(&format!(
            "{expected} is missing, but {} shows that the cluster has secrets",
            sign.display()
        )),
        None => Error::failed(format!("there is no secrets file {expected}"))
            .with_hint(format!("for a new cluster, run `rplay talos gensecret --output {expected}`")),
    }
}

pub fn secrets_are_lost(evidence: &str) -> Error {
    Error::failed(format!("{evidence}; new secrets would lock you out of it")).with_hint(
        "restore the file, or recover it with `rplay talos gensecret --from-configfile CONTROL-PLANE.yaml --output FILE`; \
         to start afresh, reset the nodes and move the generated files away",
    )
}

fn plan_node(documents: &[Value], path: PathBuf, old: &[Value]) -> NodeConfig {
    mask_secrets(masker(), documents);
    let content = to_yaml(documents);
    let is_current = content == to_yaml(old) && is_private(&path);
    NodeConfig {
        change: (!is_current).then(|| redacted_texts(old, documents)),
        installer: Setting::InstallerImage.of(documents).as_str().unwrap_or_default().to_owned(),
        file: File { path, content, mode: PRIVATE },
    }
}

fn plan_talosconfig(
    cluster: &Cluster,
    bundle: &Bundle,
    path: PathBuf,
    is_same_cluster: bool,
) -> Result<Option<File>> {
    let old = if path.exists() { Talosconfig::load(&path)? } else { Talosconfig::default() };
    let (mut new, authority) = (old.clone(), bundle.talos_authority());
    new.context.clone_from(&cluster.name);
    let context = new.contexts.entry(cluster.name.clone()).or_default();
    // With the same cluster id, another authority means that it was rotated.
    if !context.ca.is_empty() && context.ca != authority.crt && !is_same_cluster {
        return Err(of_another_cluster(&path));
    }
    let addresses = |wanted: fn(&&Node) -> bool| {
        cluster.nodes.iter().filter(wanted).flat_map(|node| node.addresses.clone()).collect()
    };
    context.endpoints = addresses(|node| node.role == Role::ControlPlane);
    context.nodes = addresses(|_| true);
    context.renew(&authority)?;
    masker().add(&context.key);
    let is_current = new == old && is_private(&path);
    Ok(if is_current { None } else { Some(File { path, content: new.to_yaml()?, mode: PRIVATE }) })
}

fn plan_gitignore(cluster: &Cluster, path: PathBuf) -> Result<Option<File>> {
    let names: Vec<_> =
        cluster.nodes.iter().map(|node| node.file_name.as_str()).chain([TALOSCONFIG]).collect();
    Ok(files::gitignore::with_names(&path, &names)?.map(|content| File { path, content, mode: 0o644 }))
}

fn read_existing(path: &Path) -> Result<Option<String>> {
    path.exists().then(|| files::read_text(path)).transpose()
}

fn is_private(path: &Path) -> bool {
    fs::metadata(path).is_ok_and(|metadata| metadata.permissions().mode() & 0o077 == 0)
}

/// Such a file may be the last copy of that cluster's secrets.
fn of_another_cluster(path: &Path) -> Error {
    Error::failed(format!("{} was made from other secrets, so it is not overwritten", path.display()))
        .with_hint("use that cluster's secrets file; to start a new cluster, move the folder away first")
}
