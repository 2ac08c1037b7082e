//! Small facts that each come from a configuration file or a kernel switch.

use super::collector::Collector;
use super::distribution::assignments;
use super::snapshot::{Probe, Snapshot};
use crate::value::{Map, Value, map};

pub const APPARMOR: Collector = Collector {
    names: &["apparmor"],
    minimal: true,
    probes: &[Probe::Exists("/sys/kernel/security/apparmor")],
    ..Collector::of(|host, facts| {
        let status = if host.exists("/sys/kernel/security/apparmor") { "enabled" } else { "disabled" };
        facts.insert("apparmor", map! { "status" => status });
    })
};

pub const SELINUX: Collector = Collector {
    names: &["selinux"],
    minimal: true,
    probes: &[
        Probe::File("/sys/fs/selinux/enforce"),
        Probe::File("/sys/fs/selinux/policyvers"),
        Probe::File("/etc/selinux/config"),
    ],
    ..Collector::of(selinux)
};

pub const FIPS: Collector = Collector {
    names: &["fips"],
    minimal: true,
    probes: &[Probe::File("/proc/sys/crypto/fips_enabled")],
    ..Collector::of(|host, facts| {
        facts.insert("fips", host.line("/proc/sys/crypto/fips_enabled") == Some("1"));
    })
};

pub const CMDLINE: Collector = Collector {
    names: &["cmdline"],
    minimal: true,
    probes: &[Probe::File("/proc/cmdline")],
    ..Collector::of(cmdline)
};

pub const DNS: Collector = Collector {
    names: &["dns"],
    minimal: true,
    probes: &[Probe::File("/etc/resolv.conf")],
    ..Collector::of(dns)
};

pub const SSH_KEYS: Collector = Collector {
    names: &[
        "ssh_pub_keys",
        "ssh_host_pub_keys",
        "ssh_host_key_dsa_public",
        "ssh_host_key_rsa_public",
        "ssh_host_key_ecdsa_public",
        "ssh_host_key_ed25519_public",
    ],
    minimal: true,
    probes: &[
        Probe::Files("/etc/ssh/ssh_host_*_key.pub"),
        Probe::Files("/etc/openssh/ssh_host_*_key.pub"),
        Probe::Files("/etc/ssh_host_*_key.pub"),
    ],
    ..Collector::of(ssh_keys)
};

pub const ISCSI: Collector = Collector {
    names: &["iscsi"],
    probes: &[Probe::File("/etc/iscsi/initiatorname.iscsi")],
    ..Collector::of(|host, facts| {
        let settings = assignments(host.file("/etc/iscsi/initiatorname.iscsi").unwrap_or_default());
        facts.insert("iscsi_iqn", settings.get("InitiatorName").copied().unwrap_or_default());
    })
};

pub const NVME: Collector = Collector {
    names: &["nvme"],
    probes: &[Probe::File("/etc/nvme/hostnqn")],
    ..Collector::of(|host, facts| {
        facts.insert("hostnqn", host.line("/etc/nvme/hostnqn").unwrap_or_default());
    })
};

pub const FIBRE_CHANNEL: Collector = Collector {
    names: &["fibre_channel_wwn"],
    probes: &[Probe::Files("/sys/class/fc_host/*/port_name")],
    ..Collector::of(|host, facts| {
        let names = host.files("/sys/class/fc_host/").filter_map(|(_, name)| name.trim_end().get(2..));
        facts.insert("fibre_channel_wwn", names.collect::<Value>());
    })
};

const SYSTEMD_VERSION: &str = "[ -e /run/systemd/system ] && part version systemctl --version";

pub const SYSTEMD: Collector = Collector {
    names: &["systemd"],
    probes: &[Probe::Parts(SYSTEMD_VERSION)],
    ..Collector::of(|host, facts| {
        if let Some(text) = host.part(SYSTEMD_VERSION, "version") {
            let version = text.split_whitespace().nth(1).and_then(|number| number.parse::<u32>().ok());
            facts.insert("systemd", map! { "features" => text.lines().nth(1), "version" => version });
        }
    })
};

const CAPSH: &[&str] = &["capsh", "--print"];

pub const CAPABILITIES: Collector = Collector {
    names: &["caps", "system_capabilities", "system_capabilities_enforced"],
    minimal: true,
    probes: &[Probe::Run(CAPSH)],
    ..Collector::of(capabilities)
};

/// Roles rely on how Ansible cuts the line, although that keeps flags and loses names.
fn capabilities(host: &Snapshot, facts: &mut Map) {
    let current =
        host.output(CAPSH).unwrap_or_default().lines().find_map(|line| line.strip_prefix("Current:"));
    let (enforced, listed) = match current.map(str::trim) {
        None => ("N/A", Value::from("N/A")),
        Some("=ep") => ("False", Vec::<Value>::new().into()),
        Some(text) => {
            ("True", text.split('=').nth(1).unwrap_or_default().split(',').map(str::trim).collect())
        }
    };
    facts.extend(map! { "system_capabilities_enforced" => enforced, "system_capabilities" => listed });
}

fn selinux(host: &Snapshot, facts: &mut Map) {
    let config = assignments(host.file("/etc/selinux/config").unwrap_or_default());
    let setting = |key| config.get(key).copied().unwrap_or("unknown");
    let state = match host.line("/sys/fs/selinux/enforce") {
        None => map! { "status" => "disabled" },
        Some(enforce) => map! {
            "status" => "enabled",
            "mode" => if enforce == "1" { "enforcing" } else { "permissive" },
            "config_mode" => setting("SELINUX"),
            "type" => setting("SELINUXTYPE"),
            "policyvers" => host.number("/sys/fs/selinux/policyvers"),
        },
    };
    facts.insert("selinux", state);
    // Roles test this before they trust `ansible_selinux`.
    facts.insert("selinux_python_present", true);
}

/// `cmdline` keeps the last value of a repeated parameter; `proc_cmdline` lists them all.
fn cmdline(host: &Snapshot, facts: &mut Map) {
    let Some(line) = host.line("/proc/cmdline") else { return };
    let (mut last, mut every) = (Map::new(), Map::new());
    let mut is_quoted = false;
    let words = line.split(|character| {
        is_quoted ^= character == '"';
        character == ' ' && !is_quoted
    });
    for word in words.filter(|word| !word.is_empty()) {
        let (key, value) =
            word.split_once('=').map_or((word, Value::Bool(true)), |(key, value)| (key, value.into()));
        last.insert(key, &value);
        let all = match every.get(key) {
            Some(Value::List(earlier)) => earlier.iter().chain([&value]).collect(),
            Some(earlier @ Value::Str(_)) => vec![earlier, &value].into(),
            _ => value,
        };
        every.insert(key, all);
    }
    facts.insert("cmdline", last);
    facts.insert("proc_cmdline", every);
}

fn dns(host: &Snapshot, facts: &mut Map) {
    let mut dns = Map::new();
    let mut servers = Vec::new();
    for line in host.file("/etc/resolv.conf").unwrap_or_default().lines() {
        match line.split_whitespace().collect::<Vec<_>>().as_slice() {
            ["nameserver", addresses @ ..] => {
                servers.extend_from_slice(addresses);
                dns.insert("nameservers", servers.clone())
            }
            ["domain", domain, ..] => dns.insert("domain", *domain),
            [key @ ("search" | "sortlist"), words @ ..] => dns.insert(*key, words.to_vec()),
            ["options", options @ ..] => {
                let options = options.iter().map(|option| match option.split_once(':') {
                    Some((key, value)) => (key, Value::from(value)),
                    None => (*option, Value::Bool(true)),
                });
                dns.insert("options", options.collect::<Map>())
            }
            _ => None,
        };
    }
    facts.insert("dns", dns);
}

fn ssh_keys(host: &Snapshot, facts: &mut Map) {
    for algorithm in ["dsa", "rsa", "ecdsa", "ed25519"] {
        let read = |folder| host.file(&format!("{folder}/ssh_host_{algorithm}_key.pub"));
        let mut words = ["/etc/ssh", "/etc/openssh", "/etc"]
            .into_iter()
            .find_map(read)
            .unwrap_or_default()
            .split_whitespace();
        if let (Some(kind), Some(key)) = (words.next(), words.next()) {
            facts.insert(format!("ssh_host_key_{algorithm}_public"), key);
            facts.insert(format!("ssh_host_key_{algorithm}_public_keytype"), kind);
        }
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn repeated_and_quoted_kernel_parameters_are_kept() {
        let host = Snapshot::with_files(&[("/proc/cmdline", "ro console=tty0 console=ttyS0 a=\"b c\"\n")]);
        let mut facts = Map::new();
        cmdline(&host, &mut facts);
        assert_eq!(facts.get("cmdline").unwrap().repr(), "{'ro': True, 'console': 'ttyS0', 'a': '\"b c\"'}");
        assert_eq!(facts.get("proc_cmdline").unwrap().get("console").unwrap().repr(), "['tty0', 'ttyS0']");
    }
}
