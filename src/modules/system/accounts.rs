//! The records of users and groups, for the modules that manage them.

use std::io;

use super::steps::{Step, carry_out};
use super::tools::{check_name, query, tool};
use crate::error::{Error, Result};
use crate::modules::{Call, Outcome};
use crate::target::Observer;

#[derive(Clone, Debug, Default)]
pub struct Account {
    pub uid: u32,
    pub gid: u32,
    pub comment: String,
    pub home: String,
    pub shell: String,
}

/// A line of /etc/shadow. Its numbers are days, and -1 stands for an empty field.
#[derive(Clone, Debug, Default)]
pub struct Shadow {
    pub hash: String,
    pub minimum_age: i64,
    pub maximum_age: i64,
    pub warning: i64,
    pub inactive: i64,
    pub expires: i64,
}

#[derive(Clone, Debug)]
pub struct Group {
    pub name: String,
    pub gid: u32,
    pub members: Vec<String>,
}

fn records(text: &str) -> impl Iterator<Item = Vec<&str>> {
    text.lines().map(|line| line.split(':').collect())
}

/// With `local`, a directory such as LDAP is not asked.
async fn look_up(host: &Observer, database: &str, keys: &[&str], local: bool) -> Result<String> {
    if local {
        return Ok(host.read_text(&format!("/etc/{database}")).await?.unwrap_or_default());
    }
    let output = query(host, tool(["getent", database]).args(keys.iter().copied())).await?;
    // 2 means that a key was not found.
    Ok(if output.rc == 2 { output } else { output.require_success("getent")? }.stdout_text())
}

pub async fn account(host: &Observer, name: &str, local: bool) -> Result<Option<Account>> {
    let text = look_up(host, "passwd", &[name], local).await?;
    Ok(records(&text).find_map(|fields| match fields[..] {
        [found, _, uid, gid, comment, home, shell] if found == name => Some(Account {
            uid: uid.parse().ok()?,
            gid: gid.parse().ok()?,
            comment: comment.to_owned(),
            home: home.to_owned(),
            shell: shell.to_owned(),
        }),
        _ => None,
    }))
}

pub fn shadow(text: &str, name: &str) -> Option<Shadow> {
    let fields = records(text).find(|fields| fields[0] == name)?;
    let days = |index: usize| fields.get(index).and_then(|field| field.parse().ok()).unwrap_or(-1);
    Some(Shadow {
        hash: fields.get(1)?.to_string(),
        minimum_age: days(3),
        maximum_age: days(4),
        warning: days(5),
        inactive: days(6),
        expires: days(7),
    })
}

/// The groups with these names or numbers; with `local`, all of the host's own.
pub async fn groups(host: &Observer, keys: &[&str], local: bool) -> Result<Vec<Group>> {
    let text = look_up(host, "group", keys, local).await?;
    let group = |fields: Vec<&str>| match fields[..] {
        [name, _, gid, members] => Some(Group {
            name: name.to_owned(),
            gid: gid.parse().ok()?,
            members: members.split(',').map(str::to_owned).collect(),
        }),
        _ => None,
    };
    Ok(records(&text).filter_map(group).collect())
}

pub fn check_account_name(what: &str, name: &str) -> Result<()> {
    if name.contains(':') {
        return Err(Error::failed(format!("{name:?} cannot be the name of {what}")));
    }
    // A directory's names may have spaces.
    check_name(what, &name.replace(' ', "_"))
}

/// A program of the shadow suite, or with `local` its twin in libuser.
pub fn program(name: &str, local: bool) -> String {
    format!("{}{name}", if local { "l" } else { "" })
}

/// Runs programs of the shadow suite, and puts what they print in the result.
pub async fn change(steps: Vec<Step>, call: &Call, outcome: &mut Outcome) -> Result<()> {
    let output = carry_out(steps, call).await.map_err(|error| match error.os_kind() {
        Some(io::ErrorKind::NotFound) => error.with_hint(
            "users and groups are managed with the package 'shadow' or 'passwd', and with `local` 'libuser'",
        ),
        _ => error,
    })?;
    for (field, text) in [("stdout", output.stdout_text()), ("stderr", output.stderr_text())] {
        if !text.is_empty() {
            outcome.set(field, text);
        }
    }
    Ok(())
}

/// A program's options, of which each is given only if it has a value.
#[derive(Default)]
pub struct Options(Vec<String>);

impl Options {
    pub fn value(mut self, option: &str, value: Option<impl ToString>) -> Self {
        self.0.extend(value.into_iter().flat_map(|value| [option.to_owned(), value.to_string()]));
        self
    }

    pub fn flag(mut self, option: &str, is_set: bool) -> Self {
        self.0.extend(is_set.then(|| option.to_owned()));
        self
    }

    pub fn run(self, program: &str, name: &str) -> Step {
        Step::Run(tool([program]).args(self.0).arg(name))
    }

    pub fn run_if_any(self, program: &str, name: &str) -> Option<Step> {
        (!self.0.is_empty()).then(|| self.run(program, name))
    }
}
