//! The fields of the main document that Talos refuses beside the documents of 1.14, and what to write instead.

use super::{MachineConfig, record_of};
use crate::error::{Error, Result};
use crate::talos::config::dialect::Fields;
use crate::value::Value;

/// A part of the main document, and the kind that replaces it.
const REPLACED: &[(&str, &str)] = &[
    ("machine.install", "UnattendedInstallConfig"),
    ("machine.kubelet", "KubeletConfig"),
    ("machine.kubelet", "KubeCredentialProviderConfig"),
    ("machine.kubelet.nodeIP", "KubeNodeConfig"),
    ("machine.kubelet.registerWithFQDN", "KubeNodeConfig"),
    ("machine.kubelet.skipNodeRegistration", "KubeNodeConfig"),
    ("machine.nodeLabels", "KubeNodeConfig"),
    ("machine.nodeAnnotations", "KubeNodeConfig"),
    ("machine.nodeTaints", "KubeNodeConfig"),
    ("machine.controlPlane.controllerManager", "KubeControllerManagerConfig"),
    ("machine.controlPlane.scheduler", "KubeSchedulerConfig"),
    ("machine.features.kubePrism", "KubePrismConfig"),
    ("machine.features.imageCache", "ImageCacheConfig"),
    ("machine.features.hostDNS", "ResolverConfig"),
    ("machine.features.kubernetesTalosAPIAccess", "KubeTalosAPIAccessConfig"),
    ("machine.baseRuntimeSpecOverrides", "CRIBaseRuntimeSpecConfig"),
    ("cluster.id", "DiscoveryIdentityConfig"),
    ("cluster.secret", "DiscoveryIdentityConfig"),
    ("cluster.discovery", "DiscoveryServiceConfig"),
    ("cluster.clusterName", "KubeClusterConfig"),
    ("cluster.controlPlane.endpoint", "KubeClusterConfig"),
    ("cluster.controlPlane.localAPIServerPort", "KubeAPIServerConfig"),
    ("cluster.network", "KubeNetworkConfig"),
    ("cluster.network", "KubeFlannelCNIConfig"),
    ("cluster.ca", "KubeAPIServerCAConfig"),
    ("cluster.acceptedCAs", "KubeAPIServerCAConfig"),
    ("cluster.aggregatorCA", "KubeAggregatorCAConfig"),
    ("cluster.serviceAccount", "KubeServiceAccountConfig"),
    ("cluster.aescbcEncryptionSecret", "KubeEtcdEncryptionConfig"),
    ("cluster.secretboxEncryptionSecret", "KubeEtcdEncryptionConfig"),
    ("cluster.allowSchedulingOnControlPlanes", "KubeNodeConfig"),
    ("cluster.allowSchedulingOnMasters", "KubeNodeConfig"),
    ("cluster.apiServer", "KubeAPIServerConfig"),
    ("cluster.apiServer.admissionControl", "KubeAdmissionControlConfig"),
    ("cluster.apiServer.admissionControl", "KubeAuthorizerConfig"),
    ("cluster.apiServer.auditPolicy", "KubeAuditPolicyConfig"),
    ("cluster.controllerManager", "KubeControllerManagerConfig"),
    ("cluster.scheduler", "KubeSchedulerConfig"),
    ("cluster.proxy", "KubeProxyConfig"),
    ("cluster.coreDNS", "KubeCoreDNSConfig"),
];

/// What to write, where that is not a field of the same name in the replacing kind.
const SUCCESSORS: &[(&str, &str)] = &[
    ("machine.install.image", "UnattendedInstallConfig's installer.image"),
    ("machine.install.wipe", "UnattendedInstallConfig's provisioning.wipe"),
    ("machine.install.disk", "the node's installDisk"),
    ("machine.install.diskSelector", "the node's installDiskSelector"),
    ("machine.install.extraKernelArgs", "the schematic's customization.extraKernelArgs"),
    ("machine.kubelet.extraConfig", "KubeletConfig's config"),
    ("machine.kubelet.extraMounts", "a user volume, since the kubelet sees /var/mnt"),
    ("machine.kubelet.credentialProviderConfig", "KubeCredentialProviderConfig's configuration"),
    ("machine.kubelet.nodeIP", "KubeNodeConfig's nodeIP"),
    ("machine.kubelet.registerWithFQDN", "KubeNodeConfig's registerWithFQDN"),
    ("machine.kubelet.skipNodeRegistration", "KubeNodeConfig's skipNodeRegistration"),
    ("machine.nodeLabels", "KubeNodeConfig's labels"),
    ("machine.nodeAnnotations", "KubeNodeConfig's annotations"),
    ("machine.nodeTaints", "KubeNodeConfig's taints"),
    ("machine.features.hostDNS", "ResolverConfig's hostDNS"),
    ("machine.features.imageCache", "ImageCacheConfig's local.enabled"),
    ("machine.features.kubePrism.enabled", "a KubePrismConfig, or `$$patch: delete` of it"),
    ("machine.features.kubernetesTalosAPIAccess", "a KubeTalosAPIAccessConfig"),
    ("machine.baseRuntimeSpecOverrides", "CRIBaseRuntimeSpecConfig's overrides"),
    ("cluster.id", "DiscoveryIdentityConfig's clusterID"),
    ("cluster.secret", "DiscoveryIdentityConfig's clusterSecret"),
    ("cluster.discovery", "the DiscoveryServiceConfig named default, or `$$patch: delete` of it"),
    ("cluster.controlPlane.localAPIServerPort", "KubeAPIServerConfig's apiPort"),
    ("cluster.network.cni", "the talconfig's cniConfig"),
    ("cluster.ca", "KubeAPIServerCAConfig's issuingCA"),
    ("cluster.aggregatorCA", "KubeAggregatorCAConfig's issuingCA"),
    ("cluster.serviceAccount", "KubeServiceAccountConfig's issuer"),
    ("cluster.aescbcEncryptionSecret", "KubeEtcdEncryptionConfig's config"),
    ("cluster.secretboxEncryptionSecret", "KubeEtcdEncryptionConfig's config"),
    ("cluster.allowSchedulingOnControlPlanes", "the talconfig's allowSchedulingOnControlPlanes"),
    ("cluster.allowSchedulingOnMasters", "the talconfig's allowSchedulingOnControlPlanes"),
    ("cluster.apiServer.certSANs", "KubeAPIServerConfig's certExtraSANs"),
    ("cluster.apiServer.admissionControl", "a KubeAdmissionControlConfig for each plugin"),
    ("cluster.apiServer.auditPolicy", "KubeAuditPolicyConfig's configuration"),
    ("cluster.apiServer.authorizationConfig", "a KubeAuthorizerConfig for each authorizer"),
];

impl MachineConfig {
    /// Names every such field at once, since a talconfig that moves to 1.14 usually has several.
    pub(super) fn refuse_replaced_fields(&self) -> Result<()> {
        let main = self.documents.iter().find(|document| document.identity.is_main());
        let main = main.map(|document| document.encode()).unwrap_or_default();
        let mut clashes: Vec<(String, &str)> = Vec::new();
        for (part, kind) in self.replaced_parts().filter(|(part, _)| !main.at(part).is_null()) {
            let is_whole = SUCCESSORS.iter().any(|(old, _)| *old == part);
            let paths = match main.at(part).as_map().filter(|fields| !is_whole && !fields.is_empty()) {
                Some(fields) => fields.keys().map(|field| format!("{part}.{field}")).collect(),
                None => vec![part.to_owned()],
            };
            for path in paths {
                if clashes.iter().all(|(known, _)| *known != path) {
                    clashes.push((path, kind));
                }
            }
        }
        let Some((first, kind)) = clashes.first() else { return Ok(()) };
        let position = clashes.iter().find_map(|(path, _)| self.main().at(path).position());
        Err(refusal(format!("{first} cannot be set beside {kind}"), &clashes).at(position))
    }

    /// Deleting what has moved would do nothing.
    pub fn refuse_deleting_replaced(&self, path: &str) -> Result<()> {
        let holds =
            |part: &str| path.strip_prefix(part).is_some_and(|rest| rest.is_empty() || rest.starts_with('.'));
        let is_moved = |(part, _): &(&str, &str)| holds(part) && self.main().at(part).is_null();
        let Some((part, kind)) = self.replaced_parts().find(is_moved) else { return Ok(()) };
        let known = SUCCESSORS.iter().map(|(old, _)| *old).find(|old| holds(old));
        Err(refusal(
            format!("there is nothing to delete at {path}, since {kind} replaces {part}"),
            &[(known.unwrap_or(path).to_owned(), kind)],
        ))
    }

    fn replaced_parts(&self) -> impl Iterator<Item = (&'static str, &'static str)> {
        let replaces = |kind: &str, body: &Value| kind != "ResolverConfig" || body.flag("hostDNS");
        REPLACED.iter().copied().filter(move |(_, kind)| self.of_kind(kind).any(|body| replaces(kind, body)))
    }
}

fn refusal(message: String, clashes: &[(String, &str)]) -> Error {
    let advice: Vec<_> =
        clashes.iter().map(|(path, kind)| format!("for {path}, use {}", successor(path, kind))).collect();
    Error::parse(message).with_hint(format!(
        "in the layout of Talos 1.14: {}. To keep the old layout, add `configContract: v1.13` to the talconfig",
        advice.join("; ")
    ))
}

fn successor(path: &str, kind: &str) -> String {
    if let Some((_, advice)) = SUCCESSORS.iter().find(|(old, _)| *old == path) {
        return (*advice).to_owned();
    }
    match path.rsplit('.').next().unwrap_or(path) {
        "disabled" => format!("{kind}'s enabled, under controlPlane"),
        field if record_of(kind).field(field).is_some() => format!("{kind}'s {field}"),
        _ => format!("the fields of {kind}, which has none of that name"),
    }
}
