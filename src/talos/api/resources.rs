//! What a node says about itself through its COSI resources.

use prost::Message;
use serde::Deserialize;
use serde::de::DeserializeOwned;
use tonic::Code;

use super::client::CALL_DEADLINE;
use super::messages::{Name, Resource, ResourceMetadata, ResourceReply, ResourceRequest, ResourceSpec};
use super::{Cause, Client, Failure, Reply};

#[derive(Deserialize)]
pub struct MachineStatus {
    /// Such as `maintenance`, `installing`, `booting`, `running` or `rebooting`.
    pub stage: String,
    #[serde(default)]
    pub status: Readiness,
}

#[derive(Default, Deserialize)]
#[serde(default, rename_all = "camelCase")]
pub struct Readiness {
    pub ready: bool,
    pub unmet_conditions: Option<Vec<Condition>>,
}

#[derive(Deserialize)]
pub struct Condition {
    pub name: String,
    pub reason: String,
}

/// A node of the cluster, as discovery knows it.
#[derive(Deserialize)]
#[serde(rename_all = "camelCase")]
pub struct Member {
    #[serde(default)]
    pub hostname: String,
    pub addresses: Option<Vec<String>>,
    pub machine_type: String,
}

#[derive(Default)]
pub struct Extensions {
    pub names: Vec<String>,
    /// The id of the image factory's schematic that the running image was built from.
    pub schematic: Option<String>,
}

impl Client {
    async fn get(&self, namespace: &str, kind: &str, id: &str) -> Reply<ResourceSpec> {
        let request = ResourceRequest {
            namespace: namespace.to_owned(),
            kind: kind.to_owned(),
            id: Some(id.to_owned()),
            options: Some(()),
        };
        Ok(parts(self.transport.unary("/cosi.resource.State/Get", request, CALL_DEADLINE).await?)?.1)
    }

    pub(super) async fn list<T: DeserializeOwned>(&self, namespace: &str, kind: &str) -> Reply<Vec<T>> {
        Ok(self.list_with_metadata(namespace, kind).await?.into_iter().map(|(_, spec)| spec).collect())
    }

    pub(super) async fn list_with_metadata<T: DeserializeOwned>(
        &self,
        namespace: &str,
        kind: &str,
    ) -> Reply<Vec<(ResourceMetadata, T)>> {
        let request = ResourceRequest {
            namespace: namespace.to_owned(),
            kind: kind.to_owned(),
            id: Some(String::new()),
            options: None,
        };
        let replies = self.transport.stream("/cosi.resource.State/List", request, CALL_DEADLINE).await?;
        let read = |reply| parts(reply).and_then(|(metadata, spec)| Ok((metadata, decode(&spec)?)));
        replies.all().await?.into_iter().map(read).collect()
    }

    pub async fn status(&self) -> Reply<MachineStatus> {
        decode(&self.get("runtime", "MachineStatuses.runtime.talos.dev", "machine").await?)
    }

    /// Fails while the node is on its way to a reboot. A control plane stays `booting` until its etcd runs.
    pub async fn require_settled(&self) -> Reply<()> {
        match self.status().await?.stage.as_str() {
            "booting" | "running" => Ok(()),
            stage => Err(Failure::new(Cause::NotReady, format!("its stage is {stage}"))),
        }
    }

    pub async fn is_control_plane(&self) -> Reply<bool> {
        let role: String =
            decode(&self.get("config", "MachineTypes.config.talos.dev", "machine-type").await?)?;
        match role.as_str() {
            "controlplane" | "init" => Ok(true),
            "worker" => Ok(false),
            _ => Err(Failure::new(Cause::NotReady, "it does not know its role yet")),
        }
    }

    /// The node's name in Kubernetes.
    pub async fn node_name(&self) -> Reply<String> {
        #[derive(Deserialize)]
        struct Nodename {
            nodename: String,
        }
        let spec = self.get("k8s", "Nodenames.kubernetes.talos.dev", "nodename").await?;
        Ok(decode::<Nodename>(&spec)?.nodename)
    }

    /// The nodes that this one has discovered, itself included. Empty where discovery is off.
    pub async fn members(&self) -> Reply<Vec<Member>> {
        self.list("cluster", "Members.cluster.talos.dev").await
    }

    pub async fn running_config(&self) -> Reply<String> {
        self.config("v1alpha1").await
    }

    /// The config that the next boot will use. Talos 1.9 does not say.
    pub async fn saved_config(&self) -> Reply<Option<String>> {
        match self.config("persistent").await {
            Err(failure) if failure.cause == Cause::Refused(Code::NotFound) => Ok(None),
            other => other.map(Some),
        }
    }

    /// The YAML form of this resource differs between releases; the protobuf form does not.
    async fn config(&self, id: &str) -> Reply<String> {
        let spec = self.get("config", "MachineConfigs.config.talos.dev", id).await?;
        Ok(Name::decode(spec.proto.as_slice()).map_err(Failure::garbled)?.name)
    }

    pub async fn extensions(&self) -> Reply<Extensions> {
        #[derive(Deserialize)]
        struct Layer {
            metadata: Metadata,
        }
        #[derive(Deserialize)]
        struct Metadata {
            name: String,
            version: String,
        }
        let mut extensions = Extensions::default();
        for Layer { metadata } in self.list("runtime", "ExtensionStatuses.runtime.talos.dev").await? {
            match metadata.name.as_str() {
                "schematic" => extensions.schematic = Some(metadata.version),
                // Talos adds this index itself when an extension brings kernel modules.
                "modules.dep" => {}
                _ => extensions.names.push(metadata.name),
            }
        }
        Ok(extensions)
    }
}

fn parts(reply: ResourceReply) -> Reply<(ResourceMetadata, ResourceSpec)> {
    match reply.resource {
        Some(Resource { metadata, spec: Some(spec) }) => Ok((metadata.unwrap_or_default(), spec)),
        _ => Err(Failure::garbled("it holds no resource")),
    }
}

fn decode<T: DeserializeOwned>(spec: &ResourceSpec) -> Reply<T> {
    serde_yaml::from_str(&spec.yaml).map_err(Failure::garbled)
}
