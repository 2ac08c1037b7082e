//! Where a machine config keeps each setting. Talos 1.14 moved many out of the main document into documents of
//! their own. It still reads the old places, so one config may mix the two layouts.

use base64::Engine;
use base64::prelude::BASE64_STANDARD;

use super::dialect::Fields;
use crate::value::Value;

#[derive(Clone, Copy, PartialEq)]
pub enum Setting {
    MachineType,
    /// Base64 of PEM.
    TalosAuthority,
    AddressSorting,
    Files,
    Interfaces,
    Registries,
    KernelArguments,
    EtcdImage,
    EtcdAdvertisedSubnets,
    EtcdListenSubnets,
    ClusterId,
    ClusterSecret,
    ClusterName,
    Endpoint,
    InstallerImage,
    DnsDomain,
    PodSubnets,
    ServiceSubnets,
    NodeSubnets,
    NodeLabels,
    NodeAnnotations,
    NodeTaints,
    ApiServerPort,
    ApiServerNames,
    CoreDnsImage,
}

use Setting::*;

/// A setting's path in the main document, and the kind and path that it has moved to, if it has.
const PLACES: [(Setting, &str, &str); 25] = [
    (MachineType, "machine.type", ""),
    (TalosAuthority, "machine.ca.crt", ""),
    (AddressSorting, "machine.features.nodeAddressSortAlgorithm", ""),
    (Files, "machine.files", ""),
    (Interfaces, "machine.network.interfaces", ""),
    (Registries, "machine.registries.config", ""),
    (KernelArguments, "machine.install.extraKernelArgs", ""),
    (EtcdImage, "cluster.etcd.image", ""),
    (EtcdAdvertisedSubnets, "cluster.etcd.advertisedSubnets", ""),
    (EtcdListenSubnets, "cluster.etcd.listenSubnets", ""),
    (ClusterId, "cluster.id", "DiscoveryIdentityConfig.clusterID"),
    (ClusterSecret, "cluster.secret", "DiscoveryIdentityConfig.clusterSecret"),
    (ClusterName, "cluster.clusterName", "KubeClusterConfig.clusterName"),
    (Endpoint, "cluster.controlPlane.endpoint", "KubeClusterConfig.endpoint"),
    (InstallerImage, "machine.install.image", "UnattendedInstallConfig.installer.image"),
    (DnsDomain, "cluster.network.dnsDomain", "KubeNetworkConfig.dnsDomain"),
    (PodSubnets, "cluster.network.podSubnets", "KubeNetworkConfig.podSubnets"),
    (ServiceSubnets, "cluster.network.serviceSubnets", "KubeNetworkConfig.serviceSubnets"),
    (NodeSubnets, "machine.kubelet.nodeIP.validSubnets", "KubeNodeConfig.nodeIP.validSubnets"),
    (NodeLabels, "machine.nodeLabels", "KubeNodeConfig.labels"),
    (NodeAnnotations, "machine.nodeAnnotations", "KubeNodeConfig.annotations"),
    (NodeTaints, "machine.nodeTaints", "KubeNodeConfig.taints"),
    (ApiServerPort, "cluster.controlPlane.localAPIServerPort", "KubeAPIServerConfig.apiPort"),
    (ApiServerNames, "cluster.apiServer.certSANs", "KubeAPIServerConfig.certExtraSANs"),
    (CoreDnsImage, "cluster.coreDNS.image", "KubeCoreDNSConfig.image"),
];

/// Images and PEM files that have moved too. The main document has the files in base64.
const IMAGES: [(&str, &str); 5] = [
    ("machine.kubelet.image", "KubeletConfig.image"),
    ("cluster.apiServer.image", "KubeAPIServerConfig.image"),
    ("cluster.controllerManager.image", "KubeControllerManagerConfig.image"),
    ("cluster.scheduler.image", "KubeSchedulerConfig.image"),
    ("cluster.proxy.image", "KubeProxyConfig.image"),
];
const PEM_FILES: [(&str, &str); 5] = [
    ("cluster.ca.crt", "KubeAPIServerCAConfig.issuingCA.cert"),
    ("cluster.ca.key", "KubeAPIServerCAConfig.issuingCA.key"),
    ("cluster.aggregatorCA.crt", "KubeAggregatorCAConfig.issuingCA.cert"),
    ("cluster.aggregatorCA.key", "KubeAggregatorCAConfig.issuingCA.key"),
    ("cluster.serviceAccount.key", "KubeServiceAccountConfig.issuer.privateKey"),
];

/// A key that encrypts Secrets in etcd: its field of `cluster`, and what the API server calls it.
pub struct EncryptionKey {
    pub field: &'static str,
    pub provider: &'static str,
    pub name: &'static str,
}

pub const SECRETBOX_KEY: EncryptionKey =
    EncryptionKey { field: "secretboxEncryptionSecret", provider: "secretbox", name: "key2" };
pub const AESCBC_KEY: EncryptionKey =
    EncryptionKey { field: "aescbcEncryptionSecret", provider: "aescbc", name: "key1" };

impl Setting {
    /// Its value in a config's documents, or null.
    pub fn of(self, documents: &[Value]) -> &Value {
        let Some((_, old, new)) = PLACES.iter().find(|(setting, ..)| *setting == self) else {
            return &Value::Null;
        };
        moved(documents, new).unwrap_or_else(|| main(documents).at(old))
    }
}

/// The main document, with the settings and secrets that have left it put back.
pub fn gathered(documents: &[Value]) -> Value {
    let mut whole = main(documents).clone();
    for (old, new) in PLACES.iter().map(|(_, old, new)| (*old, *new)).chain(IMAGES) {
        moved(documents, new).filter(|value| !value.is_null()).inspect(|value| whole.set(old, *value));
    }
    for (old, new) in PEM_FILES {
        moved(documents, new)
            .and_then(Value::as_str)
            .inspect(|pem| whole.set(old, BASE64_STANDARD.encode(pem)));
    }
    let rules = moved(documents, "KubeEtcdEncryptionConfig.config.resources").and_then(Value::as_list);
    for provider in rules.unwrap_or_default().iter().flat_map(|rule| rule.items("providers")) {
        for key in [SECRETBOX_KEY, AESCBC_KEY] {
            let listed =
                provider.at(key.provider).items("keys").iter().find(|item| item.text("name") == key.name);
            listed.inspect(|item| whole.set(&format!("cluster.{}", key.field), item.at("secret")));
        }
    }
    whole
}

/// `place` is a kind and a path. None if there is no document of that kind.
fn moved<'a>(documents: &'a [Value], place: &str) -> Option<&'a Value> {
    let (kind, path) = place.split_once('.')?;
    Some(first(documents, kind)?.at(path))
}

fn first<'a>(documents: &'a [Value], kind: &str) -> Option<&'a Value> {
    documents.iter().find(|document| document.text("kind") == kind)
}

fn main(documents: &[Value]) -> &Value {
    first(documents, "").unwrap_or(&Value::Null)
}
