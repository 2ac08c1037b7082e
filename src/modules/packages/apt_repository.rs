//! `apt_repository`: a one-line entry in apt's sources.

use futures_util::try_join;

use super::transaction::{CacheUpdate, USUAL_LOCK_TIMEOUT};
use crate::error::{Context as _, Error, ErrorKind, Result};
use crate::modules::commands::http;
use crate::modules::files::mode::Mode;
use crate::modules::files::paths::parent;
use crate::modules::system::facts::distribution::codename;
use crate::modules::system::steps::{Presence, Step, carry_out};
use crate::modules::system::tools::{check_one_line, join_lines, read_matching};
use crate::modules::{Call, Context, Decision, Diff, Module, Outcome, Place, Resource, arguments};
use crate::value::{Value, map};

pub const MODULE: Module = Module::resource::<AptRepository>(
    "ansible.builtin.apt_repository",
    "Adds or removes a line of apt's sources",
    Place::Host,
);

arguments! {
    struct AptRepository {
        /// A line such as `deb https://deb.debian.org/debian bookworm main`, or `ppa:OWNER/NAME`.
        repo: String,
        /// Whether the line is in any of apt's .list files. A line that is commented out is brought back.
        state: Presence = default("present"),
        /// The file for a new line, without `.list`. By default it is named after the URL.
        filename: Option<String>,
        /// The mode of the file that gets a new line. A new file has 0644.
        mode: Option<Value>,
        /// The release that a PPA is for, if not the host's.
        codename: Option<String>,
        /// Fetches the package lists after a change, and undoes the change if that fails.
        update_cache: bool = default("true").aliases(&["update-cache"]),
        cache_update: CacheUpdate,
        /// Whether to check Launchpad's certificate when fetching a PPA's key.
        validate_certs: bool = default("true"),
        /// Makes no difference: python3-apt is not needed.
        _install_python_apt: Option<bool> = named("install_python_apt"),
    }
}

struct Sources {
    files: Vec<(String, String)>,
    codename: String,
}

/// A file's text before and after; `None` where it does not exist.
struct Edit {
    path: String,
    before: Option<String>,
    after: Option<String>,
    mode: Option<u32>,
}

impl Edit {
    fn steps(&self, text: Option<&String>, mode: Option<u32>) -> Vec<Step> {
        match text {
            Some(text) => {
                vec![Step::MakeFolders(parent(&self.path).to_owned()), Step::write(&self.path, text, mode)]
            }
            None => vec![Step::Remove(self.path.clone())],
        }
    }
}

/// The source that a line gives, with single spaces and without its comment.
fn source(line: &str) -> Option<String> {
    let words: Vec<&str> = line.split('#').next()?.split_whitespace().collect();
    matches!(words[..], ["deb" | "deb-src", _, _, ..]).then(|| words.join(" "))
}

fn file_name(text: &str) -> String {
    text.split(|c: char| !c.is_ascii_alphanumeric())
        .filter(|word| !word.is_empty())
        .collect::<Vec<_>>()
        .join("_")
}

impl AptRepository {
    /// The owner and name.
    fn ppa(&self) -> Option<(&str, &str)> {
        let path = self.repo.trim().strip_prefix("ppa:")?;
        let is_plain = |part: &str| {
            !part.is_empty()
                && part.bytes().all(|byte| byte.is_ascii_alphanumeric() || b"+-.".contains(&byte))
        };
        Some(path.split_once('/').unwrap_or((path, "ppa")))
            .filter(|(owner, name)| is_plain(owner) && is_plain(name))
    }

    fn source(&self, codename: &str) -> Result<String> {
        check_one_line("codename", codename)?;
        let line = match self.ppa() {
            Some((owner, name)) => {
                format!("deb https://ppa.launchpadcontent.net/{owner}/{name}/ubuntu {codename} main")
            }
            None => self.repo.clone(),
        };
        source(&line).ok_or_else(|| {
            Error::failed("Invalid repository string in 'repo'")
                .with_hint("write deb URL SUITE COMPONENT, or ppa:OWNER/NAME")
        })
    }

    fn new_path(&self, source: &str, codename: &str) -> String {
        let url = source
            .split_once(']')
            .unwrap_or(source.split_once(' ').unwrap_or_default())
            .1
            .split_whitespace()
            .next();
        // The password of a private repository must not end up in a file's name.
        let place = url.and_then(|url| url.rsplit("://").next()?.rsplit('@').next()).unwrap_or_default();
        match (&self.filename, self.ppa()) {
            (Some(path), _) if path.starts_with('/') => format!("{path}.list"),
            (Some(name), _) => format!("/etc/apt/sources.list.d/{name}.list"),
            (None, Some(_)) => {
                format!("/etc/apt/sources.list.d/{}.list", file_name(&format!("{} {codename}", self.repo)))
            }
            (None, None) => format!("/etc/apt/sources.list.d/{}.list", file_name(place)),
        }
    }

    fn addition(&self, wanted: &str, sources: &Sources) -> Result<Option<Edit>> {
        let gives = |line: &str| source(line).as_deref() == Some(wanted);
        if sources.files.iter().any(|(_, text)| text.lines().any(gives)) {
            return Ok(None);
        }
        for (path, text) in &sources.files {
            let mut lines: Vec<&str> = text.lines().collect();
            if let Some(line) = lines.iter_mut().find(|line| line.trim().strip_prefix('#').is_some_and(gives))
            {
                *line = line.trim()[1..].trim();
                return Ok(Some(Edit {
                    path: path.clone(),
                    before: Some(text.clone()),
                    after: Some(join_lines(lines)),
                    mode: None,
                }));
            }
        }
        let path = self.new_path(wanted, &sources.codename);
        let before = sources.files.iter().find(|(known, _)| *known == path).map(|(_, text)| text.clone());
        let after = Some(join_lines(before.as_deref().unwrap_or_default().lines().chain([wanted])));
        let mode = self.mode.as_ref().map(Mode::parse).transpose()?.map(|mode| mode.bits(0o644, false, 0));
        Ok(Some(Edit { mode: mode.or(before.is_none().then_some(0o644)), path, before, after }))
    }

    /// Saves the key where apt trusts it, as `add-apt-repository` used to.
    async fn trust_ppa(&self, (owner, name): (&str, &str), call: &Call) -> Result<()> {
        let url = format!(
            "https://api.launchpad.net/devel/~{owner}/+archive/ubuntu/{name}?ws.op=getSigningKeyData"
        );
        let attempt = || format!("cannot get the key of ppa:{owner}/{name}");
        let answer = http::fetch(&call.observer, &url, self.validate_certs).await.with_context(attempt)?;
        let key: String = serde_json::from_slice(&answer).with_context(attempt)?;
        let path = format!("/etc/apt/trusted.gpg.d/{}.asc", file_name(&format!("ppa {owner} {name}")));
        carry_out(vec![Step::write(&path, &key, Some(0o644))], call).await.map(drop)
    }
}

fn removal(unwanted: &str, (path, text): &(String, String)) -> Option<Edit> {
    let gives = |line: &str| source(line).as_deref() == Some(unwanted);
    let after = Some(join_lines(text.lines().filter(|line| !gives(line)))).filter(|text| !text.is_empty());
    text.lines().any(gives).then(|| Edit {
        path: path.clone(),
        before: Some(text.clone()),
        after,
        mode: None,
    })
}

impl Resource for AptRepository {
    type Observed = Sources;
    type Plan = Vec<Edit>;

    async fn observe(&self, context: &Context) -> Result<Sources> {
        let host = &context.observer;
        let (mut files, os_release, has_apt) = try_join!(
            read_matching(host, "/etc/apt/sources.list /etc/apt/sources.list.d/*.list"),
            host.read_text("/etc/os-release"),
            host.exists("/etc/apt"),
        )?;
        if !has_apt {
            return Err(Error::failed("the host does not use apt"));
        }
        let elsewhere =
            self.filename.as_ref().filter(|name| name.contains('/')).map(|_| self.new_path("", ""));
        if let Some(path) = elsewhere.filter(|path| files.iter().all(|(known, _)| known != path)) {
            files.extend(host.read_text(&path).await?.map(|text| (path, text)));
        }
        let own = codename(os_release.as_deref().unwrap_or_default());
        Ok(Sources { files, codename: self.codename.as_deref().or(own).unwrap_or_default().to_owned() })
    }

    fn decide(&self, sources: Sources) -> Result<Decision<Vec<Edit>>> {
        let line = self.source(&sources.codename)?;
        let edits: Vec<Edit> = match self.state {
            Presence::Present => Vec::from_iter(self.addition(&line, &sources)?),
            Presence::Absent => sources.files.iter().filter_map(|file| removal(&line, file)).collect(),
        };
        let paths = |chosen: fn(&&Edit) -> bool| {
            edits.iter().filter(chosen).map(|edit| &edit.path).collect::<Value>()
        };
        let mut outcome = Outcome::ok().with_fields(map! {
            "repo" => &self.repo, "state" => self.state.as_str(),
            "sources_added" => paths(|edit| edit.before.is_none()),
            "sources_removed" => paths(|edit| edit.after.is_none()),
        });
        let text = |text: &Option<String>| text.clone().unwrap_or_default();
        outcome.diffs =
            edits.iter().map(|edit| Diff::new(&edit.path, text(&edit.before), text(&edit.after))).collect();
        Ok(if edits.is_empty() { Decision::keep(outcome) } else { Decision::change(edits, outcome) })
    }

    fn edited_files(&self, edits: &Vec<Edit>) -> Vec<String> {
        edits.iter().map(|edit| edit.path.clone()).collect()
    }

    async fn apply(&self, edits: Vec<Edit>, call: &Call, _: &mut Outcome) -> Result<()> {
        if let (Some(ppa), Presence::Present) = (self.ppa(), self.state) {
            self.trust_ppa(ppa, call).await?;
        }
        carry_out(edits.iter().flat_map(|edit| edit.steps(edit.after.as_ref(), edit.mode)).collect(), call)
            .await?;
        if !self.update_cache {
            return Ok(());
        }
        match self.cache_update.run(call, USUAL_LOCK_TIMEOUT).await {
            // Left in place, the line would break every later update, and a second run would call it ok.
            Err(error) if error.kind() == ErrorKind::Failed => {
                carry_out(
                    edits.iter().flat_map(|edit| edit.steps(edit.before.as_ref(), None)).collect(),
                    call,
                )
                .await?;
                Err(error.with_note("the sources were put back as they were", None))
            }
            other => other,
        }
    }
}

#[cfg(test)]
mod tests {
    use super::*;
    use crate::modules::Arguments;

    #[test]
    fn new_files_are_named_as_ansible_names_them() {
        for (repo, expected) in [
            ("deb [arch=amd64 signed-by=/k] https://me:pw@apt.example/a-b stable main", "apt_example_a_b"),
            ("deb-src http://apt.example/ stable main", "apt_example"),
            ("ppa:team/tools", "ppa_team_tools_noble"),
        ] {
            let task = AptRepository::parse(map! { "repo" => repo }, "").unwrap();
            let path = task.new_path(&task.source("noble").unwrap(), "noble");
            assert_eq!(path, format!("/etc/apt/sources.list.d/{expected}.list"));
        }
    }
}
