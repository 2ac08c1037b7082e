//! A machine config, as a node reads it.

use std::collections::HashMap;
use std::io::Write;
use std::net::{IpAddr, SocketAddr};
use std::process::Command;
use std::sync::{LazyLock, Mutex};

use base64::prelude::{BASE64_STANDARD, Engine};
use serde::Deserialize;
use serde_json::{Value, json};

use super::components::PROGRAMS;
use super::hardware::Hardware;
use super::pki::Pair;
use crate::support::{run, tool};

/// The parts of `machine` that change without a reboot.
const LIVE_FIELDS: &str = "ca acceptedCAs time certSANs install network sysfs sysctls logging controlPlane \
                           kubelet kernel registries pods seccompProfiles nodeAnnotations nodeLabels nodeTaints";
const LIVE_FEATURES: &str = "kubernetesTalosAPIAccess kubePrism hostDNS imageCache nodeAddressSortAlgorithm";

#[derive(Clone)]
pub struct Config {
    pub text: String,
    pub documents: Vec<Value>,
    /// The programs that exit at once with this config's flags.
    pub broken: Vec<&'static str>,
}

impl Config {
    pub fn parse(text: &str) -> Result<Self, String> {
        let documents: Result<Vec<_>, _> =
            serde_yaml::Deserializer::from_str(text).map(Value::deserialize).collect();
        let documents = documents.map_err(|error| error.to_string())?;
        Ok(Self { text: text.to_owned(), documents, broken: Vec::new() })
    }

    /// Asks the real programs whether they know the flags that this config adds.
    pub fn try_flags(&mut self) {
        for (program, ..) in PROGRAMS {
            let extra = self.settings(program).and_then(|settings| settings["extraArgs"].as_object());
            let Some(extra) = extra else { continue };
            let flags = extra.iter().map(|(name, value)| format!("--{name}={}", value.as_str().unwrap()));
            if run(Command::new(tool(program)).args(flags).arg("--help")).code != Some(0) {
                self.broken.push(program);
            }
        }
    }

    /// Just enough for a control plane of a cluster whose secrets nobody has.
    pub fn of_another_cluster() -> Self {
        let authority = Pair::new_authority();
        let [crt, key] = [authority.certificate, authority.key].map(|pem| BASE64_STANDARD.encode(pem));
        Self::parse(&json!({"machine": {"type": "controlplane", "ca": {"crt": crt, "key": key}}}).to_string())
            .unwrap()
    }

    pub fn main(&self) -> Option<&Value> {
        self.documents.iter().find(|document| document.get("machine").is_some())
    }

    /// The string at a JSON pointer into the main document, or "".
    pub fn text_at(&self, pointer: &str) -> &str {
        self.main().and_then(|main| main.pointer(pointer)?.as_str()).unwrap_or_default()
    }

    pub fn pem_at(&self, pointer: &str) -> String {
        String::from_utf8(BASE64_STANDARD.decode(self.text_at(pointer)).unwrap()).unwrap()
    }

    pub fn pair_at(&self, pointer: &str) -> Pair {
        Pair {
            certificate: self.pem_at(&format!("{pointer}/crt")),
            key: self.pem_at(&format!("{pointer}/key")),
        }
    }

    /// A string that Talos 1.14 has moved from the main document into one of `kind`, or "".
    pub fn moved(&self, old: &str, kind: &'static str, new: &str) -> &str {
        match self.of_kind(kind).next() {
            Some(document) => document.pointer(new).and_then(Value::as_str).unwrap_or_default(),
            None => self.text_at(old),
        }
    }

    /// The part of the config that sets up one of `PROGRAMS`.
    pub fn settings(&self, program: &str) -> Option<&Value> {
        let (_, pointer, kind) = PROGRAMS.into_iter().find(|(name, ..)| *name == program)?;
        self.of_kind(kind).next().or_else(|| self.main()?.pointer(pointer))
    }

    pub fn cluster_name(&self) -> &str {
        self.moved("/cluster/clusterName", "KubeClusterConfig", "/clusterName")
    }

    pub fn endpoint_url(&self) -> &str {
        self.moved("/cluster/controlPlane/endpoint", "KubeClusterConfig", "/endpoint")
    }

    pub fn installer_image(&self) -> &str {
        self.moved("/machine/install/image", "UnattendedInstallConfig", "/installer/image")
    }

    pub fn kubernetes_authority(&self) -> Pair {
        self.authority("/cluster/ca", "KubeAPIServerCAConfig")
    }

    pub fn aggregator_authority(&self) -> Pair {
        self.authority("/cluster/aggregatorCA", "KubeAggregatorCAConfig")
    }

    fn authority(&self, old: &str, kind: &'static str) -> Pair {
        let Some(document) = self.of_kind(kind).next() else { return self.pair_at(old) };
        let [certificate, key] =
            ["cert", "key"].map(|part| document["issuingCA"][part].as_str().unwrap().to_owned());
        Pair { certificate, key }
    }

    pub fn service_account_key(&self) -> String {
        match self.of_kind("KubeServiceAccountConfig").next() {
            Some(document) => document["issuer"]["privateKey"].as_str().unwrap().to_owned(),
            None => self.pem_at("/cluster/serviceAccount/key"),
        }
    }

    pub fn is_control_plane(&self) -> bool {
        self.text_at("/machine/type") == "controlplane"
    }

    pub fn is_in_cluster_of(&self, other: &Self) -> bool {
        self.text_at("/machine/ca/crt") == other.text_at("/machine/ca/crt")
    }

    pub fn hostname(&self) -> Option<&str> {
        let from_document = self.of_kind("HostnameConfig").find_map(|document| document["hostname"].as_str());
        from_document.or(Some(self.text_at("/machine/network/hostname")).filter(|name| !name.is_empty()))
    }

    pub fn static_address(&self) -> Option<IpAddr> {
        let from_document =
            self.of_kind("LinkConfig").find_map(|link| link["addresses"][0]["address"].as_str());
        let network = from_document.unwrap_or(self.text_at("/machine/network/interfaces/0/addresses/0"));
        network.split('/').next()?.parse().ok()
    }

    /// Whether the link that gets the static address exists. An alias that selects several ports names none.
    pub fn fits(&self, hardware: &Hardware) -> bool {
        self.of_kind("LinkConfig").take(1).all(|link| {
            match self.of_kind("LinkAliasConfig").find(|alias| alias["name"] == link["name"]) {
                Some(alias) => hardware.select(alias["selector"]["match"].as_str().unwrap()).len() == 1,
                None => hardware.links.iter().any(|port| link["name"] == port.name),
            }
        })
    }

    /// The address that etcd advertises, of those that the machine holds: the lowest that is allowed.
    pub fn peer_address(&self, held: impl Iterator<Item = IpAddr>) -> Option<IpAddr> {
        let subnets = self.main()?.pointer("/cluster/etcd/advertisedSubnets").and_then(Value::as_array);
        let is_allowed = |address: &IpAddr| {
            let holds = |subnet: &&str| {
                subnet.trim_start_matches('!').parse::<ipnet::IpNet>().unwrap().contains(address)
            };
            let last = |subnets: &Vec<Value>| {
                subnets.iter().filter_map(Value::as_str).rfind(holds).map(str::to_owned)
            };
            subnets.is_none_or(|subnets| last(subnets).is_some_and(|subnet| !subnet.starts_with('!')))
        };
        held.filter(is_allowed).min()
    }

    pub fn endpoint(&self) -> Option<SocketAddr> {
        self.endpoint_url().trim_start_matches("https://").parse().ok()
    }

    pub fn has_discovery(&self) -> bool {
        self.main().unwrap()["cluster"]["discovery"]["enabled"] == true
            || self.of_kind("DiscoveryServiceConfig").next().is_some()
    }

    pub fn kubernetes_version(&self) -> &str {
        tag(self.moved("/machine/kubelet/image", "KubeletConfig", "/image"))
    }

    pub fn needs_reboot_to_become(&self, next: &Self) -> bool {
        let fixed_part = |config: &Self| {
            let mut machine = config.main().unwrap()["machine"].as_object().unwrap().clone();
            machine.retain(|key, _| !LIVE_FIELDS.split_whitespace().any(|live| live == key));
            if let Some(features) = machine.get_mut("features").and_then(Value::as_object_mut) {
                features.retain(|key, _| !LIVE_FEATURES.split_whitespace().any(|live| live == key));
            }
            machine
        };
        fixed_part(self) != fixed_part(next)
    }

    pub fn of_kind(&self, kind: &'static str) -> impl Iterator<Item = &Value> {
        self.documents.iter().filter(move |document| document["kind"] == kind)
    }
}

pub fn tag(image: &str) -> &str {
    image.rsplit(':').next().unwrap()
}

/// The `12` of `v1.12.6`.
pub fn minor(version: &str) -> u32 {
    version.split('.').nth(1).and_then(|minor| minor.parse().ok()).unwrap_or(0)
}

/// The verdict of the real `talosctl validate --strict`. A text is judged once.
pub fn validate(text: &str) -> Result<(), String> {
    static VERDICTS: LazyLock<Mutex<HashMap<String, Result<(), String>>>> = LazyLock::new(Mutex::default);
    if let Some(verdict) = VERDICTS.lock().unwrap().get(text) {
        return verdict.clone();
    }
    let mut file = tempfile::NamedTempFile::new().unwrap();
    file.write_all(text.as_bytes()).unwrap();
    let arguments = ["validate", "--mode", "metal", "--strict", "--config"];
    let result = run(Command::new(tool("talosctl")).args(arguments).arg(file.path()));
    let verdict = if result.code == Some(0) { Ok(()) } else { Err(result.output().trim().to_owned()) };
    VERDICTS.lock().unwrap().insert(text.to_owned(), verdict.clone());
    verdict
}
