//! `assemble`

use futures_util::future::try_join_all;
use futures_util::try_join;

use super::paths;
use super::placement::{Destination, Placement, Spot};
use super::source::Source;
use crate::error::{Context as _, Error, Result};
use crate::files::encoding;
use crate::modules::{Call, Context, Decision, Module, Outcome, Place, Resource, arguments};
use crate::python::regex::{self, Flags};
use crate::target::{Algorithm, Links};

pub const MODULE: Module = Module::resource::<Assemble>(
    "ansible.builtin.assemble",
    "Join the files of a folder, in order of name, into one.",
    Place::Host,
)
.rehearsable();

arguments! {
    struct Assemble {
        /// The folder of fragments.
        src: String,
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
        destination: Destination,
    }
}

impl Resource for Assemble {
    type Observed = (Spot, Source, Option<String>);
    type Plan = Placement;

    async fn observe(&self, context: &Context) -> Result<Self::Observed> {
        let fragments = async {
            if self.remote_src {
                self.fragments_on_host(context).await
            } else {
                self.local_fragments(context).await
            }
        };
        let (fragments, mut place) =
            try_join!(fragments, self.destination.observe(context, None, &self.destination.options))?;
        let source = Source { origin: Some(self.src.clone()), ..Source::bytes(self.join(fragments)) };
        place.file.preview(context, &source).await?;
        let md5 = source.digest(context, Algorithm::Md5).await?;
        Ok((place, source, md5))
    }

    fn decide(&self, (place, source, md5): Self::Observed) -> Result<Decision<Placement>> {
        let Decision { outcome, plan } = self.destination.decide(place, source)?;
        Ok(Decision { outcome: outcome.with("src", &self.src).with("md5sum", md5).with("msg", "OK"), plan })
    }

    async fn apply(&self, plan: Placement, call: &Call, outcome: &mut Outcome) -> Result<()> {
        self.destination.apply(plan, call, outcome).await
    }
}

impl Assemble {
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

    async fn fragments_on_host(&self, context: &Context) -> Result<Vec<Vec<u8>>> {
        let host = &context.observer;
        let folder = host.expand(&self.src).await?;
        let entries = host
            .list(&folder)
            .await?
            .ok_or_else(|| Error::failed(format!("Source ({folder}) is not a directory")))?;
        let mut names = Vec::new();
        for entry in entries {
            let linked = match entry.stat.is_link() {
                true => host.stat(&paths::join(&folder, &entry.path), Links::Follow).await?,
                false => None,
            };
            names.extend(linked.unwrap_or(entry.stat).is_file().then_some(entry.path));
        }
        let files: Vec<_> = self.chosen(names)?.iter().map(|name| paths::join(&folder, name)).collect();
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

    fn join(&self, mut fragments: Vec<Vec<u8>>) -> Vec<u8> {
        let mut delimiter = encoding::unescape(self.delimiter.as_bytes());
        // With fragments from the controller, Ansible adds the newline even to a delimiter that has one.
        if !delimiter.is_empty() && (!self.remote_src || !delimiter.ends_with(b"\n")) {
            delimiter.push(b'\n');
        }
        for fragment in fragments.iter_mut().rev().skip(1).filter(|fragment| !fragment.ends_with(b"\n")) {
            fragment.push(b'\n');
        }
        fragments.join(&delimiter[..])
    }
}
