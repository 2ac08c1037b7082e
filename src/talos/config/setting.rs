//! Where a machine config keeps each setting. Talos 1.14 moved many out of the main document into documents of
//! their own. It still reads the old places, so one config may mix the two layouts.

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

impl Setting {
    /// Its value in a config's documents, or null.
    pub fn of(self, documents: &[Value]) -> &Value {
        let Some((_, old, new)) = PLACES.iter().find(|(setting, ..)| *setting == self) else {
            return &Value::Null;
        };
        let moved = new.split_once('.').and_then(|(kind, path)| Some(first(documents, kind)?.at(path)));
        moved.unwrap_or_else(|| main(documents).at(old))
    }
}

pub fn first<'a>(documents: &'a [Value], kind: &str) -> Option<&'a Value> {
    documents.iter().find(|document| document.text("kind") == kind)
}

/// The main document, or null.
pub fn main(documents: &[Value]) -> &Value {
    first(documents, "").unwrap_or(&Value::Null)
}
