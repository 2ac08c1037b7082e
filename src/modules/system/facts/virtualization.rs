//! Whether the host is a container, a virtual machine or a hypervisor.

use std::collections::BTreeSet;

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
        Probe::Exists("/.dockerinit"),
        Probe::Exists("/proc/vz"),
        Probe::Exists("/proc/lve"),
        Probe::Exists("/proc/bc"),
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
    ("product_name", "KVM", "kvm"),
    ("product_name", "Bochs", "kvm"),
    ("product_name", "AHV", "kvm"),
    ("product_name", "CloudStack KVM", "kvm"),
    ("sys_vendor", "oVirt", "oVirt"),
    ("product_family", "RHV", "RHV"),
    ("product_name", "RHEV Hypervisor", "RHEV"),
    ("product_name", "VMware", "VMware"),
    ("product_name", "OpenStack", "openstack"),
    ("product_name", "BHYVE", "bhyve"),
    ("bios_vendor", "Xen", "xen"),
    ("bios_vendor", "innotek GmbH", "virtualbox"),
    ("bios_vendor", "Amazon EC2", "kvm"),
    ("bios_vendor", "DigitalOcean", "kvm"),
    ("bios_vendor", "Hetzner", "kvm"),
    ("bios_vendor", "Linode", "kvm"),
    ("sys_vendor", "QEMU", "kvm"),
    ("sys_vendor", "Amazon EC2", "kvm"),
    ("sys_vendor", "DigitalOcean", "kvm"),
    ("sys_vendor", "Google", "kvm"),
    ("sys_vendor", "Scaleway", "kvm"),
    ("sys_vendor", "Nutanix", "kvm"),
    ("sys_vendor", "KubeVirt", "KubeVirt"),
    ("sys_vendor", "Microsoft Corporation", "VirtualPC"),
    ("sys_vendor", "Parallels Software", "parallels"),
    ("sys_vendor", "OpenStack Foundation", "openstack"),
];

/// What the processor's description gives away.
const PROCESSORS: [(&str, &str); 4] = [
    ("QEMU Virtual CPU", "kvm"),
    ("(emulated by qemu)", "kvm"),
    ("User Mode Linux", "uml"),
    ("PowerVM Lx86", "powervm_lx86"),
];

fn is_openvz(host: &Snapshot) -> bool {
    host.exists("/proc/vz") && !host.exists("/proc/lve")
}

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
        declared,
        (is_openvz(host) && !host.exists("/proc/bc")).then_some("openvz"),
        host.line("/run/systemd/container"),
        (host.exists("/.dockerenv") || host.exists("/.dockerinit")).then_some("docker"),
    ];
    found.into_iter().flatten().collect()
}

fn virtualization(host: &Snapshot, facts: &mut Map) {
    let mut guest = containers(host);
    if !guest.is_empty() {
        guest.push("container");
    }
    // Each finding is a technology and the host's role in it. The first one counts most.
    let mut found: Vec<_> = guest.into_iter().map(|kind| (kind, "guest")).collect();
    found.extend((is_openvz(host) && host.exists("/proc/bc")).then_some(("openvz", "host")));
    if host.exists("/proc/xen") {
        let is_control_domain =
            host.file("/proc/xen/capabilities").is_some_and(|text| text.contains("control_d"));
        found.push(("xen", if is_control_domain { "host" } else { "guest" }));
    }
    for (file, start, technology) in FIRMWARE {
        if host.line(&format!("{DMI}/{file}")).is_some_and(|text| text.starts_with(start)) {
            found.push((technology, "guest"));
        }
    }
    let cpuinfo = host.file("/proc/cpuinfo").unwrap_or_default();
    found.extend(
        PROCESSORS.iter().filter(|(mark, _)| cpuinfo.contains(mark)).map(|(_, kind)| (*kind, "guest")),
    );
    let is_loaded =
        |module| host.file("/proc/modules").unwrap_or_default().lines().any(|line| line.starts_with(module));
    found.extend(is_loaded("kvm ").then_some(("kvm", "host")));
    found.extend(is_loaded("vboxdrv ").then_some(("virtualbox", "host")));
    // Ansible takes virtio for the mark of a guest, yet lists it among the host's technologies.
    let by_virtio = (found.is_empty() && is_loaded("virtio ")).then_some(("kvm", "guest"));
    found.extend((is_loaded("virtio ") || host.exists("/dev/kvm")).then_some(("kvm", "host")));
    let unknown = if host.is_macos() { ("", "") } else { ("NA", "NA") };
    let (kind, role) = by_virtio.or(found.first().copied()).unwrap_or(unknown);
    let with_role = |wanted| {
        let kinds = found.iter().filter(|(_, role)| *role == wanted).map(|(kind, _)| *kind);
        Vec::from_iter(kinds.collect::<BTreeSet<_>>())
    };
    facts.extend(map! {
        "virtualization_type" => kind,
        "virtualization_role" => role,
        "virtualization_tech_guest" => with_role("guest"),
        "virtualization_tech_host" => with_role("host"),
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
