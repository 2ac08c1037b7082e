//! `deb822_repository`: a .sources file for apt, and its key.

use futures_util::try_join;

use crate::error::{Context as _, Error, Result};
use crate::modules::arguments::at_most_one;
use crate::modules::commands::http;
use crate::modules::files::mode::Mode;
use crate::modules::system::steps::{Presence, Step, carry_out, decision, edited_files};
use crate::modules::{Call, Context, Decision, Diff, Module, Outcome, Place, Resource, arguments, choices};
use crate::target::{Links, Observer, WriteOptions};
use crate::value::{Value, map};

pub const MODULE: Module = Module::resource::<Deb822Repository>(
    "ansible.builtin.deb822_repository",
    "Writes or removes a .sources file for apt",
    Place::Host,
);

const KEYRINGS: &str = "/etc/apt/keyrings";

choices! { enum Kind { Binary = "deb", Source = "deb-src" } }

arguments! {
    struct Deb822Repository {
        /// Names the file, in lower case and with dashes for spaces and underscores.
        name: String,
        /// Whether the file, and a key that was fetched for it, exist.
        state: Presence = default("present"),
        /// Binary packages, sources, or both.
        types: Vec<Kind> = default("deb"),
        /// The repository's URLs.
        uris: Option<Vec<String>>,
        /// Its suites, or a path that ends in a slash.
        suites: Option<Vec<String>>,
        /// Its components, such as `main`.
        components: Option<Vec<String>>,
        /// A key's path on the host, fingerprint or armoured text, or a URL to fetch it from.
        signed_by: Option<String>,
        /// Whether apt uses the repository.
        enabled: Option<bool>,
        /// The architectures to fetch lists for.
        architectures: Option<Vec<String>>,
        /// The languages to fetch descriptions in.
        languages: Option<Vec<String>>,
        /// The kinds of index to fetch.
        targets: Option<Vec<String>>,
        /// Trusts the repository without a signature.
        trusted: Option<bool>,
        /// Accepts the repository without a signature, with a warning.
        allow_insecure: Option<bool>,
        /// Accepts a weak signature.
        allow_weak: Option<bool>,
        /// Accepts that a signed repository has stopped being signed.
        allow_downgrade_to_insecure: Option<bool>,
        /// Whether to fetch indexes by their hashes.
        by_hash: Option<bool>,
        /// Whether to fetch differences instead of whole indexes.
        pdiffs: Option<bool>,
        /// Whether to check the repository's dates against the host's clock.
        check_date: Option<bool>,
        /// Whether to refuse an expired repository.
        check_valid_until: Option<bool>,
        /// How many seconds the repository's date may lie ahead.
        date_max_future: Option<i64>,
        /// Where the InRelease file is, from its usual place.
        inrelease_path: Option<String>,
        /// The only packages to take from the repository. Needs apt 3.1.
        include: Option<Vec<String>>,
        /// Packages not to take from it. Needs apt 3.1.
        exclude: Option<Vec<String>>,
        /// Makes no difference: python3-debian is not needed.
        _install_python_debian: Option<bool> = named("install_python_debian"),
        /// The file's mode.
        mode: Value = default("0644"),
    }
}

struct File {
    path: String,
    /// The content and mode, if it exists.
    found: Option<(Vec<u8>, u32)>,
}

impl File {
    async fn read(host: &Observer, path: String) -> Result<Self> {
        let (content, stat) = try_join!(host.read(&path), host.stat(&path, Links::Follow))?;
        Ok(Self { found: content.zip(stat.map(|stat| stat.mode())), path })
    }

    fn text(&self) -> String {
        self.found
            .as_ref()
            .map(|(content, _)| String::from_utf8_lossy(content).into_owned())
            .unwrap_or_default()
    }

    fn becomes(&self, content: Vec<u8>, mode: u32) -> Option<Step> {
        let path = self.path.clone();
        match &self.found {
            Some((old, old_mode)) if *old == content => {
                (*old_mode != mode).then_some(Step::SetMode { path, mode })
            }
            _ => Some(Step::Write {
                path,
                content,
                options: WriteOptions { mode: Some(mode), ..WriteOptions::default() },
            }),
        }
    }
}

struct Observed {
    sources: File,
    armoured_key: File,
    binary_key: File,
    has_keyrings: bool,
    /// The key at the URL in `signed_by`.
    fetched: Option<Vec<u8>>,
}

/// A value of several lines starts on the next, indented, with a dot for each empty line.
fn field(name: &str, value: &str) -> String {
    if !value.contains('\n') {
        return format!("{name}: {value}").trim_end().to_owned() + "\n";
    }
    let lines = value.trim().lines().map(str::trim).map(|line| if line.is_empty() { "." } else { line });
    lines.fold(format!("{name}:\n"), |text, line| format!("{text}    {line}\n"))
}

impl Deb822Repository {
    fn file_name(&self) -> Result<String> {
        let words = self.name.to_lowercase();
        let mut name = String::new();
        let mut is_in_gap = false;
        for character in words.chars() {
            let is_gap = character == '_' || character.is_whitespace();
            match character {
                _ if is_gap && !is_in_gap => name.push('-'),
                'a'..='z' | '0'..='9' | '-' => name.push(character),
                _ => {}
            }
            is_in_gap = is_gap;
        }
        if name.is_empty() {
            Err(Error::failed("'name' needs a letter or digit, to name the file"))
        } else {
            Ok(name)
        }
    }

    /// The order is Ansible's, so that neither program rewrites the other's file.
    fn stanza(&self, signed_by: Option<&str>) -> Result<String> {
        at_most_one(&[("include", self.include.is_some()), ("exclude", self.exclude.is_some())])?;
        let is_empty = |list: &Option<Vec<String>>| list.as_ref().is_none_or(Vec::is_empty);
        if self.types.is_empty()
            || (self.enabled != Some(false) && (is_empty(&self.uris) || is_empty(&self.suites)))
        {
            return Err(Error::failed("a repository needs 'types', 'uris' and 'suites'")
                .with_hint("apt refuses to run at all while one of its files lacks them"));
        }
        let flag = |flag: Option<bool>| flag.map(|flag| if flag { "yes" } else { "no" }.to_owned());
        let list = |list: &Option<Vec<String>>| list.as_ref().map(|items| items.join(" "));
        let fields = [
            ("Allow-Downgrade-To-Insecure", flag(self.allow_downgrade_to_insecure)),
            ("Allow-Insecure", flag(self.allow_insecure)),
            ("Allow-Weak", flag(self.allow_weak)),
            ("Architectures", list(&self.architectures)),
            ("By-Hash", flag(self.by_hash)),
            ("Check-Date", flag(self.check_date)),
            ("Check-Valid-Until", flag(self.check_valid_until)),
            ("Components", list(&self.components)),
            ("Date-Max-Future", self.date_max_future.map(|seconds| seconds.to_string())),
            ("Enabled", flag(self.enabled)),
            ("Exclude", list(&self.exclude)),
            ("Include", list(&self.include)),
            ("Inrelease-Path", self.inrelease_path.clone()),
            ("Languages", list(&self.languages)),
            ("X-Repolib-Name", Some(self.name.clone())),
            ("Pdiffs", flag(self.pdiffs)),
            ("Signed-By", signed_by.map(str::to_owned)),
            ("Suites", list(&self.suites)),
            ("Targets", list(&self.targets)),
            ("Trusted", flag(self.trusted)),
            ("Types", Some(self.types.iter().map(|kind| kind.as_str()).collect::<Vec<_>>().join(" "))),
            ("URIs", list(&self.uris)),
        ];
        Ok(fields.into_iter().filter_map(|(name, value)| Some(field(name, &value?))).collect())
    }

    async fn fetch_key(&self, host: &Observer) -> Result<Option<Vec<u8>>> {
        let is_url = |text: &&str| {
            text.split_once("://")
                .is_some_and(|(scheme, _)| scheme.bytes().all(|byte| byte.is_ascii_alphabetic()))
        };
        let Some(url) = self.signed_by.as_deref().filter(is_url).filter(|_| self.state == Presence::Present)
        else {
            return Ok(None);
        };
        let key = http::fetch(host, url.trim(), true).await.context("cannot fetch the key in 'signed_by'")?;
        if key.is_empty() {
            Err(Error::failed("the key at the URL in 'signed_by' is empty"))
        } else {
            Ok(Some(key))
        }
    }
}

impl Resource for Deb822Repository {
    type Observed = Observed;
    type Plan = Vec<Step>;

    async fn observe(&self, context: &Context) -> Result<Observed> {
        let (host, name) = (&context.observer, self.file_name()?);
        let (sources, armoured_key, binary_key, has_keyrings, fetched) = try_join!(
            File::read(host, format!("/etc/apt/sources.list.d/{name}.sources")),
            File::read(host, format!("{KEYRINGS}/{name}.asc")),
            File::read(host, format!("{KEYRINGS}/{name}.gpg")),
            host.exists(KEYRINGS),
            self.fetch_key(host),
        )?;
        Ok(Observed { sources, armoured_key, binary_key, has_keyrings, fetched })
    }

    fn decide(&self, observed: Observed) -> Result<Decision<Vec<Step>>> {
        let Observed { sources, armoured_key, binary_key, has_keyrings, fetched } = observed;
        let mut steps = Vec::new();
        let (stanza, key_path) = match (self.state, fetched) {
            (Presence::Absent, _) => {
                let existing =
                    [&sources, &armoured_key, &binary_key].into_iter().filter(|file| file.found.is_some());
                steps.extend(existing.map(|file| Step::Remove(file.path.clone())));
                (None, Some(&binary_key.path))
            }
            (Presence::Present, Some(key)) => {
                let is_armoured =
                    String::from_utf8_lossy(&key).contains("-----BEGIN PGP PUBLIC KEY BLOCK-----");
                let file = if is_armoured { &armoured_key } else { &binary_key };
                if !has_keyrings {
                    steps.extend([
                        Step::MakeFolders(KEYRINGS.into()),
                        Step::SetMode { path: KEYRINGS.into(), mode: 0o755 },
                    ]);
                }
                steps.extend(file.becomes(key, 0o644));
                (Some(self.stanza(Some(&file.path))?), Some(&file.path))
            }
            (Presence::Present, None) => (
                Some(self.stanza(self.signed_by.as_deref())?),
                self.signed_by.as_ref().filter(|key| key.starts_with('/')),
            ),
        };
        if let Some(stanza) = &stanza {
            let current = sources.found.as_ref().map_or(0o644, |(_, mode)| *mode);
            steps.extend(
                sources.becomes(stanza.clone().into(), Mode::parse(&self.mode)?.bits(current, false, 0)),
            );
        }
        let mut outcome = Outcome::ok().with_fields(
            map! { "repo" => stanza.as_ref(), "dest" => &sources.path, "key_filename" => key_path },
        );
        let (before, after) = (sources.text(), stanza.unwrap_or_default());
        outcome.diffs.extend((before != after).then(|| Diff::new(&sources.path, before, after)));
        Ok(decision(steps, outcome))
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
    fn packages_are_included_or_excluded_but_not_both() {
        let mut arguments =
            map! { "name" => "a", "enabled" => false, "exclude" => "b,c", "install_python_debian" => true };
        let stanza =
            |arguments| Deb822Repository::parse(arguments, "deb822_repository").unwrap().stanza(None);
        assert!(stanza(arguments.clone()).unwrap().starts_with("Enabled: no\nExclude: b c\nX-Repolib"));
        arguments.insert("include", "d");
        assert!(stanza(arguments).is_err());
    }
}
