//! Which Linux distribution a host's release files describe, under the names that Ansible has for it.

use super::distribution::{assignments, codename, os_release};
use super::snapshot::{Probe, Snapshot};
use crate::value::{Map, map};

const OS_RELEASE: &str = "/etc/os-release";
const LSB_RELEASE: &str = "/etc/lsb-release";

pub const PROBES: &[Probe] = &[
    Probe::File(OS_RELEASE),
    Probe::File("/usr/lib/os-release"),
    Probe::File(LSB_RELEASE),
    Probe::Files("/etc/debian_version"),
    Probe::Files("/etc/alpine-release"),
    Probe::Files("/etc/altlinux-release"),
    Probe::Files("/etc/centos-release"),
    Probe::Files("/etc/redhat-release"),
    Probe::Files("/etc/oracle-release"),
    Probe::Files("/etc/slackware-version"),
    Probe::File("/etc/openwrt_release"),
    Probe::Exists("/etc/arch-release"),
    Probe::Link("/etc/products.d/baseproduct"),
    Probe::File(super::distribution::MACOS_VERSION),
];

/// A file, text in it, the kind of file that this makes it, and the distribution. The first that fits counts.
/// Without a distribution, the file's first word or its `NAME` is taken.
const MARKS: &[(&str, &str, &str, Option<&str>)] = &[
    ("/etc/altlinux-release", "ALT", "Altlinux", Some("Altlinux")),
    ("/etc/oracle-release", "Oracle Linux", "OracleLinux", Some("OracleLinux")),
    ("/etc/slackware-version", "Slackware", "Slackware", Some("Slackware")),
    ("/etc/centos-release", "CentOS Stream", "CentOS", Some("CentOS")),
    ("/etc/centos-release", "TencentOS Server", "CentOS", Some("TencentOS")),
    (OS_RELEASE, "platform:uel", "UnionTech", Some("UnionTech")),
    ("/etc/redhat-release", "Red Hat", "RedHat", Some("RedHat")),
    ("/etc/redhat-release", "", "RedHat", None),
    ("/etc/openwrt_release", "OpenWrt", "OpenWrt", Some("OpenWrt")),
    (OS_RELEASE, "Amazon", "Amazon", Some("Amazon")),
    ("/etc/alpine-release", "", "Alpine", Some("Alpine")),
    ("/etc/arch-release", "", "Archlinux", Some("Archlinux")),
    (OS_RELEASE, "Arch Linux", "Archlinux", Some("Archlinux")),
    (OS_RELEASE, "suse", "SUSE", None),
    (OS_RELEASE, "SUSE", "SUSE", None),
];

/// Text in os-release or lsb-release, and the relative of Debian that it stands for.
const DEBIANS: [(&str, &str); 15] = [
    ("Debian", "Debian"),
    ("Raspbian", "Debian"),
    ("Ubuntu", "Ubuntu"),
    ("SteamOS", "SteamOS"),
    ("Kali", "Kali"),
    ("Parrot", "Parrot"),
    ("Devuan", "Devuan"),
    ("Cumulus", "Cumulus Linux"),
    ("Mint", "Linux Mint"),
    ("UOS", "Uos"),
    ("Uos", "Uos"),
    ("uos", "Uos"),
    ("Deepin", "Deepin"),
    ("deepin", "Deepin"),
    ("LMDE", "Linux Mint Debian Edition"),
];

/// Any other distribution is a family of its own, whatever its `ID_LIKE` says.
const FAMILIES: [(&str, &str); 6] = [
    (
        "RedHat",
        "Alibaba,AlmaLinux,Amazon,CentOS,CloudLinux,EulerOS,EuroLinux,Fedora,Kylin Linux Advanced Server,MIRACLE,\
        openEuler,OracleLinux,RHEL,Rocky,Scientific,TencentOS,UnionTech,Virtuozzo,XenServer",
    ),
    (
        "Debian",
        "Cumulus Linux,Deepin,Devuan,Kali,KDE neon,Linux Mint,Linux Mint Debian Edition,Neon,OSMC,Pardus GNU/Linux,\
        Parrot,Pop!_OS,SteamOS,Ubuntu,Univention Corporate Server,Uos",
    ),
    (
        "Suse",
        "ALP-Dolomite,openSUSE,openSUSE Leap,openSUSE MicroOS,openSUSE Tumbleweed,SL-Micro,SLED,SLES,SLES_SAP",
    ),
    ("Archlinux", "Antergos,Manjaro"),
    ("Gentoo", "Funtoo"),
    ("ClearLinux", "Clear Linux OS"),
];

struct Match<'a> {
    path: &'a str,
    mark: &'a str,
    variety: &'a str,
    name: &'a str,
}

fn identify(host: &Snapshot) -> Option<Match<'_>> {
    let release = assignments(os_release(host));
    let text = |path| host.line(path).or((path == "/etc/arch-release" && host.exists(path)).then_some(""));
    let debians = [OS_RELEASE, LSB_RELEASE]
        .into_iter()
        .flat_map(|path| DEBIANS.map(|(mark, name)| (path, mark, "Debian", Some(name))));
    let others = [
        ("/usr/lib/os-release", "Clear Linux", "ClearLinux", None),
        (OS_RELEASE, "ID=flatcar", "Flatcar", Some("Flatcar")),
        (OS_RELEASE, "", "NA", None),
    ];
    MARKS.iter().copied().chain(debians).chain(others).find_map(|(path, mark, variety, name)| {
        let text = text(path).filter(|text| text.contains(mark))?;
        let own = if variety == "RedHat" { text.split(' ').next() } else { release.get("NAME").copied() };
        Some(Match { path, mark, variety, name: name.or(own).unwrap_or(variety) })
    })
}

fn is_number(word: &&str) -> bool {
    word.starts_with(|first: char| first.is_ascii_digit())
}

fn in_brackets(text: &str) -> Option<&str> {
    Some(text.split_once('(')?.1.split_once(')')?.0)
}

/// SUSE's editions share one `NAME`.
fn suse_edition<'a>(host: &Snapshot, variant: Option<&str>, name: &'a str) -> &'a str {
    let product = host.link("/etc/products.d/baseproduct").and_then(|link| link.rsplit('/').next());
    match variant.or(product) {
        Some("server-sap" | "sles-sap" | "SLES_SAP.prod") => "SLES_SAP",
        Some("transactional" | "SL-Micro.prod") => "SL-Micro",
        _ => name,
    }
}

pub fn linux(host: &Snapshot) -> Map {
    let (release, lsb) =
        (assignments(os_release(host)), assignments(host.file(LSB_RELEASE).unwrap_or_default()));
    let field = |key| release.get(key).copied();
    let found = identify(host);
    let (variety, name) = found.as_ref().map_or(("", "OtherLinux"), |found| (found.variety, found.name));
    let name = if variety == "SUSE" { suse_edition(host, field("VARIANT_ID"), name) } else { name };
    let own_line = ["/etc/centos-release", "/etc/oracle-release", "/etc/redhat-release"]
        .into_iter()
        .find_map(|path| host.line(path));
    let own_version = own_line.and_then(|line| line.split(' ').find(is_number));
    // These keep the point release out of os-release.
    let precise = match field("ID") {
        _ if variety == "Alpine" => host.line("/etc/alpine-release"),
        Some("debian") => host
            .line("/etc/debian_version")
            .filter(|version| version.contains('.') || field("VERSION_ID").is_none()),
        Some("centos") => own_version
            .map(|version| version.match_indices('.').nth(1).map_or(version, |(end, _)| &version[..end])),
        _ => None,
    };
    let version = precise.or(field("VERSION_ID")).or(lsb.get("DISTRIB_RELEASE").copied()).or(own_version);
    let version = version.or(field("VERSION").filter(|_| variety == "NA")).unwrap_or("NA");
    let minor = version.split('.').nth(1);
    let special_codename = match (variety, name) {
        ("SUSE", _) if os_release(host).to_lowercase().contains("open") => Some(minor.unwrap_or_default()),
        ("SUSE", _) if os_release(host).to_lowercase().contains("enterprise") => minor.or(Some("0")),
        ("CentOS", "CentOS") => Some("Stream"),
        (_, "Debian") => field("PRETTY_NAME").and_then(in_brackets),
        _ => None,
    };
    let codename = special_codename.or(codename(os_release(host))).or(lsb.get("DISTRIB_CODENAME").copied());
    let family = FAMILIES.iter().find(|(_, members)| members.split(',').any(|member| member == name));
    let mut facts = super::distribution::describe(
        name,
        family.map_or(name, |(family, _)| family),
        version,
        codename.or(own_line.and_then(in_brackets)).unwrap_or("NA"),
    );
    let minor = match name {
        "Debian" => host.line("/etc/debian_version").and_then(|version| version.split('.').nth(1)),
        "Amazon" => minor.or(Some("NA")),
        _ => None,
    };
    facts.insert("distribution_cpe_name", field("CPE_NAME"));
    let Some(Match { path, mark, .. }) = found else { return facts };
    let sought = Some(mark)
        .filter(|mark| !mark.is_empty() && matches!(variety, "RedHat" | "OracleLinux" | "Altlinux"));
    facts.extend(map! { "distribution_file_path" => path, "distribution_file_variety" => variety });
    if path != "/etc/arch-release" {
        facts.insert("distribution_file_parsed", true);
    }
    for (key, value) in [("minor_version", minor), ("file_search_string", sought)] {
        if value.is_some() {
            facts.insert(format!("distribution_{key}"), value);
        }
    }
    facts
}
