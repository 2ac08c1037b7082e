//! `authorized_key`: the keys that may log in as a user.

use futures_util::{join, try_join};

use super::steps::{Presence, Step, carry_out, edited_files};
use super::tools::{check_one_line, join_lines, read_editable};
use crate::error::{Context as _, Error, Result};
use crate::modules::commands::http;
use crate::modules::files::paths::{HostPath, parent};
use crate::modules::{Call, Context, Decision, Diff, Module, Outcome, Place, Resource, arguments};
use crate::target::{Links, Observer, Stat, User, WriteOptions};
use crate::value::map;

pub const MODULE: Module = Module::resource::<AuthorizedKey>(
    "ansible.posix.authorized_key",
    "Adds or removes SSH login keys",
    Place::Host,
)
.rehearsable();

/// Proxmox's cluster filesystem, which holds root's keys and sets owners itself.
const CLUSTER_FILES: &str = "/etc/pve/";

arguments! {
    struct AuthorizedKey {
        /// Whose keys to change.
        user: String,
        /// Public keys, one a line, or an `https://` or `file://` URL that the host fetches them from.
        key: String,
        /// Whether the keys may log in.
        state: Presence = default("present"),
        /// The file to change, instead of `~/.ssh/authorized_keys`.
        path: Option<HostPath>,
        /// Whether to create the file's folder and make it the user's own, with mode 0700.
        manage_dir: bool = default("true"),
        /// Options for the keys, such as `no-pty,from="192.0.2.1"`.
        key_options: Option<String>,
        /// Replaces the keys' comments.
        comment: Option<String>,
        /// Removes every other line. In a loop, only the last item's keys are left.
        exclusive: bool = default("false"),
        /// Writes through a symbolic link instead of replacing it. Root's link into `/etc/pve` always is.
        follow: bool = default("false"),
        /// Whether to check the certificate of a URL.
        validate_certs: bool = default("true"),
    }
}

#[derive(Clone, Debug)]
struct Key {
    options: Vec<String>,
    kind: String,
    blob: String,
    comment: String,
}

/// Splits outside double quotes, in which a backslash escapes a quote.
fn split_unquoted(text: &str, is_separator: fn(char) -> bool) -> Vec<&str> {
    let (mut is_quoted, mut is_escaped) = (false, false);
    let parts = text.split(|character| {
        is_quoted ^= character == '"' && !is_escaped;
        is_escaped = character == '\\';
        !is_quoted && is_separator(character)
    });
    parts.filter(|part| !part.is_empty()).collect()
}

fn options(text: &str) -> Vec<String> {
    split_unquoted(text, |character| character == ',').into_iter().map(str::to_owned).collect()
}

impl Key {
    fn parse(line: &str) -> Option<Self> {
        const KINDS: [&str; 5] = ["ssh-", "ecdsa-sha2-", "rsa-sha2-", "sk-", "webauthn-sk-"];
        let words = split_unquoted(line, char::is_whitespace);
        let at = words.iter().take(2).position(|word| KINDS.iter().any(|kind| word.starts_with(kind)))?;
        let (before, [kind, blob, comment @ ..]) = words.split_at(at) else { return None };
        let is_base64 = blob.bytes().all(|byte| byte.is_ascii_alphanumeric() || b"+/=".contains(&byte));
        (is_base64 && !words[0].starts_with('#')).then(|| Self {
            options: options(&before.concat()),
            kind: kind.to_string(),
            blob: blob.to_string(),
            comment: comment.join(" "),
        })
    }

    fn is_same(&self, other: &Self) -> bool {
        let covers =
            |left: &Self, right: &Self| left.options.iter().all(|option| right.options.contains(option));
        (&self.kind, &self.blob) == (&other.kind, &other.blob)
            && self.comment.split_whitespace().eq(other.comment.split_whitespace())
            && covers(self, other)
            && covers(other, self)
    }

    /// The space stays without a comment, as in the files that Ansible writes.
    fn line(&self) -> String {
        let separator = if self.options.is_empty() { "" } else { " " };
        format!("{}{separator}{} {} {}", self.options.join(","), self.kind, self.blob, self.comment)
    }
}

#[derive(Default)]
struct KeyFile {
    path: String,
    real_path: String,
    text: Option<String>,
    folder: Option<Stat>,
    /// Whether the file or its folder is a link that someone other than root made.
    has_users_link: bool,
}

impl KeyFile {
    async fn read(host: &Observer, path: String) -> Result<Self> {
        let (text, real_path, file, folder) = try_join!(
            read_editable(host, &path),
            host.realpath(&path),
            host.stat(&path, Links::Keep),
            host.stat(parent(&path), Links::Keep)
        )?;
        let has_users_link =
            [&file, &folder].into_iter().flatten().any(|stat| stat.is_link() && stat.uid != 0);
        Ok(Self { path, real_path, text, folder, has_users_link })
    }
}

struct Observed {
    keys: String,
    owner: Option<User>,
    file: KeyFile,
    is_root: bool,
}

impl AuthorizedKey {
    async fn find_file(&self, context: &Context) -> Result<(Option<User>, KeyFile)> {
        let host = &context.observer;
        let in_home = |home: &str| format!("{}/.ssh/authorized_keys", home.trim_end_matches('/'));
        // Reading from the usual home at once nearly always saves a round trip.
        let likely = match (&self.path, self.user.as_str()) {
            (Some(path), _) => path.expand(context).await?,
            (None, "root") => in_home("/root"),
            (None, user) => in_home(&format!("/home/{user}")),
        };
        let (owner, file) = join!(host.user(&self.user), KeyFile::read(host, likely.clone()));
        match (owner?, &self.path) {
            (Some(owner), None) if in_home(&owner.home) != likely => {
                let file = KeyFile::read(host, in_home(&owner.home)).await?;
                Ok((Some(owner), file))
            }
            (None, path) if !(context.check_mode && path.is_some()) => {
                Err(Error::failed(format!("there is no user called '{}'", self.user)).with_hint(
                    context
                        .check_mode
                        .then_some("a dry run needs 'path' for a user who is yet to be created"),
                ))
            }
            (owner, _) => Ok((owner, file?)),
        }
    }

    async fn keys(&self, host: &Observer) -> Result<String> {
        if let Some(path) = self.key.strip_prefix("file://") {
            let text = host.read_text(path).await?;
            return text.ok_or_else(|| Error::failed(format!("the key file {path} does not exist")));
        }
        if !self.key.starts_with("http://") && !self.key.starts_with("https://") {
            return Ok(self.key.clone());
        }
        let body =
            http::fetch(host, self.key.trim(), self.validate_certs).await.context("cannot get the keys")?;
        Ok(String::from_utf8_lossy(&body).into_owned())
    }

    fn wanted(&self, keys: &str) -> Result<Vec<Key>> {
        let lines = keys
            .lines()
            .map(str::trim)
            .enumerate()
            .filter(|(_, line)| !line.is_empty() && !line.starts_with('#'));
        let mut wanted: Vec<Key> = Vec::new();
        for (index, line) in lines {
            // The line is not repeated, since the usual mistake is to give a private key.
            let mut key = Key::parse(line).ok_or_else(|| {
                Error::failed(format!("line {} of 'key' is not an SSH public key", index + 1))
                    .with_hint("give the content of a .pub file, such as \"{{ lookup('file', 'id.pub') }}\"")
            })?;
            if let Some(text) = &self.key_options {
                check_one_line("key_options", text.trim())?;
                key.options = options(text.trim());
            }
            if let Some(comment) = &self.comment {
                check_one_line("comment", comment.trim())?;
                key.comment = comment.trim().to_owned();
            }
            if !Key::parse(&key.line()).is_some_and(|written| written.is_same(&key)) {
                return Err(Error::failed("sshd could not read 'key_options'").with_hint(
                    "separate options with commas, and put double quotes around values with spaces",
                ));
            }
            wanted.retain(|earlier| earlier.blob != key.blob);
            wanted.push(key);
        }
        Ok(wanted)
    }

    /// The new text, unless the file is already right.
    fn edit(&self, text: &str, wanted: &[Key]) -> Option<String> {
        let is_present = self.state == Presence::Present;
        let stays = |line: &&str| {
            let known =
                Key::parse(line).and_then(|old| Some((wanted.iter().find(|key| key.blob == old.blob)?, old)));
            known.map_or(!(is_present && self.exclusive), |(key, old)| is_present && key.is_same(&old))
        };
        let kept: Vec<&str> = text.lines().filter(stays).collect();
        let listed: Vec<String> = kept.iter().filter_map(|line| Some(Key::parse(line)?.blob)).collect();
        let added: Vec<String> =
            wanted.iter().filter(|key| is_present && !listed.contains(&key.blob)).map(Key::line).collect();
        (kept.len() != text.lines().count() || !added.is_empty())
            .then(|| join_lines(kept) + &join_lines(added))
    }

    /// Otherwise a user could have root copy any file to them, or put their key among root's own.
    fn check_links(&self, Observed { owner, file, is_root, .. }: &Observed) -> Result<()> {
        let is_at_home = |owner: &User| file.real_path.starts_with(&format!("{}/", owner.home));
        if *is_root && file.has_users_link && !self.follow && !owner.as_ref().is_some_and(is_at_home) {
            return Err(Error::failed(format!(
                "a user's link leads from {} to {}",
                file.path, file.real_path
            ))
            .with_hint("set 'follow' if that is where the keys belong"));
        }
        Ok(())
    }

    fn writing(&self, observed: &Observed, text: &str) -> Vec<Step> {
        let Observed { owner, file, is_root, .. } = observed;
        // Replacing that link would cut the node off from the keys of its cluster.
        let is_cluster_file = file.real_path.starts_with(CLUSTER_FILES)
            && (self.follow || owner.as_ref().is_some_and(|owner| owner.uid == 0));
        let owner = owner.as_ref().filter(|_| *is_root);
        let folder = parent(&file.path).to_owned();
        let mut steps = Vec::new();
        if file.folder.is_none() {
            steps.push(Step::MakeFolders(folder.clone()));
        }
        // A user could point a link at any folder, to be made its owner.
        if self.manage_dir
            && !folder.starts_with(CLUSTER_FILES)
            && !file.folder.as_ref().is_some_and(Stat::is_link)
        {
            steps.push(Step::SetMode { path: folder.clone(), mode: 0o700 });
            steps.extend(owner.map(|owner| Step::SetOwner { path: folder, uid: owner.uid, gid: owner.gid }));
        }
        let owner = owner.filter(|_| !is_cluster_file);
        let options = WriteOptions {
            mode: Some(0o600),
            owner: owner.map(|owner| owner.uid.to_string()),
            group: owner.map(|owner| owner.gid.to_string()),
            links: Links::follow_if(self.follow || is_cluster_file),
            ..WriteOptions::default()
        };
        steps.push(Step::write_with(&file.path, text, options));
        steps
    }
}

impl Resource for AuthorizedKey {
    type Observed = Observed;
    type Plan = Vec<Step>;

    async fn observe(&self, context: &Context) -> Result<Observed> {
        let host = &context.observer;
        let ((owner, file), keys, login) = try_join!(self.find_file(context), self.keys(host), host.login())?;
        Ok(Observed { keys, owner, file, is_root: login.uid == 0 })
    }

    fn decide(&self, observed: Observed) -> Result<Decision<Vec<Step>>> {
        let outcome = Outcome::ok().with_fields(map! {
            "user" => &self.user, "key" => &self.key, "state" => self.state.as_str(),
            "path" => self.path.as_ref().map(|_| &observed.file.path),
            "keyfile" => &observed.file.path, "manage_dir" => self.manage_dir, "exclusive" => self.exclusive,
            "key_options" => self.key_options.as_ref(), "comment" => self.comment.as_ref(),
            "follow" => self.follow, "validate_certs" => self.validate_certs,
        });
        let before = observed.file.text.as_deref().unwrap_or_default();
        let Some(after) = self.edit(before, &self.wanted(&observed.keys)?) else {
            return Ok(Decision::keep(outcome));
        };
        self.check_links(&observed)?;
        let steps = self.writing(&observed, &after);
        Ok(Decision::change(steps, outcome.with_diff(Diff::new(&observed.file.path, before, after))))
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
    use crate::value::Map;

    fn task(mut arguments: Map) -> AuthorizedKey {
        arguments.insert("user", "root");
        AuthorizedKey::parse(arguments, "authorized_key").unwrap()
    }

    fn edit(text: &str, arguments: Map) -> Option<String> {
        let task = task(arguments);
        task.edit(text, &task.wanted(&task.key).unwrap())
    }

    #[test]
    fn options_may_hold_spaces_commas_and_key_types() {
        let line = r#"command="echo \" ssh-rsa B, c",no-pty ssh-ed25519 AAAA me"#;
        assert_eq!(Key::parse(line).unwrap().line(), line);
        let reordered = r#"no-pty,command="echo \" ssh-rsa B, c""#;
        assert_eq!(edit(line, map! { "key" => "ssh-ed25519 AAAA me", "key_options" => reordered }), None);
    }

    #[test]
    fn removal_takes_every_copy_and_leaves_the_rest_as_it_is() {
        let text = "ssh-rsa AAAA a\n#  ssh-rsa AAAA\nno-pty ssh-rsa AAAA b\nssh-rsa   BBBB";
        let after = edit(text, map! { "key" => "ssh-rsa AAAA", "state" => "absent" });
        assert_eq!(after.unwrap(), "#  ssh-rsa AAAA\nssh-rsa   BBBB\n");
    }

    #[test]
    fn text_cannot_add_a_line() {
        for arguments in [map! { "comment" => "x\nssh-rsa BBBB" }, map! { "key_options" => "ssh-rsa BBBB" }] {
            let task = task(arguments.into_iter().chain(map! { "key" => "" }).collect());
            assert!(task.wanted("ssh-rsa AAAA").is_err());
        }
    }

    #[test]
    fn proxmox_link_is_written_through_without_an_owner() {
        let path = "/root/.ssh/authorized_keys".to_owned();
        let observed = Observed {
            keys: String::new(),
            owner: Some(User { name: "root".into(), uid: 0, gid: 0, home: "/root".into() }),
            file: KeyFile { path, real_path: "/etc/pve/priv/authorized_keys".into(), ..KeyFile::default() },
            is_root: true,
        };
        let Some(Step::Write { options, .. }) = task(map! { "key" => "" }).writing(&observed, "").pop()
        else {
            panic!()
        };
        assert_eq!((options.links, options.group, options.mode), (Links::Follow, None, Some(0o600)));
    }
}
