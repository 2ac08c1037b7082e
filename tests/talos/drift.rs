//! What a dry run and the doctor must notice, also in a fresh clone.

use super::*;
use crate::lab::talos::Machine;

const DRIFT_CHECK: [&str; 2] = ["--check", "--fail-on-change"];

#[test]
fn another_talos_image_is_drift() {
    let site = Site::running(nodes(1, 0));
    site.replace_in_talconfig("v1.12.6", "v1.12.7");
    let remedy = "cp1 runs Talos v1.12.6, not v1.12.7: run playbooks/talos_upgrade.yml";
    site.phase_a(&[]).succeeds().prints(remedy);
    site.phase_a(&DRIFT_CHECK).exits(10).prints(remedy);
    site.phase_a(&[]).succeeds().recap("localhost", "changed=0");
    site.lab.expect_outage();
    site.run(upgrade::UPGRADE, &[]).succeeds();
    site.phase_a(&DRIFT_CHECK).succeeds();
}

#[test]
fn a_node_that_the_talconfig_has_lost_is_drift() {
    const NO_DISCOVERY: &str = "patches:\n  - |-\n    cluster: {discovery: {enabled: false}}\n";
    for patch in ["", NO_DISCOVERY] {
        let site = Site::new(nodes(3, 1));
        site.add_to_talconfig(patch);
        site.phase_a(&[]).succeeds();
        site.project.write(TALCONFIG, site.lab.talconfig(&["cp1", "cp2"]) + patch);
        let named = |name: &str| format!("{name} ({}) is in the cluster and not in", site.lab.address(name));
        site.phase_a(&[]).succeeds().prints(&named("worker1"));
        site.phase_a(&DRIFT_CHECK)
            .exits(10)
            .prints(&named("cp3"))
            .prints(&named("worker1"))
            .prints("talos_remove.yml");
    }
}

#[test]
fn a_dry_run_with_a_mistyped_talosconfig_fails() {
    let project = Project::new();
    for task in ["upgrade: {", "reset: {confirm: noble, ", "reboot: {", "etcd_snapshot: {path: saved/, "] {
        let task = format!("{{rplay.talos.{task}talosconfig: talosconfg}}}}");
        let playbook = format!("- {{hosts: localhost, gather_facts: false, tasks: [{task}]}}");
        project.play(&playbook, &["--check"]).exits(2).prints("cannot read").prints("talosconfg");
    }
}

#[test]
fn a_clone_and_its_secrets_are_enough() {
    let site = Site::running(nodes(3, 0));
    site.become_fresh_clone();
    let files = || std::fs::read_dir(site.project.path("talos")).unwrap().count();
    let before = files();
    let doctor = || site.project.rplay(&["doctor", "-e", "noble_k8s_api_server_auto_fallback=false"]);
    doctor().prints("ok      Talos node cp3 is configured").never_prints("another cluster");
    site.phase_a(&DRIFT_CHECK).succeeds();
    site.run(upgrade::UPGRADE, &DRIFT_CHECK).succeeds();
    site.run(reset::RESET, &["--check", reset::CONFIRMED, "noble_talos_nodes=cp3"])
        .succeeds()
        .recap("localhost", "changed=1");
    site.add_to_talconfig(NEEDS_NO_REBOOT);
    site.phase_a(&DRIFT_CHECK).exits(10);

    // There is no record of cp3 here, but etcd knows it.
    site.lab.power_cycle("cp3", Machine::wipe);
    let wiped = format!("problem Talos node cp3 at {} was in the cluster", site.lab.address("cp3"));
    doctor().prints(&wiped).prints("noble_talos_reinstalled=cp3");
    assert_eq!(files(), before);
    site.phase_a(&[]).exits(2).prints("it was configured before");
    assert_eq!(site.lab.events(&["ApplyConfiguration", "Reset"]), [""; 0]);
}

#[test]
fn git_ignores_secrets_wherever_they_are_written() {
    let site = Site::new(nodes(1, 0));
    site.project.write("other/talconfig.yaml", site.project.read(TALCONFIG));
    std::fs::remove_dir_all(site.project.path("talos")).unwrap();
    let folder = format!("noble_talos_dir={}", site.project.path("other").display());
    site.phase_a(&[&folder]).succeeds();
    let save = "- {hosts: localhost, gather_facts: false, tasks: [{rplay.talos.etcd_snapshot: \
                {talosconfig: other/out/talosconfig, path: '{{ item }}'}, loop: [other/backups/, 'other/a [1].db']}]}";
    site.project.play(save, &[]).succeeds();
    let git =
        |line: &str| crate::support::run(site.project.command("git").args(line.split(' '))).succeeds().stdout;
    git("init");
    let mut files: Vec<_> =
        git("ls-files --others --exclude-standard other").lines().map(str::to_owned).collect();
    files.retain(|file| !file.ends_with("/.gitignore"));
    assert_eq!(files, ["other/out/known-nodes.json", "other/talconfig.yaml"]);
}
