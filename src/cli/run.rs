//! `rplay run`: one task on some hosts, as `ansible` runs it.

use std::path::{Path, PathBuf};
use std::sync::Arc;

use super::playbook_flags::RunFlags;
use super::session::Session;
use crate::bridge::Bridge;
use crate::config::Config;
use crate::engine::Options;
use crate::error::{Error, Result, Source};
use crate::python::json;
use crate::report::{AdHoc, Console};
use crate::secrets::Keyring;
use crate::value::{Map, Value, map};
use crate::warnings::warn;
use crate::yaml::{self, Trust};

/// Ansible's name for the playbook that an ad-hoc command stands for.
const PLAYBOOK: &str = "__adhoc_playbook__";

/// Runs one task on the hosts that match a pattern.
#[derive(clap::Parser)]
#[command(infer_long_args = true, args_override_self = true)]
pub struct Arguments {
    #[arg(required_unless_present = "version")]
    pattern: Option<String>,
    /// The module [default: command]
    #[arg(short, long, value_name = "MODULE")]
    module_name: Option<String>,
    /// Its arguments, as key=value or JSON, or else a command
    #[arg(short, long, allow_hyphen_values = true)]
    args: Option<String>,
    /// Print one line for each host
    #[arg(short, long)]
    one_line: bool,
    /// Also write each host's result to a file in this folder
    #[arg(short, long, value_name = "FOLDER")]
    tree: Option<PathBuf>,
    /// Run it in the background, for this long at most
    #[arg(short = 'B', long, value_name = "SECONDS")]
    background: Option<u64>,
    /// With -B: 0 does not wait for it
    #[arg(short = 'P', long, value_name = "SECONDS")]
    poll: Option<u64>,
    /// Fail it after this long
    #[arg(long, value_name = "SECONDS")]
    task_timeout: Option<u64>,
    /// Take variables, roles and plugins from this folder, as a playbook in it would
    #[arg(long, value_name = "FOLDER")]
    playbook_dir: Option<PathBuf>,
    /// Only list the hosts
    #[arg(long)]
    list_hosts: bool,
    /// Print the versions of Ansible and rplay
    #[arg(long)]
    version: bool,
    #[command(flatten)]
    run: RunFlags,
}

pub fn run(arguments: &Arguments) -> Result<u8> {
    let mut config = Config::load()?;
    arguments.run.apply_to(&mut config);
    let Some(pattern) = arguments.pattern.as_deref().filter(|_| !arguments.version) else {
        Console::print(&versions(config));
        return Ok(0);
    };
    let folder = arguments.playbook_dir.clone().or(config.playbook_dir.clone());
    let path = crate::files::absolute(&folder.as_deref().unwrap_or(Path::new(".")).join(PLAYBOOK));
    // As in Ansible, naming the controller is no sign of a missing inventory.
    config.localhost_warning &= !matches!(pattern, "localhost" | "127.0.0.1" | "::1");
    let ad_hoc = AdHoc { is_one_line: arguments.one_line, tree: arguments.tree.clone() };
    Session::run(&arguments.run, config, Some(ad_hoc), |session| {
        let options =
            Options { playbooks: folder.iter().map(|_| path.clone()).collect(), ..Options::default() };
        let mut runner = session.runner(options, !arguments.list_hosts)?;
        let task = if arguments.list_hosts { None } else { Some(task(arguments, pattern, &session.config)?) };
        let play = map! { "name" => "Ansible Ad-Hoc", "hosts" => pattern, "gather_facts" => false, "tasks" => Vec::from_iter(task) };
        let text = json::dumps(&play.into(), None, false, false);
        let play = yaml::parse(&text, &Source::secret(&path), Trust::Trusted)?.root;
        let playbook = runner.load_made(&path, &play)?;
        let (.., hosts) = runner.preview(&playbook.plays[0])?;
        if hosts.is_empty() {
            warn(Error::failed("No hosts matched, nothing to do"));
        }
        if arguments.list_hosts {
            let lines: String = hosts.iter().map(|host| format!("\n    {host}")).collect();
            Console::print(&format!("  hosts ({}):{lines}", hosts.len()));
            return Ok(0);
        }
        session.play(&mut runner, &[playbook])
    })
}

fn task(arguments: &Arguments, pattern: &str, config: &Config) -> Result<Map> {
    let module = arguments.module_name.as_ref().unwrap_or(&config.module_name);
    let given = arguments.args.as_deref().or(config.module_args.as_deref()).filter(|text| !text.is_empty());
    let given = match (module.rsplit('.').next(), given) {
        (Some("import_playbook"), _) => {
            return Err(Error::usage(format!("'{module}' is not a valid action for ad-hoc commands")));
        }
        (Some("command" | "shell" | "raw" | "script"), None) => {
            let hint = pattern.ends_with(".yml").then(|| format!("to run a playbook, use 'rplay {pattern}'"));
            return Err(Error::usage(format!("No argument passed to {module} module")).with_hint(hint));
        }
        (_, Some(text)) if text.starts_with('{') && text.ends_with('}') => {
            json::loads(text).unwrap_or(text.into())
        }
        (_, text) => text.into(),
    };
    let mut task = map! { module => given };
    let keywords =
        [("timeout", arguments.task_timeout), ("async", arguments.background), ("poll", arguments.poll)];
    task.extend(
        keywords.into_iter().filter_map(|(name, seconds)| Some((Value::from(name), seconds?.into()))),
    );
    Ok(task)
}

/// Tools such as Molecule read the first line, and compare it with the Ansible that they have loaded.
fn versions(config: Config) -> String {
    let bridge = Bridge::new(Arc::new(config), &Keyring::default(), Map::new());
    let version = bridge.installation().map_or(crate::engine::ANSIBLE_VERSION, |ansible| &ansible.version);
    let file = bridge.config().path.as_ref().map_or("None".to_owned(), |path| path.display().to_string());
    format!(
        "ansible [core {version}]\n  config file = {file}\n  rplay version = {}",
        env!("CARGO_PKG_VERSION")
    )
}
