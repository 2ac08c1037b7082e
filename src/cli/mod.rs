//! The command line: which command is meant, and how its end becomes an exit code.

mod completions;
mod doc;
mod doctor;
mod heap;
mod init;
mod inventory;
mod listing;
mod playbook;
mod playbook_flags;
mod pull;
mod run;
mod session;
mod streams;
mod talos;
mod vars;
mod vault;
mod vault_flags;

use std::ffi::OsString;
use std::path::Path;
use std::process::ExitCode;
use std::time::Duration;

use clap::{CommandFactory, Parser};

use crate::config::Config;
use crate::engine::Event;
use crate::error::{Context, Error, ErrorKind, Result};
use crate::report::Plain;
pub use init::{Shipped, SiteFile};

/// Templates and includes recurse. Their limits are set so that this is never reached.
const STACK_BYTES: usize = 64 << 20;
const EXIT_UNEXPECTED: u8 = 250;

/// A command beside the main one.
struct Subcommand {
    name: &'static str,
    flags: fn() -> clap::Command,
    run: fn(Vec<OsString>, &Shipped) -> Result<u8>,
}

/// What a command ends with, if not with an error.
trait Ending {
    fn code(self) -> u8;
}

impl Ending for () {
    fn code(self) -> u8 {
        0
    }
}

impl Ending for u8 {
    fn code(self) -> u8 {
        self
    }
}

macro_rules! subcommand {
    ($name:ident, $run:expr) => {
        Subcommand {
            name: stringify!($name),
            flags: $name::Arguments::command,
            run: |words, site| $run($name::Arguments::parse_from(words), site).map(Ending::code),
        }
    };
}

const COMMANDS: &[Subcommand] = &[
    subcommand!(completions, |arguments, _| completions::run(&arguments)),
    subcommand!(doc, |arguments, _| doc::run(&arguments)),
    subcommand!(doctor, |arguments, site| block_on(doctor::run(arguments, site))),
    subcommand!(init, |arguments, site| init::run(&arguments, site)),
    subcommand!(inventory, |arguments, _| inventory::run(arguments)),
    subcommand!(pull, |arguments, _| pull::run(&arguments)),
    subcommand!(run, |arguments, _| run::run(&arguments)),
    subcommand!(talos, |arguments, _| block_on(talos::run(arguments))),
    subcommand!(vars, |arguments, _| vars::run(&arguments)),
    subcommand!(vault, |arguments, _| vault::run(arguments)),
];

/// Runs the `rplay` program with the process's arguments.
pub fn main(site: &'static Shipped) -> ExitCode {
    heap::grow_in_large_steps();
    let worker = std::thread::Builder::new().stack_size(STACK_BYTES).spawn(move || {
        dispatch(std::env::args_os().collect(), site).unwrap_or_else(|error| {
            let code = exit_code(&error);
            Plain::new(&Config::default()).report(&Event::Fatal(error.into()));
            code
        })
    });
    ExitCode::from(worker.ok().and_then(|worker| worker.join().ok()).unwrap_or(EXIT_UNEXPECTED))
}

fn dispatch(mut arguments: Vec<OsString>, site: &Shipped) -> Result<u8> {
    crate::tls::install();
    if std::env::var_os("RPLAY_DEBUG").is_some() {
        crate::report::trace_to_stderr();
    }
    if let Some(command) = take_subcommand(&mut arguments) {
        return (command.run)(arguments, site);
    }
    let flags = playbook_flags::Arguments::try_parse_from(&arguments).unwrap_or_else(|_| {
        // Describing the other commands costs time, so only a run that prints help does it.
        playbook_flags::Arguments::command().after_help(other_commands()).get_matches_from(&arguments);
        Parser::parse_from(&arguments)
    });
    playbook::run(&flags, &arguments)
}

/// A link's name or a first word chooses the command. A first word that names a file is a playbook.
fn take_subcommand(arguments: &mut Vec<OsString>) -> Option<&'static Subcommand> {
    let find = |name: &str| COMMANDS.iter().find(|command| command.name == name);
    let link = Path::new(arguments.first()?).file_name()?.to_str()?;
    if let Some(name) = link.strip_prefix("ansible-").or((link == "ansible").then_some("run")) {
        return find(name);
    }
    let command = find(arguments.get(1)?.to_str()?).filter(|command| !Path::new(command.name).is_file())?;
    arguments.splice(..2, [format!("rplay {}", command.name).into()]);
    Some(command)
}

/// The end of the main command's help.
fn other_commands() -> String {
    let line = |command: &Subcommand| {
        format!("\n  rplay {:<12} {}", command.name, (command.flags)().get_about().unwrap_or_default())
    };
    format!("Other commands:{}", COMMANDS.iter().map(line).collect::<String>())
}

fn block_on<T>(work: impl Future<Output = Result<T>>) -> Result<T> {
    let runtime =
        tokio::runtime::Builder::new_multi_thread().thread_stack_size(STACK_BYTES).enable_all().build();
    let runtime = runtime.context("cannot start threads")?;
    let result = runtime.block_on(work);
    // A prompt may still be reading from the terminal.
    runtime.shutdown_timeout(Duration::from_millis(500));
    result
}

/// Ansible's exit codes for an error that ends the run.
fn exit_code(error: &Error) -> u8 {
    match error.kind() {
        ErrorKind::Failed => 1,
        ErrorKind::Parse | ErrorKind::Undefined | ErrorKind::Unreachable => 4,
        ErrorKind::Usage => 5,
    }
}
