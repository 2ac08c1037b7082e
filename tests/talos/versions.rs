//! Changes of the Kubernetes version.

use super::*;
use crate::lab::talos::{Harm, KUBERNETES_VERSION};

#[test]
fn a_downgrade_is_refused_for_configured_and_for_new_nodes() {
    let site = Site::new(nodes(2, 0));
    site.replace_in_talconfig(KUBERNETES_VERSION, "v1.35.2");
    site.phase_a(&["noble_talos_nodes=cp1"]).succeeds();
    site.lab.forget_events();
    site.add_to_talconfig("");
    for chosen in ["noble_talos_nodes=cp1", "noble_talos_nodes=cp2"] {
        site.phase_a(&[chosen]).exits(2).prints("from Kubernetes v1.35.2 to v1.34.3 is a downgrade");
    }
    site.assert_untouched();
    site.phase_a(&["--check", "noble_talos_allow_any_kubernetes_version=true"]).succeeds();
}

#[test]
fn versions_are_read_from_the_layout_of_talos_1_14_and_never_guessed() {
    let site = Site::running(Options { talos_version: "v1.14.0", ..nodes(1, 0) });
    let file = "talos/out/noble-cp1.yaml";
    let generated = site.project.read(file);
    let in_new_layout = |version: &str| generated.replace(&format!(":{KUBERNETES_VERSION}"), version);
    for (version, complaint) in [
        (":v1.37.0", "from Kubernetes v1.34.3 to v1.37.0 skips"),
        (":v1.33.1", "is a downgrade"),
        (":latest", "cannot tell the version of kube-apiserver"),
        ("@sha256:00", "cannot tell the version of kube-apiserver"),
    ] {
        site.project.write(file, in_new_layout(version));
        site.lab.accept(&in_new_layout(version));
        site.phase_a(&["noble_talos_genconfig=false"]).exits(2).prints(complaint);
    }
    site.assert_untouched();
}

#[test]
fn etcd_is_saved_before_a_version_changes_and_workers_do_not_go_first() {
    let site = Site::new(nodes(1, 1));
    site.replace_in_talconfig(KUBERNETES_VERSION, "v1.33.6");
    site.phase_a(&[]).succeeds();
    site.lab.forget_events();
    site.add_to_talconfig("");
    site.phase_a(&["noble_talos_nodes=worker1"]).exits(2).prints("would be newer than the API server of cp1");
    site.lab.faults("cp1", |faults| faults.damaged_snapshot = true);
    site.phase_a(&[]).exits(2).prints("no version was changed");
    site.phase_a(&["--check"]).succeeds();
    site.assert_untouched();
    assert_eq!(site.snapshots(), 0);

    site.lab.faults("cp1", |faults| faults.damaged_snapshot = false);
    site.lab.forget_events();
    site.lab.expect(Harm::NoApiServer);
    site.phase_a(&[]).succeeds();
    let expected =
        [&["cp1 EtcdSnapshot"][..], &["cp1 ApplyConfiguration"; 4], &["worker1 ApplyConfiguration"]].concat();
    assert_eq!(site.lab.events(&["EtcdSnapshot", "ApplyConfiguration"]), expected);
    assert_eq!(site.snapshots(), 1);
}
