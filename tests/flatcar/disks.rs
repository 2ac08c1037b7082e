//! The scripts of the generated configs, on disk images behind loop devices.

use std::fs::{self, File};
use std::io::Read;
use std::os::unix::fs::{FileExt, PermissionsExt};

use serde_json::Value as Json;

use super::{CONTROLLER, LIVE, Site};
use crate::support::{Run, repository, run, tools};

const GIB: u64 = 1 << 30;
const HOST_KEYS: &str = "cat /etc/ssh/ssh_host_*_key.pub";
/// Runs the real etcd on the folder `$data` until the boot ends.
const ETCD: &str = r#"
cd /tmp
etcd --data-dir "$data" --log-level error --name node1 --initial-cluster node1=unix://peer:0 \
  --listen-peer-urls unix://peer:0 --initial-advertise-peer-urls unix://peer:0 \
  --listen-client-urls unix://client:0 --advertise-client-urls unix://client:0 2>/dev/null &
export ETCDCTL_ENDPOINTS=unix://client:0 ETCDCTL_DIAL_TIMEOUT=120s ETCDCTL_COMMAND_TIMEOUT=120s
"#;

impl Site {
    fn blank_disk(&self, name: &str, size: u64) -> File {
        let disk = File::create(self.0.path(name)).unwrap();
        disk.set_len(size).unwrap();
        disk
    }

    /// The start of a disk, where any partition table or file system would go.
    fn head(&self, name: &str) -> Vec<u8> {
        let mut head = vec![0; 4 << 20];
        File::open(self.0.path(name)).unwrap().read_exact(&mut head).unwrap();
        head
    }

    fn shell(&self, script: &str) -> Run {
        run(self.0.command("sh").args(["-ec", script])).succeeds()
    }

    /// Boots with the files of an Ignition config, and runs the command of its `unit` and then `script`.
    fn boot(&self, (config, unit): (&str, &str), disks: &[&str], script: &str) -> Run {
        let ignition = self.ignition(config);
        for (path, content, mode) in ignition.files() {
            let path = format!("files{path}");
            fs::set_permissions(self.0.write(&path, content).path(&path), PermissionsExt::from_mode(mode))
                .unwrap();
        }
        let mut boot = self.0.command("unshare");
        boot.args(["--mount", "--pid", "--net", "--fork", "--kill-child", "bash"])
            .env("CONDA", tools().join("conda"));
        boot.arg(repository().join("tests/flatcar/boot.sh")).arg("files");
        run(boot.arg(format!("{} >&2\n{script}", ignition.command(unit))).args(disks))
    }

    fn boot_live(&self, disks: &[&str], script: &str) -> Run {
        self.boot((CONTROLLER, "persist.service"), disks, script)
    }

    /// A live controller, whose `flatcar_persist_disk` is `disk`.
    fn configure_live(&self, disk: &str) {
        self.play(&format!("-t matchbox -l node1 {LIVE} -e flatcar_persist_disk={disk}")).succeeds();
    }
}

#[test]
fn host_keys_cluster_files_and_etcd_outlast_a_reboot() {
    let site = Site::new();
    site.configure_live("");
    let disks = ["large", "tiny", "small"];
    for (name, size) in disks.into_iter().zip([3 * GIB, GIB / 2, 2 * GIB]) {
        site.blank_disk(name, size);
    }
    let pod: Json = serde_yaml::from_str(&site.0.read(site.write_etcd_manifest())).unwrap();
    let volume =
        pod["spec"]["volumes"].as_array().unwrap().iter().find(|it| it["name"] == "etcd-data").unwrap();
    let etcd = format!("data={}{ETCD}", volume["hostPath"]["path"]);

    let first = format!(
        "{HOST_KEYS}; {etcd} etcdctl put colour green >&2
         echo kept | tee /etc/kubernetes/file /var/lib/kubelet/pki/file /opt/file >&2
         test -d /persist/var/lib/etcd/member && findmnt -no SOURCE /persist | grep -q \"$(realpath /disks/small)p1\""
    );
    let keys = site.boot_live(&disks, &first).succeeds().stdout;
    assert_eq!(keys.lines().count(), 3, "{keys}");
    assert!(["large", "tiny"].iter().all(|name| site.head(name).iter().all(|byte| *byte == 0)));

    // Neither a new, smaller disk nor a named one is used once the partition exists.
    site.blank_disk("smaller", GIB);
    site.configure_live("/dev/../disks/large");
    let second = format!(
        "/opt/bin/persist >&2; {HOST_KEYS}; {etcd} etcdctl get colour --print-value-only
         cat /etc/kubernetes/file /var/lib/kubelet/pki/file; test ! -e /opt/file"
    );
    assert_eq!(
        site.boot_live(&["smaller", "small", "large"], &second).succeeds().stdout,
        keys + "green\nkept\nkept\n"
    );
    assert!(["large", "smaller"].iter().all(|name| site.head(name).iter().all(|byte| *byte == 0)));

    site.shell("cp --sparse=always small twin");
    site.boot_live(&["small", "twin"], "").exits(1).prints("several partitions");

    // The partition starts at 1 MiB. With its first superblock gone, it must not be formatted afresh.
    File::options().write(true).open(site.0.path("twin")).unwrap().write_all_at(&[0; 4096], 1 << 20).unwrap();
    let damaged = site.head("twin");
    site.boot_live(&["twin"], "").exits(1).prints("is damaged");
    assert!(site.head("twin") == damaged);

    // Nor does the installer take the disk, if somebody forgets enable_live.
    site.play("-t matchbox -l node1 -e flatcar_install_disk=/dev/../disks/small").succeeds();
    let installer = (&*format!("{CONTROLLER}-install"), "install.service");
    site.boot(installer, &["small"], "")
        .exits(1)
        .prints("nothing was installed")
        .never_prints("flatcar-install");
    site.blank_disk("small", 2 * GIB);
    site.boot(installer, &["small"], "")
        .succeeds()
        .prints("flatcar-install -d /dev/../disks/small -b https://");
}

#[test]
fn a_disk_with_other_data_is_refused_unless_it_is_named() {
    let site = Site::new();
    site.configure_live("");
    site.blank_disk("large", 3 * GIB);
    for foreign in [
        "echo 'name=photos' | sfdisk --quiet --label gpt small",
        "echo no signature | dd of=small bs=1M seek=2 conv=notrunc",
        "mkfs.ext4 -q small",
    ] {
        site.blank_disk("small", 2 * GIB);
        site.shell(foreign);
        let before = site.head("small");
        site.boot_live(&["large", "small"], "")
            .exits(1)
            .prints("holds other data")
            .prints("flatcar_persist_disk");
        assert!(
            site.head("small") == before && site.head("large").iter().all(|byte| *byte == 0),
            "{foreign}"
        );
    }

    let label = "findmnt -no SOURCE /persist | xargs blkid --probe -o value -s LABEL -s PART_ENTRY_NAME";
    site.configure_live("/dev/../disks/small");
    site.boot_live(&["large"], "").exits(1).prints("there is no disk");
    assert_eq!(
        site.boot_live(&["large", "small"], label).succeeds().stdout,
        "rplay-persist\nrplay-persist\n"
    );

    // A first boot that lost its power before it had made the file system.
    site.configure_live("");
    site.shell("echo 'name=rplay-persist-new' | sfdisk --quiet --label gpt large");
    assert_eq!(site.boot_live(&["large"], label).succeeds().stdout, "rplay-persist\nrplay-persist\n");
}
