//! `rplay vault`, the twin of `ansible-vault`.

mod editor;
mod verbs;

use std::path::PathBuf;
pub use verbs::seal;

use clap::{ArgAction, Args, Parser, Subcommand};

use super::streams;
use super::vault_flags::VaultFlags;
use crate::config::Config;
use crate::error::Result;

/// Encrypt and decrypt Ansible Vault files and values
#[derive(Parser, Debug)]
#[command(version, infer_long_args = true)]
pub struct Arguments {
    #[command(subcommand)]
    verb: Verb,

    /// Name the settings file on standard error
    #[arg(short, long, action = ArgAction::Count, global = true)]
    verbose: u8,
}

#[derive(Subcommand, Debug)]
enum Verb {
    /// Write a new encrypted file in your editor
    Create {
        file: PathBuf,
        /// Open the editor even without a terminal
        #[arg(long)]
        skip_tty_check: bool,
        #[command(flatten)]
        passwords: Passwords,
    },
    /// Decrypt files in place, or standard input
    Decrypt {
        #[command(flatten)]
        files: Conversion,
        #[command(flatten)]
        vault: VaultFlags,
    },
    /// Change encrypted files in your editor
    Edit {
        #[arg(required = true)]
        files: Vec<PathBuf>,
        #[command(flatten)]
        passwords: Passwords,
    },
    /// Show encrypted files
    View {
        #[arg(required = true)]
        files: Vec<PathBuf>,
        #[command(flatten)]
        vault: VaultFlags,
    },
    /// Encrypt files in place, or standard input
    Encrypt {
        #[command(flatten)]
        files: Conversion,
        #[command(flatten)]
        passwords: Passwords,
    },
    /// Encrypt values, to paste into YAML
    #[command(name = "encrypt_string", alias = "encrypt-string")]
    EncryptString {
        #[command(flatten)]
        strings: Strings,
        #[command(flatten)]
        passwords: Passwords,
    },
    /// Give encrypted files a new password
    Rekey {
        #[arg(required = true)]
        files: Vec<PathBuf>,
        /// A file or script with the new password
        #[arg(long, value_name = "FILE", conflicts_with = "new_vault_id")]
        new_vault_password_file: Option<String>,
        /// The new password's source, with an optional id
        #[arg(long, value_name = "ID@SOURCE")]
        new_vault_id: Option<String>,
        #[command(flatten)]
        passwords: Passwords,
    },
}

#[derive(Args, Debug)]
pub struct Passwords {
    /// Which password to encrypt with, when there are several
    #[arg(long, value_name = "ID")]
    encrypt_vault_id: Option<String>,

    #[command(flatten)]
    pub vault: VaultFlags,
}

#[derive(Args, Debug)]
struct Conversion {
    #[arg(default_value = "-")]
    files: Vec<PathBuf>,

    /// Write here instead; - is standard output
    #[arg(long, value_name = "FILE")]
    output: Option<PathBuf>,
}

#[derive(Args, Debug)]
struct Strings {
    /// The values; standard input by default
    values: Vec<String>,

    /// The variable's name, once for each value
    #[arg(short, long = "name", value_name = "NAME")]
    names: Vec<String>,

    /// The variable's name for the value on standard input
    #[arg(long, value_name = "NAME")]
    stdin_name: Option<String>,

    /// Ask for the value
    #[arg(short, long, conflicts_with = "stdin_name")]
    prompt: bool,

    /// Show the value as it is typed
    #[arg(long)]
    show_input: bool,

    /// Write to this file
    #[arg(long, value_name = "FILE")]
    output: Option<PathBuf>,
}

pub fn run(arguments: Arguments) -> Result<()> {
    let config = Config::load()?;
    if let Some(path) = config.path.as_ref().filter(|_| arguments.verbose > 0) {
        streams::note(&format!("Using {} as config file", path.display()));
    }
    match arguments.verb {
        Verb::Create { file, skip_tty_check, passwords } => {
            verbs::create(&file, skip_tty_check, &passwords, &config)
        }
        Verb::Decrypt { files, vault } => verbs::decrypt(&files, &vault, &config),
        Verb::Edit { files, passwords } => verbs::edit(&files, &passwords, &config),
        Verb::View { files, vault } => verbs::view(&files, &vault, &config),
        Verb::Encrypt { files, passwords } => verbs::encrypt(&files, &passwords, &config),
        Verb::EncryptString { strings, passwords } => verbs::encrypt_strings(&strings, &passwords, &config),
        Verb::Rekey { files, new_vault_password_file, new_vault_id, passwords } => {
            let source = new_vault_id.or(new_vault_password_file.map(|file| format!("@{file}")));
            verbs::rekey(&files, source, &passwords, &config)
        }
    }
}
