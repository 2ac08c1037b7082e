//! The controller's users and groups.

use std::collections::HashMap;
use std::process::{Command, Stdio};
use std::sync::{Arc, LazyLock};
use std::{fs, io};

use rustix::fs::Mode;
use rustix::process::{getegid, geteuid};

use crate::target::{Login, Uname, User};

pub fn login() -> Arc<Login> {
    static LOGIN: LazyLock<Arc<Login>> = LazyLock::new(|| {
        let text = |text: std::ffi::OsString| text.to_string_lossy().into_owned();
        let uname = rustix::system::uname();
        let field = |text: &std::ffi::CStr| text.to_string_lossy().into_owned();
        Arc::new(Login {
            uname: Uname {
                system: field(uname.sysname()),
                node: field(uname.nodename()),
                release: field(uname.release()),
                version: field(uname.version()),
                machine: field(uname.machine()),
            },
            uid: geteuid().as_raw(),
            gid: getegid().as_raw(),
            umask: umask(),
            cwd: text(std::env::current_dir().unwrap_or_default().into()),
            environment: std::env::vars_os().map(|(name, value)| (text(name), text(value))).collect(),
        })
    });
    LOGIN.clone()
}

fn umask() -> u32 {
    let status = fs::read_to_string("/proc/self/status").unwrap_or_default();
    let listed =
        status.lines().find_map(|line| u32::from_str_radix(line.strip_prefix("Umask:")?.trim(), 8).ok());
    // Elsewhere it can only be read by setting it. A file created meanwhile errs on the private side.
    listed.unwrap_or_else(|| {
        let mask = rustix::process::umask(Mode::RWXG | Mode::RWXO);
        rustix::process::umask(mask);
        mask.bits() as _
    })
}

/// The user that rplay runs as. Like OpenSSH, this prefers the account's home to `$HOME`.
pub fn own_account() -> &'static User {
    static OWN: LazyLock<User> = LazyLock::new(|| {
        let Login { uid, gid, environment, .. } = &*login();
        let variable = |name: &str| environment.get(name).cloned().unwrap_or_default();
        user(&uid.to_string()).unwrap_or(User {
            name: variable("USER"),
            uid: *uid,
            gid: *gid,
            home: variable("HOME"),
        })
    });
    &OWN
}

/// Whether rplay already runs as this user.
pub fn is_user(name: &str) -> bool {
    own_account().name == name
}

pub fn user(key: &str) -> Option<User> {
    User::from_entry(&entry("passwd", key)?)
}

pub fn group(key: &str) -> Option<(String, u32)> {
    let entry = entry("group", key)?;
    let mut fields = entry.split(':');
    Some((fields.next()?.to_owned(), fields.nth(1)?.parse().ok()?))
}

/// Resolves the arguments of a change of owner. Numbers need no account.
pub fn ids(owner: Option<&str>, group_name: Option<&str>) -> io::Result<(Option<u32>, Option<u32>)> {
    let resolve = |noun: &str, name: &str, lookup: fn(&str) -> Option<u32>| {
        let id = name.parse().ok().or_else(|| lookup(name));
        id.ok_or_else(|| io::Error::other(format!("failed to look up {noun} {name}")))
    };
    Ok((
        owner.map(|name| resolve("user", name, |name| Some(user(name)?.uid))).transpose()?,
        group_name.map(|name| resolve("group", name, |name| Some(group(name)?.1))).transpose()?,
    ))
}

/// Remembers the names of ids during one listing.
#[derive(Default)]
pub struct Names {
    users: HashMap<u32, Option<String>>,
    groups: HashMap<u32, Option<String>>,
}

impl Names {
    pub fn user(&mut self, uid: u32) -> Option<String> {
        self.users.entry(uid).or_insert_with(|| Some(user(&uid.to_string())?.name)).clone()
    }

    pub fn group(&mut self, gid: u32) -> Option<String> {
        self.groups.entry(gid).or_insert_with(|| Some(group(&gid.to_string())?.0)).clone()
    }
}

/// The entry with this name or number, from the file or else the directory service.
fn entry(database: &str, key: &str) -> Option<String> {
    let column = if key.parse::<u32>().is_ok() { 2 } else { 0 };
    let find = |table: &[u8]| {
        let table = String::from_utf8_lossy(table);
        let line = table.lines().find(|line| line.split(':').nth(column) == Some(key))?;
        Some(line.to_owned())
    };
    find(&fs::read(format!("/etc/{database}")).unwrap_or_default()).or_else(|| {
        let argv: &[&str] = match (cfg!(target_os = "macos"), database) {
            (true, "passwd") => &["id", "-P"],
            _ => &["getent", database],
        };
        let mut command = Command::new(argv[0]);
        find(&command.args(&argv[1..]).args(["--", key]).stdin(Stdio::null()).output().ok()?.stdout)
    })
}
