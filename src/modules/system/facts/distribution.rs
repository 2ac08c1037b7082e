//! Which operating system the host runs, and the tools that come with it.

use std::collections::HashMap;

use super::collector::Collector;
use super::releases;
use super::snapshot::{Probe, Snapshot};
use crate::value::{Map, map};

const OS_RELEASE: [&str; 2] = ["/etc/os-release", "/usr/lib/os-release"];
pub const MACOS_VERSION: &str = "/System/Library/CoreServices/SystemVersion.plist";

pub const DISTRIBUTION: Collector = Collector {
    names: &[
        "distribution",
        "distribution_version",
        "distribution_release",
        "distribution_major_version",
        "distribution_cpe_name",
        "os_family",
    ],
    minimal: true,
    probes: releases::PROBES,
    ..Collector::of(distribution)
};

const LSB_RELEASE: &[&str] = &["lsb_release", "-a"];

pub const LSB: Collector = Collector {
    names: &["lsb"],
    minimal: true,
    probes: &[
        Probe::File("/etc/lsb-release"),
        Probe::File(OS_RELEASE[0]),
        Probe::File(OS_RELEASE[1]),
        Probe::Program("lsb_release"),
    ],
    follow_up: |host| {
        Vec::from_iter(
            (host.program("lsb_release").is_some() && !is_like_debian(host))
                .then_some(Probe::Run(LSB_RELEASE)),
        )
    },
    ..Collector::of(lsb)
};

pub const PACKAGE_MANAGER: Collector = Collector {
    names: &["pkg_mgr"],
    minimal: true,
    needs: &["distribution"],
    probes: &[
        Probe::Exists("/usr/bin/apt-get"),
        Probe::Exists("/run/ostree-booted"),
        Probe::Exists("/usr/bin/dnf5"),
        Probe::Link("/usr/bin/dnf"),
        Probe::Exists("/usr/bin/microdnf"),
        Probe::Exists("/bin/opkg"),
        Probe::Exists("/usr/bin/swupd"),
        Probe::Exists("/usr/sbin/pkg"),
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
        Probe::Exists("/etc/dinit.d"),
    ],
    ..Collector::of(service_manager)
};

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

pub fn os_release(host: &Snapshot) -> &str {
    OS_RELEASE.iter().find_map(|path| host.file(path)).unwrap_or_default()
}

fn distribution(host: &Snapshot, facts: &mut Map) {
    let system = host.kernel().system.as_str();
    facts.extend(match system {
        "Linux" => releases::linux(host),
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

pub fn describe(name: &str, family: &str, version: &str, release: &str) -> Map {
    map! {
        "distribution" => name,
        "os_family" => family,
        "distribution_version" => version,
        "distribution_major_version" => version.split('.').next(),
        "distribution_release" => release,
    }
}

fn is_like_debian(host: &Snapshot) -> bool {
    os_release(host).contains("debian")
}

/// Debian's `lsb_release` is a slow script that only rewords these two files, so it is not run there.
fn lsb(host: &Snapshot, facts: &mut Map) {
    let own = assignments(host.file("/etc/lsb-release").unwrap_or_default());
    let release = assignments(os_release(host));
    let mut lsb = Map::new();
    let said = host.output(LSB_RELEASE).unwrap_or_default().lines().filter_map(|line| line.split_once(':'));
    let said: HashMap<_, _> = said.map(|(key, value)| (key, value.trim().trim_matches('"'))).collect();
    if said.contains_key("Distributor ID") {
        let keys = [
            ("id", "Distributor ID"),
            ("description", "Description"),
            ("release", "Release"),
            ("codename", "Codename"),
        ];
        lsb = keys.into_iter().filter_map(|(name, key)| Some((name, *said.get(key)?))).collect();
    } else if let Some(id) = own.get("DISTRIB_ID") {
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
        ("/run/ostree-booted", "atomic_container", "RedHat"),
        ("/usr/bin/dnf", "dnf", "RedHat"),
        ("/usr/bin/dnf5", "dnf5", "RedHat"),
        ("/usr/bin/microdnf", "dnf", "RedHat"),
        ("/usr/bin/yum", "yum", "RedHat"),
        ("/usr/bin/apt-get", "apt", "Debian"),
        ("/usr/bin/zypper", "zypper", "Suse"),
        ("/usr/bin/pacman", "pacman", "Archlinux"),
        ("/sbin/apk", "apk", "Alpine"),
        ("/usr/bin/emerge", "portage", "Gentoo"),
        ("/usr/bin/xbps-install", "xbps", "Void"),
        ("/bin/opkg", "opkg", "OpenWrt"),
        ("/usr/bin/swupd", "swupd", "ClearLinux"),
        ("/usr/sbin/pkg", "pkgng", "FreeBSD"),
        ("/opt/homebrew/bin/brew", "homebrew", "Darwin"),
        ("/usr/local/bin/brew", "homebrew", "Darwin"),
        ("/opt/local/bin/port", "macports", "Darwin"),
    ];
    let family = facts.get("os_family").map(ToString::to_string).unwrap_or_default();
    let installed = || MANAGERS.iter().filter(|(path, ..)| host.exists(path));
    // Debian can have dnf installed and Fedora apt, so the family's own manager wins.
    let manager = installed().find(|(.., native)| *native == family).or_else(|| installed().next());
    let name = match manager.map_or("unknown", |(_, name, _)| name) {
        "dnf" if host.link("/usr/bin/dnf").is_some_and(|target| target.ends_with("dnf5")) => "dnf5",
        "apt" if family == "Altlinux" => "apt_rpm",
        name => name,
    };
    facts.insert("pkg_mgr", name);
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
        None if host.exists("/etc/dinit.d") => "dinit",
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
    fn reads_the_macos_version_from_its_property_list() {
        let plist = "<key>ProductName</key><string>macOS</string>\n<key>ProductVersion</key>\n\t<string>14.5</string>";
        assert_eq!(summary("Darwin", &[(MACOS_VERSION, plist)]), "MacOSX|Darwin|14.5|14|23.5.0");
    }
}
