//! The layout of contract 1.14, made by taking apart a main document of contract 1.13.

use super::document;
use super::validate::{check_cni, check_disk_path};
use crate::error::{Error, Result};
use crate::talos::config::dialect::Fields;
use crate::talos::config::pki::pem_text;
use crate::talos::config::schema::split_size_condition;
use crate::talos::config::setting::{AESCBC_KEY, SECRETBOX_KEY};
use crate::value::{Map, Value, map};

const CONTROL_PLANE: &str = "node-role.kubernetes.io/control-plane";

/// What leaves the main document.
const MOVED: [(&str, &str); 3] = [
    ("machine", "install kubelet nodeLabels nodeAnnotations nodeTaints"),
    ("machine.features", "kubePrism hostDNS"),
    (
        "cluster",
        "id secret controlPlane clusterName network ca aggregatorCA serviceAccount apiServer controllerManager \
         proxy scheduler discovery aescbcEncryptionSecret secretboxEncryptionSecret allowSchedulingOnControlPlanes",
    ),
];

/// All the documents, in Talos's order. `hostname` is the one that contract 1.13 has too.
pub fn documents(whole: &Value, hostname: Vec<Value>) -> Result<Vec<Value>> {
    let (machine, cluster) = (whole.at("machine"), whole.at("cluster"));
    let is_control_plane = machine.text("type") == "controlplane";
    let cni = cluster.at("network.cni");
    let mut main = whole.clone();
    for (section, fields) in MOVED {
        main.set(section, without(main.at(section), fields));
    }
    if !cni.is_null() {
        check_cni(cni)?;
        main.set("cluster.extraManifests", cni.at("urls"));
    }
    let identity = map! { "clusterID" => cluster.at("id"), "clusterSecret" => cluster.at("secret") };
    let name = map! { "clusterName" => cluster.at("clusterName"), "endpoint" => cluster.at("controlPlane.endpoint") };
    let authority = match is_control_plane {
        true => issuing(cluster.at("ca")),
        false => map! { "acceptedCAs" => vec![pem(cluster.at("ca.crt"))] },
    };
    let mut documents = vec![
        main,
        document(
            "DiscoveryServiceConfig",
            map! { "name" => "default", "endpoint" => "https://discovery.talos.dev/" },
        ),
        document("DiscoveryIdentityConfig", identity),
        document("UnattendedInstallConfig", install(machine.at("install"))?),
        document("ResolverConfig", map! { "hostDNS" => machine.at("features.hostDNS") }),
        document("VolumeConfig", map! { "name" => "EPHEMERAL", "mount" => map! { "secure" => true } }),
        document("FilesystemTrimConfig", map! { "interval" => "168h" }),
        document("SecurityProfileConfig", map! { "workloadIsolation" => true }),
    ];
    documents.extend(hostname);
    documents.extend([
        document("KubeClusterConfig", name),
        document("KubeNodeConfig", node(whole, is_control_plane)),
        document("KubeletConfig", without(machine.at("kubelet"), "disableManifestsDirectory")),
        document("KubeNetworkConfig", without(cluster.at("network"), "cni")),
        document("KubeAPIServerCAConfig", authority),
        document("KubePrismConfig", without(machine.at("features.kubePrism"), "enabled")),
    ]);
    if is_control_plane {
        documents.extend(control_plane(cluster));
    }
    Ok(documents)
}

fn without(section: &Value, fields: &str) -> Map {
    let mut rest = section.as_map().cloned().unwrap_or_default();
    fields.split_whitespace().for_each(|field| drop(rest.remove(field)));
    rest
}

fn pem(encoded: &Value) -> Value {
    encoded.as_str().and_then(pem_text).into()
}

fn issuing(pair: &Value) -> Map {
    map! { "issuingCA" => map! { "cert" => pem(pair.at("crt")), "key" => pem(pair.at("key")) } }
}

/// A control plane's own label and taint, which Talos used to add, are now spelt out.
fn node(whole: &Value, is_control_plane: bool) -> Map {
    let given = |field| whole.at("machine").at(field).as_map().cloned().unwrap_or_default();
    let (mut labels, mut taints) = (Map::new(), Map::new());
    if is_control_plane {
        labels.insert(CONTROL_PLANE, "");
        if !whole.flag("cluster.allowSchedulingOnControlPlanes") {
            taints.insert(CONTROL_PLANE, "NoSchedule");
        }
    }
    labels.extend(given("nodeLabels"));
    taints.extend(given("nodeTaints"));
    map! { "labels" => labels, "annotations" => given("nodeAnnotations"), "taints" => taints }
}

fn control_plane(cluster: &Value) -> Vec<Value> {
    let api_server = cluster.at("apiServer");
    let probes: Value =
        ["/livez", "/readyz", "/healthz"].into_iter().map(|path| map! { "path" => path }).collect();
    let authentication = map! { "anonymous" => map! { "enabled" => true, "conditions" => probes }, "jwt" => Vec::<Value>::new() };
    let issuer = map! {
        "privateKey" => pem(cluster.at("serviceAccount.key")),
        "issuerURL" => cluster.at("controlPlane.endpoint"),
    };
    let mut documents = vec![document("KubeAggregatorCAConfig", issuing(cluster.at("aggregatorCA")))];
    let plugins = api_server.items("admissionControl").iter();
    documents.extend(plugins.map(|plugin| document("KubeAdmissionControlConfig", plugin)));
    documents.extend([
        document("KubeAuditPolicyConfig", map! { "configuration" => api_server.at("auditPolicy") }),
        document("KubeAuthenticationConfig", map! { "configuration" => authentication }),
        document("KubeAuthorizerConfig", map! { "name" => "node", "type" => "Node" }),
        document("KubeAuthorizerConfig", map! { "name" => "rbac", "type" => "RBAC" }),
        document("KubeEtcdEncryptionConfig", encryption(cluster)),
        document("KubeServiceAccountConfig", map! { "issuer" => issuer }),
        document(
            "KubeAPIServerConfig",
            map! { "image" => api_server.at("image"), "certExtraSANs" => api_server.at("certSANs") },
        ),
        document("KubeControllerManagerConfig", cluster.at("controllerManager")),
        document("KubeSchedulerConfig", cluster.at("scheduler")),
        document("KubeProxyConfig", cluster.at("proxy")),
    ]);
    if matches!(cluster.text("network.cni.name"), "" | "flannel") {
        let mut flannel = map! { "backendType" => "vxlan", "backendPort" => 4789 };
        flannel.extend(cluster.at("network.cni.flannel").as_map().cloned().unwrap_or_default());
        documents.push(document("KubeFlannelCNIConfig", flannel));
    }
    documents.push(document("KubeCoreDNSConfig", map! { "enabled" => true }));
    documents
}

/// Kubernetes finds a Secret's key by provider and name, so both are what a node makes of the old layout.
/// talosctl 1.14.0-rc.1 lists the AES-CBC key under secretbox, which would leave old Secrets unreadable.
fn encryption(cluster: &Value) -> Map {
    let providers: Value = [SECRETBOX_KEY, AESCBC_KEY]
        .into_iter()
        .filter(|key| cluster.flag(key.field))
        .map(|key| {
            let keys = vec![map! { "name" => key.name, "secret" => cluster.at(key.field) }];
            map! { key.provider => map! { "keys" => keys } }
        })
        .collect();
    map! { "config" => map! { "resources" => vec![map! { "providers" => providers, "resources" => vec!["secrets"] }] } }
}

fn install(install: &Value) -> Result<Map> {
    let disk = install.at("disk");
    let expression = match install.get("diskSelector") {
        Some(selector) => selector_expression(selector).map_err(|error| error.at(selector.position()))?,
        None => {
            check_disk_path(disk)?;
            let path = quoted(disk);
            // Talos no longer follows a link such as /dev/disk/by-id/NAME.
            match install.text("disk").matches('/').count() {
                2 => format!("disk.dev_path == {path}"),
                _ => format!("disk.dev_path == {path} || {path} in disk.symlinks"),
            }
        }
    };
    Ok(map! {
        "installer" => map! { "image" => install.at("image") },
        "provisioning" => map! { "diskSelector" => map! { "match" => expression }, "wipe" => false },
    })
}

/// A string of CEL.
fn quoted(text: &Value) -> String {
    serde_json::Value::from(text.as_str().unwrap_or_default()).to_string()
}

/// Selects the disks that Talos would for this `machine.install.diskSelector`.
fn selector_expression(selector: &Value) -> Result<String> {
    if selector.flag("name") {
        return Err(Error::parse("Talos cannot select an install disk by name").with_hint("use installDisk"));
    }
    let mut terms = Vec::new();
    if let Some(condition) = selector.at("size").as_str() {
        let (operator, size) = split_size_condition(condition)
            .ok_or_else(|| Error::parse("the disk's size must be compared with <, <=, ==, >= or >"))?;
        terms.push(format!("disk.size {operator} {size}u"));
    }
    for field in ["uuid", "wwid", "model", "serial", "modalias", "busPath"] {
        if selector.flag(field) {
            terms.push(format!(
                "glob({}, disk.{})",
                quoted(selector.at(field)),
                field.replace("Path", "_path")
            ));
        }
    }
    terms.push(r#"disk.transport != """#.to_owned());
    match selector.text("type") {
        "" => {}
        "nvme" => terms.push(r#"disk.transport == "nvme""#.to_owned()),
        "sd" => terms.push(r#"disk.transport == "mmc""#.to_owned()),
        "hdd" => terms.push("disk.rotational".to_owned()),
        "ssd" => terms.push("!disk.rotational".to_owned()),
        _ => return Err(Error::parse("the disk's type must be ssd, hdd, nvme or sd")),
    }
    Ok(terms.join(" && ") + " && !disk.readonly && !disk.cdrom")
}
