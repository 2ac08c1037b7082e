//! `unarchive`

use futures_util::future::try_join_all;
use futures_util::{join, try_join};

use super::archive::{Archive, Survey, Unpacking};
use super::attributes::describe;
use super::paths::{self, HostPath};
use super::scratch::in_scratch_folder;
use super::source::Source;
use crate::error::{Error, ErrorKind, Result};
use crate::gate;
use crate::modules::commands::http::{self, Client, Request, Spool};
use crate::modules::turns::Turn;
use crate::modules::{Action, Call, Conduct, Module, Outcome, Place, arguments};
use crate::target::{Command, Content, Links, Stat, WriteOptions};
use crate::value::map;

pub const MODULE: Module = Module::action::<Unarchive>(
    "ansible.builtin.unarchive",
    "Unpack an archive with the host's GNU tar or unzip, unless its files are there already.",
    Place::Host,
    Conduct::Converges,
);

const GZIP_START: [u8; 2] = [0x1f, 0x8b];

arguments! {
    struct Unarchive {
        /// The archive, looked for in `files/`. With `remote_src`, a path on the host or a URL.
        src: String = not_null(),
        /// The folder to unpack into, which must exist.
        dest: HostPath = not_null(),
        /// `src` is on the host, or is a URL that the host can reach.
        remote_src: bool = default("false"),
        /// The opposite of `remote_src`.
        copy: Option<bool> = excludes(&["remote_src"]).not_null(),
        /// Skip the task if this path exists.
        creates: Option<HostPath>,
        /// Report the archive's content as `files`.
        list_files: bool = default("false"),
        /// Check the server's certificate.
        validate_certs: bool = default("true"),
        /// Has no effect: the host reads files in pieces of its own size.
        _io_buffer_size: Option<u64> = named("io_buffer_size").not_null(),
        /// Take the clear text of a Vault file.
        decrypt: bool = default("true"),
        options: Unpacking,
    }
}

impl Action for Unarchive {
    const RUNS_IN_CHECK_MODE: bool = true;

    async fn run(self, call: &Call) -> Result<Outcome> {
        self.options.attributes.refuse_flags("unarchive")?;
        if let Some(creates) = self.creates.as_ref().filter(|path| !path.as_written().is_empty())
            && let path = creates.with_home(call).await?
            && call.observer.exists(&path).await?
        {
            return Ok(Outcome::skipped(format!("skipped, since {path} exists")));
        }
        let cwd = call.observer.login().await?.cwd.clone();
        let dest = self.dest.expand(call).await?;
        if dest.is_empty() {
            return Err(Error::failed("dest '' must be an existing dir"));
        }
        let dest = paths::join(&cwd, &dest);
        let spool = Spool::new(call, None);
        let work = async {
            let content = match (self.copy.map_or(self.remote_src, |copy| !copy), self.src.contains("://")) {
                (true, false) => {
                    Content::HostFile(paths::join(&cwd, &call.observer.expand(&self.src).await?))
                }
                (true, true) => {
                    spool.download(&Client::plain(self.validate_certs)?, Request::get(&self.src, 10)?).await?
                }
                (false, true) => {
                    return Err(Error::failed("src is a URL").with_hint("set remote_src to true"));
                }
                (false, false) => {
                    Source::local(call, &call.find_file("files", &self.src)?, self.decrypt).await?.content
                }
            };
            if let Content::HostFile(path) = content {
                return self.unpack(call, Archive { options: &self.options, path, dest }).await;
            }
            in_scratch_folder(call, async |folder| {
                let path = paths::join(&folder, "archive");
                gate::aside(call.target.write(&path, content, &WriteOptions::default())).await?;
                self.unpack(call, Archive { options: &self.options, path, dest }).await
            })
            .await
        };
        let result = work.await;
        spool.close(result).await
    }
}

impl Unarchive {
    async fn unpack(&self, call: &Call, archive: Archive<'_>) -> Result<Outcome> {
        let (host, dest, src) = (&call.observer, &archive.dest, http::without_login(&self.src));
        // Most archives are tar's, so its two answers are asked for along with the rest.
        let (looked, start, listed, compared) = join!(
            async {
                try_join!(
                    host.stat(dest, Links::Follow),
                    host.stat(dest, Links::Keep),
                    host.exists(&archive.path),
                    self.options.attributes.resolve(call, dest)
                )
            },
            host.query(Command::from_argv(["head", "-c", "2", &archive.path])),
            host.query(archive.tar("--list")),
            host.query(archive.tar("--diff")),
        );
        let (folder, described, archive_exists, wanted) = looked?;
        if !folder.as_ref().is_some_and(Stat::is_dir) {
            return Err(Error::failed(format!("dest '{}' must be an existing dir", self.dest.as_written())));
        }
        if !archive_exists {
            return Err(Error::failed(format!("Source '{src}' does not exist")));
        }
        let skipped = || Outcome::skipped("unarchive supports check mode only for zip archives");
        let (handler, survey) = match listed.and_then(|output| output.require_success("tar")) {
            Ok(_) if call.check_mode => return Ok(skipped()),
            Ok(listed) => {
                let handler = if start?.stdout == GZIP_START { "TgzArchive" } else { "TarArchive" };
                (handler, archive.survey_tar(&listed, &compared?, host.login().await?.uid))
            }
            Err(error) if error.kind() == ErrorKind::Unreachable => return Err(error),
            Err(of_tar) => match archive.survey_zip(call, &wanted).await {
                Ok(survey) => ("ZipArchive", survey),
                Err(error) if error.kind() == ErrorKind::Unreachable => return Err(error),
                // An earlier task may have been about to install the program that reads it.
                Err(_) if call.check_mode => return Ok(skipped()),
                Err(of_unzip) => {
                    return Err(Error::failed(format!(
                        "Failed to find handler for \"{src}\".\n{of_tar}\n{of_unzip}"
                    ))
                    .with_hint("the host needs GNU tar and the archive's compression program, or unzip"));
                }
            },
        };
        let Survey { names, places, moved, overlooked, unpack } = survey;
        let overlooked =
            overlooked.map(|name| format!("{name} differs, but Ansible would not unpack it for that"));
        if let Some(complaint) = overlooked.as_ref().filter(|_| !wanted.is_empty()) {
            return Err(Error::failed(complaint)
                .with_hint("remove one of the archive's files, so that all is unpacked"));
        }
        archive.refuse_moved(call, &moved, &wanted).await?;
        if names.is_empty() && handler != "ZipArchive" {
            return Err(Error::failed(format!("{src} holds no files to unpack")));
        }
        let shown = self.dest.expand(call).await?;
        let mut outcome = Outcome::changed_if(unpack.is_some())
            .with_fields(map! { "handler" => handler, "src" => if self.src.contains("://") { &src } else { &archive.path }, "dest" => &shown })
            .with_fields(describe(described.as_ref()));
        if !shown.starts_with('/') {
            outcome
                .warnings
                .push(format!("Relative destination path '{shown}' was resolved to absolute path '{dest}'."));
        }
        outcome.warnings.extend(overlooked.map(|complaint| format!("{complaint}, so it is left as it is")));
        if self.list_files {
            outcome.set("files", names);
        }
        let unpacked = with_top_folders(dest, &places);
        if call.check_mode {
            let stats = try_join_all(unpacked.iter().map(|path| host.stat(path, Links::Keep))).await?;
            outcome.changed |= stats.iter().flatten().any(|stat| !wanted.change(stat).is_empty());
            return Ok(outcome);
        }
        if let Some(command) = unpack {
            let _turn = Turn::wait(call, &unpacked).await?;
            let words = command.argv().to_vec();
            let output = call.target.run(command).await?;
            let (out, err) = (output.stdout_text(), output.stderr_text());
            outcome.set(
                "extract_results",
                map! { "cmd" => words, "rc" => output.rc, "out" => out, "err" => err },
            );
            if !output.succeeded() {
                let message = format!("failed to unpack {src} to {dest}");
                return Ok(Outcome { failed: true, ..outcome }.with("msg", message));
            }
        }
        outcome.changed |= wanted.enforce(call, &unpacked, Links::Keep).await?;
        if outcome.changed {
            outcome.fields.extend(describe(host.stat(dest, Links::Keep).await?.as_ref()));
        }
        Ok(outcome)
    }
}

/// The paths of what an archive holds, and of its top folders even if it does not list them.
fn with_top_folders(dest: &str, places: &[String]) -> Vec<String> {
    let inside = places.iter().filter(|place| !place.split('/').any(|part| part == ".."));
    let with_tops = inside.flat_map(|place| [place.split('/').next().unwrap_or(place), place]);
    // A folder's final slash stays, so that a link in its place is followed.
    let distinct: indexmap::IndexSet<_> =
        with_tops.map(|place| paths::join(dest, place.trim_start_matches('/'))).collect();
    distinct.into_iter().collect()
}
