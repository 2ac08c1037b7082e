//! Disks and their partitions, as /sys/block shows them.

use super::snapshot::Snapshot;
use super::storage::{Links, TOOLS};
use crate::modules::files::paths::file_name;
use crate::value::{Map, Value, map};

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

pub fn devices(host: &Snapshot, links: &Links) -> Map {
    let disks = host.links("/sys/block/").filter(|(link, _)| !link.contains("/holders/"));
    disks.map(|(folder, target)| (file_name(folder), disk(host, links, folder, target))).collect()
}

/// What a disk and a partition both have.
fn extent(host: &Snapshot, links: &Links, folder: &str, sector_size: i64) -> Map {
    let (sectors, name) = (host.number(&format!("{folder}/size")).unwrap_or_default(), file_name(folder));
    let mappings = links.names("masters", name).into_iter().filter(|holder| holder.starts_with("dm-"));
    let holders = mappings.map(|holder| host.line(&format!("/sys/block/{holder}/dm/name")).unwrap_or(holder));
    map! {
        "sectors" => sectors.saturating_mul(512) / sector_size.max(1), "size" => human_size(sectors),
        "links" => links.of(name), "holders" => holders.collect::<Value>(),
    }
}

/// What `lspci` calls the last PCI device on the way to a disk.
fn controller<'a>(host: &'a Snapshot, target: &str) -> Option<&'a str> {
    let devices = host.part(TOOLS, "pci")?;
    let describe =
        |address: &str| devices.lines().find_map(|line| line.strip_prefix(address)?.strip_prefix(' '));
    target.rsplit('/').filter(|part| part.contains(':')).find_map(describe)
}

fn disk(host: &Snapshot, links: &Links, folder: &str, target: &str) -> Map {
    let (name, read) = (file_name(folder), |file: &str| host.line(&format!("{folder}/{file}")));
    let sector_size = read("queue/logical_block_size").unwrap_or("512");
    let inside = format!("{folder}/");
    let partitions = host.files(&inside).filter_map(|(path, start)| {
        let folder = path.strip_suffix("/start")?;
        let mut partition = extent(host, links, folder, 512);
        partition.extend(map! { "start" => start.trim(), "sectorsize" => 512, "uuid" => links.uuid(folder) });
        Some((file_name(folder), partition))
    });
    let scheduler = read("queue/scheduler").and_then(|all| all.split(['[', ']']).nth(1));
    let mut disk = extent(host, links, folder, sector_size.parse().unwrap_or(512));
    for key in ["vendor", "model", "sas_address", "sas_device_handle"] {
        disk.insert(key, read(&format!("device/{key}")));
    }
    disk.extend(map! {
        "partitions" => partitions.collect::<Map>(),
        "removable" => read("removable"),
        "rotational" => read("queue/rotational"),
        "support_discard" => read("queue/discard_max_hw_bytes").filter(|most| *most == "0").or(read("queue/discard_granularity")),
        "scheduler_mode" => scheduler.unwrap_or_default(),
        "sectorsize" => sector_size,
        "host" => controller(host, target).unwrap_or_default(),
        // Ansible says this of every disk on a current kernel.
        "virtual" => 1,
    });
    let inquired = host.part(TOOLS, name).and_then(|text| {
        text.split_once("erial number:")?
            .1
            .trim_start()
            .split(|c: char| !c.is_alphanumeric() && c != '_')
            .next()
    });
    let wwn = links.names("ids", name).into_iter().find_map(|id| id.strip_prefix("wwn-"));
    for (key, value) in [("serial", inquired.or(read("device/serial"))), ("wwn", wwn)] {
        if value.is_some() {
            disk.insert(key, value);
        }
    }
    disk
}

#[cfg(test)]
mod tests {
    #[test]
    fn sizes_are_in_binary_units() {
        assert_eq!(super::human_size(41_943_040), "20.00 GB");
    }
}
