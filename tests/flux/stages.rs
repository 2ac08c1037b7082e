//! From maintenance mode to Flux, against a real API server.

use std::fs;

use base64::prelude::{BASE64_STANDARD, Engine};
use serde_json::{Value as Json, json};

use super::{CONFIRMED, bootstrap, edit};
use crate::lab::charts::SECRET_PREFIX;
use crate::lab::flux::{FluxSite, NETWORKS};
use crate::lab::talos::{Options, wait_until};
use crate::support::run;

const APPS: [&str; 8] = [
    "cilium",
    "coredns",
    "spegel",
    "cert-manager",
    "external-secrets",
    "onepassword-connect",
    "flux-operator",
    "flux-instance",
];
const CRDS: &str = "/apis/apiextensions.k8s.io/v1/customresourcedefinitions";
const SPEGEL: &str = "kubernetes/apps/kube-system/spegel/app/helmrelease.yaml";

#[test]
fn each_stage_runs_alone_and_the_whole_then_changes_nothing() {
    let site = FluxSite::start(Options { kubernetes: true, control_planes: 1, ..Options::default() });
    the_talos_stages_reach_a_node(&site);
    namespaces_resources_and_crds_go_in(&site);
    a_crd_that_never_comes_holds_back_the_rest(&site);
    a_full_run_ends_at_the_load_balancer(&site);
    what_flux_has_taken_over_is_left_to_it(&site);
}

#[track_caller]
fn get(site: &FluxSite, path: &str) -> Json {
    site.talos.kubernetes().get(path).unwrap_or_else(|| panic!("there is no {path}"))
}

#[track_caller]
fn client(site: &FluxSite, line: &str) -> String {
    let (program, arguments) = line.split_once(' ').unwrap();
    run(site.client(program).args(arguments.split(' '))).succeeds().stdout
}

fn server(site: &FluxSite) -> String {
    client(site, "kubectl config view --minify --context main -o jsonpath={.clusters[0].cluster.server}")
}

fn the_talos_stages_reach_a_node(site: &FluxSite) {
    bootstrap(site, "--check --diff").succeeds();
    assert_eq!(site.talos.events(&["ApplyConfiguration", "Bootstrap"]), [""; 0]);

    bootstrap(site, "-t talos").succeeds().recap("localhost", "changed=1");
    assert_eq!(site.talos.events(&["ApplyConfiguration", "Bootstrap"]).len(), 2);
    site.talos.forget_events();
    edit(&site.project, "talos/clusterconfig/noble-cp1.yaml", "/dev/sda", "/dev/sdb");
    bootstrap(site, "-t talos").succeeds().recap("localhost", "changed=0");

    // The other stages make do with the rendered files.
    fs::remove_file(site.project.path("talos/talconfig.yaml")).unwrap();
    bootstrap(site, "-t kube").exits(2).prints("Cannot tell which node");
    for name in site.talos.names() {
        let path = format!("talos/clusterconfig/noble-{name}.yaml");
        let link =
            format!("kind: LinkConfig\nname: eth0\naddresses: [address: {}/24]\n", site.talos.address(&name));
        site.project.write(&path, site.project.read(&path) + "---\napiVersion: v1alpha1\n" + &link);
    }
    bootstrap(site, "-t kube").succeeds().recap("localhost", "changed=1");
    assert_eq!(site.talos.events(&["ApplyConfiguration", "Bootstrap"]), ["cp1 Bootstrap"]);

    bootstrap(site, "-t kubeconfig").succeeds().prints("does not answer yet");
    assert_eq!(server(site), format!("https://{}:6443", site.talos.address("cp1")));

    let cluster = site.talos.kubernetes();
    let is_ready = |node: Json| node["status"]["conditions"][0]["status"] == "True";
    wait_until("worker1 is Ready", || cluster.get("/api/v1/nodes/worker1").is_some_and(is_ready));
    bootstrap(site, "-t wait").succeeds();
    cluster.set_node_ready("worker1", false);
    bootstrap(site, "-t wait").succeeds().recap("localhost", "changed=0");
    cluster.set_node_ready("worker1", true);
}

fn namespaces_resources_and_crds_go_in(site: &FluxSite) {
    site.project.write("kubernetes/apps/media/player/app/helmrelease.yaml", "");
    bootstrap(site, "-t namespaces").succeeds().recap("localhost", "changed=1");
    let annotations = &get(site, "/api/v1/namespaces/flux-system")["metadata"]["annotations"];
    assert_eq!(annotations["kustomize.toolkit.fluxcd.io/prune"], "disabled");
    get(site, "/api/v1/namespaces/media");

    let awkward =
        format!("{{\"a\": \"{SECRET_PREFIX}'one'\",\n  # {SECRET_PREFIX}{{{{ two }}}} \\n $x\n}}\n");
    site.store("connect/credentials", &awkward);
    bootstrap(site, "-t resources --diff -vvvv").succeeds().recap("localhost", "changed=1");
    let secret = |path: &str, key: &str| {
        let encoded = &get(site, &format!("/api/v1/namespaces/{path}"))["data"][key];
        String::from_utf8(BASE64_STANDARD.decode(encoded.as_str().unwrap()).unwrap()).unwrap()
    };
    assert_eq!(secret("external-secrets/secrets/onepassword-connect", "1password-credentials.json"), awkward);
    assert_eq!(
        secret("network/secrets/cloudflare-tunnel", "hostname"),
        format!("{SECRET_PREFIX}cloudflare-tunnel-id.cfargotunnel.com")
    );

    bootstrap(site, "-t crds").succeeds().recap("localhost", "changed=1");
    assert_eq!(get(site, CRDS)["items"].as_array().unwrap().len(), 4);
    let crd = get(site, &format!("{CRDS}/alertmanagerconfigs.monitoring.coreos.com"));
    let schema = &crd["spec"]["versions"][0]["schema"]["openAPIV3Schema"];
    assert_eq!(schema["description"], "{{ .Labels }}");
    assert_eq!(schema["properties"]["matchType"]["enum"], json!(["=", "=~"]));
    assert_eq!(crd["metadata"]["managedFields"][0]["operation"], "Apply");
    assert_eq!(get(site, "/apis/apps/v1/deployments")["items"], json!([]));
}

fn a_crd_that_never_comes_holds_back_the_rest(site: &FluxSite) {
    let apps = "flux_apps:\n- {name: spegel, namespace: kube-system, crds: [ghosts.lab.test]}\n\
                - {name: coredns, namespace: kube-system, needs: [kube-system/spegel]}\n";
    site.project.write("apps.yml", apps);
    bootstrap(site, "-t apps -e @apps.yml -e flux_timeout=3")
        .exits(2)
        .prints("there is no CustomResourceDefinition ghosts.lab.test")
        .prints("coredns was held back");
    assert_eq!(client(site, "helm list -A -q"), "spegel\n");
    client(site, "helm uninstall -n kube-system spegel");
}

fn a_full_run_ends_at_the_load_balancer(site: &FluxSite) {
    // A load balancer that does not come up fails the run, and leaves a kubeconfig that works.
    edit(&site.project, NETWORKS, "loadBalancerIPs: true", "loadBalancerIPs: false");
    bootstrap(site, &format!("{CONFIRMED} -e flux_api_timeout=1")).exits(2).prints(&site.talos.endpoint());
    assert_eq!(server(site), format!("https://{}:6443", site.talos.address("cp1")));

    let mut releases: Vec<Json> =
        get(site, "/api/v1/secrets?labelSelector=owner=helm")["items"].as_array().unwrap().clone();
    releases.sort_by_key(|it| it["metadata"]["resourceVersion"].as_str().unwrap().parse::<u64>().unwrap());
    assert_eq!(releases.iter().map(|it| &it["metadata"]["labels"]["name"]).collect::<Vec<_>>(), APPS);
    assert_eq!(
        get(site, "/api/v1/namespaces/kube-system/services/kube-dns")["spec"]["clusterIP"],
        "10.96.0.10"
    );
    for path in [
        "/apis/cilium.io/v2/ciliumloadbalancerippools/main",
        "/apis/external-secrets.io/v1/clustersecretstores/onepassword-connect",
    ] {
        assert_eq!(get(site, path)["metadata"]["managedFields"][0]["manager"], "kustomize-controller");
    }

    edit(&site.project, NETWORKS, "loadBalancerIPs: false", "loadBalancerIPs: true");
    bootstrap(site, CONFIRMED).succeeds().recap("localhost", "changed=2");
    assert_eq!(server(site), site.talos.endpoint());
    assert_eq!(client(site, "kubectl get nodes -o name"), "node/cp1\nnode/worker1\n");
    bootstrap(site, CONFIRMED).succeeds().recap("localhost", "changed=0");
}

fn what_flux_has_taken_over_is_left_to_it(site: &FluxSite) {
    let path = || get(site, "/api/v1/namespaces/kube-system/configmaps/spegel")["data"]["path"].clone();
    edit(&site.project, SPEGEL, "/etc/cri/conf.d/hosts", "/${FOLDER}");
    bootstrap(site, "-t apps").exits(2).prints("the value of ${FOLDER} is not known");
    site.project.write("inventory/host_vars/localhost/variables.yml", "flux_substitutions: {FOLDER: first}");
    bootstrap(site, "-t apps").succeeds().recap("localhost", "changed=1");
    assert_eq!(path(), "/first");

    let release = json!({
        "apiVersion": "helm.toolkit.fluxcd.io/v2",
        "kind": "HelmRelease",
        "metadata": {"name": "spegel"},
        "status": {"conditions": [{"type": "Ready", "status": "True"}]},
    });
    site.talos
        .kubernetes()
        .apply("/apis/helm.toolkit.fluxcd.io/v2/namespaces/kube-system/helmreleases/spegel", release);
    edit(&site.project, SPEGEL, "/${FOLDER}", "/second");
    bootstrap(site, "-t apps")
        .succeeds()
        .prints("Left to Flux: kube-system/spegel")
        .recap("localhost", "changed=0");
    assert_eq!(path(), "/first");
}
