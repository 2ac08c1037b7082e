//! Disks and mounted filesystems.

use std::collections::BTreeMap;

use super::collector::Collector;
use super::devices::devices;
use super::hardware::NAMES;
use super::snapshot::{Probe, Snapshot};
use crate::modules::files::paths::file_name;
use crate::modules::system::fstab::unescape;
use crate::value::{Map, Value, map};

/// Sizes need the list of mounts, so the host works it out; a second round trip would cost more.
const SIZES: &[&str] = &[
    "sh",
    "-c",
    r#"while read -r device folder _; do
        case $device in /*|*:/*|\\*) ;; *) continue ;; esac
        case $folder in *\\*) folder=$(printf "$(printf %s "$folder" | sed 's/%/%%/g')") ;; esac
        set -- "$@" "$folder"
    done </proc/mounts
    exec stat -f -c '%S %b %a %c %d %n' "$@""#,
];

pub const TOOLS: &str = r#"part pci lspci -D
    part uuids lsblk --list --noheadings --paths --output NAME,UUID --exclude 2
    for disk in /sys/block/*; do part "${disk##*/}" sg_inq "/dev/${disk##*/}"; done"#;

pub const STORAGE: Collector = Collector {
    names: NAMES,
    probes: &[
        Probe::File("/proc/mounts"),
        Probe::File("/proc/self/mountinfo"),
        Probe::Run(SIZES),
        Probe::Parts(TOOLS),
        Probe::Links("/dev/disk/by-*/*"),
        Probe::Links("/sys/block/*"),
        Probe::Links("/sys/block/*/holders/*"),
        Probe::Links("/sys/block/*/*/holders/*"),
        Probe::Files("/sys/block/*/size"),
        Probe::Files("/sys/block/*/removable"),
        Probe::Files("/sys/block/*/queue/rotational"),
        Probe::Files("/sys/block/*/queue/scheduler"),
        Probe::Files("/sys/block/*/queue/logical_block_size"),
        Probe::Files("/sys/block/*/queue/discard_granularity"),
        Probe::Files("/sys/block/*/queue/discard_max_hw_bytes"),
        Probe::Files("/sys/block/*/dm/name"),
        Probe::Files("/sys/block/*/device/sas_*"),
        Probe::Files("/sys/block/*/device/model"),
        Probe::Files("/sys/block/*/device/vendor"),
        Probe::Files("/sys/block/*/device/serial"),
        Probe::Files("/sys/block/*/*/start"),
        Probe::Files("/sys/block/*/*/size"),
    ],
    ..Collector::of(|host, facts| {
        if !host.is_macos() {
            let links = Links::read(host);
            facts.extend(map! {
                "mounts" => mounts(host, &links),
                "devices" => devices(host, &links),
                "device_links" => links.to_map(),
            });
        }
    })
};

/// For each kind of name (`ids`, `uuids` and so on), the names of each device.
pub struct Links<'a>(BTreeMap<&'static str, BTreeMap<&'a str, Vec<&'a str>>>);

impl<'a> Links<'a> {
    fn read(host: &'a Snapshot) -> Self {
        let by = |folder: &str| {
            let mut names = BTreeMap::<_, Vec<_>>::new();
            for (link, target) in host.links(folder) {
                names.entry(file_name(target)).or_default().push(file_name(link));
            }
            names
        };
        let mut masters = BTreeMap::<_, Vec<_>>::new();
        for (device, holder) in host.links("/sys/block/").filter_map(|(link, _)| link.split_once("/holders/"))
        {
            masters.entry(file_name(device)).or_default().push(holder);
        }
        let mut kinds = BTreeMap::from([
            ("ids", by("/dev/disk/by-id/")),
            ("labels", by("/dev/disk/by-label/")),
            ("masters", masters),
            ("uuids", by("/dev/disk/by-uuid/")),
        ]);
        // Ansible has had these since 2.22.
        kinds.extend(
            Some(by("/dev/disk/by-path/")).filter(|paths| !paths.is_empty()).map(|paths| ("paths", paths)),
        );
        Self(kinds)
    }

    pub fn names(&self, kind: &str, device: &str) -> Vec<&'a str> {
        self.0.get(kind).and_then(|names| names.get(device)).cloned().unwrap_or_default()
    }

    pub fn of(&self, device: &str) -> Map {
        self.0.keys().map(|kind| (*kind, self.names(kind, device))).collect()
    }

    pub fn uuid(&self, path: &str) -> Option<&'a str> {
        let mapped = path.strip_prefix("/dev/mapper/").and_then(|name| {
            let id = format!("dm-name-{name}");
            self.0.get("ids")?.iter().find(|(_, ids)| ids.contains(&id.as_str())).map(|(device, _)| *device)
        });
        self.names("uuids", mapped.unwrap_or(file_name(path))).first().copied()
    }

    fn to_map(&self) -> Map {
        self.0.iter().map(|(kind, names)| (*kind, Map::from_iter(names.clone()))).collect()
    }
}

fn mounts(host: &Snapshot, links: &Links) -> Value {
    let sizes: BTreeMap<&str, Vec<i128>> = (host.output(SIZES).unwrap_or_default().lines())
        .filter_map(|line| {
            let mut fields = line.splitn(6, ' ');
            let numbers = fields
                .by_ref()
                .take(5)
                .filter_map(|number| number.parse::<u64>().ok())
                .map(i128::from)
                .collect();
            Some((fields.next()?, numbers))
        })
        .collect();
    // A mount of less than a whole filesystem.
    let is_bound = |folder: &str| {
        let mut mounts = host.file("/proc/self/mountinfo").unwrap_or_default().lines();
        mounts.any(|line| matches!(line.split(' ').collect::<Vec<_>>()[..], [_, _, _, root, at, ..] if at == folder && root != "/"))
    };
    let listed_uuid = |device: &str| {
        let mut lines = host.part(TOOLS, "uuids")?.lines();
        lines.find_map(|line| {
            Some(line.strip_prefix(device)?.strip_prefix(' ')?.trim()).filter(|uuid| !uuid.is_empty())
        })
    };
    let describe = |line: &str| {
        let fields: Vec<String> = line.split(' ').map(unescape).collect();
        let [device, folder, kind, options, ..] = fields.as_slice() else { return None };
        if !(device.starts_with(['/', '\\']) || device.contains(":/")) || kind == "none" {
            return None;
        }
        let mut mount = map! {
            "mount" => folder, "device" => device, "fstype" => kind, "options" => if is_bound(folder) { format!("{options},bind") } else { options.clone() },
            "dump" => 0, "passno" => 0, "uuid" => listed_uuid(device).or(links.uuid(device)).unwrap_or("N/A"),
        };
        if let Some(&[block, blocks, free_blocks, inodes, free_inodes]) =
            sizes.get(folder.as_str()).map(Vec::as_slice)
        {
            mount.extend(map! {
                "size_total" => block.saturating_mul(blocks),
                "size_available" => block.saturating_mul(free_blocks),
                "block_size" => block, "block_total" => blocks,
                "block_available" => free_blocks, "block_used" => blocks - free_blocks,
                "inode_total" => inodes,
                "inode_available" => free_inodes,
                "inode_used" => inodes - free_inodes,
            });
        }
        Some((folder.clone(), mount))
    };
    // Of several mounts on one folder, only the last can be seen.
    let by_folder: Map = host.file("/proc/mounts").unwrap_or_default().lines().filter_map(describe).collect();
    by_folder.values().collect()
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn lists_real_filesystems_with_their_sizes() {
        let table = "proc /proc proc rw 0 0\n/dev/sda1 /my\\040disk ext4 rw 0 0\nnas:/a /a nfs4 ro 0 0\n";
        let host = Snapshot::with_files(&[("/proc/mounts", table)])
            .with_output(SIZES, "4096 10 4 100 60 /my disk\n");
        let mounts = mounts(&host, &Links::read(&host));
        let [disk, share] = mounts.as_list().unwrap() else { panic!("{mounts}") };
        assert_eq!(disk.get("size_available"), Some(&16384.into()));
        assert_eq!((share.get("mount"), share.get("size_total")), (Some(&"/a".into()), None));
    }
}
