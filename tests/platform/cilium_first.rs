//! `noble.yml -t cilium`, on a cluster whose endpoint does not exist until Cilium announces it.

use serde_json::json;

use crate::lab::charts::ChartRepository;
use crate::lab::talos::{Options, TalosLab};
use crate::support::{Project, Run, run, tool};

const VALUES: &str = "clusters/noble/bootstrap/cilium/values.yaml";
const APPLICATION: &str = "clusters/noble/bootstrap/argocd/app-of-apps/cilium.yaml";
const POOLS: &str = "/apis/cilium.io/v2/ciliumloadbalancerippools";

fn noble(site: &Project, tags: &str, settings: &str) -> Run {
    site.rplay(&["playbooks/noble.yml", "-t", tags, "-e", &format!("noble_load_balancer=cilium {settings}")])
}

#[test]
fn the_vip_is_down_at_first_and_in_use_at_the_end() {
    let options =
        Options { kubernetes: true, cilium_vip: true, control_planes: 1, workers: 0, ..Options::default() };
    let (lab, charts, site) = (TalosLab::start(options), ChartRepository::start(), Project::site());
    lab.configure(&site);
    charts.configure(&site);
    site.provide("helm", &tool("helm"));
    let [vip, first, last] = [10, 100, 120].map(|host| lab.network_address(host));
    let settings = format!("noble_cilium_api_vip={vip} noble_cilium_addresses={first}-{last}");
    let client = |program: &str, line: &str| {
        run(site.command(tool(program)).args(["--kubeconfig", "talos/kubeconfig"]).args(line.split(' ')))
    };

    // With no wait for health, the API server is not up yet either.
    site.rplay(&["playbooks/talos_phase_a.yml", "-e", "noble_talos_wait_healthy=false"]).succeeds();
    site.write(APPLICATION, site.read(APPLICATION).replace("1.20.0", "1.20.1"));
    let values = site.read(VALUES);
    site.write(VALUES, format!("{values}standInJobImage: missing\n"));
    noble(&site, "cilium", &format!("{settings} noble_helm_timeout=8s noble_k8s_api_timeout=300"))
        .exits(2)
        .prints(&format!("using https://{}:6443 instead", lab.address("cp1")))
        .prints("Job kube-system/certificates-missing");
    client("kubectl", "get nodes").exits(1).prints(&vip).prints("refused");

    site.write(VALUES, format!("{values}standInJobImage: present\n"));
    noble(&site, "cilium,metallb", &settings).succeeds().prints("Install cilium]");
    client("kubectl", "get nodes").succeeds().prints("cp1");
    client("helm", "list -A").succeeds().prints("cilium-1.20.1");
    let cluster = lab.kubernetes();
    let blocks = &cluster.get(&format!("{POOLS}/noble")).unwrap()["spec"]["blocks"];
    assert_eq!(*blocks, json!([{"start": first, "stop": last}]));
    noble(&site, "cilium", &settings).succeeds().never_prints("instead").recap("localhost", "changed=0");

    // An address that lies in the main pool gets no pool of its own, and one that stays down is a failure.
    let [inside, block] = [110, 96].map(|host| lab.network_address(host));
    let settings =
        format!("noble_cilium_api_vip={inside} noble_cilium_addresses={block}/27 noble_k8s_api_timeout=1");
    let own_pool = cluster.get(&format!("{POOLS}/noble-api"));
    noble(&site, "cilium", &settings).exits(2).prints(&format!("https://{inside}:6443"));
    assert_eq!(cluster.get(&format!("{POOLS}/noble-api")), own_pool);
}

#[test]
fn the_addresses_are_checked_before_the_cluster_is_touched() {
    let site = Project::site();
    site.write("talos/talconfig.yaml", site.read("talos/talconfig.yaml").replace("192.0.2.", "127.88.0."));
    let pool = "noble_cilium_addresses=127.88.0.96/27";
    for (settings, complaint) in [
        ("noble_cilium_addresses=192.0.2.96/27", "noble_cilium_addresses is empty"),
        ("noble_cilium_addresses=127.88.0.100-120", "not a list of ranges"),
        ("noble_load_balancer=Cilium", "must be metallb or cilium"),
        (&format!("{pool} noble_cilium_api_vip=api.lab.test"), "not an IPv4 address"),
        (&format!("{pool} noble_cilium_api_vip=127.88.0.10"), "would fight"),
        (&format!("{pool} noble_cilium_api_vip=127.88.0.21"), "would fight"),
        (&format!("{pool} noble_cilium_api_vip=127.88.0.8"), "There is no kubeconfig"),
    ] {
        noble(&site, "cilium", settings).exits(2).prints(complaint);
    }
}
