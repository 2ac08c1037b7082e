//! A machine config as text to send, and the checks that it must pass first.

use base64::prelude::{BASE64_STANDARD, Engine};

use super::Release;
use crate::error::{Error, Result};
use crate::secrets::Masker;
use crate::talos::api::Identity;
use crate::talos::config;
use crate::value::Value;

const API_SERVER: [&str; 2] = ["cluster", "apiServer"];
const KUBERNETES_PARTS: [[&str; 2]; 5] = [
    API_SERVER,
    ["cluster", "controllerManager"],
    ["cluster", "scheduler"],
    ["cluster", "proxy"],
    ["machine", "kubelet"],
];

pub struct MachineConfig {
    pub text: String,
    documents: Vec<Value>,
}

impl MachineConfig {
    /// `name` says in errors where the text is from. Its keys go to the masker, since a node's errors can quote them.
    pub fn parse(text: String, name: &str, masker: &Masker) -> Result<Self> {
        let documents = config::normalize(&text, name)?;
        config::mask_secrets(masker, &documents);
        Ok(Self { text, documents })
    }

    pub fn means_the_same_as(&self, other: &Self) -> bool {
        self.text == other.text || self.documents == other.documents
    }

    pub fn cluster_name(&self) -> Option<&str> {
        self.text_at(&["cluster", "clusterName"])
    }

    pub fn installer_image(&self) -> Option<&str> {
        self.text_at(&["machine", "install", "image"])
    }

    pub fn is_control_plane(&self) -> bool {
        matches!(self.text_at(&["machine", "type"]), Some("controlplane" | "init"))
    }

    pub fn api_server_release(&self) -> Option<Release> {
        self.release_of(API_SERVER)
    }

    /// A config with another CA would shut this talosconfig out of the node.
    pub fn check_authority(&self, identity: &Identity) -> Result<()> {
        let Some(encoded) = self.text_at(&["machine", "ca", "crt"]) else {
            return Err(Error::failed("its config has no machine.ca, so it is not a whole machine config"));
        };
        let authority = BASE64_STANDARD.decode(encoded).ok().and_then(|text| pem::parse(text).ok());
        if authority.is_some_and(|authority| identity.trusts(authority.contents())) {
            return Ok(());
        }
        Err(Error::failed("its config and the talosconfig are from different secrets")
            .with_hint("generate both again from the cluster's secrets file"))
    }

    /// Refuses the changes that Talos would accept and that break a cluster.
    pub fn check_change_from(&self, running: &Self) -> Result<()> {
        if self.is_control_plane() != running.is_control_plane() {
            let role = |config: &Self| if config.is_control_plane() { "control plane" } else { "worker" };
            return Err(Error::failed(format!(
                "it is a {}, and its config is for a {}",
                role(running),
                role(self)
            ))
            .with_hint("check its address; to change its role, reset it first"));
        }
        KUBERNETES_PARTS.into_iter().try_for_each(|part| {
            match (running.release_of(part), self.release_of(part)) {
                (Some(from), Some(to)) if from.minor.abs_diff(to.minor) > 1 => Err(skipped_minor(&from, &to)),
                _ => Ok(()),
            }
        })
    }

    /// Refuses a config that is more than one minor version ahead of an API server that runs.
    pub fn check_against_api_server(&self, running: &Release) -> Result<()> {
        match KUBERNETES_PARTS.into_iter().filter_map(|part| self.release_of(part)).max() {
            Some(newest) if newest.minor.saturating_sub(running.minor) > 1 => {
                Err(skipped_minor(running, &newest))
            }
            _ => Ok(()),
        }
    }

    /// Both configs as YAML for a diff, without their secrets.
    pub fn redacted(before: Option<&Self>, after: &Self) -> [String; 2] {
        let before = before.map_or(&[][..], |config| &config.documents);
        config::redacted_texts(before, &after.documents)
    }

    fn release_of(&self, [section, part]: [&str; 2]) -> Option<Release> {
        Release::of_image(self.text_at(&[section, part, "image"])?).ok()
    }

    fn text_at(&self, keys: &[&str]) -> Option<&str> {
        self.documents.iter().find_map(|document| document.path(keys)?.as_str())
    }
}

fn skipped_minor(from: &Release, to: &Release) -> Error {
    let next = if to > from { from.minor + 1 } else { from.minor - 1 };
    Error::failed(format!("going from Kubernetes {from} to {to} skips a minor version"))
        .with_hint(format!("set kubernetesVersion to a 1.{next} release and apply that first"))
}
