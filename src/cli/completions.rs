//! `rplay completions`: shell completions and the manual page, from the flag declarations.

use clap::{Command, CommandFactory, ValueEnum};
use clap_complete::Shell;

use crate::error::{Context, Result};
use crate::report::Console;

#[derive(Clone, Copy, ValueEnum)]
enum Kind {
    Bash,
    Fish,
    Zsh,
    Man,
}

/// Prints a completion script for a shell, or the manual page.
#[derive(clap::Parser)]
pub struct Arguments {
    kind: Kind,
}

pub fn run(arguments: &Arguments) -> Result<()> {
    let subcommands = super::COMMANDS.iter().map(|command| (command.flags)().name(command.name));
    let mut command: Command =
        super::playbook_flags::Arguments::command().subcommand_negates_reqs(true).subcommands(subcommands);
    let mut text = Vec::new();
    match arguments.kind {
        Kind::Bash => clap_complete::generate(Shell::Bash, &mut command, "rplay", &mut text),
        Kind::Fish => clap_complete::generate(Shell::Fish, &mut command, "rplay", &mut text),
        Kind::Zsh => clap_complete::generate(Shell::Zsh, &mut command, "rplay", &mut text),
        Kind::Man => {
            clap_mangen::Man::new(command).render(&mut text).context("cannot write the manual page")?
        }
    }
    Console::print(String::from_utf8_lossy(&text).trim_end());
    Ok(())
}
