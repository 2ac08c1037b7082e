//! The flags that give Vault passwords, which several commands share.

use clap::Args;

use crate::config::{Config, Strictness};
use crate::error::{Error, Result};
use crate::secrets::{Keyring, Loader, Settings, sops};
use crate::warnings::warn;

#[derive(Args, Clone, Debug, Default)]
#[command(next_help_heading = "Vault passwords")]
pub struct VaultFlags {
    /// A password's source, with an optional id: [ID@]FILE, [ID@]SCRIPT or [ID@]prompt
    #[arg(long, value_name = "ID@SOURCE")]
    pub vault_id: Vec<String>,

    /// A file that holds a password, or a script that prints one
    #[arg(long, visible_alias = "vault-pass-file", value_name = "FILE")]
    pub vault_password_file: Vec<String>,

    /// Ask for a password
    #[arg(short = 'J', long, visible_alias = "ask-vault-pass", conflicts_with = "vault_password_file")]
    pub ask_vault_password: bool,
}

impl VaultFlags {
    /// A loader with these passwords and the user's settings, holding the warnings met so far.
    pub fn loader(&self, config: &Config) -> Result<Loader> {
        let (keyring, failures) = read_keyring(&self.sources(config), config, false)?;
        let loader = Loader::new(keyring).with_settings(loader_settings(config));
        config.warnings.iter().cloned().chain(failures).for_each(warn);
        Ok(loader)
    }

    /// Every `[ID@]SOURCE` in the settings and the flags, in Ansible's order.
    pub fn sources(&self, config: &Config) -> Vec<String> {
        let configured = config.vault_password_file.iter().map(|path| path.to_string_lossy().into_owned());
        let prompt = (self.ask_vault_password || config.ask_vault_pass).then(|| "prompt".to_owned());
        let unnamed = self.vault_password_file.iter().cloned().chain(configured).chain(prompt);
        let named = config.vault_identity_list.iter().chain(&self.vault_id).cloned();
        named.chain(unnamed.map(|source| format!("@{source}"))).collect()
    }
}

fn loader_settings(config: &Config) -> Settings {
    let (age_key, age_key_file) = (config.sops_age_key.clone(), config.sops_age_key_file.clone());
    Settings {
        sops: sops::Options { format: None, age_key, age_key_file },
        refuse_duplicate_keys: config.duplicate_keys == Strictness::Fail,
        ignore_duplicate_keys: config.duplicate_keys == Strictness::Ignore,
    }
}

/// A team's settings may list passwords that not everybody has, so failures are returned beside the
/// keyring, unless no source worked.
pub fn read_keyring(sources: &[String], config: &Config, is_new: bool) -> Result<(Keyring, Vec<Error>)> {
    let mut keyring = Keyring::default();
    keyring.match_ids = config.vault_id_match;
    let mut failures = Vec::new();
    for source in sources {
        let (id, source) = source.split_once('@').unwrap_or(("", source));
        match keyring.add(Some(if id.is_empty() { &config.vault_identity } else { id }), source, is_new) {
            Err(error) if source == "prompt" => return Err(error),
            outcome => failures.extend(outcome.err()),
        }
    }
    match failures.first() {
        Some(failure) if keyring.passwords().is_empty() => Err(failure.clone()),
        _ => Ok((keyring, failures)),
    }
}
