//! The command line: which command is meant, and how its end becomes an exit code.

mod doc;
mod inventory;
mod listing;
mod playbook;
mod playbook_flags;
mod streams;
mod talos;
mod vault;
mod vault_flags;

use std::ffi::OsString;
use std::path::Path;
use std::process::ExitCode;
use std::time::Duration;

use clap::Parser;

use crate::config::Config;
use crate::engine::Event;
use crate::error::{Context, Error, ErrorKind, Result};
use crate::report::Plain;

/// Templates and includes recurse. Their limits are set so that this is never reached.
const STACK_BYTES: usize = 64 << 20;
const EXIT_UNEXPECTED: u8 = 250;

/// Runs the `rplay` program with the process's arguments.
pub fn main() -> ExitCode {
    let worker = std::thread::Builder::new().stack_size(STACK_BYTES).spawn(|| {
        dispatch(std::env::args_os().collect()).unwrap_or_else(|error| {
            let code = exit_code(&error);
            Plain::new(&Config::default()).report(&Event::Fatal(error.into()));
            code
        })
    });
    ExitCode::from(worker.ok().and_then(|worker| worker.join().ok()).unwrap_or(EXIT_UNEXPECTED))
}

fn dispatch(mut arguments: Vec<OsString>) -> Result<u8> {
    crate::tls::install();
    match take_command(&mut arguments).as_str() {
        "doc" => doc::run(&Parser::parse_from(arguments)).map(|()| 0),
        "inventory" => inventory::run(Parser::parse_from(arguments)).map(|()| 0),
        "vault" => vault::run(Parser::parse_from(arguments)).map(|()| 0),
        "talos" => block_on(talos::run(Parser::parse_from(arguments))).map(|()| 0),
        _ => playbook::run(Parser::parse_from(arguments)),
    }
}

/// A link's name or a first word chooses the command. A first word that names a file is a playbook.
fn take_command(arguments: &mut Vec<OsString>) -> String {
    let program = arguments.first().and_then(|program| Path::new(program).file_name()?.to_str());
    if let Some(command) = program.and_then(|program| program.strip_prefix("ansible-")) {
        return command.to_owned();
    }
    let is_command =
        |word: &&str| ["doc", "inventory", "talos", "vault"].contains(word) && !Path::new(word).is_file();
    let Some(command) = arguments.get(1).and_then(|word| word.to_str()).filter(is_command).map(str::to_owned)
    else {
        return "playbook".to_owned();
    };
    arguments.splice(..2, [format!("rplay {command}").into()]);
    command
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
