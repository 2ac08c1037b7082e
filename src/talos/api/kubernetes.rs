//! The calls of a Kubernetes upgrade: images ahead of their use, and the manifests that Talos renders.

use std::time::Duration;

use prost::Message;
use serde::Deserialize;

use super::client::pass_gate;
use super::{Cause, Client, Failure, Reply};

/// The containerd namespace from which a program is run.
#[derive(Clone, Copy)]
pub enum ImageStore {
    /// The kubelet's.
    System = 1,
    Pods = 2,
}

#[derive(Message)]
struct ImagePullRequest {
    #[prost(int32, tag = "1")]
    namespace: i32,
    #[prost(string, tag = "2")]
    reference: String,
}

#[derive(PartialEq)]
pub struct Manifest {
    /// Such as `10-kube-proxy`.
    pub id: String,
    pub objects: Vec<serde_json::Value>,
}

impl Client {
    /// Does nothing for an image that the node has.
    pub async fn pull_image(&self, store: ImageStore, image: &str, limit: Duration) -> Reply<()> {
        pass_gate()?;
        let request = ImagePullRequest { namespace: store as i32, reference: image.to_owned() };
        self.call("/machine.MachineService/ImagePull", request, limit).await
    }

    /// What a control plane would create in an empty cluster. Fails while it lacks some of that.
    pub async fn manifests(&self) -> Reply<Vec<Manifest>> {
        #[derive(Deserialize)]
        #[serde(rename_all = "camelCase")]
        struct Extras {
            extra_manifests: Option<Vec<Extra>>,
        }
        #[derive(Deserialize)]
        struct Extra {
            name: String,
            priority: String,
        }
        let (rendered, extras) = tokio::try_join!(
            self.list_with_metadata::<Option<Vec<_>>>("controlplane", "Manifests.kubernetes.talos.dev"),
            self.list::<Extras>("controlplane", "ExtraManifestsConfigs.kubernetes.talos.dev"),
        )?;
        let mut manifests: Vec<_> = rendered
            .into_iter()
            .map(|(metadata, objects)| Manifest { id: metadata.id, objects: objects.unwrap_or_default() })
            .collect();
        manifests.sort_by(|one, other| one.id.cmp(&other.id));
        if extras.is_empty() || !manifests.iter().any(|manifest| manifest.id.starts_with("00-")) {
            return Err(Failure::new(Cause::NotReady, "it has not rendered its manifests"));
        }
        for Extra { name, priority } in extras.into_iter().flat_map(|it| it.extra_manifests).flatten() {
            if manifests.iter().all(|manifest| manifest.id != format!("{priority}-{name}")) {
                // A URL's query can hold a token.
                let name = name.split('?').next().unwrap_or_default();
                return Err(Failure::new(Cause::NotReady, format!("it has not loaded the manifest {name}")));
            }
        }
        Ok(manifests)
    }
}
