//! Steps that run playbooks/noble.yml. Each starts from what the one before left.

use serde_json::json;

use super::{APPLICATIONS, Lab};
use crate::lab::charts::{GIT_URL, SECRET_PREFIX};
use crate::support::{run, tool};

const POOL: &str = "/apis/metallb.io/v1beta1/namespaces/metallb-system/ipaddresspools/noble";
const SOPS_FILE: &str = "clusters/noble/secrets/shop.sops.yaml";
const AGE_KEY: &str = "keys.txt";

pub fn a_dry_run_changes_nothing(lab: &Lab) {
    lab.noble(&["--check", "--diff"]).succeeds().prints(": new, ").prints("+kind: IPAddressPool");
    lab.play("playbooks/post_deploy.yml", &[]).succeeds().prints("cilium: not installed");

    let secret = json!({
        "apiVersion": "v1",
        "kind": "Secret",
        "metadata": {"name": "shop", "namespace": "traefik"},
        "stringData": {"password": format!("{SECRET_PREFIX}sops")},
    });
    lab.site.write(SOPS_FILE, serde_yaml::to_string(&secret).unwrap());
    lab.noble(&[]).exits(2).prints("shop.sops.yaml is not encrypted");

    run(lab.site.command(tool("age-keygen")).args(["-o", AGE_KEY])).succeeds();
    let recipient = run(lab.site.command(tool("age-keygen")).args(["-y", AGE_KEY])).succeeds().stdout;
    let encrypt = ["-e", "-i", "--age", recipient.trim(), "--encrypted-regex", "^stringData$", SOPS_FILE];
    run(lab.site.command(tool("sops")).args(encrypt)).succeeds();
    lab.noble(&[]).exits(2).prints("shop.sops.yaml");
    assert_eq!(lab.get("/api/v1/namespaces")["items"].as_array().unwrap().len(), 4);
    assert_eq!(lab.get("/api/v1/secrets")["items"], json!([]));

    let keys = lab.site.home().join(".config/sops/age");
    std::fs::create_dir_all(&keys).unwrap();
    std::fs::rename(lab.site.path(AGE_KEY), keys.join(AGE_KEY)).unwrap();
}

pub fn a_failure_holds_back_its_dependants(lab: &Lab) {
    let path = "clusters/noble/bootstrap/cilium/values.yaml";
    let values = lab.site.read(path);
    lab.site.write(path, "standInImage: missing\n");
    lab.noble(&["-t", "cilium,metallb", "-e", "noble_helm_timeout=3s"])
        .exits(2)
        .prints("the release cilium failed")
        .prints("metallb was held back");
    lab.site.write(path, values);
}

pub fn everything_installs_in_order(lab: &Lab) {
    lab.noble(&["-t", "noble", "--diff", "-v"]).succeeds();
    let upgrades = lab.upgrades();
    let place = |event: String| upgrades.iter().position(|it| *it == event).expect(&event);
    for (first, then) in [
        ("cilium", "metallb kube-vip kyverno cert-manager argocd newt velero"),
        ("kyverno", "kyverno-policies longhorn"),
        ("metallb", "traefik"),
        ("longhorn", "kube-prometheus-stack loki authentik"),
        ("loki", "fluent-bit"),
    ] {
        for then in then.split(' ') {
            assert!(place(format!("end {first}")) < place(format!("start {then}")), "{upgrades:?}");
        }
    }

    for namespace in ["metallb-system", "longhorn-system", "monitoring", "logging", "velero"] {
        let labels = &lab.get(&format!("/api/v1/namespaces/{namespace}"))["metadata"]["labels"];
        assert_eq!(labels["pod-security.kubernetes.io/enforce"], "privileged", "{namespace}");
    }
    assert_eq!(lab.get("/apis/networking.k8s.io/v1/networkpolicies")["items"], json!([]));
    assert_eq!(lab.get(POOL)["spec"]["addresses"], json!(["127.88.0.100-127.88.0.120"]));
    let issuer = lab.get("/apis/cert-manager.io/v1/clusterissuers/letsencrypt-prod");
    let token = &issuer["spec"]["acme"]["solvers"][0]["dns01"]["cloudflare"]["apiTokenSecretRef"];
    assert_eq!(
        lab.secret("cert-manager", token["name"].as_str().unwrap(), token["key"].as_str().unwrap()),
        format!("{SECRET_PREFIX}cloudflare_dns_api_token")
    );
    assert_eq!(lab.secret("traefik", "shop", "password"), format!("{SECRET_PREFIX}sops"));
    assert!(lab.secret("monitoring", "grafana-admin", "admin-password").len() >= 20);
    assert_eq!(lab.get(APPLICATIONS)["items"], json!([]));

    let placeholder = "noble_argocd_repo_url=https://git.example.com/you/homelab.git";
    lab.noble(&["-t", "argocd", "-e", placeholder]).succeeds().prints("still the placeholder");
    assert_eq!(lab.get(APPLICATIONS)["items"], json!([]));
    lab.noble(&["-t", "argocd"]).succeeds();
    let applications = lab.get(APPLICATIONS);
    assert_eq!(applications["items"].as_array().unwrap().len(), upgrades.len() / 2 + 1);
    for unwanted in ["example.com", "automated", SECRET_PREFIX] {
        assert!(!applications.to_string().contains(unwanted), "{unwanted}");
    }
    let helm = &lab.application("noble-kube-vip")["spec"]["sources"][0]["helm"];
    assert_eq!(helm["valuesObject"]["config"]["address"], "127.88.0.9");
    assert_eq!(lab.secret("argocd", "noble-repository", "url"), GIT_URL);
}

pub fn a_second_run_changes_nothing(lab: &Lab) {
    for arguments in [&[][..], &["--check", "--diff"]] {
        lab.noble(arguments).succeeds().recap("localhost", "changed=0");
        assert_eq!(lab.upgrades(), [""; 0]);
    }
    lab.play("playbooks/post_deploy.yml", &["-e", "noble_probe=false"])
        .succeeds()
        .prints("node1: Ready")
        .prints("loki: deployed")
        .prints("argocd_cutover.yml")
        .prints("SOPS")
        .recap("localhost", "changed=0");
}

pub fn each_tag_selects_its_own(lab: &Lab) {
    for (tag, releases) in [
        ("cilium", "cilium"),
        ("metallb", "metallb"),
        ("kube_vip", "kube-vip"),
        ("kyverno", "kyverno"),
        ("kyverno_policies", "kyverno-policies"),
        ("longhorn", "longhorn"),
        ("traefik", "traefik"),
        ("cert_manager", "cert-manager"),
        ("argocd_install", "argocd"),
        ("observability", "kube-prometheus-stack, loki, fluent-bit"),
        ("newt", "newt"),
        ("authentik", "authentik"),
        ("velero", "velero"),
        ("sops_secrets", "sops-secrets"),
    ] {
        lab.noble(&["-t", tag])
            .succeeds()
            .prints(&format!("[noble_platform : Install {releases}]"))
            .recap("localhost", "changed=0");
    }
    lab.noble(&["-t", "observability", "--skip-tags", "loki"])
        .succeeds()
        .prints("Install kube-prometheus-stack, fluent-bit]");
}

pub fn changes_reach_the_cluster(lab: &Lab) {
    let env = lab.site.read(".env");
    let token = format!("{SECRET_PREFIX}{{{{ 1 }}}} \"#: $x");
    let rest: Vec<&str> = env.lines().filter(|line| !line.starts_with("CLOUDFLARE")).collect();
    let rest = rest.join("\r\n");
    lab.site.write(".env", format!("\u{feff}export CLOUDFLARE_DNS_API_TOKEN='{token}' # new\r\n{rest}"));
    let traefik = "/apis/apps/v1/namespaces/traefik/deployments/traefik";
    lab.cluster.delete(traefik);
    lab.cluster.delete(POOL);
    let cilium = "clusters/noble/bootstrap/cilium/values.yaml";
    let agents =
        || lab.get("/apis/apps/v1/namespaces/kube-system/daemonsets/cilium")["spec"]["template"].clone();
    let before = agents();
    lab.site.write(cilium, lab.site.read(cilium) + "debug: {enabled: true}\n");

    lab.noble(&["--diff"]).succeeds();
    assert_eq!(lab.upgrades(), ["start cilium", "end cilium", "start traefik", "end traefik"]);
    assert_ne!(agents(), before);
    assert!(lab.cluster.get(traefik).is_some() && lab.cluster.get(POOL).is_some());
    assert_eq!(lab.secret("cert-manager", "cloudflare-dns-api-token", "api-token"), token);
}

pub fn the_probes_prove_it_and_leave_nothing(lab: &Lab) {
    let probe = |variables: &str| lab.play("playbooks/post_deploy.yml", &["-e", variables]);
    let proof =
        "\nA volume attaches: yes\nA LoadBalancer Service gets an address: yes\nThe issuers are ready: yes\n";
    probe("a=b").succeeds().prints(proof);
    let issuer = "/apis/cert-manager.io/v1/clusterissuers/letsencrypt-prod";
    let refused = json!({"type": "Ready", "status": "False", "reason": "ErrRegisterACMEAccount"});
    lab.cluster.patch(issuer, json!({"status": {"conditions": [refused]}}));
    probe("noble_probe_image=missing noble_probe_timeout=4")
        .exits(2)
        .prints("A volume attaches: NO")
        .prints("ErrRegisterACMEAccount");
    assert_eq!(lab.cluster.get("/api/v1/namespaces/noble-platform-probe"), None);
    lab.cluster.patch(issuer, json!({"status": null}));
}
