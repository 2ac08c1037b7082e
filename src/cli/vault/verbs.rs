//! What each verb of `rplay vault` does.

use std::io::{self, IsTerminal};
use std::os::unix::fs::PermissionsExt;
use std::path::{Path, PathBuf};

use super::{Conversion, Passwords, Strings, editor};
use crate::cli::streams;
use crate::cli::vault_flags::{VaultFlags, read_keyring};
use crate::config::Config;
use crate::error::{Context, Error, Result};
use crate::secrets::{Keyring, Password, prompt, vault};

const PRIVATE: u32 = 0o600;

pub fn create(file: &Path, skip_tty_check: bool, passwords: &Passwords, config: &Config) -> Result<()> {
    if !skip_tty_check && !io::stdout().is_terminal() {
        return Err(Error::usage("there is no terminal for the editor").with_hint("pass --skip-tty-check"));
    }
    let exists = || Error::failed(format!("{} exists", file.display())).with_hint("use `edit` instead");
    if file.exists() {
        return Err(exists());
    }
    let password = passwords.for_new_data(config)?;
    if let Some(folder) = file.parent() {
        std::fs::create_dir_all(folder).with_context(|| format!("cannot create {}", folder.display()))?;
    }
    let sealed = seal(&editor::edit(b"", file, config)?, &password, config);
    crate::files::create_atomically(file, &sealed, PRIVATE)?.then_some(()).ok_or_else(exists)
}

pub fn edit(files: &[PathBuf], passwords: &Passwords, config: &Config) -> Result<()> {
    let keyring = keyring(passwords.vault.sources(config), config, false)?;
    let chosen = passwords.encrypt_vault_id.as_deref().map(|id| choose(&keyring, Some(id))).transpose()?;
    for file in files {
        let (clear, password) = open(file, &keyring)?;
        let edited = editor::edit(&clear, file, config)?;
        if edited != clear || chosen.is_some() {
            replace(file, &seal(&edited, chosen.as_ref().unwrap_or(&password), config))?;
        }
    }
    Ok(())
}

pub fn view(files: &[PathBuf], flags: &VaultFlags, config: &Config) -> Result<()> {
    let keyring = keyring(flags.sources(config), config, false)?;
    files.iter().try_for_each(|file| editor::page(open(file, &keyring)?.0, config))
}

pub fn encrypt(conversion: &Conversion, passwords: &Passwords, config: &Config) -> Result<()> {
    let password = passwords.for_new_data(config)?;
    conversion.apply("Encryption", |file| {
        let clear = streams::read(file)?;
        if vault::is_encrypted(&clear) {
            return Err(Error::failed(format!("{} is already encrypted", file.display())));
        }
        Ok(seal(&clear, &password, config))
    })
}

pub fn decrypt(conversion: &Conversion, flags: &VaultFlags, config: &Config) -> Result<()> {
    let keyring = keyring(flags.sources(config), config, false)?;
    conversion.apply("Decryption", |file| Ok(open(file, &keyring)?.0))
}

pub fn rekey(
    files: &[PathBuf],
    source: Option<String>,
    passwords: &Passwords,
    config: &Config,
) -> Result<()> {
    let old = keyring(passwords.vault.sources(config), config, false)?;
    let contents = files.iter().map(|file| Ok(open(file, &old)?.0)).collect::<Result<Vec<_>>>()?;
    let id = passwords.encrypt_id(config);
    // The new password comes first, so that it wins over a listed one with the same id.
    let listed = config.vault_identity_list.iter().filter(|_| id.is_some()).cloned();
    let new = keyring(source.into_iter().chain(listed).collect(), config, true)?;
    let password = choose(&new, id)?;
    for (file, clear) in files.iter().zip(contents) {
        replace(file, &seal(&clear, &password, config))?;
    }
    streams::note("Rekey successful");
    Ok(())
}

pub fn encrypt_strings(strings: &Strings, passwords: &Passwords, config: &Config) -> Result<()> {
    let password = passwords.for_new_data(config)?;
    let mut yaml = String::new();
    for (name, value) in strings.gather()? {
        if value.is_empty() {
            return Err(Error::usage("the value to encrypt is empty"));
        }
        yaml += &name.map_or("!vault |\n".to_owned(), |name| format!("{name}: !vault |\n"));
        yaml.extend(
            String::from_utf8_lossy(&seal(&value, &password, config))
                .lines()
                .map(|line| format!("{:10}{line}\n", "")),
        );
    }
    streams::write(strings.output.as_deref(), yaml.as_bytes(), PRIVATE)?;
    report_success("Encryption");
    Ok(())
}

impl Strings {
    /// Each value with its name.
    fn gather(&self) -> Result<Vec<(Option<String>, Vec<u8>)>> {
        let given: Vec<_> = self.values.iter().filter(|value| *value != "-").collect();
        // A name left over after the arguments goes to the value that is typed or piped.
        let mut spare_name = self.names.get(given.len()).cloned();
        let mut gathered = Vec::new();
        if self.prompt {
            let name = spare_name
                .take()
                .map_or_else(|| prompt::visible("Variable name (enter for no name): "), Ok)?;
            let ask = if self.show_input { prompt::visible } else { prompt::hidden };
            gathered.push((Some(name).filter(|name| !name.is_empty()), ask("String to encrypt: ")?.into()));
        }
        if given.len() < self.values.len() || self.stdin_name.is_some() || (given.is_empty() && !self.prompt)
        {
            announce_standard_input();
            gathered.push((self.stdin_name.clone().or(spare_name), streams::read(Path::new("-"))?));
        }
        let named = given
            .iter()
            .enumerate()
            .map(|(index, value)| (self.names.get(index).cloned(), value.as_bytes().into()));
        gathered.extend(named);
        Ok(gathered)
    }
}

impl Conversion {
    /// Converts every file before it writes any, so that one bad file leaves them all as they were.
    fn apply(&self, action: &str, convert: impl Fn(&Path) -> Result<Vec<u8>>) -> Result<()> {
        if self.output.is_some() && self.files.len() > 1 {
            return Err(Error::usage("--output takes only one input file"));
        }
        if self.files.iter().any(|file| streams::is_standard(file)) {
            announce_standard_input();
        }
        let contents = self.files.iter().map(|file| convert(file)).collect::<Result<Vec<_>>>()?;
        for (file, content) in self.files.iter().zip(contents) {
            streams::write(Some(self.output.as_ref().unwrap_or(file)), &content, PRIVATE)?;
        }
        report_success(action);
        Ok(())
    }
}

impl Passwords {
    fn encrypt_id<'a>(&'a self, config: &'a Config) -> Option<&'a str> {
        self.encrypt_vault_id.as_deref().or(config.vault_encrypt_identity.as_deref())
    }

    pub fn for_new_data(&self, config: &Config) -> Result<Password> {
        let sources = self.vault.sources(config);
        let (count, id) = (sources.len(), self.encrypt_id(config));
        let keyring = keyring(sources, config, true)?;
        // Counting sources, so that a password that failed to load cannot make another the choice.
        if count > 1 && id.is_none() {
            return Err(Error::usage(format!(
                "there are several Vault passwords (loaded: {})",
                ids(&keyring)
            ))
            .with_hint("choose one with --encrypt-vault-id"));
        }
        choose(&keyring, id)
    }
}

/// Asks for a password when there is no source.
fn keyring(mut sources: Vec<String>, config: &Config, is_new: bool) -> Result<Keyring> {
    if sources.is_empty() {
        sources.push("prompt".to_owned());
    }
    let (keyring, failures) = read_keyring(&sources, config, is_new)?;
    streams::warn(failures, config);
    Ok(keyring)
}

fn choose(keyring: &Keyring, id: Option<&str>) -> Result<Password> {
    let password = keyring.passwords().iter().find(|password| id.is_none_or(|id| id == password.id()));
    password.cloned().ok_or_else(|| {
        Error::usage(format!("there is no vault id {}, only {}", id.unwrap_or_default(), ids(keyring)))
    })
}

fn ids(keyring: &Keyring) -> String {
    keyring.passwords().iter().map(Password::id).collect::<Vec<_>>().join(", ")
}

fn open(file: &Path, keyring: &Keyring) -> Result<(Vec<u8>, Password)> {
    vault::open(&streams::read(file)?, keyring).with_context(|| format!("cannot open {}", file.display()))
}

pub fn seal(clear: &[u8], password: &Password, config: &Config) -> Vec<u8> {
    match &config.vault_encrypt_salt {
        Some(salt) => vault::encrypt_with_salt(clear, password, salt.as_bytes()).into(),
        None => vault::encrypt(clear, password).into(),
    }
}

/// Keeps the file's mode, since it stays encrypted.
fn replace(file: &Path, content: &[u8]) -> Result<()> {
    streams::write(
        Some(file),
        content,
        file.metadata().map_or(PRIVATE, |file| file.permissions().mode() & 0o777),
    )
}

fn announce_standard_input() {
    if io::stdin().is_terminal() {
        streams::note("Reading from standard input; end it with Ctrl-D");
    }
}

fn report_success(action: &str) {
    if io::stdout().is_terminal() {
        streams::note(&format!("{action} successful"));
    }
}
