//! `apt_key`: a key in apt's shared keyring.

use std::io;

use futures_util::try_join;

use crate::error::{Context as _, Error, Result};
use crate::modules::arguments::at_most_one;
use crate::modules::commands::http;
use crate::modules::system::steps::{Presence, Step, carry_out};
use crate::modules::system::tools::{query_text, tool};
use crate::modules::{Call, Context, Decision, Module, Outcome, Place, Resource, arguments};
use crate::target::{Command, Observer};
use crate::value::map;

pub const MODULE: Module =
    Module::resource::<AptKey>("ansible.builtin.apt_key", "Adds or removes a key with apt-key", Place::Host);

arguments! {
    struct AptKey {
        /// The key's id or fingerprint. With it, a key that is already there is not fetched again.
        id: Option<String>,
        /// The key's armoured text.
        data: Option<String>,
        /// The key's path on the host.
        file: Option<String>,
        /// A URL that the host fetches the key from.
        url: Option<String>,
        /// A key server to ask for `id`.
        keyserver: Option<String>,
        /// The keyring to use, instead of apt's own.
        keyring: Option<String>,
        /// Whether the key is trusted.
        state: Presence = default("present"),
        /// Whether to check the certificate of `url`.
        validate_certs: bool = default("true"),
    }
}

struct Observed {
    id: String,
    /// The long ids of the keyring's keys and subkeys.
    listed: Vec<String>,
    /// The key itself, if it had to be fetched to learn its id.
    key: Option<Vec<u8>>,
    apt_key: Command,
}

/// Reads gpg's `--with-colons` format. An expired key counts as missing, so that it can be renewed.
fn key_ids(listing: &str) -> Vec<String> {
    let id = |line: &str| match line.split(':').collect::<Vec<_>>()[..] {
        ["pub" | "sub", validity, _, _, id, ..] if validity != "e" => Some(id.to_owned()),
        _ => None,
    };
    listing.lines().filter_map(id).collect()
}

fn tail(id: &str, length: usize) -> &str {
    id.get(id.len().saturating_sub(length)..).unwrap_or(id)
}

async fn ask(host: &Observer, command: Command) -> Result<Vec<String>> {
    let listing =
        query_text(host, command.arg("--with-colons")).await.map_err(|error| match error.os_kind() {
            Some(io::ErrorKind::NotFound) => {
                error.with_hint("Debian 13 has no apt-key; use deb822_repository with signed_by")
            }
            _ => error,
        })?;
    Ok(key_ids(&listing))
}

impl AptKey {
    async fn key(&self, host: &Observer) -> Result<Vec<u8>> {
        match (&self.data, &self.file, &self.url) {
            (Some(data), ..) => Ok(data.clone().into()),
            (_, Some(file), _) => {
                let content = host.read(&host.expand(file).await?).await?;
                content.ok_or_else(|| Error::failed(format!("the key file {file} does not exist")))
            }
            (.., Some(url)) => {
                http::fetch(host, url, self.validate_certs).await.context("cannot fetch the key")
            }
            _ => Err(Error::failed(
                "the key must come from 'data', 'file' or 'url', or from 'keyserver' with 'id'",
            )),
        }
    }

    async fn identify(&self, host: &Observer) -> Result<(String, Option<Vec<u8>>)> {
        if let Some(id) = self.id.as_ref().filter(|id| !id.is_empty()) {
            return Ok((id.clone(), None));
        }
        let key = self.key(host).await?;
        let ids = ask(host, tool(["apt-key", "adv", "--show-keys"]).stdin(key.clone())).await?;
        let id = ids
            .into_iter()
            .next()
            .ok_or_else(|| Error::failed("the key has expired, or is no OpenPGP key"))?;
        Ok((id, Some(key)))
    }
}

impl Observed {
    fn key_id(&self) -> String {
        self.id.to_uppercase().trim_start_matches("0X").to_owned()
    }

    fn is_in(&self, listed: &[String]) -> bool {
        listed.iter().any(|known| known.ends_with(tail(&self.key_id(), 16)))
    }

    /// As short as the task's own id.
    fn shown(&self, listed: &[String]) -> Vec<String> {
        listed.iter().map(|id| tail(id, self.key_id().len()).to_owned()).collect()
    }
}

impl Resource for AptKey {
    type Observed = Observed;
    type Plan = Observed;

    async fn observe(&self, context: &Context) -> Result<Observed> {
        at_most_one(&[
            ("data", self.data.is_some()),
            ("file", self.file.is_some()),
            ("keyserver", self.keyserver.is_some()),
            ("url", self.url.is_some()),
        ])?;
        let host = &context.observer;
        let mut apt_key = tool(["apt-key"]);
        let mut has_keyring = true;
        if let Some(keyring) = &self.keyring {
            let keyring = host.expand(keyring).await?;
            // Listing a keyring creates it, which a dry run must not do.
            has_keyring = host.exists(&keyring).await?;
            apt_key = apt_key.args(["--keyring", &keyring]);
        }
        let listing = apt_key.clone().args(["adv", "--list-public-keys"]);
        let listed = async { if has_keyring { ask(host, listing).await } else { Ok(Vec::new()) } };
        let ((id, key), listed) = try_join!(self.identify(host), listed)?;
        Ok(Observed { id, listed, key, apt_key })
    }

    fn decide(&self, observed: Observed) -> Result<Decision<Observed>> {
        let id = observed.key_id();
        if !id.bytes().all(|byte| byte.is_ascii_hexdigit()) || (id.len() != 8 && id.len() < 16) {
            return Err(Error::failed(format!("'{id}' is no key id"))
                .with_hint("give 8, 16 or 40 hexadecimal digits"));
        }
        let outcome = Outcome::ok().with_fields(map! {
            "id" => &observed.id, "key_id" => &id, "fp" => tail(&id, 16), "short_id" => tail(&id, 8),
            "before" => observed.shown(&observed.listed),
        });
        let is_right = observed.is_in(&observed.listed) == (self.state == Presence::Present);
        Ok(if is_right { Decision::keep(outcome) } else { Decision::change(observed, outcome) })
    }

    async fn apply(&self, observed: Observed, call: &Call, outcome: &mut Outcome) -> Result<()> {
        let (apt_key, id) = (observed.apt_key.clone(), observed.key_id());
        let command = match (self.state, &self.keyserver, observed.key.clone()) {
            (Presence::Absent, ..) => apt_key.args(["del", &id]),
            (_, Some(server), _) => {
                apt_key.args(["adv", "--no-tty", "--keyserver", server, "--recv-keys", &id])
            }
            (.., Some(key)) => apt_key.args(["add", "-"]).stdin(key),
            (.., None) => {
                // The id is the user's guard against a swapped download, so it is checked before trusting.
                let key = self.key(&call.observer).await?;
                if !observed.is_in(
                    &ask(&call.observer, tool(["apt-key", "adv", "--show-keys"]).stdin(key.clone())).await?,
                ) {
                    return Err(Error::failed(format!("the key is not {id}, or has expired")));
                }
                apt_key.args(["add", "-"]).stdin(key)
            }
        };
        carry_out(vec![Step::Run(command)], call).await?;
        let listed =
            ask(&call.observer, observed.apt_key.clone().args(["adv", "--list-public-keys"])).await?;
        if observed.is_in(&listed) != (self.state == Presence::Present) {
            return Err(Error::failed(format!(
                "apt-key succeeded, yet the key {id} is not {}",
                self.state.as_str()
            ))
            .with_hint("check that the id is that of a key, not of a subkey"));
        }
        outcome.set("after", observed.shown(&listed));
        Ok(())
    }
}
