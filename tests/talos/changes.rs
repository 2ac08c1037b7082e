//! Changing the configs of a running cluster.

use super::*;
use crate::lab::talos::{Harm, KUBERNETES_VERSION, Mishap};

#[test]
fn reboots_one_node_at_a_time_and_only_when_it_must() {
    let site = Site::running(nodes(3, 1));
    site.add_to_talconfig(NEEDS_NO_REBOOT);
    site.phase_a(&[]).succeeds();
    assert_eq!(site.lab.events(&["down"]), [""; 0]);
    site.assert_one_cluster();

    // Control planes go first, whatever the talconfig's order.
    site.project.write(TALCONFIG, site.lab.talconfig(&["worker1", "cp1", "cp2", "cp3"]) + NEEDS_A_REBOOT);
    site.phase_a(&["-vvvv", "--diff"]).succeeds().never_prints("planted-secret");
    let expected =
        ["cp1", "cp2", "cp3", "worker1"].map(|name| [format!("{name} down"), format!("{name} up")]);
    assert_eq!(site.lab.events(&["down", "up"]), expected.concat());
    site.assert_one_cluster();
}

#[test]
fn a_dry_run_shows_the_difference_without_secrets() {
    let site = Site::running(nodes(1, 0));
    let before = site.project.read("talos/out/noble-cp1.yaml");
    site.add_to_talconfig(NEEDS_NO_REBOOT);
    site.phase_a(&["--check", "--diff"]).succeeds().prints("cp1 (needs no reboot)").prints("vm.swappiness");

    site.add_to_talconfig(NEEDS_A_REBOOT);
    let run = site.phase_a(&["--check", "--diff"]).succeeds().prints("cp1 (needs a reboot)");
    run.prints("PROXY_PASSWORD").never_prints("planted-secret");
    let output = site.phase_a(&["--check", "--diff", "-vvvv"]).succeeds().output();
    for line in
        secrets().lines().filter(|line| ["key:", "token:", "secret:"].iter().any(|name| line.contains(name)))
    {
        assert!(!output.contains(line.rsplit(' ').next().unwrap()), "a secret was printed");
    }
    site.assert_untouched();
    assert!(site.project.read("talos/out/noble-cp1.yaml") == before);
}

#[test]
fn another_layout_is_no_difference() {
    let site = Site::running(nodes(1, 0));
    let config = site.project.read("talos/out/noble-cp1.yaml");
    site.project.write(
        "talos/out/noble-cp1.yaml",
        format!("# a comment\n{}", config.replace("debug: false", "debug:   no")),
    );
    site.phase_a(&["noble_talos_genconfig=false"]).succeeds().recap("localhost", "changed=0");
    site.assert_untouched();
}

#[test]
fn replaces_a_config_that_somebody_staged() {
    let site = Site::running(nodes(1, 0));
    site.lab.machine("cp1", |machine| {
        let saved = machine.saved.as_mut().unwrap();
        saved.text = saved.text.replace("debug: false", "debug: true");
    });
    site.phase_a(&["--diff"]).succeeds().recap("localhost", "changed=1").prints("-debug: true");
    assert_eq!(site.lab.events(CHANGES), ["cp1 ApplyConfiguration"]);
    site.phase_a(&[]).succeeds().recap("localhost", "changed=0");
}

#[test]
fn a_lost_reply_causes_no_second_reboot_and_a_lost_request_is_sent_again() {
    let site = Site::running(nodes(1, 1));
    site.lab.expect_outage();
    site.lab.arrange("cp1", "ApplyConfiguration", Mishap::LoseReply);
    site.lab.arrange("worker1", "ApplyConfiguration", Mishap::LoseRequest);
    site.add_to_talconfig(NEEDS_A_REBOOT);
    site.phase_a(&[]).succeeds();
    let expected = ["cp1 ApplyConfiguration", "cp1 down", "worker1 ApplyConfiguration", "worker1 down"];
    assert_eq!(site.lab.events(CHANGES), expected);
    site.assert_one_cluster();
}

#[test]
fn takes_no_node_down_while_another_is_unwell() {
    let site = Site::running(nodes(3, 0));
    site.lab.faults("cp3", |faults| faults.etcd_stuck = true);
    site.add_to_talconfig(NEEDS_A_REBOOT);
    site.phase_a(&["noble_talos_timeout=1", "noble_talos_nodes=cp1"])
        .exits(2)
        .prints("did not take cp1")
        .prints("etcd is Preparing")
        // A service that has not started has no log of its own.
        .prints("the log of machined on cp3 ends")
        .prints("failed to pull etcd's image")
        .prints("routine line 32")
        .never_prints("routine line 31")
        .never_prints(
            secrets().lines().rfind(|line| line.contains(" token:")).unwrap().rsplit(' ').next().unwrap(),
        );
    site.assert_untouched();

    // A change that needs no reboot may be the cure, so it starts; it stops when health does not follow.
    site.add_to_talconfig(NEEDS_NO_REBOOT);
    site.phase_a(&["noble_talos_timeout=1"]).exits(2).prints("after the config of cp1");
    assert_eq!(site.lab.events(CHANGES), ["cp1 ApplyConfiguration"]);
}

#[test]
fn refuses_to_skip_a_kubernetes_minor_version() {
    let site = Site::new(nodes(1, 1));
    site.replace_in_talconfig(KUBERNETES_VERSION, "v1.32.4");
    site.phase_a(&["noble_talos_nodes=cp1"]).succeeds();
    site.lab.forget_events();

    site.add_to_talconfig("");
    for chosen in ["noble_talos_nodes=cp1", "noble_talos_nodes=worker1"] {
        site.phase_a(&[chosen])
            .exits(2)
            .prints("from Kubernetes v1.32.4 to v1.34.3 skips")
            .prints("a 1.33 release");
    }
    site.assert_untouched();
    site.lab.expect(Harm::NoApiServer);
    site.replace_in_talconfig(KUBERNETES_VERSION, "v1.33.6");
    site.phase_a(&[]).succeeds();
    site.assert_one_cluster();
}

#[test]
fn refuses_to_give_a_node_the_config_of_another_node_or_role() {
    let site = Site::running(nodes(1, 2));
    let [first, second] = ["worker1", "worker2"].map(|name| site.lab.address(name));
    for (old, new) in [(&*first, "swapped"), (&second, &first), ("swapped", &second)] {
        site.replace_in_talconfig(old, new);
    }
    site.phase_a(&[]).exits(2).prints("the machine at this address is worker2");

    site.add_to_talconfig("");
    site.replace_in_talconfig("controlPlane: false", "controlPlane: true");
    site.phase_a(&[]).exits(2).prints("it is a worker, and its config is for a control plane");
    site.assert_untouched();
}
