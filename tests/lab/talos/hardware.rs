//! A machine's network ports, disks and partitions.

use serde_json::{Value, json};

#[derive(Clone)]
pub struct Link {
    pub name: String,
    pub mac: String,
    pub driver: &'static str,
}

#[derive(Clone)]
pub struct Disk {
    pub path: &'static str,
    pub gigabytes: u64,
    pub wwid: String,
    /// Whether the firmware looks at it.
    pub boots: bool,
}

impl Disk {
    /// The lab reads the terms that rplay writes for a path or a WWID, and no others.
    pub fn is_selected(&self, expression: &str) -> bool {
        let holds = |term: &str| match term.trim().split('"').collect::<Vec<_>>()[..] {
            ["disk.dev_path == ", path, ""] => path == self.path,
            ["", link, " in disk.symlinks"] => link == self.symlink(),
            ["glob(", pattern, ", disk.wwid)"] => {
                let (start, end) = pattern.split_once('*').unwrap_or((pattern, ""));
                self.wwid.starts_with(start) && self.wwid.ends_with(end)
            }
            ["disk.transport != ", "", ""] | ["!disk.readonly" | "!disk.cdrom"] => true,
            _ => panic!("the lab cannot read the selector {expression}"),
        };
        expression.split("||").any(|terms| terms.split("&&").all(holds))
    }

    fn symlink(&self) -> String {
        self.path.replace("/dev/", "/dev/disk/by-id/qemu-")
    }
}

#[derive(Clone)]
pub struct Partition {
    pub label: String,
    pub disk: &'static str,
    /// Whether Talos has a volume for it, without which a reset cannot name it.
    pub is_volume: bool,
}

pub struct Hardware {
    pub links: Vec<Link>,
    pub disks: Vec<Disk>,
    pub partitions: Vec<Partition>,
}

impl Default for Hardware {
    fn default() -> Self {
        let mut hardware = Self { links: Vec::new(), disks: Vec::new(), partitions: Vec::new() };
        hardware.add_link("virtio_net");
        hardware.add_disk("/dev/sda", 32);
        hardware
    }
}

impl Hardware {
    /// Named eth0, eth1 and so on.
    pub fn add_link(&mut self, driver: &'static str) {
        let number = self.links.len();
        self.links.push(Link {
            name: format!("eth{number}"),
            mac: format!("bc:24:11:00:00:0{number}"),
            driver,
        });
    }

    pub fn add_disk(&mut self, path: &'static str, gigabytes: u64) {
        self.disks.push(Disk { path, gigabytes, wwid: String::new(), boots: true });
    }

    pub fn add_partition(&mut self, label: &str, disk: &'static str, is_volume: bool) {
        if !self.has(label) {
            self.partitions.push(Partition { label: label.to_owned(), disk, is_volume });
        }
    }

    pub fn has(&self, label: &str) -> bool {
        self.partitions.iter().any(|partition| partition.label == label)
    }

    pub fn system_disk(&self) -> Option<&'static str> {
        self.partitions.iter().find(|partition| partition.label == "META").map(|partition| partition.disk)
    }

    /// The ports that an alias's expression selects. The lab reads terms joined by `&&`, each of which is
    /// about the link's type or compares a field with a quoted text.
    pub fn select(&self, expression: &str) -> Vec<&Link> {
        let holds = |link: &Link, term: &str| match term.split('"').nth(1) {
            Some(text) => text == if term.contains("driver") { link.driver } else { &link.mac },
            None => term.trim() == "link.type == 1",
        };
        self.links.iter().filter(|link| expression.split("&&").all(|term| holds(link, term))).collect()
    }

    /// As on a real node, the kernel's own devices are listed too.
    pub fn link_statuses(&self) -> Vec<(String, Value)> {
        let port = |link: &Link| {
            let status = json!({
                "type": "ether", "kind": "", "hardwareAddr": link.mac, "permanentAddr": link.mac,
                "driver": link.driver, "linkState": true, "altNames": [format!("enx{}", link.mac.replace(':', ""))],
            });
            (link.name.clone(), status)
        };
        let built_in = [("lo", "loopback", ""), ("bond0", "ether", "bond"), ("dummy0", "ether", "dummy")];
        let built_in = built_in.map(|(name, layer, kind)| {
            (name.to_owned(), json!({"type": layer, "kind": kind, "hardwareAddr": "00:00:00:00:00:00"}))
        });
        self.links.iter().map(port).chain(built_in).collect()
    }

    pub fn disk_statuses(&self) -> Vec<(String, Value)> {
        let disk = |disk: &Disk| {
            json!({
                "dev_path": disk.path, "size": disk.gigabytes * 1_000_000_000, "model": "QEMU HARDDISK",
                "pretty_size": format!("{} GB", disk.gigabytes), "transport": "virtio", "wwid": disk.wwid,
                "symlinks": [disk.symlink()],
            })
        };
        let others = [
            json!({"dev_path": "/dev/loop0", "size": 4096, "readonly": true}),
            json!({"dev_path": "/dev/sr0", "size": 1 << 28, "cdrom": true, "transport": "ata"}),
        ];
        let all = self.disks.iter().map(disk).chain(others);
        all.map(|status| (status["dev_path"].as_str().unwrap().replace("/dev/", ""), status)).collect()
    }

    /// Each partition with its device.
    pub fn located(&self) -> impl Iterator<Item = (&Partition, String)> {
        self.partitions
            .iter()
            .zip(1..)
            .map(|(partition, number)| (partition, format!("{}{number}", partition.disk)))
    }
}
