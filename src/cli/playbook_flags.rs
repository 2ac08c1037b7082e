//! The flags of the main command, which are those of `ansible-playbook`.

use std::path::{Path, PathBuf};

use clap::{ArgAction, Parser};

use super::vault_flags::VaultFlags;
use crate::config::Config;
use crate::files;

/// Runs Ansible playbooks.
#[derive(Parser)]
#[command(name = "rplay", version, infer_long_args = true, args_override_self = true)]
pub struct Arguments {
    #[arg(required = true, value_name = "PLAYBOOK")]
    pub playbooks: Vec<PathBuf>,
    /// Run only tasks with these tags
    #[arg(short, long, value_delimiter = ',')]
    tags: Vec<String>,
    /// Leave out tasks with these tags
    #[arg(long, value_delimiter = ',', value_name = "TAGS")]
    skip_tags: Vec<String>,
    /// Run handlers even on a host where a task failed
    #[arg(long)]
    force_handlers: bool,
    /// Start at the task with this name
    #[arg(long, value_name = "NAME")]
    pub start_at_task: Option<String>,
    /// Ask before each task
    #[arg(long)]
    pub step: bool,
    /// Continue a run that failed or was interrupted, where each host stopped
    #[arg(long, conflicts_with_all = ["check", "list_hosts", "list_tasks", "list_tags", "syntax_check"])]
    pub resume: bool,
    /// With --resume: what to do about a command that was cut off
    #[arg(long, requires = "resume", value_name = "CHOICE")]
    pub in_flight: Option<crate::engine::InFlight>,

    /// List the hosts of each play
    #[arg(long, help_heading = "Without running")]
    pub list_hosts: bool,
    /// List the tasks that would run
    #[arg(long, help_heading = "Without running")]
    pub list_tasks: bool,
    /// List the tags
    #[arg(long, help_heading = "Without running")]
    pub list_tags: bool,
    /// Only read the playbooks
    #[arg(long, help_heading = "Without running")]
    pub syntax_check: bool,

    #[command(flatten)]
    pub run: RunFlags,
}

// The flags that ad-hoc commands have too.
#[derive(clap::Args)]
#[command(next_help_heading = None::<&str>)]
pub struct RunFlags {
    /// An inventory file, folder or script, or a list of hosts with a comma in it
    #[arg(short, long, alias = "inventory-file")]
    inventory: Vec<String>,
    /// Run only on hosts that also match this pattern
    #[arg(short, long, value_name = "PATTERN")]
    pub limit: Option<String>,
    /// Variables, as key=value, YAML, JSON or @FILE
    #[arg(short, long, value_name = "VARS")]
    pub extra_vars: Vec<String>,
    /// Change nothing; report what would change
    #[arg(short = 'C', long)]
    pub check: bool,
    /// Show the differences in what changes
    #[arg(short = 'D', long)]
    diff: bool,
    /// How many hosts to work on at once
    #[arg(short, long, value_parser = clap::value_parser!(u32).range(1..))]
    forks: Option<u32>,
    /// Print more; repeat for more still
    #[arg(short, long, action = ArgAction::Count)]
    verbose: u8,
    /// Exit with 10 if anything changed or, with --check, would change
    #[arg(long)]
    pub fail_on_change: bool,
    /// How to show the run [default: live on a terminal, otherwise plain]
    #[arg(long, value_name = "FORMAT", env = "RPLAY_OUTPUT")]
    pub output: Option<crate::report::Format>,
    /// Read conditions and list-like text as this older ansible-core did
    #[arg(long, value_name = "VERSION", value_parser = ["2.18", "2.19"], env = "RPLAY_COMPAT")]
    pub compat: Option<String>,
    /// Fail whatever would have to run through Ansible
    #[arg(long)]
    no_bridge: bool,
    /// Do not mask known secrets in the output
    #[arg(long)]
    pub show_secrets: bool,
    /// Further folders that hold modules
    #[arg(short = 'M', long, value_delimiter = ':', value_name = "FOLDERS")]
    module_path: Vec<String>,
    /// Forget the cached facts of every host first
    #[arg(long)]
    pub flush_cache: bool,

    #[command(flatten)]
    connection: ConnectionFlags,
    #[command(flatten)]
    privileges: BecomeFlags,
    #[command(flatten)]
    pub vault: VaultFlags,
}

#[derive(clap::Args)]
#[command(next_help_heading = "Connection")]
struct ConnectionFlags {
    /// Log in as this user
    #[arg(short, long)]
    user: Option<String>,
    /// ssh, local, docker, podman, chroot, kubectl or pct
    #[arg(short, long)]
    connection: Option<String>,
    /// Seconds to wait for a connection
    #[arg(short = 'T', long)]
    timeout: Option<u64>,
    /// Log in with this key
    #[arg(long, visible_alias = "key-file", value_name = "FILE")]
    private_key: Option<String>,
    /// Ask for the login password
    #[arg(short = 'k', long)]
    ask_pass: bool,
    /// A file that holds the login password, or a script that prints it
    #[arg(long, visible_alias = "conn-pass-file", value_name = "FILE", conflicts_with = "ask_pass")]
    connection_password_file: Option<PathBuf>,
    /// Options as ssh takes them
    #[arg(long, allow_hyphen_values = true, value_name = "OPTIONS")]
    ssh_common_args: Option<String>,
    /// Further options as ssh takes them
    #[arg(long, allow_hyphen_values = true, value_name = "OPTIONS")]
    ssh_extra_args: Option<String>,
    /// Has nothing to apply to: files travel over the one SSH connection
    #[arg(long, visible_alias = "scp-extra-args", allow_hyphen_values = true, value_name = "OPTIONS")]
    sftp_extra_args: Option<String>,
}

#[derive(clap::Args)]
#[command(next_help_heading = "Privileges")]
struct BecomeFlags {
    /// Run tasks as another user
    #[arg(short, long = "become")]
    becomes: bool,
    /// sudo, su or doas
    #[arg(long, value_name = "METHOD")]
    become_method: Option<String>,
    /// The user to become
    #[arg(long, value_name = "USER")]
    become_user: Option<String>,
    /// Ask for the password to become with
    #[arg(short = 'K', long)]
    ask_become_pass: bool,
    /// A file that holds that password, or a script that prints it
    #[arg(long, visible_alias = "become-pass-file", value_name = "FILE", conflicts_with = "ask_become_pass")]
    become_password_file: Option<PathBuf>,
}

impl Arguments {
    /// Lays the flags over the settings.
    pub fn apply_to(&self, config: &mut Config) {
        self.run.apply_to(config);
        config.tags.extend(self.tags.iter().map(|tag| tag.trim().to_owned()));
        if self.list_tags && config.tags.is_empty() {
            config.tags = vec!["all".to_owned(), "never".to_owned()];
        }
        config.skip_tags.extend(self.skip_tags.iter().map(|tag| tag.trim().to_owned()));
        config.force_handlers |= self.force_handlers;
    }

    pub fn only_lists(&self) -> bool {
        self.list_hosts || self.list_tasks || self.list_tags || self.syntax_check
    }
}

impl RunFlags {
    pub fn apply_to(&self, config: &mut Config) {
        fn replace<T: Clone>(setting: &mut T, flag: &Option<T>) {
            flag.iter().for_each(|value| setting.clone_from(value));
        }
        let (connection, privileges) = (&self.connection, &self.privileges);
        use_inventory(config, &self.inventory);
        config.library.extend(self.module_path.iter().map(|folder| files::expand_home(folder)));
        config.no_bridge |= self.no_bridge;
        config.diff_always |= self.diff;
        config.verbosity = config.verbosity.saturating_add(self.verbose);
        config.forks = self.forks.map_or(config.forks, |forks| forks as usize).max(1);

        config.remote_user = connection.user.clone().or(config.remote_user.take());
        replace(&mut config.transport, &connection.connection);
        replace(&mut config.timeout, &connection.timeout);
        replace(&mut config.ssh_common_args, &connection.ssh_common_args);
        replace(&mut config.ssh_extra_args, &connection.ssh_extra_args);
        config.private_key_file =
            connection.private_key.as_deref().map(files::expand_home).or(config.private_key_file.take());
        config.ask_pass |= connection.ask_pass;
        config.connection_password_file =
            first_path(&connection.connection_password_file, &config.connection_password_file);
        if connection.sftp_extra_args.is_some() {
            config.warnings.push(crate::error::Error::usage(
                "rplay uses neither sftp nor scp, so their options have no effect",
            ));
        }

        config.r#become |= privileges.becomes;
        replace(&mut config.become_method, &privileges.become_method);
        replace(&mut config.become_user, &privileges.become_user);
        if privileges.become_user.is_some() {
            config.become_methods.forget("user");
        }
        config.become_ask_pass |= privileges.ask_become_pass;
        config.become_password_file =
            first_path(&privileges.become_password_file, &config.become_password_file);
    }
}

fn first_path(flag: &Option<PathBuf>, setting: &Option<PathBuf>) -> Option<PathBuf> {
    flag.as_deref().or(setting.as_deref()).map(Path::to_owned)
}

/// Puts the sources of `-i`, if any, in place of the configured ones.
pub fn use_inventory(config: &mut Config, sources: &[String]) {
    let resolve = |source: &String| match source.contains(',') {
        true => source.clone(),
        false => files::absolute(&files::expand_home(source)).to_string_lossy().into_owned(),
    };
    if !sources.is_empty() {
        config.inventory = sources.iter().map(resolve).collect();
    }
}
