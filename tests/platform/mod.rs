//! The shipped playbooks/noble.yml, against a real API server and the stand-in charts.

use serde_json::json;

use crate::lab::charts::ChartRepository;
use crate::lab::kubernetes::{Cluster, Node, Options};
use crate::support::{Project, RPLAY, Run, run, tool};

const APPLICATIONS: &str = "/apis/argoproj.io/v1alpha1/namespaces/argocd/applications";

#[test]
fn the_platform_installs_by_tag_and_then_stays_unchanged() {
    let (cluster, charts, site) =
        (Cluster::start(Options::default()), ChartRepository::start(), Project::site());
    cluster.register_node(&Node::worker("node1"));
    site.provide("helm", &tool("helm"));
    let noble = |arguments: &[&str]| -> Run {
        let variables = json!({"noble_chart_mirror": charts.url()}).to_string();
        run(site.command(RPLAY).args(["playbooks/noble.yml", "-e", &variables]).args(arguments))
    };
    let releases = || {
        let mut helm = site.command(tool("helm"));
        run(helm.env("KUBECONFIG", cluster.kubeconfig()).args(["list", "-A", "-q"])).succeeds().stdout
    };

    noble(&[]).exits(2).prints("There is no kubeconfig");
    noble(&["--check", "-v"]).succeeds().prints("there is no kubeconfig at");
    noble(&["-t", "talos"]).succeeds().never_prints("healthy Kubernetes API");
    site.copy(cluster.kubeconfig(), "talos/kubeconfig");
    noble(&["--check", "--diff"]).succeeds().prints("+kind: DaemonSet");
    assert_eq!(releases(), "");

    let values = site.read("clusters/noble/bootstrap/cilium/values.yaml");
    site.write("clusters/noble/bootstrap/cilium/values.yaml", "standInImage: missing\n");
    noble(&["-e", "noble_helm_timeout=3s"])
        .exits(2)
        .prints("the release cilium failed")
        .prints("argocd was held back");
    site.write("clusters/noble/bootstrap/cilium/values.yaml", values);

    noble(&["--skip-tags", "argocd_install"]).succeeds();
    assert_eq!(releases(), "cilium\n");
    noble(&[]).succeeds().prints("still the placeholder");
    assert_eq!(releases(), "argocd\ncilium\n");
    assert_eq!(cluster.get(APPLICATIONS).unwrap()["items"], json!([]));

    let repository = "noble_argocd_repo_url=https://git.lab.test/site.git";
    noble(&["-t", "argocd", "-e", repository]).succeeds();
    let applications = cluster.get(APPLICATIONS).unwrap();
    assert_eq!(applications["items"].as_array().unwrap().len(), 3);
    assert!(!applications.to_string().contains("example.com"));
    noble(&["-e", repository]).succeeds().recap("localhost", "changed=0");
}
