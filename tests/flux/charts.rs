//! `rplay.k8s.flux_charts`, on the example repository.

use serde_json::{Value as Json, json};

use super::edit;
use crate::support::{Project, repository};

fn example() -> Project {
    let project = Project::new();
    project.copy(&repository().join("examples/flux/kubernetes/apps"), "apps");
    project
}

fn read(project: &Project, mut arguments: Json) -> Json {
    arguments["path"] = json!("apps");
    let play = json!([{"hosts": "localhost", "gather_facts": false, "tasks": [{"rplay.k8s.flux_charts": arguments}]}]);
    let events = project.play(&play.to_string(), &["--output", "json"]).succeeds().stdout;
    events.lines().find(|it| it.contains("task_finished")).unwrap().parse::<Json>().unwrap()["result"].take()
}

#[test]
fn variables_are_substituted_or_refused() {
    let project = example();
    let (release, networks) =
        ("apps/kube-system/cilium/app/helmrelease.yaml", "apps/kube-system/cilium/app/networks.yaml");
    edit(&project, release, "7445", "${PORT}\n    cluster: {name: '${NAME:=home}', script: 'echo $${HOME}'}");
    edit(&project, networks, "ips: 192.0.2.10", "ips: ${VIP}");
    let mut cilium = json!({"name": "cilium", "namespace": "kube-system", "manifests": ["networks.yaml"]});
    let problems = read(&project, json!({"apps": [cilium]}))["problems"].to_string();
    assert!(
        problems.contains("${PORT} is not known") && problems.contains("${VIP} is not known"),
        "{problems}"
    );

    let post_build = "cilium/app\n  postBuild: {substitute: {PORT: '7445'}}";
    edit(&project, "apps/kube-system/ks.yaml", "cilium/app", post_build);
    let arguments = |app: &Json| json!({"apps": [app], "substitutions": {"VIP": "127.0.0.9", "PORT": 1}});
    let result = read(&project, arguments(&cilium));
    let entry = &result["apps"][0]["release"];
    assert_eq!((&result["problems"], &entry["values"]["k8sServicePort"]), (&json!([]), &json!(7445)));
    assert_eq!(entry["values"]["cluster"], json!({"name": "home", "script": "echo ${HOME}"}));
    assert_eq!(entry["manifests"][2]["metadata"]["annotations"]["lbipam.cilium.io/ips"], "127.0.0.9");

    edit(&project, release, "${NAME:=home}", "${NAME}");
    assert_ne!(read(&project, arguments(&cilium))["problems"], json!([]));
    cilium["values"] = json!({"cluster": {"name": "for-now"}});
    assert_eq!(read(&project, arguments(&cilium))["problems"], json!([]));
    edit(
        &project,
        release,
        "metadata:",
        "metadata:\n  labels: {kustomize.toolkit.fluxcd.io/substitute: disabled}",
    );
    assert_eq!(
        read(&project, arguments(&cilium))["apps"][0]["release"]["values"]["k8sServicePort"],
        "${PORT}"
    );
}

#[test]
fn a_release_is_named_and_found_as_flux_does_it() {
    let project = example();
    let chart = "{chart: shop, version: 1.2.3, sourceRef: {kind: HelmRepository, name: ours}}";
    project.write(
        "apps/web/shop/app/all.yml",
        format!(
            "{{kind: HelmRelease, metadata: {{name: store}}, spec: {{targetNamespace: web, chart: {{spec: {chart}}}}}}}\n---\n\
             {{kind: HelmRepository, metadata: {{name: ours}}, spec: {{url: 'https://charts.lab.test/stable/'}}}}"
        ),
    );
    let apps = json!([
        {"name": "shop", "namespace": "web"},
        {"name": "cilium", "namespace": "kube-system", "needs": ["web/shop", "ghost"]},
    ]);
    let crd_charts =
        json!([{"name": "absent", "namespace": "web", "chart": "oci://lab.test/a", "version": "1.0.0"}]);
    let result = read(&project, json!({"apps": apps, "crd_charts": crd_charts}));
    let (shop, cilium) = (&result["apps"][0], &result["apps"][1]["release"]);
    assert_eq!(shop["id"], "web/store");
    assert_eq!(
        ["name", "chart_repo_url", "chart_ref", "chart_version"].map(|key| shop["release"][key].clone()),
        ["web-store", "https://charts.lab.test/stable", "shop", "1.2.3"]
    );
    assert_eq!(cilium["needs"], json!(["web-store"]));
    assert_eq!(result["problems"], json!(["kube-system/cilium: it needs ghost, which is not on the list."]));
    assert_eq!(result["crd_charts"][0]["release"]["chart_ref"], "oci://lab.test/a");

    // Without these, the real chart changes its ConfigMaps and restarts nothing.
    for switch in ["/rollOutCiliumPods", "/operator/rollOutPods", "/envoy/rollOutPods"] {
        assert_eq!(cilium["values"].pointer(switch), Some(&json!(true)), "{switch}");
    }
}
