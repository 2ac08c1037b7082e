//! One machine: what is on its disk, what it runs, and what is wrong with it.

use std::net::IpAddr;

use tokio::sync::watch;
use tokio::task::AbortHandle;

use super::components::Components;
use super::config::{Config, minor, tag};
use super::delays::Delays;
use super::hardware::{Disk, Hardware};
use super::network::Network;
use super::pki::Listener;
use super::wire::Status;

#[derive(Clone, Copy, Debug, PartialEq)]
pub enum Stage {
    Off,
    Maintenance,
    Installing,
    /// The API answers, and the container runtime has not started.
    Starting,
    Up,
    /// Still answering, on its way down. Holds the stage that Talos reports.
    Stopping(&'static str),
}

/// An installed, or booted, Talos.
#[derive(Clone)]
pub struct Image {
    pub version: String,
    pub schematic: Option<String>,
    pub extensions: Vec<String>,
}

impl Image {
    /// The lab has no image factory, so it knows the extensions of this image's schematic only.
    pub fn replaced_by(&self, installer: &str) -> Self {
        let schematic = installer.split(['/', ':']).find(|part| part.len() == 64).map(str::to_owned);
        let extensions = if schematic == self.schematic { self.extensions.clone() } else { Vec::new() };
        Self { version: tag(installer).to_owned(), schematic, extensions }
    }
}

/// What happens to one call, in place of its answer.
#[derive(Clone, Debug)]
pub enum Mishap {
    /// The connection breaks before the node acts.
    LoseRequest,
    /// The node acts, and then the connection breaks.
    LoseReply,
    /// The node neither acts nor answers.
    Hang,
    /// The node acts, and never answers.
    HangAfterActing,
    Refuse(Status),
}

#[derive(Clone, Copy, Debug, PartialEq)]
pub enum UpgradeFault {
    MissingImage,
    InstallerFails,
    /// The new version does not boot, and the machine falls back to the old one.
    RollsBack,
}

#[derive(Default)]
pub struct Faults {
    /// Each strikes the next call of its method, once. Dry runs count as the method `DryRun`.
    pub mishaps: Vec<(String, Mishap)>,
    /// Takes effect at the next boot.
    pub clock_offset: time::Duration,
    /// The clock is wrong only until a config names a time server that the machine can reach.
    pub is_set_by_config: bool,
    pub no_time_sync: bool,
    /// Its kubelet reports that it is not Ready.
    pub never_ready: bool,
    /// etcd stays in `Preparing`, as when its image cannot be pulled.
    pub etcd_stuck: bool,
    pub upgrade: Option<UpgradeFault>,
    /// The snapshot arrives with one byte altered.
    pub damaged_snapshot: bool,
    /// Packets from the tests' own machine never arrive. Those of the other nodes do.
    pub out_of_reach: bool,
    /// Its registry lacks the images, and the web the manifests, whose names end so.
    pub missing: Vec<String>,
}

pub struct Machine {
    pub name: String,
    /// Its address until a config gives it another.
    pub dhcp_address: IpAddr,
    pub image: Image,
    /// Installed by an upgrade, and run from the next boot.
    pub next_image: Option<Image>,
    pub pulled_image: Option<String>,
    /// The images that it has been asked to pull, each after its containerd namespace.
    pub images: Vec<(u64, String)>,
    pub network: Network,
    pub hardware: Hardware,
    pub delays: Delays,
    /// An address that a program such as kube-vip has put on its link.
    pub floating_address: Option<IpAddr>,
    pub components: Components,
    pub stage: Stage,
    pub boots: u32,
    pub running: Option<Config>,
    pub saved: Option<Config>,
    /// What Talos reads only as it boots, such as `machine.files`, is as this config says.
    pub booted_with: Option<Config>,
    /// Told to start a new etcd cluster, and has not done so yet.
    pub bootstrapping: bool,
    /// It has switched itself off, and no hypervisor has noticed yet.
    pub has_halted: bool,
    /// The etcd cluster and the member whose data is on its disk.
    pub etcd_data: Option<(usize, u64)>,
    /// The member that the others have removed while this machine kept its data.
    pub expelled: Option<u64>,
    /// What was sent for a recovery.
    pub uploaded: Option<Vec<u8>>,
    /// Whether the bootstrap is to start from that.
    pub recovering: bool,
    pub faults: Faults,
    pub listener: watch::Sender<Option<Listener>>,
    /// Whether the port is open as `listener` says.
    pub listening: bool,
    /// The boot, reboot or reset in progress.
    pub sequence: Option<AbortHandle>,
}

impl Machine {
    pub fn new(name: String, dhcp_address: IpAddr, version: &str) -> Self {
        Self {
            name,
            dhcp_address,
            image: Image { version: version.to_owned(), schematic: None, extensions: Vec::new() },
            next_image: None,
            pulled_image: None,
            images: Vec::new(),
            network: Network::default(),
            hardware: Hardware::default(),
            delays: Delays::default(),
            floating_address: None,
            components: Components::default(),
            stage: Stage::Off,
            boots: 0,
            running: None,
            saved: None,
            booted_with: None,
            bootstrapping: false,
            has_halted: false,
            etcd_data: None,
            expelled: None,
            uploaded: None,
            recovering: false,
            faults: Faults::default(),
            listener: watch::Sender::new(None),
            listening: false,
            sequence: None,
        }
    }

    /// Talos 1.13 merged the maintenance API into the normal one, and changed how upgrades work.
    pub fn is_1_13_or_newer(&self) -> bool {
        minor(&self.image.version) >= 13
    }

    pub fn address(&self) -> IpAddr {
        self.running.as_ref().and_then(Config::static_address).unwrap_or(self.dhcp_address)
    }

    pub fn lacks(&self, name: &str) -> bool {
        self.faults.missing.iter().any(|end| name.ends_with(end))
    }

    pub fn clock_offset(&self) -> time::Duration {
        let is_set = self.faults.is_set_by_config && self.running.is_some();
        if is_set { time::Duration::ZERO } else { self.faults.clock_offset }
    }

    pub fn boot_id(&self) -> String {
        format!("{:032x}", self.boots)
    }

    /// Puts Talos on the disk that the saved config names, unless a disk has it. False if no such disk boots.
    pub fn install(&mut self) -> bool {
        let config = self.saved.as_ref().unwrap();
        if self.hardware.system_disk().is_none() {
            let named = config.text_at("/machine/install/disk").replace("/disk/by-id/qemu-", "/");
            let wwid = config.text_at("/machine/install/diskSelector/wwid");
            let (start, end) = wwid.split_once('*').unwrap_or((wwid, ""));
            let is_chosen = |disk: &&Disk| {
                if let Some(install) = config.of_kind("UnattendedInstallConfig").next() {
                    return disk
                        .is_selected(install["provisioning"]["diskSelector"]["match"].as_str().unwrap());
                }
                (named.is_empty() || disk.path == named)
                    && disk.wwid.starts_with(start)
                    && disk.wwid.ends_with(end)
            };
            let Some(disk) = self.hardware.disks.iter().find(is_chosen).filter(|disk| disk.boots) else {
                return false;
            };
            let disk = disk.path;
            self.image = self.image.replaced_by(config.installer_image());
            self.hardware.add_partition("EFI", disk, false);
            self.hardware.add_partition("META", disk, true);
        }
        true
    }

    /// Makes the partitions that the running config calls for. User volumes go to the last disk, unless
    /// they select the system's.
    pub fn provision(&mut self) {
        let (Some(config), Some(system)) = (&self.running, self.hardware.system_disk()) else { return };
        self.hardware.add_partition("STATE", system, true);
        self.hardware.add_partition("EPHEMERAL", system, true);
        for volume in config.of_kind("UserVolumeConfig") {
            let Some(selector) = volume["provisioning"]["diskSelector"]["match"].as_str() else { continue };
            let disk =
                if selector == "system_disk" { system } else { self.hardware.disks.last().unwrap().path };
            self.hardware.add_partition(&format!("u-{}", volume["name"].as_str().unwrap()), disk, true);
        }
    }

    pub fn hostname(&self) -> &str {
        self.running.as_ref().and_then(Config::hostname).unwrap_or(&self.name)
    }

    pub fn is_control_plane(&self) -> bool {
        self.running.as_ref().is_some_and(Config::is_control_plane)
    }

    pub fn can_start_etcd(&self) -> bool {
        self.stage == Stage::Up
            && self.is_control_plane()
            && !self.faults.no_time_sync
            && !self.faults.etcd_stuck
    }

    pub fn runs_etcd(&self) -> bool {
        self.can_start_etcd() && self.etcd_data.is_some() && !self.is_expelled()
    }

    /// Its etcd exits as soon as it starts.
    pub fn is_expelled(&self) -> bool {
        self.etcd_data.is_some_and(|(_, id)| self.expelled == Some(id))
    }

    pub fn listen(&mut self, listener: Option<Listener>) {
        self.listening = false;
        self.listener.send_replace(listener);
    }

    pub fn wipe(&mut self) {
        (self.saved, self.etcd_data) = (None, None);
    }
}
