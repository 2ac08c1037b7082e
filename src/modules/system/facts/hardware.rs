//! Processors, memory and firmware.

use std::collections::{BTreeSet, HashMap};

use super::collector::Collector;
use super::platform::DATE;
use super::snapshot::{Probe, Snapshot};
use crate::value::{Map, map};

pub const NAMES: &[&str] =
    &["hardware", "processor", "processor_cores", "processor_count", "mounts", "devices"];
pub const DMI: &str = "/sys/devices/virtual/dmi/id";

const SYSCTL: &[&str] = &["sysctl", "hw", "machdep.cpu.brand_string", "kern.boottime", "kern.osversion"];
/// For a kernel that does not show the firmware's tables. The parts are named as its files would be.
const DMIDECODE: &str = r#"[ ! -e /sys/devices/virtual/dmi/id/product_name ] || exit
    for pair in bios_date:bios-release-date bios_vendor:bios-vendor bios_version:bios-version \
        board_asset_tag:baseboard-asset-tag board_name:baseboard-product-name board_serial:baseboard-serial-number \
        board_vendor:baseboard-manufacturer board_version:baseboard-version chassis_asset_tag:chassis-asset-tag \
        chassis_serial:chassis-serial-number chassis_vendor:chassis-manufacturer chassis_version:chassis-version \
        chassis_type:chassis-type product_name:system-product-name product_serial:system-serial-number \
        product_uuid:system-uuid product_version:system-version sys_vendor:system-manufacturer
    do part "${pair%:*}" dmidecode -s "${pair#*:}"; done"#;
const VM_STAT: &[&str] = &["vm_stat"];

pub const HARDWARE: Collector = Collector {
    names: NAMES,
    needs: &["platform"],
    probes: &[
        Probe::File("/proc/cpuinfo"),
        Probe::File("/proc/meminfo"),
        Probe::File("/proc/uptime"),
        Probe::File("/proc/self/status"),
        Probe::File("/proc/sysinfo"),
        Probe::Exists("/proc/xen"),
        Probe::Files("/sys/hypervisor/type"),
        Probe::Files("/sys/devices/virtual/dmi/id/*_*"),
        Probe::Parts(DMIDECODE),
    ],
    follow_up: |host| {
        if host.is_macos() {
            vec![Probe::Run(SYSCTL), Probe::Run(VM_STAT), Probe::Run(DATE)]
        } else {
            Vec::new()
        }
    },
    ..Collector::of(|host, facts| {
        if host.is_macos() {
            macos(host, facts);
        } else {
            processors(host, facts);
            memory(host, facts);
            firmware(host, facts);
            let uptime =
                host.line("/proc/uptime").and_then(|line| line.split('.').next()?.parse::<u64>().ok());
            facts.insert("uptime_seconds", uptime);
        }
    })
};

pub const LOAD: Collector = Collector {
    names: &["loadavg"],
    probes: &[Probe::File("/proc/loadavg")],
    ..Collector::of(|host, facts| {
        if let Some(line) = host.line("/proc/loadavg") {
            let loads = line.split(' ').map(|load| load.parse::<f64>().ok());
            facts.insert("loadavg", ["1m", "5m", "15m"].into_iter().zip(loads).collect::<Map>());
        }
    })
};

/// The `key: value` lines of a file in /proc, or of `sysctl`.
fn fields(text: Option<&str>) -> impl Iterator<Item = (&str, &str)> {
    let lines = text.unwrap_or_default().lines();
    lines.filter_map(|line| line.split_once(':')).map(|(key, value)| (key.trim(), value.trim()))
}

fn processors(host: &Snapshot, facts: &mut Map) {
    let all: Vec<(&str, &str)> = fields(host.file("/proc/cpuinfo")).collect();
    let values =
        |wanted: &'static str| all.iter().filter(move |(key, _)| *key == wanted).map(|(_, value)| *value);
    let number =
        |key| values(key).next().and_then(|value| value.parse::<usize>().ok()).filter(|count| *count > 0);
    let threads = values("processor").count();
    // ARM names no sockets; Ansible then counts each processor as one.
    let sockets = match values("physical id").collect::<BTreeSet<_>>().len() {
        0 => threads,
        sockets => sockets,
    };
    let cores = number("cpu cores").unwrap_or(1);
    let per_core = (number("siblings").unwrap_or(1) as f64 / cores as f64).round_ties_even() as usize;
    let is_xen = host.exists("/proc/xen") || host.line("/sys/hypervisor/type") == Some("xen");
    let (sockets, cores, per_core, virtual_cpus) = match number("# processors") {
        Some(total) => {
            let per_core = number("max thread id").unwrap_or(0) + 1;
            (1, total / per_core, per_core, total)
        }
        None if is_xen && values("flags").any(|flags| !flags.contains("vme")) => {
            (threads, threads, 1, threads)
        }
        None => (sockets, cores, per_core, sockets.saturating_mul(cores).saturating_mul(per_core)),
    };
    let descriptions = all.iter().filter(|(key, _)| {
        ["processor", "Processor", "vendor_id", "Vendor", "model name", "cpu"].contains(key)
    });
    let allowed = fields(host.file("/proc/self/status")).find(|(key, _)| *key == "Cpus_allowed");
    let usable = allowed.map(|(_, mask)| {
        mask.chars().filter_map(|digit| digit.to_digit(16)).map(u32::count_ones).sum::<u32>()
    });
    facts.extend(map! {
        "processor" => descriptions.map(|(_, value)| *value).collect::<Vec<_>>(),
        "processor_count" => sockets,
        "processor_cores" => cores,
        "processor_threads_per_core" => per_core,
        "processor_vcpus" => virtual_cpus,
        "processor_nproc" => usable.map_or(threads, |usable| threads.max(virtual_cpus).min(usable as usize)),
    });
    if let Some(flags) = values("flags").next() {
        facts.insert("flags", flags.split(' ').collect::<Vec<_>>());
    }
}

fn memory(host: &Snapshot, facts: &mut Map) {
    let megabytes: HashMap<&str, i64> = fields(host.file("/proc/meminfo"))
        .filter_map(|(key, value)| Some((key, value.split(' ').next()?.parse::<i64>().ok()? / 1024)))
        .collect();
    let size = |key| megabytes.get(key).copied().unwrap_or_default();
    let (total, free) = (size("MemTotal"), size("MemFree"));
    let (swap, free_swap) = (size("SwapTotal"), size("SwapFree"));
    let reclaimable = free + size("Cached") + size("Buffers");
    facts.extend(map! {
        "memtotal_mb" => total,
        "memfree_mb" => free,
        "swaptotal_mb" => swap,
        "swapfree_mb" => free_swap,
        "memory_mb" => map! {
            "real" => map! { "total" => total, "used" => total - free, "free" => free },
            "nocache" => map! { "free" => reclaimable, "used" => total - reclaimable },
            "swap" => map! {
                "total" => swap, "free" => free_swap, "used" => swap - free_swap, "cached" => size("SwapCached"),
            },
        },
    });
}

/// SMBIOS chassis types, from 1.
const FORM_FACTORS: &str = "Other,Unknown,Desktop,Low Profile Desktop,Pizza Box,Mini Tower,Tower,Portable,Laptop,\
    Notebook,Hand Held,Docking Station,All In One,Sub Notebook,Space-saving,Lunch Box,Main Server Chassis,\
    Expansion Chassis,Sub Chassis,Bus Expansion Chassis,Peripheral Chassis,RAID Chassis,Rack Mount Chassis,\
    Sealed-case PC,Multi-system,CompactPCI,AdvancedTCA,Blade,Blade Enclosure,Tablet,Convertible,Detachable,\
    IoT Gateway,Embedded PC,Mini PC,Stick PC";

fn firmware(host: &Snapshot, facts: &mut Map) {
    let decoded = |name: &str| {
        let mut lines = host.part(DMIDECODE, name)?.lines();
        Some(lines.find(|line| !line.starts_with('#')).unwrap_or_default())
    };
    let read = |file: &str| host.line(&format!("{DMI}/{file}")).or_else(|| decoded(file));
    for (part, details) in [
        ("bios", &["date", "vendor", "version"][..]),
        ("board", &["asset_tag", "name", "serial", "vendor", "version"]),
        ("chassis", &["asset_tag", "serial", "vendor", "version"]),
        ("product", &["name", "serial", "uuid", "version"]),
    ] {
        for name in details.iter().map(|detail| format!("{part}_{detail}")) {
            facts.insert(&name, read(&name).unwrap_or("NA"));
        }
    }
    facts.insert("system_vendor", read("sys_vendor").unwrap_or("NA"));
    let chassis = read("chassis_type").and_then(|kind| kind.parse::<usize>().ok()?.checked_sub(1));
    facts.insert(
        "form_factor",
        chassis
            .and_then(|index| FORM_FACTORS.split(',').nth(index))
            .or(decoded("chassis_type"))
            .unwrap_or("NA"),
    );
    // IBM Z has no such tables.
    for (key, value) in fields(host.file("/proc/sysinfo")) {
        match key {
            "Manufacturer" => facts.insert("system_vendor", value),
            "Type" => facts.insert("product_name", value),
            "Sequence Code" => facts.insert("product_serial", value.trim_start_matches('0')),
            _ => None,
        };
    }
}

fn macos(host: &Snapshot, facts: &mut Map) {
    let sysctl: HashMap<&str, &str> = fields(host.output(SYSCTL)).collect();
    let pages: HashMap<&str, &str> = fields(host.output(VM_STAT)).collect();
    let text = |key| sysctl.get(key).copied();
    let number = |key| text(key).and_then(|value| value.parse::<i64>().ok()).unwrap_or_default();
    let used_pages: i64 = ["Pages wired down", "Pages active", "Pages inactive"]
        .iter()
        .filter_map(|key| pages.get(key)?.trim_end_matches('.').parse::<i64>().ok())
        .sum();
    let total = number("hw.memsize") >> 20;
    let booted = text("kern.boottime")
        .and_then(|time| time.split([' ', ',']).find_map(|word| word.parse::<i64>().ok()));
    facts.extend(map! {
        "model" => text("hw.model"),
        "product_name" => text("hw.model"),
        "osversion" => text("kern.osversion"),
        "processor" => text("machdep.cpu.brand_string"),
        // Text, as in Ansible.
        "processor_cores" => text("hw.physicalcpu"),
        "processor_vcpus" => text("hw.logicalcpu"),
        "memtotal_mb" => total,
        "memfree_mb" => total - (used_pages.saturating_mul(number("hw.pagesize")) >> 20),
        "uptime_seconds" => host.epoch().zip(booted).map(|(now, booted)| now.saturating_sub(booted)),
    });
}

#[cfg(test)]
mod tests {
    use super::*;

    fn counts(cpuinfo: &str) -> String {
        let mut facts = Map::new();
        processors(&Snapshot::with_files(&[("/proc/cpuinfo", cpuinfo)]), &mut facts);
        facts.values().skip(1).map(ToString::to_string).collect::<Vec<_>>().join(" ")
    }

    #[test]
    fn counts_sockets_cores_and_threads() {
        let thread = |n: usize| {
            format!("processor\t: {n}\nphysical id\t: {}\nsiblings\t: 4\ncpu cores\t: 2\n\n", n / 4)
        };
        assert_eq!(counts(&(0..8).map(thread).collect::<String>()), "2 2 2 8 8");
        assert_eq!(counts("processor\t: 0\nBogoMIPS\t: 108\n\nprocessor\t: 1\n"), "2 1 1 2 2");
    }

    #[test]
    fn macos_memory_comes_from_sysctl_and_vm_stat() {
        let host = Snapshot::default()
            .with_output(SYSCTL, "hw.memsize: 17179869184\nhw.pagesize: 16384\nhw.logicalcpu: 8\n")
            .with_output(VM_STAT, "Pages active:   65536.\nPages wired down:  65536.\n");
        let mut facts = Map::new();
        macos(&host, &mut facts);
        assert_eq!(facts.get("memtotal_mb"), Some(&16384.into()));
        assert_eq!(facts.get("memfree_mb"), Some(&14336.into()));
    }
}
