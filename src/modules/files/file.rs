//! `file`

use std::collections::HashSet;

use futures_util::{join, try_join};

use super::attributes::{Attributes, Wanted, describe, state_name};
use super::folders;
use super::metadata::look_up;
use super::paths::{self, HostPath};
use super::times::{TimeArguments, Times};
use super::together::together;
use crate::error::{Error, Result};
use crate::modules::{Call, Context, Decision, Diff, Module, Outcome, Place, Resource, arguments, choices};
use crate::target::{Command, Entry, Links, Stat};
use crate::value::{Map, Value, map};

pub const MODULE: Module = Module::resource::<File>(
    "ansible.builtin.file",
    "Create or remove a folder, a link or an empty file, or set a file's attributes.",
    Place::Host,
)
.rehearsable();

choices! {
    enum State {
        Absent = "absent", Directory = "directory", File = "file", Hard = "hard", Link = "link", Touch = "touch",
    }
}

arguments! {
    struct File {
        /// The file, folder or link.
        path: HostPath = aliases(&["dest", "name"]),
        /// What `path` should be; by default, what it is. `file` creates nothing, and `absent` removes a folder with all it holds.
        state: Option<State> = not_null(),
        /// What a link points to.
        src: Option<HostPath>,
        /// Also set the attributes of everything in the folder.
        recurse: bool = default("false"),
        /// Make a link although its target is missing, or in place of a file or an empty folder.
        force: bool = default("false"),
        /// Set the attributes of what a symbolic link points to.
        follow: bool = default("true"),
        times: TimeArguments,
        attributes: Attributes,
    }
}

struct Observed {
    state: State,
    path: String,
    src: Option<String>,
    /// What is at `path` itself.
    own: Option<Stat>,
    /// The file whose attributes count: `path`, or what it points to.
    subject: (String, Option<Stat>),
    /// What `path` leads to, whatever `follow` says.
    followed: Option<Stat>,
    /// What `src` leads to.
    source: Option<Stat>,
    /// What the folder holds, where that matters.
    inside: Vec<(String, Stat)>,
    /// What the links in the folder lead to, where that matters.
    linked: Vec<(String, Stat)>,
    real_src: Option<String>,
    diff_mode: bool,
    wanted: Wanted,
    times: Times,
}

enum Step {
    Remove,
    MakeDirectory,
    MakeFile,
    Link { to: String, hard: bool, over_folder: bool },
}

struct Plan {
    step: Option<Step>,
    path: String,
    /// Files that get the attributes after the step.
    adjust: Vec<(String, Links)>,
    /// Files that get the times. Those of a link go to what it leads to.
    stamp: Vec<String>,
    wanted: Wanted,
    times: Times,
}

impl Resource for File {
    type Observed = Observed;
    type Plan = Plan;

    async fn observe(&self, context: &Context) -> Result<Observed> {
        let path = self.path.expand(context).await?;
        let src = HostPath::expand_optional(self.src.as_ref(), context).await?;
        if self.recurse {
            self.attributes.refuse_flags("recurse")?;
        }
        let mut observed = self.look(context, path, src.clone()).await?;
        if self.src.is_some() && src.is_none() && matches!(observed.state, State::Link | State::Hard) {
            return Err(Error::failed("src is empty").with_hint("name what the link should point to"));
        }
        // A hard link into a folder takes its source's name.
        if let (None | Some(State::Hard), Some(src), Some(stat)) = (self.state, &src, &observed.followed)
            && stat.is_dir()
        {
            let inner = paths::join(&observed.path, paths::file_name(src));
            observed = self.look(context, inner, Some(src.clone())).await?;
        }
        let is_folder = observed.own.as_ref().is_some_and(Stat::is_dir);
        match observed.state {
            State::Link if is_folder => {
                observed.inside = contents(context, &observed.path, Some(1), Links::Keep).await?
            }
            State::Absent if is_folder && context.diff_mode => {
                observed.inside = contents(context, &observed.path, None, Links::Keep).await?;
                observed.linked = follow_links(context, &observed.inside).await?;
            }
            State::Directory if self.recurse && (self.follow || observed.times.are_set()) => {
                observed.linked = follow_links(context, &observed.inside).await?
            }
            // A new hard link is to the text of a symbolic one, read from the working folder as in Ansible.
            State::Hard
                if self.follow
                    && observed.own.is_none()
                    && let Some(src) = &observed.src =>
            {
                observed.real_src =
                    look_up(context, src, Links::Keep).await?.and_then(|stat| stat.link_target);
            }
            _ => {}
        }
        Ok(observed)
    }

    fn decide(&self, observed: Observed) -> Result<Decision<Plan>> {
        let Observed { state, own, subject: (real_path, subject), .. } = &observed;
        // These two report the file that a link leads to; the others report the link.
        let (path, shown) = match state {
            State::File | State::Directory => (real_path, subject),
            _ => (&observed.path, own),
        };
        let step = match self.step(&observed) {
            Ok(step) => step,
            Err(message) => {
                let mut failure =
                    Outcome::failure(message).with("path", path).with_fields(describe(shown.as_ref()));
                failure.warnings = observed.wanted.unknown_accounts();
                if let Some(src) = &observed.src {
                    failure.fields.extend(map! { "dest" => path, "src" => src });
                }
                let missing = *state == State::File && shown.is_none();
                return Ok(Decision::keep(if missing { failure.with("state", "absent") } else { failure }));
            }
        };
        let mut outcome = match state {
            State::Link | State::Hard => Outcome::ok().with("dest", path).with(
                "src",
                observed.src.clone().or_else(|| {
                    own.as_ref()?.link_target.clone().filter(|_| self.follow && observed.followed.is_some())
                }),
            ),
            State::Touch => Outcome::ok().with("dest", path),
            State::Absent => Outcome::ok().with("path", path).with("state", "absent"),
            State::File | State::Directory => Outcome::ok().with("path", path),
        };
        outcome.fields.extend(describe(shown.as_ref()));
        outcome.warnings = observed.wanted.unknown_accounts();

        let Observed { wanted, times, followed, inside, linked, .. } = &observed;
        let differs = |stat: &Stat| !wanted.change(stat).is_empty();
        let (mut adjust, mut stamp) = (Vec::new(), Vec::new());
        if *state != State::Absent {
            if step.is_some() || subject.as_ref().is_some_and(differs) {
                // A hard link to a symbolic one is not followed.
                adjust.push(match step {
                    Some(Step::Link { hard: true, .. }) => (real_path.clone(), Links::Keep),
                    _ => (path.clone(), Links::follow_if(self.follow)),
                });
            }
            if step.is_some() || followed.as_ref().is_some_and(|stat| times.differ_from(stat)) {
                stamp.push(path.clone());
            }
        }
        if *state == State::Directory {
            let reached = inside.iter().chain(linked.iter().filter(|_| self.follow));
            let differing = reached.filter(|(_, stat)| differs(stat));
            adjust.extend(differing.map(|(path, stat)| (path.clone(), Links::follow_if(!stat.is_link()))));
            let dated =
                inside.iter().chain(linked).filter(|(_, stat)| !stat.is_link() && times.differ_from(stat));
            stamp.extend(dated.map(|(path, _)| path.clone()));
        }
        let diff = diff(&observed, path, shown.as_ref(), step.as_ref());
        if observed.diff_mode && (step.is_some() || *state != State::Absent) {
            outcome.set("diff", diff.field());
        }
        if step.is_none() && adjust.is_empty() && stamp.is_empty() {
            return Ok(Decision::keep(outcome));
        }
        let plan =
            Plan { step, path: path.clone(), adjust, stamp, times: observed.times, wanted: observed.wanted };
        Ok(Decision::change(plan, outcome.with_diff(diff)))
    }

    fn edited_files(&self, plan: &Plan) -> Vec<String> {
        // Making a folder twice does no harm.
        if matches!(plan.step, Some(Step::MakeDirectory)) { Vec::new() } else { vec![plan.path.clone()] }
    }

    async fn apply(&self, plan: Plan, call: &Call, outcome: &mut Outcome) -> Result<()> {
        let (path, target) = (&plan.path, &call.target);
        match &plan.step {
            Some(Step::Remove) => {
                let diff = outcome.fields.remove("diff").map(|diff| ("diff".into(), diff));
                outcome.fields = map! { "path" => path, "state" => "absent" };
                outcome.fields.extend(diff);
                return target.remove(path).await;
            }
            Some(Step::MakeDirectory) => {
                let parent = paths::parent(path.trim_end_matches('/'));
                if plan.times.are_set() && !target.exists(parent).await? {
                    return Err(Error::failed(format!(
                        "cannot set the times of {path}, as {parent} is missing too"
                    ))
                    .with_hint("create the folder above it first"));
                }
                folders::create(call, path, &plan.wanted).await?;
            }
            // Not a write of empty content, which would destroy a file that has appeared meanwhile.
            Some(Step::MakeFile) => {
                target
                    .run(Command::new("touch").arg(paths::operand(path)))
                    .await?
                    .require_success("touch")?;
            }
            Some(Step::Link { to, hard, over_folder }) => {
                if *over_folder {
                    target
                        .run(Command::new("rmdir").arg(paths::operand(path)))
                        .await?
                        .require_success("rmdir")?;
                }
                if *hard { target.hard_link(path, to).await } else { target.symlink(path, to).await }?;
            }
            None => {}
        }
        let (wanted, times) = (&plan.wanted, plan.times);
        for links in [Links::Keep, Links::Follow] {
            let files = plan.adjust.iter().filter(|(_, how)| *how == links).map(|(path, _)| path.clone());
            let enforced = wanted.enforce(call, &files.collect::<Vec<_>>(), links).await;
            // A new file that cannot have its owner is worse than none.
            if enforced.is_err() && matches!(plan.step, Some(Step::MakeFile)) {
                target.remove(path).await?;
            }
            enforced?;
        }
        let stamps = plan.stamp.iter().filter(|_| times.are_set()).map(|path| async move {
            match look_up(call, path, Links::Follow).await? {
                Some(stat) => times.apply(call, path, &stat).await,
                None => Ok(()),
            }
        });
        together(stamps).await?;
        outcome.fields.extend(describe(target.stat(path, Links::Keep).await?.as_ref()));
        Ok(())
    }
}

impl File {
    async fn look(&self, context: &Context, path: String, src: Option<String>) -> Result<Observed> {
        let host = &context.observer;
        let removing = self.state == Some(State::Absent);
        // A link that leads in a circle, or out of reach, can still be replaced or removed.
        let follow = async |is_link: bool| {
            if !is_link || removing {
                return Result::Ok(None);
            }
            let (real_path, stat) = join!(host.realpath(&path), host.stat(&path, Links::Follow));
            Ok(Some((real_path?, stat.unwrap_or_default())))
        };
        let source = async {
            match &src {
                Some(src) if self.state == Some(State::Hard) => host.stat(src, Links::Follow).await,
                Some(src) => Ok(host
                    .stat(&paths::join(paths::parent(&path), src), Links::Follow)
                    .await
                    .unwrap_or_default()),
                None => Ok(None),
            }
        };
        let inside = async {
            if self.recurse {
                contents(context, &path, None, Links::follow_if(self.follow)).await
            } else {
                Ok(Vec::new())
            }
        };
        // The owner of a file that is to go may well be gone already.
        let no_attributes = Attributes::default();
        let attributes = if removing { &no_attributes } else { &self.attributes };
        let default_time = if self.state == Some(State::Touch) { "now" } else { "preserve" };
        let (own, followed, source, inside, wanted, times) = try_join!(
            look_up(context, &path, Links::Keep),
            // Where a link is expected, this saves a round trip.
            follow(self.state == Some(State::Link)),
            source,
            inside,
            attributes.resolve(context, &path),
            self.times.resolve(context, default_time),
        )?;
        let state = self.state.unwrap_or(match state_name(own.as_ref()) {
            "link" => State::Link,
            "hard" => State::Hard,
            "directory" => State::Directory,
            "absent" if self.recurse => State::Directory,
            _ => State::File,
        });
        let is_link = own.as_ref().is_some_and(Stat::is_link);
        let beyond = match followed {
            Some(followed) => is_link.then_some(followed),
            None => follow(is_link).await?,
        };
        let followed = beyond.as_ref().map_or_else(|| own.clone(), |(_, stat)| stat.clone());
        let subject = beyond.filter(|_| self.follow).unwrap_or_else(|| (path.clone(), own.clone()));
        let (linked, real_src, diff_mode) = (Vec::new(), None, context.diff_mode);
        Ok(Observed {
            state,
            path,
            src,
            own,
            subject,
            followed,
            source,
            inside,
            linked,
            real_src,
            diff_mode,
            wanted,
            times,
        })
    }

    /// What must be created or removed, or why the task cannot be done.
    fn step(&self, observed: &Observed) -> Result<Option<Step>, String> {
        let Observed { state, path, own, subject: (real_path, subject), .. } = observed;
        if self.recurse && *state != State::Directory {
            return Err("recurse option requires state to be 'directory'".into());
        }
        if observed.src.is_some() && !matches!(state, State::Link | State::Hard) {
            return Err("src option requires state to be 'link' or 'hard'".into());
        }
        if let Some(link) = self.broken_link(observed).filter(|_| observed.times.are_set()) {
            return Err(format!("cannot set the times of {link}, which is a link to nothing"));
        }
        let needs_target = observed.times.are_set() || (self.follow && !observed.wanted.is_empty());
        match (state, state_name(subject.as_ref())) {
            (State::Absent, _) if paths::normalize(path) == "/" => Err("refusing to remove /".into()),
            (State::Absent, _) => Ok(own.as_ref().map(|_| Step::Remove)),
            (State::Directory | State::Touch, _) if path.is_empty() => Err("the path is empty".into()),
            (State::Touch, _) if own.is_none() => Ok(Some(Step::MakeFile)),
            (State::Touch, _) if observed.followed.is_none() && needs_target => {
                Err(format!("{path} is a link to nothing, so there is no file to touch"))
            }
            (State::Directory, "absent") => Ok(Some(Step::MakeDirectory)),
            (State::Touch, _) | (State::File, "file" | "hard") | (State::Directory, "directory") => Ok(None),
            (State::File, found) => Err(format!("file ({real_path}) is {found}, cannot continue")),
            (State::Directory, found) => Err(format!("{real_path} already exists as a {found}")),
            (State::Link, _) => self.symbolic_link(observed),
            (State::Hard, _) => self.hard_link(observed),
        }
    }

    /// A link that the task would date, and that leads nowhere.
    fn broken_link<'a>(&self, observed: &'a Observed) -> Option<&'a String> {
        let Observed { state, path, src, source, followed, inside, linked, .. } = observed;
        match state {
            State::Link if !self.follow => {
                if src.is_some() { source } else { followed }.is_none().then_some(path)
            }
            State::Directory => {
                let whole: HashSet<_> = linked.iter().map(|(path, _)| path).collect();
                inside
                    .iter()
                    .find(|(path, stat)| stat.is_link() && !whole.contains(path))
                    .map(|(path, _)| path)
            }
            _ => None,
        }
    }

    fn symbolic_link(&self, observed: &Observed) -> Result<Option<Step>, String> {
        let (path, found) = (&observed.path, state_name(observed.own.as_ref()));
        let Some(src) = &observed.src else {
            return if found == "link" {
                Ok(None)
            } else {
                Err("src is required for creating new symlinks".into())
            };
        };
        match found {
            _ if observed.source.is_none() && !self.force => Err(format!(
                "src file does not exist: {}; set force to create the link all the same",
                paths::join(paths::parent(path), src)
            )),
            "file" | "hard" | "directory" if !self.force => {
                Err(format!("refusing to convert from {found} to symlink for {path}"))
            }
            "directory" if !observed.inside.is_empty() => {
                Err(format!("the directory {path} is not empty, refusing to convert it"))
            }
            _ if observed.own.as_ref().and_then(|stat| stat.link_target.as_ref()) == Some(src) => Ok(None),
            _ => Ok(Some(Step::Link { to: src.clone(), hard: false, over_folder: found == "directory" })),
        }
    }

    fn hard_link(&self, observed: &Observed) -> Result<Option<Step>, String> {
        let found = state_name(observed.own.as_ref());
        let Some(src) = &observed.src else {
            return if found == "hard" {
                Ok(None)
            } else {
                Err("src is required for creating new hardlinks".into())
            };
        };
        let source = observed.source.as_ref().ok_or("src does not exist")?;
        let is_source = |stat: &Stat| (stat.device, stat.inode) == (source.device, source.inode);
        let adjusts = observed.times.are_set() || !observed.wanted.is_empty();
        match &observed.own {
            Some(own) if own.is_dir() => Err(format!("{} already exists as a directory", observed.path)),
            Some(own) if own.nlink > 1 && is_source(own) => Ok(None),
            // Ansible is content with a symbolic link to the source.
            Some(own) if own.link_target.as_ref() == Some(src) => Ok(None),
            // Ansible would give the attributes to the file that the old link led to.
            Some(own)
                if own.is_link()
                    && self.follow
                    && adjusts
                    && !observed.followed.as_ref().is_some_and(is_source) =>
            {
                Err(format!(
                    "{} is a symbolic link to another file; set follow to false to replace it",
                    observed.path
                ))
            }
            Some(own) if !own.is_link() && !self.force => {
                Err(format!("Cannot link, {found} exists at destination"))
            }
            _ => Ok(Some(Step::Link {
                to: observed.real_src.as_ref().unwrap_or(src).clone(),
                hard: true,
                over_folder: false,
            })),
        }
    }
}

async fn contents(
    context: &Context,
    folder: &str,
    depth: Option<u32>,
    links: Links,
) -> Result<Vec<(String, Stat)>> {
    let entries = context.observer.walk(folder, depth, links).await?.unwrap_or_default();
    Ok(entries.into_iter().map(|Entry { path, stat }| (paths::join(folder, &path), stat)).collect())
}

/// What each link among `files` leads to, if anything.
async fn follow_links(context: &Context, files: &[(String, Stat)]) -> Result<Vec<(String, Stat)>> {
    let links = files.iter().filter(|(_, stat)| stat.is_link()).map(|(path, _)| async move {
        Ok::<_, Error>(look_up(context, path, Links::Follow).await?.map(|stat| (path.clone(), stat)))
    });
    Ok(together(links).await?.into_iter().flatten().collect())
}

fn diff(observed: &Observed, path: &str, shown: Option<&Stat>, step: Option<&Step>) -> Diff {
    let (mut before, mut after) = (map! { "path" => path }, map! { "path" => path });
    let mut note = |field: &str, old: Value, new: Value| {
        if old != new {
            before.insert(field, old);
            after.insert(field, new);
        }
    };
    note("state", state_name(shown).into(), observed.state.as_str().into());
    if let (Some(Step::Link { to, .. }), Some(old)) = (step, shown.and_then(|stat| stat.link_target.as_ref()))
    {
        note("src", old.into(), to.into());
    }
    if let (None, Some(stat)) = (step, &observed.subject.1) {
        if let Times::At { access, modification, .. } = observed.times {
            note("atime", stat.atime.into(), access.unwrap_or(stat.atime).into());
            note("mtime", stat.mtime.into(), modification.unwrap_or(stat.mtime).into());
        }
        let change = observed.wanted.change(stat);
        before.extend(change.before);
        after.extend(change.after);
    }
    if matches!(step, Some(Step::Remove)) && shown.is_some_and(Stat::is_dir) {
        let reached = observed.inside.iter().chain(&observed.linked);
        let folders: HashSet<_> = reached.filter(|(_, stat)| stat.is_dir()).map(|(path, _)| path).collect();
        let listed = |wanted: bool| -> Value {
            observed
                .inside
                .iter()
                .map(|(path, _)| path)
                .filter(|path| folders.contains(path) == wanted)
                .collect()
        };
        let content: Map = map! { "directories" => listed(true), "files" => listed(false) };
        before.insert("path_content", content);
    }
    Diff::new("", before, after)
}
