use serde_json::json;

use super::{Site, hosts};
use crate::lab::proxmox::Options;

impl Site {
    /// A prepared cluster with an upgrade pending, a new kernel included.
    fn cluster(options: Options) -> Self {
        let site = Self::new(options);
        site.run("prepare", json!({"proxmox_apt_update": false}), &[]).succeeds();
        site.play("cluster").succeeds();
        site.lab.take_events();
        site
    }

    fn add_ceph_and_an_ha_guest(&self, flags: &[&str]) {
        self.host(1).run("touch /etc/pve/ceph.conf").succeeds();
        self.set(&["ceph"], json!({"flags": flags}));
        self.set(&["guests"], json!([{"vmid": 100, "node": "pve1", "status": "running", "ha": true}]));
    }

    fn is_upgraded(&self, number: usize) -> bool {
        self.host(number).read("/usr/share/proxmox-widget-toolkit/version") == "1.1\n"
    }
}

#[test]
fn hosts_take_turns_and_one_that_stays_down_stops_the_run() {
    let site = Site::cluster(Options { systemd: true, ..hosts(3) });
    site.add_ceph_and_an_ha_guest(&[]);
    site.lab.state(|state| {
        state["guests"].as_array_mut().unwrap().extend([
            json!({"vmid": 101, "node": "pve1", "status": "running", "onboot": 1}),
            json!({"vmid": 102, "node": "pve1", "status": "running", "type": "lxc"}),
            json!({"vmid": 103, "node": "pve1", "status": "stopped"}),
        ]);
    });
    site.set(&["nodes", "pve2", "faults"], json!(["stays_down"]));
    site.project.write("inventory/host_vars/pve2/short.yml", "proxmox_upgrade_reboot_timeout: 15\n");

    site.play("upgrade").fails().prints("Timed out waiting").recap("pve1", "failed=0");
    #[rustfmt::skip]
    site.assert_events(&[
        "pve1 maintenance enable pve1", "pve1 set noout", "pve1 reboot",
        "pve1 unset noout", "pve1 maintenance disable pve1", "pve1 start 102",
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

    site.add_ceph_and_an_ha_guest(&[]);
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
    site.add_ceph_and_an_ha_guest(&[]);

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
