//! Decides whether to trust the key that a server shows.

use std::fs::{self, DirBuilder, OpenOptions};
use std::io::{ErrorKind, Write};
use std::os::unix::fs::DirBuilderExt;
use std::time::{SystemTime, UNIX_EPOCH};

use russh::keys::ssh_key::public::KeyData;
use russh::keys::{HashAlg, PublicKeyOrCertificate};

use super::algorithms::permits;
use super::known_hosts::{self, KnownHosts, Verdict};
use super::settings::{Settings, Strictness};
use super::terminal;
use crate::error::{Context, Error, Result};
use crate::target::quote;

pub enum Trust {
    Full,
    /// The key has changed, and checking is off. As with OpenSSH, no password may be sent.
    KeysOnly,
    /// The user decides, after which the connection is made again.
    Undecided(Box<KeyData>),
    Refused(Error),
}

/// The host and port under which the key is filed.
fn identity(settings: &Settings) -> (String, u16) {
    match settings.options.given("hostkeyalias") {
        Some(alias) => (alias.to_lowercase(), 22),
        None => (settings.hostname.clone(), settings.port),
    }
}

fn entry_name(settings: &Settings) -> String {
    let (host, port) = identity(settings);
    known_hosts::entry_name(&host, port)
}

pub fn load(settings: &Settings) -> Result<KnownHosts> {
    let ((host, port), mut known) = (identity(settings), KnownHosts::default());
    for file in settings.own_known_hosts.iter().chain(&settings.global_known_hosts) {
        match fs::read(file) {
            Ok(bytes) => known.add(&String::from_utf8_lossy(&bytes), file, &host, port),
            Err(error) if matches!(error.kind(), ErrorKind::NotFound | ErrorKind::NotADirectory) => {}
            Err(error) => return Err(error).with_context(|| format!("cannot read {}", file.display())),
        }
    }
    Ok(known)
}

pub fn is_too_short(settings: &Settings, key: &KeyData) -> bool {
    key.rsa().is_some_and(|rsa| rsa.key_size() < settings.min_rsa_bits)
}

pub fn assess(settings: &Settings, known: &KnownHosts, shown: &PublicKeyOrCertificate) -> Trust {
    let key = shown.public_key().key_data().clone();
    let is_loopback = ["localhost", "127.0.0.1", "::1"].contains(&settings.hostname.as_str());
    if is_loopback && settings.flag("nohostauthenticationforlocalhost", false) {
        return Trust::Full;
    }
    let refuse = |problem: String| {
        Error::unreachable(format!("Host key verification failed for {}: {problem}", settings.endpoint()))
    };
    if is_too_short(settings, &key) {
        return Trust::Refused(refuse(format!("its RSA key has fewer than {} bits", settings.min_rsa_bits)));
    }
    let is_well_signed = |certificate: &&russh::keys::Certificate| {
        permits(settings, "casignaturealgorithms", certificate.signature().algorithm().as_str())
    };
    let now = SystemTime::now().duration_since(UNIX_EPOCH).unwrap_or_default().as_secs();
    let verdict = known.judge(&key, shown.certificate().filter(is_well_signed), &identity(settings).0, now);
    match (verdict, settings.strictness) {
        (Verdict::Known, _) => Trust::Full,
        (Verdict::Revoked(place), _) => {
            Trust::Refused(refuse(format!("{} is revoked at {place}", describe(&key))))
        }
        (Verdict::Changed(_), Strictness::No) => Trust::KeysOnly,
        (Verdict::Changed(place), _) => Trust::Refused(
            refuse(format!(
                "the host key has changed; it is now {}, which differs from {place}",
                describe(&key)
            ))
            .with_hint(format!(
                "somebody may be intercepting the connection. If you know why the key changed, \
                     remove the old one with: ssh-keygen -f {} -R {}",
                quote(place.rsplit_once(':').map_or(&place, |(file, _)| file)),
                quote(&entry_name(settings))
            )),
        ),
        (Verdict::Unknown, Strictness::AcceptNew | Strictness::No) => {
            remember(settings, &key);
            Trust::Full
        }
        (Verdict::Unknown, Strictness::Ask) if terminal::is_available(settings) => {
            Trust::Undecided(Box::new(key))
        }
        (Verdict::Unknown, _) => Trust::Refused(
            refuse(format!("the host is not in known_hosts; it shows {}", describe(&key))).with_hint(
                "connect once with ssh to check and record the key, or set StrictHostKeyChecking=accept-new",
            ),
        ),
    }
}

/// Asks on the terminal, and records the key if the user trusts it.
pub async fn confirm(settings: &Settings, key: &KeyData) -> Result<()> {
    let _turn = terminal::turn().await;
    // Another connection to the same server may have asked meanwhile.
    if load(settings)?.judge(key, None, "", 0) == Verdict::Known {
        return Ok(());
    }
    let question = format!(
        "{} is not a known host. It shows {}.\nTrust it and continue (yes/no)? ",
        settings.endpoint(),
        describe(key)
    );
    let answer = terminal::ask(question).await?;
    if !answer.eq_ignore_ascii_case("yes") && answer != key.fingerprint(HashAlg::Sha256).to_string() {
        let endpoint = settings.endpoint();
        return Err(Error::unreachable(format!(
            "Host key verification failed for {endpoint}: you did not trust its key"
        )));
    }
    remember(settings, key);
    Ok(())
}

fn describe(key: &KeyData) -> String {
    format!("the {} key {}", key.algorithm(), key.fingerprint(HashAlg::Sha256))
}

/// As with OpenSSH, the connection goes ahead even if the key cannot be recorded.
fn remember(settings: &Settings, key: &KeyData) {
    let line = known_hosts::line(&entry_name(settings), key, settings.flag("hashknownhosts", false));
    let (Some(path), Some(line)) = (settings.own_known_hosts.first(), line) else { return };
    let append = || {
        if let Some(folder) = path.parent() {
            DirBuilder::new().recursive(true).mode(0o700).create(folder)?;
        }
        let unfinished = fs::read(path).is_ok_and(|old| old.last().is_some_and(|&byte| byte != b'\n'));
        let text = format!("{}{line}", if unfinished { "\n" } else { "" });
        OpenOptions::new().append(true).create(true).open(path)?.write_all(text.as_bytes())
    };
    if let Err(error) = append() {
        tracing::warn!("cannot record a host key in {}: {error}", path.display());
    }
}
