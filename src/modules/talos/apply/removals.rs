//! What each release of Kubernetes has dropped. A program exits on a flag, feature gate or admission plugin that
//! it does not know, and the objects of an API that is gone can no longer be read.

use super::versions::Move;
use crate::error::{Error, Result};
use crate::kube::{self, Query};
use crate::talos::cluster::{Component, join_errors};
use crate::talos::config::Fields;
use crate::value::Value;
use crate::warnings::warn;

#[derive(Clone, Copy, PartialEq)]
enum Kind {
    Flag(Component),
    Gate,
    Plugin,
    /// Written `GROUP/VERSION/PLURAL`.
    Api,
}

use Component::{ApiServer, ControllerManager, Kubelet};
use Kind::{Api, Flag, Gate, Plugin};

/// By the first minor version that lacks them. The oldest Talos that rplay knows starts at Kubernetes 1.27.
#[rustfmt::skip]
const REMOVED: &[(u32, Kind, &str)] = &[
    (28, Gate, "AdvancedAuditing CSIMigrationGCE CSIStorageCapacity DelegateFSGroupToCSIDriver DevicePlugins \
        DisableAcceleratorUsageMetrics EndpointSliceTerminatingCondition KubeletCredentialProviders \
        MixedProtocolLBService ServiceIPStaticSubrange ServiceInternalTrafficPolicy WindowsHostProcessContainers"),
    (29, Api, "networking.k8s.io/v1alpha1/clustercidrs"),
    (30, Gate, "ExpandedDNSConfig ExperimentalHostUserNamespaceDefaulting IPTablesOwnershipCleanup \
        KubeletPodResources KubeletPodResourcesGetAllocatable MinimizeIPTablesRestore ProxyTerminatingEndpoints \
        RemoveSelfLink"),
    (30, Plugin, "SecurityContextDeny"),
    (31, Gate, "APIPriorityAndFairness CSINodeExpandSecret ConsistentHTTPGetHandlers \
        DefaultHostNetworkHostPortsInPodTemplates ServiceNodePortStaticSubrange SkipReadOnlyValidationGCE"),
    (31, Flag(Kubelet), "iptables-drop-bit iptables-masquerade-bit keep-terminated-pod-volumes"),
    (31, Flag(ControllerManager), "horizontal-pod-autoscaler-downscale-delay \
        horizontal-pod-autoscaler-upscale-delay volume-host-allow-local-loopback volume-host-cidr-denylist"),
    (32, Gate, "AllowServiceLBStatusOnNonLB CloudDualStackNodeIPs DRAControlPlaneController HPAContainerMetrics \
        KMSv2 KMSv2KDF LegacyServiceAccountTokenCleanUp MinDomainsInPodTopologySpread \
        NewVolumeManagerReconstruction NodeOutOfServiceVolumeDetach ServerSideApply ServerSideFieldValidation \
        StableLoadBalancerNodeSet ValidatingAdmissionPolicy ZeroLimitedNominalConcurrencyShares"),
    (32, Api, "resource.k8s.io/v1alpha3/podschedulingcontexts"),
    (33, Gate, "AppArmor AppArmorFields CPUManager DisableCloudProviders DisableKubeletCloudCredentialProviders \
        JobPodFailurePolicy KubeProxyDrainingTerminatingNodes PDBUnhealthyPodEvictionPolicy \
        PersistentVolumeLastPhaseTransitionTime VolumeCapacityPriority"),
    (33, Flag(ApiServer), "cloud-config"),
    (34, Gate, "DevicePluginCDIDevices LegacySidecarContainers PodDisruptionConditions"),
    (34, Flag(Kubelet), "cloud-config"),
    (35, Gate, "SizeMemoryBackedVolumes UserNamespacesPodSecurityStandards"),
    (35, Api, "storagemigration.k8s.io/v1alpha1/storageversionmigrations"),
    (35, Flag(Kubelet), "pod-infra-container-image"),
    (36, Gate, "CSIMigrationPortworx HonorPVReclaimPolicy InTreePluginPortworxUnregister \
        WatchFromStorageWithoutResourceVersion"),
    (37, Gate, "AnyVolumeDataSource DeclarativeValidationTakeover GangScheduling PreventStaticPodAPIReferences \
        WorkloadAwarePreemption"),
    (37, Api, "scheduling.k8s.io/v1alpha2/podgroups scheduling.k8s.io/v1alpha2/workloads"),
    (37, Flag(Kubelet), "application-metrics-count-limit boot-id-file container-hints containerd \
        containerd-namespace enable-load-reader event-storage-age-limit event-storage-event-limit \
        global-housekeeping-interval log-cadvisor-usage machine-id-file storage-driver-buffer-duration \
        storage-driver-db storage-driver-host storage-driver-password storage-driver-secure storage-driver-table \
        storage-driver-user"),
];

/// What a program loses by this move, each with the release that drops it.
fn lost_by(step: &Move) -> impl Iterator<Item = (u32, Kind, &'static str)> {
    let rows = REMOVED.iter().filter(|(minor, ..)| step.minors.contains(minor));
    rows.flat_map(|&(minor, kind, names)| names.split(' ').map(move |name| (minor, kind, name)))
}

/// Fails on what the new configs ask of programs that no longer have it.
pub fn check_configs(moves: &[Move]) -> Result<()> {
    let mut faults = Vec::new();
    for step @ Move { node, component, config, .. } in moves {
        let settings = config.settings(*component);
        let flag = |name: &str| settings.at("extraArgs").get(name);
        let has_gate = |name| {
            ["extraConfig", "config"].iter().any(|it| settings.at(it).at("featureGates").get(name).is_some())
        };
        for (minor, kind, name) in lost_by(step) {
            let what = match kind {
                Flag(owner) if owner == *component && flag(name).is_some() => "flag",
                Gate if lists(flag("feature-gates"), name) || has_gate(name) => "feature gate",
                Plugin if lists(flag("enable-admission-plugins"), name) => "admission plugin",
                _ => continue,
            };
            let text =
                format!("its {component} has the {what} {name}, which Kubernetes 1.{minor} has removed");
            faults.push(node.blame(Error::failed(text).with_hint("take it out of the talconfig's patches")));
        }
    }
    join_errors(faults).map_or(Ok(()), Err)
}

/// A flag's value is text such as `A=true,B=false`, or a list of such texts.
fn lists(flag: Option<&Value>, name: &str) -> bool {
    let values = flag.map_or(&[][..], |flag| flag.as_list().unwrap_or(std::slice::from_ref(flag)));
    let mut entries = values.iter().filter_map(Value::as_str).flat_map(|text| text.split(','));
    entries.any(|entry| entry.split('=').next().map(str::trim) == Some(name))
}

/// Fails on objects that an API server could not read after `step`, and warns of clients that will be refused.
pub async fn check_cluster(api: &kube::Cluster, step: &Move<'_>) -> Result<()> {
    let dropped: Vec<_> = lost_by(step).filter(|(_, kind, _)| *kind == Api).collect();
    // Kubernetes's own controllers count as clients too, so this cannot be a refusal.
    for (minor, name) in api.deprecated_requests().await? {
        if step.minors.contains(&minor) && dropped.iter().all(|(.., known)| *known != name) {
            let text = format!(
                "Kubernetes 1.{minor} removes {name}, which has been used since the API server started"
            );
            warn(
                Error::failed(text)
                    .with_hint("move the charts and manifests that use it to a newer API version"),
            );
        }
    }
    let mut faults = Vec::new();
    for (minor, _, name) in dropped {
        let (api_version, plural) = name.rsplit_once('/').unwrap_or_default();
        let Some(resource) = api.find_resource(api_version, plural).await? else { continue };
        let objects = api.list(&resource, &Query::default()).await?;
        if let Some(first) = objects.first().map(kube::title) {
            let count = objects.len();
            let text = format!(
                "Kubernetes 1.{minor} removes {name}, of which the cluster has {count}, such as {first}"
            );
            faults.push(Error::failed(text).with_hint("delete them, or move them to a newer API, first"));
        }
    }
    join_errors(faults).map_or(Ok(()), Err)
}
