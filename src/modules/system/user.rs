//! `user`: an account, with its groups, password and home folder.

use std::collections::BTreeSet;

use futures_util::try_join;
use jiff::Timestamp;

use super::accounts::{self, Account, Group, Options, Shadow, program};
use super::steps::{Presence, Step, decision};
use super::tools::{check_one_line, tool, unless_forbidden};
use super::user_key::UserKey;
use crate::error::{Error, Result};
use crate::modules::files::paths::parent;
use crate::modules::{
    Action, Call, Conduct, Context, Decision, Module, Outcome, Place, Resource, arguments, choices, converge,
};
use crate::value::{Map, Value, map};

pub const MODULE: Module = Module::action::<User>(
    "ansible.builtin.user",
    "Adds, changes or removes a user",
    Place::Host,
    Conduct::Converges,
)
.rehearsable();

choices! { enum UpdatePassword { Always = "always", OnCreate = "on_create" } }

arguments! {
    struct User {
        /// The user.
        name: String = aliases(&["user"]),
        /// Whether the account exists.
        state: Presence = default("present"),
        /// The user's number.
        uid: Option<u32>,
        /// Allows a `uid` that another user has.
        non_unique: bool = default("false"),
        /// The primary group, by name or number.
        group: Option<String>,
        /// The other groups. An empty list takes the user out of all of them.
        groups: Option<Vec<String>>,
        /// Leaves the user in groups that `groups` does not name.
        append: bool = default("false"),
        /// The full name.
        comment: Option<String>,
        /// The login shell.
        shell: Option<String>,
        /// The home folder.
        home: Option<String>,
        /// Creates the home folder if it is missing.
        create_home: bool = default("true").aliases(&["createhome"]),
        /// Moves the old home folder to `home`.
        move_home: bool = default("false"),
        /// The folder that a new home is copied from.
        skeleton: Option<String>,
        /// The umask with which a new user's home is created.
        umask: Option<String>,
        /// Gives a new user a number from the system's range.
        system: bool = default("false"),
        /// The lowest number for a new user.
        uid_min: Option<u32>,
        /// The highest number for a new user.
        uid_max: Option<u32>,
        /// A new user's SELinux user.
        seuser: Option<String>,
        /// The password's hash, as the filter `password_hash` makes it.
        password: Option<String> = secret(),
        /// Whether `password` also applies to a user who already exists.
        update_password: UpdatePassword = default("always"),
        /// Whether the password is disabled. Keys still work.
        password_lock: Option<bool>,
        /// When the account expires, in seconds since 1970. A negative number means never.
        expires: Option<f64>,
        /// Days that must pass between changes of password.
        password_expire_min: Option<i64>,
        /// Days after which the password must be changed.
        password_expire_max: Option<i64>,
        /// Days of warning before the password expires.
        password_expire_warn: Option<i64>,
        /// Days between the password's expiry and the account's.
        password_expire_account_disable: Option<i64>,
        /// With `absent`, also removes the home folder and mail.
        remove: bool = default("false"),
        /// Removes a user who is logged in, or replaces the SSH key.
        force: bool = default("false"),
        /// Looks only in /etc/passwd, not in a directory such as LDAP, and makes changes with libuser's programs.
        local: bool = default("false"),
        key: UserKey,
    }
}

#[derive(Default)]
struct Observed {
    account: Option<Account>,
    shadow: Option<Shadow>,
    /// The host's own groups, and any others that the task names.
    groups: Vec<Group>,
    has_home: bool,
}

/// Usage: HOME SKELETON USER. The mode is the one that `useradd` would give.
const CREATE_HOME: &str = r#"set -e
[ ! -e "$1" ] || exit 0
mkdir -p -- "$1"
[ ! -d "$2" ] || cp -a -- "$2/." "$1"
mask=$(awk '$1 == "UMASK" { print $2 }' /etc/login.defs)
mode=$(awk '$1 == "HOME_MODE" { print $2 }' /etc/login.defs)
chmod -- "${mode:-$(printf %o $((0777 & ~0${mask:-22})))}" "$1"
chown -hR -- "$3:" "$1""#;

fn describe(account: &Account) -> Map {
    map! {
        "uid" => account.uid, "group" => account.gid, "comment" => &account.comment,
        "home" => &account.home, "shell" => &account.shell,
    }
}

fn looks_like_hash(password: &str) -> bool {
    let fields: Vec<&str> = password.split('$').collect();
    let ["", scheme, .., digest] = fields[..] else {
        return password.trim_start_matches(['!', '*']).is_empty();
    };
    let usual_length = match scheme {
        "1" => 22,
        "5" | "y" => 43,
        "6" => 86,
        _ => digest.len(),
    };
    digest.len() == usual_length
        && digest.bytes().all(|byte| byte.is_ascii_alphanumeric() || b"./=".contains(&byte))
}

fn find_group<'a>(groups: &'a [Group], key: &str) -> Result<&'a Group> {
    let found = groups
        .iter()
        .find(|group| group.gid.to_string() == key)
        .or(groups.iter().find(|group| group.name == key));
    found.ok_or_else(|| Error::failed(format!("Group {key} does not exist")))
}

impl User {
    fn group_keys(&self) -> Vec<&str> {
        let names = self.groups.iter().flatten().flat_map(|names| names.split(','));
        names.map(str::trim).filter(|name| !name.is_empty()).collect()
    }

    fn check(&self) -> Result<()> {
        accounts::check_account_name("a user", &self.name)?;
        for group in self.group_keys().into_iter().chain(self.group.as_deref()) {
            accounts::check_account_name("a group", group)?;
        }
        if self.local && (self.umask.is_some() || self.uid_min.is_some() || self.uid_max.is_some()) {
            return Err(Error::failed("'umask', 'uid_min' and 'uid_max' can not be used with 'local'"));
        }
        let password = self.password.as_deref().unwrap_or_default();
        check_one_line("password", password)?;
        if password.contains(':') {
            return Err(
                Error::failed("'password' is not a hash").with_hint("make one with the filter password_hash")
            );
        }
        Ok(())
    }

    /// The day of expiry counted from 1970, or -1, and as `useradd` takes it.
    fn expiry(&self) -> Result<Option<(i64, String)>> {
        let Some(seconds) = self.expires else { return Ok(None) };
        if seconds < 0.0 {
            return Ok(Some((-1, String::new())));
        }
        let time =
            Timestamp::from_second(seconds as i64).map_err(|_| Error::failed("'expires' is out of range"))?;
        Ok(Some((time.as_second() / 86_400, time.strftime("%Y-%m-%d").to_string())))
    }

    /// `usermod -p` would show the hash in the process list.
    fn set_password(&self, hash: &str) -> Step {
        let lock = if self.password_lock == Some(true) && !hash.starts_with('!') { "!" } else { "" };
        Step::Run(tool(["chpasswd", "-e"]).stdin(format!("{}:{lock}{hash}\n", self.name)))
    }

    fn ageing(&self, shadow: Option<&Shadow>) -> Option<Step> {
        let differing = |wanted: Option<i64>, current: fn(&Shadow) -> i64| {
            wanted.filter(|days| shadow.map(current) != Some(*days))
        };
        Options::default()
            .value("-m", differing(self.password_expire_min, |shadow| shadow.minimum_age))
            .value("-M", differing(self.password_expire_max, |shadow| shadow.maximum_age))
            .value("-W", differing(self.password_expire_warn, |shadow| shadow.warning))
            .value("-I", differing(self.password_expire_account_disable, |shadow| shadow.inactive))
            .run_if_any("chage", &self.name)
    }

    /// Groups are left for `useradd` to check: in a dry run, an earlier task may only seem to have added them.
    fn creation(&self, observed: &Observed) -> Result<Vec<Step>> {
        let has_namesake = observed.groups.iter().any(|group| group.name == self.name);
        let setting = |name, value: Option<String>| value.map(|value| format!("{name}={value}"));
        let options = Options::default()
            .value("-u", self.uid)
            .flag("-o", self.non_unique && self.uid.is_some())
            .value("-Z", self.seuser.as_ref())
            .value("-g", self.group.as_ref())
            .flag(if self.local { "-n" } else { "-N" }, self.group.is_none() && has_namesake)
            .value("-G", Some(self.group_keys().join(",")).filter(|groups| !groups.is_empty() && !self.local))
            .value("-c", self.comment.as_ref())
            .value("-d", self.home.as_ref())
            .value("-s", self.shell.as_ref())
            .value("-e", self.expiry()?.filter(|_| !self.local).map(|(_, date)| date))
            .flag("-m", self.create_home && !self.local)
            .flag("-M", !self.create_home)
            .value("-k", self.skeleton.as_ref().filter(|_| self.create_home))
            .value("-K", setting("UMASK", self.umask.clone()))
            .value("-K", setting("UID_MIN", self.uid_min.map(|uid| uid.to_string())))
            .value("-K", setting("UID_MAX", self.uid_max.map(|uid| uid.to_string())))
            .flag("-r", self.system);
        let parents = self
            .home
            .as_deref()
            .filter(|_| self.create_home)
            .map(|home| Step::MakeFolders(parent(home).to_owned()));
        let mut steps = Vec::from_iter(parents);
        steps.push(options.run(&program("useradd", self.local), &self.name));
        steps.extend(self.libuser_steps(self.expiry()?, &observed.groups));
        steps.extend(self.password.as_deref().map(|hash| self.set_password(hash)));
        steps.extend(self.ageing(None));
        Ok(steps)
    }

    /// What libuser has other programs for than `luseradd` and `lusermod`.
    fn libuser_steps(&self, expiry: Option<(i64, String)>, groups: &[Group]) -> Vec<Step> {
        if !self.local {
            return Vec::new();
        }
        let mut steps =
            Vec::from_iter(expiry.map(|(day, _)| Step::run(["lchage", "-E", &day.to_string(), &self.name])));
        let wanted =
            self.group_keys().into_iter().map(|key| find_group(groups, key).map_or(key, |group| &group.name));
        let (wanted, current) = (wanted.collect::<BTreeSet<_>>(), self.memberships(groups));
        let unwanted = current.difference(&wanted).filter(|_| self.groups.is_some() && !self.append);
        for (option, group) in
            wanted.difference(&current).map(|it| ("-M", it)).chain(unwanted.map(|it| ("-m", it)))
        {
            steps.push(Step::run(["lgroupmod", option, &self.name, group]));
        }
        steps
    }

    fn memberships<'a>(&self, groups: &'a [Group]) -> BTreeSet<&'a str> {
        groups
            .iter()
            .filter(|group| group.members.contains(&self.name))
            .map(|group| group.name.as_str())
            .collect()
    }

    /// The list for `usermod -G`, unless the user is in the right groups.
    fn regrouping(&self, groups: &[Group]) -> Result<Option<String>> {
        let named = self.group_keys().into_iter().map(|key| Ok(find_group(groups, key)?.name.as_str()));
        let wanted = named.collect::<Result<BTreeSet<&str>>>()?;
        let current = self.memberships(groups);
        let is_right =
            self.groups.is_none() || if self.append { wanted.is_subset(&current) } else { wanted == current };
        Ok((!is_right).then(|| Vec::from_iter(wanted).join(",")))
    }

    fn modification(&self, account: &Account, observed: &Observed) -> Result<Vec<Step>> {
        let differing =
            |wanted: &Option<String>, current: &String| wanted.clone().filter(|wanted| wanted != current);
        let uid = self.uid.filter(|uid| *uid != account.uid);
        let group = self.group.as_ref().map(|key| find_group(&observed.groups, key)).transpose()?;
        let groups = self.regrouping(&observed.groups)?.filter(|_| !self.local);
        let home = differing(&self.home, &account.home);
        let shadow = observed.shadow.as_ref();
        let expiry = self.expiry()?.filter(|(day, _)| shadow.map(|shadow| shadow.expires) != Some(*day));
        let hash = shadow.map_or("", |shadow| &shadow.hash);
        let new_hash = self.password.as_deref().filter(|wanted| {
            self.update_password == UpdatePassword::Always
                && wanted.trim_start_matches('!') != hash.trim_start_matches('!')
        });
        // A lone "!" stands for no password; unlocking it would open the account to anyone.
        let lock = self
            .password_lock
            .filter(|lock| new_hash.is_none() && *lock != hash.starts_with('!') && hash != "!");
        let options = Options::default()
            .value("-u", uid)
            .flag("-o", self.non_unique && uid.is_some())
            .value("-g", group.map(|group| group.gid).filter(|gid| *gid != account.gid))
            .flag("-a", self.append && groups.is_some())
            .value("-G", groups)
            .value("-c", differing(&self.comment, &account.comment))
            .flag("-m", self.move_home && home.is_some())
            .value("-d", home)
            .value("-s", differing(&self.shell, &account.shell))
            .value("-e", expiry.as_ref().filter(|_| !self.local).map(|(_, date)| date))
            .flag("-L", lock == Some(true))
            .flag("-U", lock == Some(false));
        let mut steps = Vec::from_iter(options.run_if_any(&program("usermod", self.local), &self.name));
        steps.extend(self.libuser_steps(expiry, &observed.groups));
        steps.extend(new_hash.map(|hash| self.set_password(hash)));
        steps.extend(self.ageing(shadow));
        if self.create_home && !observed.has_home {
            let (home, skeleton) = (self.home.as_ref().unwrap_or(&account.home), self.skeleton.as_deref());
            steps.push(Step::run([
                "sh",
                "-c",
                CREATE_HOME,
                "sh",
                home,
                skeleton.unwrap_or("/etc/skel"),
                &self.name,
            ]));
        }
        Ok(steps)
    }
}

impl Resource for User {
    type Observed = Observed;
    type Plan = Vec<Step>;

    async fn observe(&self, context: &Context) -> Result<Observed> {
        let host = &context.observer;
        let mut keys = self.group_keys();
        keys.extend(self.group.iter().chain([&self.name]).map(String::as_str));
        // Looking for the usual home at once nearly always saves a round trip.
        let usual_home =
            if self.name == "root" { "/root".to_owned() } else { format!("/home/{}", self.name) };
        let likely_home = self.home.as_ref().unwrap_or(&usual_home);
        let (account, shadow, mut groups, named_groups, mut has_home) = try_join!(
            accounts::account(host, &self.name, self.local),
            async { unless_forbidden(host.read_text("/etc/shadow").await) },
            accounts::groups(host, &[], true),
            accounts::groups(host, &keys, self.local),
            host.exists(likely_home),
        )?;
        groups.extend(named_groups);
        let other_home = account.as_ref().filter(|account| self.home.is_none() && account.home != usual_home);
        if let Some(account) = other_home.filter(|_| self.create_home) {
            has_home = host.exists(&account.home).await?;
        }
        Ok(Observed {
            account,
            shadow: shadow.and_then(|text| accounts::shadow(&text, &self.name)),
            groups,
            has_home,
        })
    }

    fn decide(&self, observed: Observed) -> Result<Decision<Vec<Step>>> {
        let mut fields = map! { "name" => &self.name, "state" => self.state.as_str() };
        let steps = match (self.state, &observed.account) {
            (Presence::Absent, None) => Vec::new(),
            (Presence::Absent, Some(_)) => {
                fields.extend(map! { "force" => self.force, "remove" => self.remove });
                vec![
                    Options::default()
                        .flag("-f", self.force && !self.local)
                        .flag("-r", self.remove)
                        .run(&program("userdel", self.local), &self.name),
                ]
            }
            (Presence::Present, None) => {
                fields.extend(map! { "system" => self.system, "create_home" => self.create_home });
                self.creation(&observed)?
            }
            (Presence::Present, Some(account)) => {
                fields.extend(map! { "append" => self.append, "move_home" => self.move_home });
                fields.extend(describe(account));
                self.modification(account, &observed)?
            }
        };
        let mut outcome = Outcome::ok().with_fields(fields);
        if let (Presence::Present, Some(groups)) = (self.state, &self.groups) {
            outcome.set("groups", groups.join(","));
        }
        if let (Presence::Present, Some(password)) = (self.state, &self.password) {
            outcome.set("password", "NOT_LOGGING_PASSWORD");
            if !looks_like_hash(password) {
                outcome.warnings.push(
                    "'password' does not look like a hash; make one with the filter password_hash".into(),
                );
            }
        }
        Ok(decision(steps, outcome))
    }

    async fn apply(&self, steps: Vec<Step>, call: &Call, outcome: &mut Outcome) -> Result<()> {
        accounts::change(steps, call, outcome).await?;
        let account = accounts::account(&call.observer, &self.name, self.local).await?;
        outcome.fields.extend(account.iter().flat_map(describe));
        Ok(())
    }
}

impl Action for User {
    const RUNS_IN_CHECK_MODE: bool = true;

    /// The key comes second, because its place and owner depend on the account.
    async fn run(mut self, call: &Call) -> Result<Outcome> {
        self.check()?;
        for path in [&mut self.home, &mut self.shell].into_iter().flatten() {
            *path = call.observer.expand(path).await?;
        }
        let mut outcome = converge(&self, call).await?;
        let number =
            |field| outcome.fields.get(field).and_then(Value::as_i64).and_then(|id| u32::try_from(id).ok());
        if let (true, Some(uid), Some(gid), Some(home)) =
            (self.key.generate_ssh_key, number("uid"), number("group"), outcome.fields.get("home"))
        {
            let account = Account { uid, gid, home: home.to_string(), ..Account::default() };
            self.key.ensure(&account, self.force, call, &mut outcome).await?;
        }
        Ok(outcome)
    }
}

#[cfg(test)]
mod tests {
    use super::super::steps;
    use super::*;
    use crate::modules::Arguments;

    fn commands(mut arguments: Map, hash: &str) -> Vec<String> {
        arguments.insert("name", "ada");
        let shadow = Some(Shadow { hash: hash.to_owned(), ..Shadow::default() });
        let observed =
            Observed { account: Some(Account::default()), shadow, has_home: true, ..Observed::default() };
        steps::describe(User::parse(arguments, "user").unwrap().decide(observed).unwrap())
    }

    #[test]
    fn a_hash_never_appears_in_arguments() {
        assert_eq!(commands(map! { "password" => "$6$new$hash" }, "$6$old$hash"), ["chpasswd -e"]);
    }

    #[test]
    fn only_a_real_password_is_unlocked() {
        assert_eq!(commands(map! { "password_lock" => false }, "!$6$old$hash"), ["usermod -U ada"]);
        assert!(commands(map! { "password_lock" => false }, "!").is_empty());
    }
}
