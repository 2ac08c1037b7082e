//! A VM's declared hardware, as Proxmox's settings, and how an existing VM differs from it.

use sha2::{Digest, Sha256};

use crate::error::{Error, Result};
use crate::modules::arguments::{Coerce, Kind, Nested};
use crate::modules::{Arguments, arguments};
use crate::proxmox::Machine;
use crate::value::{Value, map};

pub const CD_DRIVE: &str = "ide2";
pub const NO_CD: &str = "none,media=cdrom";
const GIB: u64 = 1 << 30;
/// Talos cannot read the serial of a virtio-scsi disk, but selects by this: `wwid: naa.572706c*00` is scsi0.
const WWN_PREFIX: &str = "0x572706c";

/// Talos needs a recent CPU type and a plain virtio-scsi controller, and has no memory ballooning.
const FOR_TALOS: [(&str, &str); 8] = [
    ("cpu", "host"),
    ("machine", "q35"),
    ("bios", "ovmf"),
    ("ostype", "l26"),
    ("scsihw", "virtio-scsi-pci"),
    ("balloon", "0"),
    ("agent", "1"),
    ("boot", "order=scsi0;ide2"),
];

arguments! {
    pub struct Hardware {
        /// Virtual CPU cores.
        cores: u32 = default("4"),
        /// A CPU type, such as `x86-64-v3`. A new VM gets `host` by default.
        cpu: Option<String>,
        /// In MiB.
        memory: u32 = default("8192"),
        /// scsi0, scsi1 and so on: sizes in GiB, or maps of `size` and `storage`. A disk can be added or grown,
        /// and nothing else.
        disks: Vec<Disk> = default("64"),
        /// The storage for new disks that name none.
        storage: String = default("local-lvm"),
        card: Card,
        /// Further network cards, net1 and so on.
        nics: Vec<Nested<Card>> = default(""),
        /// Devices to pass through: the names of resource mappings, or addresses such as `0000:01:00`, which
        /// Proxmox takes only from root's password. By default they are left as they are.
        pci: Option<Vec<String>>,
        /// Start the VM when its node boots.
        onboot: bool = default("true"),
        /// Its place in that order. Lower numbers start first and stop last.
        start_order: Option<u32>,
    }
}

arguments! {
    pub struct Card {
        /// The network card's bridge.
        bridge: String = default("vmbr0"),
        /// That card's VLAN tag.
        vlan: Option<u16>,
        /// That card's address. By default, Proxmox picks one.
        mac: Option<String>,
        /// That card's MTU. 1 means the bridge's.
        mtu: Option<u16>,
    }
}

arguments! {
    pub struct DiskArguments {
        size: u32,
        storage: Option<String>,
    }
}

pub struct Disk(DiskArguments);

impl Coerce for Disk {
    fn kind() -> Kind {
        Value::kind()
    }

    fn coerce(value: Value) -> Result<Self> {
        let fields = value.as_map().cloned().unwrap_or_else(|| map! {"size" => value});
        DiskArguments::parse(fields, "disk").map(Self)
    }
}

pub type Fields = Vec<(String, String)>;

pub fn field(name: impl ToString, value: impl ToString) -> (String, String) {
    (name.to_string(), value.to_string())
}

#[derive(Default)]
pub struct Differences {
    /// Proxmox applies these at once where that is harmless, and otherwise at the next start.
    pub settings: Fields,
    /// Proxmox would apply these at once, and so cut the VM off its network.
    pub cards: Fields,
    /// Slots, and their new sizes in GiB.
    pub growth: Vec<(String, u32)>,
    pub warnings: Vec<String>,
}

/// A word that goes into a setting of the form `a=1,b=2` must stay one value.
pub fn require_word(argument: &str, word: &str) -> Result<()> {
    if word.is_empty() || word.contains([',', ';', '=', ' ']) {
        return Err(Error::failed(format!("argument '{argument}': '{word}' is not a single name")));
    }
    Ok(())
}

/// `setting` with these parts replaced, added or removed. Its other parts are the user's, and stay.
fn with_parts(setting: &str, parts: &[(&str, Option<String>)]) -> String {
    let mut all: Vec<String> =
        setting.split(',').filter(|part| !part.is_empty()).map(str::to_owned).collect();
    for (key, value) in parts {
        let place = all.iter().position(|part| part.split('=').next() == Some(key));
        match (place, value) {
            (Some(place), Some(value)) => all[place] = format!("{key}={value}"),
            (None, Some(value)) => all.push(format!("{key}={value}")),
            (Some(place), None) => drop(all.remove(place)),
            (None, None) => {}
        }
    }
    all.join(",")
}

impl Card {
    fn setting(&self, present: Option<&str>) -> String {
        let present = present.unwrap_or("virtio");
        let model = present.split(['=', ',']).next().unwrap_or_default();
        let mut parts =
            vec![("bridge", Some(self.bridge.clone())), ("tag", self.vlan.map(|it| it.to_string()))];
        parts.extend(self.mac.iter().map(|mac| (model, Some(mac.clone()))));
        parts.extend(self.mtu.map(|mtu| ("mtu", Some(mtu.to_string()))));
        with_parts(present, &parts)
    }
}

impl Hardware {
    pub fn check(&self) -> Result<()> {
        require_word("storage", &self.storage)?;
        self.cpu.iter().try_for_each(|cpu| require_word("cpu", cpu))?;
        self.pci.iter().flatten().try_for_each(|device| require_word("pci", device))?;
        self.disks.iter().flat_map(|disk| &disk.0.storage).try_for_each(|it| require_word("disks", it))?;
        for (_, card) in self.cards() {
            require_word("bridge", &card.bridge)?;
            card.mac.iter().try_for_each(|mac| require_word("mac", mac))?;
        }
        if self.disks.is_empty() || self.disks.iter().any(|disk| disk.0.size == 0) {
            return Err(Error::failed("argument 'disks': give at least one size, in whole GiB"));
        }
        Ok(())
    }

    /// `identity` tells this VM's disks from those of others.
    pub fn creation(&self, identity: &str) -> Fields {
        let mut fields: Fields = FOR_TALOS.map(|(name, value)| field(name, value)).into();
        fields.retain(|(name, _)| name != "cpu" || self.cpu.is_none());
        fields.push(field("efidisk0", format!("{}:1,efitype=4m,pre-enrolled-keys=0", self.storage_of(0))));
        fields.extend(self.adjustable(|_| None));
        fields.extend(self.cards().map(|(slot, card)| (slot, card.setting(None))));
        fields.extend((0..self.disks.len()).map(|place| self.new_disk(identity, place)));
        fields
    }

    pub fn differences(&self, name: &str, identity: &str, machine: &Machine) -> Result<Differences> {
        let present = &machine.settings;
        let mut found = Differences { settings: self.adjustable(|it| present.get(it)), ..Default::default() };
        found
            .settings
            .retain(|(setting, value)| present.get(setting).as_deref().unwrap_or("0") != value.as_str());
        if let Some(devices) = &self.pci {
            let surplus = (devices.len()..16).map(|place| format!("hostpci{place}"));
            let surplus: Vec<_> = surplus.filter(|slot| present.get(slot).is_some()).collect();
            found.settings.extend((!surplus.is_empty()).then(|| field("delete", surplus.join(","))));
        }
        for (slot, card) in self.cards() {
            let wanted = card.setting(present.get(&slot).as_deref());
            let is_same = present.get(&slot).is_some_and(|it| it.eq_ignore_ascii_case(&wanted));
            found.cards.extend((!is_same).then_some((slot, wanted)));
        }
        for (place, Disk(disk)) in self.disks.iter().enumerate() {
            let (slot, gib) = (format!("scsi{place}"), disk.size);
            // Sending a size for a slot that is in use would put an empty disk in its place.
            if present.get(&slot).is_none() {
                found.settings.push(self.new_disk(identity, place));
                continue;
            }
            let volume = present.volume(&slot).unwrap_or_default();
            if let Some(storage) = disk.storage.as_ref().filter(|it| volume.split(':').next() != Some(it)) {
                found.warnings.push(format!("{slot} of {name} is not on {storage}; move it in Proxmox"));
            }
            let size = present.disk_bytes(&slot);
            let size = size.ok_or_else(|| Error::failed(format!("{slot} of {name} has no size")))?;
            if size > u64::from(gib) * GIB {
                let has = size.div_ceil(GIB);
                return Err(Error::failed(format!(
                    "{slot} of {name} has {has} GiB, and is never shrunk to {gib}"
                ))
                .with_hint(format!("declare {has} or more")));
            } else if size < u64::from(gib) * GIB {
                found.growth.push((slot, gib));
            }
        }
        Ok(found)
    }

    fn adjustable(&self, present: impl Fn(&str) -> Option<String>) -> Fields {
        let mut fields = vec![
            field("cores", self.cores),
            field("memory", self.memory),
            field("onboot", u8::from(self.onboot)),
        ];
        if let Some(cpu) = &self.cpu {
            let present = present("cpu").unwrap_or_default();
            let is_type = |part: &&str| !part.contains('=') || part.starts_with("cputype=");
            let flags = present.split(',').filter(|part| !is_type(part));
            fields.push(field("cpu", Vec::from_iter([cpu.as_str()].into_iter().chain(flags)).join(",")));
        }
        if let Some(order) = self.start_order {
            let present = present("startup").unwrap_or_default();
            fields.push(field("startup", with_parts(&present, &[("order", Some(order.to_string()))])));
        }
        for (place, device) in self.pci.iter().flatten().enumerate() {
            let slot = format!("hostpci{place}");
            let wanted = if device.contains(':') { device.clone() } else { format!("mapping={device}") };
            let is_wanted =
                |it: &String| it.split(',').any(|part| part.trim_start_matches("host=") == wanted);
            fields
                .push((slot.clone(), present(&slot).filter(is_wanted).unwrap_or(format!("{wanted},pcie=1"))));
        }
        fields
    }

    fn cards(&self) -> impl Iterator<Item = (String, &Card)> {
        let cards = [&self.card].into_iter().chain(self.nics.iter().map(|Nested(card)| card));
        cards.enumerate().map(|(place, card)| (format!("net{place}"), card))
    }

    fn storage_of(&self, place: usize) -> &str {
        self.disks[place].0.storage.as_deref().unwrap_or(&self.storage)
    }

    fn new_disk(&self, identity: &str, place: usize) -> (String, String) {
        let (storage, gib) = (self.storage_of(place), self.disks[place].0.size);
        let own = &hex::encode(Sha256::digest(identity))[..7];
        let names = format!("serial={own}-scsi{place},wwn={WWN_PREFIX}{own}{place:02x}");
        field(format!("scsi{place}"), format!("{storage}:{gib},discard=on,{names}"))
    }
}
