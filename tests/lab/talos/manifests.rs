//! The manifests that a control plane renders from its config: small stand-ins for Talos's own, and the user's.

use serde::Deserialize;
use serde_json::{Value, json};

use super::config::Config;
use super::machine::{Machine, Stage};

fn config(machine: &Machine) -> Option<&Config> {
    machine.running.as_ref().filter(|config| machine.stage == Stage::Up && config.is_control_plane())
}

/// The manifests that its config adds, in the form of Talos's resource.
pub fn extras(machine: &Machine) -> Option<Vec<Value>> {
    let config = config(machine)?;
    let cluster = &config.main()?["cluster"];
    let listed = |key: &str| cluster[key].as_array().into_iter().flatten();
    let remote = listed("extraManifests").map(|url| json!({"name": url, "url": url, "priority": "99"}));
    let inline = listed("inlineManifests")
        .map(|it| json!({"name": it["name"], "priority": "99", "inlineManifest": it["contents"]}));
    let documents =
        config.of_kind("KubeExternalManifestConfig").chain(config.of_kind("KubeInlineManifestConfig"));
    let documents =
        documents.map(|it| json!({"name": it["name"], "priority": "99", "inlineManifest": it["manifest"]}));
    Some(remote.chain(inline).chain(documents).collect())
}

/// Each manifest's id, and its list of objects. One that cannot be downloaded is simply absent.
pub fn rendered(machine: &Machine) -> Vec<(String, Value)> {
    let Some(config) = config(machine) else { return Vec::new() };
    let (id, secret) = config.text_at("/cluster/token").split_once('.').unwrap_or_default();
    let token = json!({
        "apiVersion": "v1", "kind": "Secret", "type": "bootstrap.kubernetes.io/token",
        "metadata": {"name": format!("bootstrap-token-{id}"), "namespace": "kube-system"},
        "stringData": {"token-id": id, "token-secret": secret},
    });
    let mut manifests = vec![("00-kubelet-bootstrapping-token".to_owned(), json!([token]))];
    let proxy =
        config.of_kind("KubeProxyConfig").next().unwrap_or(&config.main().unwrap()["cluster"]["proxy"]);
    if let Some(image) =
        proxy["image"].as_str().filter(|_| proxy["disabled"] != true && proxy["enabled"] != false)
    {
        manifests.push(("10-kube-proxy".to_owned(), json!([workload("DaemonSet", "kube-proxy", image)])));
    }
    let role = json!({
        "apiVersion": "rbac.authorization.k8s.io/v1", "kind": "ClusterRole", "metadata": {"name": "system:coredns"},
    });
    let dns =
        workload("Deployment", "coredns", &format!("coredns.invalid/for-talos:{}", machine.image.version));
    manifests.push(("11-core-dns".to_owned(), json!([role, dns])));
    for extra in extras(machine).unwrap_or_default() {
        let (name, text) = (extra["name"].as_str().unwrap(), extra["inlineManifest"].as_str().unwrap_or(""));
        let documents = serde_yaml::Deserializer::from_str(text).map(|it| Value::deserialize(it).unwrap());
        if !machine.lacks(name) {
            manifests.push((format!("99-{name}"), documents.filter(Value::is_object).collect()));
        }
    }
    manifests
}

/// With the empty fields that Go leaves in a typed object.
fn workload(kind: &str, name: &str, image: &str) -> Value {
    let labels = json!({"k8s-app": name});
    json!({
        "apiVersion": "apps/v1", "kind": kind,
        "metadata": {"name": name, "namespace": "kube-system", "creationTimestamp": null},
        "spec": {
            "selector": {"matchLabels": labels},
            "template": {
                "metadata": {"labels": labels},
                "spec": {"containers": [{"name": name, "image": image}], "tolerations": [{"operator": "Exists"}]},
            },
        },
        "status": {},
    })
}
