//! `rplay pull`: checks a repository out, and runs its playbook on this machine, as `ansible-pull` does.

use std::ffi::OsString;
use std::os::unix::process::CommandExt;
use std::path::{Path, PathBuf};
use std::process::Command;
use std::time::Duration;

use clap::{ArgAction, Parser};

use super::session::EXIT_CHANGED;
use super::vault_flags::VaultFlags;
use super::{playbook, playbook_flags, streams};
use crate::config::Config;
use crate::error::{Context, Error, Result};
use crate::python::json;
use crate::report::Console;
use crate::secrets::masker;
use crate::value::{Value, map};
use crate::{files, modules};

/// Checks out a repository, and runs its playbook on this machine.
#[derive(Parser)]
#[command(version, infer_long_args = true, args_override_self = true)]
pub struct Arguments {
    /// Within the repository [default: the first of FQDN.yml, HOSTNAME.yml and local.yml]
    #[arg(value_name = "PLAYBOOK")]
    playbooks: Vec<PathBuf>,
    /// The repository
    #[arg(short = 'U', long)]
    url: String,
    /// Its branch, tag or commit
    #[arg(short = 'C', long)]
    checkout: Option<String>,
    /// Where it goes [default: ~/.ansible/pull/FQDN]
    #[arg(short, long, value_name = "FOLDER")]
    directory: Option<PathBuf>,
    /// Its kind
    #[arg(short, long, default_value = "git", value_parser = ["git", "subversion", "hg", "bzr"])]
    module_name: String,
    /// Run the playbook only if the repository has changed
    #[arg(short, long)]
    only_if_changed: bool,
    /// Run the playbook even if the repository cannot be updated
    #[arg(short, long)]
    force: bool,
    /// First wait for a random time, up to this long
    #[arg(short, long, value_name = "SECONDS")]
    sleep: Option<u64>,
    /// Fetch the whole history
    #[arg(long)]
    full: bool,
    /// Discard changes to the checkout
    #[arg(long)]
    clean: bool,
    /// Remove the checkout afterwards
    #[arg(long)]
    purge: bool,
    /// Bring submodules up to their branches
    #[arg(long)]
    track_subs: bool,
    /// Require a good signature on the commit
    #[arg(long)]
    verify_commit: bool,
    /// Accept the host key of a new server
    #[arg(long)]
    accept_host_key: bool,
    /// Log in to the server with this key
    #[arg(long, visible_alias = "key-file", value_name = "FILE")]
    private_key: Option<PathBuf>,
    #[command(flatten)]
    passed: PassedOn,
}

#[derive(clap::Args)]
#[command(next_help_heading = "For the playbook")]
struct PassedOn {
    /// An inventory, whose path may start in the checkout
    #[arg(short, long, alias = "inventory-file")]
    inventory: Vec<String>,
    /// The hosts to run on [default: this machine's names]
    #[arg(short, long, value_name = "PATTERN")]
    limit: Option<String>,
    /// Variables, as key=value, YAML, JSON or @FILE
    #[arg(short, long, value_name = "VARS")]
    extra_vars: Vec<String>,
    /// Run only tasks with these tags
    #[arg(short, long)]
    tags: Vec<String>,
    /// Leave out tasks with these tags
    #[arg(long, value_name = "TAGS")]
    skip_tags: Vec<String>,
    /// Further folders that hold modules
    #[arg(short = 'M', long, value_name = "FOLDERS")]
    module_path: Vec<String>,
    /// Change nothing but the checkout
    #[arg(long)]
    check: bool,
    /// Show the differences in what changes
    #[arg(long)]
    diff: bool,
    /// Forget the cached facts first
    #[arg(long)]
    flush_cache: bool,
    /// Only list the hosts of each play
    #[arg(long)]
    list_hosts: bool,
    /// Ask for the password to become with
    #[arg(short = 'K', long)]
    ask_become_pass: bool,
    /// A file that holds that password, or a script that prints it
    #[arg(long, visible_alias = "become-pass-file", value_name = "FILE")]
    become_password_file: Option<PathBuf>,
    /// For tasks that are delegated over SSH
    #[arg(long, visible_alias = "conn-pass-file", value_name = "FILE")]
    connection_password_file: Option<PathBuf>,
    /// The same
    #[arg(short, long)]
    user: Option<String>,
    /// The same
    #[arg(short = 'T', long)]
    timeout: Option<String>,
    /// The same
    #[arg(long, allow_hyphen_values = true, value_name = "OPTIONS")]
    ssh_common_args: Option<String>,
    /// The same
    #[arg(long, allow_hyphen_values = true, value_name = "OPTIONS")]
    ssh_extra_args: Option<String>,
    /// It is always local
    #[arg(short, long, default_value = "local", value_parser = ["local"])]
    connection: String,
    /// Print more; repeat for more still
    #[arg(short, long, action = ArgAction::Count)]
    verbose: u8,
    #[command(flatten)]
    vault: VaultFlags,
}

pub fn run(arguments: &Arguments) -> Result<u8> {
    let config = Config::load()?;
    let node = rustix::system::uname().nodename().to_string_lossy().into_owned();
    let fqdn = modules::own_fqdn(&node);
    let folder = arguments.directory.clone().unwrap_or_else(|| config.home.join("pull").join(&fqdn));
    let folder = files::absolute(&files::expand_home(&folder.to_string_lossy()));
    if folder.exists() && !folder.is_dir() {
        return Err(Error::usage(format!("{} is not a valid or accessible directory", folder.display())));
    }
    announce(arguments);
    if let Some(seconds) = arguments.sleep.filter(|most| *most > 0).map(|most| rand::random_range(0..most)) {
        Console::print(&format!("Sleeping for {seconds} seconds..."));
        std::thread::sleep(Duration::from_secs(seconds));
    }
    let code = check_out(arguments, &folder)?;
    let is_checked_out = matches!(code, 0 | EXIT_CHANGED);
    if code == 0 && arguments.only_if_changed {
        Console::print("Repository has not changed, quitting.");
        return Ok(0);
    } else if !is_checked_out && !arguments.force {
        return Ok(code);
    } else if !is_checked_out {
        let warning = Error::failed("Unable to update repository. Continuing with (forced) run of playbook.");
        streams::warn(vec![warning], &config);
    }

    let short = |name: &str| name.split('.').next().unwrap_or_default().to_owned();
    let names = [
        "localhost".to_owned(),
        fqdn.clone(),
        node.clone(),
        short(&fqdn),
        short(&node),
        "127.0.0.1".to_owned(),
    ];
    let names = Vec::from_iter(indexmap::IndexSet::from(names));
    let mut words = arguments.passed.words(&names.join(","));
    let usual = [format!("{fqdn}.yml"), format!("{}.yml", short(&fqdn)), "local.yml".to_owned()];
    words.extend(playbooks(arguments, &folder, &usual)?.into_iter().map(OsString::from));
    std::env::set_current_dir(&folder).with_context(|| format!("cannot enter {}", folder.display()))?;
    let code = playbook::run(&playbook_flags::Arguments::parse_from(&words), &words);
    // After a failed checkout, the folder may be anything of the user's.
    if arguments.purge && (is_checked_out || folder.join(".git").exists()) {
        std::fs::remove_dir_all(&folder).with_context(|| format!("cannot remove {}", folder.display()))?;
    }
    code
}

fn announce(arguments: &Arguments) {
    let login = url::Url::parse(&arguments.url).ok().filter(|url| url.scheme().starts_with("http"));
    // A token may stand in the place of the user.
    login.iter().for_each(|url| masker().add(url.password().unwrap_or(url.username())));
    let words = playbook::without_secrets(&Vec::from_iter(std::env::args_os()), &arguments.passed.extra_vars);
    let now = jiff::Zoned::now().strftime("%F %T");
    Console::print(&format!("Starting Ansible Pull at {now}\n{}", masker().mask(&words.join(" "))));
}

/// A process makes one run, so this one takes a process of its own. Its exit code tells whether anything changed.
fn check_out(arguments: &Arguments, folder: &Path) -> Result<u8> {
    let kind = arguments.module_name.as_str();
    let (source, version) =
        if matches!(kind, "git" | "bzr") { ("name", "version") } else { ("repo", "revision") };
    let mut given = map! { source => &arguments.url, "dest" => folder, "force" => arguments.clean };
    given.extend(arguments.checkout.iter().map(|name| (version.into(), name.into())));
    if kind == "git" {
        given.extend(map! {
            "accept_hostkey" => arguments.accept_host_key,
            "verify_commit" => arguments.verify_commit,
            "track_submodules" => arguments.track_subs,
        });
        given.extend(
            arguments
                .private_key
                .iter()
                .map(|key| ("key_file".into(), files::absolute(key).as_path().into())),
        );
        given.extend((!arguments.full).then(|| ("depth".into(), 1.into())));
    } else if kind == "subversion" {
        given.insert("export", !arguments.full);
    }
    let mut command = Command::new(std::env::current_exe().context("cannot find rplay itself")?);
    command.arg0("ansible").args([
        "localhost",
        "-i",
        "localhost,",
        "-c",
        "local",
        "--fail-on-change",
        "-m",
        kind,
    ]);
    command.args((0..arguments.passed.verbose).map(|_| "-v"));
    command.args(
        arguments
            .passed
            .extra_vars
            .iter()
            .filter(|it| !it.starts_with('@'))
            .map(|it| format!("--extra-vars={it}")),
    );
    // The address may hold a password, so it stays out of the arguments.
    command.env("ANSIBLE_MODULE_ARGS", json::dumps(&Value::from(given), None, false, true));
    let output = command.env("ANSIBLE_LOAD_CALLBACK_PLUGINS", "no").env_remove("RPLAY_OUTPUT").output();
    let output = output.context("cannot run rplay")?;
    let masked = |bytes| masker().mask(String::from_utf8_lossy(bytes).trim_end()).into_owned();
    Some(masked(&output.stderr)).filter(|text| !text.is_empty()).iter().for_each(|text| streams::note(text));
    Console::print(&masked(&output.stdout));
    Ok(output.status.code().map_or(1, |code| code as u8))
}

fn playbooks(arguments: &Arguments, folder: &Path, usual: &[String]) -> Result<Vec<PathBuf>> {
    let missing = |names: String| {
        Error::usage("Could not find a playbook to run.")
            .with_hint(format!("{} has no {names}", folder.display()))
    };
    if arguments.playbooks.is_empty() {
        let found = usual.iter().map(|name| folder.join(name)).find(|path| path.is_file());
        return found.map(|path| vec![path]).ok_or_else(|| missing(usual.join(" or ")));
    }
    let find = |name: &PathBuf| {
        Some(folder.join(name))
            .filter(|path| path.exists())
            .ok_or_else(|| missing(name.display().to_string()))
    };
    arguments.playbooks.iter().map(find).collect()
}

impl PassedOn {
    /// The command that runs the playbooks. Password files are found from here, and all else from the checkout.
    fn words(&self, own_names: &str) -> Vec<OsString> {
        let found =
            |path: &Path| files::absolute(&files::expand_home(&path.to_string_lossy())).display().to_string();
        let vault_files: Vec<_> =
            self.vault.vault_password_file.iter().map(|path| found(path.as_ref())).collect();
        let [become_file, connection_file] = [&self.become_password_file, &self.connection_password_file]
            .map(|path| path.as_deref().map(found));
        let limit = Some(self.limit.as_deref().unwrap_or(own_names).to_owned());
        let valued = [
            ("connection", std::slice::from_ref(&self.connection)),
            ("inventory", &self.inventory),
            ("limit", limit.as_slice()),
            ("extra-vars", &self.extra_vars),
            ("tags", &self.tags),
            ("skip-tags", &self.skip_tags),
            ("module-path", &self.module_path),
            ("become-password-file", become_file.as_slice()),
            ("connection-password-file", connection_file.as_slice()),
            ("user", self.user.as_slice()),
            ("timeout", self.timeout.as_slice()),
            ("ssh-common-args", self.ssh_common_args.as_slice()),
            ("ssh-extra-args", self.ssh_extra_args.as_slice()),
            ("vault-id", &self.vault.vault_id),
            ("vault-password-file", &vault_files),
        ];
        let switches = [
            ("--check", self.check),
            ("--diff", self.diff),
            ("--flush-cache", self.flush_cache),
            ("--list-hosts", self.list_hosts),
            ("--ask-become-pass", self.ask_become_pass),
            ("--ask-vault-password", self.vault.ask_vault_password),
        ];
        let mut words = vec!["rplay".to_owned()];
        words.extend(
            valued
                .iter()
                .flat_map(|(flag, values)| values.iter().map(move |value| format!("--{flag}={value}"))),
        );
        words.extend(switches.iter().filter(|(_, is_given)| *is_given).map(|(flag, _)| (*flag).to_owned()));
        words.extend((0..self.verbose).map(|_| "-v".to_owned()));
        words.into_iter().map(OsString::from).collect()
    }
}
