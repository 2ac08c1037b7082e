//! "This file should have this content and these attributes", for any module that writes one.
//!
//! ```text
//! observe:  let file = ManagedFile::read(context, &path, &options).await?;     // one round trip
//! decide:   let text = edited(file.text()); Ok(file.decide(Some(text)))        // with its diffs
//! apply:    plan.apply(call).await?;                                           // backup, validate, write
//! ```

use futures_util::{join, try_join};

use super::attributes::{AttributeChange, Attributes, Wanted, describe};
use super::paths;
use super::source::Source;
use crate::error::{Error, Result};
use crate::files::encoding;
use crate::modules::{Call, Context, Decision, Diff, Outcome, arguments};
use crate::python::shlex;
use crate::target::{Algorithm, Command, Content, Links, Output, Stat, WriteOptions};

/// Ansible's limit for a file that is copied.
const MAX_DIFF_BYTES: u64 = 104_448;

arguments! {
    #[derive(Clone, Default)]
    pub struct FileOptions {
        /// Keep the old content in a file beside it, with the time in its name.
        pub backup: bool = default("false"),
        /// A command that must accept the new content before it is put in place. `%s` stands for a file that holds it.
        pub validate: Option<String>,
        pub attributes: Attributes,
    }
}

impl From<Attributes> for FileOptions {
    fn from(attributes: Attributes) -> Self {
        Self { attributes, ..Self::default() }
    }
}

/// A file as it was observed, with what the task asks of it.
pub struct ManagedFile {
    pub path: String,
    pub stat: Option<Stat>,
    /// Set by [`ManagedFile::read`].
    pub content: Option<Vec<u8>>,
    /// Set by [`ManagedFile::hash`].
    pub checksum: Option<String>,
    /// Whether new content goes through a link at `path`, or takes its place.
    pub links: Links,
    /// The mode for new content when the task gives none. It is no reason to change the file.
    pub mode_when_written: Option<u32>,
    wanted: Wanted,
    backup: bool,
    validator: Option<Command>,
    creates_parents: bool,
    check_mode: bool,
    diff_mode: bool,
    preview: Option<Diff>,
}

pub struct FilePlan {
    file: ManagedFile,
    content: Option<Content>,
    change: AttributeChange,
}

/// The file after a [`FilePlan`].
pub struct Applied {
    pub stat: Option<Stat>,
    pub backup: Option<String>,
}

impl Applied {
    /// Adds the file's owner, mode and size to a result, and `backup_file` if there is one.
    pub fn record(self, outcome: &mut Outcome) {
        outcome.fields.extend(describe(self.stat.as_ref()));
        if let Some(backup) = self.backup {
            outcome.set("backup_file", backup);
        }
    }
}

impl ManagedFile {
    /// For a file that is edited. It follows links, and missing folders above it will be created.
    pub async fn read(context: &Context, path: &str, options: &FileOptions) -> Result<Self> {
        let (file, content) =
            join!(Self::look(context, path, Links::Follow, options), context.observer.read(path));
        let file = file?;
        let content = if file.is_directory() { None } else { content? };
        Ok(Self { content, creates_parents: true, ..file })
    }

    /// For a file that is replaced whole, and so need not be read.
    pub async fn hash(context: &Context, path: &str, links: Links, options: &FileOptions) -> Result<Self> {
        let (file, checksum) = try_join!(
            Self::look(context, path, links, options),
            context.observer.hash(path, Algorithm::Sha1)
        )?;
        Ok(Self { checksum: checksum.filter(|_| file.stat.as_ref().is_some_and(Stat::is_file)), ..file })
    }

    async fn look(context: &Context, path: &str, links: Links, options: &FileOptions) -> Result<Self> {
        let validator = options.validate.as_deref().filter(|line| !line.is_empty());
        let validator = async {
            match validator {
                Some(line) => validation_command(context, line).await.map(Some),
                None => Ok(None),
            }
        };
        let (stat, wanted, validator) = try_join!(
            context.observer.stat(path, links),
            options.attributes.resolve(context, path),
            validator
        )?;
        Ok(Self {
            path: path.to_owned(),
            stat,
            content: None,
            checksum: None,
            links,
            mode_when_written: None,
            wanted,
            backup: options.backup,
            validator,
            creates_parents: false,
            check_mode: context.check_mode,
            diff_mode: context.diff_mode,
            preview: None,
        })
    }

    pub fn exists(&self) -> bool {
        self.stat.is_some()
    }

    pub fn is_directory(&self) -> bool {
        self.stat.as_ref().is_some_and(Stat::is_dir)
    }

    /// Empty for a missing file. Bytes that are not UTF-8 survive the way back through `decide`.
    pub fn text(&self) -> String {
        encoding::to_text(self.content.as_deref().unwrap_or_default())
    }

    /// The file should hold `text`. With `None` its content stays, and a missing file stays missing.
    pub fn decide(self, text: Option<String>) -> Decision<FilePlan> {
        self.decide_bytes(text.as_deref().map(encoding::to_bytes))
    }

    pub fn decide_bytes(mut self, bytes: Option<Vec<u8>>) -> Decision<FilePlan> {
        let bytes = bytes.filter(|bytes| self.content.as_ref() != Some(bytes));
        if let Some(bytes) = bytes.as_ref().filter(|_| self.diff_mode) {
            let before = String::from_utf8_lossy(self.content.as_deref().unwrap_or_default());
            let header = format!("{} (content)", self.path);
            self.preview = Some(Diff::new(header, &*before, &*String::from_utf8_lossy(bytes)));
        }
        self.plan(bytes.map(Content::Bytes))
    }

    /// Under `--diff`, fetches what is needed to show how `source` differs.
    pub async fn preview(&mut self, context: &Context, source: &Source) -> Result<()> {
        if !self.diff_mode || self.checksum.as_ref() == Some(&source.checksum) {
            return Ok(());
        }
        let skipped =
            |side: &str, reason: &str| Diff::Prepared(format!("diff skipped: {side} file {reason}\n"));
        let too_large = format!("size is greater than {MAX_DIFF_BYTES}");
        let old_size = self.stat.as_ref().filter(|_| self.checksum.is_some()).map(|stat| stat.size);
        self.preview = Some(match old_size {
            Some(size) if size > MAX_DIFF_BYTES => skipped("destination", &too_large),
            _ if source.size > MAX_DIFF_BYTES => skipped("source", &too_large),
            _ => {
                let before = if old_size.is_some() { context.observer.read(&self.path).await? } else { None };
                match (before.unwrap_or_default(), source.read(context).await?) {
                    (before, _) if before.contains(&0) => skipped("destination", "appears to be binary"),
                    (_, after) if after.contains(&0) => skipped("source", "appears to be binary"),
                    (before, after) => Diff::Change {
                        before_header: old_size.map(|_| self.path.clone()).unwrap_or_default(),
                        before: String::from_utf8_lossy(&before).into_owned().into(),
                        after_header: source.origin.clone().unwrap_or_else(|| self.path.clone()),
                        after: String::from_utf8_lossy(&after).into_owned().into(),
                    },
                }
            }
        });
        Ok(())
    }

    /// The file, which was observed by [`ManagedFile::hash`], should be a copy of `source`.
    pub fn decide_copy(self, source: &Source) -> Decision<FilePlan> {
        let differs = self.checksum.as_ref() != Some(&source.checksum);
        self.plan(differs.then(|| source.content.clone()))
    }

    fn plan(mut self, content: Option<Content>) -> Decision<FilePlan> {
        let mut outcome = Outcome { warnings: self.wanted.unknown_accounts(), ..Outcome::ok() };
        if content.is_none() && !self.exists() {
            return Decision::keep(outcome);
        }
        let never_made = self.check_mode && !self.exists();
        let change = if never_made { AttributeChange::default() } else { self.wanted.change(&self.basis()) };
        outcome.diffs.extend(self.preview.take());
        if self.exists() && !change.is_empty() {
            let header = format!("{} (file attributes)", self.path);
            outcome.diffs.push(Diff::new(header, change.before.clone(), change.after.clone()));
        }
        if content.is_none() && change.is_empty() {
            return Decision::keep(outcome);
        }
        Decision::change(FilePlan { file: self, content, change }, outcome)
    }

    /// The attributes that the file has, or would have were none given.
    fn basis(&self) -> Stat {
        self.stat.clone().filter(|stat| !stat.is_link()).unwrap_or_else(|| self.wanted.new_file())
    }
}

async fn validation_command(context: &Context, line: &str) -> Result<Command> {
    if !line.contains("%s") {
        return Err(Error::failed(format!("validate must contain %s: {line}")));
    }
    let mut command = Command::default();
    for word in shlex::split(line)? {
        command = command.arg(context.observer.expand(&word.replace("%%", "%")).await?);
    }
    Ok(command)
}

impl FilePlan {
    pub fn changes_content(&self) -> bool {
        self.content.is_some()
    }

    pub fn changes_attributes(&self) -> bool {
        !self.change.is_empty()
    }

    pub async fn apply(self, call: &Call) -> Result<Applied> {
        self.try_apply(call).await?.map_err(|refusal| {
            Error::failed(format!("failed to validate: rc:{} error:{}", refusal.rc, refusal.stderr_text()))
        })
    }

    /// The inner error is the output of a validator that refused the content.
    pub async fn try_apply(self, call: &Call) -> Result<Result<Applied, Output>> {
        let Self { file, content, change } = self;
        let (path, target) = (&file.path, &call.target);
        let Some(content) = content else {
            change.apply(call, path, Links::Follow).await?;
            return Ok(Ok(Applied { stat: target.stat(path, Links::Follow).await?, backup: None }));
        };
        if file.creates_parents && !file.exists() {
            target.mkdir_all(paths::parent(path)).await?;
        }
        let backup = if file.backup { back_up(call, path).await? } else { None };
        let mut options = file.wanted.write_options(&file.basis(), file.links);
        options.mode = options.mode.or(file.mode_when_written);
        let written = match file.validator {
            Some(validator) => target.write_validated(path, content, &options, validator).await,
            None => target.write(path, content, &options).await.map(|()| Output::default()),
        };
        let (refusal, error) = match written {
            Ok(verdict) => (Some(verdict).filter(|verdict| !verdict.succeeded()), None),
            Err(error) => (None, Some(error)),
        };
        // Only a write in place, or a broken connection, can fail after the old content is gone.
        let intact = refusal.is_some()
            || error.as_ref().is_some_and(|error| error.os_kind().is_some() && !options.unsafe_writes);
        if let Some(needless) = backup.as_ref().filter(|_| intact) {
            target.remove(needless).await?;
        }
        if let Some(error) = error {
            return Err(explain(call, path, error).await);
        }
        if let Some(refusal) = refusal {
            return Ok(Err(refusal));
        }
        file.wanted.after_write().apply(call, path, Links::Follow).await?;
        Ok(Ok(Applied { stat: target.stat(path, Links::Follow).await?, backup }))
    }
}

async fn explain(call: &Call, path: &str, error: Error) -> Error {
    let folder = paths::parent(path);
    if error.os_kind() == Some(std::io::ErrorKind::NotFound)
        && matches!(call.target.exists(folder).await, Ok(false))
    {
        return Error::failed(format!("Destination directory {folder} does not exist"))
            .with_hint("create it first with the file module");
    }
    error
}

/// Copies `path`, if it exists, to a name of the form that Ansible uses, and returns that name.
pub async fn back_up(call: &Call, path: &str) -> Result<Option<String>> {
    let (stat, login) = try_join!(call.target.stat(path, Links::Follow), call.target.login())?;
    let Some(stat) = stat else { return Ok(None) };
    // Ansible puts its process id here. One process makes many backups a second, so this is random.
    let unique = rand::random_range(1_000_000..10_000_000);
    let backup = format!("{path}.{unique}.{}~", jiff::Zoned::now().strftime("%Y-%m-%d@%H:%M:%S"));
    let if_root = |id: u32| (login.uid == 0).then(|| id.to_string());
    let options = WriteOptions {
        mode: Some(stat.mode()),
        owner: if_root(stat.uid),
        group: if_root(stat.gid),
        inherit: crate::target::Inherit::Source,
        ..WriteOptions::default()
    };
    call.target.write(&backup, Content::HostFile(path.to_owned()), &options).await?;
    call.target.set_times(&backup, stat.atime, stat.mtime).await?;
    Ok(Some(backup))
}
