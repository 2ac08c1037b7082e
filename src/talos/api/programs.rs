//! What a node says about its kubelet and its static pods.

use serde::Deserialize;

use super::messages::Time;
use super::{Client, Reply};

/// What Talos has made of the config for one program, which restarts whenever this changes.
pub struct ProgramSpec {
    pub name: String,
    pub image: String,
    pub version: String,
    /// The second, by the node's clock, of its latest change.
    pub changed: Option<i64>,
    /// For the kubelet: whether it serves only with a certificate that somebody has approved.
    pub awaits_approval: bool,
}

/// Up to 15 seconds old.
#[derive(Default, Deserialize)]
#[serde(default, rename_all = "camelCase")]
pub struct PodStatus {
    /// `NAMESPACE/POD-NODE`.
    #[serde(skip)]
    pub id: String,
    pub container_statuses: Vec<ContainerStatus>,
}

#[derive(Default, Deserialize)]
#[serde(default, rename_all = "camelCase")]
pub struct ContainerStatus {
    #[serde(rename = "containerID")]
    pub id: String,
    pub ready: bool,
    pub restart_count: u32,
    pub state: serde_json::Value,
}

/// Talos makes this anew each time that it starts the kubelet.
pub struct KubeletService {
    pub created: Option<Time>,
    pub is_healthy: bool,
}

impl Client {
    pub async fn static_pods(&self) -> Reply<Vec<ProgramSpec>> {
        self.specs("StaticPods.kubernetes.talos.dev", "/spec/containers/0/image").await
    }

    pub async fn kubelet_spec(&self) -> Reply<Option<ProgramSpec>> {
        Ok(self.specs("KubeletSpecs.kubernetes.talos.dev", "/image").await?.pop())
    }

    async fn specs(&self, kind: &str, image: &str) -> Reply<Vec<ProgramSpec>> {
        let specs = self.list_with_metadata::<serde_json::Value>("k8s", kind).await?;
        let specs = specs.into_iter().map(|(metadata, spec)| ProgramSpec {
            name: metadata.id,
            image: spec.pointer(image).and_then(|image| image.as_str()).unwrap_or_default().to_owned(),
            changed: metadata.updated.filter(|_| metadata.version != "1").map(|time| time.seconds),
            version: metadata.version,
            awaits_approval: spec["config"]["serverTLSBootstrap"] == true
                || spec["args"]
                    .as_array()
                    .is_some_and(|flags| flags.contains(&"--rotate-server-certificates=true".into())),
        });
        Ok(specs.collect())
    }

    pub async fn static_pod_statuses(&self) -> Reply<Vec<PodStatus>> {
        let statuses = self.list_with_metadata("k8s", "StaticPodStatuses.kubernetes.talos.dev").await?;
        Ok(statuses.into_iter().map(|(metadata, status)| PodStatus { id: metadata.id, ..status }).collect())
    }

    pub async fn kubelet_service(&self) -> Reply<Option<KubeletService>> {
        #[derive(Deserialize)]
        struct Service {
            running: bool,
            healthy: bool,
        }
        let services = self.list_with_metadata::<Service>("runtime", "Services.v1alpha1.talos.dev").await?;
        let kubelet = services.into_iter().find(|(metadata, _)| metadata.id == "kubelet");
        Ok(kubelet.map(|(metadata, service)| KubeletService {
            created: metadata.created,
            is_healthy: service.running && service.healthy,
        }))
    }
}
