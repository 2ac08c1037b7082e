//! `rplay.talos.unpack`: checks a backup, and gives a fresh checkout the files that it lacks.

use std::path::{Path, PathBuf};

use futures_util::future::join_all;

use super::backup::places;
use super::config::Files;
use super::etcd_snapshot::make_folder;
use crate::error::{Context as _, Error, Result};
use crate::files::{self, gitignore};
use crate::modules::{Call, Context, Decision, Module, Outcome, Place, Resource, arguments};
use crate::talos::Version;
use crate::talos::api::{self, Address, Identity, NodeState};
use crate::talos::backup::{self, Backup, Manifest};
use crate::talos::config::{Bundle, Cluster, TALOSCONFIG, Talosconfig};

pub const MODULE: Module = Module::resource::<Unpack>(
    "rplay.talos.unpack",
    "Check a Talos cluster's backup, and give a fresh checkout the files from it that it lacks",
    Place::Controller,
);

arguments! {
    struct Unpack {
        files: Files,
        /// A file of rplay.talos.backup, a bare etcd snapshot, or a folder, which stands for its newest backup.
        backup: String,
        /// As for rplay.talos.backup.
        site: String = default("."),
        /// Allow a talconfig whose Kubernetes is older than the backup's, or over one minor version newer.
        allow_any_kubernetes_version: bool = default("false"),
    }
}

struct Plan {
    /// What shows that the checkout is whole comes last.
    missing: Vec<(PathBuf, Vec<u8>)>,
    /// The shipped example, which makes way.
    example: Option<PathBuf>,
}

pub(super) async fn open(context: &Context, path: &Path) -> Result<Backup> {
    let (loader, path) = (context.services.loader.clone(), path.to_owned());
    let read = move || Backup::read(&path, || loader.age_identities());
    tokio::task::spawn_blocking(read).await.context("cannot read the backup")?
}

impl Resource for Unpack {
    type Observed = (Outcome, Plan);
    type Plan = Plan;

    async fn observe(&self, context: &Context) -> Result<(Outcome, Plan)> {
        let talconfig = files::absolute(&self.files.talconfig(context));
        // It may need files that only the backup has. If it is wrong in other ways, the next task says so.
        let loaded = self.files.load_any(context).ok().map(|site| site.cluster);
        let is_example = loaded.as_ref().is_some_and(|cluster| cluster.refuse_example_addresses().is_err());
        let cluster = loaded.filter(|_| !is_example);
        let path = self.choose(context, cluster.as_ref())?;
        let backup = open(context, &path).await?;

        let secrets = files::absolute(&self.files.secrets_file(context));
        let talosconfig = files::absolute(&self.files.output_dir(context).join(TALOSCONFIG));
        let has_secrets = secrets.symlink_metadata().is_ok();
        if has_secrets {
            let bundle = Bundle::load(&secrets, &self.files.environment(context)?)?;
            let authority = bundle.kubernetes_authority().unwrap_or_default();
            backup.require_cluster(&path, &authority, &secrets.display().to_string())?;
        }
        if !has_secrets && !talosconfig.exists() && backup.manifest.is_none() {
            return Err(Error::failed(format!(
                "{} is missing, and a bare snapshot lacks it",
                secrets.display()
            ))
            .with_hint("put it there, or choose a whole backup"));
        }
        let mut outcome = Outcome::ok().with("path", path.as_path());
        if let Some(manifest) = &backup.manifest {
            if !has_secrets {
                require_same_cluster(&path, manifest, cluster.as_ref(), &talosconfig).await?;
            }
            cluster.iter().try_for_each(|cluster| self.check_versions(manifest, cluster))?;
        }
        outcome.set("taken_at", backup.manifest.as_ref().map(|manifest| &manifest.taken_at));

        // In a checkout that is in use, a file may have been deleted on purpose.
        let is_fresh = !has_secrets || !talosconfig.exists();
        let places = places(&talconfig, &context.local_path(&self.site));
        let bundles = Bundle::usual_files(&places[0].1);
        let mut missing = Vec::new();
        for (name, content) in backup.files.into_iter().filter(|_| is_fresh) {
            let placed = |(top, folder): &(&str, PathBuf)| Some(folder.join(name.strip_prefix(top).ok()?));
            match places.iter().find_map(placed) {
                Some(file) if has_secrets && bundles.contains(&file) => {}
                Some(file) if file.symlink_metadata().is_err() || (is_example && file == talconfig) => {
                    missing.push((file, content));
                }
                Some(file) if std::fs::read(&file).is_ok_and(|own| own == content) => {}
                Some(file) => outcome.warnings.push(format!(
                    "{} differs from the backup's {}, and stays as it is",
                    file.display(),
                    name.display()
                )),
                None => {
                    outcome.warnings.push(format!("{} is not in the site, and stays packed", name.display()))
                }
            }
        }
        missing.sort_by_key(|(file, _)| *file == secrets || *file == talosconfig || bundles.contains(file));
        let lacks = |(file, _): &(PathBuf, _)| file.starts_with(&places[0].1) || *file == talosconfig;
        outcome.set("lacks_talos_files", missing.iter().any(lacks));
        let example =
            Some(talconfig).filter(|path| is_example && missing.iter().any(|(file, _)| file == path));
        Ok((outcome, Plan { missing, example }))
    }

    fn decide(&self, (outcome, plan): (Outcome, Plan)) -> Result<Decision<Plan>> {
        let names = Vec::from_iter(plan.missing.iter().map(|(file, _)| file.display().to_string()));
        let outcome = outcome.with("unpacked", names);
        Ok(if plan.missing.is_empty() { Decision::keep(outcome) } else { Decision::change(plan, outcome) })
    }

    async fn apply(&self, Plan { missing, example }: Plan, _: &Call, _: &mut Outcome) -> Result<()> {
        if let Some(path) = example {
            std::fs::rename(&path, path.with_added_extension("example"))
                .with_context(|| format!("cannot move {} aside", path.display()))?;
        }
        for (file, content) in missing {
            make_folder(&file)?;
            let name = file.file_name().unwrap_or_default().to_string_lossy();
            let is_secret = ["talsecret", "talenv", ".env"].iter().any(|start| name.starts_with(start));
            if is_secret && !name.contains(".sops.") {
                gitignore::add(&file)?;
            }
            files::create_atomically(&file, &content, 0o600)?;
        }
        Ok(())
    }
}

impl Unpack {
    fn choose(&self, context: &Context, cluster: Option<&Cluster>) -> Result<PathBuf> {
        let path = files::absolute(&context.local_path(&self.backup));
        if !path.is_dir() && !self.backup.ends_with('/') {
            return Ok(path);
        }
        let name = cluster.map(|cluster| cluster.name.as_str());
        backup::list(&path, name)?.pop().ok_or_else(|| {
            Error::failed(format!("{} holds no backup of {}", path.display(), name.unwrap_or("any cluster")))
                .with_hint("copy one there, or name the file")
        })
    }

    fn check_versions(&self, manifest: &Manifest, cluster: &Cluster) -> Result<()> {
        let Some(saved) = manifest.kubernetes_version.as_deref().map(Version::parse).transpose()? else {
            return Ok(());
        };
        let wanted = &cluster.kubernetes_version;
        if self.allow_any_kubernetes_version || (saved.minor..=saved.minor + 1).contains(&wanted.minor) {
            return Ok(());
        }
        Err(Error::failed(format!(
            "the backup is of Kubernetes {saved}, which {wanted} may not be able to read"
        ))
        .with_hint(format!(
            "set kubernetesVersion to {saved} for the restore, or set allow_any_kubernetes_version"
        )))
    }
}

/// With no secrets to compare, this keeps another cluster's from becoming the site's.
async fn require_same_cluster(
    path: &Path,
    manifest: &Manifest,
    cluster: Option<&Cluster>,
    talosconfig: &Path,
) -> Result<()> {
    let authority = pem::parse(&manifest.talos_ca).context(path.display())?.into_contents();
    if talosconfig.exists()
        && !Talosconfig::load(talosconfig)?.context(None)?.credentials()?.ca.contains(&authority)
    {
        return Err(backup::foreign(path, &format!("its Talos CA is not that of {}", talosconfig.display())));
    }
    let Some(cluster) = cluster else { return Ok(()) };
    if (&manifest.cluster_name, &manifest.endpoint) != (&cluster.name, &cluster.endpoint) {
        return Err(backup::foreign(
            path,
            &format!("it is of {} at {}", manifest.cluster_name, manifest.endpoint),
        ));
    }
    // A node shows its own certificate before it refuses this one.
    let nobody = rcgen::generate_simple_self_signed(Vec::new()).context("cannot make a key")?;
    let identity =
        Identity::new(vec![authority], nobody.cert.der().to_vec(), nobody.signing_key.serialize_der())?;
    let addresses = cluster.nodes.iter().flat_map(|node| node.machines()).map(|text| Address::parse(text));
    let addresses = addresses.collect::<Result<Vec<_>>>()?;
    let states = join_all(addresses.iter().map(|address| api::probe(address, Some(&identity)))).await;
    match addresses.iter().zip(states).find(|(_, state)| matches!(state, Ok(NodeState::Foreign))) {
        Some((address, _)) => {
            Err(backup::foreign(path, &format!("the node at {address} has another Talos CA")))
        }
        None => Ok(()),
    }
}
