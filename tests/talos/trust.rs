//! Who is sent a config, and what certificates and clocks can do to a run.

use base64::prelude::{BASE64_STANDARD, Engine};
use time::{Duration, OffsetDateTime};

use super::*;
use crate::lab::talos::Machine;

impl Site {
    /// Puts a client certificate for `role`, issued `age` ago for a year, into the talosconfig.
    fn reissue_talosconfig(&self, role: &str, age: Duration) {
        let authority =
            self.lab.machine("cp1", |machine| machine.running.as_ref().unwrap().pair_at("/machine/ca"));
        let client = authority.issue_client(role, OffsetDateTime::now_utc() - age, Duration::days(365));
        let mut file: serde_yaml::Value =
            serde_yaml::from_str(&self.project.read("talos/out/talosconfig")).unwrap();
        file["contexts"]["noble"]["crt"] = BASE64_STANDARD.encode(client.certificate).into();
        file["contexts"]["noble"]["key"] = BASE64_STANDARD.encode(client.key).into();
        self.project.write("talos/out/talosconfig", serde_yaml::to_string(&file).unwrap());
    }
}

#[test]
fn a_node_of_another_cluster_stops_the_run_before_anything_is_sent() {
    let site = Site::new(nodes(2, 0));
    site.lab.move_to_another_cluster("cp2");
    site.lab.forget_events();
    for setting in
        ["noble_talos_apply_mode=auto", "noble_talos_apply_mode=insecure", "noble_talos_reinstalled=cp2"]
    {
        site.phase_a(&[setting]).exits(2).prints("Talos node cp2").prints("belongs to another cluster");
    }
    site.assert_untouched();
    assert!(site.lab.events(&[]).iter().all(|event| event.starts_with("cp1 ")));
}

#[test]
fn a_node_that_was_configured_is_not_trusted_in_maintenance_mode() {
    let site = Site::running(nodes(1, 1));
    site.lab.power_cycle("worker1", Machine::wipe);
    site.lab.forget_events();
    let wrong_pin = format!(r#"{{"noble_talos_fingerprints": {{"worker1": "{}="}}}}"#, "A".repeat(43));
    site.phase_a(&[]).exits(2).prints("it was configured before").prints("noble_talos_reinstalled=worker1");
    site.phase_a(&["noble_talos_apply_mode=insecure", "noble_talos_nodes=worker1"])
        .exits(2)
        .prints("configured before");
    site.phase_a(&["noble_talos_reinstalled=cp1"]).exits(2).prints("it was configured before");
    site.phase_a(&[&wrong_pin, "noble_talos_reinstalled=worker1"]).exits(2).prints("its fingerprint is");
    site.phase_a(&["noble_talos_reinstalled=worker1", "--check"]).succeeds();
    site.phase_a(&[]).exits(2).prints("it was configured before");
    site.assert_untouched();

    site.phase_a(&["noble_talos_reinstalled=worker1"]).succeeds();
    site.assert_one_cluster();

    site.lab.power_cycle("worker1", Machine::wipe);
    site.phase_a(&[]).exits(2).prints("it was configured before");
    site.phase_a(&[&format!(
        r#"{{"noble_talos_fingerprints": {{"worker1": "{}"}}}}"#,
        site.lab.fingerprint("worker1")
    )])
    .succeeds();
    site.assert_one_cluster();
}

#[test]
fn a_forced_mode_refuses_a_node_in_the_other_state() {
    let site = Site::new(nodes(1, 0));
    site.phase_a(&["noble_talos_apply_mode=secure"])
        .exits(2)
        .prints("in maintenance mode or in another cluster");
    assert_eq!(site.lab.events(&[]), [""; 0]);
    site.phase_a(&["noble_talos_apply_mode=insecure"]).succeeds();
    site.phase_a(&["noble_talos_apply_mode=insecure"]).exits(2).prints("it is configured already");
    site.phase_a(&["noble_talos_apply_mode=secure"]).succeeds().recap("localhost", "changed=0");
}

#[test]
fn refuses_a_config_from_other_secrets_than_the_talosconfig() {
    let site = Site::running(nodes(1, 0));
    let config = site.project.read("talos/out/noble-cp1.yaml");
    let [ours, other] = ["/machine/ca/crt", "/cluster/ca/crt"].map(|pointer| {
        site.lab.machine("cp1", |machine| machine.running.as_ref().unwrap().text_at(pointer).to_owned())
    });
    site.project.write("talos/out/noble-cp1.yaml", config.replace(&ours, &other));
    site.phase_a(&["noble_talos_genconfig=false"]).exits(2).prints("are from different secrets");
    site.assert_untouched();
}

#[test]
fn a_slow_clock_is_tolerated_for_hours_and_named_beyond_that() {
    let site = Site::new(nodes(1, 0));
    site.lab.power_cycle("cp1", |machine| machine.faults.clock_offset = Duration::hours(-3));
    site.phase_a(&[]).succeeds();

    site.lab.power_cycle("cp1", |machine| machine.faults.clock_offset = Duration::days(-3));
    site.lab.forget_events();
    site.phase_a(&[]).exits(2).prints("its clock is probably behind").prints("NTP");
    // Not even a look through an unverified connection.
    assert_eq!(site.lab.events(&[]), [""; 0]);
}

#[test]
fn a_client_certificate_that_the_node_finds_too_new_is_explained() {
    let site = Site::running(nodes(1, 0));
    site.reissue_talosconfig("os:admin", Duration::ZERO);
    site.lab.power_cycle("cp1", |machine| machine.faults.clock_offset = Duration::hours(-3));
    site.phase_a(&["noble_talos_genconfig=false"])
        .exits(2)
        .prints("it refused the talosconfig's client certificate");
}

#[test]
fn an_expired_client_certificate_is_named_and_generating_renews_it() {
    let site = Site::running(nodes(1, 0));
    site.reissue_talosconfig("os:admin", Duration::days(400));
    site.phase_a(&["noble_talos_genconfig=false"]).exits(2).prints("talosconfig expired on");
    assert_eq!(site.lab.events(&[]), [""; 0]);
    site.phase_a(&[]).succeeds().recap("localhost", "changed=1");
    site.assert_untouched();
}

#[test]
fn a_reader_can_look_and_cannot_change() {
    let site = Site::running(nodes(1, 0));
    site.reissue_talosconfig("os:reader", Duration::HOUR);
    site.module("health", "check_kubernetes: false", &[]).succeeds();
    site.module("facts", "", &[]).succeeds().prints("configured");
    site.phase_a(&["noble_talos_genconfig=false"]).exits(2).prints("not authorized").prints("os:admin");
}

#[test]
fn the_dates_of_a_maintenance_certificate_do_not_count() {
    let site = Site::new(nodes(1, 2));
    for (name, offset) in
        [("cp1", Duration::minutes(10)), ("worker1", Duration::days(-2)), ("worker2", Duration::days(400))]
    {
        site.lab.power_cycle(name, move |machine| {
            (machine.faults.clock_offset, machine.faults.is_set_by_config) = (offset, true)
        });
    }
    let pin = format!(r#"{{"noble_talos_fingerprints": {{"cp1": "{}"}}}}"#, site.lab.fingerprint("cp1"));
    site.phase_a(&[&pin]).succeeds();
    site.assert_one_cluster();

    site.lab.power_cycle("cp1", |machine| machine.faults.is_set_by_config = false);
    site.phase_a(&[]).exits(2).prints("its certificate is not valid yet");
}
