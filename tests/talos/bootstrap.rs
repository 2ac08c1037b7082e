//! Bootstrap happens once, on one node.

use super::*;
use crate::lab::talos::{Code, Machine, Mishap, Status};

/// Configured nodes without an etcd.
fn configured(options: Options) -> Site {
    let site = Site::new(options);
    site.phase_a(&["noble_talos_skip_bootstrap=true"]).succeeds();
    assert_eq!(site.lab.events(&["Bootstrap"]), [""; 0]);
    site.lab.names().iter().for_each(|name| site.lab.wait_for_boot(name));
    site.lab.forget_events();
    site
}

impl Site {
    fn bootstrap_on(&self, name: &str, timeout: u32) -> Run {
        self.module("bootstrap", &format!("node: {}, timeout: {timeout}", self.lab.address(name)), &[])
    }
}

#[test]
fn too_early_is_tried_again_on_the_same_node() {
    let site = configured(nodes(2, 0));
    for text in ["bootstrap is not available yet", "time is not in sync yet"] {
        site.lab.arrange(
            "cp2",
            "Bootstrap",
            Mishap::Refuse(Status(Code::FailedPrecondition, text.to_owned())),
        );
    }
    site.phase_a(&[&format!("noble_talos_bootstrap_node_ip={}", site.lab.address("cp2"))]).succeeds();
    assert_eq!(site.lab.events(&["Bootstrap"]), ["cp2 Bootstrap"]);
    assert!(site.lab.machine("cp2", |machine| machine.faults.mishaps.is_empty()));
    site.assert_one_cluster();
}

#[test]
fn twice_is_once_even_when_the_reply_is_lost() {
    let site = configured(nodes(2, 0));
    site.lab.arrange("cp1", "Bootstrap", Mishap::LoseReply);
    site.bootstrap_on("cp1", 60).succeeds().recap("localhost", "changed=1");
    for name in ["cp1", "cp2"] {
        site.bootstrap_on(name, 60).succeeds().recap("localhost", "changed=0");
    }
    assert_eq!(site.lab.events(&["Bootstrap"]), ["cp1 Bootstrap"]);
    site.assert_one_cluster();
}

#[test]
fn a_worker_is_refused() {
    for options in [nodes(1, 1), talos_1_13(nodes(1, 1))] {
        let site = configured(options);
        site.bootstrap_on("worker1", 60).exits(2).prints("it is a worker");
        site.assert_untouched();

        // Told that the worker is a control plane, rplay learns better from the node's refusal.
        let mislabelled =
            format!("cluster_nodes: [{{address: {}, role: controlplane}}]", site.lab.address("worker1"));
        site.module("bootstrap", &mislabelled, &[]).exits(2).prints("control plane node");
        assert_eq!(site.lab.events(&["Bootstrap"]), ["worker1 Bootstrap"]);
        site.phase_a(&[]).succeeds();
        site.assert_one_cluster();
    }
}

#[test]
fn waits_for_every_control_plane_and_says_for_what() {
    let site = configured(nodes(2, 0));
    site.lab.faults("cp2", |faults| faults.no_time_sync = true);
    site.bootstrap_on("cp1", 1).exits(2).prints("Waiting for time sync");
    site.lab.power_off("cp2");
    site.bootstrap_on("cp1", 1).exits(2).prints("say whether it holds etcd data").prints("does not answer");
    assert_eq!(site.lab.events(&["Bootstrap"]), [""; 0]);
}

#[test]
fn a_cluster_whose_etcd_is_down_is_not_bootstrapped_again() {
    let site = Site::running(nodes(3, 0));
    for name in ["cp2", "cp3"] {
        site.lab.faults(name, |faults| faults.etcd_stuck = true);
    }
    site.lab.power_cycle("cp1", Machine::wipe);
    site.phase_a(&["noble_talos_reinstalled=cp1", "noble_talos_nodes=cp1", "noble_talos_wait_healthy=false"])
        .succeeds();
    assert_eq!(site.lab.events(&["Bootstrap"]), [""; 0]);

    for name in ["cp2", "cp3"] {
        site.lab.faults(name, |faults| faults.etcd_stuck = false);
    }
    site.phase_a(&[]).succeeds();
    site.assert_one_cluster();
}

#[test]
fn a_bootstrap_that_has_not_taken_effect_bars_every_other_node() {
    let site = configured(nodes(2, 0));
    site.lab.faults("cp1", |faults| faults.etcd_stuck = true);
    site.bootstrap_on("cp1", 1)
        .exits(2)
        .prints("gave up waiting for etcd to start")
        .prints("etcd is Preparing");
    site.bootstrap_on("cp2", 60).exits(2).prints("could start a second cluster");
    site.lab.faults("cp1", |faults| faults.etcd_stuck = false);
    site.phase_a(&[]).succeeds();
    site.assert_one_cluster();
}

#[test]
fn a_control_plane_that_the_talconfig_has_lost_still_counts() {
    const NO_DISCOVERY: &str = "patches:\n  - |-\n    cluster: {discovery: {enabled: false}}\n";
    // First only rplay's record knows of cp1, and then only cp2's discovery does.
    for (patch, keeps_record) in [(NO_DISCOVERY, true), ("", false)] {
        let site = Site::new(nodes(2, 0));
        site.project.write(TALCONFIG, site.lab.talconfig(&["cp1"]) + patch);
        site.phase_a(&[]).succeeds();
        site.lab.faults("cp1", |faults| faults.etcd_stuck = true);
        if !keeps_record {
            std::fs::remove_file(site.project.path("talos/out/known-nodes.json")).unwrap();
        }
        site.project.write(TALCONFIG, site.lab.talconfig(&["cp2"]) + patch);
        site.phase_a(&["noble_talos_wait_healthy=false"]).succeeds();
        assert_eq!(site.lab.events(&["Bootstrap"]), ["cp1 Bootstrap"]);
    }
}
