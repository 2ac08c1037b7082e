//! "This file should have this content and these attributes", for any module that writes one.
//!
//! ```text
//! observe:  let file = ManagedFile::read(context, &path, &options).await?;     // one round trip
//! decide:   let new = edited(file.bytes()); Ok(file.decide(Some(new)))         // with its diffs
//! apply:    plan.apply(call).await?;                                           // backup, validate, write
//! ```

use futures_util::{join, try_join};

use super::attributes::{AttributeChange, Attributes, Wanted, describe};
use super::metadata::{look_up, refuse_circle};
use super::preview::Preview;
use super::source::Source;
use super::{mode, paths};
use crate::error::{Error, Result};
use crate::modules::{Call, Context, Decision, Diff, Outcome, arguments};
use crate::python::shlex;
use crate::target::{Algorithm, Command, Content, Inherit, Links, Output, Stat, WriteOptions};
use crate::value::Map;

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

/// What a symbolic link in the file's place means. Each of Ansible's modules has its own way.
#[derive(Clone, Copy, PartialEq, Eq)]
pub enum AtLink {
    /// It stands for the file that it leads to.
    Follow,
    /// Content goes to the file that it leads to, and attributes to the link.
    FollowForContent,
    /// New content takes its place, with the attributes of the file that it led to.
    Replace,
    /// A new file takes its place, even if it leads to the right content.
    Discard,
}

/// A file as it was observed, with what the task asks of it.
pub struct ManagedFile {
    pub path: String,
    /// What `path` leads to.
    pub stat: Option<Stat>,
    /// The link at `path`, with the path that it leads to.
    pub link: Option<(Stat, String)>,
    pub at_link: AtLink,
    /// Set by [`ManagedFile::read`].
    content: Option<Vec<u8>>,
    /// Set by [`ManagedFile::hash`].
    pub checksum: Option<String>,
    /// How new content is written. Its mode is for a task that gives none, and no reason to change the file.
    pub manner: WriteOptions,
    pub preview: Option<Preview>,
    pub check_mode: bool,
    pub diff_mode: bool,
    wanted: Wanted,
    backup: bool,
    validator: Option<Command>,
    creates_parents: bool,
}

pub struct FilePlan {
    file: ManagedFile,
    content: Option<Content>,
    pub change: AttributeChange,
}

/// The file after a [`FilePlan`].
pub struct Applied {
    pub stat: Option<Stat>,
    pub backup: Option<String>,
    pub validation: Option<Output>,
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
    /// For a file that is edited. Missing folders above it will be created.
    pub async fn read(context: &Context, path: &str, at_link: AtLink, options: &FileOptions) -> Result<Self> {
        let (file, content) = join!(Self::look(context, path, at_link, options), context.observer.read(path));
        let file = file?;
        let content = if file.is_directory() || !file.exists() { None } else { content? };
        Ok(Self { content, creates_parents: true, ..file })
    }

    /// For a file that is replaced whole, and so need not be read.
    pub async fn hash(context: &Context, path: &str, at_link: AtLink, options: &FileOptions) -> Result<Self> {
        let (file, checksum) = try_join!(
            Self::look(context, path, at_link, options),
            context.observer.hash(path, Algorithm::Sha1)
        )?;
        Ok(Self { checksum: checksum.filter(|_| file.stat.as_ref().is_some_and(Stat::is_file)), ..file })
    }

    async fn look(context: &Context, path: &str, at_link: AtLink, options: &FileOptions) -> Result<Self> {
        let host = &context.observer;
        let validator = options.validate.as_deref().filter(|line| !line.is_empty());
        let validator = async {
            match validator {
                Some(line) => validation_command(context, line).await.map(Some),
                None => Ok(None),
            }
        };
        let (own, wanted, validator) = try_join!(
            look_up(context, path, Links::Keep),
            options.attributes.resolve(context, path),
            validator
        )?;
        let (stat, link) = match own {
            Some(link) if link.is_link() => {
                let (stat, real_path) = join!(look_up(context, path, Links::Follow), host.realpath(path));
                // A link that leads out of reach can still be replaced.
                let may_go = matches!(at_link, AtLink::Replace | AtLink::Discard);
                (if may_go { stat.unwrap_or_default() } else { stat? }, Some((link, real_path?)))
            }
            other => (other, None),
        };
        Ok(Self {
            path: path.to_owned(),
            stat,
            link,
            at_link,
            content: None,
            checksum: None,
            manner: WriteOptions::default(),
            preview: None,
            check_mode: context.check_mode,
            diff_mode: context.diff_mode,
            wanted,
            backup: options.backup,
            validator,
            creates_parents: false,
        })
    }

    pub fn exists(&self) -> bool {
        self.stat.is_some()
    }

    pub fn is_directory(&self) -> bool {
        self.stat.as_ref().is_some_and(Stat::is_dir)
    }

    /// Empty for a missing file.
    pub fn bytes(&self) -> &[u8] {
        self.content.as_deref().unwrap_or_default()
    }

    /// The path of the file that the task is about, which differs from `path` if a link is followed.
    pub fn subject(&self) -> &str {
        self.link_if(AtLink::Follow).map_or(&self.path, |(_, real_path)| real_path)
    }

    /// The fields that describe what is at `path`, be that a link.
    pub fn describe(&self) -> Map {
        describe(self.stat.as_ref().map(|stat| self.link.as_ref().map_or(stat, |(link, _)| link)))
    }

    /// The fields that describe [`ManagedFile::subject`].
    pub fn describe_subject(&self) -> Map {
        if self.at_link == AtLink::Follow { describe(self.stat.as_ref()) } else { self.describe() }
    }

    fn link_if(&self, at_link: AtLink) -> Option<&(Stat, String)> {
        self.link.as_ref().filter(|_| self.at_link == at_link)
    }

    /// The file should hold `bytes`. With `None` its content stays, and a missing file stays missing.
    pub fn decide(self, bytes: Option<Vec<u8>>) -> Decision<FilePlan> {
        let bytes = bytes.filter(|bytes| self.content.as_ref() != Some(bytes));
        let diff = bytes.as_ref().filter(|_| self.diff_mode).map(|bytes| self.content_diff(bytes));
        self.plan(bytes.map(Content::Bytes), diff)
    }

    /// Both sides are empty unless diffs are asked for.
    pub fn content_diff(&self, new: &[u8]) -> Diff {
        let [before, after] =
            [self.bytes(), new].map(|side| String::from_utf8_lossy(if self.diff_mode { side } else { b"" }));
        Diff::new(format!("{} (content)", self.path), &*before, &*after)
    }

    /// Under `--diff`, fetches what is needed to show how `source` differs.
    pub async fn fetch_preview(&mut self, context: &Context, source: &Source) -> Result<()> {
        if self.diff_mode && self.differs_from(source) {
            self.preview = Some(Preview::of(context, self, source).await?);
        }
        Ok(())
    }

    pub fn differs_from(&self, source: &Source) -> bool {
        self.checksum.as_ref() != Some(&source.checksum) || self.link_if(AtLink::Discard).is_some()
    }

    /// The file, which was observed by [`ManagedFile::hash`], should be a copy of `source`.
    pub fn decide_copy(self, source: &Source) -> Decision<FilePlan> {
        let (differs, diff) = (self.differs_from(source), self.preview.as_ref().map(Preview::shown));
        self.plan(differs.then(|| source.content.clone()), diff)
    }

    fn plan(mut self, content: Option<Content>, diff: Option<Diff>) -> Decision<FilePlan> {
        let mut outcome = Outcome { warnings: self.wanted.unknown_accounts(), ..Outcome::ok() };
        if content.is_none() && !self.exists() {
            return Decision::keep(outcome);
        }
        if self.manner.inherit == Inherit::Old && self.link_if(AtLink::Discard).is_some() {
            self.start_afresh(self.manner.mode);
        }
        let change = match (&self.link, self.at_link, &self.stat) {
            (_, _, None) if self.check_mode => AttributeChange::default(),
            (Some((link, _)), AtLink::FollowForContent, _) => self.wanted.change(link),
            _ if content.is_some() => self.wanted.change(&self.basis()),
            (Some((link, _)), AtLink::Replace, _) => self.wanted.change(link),
            (_, _, stat) => stat.as_ref().map(|stat| self.wanted.change(stat)).unwrap_or_default(),
        };
        outcome.diffs.extend(diff);
        if self.exists() && !change.is_empty() {
            let header = format!("{} (file attributes)", self.path);
            outcome.diffs.push(Diff::new(header, change.before.clone(), change.after.clone()));
        }
        if content.is_none() && change.is_empty() {
            return Decision::keep(outcome);
        }
        Decision::change(FilePlan { file: self, content, change }, outcome)
    }

    /// The attributes that new content would have, were none given.
    fn basis(&self) -> Stat {
        let old = self.stat.clone().filter(|_| self.manner.inherit == Inherit::Old);
        let basis = old.unwrap_or_else(|| self.wanted.new_file());
        match self.manner.mode {
            Some(bits) => Stat { raw_mode: basis.raw_mode & !0o7777 | bits, ..basis },
            None => basis,
        }
    }

    /// For a file that takes the times and extended attributes of a source on the host.
    pub fn inherit_from_source(&mut self, bits: Option<u32>) {
        self.start_afresh(bits.or(Some(self.wanted.new_file().mode())));
        self.manner.inherit = Inherit::Source;
    }

    /// In order to validate a source on the host, Ansible gives it the copy's owner, which ends setuid and setgid.
    pub fn bits_of_source(&self, source: &Stat) -> u32 {
        if self.validator.is_some() { self.wanted.bits_after_chown(source) } else { source.mode() }
    }

    /// For a file that is made as any program would make it in its folder.
    pub fn start_afresh(&mut self, mode: Option<u32>) {
        self.manner = WriteOptions {
            inherit: Inherit::Nothing,
            mode,
            takes_default_acl: true,
            ..WriteOptions::default()
        };
    }

    fn write_options(&self) -> WriteOptions {
        let given = self.wanted.write_options(&self.basis());
        let links = Links::follow_if(matches!(self.at_link, AtLink::Follow | AtLink::FollowForContent));
        match self.link_if(AtLink::FollowForContent) {
            Some(_) => WriteOptions { links, unsafe_writes: given.unsafe_writes, ..WriteOptions::default() },
            None => WriteOptions {
                links,
                mode: given.mode.or(self.manner.mode),
                owner: given.owner,
                group: given.group,
                unsafe_writes: given.unsafe_writes,
                ..self.manner.clone()
            },
        }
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

    /// Where a link that stands for the file leads.
    pub fn followed(&self) -> Option<&str> {
        self.file.link_if(AtLink::Follow).map(|(_, real_path)| real_path.as_str())
    }

    pub fn edited_files(&self) -> Vec<String> {
        vec![self.file.path.clone()]
    }

    pub async fn apply(self, call: &Call) -> Result<Applied> {
        self.try_apply(call).await?.map_err(|refusal| {
            Error::failed(format!("failed to validate: rc:{} error:{}", refusal.rc, refusal.stderr_text()))
        })
    }

    /// The inner error is the output of a validator that refused the content.
    pub async fn try_apply(self, call: &Call) -> Result<Result<Applied, Output>> {
        let Self { mut file, content, change } = self;
        let (path, target) = (&file.path.clone(), &call.target);
        let Some(content) = content else {
            change.apply(call, path, Links::follow_if(file.at_link == AtLink::Follow)).await?;
            let stat = target.stat(path, Links::Keep).await?;
            return Ok(Ok(Applied { stat, backup: None, validation: None }));
        };
        if file.link_if(AtLink::FollowForContent).is_some() && !file.exists() {
            refuse_circle(call, path).await?;
        }
        if file.creates_parents && !file.exists() {
            target.mkdir_all(paths::parent(file.subject())).await?;
        }
        if file.manner.takes_default_acl && file.manner.mode.is_none() {
            file.manner.mode = usual_mode(call, paths::parent(path)).await?;
        }
        let backup = if file.backup && file.exists() { back_up(call, file.subject()).await? } else { None };
        let options = file.write_options();
        let write = async {
            match file.validator.clone() {
                Some(validator) => target.write_validated(path, content, &options, validator).await.map(Some),
                None => target.write(path, content, &options).await.map(|()| None),
            }
        };
        let (written, stat) = join!(write, target.stat(path, Links::Keep));
        let (validation, error) = match written {
            Ok(validation) => (validation, None),
            Err(error) => (None, Some(error)),
        };
        let refusal = validation.clone().filter(|verdict| !verdict.succeeded());
        // Only a write in place, or a broken connection, can fail after the old content is gone.
        let intact = refusal.is_some()
            || error.as_ref().is_some_and(|error| {
                error.os_kind().is_some() && !options.unsafe_writes && !options.in_place
            });
        if let Some(needless) = backup.as_ref().filter(|_| intact) {
            target.remove(needless).await?;
        }
        if let Some(error) = error {
            return Err(explain(call, path, error).await);
        }
        if let Some(refusal) = refusal {
            return Ok(Err(refusal));
        }
        match file.link_if(AtLink::FollowForContent) {
            Some(_) => change.apply(call, path, Links::Keep).await?,
            None => file.wanted.after_write().apply(call, file.subject(), Links::Follow).await?,
        }
        Ok(Ok(Applied { stat: stat?, backup, validation }))
    }
}

/// The mode of a new file in `folder`, which a default ACL decides instead of the umask.
async fn usual_mode(call: &Call, folder: &str) -> Result<Option<u32>> {
    let (target, probe) = (&call.target, paths::join(folder, &format!(".rplay-{:x}", rand::random::<u64>())));
    let touch = Command::new("touch").arg(paths::operand(&probe));
    // If the folder is closed, the write will say so.
    let (_, stat, ()) =
        try_join!(target.run(touch), target.stat(&probe, Links::Keep), target.remove(&probe))?;
    Ok(stat.map(|stat| stat.mode()))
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

/// Without `a` and `i`, which would keep a backup from being removed. A host may lack both programs.
const COPY_FLAGS: &str = r#"flags=$(lsattr -d "$1") && flags=$(echo "${flags%% *}" | tr -cd AcdjsStu) && [ "$flags" ] && chattr "+$flags" "$2""#;

/// Copies `path`, if it exists, to a name of the form that Ansible uses, and returns that name.
pub async fn back_up(call: &Call, path: &str) -> Result<Option<String>> {
    let target = &call.target;
    let (stat, folder, login) = try_join!(
        target.stat(path, Links::Follow),
        target.stat(paths::parent(path), Links::Follow),
        target.login()
    )?;
    let new_gid = folder.filter(|folder| folder.mode() & 0o2000 != 0).map_or(login.gid, |folder| folder.gid);
    let Some(stat) = stat else { return Ok(None) };
    // Ansible puts its process id here. One process makes many backups a second, so this is random.
    let unique = rand::random_range(1_000_000..10_000_000);
    let backup = format!("{path}.{unique}.{}~", jiff::Zoned::now().strftime("%Y-%m-%d@%H:%M:%S"));
    let if_root = |id: u32| (login.uid == 0).then(|| id.to_string());
    let options = WriteOptions {
        mode: Some(if (stat.uid, stat.gid) == (login.uid, new_gid) {
            stat.mode()
        } else {
            mode::after_chown(stat.mode())
        }),
        inherit: Inherit::Source,
        owner: if_root(stat.uid),
        group: if_root(stat.gid),
        ..WriteOptions::default()
    };
    let copy_flags = Command::script(COPY_FLAGS).args([path, &backup].map(paths::operand));
    try_join!(
        call.target.write(&backup, Content::HostFile(path.to_owned()), &options),
        call.target.run(copy_flags)
    )?;
    Ok(Some(backup))
}
