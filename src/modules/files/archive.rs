//! What an archive holds and whether it is unpacked already, as the host's GNU tar or unzip tell.

use std::collections::HashSet;

use futures_util::future::try_join_all;
use futures_util::try_join;

use super::attributes::{Attributes, Wanted};
use super::metadata::look_up;
use super::paths;
use super::scratch::in_scratch_folder;
use crate::error::{Error, Result};
use crate::files::encoding;
use crate::gate;
use crate::modules::arguments::List;
use crate::modules::{Call, arguments};
use crate::python::fnmatch::{self, Syntax};
use crate::target::{Algorithm, Command, Entry, Links, Output, Stat};

arguments! {
    pub struct Unpacking {
        /// Unpack only these.
        include: List<String> = default("[]"),
        /// Patterns of what not to unpack.
        exclude: List<String> = default("[]").excludes(&["include"]),
        /// Leave a file that is newer than its copy in the archive.
        keep_newer: bool = default("false"),
        /// Further options for tar or unzip.
        extra_opts: List<String> = default("[]"),
        pub attributes: Attributes,
    }
}

const NO_LINK: &str = ": Warning: Cannot readlink";

/// `path` and `dest` are absolute paths on the host.
pub struct Archive<'a> {
    pub options: &'a Unpacking,
    pub path: String,
    pub dest: String,
}

pub struct Survey {
    /// The members that the task is about, as `list_files` reports them.
    pub names: Vec<String>,
    /// Where they go, from the destination.
    pub places: Vec<String>,
    /// Those that go elsewhere than their names say.
    pub moved: Vec<String>,
    /// One that differs, if Ansible would see none of those that do.
    pub overlooked: Option<String>,
    /// The command that unpacks them, unless they are there already.
    pub unpack: Option<Command>,
}

fn matches_any(patterns: &[String], name: &str) -> bool {
    patterns.iter().any(|pattern| fnmatch::matches(pattern, name, Syntax::Shell))
}

/// Ansible passes over a line of `zipinfo` whose mode has setuid, setgid or sticky without the right to execute.
fn all_overlooked<'a>(zipinfo: &str, mut differing: impl Iterator<Item = &'a String>) -> Option<String> {
    let is_odd = |line: &&str| line.split(' ').next().is_some_and(|mode| mode.contains(['S', 'T']));
    let odd_lines: Vec<_> = zipinfo.lines().filter(is_odd).collect();
    let is_overlooked = |name: &String| odd_lines.iter().any(|line| line.ends_with(&format!(" {name}")));
    differing.next().filter(|first| is_overlooked(first) && differing.all(is_overlooked)).cloned()
}

impl Archive<'_> {
    pub fn tar(&self, action: &str) -> Command {
        let Unpacking { include, keep_newer, extra_opts, attributes, .. } = self.options;
        let accounts = [("owner", &attributes.owner), ("group", &attributes.group)];
        let accounts = accounts
            .into_iter()
            .filter_map(|(name, account)| Some(format!("--{name}={}", account.as_ref()?)));
        // `--force-local`: a colon in the path does not name a remote machine.
        Command::from_argv([
            "tar",
            action,
            "--force-local",
            "--show-transformed-names",
            "--quoting-style=escape",
        ])
        .args(["-C", &self.dest, "-f", &self.path])
        .args(extra_opts.iter())
        .args(accounts.filter(|_| action != "--list"))
        .args((*keep_newer && action == "--extract").then_some("--keep-newer-files"))
        .args(self.tar_excludes().iter().map(|pattern| format!("--exclude={pattern}")))
        .arg("--")
        .args(include.iter())
        .env("LC_ALL", "C")
    }

    fn tar_excludes(&self) -> Vec<String> {
        self.options.exclude.iter().map(|pattern| pattern.trim_end_matches('/').to_owned()).collect()
    }

    /// Takes what `--list` and `--diff` printed. A folder that `--strip-components` takes away keeps an
    /// empty name, and so stands for the destination itself.
    pub fn survey_tar(&self, listed: &Output, compared: &Output, uid: u32) -> Survey {
        let lines = listed.stdout.split_inclusive(|byte| *byte == b'\n');
        let lines = lines.map(|line| encoding::unescape(line.strip_suffix(b"\n").unwrap_or(line)));
        let mut names: Vec<_> = lines
            .map(|line| String::from_utf8_lossy(line.strip_prefix(b"/").unwrap_or(&line)).into_owned())
            .collect();
        let excludes = self.tar_excludes();
        names.retain(|name| !matches_any(&excludes, name));

        // Attributes that the task sets itself, or that tar cannot set for this user, may differ.
        let Attributes { owner, group, mode, .. } = &self.options.attributes;
        let harmless = [
            (": Uid differs", uid != 0 || owner.is_some()),
            (": Gid differs", uid != 0 || group.is_some()),
            (": Mode differs", mode.as_ref().is_some_and(|mode| mode.is_truthy())),
            // Such as a link that stands in for a folder.
            (": File type differs", true),
            (": Not linked to ", true),
        ];
        let is_harmless = |line: &str| harmless.iter().any(|(words, may)| *may && line.contains(words));
        let is_missing = |line: &str| line.contains("Cannot") && !line.starts_with("tar: : ");
        // Ansible does not know tar's words for a missing link.
        let complaints = compared.stderr_text();
        let (links, others): (Vec<_>, Vec<_>) = complaints.lines().partition(|line| line.contains(NO_LINK));
        let differs = compared.rc > 1
            || others.into_iter().any(is_missing)
            || !compared.stdout_text().lines().all(is_harmless);
        let link = links.first().and_then(|line| Some(line.strip_prefix("tar: ")?.split_once(NO_LINK)?.0));
        Survey {
            places: names.clone(),
            names,
            moved: Vec::new(),
            overlooked: link.filter(|_| !differs).map(str::to_owned),
            unpack: differs.then(|| self.tar("--extract")),
        }
    }

    fn unzip(&self, into: &str, spared: &[String]) -> Command {
        let Unpacking { include, exclude, extra_opts, .. } = self.options;
        let literal = |name: &String| {
            name.replace('\\', r"\\").replace('[', r"\[").replace('*', r"\*").replace('?', r"\?")
        };
        let left_out: Vec<_> = exclude.iter().cloned().chain(spared.iter().map(literal)).collect();
        Command::from_argv(["unzip", "-o"])
            .args(extra_opts.iter())
            .arg(&self.path)
            .args(include.iter())
            .args((!left_out.is_empty()).then_some("-x"))
            .args(left_out)
            .args(["-d", into])
    }

    /// unzip cannot compare, so this unpacks into a scratch folder and compares that with the destination.
    pub async fn survey_zip(&self, call: &Call, wanted: &Wanted) -> Result<Survey> {
        let Unpacking { include, exclude, .. } = self.options;
        let host = &call.observer;
        in_scratch_folder(call, async |scratch| {
            let (listed, detailed, unpacked) = try_join!(
                host.query(Command::from_argv(["unzip", "-Z1", &self.path])),
                host.query(Command::from_argv(["unzip", "-Z", &self.path])),
                gate::aside(call.target.run(self.unzip(&scratch, &[])))
            )?;
            unpacked.require_success("unzip")?;
            let mut names: Vec<_> =
                listed.require_success("unzip")?.stdout_text().lines().map(str::to_owned).collect();
            names.retain(|name| {
                (include.is_empty() || matches_any(include, name)) && !matches_any(exclude, name)
            });

            let mut entries = host.walk(&scratch, None, Links::Keep).await?.unwrap_or_default();
            // A folder that the archive only implies is none of its members.
            let folders: HashSet<_> = names.iter().filter_map(|name| name.strip_suffix('/')).collect();
            let moved = self.moved(&names, &entries);
            entries.retain(|entry| !entry.stat.is_dir() || folders.contains(entry.path.as_str()));
            let verdicts = entries.iter().map(|entry| self.compare(call, &scratch, entry, wanted));
            let verdicts = try_join_all(verdicts).await?;
            let differing =
                entries.iter().zip(&verdicts).filter(|(_, verdict)| **verdict == Verdict::Differs);
            // Ansible misses a moved member under its name in the archive, whatever is in its real place.
            let in_place = differing
                .map(|(entry, _)| &entry.path)
                .filter(|path| moved.is_empty() || names.contains(path));
            let overlooked = all_overlooked(&detailed.stdout_text(), in_place.chain(&moved))
                .filter(|_| verdicts.contains(&Verdict::Differs));
            let places = entries.into_iter().map(|entry| entry.path).zip(&verdicts);
            let (spared, places): (Vec<_>, Vec<_>) =
                places.partition(|(_, verdict)| **verdict == Verdict::Newer);
            let [spared, places] =
                [spared, places].map(|list| list.into_iter().map(|(path, _)| path).collect::<Vec<_>>());
            names.retain(|name| !spared.contains(name));
            let differs = verdicts.contains(&Verdict::Differs) && overlooked.is_none();
            let unpack = differs.then(|| self.unzip(&self.dest, &spared));
            Ok(Survey { names, places, moved, overlooked, unpack })
        })
        .await
    }

    /// Ansible looks for a member under its name in the archive, also where `-j` or `-L` puts it elsewhere.
    pub async fn refuse_moved(&self, call: &Call, moved: &[String], wanted: &Wanted) -> Result<()> {
        let check = async |name: &String| {
            let namesake = look_up(call, &paths::join(&self.dest, name), Links::Keep).await?;
            if wanted.is_empty() && (name.ends_with('/') || namesake.is_none()) {
                return Ok(());
            }
            Err(Error::failed(format!(
                "extra_opts put {name} elsewhere, so it cannot be compared or given attributes"
            ))
            .with_hint("unpack into a folder of its own, and set attributes with the file module"))
        };
        try_join_all(moved.iter().map(check)).await.map(drop)
    }

    fn moved(&self, names: &[String], unpacked: &[Entry]) -> Vec<String> {
        let renames = |option: &String| option.starts_with('-') && option.contains(['j', 'L']);
        if !self.options.extra_opts.iter().any(renames) {
            return Vec::new();
        }
        let places: HashSet<_> = unpacked.iter().map(|entry| entry.path.as_str()).collect();
        names.iter().filter(|name| !places.contains(paths::normalize(name).as_str())).cloned().collect()
    }

    async fn compare(&self, call: &Call, scratch: &str, member: &Entry, wanted: &Wanted) -> Result<Verdict> {
        let (host, new) = (&call.observer, &member.stat);
        let [new_path, old_path] = [scratch, &self.dest].map(|folder| paths::join(folder, &member.path));
        let (old, old_hash, new_hash) = try_join!(
            host.stat(&old_path, Links::follow_if(new.is_dir())),
            host.hash(&old_path, Algorithm::Sha1),
            host.hash(&new_path, Algorithm::Sha1)
        )?;
        let Some(old) = old.filter(|old| old.kind() == new.kind()) else { return Ok(Verdict::Differs) };
        if self.options.keep_newer && old.is_file() && old.mtime > new.mtime {
            return Ok(Verdict::Newer);
        }
        let Attributes { owner, group, mode, .. } = &self.options.attributes;
        let is_same_file = |old: &Stat| {
            (old_hash == new_hash && old.mtime == new.mtime)
                && (mode.as_ref().is_some_and(|mode| mode.is_truthy()) || old.mode() == new.mode())
                && (owner.is_some() || old.uid == new.uid)
                && (group.is_some() || old.gid == new.gid)
        };
        let is_same = old.link_target == new.link_target && (!old.is_file() || is_same_file(&old));
        Ok(if is_same && wanted.change(&old).is_empty() { Verdict::Same } else { Verdict::Differs })
    }
}

#[derive(PartialEq)]
enum Verdict {
    Same,
    Differs,
    /// And so to be kept.
    Newer,
}
