//! The kernel, the host's names, the account and the clock.

use jiff::Timestamp;
use jiff::tz::{Offset, TimeZone};

use super::collector::Collector;
use super::interpreter;
use super::snapshot::{Probe, Snapshot};
use crate::target::Uname;
use crate::value::{Map, map};

const NODE_NAME: &str = "/proc/sys/kernel/hostname";
pub const DATE: &[&str] = &["date", "+%s %N %z %Z"];

pub const PLATFORM: Collector = Collector {
    names: &[
        "platform",
        "system",
        "kernel",
        "kernel_version",
        "machine",
        "architecture",
        "machine_id",
        "python_version",
    ],
    minimal: true,
    probes: &[
        Probe::File(NODE_NAME),
        Probe::File("/etc/hosts"),
        Probe::File("/var/lib/dbus/machine-id"),
        Probe::File("/etc/machine-id"),
    ],
    follow_up: |host| if local_fqdn(host).is_some() { Vec::new() } else { vec![name_lookup(host)] },
    ..Collector::of(platform)
};

pub const USER: Collector = Collector {
    names: &[
        "user",
        "user_id",
        "user_uid",
        "user_gid",
        "user_gecos",
        "user_dir",
        "user_shell",
        "real_user_id",
        "effective_user_id",
        "effective_group_ids",
    ],
    minimal: true,
    probes: &[Probe::File("/etc/passwd")],
    follow_up: |host| if account(host).is_some() { Vec::new() } else { vec![account_lookup(host)] },
    ..Collector::of(user)
};

pub const ENVIRONMENT: Collector = Collector {
    names: &["env"],
    minimal: true,
    ..Collector::of(|host, facts| {
        facts.insert("env", Map::from_iter(&host.login.environment));
    })
};

pub const DATE_TIME: Collector = Collector {
    names: &["date_time"],
    minimal: true,
    probes: &[Probe::Run(DATE), Probe::File("/etc/localtime")],
    ..Collector::of(|host, facts| {
        facts.insert("date_time", date_time(host).unwrap_or_default());
    })
};

impl Snapshot {
    pub fn kernel(&self) -> &Uname {
        &self.login.uname
    }

    /// The login knows the name too, but a task may have changed it since.
    fn node(&self) -> &str {
        self.line(NODE_NAME).unwrap_or(&self.kernel().node)
    }

    pub fn is_macos(&self) -> bool {
        self.kernel().system == "Darwin"
    }

    /// The host's own time, in seconds since 1970.
    pub fn epoch(&self) -> Option<i64> {
        self.output(DATE)?.split(' ').next()?.parse().ok()
    }
}

fn name_lookup(host: &Snapshot) -> Probe {
    Probe::Lookup { database: "hosts", key: host.node().to_owned() }
}

/// What the resolver would answer from `table`: the name's address, and then that address's fullest name.
fn fqdn_in(table: &str, is_own: impl Fn(&str) -> bool) -> Option<&str> {
    let rows = || table.lines().map(|line| line.split('#').next().unwrap_or_default().split_whitespace());
    let address = rows().find(|row| row.clone().skip(1).any(&is_own))?.next()?;
    let mut names = rows().find(|row| row.clone().next() == Some(address))?.skip(1);
    names.clone().find(|name| name.contains('.')).or(names.next())
}

fn local_fqdn(host: &Snapshot) -> Option<&str> {
    let node = host.node();
    let listed = fqdn_in(host.file("/etc/hosts").unwrap_or_default(), |name| name.eq_ignore_ascii_case(node));
    listed.or(node.contains('.').then_some(node))
}

/// The `fqdn` fact of the controller, whose own name is `node`.
pub fn own_fqdn(node: &str) -> String {
    let table = std::fs::read_to_string("/etc/hosts").unwrap_or_default();
    let listed =
        fqdn_in(&table, |name| name.eq_ignore_ascii_case(node)).or(node.contains('.').then_some(node));
    let looked_up = || {
        let answer =
            crate::program::output(std::process::Command::new("getent").args(["hosts", node])).ok()?;
        fqdn_in(&String::from_utf8_lossy(&answer), |_| true).map(str::to_owned)
    };
    listed.map(str::to_owned).or_else(looked_up).unwrap_or_else(|| node.to_owned())
}

fn platform(host: &Snapshot, facts: &mut Map) {
    let kernel = host.kernel();
    let looked_up = || fqdn_in(host.answer(&name_lookup(host))?, |_| true);
    let fqdn = local_fqdn(host).or_else(looked_up).unwrap_or(host.node());
    let is_x86 = kernel.machine.starts_with('i') && kernel.machine.ends_with("86");
    let architecture = if is_x86 { "i386" } else { &kernel.machine };
    let python = interpreter::description(host);
    let python_version = python.map(|parts| parts[..3].join("."));
    let kernel_bits = if kernel.machine.contains("64") || kernel.machine == "s390x" { "64" } else { "32" };
    let bits = python.map_or(kernel_bits, |[.., bits, _]| bits);
    facts.extend(map! {
        "system" => &kernel.system,
        "kernel" => &kernel.release,
        "kernel_version" => &kernel.version,
        "machine" => &kernel.machine,
        "architecture" => architecture,
        "userspace_bits" => bits,
        "nodename" => host.node(),
        "hostname" => host.node().split('.').next(),
        "fqdn" => fqdn,
        "domain" => fqdn.split_once('.').map_or("", |(_, domain)| domain),
    });
    for (name, value) in [
        (
            "userspace_architecture",
            matches!(architecture, "x86_64" | "i386").then_some(if bits == "64" { "x86_64" } else { "i386" }),
        ),
        ("machine_id", host.line("/var/lib/dbus/machine-id").or(host.line("/etc/machine-id"))),
        ("python_version", python_version.as_deref()),
    ] {
        if value.is_some() {
            facts.insert(name, value);
        }
    }
}

/// Like Python, this trusts the environment, which after `su` may still name the user who logged in.
fn account_key(host: &Snapshot) -> String {
    let mut named =
        ["LOGNAME", "USER", "LNAME", "USERNAME"].iter().filter_map(|name| host.login.environment.get(*name));
    named.find(|name| !name.is_empty()).cloned().unwrap_or_else(|| host.login.uid.to_string())
}

fn account_lookup(host: &Snapshot) -> Probe {
    Probe::Lookup { database: "passwd", key: account_key(host) }
}

fn account(host: &Snapshot) -> Option<[&str; 7]> {
    let key = account_key(host);
    let lines = [host.file("/etc/passwd"), host.answer(&account_lookup(host))]
        .into_iter()
        .flatten()
        .flat_map(str::lines);
    lines
        .filter_map(|line| <[&str; 7]>::try_from(line.split(':').collect::<Vec<_>>()).ok())
        .find(|fields| fields[0] == key || fields[2] == key)
}

fn user(host: &Snapshot, facts: &mut Map) {
    let login = &host.login;
    let variable = |name| login.environment.get(name).map_or("", String::as_str);
    // macOS keeps its users in a directory service, and has no getent.
    let [name, _, uid, gid, gecos, home, shell] =
        account(host).unwrap_or([variable("USER"), "", "", "", "", variable("HOME"), variable("SHELL")]);
    facts.extend(map! {
        "user_id" => name,
        "user_uid" => uid.parse().unwrap_or(login.uid),
        "user_gid" => gid.parse().unwrap_or(login.gid),
        "user_gecos" => gecos,
        "user_dir" => home,
        "user_shell" => shell,
        "real_user_id" => login.uid,
        "effective_user_id" => login.uid,
        "real_group_id" => login.gid,
        "effective_group_id" => login.gid,
    });
}

fn date_time(host: &Snapshot) -> Option<Map> {
    let [_, nanoseconds, offset, zone] = host.output(DATE)?.trim_end().split(' ').collect::<Vec<_>>()[..]
    else {
        return None;
    };
    // Only GNU's date knows %N.
    let instant = Timestamp::new(host.epoch()?, nanoseconds.parse().unwrap_or(0)).ok()?;
    let hours_and_minutes = i32::from(offset.parse::<i16>().ok()?);
    let seconds = hours_and_minutes / 100 * 3600 + hours_and_minutes % 100 * 60;
    let local = instant.to_zoned(TimeZone::fixed(Offset::from_seconds(seconds).ok()?));
    let mut fields: Map = [
        ("year", "%Y"),
        ("month", "%m"),
        ("weekday", "%A"),
        ("weekday_number", "%w"),
        ("weeknumber", "%W"),
        ("day", "%d"),
        ("hour", "%H"),
        ("minute", "%M"),
        ("second", "%S"),
        ("epoch", "%s"),
        ("epoch_int", "%s"),
        ("date", "%Y-%m-%d"),
        ("time", "%H:%M:%S"),
        ("iso8601_basic", "%Y%m%dT%H%M%S%6f"),
        ("iso8601_basic_short", "%Y%m%dT%H%M%S"),
    ]
    .into_iter()
    .map(|(name, format)| (name, local.strftime(format).to_string()))
    .collect();
    fields.extend(map! {
        "iso8601" => instant.strftime("%Y-%m-%dT%H:%M:%SZ").to_string(),
        "iso8601_micro" => instant.strftime("%Y-%m-%dT%H:%M:%S.%6fZ").to_string(),
        "tz" => zone,
        "tz_dst" => host.file("/etc/localtime").and_then(summer_time_name).unwrap_or(zone),
        "tz_offset" => offset,
    });
    Some(fields)
}

/// A zone file ends with its present rule, such as `CET-1CEST,M3.5.0,M10.5.0/3`.
fn summer_time_name(zone_file: &str) -> Option<&str> {
    let (names, _) = zone_file.lines().next_back()?.split_once(',')?;
    names.split(|character: char| !character.is_ascii_alphabetic()).filter(|name| !name.is_empty()).nth(1)
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn the_full_name_comes_from_the_hosts_file() {
        for (table, expected) in [
            ("127.0.0.1 localhost\n192.0.2.10 pve1.lab.test pve1 # own\n", Some("pve1.lab.test")),
            ("127.0.1.1 pve1 pve1.lab.test\n", Some("pve1.lab.test")),
            ("127.0.0.1 localhost\n127.0.0.1 pve1\n", Some("localhost")),
            ("# 127.0.1.1 pve1\n", None),
        ] {
            assert_eq!(fqdn_in(table, |name| name == "pve1"), expected);
        }
    }

    #[test]
    fn dates_are_in_the_hosts_zone() {
        let host = Snapshot::with_files(&[("/etc/localtime", "TZif\nNST3:30NDT,M3.2.0,M11.1.0\n")])
            .with_output(DATE, "1704067200 000123000 -0330 NST\n");
        let fields = date_time(&host).unwrap();
        let field = |name| fields.get(name).unwrap().to_string();
        assert_eq!(field("iso8601_basic"), "20231231T203000000123");
        assert_eq!(field("iso8601_micro"), "2024-01-01T00:00:00.000123Z");
        assert_eq!(field("tz_dst"), "NDT");
    }
}
