//! `assemble`

use futures_util::future::try_join_all;
use futures_util::try_join;

use super::managed::{AtLink, FileOptions, FilePlan, ManagedFile};
use super::paths::{self, HostPath};
use super::placement::{Destination, Placement, Spot};
use super::preview::Preview;
use super::source::Source;
use crate::error::{Context as _, Error, Result};
use crate::files::encoding;
use crate::modules::{Call, Context, Decision, Module, Outcome, Place, Resource, arguments};
use crate::python::regex::{self, Flags};
use crate::target::{Algorithm, Links};
use crate::value::{Value, map};

pub const MODULE: Module = Module::resource::<Assemble>(
    "ansible.builtin.assemble",
    "Join the files of a folder, in order of name, into one.",
    Place::Host,
)
.rehearsable();

arguments! {
    struct Assemble {
        /// The folder of fragments.
        src: String = not_null(),
        /// `src` is on the host. Otherwise it is looked for in `files/`.
        remote_src: bool = default("true"),
        /// Take only the files in whose name this regular expression occurs.
        regexp: Option<String>,
        /// Leave out names that start with a dot.
        ignore_hidden: bool = default("false"),
        /// A line to put between fragments. Backslash escapes count.
        delimiter: String = default(""),
        /// Take the clear text of Vault files on the controller.
        decrypt: bool = default("true"),
        /// The file on the host.
        dest: HostPath,
        /// As for `copy`. Only for fragments on the controller.
        force: Option<bool> = not_null(),
        /// As for `copy`. Only for fragments on the controller.
        follow: Option<bool> = not_null(),
        /// As for `copy`. Only for fragments on the controller.
        directory_mode: Option<Value> = not_null(),
        options: FileOptions,
    }
}

/// As in Ansible, fragments from the controller arrive as `copy` would bring them.
enum Route<Copied, Joined> {
    Copied(Box<Copied>),
    JoinedOnHost(Box<Joined>),
}

impl Resource for Assemble {
    /// With the content's MD5.
    type Observed = (Route<Spot, ManagedFile>, Source, Option<String>);
    type Plan = Route<Placement, FilePlan>;

    async fn observe(&self, context: &Context) -> Result<Self::Observed> {
        let (route, source) = if self.remote_src {
            let (file, source) = self.observe_on_host(context).await?;
            (Route::JoinedOnHost(Box::new(file)), source)
        } else {
            let source = self.join(self.local_fragments(context).await?, self.src.clone());
            let (place, source) = self.destination().observe_for(context, source, Some("src"), None).await?;
            (Route::Copied(Box::new(place)), source)
        };
        let md5 = source.digest(context, Algorithm::Md5).await?;
        Ok((route, source, md5))
    }

    fn decide(&self, (route, source, md5): Self::Observed) -> Result<Decision<Self::Plan>> {
        let mut fields =
            map! { "src" => source.origin.as_ref(), "checksum" => &source.checksum, "md5sum" => md5 };
        let mut decision = match route {
            Route::Copied(place) => {
                // Unlike `copy`, it does not let a broken link stop it.
                let (file, force) = (&place.file, self.force.unwrap_or(true) || !place.file.exists());
                let preview = file.preview.as_ref().map(Preview::field);
                fields.extend(preview.map(|preview| ("diff".into(), preview)));
                fields.insert("dest", place.dotted());
                if !force {
                    fields.extend(file.describe_subject());
                    fields.insert("msg", "file already exists");
                }
                Destination { force, ..self.destination() }
                    .decide(*place, source)?
                    .map(|plan| Route::Copied(Box::new(plan)))
            }
            Route::JoinedOnHost(file) if file.is_directory() => {
                return Err(Error::failed(format!("{} is a directory", file.path)));
            }
            Route::JoinedOnHost(file) => {
                fields.extend(map! { "dest" => &file.path, "msg" => "OK" });
                fields.extend(file.describe());
                file.decide_copy(&source).map(|plan| Route::JoinedOnHost(Box::new(plan)))
            }
        };
        decision.outcome.fields.extend(fields);
        Ok(decision)
    }

    fn edited_files(&self, plan: &Self::Plan) -> Vec<String> {
        match plan {
            Route::Copied(plan) => plan.edited_files(),
            Route::JoinedOnHost(plan) => plan.edited_files(),
        }
    }

    async fn apply(&self, plan: Self::Plan, call: &Call, outcome: &mut Outcome) -> Result<()> {
        let applied = match plan {
            Route::Copied(plan) => return self.destination().apply(*plan, call, outcome).await,
            Route::JoinedOnHost(plan) => plan.apply(call).await?,
        };
        if let Some(verdict) = &applied.validation {
            let (stdout, stderr) = (verdict.stdout_text(), verdict.stderr_text());
            outcome.set("validation", map! { "rc" => verdict.rc, "stdout" => stdout, "stderr" => stderr });
        }
        applied.record(outcome);
        Ok(())
    }
}

impl Assemble {
    fn destination(&self) -> Destination {
        Destination {
            dest: self.dest.clone(),
            force: true,
            follow: self.follow.unwrap_or(false),
            directory_mode: self.directory_mode.clone(),
            options: self.options.clone(),
        }
    }

    async fn observe_on_host(&self, context: &Context) -> Result<(ManagedFile, Source)> {
        if self.force.is_some() || self.follow.is_some() || self.directory_mode.is_some() {
            return Err(Error::failed("force, follow and directory_mode need remote_src to be false"));
        }
        let (folder, dest) =
            (context.observer.expand(&self.src).await?, self.destination().path(context).await?);
        let (fragments, mut file) = try_join!(
            self.fragments_on_host(context, &folder),
            ManagedFile::hash(context, &dest, AtLink::Replace, &self.options)
        )?;
        let source = self.join(fragments, folder);
        file.fetch_preview(context, &source).await?;
        Ok((file, source))
    }

    fn chosen(&self, names: impl IntoIterator<Item = String>) -> Result<Vec<String>> {
        let pattern = regex::compile(self.regexp.as_deref().unwrap_or_default(), Flags::default())?;
        let mut chosen = Vec::new();
        for name in names {
            if pattern.is_match(&name)? && !(self.ignore_hidden && name.starts_with('.')) {
                chosen.push(name);
            }
        }
        chosen.sort();
        Ok(chosen)
    }

    async fn fragments_on_host(&self, context: &Context, folder: &str) -> Result<Vec<Vec<u8>>> {
        let host = &context.observer;
        let entries = host
            .list(folder)
            .await?
            .ok_or_else(|| Error::failed(format!("Source ({folder}) is not a directory")))?;
        let mut names = Vec::new();
        for entry in entries {
            let linked = match entry.stat.is_link() {
                true => host.stat(&paths::join(folder, &entry.path), Links::Follow).await.unwrap_or_default(),
                false => None,
            };
            names.extend(linked.unwrap_or(entry.stat).is_file().then_some(entry.path));
        }
        let files: Vec<_> = self.chosen(names)?.iter().map(|name| paths::join(folder, name)).collect();
        Ok(try_join_all(files.iter().map(|file| host.read(file))).await?.into_iter().flatten().collect())
    }

    async fn local_fragments(&self, context: &Context) -> Result<Vec<Vec<u8>>> {
        let folder = context.find_file("files", &self.src)?;
        let listed = std::fs::read_dir(&folder).and_then(Iterator::collect::<std::io::Result<Vec<_>>>);
        let files = listed.with_context(|| format!("cannot list {}", folder.display()))?;
        let files = files.into_iter().filter(|entry| entry.path().is_file());
        let mut fragments = Vec::new();
        for name in self.chosen(files.map(|entry| entry.file_name().to_string_lossy().into_owned()))? {
            fragments
                .push(Source::local(context, &folder.join(name), self.decrypt).await?.read(context).await?);
        }
        Ok(fragments)
    }

    fn join(&self, mut fragments: Vec<Vec<u8>>, origin: String) -> Source {
        let mut delimiter = encoding::unescape(self.delimiter.as_bytes());
        // With fragments from the controller, Ansible adds the newline even to a delimiter that has one.
        if !delimiter.is_empty() && (!self.remote_src || !delimiter.ends_with(b"\n")) {
            delimiter.push(b'\n');
        }
        for fragment in fragments.iter_mut().rev().skip(1).filter(|fragment| !fragment.ends_with(b"\n")) {
            fragment.push(b'\n');
        }
        Source { origin: Some(origin), ..Source::bytes(fragments.join(&delimiter[..])) }
    }
}
