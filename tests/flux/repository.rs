//! What stops a run before any node is touched.

use std::fs;

use super::{CONFIRMED, bootstrap, edit};
use crate::lab::flux::{FluxSite, PLAYBOOK};
use crate::lab::talos::Options;
use crate::support::{Project, RPLAY, repository, run};

#[test]
fn a_full_run_needs_a_yes_its_secrets_and_a_sound_repository() {
    let site = FluxSite::start(Options { control_planes: 1, workers: 0, ..Options::default() });
    let (project, op) = (&site.project, site.project.path("../op"));
    bootstrap(&site, "").exits(2).prints("flux_confirm=true");
    bootstrap(&site, "--skip-tags crds").exits(2).prints("flux_confirm=true");

    fs::remove_dir_all(op.join("vaults/homelab/connect")).unwrap();
    bootstrap(&site, CONFIRMED)
        .exits(2)
        .prints("cannot read op://homelab/connect/token for Secret external-secrets/onepassword-connect")
        .prints("op://homelab/connect/credentials")
        .prints("there is no such item");
    fs::remove_file(op.join("session")).unwrap();
    bootstrap(&site, CONFIRMED).exits(2).prints("op is not signed in").prints("op signin");

    let app = |path: &str| format!("kubernetes/apps/{}", path.replace(' ', "/app/"));
    fs::remove_file(project.path(&app("kube-system/coredns ocirepository.yaml"))).unwrap();
    fs::remove_file(project.path(&app("kube-system/spegel helmrelease.yaml"))).unwrap();
    fs::remove_file(project.path(&app("kube-system/cilium networks.yaml"))).unwrap();
    edit(project, &app("flux-system/flux-operator ocirepository.yaml"), "0.58.1", "0.50");
    let more = "  targetNamespace: elsewhere\n  valuesFrom: [{kind: Secret, name: more}]\n  values:";
    edit(project, &app("cert-manager/cert-manager helmrelease.yaml"), "  values:", more);
    bootstrap(&site, CONFIRMED)
        .exits(2)
        .prints("coredns/app does not give its chart and version")
        .prints("spegel/app has no HelmRelease")
        .prints("cilium/app/networks.yaml. Add it")
        .prints("the number 0.5")
        .prints("has valuesFrom")
        .prints("another targetNamespace");
    assert_eq!(site.talos.events(&[]), [""; 0]);
}

#[test]
fn the_unedited_example_names_the_files_to_fill_in() {
    let project = Project::site();
    project.copy(&repository().join("examples/flux"), "");
    let offline =
        |flags: &[&str]| run(project.command("unshare").args(["--net", RPLAY, PLAYBOOK]).args(flags));
    offline(&[]).exits(2).prints("talconfig.yaml still has the example address");
    offline(&["-t", "apps"])
        .exits(2)
        .prints("networks.yaml still has an example address")
        .prints("flux-instance/app still have an example address");
}
