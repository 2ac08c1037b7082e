//! Puts one whole file at a destination. `copy`, `template` and `assemble` differ only in where it comes from.

use futures_util::future::OptionFuture;
use futures_util::join;

use super::attributes::{Attributes, describe};
use super::folders;
use super::managed::{FileOptions, FilePlan, ManagedFile};
use super::paths::{self, HostPath};
use super::source::Source;
use crate::error::{Error, Result};
use crate::modules::{Call, Context, Decision, Outcome, arguments};
use crate::target::{Algorithm, Links, Stat};
use crate::value::Value;

arguments! {
    pub struct Destination {
        /// The file on the host, or the folder that it goes into. With a final slash, that folder is created.
        pub dest: HostPath,
        /// Replace a file whose content differs. Otherwise only a missing file is written.
        pub force: bool = default("true"),
        /// Write through a symbolic link at the destination instead of replacing it.
        pub follow: bool = default("false"),
        /// The mode of the folders that are created.
        pub directory_mode: Option<Value>,
        pub options: FileOptions,
    }
}

/// The place where a file goes, as it was observed.
pub struct Spot {
    pub file: ManagedFile,
    creates_folder: bool,
}

pub struct Placement {
    pub file: FilePlan,
    folder: Option<String>,
    source: Source,
}

impl Destination {
    pub async fn path(&self, context: &Context) -> Result<String> {
        let dest = self.dest.expand(context).await?;
        if dest.is_empty() { Err(Error::failed("dest is required")) } else { Ok(dest) }
    }

    /// `name` is what the file is called inside a folder; bare content has none.
    pub async fn observe(
        &self,
        context: &Context,
        name: Option<&str>,
        options: &FileOptions,
    ) -> Result<Spot> {
        let dest = self.path(context).await?;
        let look =
            async |path: &str| ManagedFile::hash(context, path, Links::follow_if(self.follow), options).await;
        let inner = || match name {
            Some(name) => Ok(paths::join(&dest, name)),
            None => Err(Error::failed("can not use content with a dir as dest")),
        };
        if dest.ends_with('/') {
            return Ok(Spot { file: look(&inner()?).await?, creates_folder: true });
        }
        // Asking about both readings of `dest` at once saves a round trip when it is a folder.
        let guess = inner().ok().filter(|_| name != Some(paths::file_name(&dest)));
        let (file, guessed) = join!(look(&dest), OptionFuture::from(guess.as_deref().map(&look)));
        let mut file = file?;
        let is_folder = match &file.stat {
            Some(stat) if stat.is_link() => {
                context.observer.stat(&dest, Links::Follow).await.unwrap_or_default()
            }
            other => other.clone(),
        };
        if is_folder.is_some_and(|stat| stat.is_dir()) {
            file = if let Some(guessed) = guessed { guessed? } else { look(&inner()?).await? };
        }
        Ok(Spot { file, creates_folder: false })
    }

    /// [`Destination::observe`] for a source that is already known, with its diff.
    pub async fn observe_for(
        &self,
        context: &Context,
        source: Source,
        name: Option<&str>,
        source_bits: Option<u32>,
    ) -> Result<(Spot, Source)> {
        let mut place = self.observe(context, name, &self.options_for(source_bits)).await?;
        place.file.preview(context, &source).await?;
        Ok((place, source))
    }

    /// The options, with `mode: preserve` standing for the source's bits.
    pub fn options_for(&self, source_bits: Option<u32>) -> FileOptions {
        let mut options = self.options.clone();
        if let Some(bits) = source_bits {
            options.attributes = options.attributes.preserving(bits);
        }
        options
    }

    pub fn folder_attributes(&self) -> Attributes {
        Attributes { mode: self.directory_mode.clone(), attributes: None, ..self.options.attributes.clone() }
    }

    pub fn decide(&self, Spot { file, creates_folder }: Spot, source: Source) -> Result<Decision<Placement>> {
        let path = file.path.clone();
        if file.exists() && !self.force {
            return Ok(Decision::keep(Outcome::ok().with("dest", path).with("src", source.origin)));
        }
        if file.is_directory() {
            return Err(Error::failed(format!("{path} is a directory, so a file cannot take its place")));
        }
        let folder = (creates_folder && !file.exists()).then(|| paths::parent(&path).to_owned());
        let described = describe(file.stat.as_ref().filter(|stat| Stat::is_file(stat)));
        let Decision { outcome, plan } = file.decide_copy(&source);
        let mut outcome =
            outcome.with("dest", &path).with("checksum", &source.checksum).with_fields(described);
        if !plan.as_ref().is_some_and(FilePlan::changes_content) {
            outcome.set("path", path);
        }
        Ok(Decision { outcome, plan: plan.map(|file| Placement { file, folder, source }) })
    }

    pub async fn apply(&self, plan: Placement, call: &Call, outcome: &mut Outcome) -> Result<()> {
        let Placement { file, folder, source } = plan;
        if let Some(folder) = folder {
            folders::create(call, &folder, &self.folder_attributes().resolve(call, &folder).await?).await?;
        }
        if file.changes_content() {
            outcome.set("md5sum", source.digest(call, Algorithm::Md5).await?);
            outcome.set("src", source.origin.as_ref());
        }
        match file.try_apply(call).await? {
            Ok(applied) => applied.record(outcome),
            Err(refusal) => {
                *outcome = Outcome::failure("failed to validate")
                    .with("exit_status", refusal.rc)
                    .with("stdout", refusal.stdout_text())
                    .with("stderr", refusal.stderr_text())
                    .with("checksum", source.checksum);
            }
        }
        Ok(())
    }
}
