//! `rplay talos gensecret`

use std::fs::{File, Permissions};
use std::io::{self, Seek, Write};
use std::os::fd::AsFd;
use std::os::unix::fs::PermissionsExt;
use std::path::{Path, PathBuf};
use std::process::Command;

use clap::Args;

use crate::cli::streams;
use crate::cli::vault::{Passwords, seal};
use crate::config::Config;
use crate::error::{Context, Error, Result};
use crate::files;
use crate::program;
use crate::secrets::sops;
use crate::talos::config::Bundle;

#[derive(Args)]
pub struct Arguments {
    /// Write this file, unless it exists. A name like *.sops.yaml is encrypted by `sops`
    #[arg(short, long, value_name = "FILE")]
    output: Option<PathBuf>,
    /// Recover the secrets from a control plane's machine config instead
    #[arg(short, long, value_name = "FILE")]
    from_configfile: Option<PathBuf>,
    /// Encrypt the file with Ansible Vault. Giving a Vault password implies this
    #[arg(long, requires = "output")]
    vault: bool,
    #[command(flatten)]
    passwords: Passwords,
}

pub fn run(arguments: &Arguments) -> Result<()> {
    arguments.output.as_deref().map_or(Ok(()), refuse_replacing)?;
    let bundle = match &arguments.from_configfile {
        Some(path) => Bundle::from_machine_config(&files::read_text(path)?, &path.to_string_lossy())?,
        None => Bundle::generate()?,
    };
    let mut content = bundle.to_yaml().into_bytes();
    let uses_vault = arguments.vault || !arguments.passwords.vault.sources(&Config::default()).is_empty();
    if uses_vault {
        let config = Config::load()?;
        content = seal(&content, &arguments.passwords.for_new_data(&config)?, &config);
    }
    let Some(path) = &arguments.output else { return print(&content) };
    match (uses_vault, sops::has_vars_name(path)) {
        (true, true) => {
            return Err(Error::usage(format!("{} is named for SOPS, not for Vault", path.display())));
        }
        (true, false) => {}
        (false, true) => content = encrypt_with_sops(&content, path)?,
        (false, false) => files::gitignore::add(path)?,
    }
    if !files::create_atomically(path, &content, 0o600)? {
        return Err(exists(path));
    }
    streams::note(&format!("Wrote {}. Back it up: it is the key to the cluster", path.display()));
    Ok(())
}

/// Of talhelper's names only one counts, so a second file can replace the first as well as `>` can.
fn refuse_replacing(path: &Path) -> Result<()> {
    let usual = Bundle::usual_files(path.parent().unwrap_or(Path::new("")));
    let rivals = usual.iter().map(PathBuf::as_path).filter(|_| usual.iter().any(|usual| usual == path));
    rivals.chain([path]).find(|path| path.symlink_metadata().is_ok()).map_or(Ok(()), |path| Err(exists(path)))
}

fn exists(path: &Path) -> Error {
    Error::failed(format!("{} exists, so nothing was written", path.display()))
        .with_hint("new secrets would lock you out of its cluster; for another cluster, use another folder")
}

fn encrypt_with_sops(clear: &[u8], path: &Path) -> Result<Vec<u8>> {
    // The file has no name, so the secrets are never where they could be committed.
    let input = tempfile::tempfile()
        .and_then(|mut file| file.write_all(clear).and_then(|()| file.rewind()).map(|()| file));
    let mut sops = Command::new("sops");
    sops.args(["--encrypt", "--filename-override"]).arg(path).arg("/dev/stdin");
    program::ask(sops.stdin(input.context("cannot pass the secrets to sops")?))
        .map_err(|error| error.with_hint("install sops, and give .sops.yaml a creation rule for this file"))
}

fn print(content: &[u8]) -> Result<()> {
    let write = || {
        let mut output = File::from(io::stdout().as_fd().try_clone_to_owned()?);
        // After `>` the shell has made a file that others can read.
        if output.metadata()?.is_file() {
            output.set_permissions(Permissions::from_mode(0o600))?;
        }
        output.write_all(content)
    };
    write().context("cannot write the secrets to standard output")
}
