//! Owner, group, mode and flags: the arguments that every module which makes a file shares.

use futures_util::future::OptionFuture;
use futures_util::try_join;

use super::metadata::look_up;
use super::mode::{self, Mode};
use super::paths;
use super::together::together;
use crate::error::{Error, Result};
use crate::modules::{Call, Context, arguments};
use crate::target::{Command, Links, Stat, WriteOptions};
use crate::value::{Map, Value, map};

arguments! {
    #[derive(Clone, Default)]
    pub struct Attributes {
        /// The user who owns the file, by name or number.
        pub owner: Option<String>,
        /// The file's group, by name or number.
        pub group: Option<String>,
        /// Permissions, as quoted octal digits (`'0644'`) or a rule (`u=rw,g+r`).
        pub mode: Option<Value>,
        /// Flags as `chattr` takes them, such as `+i`.
        pub attributes: Option<String> = aliases(&["attr"]),
        /// Overwrite in place a file that cannot be replaced in one step, such as a bind mount.
        pub unsafe_writes: bool = default("false"),
        /// SELinux user. Refused on a host that runs SELinux, and without effect elsewhere.
        pub seuser: Option<String>,
        /// SELinux role; see `seuser`.
        pub serole: Option<String>,
        /// SELinux type; see `seuser`.
        pub setype: Option<String>,
        /// SELinux level; see `seuser`.
        pub selevel: Option<String>,
    }
}

/// [`Attributes`] in one host's terms.
#[derive(Clone)]
pub struct Wanted {
    owner: Option<Account>,
    group: Option<Account>,
    mode: Option<Mode>,
    /// The flags asked for, and those that the observed path has.
    flags: Option<(String, String)>,
    unsafe_writes: bool,
    umask: u32,
    login: (u32, u32),
}

#[derive(Clone)]
struct Account {
    name: String,
    /// Unknown only in check mode, where an earlier task may have been about to create the account.
    id: Option<u32>,
}

/// What must be done to one file's attributes. `before` and `after` are for its diff.
#[derive(Clone, Default)]
pub struct AttributeChange {
    owner: Option<String>,
    group: Option<String>,
    mode: Option<u32>,
    flags: Option<String>,
    pub before: Map,
    pub after: Map,
}

impl Attributes {
    /// Resolves `mode: preserve` to the source's bits.
    pub fn preserving(mut self, source_bits: u32) -> Self {
        if self.preserves_mode() {
            self.mode = Some((source_bits & 0o7777).into());
        }
        self
    }

    pub fn preserves_mode(&self) -> bool {
        self.mode.as_ref().and_then(Value::as_str) == Some("preserve")
    }

    /// For an operation on many files, whose flags would each cost a command to read.
    pub fn refuse_flags(&self, operation: &str) -> Result<()> {
        match self.attributes {
            Some(_) => Err(Error::failed(format!("'attributes' is not supported with {operation}"))
                .with_hint("run chattr -R in a task of its own")),
            None => Ok(()),
        }
    }

    /// Looks up the accounts, and the flags of `path`. Join it with the other observations.
    pub async fn resolve(&self, context: &Context, path: &str) -> Result<Wanted> {
        let mode = self.mode.as_ref().map(Mode::parse).transpose()?;
        let host = &context.observer;
        let uid = async |name: &str| Ok(host.user(name).await?.map(|user| user.uid));
        let gid = async |name: &str| host.group_id(name).await;
        let flags = async {
            let read = OptionFuture::from(self.attributes.as_ref().map(|_| read_flags(context, path))).await;
            Ok(self.attributes.clone().zip(read.transpose()?))
        };
        let (login, owner, group, flags, ()) = try_join!(
            host.login(),
            account(self.owner.as_deref(), self.owner.as_deref().map(uid)),
            account(self.group.as_deref(), self.group.as_deref().map(gid)),
            flags,
            self.refuse_selinux(context),
        )?;
        let (umask, unsafe_writes) = (login.umask, self.unsafe_writes);
        let wanted =
            Wanted { owner, group, mode, flags, unsafe_writes, umask, login: (login.uid, login.gid) };
        match wanted.unknown_accounts().into_iter().next() {
            Some(complaint) if !context.check_mode => Err(Error::failed(complaint)),
            _ => Ok(wanted),
        }
    }

    async fn refuse_selinux(&self, context: &Context) -> Result<()> {
        let given =
            [&self.seuser, &self.serole, &self.setype, &self.selevel].iter().any(|part| part.is_some());
        if given && context.observer.exists("/sys/fs/selinux/enforce").await? {
            return Err(Error::failed("SELinux contexts are not supported")
                .with_hint("run chcon or restorecon in a task of its own"));
        }
        Ok(())
    }
}

/// A number needs no lookup, and no account.
async fn account(
    name: Option<&str>,
    lookup: Option<impl Future<Output = Result<Option<u32>>>>,
) -> Result<Option<Account>> {
    let Some((name, lookup)) = name.zip(lookup) else { return Ok(None) };
    let id = match name.parse() {
        Ok(number) => Some(number),
        Err(_) => lookup.await?,
    };
    Ok(Some(Account { name: name.to_owned(), id }))
}

async fn read_flags(context: &Context, path: &str) -> Result<String> {
    let real_path = context.observer.realpath(path).await?;
    let listed = context.observer.query(Command::new("lsattr").arg("-d").arg(real_path)).await?;
    Ok(listed.stdout_text().split(' ').next().unwrap_or_default().replace('-', ""))
}

impl Wanted {
    /// Worth a warning in check mode. Any other run has already failed over them.
    pub fn unknown_accounts(&self) -> Vec<String> {
        let accounts = [("chown", "user", &self.owner), ("chgrp", "group", &self.group)];
        let complaint = |(command, noun, account): (&str, &str, &Option<Account>)| {
            let unknown = account.as_ref().filter(|account| account.id.is_none())?;
            Some(format!("{command} failed: failed to look up {noun} {}", unknown.name))
        };
        accounts.into_iter().filter_map(complaint).collect()
    }

    pub fn is_empty(&self) -> bool {
        self.owner.is_none() && self.group.is_none() && self.mode.is_none() && self.flags.is_none()
    }

    pub fn with_mode(&self, mode: Mode) -> Self {
        Self { mode: Some(mode), ..self.clone() }
    }

    /// What a file that is yet to be created would be, were no attributes given.
    pub fn new_file(&self) -> Stat {
        let (uid, gid) = self.login;
        Stat { raw_mode: 0o100_000 | (0o666 & !self.umask), uid, gid, ..Stat::default() }
    }

    pub fn change(&self, stat: &Stat) -> AttributeChange {
        let mut change = AttributeChange::default();
        let mut differing = |field: &str, account: &Option<Account>, current: u32| {
            let account = account.as_ref().filter(|account| account.id != Some(current))?;
            change.before.insert(field, current);
            change.after.insert(field, account.id.map_or_else(|| Value::from(&account.name), Value::from));
            Some(account.name.clone())
        };
        (change.owner, change.group) =
            (differing("owner", &self.owner, stat.uid), differing("group", &self.group, stat.gid));

        // Linux gives links no permissions of their own.
        let left = self.bits_after_chown(stat);
        if let Some(bits) = self.bits(stat).filter(|bits| !stat.is_link() && *bits != left) {
            change.mode = Some(bits);
            change.before.insert("mode", mode::display(left));
            change.after.insert("mode", mode::display(bits));
        }
        // Nor has a link flags, so those that were read are another file's. As in Ansible, `chattr` gets to refuse.
        let holds =
            |asked: &str, current| if stat.is_link() { asked.is_empty() } else { flags_hold(asked, current) };
        if let Some((asked, current)) = self.flags.as_ref().filter(|(asked, current)| !holds(asked, current))
        {
            change.before.insert("attributes", current);
            change.after.insert("attributes", asked);
            change.flags = Some(asked.clone());
        }
        change
    }

    /// How to write content in place of `old`, so that it appears with its attributes already set.
    pub fn write_options(&self, old: &Stat) -> WriteOptions {
        WriteOptions {
            mode: self.bits(old).or(Some(self.bits_after_chown(old)).filter(|bits| *bits != old.mode())),
            owner: self.owner.as_ref().map(|account| account.name.clone()),
            group: self.group.as_ref().map(|account| account.name.clone()),
            unsafe_writes: self.unsafe_writes,
            ..WriteOptions::default()
        }
    }

    /// Flags belong to the inode, so a file that was replaced needs them again.
    pub fn after_write(&self) -> AttributeChange {
        AttributeChange { flags: self.flags.clone().map(|(asked, _)| asked), ..AttributeChange::default() }
    }

    /// Gives the attributes to whichever of `paths` exist, and tells whether that changed any.
    pub async fn enforce(&self, call: &Call, paths: &[String], links: Links) -> Result<bool> {
        if self.is_empty() {
            return Ok(false);
        }
        let each = paths.iter().map(|path| async move {
            let Some(stat) = look_up(call, path, links).await? else { return Ok(false) };
            let change = self.change(&stat);
            change.apply(call, path, links).await.map(|()| !change.is_empty())
        });
        Ok(together(each).await?.contains(&true))
    }

    fn bits(&self, stat: &Stat) -> Option<u32> {
        self.mode.as_ref().map(|mode| mode.bits(self.bits_after_chown(stat), stat.is_dir(), self.umask))
    }

    pub fn bits_after_chown(&self, stat: &Stat) -> u32 {
        let differs = |account: &Option<Account>, id| account.as_ref().is_some_and(|it| it.id != Some(id));
        let changes_hands = differs(&self.owner, stat.uid) || differs(&self.group, stat.gid);
        if changes_hands && !stat.is_dir() { mode::after_chown(stat.mode()) } else { stat.mode() }
    }
}

fn flags_hold(asked: &str, current: &str) -> bool {
    let letters = asked.trim_start_matches(['+', '-', '=']);
    let all_set = letters.chars().all(|flag| current.contains(flag));
    match asked.chars().next() {
        None => true,
        Some('+') => all_set,
        Some('-') => !letters.chars().any(|flag| current.contains(flag)),
        // The filesystem sets `e` (extents) by itself.
        Some(_) => all_set && current.chars().all(|flag| flag == 'e' || letters.contains(flag)),
    }
}

impl AttributeChange {
    pub fn is_empty(&self) -> bool {
        self.after.is_empty()
    }

    pub async fn apply(&self, call: &Call, path: &str, links: Links) -> Result<()> {
        if self.owner.is_some() || self.group.is_some() {
            call.target.chown(path, self.owner.as_deref(), self.group.as_deref(), links).await?;
        }
        if let Some(bits) = self.mode {
            call.target.chmod(path, bits).await?;
        }
        if let Some(flags) = self.flags.as_ref().filter(|flags| !flags.is_empty()) {
            let operator = if flags.starts_with(['+', '-', '=']) { "" } else { "=" };
            let path =
                if links == Links::Follow { call.target.realpath(path).await? } else { paths::operand(path) };
            let chattr = Command::new("chattr").arg(format!("{operator}{flags}")).arg(path);
            call.target.run(chattr).await?.require_success("chattr")?;
        }
        Ok(())
    }
}

/// The `state` that results report for a path.
pub fn state_name(stat: Option<&Stat>) -> &'static str {
    match stat {
        None => "absent",
        Some(stat) if stat.is_link() => "link",
        Some(stat) if stat.is_dir() => "directory",
        Some(stat) if stat.nlink > 1 => "hard",
        Some(_) => "file",
    }
}

/// The fields that Ansible adds to every result whose `path` or `dest` exists.
pub fn describe(stat: Option<&Stat>) -> Map {
    let Some(stat) = stat else { return Map::new() };
    map! {
        "uid" => stat.uid,
        "gid" => stat.gid,
        "owner" => stat.owner.clone().unwrap_or_else(|| stat.uid.to_string()),
        "group" => stat.group.clone().unwrap_or_else(|| stat.gid.to_string()),
        "mode" => mode::display(stat.mode()),
        "state" => state_name(Some(stat)),
        "size" => stat.size,
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn setuid_is_restored_after_a_change_of_owner() {
        let wanted = Wanted {
            owner: Some(Account { name: "app".into(), id: Some(7) }),
            group: None,
            mode: Some(Mode::Bits(0o4755)),
            flags: None,
            unsafe_writes: false,
            umask: 0o022,
            login: (0, 0),
        };
        let stat = Stat { raw_mode: 0o104_755, ..Stat::default() };
        let change = wanted.change(&stat);
        assert_eq!((change.mode, change.after), (Some(0o4755), map! { "owner" => 7, "mode" => "04755" }));
        assert!(wanted.change(&Stat { uid: 7, ..stat }).is_empty());
    }

    #[test]
    fn flags_are_compared_by_their_operator() {
        assert!(flags_hold("+i", "iae") && flags_hold("-i", "e") && flags_hold("i", "ie"));
        assert!(!flags_hold("+i", "e") && !flags_hold("-i", "ie") && !flags_hold("=i", "iae"));
    }
}
