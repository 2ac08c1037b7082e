//! `apt`: installs, upgrades and removes Debian packages.
//!
//! Only apt knows what a transaction will do, so this is an action, and a dry run asks apt to simulate.

use std::collections::HashMap;

use futures_util::try_join;

use super::apt_outcome::{combine, names_a_lost_package, report, with_message, with_second_look};
use super::apt_request::Request;
use super::dpkg::{self, Database, Policy};
use super::repair::{self, Repair};
use super::transaction::{CacheUpdate, unattended, under_policy, when_unlocked};
use crate::error::{Error, ErrorKind, Result};
use crate::gate;
use crate::modules::arguments::at_most_one;
use crate::modules::system::tools::{query, query_text, tool};
use crate::modules::{Action, Call, Conduct, Module, Outcome, Place, arguments, choices, registry};
use crate::target::{Command, Content, Links, Observer, TempKind, WriteOptions};
use crate::value::{Value, map};

pub const MODULE: Module = Module::action::<Apt>(
    "ansible.builtin.apt",
    "Installs, upgrades and removes Debian packages",
    Place::Host,
    Conduct::Converges,
);

choices! {
    enum State {
        Present = "present",
        Latest = "latest",
        Absent = "absent",
        BuildDep = "build-dep",
        Fixed = "fixed",
    }
}
choices! { enum Upgrade { No = "no", Safe = "safe" | "yes", Full = "full", Dist = "dist" } }

arguments! {
    struct Apt {
        /// Packages, each as `NAME`, `NAME=VERSION` or `NAME>=VERSION`. Names and exact versions may hold `*`.
        name: Vec<String> = default("").aliases(&["package", "pkg"]),
        /// `build-dep` installs what building the packages needs, and `fixed` repairs broken dependencies.
        state: State = default("present"),
        /// The path or URL of a .deb file to install.
        deb: Option<String>,
        /// Upgrades everything. `full` and `dist` may also remove packages.
        upgrade: Upgrade = default("no"),
        /// Fetches the package lists first.
        update_cache: Option<bool> = aliases(&["update-cache"]),
        /// Fetches the package lists first if they are older than this many seconds.
        cache_valid_time: u32 = default("0"),
        cache_update: CacheUpdate,
        /// Removes configuration files too.
        purge: bool = default("false"),
        /// Removes packages that nothing needs any more.
        autoremove: bool = default("false"),
        /// Deletes downloaded packages that are no longer offered.
        autoclean: bool = default("false"),
        /// Deletes all downloaded packages.
        clean: bool = default("false"),
        /// The release to prefer, as `apt-get -t` takes it.
        default_release: Option<String> = aliases(&["default-release"]),
        /// Whether to install recommended packages. By default the host's setting, but not for `deb`.
        install_recommends: Option<bool> = aliases(&["install-recommends"]),
        /// Passes over packages that are not installed.
        only_upgrade: bool = default("false"),
        /// Fails rather than remove any package.
        fail_on_autoremove: bool = default("false"),
        /// Allows a lower version than the installed one.
        allow_downgrade: bool = default("false")
            .aliases(&["allow-downgrade", "allow_downgrades", "allow-downgrades"]),
        /// Allows packages without a valid signature.
        allow_unauthenticated: bool = default("false").aliases(&["allow-unauthenticated"]),
        /// Allows changes to packages on hold.
        allow_change_held_packages: bool = default("false"),
        /// Allows all three, and the removal of essential packages.
        force: bool = default("false"),
        /// dpkg's long options, separated by commas.
        dpkg_options: Vec<String> = default("force-confdef,force-confold"),
        /// The exit code of /usr/sbin/policy-rc.d during the transaction. 101 keeps services from starting.
        policy_rc_d: Option<u8>,
        /// Seconds to wait for another package manager to finish.
        lock_timeout: u32 = default("60"),
        /// Upgrades with apt-get even where aptitude is installed.
        force_apt_get: bool = default("false"),
        /// Makes no difference: python3-apt is not needed.
        _auto_install_module_deps: Option<bool> = named("auto_install_module_deps"),
    }
}

/// When the package lists were last fetched, in seconds since 1970.
async fn cache_time(host: &Observer) -> Result<f64> {
    let (stamp, lists) = try_join!(
        host.stat("/var/lib/apt/periodic/update-success-stamp", Links::Follow),
        host.stat("/var/lib/apt/lists", Links::Follow),
    )?;
    Ok(stamp.or(lists).map_or(0.0, |stat| stat.mtime))
}

impl Apt {
    fn options(&self, verb: &str) -> Vec<String> {
        if verb.ends_with("clean") {
            return Vec::new();
        }
        let installs = matches!(verb, "install" | "build-dep");
        let recommends = self.install_recommends.or(self.deb.as_ref().map(|_| false)).filter(|_| installs);
        let switches = [
            (self.purge && verb.ends_with("remove"), "--purge"),
            (self.autoremove && verb != "build-dep", "--auto-remove"),
            (self.fail_on_autoremove && !verb.ends_with("remove"), "--no-remove"),
            (self.only_upgrade && verb == "install", "--only-upgrade"),
            (self.state == State::Fixed && verb == "install", "--fix-broken"),
            (verb == "upgrade", "--with-new-pkgs"),
            (self.allow_downgrade || self.force, "--allow-downgrades"),
            (self.allow_unauthenticated || self.force, "--allow-unauthenticated"),
            (
                (self.allow_change_held_packages && (installs || verb == "remove")) || self.force,
                "--allow-change-held-packages",
            ),
            (self.force, "--allow-remove-essential"),
        ];
        let settings =
            (self.dpkg_options.iter().map(|option| format!("Dpkg::Options::=--{}", option.trim())))
                .chain(recommends.map(|wanted| format!("APT::Install-Recommends={wanted}")))
                .chain(self.release_setting());
        let switches = switches.into_iter().filter(|(is_on, _)| *is_on).map(|(_, switch)| switch.to_owned());
        switches.chain(settings.flat_map(|setting| ["-o".to_owned(), setting])).collect()
    }

    fn release_setting(&self) -> Option<String> {
        self.default_release
            .as_ref()
            .filter(|release| !release.is_empty())
            .map(|release| format!("APT::Default-Release={release}"))
    }

    fn command(&self, call: &Call, verb: &str) -> Command {
        let (mut program, mut options) = ("apt-get", self.options(verb));
        if matches!(verb, "safe-upgrade" | "full-upgrade") {
            // aptitude has few of apt-get's switches.
            program = "aptitude";
            options.retain(|option| !option.starts_with("--"));
            options
                .extend((self.force || self.allow_unauthenticated).then(|| "--allow-untrusted".to_owned()));
        }
        under_policy(self.policy_rc_d.filter(|_| !call.check_mode))
            .args([program, "-q", "-y"])
            .args(options)
            .args(call.check_mode.then_some("--simulate"))
            .arg(verb)
    }

    fn repair(&self, call: &Call) -> Repair {
        let options = self.dpkg_options.iter().map(|option| format!("--{}", option.trim()));
        Repair {
            dpkg: under_policy(self.policy_rc_d).arg("dpkg").args(options),
            apt_get_install: self.command(call, "install"),
            lock_timeout: self.lock_timeout,
        }
    }

    async fn apt_get(&self, call: &Call, verb: &str, packages: &[String]) -> Result<Outcome> {
        let command = self.command(call, verb).args(packages);
        if call.check_mode {
            let output = query(&call.observer, command.deadline(std::time::Duration::from_secs(600))).await?;
            return Ok(report(verb, &output));
        }
        call.report_progress(format!("apt-get {verb} {}", packages.join(" ")));
        let (repair, wanted) = (self.repair(call), if verb == "install" { packages } else { &[] });
        let mut repaired = if verb.ends_with("clean") { None } else { repair.run(call, wanted).await? };
        let mut output = when_unlocked(call, command.clone(), self.lock_timeout).await?;
        // The package manager that this task waited for may have been interrupted in its turn.
        if repaired.is_none() && repair::is_refusal(&output) {
            repaired = repair.run(call, wanted).await?;
            output = when_unlocked(call, command, self.lock_timeout).await?;
        }
        Ok(match repaired {
            None => report(verb, &output),
            // The first failure names the cause.
            Some(repaired) if !repaired.succeeded() && !output.succeeded() => report(verb, &repaired),
            Some(repaired) => {
                let diffs = report(verb, &repaired).diffs;
                combine(Outcome { diffs, ..Outcome::changed() }, report(verb, &output))
            }
        })
    }

    /// dpkg may have been stopped after the task's own packages were done. Failing to mend that does not
    /// undo them, so it only earns a warning.
    async fn with_repair(&self, call: &Call, outcome: Outcome) -> Result<Outcome> {
        if call.check_mode {
            let warning = format!("dpkg has not finished its work on {}", call.host);
            return Ok(Outcome { changed: true, ..outcome }.with_warning(warning));
        }
        let reason = match self.repair(call).run(call, &[]).await {
            Ok(None) => return Ok(outcome),
            Ok(Some(output)) if output.succeeded() => return Ok(Outcome { changed: true, ..outcome }),
            Ok(Some(output)) => output.stderr_text(),
            Err(error) if error.kind() == ErrorKind::Unreachable => return Err(error),
            Err(error) => error.to_string(),
        };
        Ok(outcome.with_warning(format!("cannot finish dpkg's work on {}: {}", call.host, reason.trim())))
    }

    fn wants_fresh_cache(&self) -> bool {
        self.update_cache == Some(true) || self.cache_valid_time > 0
    }

    /// Whether the cache is too old, and its time.
    async fn cache_age(&self, host: &Observer) -> Result<(bool, f64)> {
        if self.cache_valid_time == 0 {
            return Ok((self.wants_fresh_cache(), cache_time(host).await?));
        }
        let (time, now) = try_join!(cache_time(host), query_text(host, tool(["date", "+%s"])))?;
        Ok((!now.trim().parse().is_ok_and(|now: f64| now <= time + f64::from(self.cache_valid_time)), time))
    }

    async fn policies(&self, host: &Observer, requests: &[Request]) -> Result<HashMap<String, Policy>> {
        if requests.is_empty() {
            return Ok(HashMap::new());
        }
        let release = self.release_setting().into_iter().flat_map(|setting| ["-o".to_owned(), setting]);
        let command =
            tool(["apt-cache", "policy"]).args(release).args(requests.iter().map(|request| &request.name));
        Ok(dpkg::policies(&query_text(host, command).await?))
    }

    async fn expand_patterns(
        &self,
        host: &Observer,
        requests: Vec<Request>,
        database: &Database,
    ) -> Result<Vec<Request>> {
        if !requests.iter().any(Request::is_pattern) {
            return Ok(requests);
        }
        let offered = query_text(host, tool(["apt-cache", "pkgnames"])).await?;
        let foreign = || database.packages.keys().map(String::as_str).filter(|name| name.contains(':'));
        let mut expanded = Vec::new();
        for request in requests {
            let found = request.expand(offered.lines().chain(foreign()));
            if found.is_empty() {
                return Err(Error::failed(format!("No package matching '{}' is available", request.name)));
            }
            expanded.extend(found);
        }
        Ok(expanded)
    }

    async fn install(&self, call: &Call, requests: Vec<Request>, known: Known) -> Result<Outcome> {
        let (host, database) = (&call.observer, &known.database);
        let mut requests = self.expand_patterns(host, requests, database).await?;
        requests.retain(|request| {
            !self.only_upgrade || database.get(&request.name).is_some_and(|package| package.is_installed())
        });
        let (met, open): (Vec<_>, Vec<_>) =
            requests.into_iter().partition(|request| self.state != State::Latest && request.is_met(database));
        let policies = match known.policies {
            Some(policies) => policies,
            None => self.policies(host, &open).await?,
        };
        let wanted =
            open.iter().map(|request| request.resolve(database, &policies)).collect::<Result<Vec<_>>>()?;
        let wanted: Vec<String> = wanted.into_iter().flatten().collect();

        // What a playbook names must survive autoremove. Like Ansible, this does not count that as a change.
        let automatic = database.automatic(&known.states);
        let named = met.iter().chain(&open).map(|request| database.plain(&request.name));
        let to_keep: Vec<&str> = named.filter(|name| automatic.iter().any(|other| other == name)).collect();
        if !to_keep.is_empty() && !call.check_mode {
            self.mark_manual(call, to_keep).await?;
        }
        if wanted.is_empty() {
            let is_moot = self.state == State::Fixed;
            let warning = is_moot.then(|| {
                "state: fixed mends nothing unless a package that it names must be installed".to_owned()
            });
            return Ok(Outcome { warnings: warning.into_iter().collect(), ..Outcome::ok() });
        }
        self.apt_get(call, "install", &wanted).await
    }

    async fn remove(&self, call: &Call, requests: &[Request], database: &Database) -> Result<Outcome> {
        let known = |request: &Request| request.expand(database.packages.keys().map(String::as_str));
        // A pattern must match some package, installed or not.
        let doubtful = requests.iter().filter(|request| known(request).is_empty()).cloned().collect();
        self.expand_patterns(&call.observer, doubtful, database).await?;
        let expanded = requests.iter().flat_map(known);
        let names: Vec<String> = expanded
            .filter(|request| request.needs_removal(database, self.purge))
            .map(|request| request.name)
            .collect();
        if names.is_empty() { Ok(Outcome::ok()) } else { self.apt_get(call, "remove", &names).await }
    }

    async fn install_files(&self, call: &Call, files: &[&str], database: &Database) -> Result<Outcome> {
        let mut missing = Vec::new();
        for file in files {
            let format = "--showformat=${Package}:${Architecture}=${Version}";
            let identity = query_text(&call.observer, tool(["dpkg-deb", "--show", format, file])).await?;
            missing.extend((!Request::parse(&identity)?.is_met(database)).then(|| file.to_string()));
        }
        if missing.is_empty() {
            return Ok(Outcome::ok().with("stdout", "").with("stderr", ""));
        }
        let needed = self.rehearse_files(call, &missing).await?;
        let outcome = self.apt_get(call, "install", &missing).await?;
        if !needed.is_empty() && !outcome.failed && !call.check_mode {
            self.mark_manual(call, needed).await?;
        }
        Ok(outcome)
    }

    /// Ansible gives files to dpkg, which removes only what they replace, and asks by name for what they lack.
    /// Returns those names.
    async fn rehearse_files(&self, call: &Call, files: &[String]) -> Result<Vec<String>> {
        let named_in = async |fields: &str| {
            let mut text = String::new();
            for file in files {
                text +=
                    &query_text(&call.observer, tool(["dpkg-deb", "--show", "--showformat", fields, file]))
                        .await?;
            }
            let names = text.split([',', '|']).filter_map(|entry| entry.trim().split([' ', ':', '(']).next());
            Result::<Vec<String>>::Ok(names.map(str::to_owned).collect())
        };
        let simulation =
            tool(["apt-get", "--simulate"]).args(self.options("install")).arg("install").args(files);
        let (replaced, needed, plan) = try_join!(
            named_in("${Replaces},"),
            named_in("${Pre-Depends},${Depends},${Recommends},"),
            query(&call.observer, simulation),
        )?;
        let plan = plan.stdout_text();
        let planned = |action| {
            plan.lines().filter_map(move |line: &str| line.strip_prefix(action)?.split([' ', ':']).next())
        };
        match planned("Remv ")
            .find(|name| !self.force && !self.autoremove && !replaced.iter().any(|it| it == name))
        {
            Some(name) => {
                Err(Error::failed(format!("the file conflicts with the installed package '{name}'"))
                    .with_hint("remove that package first"))
            }
            None => Ok(needed.into_iter().filter(|name| planned("Inst ").any(|it| it == name)).collect()),
        }
    }

    async fn mark_manual(
        &self,
        call: &Call,
        names: impl IntoIterator<Item = impl Into<String>>,
    ) -> Result<()> {
        let command = unattended(["apt-mark", "manual"]).args(names);
        when_unlocked(call, command, self.lock_timeout).await?.require_success("apt-mark").map(drop)
    }

    async fn install_deb(&self, call: &Call, deb: &str, database: &Database) -> Result<Outcome> {
        let deb = call.observer.expand(deb).await?;
        // apt only takes a file by a path that looks like one.
        if deb.split(',').all(|file| file.starts_with('/') && file.ends_with(".deb")) {
            return self.install_files(call, &Vec::from_iter(deb.split(',')), database).await;
        }
        let folder = gate::aside(call.target.temp(TempKind::Directory, None, "rplay-deb-", "")).await?;
        let file = format!("{folder}/package.deb");
        let installation = async {
            gate::aside(fetch(call, &deb, &file)).await?;
            self.install_files(call, &[&file], database).await
        };
        let outcome = installation.await;
        gate::aside(call.target.remove(&folder)).await?;
        outcome
    }

    async fn act(
        &self,
        call: &Call,
        requests: &[Request],
        upgrade: Option<&str>,
        known: Known,
    ) -> Result<Outcome> {
        match (upgrade, &self.deb, self.state) {
            (Some(verb), ..) => {
                Ok(with_message(self.apt_get(call, self.upgrading(call, verb).await?, &[]).await?))
            }
            (_, Some(deb), _) => self.install_deb(call, deb, &known.database).await,
            (.., State::Absent) => self.remove(call, requests, &known.database).await,
            (.., State::BuildDep) => self.apt_get(call, "build-dep", &self.name).await,
            _ => self.install(call, requests.to_vec(), known).await,
        }
    }

    /// The verb of aptitude, where Ansible would use that. It cannot keep the promise of `fail_on_autoremove`.
    async fn upgrading<'a>(&self, call: &Call, verb: &'a str) -> Result<&'a str> {
        let is_ruled_out = self.force_apt_get || self.fail_on_autoremove || self.upgrade == Upgrade::Dist;
        if is_ruled_out || call.observer.find_program("aptitude").await?.is_none() {
            return Ok(verb);
        }
        Ok(if verb == "upgrade" { "safe-upgrade" } else { "full-upgrade" })
    }

    /// As in Ansible, a task without packages does only the first chore that it asks for.
    async fn lone_chore(&self, call: &Call) -> Result<Option<Outcome>> {
        let chores = [
            (self.clean, "clean"),
            (self.wants_fresh_cache(), "update_cache"),
            (self.autoclean, "autoclean"),
            (self.autoremove, "autoremove"),
        ];
        let mut asked = chores.into_iter().filter(|(is_asked, _)| *is_asked).map(|(_, chore)| chore);
        let Some(chore) = asked.next() else { return Ok(None) };
        let mut outcome = match chore {
            "clean" => Outcome { changed: true, ..with_message(self.apt_get(call, chore, &[]).await?) },
            "update_cache" => {
                let outcome = self.refresh(call, self.cache_age(&call.observer).await?).await?;
                Outcome {
                    changed: outcome.fields.get("cache_updated").is_some_and(Value::is_truthy),
                    ..outcome
                }
            }
            _ => self.apt_get(call, chore, &[]).await?,
        };
        outcome.warnings.extend(
            asked.map(|other| format!("'{other}' has no effect beside '{chore}'; give it a task of its own")),
        );
        Ok(Some(outcome))
    }

    async fn refresh(&self, call: &Call, (mut is_updated, mut time): (bool, f64)) -> Result<Outcome> {
        if is_updated && !call.check_mode {
            self.cache_update.run(call, self.lock_timeout).await?;
            let before = std::mem::replace(&mut time, cache_time(&call.observer).await?);
            is_updated = before != time;
        }
        Ok(Outcome::ok()
            .with_fields(map! { "cache_updated" => is_updated, "cache_update_time" => time as i64 }))
    }

    /// The packages to act on, and the verb that upgrades all of them instead, if the task asks for that.
    fn requests(&self) -> Result<(Vec<Request>, Option<&'static str>)> {
        at_most_one(&[
            ("deb", self.deb.is_some()),
            ("name", !self.name.is_empty()),
            ("upgrade", self.upgrade != Upgrade::No),
        ])?;
        if self.deb.is_some() && self.state != State::Present {
            return Err(Error::failed("'deb' can only be installed")
                .with_hint("to remove the package, give its name"));
        }
        match (self.upgrade, self.name.iter().any(|name| name.trim() == "*")) {
            (Upgrade::Full | Upgrade::Dist, _) => Ok((Vec::new(), Some("dist-upgrade"))),
            (Upgrade::Safe, _) => Ok((Vec::new(), Some("upgrade"))),
            (_, true) if self.state == State::Latest && self.name.len() == 1 => {
                Ok((Vec::new(), Some("upgrade")))
            }
            (_, true) => Err(Error::failed("the name '*' must stand alone, with state: latest")),
            (_, false) => {
                Ok((self.name.iter().map(|name| Request::parse(name)).collect::<Result<_>>()?, None))
            }
        }
    }
}

/// Downloads or copies a package. A dry run must do so too, to learn what it holds.
async fn fetch(call: &Call, source: &str, file: &str) -> Result<()> {
    if !source.contains("://") {
        return call.target.write(file, Content::HostFile(source.to_owned()), &WriteOptions::default()).await;
    }
    let mut real_call = call.clone();
    real_call.context.check_mode = false;
    let get_url =
        registry::find("get_url").ok_or_else(|| Error::failed("there is no module to download with"))?;
    let outcome = get_url.run(map! { "url" => source, "dest" => file }, &real_call).await?;
    match outcome.fields.get("msg") {
        Some(message) if outcome.failed => {
            Err(Error::failed(format!("cannot download the package: {message}")))
        }
        _ => Ok(()),
    }
}

/// What one look at the host found.
struct Known {
    database: Database,
    /// apt's `extended_states`.
    states: String,
    policies: Option<HashMap<String, Policy>>,
}

impl Known {
    async fn read(host: &Observer) -> Result<Self> {
        let (database, states) =
            try_join!(Database::read(host), host.read_text("/var/lib/apt/extended_states"))?;
        Ok(Self { database, states: states.unwrap_or_default(), policies: None })
    }
}

impl Action for Apt {
    const RUNS_IN_CHECK_MODE: bool = true;

    async fn run(self, call: &Call) -> Result<Outcome> {
        let host = &call.observer;
        let (requests, upgrade) = self.requests()?;
        let has_packages = !requests.is_empty() || upgrade.is_some() || self.deb.is_some();
        if !has_packages && let Some(outcome) = self.lone_chore(call).await? {
            return Ok(outcome);
        }
        let asks_early = self.state == State::Latest
            && (self.cache_valid_time > 0 || !self.wants_fresh_cache())
            && !requests.iter().any(Request::is_pattern);
        let (mut known, is_journal_open, (is_stale, time), policies) = try_join!(
            Known::read(host),
            repair::is_journal_open(host),
            self.cache_age(host),
            // A failure here may be one that the update is about to mend, and shows again later if not.
            async { Ok(if asks_early { self.policies(host, &requests).await.ok() } else { None }) },
        )?;
        known.policies = policies.filter(|_| !is_stale);

        let mut first = self.refresh(call, (is_stale, time)).await?;
        if self.clean {
            first = combine(
                first,
                Outcome { changed: false, ..with_message(self.apt_get(call, "clean", &[]).await?) },
            );
            if first.failed {
                return Ok(first);
            }
        }
        if !has_packages {
            return Ok(combine(first, self.install(call, Vec::new(), known).await?));
        }
        let was_unsettled = is_journal_open || known.database.has_damaged_package();
        let mut outcome = self.act(call, &requests, upgrade, known).await?;
        if is_journal_open && !outcome.changed && !outcome.failed {
            outcome = self.with_repair(call, outcome).await?;
        }
        // A repair, or the package manager that the task waited for, may have overtaken what it knew.
        let is_in_doubt = if outcome.failed { names_a_lost_package(&outcome) } else { was_unsettled };
        if is_in_doubt && upgrade.is_none() && !call.check_mode {
            let again = self.act(call, &requests, None, Known::read(host).await?).await?;
            outcome = with_second_look(outcome, again);
        }
        if self.autoclean {
            outcome
                .warnings
                .push("'autoclean' has no effect beside packages; give it a task of its own".to_owned());
        }
        Ok(combine(first, outcome))
    }
}
