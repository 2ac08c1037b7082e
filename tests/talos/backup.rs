//! Backups, and the restores that need no Kubernetes to be judged.

use std::fs;
use std::os::unix::fs::PermissionsExt;

use super::*;
use crate::lab::talos::{Mishap, wait_until};
use crate::support::{run, tool};

pub const BACKUP: &str = "playbooks/talos_backup.yml";
pub const RESTORE: &str = "playbooks/talos_restore.yml";
pub const CONFIRMED: &str = "noble_talos_restore_confirm=noble";

impl Site {
    /// Oldest first, by their paths in the site.
    pub(super) fn backups(&self) -> Vec<String> {
        let files = fs::read_dir(self.project.path("talos/backups")).unwrap();
        let names = files.map(|file| file.unwrap().file_name().into_string().unwrap());
        let mut paths: Vec<_> = names
            .filter(|name| name.starts_with("backup-"))
            .map(|name| format!("talos/backups/{name}"))
            .collect();
        paths.sort();
        paths
    }

    /// For the runs that a test kills, which take no arguments.
    pub(super) fn set_variables(&self, text: &str) {
        self.project.write("inventory/host_vars/localhost/test.yml", text);
    }

    pub(super) fn wipe(&self, name: &str) {
        self.lab.power_cycle(name, |machine| machine.wipe());
    }

    /// The machine goes on working, and its Talos API is out of rplay's reach.
    pub(super) fn while_cut_off<T>(&self, name: &str, work: impl FnOnce() -> T) -> T {
        let listener = self.lab.machine(name, |machine| machine.listener.send_replace(None));
        let result = work();
        self.lab.machine(name, |machine| machine.listen(listener));
        self.lab.wait_for_boot(name);
        result
    }
}

#[test]
fn a_backup_is_whole_and_private_and_a_fresh_checkout_needs_nothing_else() {
    let site = Site::new(nodes(1, 1));
    let project = &site.project;
    project.write("talos/talenv.yaml", "SWAPPINESS: '7'\n").write(".env", "TOKEN=planted\n");
    project.write("talos/patches/swap.yaml", "machine: {sysctls: {vm.swappiness: '${SWAPPINESS}'}}\n");
    site.add_to_talconfig("patches: ['@patches/swap.yaml']\n");
    site.phase_a(&[]).succeeds();
    site.lab.forget_events();
    site.run(BACKUP, &["--check"]).succeeds().recap("localhost", "changed=1");
    assert!(!project.path("talos/backups").exists());

    // Neither a failed nor a killed backup pushes out a good one, and nor does a file from the future the new one.
    site.set_variables("noble_talos_backup_keep: 1\nnoble_talos_connect_timeout: 20\n");
    project.write("talos/backups/backup-noble-29990101T000000.000Z.tar.gz", "");
    site.run(BACKUP, &[]).succeeds();
    let first = site.backups();
    assert!(first.len() == 1 && !first[0].contains("2999"), "{first:?}");
    site.lab.faults("cp1", |faults| faults.damaged_snapshot = true);
    site.run(BACKUP, &[]).exits(2).prints("does not match its checksum");
    site.lab.faults("cp1", |faults| faults.damaged_snapshot = false);
    site.kill_during(BACKUP, "cp1", "EtcdSnapshot", Mishap::Hang);
    site.run(BACKUP, &["noble_talos_backup_keep=0"]).exits(2).prints("at least 1");
    site.run(BACKUP, &["noble_talos_backup_recipients=age1slip"]).exits(2).prints("not an age public key");
    assert_eq!((site.backups(), site.snapshots()), (first.clone(), 1));
    assert_eq!(fs::metadata(project.path(&first[0])).unwrap().permissions().mode() & 0o777, 0o600);

    // The real programs open it, and Git passes it over.
    let shell =
        |script: &str| run(project.command("sh").env("AGE", tool("age")).args(["-c", script])).succeeds();
    let key = project.home().join("key.txt");
    run(project.command(tool("age-keygen")).arg("-o").arg(&key)).succeeds();
    let recipient = run(project.command(tool("age-keygen")).arg("-y").arg(&key)).succeeds().stdout;
    site.run(BACKUP, &["noble_talos_backup_keep=2", &format!("noble_talos_backup_recipients={recipient}")])
        .succeeds();
    let encrypted = site.backups().pop().unwrap();
    shell(&format!("$AGE -d -i ~/key.txt {encrypted} | tar tz"))
        .prints("etcd.snapshot")
        .prints("talos/patches/swap.yaml")
        .prints("site/.env")
        .never_prints("talos/out");
    shell("git init -q . && git status --short -uall talos/backups").never_prints("backup-");

    site.run(RESTORE, &[CONFIRMED]).exits(2).prints("found no age key");
    fs::create_dir_all(project.home().join(".config/sops/age")).unwrap();
    fs::copy(&key, project.home().join(".config/sops/age/keys.txt")).unwrap();
    site.run(RESTORE, &[CONFIRMED]).exits(2).prints("nothing was restored: etcd has a quorum");
    site.assert_untouched();

    // Another cluster of the same name, and even at the same endpoint.
    site.wipe("cp1");
    site.lab.forget_events();
    let other = Site::new(nodes(1, 0));
    // That version's secrets have no RSA key, which is slow to make.
    let generate = "gen secrets --force --talos-version v1.6 -o talos/talsecret.yaml";
    run(other.project.command(tool("talosctl")).args(generate.split(' '))).succeeds();
    other.replace_in_talconfig(&other.lab.endpoint(), &site.lab.endpoint());
    other.phase_a(&[]).succeeds();
    other.run(BACKUP, &[]).succeeds();
    let foreign = format!("noble_talos_restore_from={}", other.project.path(&other.backups()[0]).display());
    site.run(RESTORE, &[CONFIRMED, &foreign]).exits(2).prints("another cluster's backup: its Kubernetes CA");
    let whole = fs::read(project.path(&first[0])).unwrap();
    project.write("cut.tar.gz", &whole[..whole.len() - 5]);
    site.run(RESTORE, &[CONFIRMED, "noble_talos_restore_from=cut.tar.gz"])
        .exits(2)
        .prints("cut.tar.gz is damaged");
    site.run(RESTORE, &[CONFIRMED]).exits(2).prints("-e noble_talos_reinstalled=cp1");
    site.become_fresh_clone();
    fs::remove_file(project.path("talos/talsecret.yaml")).unwrap();
    site.run(RESTORE, &[CONFIRMED, &foreign]).exits(2).prints("has another Talos CA");
    assert!(!project.path("talos/talsecret.yaml").exists());
    site.assert_untouched();

    // The shipped site, and the one file.
    let Site { lab, project: old } = site;
    let fresh = Site { lab, project: Project::site() };
    let example = fresh.project.read(TALCONFIG);
    fresh.lab.configure(&fresh.project);
    fresh.project.write(TALCONFIG, &example).copy(&old.path(&encrypted), &encrypted);
    fresh.project.copy(&old.home().join(".config"), "../home/.config");
    fresh.run(RESTORE, &[CONFIRMED, "--check"]).succeeds().prints("talos/talsecret.yaml");
    assert_eq!(fresh.project.read(TALCONFIG), example);
    fresh.run(RESTORE, &[CONFIRMED]).succeeds();
    assert_eq!(
        (fresh.project.read(".env"), fresh.project.read("talos/talsecret.yaml")),
        (old.read(".env"), secrets().to_owned())
    );
    assert!(
        fresh.lab.etcd_origin().is_some() && fresh.running_config("cp1").unwrap().contains("vm.swappiness")
    );
    assert_eq!(fresh.lab.events(&["ServiceRestart"]), ["worker1 ServiceRestart"]);
}

#[test]
fn restores_a_lone_survivor_and_survives_kills_on_the_way() {
    let site = Site::running(Options { talos_version: "v1.14.0", ..nodes(3, 0) });
    site.run(BACKUP, &[]).succeeds();
    site.set_variables("noble_talos_connect_timeout: 1\n");
    let lost = "noble_talos_lost=cp2,cp3";

    // It only looks dead: the one that answers has no etcd, and the others work.
    site.lab.faults("cp1", |faults| faults.etcd_stuck = true);
    let refused =
        site.while_cut_off("cp2", || site.while_cut_off("cp3", || site.run(RESTORE, &[CONFIRMED, lost])));
    refused.exits(2).prints("etcd has a quorum, as cp1");
    site.lab.faults("cp1", |faults| faults.etcd_stuck = false);

    site.lab.power_off("cp2");
    site.lab.power_off("cp3");
    site.run(BACKUP, &[]).exits(2).prints("found no working etcd");
    site.run(RESTORE, &[CONFIRMED]).exits(2).prints("-e noble_talos_lost=cp2");
    site.run(RESTORE, &[lost]).exits(2).prints("Nothing was restored");
    site.typing(&[RESTORE, "-e", lost], "yes")
        .exits(2)
        .prints("cp1: saves a copy of its etcd here, then wipes EPHEMERAL");
    site.run(RESTORE, &[CONFIRMED, lost, "--check"]).succeeds();
    assert_eq!(site.lab.events(CHANGES), ["cp2 down", "cp3 down"]);

    // The others come back while it waits, as after a power cut.
    site.set_variables("noble_talos_restore_confirm: noble\nnoble_talos_lost: [cp2, cp3]\n");
    site.lab.forget_events();
    let waiting = site.start(RESTORE);
    wait_until("it has looked twice", || site.lab.events(&["EtcdStatus"]).len() > 1);
    site.lab.power_cycle("cp2", |_| {});
    assert!(
        String::from_utf8(waiting.wait_with_output().unwrap().stdout).unwrap().contains("etcd has a quorum")
    );
    site.lab.power_off("cp2");
    assert_eq!(site.lab.events(&["Reset"]), [""; 0]);

    site.set_variables(
        "noble_talos_restore_confirm: noble\nnoble_talos_lost: [cp2, cp3]\nnoble_talos_connect_timeout: 1\n",
    );
    site.lab.machine("cp1", |machine| machine.hardware.add_partition("ETCD", "/dev/sda", true));
    site.kill_during(RESTORE, "cp1", "Reset", Mishap::HangAfterActing);
    site.kill_during(RESTORE, "cp1", "EtcdRecover", Mishap::Hang);
    assert_eq!(site.snapshots(), 2, "the backup, and what the survivor held");
    let whole = site.project.read(TALCONFIG);
    site.project.write(TALCONFIG, site.lab.talconfig(&["cp1"]));
    site.phase_a(&[]).exits(2).prints("a restore broke off, so no empty etcd was started");
    site.project.write(TALCONFIG, whole);
    site.kill_during(RESTORE, "cp1", "Bootstrap", Mishap::Hang);
    site.kill_during(RESTORE, "cp1", "Bootstrap", Mishap::HangAfterActing);
    site.run(RESTORE, &[]).succeeds().prints("cp2 and cp3 must not boot with the old etcd data");
    assert_eq!(site.lab.events(&["Reset", "Bootstrap"]), ["cp1 Reset", "cp1 Bootstrap"]);
    assert!(site.lab.etcd_origin().is_some() && site.lab.etcd_clusters()[1..] == [["cp1"]]);
    site.run(RESTORE, &[]).exits(2).prints("etcd has a quorum");

    // They boot after all, and form the old etcd again.
    site.lab.power_cycle("cp2", |_| {});
    site.lab.power_cycle("cp3", |_| {});
    site.remove("cp2", &[]).exits(2).prints("are in different etcd clusters");
    site.lab.expect_outage();
    site.remove("cp2,cp3", &["noble_talos_connect_timeout=20"]).succeeds();
    site.phase_a(&["noble_talos_connect_timeout=20"]).succeeds();
    assert_eq!(site.lab.etcd_clusters()[1..], [["cp1", "cp2", "cp3"]]);
}
