//! How Talos 1.14 judges a config. The lab's talosctl is too old for the new documents, so their rules are
//! written out here, and it judges the rest.

use serde_json::{Value, json};

use super::config::{self, Config};

/// A kind, whether only control planes take it, its fields (`!` marks those that it needs), and the parts of the
/// main document that it rules out.
const KINDS: &[(&str, bool, &str, &str)] = &[
    ("DiscoveryIdentityConfig", false, "clusterID! clusterSecret!", "/cluster/id /cluster/secret"),
    ("DiscoveryServiceConfig", false, "name! endpoint!", "/cluster/discovery"),
    ("EtcFileConfig", false, "name! mode contents", ""),
    ("FilesystemTrimConfig", false, "interval", ""),
    ("KernelModuleConfig", false, "name! parameters", ""),
    ("KubeAPIServerCAConfig", false, "issuingCA acceptedCAs", "/cluster/ca"),
    (
        "KubeAPIServerConfig",
        true,
        "image! extraArgs env resources apiPort certExtraSANs startupProbes",
        "/cluster/apiServer /cluster/controlPlane/localAPIServerPort",
    ),
    ("KubeAdmissionControlConfig", true, "name! configuration", "/cluster/apiServer/admissionControl"),
    ("KubeAggregatorCAConfig", true, "issuingCA! acceptedCAs", "/cluster/aggregatorCA"),
    ("KubeAuditPolicyConfig", true, "configuration", "/cluster/apiServer/auditPolicy"),
    ("KubeAuthenticationConfig", true, "configuration", ""),
    ("KubeAuthorizerConfig", true, "name! type! webhook", "/cluster/apiServer/admissionControl"),
    (
        "KubeClusterConfig",
        false,
        "clusterName! endpoint!",
        "/cluster/clusterName /cluster/controlPlane/endpoint",
    ),
    (
        "KubeControllerManagerConfig",
        true,
        "enabled image extraArgs env resources",
        "/cluster/controllerManager",
    ),
    ("KubeCoreDNSConfig", true, "enabled image", "/cluster/coreDNS"),
    (
        "KubeEtcdEncryptionConfig",
        true,
        "config!",
        "/cluster/secretboxEncryptionSecret /cluster/aescbcEncryptionSecret",
    ),
    (
        "KubeFlannelCNIConfig",
        true,
        "backendType! backendPort backendMTU backendExtraConfig resources extraArgs kubeNetworkPoliciesEnabled",
        "/cluster/network",
    ),
    (
        "KubeNetworkConfig",
        false,
        "dnsDomain podSubnets! serviceSubnets! nodeCIDRMaskSizeIPv4 nodeCIDRMaskSizeIPv6",
        "/cluster/network",
    ),
    (
        "KubeNodeConfig",
        false,
        "skipNodeRegistration registerWithFQDN nodeIP labels annotations taints",
        "/machine/nodeLabels /machine/nodeAnnotations /machine/nodeTaints /machine/kubelet/nodeIP \
         /cluster/allowSchedulingOnControlPlanes",
    ),
    ("KubePrismConfig", false, "port! tlsServerName", "/machine/features/kubePrism"),
    ("KubeProxyConfig", true, "enabled image mode config extraArgs resources", "/cluster/proxy"),
    ("KubeSchedulerConfig", true, "enabled image config extraArgs env resources", "/cluster/scheduler"),
    ("KubeServiceAccountConfig", true, "issuer! accepted", "/cluster/serviceAccount"),
    (
        "KubeletConfig",
        false,
        "image! config extraArgs clusterDNS defaultRuntimeSeccompProfileEnabled",
        "/machine/kubelet",
    ),
    ("SecurityProfileConfig", false, "workloadIsolation", ""),
    ("SysctlConfig", false, "params", ""),
    ("UnattendedInstallConfig", false, "reboot installer provisioning!", "/machine/install"),
];

/// A kind that is not listed goes to talosctl, which refuses those that it does not know.
pub fn validate(config: &Config) -> Result<(), String> {
    let Some(main) = config.main() else { return config::validate(&config.text) };
    let mut rest = Vec::new();
    for document in &config.documents {
        let Some(&(kind, needs_control_plane, fields, replaced)) =
            KINDS.iter().find(|(kind, ..)| document["kind"] == *kind)
        else {
            rest.push(serde_yaml::to_string(&for_old_talosctl(document, main)?).unwrap());
            continue;
        };
        let fields = || fields.split_whitespace().chain(["apiVersion!", "kind!"]);
        let is_unknown = |key: &&String| fields().all(|field| field.trim_end_matches('!') != *key);
        if let Some(key) = document.as_object().unwrap().keys().find(is_unknown) {
            return Err(format!("{kind} has the unknown key {key}"));
        }
        let is_missing = |field: &&str| document.get(field).is_none_or(|value| value == "");
        if let Some(field) = fields().filter_map(|field| field.strip_suffix('!')).find(is_missing) {
            return Err(format!("{kind} lacks {field}"));
        }
        if let Some(pointer) = replaced.split_whitespace().find(|pointer| main.pointer(pointer).is_some()) {
            return Err(format!("{kind} conflicts with {pointer} of the v1alpha1 config"));
        }
        if needs_control_plane && !config.is_control_plane() {
            return Err(format!("{kind} is for control planes only"));
        }
        let mut keys =
            ["/issuingCA/cert", "/issuingCA/key", "/acceptedCAs/0", "/issuer/privateKey"].into_iter();
        if keys.any(|pointer| {
            document.pointer(pointer).is_some_and(|key| pem::parse(key.as_str().unwrap()).is_err())
        }) {
            return Err(format!("{kind} holds something that is not PEM"));
        }
    }
    config::validate(&rest.join("---\n"))
}

/// Without the fields of 1.14, and with those that it no longer needs.
fn for_old_talosctl(document: &Value, main: &Value) -> Result<Value, String> {
    let mut old = document.clone();
    let fields = old.as_object_mut().unwrap();
    match document["kind"].as_str() {
        Some("VolumeConfig") => drop(fields.remove("mount")),
        Some("ResolverConfig") => {
            if fields.remove("hostDNS").is_some() && main.pointer("/machine/features/hostDNS").is_some() {
                return Err("ResolverConfig conflicts with /machine/features/hostDNS".to_owned());
            }
        }
        Some(_) => {}
        None => {
            for (section, field, stand_in) in [
                ("machine", "install", json!({"disk": "/dev/sda"})),
                ("cluster", "controlPlane", json!({"endpoint": "https://lab.test:6443"})),
            ] {
                if old[section][field].is_null() {
                    old[section][field] = stand_in;
                }
            }
        }
    }
    Ok(old)
}
