//! `git`

mod repository;
mod version;

use futures_util::future::OptionFuture;
use futures_util::join;

use crate::error::{Error, Result};
use crate::modules::arguments::at_most_one;
use crate::modules::files::paths::{self, HostPath};
use crate::modules::{Call, Context, Decision, Diff, Module, Outcome, Place, Resource, arguments};
use crate::secrets::masker;
use crate::target::{Command, quote};
use repository::{Repository, finished};
use version::{Version, is_commit, resolve};

pub const MODULE: Module =
    Module::resource::<Git>("ansible.builtin.git", "Check out a version of a Git repository.", Place::Host);

arguments! {
    struct Git {
        /// The repository's address, or its path on the host.
        repo: String = aliases(&["name"]),
        /// The folder of the checkout. Required unless `clone` is false.
        dest: Option<HostPath>,
        /// A branch, a tag or a commit. `HEAD` is the branch that is checked out, or else the repository's default.
        version: String = default("HEAD"),
        /// The remote's name.
        remote: String = default("origin"),
        /// A further refspec to fetch, for a commit that no branch or tag reaches.
        refspec: Option<String>,
        /// A local repository to borrow objects from when cloning.
        reference: Option<String>,
        /// Fetch only this many commits of a branch or tag.
        depth: Option<u32>,
        /// Clone only the branch or tag that `version` names.
        single_branch: bool = default("false"),
        /// Discard changes to tracked files. Otherwise they fail the task.
        force: bool = default("false"),
        /// Create the checkout if it is missing. Otherwise only report the version.
        clone: bool = default("true"),
        /// Bring an existing checkout up to date.
        update: bool = default("true"),
        /// Keep a repository without a working tree.
        bare: bool = default("false"),
        /// Check out submodules too.
        recursive: bool = default("true"),
        /// Move submodules to the tips of their branches.
        track_submodules: bool = default("false"),
        /// Where the checkout keeps its `.git` folder.
        separate_git_dir: Option<HostPath>,
        /// Check out only a commit or tag with a signature that the host trusts.
        verify_commit: bool = default("false"),
        /// The fingerprints of the only keys that `verify_commit` accepts.
        gpg_allowlist: Vec<String> = default("").aliases(&["gpg_whitelist"]),
        /// A `.zip`, `.tar`, `.tar.gz` or `.tgz` file on the host in which to pack the checked-out files.
        archive: Option<HostPath>,
        /// What to put before each path in the archive.
        archive_prefix: Option<String>,
        /// Accept any SSH host key.
        accept_hostkey: bool = default("false"),
        /// Accept the SSH key of a new host, but not a changed key.
        accept_newhostkey: bool = default("false"),
        /// A private SSH key on the host.
        key_file: Option<HostPath>,
        /// Further options for ssh.
        ssh_opts: Option<String>,
        /// The umask for what git creates, as quoted octal digits.
        umask: Option<String>,
        /// The git program.
        executable: String = default("git"),
    }
}

struct Checkout {
    commit: Option<String>,
    branch: Option<String>,
    url: Option<String>,
    modified: bool,
    /// The output of `git submodule status`.
    submodules: String,
}

struct Observed {
    repository: Repository,
    checkout: Option<Checkout>,
    /// The output of `git ls-remote`. Its failure matters only if the repository is needed.
    references: Result<String>,
}

struct Plan {
    repository: Repository,
    /// The checkout, if there is one, and where to take it. `None` when only the archive is due.
    update: Option<(Option<Checkout>, Version)>,
}

impl Resource for Git {
    type Observed = Observed;
    type Plan = Plan;

    async fn observe(&self, context: &Context) -> Result<Observed> {
        let host = &context.observer;
        let repository = self.repository(context).await?;
        let ask = |words: &[&str]| {
            let command = repository.inside(words);
            async {
                Ok::<_, Error>(
                    host.query(command).await?.require_success("git")?.stdout_text().trim_end().to_owned(),
                )
            }
        };
        let tag = format!("refs/tags/{}", self.version);
        let list = [
            "ls-remote",
            "--symref",
            "--",
            &repository.url,
            "HEAD",
            "refs/heads/*",
            &tag,
            &format!("{tag}^{{}}"),
        ];
        let list = async || {
            Ok(finished(
                host.query(repository.git.clone().args(list)).await?,
                "list the repository's branches",
            )?
            .stdout_text())
        };
        let marker = paths::join(&repository.dest, if self.bare { "config" } else { ".git" });
        let (cloned, commit, branch, url, status, submodules, references) = join!(
            host.exists(&marker),
            ask(&["rev-parse", "--verify", "HEAD"]),
            ask(&["symbolic-ref", "--short", "HEAD"]),
            ask(&["config", "--get", &format!("remote.{}.url", self.remote)]),
            ask(&["status", "--porcelain", "--untracked-files=no", "--ignore-submodules"]),
            OptionFuture::from((self.recursive && !self.bare).then(|| ask(&[
                "submodule",
                "status",
                "--recursive"
            ]))),
            OptionFuture::from(self.update.then(&list)),
        );
        let mut checkout = None;
        if cloned? && self.dest.is_some() {
            let modified = !self.bare && !status?.is_empty();
            let submodules = submodules.and_then(Result::ok).unwrap_or_default();
            checkout = Some(Checkout {
                commit: commit.ok(),
                branch: branch.ok(),
                url: url.ok(),
                modified,
                submodules,
            });
        }
        let references = match references {
            Some(references) => references,
            None if checkout.is_none() => list().await,
            None => Ok(String::new()),
        };
        Ok(Observed { repository, checkout, references })
    }

    fn decide(
        &self,
        Observed { repository, checkout, references }: Observed,
    ) -> Result<Decision<Self::Plan>> {
        let before = checkout.as_ref().and_then(|checkout| checkout.commit.clone());
        let mut outcome = Outcome::ok().with("before", before.as_ref());
        if checkout.is_some() && !self.update {
            let plan = self.archive.is_some().then_some(Plan { repository, update: None });
            return Ok(Decision { outcome: outcome.with("after", before), plan });
        }
        if checkout.as_ref().is_some_and(|checkout| checkout.modified) {
            outcome.set("msg", format!("Local modifications exist in the destination: {}", repository.dest));
            if !self.force {
                return Ok(Decision::keep(Outcome { failed: true, ..outcome }));
            }
        }
        let branch = checkout.as_ref().and_then(|checkout| checkout.branch.as_deref());
        let version = resolve(&self.version, branch, &references?);
        let after = match &version {
            Version::Branch { commit, .. } | Version::Tag { commit, .. } => commit.clone(),
            Version::Other(text) => before
                .clone()
                .filter(|commit| is_commit(text) && commit.starts_with(text))
                .unwrap_or(text.clone()),
        };
        outcome.set("after", &after);
        let moves = before.as_ref() != Some(&after);
        if moves {
            let old = before.map(|commit| commit + "\n").unwrap_or_default();
            outcome.diffs.push(Diff::new(&repository.dest, old, after + "\n"));
        }
        let Some(old) = &checkout else {
            outcome.changed = true;
            return Ok(Decision {
                outcome,
                plan: self.clone.then_some(Plan { repository, update: Some((None, version)) }),
            });
        };
        let other_url = !old.tracks(&repository.url);
        outcome.set("remote_url_changed", other_url);
        outcome.changed =
            moves || other_url || old.modified || old.submodules.lines().any(|line| !line.starts_with(' '));
        // Even at the right commit, the fetch may bring tags and branches that later tasks use.
        let plan = Some(Plan { repository, update: Some((checkout, version)) });
        Ok(Decision { outcome, plan })
    }

    async fn apply(&self, plan: Plan, call: &Call, outcome: &mut Outcome) -> Result<()> {
        let Plan { repository, update } = plan;
        if let Some((old, version)) = update {
            let relocated = old.is_some() && self.relocate(call, &repository).await?;
            self.download(call, &repository, old.as_ref(), &version).await?;
            let submodules_changed = self.check_out(call, &repository, &version).await?;
            let after = repository.run(call, &["rev-parse", "--verify", "HEAD"], "read the commit").await?;
            outcome.changed = submodules_changed
                || relocated
                || old.is_none_or(|old| {
                    old.modified || old.commit.as_ref() != Some(&after) || !old.tracks(&repository.url)
                });
            outcome.set("after", after);
            if submodules_changed {
                outcome.set("submodules_changed", true);
            }
        }
        if let Some(archive) = HostPath::expand_optional(self.archive.as_ref(), call).await? {
            let revision = if self.bare { &self.version } else { "HEAD" };
            outcome.changed |=
                repository.archive(call, revision, &archive, self.archive_prefix.as_deref()).await?;
        }
        Ok(())
    }
}

impl Checkout {
    fn tracks(&self, url: &str) -> bool {
        self.url.as_ref().is_some_and(|own| own.trim_end_matches('/') == url.trim_end_matches('/'))
    }
}

impl Git {
    /// Moves the `.git` folder of a checkout to `separate_git_dir`, unless it is there.
    async fn relocate(&self, call: &Call, repository: &Repository) -> Result<bool> {
        let Some(wanted) = HostPath::expand_optional(self.separate_git_dir.as_ref(), call).await? else {
            return Ok(false);
        };
        let wanted = call.target.realpath(&wanted).await?;
        if repository.run(call, &["rev-parse", "--absolute-git-dir"], "find the .git folder").await? == wanted
        {
            return Ok(false);
        }
        if call.target.exists(&wanted).await? {
            return Err(Error::failed(format!("Separate-git-dir path {wanted} already exists.")));
        }
        repository
            .run(call, &["init", &format!("--separate-git-dir={wanted}")], "move the .git folder")
            .await
            .map(|_| true)
    }

    async fn download(
        &self,
        call: &Call,
        repository: &Repository,
        old: Option<&Checkout>,
        version: &Version,
    ) -> Result<()> {
        if let Some(old) = old {
            let action = if old.url.is_some() { "set-url" } else { "add" };
            repository
                .run(call, &["remote", action, "--", &self.remote, &repository.url], "set the remote's URL")
                .await?;
        } else {
            finished(call.target.run(self.cloning(call, repository, version).await?).await?, "clone")?;
        }
        if old.is_some() || self.refspec.is_some() {
            finished(
                call.target.run(self.fetching(repository, version)).await?,
                "download remote objects and refs",
            )?;
        }
        Ok(())
    }

    /// Tells whether any submodule moved.
    async fn check_out(&self, call: &Call, repository: &Repository, version: &Version) -> Result<bool> {
        let reference = match version {
            Version::Branch { name, .. } if !self.bare => format!("refs/remotes/{}/{name}", self.remote),
            Version::Tag { name, .. } => format!("refs/tags/{name}"),
            Version::Branch { name, .. } | Version::Other(name) => name.clone(),
        };
        if self.verify_commit {
            repository.verify(call, &reference, &self.gpg_allowlist).await?;
        }
        if self.bare {
            return Ok(false);
        }
        let place: &[&str] =
            if let Version::Branch { name, .. } = version { &["-B", name] } else { &["--detach"] };
        let checkout = [&["checkout", "--force"], place, &[&reference, "--"]].concat();
        repository.run(call, &checkout, &format!("checkout {}", self.version)).await?;
        if !self.recursive || !call.target.exists(&paths::join(&repository.dest, ".gitmodules")).await? {
            return Ok(false);
        }
        let mut update = vec!["submodule", "update", "--init", "--recursive"];
        update.extend(self.track_submodules.then_some("--remote"));
        update.extend(self.force.then_some("--force"));
        let status = ["submodule", "status", "--recursive"];
        let before = repository.run(call, &status, "list submodules").await?;
        repository.run(call, &["submodule", "sync", "--recursive"], "update submodules").await?;
        repository.run(call, &update, "update submodules").await?;
        Ok(repository.run(call, &status, "list submodules").await? != before)
    }

    async fn repository(&self, context: &Context) -> Result<Repository> {
        let host = &context.observer;
        at_most_one(&[("separate_git_dir", self.separate_git_dir.is_some()), ("bare", self.bare)])?;
        at_most_one(&[
            ("accept_hostkey", self.accept_hostkey),
            ("accept_newhostkey", self.accept_newhostkey),
        ])?;
        if self.archive_prefix.is_some() && self.archive.is_none() {
            return Err(Error::failed("archive_prefix needs archive"));
        }
        if !self.gpg_allowlist.is_empty() && !self.verify_commit {
            return Err(Error::failed("gpg_allowlist checks nothing without verify_commit"));
        }
        if self.version.is_empty() || self.version.starts_with('-') {
            return Err(Error::failed(format!("'{}' cannot name a version", self.version)));
        }
        let dest = match HostPath::expand_optional(self.dest.as_ref(), context).await? {
            None if self.clone => return Err(Error::failed("dest is required unless clone is false")),
            dest => dest.unwrap_or_default(),
        };
        let cwd = &host.login().await?.cwd;
        // Git ignores `depth` for a plain path.
        let url = match self.repo.starts_with(['/', '~']) {
            true => format!("file://{}", host.expand(&self.repo).await?),
            false => self.repo.clone(),
        };
        if let Some(password) = url::Url::parse(&url).ok().as_ref().and_then(url::Url::password) {
            masker().add(password);
        }
        let git = match &self.umask {
            Some(umask) if u32::from_str_radix(umask, 8).is_ok_and(|bits| bits <= 0o777) => {
                Command::script(r#"umask "$1" && shift && exec "$@""#).arg(umask)
            }
            Some(umask) => {
                return Err(Error::failed(format!("umask must be quoted octal digits, not {umask}")));
            }
            None => Command::default(),
        };
        // Nobody can answer a prompt, a stalled transfer must end, and looking must not write the index.
        let mut git =
            git.arg(host.expand(&self.executable).await?).env("LC_ALL", "C").env("GIT_TERMINAL_PROMPT", "0");
        git = git
            .env("GIT_HTTP_LOW_SPEED_LIMIT", "1")
            .env("GIT_HTTP_LOW_SPEED_TIME", "600")
            .env("GIT_OPTIONAL_LOCKS", "0");
        let key = HostPath::expand_optional(self.key_file.as_ref(), context).await?;
        let options = [
            self.ssh_opts.clone(),
            self.accept_hostkey.then(|| "-o StrictHostKeyChecking=no".to_owned()),
            self.accept_newhostkey.then(|| "-o StrictHostKeyChecking=accept-new".to_owned()),
            key.map(|key| format!("-i {} -o IdentitiesOnly=yes", quote(&key))),
        ];
        let options: Vec<_> = options.into_iter().flatten().collect();
        if !options.is_empty() {
            let ssh = host.variable("GIT_SSH_COMMAND").await?.unwrap_or_else(|| "ssh".to_owned());
            git = git.env("GIT_SSH_COMMAND", format!("{ssh} {} -o BatchMode=yes", options.join(" ")));
        }
        Ok(Repository { git, url, dest: paths::normalize(&paths::join(cwd, &dest)) })
    }

    /// A shallow history may not reach a commit, unless `refspec` says where that is.
    fn depth_option(&self, version: &Version) -> Option<String> {
        let reachable = self.refspec.is_some() || !matches!(version, Version::Other(_));
        self.depth.filter(|depth| *depth > 0 && reachable).map(|depth| format!("--depth={depth}"))
    }

    async fn cloning(&self, call: &Call, repository: &Repository, version: &Version) -> Result<Command> {
        let named = match version {
            Version::Branch { name, .. } | Version::Tag { name, .. } if !self.bare || self.single_branch => {
                Some(name)
            }
            _ => None,
        };
        let git_dir = HostPath::expand_optional(self.separate_git_dir.as_ref(), call).await?;
        let options = [
            Some(if self.bare { "--bare".to_owned() } else { format!("--origin={}", self.remote) }),
            // Nothing unverified may reach the working tree.
            self.verify_commit.then(|| "--no-checkout".to_owned()),
            named.map(|name| format!("--branch={name}")),
            self.depth_option(version),
            self.single_branch.then(|| "--single-branch".to_owned()),
            self.reference.as_ref().map(|reference| format!("--reference={reference}")),
            git_dir.map(|folder| format!("--separate-git-dir={folder}")),
        ];
        Ok(repository.git.clone().arg("clone").args(options.into_iter().flatten()).args([
            "--",
            &repository.url,
            &repository.dest,
        ]))
    }

    fn fetching(&self, repository: &Repository, version: &Version) -> Command {
        let depth = self.depth_option(version);
        let narrow = depth.is_some() || self.single_branch;
        let branches =
            if self.bare { "refs/heads".to_owned() } else { format!("refs/remotes/{}", self.remote) };
        let wanted = match version {
            Version::Branch { name, .. } if narrow => vec![format!("+refs/heads/{name}:{branches}/{name}")],
            Version::Tag { name, .. } if narrow => vec![format!("+refs/tags/{name}:refs/tags/{name}")],
            Version::Other(_) if narrow && self.refspec.is_some() => Vec::new(),
            // A tag that has moved replaces the local one only by force.
            _ => {
                let force = if self.force || self.bare { "+" } else { "" };
                vec![format!("+refs/heads/*:{branches}/*"), format!("{force}refs/tags/*:refs/tags/*")]
            }
        };
        repository.inside(&["fetch"]).args(depth).args(["--", &self.remote]).args(wanted).args(&self.refspec)
    }
}
