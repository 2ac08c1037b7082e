//! `copy`

use std::path::Path;

use futures_util::join;

use super::listing::{self, Kind};
use super::managed::FileOptions;
use super::paths;
use super::placement::{Destination, Placement, Spot};
use super::source::{Source, local_bits};
use super::tree::{Tree, TreePlan};
use crate::error::{Error, Result};
use crate::files::encoding;
use crate::gate::rehearsal;
use crate::modules::arguments::at_most_one;
use crate::modules::{Call, Context, Decision, Module, Outcome, Place, Resource, arguments};
use crate::python::{json, shlex};
use crate::target::{Algorithm, Links};
use crate::value::{Value, map};

pub const MODULE: Module = Module::resource::<Copy>(
    "ansible.builtin.copy",
    "Copy a file, a folder or given text to the host.",
    Place::Host,
)
.rehearsable();

/// What `mode: preserve` means for `content`, which Ansible passes through a private file.
const CONTENT_MODE: u32 = 0o600;

arguments! {
    struct Copy {
        /// A file or folder, looked for in `files/`. With a final slash, what the folder holds is copied.
        src: String = default(""),
        /// The file's content, instead of `src`. A list or a map is written as JSON.
        content: Option<Value>,
        /// `src` is on the host.
        remote_src: bool = default("false"),
        /// In a folder, copy what symbolic links point to. The default is true unless `remote_src` is set.
        local_follow: Option<bool> = not_null(),
        /// Copy the clear text of a Vault file, as by default. Not for `remote_src`.
        decrypt: Option<bool> = not_null(),
        /// The SHA-1 that the source must have.
        checksum: Option<String>,
        destination: Destination,
    }
}

enum Observed {
    /// With the MD5 of a source on the host, which Ansible always reports.
    File(Box<(Spot, Source)>, Option<String>),
    Tree(Box<Tree>),
}

enum Plan {
    File(Box<Placement>),
    Tree(Box<TreePlan>),
}

impl Resource for Copy {
    type Observed = Observed;
    type Plan = Plan;

    async fn observe(&self, context: &Context) -> Result<Observed> {
        let (source, name, bits) = match (self.src.as_str(), &self.content) {
            ("", None) => return Err(Error::failed("src (or content) is required")),
            ("", Some(content)) => (Source::bytes(bytes_of(content)), None, CONTENT_MODE),
            (_, Some(_)) => return Err(Error::failed("src and content are mutually exclusive")),
            (_, None) if self.remote_src => return self.observe_on_host(context).await,
            (src, None) => {
                let found = context.find_file("files", src)?;
                if found.is_dir() {
                    return self.observe_folder(context, &found).await;
                }
                let source = Source::local(context, &found, self.decrypts()).await?;
                let name = found.file_name().filter(|_| !src.ends_with('/')).unwrap_or_default();
                (source, Some(name.to_string_lossy().into_owned()), local_bits(&found)?)
            }
        };
        let (place, mut source) =
            self.destination.observe_for(context, source, name.as_deref(), Some(bits)).await?;
        // A result shows a final slash, and a diff does not.
        if self.src.ends_with('/') {
            source.origin = source.origin.map(|path| paths::join(&path, ""));
        }
        Ok(Observed::File(Box::new((place, source)), None))
    }

    fn decide(&self, observed: Observed) -> Result<Decision<Plan>> {
        match observed {
            Observed::File(file, md5) => {
                let (place, source) = *file;
                if let Some(expected) =
                    self.checksum.as_ref().filter(|it| !it.is_empty() && **it != source.checksum)
                {
                    let failure = Outcome::failure("the source does not match the expected checksum");
                    return Ok(Decision::keep(
                        failure.with("checksum", source.checksum).with("expected_checksum", expected),
                    ));
                }
                let origin = source.origin.clone();
                let Decision { mut outcome, plan } = self.destination.decide(place, source)?;
                if let Some(md5) = md5 {
                    outcome.fields.extend(map! { "md5sum" => md5, "src" => origin });
                }
                Ok(Decision { outcome, plan: plan.map(|plan| Plan::File(Box::new(plan))) })
            }
            Observed::Tree(tree) => Ok(tree.decide()?.map(|plan| Plan::Tree(Box::new(plan)))),
        }
    }

    fn edited_files(&self, plan: &Plan) -> Vec<String> {
        match plan {
            Plan::File(placement) => placement.edited_files(),
            Plan::Tree(tree) => tree.edited_files(),
        }
    }

    async fn apply(&self, plan: Plan, call: &Call, outcome: &mut Outcome) -> Result<()> {
        match plan {
            Plan::File(placement) => self.destination.apply(*placement, call, outcome).await,
            Plan::Tree(tree) => tree.apply(call, outcome).await,
        }
    }
}

impl Copy {
    async fn observe_folder(&self, context: &Context, folder: &Path) -> Result<Observed> {
        rehearsal::forbid_early()?;
        let (follows, top) = (self.local_follow.unwrap_or(true), top_folder(&self.src));
        if !follows && !top.is_empty() && folder.is_symlink() {
            return Err(Error::failed(format!(
                "{} is a link to a folder, but local_follow is false",
                self.src
            ))
            .with_hint(
                "end src with a slash to copy what the folder holds, or make a link with the file module",
            ));
        }
        let members = listing::list(folder, follows)?;
        // Ansible reports a folder with just one file as it would that file.
        if let [only] = &members[..]
            && only.kind == Kind::File
        {
            let destination =
                Destination { dest: self.destination.dest.as_folder(), ..self.destination.clone() };
            let (source, bits) =
                (Source::local(context, &only.path, self.decrypts()).await?, local_bits(&only.path)?);
            let name = paths::join(&top, &only.name);
            let file = destination.observe_for(context, source, Some(&name), Some(bits)).await?;
            return Ok(Observed::File(Box::new(file), None));
        }
        self.refuse_checksum()?;
        let shown = if self.src.ends_with('/') { folder.join("") } else { folder.to_owned() };
        let tree = Tree::local(context, (&shown, members), &top, self.decrypts(), &self.destination).await?;
        Ok(Observed::Tree(Box::new(tree)))
    }

    fn decrypts(&self) -> bool {
        self.decrypt.unwrap_or(true)
    }

    fn refuse_checksum(&self) -> Result<()> {
        match self.checksum.as_deref() {
            None | Some("") => Ok(()),
            Some(_) => Err(Error::failed(format!("{} is a directory, which has no checksum", self.src))),
        }
    }

    async fn observe_on_host(&self, context: &Context) -> Result<Observed> {
        let (host, destination) = (&context.observer, &self.destination);
        at_most_one(&[("decrypt", self.decrypt.is_some()), ("remote_src", true)])?;
        let src = host.expand(&self.src).await?;
        let place = async |options: FileOptions| {
            destination.observe(context, Some(paths::file_name(&src)), &options, true).await
        };
        // The source's bits are not known yet, so `mode: preserve` takes a second look below.
        let (stat, checksum, md5, first_look) = join!(
            host.stat(&src, Links::Follow),
            host.hash(&src, Algorithm::Sha1),
            host.hash(&src, Algorithm::Md5),
            place(destination.options_for(Some(0)))
        );
        let stat = stat?.ok_or_else(|| Error::failed(format!("Source {src} not found")))?;
        if stat.is_dir() {
            self.refuse_checksum()?;
            let tree = Tree::on_host(context, &src, &stat, self.local_follow, destination).await?;
            return Ok(Observed::Tree(Box::new(tree)));
        }
        let checksum = checksum?.ok_or_else(|| Error::failed(format!("Source {src} not readable")))?;
        let source = Source::on_host(&src, checksum, stat.size);
        let mut place = match destination.options.attributes.preserves_mode() {
            true => place(destination.options_for(Some(stat.mode()))).await?,
            false => first_look?,
        };
        if place.file.differs_from(&source) && (destination.force || !place.file.exists()) {
            refuse_split_path(destination.options.validate.as_deref().unwrap_or_default(), &src)?;
        }
        // A copy within the host is its source's twin, but a new file gets the usual mode and no capabilities.
        let replaces = place.file.exists() || place.file.link.is_some();
        place.file.inherit_from_source(replaces.then(|| place.file.bits_of_source(&stat)));
        place.file.manner.drops_capabilities = !replaces;
        place.file.fetch_preview(context, &source).await?;
        Ok(Observed::File(Box::new((place, source)), md5?))
    }
}

/// Ansible puts the source's path into `validate` before it splits that into words.
fn refuse_split_path(validate: &str, src: &str) -> Result<()> {
    let meant: Vec<_> = shlex::split(validate)?.iter().map(|word| word.replace("%s", src)).collect();
    match shlex::split(&validate.replace("%s", src)) {
        Ok(words) if words == meant => Ok(()),
        _ => Err(Error::failed(format!("validate would take the path {src} apart"))
            .with_hint("put quotes around %s")),
    }
}

/// The folder that a copy of the folder `src` makes in its destination. Empty if only its content is copied.
fn top_folder(src: &str) -> String {
    // Ansible tidies an absolute path, so only in a relative one does a final `/.` count.
    let tidied =
        if src.starts_with(['/', '~']) && !src.ends_with('/') { paths::normalize(src) } else { src.into() };
    Some(paths::file_name(&tidied)).filter(|name| *name != ".").unwrap_or_default().to_owned()
}

fn bytes_of(content: &Value) -> Vec<u8> {
    match content {
        Value::List(_) | Value::Map(_) => json::dumps(content, None, false, true).into_bytes(),
        other => encoding::to_bytes(&other.to_string()),
    }
}
