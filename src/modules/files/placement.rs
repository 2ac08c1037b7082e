//! Puts one whole file at a destination. `copy`, `template` and `assemble` differ only in where it comes from.

use futures_util::future::OptionFuture;
use futures_util::join;

use super::attributes::{Attributes, describe, state_name};
use super::folders;
use super::managed::{Applied, AtLink, FileOptions, FilePlan, ManagedFile};
use super::metadata::refuse_circle;
use super::paths::{self, HostPath};
use super::preview::Preview;
use super::source::Source;
use crate::error::{Error, Result};
use crate::modules::{Call, Context, Decision, Diff, Outcome, arguments};
use crate::target::{Algorithm, Links};
use crate::value::{Value, map};

arguments! {
    #[derive(Clone)]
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
    /// `dest` as the result of a task that leaves the place alone shows it.
    given: String,
    /// Whether `dest` has no slash. Ansible then reports the file that it wrote as `./name`.
    is_bare: bool,
}

impl Spot {
    /// The path as the result of a task that writes the file shows it.
    pub fn dotted(&self) -> String {
        if self.is_bare { paths::operand(self.file.subject()) } else { self.file.subject().to_owned() }
    }
}

pub struct Placement {
    pub file: FilePlan,
    folder: Option<String>,
    source: Source,
    is_bare: bool,
}

impl Placement {
    pub fn edited_files(&self) -> Vec<String> {
        self.file.edited_files()
    }
}

/// Observes a file that a copy is to replace. A link is followed only if it leads somewhere.
pub async fn look(
    context: &Context,
    path: &str,
    follow: bool,
    options: &FileOptions,
    is_on_host: bool,
) -> Result<ManagedFile> {
    let mut file = ManagedFile::hash(context, path, AtLink::Discard, options).await?;
    if follow && file.exists() {
        file.at_link = AtLink::Follow;
    } else if follow && file.link.is_some() && !is_on_host {
        refuse_circle(context, path).await?;
    }
    Ok(file)
}

/// Whether `force: false` leaves a place alone. Only for a source on the controller does a broken link count.
pub fn is_taken(file: &ManagedFile, follow: bool, source: &Source) -> bool {
    file.exists() || (file.link.is_some() && !follow && !source.is_on_host())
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
        is_on_host: bool,
    ) -> Result<Spot> {
        let dest = self.path(context).await?;
        let given = self.dest.with_home(context).await?;
        let look = async |path: &str| look(context, path, self.follow, options, is_on_host).await;
        let inner = || match name {
            Some("") if !is_on_host => Err(Error::failed("src ends with a slash, but is a file")
                .with_hint("take the slash off, so that the copy has a name")),
            Some(name) => Ok(paths::join(&dest, name)),
            None => Err(Error::failed("can not use content with a dir as dest")),
        };
        if dest.ends_with('/') {
            return Ok(Spot { file: look(&inner()?).await?, creates_folder: true, given, is_bare: false });
        }
        // Asking about both readings of `dest` at once saves a round trip when it is a folder.
        let guess = inner().ok().filter(|_| name != Some(paths::file_name(&dest)));
        let (file, guessed) = join!(look(&dest), OptionFuture::from(guess.as_deref().map(&look)));
        let mut file = file?;
        // Without `force`, a link to a folder stops a file from the controller as any other link does.
        let is_kept = file.link.is_some() && !self.force && !self.follow && !is_on_host;
        if file.is_directory() && !is_kept {
            file = if let Some(guessed) = guessed { guessed? } else { look(&inner()?).await? };
        }
        Ok(Spot { file, creates_folder: false, given, is_bare: !dest.contains('/') })
    }

    /// [`Destination::observe`] for a source that is already known, with its diff.
    pub async fn observe_for(
        &self,
        context: &Context,
        source: Source,
        name: Option<&str>,
        source_bits: Option<u32>,
    ) -> Result<(Spot, Source)> {
        let mut place = self.observe(context, name, &self.options_for(source_bits), false).await?;
        place.file.fetch_preview(context, &source).await?;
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
        Attributes { mode: self.directory_mode.clone(), ..self.options.attributes.clone() }
    }

    pub fn decide(&self, place: Spot, source: Source) -> Result<Decision<Placement>> {
        let dotted = place.dotted();
        let Spot { file, creates_folder, given, is_bare } = place;
        let path = file.subject().to_owned();
        let described = describe(file.stat.as_ref().filter(|stat| stat.is_file()));
        if !self.force && is_taken(&file, self.follow, &source) {
            let outcome = Outcome::ok().with("src", source.origin.as_ref());
            return Ok(Decision::keep(match source.is_on_host() {
                true => outcome
                    .with("dest", dotted)
                    .with("msg", "file already exists")
                    .with_fields(file.describe_subject()),
                false => outcome.with("dest", given),
            }));
        }
        if file.is_directory() {
            return Err(folder_in_the_way(&path));
        }
        let folder = (creates_folder && !file.exists()).then(|| paths::parent(&path).to_owned());
        let (differs, diff_mode) = (file.differs_from(&source), file.diff_mode);
        let is_hard_link = state_name(file.stat.as_ref()) == "hard";
        let mut diff: Value = file.preview.iter().map(Preview::field).collect();
        let Decision { outcome, plan } = file.decide_copy(&source);
        let mut outcome = outcome.with("checksum", &source.checksum).with_fields(described);
        if differs || source.is_on_host() {
            outcome.set("dest", dotted);
        } else {
            outcome.fields.extend(map! { "dest" => &path, "path" => &path });
            if diff_mode {
                let change = plan.as_ref().map(|plan| plan.change.clone()).unwrap_or_default();
                let [before, after] =
                    [(change.before, "hard"), (change.after, "file")].map(|(mut side, state)| {
                        side.insert("path", &path);
                        side.extend(is_hard_link.then(|| ("state".into(), state.into())));
                        side
                    });
                diff = Diff::new("", before, after).field();
            }
        }
        let outcome = outcome.with("diff", diff);
        Ok(Decision { outcome, plan: plan.map(|file| Placement { file, folder, source, is_bare }) })
    }

    pub async fn apply(&self, plan: Placement, call: &Call, outcome: &mut Outcome) -> Result<()> {
        let Placement { file, folder, source, is_bare } = plan;
        if let Some(folder) = folder {
            folders::create(call, &folder, &self.folder_attributes().resolve(call, &folder).await?).await?;
        }
        let real_path = file.followed().map(str::to_owned);
        // For a large file, this takes as long as sending it.
        let md5 = OptionFuture::from(file.changes_content().then(|| source.digest(call, Algorithm::Md5)));
        let (md5, applied) = join!(md5, file.try_apply(call));
        if let Some(md5) = md5.transpose()? {
            outcome.set("md5sum", md5);
            outcome.set("src", source.origin.as_ref());
        }
        match applied? {
            Ok(Applied { stat, backup, validation }) => {
                let stat = match real_path {
                    Some(path) => call.target.stat(&path, Links::Keep).await?,
                    None => stat,
                };
                let backup = backup.map(|path| if is_bare { paths::operand(&path) } else { path });
                Applied { stat, backup, validation }.record(outcome);
            }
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

pub fn folder_in_the_way(path: &str) -> Error {
    Error::failed(format!("{path} is a directory, so a file cannot take its place"))
}
