//! Copies a folder with all it holds, from the controller or within the host. Nothing is ever removed.

use std::fs;
use std::os::unix::fs::MetadataExt;
use std::path::{Path, PathBuf};

use futures_util::future::try_join_all;
use futures_util::try_join;

use super::attributes::{Attributes, Wanted, describe, state_name};
use super::managed::{FileOptions, FilePlan, ManagedFile};
use super::placement::Destination;
use super::source::{Source, local_bits};
use super::{folders, paths};
use crate::error::{Context as _, Error, Result};
use crate::modules::{Call, Context, Decision, Diff, Outcome};
use crate::target::{Algorithm, Entry, Links, Stat};
use crate::value::{Value, map};

/// One thing that should be at the destination.
enum Item {
    /// `bits` is the mode for a new folder whose attributes give none. `enforced` also adjusts an old one.
    Folder {
        attributes: Attributes,
        bits: Option<u32>,
        enforced: bool,
    },
    File {
        source: Source,
        options: FileOptions,
        bits: Option<u32>,
    },
    Link {
        to: String,
        attributes: Attributes,
    },
}

enum Seen {
    Folder { path: String, stat: Option<Stat>, wanted: Wanted, enforced: bool },
    File(Box<ManagedFile>, Source),
    Link { path: String, stat: Option<Stat>, wanted: Wanted, to: String },
}

enum Step {
    CreateFolder(String, Wanted),
    Write(Box<FilePlan>),
    Link(String, String),
    Adjust(String, Wanted, Links),
}

pub struct Tree {
    src: String,
    dest: String,
    seen: Vec<Seen>,
}

pub struct TreePlan {
    dest: String,
    steps: Vec<Step>,
}

impl Tree {
    /// With `whole`, the folder itself goes into the destination, and otherwise what it holds.
    pub async fn local(
        context: &Context,
        folder: &Path,
        whole: bool,
        follow: bool,
        decrypt: bool,
        destination: &Destination,
    ) -> Result<Self> {
        let dest = paths::join(&destination.path(context).await?, "");
        let subfolder =
            |enforced| Item::Folder { attributes: destination.folder_attributes(), bits: None, enforced };
        let mut items = vec![(dest.clone(), subfolder(false))];
        let mut top = dest.clone();
        if let Some(name) = folder.file_name().filter(|_| whole) {
            top = paths::join(&dest, &name.to_string_lossy());
            items.push((top.clone(), subfolder(true)));
        }
        let mut found = Vec::new();
        list_local(folder, follow, &mut Vec::new(), &mut found)
            .with_context(|| format!("cannot list {}", folder.display()))?;
        for (path, link) in found {
            let item = match link {
                Some(to) => {
                    Item::Link { to: text_of(&to)?.to_owned(), attributes: link_attributes(destination) }
                }
                None if path.is_dir() => subfolder(true),
                None => Item::File {
                    source: Source::local(context, &path, decrypt).await?,
                    options: destination.options_for(Some(local_bits(&path)?)),
                    bits: None,
                },
            };
            items.push((paths::join(&top, text_of(path.strip_prefix(folder).unwrap_or(&path))?), item));
        }
        Self::observe(context, folder.display().to_string(), dest, items).await
    }

    /// As in Ansible, copies keep their source's mode, and `mode` is for the top folder alone.
    pub async fn on_host(
        context: &Context,
        src: &str,
        stat: &Stat,
        follow: bool,
        destination: &Destination,
    ) -> Result<Self> {
        let host = &context.observer;
        let dest = destination.path(context).await?;
        let top = paths::join(&dest, paths::file_name(src));
        let owners = link_attributes(destination);
        let outer = destination.options_for(Some(stat.mode())).attributes;
        let mut items = Vec::new();
        if !src.ends_with('/') {
            let attributes = destination.folder_attributes();
            items.push((dest.clone(), Item::Folder { attributes, bits: None, enforced: false }));
        }
        items
            .push((top.clone(), Item::Folder { attributes: outer, bits: Some(stat.mode()), enforced: true }));
        let entries = host.walk(src, None, Links::follow_if(follow)).await?.unwrap_or_default();
        let (top, owners) = (&top, &owners);
        let inner = entries.into_iter().map(|Entry { path: relative, stat }| async move {
            let path = paths::join(src, &relative);
            let followed =
                if follow && stat.is_link() { host.stat(&path, Links::Follow).await? } else { None };
            let stat = followed.unwrap_or(stat);
            let (attributes, bits) = (owners.clone(), Some(stat.mode()));
            let item = match stat.link_target {
                Some(to) => Item::Link { to, attributes },
                None if stat.is_dir() => Item::Folder { attributes, bits, enforced: true },
                None => {
                    let checksum = host.hash(&path, Algorithm::Sha1).await?;
                    let checksum =
                        checksum.ok_or_else(|| Error::failed(format!("{path} is not a readable file")))?;
                    let options = FileOptions { attributes, ..destination.options.clone() };
                    Item::File { source: Source::on_host(&path, checksum, stat.size), options, bits }
                }
            };
            Ok::<_, Error>((paths::join(top, &relative), item))
        });
        items.extend(try_join_all(inner).await?);
        Self::observe(context, src.to_owned(), top.clone(), items).await
    }

    async fn observe(
        context: &Context,
        src: String,
        dest: String,
        items: Vec<(String, Item)>,
    ) -> Result<Self> {
        let seen = try_join_all(items.into_iter().map(|(path, item)| see(context, path, item))).await?;
        Ok(Self { src, dest, seen })
    }

    pub fn decide(self, force: bool) -> Result<Decision<TreePlan>> {
        let mut outcome = Outcome::ok().with_fields(map! {
            "dest" => &self.dest, "src" => self.src, "checksum" => Value::Null, "md5sum" => Value::Null,
        });
        let (mut steps, mut adjustments) = (Vec::new(), Vec::new());
        let state = |path: &str, before: &str, after: &str| {
            Diff::new(
                "",
                map! { "path" => path, "state" => before },
                map! { "path" => path, "state" => after },
            )
        };
        for seen in self.seen {
            match seen {
                Seen::Folder { path, stat: None, wanted, .. } => {
                    outcome.diffs.push(state(&path, "absent", "directory"));
                    steps.push(Step::CreateFolder(path, wanted));
                }
                Seen::Folder { path, stat: Some(stat), .. } if !stat.is_dir() => {
                    return Err(Error::failed(format!(
                        "{path} already exists as a {}",
                        state_name(Some(&stat))
                    )));
                }
                Seen::Folder { path, stat: Some(stat), wanted, enforced } => {
                    if path == self.dest {
                        outcome.fields.extend(describe(Some(&stat)));
                    }
                    let change = wanted.change(&stat);
                    if enforced && !change.is_empty() {
                        outcome.diffs.push(Diff::new(
                            format!("{path} (file attributes)"),
                            change.before,
                            change.after,
                        ));
                        adjustments.push(Step::Adjust(path, wanted, Links::Follow));
                    }
                }
                Seen::File(file, _) if file.exists() && !force => {}
                Seen::File(file, source) => {
                    let decision = file.decide_copy(&source);
                    outcome.diffs.extend(decision.outcome.diffs);
                    steps.extend(decision.plan.map(|plan| Step::Write(Box::new(plan))));
                }
                Seen::Link { path, stat, wanted, to } => {
                    let kept = stat.as_ref().filter(|stat| !force || stat.link_target.as_ref() == Some(&to));
                    if kept.is_none() {
                        outcome.diffs.push(state(&path, state_name(stat.as_ref()), "link"));
                        steps.push(Step::Link(path.clone(), to));
                    }
                    if kept.is_none_or(|stat| force && !wanted.change(stat).is_empty()) {
                        adjustments.push(Step::Adjust(path, wanted, Links::Keep));
                    }
                }
            }
        }
        steps.extend(adjustments);
        Ok(if steps.is_empty() {
            Decision::keep(outcome)
        } else {
            Decision::change(TreePlan { dest: self.dest, steps }, outcome)
        })
    }
}

impl TreePlan {
    pub async fn apply(self, call: &Call, outcome: &mut Outcome) -> Result<()> {
        for step in self.steps {
            match step {
                Step::CreateFolder(path, wanted) => folders::create(call, &path, &wanted).await?,
                Step::Write(file) => drop(file.apply(call).await?),
                Step::Link(path, to) => call.target.symlink(&path, &to).await?,
                Step::Adjust(path, wanted, links) => drop(wanted.enforce(call, &[path], links).await?),
            }
        }
        outcome.fields.extend(describe(call.target.stat(&self.dest, Links::Follow).await?.as_ref()));
        Ok(())
    }
}

async fn see(context: &Context, path: String, item: Item) -> Result<Seen> {
    let host = &context.observer;
    Ok(match item {
        Item::Folder { attributes, bits, enforced } => {
            let (stat, mut wanted) =
                try_join!(host.stat(&path, Links::Follow), attributes.resolve(context, &path))?;
            if stat.is_none() {
                wanted.default_mode(bits);
            }
            Seen::Folder { path, stat, wanted, enforced }
        }
        Item::File { source, options, bits } => {
            let mut file = ManagedFile::hash(context, &path, Links::Keep, &options).await?;
            file.mode_when_written = bits;
            file.preview(context, &source).await?;
            Seen::File(Box::new(file), source)
        }
        Item::Link { to, attributes } => {
            let (stat, wanted) =
                try_join!(host.stat(&path, Links::Keep), attributes.resolve(context, &path))?;
            Seen::Link { path, stat, wanted, to }
        }
    })
}

fn link_attributes(destination: &Destination) -> Attributes {
    Attributes { mode: None, ..destination.folder_attributes() }
}

fn text_of(path: &Path) -> Result<&str> {
    path.to_str().ok_or_else(|| Error::failed(format!("the name of {} is not UTF-8", path.display())))
}

/// Adds each path below `folder`, parents first, with its target if it is to stay a link.
/// A link that is broken, or that leads back to a folder in `above`, always stays one.
fn list_local(
    folder: &Path,
    follow: bool,
    above: &mut Vec<(u64, u64)>,
    found: &mut Vec<(PathBuf, Option<PathBuf>)>,
) -> std::io::Result<()> {
    let identity = |path: &Path| fs::metadata(path).map(|metadata| (metadata.dev(), metadata.ino()));
    above.push(identity(folder)?);
    let mut children =
        fs::read_dir(folder)?.map(|child| Ok(child?.path())).collect::<std::io::Result<Vec<_>>>()?;
    children.sort();
    for child in children {
        let followed = follow && identity(&child).is_ok_and(|identity| !above.contains(&identity));
        let link = fs::read_link(&child).ok().filter(|_| !followed);
        let enter = link.is_none() && child.is_dir();
        found.push((child.clone(), link));
        if enter {
            list_local(&child, follow, above, found)?;
        }
    }
    above.pop();
    Ok(())
}
