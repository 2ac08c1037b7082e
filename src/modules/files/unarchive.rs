//! `unarchive`

use futures_util::future::try_join_all;
use futures_util::{join, try_join};

use super::attributes::{Attributes, describe};
use super::paths::{self, HostPath};
use super::scratch::in_scratch_folder;
use super::source::Source;
use crate::error::{Error, ErrorKind, Result};
use crate::files::encoding;
use crate::gate;
use crate::modules::arguments::at_most_one;
use crate::modules::commands::http::{self, Client, Request};
use crate::modules::{Action, Call, Conduct, Module, Outcome, Place, arguments};
use crate::target::{Algorithm, Command, Content, Links, Output, Stat, WriteOptions};
use crate::value::map;

pub const MODULE: Module = Module::action::<Unarchive>(
    "ansible.builtin.unarchive",
    "Unpack an archive with the host's GNU tar or unzip, unless its files are there already.",
    Place::Host,
    Conduct::Converges,
);

arguments! {
    struct Unarchive {
        /// The archive, looked for in `files/`. With `remote_src`, a path on the host or a URL.
        src: String,
        /// The folder to unpack into, which must exist.
        dest: HostPath,
        /// `src` is on the host, or is a URL that the host can reach.
        remote_src: Option<bool>,
        /// The opposite of `remote_src`.
        copy: Option<bool>,
        /// Skip the task if this path exists.
        creates: Option<HostPath>,
        /// Report the archive's content as `files`.
        list_files: bool = default("false"),
        /// Unpack only these.
        include: Vec<String> = default(""),
        /// Patterns of what not to unpack.
        exclude: Vec<String> = default(""),
        /// Leave a file that is newer than its copy in the archive.
        keep_newer: bool = default("false"),
        /// Further options for tar or unzip.
        extra_opts: Vec<String> = default(""),
        /// Check the server's certificate.
        validate_certs: bool = default("true"),
        /// Has no effect: the host reads files in pieces of its own size.
        _io_buffer_size: Option<u64> = named("io_buffer_size"),
        /// Take the clear text of a Vault file.
        decrypt: bool = default("true"),
        attributes: Attributes,
    }
}

#[derive(Clone, Copy, PartialEq)]
enum Format {
    Tar,
    Zip,
}

/// One run of the task. `archive` and `dest` are absolute paths on the host.
struct Job<'a> {
    task: &'a Unarchive,
    call: &'a Call,
    archive: String,
    dest: String,
}

impl Action for Unarchive {
    const RUNS_IN_CHECK_MODE: bool = true;

    async fn run(self, call: &Call) -> Result<Outcome> {
        at_most_one(&[("copy", self.copy.is_some()), ("remote_src", self.remote_src.is_some())])?;
        at_most_one(&[("include", !self.include.is_empty()), ("exclude", !self.exclude.is_empty())])?;
        self.attributes.refuse_flags("unarchive")?;
        if let Some(path) = HostPath::expand_optional(self.creates.as_ref(), call).await?
            && call.observer.exists(&path).await?
        {
            return Ok(Outcome::skipped(format!("skipped, since {path} exists")));
        }
        let cwd = call.observer.login().await?.cwd.clone();
        let dest = paths::join(&cwd, &self.dest.expand(call).await?);
        let mut spool = None;
        let content = match (
            self.remote_src.or(self.copy.map(|copy| !copy)).unwrap_or(false),
            self.src.contains("://"),
        ) {
            (true, false) => {
                let archive = paths::join(&cwd, &call.observer.expand(&self.src).await?);
                return Job { task: &self, call, archive, dest }.run().await;
            }
            (true, true) => {
                let (client, file) = (Client::plain(self.validate_certs)?, spool.insert(http::spool()?));
                client.download(&call.observer, Request::get(&self.src, 10)?, file).await?;
                Content::LocalFile(file.path().to_owned())
            }
            (false, true) => return Err(Error::failed("src is a URL").with_hint("set remote_src to true")),
            (false, false) => {
                Source::local(call, &call.find_file("files", &self.src)?, self.decrypt).await?.content
            }
        };
        in_scratch_folder(call, async |folder| {
            let archive = paths::join(&folder, "archive");
            gate::aside(call.target.write(&archive, content, &WriteOptions::default())).await?;
            Job { task: &self, call, archive, dest }.run().await
        })
        .await
    }
}

impl Job<'_> {
    async fn run(&self) -> Result<Outcome> {
        let Self { task, call, archive, dest } = self;
        let host = &call.observer;
        // Most archives are tar's, so its two answers are asked for along with the rest.
        let (looked, listed, compared) = join!(
            async {
                try_join!(
                    host.stat(dest, Links::Follow),
                    host.exists(archive),
                    task.attributes.resolve(call, dest)
                )
            },
            host.query(self.tar("--list")),
            host.query(self.tar("--diff")),
        );
        let (folder, archive_exists, wanted) = looked?;
        if !folder.as_ref().is_some_and(Stat::is_dir) {
            return Err(Error::failed(format!("dest '{}' must be an existing dir", task.dest.as_written())));
        }
        if !archive_exists {
            return Err(Error::failed(format!("Source '{}' does not exist", task.src)));
        }
        let skipped = || Outcome::skipped("unarchive supports check mode only for zip archives");
        let (format, names, differs) = match listed.and_then(|output| output.require_success("tar")) {
            Ok(_) if call.check_mode => return Ok(skipped()),
            Ok(listing) => {
                (Format::Tar, tar_names(&listing), self.tar_differs(&compared?, host.login().await?.uid))
            }
            Err(error) if error.kind() == ErrorKind::Unreachable => return Err(error),
            Err(complaint) => {
                match in_scratch_folder(call, async |scratch| self.compare_zip(&scratch, &complaint).await)
                    .await
                {
                    Ok((names, differs)) => (Format::Zip, names, differs),
                    // An earlier task may have been about to install the program that reads it.
                    Err(error) if call.check_mode && error.kind() != ErrorKind::Unreachable => {
                        return Ok(skipped());
                    }
                    Err(error) => return Err(error),
                }
            }
        };
        if names.is_empty() {
            return Err(Error::failed(format!(
                "{} holds no files to unpack",
                http::without_login(&task.src)
            )));
        }
        let handler = match format {
            Format::Zip => "ZipArchive",
            Format::Tar if task.src.ends_with("gz") => "TgzArchive",
            Format::Tar => "TarArchive",
        };
        let mut outcome =
            Outcome::changed_if(differs).with("handler", handler).with("src", http::without_login(&task.src));
        outcome.set("dest", task.dest.expand(call).await?);
        outcome.fields.extend(describe(folder.as_ref()));
        if task.list_files {
            outcome.set("files", names.clone());
        }
        let unpacked = self.unpacked_paths(&names);
        if call.check_mode {
            let stats = try_join_all(unpacked.iter().map(|path| host.stat(path, Links::Keep))).await?;
            outcome.changed |= stats.iter().flatten().any(|stat| !wanted.change(stat).is_empty());
            return Ok(outcome);
        }
        if differs {
            let command = if format == Format::Tar { self.tar("--extract") } else { self.unzip(dest) };
            let words = command.argv().to_vec();
            let output = call.target.run(command).await?;
            let results = map! { "cmd" => words, "rc" => output.rc, "out" => output.stdout_text(), "err" => output.stderr_text() };
            outcome.set("extract_results", results);
            if !output.succeeded() {
                let message = format!("failed to unpack {} to {dest}", http::without_login(&task.src));
                return Ok(Outcome { failed: true, ..outcome }.with("msg", message));
            }
            outcome.fields.extend(describe(host.stat(dest, Links::Follow).await?.as_ref()));
        }
        outcome.changed |= wanted.enforce(call, &unpacked, Links::Keep).await?;
        Ok(outcome)
    }

    fn tar(&self, action: &str) -> Command {
        let task = self.task;
        // `--force-local`: a colon in the path does not name a remote machine.
        Command::from_argv([
            "tar",
            action,
            "--force-local",
            "--show-transformed-names",
            "--quoting-style=escape",
        ])
        .args(["-C", &self.dest, "-f", &self.archive])
        .args(&task.extra_opts)
        .args((task.keep_newer && action == "--extract").then_some("--keep-newer-files"))
        .args(task.exclude.iter().map(|pattern| format!("--exclude={}", pattern.trim_end_matches('/'))))
        .arg("--")
        .args(&task.include)
        .env("LC_ALL", "C")
    }

    /// Attributes that the task sets itself, or that tar cannot set for this user, may differ.
    fn tar_differs(&self, compared: &Output, uid: u32) -> bool {
        let Attributes { owner, group, mode, .. } = &self.task.attributes;
        let expected = [
            (": Uid differs", uid != 0 || owner.is_some()),
            (": Gid differs", uid != 0 || group.is_some()),
            (": Mode differs", mode.is_some()),
        ];
        let is_expected = |line: &str| expected.iter().any(|(ending, may)| *may && line.ends_with(ending));
        // `--strip-components` leaves the top folder with an empty name, which tar then fails to find.
        let is_missing = |line: &str| line.contains("Cannot") && !line.starts_with("tar: : ");
        compared.rc > 1
            || compared.stderr_text().lines().any(is_missing)
            || !compared.stdout_text().lines().all(is_expected)
    }

    fn unzip(&self, into: &str) -> Command {
        let task = self.task;
        Command::from_argv(["unzip", "-o"])
            .args((task.keep_newer && into == self.dest).then_some("-u"))
            .args(&task.extra_opts)
            .arg(&self.archive)
            .args(&task.include)
            .args((!task.exclude.is_empty()).then_some("-x"))
            .args(&task.exclude)
            .args(["-d", into])
    }

    /// unzip cannot compare, so this unpacks into `scratch` and compares that with the destination.
    async fn compare_zip(&self, scratch: &str, tar_complaint: &Error) -> Result<(Vec<String>, bool)> {
        let host = &self.call.observer;
        if let Err(complaint) = gate::aside(self.call.target.run(self.unzip(scratch)))
            .await
            .and_then(|output| output.require_success("unzip"))
        {
            let src = http::without_login(&self.task.src);
            let message = format!("Failed to find handler for \"{src}\".\n{tar_complaint}\n{complaint}");
            return Err(Error::failed(message)
                .with_kind(complaint.kind())
                .with_hint("the host needs GNU tar and the archive's compression program, or unzip"));
        }
        let entries = host.walk(scratch, None, Links::Keep).await?.unwrap_or_default();
        let comparisons = entries.iter().map(|entry| async {
            let (new, old) = (paths::join(scratch, &entry.path), paths::join(&self.dest, &entry.path));
            let (stat, old_hash, new_hash) = try_join!(
                host.stat(&old, Links::follow_if(entry.stat.is_dir())),
                host.hash(&old, Algorithm::Sha1),
                host.hash(&new, Algorithm::Sha1)
            )?;
            Ok::<_, Error>(stat.is_some_and(|stat| {
                let same_mode = self.task.attributes.mode.is_some() || stat.mode() == entry.stat.mode();
                let same_file = stat.is_file() && old_hash == new_hash && same_mode;
                let kept = self.task.keep_newer && stat.mtime > entry.stat.mtime;
                kept || if entry.stat.is_file() {
                    same_file
                } else {
                    stat.kind() == entry.stat.kind() && stat.link_target == entry.stat.link_target
                }
            }))
        });
        let differs = try_join_all(comparisons).await?.contains(&false);
        let names = entries
            .iter()
            .map(|entry| format!("{}{}", entry.path, if entry.stat.is_dir() { "/" } else { "" }));
        Ok((names.collect(), differs))
    }

    /// What the archive holds, and its top folders even if it does not list them.
    fn unpacked_paths(&self, names: &[String]) -> Vec<String> {
        let inside = names.iter().filter(|name| !name.split('/').any(|part| part == ".."));
        let with_tops = inside.flat_map(|name| [name.split('/').next().unwrap_or(name), name]);
        let distinct: indexmap::IndexSet<_> =
            with_tops.map(|name| paths::join(&self.dest, name.trim_matches('/'))).collect();
        distinct.into_iter().collect()
    }
}

fn tar_names(listing: &Output) -> Vec<String> {
    let lines = listing.stdout.split(|byte| *byte == b'\n').map(encoding::unescape);
    let names = lines.map(|line| String::from_utf8_lossy(&line).trim_start_matches('/').to_owned());
    names.filter(|name| !name.is_empty()).collect()
}
