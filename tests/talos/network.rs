//! Changes to a node's network, and workers that only the control planes reach.

use std::time::Duration;

use super::*;
use crate::lab::talos::{Mishap, Stage, wait_until};

const QUICKLY: &str = "noble_talos_try_timeout=4";
const SENT: &[&str] = &["Try", "reverts", "ApplyConfiguration", "down"];

impl Site {
    /// Rewrites the talconfig with `link` in place of one node's eth0. `ADDRESS` stands for its address.
    fn set_link(&self, name: &str, link: &str) {
        let address = self.lab.address(name);
        self.add_to_talconfig("");
        self.replace_in_talconfig(
            &format!("interface: eth0\n        addresses: [{address}/24]"),
            &link.replace("ADDRESS", &address),
        );
        self.lab.forget_events();
    }

    fn saved_config(&self, name: &str) -> Option<String> {
        self.lab.machine(name, |machine| Some(machine.saved.as_ref()?.text.clone()))
    }
}

/// Three running control planes and some workers, with `extra` in their talconfig.
fn with_static_addresses(workers: u8, extra: &str) -> Site {
    let site = Site::new(Options { static_addresses: true, ..nodes(3, workers) });
    site.add_to_talconfig(extra);
    let dhcp = |name: String| format!("{name}: {}", site.lab.machine(&name, |machine| machine.dhcp_address));
    let addresses = Vec::from_iter(site.lab.names().into_iter().map(dhcp)).join(", ");
    site.phase_a(&[&format!("{{noble_talos_maintenance_addresses: {{{addresses}}}}}")]).succeeds();
    site
}

#[test]
fn a_network_is_kept_only_once_the_node_answers_with_it() {
    let site = with_static_addresses(1, "");
    let before = ["cp1", "worker1"].map(|name| site.running_config(name));

    // The API answers, and etcd's other members do not hear it.
    site.set_link("cp1", "{interface: eth0, addresses: [ADDRESS/24], mtu: 9000}");
    site.phase_a(&["--check", "--diff"]).succeeds().prints("its new network is tried first");
    site.phase_a(&[QUICKLY])
        .exits(2)
        .prints("its etcd has lost the other members; it was not kept")
        .prints("the log of controller-runtime on cp1 ends");
    assert_eq!(site.lab.events(SENT), ["cp1 Try", "cp1 reverts"]);
    // To the run after a kill, that etcd must not look as if it had been down all along.
    site.project.write("inventory/host_vars/localhost/try.yml", "noble_talos_try_timeout: 12\n");
    site.kill_during(PHASE_A, "cp1", "Try", Mishap::HangAfterActing);
    site.phase_a(&[QUICKLY]).exits(2).prints("its etcd has lost the other members; it was not kept");
    assert!(site.running_config("cp1") == before[0] && site.saved_config("cp1") == before[0]);

    // The old network answers for a moment. A run that is killed then leaves a node that comes back by itself,
    // and a lost reply must not cause a second try, after which Talos would go back to the first.
    site.set_link("worker1", "{interface: eth9, addresses: [ADDRESS/24]}");
    let settings = "noble_talos_check_hardware: false\nnoble_talos_try_timeout: 4\n";
    site.project.write("inventory/host_vars/localhost/try.yml", settings);
    site.kill_during(PHASE_A, "worker1", "Try", Mishap::HangAfterActing);
    wait_until("it is cut off", || site.lab.machine("worker1", |machine| !machine.listening));
    site.lab.arrange("worker1", "Try", Mishap::LoseReply);
    site.phase_a(&["noble_talos_connect_timeout=1"]).exits(2).prints("did not work within 4 s");
    assert_eq!(site.lab.events(SENT), ["worker1 Try", "worker1 reverts"].repeat(2));
    assert!(site.running_config("worker1") == before[1] && site.saved_config("worker1") == before[1]);

    // A good one that a killed run has left unsaved is checked, and kept.
    site.set_link("worker1", "{interface: eth0, addresses: [ADDRESS/24], mtu: 1400}");
    site.project.write("inventory/host_vars/localhost/try.yml", "noble_talos_try_timeout: 600\n");
    site.kill_during(PHASE_A, "worker1", "Try", Mishap::HangAfterActing);
    site.phase_a(&[QUICKLY]).succeeds();
    assert_eq!(site.lab.events(SENT), ["worker1 Try", "worker1 ApplyConfiguration"]);
    assert!(site.saved_config("worker1").unwrap().contains("mtu: 1400"));

    // A new address, together with a change that Talos cannot try.
    let (old, new) = (site.lab.address("worker1"), site.lab.network_address(77));
    site.project.write(TALCONFIG, site.lab.talconfig(&site.lab.names()).replace(&old, &new) + NEEDS_A_REBOOT);
    site.lab.forget_events();
    site.phase_a(&[QUICKLY, "noble_talos_nodes=worker1"]).succeeds();
    let expected =
        ["Try", "ApplyConfiguration", "ApplyConfiguration", "down"].map(|it| format!("worker1 {it}"));
    assert_eq!(site.lab.events(SENT), expected);
    assert_eq!(site.lab.machine("worker1", |machine| machine.address().to_string()), new);
    assert!(!site.project.read("talos/out/known-nodes.json").contains(&format!("\"{old}\"")));
}

#[test]
fn an_etcd_that_is_slow_to_rejoin_does_not_let_the_bad_network_in() {
    let site = with_static_addresses(0, "");
    let before = site.saved_config("cp1");
    site.lab.machine("cp1", |machine| machine.delays.rejoin = Duration::from_secs(3));
    site.set_link("cp1", "{interface: eth0, addresses: [ADDRESS/24], mtu: 9000}");
    let is_refused = || {
        site.phase_a(&[QUICKLY, "noble_talos_timeout=30"])
            .exits(2)
            .prints("its etcd has lost the other members; it was not kept")
            .prints("the log of controller-runtime on cp1 ends");
        assert!(site.saved_config("cp1") == before);
    };
    is_refused();
    assert!(site.lab.has_quorum("cp1"), "the run ended before etcd was back");

    site.project.write("inventory/host_vars/localhost/try.yml", "noble_talos_try_timeout: 4\n");
    site.lab.forget_events();
    site.kill_during(PHASE_A, "cp1", "Try", Mishap::HangAfterActing);
    wait_until("it is taken back", || !site.lab.events(&["reverts"]).is_empty());
    is_refused();

    // An etcd that stays cut off does not stand in the way of its cure.
    site.phase_a(&["noble_talos_try_timeout=0", "noble_talos_timeout=1"]);
    wait_until("it is cut off", || !site.lab.has_quorum("cp1"));
    site.set_link("cp1", "{interface: eth0, addresses: [ADDRESS/24]}");
    site.phase_a(&["noble_talos_try_timeout=9"]).succeeds().prints("it has no leader");
    assert!(site.saved_config("cp1") == before);
}

#[test]
fn a_kill_does_not_lose_the_reboot_that_takes_etcd_to_a_new_address() {
    let site = with_static_addresses(
        0,
        "controlPlane: {patches: ['cluster: {etcd: {advertisedSubnets: [127.0.0.0/8]}}']}\n",
    );
    site.replace_in_talconfig(&site.lab.address("cp3"), &site.lab.network_address(78));
    site.project.write("inventory/host_vars/localhost/try.yml", "noble_talos_try_timeout: 12\n");
    site.lab.forget_events();
    site.kill_during(PHASE_A, "cp3", "ApplyConfiguration", Mishap::HangAfterActing);
    assert_eq!(site.lab.events(SENT), ["cp3 Try", "cp3 ApplyConfiguration"]);
    site.phase_a(&[]).succeeds();
    site.phase_a(&[]).succeeds();
    assert_eq!(site.lab.events(&["down"]), ["cp3 down"]);
}

#[test]
fn a_worker_behind_the_control_planes_is_reached_through_them() {
    let site = Site::running(nodes(1, 1));
    let firewall = format!(
        "ingressFirewall:\n    defaultAction: accept\n    rules:\n      - {{name: api, portSelector: \
         {{ports: [50000], protocol: tcp}}, ingress: [{{subnet: {}/24}}]}}\n",
        site.lab.network_address(0)
    );
    site.add_to_talconfig(&format!("controlPlane:\n  {firewall}"));
    site.phase_a(&[QUICKLY]).exits(2).prints("the node answers with its previous config");
    site.add_to_talconfig(&format!("worker:\n  {firewall}"));
    site.phase_a(&["noble_talos_try_timeout=9"]).succeeds().prints("answers only through the control planes");

    site.lab.forget_events();
    let worker = format!("nodes: ['{}']", site.lab.address("worker1"));
    site.module("facts", &worker, &[]).succeeds().prints("configured").prints("worker1");
    site.module("reboot", &format!("{worker}, drain: false, check_kubernetes: false"), &[]).succeeds();
    assert_eq!(site.lab.events(CHANGES), ["worker1 Reboot", "worker1 down"]);

    // It must go while there is still a way to it, and then stays out of this machine's sight.
    site.lab.faults("worker1", |faults| faults.out_of_reach = true);
    site.lab.forget_events();
    site.lab.expect_outage();
    site.run("playbooks/talos_reset.yml", &["noble_talos_reset_confirm=noble"]).succeeds();
    assert_eq!(
        site.lab.events(&["Reset", "down"]),
        ["worker1 Reset", "worker1 down", "cp1 Reset", "cp1 down"]
    );
    assert_eq!(site.lab.machine("worker1", |machine| machine.stage), Stage::Maintenance);
}
