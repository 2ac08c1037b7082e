//! Which operating system the host runs, and the tools that come with it.

use std::collections::HashMap;

use super::collector::Collector;
use super::snapshot::{Probe, Snapshot};
use crate::value::{Map, map};

const OS_RELEASE: [&str; 2] = ["/etc/os-release", "/usr/lib/os-release"];
const MACOS_VERSION: &str = "/System/Library/CoreServices/SystemVersion.plist";

pub const DISTRIBUTION: Collector = Collector {
    names: &[
        "distribution",
        "distribution_version",
        "distribution_release",
        "distribution_major_version",
        "os_family",
    ],
    minimal: true,
    probes: &[
        Probe::File(OS_RELEASE[0]),
        Probe::File(OS_RELEASE[1]),
        Probe::File("/etc/debian_version"),
        Probe::File("/etc/centos-release"),
        Probe::File(MACOS_VERSION),
    ],
    ..Collector::of(distribution)
};

pub const LSB: Collector = Collector {
    names: &["lsb"],
    minimal: true,
    probes: &[
        Probe::File("/etc/lsb-release"),
        Probe::File(OS_RELEASE[0]),
        Probe::File(OS_RELEASE[1]),
        Probe::Program("lsb_release"),
    ],
    ..Collector::of(lsb)
};

pub const PACKAGE_MANAGER: Collector = Collector {
    names: &["pkg_mgr"],
    minimal: true,
    needs: &["distribution"],
    probes: &[
        Probe::Exists("/usr/bin/apt-get"),
        Probe::Exists("/usr/bin/dnf5"),
        Probe::Exists("/usr/bin/dnf"),
        Probe::Exists("/usr/bin/yum"),
        Probe::Exists("/usr/bin/zypper"),
        Probe::Exists("/usr/bin/pacman"),
        Probe::Exists("/sbin/apk"),
        Probe::Exists("/usr/bin/emerge"),
        Probe::Exists("/usr/bin/xbps-install"),
        Probe::Exists("/opt/homebrew/bin/brew"),
        Probe::Exists("/usr/local/bin/brew"),
        Probe::Exists("/opt/local/bin/port"),
    ],
    ..Collector::of(package_manager)
};

pub const SERVICE_MANAGER: Collector = Collector {
    names: &["service_mgr"],
    minimal: true,
    needs: &["distribution"],
    probes: &[
        Probe::File("/proc/1/comm"),
        Probe::Exists("/run/systemd/system"),
        Probe::Exists("/sbin/openrc"),
        Probe::Exists("/etc/init.d"),
        Probe::Link("/sbin/init"),
    ],
    ..Collector::of(service_manager)
};

/// The `ID` of os-release, and Ansible's names for that distribution and its family.
const KNOWN: &[(&str, &str, &str)] = &[
    ("debian", "Debian", "Debian"),
    ("raspbian", "Debian", "Debian"),
    ("ubuntu", "Ubuntu", "Debian"),
    ("linuxmint", "Linux Mint", "Debian"),
    ("pop", "Pop!_OS", "Debian"),
    ("kali", "Kali", "Debian"),
    ("devuan", "Devuan", "Debian"),
    ("rhel", "RedHat", "RedHat"),
    ("centos", "CentOS", "RedHat"),
    ("rocky", "Rocky", "RedHat"),
    ("almalinux", "AlmaLinux", "RedHat"),
    ("fedora", "Fedora", "RedHat"),
    ("ol", "OracleLinux", "RedHat"),
    ("amzn", "Amazon", "RedHat"),
    ("sles", "SLES", "Suse"),
    ("opensuse-leap", "openSUSE Leap", "Suse"),
    ("opensuse-tumbleweed", "openSUSE Tumbleweed", "Suse"),
    ("opensuse-microos", "openSUSE MicroOS", "Suse"),
    ("arch", "Archlinux", "Archlinux"),
    ("archarm", "Archlinux", "Archlinux"),
    ("alpine", "Alpine", "Alpine"),
    ("gentoo", "Gentoo", "Gentoo"),
    ("flatcar", "Flatcar", "Flatcar"),
    ("nixos", "NixOS", "NixOS"),
    ("void", "Void", "Void"),
];

/// Reads `KEY=value` lines, as in os-release and lsb-release.
pub fn assignments(text: &str) -> HashMap<&str, &str> {
    text.lines()
        .filter_map(|line| line.trim().split_once('='))
        .map(|(key, value)| (key, value.trim_matches(['"', '\''])))
        .collect()
}

/// The release's code name, such as `bookworm`, given the text of os-release.
pub fn codename(os_release: &str) -> Option<&str> {
    let release = assignments(os_release);
    let in_brackets = || release.get("VERSION")?.split_once('(')?.1.strip_suffix(')');
    release.get("VERSION_CODENAME").or(release.get("UBUNTU_CODENAME")).copied().or_else(in_brackets)
}

fn os_release(host: &Snapshot) -> &str {
    OS_RELEASE.iter().find_map(|path| host.file(path)).unwrap_or_default()
}

fn distribution(host: &Snapshot, facts: &mut Map) {
    let system = host.kernel().system.as_str();
    facts.extend(match system {
        "Linux" => linux(host),
        "Darwin" => {
            let version = host.file(MACOS_VERSION).and_then(product_version).unwrap_or("NA");
            describe("MacOSX", "Darwin", version, &host.kernel().release)
        }
        _ => describe(system, system, &host.kernel().release, &host.kernel().release),
    });
}

fn product_version(plist: &str) -> Option<&str> {
    let after_key = plist.split_once("<key>ProductVersion</key>")?.1;
    Some(after_key.split_once("<string>")?.1.split_once('<')?.0)
}

fn describe(name: &str, family: &str, version: &str, release: &str) -> Map {
    map! {
        "distribution" => name,
        "os_family" => family,
        "distribution_version" => version,
        "distribution_major_version" => version.split('.').next(),
        "distribution_release" => release,
    }
}

fn linux(host: &Snapshot) -> Map {
    let text = os_release(host);
    let release = assignments(text);
    let field = |key| release.get(key).copied();
    let known = |id: &str| KNOWN.iter().find(|(known, ..)| *known == id);
    let id = field("ID").unwrap_or_default();
    let (name, family) = match known(id) {
        Some((_, name, family)) => (*name, *family),
        None => {
            let name = field("NAME").unwrap_or("OtherLinux");
            let relative = field("ID_LIKE").unwrap_or_default().split(' ').find_map(known);
            (name, relative.map_or(name, |(.., family)| family))
        }
    };
    // These two keep the point release out of os-release.
    let precise = match name {
        "Debian" => host.line("/etc/debian_version"),
        "CentOS" => {
            host.line("/etc/centos-release").and_then(|line| line.split(' ').find(|word| is_number(word)))
        }
        _ => None,
    };
    let version = precise.filter(|version| is_number(version)).or(field("VERSION_ID")).unwrap_or("NA");
    let version = match name {
        "CentOS" => version.match_indices('.').nth(1).map_or(version, |(end, _)| &version[..end]),
        _ => version,
    };
    let minor = version.split('.').nth(1);
    let codename = match family {
        "Suse" => minor,
        _ if field("NAME") == Some("CentOS Stream") => Some("Stream"),
        _ => codename(text),
    };
    let mut facts = describe(name, family, version, codename.unwrap_or("NA"));
    if let ("Debian" | "Amazon", Some(minor)) = (name, minor) {
        facts.insert("distribution_minor_version", minor);
    }
    let (variety, path) = match family {
        "RedHat" if name != "Amazon" => ("RedHat", "/etc/redhat-release"),
        "Alpine" => ("Alpine", "/etc/alpine-release"),
        "Archlinux" => ("Archlinux", "/etc/arch-release"),
        "Debian" => ("Debian", OS_RELEASE[0]),
        "Suse" => ("SUSE", OS_RELEASE[0]),
        _ => (name, OS_RELEASE[0]),
    };
    facts.extend(map! {
        "distribution_file_parsed" => !text.is_empty(),
        "distribution_file_path" => path,
        "distribution_file_variety" => variety,
    });
    facts
}

fn is_number(word: &str) -> bool {
    word.starts_with(|first: char| first.is_ascii_digit())
}

/// `lsb_release` is a slow script that only rewords these two files, so it is not run.
fn lsb(host: &Snapshot, facts: &mut Map) {
    let own = assignments(host.file("/etc/lsb-release").unwrap_or_default());
    let release = assignments(os_release(host));
    let mut lsb = Map::new();
    if let Some(id) = own.get("DISTRIB_ID") {
        lsb.insert("id", *id);
        for (name, key) in [
            ("release", "DISTRIB_RELEASE"),
            ("codename", "DISTRIB_CODENAME"),
            ("description", "DISTRIB_DESCRIPTION"),
        ] {
            if let Some(value) = own.get(key) {
                lsb.insert(name, *value);
            }
        }
    } else if host.program("lsb_release").is_some() {
        let field = |key| release.get(key).copied().unwrap_or("n/a");
        lsb = map! {
            "id" => field("NAME").split(' ').next(),
            "release" => field("VERSION_ID"),
            "codename" => field("VERSION_CODENAME"),
            "description" => field("PRETTY_NAME"),
        };
    }
    if let Some(release) = lsb.get("release").map(ToString::to_string) {
        lsb.insert("major_release", release.split('.').next());
    }
    facts.insert("lsb", lsb);
}

fn package_manager(host: &Snapshot, facts: &mut Map) {
    const MANAGERS: &[(&str, &str, &str)] = &[
        ("/usr/bin/dnf5", "dnf5", "RedHat"),
        ("/usr/bin/dnf", "dnf", "RedHat"),
        ("/usr/bin/yum", "yum", "RedHat"),
        ("/usr/bin/apt-get", "apt", "Debian"),
        ("/usr/bin/zypper", "zypper", "Suse"),
        ("/usr/bin/pacman", "pacman", "Archlinux"),
        ("/sbin/apk", "apk", "Alpine"),
        ("/usr/bin/emerge", "portage", "Gentoo"),
        ("/usr/bin/xbps-install", "xbps", "Void"),
        ("/opt/homebrew/bin/brew", "homebrew", "Darwin"),
        ("/usr/local/bin/brew", "homebrew", "Darwin"),
        ("/opt/local/bin/port", "macports", "Darwin"),
    ];
    let family = facts.get("os_family").map(ToString::to_string).unwrap_or_default();
    let installed = || MANAGERS.iter().filter(|(path, ..)| host.exists(path));
    // Debian can have dnf installed and Fedora apt, so the family's own manager wins.
    let manager = installed().find(|(.., native)| *native == family).or_else(|| installed().next());
    facts.insert("pkg_mgr", manager.map_or("unknown", |(_, name, _)| name));
}

fn service_manager(host: &Snapshot, facts: &mut Map) {
    // "init" says nothing, and a shell as process 1 is a container's entry point.
    let first_process = host.line("/proc/1/comm").filter(|name| *name != "init" && !name.ends_with("sh"));
    let boots_systemd = host.link("/sbin/init").is_some_and(|target| target.ends_with("/systemd"));
    let manager = match first_process {
        Some("procd") => "openwrt_init",
        Some("runit-init") => "runit",
        Some("svscan") => "svc",
        Some("openrc-init") => "openrc",
        Some(name) => name,
        None if host.is_macos() => "launchd",
        None if host.kernel().system.ends_with("BSD") => "bsdinit",
        None if host.exists("/run/systemd/system") => "systemd",
        None if host.exists("/sbin/openrc") => "openrc",
        None if boots_systemd => "systemd",
        None if host.exists("/etc/init.d") => "sysvinit",
        None => "service",
    };
    facts.insert("service_mgr", manager);
}

#[cfg(test)]
mod tests {
    use super::*;

    fn summary(system: &str, files: &[(&str, &str)]) -> String {
        let host = Snapshot::with_files(files).with_kernel(system, "23.5.0");
        let mut facts = Map::new();
        distribution(&host, &mut facts);
        facts.values().take(5).map(ToString::to_string).collect::<Vec<_>>().join("|")
    }

    #[test]
    fn names_the_common_distributions() {
        for (os_release, expected) in [
            ("ID=debian\nVERSION_ID=\"12\"\nVERSION_CODENAME=bookworm", "Debian|Debian|12.11|12|bookworm"),
            ("ID=ubuntu\nVERSION_ID=\"24.04\"\nVERSION_CODENAME=noble", "Ubuntu|Debian|24.04|24|noble"),
            ("ID=\"rocky\"\nVERSION=\"9.4 (Blue Onyx)\"\nVERSION_ID=\"9.4\"", "Rocky|RedHat|9.4|9|Blue Onyx"),
            ("ID=centos\nVERSION=\"7 (Core)\"\nVERSION_ID=7", "CentOS|RedHat|7.9|7|Core"),
            (
                "ID=fedora\nVERSION=\"40 (Server)\"\nVERSION_ID=40\nVERSION_CODENAME=\"\"",
                "Fedora|RedHat|40|40|",
            ),
            ("ID=alpine\nVERSION_ID=3.20.1", "Alpine|Alpine|3.20.1|3|NA"),
            ("ID=arch", "Archlinux|Archlinux|NA|NA|NA"),
            ("ID=\"opensuse-leap\"\nVERSION_ID=\"15.6\"", "openSUSE Leap|Suse|15.6|15|6"),
            (
                "ID=zorin\nNAME=\"Zorin OS\"\nID_LIKE=\"ubuntu debian\"\nVERSION_ID=17",
                "Zorin OS|Debian|17|17|NA",
            ),
            ("", "OtherLinux|OtherLinux|NA|NA|NA"),
        ] {
            let files = [
                ("/etc/os-release", os_release),
                ("/etc/debian_version", "12.11\n"),
                ("/etc/centos-release", "CentOS Linux release 7.9.2009 (Core)\n"),
            ];
            assert_eq!(summary("Linux", &files), expected);
        }
    }

    #[test]
    fn reads_the_macos_version_from_its_property_list() {
        let plist = "<key>ProductName</key><string>macOS</string>\n<key>ProductVersion</key>\n\t<string>14.5</string>";
        assert_eq!(summary("Darwin", &[(MACOS_VERSION, plist)]), "MacOSX|Darwin|14.5|14|23.5.0");
    }
}
