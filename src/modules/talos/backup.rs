//! `rplay.talos.backup`: saves etcd together with the files that a rebuild needs.

use std::collections::{BTreeMap, BTreeSet};
use std::fs;
use std::path::{Path, PathBuf};

use super::config::{Files, Site};
use super::etcd_snapshot;
use super::nodes::ClusterArguments;
use crate::error::{Context as _, Error, Result};
use crate::files::{self, gitignore};
use crate::inputs::{self, Input};
use crate::modules::arguments::seconds;
use crate::modules::{Action, Call, Conduct, Context, Module, Outcome, Place, arguments};
use crate::secrets::masker;
use crate::talos::Version;
use crate::talos::backup::{self, Backup, Manifest, Recipients};
use crate::talos::cluster::{Component, MachineConfig};
use crate::talos::config::{self, Bundle, TALOSCONFIG};

pub const MODULE: Module = Module::action::<Save>(
    "rplay.talos.backup",
    "Save a Talos cluster's etcd, its secrets and its talconfig in one checked file",
    Place::Controller,
    Conduct::Converges,
);

arguments! {
    struct Save {
        cluster: ClusterArguments,
        files: Files,
        /// The folder of backups.
        folder: String,
        /// How many of this cluster's backups stay. Older ones go once the new one has been checked.
        keep: u32 = default("14"),
        /// age public keys to encrypt for.
        recipients: Vec<String> = default(""),
        /// The folder that `include` starts from.
        site: String = default("."),
        /// More files and folders to save, if they exist.
        include: Vec<String> = default(""),
        /// With false, save the machine configs and the talosconfig too, since nothing can make them again.
        generate: bool = default("true"),
        /// Seconds that the download may take.
        timeout: u32 = default("600"),
    }
}

/// Each folder of the archive that a restore unpacks, and where that is on this machine.
pub(super) fn places(talconfig: &Path, site: &Path) -> [(&'static str, PathBuf); 2] {
    [("talos", files::absolute(&talconfig.with_file_name(""))), ("site", files::absolute(site))]
}

impl Action for Save {
    const RUNS_IN_CHECK_MODE: bool = true;

    async fn run(self, call: &Call) -> Result<Outcome> {
        if self.keep == 0 {
            return Err(Error::failed("argument 'keep' must be at least 1"));
        }
        let recipients = Recipients::parse(&self.recipients).context("argument 'recipients'")?;
        let cluster = self.cluster.open_existing(call)?;
        let (gathered, read) = inputs::noting(true, async { self.read_site(call) }).await;
        let (site, bundle) = gathered?;
        let folder = files::absolute(&call.local_path(&self.folder));
        let files = self.gather(call, &site, read, (bundle.is_some(), &folder))?;

        let (node, client) = etcd_snapshot::source(&cluster).await?;
        let running =
            MachineConfig::running_on(&client, masker()).await.map_err(|error| node.blame(error))?;
        let now = jiff::Timestamp::now();
        let manifest = describe(&site, &running, now).map_err(|error| node.blame(error))?;
        if bundle
            .is_some_and(|bundle| bundle.kubernetes_authority().as_ref() != Some(&manifest.kubernetes_ca))
        {
            let secrets = site.secrets_file.display();
            return Err(Error::failed(format!(
                "{node} does not run on {secrets}, so that could not rebuild it"
            ))
            .with_hint("put the cluster's own secrets file there"));
        }
        let path = folder.join(backup::file_name(&site.cluster.name, now, !recipients.is_empty()));
        let mut outdated = backup::list(&folder, Some(&site.cluster.name))?;
        outdated.truncate(outdated.len().saturating_sub(self.keep as usize - 1));
        let names =
            |paths: Vec<&PathBuf>| Vec::from_iter(paths.iter().map(|path| path.display().to_string()));
        let outcome = Outcome::changed()
            .with("path", path.as_path())
            .with("node", node.name())
            .with("files", names(files.keys().collect()))
            .with("deleted", names(outdated.iter().collect()));
        if call.check_mode {
            return Ok(outcome);
        }

        let snapshot = etcd_snapshot::download(&cluster, (&node, &client), seconds(self.timeout)).await?;
        crate::gate::pass()?;
        etcd_snapshot::make_folder(&path)?;
        gitignore::add_pattern(&path, backup::NAME_PATTERN)?;
        let backup = Backup { manifest: Some(manifest), snapshot, files };
        tokio::task::spawn_blocking(move || backup.write(&path, &recipients))
            .await
            .context("cannot write the backup")??;
        for old in outdated {
            match fs::remove_file(&old) {
                Err(error) if error.kind() == std::io::ErrorKind::NotFound => {}
                other => {
                    other.with_context(|| format!("saved the backup, and cannot delete {}", old.display()))?
                }
            }
        }
        Ok(outcome)
    }
}

impl Save {
    /// Reads all that generating the configs would. Gives the secrets, if the configs come from them.
    fn read_site(&self, context: &Context) -> Result<(Site, Option<Bundle>)> {
        let site = self.files.load(context)?;
        if !self.generate {
            return Ok((site, None));
        }
        if !site.secrets_file.exists() {
            return Err(config::missing_secrets(&site.cluster, &site.output_dir, &site.secrets_file));
        }
        let bundle = Bundle::load(&site.secrets_file, &site.cluster.environment)?;
        config::validate_cluster(&site.cluster)?;
        Ok((site, Some(bundle)))
    }

    /// The files as they are stored, so that SOPS and Vault still guard what they guard.
    fn gather(
        &self,
        context: &Context,
        site: &Site,
        read: Vec<Input>,
        (is_generated, backups): (bool, &Path),
    ) -> Result<BTreeMap<PathBuf, Vec<u8>>> {
        let root = context.local_path(&self.site);
        let mut wanted: Vec<_> =
            self.include.iter().map(|name| root.join(files::expand_home(name))).collect();
        wanted.extend(read.into_iter().filter_map(|input| match input {
            Input::Content(path) => Some(path),
            _ => None,
        }));
        if !is_generated {
            let configs = site.cluster.nodes.iter().map(|node| node.file_name.as_str());
            wanted.extend(configs.chain([TALOSCONFIG, ".gitignore"]).map(|name| site.output_dir.join(name)));
            wanted.push(site.secrets_file.clone());
        }
        let places = places(&site.cluster.path, &root);
        let (mut files, mut entered) = (BTreeMap::new(), BTreeSet::from_iter(backups.canonicalize()));
        while let Some(path) = wanted.pop().map(|path| files::absolute(&path)) {
            let attempt = || format!("cannot read {}", path.display());
            if path.is_dir() && entered.insert(path.canonicalize().with_context(attempt)?) {
                for entry in path.read_dir().with_context(attempt)? {
                    wanted.push(entry.with_context(attempt)?.path());
                }
            } else if path.try_exists().with_context(attempt)? && path.is_file() {
                let placed = |(name, folder): &(&str, PathBuf)| {
                    Some(Path::new(name).join(path.strip_prefix(folder).ok()?))
                };
                let elsewhere = || Path::new("elsewhere").join(path.strip_prefix("/").unwrap_or(&path));
                let name = places.iter().find_map(placed).unwrap_or_else(elsewhere);
                files.insert(name, fs::read(&path).with_context(attempt)?);
            }
        }
        Ok(files)
    }
}

fn describe(site: &Site, running: &MachineConfig, now: jiff::Timestamp) -> Result<Manifest> {
    let version = running.image(Component::ApiServer).and_then(|image| Version::of_image(image).ok());
    let lacking = || Error::failed("its config lacks the cluster's certificates");
    Ok(Manifest {
        cluster_name: site.cluster.name.clone(),
        endpoint: site.cluster.endpoint.clone(),
        taken_at: now.strftime("%FT%TZ").to_string(),
        kubernetes_version: version.map(|version| version.to_string()),
        kubernetes_ca: running.kubernetes_authority().ok_or_else(lacking)?,
        talos_ca: running.talos_authority().ok_or_else(lacking)?,
    })
}
