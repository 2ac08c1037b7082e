//! Copies a folder with all it holds, from the controller or within the host. Nothing is ever removed.

use std::collections::{HashMap, HashSet};
use std::path::Path;

use futures_util::{join, try_join};

use super::attributes::{Attributes, Wanted, describe, state_name};
use super::listing::{Kind, Member};
use super::managed::{AtLink, FileOptions, FilePlan, ManagedFile};
use super::mode::Mode;
use super::placement::{self, Destination};
use super::source::{Source, local_bits};
use super::together::together;
use super::twins::{Twin, Twins};
use super::{folders, paths};
use crate::error::{Error, Result};
use crate::modules::{Call, Context, Decision, Diff, Outcome};
use crate::target::{Algorithm, Command, Entry, Links, Stat};
use crate::value::{Value, map};

/// `mode` stands for ACLs, and would also take away those that the copies have from the folder above.
const MIRROR: &str = r#"acl=$(ls -lnaR "$2" | grep -v ' \.\.$' | grep -q '^[^ ]*+ ' && echo mode,)
exec cp "$1" --attributes-only --preserve="${acl}timestamps,xattr" "$2" "$3""#;

/// One thing that should be at the destination.
enum Item {
    /// The attributes are for a folder that has to be created.
    Folder {
        attributes: Attributes,
        twin: Option<Twin>,
    },
    File {
        source: Source,
        options: FileOptions,
        follow: bool,
        twin: Option<Twin>,
    },
    Link {
        to: String,
        twin: Option<Twin>,
    },
    /// Attributes for whatever is at the path once the rest is done.
    Finish {
        attributes: Attributes,
        links: Links,
    },
}

enum Seen {
    Folder { stat: Option<Stat>, wanted: Wanted, twin: Option<Twin> },
    File { file: Box<ManagedFile>, source: Source, twin: Option<Twin> },
    Link { stat: Option<Stat>, to: String, is_in_place: bool, twin: Option<Twin> },
    Finish { stat: Option<Stat>, wanted: Wanted, links: Links },
}

enum Step {
    CreateFolder(Wanted),
    Write(Box<FilePlan>),
    Link(String),
    Adjust(Wanted, Links),
    /// Takes over the times, ACLs and extended attributes of the folders in this source.
    Mirror(String, Links),
}

pub struct Tree {
    outcome: Outcome,
    /// The folder that the result describes.
    dest: String,
    seen: Vec<(String, Seen)>,
    force: bool,
    twins: Twins,
}

pub struct TreePlan {
    dest: String,
    steps: Vec<(String, Step)>,
}

impl Tree {
    /// `top` names the folder to make in the destination, if any.
    pub async fn local(
        context: &Context,
        (folder, members): (&Path, Vec<Member>),
        top: &str,
        decrypt: bool,
        destination: &Destination,
    ) -> Result<Self> {
        let dest = paths::join(&destination.path(context).await?, "");
        let top = paths::join(&dest, top);
        let new_folder = || Item::Folder { attributes: destination.folder_attributes(), twin: None };
        // Ansible follows links at the destination only if the source has no subfolder.
        let is_flat = members.iter().all(|member| member.kind != Kind::Folder);
        // Ansible makes no folder for links alone.
        let needs_top = members.iter().any(|member| !matches!(member.kind, Kind::Link(_)));
        let mut items: Vec<_> = needs_top.then(|| (top.clone(), new_folder())).into_iter().collect();
        for Member { path, name, kind } in members {
            let (item, finish) = match kind {
                Kind::Folder => (new_folder(), Some((destination.folder_attributes(), Links::Follow))),
                Kind::Link(to) => {
                    let mut attributes = destination.options.attributes.clone();
                    attributes.mode = attributes.mode.clone().filter(|_| !attributes.preserves_mode());
                    (Item::Link { to, twin: None }, Some((attributes, Links::follow_if(is_flat))))
                }
                Kind::File => {
                    let source = Source::local(context, &path, decrypt).await?;
                    let options = destination.options_for(Some(local_bits(&path)?));
                    (Item::File { source, options, follow: destination.follow && is_flat, twin: None }, None)
                }
            };
            let finish = finish.map(|(attributes, links)| Item::Finish { attributes, links });
            items.extend([item].into_iter().chain(finish).map(|item| (paths::join(&top, &name), item)));
        }
        let shown = paths::join(&destination.dest.with_home(context).await?, "");
        let outcome = Outcome::ok().with("dest", shown).with("src", folder);
        Self::observe(context, outcome, dest, items, destination.force).await
    }

    /// As in Ansible, copies keep their source's mode, and `mode` is for the outermost folder alone.
    /// `owner` and `group` are for all that the destination holds.
    pub async fn on_host(
        context: &Context,
        src: &str,
        stat: &Stat,
        local_follow: Option<bool>,
        destination: &Destination,
    ) -> Result<Self> {
        let (host, twins) = (&context.observer, Twins::new(local_follow));
        let dest = destination.path(context).await?;
        let name = paths::file_name(src);
        let inner = paths::join(&dest, name);
        let owners = Attributes { mode: None, attributes: None, ..destination.folder_attributes() };
        let has_owners = owners.owner.is_some() || owners.group.is_some();
        let (old_dest, old_top, has_parent, entries, present) = try_join!(
            host.stat(&dest, Links::Follow),
            host.stat(&inner, Links::Follow),
            host.exists(paths::parent(&dest)),
            host.walk(src, None, twins.links()),
            async { if has_owners { host.walk(&inner, None, Links::Keep).await } else { Ok(None) } },
        )?;
        let is_named_folder = old_dest.is_some() || dest.ends_with('/');
        if !is_named_folder && !has_parent {
            return Err(Error::failed(format!(
                "Destination directory {} does not exist",
                paths::parent(&dest)
            )));
        }
        let outermost = if is_named_folder { inner.clone() } else { dest.clone() };
        let outcome = Outcome::ok().with_fields(map! {
            "dest" => if dest.contains('/') { outermost.clone() } else { paths::operand(&outermost) }, "src" => src, "checksum" => Value::Null, "md5sum" => Value::Null,
        });
        let mut items = Vec::new();
        if dest.ends_with('/') {
            items.push((
                dest.clone(),
                Item::Folder { attributes: destination.folder_attributes(), twin: None },
            ));
        }
        if !destination.force && (old_top.is_some() || (dest.ends_with('/') && matches!(name, "" | "."))) {
            return Self::observe(
                context,
                outcome.with("msg", "file already exists"),
                outermost,
                items,
                false,
            )
            .await;
        }
        if !dest.ends_with('/') && !name.is_empty() {
            items.push((dest.clone(), Item::Folder { attributes: Attributes::default(), twin: None }));
        }
        if !(dest.ends_with('/') && matches!(name, "" | ".")) {
            items.push((
                inner.clone(),
                Item::Folder { attributes: Attributes::default(), twin: Some(Twin::top(src, stat)) },
            ));
        }
        let (inner, entries) = (&inner, entries.unwrap_or_default());
        let names =
            entries.iter().chain(present.iter().flatten()).map(|entry| paths::join(inner, &entry.path));
        let owned: indexmap::IndexSet<_> = names.chain([inner.clone()]).filter(|_| has_owners).collect();
        let members = entries.into_iter().map(|Entry { path, stat }| async move {
            Ok::<_, Error>((
                paths::join(inner, &path),
                twin(context, paths::join(src, &path), stat, local_follow, destination).await?,
            ))
        });
        items.extend(together(members).await?);
        items.extend(
            owned
                .into_iter()
                .map(|path| (path, Item::Finish { attributes: owners.clone(), links: Links::Keep })),
        );
        let attributes = destination.options_for(Some(stat.mode())).attributes;
        items.push((
            outermost.clone(),
            Item::Finish { attributes, links: Links::follow_if(destination.follow) },
        ));
        Ok(Self { twins, ..Self::observe(context, outcome, outermost, items, true).await? })
    }

    async fn observe(
        context: &Context,
        mut outcome: Outcome,
        dest: String,
        items: Vec<(String, Item)>,
        force: bool,
    ) -> Result<Self> {
        let each = items
            .into_iter()
            .map(|(path, item)| async { see(context, &path, item).await.map(|seen| (path, seen)) });
        let (seen, stat) = try_join!(together(each), context.observer.stat(&dest, Links::Keep))?;
        outcome.fields.extend(describe(stat.as_ref()));
        Ok(Self { outcome, dest, seen, force, twins: Twins::default() })
    }

    pub fn decide(self) -> Result<Decision<TreePlan>> {
        let Self { mut outcome, dest, seen, force, mut twins } = self;
        let (mut steps, mut last_steps, mut made) = (Vec::new(), Vec::new(), HashSet::new());
        let mut claims = Claims::default();
        // What stays in a link's place gets no attributes, least of all a file that it leads to.
        let mut spared = None;
        let state = |path: &str, before: &str, after: &str| {
            Diff::new(
                "",
                map! { "path" => path, "state" => before },
                map! { "path" => path, "state" => after },
            )
        };
        for (path, seen) in seen {
            let step = match seen {
                Seen::Folder { stat: None, mut wanted, twin } => {
                    outcome.diffs.push(state(&path, "absent", "directory"));
                    if let Some(twin) = twin {
                        // It is private while it is filled, and hands down the group of a setgid folder above it.
                        let finished = wanted.with_mode(Mode::Bits(twin.stat.mode()));
                        last_steps.push((path.clone(), Step::Adjust(finished, Links::Follow)));
                        wanted = wanted.with_mode(Mode::parse(&"go-rwx".into())?);
                        if !twins.is_in_fresh_folder(&path) {
                            last_steps.push((path.clone(), Step::Mirror(twin.path, twins.links())));
                        }
                        twins.note_fresh_folder(&path);
                    }
                    Some(Step::CreateFolder(wanted))
                }
                Seen::Folder { stat: Some(stat), .. } if !stat.is_dir() => {
                    return Err(Error::failed(format!(
                        "{path} already exists as a {}",
                        state_name(Some(&stat))
                    )));
                }
                Seen::Folder { .. } => None,
                Seen::File { file, source, .. } if !force && placement::is_taken(&file, false, &source) => {
                    None
                }
                Seen::File { file, .. } if file.is_directory() => {
                    return Err(placement::folder_in_the_way(&path));
                }
                Seen::File { file, twin: Some(_), .. } if file.link.is_some() && !file.exists() => {
                    return Err(in_the_way(&path));
                }
                Seen::File { file, source, twin: Some(twin) }
                    if file.differs_from(&source) && twins.mistakes(&file, &twin) =>
                {
                    None
                }
                Seen::File { mut file, source, twin } => {
                    if let Some(twin) = &twin {
                        twins.prepare(&mut file, twin);
                    }
                    claims.add(&file, &source, twin.is_some())?;
                    let decision = file.decide_copy(&source);
                    outcome.diffs.extend(decision.outcome.diffs);
                    decision.plan.map(|plan| Step::Write(Box::new(plan)))
                }
                Seen::Link { stat: Some(_), is_in_place: true, .. } => None,
                Seen::Link { stat: Some(_), .. } if !force => {
                    spared = Some(path.clone());
                    None
                }
                Seen::Finish { .. } if spared.as_ref() == Some(&path) => None,
                Seen::Link { stat: Some(_), twin: Some(_), .. } => return Err(in_the_way(&path)),
                Seen::Link { twin: Some(twin), .. } if twins.omits_link(&path, &twin)? => None,
                Seen::Link { stat, to, .. } => {
                    outcome.diffs.push(state(&path, state_name(stat.as_ref()), "link"));
                    Some(Step::Link(to))
                }
                Seen::Finish { stat, wanted, links } => {
                    let change = stat.map(|stat| wanted.change(&stat)).filter(|change| !change.is_empty());
                    if change.is_some() || made.contains(&paths::normalize(&path)) {
                        last_steps.push((path.clone(), Step::Adjust(wanted, links)));
                    }
                    let header = format!("{path} (file attributes)");
                    outcome.diffs.extend(change.map(|change| Diff::new(header, change.before, change.after)));
                    None
                }
            };
            if let Some(step) = step {
                made.insert(paths::normalize(&path));
                steps.push((path, step));
            }
        }
        steps.extend(last_steps);
        outcome.warnings.extend(twins.warnings());
        Ok(if steps.is_empty() {
            Decision::keep(outcome)
        } else {
            Decision::change(TreePlan { dest, steps }, outcome)
        })
    }
}

impl TreePlan {
    pub fn edited_files(&self) -> Vec<String> {
        self.steps
            .iter()
            .filter(|(_, step)| matches!(step, Step::Write(_)))
            .map(|(path, _)| path.clone())
            .collect()
    }

    pub async fn apply(self, call: &Call, outcome: &mut Outcome) -> Result<()> {
        for (path, step) in self.steps {
            match step {
                Step::CreateFolder(wanted) => folders::create(call, &path, &wanted).await?,
                Step::Write(file) => drop(file.apply(call).await?),
                Step::Link(to) => call.target.symlink(&path, &to).await?,
                Step::Adjust(wanted, links) => drop(wanted.enforce(call, &[path], links).await?),
                // No primitive does this for a folder. A `cp` that is not GNU's refuses, and the copy does without.
                Step::Mirror(source, links) => {
                    let cp =
                        Command::script(MIRROR).arg(if links == Links::Follow { "-RLT" } else { "-RPT" });
                    call.target
                        .run(cp.arg(paths::operand(&paths::join(&source, "."))).arg(paths::operand(&path)))
                        .await?;
                }
            }
        }
        outcome.fields.extend(describe(call.target.stat(&self.dest, Links::Keep).await?.as_ref()));
        Ok(())
    }
}

/// The files at the destination that are written to, whichever name or link leads there.
#[derive(Default)]
struct Claims(HashMap<(u64, u64), Claim>);

struct Claim {
    path: String,
    checksum: String,
    mode: Option<u32>,
    is_written: bool,
    is_shared: bool,
}

impl Claims {
    /// Fails if one file would get two sources, of which the last would win.
    fn add(&mut self, file: &ManagedFile, source: &Source, is_twin: bool) -> Result<()> {
        let is_followed = file.link.is_some() && file.at_link == AtLink::Follow;
        let Some(stat) = file.stat.as_ref().filter(|_| file.link.is_none() || is_followed) else {
            return Ok(());
        };
        let new = Claim {
            path: file.path.clone(),
            checksum: source.checksum.clone(),
            mode: file.manner.mode,
            is_written: file.differs_from(source),
            is_shared: is_twin || is_followed,
        };
        let clashes = |old: &&Claim| {
            (old.is_shared || new.is_shared)
                && (old.is_written || new.is_written)
                && (&old.checksum, old.mode) != (&new.checksum, new.mode)
        };
        if let Some(old) = self.0.get(&(stat.device, stat.inode)).filter(clashes) {
            return Err(Error::failed(format!(
                "{} and {} are one file, but have different sources",
                old.path, new.path
            ))
            .with_hint("remove the link first with the file module"));
        }
        self.0.insert((stat.device, stat.inode), new);
        Ok(())
    }
}

/// Ansible would leave such a thing as it is, and not say so.
fn in_the_way(path: &str) -> Error {
    Error::failed(format!(
        "{path} differs from its source, and a copy within the host neither replaces nor makes a link there"
    ))
    .with_hint("remove it first with the file module")
}

/// The item that copies `path`, which is on the host.
async fn twin(
    context: &Context,
    path: String,
    stat: Stat,
    local_follow: Option<bool>,
    destination: &Destination,
) -> Result<Item> {
    let host = &context.observer;
    let twin = Twin::look(context, path, stat, local_follow).await?;
    Ok(match twin.stat.link_target.clone() {
        Some(to) => Item::Link { to, twin: Some(twin) },
        None if twin.stat.is_dir() => Item::Folder { attributes: Attributes::default(), twin: Some(twin) },
        None => {
            let Twin { path, stat, .. } = &twin;
            let checksum = host.hash(path, Algorithm::Sha1).await?;
            let checksum = checksum.ok_or_else(|| Error::failed(format!("{path} is not a readable file")))?;
            let source = Source::on_host(path, checksum, stat.size);
            let options = FileOptions { attributes: Attributes::default(), ..destination.options.clone() };
            Item::File { source, options, follow: true, twin: Some(twin) }
        }
    })
}

async fn see(context: &Context, path: &str, item: Item) -> Result<Seen> {
    let host = &context.observer;
    Ok(match item {
        Item::Folder { attributes, twin } => {
            let (stat, wanted) =
                try_join!(host.stat(path, Links::Follow), attributes.resolve(context, path))?;
            Seen::Folder { stat, wanted, twin }
        }
        Item::File { source, options, follow, twin } => {
            let mut file = placement::look(context, path, follow, &options, twin.is_some()).await?;
            file.fetch_preview(context, &source).await?;
            Seen::File { file: Box::new(file), source, twin }
        }
        Item::Link { to, twin } => {
            let stat = host.stat(path, Links::Keep).await?;
            let mut is_in_place = stat.as_ref().is_some_and(|stat| stat.link_target.as_ref() == Some(&to));
            // Within the host, a copy of what the link leads to will do.
            if let Some(twin) =
                twin.as_ref().filter(|twin| stat.is_some() && (!is_in_place || twin.is_remade))
            {
                let (new, old) =
                    try_join!(host.hash(&twin.path, Algorithm::Sha1), host.hash(path, Algorithm::Sha1))?;
                is_in_place = new.zip(old).map_or(is_in_place, |(new, old)| new == old);
            }
            Seen::Link { stat, to, is_in_place, twin }
        }
        Item::Finish { attributes, links } => {
            // A link that leads in a circle has nothing to adjust.
            let (stat, wanted) = join!(host.stat(path, links), attributes.resolve(context, path));
            Seen::Finish { stat: stat.unwrap_or_default(), wanted: wanted?, links }
        }
    })
}
