//! `file`

use futures_util::future::try_join_all;
use futures_util::{join, try_join};

use super::attributes::{Attributes, Wanted, describe, state_name};
use super::folders;
use super::paths::{self, HostPath};
use super::times::{TimeArguments, Times};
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
        state: Option<State>,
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
    /// What `src` leads to.
    source: Option<Stat>,
    /// What the folder holds, where that matters.
    inside: Vec<(String, Stat)>,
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
    /// Files that get the attributes and times after the step.
    adjust: Vec<(String, Links)>,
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
        // A hard link into a folder takes its source's name.
        if let (State::Hard, Some(src), Some(stat)) = (observed.state, &src, &observed.subject.1)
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
            }
            State::Directory if self.recurse && self.follow => {
                follow_links(context, &mut observed.inside).await?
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
                let failure =
                    Outcome::failure(message).with("path", path).with_fields(describe(shown.as_ref()));
                let missing = *state == State::File && shown.is_none();
                return Ok(Decision::keep(if missing { failure.with("state", "absent") } else { failure }));
            }
        };
        let mut outcome = match state {
            State::Link | State::Hard => Outcome::ok().with("dest", path).with("src", observed.src.clone()),
            State::Touch => Outcome::ok().with("dest", path),
            State::Absent => Outcome::ok().with("path", path).with("state", "absent"),
            State::File | State::Directory => Outcome::ok().with("path", path),
        };
        outcome.fields.extend(describe(shown.as_ref()));
        outcome.warnings = observed.wanted.unknown_accounts();

        let differs =
            |stat: &Stat| !observed.wanted.change(stat).is_empty() || observed.times.differ_from(stat);
        let mut adjust = Vec::new();
        if *state != State::Absent && (step.is_some() || subject.as_ref().is_some_and(differs)) {
            adjust.push((path.clone(), Links::follow_if(self.follow)));
        }
        if *state == State::Directory {
            let differing = observed.inside.iter().filter(|(_, stat)| differs(stat));
            adjust.extend(differing.map(|(path, stat)| (path.clone(), Links::follow_if(!stat.is_link()))));
        }
        if step.is_none() && adjust.is_empty() {
            return Ok(Decision::keep(outcome));
        }
        let outcome = outcome.with_diff(diff(&observed, path, shown.as_ref(), step.as_ref()));
        let plan = Plan { step, path: path.clone(), adjust, times: observed.times, wanted: observed.wanted };
        Ok(Decision::change(plan, outcome))
    }

    async fn apply(&self, plan: Plan, call: &Call, outcome: &mut Outcome) -> Result<()> {
        let (path, target) = (&plan.path, &call.target);
        match &plan.step {
            Some(Step::Remove) => {
                outcome.fields = map! { "path" => path, "state" => "absent" };
                return target.remove(path).await;
            }
            Some(Step::MakeDirectory) => folders::create(call, path, &plan.wanted).await?,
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
        let adjustments = plan.adjust.iter().map(|(path, links)| {
            let plan = &plan;
            async move {
                let Some(stat) = target.stat(path, *links).await? else { return Ok(()) };
                plan.wanted.change(&stat).apply(call, path, *links).await?;
                if stat.is_link() { Ok(()) } else { plan.times.apply(call, path, &stat).await }
            }
        });
        try_join_all(adjustments).await?;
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
            if !is_link || !self.follow || removing {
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
            host.stat(&path, Links::Keep),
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
        let subject = match followed {
            Some(followed) => is_link.then_some(followed),
            None => follow(is_link).await?,
        };
        let subject = subject.unwrap_or_else(|| (path.clone(), own.clone()));
        Ok(Observed { state, path, src, own, subject, source, inside, wanted, times })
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
        match (state, state_name(subject.as_ref())) {
            (State::Absent, _) if paths::normalize(path) == "/" => Err("refusing to remove /".into()),
            (State::Absent, _) => Ok(own.as_ref().map(|_| Step::Remove)),
            (State::Touch, "absent") => Ok(Some(Step::MakeFile)),
            (State::Directory, "absent") if path.is_empty() => Err("the path is empty".into()),
            (State::Directory, "absent") => Ok(Some(Step::MakeDirectory)),
            (State::Touch, _) | (State::File, "file" | "hard") | (State::Directory, "directory") => Ok(None),
            (State::File, found) => Err(format!("file ({real_path}) is {found}, cannot continue")),
            (State::Directory, found) => Err(format!("{real_path} already exists as a {found}")),
            (State::Link, _) => self.symbolic_link(observed),
            (State::Hard, _) => self.hard_link(observed),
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
        match &observed.own {
            Some(own) if (own.device, own.inode) == (source.device, source.inode) => Ok(None),
            Some(own) if !own.is_link() && !self.force => {
                Err(format!("Cannot link, {found} exists at destination"))
            }
            _ => Ok(Some(Step::Link { to: src.clone(), hard: true, over_folder: false })),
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

/// Adds what each link among `files` points to.
async fn follow_links(context: &Context, files: &mut Vec<(String, Stat)>) -> Result<()> {
    let links = files.iter().filter(|(_, stat)| stat.is_link()).map(|(path, _)| async move {
        Ok::<_, Error>(context.observer.stat(path, Links::Follow).await?.map(|stat| (path.clone(), stat)))
    });
    let followed = try_join_all(links).await?;
    files.extend(followed.into_iter().flatten());
    Ok(())
}

fn diff(observed: &Observed, path: &str, shown: Option<&Stat>, step: Option<&Step>) -> Diff {
    let (mut before, mut after) = (map! { "path" => path }, map! { "path" => path });
    let mut note = |field: &str, old: Value, new: Value| {
        if old != new {
            before.insert(field, old);
            after.insert(field, new);
        }
    };
    if step.is_some() || observed.state == State::Touch {
        note("state", state_name(shown).into(), observed.state.as_str().into());
    }
    if let (Some(Step::Link { to, .. }), Some(old)) = (step, shown.and_then(|stat| stat.link_target.as_ref()))
    {
        note("src", old.into(), to.into());
    }
    if let (None, Some(stat)) = (step, &observed.subject.1) {
        if let Times::At { access, modification } = observed.times {
            note("atime", stat.atime.into(), access.unwrap_or(stat.atime).into());
            note("mtime", stat.mtime.into(), modification.unwrap_or(stat.mtime).into());
        }
        let change = observed.wanted.change(stat);
        before.extend(change.before);
        after.extend(change.after);
    }
    if matches!(step, Some(Step::Remove)) && shown.is_some_and(Stat::is_dir) {
        let listed = |folders: bool| -> Value {
            observed
                .inside
                .iter()
                .filter(|(_, stat)| stat.is_dir() == folders)
                .map(|(path, _)| path)
                .collect()
        };
        let content: Map = map! { "directories" => listed(true), "files" => listed(false) };
        before.insert("path_content", content);
    }
    Diff::new("", before, after)
}
