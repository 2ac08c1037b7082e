//! The config that `talosctl gen config` starts from, for each contract up to 1.13.

use super::document;
use crate::talos::config::bundle::Bundle;
use crate::talos::config::dialect::Fields;
use crate::talos::config::talconfig::{Cluster, Role};
use crate::talos::version::NETWORK_DOCUMENTS;
use crate::value::{Map, Value, map};

/// The main document, and those that come with it.
pub fn documents(cluster: &Cluster, role: Role, bundle: &Bundle) -> (Value, Vec<Value>) {
    let mut main = shared(cluster, bundle);
    if role == Role::ControlPlane {
        add_control_plane(&mut main, cluster, bundle);
    }
    if cluster.contract < 13 {
        main.set("machine.network", Map::new());
    }
    if cluster.contract >= NETWORK_DOCUMENTS {
        main.set("machine.install.grubUseUKICmdline", true);
        return (main, vec![document("HostnameConfig", map! { "auto" => "stable" })]);
    }
    for feature in ["rbac", "stableHostname", "apidCheckExtKeyUsage"] {
        main.set(&format!("machine.features.{feature}"), true);
    }
    (main, Vec::new())
}

fn shared(cluster: &Cluster, bundle: &Bundle) -> Value {
    let setting = |key, default: Value| {
        if cluster.settings.flag(key) { cluster.settings.at(key).clone() } else { default }
    };
    let machine = map! {
        "type" => Role::Worker.name(),
        "token" => bundle.at("trustdinfo.token"),
        "ca" => map! { "crt" => bundle.at("certs.os.crt") },
        "certSANs" => cluster.settings.at("additionalMachineCertSans"),
        "kubelet" => map! {
            "image" => format!("ghcr.io/siderolabs/kubelet:{}", cluster.kubernetes_version),
            "defaultRuntimeSeccompProfileEnabled" => true,
            "disableManifestsDirectory" => true,
        },
        "install" => map! { "wipe" => false },
        "features" => map! {
            "diskQuotaSupport" => true,
            "kubePrism" => map! { "enabled" => true, "port" => 7445 },
            "hostDNS" => map! { "enabled" => true, "forwardKubeDNSToHost" => true },
        },
    };
    let kubernetes = map! {
        "id" => bundle.at("cluster.id"),
        "secret" => bundle.at("cluster.secret"),
        "controlPlane" => map! { "endpoint" => &cluster.endpoint },
        "clusterName" => &cluster.name,
        "network" => map! {
            "cni" => cluster.settings.at("cniConfig"),
            "dnsDomain" => setting("domain", "cluster.local".into()),
            "podSubnets" => setting("clusterPodNets", vec!["10.244.0.0/16"].into()),
            "serviceSubnets" => setting("clusterSvcNets", vec!["10.96.0.0/12"].into()),
        },
        "token" => bundle.at("secrets.bootstraptoken"),
        "ca" => map! { "crt" => bundle.at("certs.k8s.crt") },
        "discovery" => map! { "enabled" => true, "registries" => map! { "kubernetes" => map! { "disabled" => true } } },
    };
    map! { "version" => "v1alpha1", "debug" => false, "persist" => true, "machine" => machine, "cluster" => kubernetes }
        .into()
}

fn add_control_plane(main: &mut Value, cluster: &Cluster, bundle: &Bundle) {
    main.set("machine.type", Role::ControlPlane.name());
    main.set("machine.nodeLabels", map! { "node.kubernetes.io/exclude-from-external-load-balancers" => "" });
    for (in_bundle, in_config) in Bundle::PLACES {
        main.set(in_config, bundle.at(in_bundle));
    }
    for (section, image) in [
        ("apiServer", "apiserver"),
        ("controllerManager", "controller-manager"),
        ("proxy", "proxy"),
        ("scheduler", "scheduler"),
    ] {
        let image = format!("registry.k8s.io/kube-{image}:{}", cluster.kubernetes_version);
        main.set(&format!("cluster.{section}.image"), image);
    }
    let mut names = cluster.settings.items("additionalApiServerCertSans").to_vec();
    if cluster.contract < 12 {
        names.insert(0, cluster.endpoint_host.as_str().into());
        main.set("cluster.apiServer.disablePodSecurityPolicy", true);
    }
    main.set("cluster.apiServer.certSANs", names);
    main.set("cluster.apiServer.admissionControl", vec![pod_security()]);
    main.set(
        "cluster.apiServer.auditPolicy",
        map! { "apiVersion" => "audit.k8s.io/v1", "kind" => "Policy", "rules" => vec![map! { "level" => "Metadata" }] },
    );
    if ["allowSchedulingOnControlPlanes", "allowSchedulingOnMasters"]
        .iter()
        .any(|key| cluster.settings.flag(key))
    {
        main.set("cluster.allowSchedulingOnControlPlanes", true);
    }
}

fn pod_security() -> Map {
    let mut defaults = Map::new();
    for (mode, level) in [("enforce", "baseline"), ("audit", "restricted"), ("warn", "restricted")] {
        defaults.insert(mode, level);
        defaults.insert(format!("{mode}-version"), "latest");
    }
    let none = Vec::<Value>::new;
    let configuration = map! {
        "apiVersion" => "pod-security.admission.config.k8s.io/v1alpha1",
        "kind" => "PodSecurityConfiguration",
        "defaults" => defaults,
        "exemptions" => map! { "namespaces" => vec!["kube-system"], "runtimeClasses" => none(), "usernames" => none() },
    };
    map! { "name" => "PodSecurity", "configuration" => configuration }
}
