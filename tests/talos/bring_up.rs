//! From maintenance mode to a cluster.

use std::os::unix::fs::PermissionsExt;

use super::*;
use crate::lab::talos::Mishap;

#[test]
fn brings_up_a_cluster_and_then_changes_nothing() {
    for options in [Options::default(), talos_1_13(Options::default())] {
        let site = Site::new(options);
        site.phase_a(&[]).succeeds().recap("localhost", "changed=4");
        site.assert_one_cluster();
        assert_eq!(site.lab.events(&["Bootstrap"]), ["cp1 Bootstrap"]);
        for file in ["talos/kubeconfig", "talos/out/known-nodes.json"] {
            assert_eq!(site.project.path(file).metadata().unwrap().permissions().mode() & 0o777, 0o600);
        }

        site.lab.forget_events();
        let kubeconfig = site.project.read("talos/kubeconfig");
        site.phase_a(&[]).succeeds().recap("localhost", "changed=0");
        site.phase_a(&["--check", "--diff"]).succeeds().recap("localhost", "changed=0");
        site.assert_untouched();
        assert_eq!(site.lab.events(&["DryRun"]), [""; 0]);
        assert!(site.project.read("talos/kubeconfig") == kubeconfig);
    }
}

#[test]
fn stops_on_the_example_addresses_before_generating_anything() {
    let project = Project::site();
    for name in ["phase_a", "bootstrap", "upgrade", "reset"] {
        project.rplay(&[&format!("playbooks/talos_{name}.yml")]).exits(2).prints("talos/talconfig.yaml");
    }
    assert_eq!(std::fs::read_dir(project.path("talos")).unwrap().count(), 1);
}

#[test]
fn the_generating_playbook_leaves_the_nodes_alone() {
    let site = Site::new(nodes(1, 0));
    site.run("playbooks/talos_bootstrap.yml", &[]).succeeds();
    assert_eq!(site.lab.events(&[]), [""; 0]);

    // Rendered configs are applied as they are.
    let edited = site.project.read("talos/out/noble-cp1.yaml") + "# edited by hand\n";
    site.project.write("talos/out/noble-cp1.yaml", &edited);
    site.phase_a(&["noble_talos_genconfig=false"]).succeeds();
    assert!(site.running_config("cp1") == Some(edited));
}

#[test]
fn a_dry_run_of_a_new_cluster_writes_and_sends_nothing() {
    let site = Site::new(nodes(1, 1));
    site.phase_a(&["--check", "--diff"]).succeeds().prints("worker1 (new node)");
    std::fs::remove_file(site.project.path("talos/talsecret.yaml")).unwrap();
    site.phase_a(&["--check", "--diff"]).succeeds().prints("unknown until the secrets exist");
    site.lab.power_off("cp1");
    site.phase_a(&["--check"]).succeeds().prints("cp1: unknown (the Talos API does not answer");
    site.assert_untouched();
    assert_eq!(std::fs::read_dir(site.project.path("talos")).unwrap().count(), 1);
}

#[test]
fn a_fresh_clone_with_the_secrets_takes_over_a_running_cluster() {
    let site = Site::running(nodes(1, 1));
    std::fs::remove_dir_all(site.project.path("talos/out")).unwrap();
    site.phase_a(&["--check", "-v"]).succeeds().prints("every node has its config");
    site.phase_a(&[]).succeeds().recap("localhost", "changed=1");
    site.assert_untouched();

    // It has now seen them configured, so a dead one is a failure in a dry run too.
    site.lab.power_off("worker1");
    site.phase_a(&["--check", "noble_talos_connect_timeout=0"]).exits(2).prints("Talos node worker1");
}

#[test]
fn a_config_that_never_arrives_stops_no_other_node_and_is_sent_again() {
    let site = Site::new(nodes(2, 0));
    site.lab.arrange("cp1", "ApplyConfiguration", Mishap::LoseRequest);
    site.phase_a(&["noble_talos_timeout=3"]).exits(2).prints("the config was sent and no reply came");
    site.lab.wait_for_boot("cp2");
    assert!(site.running_config("cp1").is_none() && site.running_config("cp2").is_some());

    site.phase_a(&[]).succeeds();
    site.assert_one_cluster();
}

#[test]
fn a_dead_node_is_named_and_nothing_is_bootstrapped() {
    let site = Site::new(nodes(2, 0));
    site.lab.power_off("cp2");
    site.phase_a(&["noble_talos_connect_timeout=1"])
        .exits(2)
        .prints(&format!("gave up waiting for Talos node cp2 ({}) after 1 s", site.lab.address("cp2")))
        .prints("the Talos API does not answer")
        .prints("check that the node is on");
    assert!(site.lab.etcd_clusters().is_empty());
}

#[test]
fn adds_nodes_without_touching_the_others() {
    let site = Site::new(nodes(2, 1));
    site.project.write(TALCONFIG, site.lab.talconfig(&["cp2"]));
    site.phase_a(&[]).succeeds();
    site.lab.forget_events();

    // The new control plane is first in the talconfig, so it is the one that would be bootstrapped.
    site.add_to_talconfig("");
    site.phase_a(&[]).succeeds();
    let mut changes = site.lab.events(CHANGES);
    changes.sort();
    assert_eq!(changes, ["cp1 ApplyConfiguration", "worker1 ApplyConfiguration"]);
    site.assert_one_cluster();
}

#[test]
fn handles_new_and_configured_nodes_in_one_run() {
    let site = Site::new(nodes(1, 1));
    site.phase_a(&["noble_talos_nodes=cp1"]).succeeds();
    assert!(site.running_config("worker1").is_none());
    site.add_to_talconfig(NEEDS_NO_REBOOT);
    site.phase_a(&["-v"]).succeeds().prints("cp1: needs no reboot, worker1: new node");
    site.assert_one_cluster();
}

#[test]
fn chooses_nodes_by_address_and_file_and_refuses_slips() {
    let site = Site::new(nodes(1, 1));
    site.phase_a(&["noble_talos_nodes=wroker1"]).exits(2).prints("did you mean 'worker1'?");
    site.phase_a(&[r#"{"noble_talos_nodes": []}"#]).exits(2).prints("argument 'nodes' is empty");
    site.assert_untouched();
    let chosen = format!(
        r#"{{"noble_talos_nodes": [{{"ip": "{}", "machine": "noble-cp1.yaml"}}]}}"#,
        site.lab.address("cp1")
    );
    site.phase_a(&[&chosen]).succeeds();
    assert_eq!(site.lab.events(&["ApplyConfiguration"]), ["cp1 ApplyConfiguration"]);
}

#[test]
fn follows_nodes_to_their_final_addresses_when_the_reply_is_lost() {
    let site = Site::new(Options { static_addresses: true, ..nodes(1, 1) });
    let [cp1, worker1] =
        ["cp1", "worker1"].map(|name| site.lab.machine(name, |machine| machine.dhcp_address));
    let addresses =
        format!(r#"{{"noble_talos_maintenance_addresses": {{"cp1": "{cp1}", "worker1": "{worker1}"}}}}"#);
    site.lab.arrange("cp1", "ApplyConfiguration", Mishap::LoseReply);
    site.phase_a(&[&addresses]).succeeds();
    site.assert_one_cluster();
    assert_eq!(site.lab.machine("cp1", |machine| machine.address().to_string()), site.lab.address("cp1"));
    site.phase_a(&[&addresses]).succeeds().recap("localhost", "changed=0");
    assert_eq!(site.lab.events(&["ApplyConfiguration"]).len(), 2);
}

#[test]
fn shows_why_a_node_refuses_its_config() {
    let site = Site::new(nodes(1, 0));
    site.run("playbooks/talos_bootstrap.yml", &[]).succeeds();
    let config = site.project.read("talos/out/noble-cp1.yaml");
    site.project.write(
        "talos/out/noble-cp1.yaml",
        config.replace("dnsDomain: cluster.local", "dnsDomain: not a name"),
    );
    site.phase_a(&["noble_talos_genconfig=false"])
        .exits(2)
        .prints("it refused its config")
        .prints("not a name");
    assert!(site.running_config("cp1").is_none());
}

#[test]
fn configures_new_nodes_together() {
    let site = Site::new(nodes(1, 1));
    // A worker cannot answer before a control plane has signed for it, so one at a time this order would stall.
    site.project.write(TALCONFIG, site.lab.talconfig(&["worker1", "cp1"]));
    site.phase_a(&["noble_talos_timeout=60"]).succeeds();
    site.assert_one_cluster();
}

#[test]
fn a_worker_that_needs_the_vip_is_awaited_after_the_bootstrap() {
    let site = Site::new(nodes(1, 1));
    site.lab.machine("cp1", |machine| machine.hardware.links[0].name = "ens18".to_owned());
    let talconfig = site.use_fixture("vip-without-discovery.yaml");
    site.phase_a(&["noble_talos_timeout=20", "noble_talos_wait_healthy=false"]).succeeds();
    assert!(site.lab.machine("worker1", |machine| machine.listening));

    // A run that ends before the bootstrap leaves a silent worker, with a config that is out of date by the next.
    site.lab.start_afresh();
    site.become_fresh_clone();
    site.phase_a(&["noble_talos_timeout=20", "noble_talos_skip_bootstrap=true"]).succeeds();
    site.project.write(TALCONFIG, talconfig + NEEDS_NO_REBOOT.strip_prefix("patches:\n").unwrap());
    site.phase_a(&["noble_talos_timeout=20"]).succeeds();
    assert!(site.running_config("worker1").unwrap().contains("vm.swappiness"));
}
