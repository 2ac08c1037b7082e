//! A node's kubelet and static pods run a new config late, or not at all.

use std::time::Duration;

use super::*;
use crate::lab::talos::{Mishap, wait_until};

const BAD_FLAG: &str = "extraArgs: {no-such-flag: 'true'}";

fn patch(text: &str) -> String {
    format!("patches:\n  - |-\n    {}\n", text.replace('\n', "\n    "))
}

#[test]
fn a_config_that_a_program_cannot_run_is_put_back() {
    let site = Site::running(nodes(3, 1));
    let before = site.running_config("cp1");
    for ((text, complaint), log) in [
        (format!("cluster: {{apiServer: {{{BAD_FLAG}}}}}"), "kube-apiserver is not ready (CrashLoopBackOff)"),
        (format!("cluster: {{scheduler: {{{BAD_FLAG}}}}}"), "kube-scheduler is not ready"),
        (format!("machine: {{kubelet: {{{BAD_FLAG}}}}}"), "kubelet is not healthy"),
        (
            "cluster: {apiServer: {extraArgs: {tls-cert-file: a}}}".to_owned(),
            "has not been given the new config",
        ),
        (
            format!("cluster: {{apiServer: {{{BAD_FLAG}}}}}\nmachine: {{env: {{A: b}}}}"),
            "kube-apiserver is not ready",
        ),
    ]
    .into_iter()
    .zip(["kube-apiserver", "kube-scheduler", "kubelet", "controller-runtime", "kube-apiserver"])
    {
        site.add_to_talconfig(&patch(&text));
        site.lab.forget_events();
        site.phase_a(&["noble_talos_timeout=8"])
            .exits(2)
            .prints(complaint)
            .prints("its previous config was put back, and works")
            .prints("untouched: cp2, cp3, worker1")
            .prints(&format!("the log of {log} on cp1 ends"))
            .prints(if text.contains(BAD_FLAG) { "unknown flag: --no-such-flag" } else { "routine line 40" });
        assert_eq!(site.lab.events(&["ApplyConfiguration"]), ["cp1 ApplyConfiguration"; 2], "{text}");
        assert!(site.running_config("cp1") == before);
    }
}

#[test]
fn a_run_that_was_killed_after_a_bad_flag_does_not_pass_it_on() {
    let site = Site::running(nodes(3, 0));
    let bad = patch(&format!("cluster: {{apiServer: {{{BAD_FLAG}}}}}"));
    site.add_to_talconfig(&bad);
    // Talos will go on reporting the old API server as ready.
    std::thread::sleep(Duration::from_secs(1));
    site.lab.machine("cp1", |machine| machine.delays.refresh = Duration::from_secs(3600));
    site.kill_during(PHASE_A, "cp1", "ApplyConfiguration", Mishap::HangAfterActing);
    wait_until("its API server is down", || !site.lab.serves_api("cp1"));
    site.phase_a(&["noble_talos_timeout=3"]).exits(2).prints("did not restart the API server of cp2");
    assert_eq!(site.lab.events(CHANGES), ["cp1 ApplyConfiguration"]);

    // The cure needs no healthy cluster.
    site.lab.machine("cp1", |machine| machine.delays.refresh = Duration::from_millis(300));
    site.add_to_talconfig("");
    site.phase_a(&[]).succeeds();
    assert!(site.lab.serves_api("cp1"));
}

#[test]
fn a_rebooted_control_plane_has_its_api_server_back_before_the_next_goes_down() {
    let site = Site::running(nodes(3, 0));
    for name in site.lab.names() {
        site.lab.machine(&name, |machine| machine.delays.pod_poll = Duration::from_secs(4));
    }
    site.module("reboot", "drain: false, check_kubernetes: false", &[]).succeeds();
    site.lab.assert_unharmed();
}

#[test]
fn a_change_that_talos_reads_only_at_boot_gets_its_reboot() {
    let site = Site::new(Options { talos_version: "v1.14.0", ..nodes(1, 0) });
    let whole = site.use_fixture("file-needs-reboot.yaml");
    site.phase_a(&[]).succeeds();
    site.lab.expect_outage();
    let booted_with = || site.lab.machine("cp1", |machine| machine.booted_with.clone().unwrap().text);
    site.project.write(TALCONFIG, &whole);
    site.phase_a(&["--check", "--diff"]).succeeds().prints("cp-1 (needs a reboot)");

    // A run that ends between the config and the reboot is taken up again.
    site.kill_during(PHASE_A, "cp1", "Reboot", Mishap::Hang);
    site.phase_a(&[]).succeeds().recap("localhost", "changed=1");
    assert!(booted_with().contains("/var/etc/example.conf"));

    site.lab.forget_events();
    site.project.write(TALCONFIG, whole + NEEDS_NO_REBOOT);
    site.phase_a(&[]).succeeds();
    assert_eq!(site.lab.events(CHANGES), ["cp1 ApplyConfiguration"]);
}

#[test]
fn etcd_gets_its_new_flags_although_talos_asks_for_no_reboot() {
    let site = Site::running(nodes(1, 0));
    site.lab.expect_outage();
    site.add_to_talconfig(&patch("cluster: {etcd: {extraArgs: {election-timeout: '5000'}}}"));
    site.phase_a(&[]).succeeds();
    assert!(
        site.lab.machine("cp1", |machine| machine
            .booted_with
            .clone()
            .unwrap()
            .text
            .contains("election-timeout"))
    );
}

#[test]
fn a_kubelet_whose_certificate_awaits_approval_does_not_hold_up_the_cluster() {
    let site = Site::new(nodes(1, 0));
    site.add_to_talconfig(&patch("machine: {kubelet: {extraArgs: {rotate-server-certificates: 'true'}}}"));
    site.phase_a(&["noble_talos_timeout=20"]).succeeds();
    assert!(site.lab.machine("cp1", |machine| machine.components.statuses.is_empty()));
}

#[test]
fn one_of_two_control_planes_is_not_taken_down() {
    let site = Site::running(nodes(2, 0));
    site.add_to_talconfig(NEEDS_A_REBOOT);
    site.phase_a(&[]).exits(2).prints("etcd has two members");
    site.module("reboot", "drain: false, check_kubernetes: false", &[])
        .exits(2)
        .prints("etcd has two members");
    site.assert_untouched();
}

#[test]
fn the_shipped_site_keeps_etcd_off_the_address_of_kube_vip() {
    let site = Site::new(nodes(3, 1));
    // These machines are not VMs that rplay made, so the worker gets the edit that the docs ask for.
    let shipped = std::fs::read_to_string(repository().join(TALCONFIG))
        .unwrap()
        .replace(r#"installDiskSelector: {wwid: "naa.572706c*00"}"#, "installDisk: /dev/sda");
    site.project.write(
        TALCONFIG,
        shipped.replace("192.0.2.", site.lab.network_address(0).strip_suffix('0').unwrap()),
    );
    site.phase_a(&[]).succeeds();
    site.lab.machine("cp1", |machine| machine.floating_address = site.lab.network_address(9).parse().ok());
    assert_eq!(site.lab.peer_address("cp1"), site.lab.address("cp1"));
}
