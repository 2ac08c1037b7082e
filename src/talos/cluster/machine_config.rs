//! A machine config as text to send, and what it says in either of Talos's layouts.

use std::collections::BTreeSet;
use std::fmt;

use super::Programs;
use crate::error::{Error, Result};
use crate::secrets::Masker;
use crate::talos::api::{Client, Identity};
use crate::talos::config::{self, Fields, Setting};
use crate::talos::version::KUBERNETES_DOCUMENTS;
use crate::value::Value;

/// From this minor version on, Talos never reboots to apply a config.
pub const NEVER_REBOOTS: u32 = 14;

/// What Talos reads only as it boots. It says so itself for some of these, and from 1.14 for none.
const READ_AT_BOOT: [&str; 9] = [
    "machine.disks",
    "machine.env",
    "machine.features.diskQuotaSupport",
    "machine.systemDiskEncryption",
    "machine.token",
    "cluster.etcd.ca",
    "cluster.etcd.extraArgs",
    "cluster.etcd.image",
    "cluster.etcd.listenSubnets",
];
/// The one entry of `machine.files` that Talos 1.14 writes at once.
const CRI_FILE: &str = "/etc/cri/conf.d/20-customization.part";

/// The parts of Kubernetes that a config sets up.
#[derive(Clone, Copy, PartialEq, Eq, PartialOrd, Ord)]
pub enum Component {
    Kubelet,
    ApiServer,
    ControllerManager,
    Scheduler,
    Proxy,
}

impl Component {
    pub const ALL: [Self; 5] =
        [Self::ApiServer, Self::ControllerManager, Self::Scheduler, Self::Proxy, Self::Kubelet];

    /// Its program, its place in the main document, and its own document from Talos 1.14.
    pub(super) fn names(self) -> [&'static str; 3] {
        match self {
            Self::Kubelet => ["kubelet", "machine.kubelet", "KubeletConfig"],
            Self::ApiServer => ["kube-apiserver", "cluster.apiServer", "KubeAPIServerConfig"],
            Self::ControllerManager => {
                ["kube-controller-manager", "cluster.controllerManager", "KubeControllerManagerConfig"]
            }
            Self::Scheduler => ["kube-scheduler", "cluster.scheduler", "KubeSchedulerConfig"],
            Self::Proxy => ["kube-proxy", "cluster.proxy", "KubeProxyConfig"],
        }
    }
}

impl fmt::Display for Component {
    fn fmt(&self, formatter: &mut fmt::Formatter<'_>) -> fmt::Result {
        formatter.write_str(self.names()[0])
    }
}

#[derive(Clone)]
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

    pub async fn running_on(client: &Client, masker: &Masker) -> Result<Self> {
        Self::parse(client.running_config().await?, "the node's config", masker)
    }

    pub fn documents(&self) -> &[Value] {
        &self.documents
    }

    /// A field of the main document, or null.
    fn at(&self, path: &str) -> &Value {
        self.of_kind("").next().unwrap_or(&Value::Null).at(path)
    }

    pub fn of_kind(&self, kind: &str) -> impl Iterator<Item = &Value> {
        self.documents.iter().filter(move |document| document.text("kind") == kind)
    }

    /// A setting from whichever layout has it, or null.
    pub fn get(&self, setting: Setting) -> &Value {
        setting.of(&self.documents)
    }

    pub fn means_the_same_as(&self, other: &Self) -> bool {
        self.text == other.text || self.documents == other.documents
    }

    pub fn cluster_name(&self) -> Option<&str> {
        self.get(Setting::ClusterName).as_str()
    }

    pub fn installer_image(&self) -> Option<&str> {
        self.get(Setting::InstallerImage).as_str()
    }

    /// The old layout's way to choose the install disk.
    pub(super) fn install_section(&self) -> &Value {
        self.at("machine.install")
    }

    pub fn is_control_plane(&self) -> bool {
        matches!(self.get(Setting::MachineType).as_str(), Some("controlplane" | "init"))
    }

    /// The certificate of the Kubernetes CA, as PEM.
    pub fn kubernetes_authority(&self) -> Option<String> {
        let Some(document) = self.of_kind("KubeAPIServerCAConfig").next() else {
            return config::pem_text(self.at("cluster.ca.crt").as_str()?);
        };
        let accepted = || document.items("acceptedCAs").first()?.as_str();
        document.at("issuingCA.cert").as_str().or_else(accepted).map(str::to_owned)
    }

    /// The same for the CA of the Talos API.
    pub fn talos_authority(&self) -> Option<String> {
        config::pem_text(self.at("machine.ca.crt").as_str()?)
    }

    pub fn api_server_port(&self) -> u16 {
        let port = self.get(Setting::ApiServerPort);
        port.as_i64().and_then(|port| port.try_into().ok()).filter(|port| *port != 0).unwrap_or(6443)
    }

    pub fn settings(&self, component: Component) -> &Value {
        let [_, path, kind] = component.names();
        self.of_kind(kind).next().unwrap_or_else(|| self.at(path))
    }

    /// None where Talos's own default applies.
    pub fn image(&self, component: Component) -> Option<&str> {
        self.settings(component).at("image").as_str().filter(|image| !image.is_empty())
    }

    /// A config with another CA would shut this talosconfig out of the node.
    pub fn check_authority(&self, identity: &Identity) -> Result<()> {
        let Some(encoded) = self.get(Setting::TalosAuthority).as_str() else {
            return Err(Error::failed("its config has no machine.ca, so it is not a whole machine config"));
        };
        let authority = config::pem_text(encoded).and_then(|text| pem::parse(text).ok());
        if authority.is_some_and(|authority| identity.trusts(authority.contents())) {
            return Ok(());
        }
        Err(Error::failed("its config and the talosconfig are from different secrets")
            .with_hint("generate both again from the cluster's secrets file"))
    }

    /// Talos would accept another role, which breaks the node.
    pub fn check_role(&self, running: &Self) -> Result<()> {
        if self.is_control_plane() == running.is_control_plane() {
            return Ok(());
        }
        let role = |config: &Self| if config.is_control_plane() { "control plane" } else { "worker" };
        Err(Error::failed(format!("it is a {}, and its config is for a {}", role(running), role(self)))
            .with_hint("check its address; to change its role, reset it first"))
    }

    /// A kind of document in it that came with 1.14, if Talos 1.`minor` is older. Such a Talos cannot read it.
    pub fn too_new_for(&self, minor: u32) -> Option<&str> {
        self.newer_documents()
            .next()
            .filter(|_| minor < KUBERNETES_DOCUMENTS)
            .map(|document| document.text("kind"))
    }

    fn newer_documents(&self) -> impl Iterator<Item = &Value> {
        self.documents.iter().filter(|document| config::since(document) >= KUBERNETES_DOCUMENTS)
    }

    /// A config replaces the whole of `running`, and one in the old layout says nothing about the documents of
    /// 1.14, so it must not take them away unasked. `removable` are the kinds that may go.
    pub fn check_layout(&self, running: &Self, minor: u32, removable: &[String]) -> Result<()> {
        if let Some(kind) = self.too_new_for(minor) {
            return Err(Error::failed(format!(
                "it runs Talos 1.{minor}, and the {kind} of its config needs 1.14"
            ))
            .with_hint("run playbooks/talos_upgrade.yml first"));
        }
        let is_lost = |old: &&Value| {
            let kind = old.text("kind");
            !removable.iter().any(|listed| listed.trim() == kind)
                && self.of_kind(kind).all(|new| new.text("name") != old.text("name"))
        };
        let lost: BTreeSet<_> =
            running.newer_documents().filter(is_lost).map(|old| old.text("kind")).collect();
        if lost.is_empty() || self.of_kind("KubeClusterConfig").next().is_some() {
            return Ok(());
        }
        let kinds = Vec::from_iter(lost).join(",");
        Err(Error::failed(format!("its config is in the layout of Talos 1.13, and would remove these documents of 1.14 from it: {kinds}"))
            .with_hint(format!(
                "take configContract out of the talconfig, or add the documents as patches; to be rid of them, \
                 run once with the argument remove_documents={kinds}"
            )))
    }

    /// The components that are certain to restart when this config replaces `running`. Others may.
    pub fn restarts(&self, running: &Self, programs: &Programs) -> Vec<Component> {
        let restarts = |&component: &Component| {
            let (old, new) = (running.settings(component), self.settings(component));
            // A kubelet's flag may repeat what Talos passes anyway.
            let fields: &[_] = match component {
                Component::Kubelet => &["extraMounts"],
                _ => &["extraArgs", "extraVolumes", "env", "resources"],
            };
            let has_new_image =
                self.image(component).zip(programs.image(component)).is_some_and(|(new, old)| new != old);
            has_new_image || fields.iter().any(|field| differ(old.at(field), new.at(field)))
        };
        Component::ALL
            .into_iter()
            .filter(|component| programs.image(*component).is_some())
            .filter(restarts)
            .collect()
    }

    /// Whether a difference from `running` takes effect only at a boot of Talos 1.`minor`.
    pub fn needs_boot(&self, running: &Self, minor: u32) -> bool {
        let read_at_boot = |config: &Self| {
            let mut values: Vec<Value> = READ_AT_BOOT.iter().map(|path| config.at(path).clone()).collect();
            let is_live = |file: &&Value| minor >= NEVER_REBOOTS && file.text("path") == CRI_FILE;
            let files = config.get(Setting::Files).as_list().unwrap_or_default();
            values.push(files.iter().filter(|file| !is_live(file)).cloned().collect());
            values.push(config.of_kind("EnvironmentConfig").cloned().collect());
            // The sandbox starts only at boot, and without it an isolated containerd does not start again.
            let profile = config.of_kind("SecurityProfileConfig").next();
            values.push(profile.is_some_and(|profile| profile.flag("workloadIsolation")).into());
            // Until 1.14, nothing restarts containerd, which holds the registries' logins.
            if minor < NEVER_REBOOTS {
                let registries =
                    config.get(Setting::Registries).as_map().into_iter().flat_map(|map| map.values());
                let logins = registries.filter_map(|registry| registry.get("auth"));
                values.push(logins.chain(config.of_kind("RegistryAuthConfig")).cloned().collect());
            }
            values
        };
        // etcd listens only on what it advertised when it started, if that was limited.
        let [advertised, wanted] = [running, self].map(|config| config.get(Setting::EtcdAdvertisedSubnets));
        (advertised.is_truthy() && advertised != wanted)
            || read_at_boot(running).iter().zip(&read_at_boot(self)).any(|(old, new)| differ(old, new))
    }

    /// Both configs as YAML for a diff, without their secrets.
    pub fn redacted(before: Option<&Self>, after: &Self) -> [String; 2] {
        let before = before.map_or(&[][..], |config| &config.documents);
        config::redacted_texts(before, &after.documents)
    }
}

/// Talos takes an empty field for an absent one.
fn differ(old: &Value, new: &Value) -> bool {
    old != new && (old.is_truthy() || new.is_truthy())
}
