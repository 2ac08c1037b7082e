//! Whether the host is a container, a virtual machine or a hypervisor.

use super::collector::Collector;
use super::hardware::DMI;
use super::snapshot::{Probe, Snapshot};
use crate::value::{Map, map};

pub const VIRTUALIZATION: Collector = Collector {
    names: &[
        "virtual",
        "virtualization_type",
        "virtualization_role",
        "virtualization_tech_guest",
        "virtualization_tech_host",
    ],
    probes: &[
        Probe::File("/proc/1/cgroup"),
        Probe::File("/proc/1/environ"),
        Probe::File("/run/systemd/container"),
        Probe::File("/proc/xen/capabilities"),
        Probe::File("/proc/modules"),
        Probe::File("/proc/cpuinfo"),
        Probe::Files("/sys/devices/virtual/dmi/id/*_*"),
        Probe::Exists("/.dockerenv"),
        Probe::Exists("/proc/xen"),
        Probe::Exists("/dev/kvm"),
    ],
    ..Collector::of(virtualization)
};

pub const CHROOT: Collector = Collector {
    names: &["chroot", "is_chroot"],
    probes: &[Probe::File("/proc/1/mountinfo"), Probe::File("/proc/self/mountinfo")],
    ..Collector::of(|host, facts| {
        // The device and the folder of it that are mounted on /.
        let root = |path| {
            let mounts =
                host.file(path)?.lines().map(|line| line.split(' ').skip(2).take(3).collect::<Vec<_>>());
            Some(mounts.rev().find(|fields| fields.get(2) == Some(&"/")))
        };
        let differs =
            root("/proc/1/mountinfo").is_some_and(|first| Some(first) != root("/proc/self/mountinfo"));
        facts.insert("is_chroot", differs || host.login.environment.contains_key("debian_chroot"));
    })
};

/// A DMI file, how its text starts, and the technology that this gives away.
const FIRMWARE: &[(&str, &str, &str)] = &[
    ("sys_vendor", "oVirt", "oVirt"),
    ("product_name", "VMware", "VMware"),
    ("product_name", "OpenStack", "openstack"),
    ("product_name", "KVM", "kvm"),
    ("product_name", "Bochs", "kvm"),
    ("product_name", "AHV", "kvm"),
    ("bios_vendor", "Xen", "xen"),
    ("bios_vendor", "innotek GmbH", "virtualbox"),
    ("sys_vendor", "QEMU", "kvm"),
    ("sys_vendor", "Amazon EC2", "kvm"),
    ("sys_vendor", "DigitalOcean", "kvm"),
    ("sys_vendor", "Google", "kvm"),
    ("sys_vendor", "Hetzner", "kvm"),
    ("sys_vendor", "Scaleway", "kvm"),
    ("sys_vendor", "Nutanix", "kvm"),
    ("sys_vendor", "KubeVirt", "KubeVirt"),
    ("sys_vendor", "Microsoft Corporation", "VirtualPC"),
    ("sys_vendor", "Parallels", "parallels"),
    ("sys_vendor", "OpenStack", "openstack"),
];

fn containers(host: &Snapshot) -> Vec<&str> {
    let cgroups = host.file("/proc/1/cgroup").unwrap_or_default();
    let in_cgroup = |marks: [&str; 2]| marks.iter().any(|mark| cgroups.contains(mark));
    let mut environment = host.file("/proc/1/environ").unwrap_or_default().split('\0');
    let declared = environment.find_map(|entry| entry.strip_prefix("container=")).map(|name| match name {
        "podman" => name,
        _ if name.starts_with("lxc") => "lxc",
        _ => "container",
    });
    let found = [
        (in_cgroup(["/docker/", "/docker-"])).then_some("docker"),
        in_cgroup(["/lxc/", "/machine.slice/machine-lxc"]).then_some("lxc"),
        cgroups.contains("/system.slice/containerd.service").then_some("containerd"),
        host.exists("/.dockerenv").then_some("docker"),
        declared,
        host.line("/run/systemd/container"),
    ];
    found.into_iter().flatten().collect()
}

fn virtualization(host: &Snapshot, facts: &mut Map) {
    let mut guest = containers(host);
    if !guest.is_empty() {
        guest.push("container");
    }
    let mut hypervisor = Vec::new();
    if host.exists("/proc/xen") {
        let is_control_domain =
            host.file("/proc/xen/capabilities").is_some_and(|text| text.contains("control_d"));
        if is_control_domain { hypervisor.push("xen") } else { guest.push("xen") }
    }
    for (file, start, technology) in FIRMWARE {
        if host.line(&format!("{DMI}/{file}")).is_some_and(|text| text.starts_with(start)) {
            guest.push(technology);
        }
    }
    let cpuinfo = host.file("/proc/cpuinfo").unwrap_or_default();
    if cpuinfo.contains("QEMU Virtual CPU") || cpuinfo.contains("Common KVM processor") {
        guest.push("kvm");
    }
    let is_loaded =
        |module| host.file("/proc/modules").unwrap_or_default().lines().any(|line| line.starts_with(module));
    if is_loaded("kvm ") || host.exists("/dev/kvm") {
        hypervisor.push("kvm");
    }
    if is_loaded("vboxdrv ") {
        hypervisor.push("virtualbox");
    }
    let (kind, role) = match (guest.first(), hypervisor.first()) {
        (Some(kind), _) => (*kind, "guest"),
        (None, Some(kind)) => (*kind, "host"),
        (None, None) if host.is_macos() => ("", ""),
        (None, None) => ("NA", "NA"),
    };
    guest.sort_unstable();
    guest.dedup();
    facts.extend(map! {
        "virtualization_type" => kind,
        "virtualization_role" => role,
        "virtualization_tech_guest" => guest,
        "virtualization_tech_host" => hypervisor,
    });
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn tells_a_proxmox_host_from_its_guests() {
        let kvm = ("/proc/modules", "kvm 1146880 1 kvm_intel, Live 0x0\n");
        for (files, expected) in [
            (&[kvm][..], "kvm host"),
            (&[kvm, ("/sys/devices/virtual/dmi/id/sys_vendor", "QEMU\n")], "kvm guest"),
            (&[kvm, ("/proc/1/environ", "TERM=linux\0container=lxc\0")], "lxc guest"),
            (&[], "NA NA"),
        ] {
            let mut facts = Map::new();
            virtualization(&Snapshot::with_files(files), &mut facts);
            assert_eq!(
                facts.values().take(2).map(ToString::to_string).collect::<Vec<_>>().join(" "),
                expected
            );
        }
    }
}
