//! `known_hosts`: the host keys that SSH trusts.

use base64::Engine;
use base64::engine::general_purpose::STANDARD as BASE64;
use ring::hmac;

use super::steps::{Presence, Step, carry_out, edited_files};
use super::tools::{check_name, join_lines, read_editable};
use crate::error::{Error, Result};
use crate::modules::files::paths::HostPath;
use crate::modules::{Call, Context, Decision, Diff, Module, Outcome, Place, Resource, arguments};
use crate::python::fnmatch::{Syntax, matches};
use crate::target::WriteOptions;
use crate::value::map;

pub const MODULE: Module = Module::resource::<KnownHosts>(
    "ansible.builtin.known_hosts",
    "Adds or removes a host's SSH keys",
    Place::Host,
)
.rehearsable();

arguments! {
    struct KnownHosts {
        /// The host, written `[name]:port` unless its port is 22.
        name: String = aliases(&["host"]),
        /// Its lines, as `ssh-keyscan` prints them. Without any, `absent` removes all of the host's keys.
        key: Option<String>,
        /// The file to change. Its folder must exist.
        path: HostPath = default("~/.ssh/known_hosts"),
        /// Whether to store the name as a hash.
        hash_host: bool = default("false"),
        /// Whether the key is trusted.
        state: Presence = default("present"),
    }
}

struct Entry<'a> {
    /// `@cert-authority` or `@revoked`.
    marker: Option<&'a str>,
    hosts: &'a str,
    kind: &'a str,
    blob: &'a str,
}

fn hashed(host: &str, salt: &[u8]) -> String {
    let digest = hmac::sign(&hmac::Key::new(hmac::HMAC_SHA1_FOR_LEGACY_USE_ONLY, salt), host.as_bytes());
    format!("|1|{}|{}", BASE64.encode(salt), BASE64.encode(digest))
}

impl<'a> Entry<'a> {
    fn parse(line: &'a str) -> Option<Self> {
        let mut words = line.split_whitespace().peekable();
        let marker = words.next_if(|word| word.starts_with('@'));
        let hosts = words.next().filter(|word| !word.starts_with('#'))?;
        Some(Self { marker, hosts, kind: words.next()?, blob: words.next()? })
    }

    fn is_hashed(&self) -> bool {
        self.hosts.starts_with("|1|")
    }

    fn names(&self, host: &str) -> bool {
        if self.is_hashed() {
            let salt = self.hosts.split('|').nth(2).and_then(|salt| BASE64.decode(salt).ok());
            return salt.is_some_and(|salt| hashed(host, &salt) == self.hosts);
        }
        let patterns = self.hosts.to_lowercase();
        let fits = |pattern: &str| matches(pattern, host, Syntax::Ssh);
        patterns.split(',').any(fits)
            && !patterns.split(',').filter_map(|pattern| pattern.strip_prefix('!')).any(fits)
    }

    fn is_same(&self, other: &Self) -> bool {
        (self.marker, self.kind, self.blob) == (other.marker, other.kind, other.blob)
            && (self.hosts == other.hosts || (self.is_hashed() && other.is_hashed()))
    }

    /// A host has one key of each kind, but any number of authorities and revoked keys.
    fn is_replaced_by(&self, other: &Self) -> bool {
        self.marker.is_none() && other.marker.is_none() && self.kind == other.kind
    }
}

impl KnownHosts {
    fn lines(&self, host: &str) -> Result<Vec<String>> {
        let given = self.key.as_deref().unwrap_or_default().lines().map(str::trim);
        let line = |line: &str| match Entry::parse(line) {
            Some(entry) if self.hash_host => {
                Ok(line.replacen(entry.hosts, &hashed(host, &rand::random::<[u8; 20]>()), 1))
            }
            Some(entry) if entry.names(host) => Ok(line.to_owned()),
            _ => Err(Error::failed(format!("'key' has a line that is not for the host {host}")).with_hint(
                "each line is the host's name, the kind of key, and the key, as ssh-keyscan prints it",
            )),
        };
        given.filter(|line| !line.is_empty() && !line.starts_with('#')).map(line).collect()
    }

    fn edit(&self, text: &str) -> Result<Option<String>> {
        check_name("a host", &self.name)?;
        if self.name.contains(',') {
            return Err(Error::failed("'name' must be one host").with_hint("list further names in 'key'"));
        }
        let (host, is_present) = (self.name.to_lowercase(), self.state == Presence::Present);
        let lines = self.lines(&host)?;
        if lines.is_empty() && is_present {
            return Err(Error::failed("'key' is needed to add a host"));
        }
        let wanted: Vec<Entry> = lines.iter().filter_map(|line| Entry::parse(line)).collect();
        let stays = |line: &&str| match Entry::parse(line).filter(|old| old.names(&host)) {
            None => true,
            Some(old) if wanted.is_empty() => old.marker.is_some(),
            Some(old) if wanted.iter().any(|new| new.is_same(&old)) => is_present,
            Some(old) => !wanted.iter().any(|new| old.is_replaced_by(new)),
        };
        let kept: Vec<&str> = text.lines().filter(stays).collect();
        let listed: Vec<Entry> =
            kept.iter().filter_map(|line| Entry::parse(line)).filter(|old| old.names(&host)).collect();
        let is_missing = |new: &Entry| is_present && !listed.iter().any(|old| old.is_same(new));
        let added: Vec<&String> =
            lines.iter().zip(&wanted).filter(|(_, new)| is_missing(new)).map(|(line, _)| line).collect();
        Ok((kept.len() != text.lines().count() || !added.is_empty())
            .then(|| join_lines(kept) + &join_lines(added)))
    }
}

impl Resource for KnownHosts {
    /// The expanded path, and the file's text.
    type Observed = (String, String);
    type Plan = Vec<Step>;

    async fn observe(&self, context: &Context) -> Result<Self::Observed> {
        let path = self.path.expand(context).await?;
        let text = read_editable(&context.observer, &path).await?;
        Ok((path, text.unwrap_or_default()))
    }

    fn decide(&self, (path, before): Self::Observed) -> Result<Decision<Vec<Step>>> {
        let outcome = Outcome::ok().with_fields(map! {
            "name" => &self.name, "host" => &self.name, "key" => self.key.as_ref(), "path" => &path,
            "hash_host" => self.hash_host, "state" => self.state.as_str(),
        });
        let Some(after) = self.edit(&before)? else { return Ok(Decision::keep(outcome)) };
        let steps = vec![Step::write_with(&path, &after, WriteOptions::default())];
        Ok(Decision::change(steps, outcome.with_diff(Diff::new(path, before, after))))
    }

    fn edited_files(&self, steps: &Vec<Step>) -> Vec<String> {
        edited_files(steps)
    }

    async fn apply(&self, steps: Vec<Step>, call: &Call, _: &mut Outcome) -> Result<()> {
        carry_out(steps, call).await.map(drop)
    }
}

#[cfg(test)]
mod tests {
    use super::*;
    use crate::modules::Arguments;

    #[test]
    fn a_scan_of_several_keys_is_added_once_even_when_hashed() {
        let scan = "# box:22 SSH-2.0\nbox ssh-rsa AAAA\nbox ssh-ed25519 BBBB\n";
        let task =
            KnownHosts::parse(map! { "name" => "Box", "key" => scan, "hash_host" => true }, "").unwrap();
        let after = task.edit("box ssh-rsa OLD\n@revoked box ssh-rsa BAD\n").unwrap().unwrap();
        assert!(after.starts_with("@revoked box ssh-rsa BAD\n|1|") && after.lines().count() == 3, "{after}");
        assert_eq!(task.edit(&after).unwrap(), None);
    }
}
