//! What the site checks before it needs a cluster.

use crate::lab::charts::{ChartRepository, SECRET_PREFIX};
use crate::support::{Project, repository, run, tool};

const NOBLE: &str = "playbooks/noble.yml";
const NO_TOKEN: &str = "CLOUDFLARE_DNS_API_TOKEN is not set";
const NO_CLUSTER: &str = "There is no kubeconfig";

#[test]
fn every_missing_setting_is_named_before_the_cluster_is_touched() {
    let site = Project::site();
    site.rplay(&[NOBLE]).exits(2).prints(NO_TOKEN).never_prints("NEWT_ID").never_prints(NO_CLUSTER);
    site.copy(&repository().join(".env.sample"), ".env");
    site.rplay(&[NOBLE, "-e", "noble_newt_install=true noble_velero_install=true"])
        .exits(2)
        .prints(NO_TOKEN)
        .prints("NEWT_ID is not set")
        .prints("noble_metallb_addresses")
        .prints("noble_kube_vip_address")
        .prints("noble_velero_s3_bucket")
        .never_prints(NO_CLUSTER);
}

#[test]
fn only_selected_components_need_their_settings() {
    let site = Project::site();
    site.rplay(&[NOBLE, "-t", "cilium"]).exits(2).prints(NO_CLUSTER);
    site.rplay(&[NOBLE, "-t", "cilium", "--check", "-v"]).succeeds().prints("there is no kubeconfig at");
    site.rplay(&[NOBLE, "-t", "cert_manager", "-e", "noble_cert_manager_require_cloudflare_secret=false"])
        .exits(2)
        .prints(NO_CLUSTER);
    site.rplay(&[NOBLE, "-t", "talos,proxmox"]).succeeds().never_prints("healthy Kubernetes API");
}

#[test]
fn kube_vip_may_not_take_the_talos_vip() {
    let site = Project::site();
    site.write("talos/talconfig.yaml", site.read("talos/talconfig.yaml").replace("192.0.2.", "127.88.0."));
    let with = |address: &str| {
        site.rplay(&[NOBLE, "-t", "kube_vip", "-e", &format!("noble_kube_vip_address={address}")]).exits(2)
    };
    with("127.88.0.10").prints("Talos already");
    with("127.88.0.9").prints(NO_CLUSTER);
    // The Application carries the address too, and one component's may clash with another's.
    site.rplay(&[NOBLE, "-t", "argocd", "-e", "noble_kube_vip_address=127.88.0.10"])
        .exits(2)
        .prints("Talos already");
    let clash = "noble_kube_vip_address=127.88.0.9 noble_metallb_addresses=127.88.0.8/31";
    for tag in ["argocd", "kube_vip", "metallb"] {
        site.rplay(&[NOBLE, "-t", tag, "-e", clash]).exits(2).prints("127.88.0.9").never_prints(NO_CLUSTER);
    }
}

#[test]
fn a_mistake_in_a_component_or_a_switch_is_named() {
    let site = Project::site();
    site.write("clusters/noble/bootstrap/shop/values.yaml", "");
    let good = "shop:\n  chart: https://charts.lab.test/shop\n  version: 1.10.0\n";
    for (text, complaint) in [
        (good.replace("1.10.0", "1.10"), "its version reads as 1.1"),
        (good.replace("https://charts.lab.test/", ""), "its chart is not a URL"),
        (good.replace("shop:", "store:"), "there is no clusters/noble/bootstrap/store/values.yaml"),
        (good.replace("shop:", "loki:"), "an Application file has that name too"),
        (format!("{good}  needs: [longhron]\n"), "longhorn"),
        (format!("{good}  namespce: web\n"), "namespace"),
        (format!("{good}  secrets: {{till: {{pin: planted-pin}}}}\n"), "the name of a variable"),
        (format!("\u{feff}{}", good.replace('\n', "\r\n")), NO_CLUSTER),
    ] {
        site.write("clusters/noble/components.yml", text);
        site.rplay(&[NOBLE, "-t", "cilium"]).exits(2).prints(complaint).never_prints("planted-pin");
    }
    site.rplay(&[NOBLE, "-t", "cilium", "-e", "noble_lokki_install=false"])
        .exits(2)
        .prints("No component has the switch noble_lokki_install");
}

#[test]
fn addresses_that_do_not_get_along_with_the_nodes_are_refused() {
    let site = Project::site();
    ChartRepository::start().configure(&site);
    let shipped = site.read("talos/talconfig.yaml").replace("192.0.2.", "127.88.0.");
    let exclusion = r#", "!127.88.0.9/32""#;
    for (talconfig, setting, complaint) in [
        (shipped.replace(exclusion, ""), "a=b", "the kubelet and etcd would take it"),
        (shipped.replacen(exclusion, "", 1), "a=b", "holds 127.88.0.9, the kubelet would take it"),
        (shipped.clone(), "noble_kube_vip_address=127.88.0.50", "holds 127.88.0.50, etcd would take it"),
        (shipped.clone(), "noble_kube_vip_address=127.88.0.21", "is the address of node worker-1 already"),
        (shipped.replace("[127.88.0.9]", "[]"), "a=b", "certificate would lack 127.88.0.9"),
        (
            shipped.clone(),
            "noble_metallb_addresses=127.88.0.20-127.88.0.30",
            "is the address of node worker-1",
        ),
        (shipped.clone(), "noble_metallb_addresses=127.88.0.0/30", "is the nodes' gateway"),
        (shipped.clone(), "noble_metallb_addresses=127.88.0.8/31", "is a shared address of the API"),
        (
            shipped.clone(),
            "noble_load_balancer=cilium noble_cilium_addresses=127.88.0.12/31",
            "address of node cp-2",
        ),
    ] {
        site.write("talos/talconfig.yaml", talconfig);
        site.rplay(&[NOBLE, "-e", setting]).exits(2).prints(complaint).never_prints(NO_CLUSTER);
        site.rplay(&["doctor", "-e", setting]).exits(1).prints(complaint);
    }
    site.rplay(&[NOBLE]).exits(2).prints(NO_CLUSTER);
}

#[test]
fn the_doctor_reports_each_setting() {
    let site = Project::site();
    let doctor = "- hosts: localhost\n  gather_facts: false\n  ignore_errors: true\n  tasks:\n    \
                  - include_role: {name: noble_platform, tasks_from: doctor.yml}\n";
    let doctor = || site.write("playbooks/check.yml", doctor).rplay(&["playbooks/check.yml", "--check"]);
    doctor().succeeds().prints(NO_TOKEN).prints("placeholder").recap("localhost", "changed=0 ignored=4");
    ChartRepository::start().configure(&site);
    doctor()
        .succeeds()
        .prints("CLOUDFLARE_DNS_API_TOKEN is set")
        .never_prints(SECRET_PREFIX)
        .recap("localhost", "changed=0 ignored=0");
}

#[test]
fn the_root_tracks_the_apps_and_nothing_of_the_hand_over() {
    let site = Project::site();
    let build =
        || run(site.command(tool("kustomize")).args(["build", "clusters/noble/bootstrap"])).succeeds();
    assert_eq!(build().stdout, "");
    site.write("clusters/noble/apps/mine.yaml", "{apiVersion: v1, kind: ConfigMap, metadata: {name: mine}}");
    let apps = site.read("clusters/noble/apps/kustomization.yaml").replace("[]", "[mine.yaml]");
    site.write("clusters/noble/apps/kustomization.yaml", apps);
    build().prints("name: mine").never_prints("Application");
}
