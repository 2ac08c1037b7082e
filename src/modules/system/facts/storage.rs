//! Disks and mounted filesystems.

use std::collections::BTreeMap;

use super::collector::Collector;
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
        case $device in /*|*:/*) ;; *) continue ;; esac
        case $folder in *\\*) folder=$(printf "$(printf %s "$folder" | sed 's/%/%%/g')") ;; esac
        set -- "$@" "$folder"
    done </proc/mounts
    exec stat -f -c '%S %b %a %c %d %n' "$@""#,
];

pub const STORAGE: Collector = Collector {
    names: NAMES,
    probes: &[
        Probe::File("/proc/mounts"),
        Probe::Run(SIZES),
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
struct Links<'a>(BTreeMap<&'static str, BTreeMap<&'a str, Vec<&'a str>>>);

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
        Self(BTreeMap::from([
            ("ids", by("/dev/disk/by-id/")),
            ("labels", by("/dev/disk/by-label/")),
            ("masters", masters),
            ("uuids", by("/dev/disk/by-uuid/")),
        ]))
    }

    fn names(&self, kind: &str, device: &str) -> Vec<&'a str> {
        self.0.get(kind).and_then(|names| names.get(device)).cloned().unwrap_or_default()
    }

    fn of(&self, device: &str) -> Map {
        self.0.keys().map(|kind| (*kind, self.names(kind, device))).collect()
    }

    fn uuid(&self, path: &str) -> Option<&'a str> {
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
    let describe = |line: &str| {
        let fields: Vec<String> = line.split(' ').map(unescape).collect();
        let [device, folder, kind, options, ..] = fields.as_slice() else { return None };
        if !(device.starts_with('/') || device.contains(":/")) || kind == "none" {
            return None;
        }
        let mut mount = map! {
            "mount" => folder, "device" => device, "fstype" => kind, "options" => options,
            "dump" => 0, "passno" => 0, "uuid" => links.uuid(device).unwrap_or("N/A"),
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
        Some(mount)
    };
    host.file("/proc/mounts").unwrap_or_default().lines().filter_map(describe).collect()
}

/// The kernel counts in sectors of 512 bytes, whatever the disk's own are.
fn human_size(sectors: i64) -> String {
    let mut size = sectors as f64 * 512.0;
    let mut units = ["Bytes", "KB", "MB", "GB", "TB", "PB"].into_iter().peekable();
    while let Some(unit) = units.next() {
        if size < 1024.0 || units.peek().is_none() {
            return format!("{size:.2} {unit}");
        }
        size /= 1024.0;
    }
    String::new()
}

fn devices(host: &Snapshot, links: &Links) -> Map {
    let disks = host.links("/sys/block/").filter(|(link, _)| !link.contains("/holders/"));
    disks.map(|(folder, target)| (file_name(folder), disk(host, links, folder, target))).collect()
}

fn disk(host: &Snapshot, links: &Links, folder: &str, target: &str) -> Map {
    let read = |file: &str| host.line(&format!("{folder}/{file}"));
    let sector_size = read("queue/logical_block_size").unwrap_or("512");
    let extent = |folder: &str| {
        let sectors = host.number(&format!("{folder}/size")).unwrap_or_default();
        let name = file_name(folder);
        map! {
            "sectors" => sectors, "size" => human_size(sectors),
            "links" => links.of(name), "holders" => links.names("masters", name),
        }
    };
    let inside = format!("{folder}/");
    let partitions = host.files(&inside).filter_map(|(path, start)| {
        let folder = path.strip_suffix("/start")?;
        let mut partition = extent(folder);
        partition.extend(map! {
            "start" => start.trim(),
            "sectorsize" => sector_size.parse::<u32>().ok(),
            "uuid" => links.uuid(folder),
        });
        Some((file_name(folder), partition))
    });
    let scheduler = read("queue/scheduler").and_then(|all| all.split(['[', ']']).nth(1));
    let mut disk = extent(folder);
    disk.extend(map! {
        "partitions" => partitions.collect::<Map>(),
        "vendor" => read("device/vendor"),
        "model" => read("device/model"),
        "removable" => read("removable"),
        "rotational" => read("queue/rotational"),
        "support_discard" => read("queue/discard_granularity"),
        "scheduler_mode" => scheduler.unwrap_or_default(),
        "sectorsize" => sector_size,
        "virtual" => i32::from(target.contains("virtual")),
    });
    if let Some(serial) = read("device/serial") {
        disk.insert("serial", serial);
    }
    disk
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
        assert_eq!(human_size(41_943_040), "20.00 GB");
    }
}
