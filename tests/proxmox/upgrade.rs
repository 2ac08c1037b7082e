use std::time::Duration;

use rustix::process::Signal;
use serde_json::{Value, json};

use super::{INVENTORY, Site, hosts, with};
use crate::faults::watched::Watched;
use crate::lab::proxmox::Options;
use crate::support::RPLAY;

impl Site {
    /// A prepared cluster with an upgrade pending, a new kernel included.
    fn cluster(options: Options) -> Self {
        let site = Self::new(options);
        site.run("prepare", json!({"proxmox_apt_update": false}), &[]).succeeds();
        site.play("cluster").succeeds();
        site.lab.take_events();
        site
    }

    fn add_ceph_and_an_ha_guest(&self) {
        self.lab.add_ceph(&Vec::from_iter(1..=self.lab.hosts.len()));
        self.add_guest(100, json!({}), json!({"ha": "started"}));
    }

    /// It runs on pve1, from a local disk unless `config` says otherwise.
    fn add_guest(&self, vmid: u32, config: Value, more: Value) {
        let disk = if more["type"] == "lxc" { "rootfs" } else { "scsi0" };
        let config = with(json!({"name": format!("guest{vmid}"), disk: "local-lvm:disk"}), config);
        let guest = with(json!({"node": "pve1", "status": "running", "config": config}), more);
        self.set(&["guests", &vmid.to_string()], guest);
    }

    fn add_shared_storage(&self) {
        self.host(1).run("pvesm add nfs nas --server 127.0.0.5 --export /guests").succeeds();
        self.lab.take_events();
    }

    /// For a refusal: it does not wait long, and must change nothing.
    #[track_caller]
    fn refuses(&self, reason: &str) {
        self.run("upgrade", json!({"proxmox_upgrade_settle_timeout": 1}), &[]).exits(2).prints(reason);
        self.assert_events(&[]);
        assert!(!self.is_upgraded(1));
    }

    fn is_upgraded(&self, number: usize) -> bool {
        self.host(number).read("/usr/share/proxmox-widget-toolkit/version") == "1.1\n"
    }
}

#[test]
fn hosts_take_turns_and_one_that_stays_down_stops_the_run() {
    let site = Site::cluster(Options { systemd: true, ..hosts(3) });
    site.add_ceph_and_an_ha_guest();
    site.add_guest(101, json!({"onboot": 1}), json!({}));
    site.add_guest(102, json!({}), json!({"type": "lxc"}));
    site.add_guest(103, json!({}), json!({"status": "stopped"}));
    site.set(&["nodes", "pve2", "faults"], json!(["stays_down"]));
    site.project.write("inventory/host_vars/pve2/short.yml", "proxmox_upgrade_reboot_timeout: 15\n");

    site.play("upgrade").fails().prints("Timed out waiting").recap("pve1", "failed=0");
    #[rustfmt::skip]
    site.assert_events(&[
        "pve1 maintenance enable pve1", "pve1 set noout", "pve1 reboot",
        "pve1 start 102", "pve1 unset noout", "pve1 maintenance disable pve1",
        "pve2 maintenance enable pve2", "pve2 set noout", "pve2 reboot",
        "pve1 unset noout", "pve1 maintenance disable pve2",
    ]);
    assert!(site.is_upgraded(1) && !site.is_upgraded(3));
}

#[test]
fn a_cluster_that_cannot_spare_the_host_is_left_alone() {
    let site = Site::cluster(hosts(2));
    site.play("upgrade").exits(2).prints("1 of the 2 votes").prints("proxmox_upgrade_allow_quorum_loss");
    let allowed = json!({"proxmox_upgrade_allow_quorum_loss": true, "proxmox_upgrade_settle_timeout": 1});
    site.run("upgrade", allowed.clone(), &["--check", "-l", "pve1"])
        .succeeds()
        .prints("is expected to reboot");

    site.set(&["nodes", "pve2", "online"], json!(false));
    site.run("upgrade", allowed.clone(), &[]).exits(2).prints("has no quorum").prints("offline: pve2");
    site.set(&["nodes", "pve2", "online"], json!(true));

    site.add_ceph_and_an_ha_guest();
    site.set(&["ceph", "degraded"], json!(true));
    site.run("upgrade", allowed.clone(), &[]).exits(2).prints("active+undersized+degraded");

    let next_release = "deb file:/srv/lab/debian/pve forky pve-no-subscription\n";
    site.host(1).write("/etc/apt/sources.list", next_release);
    site.run("upgrade", allowed, &[]).exits(2).prints("has a source for another release");
    site.assert_events(&[]);
    assert!(!site.is_upgraded(1) && !site.is_upgraded(2));
}

#[test]
fn a_held_lock_a_pinned_kernel_and_the_operators_settings() {
    let site = Site::cluster(hosts(2));
    for host in &site.lab.hosts {
        host.run("mkdir -p /etc/kernel && cp /var/lib/running-kernel /etc/kernel/proxmox-boot-pin")
            .succeeds();
    }
    site.add_ceph_and_an_ha_guest();

    let lock = std::fs::File::create(site.host(1).path("/var/lib/dpkg/lock-frontend")).unwrap();
    rustix::fs::fcntl_lock(&lock, rustix::fs::FlockOperation::LockExclusive).unwrap();
    site.run("upgrade", json!({"proxmox_apt_lock_timeout": 1}), &[]).exits(2).prints("lock-frontend");
    #[rustfmt::skip]
    site.assert_events(&[
        "pve1 maintenance enable pve1", "pve1 set noout", "pve1 unset noout", "pve1 maintenance disable pve1",
    ]);
    assert!(!site.is_upgraded(1) && !site.is_upgraded(2));
    drop(lock);

    site.set(&["ceph", "flags"], json!(["noout"]));
    site.set(&["nodes", "pve1", "maintenance"], json!(true));
    site.run("upgrade", json!({}), &["-l", "pve1"]).succeeds();
    site.assert_events(&[]);
    assert!(site.is_upgraded(1));
    site.host(1).run("ls /boot").prints("-10-pve");
    site.run("upgrade", json!({}), &["-l", "pve1"]).succeeds().recap("pve1", "changed=0");
}

#[test]
fn guests_move_away_where_they_can_and_all_come_back() {
    let site = Site::cluster(Options { systemd: true, ..hosts(3) });
    site.add_shared_storage();
    let shared = json!({"scsi0": "nas:disk", "net0": "virtio=BC:24:11:00:00:01,bridge=vmbr0"});
    let on_nas = |vmid, more| site.add_guest(vmid, with(shared.clone(), more), json!({}));
    on_nas(101, json!({}));
    on_nas(102, json!({"hostpci0": "mapping=gpu"}));
    on_nas(103, json!({"cpu": "host"}));
    on_nas(104, json!({"memory": 100_000}));
    on_nas(105, json!({"net1": "virtio=BC:24:11:00:00:02,bridge=vmbr7"}));
    site.add_guest(106, json!({"rootfs": "nas:disk"}), json!({"type": "lxc"}));
    site.add_guest(107, json!({}), json!({}));
    site.set(&["nodes", "pve1", "cpu"], json!("Older CPU"));
    site.set(&["nodes", "pve3", "gigabytes"], json!(96));
    site.run("upgrade", json!({}), &["--check", "-l", "pve1"])
        .succeeds()
        .prints("guest101 (101) would move to pve3, and come back")
        .prints("guest102 (102) would be shut down: it uses a device of this host")
        .prints("no other node has the same CPU")
        .prints("no other node has enough free memory")
        .prints("no other node has its bridges")
        .prints("guest106 (106) would restart on pve3")
        .prints("guest107 (107) would be shut down: local-lvm:disk is not on shared storage");

    site.set(&["failing", "qmigrate"], json!("online migrate failure - aborting"));
    site.run("upgrade", json!({}), &["-l", "pve1"])
        .exits(2)
        .prints("did not move from pve1 to pve3: online migrate");
    site.assert_events(&[]);
    site.set(&["failing"], json!({}));
    site.run("upgrade", json!({}), &["-l", "pve1"]).succeeds();
    #[rustfmt::skip]
    site.assert_events(&[
        "pve1 migrate 101 pve3", "pve1 migrate 106 pve3", "pve1 reboot",
        "pve1 start 102", "pve1 start 103", "pve1 start 104", "pve1 start 105", "pve1 start 107",
        "pve1 migrate 101 pve1", "pve1 migrate 106 pve1",
    ]);
}

/// pve1 is the node without Ceph.
#[test]
fn an_ignored_guest_an_early_refusal_a_backup_and_a_node_without_ceph() {
    let site = Site::cluster(Options { systemd: true, ..hosts(3) });
    site.lab.add_ceph(&[2, 3]);
    site.add_guest(100, json!({}), json!({"ha": "started"}));
    site.add_guest(101, json!({}), json!({"ha": "ignored"}));
    site.set(&["nodes", "pve1", "faults"], json!(["refuses_early"]));
    site.set(&["nodes", "pve1", "backup"], json!(8));
    site.run("upgrade", json!({"proxmox_upgrade_settle_timeout": 60}), &["-l", "pve1"]).succeeds();
    site.assert_events(&[
        "pve1 maintenance enable pve1",
        "pve1 reboot",
        "pve1 start 101",
        "pve1 maintenance disable pve1",
    ]);
    assert_eq!(site.lab.leftovers(&[("100", "pve1"), ("101", "pve1")]), [""; 0]);
}

#[test]
fn ceph_is_asked_whether_it_can_spare_the_host() {
    let site = Site::cluster(hosts(3));
    site.lab.add_ceph(&[1, 2, 3]);
    site.set(&["ceph", "dead_monitors"], json!(["pve3"]));
    site.refuses("Ceph cannot spare mon pve1: Error EBUSY");
    site.set(&["ceph", "dead_monitors"], json!([]));
    site.set(&["ceph", "needed_osds"], json!(["0"]));
    site.refuses("Ceph cannot spare osd 0");
    site.set(&["ceph", "error"], json!("OSD_FULL"));
    site.refuses("Ceph is in HEALTH_ERR (OSD_FULL)");
}

#[test]
fn guests_that_cannot_be_put_through_a_reboot_are_refused() {
    let site = Site::cluster(hosts(3));
    let mut cards = std::fs::read_dir("/sys/class/net").unwrap().flatten();
    let card = cards.find_map(|card| {
        std::fs::read_to_string(card.path().join("address")).ok().filter(|it| it.len() == 18)
    });
    let own = json!({"net0": format!("virtio={},bridge=vmbr0", card.unwrap().trim().to_uppercase())});
    site.add_guest(100, own, json!({}));
    site.refuses("this run comes from its guest guest100 (100)");
    site.add_guest(100, json!({}), json!({"ha": "error"}));
    site.refuses("the HA service vm:100 is in error");
    site.add_guest(100, json!({}), json!({"ha": "started", "pinned": true}));
    site.refuses("no other node can take the HA guest");
    site.add_guest(100, json!({"lock": "snapshot"}), json!({}));
    site.refuses("guest100 (100) is locked for snapshot");
    site.add_guest(100, json!({"tags": "rplay-other"}), json!({}));
    site.refuses("a Talos cluster that this site does not describe");
    site.run("upgrade", json!({"proxmox_upgrade_unguarded_tags": ["rplay-other"]}), &["--check"]).succeeds();
    site.add_guest(100, json!({}), json!({}));
    site.set(&["nodes", "pve1", "backup"], json!(100_000));
    site.refuses("a backup is running on pve1");
}

#[test]
fn a_later_run_finishes_a_killed_one_and_stops_a_live_one() {
    let site = Site::cluster(Options { systemd: true, ..hosts(3) });
    site.add_ceph_and_an_ha_guest();
    site.add_guest(101, json!({}), json!({"broken": true}));
    let places = [("100", "pve1"), ("101", "pve1")];
    let reach_apt = || {
        let mut command = site.project.command(RPLAY);
        let mut run =
            Watched::start(command.args(INVENTORY).args(["playbooks/proxmox_upgrade.yml", "-l", "pve1"]));
        assert!(run.reach(|task| task.ends_with("Upgrade the packages"), Duration::ZERO));
        run
    };
    let deploy = || {
        site.project
            .rplay(&[&INVENTORY[..], &["playbooks/deploy.yml", "-t", "proxmox", "-l", "pve3"]].concat())
    };
    // The first run stands still, as on a laptop that has gone to sleep.
    let sleeper = reach_apt();
    sleeper.signal(Signal::STOP);
    assert!(site.lab.leftovers(&places).contains(&"\"noout\"".to_owned()));
    deploy().succeeds();
    assert_eq!(site.lab.leftovers(&places), [""; 0]);
    site.lab.take_events();
    sleeper.signal(Signal::CONT);
    assert!(sleeper.finish().mentions("another run has taken over"));
    site.assert_events(&[]);

    reach_apt().signal(Signal::KILL);
    site.run("upgrade", json!({}), &["--check", "-l", "pve2"])
        .succeeds()
        .prints("An upgrade of pve1 broke off");
    let impatient = json!({"proxmox_upgrade_settle_timeout": 10});
    site.run("upgrade", impatient, &[]).exits(2).prints("guest101 (101) does not start: start failed");
    assert!(site.lab.leftovers(&places).contains(&"101 is \"stopped\" on \"pve1\"".to_owned()));
    site.set(&["guests", "101", "broken"], json!(false));
    deploy().succeeds();
    assert_eq!(site.lab.leftovers(&places), [""; 0]);
    assert!(!site.lab.take_events().iter().any(|event| event.contains("HARM")) && !site.is_upgraded(2));
}
